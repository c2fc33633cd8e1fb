#include "t/support/sample_graph.h"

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

static struct animal *charge(const sample_graph *graph, size_t index)
{
    return (struct animal *)(graph->animals + index * 7 % graph->count * graph->objects.stride);
}

static struct keeper keeper_at(const sample_graph *graph, size_t index, const char *called)
{
    return (struct keeper){{sample_host_address(ZOO_KEEPER_OPS), index},
                           SAMPLE_GRAPH_CHARGES,
                           graph->lists + index * SAMPLE_GRAPH_CHARGES,
                           called,
                           &graph->ring[(index + 1) % graph->count]};
}

sample_graph sample_graph_new(size_t count, vtfix_arena *arena)
{
    const samples objects = sample_of(arena ? SAMPLE_SNAKES : SAMPLE_MIXED, count);
    const size_t charges = count * SAMPLE_GRAPH_CHARGES;
    const sample_graph graph = {
        count, objects, room(arena, vtfix_array(&keeper_type, count), sizeof(struct keeper)),
        room(arena, vtfix_list(&animal_type, charges), sizeof(void *)),
        room(arena, sample_run(objects), objects.stride)};
    const char *called =
        arena ? memcpy(room(arena, vtfix_array(NULL, sizeof name), 1), name, sizeof name) : name;
    const sample_look look = sample_on_host();
    for (size_t i = 0; i < count; i++) {
        graph.ring[i] = keeper_at(&graph, i, called);
        sample_build_one(graph.animals + i * objects.stride, objects, i, &look);
    }
    for (size_t i = 0; i < charges; i++)
        graph.lists[i] = charge(&graph, i);
    return graph;
}

void sample_graph_free(const sample_graph *graph)
{
    free(graph->ring);
    free(graph->lists);
    free(graph->animals);
}

static bool animal_is(const void *animal, const sample_graph *graph, size_t index,
                      const sample_look *look)
{
    uint64_t expected[SAMPLE_CELL / sizeof(uint64_t)];
    sample_build_one(expected, graph->objects, index, look);
    return memcmp(animal, expected, sample_size_at(graph->objects, index)) == 0;
}

bool sample_graph_are_intact(const sample_graph *graph)
{
    const sample_look look = sample_on_host();
    for (size_t i = 0; i < graph->count; i++) {
        const struct keeper expected = keeper_at(graph, i, graph->ring[0].name);
        if (memcmp(&graph->ring[i], &expected, sizeof expected) != 0 ||
            !animal_is(graph->animals + i * graph->objects.stride, graph, i, &look))
            return false;
    }
    for (size_t i = 0; i < graph->count * SAMPLE_GRAPH_CHARGES; i++)
        if (graph->lists[i] != charge(graph, i))
            return false;
    return strcmp(graph->ring[0].name, name) == 0;
}

static bool keeper_is_mirrored(const sample_graph *graph, size_t index, vtfix_registry *registry,
                               const vtfix_mirror *mirror)
{
    const sample_look look = sample_uploaded(registry);
    const struct keeper *original = &graph->ring[index];
    const struct keeper expected = {{look.address[ZOO_KEEPER_OPS], index},
                                    SAMPLE_GRAPH_CHARGES,
                                    vtfix_mirror_device_address(mirror, original->animals),
                                    vtfix_mirror_device_address(mirror, original->name),
                                    vtfix_mirror_device_address(mirror, original->next)};
    const void *animal = vtfix_mirror_device_address(mirror, original->animals[0]);
    const size_t which = index * SAMPLE_GRAPH_CHARGES * 7 % graph->count;
    unsigned char *copy = sample_fetch(registry, animal, sample_size_at(graph->objects, which));
    const bool animal_is_right = animal_is(copy, graph, which, &look);
    free(copy);
    return animal_is_right &&
           sample_holds(registry, vtfix_mirror_device_address(mirror, original), &expected,
                        sizeof expected) &&
           sample_holds(registry, expected.animals, &animal, sizeof animal) &&
           sample_holds(registry, expected.name, name, sizeof name);
}

bool sample_graph_are_mirrored(const sample_graph *graph, vtfix_registry *registry,
                               const vtfix_mirror *mirror)
{
    return keeper_is_mirrored(graph, 0, registry, mirror) &&
           keeper_is_mirrored(graph, graph->count - 1, registry, mirror);
}
