/* What a mirror's calls cost, counted and not timed: callbacks, allocations, driver calls, and the
 * bytes that libc's string functions go through. */
#include "t/mirror/items.h"
#include "t/support/gpu.h"
#include "t/support/wrap.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALL_COST = 64, /* as so many bytes */
    LINEAR_SIZE = 4000
};

static atomic_size_t work;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names */
#define COUNTED(Result, name, parameters, arguments, cost)                                         \
    Result __real_##name parameters;                                                               \
    Result __wrap_##name parameters;                                                               \
    Result __wrap_##name parameters                                                                \
    {                                                                                              \
        Result result = __real_##name arguments;                                                   \
        work += (cost);                                                                            \
        return result;                                                                             \
    }
COUNTED(void *, memcpy, (void *to, const void *from, size_t bytes), (to, from, bytes), bytes)
COUNTED(void *, memmove, (void *to, const void *from, size_t bytes), (to, from, bytes), bytes)
COUNTED(int, memcmp, (const void *a, const void *b, size_t bytes), (a, b, bytes), bytes)
COUNTED(int, strcmp, (const char *a, const char *b), (a, b), 1)
COUNTED(size_t, strlen, (const char *text), (text), result)
COUNTED(size_t, strnlen, (const char *text, size_t most), (text, most), result)
COUNTED(void *, memchr, (const void *from, int byte, size_t bytes), (from, byte, bytes),
        result ? (size_t)((char *)result - (const char *)from) : bytes)
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static size_t driver_calls(void)
{
    return gpu_is_simulated() ? gpu_simulator()->calls : 0;
}

static size_t cost_so_far(void)
{
    return work + wrap_requested_bytes +
           CALL_COST * (LONG_MAX - wrap_allocation_countdown + driver_calls());
}

#define COST_OF(call)                                                                              \
    __extension__({                                                                                \
        const size_t before = cost_so_far();                                                       \
        MUST(call);                                                                                \
        cost_so_far() - before;                                                                    \
    })

/* Each visit of a node shows in its computed length. */
struct node {
    struct node *next, *view, *shared;
    const char *name;
    size_t count;
};

static int64_t node_count(const void *object)
{
    work += CALL_COST;
    return (int64_t)((const struct node *)object)->count;
}

VTFIX_DECLARE_TYPE(node_type);
VTFIX_TYPE(node_type, struct node, VTFIX_POINTER(struct node, next, node_type),
           VTFIX_OBJECTS(struct node, view, node_type, VTFIX_COMPUTED(node_count)),
           VTFIX_STRING(struct node, name),
           {.struct_size = sizeof(vtfix_slot),
            .name = "shared",
            .kind = VTFIX_SLOT_POINTER,
            .flags = VTFIX_POINTER_SHARED,
            .offset = offsetof(struct node, shared),
            .size = sizeof(void *),
            .type = &node_type});

static vtfix_status allow_shares(void *context, const vtfix_share *changes, size_t count)
{
    (void)context, (void)changes, (void)count;
    return VTFIX_OK;
}

static const void *count_donors(void *context, const void *object, size_t bytes, const void *slot)
{
    (void)context, (void)object, (void)bytes;
    work += CALL_COST;
    return slot;
}

/* A list, each of whose nodes shares the next. A gap after each keeps them separate objects. */
struct sample {
    vtfix_registry *registry;
    size_t size;
    struct node *nodes;
    vtfix_mirror_options options;
    vtfix_mirror *mirror;
    void *extra;
};

static struct node *node_at(const struct sample *at, size_t index)
{
    return &at->nodes[2 * index];
}

static vtfix_status mirror_sample(struct sample *at)
{
    return vtfix_mirror_new(&at->mirror, at->registry, at->nodes, vtfix_one(&node_type),
                            &at->options);
}

