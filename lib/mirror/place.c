/* Finds places for a survey's blocks in a mirror that has some already.
 *
 * A block goes where the mirror has room for its host bytes, whatever they were before, and else,
 * in a sync, into new room. The index then says what the block is now. What is left of the old
 * blocks is released by a sync. An update keeps it: dormant, or as spare if something else has
 * taken a part of it, since then its memory has most likely been used again. */
#include "lib/graph/trace.h"
#include "lib/mirror/links.h"
#include "lib/mirror/mirror.h"

enum {
    LOOK_AHEAD = 8
};

/* The pairing of all the survey's blocks with the index's. Most are the same on both sides. */
struct pairing {
    struct vt_operation *operation;
    struct {
        VT_VECTOR(struct vt_block *) changed;
        vt_blocks left;
        char apart[VT_CACHE_LINE];
    } parts[VT_MOST_PARTS];
};

/* An update cannot choose, so it insists only on what a type asks for, or elements may. */
static bool suits(const struct vt_operation *operation, const struct vt_block *block,
                  uint64_t device)
{
    size_t alignment = vt_alignment(operation->index->types, block);
    if (!block->type)
        alignment = _Alignof(max_align_t);
    while (!block->type && !operation->grows && !block->alone && alignment > 1 &&
           (!(operation->survey.met & VT_MET_ELEMENTS * alignment) ||
            (block->host | block->bytes) % alignment))
        alignment /= 2;

    return ((device - block->host) & (alignment - 1)) == 0;
}

VT_FLATTEN static vtfix_status pair_part(void *context, size_t part)
{
    struct pairing *pairing = context;
    const struct vt_operation *operation = pairing->operation;
    const size_t count = operation->ranked_count;
    const size_t first = vt_part_start(count, part);
    const size_t end = vt_part_start(count, part + 1);
    const uint64_t begin = part ? operation->ranked[first].host : 0;
    struct vt_cursor cursor;
    const struct vt_block *old = vt_set_seek(&operation->mirror->index.blocks, begin, &cursor);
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
            old->type != block->type || old->state == VT_SPARE ||
            (block->device_low && !suits(operation, block, vt_device(old)))) {
            VT_TRY(VT_PUSH(&pairing->parts[part].changed, block));
            continue;
        }
        vt_set_device(block, vt_device(old));
        block->bits = (block->bits & ~VT_ALONE_BIT) | (old->bits & VT_ALONE_BIT);
        old = vt_set_next(&cursor);
    }
}

typedef vtfix_status (*change_task)(struct vt_operation *operation, struct vt_block *block,
                                    size_t expected);

/* Runs `task` for each block that the index does not have as it is. */
static vtfix_status pair(struct pairing *pairing, change_task task)
{
    struct vt_operation *operation = pairing->operation;
    VT_TRY(vt_workers_run(&operation->workers, vt_part_count(operation->ranked_count), pair_part,
                          pairing));
    size_t expected = 0;
    for (size_t part = 0; part < VT_MOST_PARTS; part++)
        for (size_t i = 0; i < pairing->parts[part].changed.count; i++)
            expected += pairing->parts[part].changed.items[i]->bytes;
    for (size_t part = 0; part < VT_MOST_PARTS; part++) {
        for (size_t i = 0; i < pairing->parts[part].changed.count; i++) {
            if (i + LOOK_AHEAD < pairing->parts[part].changed.count)
                __builtin_prefetch(pairing->parts[part].changed.items[i + LOOK_AHEAD]);
            if (i + LOOK_AHEAD / 2 < pairing->parts[part].changed.count)
                vt_set_prefetch(&operation->mirror->index.blocks,
                                pairing->parts[part].changed.items[i + LOOK_AHEAD / 2]->host);
            VT_TRY(task(operation, pairing->parts[part].changed.items[i], expected));
            expected -= pairing->parts[part].changed.items[i]->bytes;
        }
    }
    return VTFIX_OK;
}

