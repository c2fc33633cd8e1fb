/* On the cpu back end, a mirror's allocator may give any memory. */
#include "t/arena/world.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POOL_BYTES = 1 << 20,
    BIRTHS = 100
};

/* It hands out a pool's bytes in turn or, with no pool, the C library's. */
struct allocator {
    char *pool;
    size_t used;
    size_t given;
    size_t taken_back;
};

static void *allocate(void *context, size_t bytes, size_t alignment)
{
    struct allocator *allocator = context;
    allocator->given++;
    if (!allocator->pool)
        return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    char *start = allocator->pool + allocator->used;
    start += -(uintptr_t)start % alignment;
    allocator->used = (size_t)(start - allocator->pool) + bytes;
    return allocator->used <= POOL_BYTES ? start : NULL;
}

static void deallocate(void *context, void *memory, size_t bytes)
{
    (void)bytes;
    struct allocator *allocator = context;
    allocator->taken_back++;
    if (!allocator->pool)
        free(memory);
}

static vtfix_mirror_options options_for(struct allocator *allocator)
{
    return (vtfix_mirror_options){.struct_size = sizeof(vtfix_mirror_options),
                                  .allocate = allocate,
                                  .deallocate = deallocate,
                                  .context = allocator};
}

static bool is_device_memory(vtfix_registry *registry, const void *memory)
{
    vtfix_census census;
    return vtfix_check_objects(registry, memory, vtfix_one(&sphere_type), &census) == VTFIX_OK;
}

static void serves_mirrors(vtfix_registry *registry, char *pool, const char *name)
{
    struct allocator allocator = {.pool = pool};
    const vtfix_mirror_options options = options_for(&allocator);
    struct sphere spheres[BIRTHS];
    struct shape *items[BIRTHS];
    for (int i = 0; i < BIRTHS; i++) {
        spheres[i] = (struct sphere){{&sphere_ops}, i};
        items[i] = &spheres[i].base;
    }
    struct group group = {{&group_ops}, 1, items};
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &group, vtfix_one(&shape_type), &options));
    group.count = BIRTHS;
    MUST(vtfix_mirror_sync(mirror, NULL, 0));
    const int64_t grown = weigh_on_device(registry, vtfix_mirror_root(mirror), 1);
    const bool differed = grown != weigh_on_host(&group.base);
    MUST(vtfix_mirror_download(mirror));
    tap_ok(allocator.given > 1 && differed && grown == weigh_on_host(&group.base),
           "%s: a mirror grows, and comes back", name);
    tap_ok(is_device_memory(registry, vtfix_mirror_device_address(mirror, &spheres[BIRTHS - 1])),
           "%s: other calls take its memory for the device's", name);

    static char image[1 << 16];
    size_t bytes = 0;
    vtfix_root root = {NULL, vtfix_one(&shape_type)};
    MUST(vtfix_mirror_save(mirror, NULL, 0, image, sizeof image, &bytes));
    vtfix_mirror_free(mirror);
    size_t given = allocator.given;
    MUST(vtfix_mirror_load(&mirror, registry, image, bytes, &root, 1, &options));
    tap_ok(allocator.given > given &&
               weigh_on_device(registry, vtfix_mirror_root(mirror), 0) == grown,
           "%s: an image loads", name);
    vtfix_mirror_free(mirror);

    given = allocator.given;
    const struct world world = world_new(registry, &options);
    const int64_t heavier = weight(&world, world.sphere, 1);
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(allocator.given > given && heavier == weigh_on_host(&world.sphere->base),
           "%s: an arena is mirrored", name);
    world_free(&world);
    tap_equal(allocator.taken_back, allocator.given, "%s: all is given back", name);
}

static void any_memory_serves(vtfix_registry *registry)
{
    static char ordinary[POOL_BYTES];
    char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, POOL_BYTES);
    serves_mirrors(registry, NULL, "aligned_alloc");
    serves_mirrors(registry, ordinary, "a pool");
    serves_mirrors(registry, device, "a pool from vtfix_alloc");
    test_succeeds(vtfix_free(registry, device), "which is still vtfix_alloc's");
}

static void memory_is_ordinary_again(vtfix_registry *registry)
{
    static char pool[POOL_BYTES];
    struct allocator allocator = {.pool = pool};
    const vtfix_mirror_options options = options_for(&allocator);
    const struct sphere sphere = {{&sphere_ops}, 1};
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &sphere, vtfix_one(&shape_type), &options));
    void *root = vtfix_mirror_root(mirror);
    test_fails(vtfix_free(registry, root), VTFIX_ERROR_POINTER, "vtfix_alloc",
               "vtfix_free refuses it");

    int status = -1;
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        vtfix_mirror_free(mirror);
        vtfix_registry *own = test_open(&shapes, VTFIX_BACKEND_CPU, 1);
        _exit(!own || is_device_memory(own, root));
    }
    tap_ok(waitpid(child, &status, 0) == child && status == 0,
           "once a forked child has freed the mirror");
    vtfix_mirror_free(mirror);
    tap_ok(!is_device_memory(registry, root), "and once its owner has");
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(memory_is_ordinary_again), TEST_CASE(any_memory_serves)};
    test_on(VTFIX_BACKEND_CPU, &shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
