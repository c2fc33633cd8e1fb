/* Update and download. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Everything in one struct, so that one comparison says whether any original changed. */
struct world {
    struct sphere spheres[3];
    struct triangle triangle;
    struct mesh mesh;
    struct pair pair;
    struct shape *items[4];
    struct group root;
    int32_t weights[6], spare[2];
    char name[8];
};

static void world_build(struct world *world)
{
    memset(world, 0, sizeof *world);
    for (int i = 0; i < 3; i++)
        world->spheres[i] = (struct sphere){{&sphere_ops}, i + 1};
    for (int i = 0; i < 6; i++)
        world->weights[i] = 10 * i;
    memcpy(world->name, "abc", 4);
    world->triangle = (struct triangle){{&triangle_ops}, &world->spheres[0].base, 100};
    world->mesh =
        (struct mesh){{&mesh_ops}, twice, world->name, world->weights, world->weights + 6};
    world->pair = (struct pair){{&pair_ops}, &world->spheres[1].base, &world->spheres[2].base, 200};
    world->items[0] = &world->triangle.base;
    world->items[1] = &world->mesh.base;
    world->items[2] = &world->pair.base;
    world->root.base.ops = &group_ops;
    world->root.count = 3;
    world->root.items = world->items;
}

static void watch_world(struct watch *watch, vtfix_registry *registry, struct world *world)
{
    world_build(world);
    watch_one(watch, registry, &world->root, &group_type);
}

static bool sides_agree(const struct watch *watch, struct world *world)
{
    return weigh_on_device(watch->registry, vtfix_mirror_root(watch->mirror), 0) ==
           weigh_on_host(&world->root.base);
}

/* Compares padding too, which world_build zeroes. */
static bool same_bytes(const void *left, const void *right, size_t bytes)
{
    return memcmp(left, right, bytes) == 0;
}

static void update_all(vtfix_registry *registry)
{
    struct world world;
    struct watch watch;
    watch_world(&watch, registry, &world);
    world.spheres[0].value = 77;
    world.weights[5] = 1;
    world.name[1] = 'X';
    tap_ok(!sides_agree(&watch, &world), "the device keeps its own values");
    MUST(vtfix_mirror_update(watch.mirror));
    tap_ok(sides_agree(&watch, &world), "until they are updated");

    world.spheres[1].base.ops = &hollow_ops;
    world.mesh.scale = squared;
    world.pair.right = &world.triangle.base;
    world.items[0] = &world.spheres[2].base;
    world.mesh.weights += 2;
    world.mesh.name++;
    MUST(vtfix_mirror_update(watch.mirror));
    tap_ok(sides_agree(&watch, &world), "tables, functions and pointers that changed");
    weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 5);
    MUST(vtfix_mirror_update(watch.mirror));
    tap_ok(sides_agree(&watch, &world), "the device's own changes are overwritten");
    watch_free(&watch);
}

static void update_chosen(vtfix_registry *registry)
{
    struct world world;
    struct watch watch;
    watch_world(&watch, registry, &world);
    world.spheres[0].value = world.spheres[1].value = world.spheres[2].value = -1;
    world.weights[1] = world.weights[2] = world.weights[3] = -1;
    world.pair.left = world.pair.right = &world.triangle.base;
    world.pair.value = -1;
    const vtfix_range chosen[] = {{&world.spheres[1], 1},
                                  {&world.weights[2], sizeof(int32_t)},
                                  {&world.pair.value, 1},
                                  {&world.spheres[1], sizeof(struct sphere)}};
    MUST(vtfix_mirror_update_ranges(watch.mirror, chosen, 0));
    tap_ok(watch_is_unchanged(&watch), "choosing none sends none");
    MUST(vtfix_mirror_update_ranges(watch.mirror, chosen, LENGTH_OF(chosen)));
    watch_fetch(&watch);
    tap_equal(COPY_OF(&watch, &world.spheres[1])->value, -1, "an object comes whole");
    tap_ok(COPY_OF(&watch, &world.pair)->left == watch_device(&watch, &world.triangle),
           "with its pointers translated");
    tap_ok(COPY_OF(&watch, &world.spheres[0])->value == 1 &&
               COPY_OF(&watch, &world.spheres[2])->value == 3,
           "but not its neighbours, nor what lies beyond an unchanged object");
    const int32_t *weights = COPY_OF(&watch, world.weights);
    tap_ok(weights[1] == 10 && weights[2] == -1 && weights[3] == 30,
           "of plain data, just the bytes");

    const vtfix_range outside[] = {{world.spheres, 1}, {unreadable(), 8}};
    test_fails(vtfix_mirror_update_ranges(watch.mirror, outside, 2), VTFIX_ERROR_POINTER, "mirror",
               "a range that is not mirrored");
    tap_ok(watch_is_unchanged(&watch), "changes nothing");
    watch_free(&watch);
}