static void pairing_free(struct pairing *pairing)
{
    for (size_t part = 0; part < VT_MOST_PARTS; part++) {
        VT_RELEASE(&pairing->parts[part].changed);
        VT_RELEASE(&pairing->parts[part].left);
    }
}

static vtfix_status fail_at_block(struct vt_operation *operation, const struct vt_block *block,
                                  vtfix_status status)
{
    if (!block->type)
        return VT_FAIL(status, "data at %p: %s", (void *)block->host, vtfix_last_error());
    const struct vt_item item = vt_item_at(operation->index->types, block, block->host);
    return vt_fail_at(&operation->graph, &item, VT_NO_OFFSET, status);
}

static vtfix_status check_fit(struct vt_operation *operation, const struct vt_block *block)
{
    const struct vt_index *index = &operation->mirror->index;
    const struct vt_type *type = vt_type_by_id(index->types, block->type);
    return vt_fits(index, type, block->host)
               ? VTFIX_OK
               : fail_at_block(operation, block, vt_fail_misfit(type, block->host));
}

static vtfix_status fail_without_room(struct vt_operation *operation, const struct vt_block *block,
                                      uint64_t covered)
{
    if (covered < block->bytes)
        return vt_retrace(&operation->graph,
                          vt_fail_leaving(block->host, block->bytes, covered != 0));
    return fail_at_block(operation, block,
                         VT_FAIL(VTFIX_ERROR_POINTER,
                                 "the mirror has room for these bytes only at an address that is "
                                 "misaligned for them; only a sync makes room"));
}

/* The block's old place, or 0. `covered` is how many of its bytes have room there. */
static uint64_t old_place(const struct vt_operation *operation, const struct vt_block *block,
                          const struct vt_block *old, uint64_t *covered)
{
    *covered = old && old->host <= block->host ? vt_set_covers(&operation->mirror->index.blocks,
                                                               block->host, block->bytes, VT_SPARE)
                                               : 0;
    const uint64_t device = old && *covered == block->bytes ? vt_device_at(old, block->host) : 0;
    /* Objects that are not chosen may point into data that is only sent again. */
    const bool is_pinned = device && operation->graph.seed_count && !block->type && !old->type &&
                           old->host == block->host && vt_is_owned_array(old);
    return device && (is_pinned || suits(operation, block, device)) ? device : 0;
}

/* Lets the blocks that got new room be found by their device addresses. */
static vtfix_status note_moves(struct vt_operation *operation)
{
    struct vt_block_set *set = &operation->mirror->moved;
    const vt_blocks *taken = &operation->mirror->heap.taken;
    VT_TRY(taken->count ? VT_MAKE_ROOM(&operation->edits, taken->count) : VTFIX_OK);
    vt_set_warm(set, taken->count);
    for (size_t i = 0; i < taken->count; i++) {
        struct vt_block moved = {.host = vt_device(&taken->items[i]),
                                 .bits = taken->items[i].bytes};
        struct vt_cursor cursor;
        vt_set_device(&moved, taken->items[i].host);
        if (i + LOOK_AHEAD < taken->count)
            vt_set_prefetch(set, vt_device(&taken->items[i + LOOK_AHEAD]));
        struct vt_block *known = vt_set_seek(set, moved.host, &cursor);
        if (known && known->host == moved.host && known->bytes == moved.bytes) {
            *known = moved;
            continue;
        }
        if (known && known->host < vt_end(&moved))
            VT_TRY(vt_set_carve(set, moved.host, vt_end(&moved), NULL, &operation->edits));
        VT_TRY(vt_set_add(set, &moved, &operation->edits));
    }
    return VTFIX_OK;
}

/* `old` is the first block of the index that ends after this one's start. */
static vtfix_status give_place(struct vt_operation *operation, struct vt_block *block,
                               const struct vt_block *old, size_t expected)
{
    uint64_t covered = 0;
    const uint64_t device = old_place(operation, block, old, &covered);
    if (!device)
        return operation->grows
                   ? vt_heap_take(&operation->mirror->heap, block,
                                  vt_alignment(operation->index->types, block), expected)
                   : fail_without_room(operation, block, covered);
    block->alone = old->alone && old->host == block->host && old->bytes == block->bytes &&
                   !old->type == !block->type;
    vt_set_device(block, device);
    return VTFIX_OK;
}

