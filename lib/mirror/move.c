/* Mends the device's pointers in objects that a call does not send: those into an array that has
 * moved, and those to an object that another has replaced at the same host address. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/batches.h"
#include "lib/mirror/changes.h"
#include "lib/mirror/pointers.h"

struct mender {
    struct vt_visitor visitor;
    struct vt_operation *operation;
    struct vt_patch end;           /* the last end pointer that was mended */
    const struct vt_block *placed; /* the part that the visitor's item lies in */
    const struct vt_block *staged; /* the same, as the device has it */
};

struct follower {
    struct mender mender;
    struct vt_changes *changes;
    const vt_blocks *rooms;
    const struct vt_sighting *word; /* that may be a pointer */
    uint64_t host;                  /* of its object */
};

/* Other orphans may be the spare room of an array that ends there. */
static bool starts_object(const vtfix_mirror *mirror, uint64_t device)
{
    const struct vt_block *orphan = vt_set_find(&mirror->held.orphans, device);
    return vt_block_at_device(mirror, device) || (orphan && orphan->single);
}

/* The move that a pointer follows. One that may be an end follows what it ends, if nothing starts
 * there. */
static const struct vt_region *move_of(const struct vt_operation *operation,
                                       const struct vt_sighting *at)
{
    const uint64_t pointer = vt_load(at->object + at->offset);
    const vt_regions *moves = &operation->moves;
    const struct vt_region *move = vt_find_region(moves->items, moves->count, pointer, 0);
    uint64_t bytes = 0;
    if (!move)
        return NULL;
    if (!at->slot || at->slot->compute || vt_target_bytes(at->slot, at->object, pointer, &bytes))
        bytes = 0;
    if (bytes && at->slot->length_kind == VTFIX_LENGTH_ONE)
        bytes = 1;
    const uint64_t end = move->host + move->bytes;
    if (pointer == end)
        return bytes || starts_object(operation->mirror, pointer) ? NULL : move;
    /* An array may lie in several blocks that go together. One that goes in part is dead. */
    for (const struct vt_region *last = move; last->host + last->bytes < pointer + bytes; last++)
        if (last + 1 == moves->items + moves->count || last[1].host != last->host + last->bytes ||
            last[1].device != last->device + last->bytes)
            return NULL;
    return move;
}

static vtfix_status patch(struct mender *mender, const struct vt_sighting *at, uint64_t value)
{
    VT_TRY(
        VT_PUSH(&mender->operation->patches, ((struct vt_patch){at->device + at->offset, value})));
    if (at->slot->length_kind != VTFIX_LENGTH_END)
        return VTFIX_OK;
    mender->end = (struct vt_patch){at->device + at->slot->length,
                                    value + vt_end_distance(at->slot, at->object, at->offset)};
    return VT_PUSH(&mender->operation->patches, mender->end);
}

static vtfix_status repeat_end(struct mender *mender, const struct vt_sighting *at)
{
    return at->slot->inset && at->device + at->offset - at->slot->inset == mender->end.device
               ? patch(mender, at, mender->end.value)
               : VTFIX_OK;
}

static vtfix_status forward(struct mender *mender, const struct vt_sighting *at)
{
    if (at->slot->kind == VTFIX_SLOT_HOST_FIELD)
        return repeat_end(mender, at);
    const struct vt_region *move = move_of(mender->operation, at);
    const vt_regions *moves = &mender->operation->moves;
    uint64_t pointer = vt_load(at->object + at->offset);
    if (!move)
        return VTFIX_OK;
    /* It may have been taken along by another. */
    for (const bool is_end = pointer == move->host + move->bytes; move;
         move = vt_find_region(moves->items, moves->count, pointer - is_end, 1))
        pointer += move->device - move->host;
    return patch(mender, at, pointer);
}

