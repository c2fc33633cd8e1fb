/* Saving and loading every kind of mirror. With a path as its argument, it writes the world there.
 */
#include <stdlib.h>
#include <string.h>

#include "t/image/world.h"

static vtfix_registry *host; /* on the cpu back end, to read results */

static void *pointer_at(vtfix_registry *registry, const void *place)
{
    void *pointer = NULL;
    MUST(vtfix_copy(registry, &pointer, place, sizeof pointer));
    return pointer;
}

static void put_pointer(vtfix_registry *registry, void *place, const void *pointer)
{
    MUST(vtfix_copy(registry, place, &pointer, sizeof pointer));
}

static vtfix_mirror *mirror_of(vtfix_registry *registry, const void *root, const vtfix_type *type,
                               const vtfix_mirror_options *options)
{
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, root, vtfix_one(type), options));
    return mirror;
}

static vtfix_mirror *copy_of(const vtfix_mirror *mirror, vtfix_registry *registry,
                             const vtfix_type *type)
{
    size_t bytes = 0;
    char *image = image_of(mirror, &bytes);
    vtfix_mirror *loaded = NULL;
    MUST(vtfix_mirror_load(&loaded, registry, image, bytes, &(vtfix_root){NULL, vtfix_one(type)}, 1,
                           NULL));
    free(image);
    return loaded;
}

/* What the shape at a mirror's root weighs once it has been through an image. */
static int64_t weigh_copy(const vtfix_mirror *mirror, vtfix_registry *registry)
{
    vtfix_mirror *loaded = copy_of(mirror, registry, &shape_type);
    const int64_t weight = weigh_on_device(registry, vtfix_mirror_root(loaded), 0);
    vtfix_mirror_free(loaded);
    return weight;
}

static int64_t weigh_world(vtfix_registry *registry, const vtfix_mirror *mirror, int64_t growth)
{
    const struct world *world = vtfix_mirror_root(mirror);
    return weigh_on_device(registry, pointer_at(registry, &world->scene), growth);
}

static void checkpoint(vtfix_registry *registry)
{
    vtfix_mirror *mirror = mirror_of(registry, world_build(), &world_type, NULL);
    const int64_t built = weigh_on_host(world_build()->scene);
    world_destroy();
    weigh_world(registry, mirror, 100);
    const int64_t grown = weigh_world(registry, mirror, 0);
    vtfix_mirror *loaded = copy_of(mirror, registry, &world_type);
    tap_ok(grown != built && weigh_world(registry, loaded, 0) == grown,
           "an image has what the device held, with the originals gone");
    tap_equal(vtfix_mirror_contents(loaded)->objects, vtfix_mirror_contents(mirror)->objects,
              "it has as many objects");

    size_t sizes[2];
    char *images[] = {image_of(mirror, &sizes[0]), image_of(loaded, &sizes[1])};
    tap_ok(sizes[0] == sizes[1] && !memcmp(images[0], images[1], sizes[0]),
           "saved again from other addresses, it is the same image");
    image_seal(images[1], sizes[1]);
    tap_ok(!memcmp(images[0], images[1], sizes[0]), "its checksums are CRC-32C");
    const void *own = world_build()->hosts_own;
    tap_ok(!memmem(images[0], sizes[0], (const char *)&own + 3, 3), "it has no host address");

    vtfix_mirror *read = copy_of(loaded, host, &world_type);
    tap_ok(world_is_right(vtfix_mirror_root(read)) && weigh_world(host, read, 0) == grown,
           "the host reads it on the cpu back end");
    free(images[0]);
    free(images[1]);
    vtfix_mirror_free(read);
    vtfix_mirror_free(loaded);
    vtfix_mirror_free(mirror);
}

static void check_stored(vtfix_registry *registry, const char *path)
{
    vtfix_mirror *loaded = NULL;
    vtfix_root root = {NULL, vtfix_one(&world_type)};
    if (!test_succeeds(vtfix_mirror_load_file(&loaded, registry, path, &root, 1, NULL),
                       "the committed image loads"))
        return;
    vtfix_mirror *read = copy_of(loaded, host, &world_type);
    tap_ok(root.objects == vtfix_mirror_root(loaded) && world_is_right(vtfix_mirror_root(read)) &&
               weigh_world(registry, loaded, 0) == weigh_on_host(world_build()->scene),
           "and is the world");
    vtfix_mirror_free(read);
    vtfix_mirror_free(loaded);
}