static void download_all(vtfix_registry *registry)
{
    struct world world, before;
    struct watch watch;
    watch_world(&watch, registry, &world);
    memcpy(&before, &world, sizeof world);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(same_bytes(&world, &before, sizeof world), "a round trip gives the same bytes");

    const int64_t grown = weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 1000);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(world.spheres[2].value == 1003 && weigh_on_host(&world.root.base) == grown,
           "a kernel's changes come back");

    watch_fetch(&watch);
    COPY_OF(&watch, &world.spheres[1])->base.ops =
        vtfix_lookup(registry, &hollow_ops, VTFIX_DEVICE);
    COPY_OF(&watch, &world.mesh)->scale = NULL;
    COPY_OF(&watch, &world.mesh)->weights_end -= 2;
    COPY_OF(&watch, &world.pair)->right = watch_device(&watch, &world.triangle);
    COPY_OF(&watch, world.items)[0] = NULL;
    COPY_OF(&watch, world.weights)[0] = 9;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(world.spheres[1].base.ops == &hollow_ops && world.spheres[0].base.ops == &sphere_ops &&
               !world.mesh.scale,
           "tables and functions come back as the host's");
    tap_ok(world.pair.right == &world.triangle.base && !world.items[0] &&
               world.mesh.weights_end == world.weights + 4 && world.weights[0] == 9,
           "and so do changed pointers");
    tap_ok(watch_is_unchanged(&watch), "the device is as it was");
    watch_free(&watch);
}

static void download_chosen(vtfix_registry *registry)
{
    struct world world;
    struct watch watch;
    watch_world(&watch, registry, &world);
    weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 10);
    watch_fetch(&watch);
    memset(COPY_OF(&watch, world.weights), 0, sizeof world.weights);
    COPY_OF(&watch, world.items)[1] = COPY_OF(&watch, world.items)[2] = NULL;
    COPY_OF(&watch, &world.pair)->left = unreadable();
    watch_store(&watch);
    const vtfix_range chosen[] = {{&world.spheres[0].value, sizeof(int64_t) + 1},
                                  {&world.weights[2], 2 * sizeof(int32_t)},
                                  {&world.items[1], sizeof(struct shape *)}};
    test_succeeds(vtfix_mirror_download_ranges(watch.mirror, chosen, 3),
                  "a fault elsewhere is no matter");
    tap_ok(world.spheres[0].value == 11 && world.spheres[1].value == 12 &&
               world.spheres[2].value == 3,
           "each object that a range touches");
    tap_ok(world.weights[1] == 10 && !world.weights[2] && !world.weights[3] &&
               world.weights[4] == 40,
           "of plain data, just the bytes");
    tap_ok(!world.items[1] && world.items[2] == &world.pair.base, "of a list, just those pointers");
    watch_free(&watch);
}

enum fault {
    LEAVES,
    LONGER_LIST,
    LONGER_DATA,
    LONGER_STRING,
    NEGATIVE,
    TABLE,
    OTHER_TYPE
};