static bool shares_room(const struct vt_block *block, const struct vt_block *old)
{
    return vt_device(block) == vt_device_at(old, block->host);
}

/* Deals with the bytes of `old` that no block of the operation's index has taken over. With `stays`
 * they remain live, if what took the rest is in step with them. */
static vtfix_status retire(struct vt_operation *operation, const struct vt_block *old, bool stays)
{
    struct vt_index *index = operation->index;
    struct vt_index *before = &operation->mirror->index;
    vt_edits *edits = index == before ? &operation->edits : NULL;
    struct vt_cursor cursor;
    bool in_step = true;
    VT_EACH_BLOCK (block, &cursor, &index->blocks, old->host, vt_end(old))
        in_step = in_step && shares_room(block, old) && vt_in_step(index->types, block, old);
    stays = stays && in_step;

    for (uint64_t at = old->host, resume; at < vt_end(old); at = resume) {
        const struct vt_block *next = vt_set_seek(&index->blocks, at, &cursor);
        while (next && next->host < vt_end(old) && !shares_room(next, old))
            next = vt_set_next(&cursor);
        const bool taken = next && next->host < vt_end(old);
        struct vt_block rest = vt_part_of(old, at, taken ? VT_MAX(next->host, at) : UINT64_MAX);
        resume = taken ? vt_end(next) : vt_end(old);
        if (!rest.bytes)
            continue;
        if (!stays)
            rest.state = in_step ? VT_MAX(old->state, VT_DORMANT) : VT_SPARE;
        /* A whole block keeps its owner, with which a download may bring it back. */
        if (!stays && rest.bytes != old->bytes)
            vt_set_link(&rest, VT_LINK_NONE, 0);
        const bool released = operation->grows && !stays;
        if (edits && released)
            VT_TRY(vt_forget_inside(index, rest.host, vt_end(&rest), edits));
        if (released) {
            VT_TRY(vt_heap_release(&operation->mirror->heap, &rest));
            continue;
        }
        if (!edits)
            VT_TRY(vt_copy_inside(index, before, rest.host, vt_end(&rest), NULL));
        if (!in_step) {
            VT_TRY(vt_nest(index, vt_whole_objects(before, old, rest.host, vt_end(&rest)), edits));
            rest.type = rest.single = 0;
        }
        VT_TRY(vt_set_add(&index->blocks, &rest, edits));
    }
    return VTFIX_OK;
}

/* ---- All that the roots reach ---- */

/* Bytes that are still data, and now an object too, are more likely a mistaken pointer than memory
 * that was used again. So an update refuses that, and a sync takes it. */
static vtfix_status check_nested(void *context, const struct vt_block *nested)
{
    struct vt_operation *operation = context;
    const struct vt_block *old = vt_set_find(&operation->mirror->index.blocks, nested->host);
    const struct vt_block *block = vt_set_find(&operation->index->blocks, nested->host);
    return old && block && old->state == VT_LIVE && old->type == block->type &&
                   old->bytes == block->bytes
               ? check_fit(operation, nested)
               : VTFIX_OK;
}

static vtfix_status place_changed(struct vt_operation *operation, struct vt_block *block,
                                  size_t expected)
{
    struct vt_cursor cursor;
    const struct vt_block *old =
        vt_set_seek(&operation->mirror->index.blocks, block->host, &cursor);
    if (!operation->grows && block->alone && block->type && old && !old->type &&
        old->state == VT_LIVE && old->host == block->host && old->bytes == block->bytes)
        VT_TRY(check_fit(operation, block));
    return give_place(operation, block, old, expected);
}