static vtfix_status forward_if_pointer(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct follower *follower = (struct follower *)visitor;
    const struct vt_sighting *word = follower->word;
    const size_t start = visitor->item.host - follower->host;
    struct vt_sighting at = {0, slot, word->object + start, word->device + start, slot->offset, 0};
    if (start + vt_slot_end(slot) > word->bytes)
        return VTFIX_OK;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        return repeat_end(&follower->mender, &at);
    at.offset = word->offset - start;
    return slot->kind == VTFIX_SLOT_POINTER && at.offset - slot->offset < slot->size
               ? forward(&follower->mender, &at)
               : VTFIX_OK;
}

static vtfix_status ask_originals(struct follower *follower, const struct vt_block *block,
                                  uint64_t word)
{
    VT_EACH_ITEM (item, follower->mender.operation->index->types, block, word, word + 1)
        if (item.host >= follower->host && word - item.host < item.bytes)
            VT_TRY(vt_visit(&follower->mender.visitor, &item, (const void *)item.host));
    return VTFIX_OK;
}

/* A word with no slot may be a number, or unset bytes. Only its original can tell, so one that the
 * host no longer reaches stays as it is, and keeps the old room. */
static vtfix_status follow(void *context, const struct vt_sighting *at)
{
    struct follower *follower = context;
    struct mender *mender = &follower->mender;
    if (at->slot)
        return forward(mender, at);
    if (!move_of(mender->operation, at))
        return VTFIX_OK;
    follower->word = at;
    follower->host = vt_device_at(&follower->rooms->items[at->room], at->device);
    const uint64_t word = follower->host + at->offset;
    const struct vt_index *reached = &mender->operation->survey.index;
    if (!vt_set_find(&reached->blocks, word)) {
        VT_TRY(vt_survey_whole(follower->changes));
        reached = &follower->changes->whole.index;
    }
    mender->visitor.parents = reached;
    const struct vt_block *block = vt_set_find(&reached->blocks, word);
    const struct vt_index *index = mender->operation->index;
    if (!block || vt_kinship(index, block, vt_set_find(&index->blocks, word)) == VT_FOREIGN)
        return VTFIX_OK;
    VT_TRY(ask_originals(follower, block, word));
    VT_EACH_NESTED (nested, reached, word, word + 1)
        VT_TRY(ask_originals(follower, &nested.objects, word));
    return VTFIX_OK;
}

static vtfix_status refuse_move(void *context, const struct vt_sighting *at)
{
    if ((at->slot && at->slot->kind != VTFIX_SLOT_POINTER) || !move_of(context, at))
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                   "an array has outgrown its room and must move, but another mirror lies on this "
                   "one and points into it; free that first");
}

vtfix_status vt_check_moves(struct vt_operation *operation)
{
    VT_SORT(&operation->moves);
    return operation->moves.count ? vt_each_upper_pointer(operation, refuse_move, operation)
                                  : VTFIX_OK;
}

vtfix_status vt_follow_moves(struct vt_changes *changes)
{
    struct vt_operation *operation = changes->operation;
    const struct vt_holdings *held = &operation->mirror->held;
    struct vt_device *device = vt_registry_device(held->registry);
    vtfix_stream stream = vt_registry_pool(held->registry)->streams[VTFIX_DEVICE];
    vtfix_status status = VTFIX_OK;
    /* In the order in which they were made, since one may take another along. */
    for (size_t i = 0; i < operation->moves.count && !status; i++) {
        const struct vt_region *move = &operation->moves.items[i];
        status = VT_CALL(device, copy, (void *)move->device, (const void *)move->host, move->bytes,
                         stream);
    }
    const vtfix_status waited = operation->moves.count ? VT_CALL(device, wait, stream) : VTFIX_OK;
    VT_TRY(waited ? waited : status);
    VT_TRY(vt_check_moves(operation));
    if (!operation->moves_viewed)
        return VTFIX_OK;
    VT_LOCAL_VECTOR vt_blocks rooms = {0};
    struct follower follower = {
        {.visitor = vt_visitor_in(NULL, &operation->graph.resolver, forward_if_pointer),
         .operation = operation},
        .changes = changes,
        .rooms = &rooms};
    VT_TRY(vt_list_rooms(operation->mirror, false, &rooms));
    return vt_each_pointer(operation, &rooms, follow, &follower);
}

