#include "lib/shard.h"

enum {
    FIRST_BITS = 8,
    MAX_BITS = 31,
    LOOK_AHEAD = 16
};

vtfix_status vt_shard_grow(struct vt_shard *shard)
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
        uint32_t *cell = vt_shard_cell(shard, &extents->items[i], &tag);
        *cell = tag | (uint32_t)(i + 1);
    }
    return VTFIX_OK;
}
