/* Objects that come and go; a mirror on top of another; streams; depth. */
#include "t/mirror/items.h"
#include "t/support/gpu.h"
#include "t/support/watch.h"

#include <stdlib.h>
#include <sys/mman.h>

static vtfix_status sync_all(vtfix_mirror *mirror)
{
    return vtfix_mirror_sync(mirror, NULL, 0);
}

/* Whether the device's copy of a pointer leads to the copy of its target. */
static bool is_linked(vtfix_registry *registry, const vtfix_mirror *mirror, const void *slot)
{
    return peek(registry, mirror, slot) == (uintptr_t)device_of(mirror, *(void *const *)slot);
}

/* From now on, any touch of the page ends the program. */
static void forbid(char *page)
{
    if (mprotect(page, PAGE_BYTES, PROT_NONE))
        tap_bail("cannot protect a page");
}

static void sync_of_everything(vtfix_registry *registry)
{
    int64_t numbers[100] = {[99] = 4};
    struct leaf stays = {.table = &leaf_table}, goes = {.table = &leaf_table},
                comes = {.table = &leaf_table, .value = 6};
    struct branch root = {.table = &plain_branch_table,
                          {&stays, &goes},
                          .numbers = numbers,
                          .numbers_end = numbers + 2};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    const char *const places[] = {device_of(mirror, &root), device_of(mirror, &stays)};
    root.links[1] = &comes;
    root.numbers_end = numbers + 100;
    test_succeeds(sync_all(mirror), "it makes room");
    tap_ok(is_linked(registry, mirror, &root.links[1]) && peek(registry, mirror, &comes.value) == 6,
           "for a new object");
    tap_ok(is_linked(registry, mirror, &root.numbers) && peek(registry, mirror, numbers + 99) == 4,
           "and for an array that has grown");
    tap_ok(!vtfix_mirror_device_address(mirror, &goes), "what is not reached is released");
    tap_ok(places[0] == vtfix_mirror_root(mirror) && places[1] == device_of(mirror, &stays),
           "survivors keep their addresses");
    tap_equal(vtfix_mirror_contents(mirror)->objects, 4, "the contents follow");

    struct leaf top = {.table = &leaf_table, .link = &stays};
    const vtfix_root roots[] = {{&top, vtfix_one(&item_type)}, {&goes, vtfix_one(&leaf_type)}};
    test_succeeds(vtfix_mirror_sync(mirror, roots, 2), "from new roots");
    tap_ok(vtfix_mirror_root(mirror) == device_of(mirror, &top) &&
               places[1] == device_of(mirror, &stays) &&
               !vtfix_mirror_device_address(mirror, &root),
           "which keeps what they share with the old");
    goes.value = 8;
    MUST(vtfix_mirror_update(mirror));
    tap_equal(peek(registry, mirror, &goes.value), 8, "later calls start from them");
    vtfix_mirror_free(mirror);
}

static void sync_of_chosen(vtfix_registry *registry)
{
    char *page = guarded_page_new();
    struct leaf *other = (struct leaf *)page;
    *other = (struct leaf){.table = &leaf_table};
    struct leaf grandchild = {.table = &leaf_table, .value = 3, .link = other};
    struct leaf child = {.table = &leaf_table, .link = &grandchild};
    struct branch root = {.table = &plain_branch_table, {other}};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    poke(registry, mirror, &other->value, 9);
    root.links[1] = &child;
    test_fails(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &child), VTFIX_ERROR_POINTER, "mirror",
               "a new object cannot be chosen itself");
    test_succeeds(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root), "its parent can");
    tap_ok(is_linked(registry, mirror, &child.link) &&
               peek(registry, mirror, &grandchild.value) == 3,
           "all that is new goes with it");
    tap_ok(is_linked(registry, mirror, &grandchild.link) &&
               peek(registry, mirror, &other->value) == 9,
           "what a kernel wrote into another object stays");
    child.link = NULL;
    forbid(page);
    test_succeeds(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &child),
                  "what it does not reach is not read");
    vtfix_mirror_free(mirror);
    guarded_page_free(page);
}

