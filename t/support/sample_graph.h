/* A small object graph: a ring of keepers, each with a name and a list of shared animals. */
#ifndef T_SAMPLE_GRAPH_H
#define T_SAMPLE_GRAPH_H

#include "t/support/sample_objects.h"

enum {
    SAMPLE_GRAPH_CHARGES = 3
};

typedef struct sample_graph {
    size_t count;
    samples objects;
    struct keeper *ring;
    struct animal **lists;
    unsigned char *animals;
} sample_graph;

/* In malloc memory or, given one, in an arena. */
sample_graph sample_graph_new(size_t count, vtfix_arena *arena);

/* Not for those in an arena. */
void sample_graph_free(const sample_graph *graph);

/* Whether the host's objects are as they were built. */
bool sample_graph_are_intact(const sample_graph *graph);

/* Whether the first and last keepers' device copies, and their animals', are right. */
bool sample_graph_are_mirrored(const sample_graph *graph, vtfix_registry *registry,
                               const vtfix_mirror *mirror);

#endif
