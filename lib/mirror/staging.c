/* Fetches the device's bytes of some blocks into host memory. */
#include "lib/mirror/batches.h"

vtfix_status vt_fetch(struct vt_operation *operation, const vt_blocks *blocks,
                      struct vt_staging *staging)
{
    size_t bytes = 1;
    if (!blocks->count)
        return VTFIX_OK;
    for (size_t i = 0; i < blocks->count; i++)
        bytes += blocks->items[i].bytes + _Alignof(max_align_t);
    VT_TRY(VT_APPEND(&staging->blocks, blocks));
    uint64_t next = (uint64_t)(staging->memory = malloc(bytes));
    if (!staging->memory)
        return VT_FAIL_MEMORY();
    for (size_t i = 0; i < blocks->count; i++) {
        next += (blocks->items[i].host - next) % _Alignof(max_align_t);
        vt_set_device(&staging->blocks.items[i], next);
        next += blocks->items[i].bytes;
    }
    return vt_ship_plain(operation, VTFIX_HOST, blocks->items, staging->blocks.items,
                         blocks->count);
}

void vt_staging_free(struct vt_staging *staging)
{
    VT_RELEASE(&staging->blocks);
    free(staging->memory);
    staging->memory = NULL;
}

char *vt_staged(const struct vt_staging *staging, uint64_t host)
{
    const size_t after = VT_COUNT_UP_TO(&staging->blocks, host);
    const struct vt_block *block = after ? &staging->blocks.items[after - 1] : NULL;
    return block && host < vt_end(block) ? (char *)vt_device_at(block, host) : NULL;
}
