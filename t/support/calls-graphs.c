/* The calls of mirror.h and arena.h, and the rest of diagnose.h. */
#include "t/support/calls.h"

#include <stdlib.h>
#include <string.h>

#define MARK UINT64_C(0x6d61726b)

static void with_arena(scene *at)
{
    MUST(vtfix_arena_new(&at->arena, at->registry));
}

static void with_graph(scene *at)
{
    if (at->call->flags & CALL_ARENA)
        with_arena(at);
    at->graph = sample_graph_new(at->call->flags & CALL_LARGE ? 20000 : 40, at->arena);
}

static vtfix_status run_mirror_new(scene *at)
{
    if (at->arena)
        return vtfix_mirror_new_arena(&at->mirror, at->registry, at->arena, NULL);
    const size_t count = at->call->flags & CALL_LARGE ? at->graph.count : 1;
    return vtfix_mirror_new(&at->mirror, at->registry, at->graph.ring,
                            vtfix_array(&keeper_type, count), NULL);
}

static vtfix_status run_mirror_new_roots(scene *at)
{
    static const char elsewhere[8];
    const vtfix_root roots[] = {{at->graph.ring, vtfix_array(&keeper_type, 2)},
                                {at->graph.lists, vtfix_list(&animal_type, 9)}};
    const vtfix_binding binding = {elsewhere, (void *)0x7000, sizeof elsewhere};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.bindings = &binding;
    options.binding_count = 1;
    return vtfix_mirror_new_roots(&at->mirror, at->registry, roots, LENGTH_OF(roots), &options);
}

static bool is_mirrored(scene *at)
{
    if (at->report && (vtfix_wait(at->registry, NULL) || vtfix_report_status(at->report)))
        return false;
    return sample_graph_are_mirrored(&at->graph, at->registry, at->mirror);
}

static void with_mirror(scene *at)
{
    with_graph(at);
    MUST(run_mirror_new(at));
}

/* The device's first keeper gets another seed, for update to undo or download to bring. */
static void with_changed_mirror(scene *at)
{
    const uint64_t mark = MARK;
    with_mirror(at);
    void *seed = vtfix_mirror_device_address(at->mirror, &at->graph.ring->base.seed);
    MUST(vtfix_copy(at->registry, seed, &mark, sizeof mark));
}

static vtfix_status run_exchange(scene *at)
{
    const vtfix_range ranges[] = {{at->graph.ring, 1}, {at->graph.lists, 16}};
    const bool download = at->call->what == VERB_DOWNLOAD;
    if (at->report)
        return vtfix_mirror_update_async(at->mirror, at->report, NULL);
    if (!(at->call->flags & CALL_CHOSEN))
        return (download ? vtfix_mirror_download : vtfix_mirror_update)(at->mirror);
    return (download ? vtfix_mirror_download_ranges
                     : vtfix_mirror_update_ranges)(at->mirror, ranges, LENGTH_OF(ranges));
}

static bool is_downloaded(scene *at)
{
    const bool marked = at->graph.ring->base.seed == MARK;
    at->graph.ring->base.seed = 0;
    return marked;
}

static struct keeper *last_keeper(const scene *at)
{
    return &at->graph.ring[at->graph.count - 1];
}

/* The mirror is made while `keeper` leads to a stray one, and not to the rest of the ring. */
static void mirror_with_stray(scene *at, struct keeper *keeper)
{
    const struct keeper sound = *keeper;
    at->lists = test_calloc(1, sizeof sound);
    keeper->next = memcpy(at->lists, &sound, sizeof sound);
    keeper->next->next = NULL;
    MUST(
        vtfix_mirror_new(&at->mirror, at->registry, at->graph.ring, vtfix_one(&keeper_type), NULL));
    *keeper = sound;
}

static void with_outdated_mirror(scene *at)
{
    with_graph(at);
    mirror_with_stray(at, at->graph.ring);
}

static void with_unlinked_stray(scene *at)
{
    with_graph(at);
    mirror_with_stray(at, last_keeper(at));
    MUST(vtfix_mirror_sync_ranges(at->mirror, &(vtfix_range){last_keeper(at), 1}, 1));
}