/* Whether the device's pointer leads to room that the host's address had once. */
static bool is_outdated(const vtfix_mirror *mirror, uint64_t device, uint64_t host)
{
    for (; mirror; mirror = mirror->held.options.base) {
        const struct vt_block *orphan = vt_set_find(&mirror->held.orphans, device);
        if (orphan)
            return vt_device_at(orphan, device) == host;
    }
    return false;
}

static struct vt_sighting sight(const struct mender *mender, const struct vt_slot *slot,
                                size_t offset)
{
    const uint64_t host = mender->visitor.item.host;
    return (struct vt_sighting){.slot = slot,
                                .object = (const char *)vt_device_at(mender->staged, host),
                                .device = vt_device_at(mender->placed, host),
                                .offset = offset};
}

static vtfix_status replace_pointer(struct vt_visitor *visitor, const struct vt_slot *slot,
                                    uint64_t host)
{
    struct mender *mender = (struct mender *)visitor;
    const vtfix_mirror *mirror = mender->operation->mirror;
    const struct vt_sighting at = sight(mender, slot, visitor->offset);
    const uint64_t device = vt_load(at.object + at.offset);
    const bool may_end = (slot->flags & VTFIX_POINTER_BORROWED) && !slot->element_size;
    const bool is_start = is_outdated(mirror, device, host);
    if (!is_start && !(may_end && is_outdated(mirror, device - 1, host - 1)))
        return VTFIX_OK;
    /* A walk that has stopped at this object may have found only a part of the target. */
    struct vt_block *target = vt_set_find(&mirror->held.index.blocks, host);
    uint64_t bytes = 0;
    VT_TRY(vt_visit_length(visitor, slot, host, &bytes));
    if (target && !(slot->flags & VTFIX_POINTER_BORROWED) &&
        !vt_has_bytes(&mender->operation->survey.index.blocks, host,
                      slot->length_kind == VTFIX_LENGTH_ONE ? 1 : bytes))
        return VTFIX_OK;
    uint64_t end = 0;
    uint64_t now = may_end ? vt_edge_to_device(mender->operation, host, &end)
                           : vt_to_device(mirror, &mirror->held.index, host);
    /* Where it could be either, an end stays an end. Spare room follows an array. */
    now = end && (end == device || !is_start) ? end : now;
    if (target && (slot->flags & VTFIX_POINTER_UNIQUE))
        vt_set_owner(target, visitor->item.host + at.offset);
    return now ? patch(mender, &at, now) : VTFIX_OK;
}

static vtfix_status replace_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    if (slot->kind == VTFIX_SLOT_POINTER)
        return vt_scan_slot(visitor, slot, replace_pointer);
    const struct vt_sighting at = sight((struct mender *)visitor, slot, slot->offset);
    return slot->kind == VTFIX_SLOT_HOST_FIELD ? repeat_end((struct mender *)visitor, &at)
                                               : VTFIX_OK;
}

static vtfix_status replace_in(void *mender, const struct vt_item *item)
{
    return vt_visit(mender, item, (const void *)item->host);
}

vtfix_status vt_follow_replacements(struct vt_operation *operation, const vt_blocks *parts)
{
    struct mender mender = {
        .visitor = vt_visitor_in(operation->index, &operation->graph.resolver, replace_slot),
        .operation = operation};
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    VT_TRY(vt_fetch(operation, parts, &staging));
    for (size_t i = 0; i < parts->count; i++) {
        const struct vt_block *block = mender.placed = &parts->items[i];
        mender.staged = &staging.blocks.items[i];
        VT_EACH_ITEM (item, operation->index->types, block, block->host, vt_end(block))
            VT_TRY(replace_in(&mender, &item));
        VT_TRY(vt_each_nested_item(&operation->survey.index, block->host, vt_end(block), replace_in,
                                   &mender));
    }
    return VTFIX_OK;
}