static size_t every_whole_call(struct sample *at)
{
    size_t depth = 0;
    return COST_OF(mirror_sample(at)) + COST_OF(vtfix_mirror_update(at->mirror)) +
           COST_OF(vtfix_mirror_sync(at->mirror, NULL, 0)) +
           COST_OF(vtfix_mirror_download(at->mirror)) +
           COST_OF(vtfix_mirror_depth(at->mirror, &depth));
}

static void describe_nodes(const void *object, vtfix_description *description)
{
    const size_t count = *(const size_t *)object;
    const vtfix_slot slot = {.struct_size = sizeof slot,
                             .name = "nodes",
                             .kind = VTFIX_SLOT_EMBEDDED,
                             .offset = sizeof count,
                             .size = sizeof(struct node),
                             .type = &node_type};
    vtfix_describe_size(description, sizeof count + count * sizeof(struct node));
    vtfix_describe_slot(description, &slot, count);
}

VTFIX_TYPE(flexible_type, size_t, VTFIX_CALLBACK(describe_nodes));

/* Each node of one object's flexible array sees all those after it. */
static size_t views_of_a_member(struct sample *at)
{
    size_t *count = at->extra = test_calloc(at->size + 1, sizeof(struct node));
    struct node *nodes = (struct node *)(count + 1);
    *count = at->size;
    for (size_t i = 0; i < at->size; i++)
        nodes[i] = (struct node){.view = &nodes[i], .count = at->size - i};
    return COST_OF(vtfix_mirror_new(&at->mirror, at->registry, count, vtfix_one(&flexible_type),
                                    NULL)) +
           COST_OF(vtfix_mirror_update(at->mirror)) + COST_OF(vtfix_mirror_download(at->mirror));
}

static size_t suffixes_of_a_string(struct sample *at)
{
    char *text = at->extra = memset(test_calloc(8 * at->size + 1, 1), 'a', 8 * at->size);
    for (size_t i = 0; i < at->size; i++)
        node_at(at, i)->name = text + 8 * i;
    const size_t cost = COST_OF(mirror_sample(at));
    return cost + COST_OF(vtfix_mirror_download(at->mirror));
}

/* Each donor lies at the end of a long chain. */
static size_t shared_pointers_of_a_list(struct sample *at)
{
    MUST(mirror_sample(at));
    for (size_t i = 0; i < at->size / 20; i++)
        poke(at->registry, at->mirror, &node_at(at, i)->shared,
             (uintptr_t)device_of(at->mirror, node_at(at, at->size - 1 - i)));
    return COST_OF(vtfix_mirror_download(at->mirror));
}

static size_t graphviz_of_views(struct sample *at)
{
    for (size_t i = 0; i < at->size; i++)
        at->nodes[i] = (struct node){.view = &at->nodes[i], .count = at->size - i};
    MUST(mirror_sample(at));
    FILE *file = tmpfile();
    const size_t cost = COST_OF(vtfix_mirror_write_graphviz(at->mirror, file, at->size));
    const long written = ftell(file);
    fclose(file);
    return cost + (size_t)written;
}

static void count_finding(void *context, const vtfix_finding *finding)
{
    (void)finding;
    ++*(size_t *)context;
}

/* Each node is a root with a type of its own, which declares its view alone. */
static size_t a_finding_in_each_type(struct sample *at)
{
    static vtfix_type types[LINEAR_SIZE];
    vtfix_root *roots = at->extra = test_calloc(at->size, sizeof *roots);
    for (size_t i = 0; i < at->size; i++) {
        types[i] = node_type;
        types[i].slots = &node_type.slots[1];
        types[i].slot_count = 1;
        node_at(at, i)->next = node_at(at, i)->view = node_at(at, i);
        node_at(at, i)->shared = NULL;
        roots[i] = (vtfix_root){node_at(at, i), vtfix_one(&types[i])};
    }
    MUST(vtfix_mirror_new_roots(&at->mirror, at->registry, roots, at->size, NULL));
    size_t findings = 0;
    const size_t cost = COST_OF(vtfix_mirror_audit(at->mirror, count_finding, &findings));
    return findings == at->size ? cost : 0;
}

