/* A download overwrites values. But a pointer, a length or a handle that the host has changed may
 * stand for memory that has been freed or resized since, so the old one must not come back. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/decode.h"

struct comparison {
    struct vt_visitor visitor;
    const struct vt_operation *operation;
    const char *device;
};

static bool differs(const struct comparison *comparison, size_t offset, size_t bytes)
{
    return memcmp(comparison->visitor.object + offset, comparison->device + offset, bytes) != 0;
}

static bool pointer_differs(struct comparison *comparison, const struct vt_slot *slot,
                            size_t offset)
{
    const char *object = comparison->visitor.object;
    const uint64_t host = vt_load(object + offset);
    const uint64_t device = vt_load(comparison->device + offset);
    uint64_t other = 0;
    if (!vt_same_counts(slot, object, comparison->device) ||
        vt_end_distance(slot, object, offset) != vt_end_distance(slot, comparison->device, offset))
        return true;
    /* Only the stale pointer of an empty array is NULL on the device alone. */
    if (host && !device)
        return slot->length_kind == VTFIX_LENGTH_ONE ||
               vt_visit_length(&comparison->visitor, slot, host, &other) || other;
    return (host ? vt_edge_to_device(comparison->operation, host, &other) : 0) != device &&
           (!other || other != device);
}

static vtfix_status stop_at_difference(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct comparison *comparison = (struct comparison *)visitor;
    visitor->offset = slot->offset;
    if (slot->kind == VTFIX_SLOT_PLAIN && !vt_is_mere_data(slot) &&
        differs(comparison, slot->offset, slot->size))
        return VTFIX_ERROR_POINTER;
    for (; vt_holds_address(slot) && visitor->offset < slot->offset + slot->size;
         visitor->offset += VT_WORD) {
        uint64_t code = 0;
        if (slot->kind == VTFIX_SLOT_POINTER
                ? pointer_differs(comparison, slot, visitor->offset)
                : vt_translate_code(&visitor->job, slot, vt_load(visitor->object + visitor->offset),
                                    &code) ||
                      code != vt_load(comparison->device + visitor->offset))
            return VTFIX_ERROR_POINTER;
    }
    return VTFIX_OK;
}

static bool has_same_slots(const struct vt_item *item, const char *device)
{
    const struct vt_type *type = item->type;
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots_end(type); slot++)
        if (vt_has_slot(type, slot, device) != vt_has_slot(type, slot, (const char *)item->host))
            return false;
    return true;
}

vtfix_status vt_check_undoing(const struct vt_operation *operation, struct vt_recorder *recorder,
                              const struct vt_item *item, const union vt_record *record,
                              const char *device, const char *preview)
{
    const uint64_t slots = vt_examine(recorder, item, true).slots;
    if (record && slots == record->slots)
        return VTFIX_OK;
    struct comparison comparison = {
        vt_visitor_in(recorder->visitor.parents, recorder->visitor.resolver, stop_at_difference),
        operation, device};
    const bool has_place =
        vt_visit(&comparison.visitor, item, (const void *)item->host) != VTFIX_OK;
    const uint32_t flags = item->type->flags;
    if (!has_place && has_same_slots(item, device) &&
        (preview ? vt_examine_copy(recorder, item, preview, true).slots == slots
                 : !record || !(flags & VT_TYPE_GUARDED)))
        return VTFIX_OK;
    recorder->visitor.offset = has_place ? comparison.visitor.offset : VT_NO_OFFSET;
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "the host has changed %s since it was sent, and a download would undo that; "
                   "download before you change it, or first update that object alone",
                   has_place ? "this or its length"
                   : flags & VT_TYPE_GUARDED
                       ? "this object, which may own what its type does not say,"
                       : "a length or a tag of this object");
}
