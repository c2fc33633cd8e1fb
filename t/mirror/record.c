/* What the record decides: which side has changed what, and what may still be read. */
#include "t/mirror/items.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_WORDS = 128,
    POOL_WORDS = 4 * PAGE_WORDS
};

/* A root, which is chosen, and a leaf with an array, which are not. */
struct scene {
    _Alignas(1024) int64_t pool[POOL_WORDS];
    int64_t gap;
    struct leaf owner;
    int64_t other_gap;
    struct leaf viewer;
    int64_t last_gap;
    struct branch root;
    vtfix_mirror *mirror;
};

static void open_scene(struct scene *at, vtfix_registry *registry, size_t count)
{
    *at = (struct scene){.owner = {.table = &leaf_table, .view = at->pool, .count = count},
                         .viewer = {.table = &leaf_table},
                         .root = {.table = &plain_branch_table, {&at->owner, &at->viewer}}};
    at->mirror = mirror_item(registry, &at->root, NULL);
}

static vtfix_status sync_object(const struct scene *at, const void *object)
{
    return FOR_ONE(vtfix_mirror_sync_ranges, at->mirror, object);
}

static void pages_of_an_unchosen_array(vtfix_registry *registry)
{
    struct scene at;
    open_scene(&at, registry, POOL_WORDS);
    at.pool[1] = 5;
    poke(registry, at.mirror, &at.pool[PAGE_WORDS], 6);
    MUST(sync_object(&at, &at.root));
    tap_ok(peek(registry, at.mirror, &at.pool[1]) == 5 &&
               peek(registry, at.mirror, &at.pool[PAGE_WORDS]) == 6,
           "the host's page is sent, and the kernel's is left");
    at.pool[PAGE_WORDS + 1] = at.root.value = 7;
    test_fails(sync_object(&at, &at.root), VTFIX_ERROR_OBJECT, "links[0] -> leaf.view|both",
               "one that both have written is refused");
    tap_equal(peek(registry, at.mirror, &at.root.value), 0, "which changes nothing");
    const vtfix_range both[] = {{&at.root, 1}, {&at.pool[PAGE_WORDS + 1], sizeof(int64_t)}};
    test_succeeds(vtfix_mirror_update_ranges(at.mirror, &both[1], 1), "its word can be chosen");
    test_succeeds(sync_object(&at, &at.root), "and then the page is the kernel's alone");
    tap_ok(peek(registry, at.mirror, &at.pool[PAGE_WORDS]) == 6 &&
               peek(registry, at.mirror, &at.pool[PAGE_WORDS + 1]) == 7,
           "with both values");

    MUST(vtfix_mirror_download_ranges(at.mirror, &(vtfix_range){&at.pool[PAGE_WORDS], 8}, 1));
    at.pool[PAGE_WORDS] = 0;
    MUST(sync_object(&at, &at.root));
    tap_equal(peek(registry, at.mirror, &at.pool[PAGE_WORDS]), 0,
              "a word that came back alone, and is reset, is sent");
    vtfix_mirror_free(at.mirror);
}

static void a_view_of_part_of_a_page(vtfix_registry *registry)
{
    struct scene at;
    open_scene(&at, registry, POOL_WORDS);
    at.viewer.view = &at.pool[10];
    at.viewer.count = 4;
    poke(registry, at.mirror, &at.pool[11], 1);
    poke(registry, at.mirror, &at.pool[50], 2);
    test_succeeds(sync_object(&at, &at.viewer), "kernels have written in it and beside it");
    tap_ok(peek(registry, at.mirror, &at.viewer.view) ==
                   (uintptr_t)device_of(at.mirror, at.pool) + 10 * sizeof(int64_t) &&
               peek(registry, at.mirror, &at.pool[11]) == 1,
           "it lies in the array, and keeps their values");

    at.viewer.view = &at.pool[PAGE_WORDS + 10];
    at.viewer.view[0] = at.pool[PAGE_WORDS + 50] = 3;
    MUST(sync_object(&at, &at.viewer));
    tap_ok(peek(registry, at.mirror, at.viewer.view) == 3 &&
               peek(registry, at.mirror, &at.pool[PAGE_WORDS + 50]) == 0,
           "what the host has written in it is sent, and no more");
    MUST(sync_object(&at, &at.root));
    tap_ok(peek(registry, at.mirror, &at.pool[PAGE_WORDS + 50]) == 3 &&
               peek(registry, at.mirror, &at.pool[50]) == 2,
           "the rest follows once it is reached");
    vtfix_mirror_free(at.mirror);
}

static void an_array_that_moves(vtfix_registry *registry)
{
    struct scene at;
    open_scene(&at, registry, 10);
    at.viewer.view = &at.pool[2];
    at.viewer.count = 1;
    MUST(vtfix_mirror_update(at.mirror));
    const char *before = device_of(at.mirror, at.pool);
    poke(registry, at.mirror, &at.pool[2], 9);
    at.owner.count = 100;
    at.pool[99] = 4;
    MUST(sync_object(&at, &at.owner));
    const char *after = device_of(at.mirror, at.pool);
    tap_ok(after != before && peek(registry, at.mirror, &at.pool[99]) == 4 &&
               peek(registry, at.mirror, &at.pool[2]) == 9,
           "takes a kernel's values along");
    tap_equal(peek(registry, at.mirror, &at.viewer.view), (uintptr_t)after + 2 * sizeof(int64_t),
              "a pointer that the call does not reach follows it");
    at.owner.count = 120;
    MUST(sync_object(&at, &at.owner));
    tap_ok(device_of(at.mirror, at.pool) == after, "it has room to grow further");
    vtfix_mirror_free(at.mirror);
}