static const struct {
    vtfix_status status;
    const char *words, *name;
} faults[] = {
    [LEAVES] = {VTFIX_ERROR_POINTER, "group.items[2] -> pair.right", "a pointer that leaves"},
    [LONGER_LIST] = {VTFIX_ERROR_SIZE, "group.items", "a list that has grown"},
    [LONGER_DATA] = {VTFIX_ERROR_SIZE, "group.items[1] -> mesh.weights", "grown data"},
    [LONGER_STRING] = {VTFIX_ERROR_SIZE, "group.items[1] -> mesh.name", "a grown string"},
    [NEGATIVE] = {VTFIX_ERROR_SIZE, "group.items|negative", "a negative length"},
    [TABLE] = {VTFIX_ERROR_OBJECT, "group.items[2] -> pair.left|dispatch", "an unknown table"},
    [OTHER_TYPE] = {VTFIX_ERROR_OBJECT, "group.base.ops|pair_ops", "another type's table"}};

/* Makes the fault in the originals, or in the image. */
static void damage(const struct watch *watch, struct world *world, enum fault fault, bool device)
{
#define SIDE(host) (device ? COPY_OF(watch, host) : (host))
    SIDE(&world->spheres[0])->value = SIDE(&world->spheres[2])->value = -5;
    if (fault == LEAVES)
        SIDE(&world->pair)->right = unreadable();
    if (fault == LONGER_LIST || fault == NEGATIVE)
        SIDE(&world->root)->count = fault == NEGATIVE ? -1 : 4;
    if (fault == LONGER_DATA)
        SIDE(&world->mesh)->weights_end++;
    if (fault == LONGER_STRING)
        SIDE(world->name)[3] = 'd';
    if (fault == TABLE)
        SIDE(&world->spheres[1])->base.ops = unreadable();
    if (fault == OTHER_TYPE)
        SIDE(&world->root)->base.ops = SIDE(&world->pair)->base.ops;

#undef SIDE
}

static void errors_change_nothing(vtfix_registry *registry)
{
    for (size_t i = 0; i < 2 * LENGTH_OF(faults); i++) {
        const enum fault fault = (enum fault)(i / 2);
        const bool download = i % 2;
        if (!download && fault < NEGATIVE) /* an update makes room */
            continue;
        struct world world, before;
        struct watch watch;
        watch_world(&watch, registry, &world);
        damage(&watch, &world, fault, download);
        watch_store(&watch);
        memcpy(&before, &world, sizeof world);
        test_fails((download ? vtfix_mirror_download : vtfix_mirror_update)(watch.mirror),
                   faults[fault].status, faults[fault].words, "%s: %s",
                   download ? "download" : "update", faults[fault].name);
        tap_ok(watch_is_unchanged(&watch) && same_bytes(&world, &before, sizeof world),
               "neither side has changed");
        world_build(&world);
        tap_ok(vtfix_mirror_update(watch.mirror) == VTFIX_OK && sides_agree(&watch, &world),
               "and the mirror still works");
        watch_free(&watch);
    }
}

struct holder {
    struct sphere member;
    struct sphere *sphere;
    struct shape *shape;
    struct triangle *triangle;
    char *bytes;
};

VTFIX_TYPE(holder_type, struct holder, VTFIX_EMBEDDED(struct holder, member, sphere_type),
           VTFIX_POINTER(struct holder, sphere, sphere_type),
           VTFIX_POINTER(struct holder, shape, shape_type),
           VTFIX_POINTER(struct holder, triangle, triangle_type),
           VTFIX_BYTES(struct holder, bytes, VTFIX_CONSTANT(sizeof(struct sphere))));