static vtfix_status place_all(struct pairing *pairing)
{
    struct vt_operation *operation = pairing->operation;
    VT_TRY(pair(pairing, place_changed));
    VT_TRY(note_moves(operation));
    operation->index = &operation->survey.index;
    VT_TRY(vt_set_load(&operation->index->blocks, &operation->survey.blocks));
    if (!operation->grows)
        VT_TRY(vt_each_nested(operation->index, 0, UINT64_MAX, check_nested, operation));
    for (size_t part = 0; part < VT_MOST_PARTS; part++)
        for (size_t i = 0; i < pairing->parts[part].left.count; i++)
            VT_TRY(retire(operation, &pairing->parts[part].left.items[i], false));
    return VTFIX_OK;
}

vtfix_status vt_place_all(struct vt_operation *operation)
{
    struct pairing pairing = {.operation = operation};
    const vtfix_status status = place_all(&pairing);
    pairing_free(&pairing);
    return status;
}

/* Whether these bytes have a part of a slot of an object that they do not hold whole. */
static bool cuts_slot(const struct vt_types *types, const struct vt_block *old,
                      const struct vt_block *bytes)
{
    const struct vt_block part = vt_part_of(old, bytes->host, vt_end(bytes));
    bool cuts = false;
    for (int side = 0; side < 2; side++) {
        const struct vt_item item = vt_item_at(types, old, side ? vt_end(&part) - 1 : part.host);
        const uint64_t begin = VT_MAX(item.host, part.host);
        const uint64_t end = VT_MIN(item.host + item.bytes, vt_end(&part));
        const struct vt_slot *slot = vt_slot_in(item.type, begin - item.host, end - begin);
        cuts |= end - begin < item.bytes && slot && slot->kind != VTFIX_SLOT_PLAIN;
    }
    return cuts;
}

/* The device's bytes can come back only as what they stand for. */
static vtfix_status find_changed(struct vt_operation *operation, struct vt_block *block,
                                 size_t expected)
{
    struct vt_index *index = operation->index;
    const uint64_t covered = vt_set_covers(&index->blocks, block->host, block->bytes, VT_SPARE);
    struct vt_cursor cursor;
    (void)expected;
    if (covered < block->bytes)
        return fail_without_room(operation, block, covered);
    VT_EACH_BLOCK (old, &cursor, &index->blocks, block->host, vt_end(block)) {
        if (old->host <= block->host)
            vt_set_device(block, vt_device_at(old, block->host));
        if (vt_in_step(index->types, block, old) ||
            (old->type == block->type && old->host == block->host))
            continue;
        if (block->type)
            VT_TRY(check_fit(operation, block));
        else if (cuts_slot(index->types, old, block))
            return fail_at_block(operation, block,
                                 VT_FAIL(VTFIX_ERROR_OBJECT,
                                         "those bytes were mirrored as something else; update the "
                                         "mirror before a download"));
        VT_TRY(vt_nest(index, *old, &operation->edits));
    }
    return VTFIX_OK;
}

vtfix_status vt_find_places(struct vt_operation *operation)
{
    struct pairing pairing = {.operation = operation};
    const vtfix_status status = pair(&pairing, find_changed);
    pairing_free(&pairing);
    return status;
}

/* ---- Chosen objects, and what they reach ---- */

static bool stays_as_it_is(const struct vt_types *types, const struct vt_block *block,
                           const struct vt_block *old)
{
    if (!old || old->state != VT_LIVE || old->host > block->host || vt_end(old) < vt_end(block))
        return false;
    const bool resized = old->single && old->host == block->host && old->type == block->type;
    return vt_in_step(types, block, old) || !(resized || (old->type && vt_is_owned_array(old)));
}

/* Objects that are not sent may point to a live block, so it may only be an array that grows. One
 * that has an owner must have been freed by it, if something else lies there now. */
static vtfix_status check_replaceable(struct vt_operation *operation, const struct vt_block *block,
                                      const struct vt_block *old)
{
    const bool same_start = old->host == block->host && old->type == block->type;
    if (old->state != VT_LIVE || vt_is_owned_array(old) ||
        (shares_room(block, old) ? same_start || vt_in_step(operation->index->types, block, old)
                                 : same_start && !old->single && old->bytes <= block->bytes))
        return VTFIX_OK;
    return fail_at_block(operation, block,
                         VT_FAIL(VTFIX_ERROR_OBJECT,
                                 "it has grown, or overlaps bytes at %p that were mirrored as "
                                 "something else; remove that first, or sync the whole mirror",
                                 (void *)old->host));
}

