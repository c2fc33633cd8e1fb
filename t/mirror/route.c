/* Whole calls on a mirror that has a route: what they send, what they never read, and when they
 * walk instead. The random models in frames.c check the rest. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "t/driver/control.h"
#include "t/mirror/invariants.h"
#include "t/support/gpu.h"
#include "t/support/wrap.h"

enum {
    NODES = 12000, /* enough for a route, and for several threads */
    FIRST_LEAF = NODES / 2,
    SAMPLES = 30000
};

struct node {
    const int *table;
    struct node *children[2];
    int64_t value;
};

struct label {
    struct node base;
    char *text;
    int32_t *samples;
    uint32_t count;
    uint16_t note; /* host only */
    uint16_t number;
};

VTFIX_TABLE(int, node_table, 1);
VTFIX_TABLE(int, label_table, 2);
VTFIX_TABLE(int, stub_table, 3);
VTFIX_ABSTRACT_TYPE(any_node, struct node, table);
VTFIX_TYPE(node_type, struct node, VTFIX_DISPATCH(struct node, table),
           VTFIX_POINTER(struct node, children, any_node));
VTFIX_TYPE(label_type, struct label, VTFIX_DISPATCH(struct label, base.table),
           VTFIX_POINTER(struct label, base.children, any_node), VTFIX_STRING(struct label, text),
           VTFIX_DATA(struct label, samples, VTFIX_COUNT(struct label, count)),
           VTFIX_HOST_FIELD(struct label, note));

struct stub {
    const int *table;
};

VTFIX_TYPE(stub_type, struct stub, VTFIX_DISPATCH(struct stub, table));
VTFIX_MODULE(nodes, VTFIX_TABLE_FOR(node_table, node_type),
             VTFIX_TABLE_FOR(label_table, label_type), VTFIX_TABLE_FOR(stub_table, stub_type));

static vtfix_module module; /* that one, with no kernel */

/* A binary tree, numbered as a heap is. Its last leaf has the label for a child. */
struct tree {
    vtfix_registry *registry;
    vtfix_mirror *mirror;
    struct node *nodes[NODES];
    struct label label;
    char text[16];
    int32_t samples[SAMPLES];
};

static struct node *node_new(int64_t value)
{
    struct node *node = test_calloc(1, sizeof *node);
    *node = (struct node){.table = &node_table, .value = value};
    return node;
}

static void *device_of(const struct tree *tree, const void *host)
{
    return vtfix_mirror_device_address(tree->mirror, host);
}

static uint64_t peek(const struct tree *tree, const void *host, size_t bytes)
{
    uint64_t value = 0;
    MUST(vtfix_copy(tree->registry, &value, device_of(tree, host), bytes));
    return value;
}

static void poke(const struct tree *tree, const void *host, size_t bytes, uint64_t value)
{
    MUST(vtfix_copy(tree->registry, device_of(tree, host), &value, bytes));
}

#define PEEK(tree, member) peek(tree, &(member), sizeof(__typeof__(member)))
#define POKE(tree, member, value)                                                                  \
    poke(tree, &(member), sizeof(__typeof__(member)), (uint64_t)(value))

static bool links_right(const struct tree *tree, struct node *const *link)
{
    return peek(tree, link, sizeof(void *)) == (uintptr_t)device_of(tree, *link) &&
           (!*link || device_of(tree, *link));
}

static vtfix_status sync_all(vtfix_mirror *mirror)
{
    return vtfix_mirror_sync(mirror, NULL, 0);
}

/* Makes the call, which must succeed, and says whether it did without a walk. */
static bool follows(const struct tree *tree, vtfix_status (*call)(vtfix_mirror *))
{
    const size_t before = vt_route_calls(tree->mirror);
    MUST(call(tree->mirror));
    const char *broken = broken_invariant(tree->mirror);
    if (broken)
        tap_bail("broken: %s", broken);
    return vt_route_calls(tree->mirror) > before;
}

static size_t walks_until_route(const struct tree *tree)
{
    size_t walks = 0;
    while (walks < 300 && !follows(tree, sync_all))
        walks++;
    return walks;
}

static struct tree *tree_new(const vtfix_registry *like)
{
    struct tree *tree = test_calloc(1, sizeof *tree);
    tree->registry = test_open(&module, vtfix_registry_backend(like), 4);
    for (size_t i = 0; i < NODES; i++)
        tree->nodes[i] = node_new((int64_t)i);
    for (size_t i = 1; i < NODES; i++)
        tree->nodes[(i - 1) / 2]->children[(i - 1) % 2] = tree->nodes[i];
    tree->label = (struct label){{.table = &label_table}, tree->text, tree->samples, SAMPLES, 1, 2};
    strcpy(tree->text, "label");
    tree->nodes[NODES - 1]->children[0] = &tree->label.base;
    MUST(vtfix_mirror_new(&tree->mirror, tree->registry, *tree->nodes, vtfix_one(&any_node), NULL));
    return tree;
}

