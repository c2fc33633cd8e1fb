/* Finds all that a graph's roots reach: breadth first, so with no deep stack. */
#ifndef VT_WALK_H
#define VT_WALK_H

#include "lib/reach.h"

/* Fills a new placement's blocks, sorted but not yet merged. An error has no path;
 * `too_large` is set if it is the whole graph's, and no one slot's. */
vtfix_status vt_walk(const struct vt_graph *graph, struct vt_crew *crew,
                     struct vt_placement *placement, bool *too_large);

#define VT_NO_PARENT SIZE_MAX

/* How an extent was first reached. */
struct vt_step {
    size_t parent;   /* an extent's index, or VT_NO_PARENT */
    uint64_t object; /* in that extent; for a root, the root's index */
    size_t offset;   /* of the slot, or VT_NO_OFFSET */
};

/* A slower walk, on one thread, that remembers its way. */
struct vt_trace {
    vt_extents extents;
    VT_VECTOR(struct vt_step) steps;
    struct vt_step failure; /* where it stopped, if it failed */
};

/* Goes on until it has looked into `limit` extents. The trace must be freed whatever comes of it,
 * and holds what was found before any failure. */
vtfix_status vt_trace(const struct vt_graph *graph, size_t limit, struct vt_trace *trace);
void vt_trace_free(struct vt_trace *trace);

#endif