static void choosing_what_is_new(vtfix_registry *registry)
{
    struct leaf child = {.table = &leaf_table, .value = 3}, stranger = child;
    union {
        struct record records[2];
        int64_t numbers[4];
    } memory = {.records = {{.value = 1}}};
    struct branch root = {
        .table = &plain_branch_table, .records = memory.records, .records_end = memory.records + 2};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    const vtfix_range chosen[] = {
        {&child, 1}, {&root, 1}, {&memory, sizeof memory}, {&stranger, 1}};
    root = (struct branch){.table = &plain_branch_table,
                           {&child},
                           .numbers = memory.numbers,
                           .numbers_end = memory.numbers + 4};
    memory.numbers[1] = 7; /* where a record had its link */
    test_fails(vtfix_mirror_sync_ranges(mirror, chosen, 4), VTFIX_ERROR_POINTER, "range 3",
               "a new object that nothing chosen reaches is refused");
    tap_ok(!vtfix_mirror_device_address(mirror, &child), "and no other has come in");
    test_succeeds(vtfix_mirror_sync_ranges(mirror, chosen, 3), "one that is reached may be chosen");
    tap_ok(is_linked(registry, mirror, &root.links[0]) && peek(registry, mirror, &child.value) == 3,
           "and is sent");
    tap_equal(peek(registry, mirror, &memory.numbers[1]), 7,
              "elements that are chosen with their owner go as what they are now");
    vtfix_mirror_free(mirror);
}

/* The mirror starts with no borrowed pointer, and so with no gaps. */
static void cursors_that_come_later(vtfix_registry *registry)
{
    for (int whole = 0; whole < 2; whole++) {
        struct record records[4][4] = {{{0}}};
        struct branch pools[2] = {{.table = &branch_table}, {.table = &branch_table}};
        struct branch root = {.table = &plain_branch_table};
        vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
        for (size_t i = 0; i < 2; i++) {
            pools[i].cursor = pools[i].records = records[2 * i + 1];
            pools[i].records_end = records[2 * i + 1] + 3;
        }
        root.links[0] = pools;
        pools[0].links[0] = &pools[1];
        MUST(whole ? sync_all(mirror) : FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root));
        for (size_t i = 0; i < 2; i++)
            poke(registry, mirror, &pools[i].cursor, peek(registry, mirror, &pools[i].records_end));
        test_succeeds(vtfix_mirror_download(mirror), "a kernel moves them to their arrays' ends");
        tap_ok(pools[0].cursor == pools[0].records_end && pools[1].cursor == pools[1].records_end,
               "and they arrive there");
        vtfix_mirror_free(mirror);
    }
}

static void refused_change_of_owner(vtfix_registry *registry)
{
    struct leaf owned = {.table = &leaf_table};
    struct branch old = {.table = &branch_table, .owned = &owned};
    struct branch pair[] = {{.table = &branch_table, {&old, &pair[1]}}, {.table = &branch_table}};
    vtfix_mirror *mirror = mirror_item(registry, pair, NULL);
    pair[0].owned = &owned;
    pair[1].cursor = (char *)&mirror + 1;
    test_fails(vtfix_mirror_sync_ranges(mirror, &(vtfix_range){pair, sizeof pair}, 1),
               VTFIX_ERROR_POINTER, "borrowed", "a sync is refused late");
    MUST(FOR_ONE(vtfix_mirror_remove, mirror, &old));
    tap_ok(!vtfix_mirror_device_address(mirror, &owned), "an object still goes with its old owner");
    vtfix_mirror_free(mirror);
}

static void base_that_gains_a_copy(vtfix_registry *registry)
{
    struct leaf both = {.table = &leaf_table}, low = both;
    const struct leaf high = {.table = &leaf_table, .link = &both};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_mirror *base = mirror_item(registry, &low, NULL);
    options.base = base;
    vtfix_mirror *mirror = mirror_item(registry, &high, &options);
    low.link = &both;
    MUST(sync_all(base));
    poke(registry, mirror, &both.value, 7);
    MUST(vtfix_mirror_download(mirror));
    tap_equal(both.value, 7, "the upper mirror's own copy still comes back");
    vtfix_mirror_free(mirror);
    vtfix_mirror_free(base);
}

