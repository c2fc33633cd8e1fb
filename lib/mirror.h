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

/* Allocates the device's memory for a finished placement. */
vtfix_status vt_mirror_allocate(vtfix_mirror *mirror);

vtfix_status vt_count_contents(vtfix_mirror *mirror, struct vt_crew *crew);

/* Refuses regions that overlap, which the message calls `what`. */
vtfix_status vt_sort_regions(struct vt_region *regions, size_t count, const char *what);

vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope);

static inline uint64_t vt_block_device(const vtfix_mirror *mirror, const struct vt_placed *block,
                                       uint64_t host)
{
    return (uint64_t)mirror->device + block->offset + (host - block->extent.host);
}

/* 0 unless all the bytes are mirrored or bound. With no bytes, `host` may lie just past them. */
static inline uint64_t vt_to_device(const vtfix_mirror *mirror, uint64_t host, uint64_t bytes)
{
    const struct vt_region *binding = vt_find_binding(&mirror->graph, host, false);
    if (!binding) {
        const struct vt_placed *block = vt_find_block(&mirror->placement, host, bytes);
        if (block)
            return vt_block_device(mirror, block, host);
        binding = bytes ? NULL : vt_find_binding(&mirror->graph, host, true);
    }
    return binding ? binding->device + (host - binding->host) : 0;
}

/* The reverse. Blocks abut on the device, so with no bytes `near` says which one is meant. */
uint64_t vt_to_host(const vtfix_mirror *mirror, uint64_t device, uint64_t bytes, uint64_t near);

/* For a slot that points to one object, whose size may be up to its table or its callback. */
vtfix_status vt_least_object_bytes(const vtfix_mirror *mirror, const struct vt_field *field,
                                   uint64_t *bytes);

/* Refuses a pointer, in the host's terms, that leads to mirrored bytes of another type. */
vtfix_status vt_check_pointee(const vtfix_mirror *mirror, const struct vt_field *field,
                              uint64_t pointer);

#endif
