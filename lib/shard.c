#include "lib/shard.h"

enum {
    FIRST_BITS = 8,
    MAX_BITS = 31,
    LOOK_AHEAD = 16
};

static bool are_same(const struct vt_extent *a, const struct vt_extent *b)
{
    return a->host == b->host && a->layout == b->layout && a->single == b->single &&
           (a->single || a->bytes == b->bytes);
}

/* The extent's cell, or the empty one where it belongs. */
static inline uint32_t *find_cell(const struct vt_shard *shard, const struct vt_extent *extent,
                                  uint32_t *tag)
{
    const uint64_t hash = vt_extent_hash(extent);
    const uint32_t mask = (UINT32_C(1) << shard->bits) - 1;
    *tag = (uint32_t)hash & ~mask;
    for (size_t i = hash >> (64 - shard->bits);; i = (i + 1) & mask) {
        uint32_t *cell = &shard->cells.items[i];
        if (!*cell || ((*cell & ~mask) == *tag &&
                       are_same(&shard->extents.items[(*cell & mask) - 1], extent)))
            return cell;
    }
}

static vtfix_status grow(struct vt_shard *shard)
{
    const unsigned bits = shard->bits ? shard->bits + 1 : FIRST_BITS;
    if (bits > MAX_BITS)
        return VT_FAIL(VTFIX_ERROR_SIZE, "the graph has too many objects");
    VT_TRY(VT_RESERVE(&shard->cells, (size_t)1 << bits));
    memset(shard->cells.items, 0, shard->cells.storage.bytes);
    shard->bits = bits;
    const vt_extents *extents = &shard->extents;
    for (size_t i = 0; i < extents->count; i++) {
        uint32_t tag = 0;
        if (i + LOOK_AHEAD < extents->count)
            vt_shard_prefetch(shard, &extents->items[i + LOOK_AHEAD]);
        uint32_t *cell = find_cell(shard, &extents->items[i], &tag);
        *cell = tag | (uint32_t)(i + 1);
    }
    return VTFIX_OK;
}

vtfix_status vt_shard_add(struct vt_shard *shard, const struct vt_extent *extent, bool *added)
{
    uint32_t tag = 0;
    if (!shard->bits || shard->extents.count >> (shard->bits - 1))
        VT_TRY(grow(shard));
    uint32_t *cell = find_cell(shard, extent, &tag);
    *added = !*cell;
    if (!*added)
        return VTFIX_OK;
    VT_TRY(VT_PUSH(&shard->extents, *extent));
    *cell = tag | (uint32_t)shard->extents.count;
    return VTFIX_OK;
}