static void numbers_that_look_like_addresses(vtfix_registry *registry)
{
    int64_t pool[100] = {0};
    struct leaf owner = {&leaf_table, .view = pool, .count = 10};
    struct choice viewer = {&choice_table, .tag = 1, .as.view = {&pool[2], 1}};
    struct choice counter = {&choice_table, .tag = 2};
    void *items[] = {&owner, &viewer, &counter};
    const struct branch root = {&branch_table, .list = items, .list_end = items + LENGTH_OF(items)};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    const uintptr_t before = (uintptr_t)device_of(mirror, &pool[2]);
    counter.handle.bits = counter.as.numbers[0] = (int64_t)before;
    MUST(FOR_ONE(vtfix_mirror_update_ranges, mirror, &counter));
    owner.count = 100;
    MUST(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &owner));
    const uintptr_t after = (uintptr_t)device_of(mirror, &pool[2]);
    tap_ok(after != before && peek(registry, mirror, &viewer.as.view.data) == after,
           "a pointer that a callback names follows a move");
    tap_equal(peek(registry, mirror, counter.as.numbers), before, "a number in its place stays");
    tap_equal(peek(registry, mirror, &counter.handle.bits), before, "and so does a plain slot");
    vtfix_mirror_free(mirror);
}

static void an_object_in_a_dead_ones_place(vtfix_registry *registry)
{
    union {
        struct leaf leaf;
        struct branch branch;
    } room = {.leaf = {.table = &leaf_table}};
    struct scene at;
    open_scene(&at, registry, 1);
    at.owner.link = at.viewer.link = &room;
    MUST(sync_object(&at, &at.root));
    poke(registry, at.mirror, &at.viewer.value, 8);
    room.branch = (struct branch){.table = &plain_branch_table, .value = 2};
    const vtfix_range chosen[] = {{&room, 1}, {&at.owner.value, 1}};
    test_succeeds(vtfix_mirror_sync_ranges(at.mirror, chosen, 2), "may be chosen with its parent");
    test_fails(vtfix_mirror_download(at.mirror), VTFIX_ERROR_POINTER, "leaf.link|unlinked",
               "another parent still leads to the dead one");
    MUST(sync_object(&at, &at.root));
    tap_ok(peek(registry, at.mirror, &at.viewer.link) == (uintptr_t)device_of(at.mirror, &room) &&
               peek(registry, at.mirror, &room.branch.value) == 2 &&
               peek(registry, at.mirror, &at.viewer.value) == 8,
           "until a call reaches it, which keeps its other values");
    vtfix_mirror_free(at.mirror);
}

static void update_stops_at_the_unchanged(vtfix_registry *registry)
{
    struct scene at;
    open_scene(&at, registry, 1);
    at.pool[0] = 1;
    at.owner.note = &at;
    poke(registry, at.mirror, &at.owner.value, 6);
    at.viewer.value = 2;
    MUST(FOR_ONE(vtfix_mirror_update_ranges, at.mirror, &at.root));
    tap_ok(peek(registry, at.mirror, &at.viewer.value) == 2 && !peek(registry, at.mirror, at.pool),
           "it sends a changed child, and nothing beyond an unchanged one");
    MUST(sync_object(&at, &at.root));
    tap_equal(peek(registry, at.mirror, at.pool), 1, "a sync goes on");
    tap_equal(peek(registry, at.mirror, &at.owner.value), 6, "a host-only field is no change");
    vtfix_mirror_free(at.mirror);
}

struct model {
    void *handle;
    char *name;
    int64_t value;
};

VTFIX_TYPE(model_type, struct model, VTFIX_PLAIN(struct model, handle),
           VTFIX_STRING(struct model, name));

static void what_a_download_keeps(vtfix_registry *registry)
{
    vtfix_type guarded_type = model_type;
    guarded_type.flags = VTFIX_TYPE_GUARDED;
    vtfix_registry *own = test_open(items_module(), vtfix_registry_backend(registry), 1);
    for (int is_guarded = 0; is_guarded < 2; is_guarded++) {
        struct model model = {0};
        vtfix_mirror *mirror = NULL;
        MUST(vtfix_mirror_new(&mirror, own, &model,
                              vtfix_one(is_guarded ? &guarded_type : &model_type), NULL));
        poke(own, mirror, &model.handle, 16);
        MUST(vtfix_mirror_download(mirror));
        tap_ok(model.handle == (void *)16, "a kernel may change a plain field");
        model.value = 1;
        tap_ok(vtfix_mirror_download(mirror) == (is_guarded ? VTFIX_ERROR_POINTER : VTFIX_OK) &&
                   model.value == is_guarded,
               is_guarded ? "a guarded object's value is kept" : "the host's value is overwritten");
        model.handle = &model;
        test_fails(vtfix_mirror_download(mirror), VTFIX_ERROR_POINTER,
                   "model.handle|host has changed", "its plain field is not");
        MUST(vtfix_mirror_update(mirror));
        model.name = (char[]){"new"};
        test_fails(FOR_ONE(vtfix_mirror_download_ranges, mirror, &model), VTFIX_ERROR_POINTER,
                   "model.name|host has changed", "nor a pointer that was NULL");
        vtfix_mirror_free(mirror);
    }
    vtfix_close(own);
}

