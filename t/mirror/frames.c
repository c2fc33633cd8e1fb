/* Seeded frames of changes on both sides, each with some of a mirror's calls, against a model. */
#include "t/mirror/edits.h"

#include <stdlib.h>

struct run {
    struct editor editor;
    struct meter meter;
    vtfix_range *chosen;
    size_t chosen_count;
    size_t edits;    /* in a frame */
    size_t refusals; /* that have been seen */
};

typedef vtfix_status (*mirror_call)(vtfix_mirror *, const vtfix_range *, size_t);

#define CHECK(step)                                                                                \
    do {                                                                                           \
        const char *fault_ = step;                                                                 \
        if (fault_)                                                                                \
            return fault_;                                                                         \
    } while (0)

static vtfix_status update_all(vtfix_mirror *mirror, const vtfix_range *chosen, size_t count)
{
    (void)chosen, (void)count;
    return vtfix_mirror_update(mirror);
}

static vtfix_status download_all(vtfix_mirror *mirror, const vtfix_range *chosen, size_t count)
{
    (void)chosen, (void)count;
    return vtfix_mirror_download(mirror);
}

/* What is chosen is the new root, if there is one. */
static vtfix_status sync_all(vtfix_mirror *mirror, const vtfix_range *chosen, size_t count)
{
    const vtfix_root root = {count ? chosen->host : NULL, vtfix_one(&item_type)};
    return vtfix_mirror_sync(mirror, count ? &root : NULL, count);
}

static vtfix_status guarded(struct run *run, mirror_call call)
{
    struct model *model = &run->editor.model;
    model_guard(model, true);
    const vtfix_status status = call(model->mirror, run->chosen, run->chosen_count);
    model_guard(model, false);
    return status;
}

static const char *make_call(struct run *run, mirror_call call)
{
    const vtfix_status status = guarded(run, call);
    run->chosen_count = 0;
    return status ? vtfix_last_error() : NULL;
}

/* The last object that is to be sent has no table for a moment. */
static const char *refuse_bad_object(struct run *run, mirror_call call)
{
    struct model *model = &run->editor.model;
    for (size_t i = model->sent.count; i--;) {
        const struct thing *victim = model->sent.at[i];
        if (victim->kind > BLOB)
            continue;
        victim->host[0] = 0;
        const vtfix_status status = guarded(run, call);
        thing_store(model, victim, VTFIX_HOST);
        run->refusals++;
        return status == VTFIX_ERROR_OBJECT ? model_check(model) : "a bad object is not refused";
    }
    return NULL;
}

/* Some calls fail first, for a bad object or for want of device memory, and must change nothing. */
static const char *send_by(struct run *run, mirror_call call)
{
    struct model *model = &run->editor.model;
    if (model_random(model, 8) == 0)
        CHECK(refuse_bad_object(run, call));
    run->meter.is_full = model_random(model, 2);
    const vtfix_status status = guarded(run, call);
    const bool may_fail = run->meter.is_full && run->editor.may_grow;
    run->meter.is_full = false;
    if (status == VTFIX_ERROR_MEMORY && may_fail) {
        run->refusals++;
        CHECK(model_check(model));
        CHECK(make_call(run, call));
    } else if (status) {
        return vtfix_last_error();
    }
    run->chosen_count = 0;
    for (size_t i = 0; run->editor.may_grow && i < model->sent.count; i++)
        model->sent.at[i]->device_room = model->sent.at[i]->on[VTFIX_HOST].length;
    model->roots[VTFIX_DEVICE] = model->roots[VTFIX_HOST];
    CHECK(model_place(model));
    return model_check(model);
}

/* An object by any one of its bytes. */
static void choose(struct run *run, const struct thing *thing)
{
    const size_t lengths[] = {thing->on[VTFIX_HOST].length, thing->on[VTFIX_DEVICE].length};
    const size_t bytes = sizeof(uint64_t) * lengths[lengths[1] < lengths[0]];
    const char *any = (const char *)thing->host + model_random(&run->editor.model, bytes);
    run->chosen[run->chosen_count++] =
        thing->kind <= BLOB ? (vtfix_range){any, 1} : (vtfix_range){thing->host, bytes};
}

