#include "keepers.h"

#include <stdlib.h>
#include <string.h>

static const char name[] = "Noah";

static void *room(vtfix_arena *arena, vtfix_run run, size_t size)
{
    void *memory = NULL;
    if (!arena)
        return test_calloc(run.count, size);
    MUST(vtfix_arena_alloc(arena, &memory, run));
    return memory;
}

static struct animal *charge(const keepers *graph, size_t index)
{
    return (struct animal *)(graph->animals + index * 7 % graph->count * graph->objects.stride);
}

static struct keeper keeper_at(const keepers *graph, size_t index, const char *called)
{
    return (struct keeper){{herd_host_address(ZOO_KEEPER_OPS), index},
                           KEEPERS_CHARGES,
                           graph->lists + index * KEEPERS_CHARGES,
                           called,
                           &graph->ring[(index + 1) % graph->count]};
}

keepers keepers_new(size_t count, vtfix_arena *arena)
{
    const herd objects = herd_of(arena ? HERD_SNAKES : HERD_MIXED, count);
    const size_t charges = count * KEEPERS_CHARGES;
    const keepers graph = {count, objects,
                           room(arena, vtfix_array(&keeper_type, count), sizeof(struct keeper)),
                           room(arena, vtfix_list(&animal_type, charges), sizeof(void *)),
                           room(arena, herd_run(objects), objects.stride)};
    const char *called =
        arena ? memcpy(room(arena, vtfix_array(NULL, sizeof name), 1), name, sizeof name) : name;
    const herd_look look = herd_on_host();
    for (size_t i = 0; i < count; i++) {
        graph.ring[i] = keeper_at(&graph, i, called);
        herd_build_one(graph.animals + i * objects.stride, objects, i, &look);
    }
    for (size_t i = 0; i < charges; i++)
        graph.lists[i] = charge(&graph, i);
    return graph;
}

void keepers_free(const keepers *graph)
{
    free(graph->ring);
    free(graph->lists);
    free(graph->animals);
}

static bool animal_is(const void *animal, const keepers *graph, size_t index, const herd_look *look)
{
    uint64_t expected[HERD_CELL / sizeof(uint64_t)];
    herd_build_one(expected, graph->objects, index, look);
    return memcmp(animal, expected, herd_size_at(graph->objects, index)) == 0;
}

bool keepers_are_intact(const keepers *graph)
{
    const herd_look look = herd_on_host();
    for (size_t i = 0; i < graph->count; i++) {
        const struct keeper expected = keeper_at(graph, i, graph->ring[0].name);
        if (memcmp(&graph->ring[i], &expected, sizeof expected) != 0 ||
            !animal_is(graph->animals + i * graph->objects.stride, graph, i, &look))
            return false;
    }
    for (size_t i = 0; i < graph->count * KEEPERS_CHARGES; i++)
        if (graph->lists[i] != charge(graph, i))
            return false;
    return strcmp(graph->ring[0].name, name) == 0;
}

static bool keeper_is_mirrored(const keepers *graph, size_t index, vtfix_registry *registry,
                               const vtfix_mirror *mirror)
{
    const herd_look look = herd_uploaded(registry);
    const struct keeper *original = &graph->ring[index];
    const struct keeper expected = {{look.address[ZOO_KEEPER_OPS], index},
                                    KEEPERS_CHARGES,
                                    vtfix_mirror_device_address(mirror, original->animals),
                                    vtfix_mirror_device_address(mirror, original->name),
                                    vtfix_mirror_device_address(mirror, original->next)};
    const void *animal = vtfix_mirror_device_address(mirror, original->animals[0]);
    const size_t which = index * KEEPERS_CHARGES * 7 % graph->count;
    unsigned char *copy = herd_fetch(registry, animal, herd_size_at(graph->objects, which));
    const bool animal_is_right = animal_is(copy, graph, which, &look);
    free(copy);
    return animal_is_right &&
           herd_holds(registry, vtfix_mirror_device_address(mirror, original), &expected,
                      sizeof expected) &&
           herd_holds(registry, expected.animals, &animal, sizeof animal) &&
           herd_holds(registry, expected.name, name, sizeof name);
}

bool keepers_are_mirrored(const keepers *graph, vtfix_registry *registry,
                          const vtfix_mirror *mirror)
{
    return keeper_is_mirrored(graph, 0, registry, mirror) &&
           keeper_is_mirrored(graph, graph->count - 1, registry, mirror);
}