static void removing(vtfix_registry *registry)
{
    struct doomed {
        struct branch branch;
        int64_t gap, numbers[2], other_gap;
        struct leaf owned;
    } *doomed = (struct doomed *)guarded_page_new();
    struct leaf shared = {.table = &leaf_table};
    doomed->owned = (struct leaf){.table = &leaf_table};
    doomed->branch = (struct branch){.table = &plain_branch_table,
                                     {&shared},
                                     .numbers = doomed->numbers,
                                     .numbers_end = doomed->numbers + 2,
                                     .owned = &doomed->owned};
    struct branch root = {.table = &plain_branch_table, {doomed, &shared}};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    const uintptr_t old_place = (uintptr_t)device_of(mirror, doomed);
    root.links[0] = NULL;
    MUST(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root));
    forbid((char *)doomed);
    test_succeeds(FOR_ONE(vtfix_mirror_remove, mirror, doomed), "an object that has been freed");
    tap_ok(!vtfix_mirror_device_address(mirror, doomed->numbers) &&
               !vtfix_mirror_device_address(mirror, &doomed->owned),
           "takes along what it owns alone");
    tap_ok(is_linked(registry, mirror, &root.links[1]), "and not what it only points to");
    test_succeeds(vtfix_mirror_download(mirror), "a download does not touch it");
    test_succeeds(FOR_ONE(vtfix_mirror_remove, mirror, doomed), "it can be removed twice");
    poke(registry, mirror, &root.links[0], old_place);
    test_fails(vtfix_mirror_download(mirror), VTFIX_ERROR_POINTER, "links[0]",
               "a pointer to it that the device kept is refused");
    tap_ok(!root.links[0], "and does not reach the host");

    const vtfix_range one_is_bad[] = {{&shared, 1}, {doomed, SIZE_MAX}};
    tap_ok(vtfix_mirror_remove(mirror, one_is_bad, 2) != VTFIX_OK &&
               vtfix_mirror_device_address(mirror, &shared),
           "a refused call removes nothing");
    vtfix_mirror_free(mirror);
    guarded_page_free((char *)doomed);
}

static void failures_change_nothing(vtfix_registry *registry)
{
    enum {
        MANY = 1 << 18
    };
    struct meter meter = {.registry = registry};
    vtfix_mirror_options options = metered_options(&meter);
    options.byte_limit = sizeof(int64_t) * 3 * MANY / 2;
    struct leaf child = {.table = &leaf_table, .view = test_calloc(MANY, 2 * sizeof(int64_t))};
    struct leaf old = {.table = &leaf_table};
    struct branch root = {.table = &plain_branch_table, {&old}};
    vtfix_mirror *mirror = mirror_item(registry, &root, &options);
    const size_t bytes = meter.bytes;
    root = (struct branch){.table = &plain_branch_table, {&child}, .value = 1};
    child.count = MANY;
    meter.is_full = true;
    test_fails(sync_all(mirror), VTFIX_ERROR_MEMORY, "allocat", "with no device memory");
    test_fails(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root), VTFIX_ERROR_MEMORY, "allocat",
               "for chosen objects too");
    meter.is_full = false;
    child.count = (size_t)2 * MANY;
    test_fails(sync_all(mirror), VTFIX_ERROR_SIZE, "limit", "past the limit");
    tap_ok(!peek(registry, mirror, &root.value) && !vtfix_mirror_device_address(mirror, &child) &&
               peek(registry, mirror, root.links) == (uintptr_t)device_of(mirror, &old) &&
               meter.bytes == bytes,
           "the mirror is as it was");

    child.count = MANY;
    test_succeeds(sync_all(mirror), "and can still grow");
    old = (struct leaf){.table = &leaf_table, .view = child.view + MANY, .count = MANY};
    root.links[1] = &old;
    test_fails(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root), VTFIX_ERROR_SIZE, "limit",
               "the limit holds for all that it has gained");
    vtfix_mirror_free(mirror);
    tap_equal(meter.bytes, 0, "all its memory goes back");
    free(child.view);
}

static void bad_arguments(vtfix_registry *registry)
{
    const struct leaf root = {.table = &leaf_table};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    size_t depth = 0;
    const vtfix_status got[] = {sync_all(NULL),
                                vtfix_mirror_sync(mirror, NULL, 1),
                                FOR_ONE(vtfix_mirror_sync_ranges, NULL, &root),
                                vtfix_mirror_sync_ranges(mirror, NULL, 1),
                                FOR_ONE(vtfix_mirror_remove, NULL, &root),
                                vtfix_mirror_remove(mirror, NULL, 1),
                                vtfix_mirror_depth(NULL, &depth),
                                vtfix_mirror_depth(mirror, NULL)};
    for (size_t i = 0; i < LENGTH_OF(got); i++)
        tap_equal(got[i], VTFIX_ERROR_ARGUMENT, "NULL number %zu is refused", i + 1);
    tap_ok(!vtfix_mirror_sync_ranges(mirror, NULL, 0) && !vtfix_mirror_remove(mirror, NULL, 0) &&
               vtfix_mirror_root(mirror) == device_of(mirror, &root),
           "choosing nothing does nothing");
    vtfix_mirror_free(mirror);
}