static void begin_frame(struct run *run, bool may_grow, bool is_whole)
{
    run->editor.may_grow = may_grow;
    run->editor.is_whole = is_whole;
    edit_values(&run->editor, VTFIX_HOST, 2 * run->edits);
    edit_values(&run->editor, VTFIX_DEVICE, 2 * run->edits);
}

/* Garbage may be freed, and its memory reused, before the call. */
static const char *whole_frame(struct run *run, mirror_call call, enum presence of_garbage)
{
    struct model *model = &run->editor.model;
    edit_host(&run->editor, run->edits);
    if (model_random(model, 2)) {
        free_garbage(&run->editor);
        edit_host(&run->editor, run->edits);
    }
    for (size_t i = 0; i < model->reached[VTFIX_HOST].count; i++)
        model_send(model, model->reached[VTFIX_HOST].at[i]);
    CHECK(send_by(run, call));
    for (size_t i = 0; i < model->room_count; i++) {
        struct thing *thing = model->rooms[i];
        if (!thing || thing->presence == FOREIGN || is_reached(model, thing, VTFIX_HOST))
            continue;
        if (thing->presence != ABSENT)
            thing->presence = of_garbage;
        if (of_garbage == ABSENT && vtfix_mirror_device_address(model->mirror, thing->host))
            return model_fault(model, thing, "is not reached, and not released");
    }
    if (model_random(model, 2))
        free_garbage(&run->editor);
    return NULL;
}

static const char *update_frame(struct run *run)
{
    begin_frame(run, false, true);
    return whole_frame(run, update_all, DORMANT);
}

static const char *sync_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    begin_frame(run, true, true);
    const struct things *reached = &model->reached[VTFIX_HOST];
    struct thing *root = reached->at[model_random(model, reached->count)];
    if (root->kind == run->editor.branch) {
        model->roots[VTFIX_HOST] = root;
        run->chosen[run->chosen_count++].host = root->host;
    }
    return whole_frame(run, sync_all, ABSENT);
}

static bool is_vector(const struct thing *thing)
{
    return thing->owner && thing->kind > BLOB;
}

/* Chooses the live things that must be sent, and works out what goes with them. */
static const char *send_chosen(struct run *run, mirror_call call)
{
    struct model *model = &run->editor.model;
    edit_host(&run->editor, run->edits);
    for (size_t i = 0; i < model->room_count; i++) {
        struct thing *thing = thing_in(model, i);
        if (!thing || thing->presence != LIVE || !thing->must_be_sent || thing->kind == ARRAY)
            continue;
        if (is_vector(thing) && (thing->owner->must_be_sent || model_random(model, 2)))
            thing = thing->owner;
        if (thing->presence != LIVE)
            continue;
        choose(run, thing);
        model_send(model, thing);
    }
    for (size_t next = 0; next < model->sent.count; next++) {
        const struct thing *thing = model->sent.at[next];
        for (size_t i = 0; i < thing->on[VTFIX_HOST].length; i++) {
            struct thing *target = thing->on[VTFIX_HOST].words[i].target;
            if (target && role_of(thing, i) != CURSOR && target->presence != FOREIGN &&
                (is_vector(target) || target->presence != LIVE || target->must_be_sent))
                model_send(model, target);
        }
    }
    CHECK(send_by(run, call));

    /* A vector that has passed to an owner outside the mirror goes by itself. */
    for (size_t i = 0; i < model->room_count; i++) {
        struct thing *thing = thing_in(model, i);
        if (thing && is_vector(thing) && thing->presence == LIVE && thing->owner->presence != LIVE)
            thing->presence = run->editor.may_grow ? ABSENT : DORMANT;
    }
    return NULL;
}

