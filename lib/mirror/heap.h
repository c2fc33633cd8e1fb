/* A mirror's device memory: segments, and the free room in them. */
#ifndef VT_HEAP_H
#define VT_HEAP_H

#include "lib/index/index.h"
#include "lib/registry/registry.h"

struct vt_segment {
    uint64_t device;
    size_t bytes;
    void *allocation;
};

enum {
    VT_BINS = 256
};

struct vt_free_room {
    uint64_t begin;
    uint64_t end;
};

struct vt_free_rooms {
    uint64_t filled[VT_BINS / 64];
    VT_VECTOR(struct vt_free_room) bins[VT_BINS];
};

struct vt_heap {
    vtfix_registry *registry;
    const vtfix_mirror_options *options;
    /* What is in use, with the call's three lists. The orphans are reversed. */
    const struct vt_block_set *blocks;
    const struct vt_block_set *orphans;
    /* Every block is followed by a byte that no block has, so that its end is no other's start. */
    bool has_gaps;
    bool has_older_blocks;                 /* which came before that rule, and may have no gap */
    VT_VECTOR(struct vt_segment) segments; /* by address */
    size_t bytes;

    struct vt_free_rooms *free;
    size_t free_bytes;
    size_t unswept_bytes;
    /* By the call in hand. */
    vt_blocks taken;
    vt_blocks released;
    vt_blocks reclaimed; /* from the orphans */
    bool ran_out;        /* of device memory, or of the byte limit */
    bool is_clearing;    /* so a segment is not freed before `clearing_stream` is done */
    vtfix_stream clearing_stream;
    bool grew;
};

/* Plain data and vectors always have their gaps. */
static inline size_t vt_gap_after(const struct vt_heap *heap, const struct vt_block *block)
{
    return heap->has_gaps || !block->type || block->is_vector;
}

/* From now on, gives every block a gap. */
void vt_heap_keep_gaps(struct vt_heap *heap);

/* Device memory that does not come from the user's allocator, in the mirror's stream if it has one.
 */
vtfix_status vt_allocate_own(const struct vt_heap *heap, size_t bytes, void **memory);
void vt_release_own(const struct vt_heap *heap, void *memory);

/* A segment whose room the caller hands out. */
vtfix_status vt_add_segment(struct vt_heap *heap, size_t bytes, size_t alignment, uint64_t *device);

/* Downloads read across gaps, which compute-sanitizer reports unless they have been written. These
 * start to zero room: in the stream that will fill it, or in that of a graph's uploads. */
vtfix_status vt_clear_room(struct vt_heap *heap, uint64_t device, size_t bytes,
                           vtfix_stream stream);
vtfix_status vt_clear_segment(struct vt_heap *heap, uint64_t device, size_t bytes);

/* Takes back the segment that starts at `device`. */
void vt_remove_segment(struct vt_heap *heap, uint64_t device);

/* NULL unless the heap has this byte. */
const struct vt_segment *vt_segment_at(const struct vt_heap *heap, uint64_t device);

/* Gives a block a place. `expected` is about how many bytes the call has still to place. */
vtfix_status vt_heap_take(struct vt_heap *heap, struct vt_block *block, size_t alignment,
                          size_t expected);

/* The room stays in use until the call has succeeded. */
static inline vtfix_status vt_heap_release(struct vt_heap *heap, const struct vt_block *block)
{
    return VT_PUSH(&heap->released, *block);
}

/* Ends a call, once `blocks` is as it will stay. */
void vt_heap_settle(struct vt_heap *heap, bool succeeded);

/* Between calls: joins the free room, and frees the segments that are empty. */
void vt_heap_pack(struct vt_heap *heap);

size_t vt_heap_host_bytes(const struct vt_heap *heap);

/* Unless `entered`, the device's memory is gone already. */
void vt_heap_free(struct vt_heap *heap, bool entered);

#endif
