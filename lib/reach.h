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

/* Refuses an array that starts in a binding and runs past it. */
vtfix_status vt_check_bound(const struct vt_region *binding, const struct vt_slot *slot,
                            uint64_t host, uint64_t bytes);

vtfix_status vt_fail_leaving(uint64_t pointer, uint64_t bytes, bool starts_inside);

static inline bool vt_is_known_granule(const struct vt_granules *granules, uint64_t host)
{
    const uint64_t granule = host >> VT_GRANULE_BITS;
    return granule && atomic_load_explicit(&granules->known[granule % VT_GRANULES],
                                           memory_order_relaxed) == granule;
}

/* The slower halves of the two functions below. */
vtfix_status vt_measure_target(const struct vt_graph *graph, struct vt_granules *granules,
                               struct vt_visitor *visitor, const struct vt_field *field,
                               uint64_t pointer, uint64_t *bytes);
vtfix_status vt_resolve_slowly(const struct vt_graph *graph, const struct vt_job *job,
                               struct vt_extent *extent);

/* The extent behind a pointer slot that is not NULL. It may be of an abstract type. With nothing
 * to follow it is a seam, or has no host address. */
static inline vtfix_status vt_reach(const struct vt_graph *graph, struct vt_granules *granules,
                                    struct vt_visitor *visitor, const struct vt_field *field,
                                    uint64_t pointer, struct vt_extent *extent)
{
    const struct vt_slot *slot = &field->slot;
    const bool one = slot->length_kind == VTFIX_LENGTH_ONE;
    *extent = (struct vt_extent){0};
    if (slot->flags & VTFIX_POINTER_BORROWED) {
        extent->host = slot->flags & VTFIX_POINTER_INSIDE ? 0 : pointer;
        return VTFIX_OK;
    }
    uint64_t bytes = slot->element_size;
    if (!one || graph->binding_count || !vt_is_known_granule(granules, pointer))
        VT_TRY(vt_measure_target(graph, granules, visitor, field, pointer, &bytes));
    struct vt_layout *layout = NULL;
    /* An empty array is as ambiguous as a borrowed pointer. */
    extent->host = pointer;
    if (bytes && field->target)
        VT_TRY(vt_layout_of(&graph->registry->layouts, field->target,
                            slot->flags & VTFIX_POINTER_LIST, &layout));
    if (bytes)
        *extent = (struct vt_extent){.host = pointer - slot->inset,
                                     .bytes = bytes,
                                     .layout = layout ? layout->plan->id : VT_PLAIN_DATA,
                                     .single = layout && one};
    return VTFIX_OK;
}

/* Finds the whole object behind an abstract extent, and checks where any extent lies. */
static inline vtfix_status vt_resolve(const struct vt_graph *graph,
                                      const struct vt_visitor *visitor, struct vt_extent *extent)
{
    const struct vt_layout *layout =
        extent->layout ? vt_layout_by_id(&graph->registry->layouts, extent->layout) : NULL;
    if (layout && !layout->plan->size && !graph->fence && extent->host % VT_WORD == 0) {
        const uint64_t key_address = extent->host + layout->first_dispatch;
        const struct vt_memo *memo = vt_recall(visitor, vt_load((const void *)key_address));
        const uint64_t host = memo ? key_address - memo->dispatch_offset : 0;
        if (memo && memo->plan && !(host & (memo->plan->alignment - 1))) {
            *extent = (struct vt_extent){
                .host = host, .bytes = memo->plan->size, .layout = memo->plan->id, .single = true};
            return VTFIX_OK;
        }
    }
    return vt_resolve_slowly(graph, &visitor->job, extent);
}

typedef vtfix_status (*vt_extent_task)(void *context, const struct vt_extent *extent);

/* Runs `task` for each extent of a root. A strided root's own bytes come before its objects. */
vtfix_status vt_each_root_extent(const struct vt_graph *graph, const vtfix_root *root,
                                 vt_extent_task task, void *context);

#endif