static const char *update_chosen_frame(struct run *run)
{
    begin_frame(run, false, false);
    return send_chosen(run, vtfix_mirror_update_ranges);
}

/* The safe order: unlink, sync the parents, remove, free. */
static const char *sync_chosen_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    begin_frame(run, true, false);
    CHECK(send_chosen(run, vtfix_mirror_sync_ranges));
    for (size_t i = 0; i < model->room_count; i++) {
        const struct thing *thing = thing_in(model, i);
        if (thing && thing->presence == LIVE && !is_reached(model, thing, VTFIX_HOST) &&
            !(thing->owner && thing->owner->presence == LIVE))
            choose(run, thing);
    }
    CHECK(make_call(run, vtfix_mirror_remove));
    for (size_t i = 0; i < model->room_count; i++) {
        struct thing *thing = thing_in(model, i);
        if (!thing || thing->presence != LIVE || is_reached(model, thing, VTFIX_HOST))
            continue;
        if (vtfix_mirror_device_address(model->mirror, thing->host))
            return model_fault(model, thing, "was removed, and is still mirrored");
        thing->presence = ABSENT;
    }
    free_garbage(&run->editor);
    return model_check(model);
}

/* It reverts the host's values. */
static const char *download_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    begin_frame(run, false, true);
    if (model_random(model, 3))
        edit_device(&run->editor, run->edits);
    else
        link_garbage(&run->editor, VTFIX_DEVICE);
    model_reach(model, VTFIX_DEVICE);
    for (vtfix_side side = VTFIX_HOST; side <= VTFIX_DEVICE; side++)
        for (size_t i = 0; i < model->reached[side].count; i++)
            model_fetch(model->reached[side].at[i]);
    CHECK(make_call(run, download_all));
    return model_check(model);
}

/* Any things at first, and then the rest of those whose pointers the device has changed. */
static const char *download_chosen_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    begin_frame(run, false, false);
    edit_device(&run->editor, run->edits);
    for (int piece = 0; piece < 2; piece++) {
        for (size_t i = 0; i < model->reached[VTFIX_HOST].count; i++) {
            struct thing *thing = model->reached[VTFIX_HOST].at[i];
            if (piece ? thing->must_be_sent : model_random(model, 4) == 0) {
                choose(run, thing);
                model_fetch(thing);
            }
        }
        CHECK(make_call(run, vtfix_mirror_download_ranges));
        CHECK(model_check(model));
    }
    return NULL;
}

static const struct {
    const char *name;
    const char *(*play)(struct run *run);
} frames[] = {
    TEST_CASE(update_frame),      TEST_CASE(sync_frame),     TEST_CASE(update_chosen_frame),
    TEST_CASE(sync_chosen_frame), TEST_CASE(download_frame), TEST_CASE(download_chosen_frame),
};

/* A leaf and its array lie in a base mirror, and another array is bound. */
static vtfix_mirror *make_foreign(struct editor *editor, vtfix_binding *binding)
{
    struct model *model = &editor->model;
    struct thing *leaf = editor->foreign_leaf = thing_new(model, LEAF, 6, NULL);
    for (size_t i = 0; i < 2; i++)
        editor->foreign_arrays[i] = thing_new(model, ARRAY, 4, NULL);
    struct word *view = &leaf->on[VTFIX_HOST].words[offsetof(struct leaf, view) / sizeof(void *)];
    view[0].target = editor->foreign_arrays[0];
    view[1].number = 4;
    thing_store(model, leaf, VTFIX_HOST);
    vtfix_mirror *base = mirror_item(model->registry, leaf->host, NULL);
    *binding =
        (vtfix_binding){editor->foreign_arrays[1]->host, (void *)0x7000, 4 * sizeof(int64_t)};
    for (struct thing *thing = model->newest; thing; thing = thing->older) {
        thing->presence = FOREIGN;
        thing->on[VTFIX_DEVICE] = thing->on[VTFIX_HOST];
        thing->device = thing == model->newest ? binding->device : device_of(base, thing->host);
    }
    return base;
}