static void on_a_base(vtfix_registry *registry)
{
    int64_t *texels = (int64_t *)guarded_page_new();
    texels[5] = 55;
    struct leaf spare = {.table = &leaf_table};
    struct leaf texture = {.table = &leaf_table, .view = texels, .count = 100, .link = &spare};
    struct meter meter = {.registry = registry};
    const vtfix_mirror_options metered = metered_options(&meter);
    vtfix_mirror *base = mirror_item(registry, &texture, &metered);
    const uintptr_t device_texels = (uintptr_t)device_of(base, texels);

    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.base = base;
    struct leaf root = {.table = &leaf_table, .view = texels + 5, .count = 10, .link = &texture};
    mprotect(texels, PAGE_BYTES, PROT_NONE);
    vtfix_mirror *top = mirror_item(registry, &root, &options);
    tap_ok(peek(registry, top, &root.link) == (uintptr_t)vtfix_mirror_root(base) &&
               peek(registry, top, &root.view) == device_texels + 5 * sizeof *texels,
           "pointers lead into it, and its data is not read");
    tap_equal(vtfix_mirror_contents(top)->objects, 1, "nor copied");
    poke(registry, top, &root.link, (uintptr_t)device_of(base, &spare));
    poke(registry, base, &spare.value, 1);
    tap_ok(vtfix_mirror_download(top) == VTFIX_OK && root.link == &spare && !spare.value,
           "a download translates pointers into it, and leaves its originals alone");
    root.count = 96;
    test_fails(sync_all(top), VTFIX_ERROR_SIZE, "view", "an array must not run out of it");
    root.count = 10;
    mprotect(texels, PAGE_BYTES, PROT_READ | PROT_WRITE);

    struct leaf added = {.table = &leaf_table};
    spare.link = &added;
    test_succeeds(sync_all(base), "it may grow meanwhile");
    root.link = &added;
    tap_ok(vtfix_mirror_update(top) == VTFIX_OK &&
               peek(registry, top, &root.link) == (uintptr_t)device_of(base, &added),
           "which the upper one sees");
    spare.link = NULL;
    const uintptr_t old_place = (uintptr_t)device_of(base, &added);
    struct leaf other = {.table = &leaf_table, .value = 4};
    MUST(sync_all(base));
    vtfix_mirror_contents(base);
    spare.link = &other;
    MUST(sync_all(base));
    tap_ok(peek(registry, top, &root.link) == old_place &&
               (uintptr_t)device_of(base, &other) != old_place,
           "it does not reuse room that the upper one points to");
    root.link = &other;
    other.value = 5;
    test_fails(sync_all(top), VTFIX_ERROR_OBJECT, "leaf.link|lower mirror",
               "an object that differs from its record is refused");
    other.value = 4;
    MUST(FOR_ONE(vtfix_mirror_update_ranges, top, &root));
    texture.count = 8000;
    test_fails(sync_all(base), VTFIX_ERROR_ARGUMENT, "another mirror",
               "what the upper one points into does not move");
    test_fails(FOR_ONE(vtfix_mirror_sync_ranges, base, &texture), VTFIX_ERROR_ARGUMENT,
               "another mirror", "nor in a chosen call");
    texture.count = 100;

    options.base = top;
    const struct leaf highest = {.table = &leaf_table, .view = texels, .count = 1, .link = &root};
    vtfix_mirror *third = mirror_item(registry, &highest, &options);
    tap_equal(peek(registry, third, &highest.view), device_texels, "a third sees both");
    vtfix_mirror_free(base);
    vtfix_mirror_free(top);
    tap_ok(meter.bytes && peek(registry, third, texels + 5) == 55, "and keeps them alive");
    vtfix_mirror_free(third);
    tap_equal(meter.bytes, 0, "until it is freed");
    guarded_page_free((char *)texels);
}

static size_t depth_of(vtfix_registry *registry, const void *root)
{
    size_t depth = 0;
    vtfix_mirror *mirror = mirror_item(registry, root, NULL);
    MUST(vtfix_mirror_depth(mirror, &depth));
    vtfix_mirror_free(mirror);
    return depth;
}