static void stored(vtfix_registry *registry)
{
    check_stored(registry, IMAGES "world-1.vtfix");
    check_stored(registry, IMAGES "world-2.vtfix");
}

/* Only a callback says that the world's choices have slots, and the index does not list them. */
static void pointers_to_members(vtfix_registry *registry)
{
    enum {
        COUNT = 1000 /* more than a save first has room for */
    };
    static struct world worlds[COUNT];
    static struct choice *chosen[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        worlds[i] = *world_build();
        chosen[i] = &worlds[i].choices[1];
    }
    const vtfix_type *choice_type = world_type.slots[3].type;
    vtfix_mirror *base = NULL;
    vtfix_mirror *upper = NULL;
    vtfix_mirror *read = NULL;
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    MUST(vtfix_mirror_new(&base, registry, worlds, vtfix_array(&world_type, COUNT), NULL));
    options.base = base;
    MUST(vtfix_mirror_new(&upper, registry, chosen, vtfix_list(choice_type, COUNT), &options));
    size_t bytes = 0;
    char *image = image_of(upper, &bytes);
    vtfix_root roots[] = {{NULL, vtfix_list(choice_type, 0)}, {NULL, vtfix_one(&world_type)}};
    test_succeeds(vtfix_mirror_load(&read, host, image, bytes, roots, 2, NULL),
                  "pointers to members with callbacks");
    struct choice *const *list = roots->objects;
    tap_ok(list && strcmp(list[COUNT - 1]->label->text, "label") == 0, "lead to them");
    free(image);
    vtfix_mirror_free(read);
    vtfix_mirror_free(upper);
    vtfix_mirror_free(base);
}

static void no_originals(vtfix_registry *registry)
{
    struct world *world = world_build();
    vtfix_mirror *mirror = mirror_of(registry, world, &world_type, NULL);
    vtfix_mirror *loaded = copy_of(mirror, registry, &world_type);
    const vtfix_range range = {world, 1};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_mirror *upper = NULL;
    size_t depth = 0;
    options.base = loaded;
#define REFUSED(call) test_fails(call, VTFIX_ERROR_ARGUMENT, "loaded from an image", #call)
    REFUSED(vtfix_mirror_update(loaded));
    REFUSED(vtfix_mirror_download(loaded));
    REFUSED(vtfix_mirror_sync(loaded, NULL, 0));
    REFUSED(vtfix_mirror_remove(loaded, &range, 1));
    REFUSED(vtfix_mirror_update_async(loaded, NULL, NULL));
    REFUSED(vtfix_mirror_depth(loaded, &depth));
    REFUSED(vtfix_mirror_write_graphviz(loaded, stderr, 1));
    REFUSED(vtfix_mirror_new(&upper, registry, world, vtfix_one(&world_type), &options));
    tap_ok(!vtfix_mirror_device_address(loaded, world) &&
               !vtfix_mirror_host_address(loaded, vtfix_mirror_root(loaded)),
           "no host address belongs to it");
    vtfix_mirror_free(loaded);
    vtfix_mirror_free(mirror);
}

