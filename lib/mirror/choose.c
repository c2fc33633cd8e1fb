/* Which blocks a user's ranges stand for, and which others those own. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/batches.h"
#include "lib/mirror/links.h"

enum {
    LOOK_AHEAD = 8
};

/* A dormant block's original may be gone, so only the user's word brings it back: a range that
 * holds all of an object, or that names it by a single byte. */
static vtfix_status choose_range(const struct vt_index *index, const vtfix_range *range,
                                 size_t number, vt_blocks *chosen, bool *missed)
{
    const uint64_t begin = (uint64_t)range->host;
    const uint64_t end = begin + range->bytes;
    const size_t before = chosen->count;
    struct vt_cursor cursor;
    if (end < begin)
        return VT_FAIL(VTFIX_ERROR_SIZE, "chosen range %zu: its %zu bytes overflow", number,
                       range->bytes);
    if (!range->bytes)
        return VTFIX_OK;
    VT_EACH_BLOCK (block, &cursor, &index->blocks, begin, end) {
        const struct vt_block part = vt_whole_objects(index, block, begin, end);
        const bool named = range->bytes == 1 || (part.host >= begin && vt_end(&part) <= end);
        if (block->state == VT_LIVE || (block->state == VT_DORMANT && named))
            VT_TRY(VT_PUSH(chosen, part));
        if (vt_end(block) >= end)
            break;
    }
    if (chosen->count == before && missed)
        *missed = true;
    else if (chosen->count == before)
        return VT_FAIL(
            VTFIX_ERROR_POINTER,
            "chosen range %zu, at %p, is not in the mirror; to add a new object, sync one "
            "that points to it",
            number, range->host);
    return VTFIX_OK;
}

vtfix_status vt_choose(const vtfix_mirror *mirror, const struct vt_choice *choice,
                       vt_blocks *chosen, bool *missed)
{
    if (choice->count && !choice->ranges)
        return VT_FAIL_NULL("the array of chosen ranges");
    VT_TRY(VT_MAKE_ROOM(chosen, choice->count));
    vt_set_warm(&mirror->index.blocks, choice->count);
    for (size_t i = 0; i < choice->count; i++) {
        if (i + LOOK_AHEAD < choice->count)
            vt_set_prefetch(&mirror->index.blocks, (uint64_t)choice->ranges[i + LOOK_AHEAD].host);
        VT_TRY(choose_range(&mirror->index, &choice->ranges[i], i, chosen, missed));
    }
    return VTFIX_OK;
}

void vt_sort_parts(vt_blocks *parts)
{
    VT_SORT(parts);
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++) {
        struct vt_block *last = kept ? &parts->items[kept - 1] : NULL;
        if (last && parts->items[i].host < vt_end(last))
            last->bytes = VT_MAX(vt_end(last), vt_end(&parts->items[i])) - last->host;
        else
            parts->items[kept++] = parts->items[i];
    }
    parts->count = kept;
}

/* The host may have changed its owners already, so the device's copies are asked. No type need be:
 * a word owns a block if it points to it, and the block's link leads back to that word. */
static vtfix_status add_owned_by(struct vt_operation *operation, const struct vt_block *staged,
                                 vt_blocks *blocks, bool only_arrays)
{
    for (uint64_t slot = vt_round_up(staged->host, VT_WORD); slot + VT_WORD <= vt_end(staged);
         slot += VT_WORD) {
        const struct vt_block *block = vt_block_at_device(
            operation->mirror, vt_load((const void *)vt_device_at(staged, slot)));
        struct vt_cursor cursor;
        if (!block || block->state != VT_LIVE || vt_link(block) != slot ||
            vt_link_kind(block) < (only_arrays ? VT_LINK_ARRAY : VT_LINK_UNIQUE))
            continue;
        VT_TRY(VT_PUSH(blocks, *block));
        (void)vt_set_seek(&operation->index->blocks, block->host, &cursor);
        VT_TRY(vt_set_change_state(&cursor, VT_DORMANT, &operation->edits));
    }
    return VTFIX_OK;
}

vtfix_status vt_add_owned(struct vt_operation *operation, vt_blocks *blocks, bool only_arrays)
{
    const uint32_t flags =
        VT_TYPE_CALLBACKS | VT_TYPE_OWNS_ARRAYS | (only_arrays ? 0 : VT_TYPE_OWNS_OBJECTS);
    vtfix_status status = VTFIX_OK;
    vt_blocks owners = {0};
    for (size_t done = 0;
         (operation->mirror->met & VT_MET_UNIQUE) && done < blocks->count && !status;) {
        for (owners.count = 0; done < blocks->count && !status; done++) {
            const struct vt_block *block = &blocks->items[done];
            if ((block->type &&
                 (vt_type_by_id(operation->index->types, block->type)->flags & flags)) ||
                vt_has_nested(operation->index, block->host, vt_end(block)))
                status = VT_PUSH(&owners, *block);
        }
        struct vt_staging staging = {0};
        vt_sort_parts(&owners);
        if (!status && owners.count)
            status = vt_fetch(operation, &owners, &staging);
        for (size_t i = 0; i < staging.blocks.count && !status; i++)
            status = add_owned_by(operation, &staging.blocks.items[i], blocks, only_arrays);
        vt_staging_free(&staging);
    }
    VT_RELEASE(&owners);
    return status;
}