static void check_retargeting(struct watch *watch, struct holder *holder, void *slot, void *target,
                              vtfix_status expected, const char *name)
{
    const struct holder before = *holder;
    const vtfix_range chosen = {holder, 1};
    void *device = watch_device(watch, target);
    for (int all = 0; all < 2; all++) {
        memcpy(COPY_OF(watch, (char *)slot), &device, sizeof device);
        watch_store(watch);
        const vtfix_status status = all ? vtfix_mirror_download(watch->mirror)
                                        : vtfix_mirror_download_ranges(watch->mirror, &chosen, 1);
        if (!tap_ok(status == expected &&
                        same_bytes(holder, &before, sizeof before) == (expected != VTFIX_OK) &&
                        (!expected || tap_has_words(vtfix_last_error(), "holder.|something else")),
                    "download of %s: %s", all ? "all" : "one", name))
            tap_note("%s: %s", vtfix_status_name(status), vtfix_last_error());
        *holder = before;
        MUST(vtfix_mirror_update(watch->mirror));
        watch_fetch(watch);
    }
}

static void targets_of_other_types(vtfix_registry *registry)
{
    struct sphere lookalike = {{&sphere_ops}, 1};
    struct triangle triangle = {{&triangle_ops}, NULL, 2};
    struct holder holder = {{{&sphere_ops}, 3}, NULL, NULL, &triangle, (char *)&lookalike};
    struct watch watch;
    watch_one(&watch, registry, &holder, &holder_type);
    check_retargeting(&watch, &holder, &holder.sphere, &holder.member, VTFIX_OK, "a member");
    check_retargeting(&watch, &holder, &holder.shape, &holder.member, VTFIX_OK, "a member's base");
    check_retargeting(&watch, &holder, &holder.sphere, &lookalike, VTFIX_ERROR_OBJECT,
                      "plain data for an object");
    check_retargeting(&watch, &holder, &holder.shape, &lookalike, VTFIX_ERROR_OBJECT,
                      "plain data for a base");
    check_retargeting(&watch, &holder, &holder.shape, &triangle.material, VTFIX_ERROR_OBJECT,
                      "the middle of an object");
    check_retargeting(&watch, &holder, &holder.sphere, &triangle, VTFIX_ERROR_OBJECT,
                      "an object of another type");
    watch_free(&watch);
}

struct vector {
    int64_t x, y;
};

struct vectors {
    struct vector *one;
    int64_t *numbers;
};

VTFIX_PLAIN_TYPE(vector_type, struct vector);
VTFIX_TYPE(vectors_type, struct vectors, VTFIX_POINTER(struct vectors, one, vector_type),
           VTFIX_DATA(struct vectors, numbers, VTFIX_CONSTANT(3)));

static void targets_without_slots(vtfix_registry *registry)
{
    int64_t numbers[4] = {0};
    struct vectors root = {NULL, numbers};
    struct watch watch;
    watch_one(&watch, registry, &root, &vectors_type);
    COPY_OF(&watch, &root)->one = watch_device(&watch, &numbers[2]);
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_SIZE, "vectors.one",
               "download refuses one that is only half in the mirror");

    *COPY_OF(&watch, &root) = (struct vectors){watch_device(&watch, &numbers[1]), NULL};
    COPY_OF(&watch, numbers)[2] = 7;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(numbers[2] == 7 && root.one == (struct vector *)&numbers[1],
           "one in plain data comes back");
    watch_free(&watch);
}

static void freed_originals(vtfix_registry *registry)
{
    char *page = guarded_page_new();
    int32_t *old = (int32_t *)page, larger[8] = {0};
    struct sphere *gone = (struct sphere *)(page + 1024), kept = {{&sphere_ops}, 1};
    *gone = kept;
    struct mesh mesh = {{&mesh_ops}, NULL, NULL, old, old + 4};
    struct shape *items[] = {&gone->base, &mesh.base, &kept.base};
    struct group root = {{&group_ops}, 3, items};
    struct watch watch;
    watch_one(&watch, registry, &root, &group_type);
    mprotect(page, PAGE_BYTES, PROT_NONE);

    items[0] = NULL;
    mesh.weights = larger;
    mesh.weights_end = larger + 8;
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_POINTER, "host has changed",
               "a download is refused, and what was freed is not written");
    mesh.weights = mesh.weights_end = NULL;
    kept.value = 2;
    test_succeeds(vtfix_mirror_update(watch.mirror), "what is no longer reached is not read");
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 1), 9, "the rest is sent");
    test_succeeds(vtfix_mirror_download(watch.mirror), "nor is it written");
    tap_equal(kept.value, 3, "the rest comes back");
    watch_free(&watch);
    guarded_page_free(page);
}