static void device_changes(vtfix_registry *registry)
{
    struct world *world = world_build();
    vtfix_mirror *mirror = mirror_of(registry, world, &world_type, NULL);
    struct world *device = vtfix_mirror_root(mirror);
    const struct choice swapped = {1, {.label = pointer_at(registry, &device->choices[1].label)}};
    MUST(vtfix_copy(registry, &device->choices[0], &swapped, sizeof swapped));
    vtfix_mirror *read = copy_of(mirror, host, &world_type);
    const struct world *result = vtfix_mirror_root(read);
    tap_ok(result->choices[0].label == result->choices[1].label, "callbacks see the device's tags");
    vtfix_mirror_free(read);

    size_t bytes = 0;
    put_pointer(registry, &device->choices[0].label, world);
    test_fails(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, &bytes), VTFIX_ERROR_POINTER,
               "world|leaves the mirror", "a callback's pointer that leaves is refused");
    MUST(vtfix_mirror_update(mirror));
    put_pointer(registry, &device->scene, pointer_at(registry, &device->values));
    test_fails(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, &bytes), VTFIX_ERROR_POINTER,
               "world.scene|no shape", "so is a pointer to something else");
    MUST(vtfix_mirror_update(mirror));
    put_pointer(registry, &device->moon.base.ops, world);
    test_fails(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, &bytes), VTFIX_ERROR_OBJECT,
               "world.moon|no type", "and an unknown table");
    vtfix_mirror_free(mirror);
}

/* Enough for several chunks, threads and segments. Some meshes have a chunk's edge between their
 * pointer and its end. */
static void grown(vtfix_registry *registry)
{
    const int count = test_is_light() ? 3000 : 230000;
    struct mesh *meshes = test_calloc((size_t)count, sizeof *meshes);
    struct shape **items = test_calloc((size_t)count, sizeof(struct shape *));
    int32_t weights[] = {1, 2, 3, 4, 5, 6, 7};
    for (int i = 0; i < count; i++) {
        meshes[i] = (struct mesh){
            {&mesh_ops}, i % 3 ? twice : squared, "m", weights + i % 3, weights + 3 + i % 5};
        items[i] = &meshes[i].base;
    }
    struct group group = {{&group_ops}, count - 2000, items};
    vtfix_mirror *mirror = mirror_of(registry, &group, &shape_type, NULL);
    group.count = count;
    MUST(vtfix_mirror_sync(mirror, NULL, 0));
    for (int i = 0; i < 1000; i += 2)
        items[i] = items[i + 1];
    MUST(vtfix_mirror_sync(mirror, NULL, 0));
    tap_equal((uint64_t)weigh_copy(mirror, registry), (uint64_t)weigh_on_host(&group.base),
              "a mirror that has grown and shrunk");
    size_t bytes = 0;
    char *image = image_of(mirror, &bytes);
    const size_t data = image_table(image, 10);
    uint32_t sum = 0;
    memcpy(&sum, image + 92, sizeof sum);
    tap_equal(sum, reference_checksum(image + data, bytes - data), "threads make one checksum");
    free(image);
    vtfix_mirror_free(mirror);
    free(items);
    free(meshes);
}

enum {
    MOST_WEIGHTS = 7,
    POISON = 0x5ec2e7ab
};

/* Each has weights of its own, as a short vector would: of any length, and apart on the host. */
struct ragged {
    struct mesh mesh;
    _Alignas(16) int32_t weights[MOST_WEIGHTS + 1];
};

static void set_weights(struct ragged *ragged, uint64_t count)
{
    ragged->mesh =
        (struct mesh){{&mesh_ops}, twice, NULL, ragged->weights, ragged->weights + count};
    for (uint64_t i = 0; i < count; i++)
        ragged->weights[i] = (int32_t)(i + count);
}

static bool has_same_data(const vtfix_mirror *a, const vtfix_mirror *b)
{
    const vtfix_contents *both[] = {vtfix_mirror_contents(a), vtfix_mirror_contents(b)};
    size_t bytes[] = {0, 0};
    for (size_t k = 0; k < LENGTH_OF(both); k++)
        for (size_t i = 0; i < both[k]->group_count; i++)
            bytes[k] += both[k]->groups[i].bytes;
    return both[0]->objects == both[1]->objects && bytes[0] == bytes[1];
}

/* The first mesh has one weight, so unused room follows that on the device. */
static void check_hole(vtfix_registry *registry, const vtfix_mirror *mirror)
{
    const struct group *group = vtfix_mirror_root(mirror);
    struct mesh *mesh = pointer_at(registry, pointer_at(registry, &group->items));
    int32_t *hole = pointer_at(registry, &mesh->weights_end);
    const int32_t poison = POISON;
    size_t bytes = 0;
    MUST(vtfix_copy(registry, hole, &poison, sizeof poison));
    char *image = image_of(mirror, &bytes);
    tap_ok(!memmem(image, bytes, &poison, sizeof poison), "the room between arrays is not saved");
    free(image);
    put_pointer(registry, &mesh->weights_end, hole + 1);
    test_fails(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, &bytes), VTFIX_ERROR_POINTER,
               "mesh.weights|leaves the mirror", "and an array that reaches into it is refused");
    put_pointer(registry, &mesh->weights_end, hole);
}

