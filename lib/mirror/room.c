/* Which room a block may keep, and what becomes of the room that none does. */
#include "lib/mirror/private.h"

enum {
    LOOK_AHEAD = 8
};

enum vt_kinship vt_kinship(const struct vt_index *index, const struct vt_block *reached,
                           const struct vt_block *old)
{
    const struct vt_types *types = index->types;
    const bool is_alike = reached->host == old->host && reached->type == old->type;
    if (reached->is_vector && old->is_vector && !is_alike)
        return VT_FOREIGN;
    if (vt_in_step(types, reached, old) || (is_alike && reached->single && old->single) ||
        (vt_is_data(types, reached) && vt_is_paged(types, old)))
        return VT_SAME;
    const bool is_owned = old->is_vector || !vt_is_owner(old, 0);
    if (vt_contains(reached, old) && (reached->bytes > old->bytes || reached->type > old->type) &&
        !is_owned && vt_looks_like_member(types, reached, old))
        return VT_HOLDER;
    if (!vt_contains(old, reached))
        return vt_contains(reached, old) && vt_has_nested(index, old->host, vt_end(old)) &&
                       !reached->type
                   ? VT_HOLDER
                   : VT_FOREIGN;
    bool is_member = !reached->is_vector && vt_may_be_member(types, old, reached);
    if (vt_is_data(types, reached)) {
        is_member |= old->is_mixed;
    } else if (!is_member) {
        const struct vt_item first = vt_item_at(types, reached, reached->host);
        const struct vt_block nested = vt_find_nested(index, &first);
        is_member = vt_contains(&nested, reached);
    }
    return is_member ? VT_MEMBER : VT_FOREIGN;
}

bool vt_suits(const struct vt_types *types, const struct vt_block *unplaced, uint64_t device)
{
    const size_t alignment =
        unplaced->type ? vt_alignment(types, unplaced) : vt_data_alignment(types, unplaced->bytes);
    return ((device - unplaced->host) & (alignment - 1)) == 0;
}

/* An array that has shrunk, or was given room to grow, is followed by an orphan. */
static vtfix_status take_spare_room(struct vt_operation *operation, const struct vt_block *block,
                                    uint64_t covered, bool is_unseen, uint64_t *device)
{
    struct vt_block_set *orphans = &operation->mirror->held.orphans;
    const uint64_t begin = *device + covered;
    const uint64_t end = *device + block->bytes;
    for (uint64_t at = begin; at < end;) {
        const struct vt_block *spare = vt_set_find(orphans, at);
        if (!spare || vt_device_at(spare, at) != block->host + (at - *device) ||
            (!is_unseen && (block->single || spare->single || spare->is_mixed ||
                            (spare->type && spare->type != block->type)))) {
            *device = 0;
            return VTFIX_OK;
        }
        at = vt_end(spare);
    }
    struct vt_block spare = vt_part_of(block, block->host + covered, UINT64_MAX);
    vt_set_device(&spare, begin);
    VT_TRY(VT_PUSH(&operation->mirror->held.heap.reclaimed, spare));
    /* What is left of the last may start within an object. */
    struct vt_cursor cursor;
    struct vt_block rest = *vt_set_seek(orphans, end - 1, &cursor);
    VT_TRY(vt_set_remove(&cursor, &operation->edits));
    VT_TRY(vt_set_carve(orphans, begin, end, NULL, &operation->edits));
    if (vt_end(&rest) == end)
        return VTFIX_OK;
    rest = vt_part_of(&rest, end, UINT64_MAX);
    if (rest.type != block->type || rest.single || block->single) {
        rest.is_mixed |= vt_has_flags(operation->index->types, &rest, VT_TYPE_POINTERS);
        rest.type = rest.single = 0;
    }
    return vt_set_add(orphans, &rest, &operation->edits);
}

vtfix_status vt_find_old_room(struct vt_operation *operation, const struct vt_block *block,
                              bool is_unseen, uint64_t *device)
{
    const struct vt_index *index = &operation->mirror->held.index;
    const uint64_t covered = vt_set_covers(&index->blocks, block->host, block->bytes);
    struct vt_cursor cursor;
    *device = covered ? vt_device_at(vt_set_find(&index->blocks, block->host), block->host) : 0;
    VT_EACH_BLOCK (old, &cursor, &index->blocks, block->host, vt_end(block))
        if (old->host >= block->host + covered ||
            (!is_unseen && !vt_in_step(index->types, block, old) &&
             vt_kinship(index, block, old) == VT_FOREIGN))
            *device = 0;
    if (!vt_suits(index->types, block, *device))
        *device = 0;
    return *device && covered < block->bytes
               ? take_spare_room(operation, block, covered, is_unseen, device)
               : VTFIX_OK;
}

vtfix_status vt_release(struct vt_operation *operation, const struct vt_block *block)
{
    vtfix_mirror *mirror = operation->mirror;
    VT_TRY(vt_set_carve(&mirror->moved, vt_device(block), vt_device_at(block, vt_end(block)), NULL,
                        &operation->edits));
    return vt_heap_release(&mirror->held.heap, block);
}

vtfix_status vt_give_up(struct vt_operation *operation, struct vt_block part)
{
    vtfix_mirror *mirror = operation->mirror;
    const struct vt_index *index = &mirror->held.index;
    if (operation->releases)
        return vt_release(operation, &part);
    const struct vt_block *old = part.alone ? NULL : vt_set_find(&index->blocks, part.host);
    const struct vt_block whole =
        old ? vt_whole_objects(index, old, part.host, vt_end(&part)) : part;
    part.is_mixed = vt_has_nested(index, part.host, vt_end(&part));
    if (whole.bytes != part.bytes) {
        part.is_mixed |= vt_has_flags(index->types, &part, VT_TYPE_POINTERS);
        part.alone = part.single = false;
        part.type = VT_PLAIN_DATA;
    }
    /* Removing saves memory sooner. */
    mirror->garbage.new_bytes += part.bytes;
    mirror->garbage.may_exist = true;
    const struct vt_block orphan = vt_reversed(&part);
    return vt_set_add(&mirror->held.orphans, &orphan, &operation->edits);
}

vtfix_status vt_note_new_room(struct vt_operation *operation)
{
    vtfix_mirror *mirror = operation->mirror;
    const vt_blocks *taken = &mirror->held.heap.taken;
    for (size_t i = 0; i < taken->count; i++) {
        const struct vt_block moved = vt_reversed(&taken->items[i]);
        if (i + LOOK_AHEAD < taken->count)
            vt_set_prefetch(&mirror->moved, vt_device(&taken->items[i + LOOK_AHEAD]));
        mirror->garbage.new_bytes += moved.bytes;
        VT_TRY(vt_set_add(&mirror->moved, &moved, &operation->edits));
    }
    return VTFIX_OK;
}
