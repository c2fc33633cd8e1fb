/* Where extents lie, on the host and on the device. */
#ifndef VT_PLACEMENT_H
#define VT_PLACEMENT_H

#include "lib/extent.h"
#include "lib/visit.h"

struct vt_placement {
    const struct vt_layouts *layouts;
    vt_placed_extents blocks; /* disjoint, by host address */
    vt_extents nested;        /* objects with slots that lie inside blocks, by host address */
    size_t longest_nested;
    size_t irregular_alignment;
    VT_VECTOR(uint64_t) landmarks; /* the addresses of evenly spaced blocks, and the end */

    VT_VECTOR(uint32_t) order; /* the blocks by device offset */
    size_t device_bytes;
    size_t alignment;
};

/* The slot at which something went wrong. */
struct vt_place {
    struct vt_item item;
    size_t offset;
};

void vt_placement_init(struct vt_placement *placement, const struct vt_layouts *layouts,
                       struct vt_meter *meter);
void vt_placement_free(struct vt_placement *placement);

/* Turns the sorted extents in `blocks` into disjoint ones. `place` is set if one is at fault. */
vtfix_status vt_merge_blocks(struct vt_placement *placement, struct vt_crew *crew,
                             struct vt_place *place);

/* A device offset keeps its host address's remainder by this. An element's alignment divides both
 * the address and the length of plain data, and programs count on malloc's too. */
static inline size_t vt_extent_alignment(const struct vt_placement *placement,
                                         const struct vt_extent *extent)
{
    if (extent->layout)
        return vt_layout_by_id(placement->layouts, extent->layout)->plan->alignment;
    const uint64_t bits = extent->host | extent->bytes | VT_DEVICE_ALIGNMENT;
    return VT_MAX(bits & -bits, _Alignof(max_align_t));
}

/* The last block that starts at or before `host`, or NULL. */
const struct vt_placed *vt_block_before(const struct vt_placement *placement, uint64_t host);

/* Says that vt_block_before will soon be asked. There must be a block. */
void vt_prefetch_block(const struct vt_placement *placement, uint64_t host);

/* The block that holds these host bytes, or NULL. An empty range may lie just past its block. */
static inline const struct vt_placed *vt_find_block(const struct vt_placement *placement,
                                                    uint64_t host, uint64_t bytes)
{
    const struct vt_placed *block = vt_block_before(placement, host);
    if (!block || host > vt_extent_end(&block->extent))
        return NULL;
    return bytes <= vt_extent_end(&block->extent) - host ? block : NULL;
}

/* The place in `order` of the last block that starts at or before a device offset; else 0. */
size_t vt_rank_at(const struct vt_placement *placement, uint64_t offset);

static inline const struct vt_placed *vt_block_by_rank(const struct vt_placement *placement,
                                                       size_t rank)
{
    return &placement->blocks.items[placement->order.items[rank]];
}

/* Some or all of one block's host bytes. */
struct vt_span {
    const struct vt_placed *block;
    uint64_t begin;
    uint64_t end;
};

static inline struct vt_span vt_whole_block(const struct vt_placed *block)
{
    return (struct vt_span){block, block->extent.host, vt_extent_end(&block->extent)};
}

typedef vtfix_status (*vt_item_task)(void *context, const struct vt_item *item);

/* Runs `task` for each object that the span touches. */
vtfix_status vt_each_item(const struct vt_placement *placement, const struct vt_span *span,
                          vt_item_task task, void *context);

/* Refuses an object at `host` unless its slots are slots of what was placed there. */
vtfix_status vt_check_placed_as(const struct vt_placement *placement,
                                const struct vt_layout *layout, uint64_t host);

/* The object of a typed extent that holds the byte at `host`. */
static inline struct vt_item vt_item_at(const struct vt_layouts *layouts,
                                        const struct vt_extent *extent, uint64_t host)
{
    const struct vt_layout *layout = vt_layout_by_id(layouts, extent->layout);
    if (extent->single)
        return (struct vt_item){layout, extent->host, extent->bytes, true};
    const size_t size = layout->plan->size;
    return (struct vt_item){layout, host - (host - extent->host) % size, size, false};
}

#endif
