/* The slots of a compiled type, and which of them an object has. */
#ifndef VT_SLOTS_H
#define VT_SLOTS_H

#include "kernels/job.h"

enum {
    /* A short string's letters lie so far after its pointer, in at most as many bytes. */
    VT_SHORT_BYTES = 2 * VT_WORD
};

/* Slots are read and written whatever type the user gave them. */
typedef uint64_t __attribute__((may_alias)) vt_word;

VT_SHARED uint64_t vt_load(const void *place)
{
    return *(const vt_word *)place;
}

VT_SHARED void vt_store(void *place, uint64_t value)
{
    *(vt_word *)place = value;
}

/* It may be unaligned, in a packed struct. Both sides are little-endian. */
VT_SHARED uint64_t vt_load_integer(const char *place, unsigned width)
{
    typedef uint32_t __attribute__((may_alias)) half_word;
    if (width == VT_WORD && (uintptr_t)place % VT_WORD == 0)
        return vt_load(place);
    if (width == sizeof(half_word) && (uintptr_t)place % sizeof(half_word) == 0)
        return *(const half_word *)place;
    uint64_t value = 0;
    for (unsigned i = 0; i < width; i++)
        value |= (uint64_t)(unsigned char)place[i] << 8 * i;
    return value;
}

VT_SHARED const struct vt_slot *vt_slots(const struct vt_type *type)
{
    return (const struct vt_slot *)(type + 1);
}

VT_SHARED const struct vt_slot *vt_slots_end(const struct vt_type *type)
{
    return vt_slots(type) + type->slot_count;
}

/* The first of a slot's conditions, or NULL. */
VT_SHARED const struct vt_condition *vt_conditions_of(const struct vt_type *type,
                                                      const struct vt_slot *slot)
{
    return slot->condition ? (const struct vt_condition *)vt_slots_end(type) + slot->condition - 1
                           : NULL;
}

VT_SHARED bool vt_passes(const struct vt_condition *condition, uint64_t tag)
{
    return ((tag & condition->mask) == condition->value) != (condition->is_negated != 0);
}

VT_SHARED bool vt_all_hold(const struct vt_condition *condition, const char *object)
{
    for (; vt_passes(condition, vt_load_integer(object + condition->offset, condition->width));
         condition++)
        if (!condition->has_next)
            return true;
    return false;
}

/* Tags are plain data, so `object` may be the bytes of either side. */
VT_SHARED bool vt_has_slot(const struct vt_type *type, const struct vt_slot *slot,
                           const char *object)
{
    return !slot->condition || vt_all_hold(vt_conditions_of(type, slot), object);
}

/* A dispatch, function or data pointer. */
VT_SHARED bool vt_holds_address(const struct vt_slot *slot)
{
    return slot->kind <= VTFIX_SLOT_POINTER;
}

/* Whether `pointer`, in the slot of an object at `address`, leads to a short string's letters. */
VT_SHARED bool vt_is_short(const struct vt_slot *slot, uint64_t address, uint64_t pointer)
{
    return (slot->flags & VTFIX_POINTER_SHORT_) &&
           pointer == address + slot->offset + VT_SHORT_BYTES;
}

/* An object's slots come in order, and `end` is where those so far end. Only its tags can make two
 * of them overlap. */
VT_SHARED bool vt_overlaps_earlier(const struct vt_slot *slot, uint64_t *end)
{
    if (slot->kind == VTFIX_SLOT_PLAIN || !slot->size)
        return false;
    const bool overlaps = slot->offset < *end;
    *end = slot->offset + slot->size;
    return overlaps;
}

/* An alternative that owns something, or has a host-only field, and that only one of two copies of
 * an object has; or NULL. Only the host can make such a change. */
VT_SHARED const struct vt_slot *vt_changed_owner(const struct vt_type *type, const char *first,
                                                 const char *second)
{
    for (const struct vt_slot *slot = vt_slots(type);
         (type->flags & VT_TYPE_CONDITIONS) && slot != vt_slots_end(type); slot++) {
        const bool is_fixed = slot->kind == VTFIX_SLOT_PLAIN && slot->flags;
        const bool owns = slot->flags & (VTFIX_POINTER_UNIQUE | VTFIX_POINTER_SHARED);
        if ((is_fixed || owns || slot->kind == VTFIX_SLOT_HOST_FIELD) &&
            vt_has_slot(type, slot, first) != vt_has_slot(type, slot, second))
            return slot;
    }
    return NULL;
}

/* The first slot that ends after `offset`, or the end of them all. */
VT_SHARED const struct vt_slot *vt_seek_slot(const struct vt_type *type, uint64_t offset)
{
    const struct vt_slot *slots = vt_slots(type);
    size_t low = 0;
    for (size_t high = type->slot_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (slots[middle].furthest <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return slots + low;
}

/* The first slot that has any of these bytes in every object, or NULL. */
VT_SHARED const struct vt_slot *vt_slot_in(const struct vt_type *type, size_t offset, size_t bytes)
{
    for (const struct vt_slot *slot = vt_seek_slot(type, offset);
         slot != vt_slots_end(type) && slot->offset < offset + bytes; slot++)
        if (slot->size && !slot->condition && slot->offset + slot->size > offset)
            return slot;
    return NULL;
}

/* Whether an object may have a slot like `want` at `offset`: of the same kind, and for no other
 * type's tables. */
VT_SHARED bool vt_may_have(const struct vt_type *type, uint64_t offset, const struct vt_slot *want)
{
    for (const struct vt_slot *slot = vt_seek_slot(type, offset);
         slot != vt_slots_end(type) && slot->offset <= offset; slot++)
        if (offset - slot->offset < slot->size && slot->kind == want->kind &&
            (!want->expected || !slot->expected || slot->expected == want->expected))
            return true;
    return false;
}

#endif
