#ifndef VT_ARENA_H
#define VT_ARENA_H

#include "lib/registry.h"

/* Pinned memory, from which runs of any type are cut. One copy sends it. */
struct vt_slab {
    char *memory;
    size_t bytes;
    size_t used;
};

struct vt_arena_run {
    uint64_t host;
    size_t bytes;
    size_t slab;
    const struct vt_layout *layout; /* NULL for plain data */
};

/* Where a type's next object goes. */
struct vt_open_run {
    size_t run;
    size_t capacity; /* 0 while it has none */
};

typedef VT_VECTOR(struct vt_region) vt_regions;

struct vtfix_arena {
    atomic_size_t references;
    vtfix_registry *registry;
    pthread_mutex_t lock;
    VT_VECTOR(struct vt_slab) slabs;
    VT_VECTOR(struct vt_arena_run) runs; /* by slab, then by address */
    VT_VECTOR(struct vt_open_run) open;  /* by layout id */
    vt_regions holes;                    /* what has been dropped */
    void *hole_tree;                     /* the same, to find one that is dropped twice */
};

/* Makes later objects lie beyond all that is there now, where a mirror of it can tell that a
 * pointer has left. Called with the lock held. */
void vt_arena_seal(vtfix_arena *arena);

/* Sends the whole of an arena's mirror, and waits. */
vtfix_status vt_send_arena(const vtfix_mirror *mirror);

#endif