static struct tree *routed_tree(const vtfix_registry *like)
{
    struct tree *tree = tree_new(like);
    (void)walks_until_route(tree);
    return tree;
}

static void tree_free(struct tree *tree)
{
    vtfix_mirror_free(tree->mirror);
    vtfix_close(tree->registry);
    for (size_t i = 0; i < NODES; i++)
        free(tree->nodes[i]);
    free(tree);
}

static void values(vtfix_registry *like)
{
    struct tree *tree = tree_new(like);
    struct node *const *all = tree->nodes;
    tap_equal(walks_until_route(tree), 2, "the second whole call makes a route");
    all[7]->value = tree->samples[SAMPLES - 1] = -1;
    tree->text[0] = 't';
    POKE(tree, all[9000]->value, 5);
    POKE(tree, all[100]->children[1], 0);
    POKE(tree, tree->samples[5000], 5);
    tap_ok(follows(tree, vtfix_mirror_update), "a call follows the route");
    tap_ok(PEEK(tree, all[7]->value) == UINT64_MAX && PEEK(tree, tree->text[0]) == 't' &&
               PEEK(tree, tree->samples[SAMPLES - 1]) == UINT32_MAX,
           "an update sends what the host has changed");
    tap_ok(PEEK(tree, all[9000]->value) == 9000 && links_right(tree, &all[100]->children[1]) &&
               !PEEK(tree, tree->samples[5000]),
           "and overwrites what a kernel has");

    all[8]->value = tree->samples[1] = tree->label.note = 3;
    POKE(tree, all[9000]->value, 6);
    POKE(tree, tree->label.number, 7);
    POKE(tree, tree->label.note, 8);
    tap_ok(follows(tree, vtfix_mirror_download), "a call follows the route");
    tap_ok(all[9000]->value == 6 && tree->label.number == 7,
           "a download fetches what a kernel has changed");
    tap_ok(all[8]->value == 8 && !tree->samples[1] && tree->label.note == 3,
           "and overwrites what the host has, but for a host-only field");
    tap_ok(follows(tree, vtfix_mirror_update) && !PEEK(tree, tree->label.note),
           "which the next update makes zero on the device again");

    all[20]->value = 1;
    MUST(vtfix_mirror_update_ranges(tree->mirror, &(vtfix_range){all[20], 1}, 1));
    POKE(tree, all[20]->value, 20);
    tap_ok(follows(tree, vtfix_mirror_update) && PEEK(tree, all[20]->value) == 1,
           "a kernel that restores what a chosen update replaced is noticed");
    for (size_t i = 0; i < NODES; i++)
        all[i]->value = -(int64_t)i;
    size_t wrong = !follows(tree, sync_all);
    for (size_t i = 0; i < NODES; i++)
        all[i]->value = 1;
    wrong += !follows(tree, vtfix_mirror_download);
    for (size_t i = 0; i < NODES; i++)
        wrong += all[i]->value != -(int64_t)i;
    tap_equal(wrong, 0, "all objects cross both ways");
    tree_free(tree);
}

/* Its last bytes are followed by a page that cannot be read. */
static char *fenced_page(size_t page)
{
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + page, page, PROT_NONE) != 0)
        tap_bail("no pages");
    return memory;
}

static void the_dead_are_not_read(vtfix_registry *like)
{
    const size_t page = (size_t)getpagesize();
    struct tree *tree = routed_tree(like);
    char *memory = fenced_page(page);
    struct node *holder = tree->nodes[FIRST_LEAF];
    struct node *family = holder->children[0] = (struct node *)memory;
    family[0] = (struct node){&node_table, {&family[2], &family[0]}, 1};
    family[2] = (struct node){&node_table, {&family[0], NULL}, 2};
    tap_ok(follows(tree, sync_all) && links_right(tree, &family[2].children[0]), "a cycle is born");
    holder->children[0] = NULL;
    mprotect(memory, page, PROT_NONE);
    tap_ok(follows(tree, sync_all) && !device_of(tree, &family[2]), "it dies, and is not read");

    mprotect(memory, 2 * page, PROT_READ | PROT_WRITE);
    struct node *last = holder->children[0] = (struct node *)(memory + page - sizeof(struct stub));
    *last = (struct node){.table = &node_table};
    tap_ok(follows(tree, vtfix_mirror_update), "a call follows the route");
    last->table = &stub_table;
    mprotect(memory + page, page, PROT_NONE);
    tap_ok(follows(tree, vtfix_mirror_update) && links_right(tree, &holder->children[0]) &&
               PEEK(tree, last->table) ==
                   (uintptr_t)vtfix_lookup(tree->registry, &stub_table, VTFIX_DEVICE),
           "nor is an object in whose place a smaller one lies");
    tree_free(tree);
    munmap(memory, 2 * page);
}

