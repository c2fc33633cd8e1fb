/* Takes objects out of a mirror. The host may have freed them, so what they own is found on the
 * device. No type need be asked: a word owns a block if it points to it, and the block names that
 * word as its owner. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/batches.h"
#include "lib/mirror/pages.h"

enum {
    LOOK_AHEAD = 8
};

static vtfix_status add_owned(const vtfix_mirror *mirror, const struct vt_block *staged,
                              vt_blocks *owned)
{
    for (uint64_t slot = vt_round_up(staged->host, VT_WORD); slot + VT_WORD <= vt_end(staged);
         slot += VT_WORD) {
        const struct vt_block *block =
            vt_block_at_device(mirror, vt_load((const void *)vt_device_at(staged, slot)));
        if (block && vt_is_owner(block, slot))
            VT_TRY(VT_PUSH(owned, *block));
    }
    return VTFIX_OK;
}

/* Leaves in `dead` what they own. */
static vtfix_status remove_blocks(struct vt_operation *operation, vt_blocks *dead)
{
    const struct vt_index *index = &operation->mirror->held.index;
    const size_t count = dead->count;
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    dead->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct vt_block block = dead->items[i];
        if (i + LOOK_AHEAD < count) {
            vt_set_prefetch(&index->blocks, dead->items[i + LOOK_AHEAD].host);
            vt_set_prefetch(&operation->mirror->held.orphans,
                            vt_device(&dead->items[i + LOOK_AHEAD]));
        }
        if ((operation->mirror->met & VT_MET_UNIQUE) &&
            (vt_has_flags(index->types, &block, VT_TYPE_CALLBACKS | VT_TYPE_OWNS) ||
             vt_has_nested(index, block.host, vt_end(&block))))
            dead->items[dead->count++] = block;
        VT_TRY(vt_evict(operation, block.host, vt_end(&block)));
    }
    VT_TRY(vt_fetch(operation, dead, &staging));
    dead->count = 0;
    for (size_t i = 0; i < staging.blocks.count; i++)
        VT_TRY(add_owned(operation->mirror, &staging.blocks.items[i], dead));
    vt_sort_parts(dead);
    return VTFIX_OK;
}

vtfix_status vt_remove(struct vt_operation *operation, const void *request)
{
    VT_LOCAL_VECTOR vt_blocks dead = {0};
    VT_FREED_BY(vt_staging_free) struct vt_staging cut_pages = {0};
    VT_TRY(vt_choose(operation, request, &dead, true));
    if (dead.count)
        vt_note_relinking(operation->mirror);
    while (dead.count)
        VT_TRY(remove_blocks(operation, &dead));
    VT_TRY(vt_outdate_contents(operation->mirror));
    VT_TRY(vt_fetch_cuts(operation, &cut_pages));
    vt_record_cuts(operation, &cut_pages);
    return VTFIX_OK;
}