static void strings_that_grow_and_shrink(vtfix_registry *registry)
{
    static const char *const names[] = {"sleep", "run", "ran", "wander about"};
    char name[32] = "eat", sent[32];
    const struct model model = {.name = name};
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, &model, vtfix_one(&model_type), NULL));
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        memcpy(name, names[i], strlen(names[i]) + 1);
        MUST(FOR_ONE(vtfix_mirror_update_ranges, mirror, &model));
        MUST(vtfix_copy(registry, sent, (void *)peek(registry, mirror, &model.name),
                        strlen(name) + 1));
        tap_ok(strcmp(sent, name) == 0, "\"%s\" goes with its owner", name);
    }
    vtfix_mirror_free(mirror);
}

struct state {
    double *terms;
};

struct curve {
    struct state *state;
    int64_t size;
};

static int64_t size_of_parent(const void *state)
{
    (void)state;
    return ((const struct curve *)vtfix_describe_parent())->size;
}

VTFIX_TYPE(state_type, struct state,
           VTFIX_DATA(struct state, terms, VTFIX_COMPUTED(size_of_parent)));
VTFIX_TYPE(curve_type, struct curve, VTFIX_POINTER(struct curve, state, state_type));

static void two_parents(vtfix_registry *registry)
{
    struct state state = {(double[6]){0}};
    struct curve curves[] = {{&state, 6}, {&state, 6}};
    vtfix_mirror *mirror = NULL;
    test_succeeds(vtfix_mirror_new(&mirror, registry, curves, vtfix_array(&curve_type, 2), NULL),
                  "that agree may share an object");
    curves[0].size = 3;
    test_fails(vtfix_mirror_update(mirror), VTFIX_ERROR_OBJECT, "curve.state|disagree",
               "that disagree are refused");
    vtfix_mirror_free(mirror);
}

static void garbage_makes_way(vtfix_registry *registry)
{
    const size_t count = 1 << 16;
    int64_t *arrays = test_calloc(4 * (count + 2), sizeof *arrays);
    struct leaf root = {.table = &leaf_table, .view = arrays, .count = count};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.byte_limit = 7 * count * sizeof *arrays / 2;
    vtfix_mirror *mirror = mirror_item(registry, &root, &options);
    size_t refused = 0;
    for (size_t frame = 1; frame < 12; frame++) {
        root.view = arrays + frame % 4 * (count + 2);
        refused += FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root) != VTFIX_OK;
    }
    tap_equal(refused, 0, "under a byte limit, with no call of remove");
    const vtfix_contents *contents = vtfix_mirror_contents(mirror);
    tap_equal(contents->objects, 2, "the contents have none");
    tap_ok(contents->host_bytes < count * sizeof *arrays / 50 + 8192,
           "%zu bytes of bookkeeping for %zu of data", contents->host_bytes,
           count * sizeof *arrays);
    vtfix_mirror_free(mirror);
    free(arrays);
}

static void a_mirror_with_garbage_is_saved(vtfix_registry *registry)
{
    struct scene at;
    size_t with = 0, without = 0;
    open_scene(&at, registry, POOL_WORDS);
    MUST(FOR_ONE(vtfix_mirror_remove, at.mirror, &at.viewer));
    test_succeeds(vtfix_mirror_save(at.mirror, NULL, 0, NULL, 0, &with),
                  "while the device points to a removed object");
    at.root.links[0] = at.root.links[1] = NULL;
    MUST(vtfix_mirror_update(at.mirror));
    MUST(vtfix_mirror_save(at.mirror, NULL, 0, NULL, 0, &without));
    tap_ok(without + sizeof at.pool <= with, "what nothing leads to is left out");
    vtfix_mirror_free(at.mirror);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(pages_of_an_unchosen_array),
                               TEST_CASE(a_view_of_part_of_a_page),
                               TEST_CASE(an_array_that_moves),
                               TEST_CASE(numbers_that_look_like_addresses),
                               TEST_CASE(an_object_in_a_dead_ones_place),
                               TEST_CASE(update_stops_at_the_unchanged),
                               TEST_CASE(what_a_download_keeps),
                               TEST_CASE(strings_that_grow_and_shrink),
                               TEST_CASE(two_parents),
                               TEST_CASE(garbage_makes_way),
                               TEST_CASE(a_mirror_with_garbage_is_saved)};
    test_on_both(items_module(), cases, LENGTH_OF(cases));
    return tap_done();
}
