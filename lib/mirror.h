#ifndef VT_MIRROR_H
#define VT_MIRROR_H

#include "lib/path.h"

struct vtfix_mirror {
    struct vt_graph graph;
    vtfix_mirror_options options;
    VT_VECTOR(vtfix_root) roots;
    VT_VECTOR(struct vt_region) bindings;

    struct vt_meter meter;
    struct vt_placement placement;
    void *allocation;
    size_t allocation_bytes;
    char *device; /* the allocation, aligned */

    VT_VECTOR(vtfix_group) groups;
    vtfix_contents contents;

    /* An arena's mirror has no roots, and holds these. */
    vtfix_arena *arena;
    VT_VECTOR(struct vt_region) slabs;
    struct vt_job arena_job;
    void *arena_tables; /* the job's tiles and regions */
};

typedef vtfix_status (*vt_mirror_builder)(vtfix_mirror *mirror, const void *context);

/* What the calls that make mirrors share: the options, entering, and freeing after a failure. */
vtfix_status vt_mirror_make(vtfix_mirror **mirror, vtfix_registry *registry,
                            const vtfix_mirror_options *options, vt_mirror_builder build,
                            const void *context);

/* Allocates the device's memory for a finished placement, and counts the contents. */
vtfix_status vt_mirror_allocate(vtfix_mirror *mirror);

/* Refuses regions that overlap, which the message calls `what`. */
vtfix_status vt_sort_regions(struct vt_region *regions, size_t count, const char *what);

vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope);

static inline uint64_t vt_block_device(const vtfix_mirror *mirror, const struct vt_placed *block,
                                       uint64_t host)
{
    return (uint64_t)mirror->device + block->offset + (host - block->extent.host);
}

/* Each gives 0 unless all the bytes are mirrored or bound. With no bytes, a pointer may lie just
 * past them; on the device, where blocks abut, `near` then says which host block is meant. */
uint64_t vt_to_device(const vtfix_mirror *mirror, uint64_t host, uint64_t bytes);
uint64_t vt_to_host(const vtfix_mirror *mirror, uint64_t device, uint64_t bytes, uint64_t near);

#endif
