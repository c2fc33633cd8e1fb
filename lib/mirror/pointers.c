#include "lib/mirror/pointers.h"

#include "lib/mirror/batches.h"

enum {
    SLICE_BYTES = 16 << 20
};

static bool may_point(const struct vt_types *types, const struct vt_block *room)
{
    return room->is_mixed || vt_has_flags(types, room, VT_TYPE_POINTERS | VT_TYPE_OPAQUE_FIELDS);
}

vtfix_status vt_list_rooms(const vtfix_mirror *mirror, bool all, vt_blocks *rooms)
{
    const struct vt_index *index = &mirror->held.index;
    struct vt_cursor cursor;
    VT_TRY(VT_RESERVE(rooms, index->blocks.count + mirror->held.orphans.count));
    VT_EACH_BLOCK (block, &cursor, &index->blocks, 0, UINT64_MAX) {
        struct vt_block room = vt_reversed(block);
        room.is_mixed = vt_has_nested(index, block->host, vt_end(block));
        if (all || may_point(index->types, &room))
            rooms->items[rooms->count++] = room;
    }
    VT_EACH_BLOCK (orphan, &cursor, &mirror->held.orphans, 0, all ? UINT64_MAX : 0)
        rooms->items[rooms->count++] = *orphan;
    VT_SORT(rooms);
    return VTFIX_OK;
}

struct scan {
    vt_sighting_task task;
    void *context;
    struct vt_sighting at;
};

static vtfix_status scan_words(struct scan *scan, const struct vt_slot *slot, size_t begin,
                               size_t end)
{
    struct vt_sighting *at = &scan->at;
    at->slot = slot;
    for (at->offset = begin + -(at->device + begin) % VT_WORD; at->offset + VT_WORD <= end;
         at->offset += VT_WORD)
        if (vt_load(at->object + at->offset))
            VT_TRY(scan->task(scan->context, at));
    return VTFIX_OK;
}

static vtfix_status scan_object(struct scan *scan, const struct vt_type *type, size_t bytes,
                                bool is_mixed)
{
    const bool has_more_slots = is_mixed || (type->flags & VT_TYPE_CALLBACKS);
    const struct vt_slot *slot = vt_slots(type);
    size_t known = 0;
    for (const struct vt_slot *end = slot + type->slot_count; slot != end; slot++) {
        if (!slot->size || (slot->kind == VTFIX_SLOT_PLAIN && !slot->is_opaque) ||
            !vt_has_slot(type, slot, scan->at.object))
            continue;
        VT_TRY(has_more_slots ? scan_words(scan, NULL, known, slot->offset) : VTFIX_OK);
        known = slot->offset + slot->size;
        if (slot->kind == VTFIX_SLOT_POINTER || slot->is_opaque || slot->inset)
            VT_TRY(scan_words(scan, slot->is_opaque ? NULL : slot, slot->offset, known));
        known += slot->length_kind == VTFIX_LENGTH_END && slot->length == known ? VT_WORD : 0;
    }
    return has_more_slots ? scan_words(scan, NULL, known, bytes) : VTFIX_OK;
}

static vtfix_status scan_slice(struct vt_operation *operation, const vt_blocks *rooms,
                               const vt_blocks *slice, struct scan *scan)
{
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    VT_TRY(vt_fetch(operation, slice, &staging));
    for (size_t i = 0; i < slice->count; i++) {
        const struct vt_block *part = &staging.blocks.items[i];
        const struct vt_type *type = vt_block_type(operation->index->types, part);
        if (part->is_mixed && !part->single)
            type = NULL;
        const size_t size = type && !part->single ? type->size : part->bytes;
        scan->at.bytes = size;
        while (vt_end(&rooms->items[scan->at.room]) <= part->host)
            scan->at.room++;
        for (scan->at.device = part->host; scan->at.device < vt_end(part);
             scan->at.device += size) {
            scan->at.object = (const char *)vt_device_at(part, scan->at.device);
            VT_TRY(type ? scan_object(scan, type, size, part->is_mixed)
                        : scan_words(scan, NULL, 0, size));
        }
    }
    return VTFIX_OK;
}

vtfix_status vt_each_pointer(struct vt_operation *operation, const vt_blocks *rooms,
                             vt_sighting_task task, void *context)
{
    const struct vt_index no_nested = {.types = operation->index->types};
    struct scan scan = {task, context, {0}};
    VT_LOCAL_VECTOR vt_blocks slice = {0};
    size_t bytes = 0;
    for (size_t i = 0; i < rooms->count; i++) {
        struct vt_block room = rooms->items[i];
        vt_set_device(&room, room.host);
        for (uint64_t at = room.host; at < vt_end(&room) && may_point(no_nested.types, &room);) {
            const struct vt_block part =
                room.is_mixed
                    ? room
                    : vt_whole_objects(&no_nested, &room, at, (at | (SLICE_BYTES - 1)) + 1);
            at = vt_end(&part);
            VT_TRY(VT_PUSH(&slice, part));
            if ((bytes += part.bytes) < SLICE_BYTES)
                continue;
            VT_TRY(scan_slice(operation, rooms, &slice, &scan));
            slice.count = bytes = 0;
        }
    }
    return scan_slice(operation, rooms, &slice, &scan);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as mirrors lie on one another */
vtfix_status vt_each_upper_pointer(struct vt_operation *operation, vt_sighting_task task,
                                   void *context)
{
    vtfix_mirror *base = operation->mirror;
    vtfix_status status = VTFIX_OK;
    pthread_mutex_lock(&base->uppers_lock);
    for (vtfix_mirror *upper = base->first_upper; upper && !status; upper = upper->next_upper) {
        VT_LOCAL_VECTOR vt_blocks rooms = {0};
        operation->mirror = upper;
        status = VT_CALL(vt_registry_device(base->held.registry), wait, upper->held.options.stream);
        if (!status)
            status = vt_list_rooms(upper, true, &rooms);
        if (!status)
            status = vt_each_pointer(operation, &rooms, task, context);
        if (!status)
            status = vt_each_upper_pointer(operation, task, context);
    }
    operation->mirror = base;
    pthread_mutex_unlock(&base->uppers_lock);
    return status;
}