static void check_bad_holes(vtfix_registry *registry, char *image, size_t bytes)
{
    uint64_t *holes = (uint64_t *)(image + image_table(image, 9));
    const uint64_t sound = holes[1];
    const uint64_t bad[] = {0, holes[0], sound | UINT16_MAX, UINT64_MAX};
    for (size_t i = 0; i < LENGTH_OF(bad); i++) {
        vtfix_mirror *loaded = NULL;
        holes[1] = bad[i];
        image_seal(image, bytes);
        test_fails(vtfix_mirror_load(&loaded, registry, image, bytes, NULL, 0, NULL),
                   VTFIX_ERROR_IMAGE, "malformed|hole", "a hole that is out of place is refused");
    }
}

/* As a std::vector does. */
static void *reserve_vector(void *context, size_t bytes)
{
    return *(char **)context = test_calloc(bytes, 1);
}

static void resize_vector(void *context, size_t bytes)
{
    memset(*(char **)context, 1, bytes);
}

/* Enough for several threads, chunks and huge pages. */
static void short_arrays(vtfix_registry *registry)
{
    const int count = test_is_light() ? 3000 : 90000;
    struct ragged *all = test_calloc((size_t)count, sizeof *all);
    struct shape **items = test_calloc((size_t)count, sizeof(struct shape *));
    uint64_t seed = 5;
    for (int i = 0; i < count; i++) {
        set_weights(&all[i], i ? 1 + test_random_below(&seed, MOST_WEIGHTS) : 1);
        items[i] = &all[i].mesh.base;
    }
    struct group group = {{&group_ops}, count, items};
    vtfix_mirror *mirror = mirror_of(registry, &group, &shape_type, NULL);
    vtfix_mirror *loaded = copy_of(mirror, registry, &shape_type);
    tap_ok(weigh_on_device(registry, vtfix_mirror_root(loaded), 0) == weigh_on_host(&group.base) &&
               has_same_data(mirror, loaded),
           "many short arrays are loaded, and counted");
    check_hole(registry, mirror);
    check_hole(registry, loaded);
    size_t sizes[2];
    char *images[] = {image_of(mirror, &sizes[0]), image_of(loaded, &sizes[1])};
    tap_ok(sizes[0] == sizes[1] && !memcmp(images[0], images[1], sizes[0]),
           "saved again, they are the same image");
    char *vector = NULL;
    MUST(vtfix_mirror_save_vector_(mirror, NULL, 0, reserve_vector, resize_vector, &vector));
    tap_ok(!memcmp(images[0], vector, sizes[0]), "also in a vector");
    free(vector);
    tap_ok(image_table(images[0], 4) - image_table(images[0], 3) < 4000, "which has few runs");
    check_bad_holes(registry, images[0], sizes[0]);
    vtfix_mirror_free(loaded);

    for (int round = 0; round < 3; round++) {
        for (int i = round; i < count; i += 5)
            set_weights(&all[i], test_random_below(&seed, MOST_WEIGHTS + 1));
        MUST(vtfix_mirror_sync(mirror, NULL, 0));
        loaded = copy_of(mirror, registry, &shape_type);
        tap_ok(weigh_on_device(registry, vtfix_mirror_root(loaded), 0) ==
                       weigh_on_host(&group.base) &&
                   has_same_data(mirror, loaded),
               "so too once syncs have moved some");
        vtfix_mirror_free(loaded);
    }
    vtfix_mirror_free(mirror);
    free(images[0]);
    free(images[1]);
    free(items);
    free(all);
}