static void depth(vtfix_registry *registry)
{
    const size_t length = test_is_light() ? 20000 : 200000;
    struct leaf *chain = test_calloc(length, sizeof *chain);
    for (size_t i = 0; i < length; i++)
        chain[i] = (struct leaf){.table = &leaf_table, .link = i ? &chain[i - 1] : NULL};
    tap_equal(depth_of(registry, chain), 1, "of one object");
    tap_equal(depth_of(registry, &chain[length - 1]), length, "of a long chain");
    struct branch root = {.table = &branch_table, {&chain[1], &chain[4]}};
    root.cursor = &root;
    tap_equal(depth_of(registry, &root), 6, "by the longest way to a shared object");
    void *list[] = {&chain[0], &chain[6]};
    root.list = list;
    root.list_end = list + 2;
    tap_equal(depth_of(registry, &root), 8, "a list of pointers is no level");
    chain[0].link = &chain[2];
    tap_equal(depth_of(registry, &chain[2]), 3, "a cycle counts once");

    /* Each rung leads twice to the next, so there are 2^60 ways down. */
    struct branch ladder[60];
    for (size_t i = 0; i < LENGTH_OF(ladder); i++)
        ladder[i] = (struct branch){.table = &branch_table,
                                    {i ? &ladder[i - 1] : NULL, i ? &ladder[i - 1] : NULL}};
    tap_equal(depth_of(registry, &ladder[59]), 60, "each object is visited once");
    free(chain);
}

/* All that a frame may do, with enough data for the device's memory to grow. */
static void play_frame(vtfix_registry *registry, const vtfix_mirror_options *options)
{
    static int64_t numbers[10000];
    struct leaf child = {.table = &leaf_table, .view = numbers, .count = LENGTH_OF(numbers)};
    struct leaf root = {.table = &leaf_table};
    vtfix_mirror *mirror = mirror_item(registry, &root, options);
    root.link = &child;
    MUST(sync_all(mirror));
    MUST(vtfix_mirror_update(mirror));
    MUST(vtfix_mirror_download(mirror));
    root.link = NULL;
    MUST(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root));
    MUST(FOR_ONE(vtfix_mirror_remove, mirror, &child));
    vtfix_mirror_free(mirror);
}

static void in_a_stream(vtfix_registry *registry)
{
    gpu_primary_context(0);
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.stream = gpu_stream_new();
    struct leaf root = {.table = &leaf_table};
    vtfix_mirror *mirror = mirror_item(registry, &root, &options);
    int64_t *written = test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof *written);
    *written = 4;
    gpu_copy_async(device_of(mirror, &root.value), written, sizeof *written, options.stream);
    MUST(vtfix_mirror_download(mirror));
    tap_equal(root.value, 4, "a download comes after earlier work in the stream");
    gpu_copy_async(device_of(mirror, &root.value), written, sizeof *written, options.stream);
    root.value = 5;
    MUST(sync_all(mirror));
    MUST(vtfix_wait(registry, options.stream));
    tap_equal(peek(registry, mirror, &root.value), 5, "and so does a sync");
    vtfix_mirror_free(mirror);

    /* The first frame pins the registry's staging memory, which may wait for the whole device. */
    play_frame(registry, &options);
    vtfix_stream others[] = {gpu_stream_new(), NULL};
    /* Under compute-sanitizer, clearing new memory does wait. */
    for (size_t i = 0; !test_is_light() && i < LENGTH_OF(others); i++) {
        gpu_gate gate;
        gpu_gate_close(&gate, others[i]);
        play_frame(registry, &options);
        tap_ok(gpu_gate_open(&gate, registry, others[i]), "no call waits for %s stream",
               others[i] ? "another" : "the default");
    }
    gpu_stream_free(others[0]);
    gpu_stream_free(options.stream);
    MUST(vtfix_free(registry, written));
    gpu_set_context(NULL);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(sync_of_everything),
                               TEST_CASE(sync_of_chosen),
                               TEST_CASE(choosing_what_is_new),
                               TEST_CASE(cursors_that_come_later),
                               TEST_CASE(refused_change_of_owner),
                               TEST_CASE(base_that_gains_a_copy),
                               TEST_CASE(removing),
                               TEST_CASE(failures_change_nothing),
                               TEST_CASE(bad_arguments),
                               TEST_CASE(on_a_base),
                               TEST_CASE(depth)};
    test_on_both(items_module(), cases, LENGTH_OF(cases));
    test_on(VTFIX_BACKEND_CUDA, items_module(), &(test_case)TEST_CASE(in_a_stream), 1);
    return tap_done();
}