/* The seed's lowest bits choose cursors, an allocator, and a base and a binding. */
static const char *begin_run(struct run *run, uint64_t seed)
{
    struct editor *editor = &run->editor;
    struct model *model = &editor->model;
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_binding binding;
    vtfix_mirror *base = seed & 4 ? make_foreign(editor, &binding) : NULL;
    if (seed & 2)
        options = metered_options(&run->meter);
    options.base = base;
    options.bindings = &binding;
    options.binding_count = base != NULL;

    editor->branch = seed & 1 ? BRANCH : PLAIN_BRANCH;
    editor->may_grow = editor->is_whole = true;
    model->roots[VTFIX_HOST] = thing_new(model, editor->branch, MOST_WORDS, NULL);
    model->roots[VTFIX_DEVICE] = model->roots[VTFIX_HOST];
    for (int i = 0; i < 3; i++)
        edit_host(editor, i ? run->edits : 0);
    model->mirror = mirror_item(model->registry, model->roots[VTFIX_HOST]->host, &options);
    vtfix_mirror_free(base);
    for (size_t i = 0; i < model->reached[VTFIX_HOST].count; i++) {
        struct thing *thing = model->reached[VTFIX_HOST].at[i];
        thing->device_room = thing->on[VTFIX_HOST].length;
        model_send(model, thing);
    }
    CHECK(model_place(model));
    return model_check(model);
}

/* Returns how many calls were refused. A short run has each kind of frame in turn. */
static size_t play(vtfix_registry *registry, uint64_t seed, size_t population, size_t frame_count)
{
    struct run run = {
        .editor.population = population, .meter.registry = registry, .edits = population / 8};
    struct model *model = &run.editor.model;
    model_open(model, registry, 3 * population, seed);
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        model->check_every += population / 500;
    run.chosen = test_calloc(model->room_count, sizeof *run.chosen);

    const char *name = "the first upload";
    const char *fault = begin_run(&run, seed);
    size_t frame = 0;
    for (; !fault && frame < frame_count; frame++) {
        const size_t kind =
            frame < LENGTH_OF(frames) ? frame : model_random(model, LENGTH_OF(frames));
        name = frames[kind].name;
        fault = frames[kind].play(&run);
    }
    if (fault)
        tap_note("frame %zu, %s: %s", frame, name, fault);
    vtfix_mirror_free(model->mirror);
    tap_ok(!fault && !run.meter.bytes, "seed %ju: %zu frames of %zu originals", (uintmax_t)seed,
           frame_count, population);
    free(run.chosen);
    model_close(model);
    return run.refusals;
}

/* VTFIX_TEST_SEEDS asks for a longer search. */
static void small_graphs(vtfix_registry *registry)
{
    const char *asked = getenv("VTFIX_TEST_SEEDS");
    const bool is_quick = vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU && !test_is_light();
    const uint64_t seeds = asked ? strtoull(asked, NULL, 10) : is_quick ? 24 : 8;
    size_t refusals = 0;
    for (uint64_t seed = 0; seed < seeds; seed++)
        refusals += play(registry, seed, 16 + seed * 7 % 64, is_quick ? 300 : 60);
    tap_ok(refusals > 0, "%zu refused calls were among them", refusals);
}

/* Enough for several threads. */
static void large_graph(vtfix_registry *like)
{
    if (gpu_is_simulated())
        return;
    vtfix_registry *registry = test_open(items_module(), vtfix_registry_backend(like), 4);
    play(registry, 7, test_is_light() ? 20000 : 40000, LENGTH_OF(frames));
    vtfix_close(registry);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(small_graphs), TEST_CASE(large_graph)};
    test_on_both(items_module(), cases, LENGTH_OF(cases));
    return tap_done();
}