static void shared_objects(vtfix_registry *like)
{
    struct tree *tree = routed_tree(like);
    struct node *shared = node_new(1);
    struct node **first = &tree->nodes[FIRST_LEAF]->children[0];
    struct node **second = &tree->nodes[NODES - 2]->children[0];
    *first = shared;
    tap_ok(follows(tree, sync_all), "a call follows the route");
    *second = shared;
    tap_ok(follows(tree, sync_all), "a call follows the route");
    const void *place = device_of(tree, shared);
    *first = NULL;
    shared->value = 2;
    tap_ok(follows(tree, sync_all) && device_of(tree, shared) == place &&
               links_right(tree, second) && PEEK(tree, shared->value) == 2,
           "an object that loses its first parent stays for another");
    *second = NULL;
    tap_ok(follows(tree, sync_all) && !device_of(tree, shared), "and leaves with the last");
    free(shared);

    strcpy(tree->text, "a longer label");
    tap_ok(follows(tree, sync_all) && PEEK(tree, tree->text[13]) == 'l' &&
               PEEK(tree, tree->label.text) == (uintptr_t)device_of(tree, tree->text),
           "a string grows in place");
    tree->label.count = 10;
    tap_ok(follows(tree, sync_all) && !device_of(tree, &tree->samples[10]), "an array shrinks");
    tree_free(tree);
}

static void refusals_change_nothing(vtfix_registry *like)
{
    struct tree *tree = routed_tree(like);
    struct node *const *all = tree->nodes;
    struct node *born = all[FIRST_LEAF]->children[0] = node_new(0);
    all[1]->value = -1;
    born->children[0] = (struct node *)8;
    test_fails(vtfix_mirror_update(tree->mirror), VTFIX_ERROR_POINTER, "children[0]|no address",
               "a bad pointer has the walk's message");
    tap_ok(PEEK(tree, all[1]->value) == 1 && !device_of(tree, born), "and changes nothing");
    born->children[0] = NULL;
    tap_equal(walks_until_route(tree), 8,
              "a route that has not repaid its cost is made again later");

    POKE(tree, all[1]->value, 2);
    POKE(tree, all[NODES - 1]->children[1], 4096);
    test_fails(vtfix_mirror_download(tree->mirror), VTFIX_ERROR_POINTER, "children[1]|leaves",
               "so has one of the device's");
    tap_ok(all[1]->value == -1, "and changes nothing");

    (void)walks_until_route(tree);
    POKE(tree, all[NODES - 1]->children[1], device_of(tree, born));
    tap_ok(!follows(tree, vtfix_mirror_download) && all[NODES - 1]->children[1] == born,
           "a kernel's good pointer comes back by a walk");
    all[NODES - 1]->children[1] = NULL;
    tap_ok(follows(tree, sync_all) && links_right(tree, &all[NODES - 1]->children[1]),
           "which leaves the route for the next send");
    POKE(tree, all[NODES - 1]->value, 9);
    MUST(vtfix_mirror_sync_ranges(tree->mirror, &(vtfix_range){all[0], 1}, 1));
    tap_equal(PEEK(tree, all[NODES - 1]->value), 9, "and that brings the record up to date");
    tree_free(tree);
    free(born);
}

static void other_calls_between(vtfix_registry *like)
{
    struct tree *tree = routed_tree(like);
    struct node *const *all = tree->nodes;
    struct node *holder = all[FIRST_LEAF];
    for (int i = 0; i < 8; i++)
        MUST(sync_all(tree->mirror));
    holder->children[0] = all[1];
    MUST(vtfix_mirror_update_ranges(tree->mirror, &(vtfix_range){holder, 1}, 1));
    holder->children[0] = NULL;
    tap_ok(!follows(tree, sync_all) && links_right(tree, &holder->children[0]),
           "a chosen call that changes a pointer ends the route");
    tap_ok(follows(tree, sync_all), "one that has repaid its cost is made again at once");
    const vtfix_root root = {all[0], vtfix_one(&any_node)};
    const size_t calls = vt_route_calls(tree->mirror);
    MUST(vtfix_mirror_sync(tree->mirror, &root, 1));
    tap_equal(vt_route_calls(tree->mirror), calls + 1, "the same roots keep it");
    MUST(vtfix_mirror_sync(tree->mirror, &(vtfix_root){all[1], root.run}, 1));
    tap_ok(!device_of(tree, all[2]), "and other roots do not");
    tree_free(tree);
}