/* The pool is also held as one array, whose bytes a call on one node must not go through. */
static size_t one_of_a_pool(struct sample *at)
{
    at->nodes->view = at->nodes;
    at->nodes->count = 2 * at->size;
    struct node *middle = node_at(at, at->size / 2);
    MUST(mirror_sample(at));
    return COST_OF(FOR_ONE(vtfix_mirror_update_ranges, at->mirror, middle)) +
           COST_OF(FOR_ONE(vtfix_mirror_download_ranges, at->mirror, middle));
}

/* The new target is among what the chosen object reaches. */
static size_t one_shared_pointer(struct sample *at)
{
    for (size_t i = 0; i < at->size; i++) {
        node_at(at, i)->next = NULL;
        node_at(at, i)->shared = i + 1 < at->size ? node_at(at, i + 1) : NULL;
    }
    MUST(mirror_sample(at));
    const struct node *changed = node_at(at, at->size - 4);
    poke(at->registry, at->mirror, &changed->shared,
         (uintptr_t)device_of(at->mirror, node_at(at, at->size - 1)));
    return COST_OF(FOR_ONE(vtfix_mirror_download_ranges, at->mirror, changed));
}

static size_t one_birth_and_death(struct sample *at)
{
    size_t cost = 0;
    struct node *parent = node_at(at, at->size - 1);
    struct node *children = at->extra = test_calloc(3, sizeof *children);
    parent->next = children;
    MUST(mirror_sample(at));
    for (size_t round = 0; round < 2; round++) {
        parent->next = &children[round + 1];
        cost = COST_OF(FOR_ONE(vtfix_mirror_sync_ranges, at->mirror, parent));
        cost += COST_OF(FOR_ONE(vtfix_mirror_remove, at->mirror, &children[round]));
    }
    return cost;
}

static size_t one_frame_on_a_base(struct sample *at)
{
    MUST(mirror_sample(at));
    const struct node root = {.next = node_at(at, at->size / 2)};
    vtfix_mirror *top = NULL;
    at->options.base = at->mirror;
    const size_t cost =
        COST_OF(vtfix_mirror_new(&top, at->registry, &root, vtfix_one(&node_type), &at->options));
    vtfix_mirror_free(top);
    return cost;
}

static size_t measure(vtfix_registry *registry, size_t (*run)(struct sample *), size_t size)
{
    struct sample at = {.registry = registry,
                        .size = size,
                        .nodes = test_calloc(2 * size, sizeof(struct node)),
                        .options = VTFIX_MIRROR_OPTIONS_INIT};
    at.options.share = allow_shares;
    at.options.donor = count_donors;
    for (size_t i = 0; i + 1 < size; i++)
        node_at(&at, i)->next = node_at(&at, i)->shared = node_at(&at, i + 1);
    const size_t cost = run(&at);
    vtfix_mirror_free(at.mirror);
    free(at.nodes);
    free(at.extra);
    return cost;
}

/* With one thread, since each that joins in brings costs of its own. */
static void growth(vtfix_registry *like)
{
    static const struct {
        const char *name;
        size_t (*run)(struct sample *);
    } linear[] = {TEST_CASE(every_whole_call),     TEST_CASE(views_of_a_member),
                  TEST_CASE(suffixes_of_a_string), TEST_CASE(shared_pointers_of_a_list),
                  TEST_CASE(graphviz_of_views),    TEST_CASE(a_finding_in_each_type)},
      constant[] = {TEST_CASE(one_of_a_pool), TEST_CASE(one_shared_pointer),
                    TEST_CASE(one_birth_and_death), TEST_CASE(one_frame_on_a_base)};
    vtfix_registry *registry = test_open(items_module(), vtfix_registry_backend(like), 1);
    wrap_allocation_countdown = LONG_MAX;
    measure(registry, every_whole_call, LINEAR_SIZE);
    for (size_t i = 0; i < LENGTH_OF(linear); i++) {
        const size_t small = measure(registry, linear[i].run, LINEAR_SIZE / 10);
        const size_t large = measure(registry, linear[i].run, LINEAR_SIZE);
        tap_ok(large && large < 30 * small, "%s: ten times the input costs %.1f times as much",
               linear[i].name, (double)large / (double)small);
    }
    for (size_t i = 0; i < LENGTH_OF(constant); i++) {
        const size_t small = measure(registry, constant[i].run, 400);
        const size_t large = measure(registry, constant[i].run, 12000);
        tap_ok(large / 3 < small, "%s: in thirty times the mirror it costs %.1f times as much",
               constant[i].name, (double)large / (double)small);
    }
    wrap_allocation_countdown = 0;
    vtfix_close(registry);
}