static void unlinked(vtfix_registry *registry)
{
    struct sphere spheres[] = {{{&sphere_ops}, 1}, {{0}, 0}, {{&sphere_ops}, 20}};
    struct pair pair = {{&pair_ops}, &spheres[0].base, &spheres[2].base, 300};
    const int64_t whole = weigh_on_host(&pair.base);
    vtfix_mirror *mirror = mirror_of(registry, &pair, &shape_type, NULL);
    struct pair *device = vtfix_mirror_root(mirror);
    const void *right = pointer_at(registry, &device->right);
    pair.right = pair.left;
    MUST(vtfix_mirror_update(mirror));
    put_pointer(registry, &device->right, right);
    tap_equal((uint64_t)weigh_copy(mirror, registry), (uint64_t)whole,
              "what only the device reaches is saved");
    put_pointer(registry, &device->right, NULL);
    vtfix_mirror *loaded = copy_of(mirror, registry, &shape_type);
    tap_equal(vtfix_mirror_contents(loaded)->objects, 2, "what nothing reaches is left out");
    vtfix_mirror_free(loaded);
    vtfix_mirror_free(mirror);
}

/* Nothing would relocate the rest of a pair that only looks like one. */
static void false_object(vtfix_registry *registry)
{
    struct fake {
        struct shape base;
        struct shape *self;
    } fake = {{&pair_ops}, NULL};
    const vtfix_slot slots[] = {VTFIX_DISPATCH(struct fake, base.ops),
                                VTFIX_POINTER(struct fake, self, shape_type)};
    static vtfix_slot kept[LENGTH_OF(slots)];
    static const vtfix_type type = {sizeof type, "fake",          sizeof fake, 8,
                                    kept,        LENGTH_OF(kept), 0,           NULL};
    size_t bytes = 0;
    memcpy(kept, slots, sizeof slots);
    vtfix_mirror *mirror = mirror_of(registry, &fake, &type, NULL);
    struct fake *device = vtfix_mirror_root(mirror);
    put_pointer(registry, &device->self, device);
    test_fails(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, &bytes), VTFIX_ERROR_POINTER,
               "fake.self|no shape", "an abstract pointer needs an object of its table's type");
    vtfix_mirror_free(mirror);
}

static void arena_and_roots(vtfix_registry *registry)
{
    vtfix_arena *arena = NULL;
    void *spheres = NULL;
    void *list = NULL;
    MUST(vtfix_arena_new(&arena, registry));
    MUST(vtfix_arena_alloc(arena, &spheres, vtfix_array(&sphere_type, 3)));
    MUST(vtfix_arena_alloc(arena, &list, vtfix_list(&shape_type, 2)));
    for (int i = 0; i < 3; i++)
        ((struct sphere *)spheres)[i] = (struct sphere){{&sphere_ops}, i + 40};
    ((void **)list)[1] = (struct sphere *)spheres + 2;
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new_arena(&mirror, registry, arena, NULL));
    vtfix_root saved[] = {
        {vtfix_mirror_device_address(mirror, list), vtfix_list(&shape_type, 2)},
        {vtfix_mirror_device_address(mirror, spheres), vtfix_array(&sphere_type, 3)}};
    static char image[1 << 22];
    size_t bytes = 0;
    MUST(vtfix_mirror_save(mirror, saved, 2, image, sizeof image, &bytes));
    vtfix_root roots[] = {{NULL, vtfix_list(&shape_type, 0)},
                          {NULL, vtfix_one(&sphere_type)},
                          {image, vtfix_one(&mesh_type)}};
    vtfix_mirror *loaded = NULL;
    MUST(vtfix_mirror_load(&loaded, registry, image, bytes, roots, 3, NULL));
    struct sphere *last = (struct sphere *)roots[1].objects + 2;
    tap_ok(roots[0].run.count == 2 && roots[1].run.count == 3 && !roots[2].objects &&
               pointer_at(registry, (void *const *)roots[0].objects + 1) == last &&
               weigh_on_device(registry, last, 0) == 42,
           "an arena's mirror, with the roots that it is given");
    vtfix_mirror_free(loaded);
    test_fails(vtfix_mirror_load(&loaded, registry, image, bytes, roots + 1, 1, NULL),
               VTFIX_ERROR_IMAGE, "root 0|shape *|not sphere", "a root of another type");
    test_fails(vtfix_mirror_save(mirror, saved, 2, image, 10, &bytes), VTFIX_ERROR_SIZE,
               "room for 10", "too little room");
    saved[1].run.count = 4;
    test_fails(vtfix_mirror_save(mirror, saved, 2, NULL, 0, &bytes), VTFIX_ERROR_POINTER, "root 1",
               "a root that is too long");
    vtfix_mirror_free(mirror);
    vtfix_arena_free(arena);

    MUST(vtfix_mirror_new_roots(&mirror, registry, NULL, 0, NULL));
    loaded = copy_of(mirror, registry, &shape_type);
    tap_ok(!vtfix_mirror_root(loaded) && !vtfix_mirror_contents(loaded)->objects,
           "an empty mirror");
    vtfix_mirror_free(loaded);
    vtfix_mirror_free(mirror);
}