static void only_the_device_reaches_them(vtfix_registry *registry)
{
    struct world world;
    struct watch watch;
    watch_world(&watch, registry, &world);
    COPY_OF(&watch, &world.root)->count = 2;
    COPY_OF(&watch, &world.mesh)->weights_end -= 6;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));

    COPY_OF(&watch, &world.mesh)->weights_end += 2;
    COPY_OF(&watch, world.weights)[1] = COPY_OF(&watch, world.weights)[2] = 7;
    COPY_OF(&watch, &world.root)->count = 3;
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_POINTER, "unlinked",
               "an object that the host no longer reaches does not come back");
    tap_ok(world.root.count == 2 && world.weights[1] == 10, "and nothing is written");

    COPY_OF(&watch, world.items)[2] = watch_device(&watch, &world.triangle);
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(world.mesh.weights_end == world.weights + 2 && world.weights[1] == 7 &&
               world.weights[2] == 20,
           "elements appended to an array that a kernel had emptied come back, and no others");
    tap_ok(world.root.count == 3 && world.items[2] == &world.triangle.base, "pointers too");

    world.name[1] = '\0';
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_SIZE, "mesh.name",
               "a string does not come back longer than the host's");
    watch_free(&watch);
}

static void read_only_originals(vtfix_registry *registry)
{
    struct world *world = (struct world *)guarded_page_new();
    struct sphere writable = {{&sphere_ops}, 1};
    world_build(world);
    world->triangle.material = &writable.base;
    world->pair.left = world->pair.right = NULL;
    mprotect(world, PAGE_BYTES, PROT_READ);
    struct watch watch;
    watch_one(&watch, registry, &world->root, &group_type);
    test_succeeds(vtfix_mirror_update(watch.mirror), "are mirrored and updated");
    weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 1);
    test_succeeds(vtfix_mirror_download(watch.mirror), "and passed over by download");
    tap_equal(writable.value, 2, "which writes the others");
    watch_free(&watch);
    guarded_page_free((char *)world);
}

/* The callback stands for another thread, which counts in a host-only field during a download. */
static struct counter {
    int64_t value;
    int32_t visits;
    int32_t neighbour;
} counter;
static int32_t all_visits;

static void count_visit(const void *object, vtfix_description *description)
{
    (void)object, (void)description;
    counter.visits++;
    all_visits++;
}

VTFIX_TYPE(counter_type, struct counter, VTFIX_HOST_FIELD(struct counter, visits),
           VTFIX_CALLBACK(count_visit));

static void host_field_in_use(vtfix_registry *registry)
{
    struct watch watch;
    counter = (struct counter){0};
    all_visits = 0;
    watch_one(&watch, registry, &counter, &counter_type);
    *COPY_OF(&watch, &counter) = (struct counter){1, -1, 2};
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(counter.value == 1 && counter.neighbour == 2, "a download writes around the field");
    tap_equal(counter.visits, all_visits, "and undoes no change to it");
    watch_free(&watch);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(update_all),
                               TEST_CASE(update_chosen),
                               TEST_CASE(download_all),
                               TEST_CASE(download_chosen),
                               TEST_CASE(errors_change_nothing),
                               TEST_CASE(targets_of_other_types),
                               TEST_CASE(targets_without_slots),
                               TEST_CASE(freed_originals),
                               TEST_CASE(only_the_device_reaches_them),
                               TEST_CASE(read_only_originals),
                               TEST_CASE(host_field_in_use)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