static void replace_leaves(struct tree *tree, uint64_t *seed, size_t count)
{
    while (count--) {
        const size_t leaf = FIRST_LEAF + test_random_below(seed, NODES - 1 - FIRST_LEAF);
        struct node *born = node_new(tree->nodes[leaf]->value + 1);
        free(tree->nodes[leaf]);
        tree->nodes[(leaf - 1) / 2]->children[(leaf - 1) % 2] = tree->nodes[leaf] = born;
    }
}

static void memory_stays_level(vtfix_registry *like)
{
    const size_t frames = test_is_light() || gpu_is_simulated() ? 40 : 200;
    struct tree *tree = routed_tree(like);
    uint64_t seed = 1;
    size_t most = 0, walks = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        replace_leaves(tree, &seed, 300);
        walks += !follows(tree, sync_all);
        const vtfix_contents *contents = vtfix_mirror_contents(tree->mirror);
        most = VT_MAX(most, contents->host_bytes + contents->device_bytes);
    }
    tap_ok(walks > 0 && walks <= frames / 10, "%zu of %zu frames walk, to renew the route", walks,
           frames);
    /* It is 246 with glibc's heap, and 300 with ASan's. Keeping the dead would add over 100. */
    tap_ok(most <= 330 * (size_t)NODES, "both sides take at most %zu bytes an object",
           most / NODES);
    tap_equal(vtfix_mirror_contents(tree->mirror)->objects, NODES + 3, "and the dead are gone");
    tree_free(tree);
}

/* The walk takes over, so the call still succeeds. */
static void allocations_fail(vtfix_registry *like)
{
    const long blocks = wrap_live_blocks;
    struct tree *tree = routed_tree(like);
    uint64_t seed = 1;
    size_t wrong = 0;
    long turn = 0;
    vt_routes_eagerly = true;
    for (bool has_failed = true; has_failed;) {
        replace_leaves(tree, &seed, 3);
        wrap_allocation_countdown = ++turn;
        wrong += sync_all(tree->mirror) != VTFIX_OK;
        has_failed = atomic_exchange(&wrap_allocation_countdown, 0) <= 0;
        wrong += broken_invariant(tree->mirror) ||
                 vtfix_mirror_contents(tree->mirror)->objects != NODES + 3;
    }
    vt_routes_eagerly = false;
    tap_ok(!wrong && turn > 10, "each of %ld in turn", turn);
    tree_free(tree);
    tap_equal(wrap_live_blocks, blocks, "and nothing leaks");
}

static void scratch_is_bounded(vtfix_registry *registry)
{
    const size_t count = (test_is_light() ? 16 : 160) << 18;
    driver_control *driver = gpu_simulator();
    struct label label = {{.table = &label_table}, NULL, test_calloc(count, 4),
                          (uint32_t)count,         0,    0};
    struct tree *tree = test_calloc(1, sizeof *tree);
    driver->peak_device_bytes = 0;
    MUST(vtfix_mirror_new(&tree->mirror, registry, &label, vtfix_one(&any_node), NULL));
    const size_t own = driver->peak_device_bytes;
    tap_equal(walks_until_route(tree), 2, "an array has a route too");
    const size_t scratch = driver->peak_device_bytes - own;
    tap_ok(scratch > 0 && scratch <= 9 << 19, "%zu bytes for a mirror of %zu", scratch, 4 * count);
    vtfix_mirror_free(tree->mirror);
    free(tree);
    free(label.samples);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(values),
                               TEST_CASE(the_dead_are_not_read),
                               TEST_CASE(shared_objects),
                               TEST_CASE(refusals_change_nothing),
                               TEST_CASE(other_calls_between),
                               TEST_CASE(memory_stays_level),
                               TEST_CASE(allocations_fail)};
    module = nodes;
    module.initialize = synthetic_initialize;
    test_on_both(&module, cases, LENGTH_OF(cases));
    if (gpu_is_simulated())
        test_on(VTFIX_BACKEND_CUDA, &module, &(test_case)TEST_CASE(scratch_is_bounded), 1);
    return tap_done();
}