static void bindings_and_base(vtfix_registry *registry)
{
    int32_t numbers[2 * WORLD_BOUND];
    char *memory = test_alloc(registry, VTFIX_MEMORY_DEVICE, 2 * sizeof numbers);
    struct world *world = world_build();
    vtfix_mirror *lower = mirror_of(registry, world->scene, &shape_type, NULL);
    vtfix_binding binding = {numbers, memory, sizeof numbers};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.bindings = &binding;
    options.binding_count = 1;
    options.base = lower;
    world->bound = numbers + 1;
    vtfix_mirror *mirror = mirror_of(registry, world, &world_type, &options);
    size_t bytes = 0;
    char *image = image_of(mirror, &bytes);
    vtfix_mirror_free(mirror);
    vtfix_mirror_free(lower);

    vtfix_root root = {NULL, vtfix_one(&world_type)};
    options.base = NULL;
    test_fails(vtfix_mirror_load(&mirror, registry, image, bytes, &root, 1, NULL),
               VTFIX_ERROR_ARGUMENT, "world.bound|binding 0, of 32 bytes", "a missing binding");
    binding = (vtfix_binding){NULL, memory + sizeof numbers, 8};
    test_fails(vtfix_mirror_load(&mirror, registry, image, bytes, &root, 1, &options),
               VTFIX_ERROR_ARGUMENT, "binding 0 has 8 bytes, and had 32", "a smaller one");
    binding.bytes = sizeof numbers;
    MUST(vtfix_mirror_load(&mirror, registry, image, bytes, &root, 1, &options));
    tap_ok(pointer_at(registry, &((const struct world *)root.objects)->bound) ==
               (int32_t *)binding.device + 1,
           "one that is supplied again, elsewhere");
    tap_equal((uint64_t)weigh_world(registry, mirror, 0), (uint64_t)weigh_on_host(world->scene),
              "the lower mirror is in the image");
    size_t again_bytes = 0;
    char *again = image_of(mirror, &again_bytes);
    tap_ok(again_bytes == bytes && !memcmp(image, again, bytes), "both outlast another saving");
    free(again);
    free(image);
    vtfix_mirror_free(mirror);
    MUST(vtfix_free(registry, memory));
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {
        TEST_CASE(checkpoint),        TEST_CASE(stored),         TEST_CASE(pointers_to_members),
        TEST_CASE(no_originals),      TEST_CASE(device_changes), TEST_CASE(grown),
        TEST_CASE(unlinked),          TEST_CASE(false_object),   TEST_CASE(arena_and_roots),
        TEST_CASE(bindings_and_base), TEST_CASE(short_arrays)};
    host = test_open(&shapes, VTFIX_BACKEND_CPU, 0);
    if (argc == 2) {
        vtfix_mirror *mirror = mirror_of(host, world_build(), &world_type, NULL);
        test_succeeds(vtfix_mirror_save_file(mirror, NULL, 0, argv[1]), "the world is saved");
        vtfix_mirror_free(mirror);
    } else {
        test_on_both(&shapes, cases, LENGTH_OF(cases));
    }
    vtfix_close(host);
    return tap_done();
}