enum {
    POPULATION = 64,
    PLACES = 4096,
    MOST_NUMBERS = 40
};

/* A creature's place is far from all that were used lately, as in a heap that has drifted. */
struct creature {
    struct branch branch;
    int64_t gap, numbers[MOST_NUMBERS];
};

/* The most that a mirror has held, in a stretch of frames. */
struct level {
    size_t device_bytes;
    long host_blocks;
};

enum way {
    WHOLE_SYNC,
    WHOLE_UPDATE,
    CHOSEN_AND_REMOVED,
    CHOSEN_ALONE,
    WAYS
};

/* `contents` would collect, so the levels are those of the allocators. */
static void live_for(vtfix_registry *registry, size_t frames, enum way way)
{
    struct creature *places = test_calloc(PLACES, sizeof *places);
    void *list[POPULATION] = {NULL};
    const struct branch root = {
        .table = &branch_table, .list = list, .list_end = list + POPULATION};
    struct meter meter = {.registry = registry};
    const vtfix_mirror_options options = metered_options(&meter);
    vtfix_mirror *mirror = mirror_item(registry, &root, &options);
    struct level levels[2] = {{0}};
    uint64_t seed = 1;
    for (size_t frame = 0; frame < frames; frame++) {
        struct creature *born = &places[frame * 1021 % PLACES];
        born->branch = (struct branch){.table = &branch_table, .numbers = born->numbers};
        born->branch.numbers_end = born->numbers + 1 + test_random_below(&seed, MOST_NUMBERS - 1);
        void **slot = &list[frame * 37 % POPULATION];
        const void *dead = *slot;
        *slot = born;
        MUST(way == WHOLE_SYNC     ? vtfix_mirror_sync(mirror, NULL, 0)
             : way == WHOLE_UPDATE ? vtfix_mirror_update(mirror)
                                   : FOR_ONE(vtfix_mirror_sync_ranges, mirror, &root));
        if (dead && way == CHOSEN_AND_REMOVED)
            MUST(FOR_ONE(vtfix_mirror_remove, mirror, dead));

        struct level *level = &levels[frame >= frames / 2];
        level->device_bytes = meter.peak_bytes;
        if (wrap_live_blocks > level->host_blocks)
            level->host_blocks = wrap_live_blocks;
    }
    static const char *const ways[] = {"whole syncs", "whole updates", "chosen syncs and removals",
                                       "chosen syncs"};
    tap_ok(levels[1].device_bytes <= levels[0].device_bytes * 3 / 2 &&
               levels[1].host_blocks <= levels[0].host_blocks * 3 / 2,
           "%zu %s: at most %zu device bytes and %ld host blocks early, and %zu and %ld late",
           frames, ways[way], levels[0].device_bytes, levels[0].host_blocks, levels[1].device_bytes,
           levels[1].host_blocks);
    const vtfix_contents *contents = vtfix_mirror_contents(mirror);
    tap_ok(contents->objects == 3 * POPULATION + 1 &&
               contents->host_bytes <= 100 * contents->objects + 16384,
           "%zu objects remain, with %zu bytes of bookkeeping", contents->objects,
           contents->host_bytes);
    vtfix_mirror_free(mirror);
    free(places);
}

