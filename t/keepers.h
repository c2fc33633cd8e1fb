/* A small object graph: a ring of keepers, each with a name and a list of shared animals. */
#ifndef T_KEEPERS_H
#define T_KEEPERS_H

#include "herd.h"

enum {
    KEEPERS_CHARGES = 3
};

typedef struct keepers {
    size_t count;
    herd objects;
    struct keeper *ring;
    struct animal **lists;
    unsigned char *animals;
} keepers;

/* In malloc memory or, given one, in an arena. */
keepers keepers_new(size_t count, vtfix_arena *arena);

/* Not for those in an arena. */
void keepers_free(const keepers *graph);

/* Whether the host's objects are as they were built. */
bool keepers_are_intact(const keepers *graph);

/* Whether the first and last keepers' device copies, and their animals', are right. */
bool keepers_are_mirrored(const keepers *graph, vtfix_registry *registry,
                          const vtfix_mirror *mirror);

#endif
