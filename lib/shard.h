/* A set of extents that remembers the order in which they came. One thread owns each shard. */
#ifndef VT_SHARD_H
#define VT_SHARD_H

#include "kernels/translate.h"
#include "lib/extent.h"

struct vt_shard {
    vt_extents extents;
    /* Open addressing. A cell's low `bits` are an index plus one; the rest is more of the hash,
     * which spares most looks at the extents. */
    VT_VECTOR(uint32_t) cells;
    unsigned bits;
};

vtfix_status vt_shard_grow(struct vt_shard *shard);

static inline uint64_t vt_extent_hash(const struct vt_extent *extent)
{
    const uint64_t mixed = vt_hash(extent->host + (extent->single ? 0 : vt_hash(extent->bytes)));
    return vt_hash(mixed ^ mixed >> 32);
}

static inline void vt_shard_prefetch(const struct vt_shard *shard, const struct vt_extent *extent)
{
    if (shard->bits)
        __builtin_prefetch(&shard->cells.items[vt_extent_hash(extent) >> (64 - shard->bits)]);
}

/* A single object is the same whatever size it has claimed. */
static inline bool vt_same_extent(const struct vt_extent *a, const struct vt_extent *b)
{
    return a->host == b->host && a->layout == b->layout && a->single == b->single &&
           (a->single || a->bytes == b->bytes);
}

/* The extent's cell, or the empty one where it belongs. */
static inline uint32_t *vt_shard_cell(const struct vt_shard *shard, const struct vt_extent *extent,
                                      uint32_t *tag)
{
    const uint64_t hash = vt_extent_hash(extent);
    const uint32_t mask = (UINT32_C(1) << shard->bits) - 1;
    *tag = (uint32_t)hash & ~mask;
    for (size_t i = hash >> (64 - shard->bits);; i = (i + 1) & mask) {
        uint32_t *cell = &shard->cells.items[i];
        if (!*cell || ((*cell & ~mask) == *tag &&
                       vt_same_extent(&shard->extents.items[(*cell & mask) - 1], extent)))
            return cell;
    }
}

/* Adds the extent unless it is there. */
static inline vtfix_status vt_shard_add(struct vt_shard *shard, const struct vt_extent *extent,
                                        bool *added)
{
    uint32_t tag = 0;
    if (!shard->bits || shard->extents.count >> (shard->bits - 1))
        VT_TRY(vt_shard_grow(shard));
    uint32_t *cell = vt_shard_cell(shard, extent, &tag);
    *added = !*cell;
    if (!*added)
        return VTFIX_OK;
    VT_TRY(VT_PUSH(&shard->extents, *extent));
    *cell = tag | (uint32_t)shard->extents.count;
    return VTFIX_OK;
}

#endif