static vtfix_status replace(struct vt_operation *operation, const struct vt_block *block,
                            vt_blocks *replaced)
{
    struct vt_index *index = operation->index;
    struct vt_cursor cursor;
    replaced->count = 0;
    for (const struct vt_block *old;
         (old = vt_set_seek(&index->blocks, block->host, &cursor)) && old->host < vt_end(block);) {
        const struct vt_block part = vt_part_of(old, block->host, vt_end(block));
        VT_TRY(check_replaceable(operation, block, old));
        /* Objects inside an array that is only sent again are still there. */
        const bool same = (old->state == VT_LIVE || vt_is_owned_array(old)) &&
                          shares_room(block, old) && vt_in_step(index->types, block, old);
        if (!same)
            VT_TRY(vt_forget_inside(index, part.host, vt_end(&part), &operation->edits));
        VT_TRY(VT_PUSH(replaced, *old));
        VT_TRY(vt_set_remove(&cursor, &operation->edits));
    }
    VT_TRY(vt_set_add(&index->blocks, block, &operation->edits));
    for (size_t i = 0; i < replaced->count; i++) {
        const struct vt_block *old = &replaced->items[i];
        VT_TRY(retire(operation, old, old->state == VT_LIVE && !vt_is_owned_array(old)));
    }
    return VTFIX_OK;
}

static vtfix_status place_some(struct vt_operation *operation, vt_blocks *replaced)
{
    struct vt_index *index = operation->index;
    size_t expected = 0;
    for (size_t i = 0; i < operation->ranked_count; i++)
        expected += operation->ranked[i].bytes;
    for (size_t i = 0; i < operation->ranked_count; expected -= operation->ranked[i++].bytes) {
        struct vt_block *block = &operation->ranked[i];
        struct vt_cursor cursor;
        if (i + LOOK_AHEAD < operation->ranked_count)
            vt_set_prefetch(&index->blocks, block[LOOK_AHEAD].host);
        const struct vt_block *old = vt_set_seek(&index->blocks, block->host, &cursor);
        if (stays_as_it_is(index->types, block, old)) {
            vt_set_device(block, vt_device_at(old, block->host));
            if (block->type != old->type)
                VT_TRY(vt_nest(index, *block, &operation->edits));
            continue;
        }
        const bool overlaps = old && old->host < vt_end(block);
        VT_TRY(give_place(operation, block, old, VT_MIN(expected, 64 * block->bytes)));
        VT_TRY(overlaps ? replace(operation, block, replaced)
                        : vt_set_add(&index->blocks, block, &operation->edits));
    }
    VT_TRY(note_moves(operation));
    return vt_copy_inside(index, &operation->survey.index, 0, UINT64_MAX, &operation->edits);
}

vtfix_status vt_place_some(struct vt_operation *operation)
{
    vt_blocks replaced = {0};
    const vtfix_status status = place_some(operation, &replaced);
    VT_RELEASE(&replaced);
    return status;
}

vtfix_status vt_release_bytes(struct vt_operation *operation, uint64_t begin, uint64_t end,
                              enum vt_block_state best)
{
    struct vt_index *index = operation->index;
    struct vt_cursor cursor;
    for (const struct vt_block *old;
         begin < end && (old = vt_set_seek(&index->blocks, begin, &cursor)) && old->host < end;) {
        const struct vt_block part = vt_part_of(old, begin, end);
        begin = vt_end(&part);
        if (old->state < best)
            continue;
        VT_TRY(vt_heap_release(&operation->mirror->heap, &part));
        VT_TRY(part.bytes == old->bytes
                   ? vt_set_remove(&cursor, &operation->edits)
                   : vt_set_carve(&index->blocks, part.host, begin, NULL, &operation->edits));
        VT_TRY(vt_forget_inside(index, part.host, begin, &operation->edits));
    }
    return VTFIX_OK;
}
