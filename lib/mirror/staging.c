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
    /* The plain copies that are shipped come after the staged blocks. */
    VT_TRY(VT_RESERVE(&staging->blocks, 2 * blocks->count));
    struct vt_block *plain = staging->blocks.items + blocks->count;
    uint64_t next = (uint64_t)(staging->memory = malloc(bytes));
    if (!staging->memory)
        return VT_FAIL_MEMORY();
    for (size_t i = 0; i < blocks->count; i++) {
        plain[i] = staging->blocks.items[staging->blocks.count++] = blocks->items[i];
        plain[i].type = VT_PLAIN_DATA;
        plain[i].single = false;
        vt_set_device(&staging->blocks.items[i],
                      next += (plain[i].host - next) % _Alignof(max_align_t));
        next += plain[i].bytes;
    }
    return vt_ship_plain(operation, VTFIX_HOST, plain, staging->blocks.items, blocks->count);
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