/* After a want of memory, the first keeper must still lead to the stray, and nothing be added. */
static vtfix_status run_sync(scene *at)
{
    const vtfix_root root = {at->graph.ring, vtfix_array(&keeper_type, at->graph.count)};
    const bool reroots = at->call->flags & CALL_LIST;
    const vtfix_status status =
        at->call->flags & CALL_CHOSEN
            ? vtfix_mirror_sync_ranges(at->mirror, &(vtfix_range){at->graph.ring, 1}, 1)
            : vtfix_mirror_sync(at->mirror, reroots ? &root : NULL, reroots);
    if (status == VTFIX_ERROR_MEMORY) {
        const void *stray = vtfix_mirror_device_address(at->mirror, at->lists);
        const struct keeper *first = vtfix_mirror_root(at->mirror);
        at->was_spoiled = !stray || vtfix_mirror_device_address(at->mirror, last_keeper(at)) ||
                          !sample_holds(at->registry, &first->next, &stray, sizeof stray);
    }
    return status;
}

static vtfix_status run_remove(scene *at)
{
    return vtfix_mirror_remove(at->mirror, &(vtfix_range){at->lists, 1}, 1);
}

static bool has_lost_stray(scene *at)
{
    return is_mirrored(at) && !vtfix_mirror_device_address(at->mirror, at->lists);
}

static bool is_synced(scene *at)
{
    return !at->was_spoiled &&
           (at->call->flags & CALL_CHOSEN ? is_mirrored(at) : has_lost_stray(at));
}

static vtfix_status run_depth(scene *at)
{
    return vtfix_mirror_depth(at->mirror, &at->depth);
}

/* Round the ring, and then to an animal. */
static bool has_depth(scene *at)
{
    return at->depth == at->graph.count + 1;
}

static void with_base(scene *at)
{
    with_graph(at);
    MUST(vtfix_mirror_new(&at->base, at->registry, at->graph.lists,
                          vtfix_list(&animal_type, at->graph.count * SAMPLE_GRAPH_CHARGES), NULL));
}

static vtfix_status run_on_base(scene *at)
{
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.base = at->base;
    return vtfix_mirror_new(&at->mirror, at->registry, at->graph.ring, vtfix_one(&keeper_type),
                            &options);
}

/* For calls whose success is a refusal: finding the path to a fault takes memory too. */
static vtfix_status refused(scene *at, vtfix_status status, vtfix_status expected)
{
    at->was_refused = status == expected;
    return at->was_refused ? VTFIX_OK : status;
}

static bool is_refused(scene *at)
{
    return at->was_refused;
}

static vtfix_status run_with_bad_keeper(scene *at)
{
    struct keeper *last = last_keeper(at);
    const struct keeper sound = *last;
    last->base.ops = NULL;
    const vtfix_status status = at->mirror ? run_exchange(at) : run_mirror_new(at);
    *last = sound;
    return refused(at, status, VTFIX_ERROR_OBJECT);
}

static vtfix_status run_past_limit(scene *at)
{
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.byte_limit = 1000;
    const vtfix_run run = vtfix_one(&keeper_type);
    return refused(at, vtfix_mirror_new(&at->mirror, at->registry, at->graph.ring, run, &options),
                   VTFIX_ERROR_SIZE);
}

static vtfix_status allow_shares(void *context, const vtfix_share *changes, size_t count)
{
    (void)context, (void)changes, (void)count;
    return VTFIX_OK;
}

static const vtfix_type knot_type;
static const vtfix_slot knot_slot = {.struct_size = sizeof knot_slot,
                                     .name = "next",
                                     .kind = VTFIX_SLOT_POINTER,
                                     .flags = VTFIX_POINTER_SHARED,
                                     .size = sizeof(void *),
                                     .type = &knot_type};
static const vtfix_type knot_type = {
    sizeof knot_type, "knot", sizeof(void *), sizeof(void *), &knot_slot, 1, 0, NULL};

/* Three shared pointers in a ring. On the device, the first comes to point to the third. */
static void with_changed_share(scene *at)
{
    void **knots = at->lists = test_calloc(3, sizeof *knots);
    for (size_t i = 0; i < 3; i++)
        knots[i] = &knots[(i + 1) % 3];
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.share = allow_shares;
    MUST(vtfix_mirror_new(&at->mirror, at->registry, knots, vtfix_one(&knot_type), &options));
    void *third = vtfix_mirror_device_address(at->mirror, &knots[2]);
    MUST(vtfix_copy(at->registry, vtfix_mirror_root(at->mirror), &third, sizeof third));
}

