/* A graph, and what each of its pointers reaches. */
#ifndef VT_REACH_H
#define VT_REACH_H

#include "lib/placement.h"

enum {
    VT_GRANULE_BITS = 21,
    VT_GRANULES = 4096
};

struct vt_graph {
    vtfix_registry *registry;
    const vtfix_root *roots;
    size_t root_count;
    const struct vt_placement *arena; /* if set, each of its objects is a root */
    const struct vt_region *bindings; /* sorted */
    size_t binding_count;
    size_t byte_limit;
    const struct vt_placement *fence; /* if set, all that is reached must lie in it */
};

/* The stretches of address space that are known to hold no device memory. */
struct vt_granules {
    _Atomic uint64_t known[VT_GRANULES];
};

/* The binding that holds the byte at `host`, or with `or_past` ends there. */
static inline const struct vt_region *vt_find_binding(const struct vt_graph *graph, uint64_t host,
                                                      bool or_past)
{
    return vt_find_region(graph->bindings, graph->binding_count, host, !or_past);
}

vtfix_status vt_fail_leaving(uint64_t pointer, uint64_t bytes, bool starts_inside);

/* The extent behind a pointer slot that is not NULL. It has no host address if there is nothing to
 * follow, and may be of an abstract type. */
vtfix_status vt_reach(const struct vt_graph *graph, struct vt_granules *granules,
                      const struct vt_visitor *visitor, const struct vt_field *field,
                      uint64_t pointer, struct vt_extent *extent);

/* Finds the whole object behind an abstract extent, and checks where any extent lies. */
vtfix_status vt_resolve(const struct vt_graph *graph, const struct vt_job *job,
                        struct vt_extent *extent);

typedef vtfix_status (*vt_extent_task)(void *context, const struct vt_extent *extent);

/* Runs `task` for each extent of a root. A strided root's own bytes come before its objects. */
vtfix_status vt_each_root_extent(const struct vt_graph *graph, const vtfix_root *root,
                                 vt_extent_task task, void *context);

#endif
