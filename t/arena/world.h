/* A small arena and its mirror, for the tests that change both. */
#ifndef T_MIRROR_ARENA_WORLD_H
#define T_MIRROR_ARENA_WORLD_H

#include <string.h>

#include "t/support/watch.h"

struct reader {
    const void *cursor;
};

VTFIX_TYPE(reader_type, struct reader, VTFIX_BORROWED(struct reader, cursor));

/* An arena with one sphere, and its mirror. */
struct world {
    vtfix_registry *registry;
    vtfix_arena *arena;
    vtfix_mirror *mirror;
    struct sphere *sphere;
    size_t unzeroed;
};

static inline void *alloc(struct world *world, vtfix_run run, size_t size)
{
    void *room;
    MUST(vtfix_arena_alloc(world->arena, &room, run));
    for (size_t i = 0; i < run.count * size; i++)
        world->unzeroed += ((const char *)room)[i] != 0;
    return room;
}

/* What is dropped is spoiled, so that reading it shows. */
static inline void drop(const struct world *world, void *objects, vtfix_run run, size_t size)
{
    if (objects)
        memset(objects, 0xdd, run.count * size);
    MUST(vtfix_arena_drop(world->arena, objects, run));
}

#define NEW(world, kind) ((struct kind *)alloc(world, vtfix_one(&kind##_type), sizeof(struct kind)))
#define DROP(world, kind, object) drop(world, object, vtfix_one(&kind##_type), sizeof(struct kind))

static inline struct sphere *sphere_new(struct world *world, int64_t value)
{
    struct sphere *sphere = NEW(world, sphere);
    *sphere = (struct sphere){{&sphere_ops}, value};
    return sphere;
}

static inline struct triangle *triangle_new(struct world *world, struct sphere *material)
{
    struct triangle *triangle = NEW(world, triangle);
    *triangle = (struct triangle){{&triangle_ops}, &material->base, 1};
    return triangle;
}

static inline struct world world_new(vtfix_registry *registry, const vtfix_mirror_options *options)
{
    struct world world = {.registry = registry};
    MUST(vtfix_arena_new(&world.arena, registry));
    world.sphere = sphere_new(&world, 5);
    MUST(vtfix_mirror_new_arena(&world.mirror, registry, world.arena, options));
    return world;
}

static inline void world_free(const struct world *world)
{
    vtfix_mirror_free(world->mirror);
    vtfix_arena_free(world->arena);
}

static inline vtfix_status follow(const struct world *world)
{
    return vtfix_mirror_sync(world->mirror, NULL, 0);
}

static inline void *device_of(const struct world *world, const void *host)
{
    return vtfix_mirror_device_address(world->mirror, host);
}

static inline int64_t weight(const struct world *world, const void *shape, int64_t growth)
{
    void *device = device_of(world, shape);
    return device ? weigh_on_device(world->registry, device, growth) : INT64_MIN;
}

/* Writes as a kernel would. */
static inline void poke(const struct world *world, const void *field, uint64_t value)
{
    MUST(vtfix_copy(world->registry, device_of(world, field), &value, sizeof value));
}

static inline size_t device_bytes(const struct world *world)
{
    return vtfix_mirror_contents(world->mirror)->device_bytes;
}

#endif
