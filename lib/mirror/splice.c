/* Edits the mirror's index for a call on chosen objects, which does not see who else points to a
 * block. So room is taken over only by the same type, an array that moves takes all of itself
 * along, and what is left of an old block stays in the index until the mirror collects. */
#include "lib/mirror/private.h"

/* Keeps the bytes of `old` before and after `taken`, `shift` further on the device. Pages that are
 * cut get their checksums once the call has succeeded. */
static vtfix_status keep_ends(struct vt_operation *operation, const struct vt_block *old,
                              const struct vt_block *taken, uint64_t shift)
{
    struct vt_index *index = &operation->mirror->held.index;
    const bool is_paged = vt_is_paged(index->types, old);
    const uint64_t cuts[] = {taken->host, vt_end(taken)};
    struct vt_block ends[] = {vt_part_of(old, 0, cuts[0]), vt_part_of(old, cuts[1], UINT64_MAX)};
    if (is_paged && ends[0].bytes && ends[1].bytes &&
        (cuts[0] - 1) / VT_PAGE_BYTES == cuts[1] / VT_PAGE_BYTES)
        VT_TRY(vt_add_records(index, &ends[ends[1].bytes < ends[0].bytes], index));
    for (size_t i = 0; i < 2; i++) {
        if (!ends[i].bytes)
            continue;
        if (is_paged && cuts[i] % VT_PAGE_BYTES)
            VT_TRY(VT_PUSH(&operation->cuts,
                           ((struct vt_cut){vt_page_of(old, cuts[i]),
                                            vt_record_at(index, old, cuts[i])->page})));
        if (is_paged && old->type && vt_item_at(index->types, old, cuts[i]).host != cuts[i])
            ends[i].type = VT_PLAIN_DATA;
        /* Only what a vector has let go of is known to be dead. */
        ends[i].is_vector &= taken->is_vector;
        vt_set_device(&ends[i], vt_device(&ends[i]) + shift);
        VT_TRY(vt_set_add(&index->blocks, &ends[i], &operation->edits));
    }
    return VTFIX_OK;
}

vtfix_status vt_evict(struct vt_operation *operation, uint64_t begin, uint64_t end)
{
    struct vt_index *index = &operation->mirror->held.index;
    struct vt_cursor cursor;
    for (const struct vt_block *found;
         (found = vt_set_seek(&index->blocks, begin, &cursor)) && found->host < end;) {
        const struct vt_block old = *found;
        const struct vt_block part = vt_is_paged(index->types, &old) && !index->layers
                                         ? vt_part_of(&old, begin, end)
                                         : vt_whole_objects(index, &old, begin, end);
        VT_TRY(vt_give_up(operation, part));
        VT_TRY(vt_set_remove(&cursor, &operation->edits));
        VT_TRY(vt_forget_inside(index, part.host, vt_end(&part), &operation->edits));
        VT_TRY(part.bytes == old.bytes ? VTFIX_OK : keep_ends(operation, &old, &part, 0));
        if (vt_end(&old) >= end)
            break;
    }
    return VTFIX_OK;
}

bool vt_is_settled(const struct vt_index *index, const struct vt_block *reached,
                   const struct vt_block *old)
{
    if (!old || !vt_contains(old, reached) || vt_kinship(index, reached, old) != VT_SAME ||
        !vt_suits(index->types, reached, vt_device_at(old, reached->host)))
        return false;
    if (old->bytes == reached->bytes)
        return old->type == reached->type && old->is_vector >= reached->is_vector;
    return !reached->is_vector && !old->single;
}

static bool travels_whole(const struct vt_block *block, const struct vt_block *old)
{
    return !block->is_vector && !old->single;
}

/* An array that grows is given room for more, since a move costs a pass over the mirror. */
static vtfix_status take_room(struct vt_operation *operation, const struct vt_block *block,
                              uint64_t *device, bool *alone)
{
    struct vt_holdings *held = &operation->mirror->held;
    struct vt_block room = *block;
    size_t alignment = vt_alignment(held->index.types, block);
    uint64_t end = vt_end(block);
    size_t spare = 0;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (old, &cursor, &held->index.blocks, block->host, vt_end(block)) {
        if (vt_kinship(&held->index, block, old) == VT_FOREIGN)
            continue;
        if (!block->single && old->host == block->host && !held->options.byte_limit)
            spare = vt_round_up(block->bytes / 2, VT_WORD);
        if (!travels_whole(block, old) || vt_contains(block, old))
            continue;
        alignment = VT_MAX(alignment, (size_t)VT_DEVICE_ALIGNMENT);
        room.host = VT_MIN(room.host, old->host);
        end = VT_MAX(end, vt_end(old));
    }
    if (room.host != block->host || end != vt_end(block) || spare)
        room.type = VT_PLAIN_DATA;
    room.bytes = end + spare - room.host;
    VT_TRY(vt_heap_take(&held->heap, &room, alignment, 64 * VT_MIN(room.bytes, (size_t)4096)));
    *device = vt_device_at(&room, block->host);
    *alone = room.bytes == block->bytes;
    const struct vt_block rest = vt_part_of(&room, end, UINT64_MAX);
    struct vt_block orphan = vt_reversed(&rest);
    orphan.is_mixed = false;
    return spare ? vt_set_add(&held->orphans, &orphan, &operation->edits) : VTFIX_OK;
}