static void level_memory(vtfix_registry *registry)
{
    for (enum way way = WHOLE_SYNC; way < WAYS; way++)
        live_for(registry, test_is_light() || gpu_is_simulated() ? 1000 : 10000, way);
}

/* Each object is born in a sync, at a random place among the others. */
static void bookkeeping_of_births(vtfix_registry *registry)
{
    const size_t count = test_is_light() ? 4000 : 20000;
    struct node *nodes = test_calloc(4 * count, sizeof *nodes), *last = nodes;
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, nodes, vtfix_one(&node_type), NULL));
    for (size_t born = 1; born < count;) {
        const struct node *parent = last;
        for (size_t i = 0; i < 100; i++)
            last = last->next = &nodes[2 * (born++ * 7919 % (2 * count))];
        MUST(FOR_ONE(vtfix_mirror_update_ranges, mirror, parent));
    }
    const vtfix_contents *contents = vtfix_mirror_contents(mirror);
    tap_ok(contents->objects == count + 1 && contents->host_bytes <= 100 * count,
           "%zu bytes for each of %zu objects", contents->host_bytes / count, contents->objects);
    vtfix_mirror_free(mirror);
    free(nodes);
}

/* An allocator that gives no address twice. */
static void *take_next(void *context, size_t bytes, size_t alignment)
{
    char **next = context;
    char *taken = *next + -(uintptr_t)*next % alignment;
    *next = taken + bytes;
    return taken;
}

static void keep_taken(void *context, void *memory, size_t bytes)
{
    (void)context, (void)memory, (void)bytes;
}

static void segments_come_and_go(vtfix_registry *registry)
{
    const size_t count = 2000;
    struct node root = {0}, *nodes = test_calloc(count, sizeof *nodes);
    void *memory = NULL;
    MUST(vtfix_alloc(registry, &memory, VTFIX_MEMORY_DEVICE, 4 << 20));
    char *next = memory;
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.allocate = take_next;
    options.deallocate = keep_taken;
    options.context = (void *)&next;
    for (size_t i = 2; i < count; i += 2)
        nodes[i - 2].next = &nodes[i];
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, &root, vtfix_one(&node_type), &options));
    size_t host_bytes[20];
    for (size_t frame = 0; frame < LENGTH_OF(host_bytes); frame++) {
        root.next = frame % 2 ? NULL : nodes;
        MUST(vtfix_mirror_sync(mirror, NULL, 0));
        host_bytes[frame] = vtfix_mirror_contents(mirror)->host_bytes;
    }
    tap_ok(host_bytes[18] <= host_bytes[2] * 3 / 2, "%zu host bytes early, and %zu late",
           host_bytes[2], host_bytes[18]);
    vtfix_mirror_free(mirror);
    MUST(vtfix_free(registry, memory));
    free(nodes);
}

/* Plain data goes straight between the originals and the device's staging chunks. */
static void no_second_copy(vtfix_registry *like)
{
    const size_t count = (size_t)4 << 20;
    vtfix_registry *registry = test_open(items_module(), vtfix_registry_backend(like), 2);
    struct leaf root = {
        .table = &leaf_table, .view = test_calloc(count, sizeof(int64_t)), .count = count};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    wrap_requested_bytes = 0;
    MUST(vtfix_mirror_update(mirror));
    poke(registry, mirror, &root.view[count - 1], 1);
    MUST(vtfix_mirror_download(mirror));
    const size_t bytes = wrap_requested_bytes;
    tap_ok(root.view[count - 1] == 1 && bytes < count * sizeof(int64_t) / 2,
           "update and download of 32 MiB ask for %zu bytes", bytes);
    vtfix_mirror_free(mirror);
    vtfix_close(registry);
    free(root.view);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(growth), TEST_CASE(level_memory),
                               TEST_CASE(bookkeeping_of_births), TEST_CASE(segments_come_and_go),
                               TEST_CASE(no_second_copy)};
    test_on_both(items_module(), cases, LENGTH_OF(cases));
    return tap_done();
}
