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

/* Adds the extent unless it is there. A single object is the same whatever size it has claimed. */
vtfix_status vt_shard_add(struct vt_shard *shard, const struct vt_extent *extent, bool *added);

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

#endif
