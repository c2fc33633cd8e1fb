/* Finds places for all that the roots reach, in a mirror that has some already.
 *
 * Most blocks are in the index as they are. Any other goes where the mirror has room for its host
 * bytes, whatever they were before, or else into new room. What no block has taken over of the old
 * ones is given up. */
#include "lib/mirror/private.h"

enum {
    LOOK_AHEAD = 8
};

/* The pairing of all the survey's blocks with the index's. */
struct pairing {
    struct vt_operation *operation;
    struct {
        vt_block_list changed;
        vt_blocks left;
        char apart[VT_CACHE_LINE];
    } parts[VT_MOST_PARTS];
};

/* The heap gives a block's gap back with it, so one that stays alone must keep that. */
static void inherit_place(const struct vt_heap *heap, struct vt_block *block,
                          const struct vt_block *old, uint64_t device)
{
    const bool alone = old->alone && old->host == block->host && old->bytes == block->bytes &&
                       vt_gap_after(heap, old) == vt_gap_after(heap, block);
    vt_set_device(block, device);
    block->bits |= alone ? VT_ALONE_BIT : 0;
}

VT_FLATTEN static vtfix_status pair_part(void *context, size_t part)
{
    struct pairing *pairing = context;
    const struct vt_operation *operation = pairing->operation;
    const struct vt_holdings *held = &operation->mirror->held;
    const size_t count = operation->ranked_count;
    const size_t first = vt_part_start(count, part);
    const size_t end = vt_part_start(count, part + 1);
    const uint64_t begin = part ? operation->ranked[first].host : 0;
    struct vt_cursor cursor;
    const struct vt_block *old = vt_set_seek(&held->index.blocks, begin, &cursor);
    if (old && old->host < begin)
        old = vt_set_next(&cursor);
    for (size_t i = first;; i++) {
        struct vt_block *block = i < count ? &operation->ranked[i] : NULL;
        __builtin_prefetch(operation->ranked + i + VT_STREAM_AHEAD, 1);
        __builtin_prefetch(old ? old + VT_STREAM_AHEAD : NULL);
        for (; old && (!block || old->host < block->host); old = vt_set_next(&cursor))
            VT_TRY(VT_PUSH(&pairing->parts[part].left, *old));
        if (i == end || !block)
            return VTFIX_OK;
        if (!old || old->host != block->host || old->bytes != block->bytes ||
            old->type != block->type ||
            (block->alignment && !vt_suits(held->index.types, block, vt_device(old)))) {
            VT_TRY(VT_PUSH(&pairing->parts[part].changed, block));
            continue;
        }
        inherit_place(&held->heap, block, old, vt_device(old));
        old = vt_set_next(&cursor);
    }
}

/* `expected` is about how many bytes are still to be placed. */
static vtfix_status place(struct vt_operation *operation, struct vt_block *block, size_t expected)
{
    struct vt_holdings *held = &operation->mirror->held;
    const bool is_base = vt_is_base(operation->mirror);
    const struct vt_block unplaced = *block;
    struct vt_cursor cursor;
    uint64_t device = 0;
    if (!block->overlaps_nothing)
        VT_TRY(vt_find_old_room(operation, block, !is_base, &device));
    if (device) {
        inherit_place(&held->heap, block, vt_set_find(&held->index.blocks, block->host), device);
        return VTFIX_OK;
    }
    VT_TRY(vt_heap_take(&held->heap, block, vt_alignment(held->index.types, block), expected));
    if (!is_base)
        return VTFIX_OK;
    VT_EACH_BLOCK (old, &cursor, &held->index.blocks, block->host, vt_end(block)) {
        const struct vt_block part = vt_part_of(old, block->host, vt_end(block));
        if (vt_kinship(&held->index, &unplaced, old) != VT_FOREIGN)
            VT_TRY(
                VT_PUSH(&operation->moves, ((struct vt_region){vt_device(&part), part.bytes,
                                                               vt_device_at(block, part.host)})));
    }
    return VTFIX_OK;
}

static vtfix_status give_up_rest(struct vt_operation *operation, const struct vt_block *old)
{
    struct vt_cursor cursor;
    uint64_t rest = old->host;
    VT_EACH_BLOCK (block, &cursor, &operation->index->blocks, old->host, vt_end(old)) {
        if (vt_device(block) != vt_device_at(old, block->host))
            continue;
        if (rest < block->host)
            VT_TRY(vt_give_up(operation, vt_part_of(old, rest, block->host)));
        rest = vt_end(block);
    }
    return rest < vt_end(old) ? vt_give_up(operation, vt_part_of(old, rest, UINT64_MAX)) : VTFIX_OK;
}

vtfix_status vt_place_born(struct vt_operation *operation, const vt_block_list *born)
{
    size_t expected = 0;
    for (size_t i = 0; i < born->count; i++)
        expected += born->items[i]->bytes;
    for (size_t i = 0; i < born->count; i++) {
        if (i + LOOK_AHEAD < born->count && !born->items[i + LOOK_AHEAD]->overlaps_nothing)
            vt_set_prefetch(&operation->mirror->held.index.blocks,
                            born->items[i + LOOK_AHEAD]->host);
        VT_TRY(place(operation, born->items[i], expected));
        expected -= born->items[i]->bytes;
    }
    return vt_check_moves(operation);
}

vtfix_status vt_settle_rooms(struct vt_operation *operation, const vt_blocks *dead)
{
    struct vt_cursor cursor;
    VT_TRY(vt_note_new_room(operation));
    for (size_t i = 0; i < dead->count; i++) {
        if (i + LOOK_AHEAD < dead->count)
            vt_set_prefetch(operation->releases ? &operation->mirror->moved
                                                : &operation->mirror->held.orphans,
                            vt_device(&dead->items[i + LOOK_AHEAD]));
        VT_TRY(give_up_rest(operation, &dead->items[i]));
    }
    /* All is about to be overwritten, so nothing will lead to an orphan. */
    VT_EACH_BLOCK (orphan, &cursor, &operation->mirror->held.orphans, 0,
                   operation->releases ? UINT64_MAX : 0) {
        const struct vt_block block = vt_reversed(orphan);
        VT_TRY(vt_release(operation, &block));
        VT_TRY(vt_set_remove(&cursor, &operation->edits));
    }
    return VTFIX_OK;
}

static vtfix_status place_all(struct pairing *pairing)
{
    struct vt_operation *operation = pairing->operation;
    VT_TRY(vt_workers_run(&operation->workers, vt_part_count(operation->ranked_count), pair_part,
                          pairing));
    for (size_t part = 1; part < VT_MOST_PARTS; part++) {
        VT_TRY(VT_APPEND(&pairing->parts->changed, &pairing->parts[part].changed));
        VT_TRY(VT_APPEND(&pairing->parts->left, &pairing->parts[part].left));
    }
    VT_TRY(vt_place_born(operation, &pairing->parts->changed));
    return vt_settle_rooms(operation, &pairing->parts->left);
}

vtfix_status vt_place_all(struct vt_operation *operation)
{
    struct pairing pairing = {.operation = operation};
    const vtfix_status status = place_all(&pairing);
    for (size_t part = 0; part < VT_MOST_PARTS; part++) {
        VT_RELEASE(&pairing.parts[part].changed);
        VT_RELEASE(&pairing.parts[part].left);
    }
    return status;
}