static vtfix_status run_download_all(scene *at)
{
    return vtfix_mirror_download(at->mirror);
}

static bool share_has_moved(scene *at)
{
    return at->lists[0] == &at->lists[2];
}

static vtfix_status run_arena_new(scene *at)
{
    return vtfix_arena_new(&at->arena, at->registry);
}

static bool arena_serves(scene *at)
{
    at->graph = sample_graph_new(5, at->arena);
    return run_mirror_new(at) == VTFIX_OK && is_mirrored(at);
}

static vtfix_status run_arena_alloc(scene *at)
{
    void *whistles = NULL;
    return vtfix_arena_alloc(at->arena, &whistles, vtfix_array(&whistle_type, 100));
}

/* A bird that is never built, between two that are. */
static void with_unbuilt_bird(scene *at)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 3);
    void *room = NULL;
    with_arena(at);
    MUST(vtfix_arena_alloc(at->arena, &room, sample_run(birds)));
    sample_put(at->registry, room, birds, sample_on_host());
    at->unbuilt = (struct bird *)room + 1;
    at->unbuilt->base.ops = NULL;
}

static vtfix_status run_arena_drop(scene *at)
{
    return vtfix_arena_drop(at->arena, at->unbuilt, vtfix_one(&bird_type));
}

/* The arena's mirror holds the unbuilt bird's neighbours, and not yet the graph. */
static void with_grown_arena(scene *at)
{
    with_unbuilt_bird(at);
    MUST(run_arena_drop(at));
    MUST(run_mirror_new(at));
    MUST(vtfix_arena_drop(at->arena, at->unbuilt + 1, vtfix_one(&bird_type)));
    at->graph = sample_graph_new(40, at->arena);
}

static vtfix_status run_arena_sync(scene *at)
{
    const size_t bytes = vtfix_mirror_contents(at->mirror)->device_bytes;
    const vtfix_status status = vtfix_mirror_sync(at->mirror, NULL, 0);
    if (status == VTFIX_ERROR_MEMORY)
        at->was_spoiled = !vtfix_mirror_device_address(at->mirror, at->unbuilt + 1) ||
                          vtfix_mirror_device_address(at->mirror, at->graph.ring) ||
                          vtfix_mirror_contents(at->mirror)->device_bytes != bytes;
    return status;
}

static bool arena_is_synced(scene *at)
{
    return !at->was_spoiled && is_mirrored(at) &&
           !vtfix_mirror_device_address(at->mirror, at->unbuilt + 1);
}

/* The download has something dropped to pass over. */
static void with_arena_to_download(scene *at)
{
    void *room = NULL;
    with_mirror(at);
    MUST(vtfix_arena_alloc(at->arena, &room, vtfix_array(NULL, 8)));
    MUST(vtfix_mirror_sync(at->mirror, NULL, 0));
    MUST(vtfix_arena_drop(at->arena, room, vtfix_array(NULL, 8)));
    MUST(vtfix_copy(at->registry,
                    vtfix_mirror_device_address(at->mirror, &at->graph.ring->base.seed),
                    &(const uint64_t){MARK}, sizeof(uint64_t)));
}

static void count_finding(void *context, const vtfix_finding *finding)
{
    *(size_t *)context += finding->type == &crab_type;
}

/* A crab holds a table's address where no slot is. */
static void with_crabs(scene *at)
{
    at->objects = sample_of(SAMPLE_CRABS, 10);
    at->host = sample_build(at->objects, sample_on_host());
    if (at->call->flags & CALL_CHOSEN)
        MUST(vtfix_mirror_new(&at->mirror, at->registry, at->host, sample_run(at->objects), NULL));
}

static vtfix_status run_audit(scene *at)
{
    at->findings = 0;
    if (at->mirror)
        return vtfix_mirror_audit(at->mirror, count_finding, &at->findings);
    return vtfix_audit(at->registry, at->host, sample_run(at->objects), count_finding,
                       &at->findings);
}

static bool has_finding(scene *at)
{
    return at->findings == 1;
}

static void with_paper(scene *at)
{
    with_mirror(at);
    at->picture = fmemopen(NULL, 1 << 16, "w+");
}