/* Takes the old block at the cursor out of the way of one that is to lie at `device`. */
static vtfix_status displace(struct vt_operation *operation, const struct vt_block *block,
                             uint64_t device, struct vt_cursor *cursor, vt_regions *unsent)
{
    struct vt_index *index = &operation->mirror->held.index;
    const struct vt_block old = *vt_cursor_block(cursor);
    const enum vt_kinship kinship = vt_kinship(index, block, &old);
    const uint64_t shift = device - vt_device_at(&old, block->host);
    struct vt_block part = vt_part_of(&old, block->host, vt_end(block));
    /* An array that lies across the edge of a vector is dead, so no pointer to it is to follow. */
    const bool straddles =
        shift && block->is_vector && part.bytes < block->bytes && part.bytes < old.bytes;
    if (kinship != VT_SAME || straddles)
        VT_TRY(vt_add_region(unsent, part.host, vt_end(&part)));
    if (straddles || (shift && kinship == VT_FOREIGN))
        return vt_evict(operation, part.host, vt_end(&part));
    const struct vt_block moved = travels_whole(block, &old) ? old : part;
    if (shift) {
        VT_TRY(VT_PUSH(&operation->moves, ((struct vt_region){vt_device(&moved), moved.bytes,
                                                              vt_device(&moved) + shift})));
        operation->moves_viewed |=
            !block->is_vector || (operation->mirror->met & VT_MET_VIEW) ||
            !(vt_is_paged(index->types, &old) || vt_type_by_id(index->types, old.type)->list);
        VT_TRY(vt_give_up(operation, moved));
    }
    /* An object that has shrunk leaves nothing. */
    if (old.single && old.host < part.host)
        VT_TRY(vt_give_up(operation, vt_part_of(&old, 0, part.host)));
    if (old.single && vt_end(&part) < vt_end(&old))
        VT_TRY(vt_give_up(operation, vt_part_of(&old, vt_end(&part), UINT64_MAX)));
    VT_TRY(vt_set_remove(cursor, &operation->edits));
    if (kinship == VT_FOREIGN)
        VT_TRY(vt_forget_inside(index, part.host, vt_end(&part), &operation->edits));
    part.is_vector = block->is_vector;
    return old.single ? VTFIX_OK
                      : keep_ends(operation, &old, &part, travels_whole(block, &old) ? shift : 0);
}

vtfix_status vt_splice(struct vt_operation *operation, struct vt_block block, vt_regions *unsent)
{
    struct vt_index *index = &operation->mirror->held.index;
    struct vt_cursor cursor;
    const struct vt_block *old = vt_set_seek(&index->blocks, block.host, &cursor);
    const bool overlaps = old && old->host < vt_end(&block);
    const struct vt_block first = overlaps ? *old : (struct vt_block){0};
    const bool keeps_owner =
        first.host == block.host && vt_kinship(index, &block, &first) == VT_SAME;
    uint64_t device = 0;
    uint64_t sent = block.host;
    bool alone = false;
    if (overlaps)
        VT_TRY(vt_find_old_room(operation, &block, false, &device));
    if (!device)
        VT_TRY(take_room(operation, &block, &device, &alone));
    while (overlaps && (old = vt_set_seek(&index->blocks, sent, &cursor)) &&
           old->host < vt_end(&block) && sent < vt_end(&block)) {
        VT_TRY(vt_add_region(unsent, sent, old->host));
        sent = VT_MIN(vt_end(old), vt_end(&block));
        VT_TRY(displace(operation, &block, device, &cursor, unsent));
    }
    VT_TRY(vt_add_region(unsent, sent, vt_end(&block)));
    vt_set_device(&block, device);
    block.alone = alone;
    if (keeps_owner) {
        block.owner_low = first.owner_low;
        block.owner_high = first.owner_high;
    }
    VT_TRY(vt_add_records(index, &block, NULL));
    return vt_set_add(&index->blocks, &block, &operation->edits);
}