static vtfix_status run_graphviz(scene *at)
{
    rewind(at->picture);
    return vtfix_mirror_write_graphviz(at->mirror, at->picture, 20);
}

static bool is_drawn(scene *at)
{
    char text[1 << 16] = "";
    rewind(at->picture);
    return fread(text, 1, sizeof text - 1, at->picture) && tap_has_words(text, "digraph|keeper|->");
}

#define NEW(name, flags)                                                                           \
    {                                                                                              \
        name, with_graph, run_mirror_new, is_mirrored, flags, VERB_UPLOAD                          \
    }
#define UPDATE(name, flags)                                                                        \
    {                                                                                              \
        name, with_changed_mirror, run_exchange, is_mirrored, flags, VERB_UPLOAD                   \
    }
#define DOWNLOAD(name, flags)                                                                      \
    {                                                                                              \
        name, with_changed_mirror, run_exchange, is_downloaded, flags, VERB_DOWNLOAD               \
    }

const call graph_calls[] = {
    NEW("mirror_new", 0),
    NEW("mirror_new, large", CALL_LARGE),
    NEW("mirror_new_arena", CALL_ARENA),
    {"mirror_new_roots", with_graph, run_mirror_new_roots, is_mirrored, 0, 0},
    NEW("mirror_new, audited", CALL_AUDITED | CALL_TOLERANT),
    {"mirror_new, refused", with_graph, run_with_bad_keeper, is_refused, CALL_TOLERANT, 0},
    {"mirror_new, too large", with_graph, run_past_limit, is_refused, CALL_TOLERANT, 0},
    {"mirror_update, refused", with_mirror, run_with_bad_keeper, is_refused, CALL_TOLERANT, 0},
    UPDATE("mirror_update", 0),
    UPDATE("mirror_update, chosen", CALL_CHOSEN),
    UPDATE("mirror_update, arena", CALL_ARENA),
    UPDATE("mirror_update, chosen in an arena", CALL_ARENA | CALL_CHOSEN),
    UPDATE("mirror_update_async", CALL_ARENA | CALL_ASYNC),
    DOWNLOAD("mirror_download", 0),
    DOWNLOAD("mirror_download, chosen", CALL_CHOSEN),
    DOWNLOAD("mirror_download, arena", CALL_ARENA),
    /* The device has no change, since a failed copy may leave a part of that in the originals. */
    {"mirror_download, large arena", with_mirror, run_download_all, is_mirrored,
     CALL_ARENA | CALL_LARGE | CALL_TOLERANT, VERB_DOWNLOAD},
    {"mirror_download, shared", with_changed_share, run_download_all, share_has_moved, 0, 0},
    {"mirror_new, on a base", with_base, run_on_base, is_mirrored, 0, 0},
    {"mirror_sync", with_outdated_mirror, run_sync, is_synced, CALL_TOLERANT, 0},
    {"mirror_sync, new roots", with_outdated_mirror, run_sync, is_synced, CALL_LIST | CALL_TOLERANT,
     0},
    {"mirror_sync, chosen", with_outdated_mirror, run_sync, is_synced, CALL_CHOSEN | CALL_TOLERANT,
     0},
    {"mirror_remove", with_unlinked_stray, run_remove, has_lost_stray, CALL_TOLERANT, 0},
    {"mirror_depth", with_mirror, run_depth, has_depth, 0, 0},
    {"arena_new", NULL, run_arena_new, arena_serves, CALL_ANY_CONTEXT, 0},
    {"arena_alloc", with_arena, run_arena_alloc, arena_serves, CALL_ANY_CONTEXT, 0},
    {"arena_drop", with_unbuilt_bird, run_arena_drop, arena_serves, CALL_ANY_CONTEXT, 0},
    {"mirror_sync, arena", with_grown_arena, run_arena_sync, arena_is_synced, 0, 0},
    {"mirror_download, arena with a drop", with_arena_to_download, run_download_all, is_downloaded,
     CALL_ARENA, VERB_DOWNLOAD},
    {"audit", with_crabs, run_audit, has_finding, 0, 0},
    {"mirror_audit", with_crabs, run_audit, has_finding, CALL_CHOSEN, 0},
    {"mirror_write_graphviz", with_paper, run_graphviz, is_drawn, 0, 0},
};
const size_t graph_call_count = LENGTH_OF(graph_calls);
