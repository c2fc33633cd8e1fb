#include "lib/type/outline.h"

enum {
    NEAR_WATCHES = 32
};

/* The slots of one member lie close together, and often read the same tag. */
static vtfix_status add_watch(struct vt_outline *outline, struct vt_watch watch)
{
    const size_t count = outline->watches.count;
    for (size_t i = count - VT_MIN(count, (size_t)NEAR_WATCHES); i < count; i++) {
        const struct vt_watch *other = &outline->watches.items[i];
        if (other->offset == watch.offset && !(watch.mask & ~other->mask) &&
            other->is_hidden == watch.is_hidden && !other->condition_count && !other->is_capacity)
            return VTFIX_OK;
    }
    outline->shares_words |= watch.is_hidden && watch.mask != UINT64_MAX;
    watch.key = vt_word_checksum(count, 0) | 1;
    return VT_PUSH(&outline->watches, watch);
}

static vtfix_status watch_bytes(struct vt_outline *outline, struct vt_watch watch, size_t offset,
                                size_t bytes)
{
    for (size_t step; bytes; offset += step, bytes -= step) {
        step = VT_MIN(bytes, VT_WORD - offset % VT_WORD);
        watch.offset = (uint32_t)(offset - offset % VT_WORD);
        watch.mask = UINT64_MAX >> (64 - 8 * step) << 8 * (offset % VT_WORD);
        VT_TRY(add_watch(outline, watch));
    }
    return VTFIX_OK;
}

static vtfix_status watch_slot(struct vt_outline *outline, const struct vt_slot *slot)
{
    struct vt_watch watch = {.conditions = vt_conditions_of(outline->type, slot)};
    /* A tag counts only where those around it give the object its alternative. */
    for (const struct vt_condition *tag = watch.conditions; tag;
         tag = tag->has_next ? tag + 1 : NULL) {
        VT_TRY(watch_bytes(outline, watch, tag->offset, tag->width));
        if (!++watch.condition_count)
            return VTFIX_ERROR_DECLARATION;
    }
    watch.is_hidden = slot->kind == VTFIX_SLOT_HOST_FIELD;
    VT_TRY(watch_bytes(outline, watch, slot->offset, slot->size));
    if (slot->kind != VTFIX_SLOT_POINTER)
        return VTFIX_OK;
    VT_TRY(watch_bytes(outline, watch, slot->length,
                       slot->length_kind == VTFIX_LENGTH_END ? VT_WORD : slot->length_width));
    for (size_t i = 0; i < 2; i++)
        VT_TRY(watch_bytes(outline, watch, slot->factors[i].value, slot->factors[i].width));
    watch.is_capacity = slot->flags & VTFIX_POINTER_SHORT_;
    return watch_bytes(outline, watch, slot->offset + VT_SHORT_BYTES,
                       watch.is_capacity ? VT_WORD : 0);
}

vtfix_status vt_outline_init(struct vt_outline *outline, const struct vt_type *type)
{
    *outline = (struct vt_outline){.type = type};
    if (type->flags & VT_TYPE_CALLBACKS)
        return VTFIX_ERROR_DECLARATION;
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots_end(type); slot++)
        VT_TRY(vt_is_mere_data(slot) ? VTFIX_OK : watch_slot(outline, slot));
    for (size_t i = 0; i < outline->watches.count; i++) {
        struct vt_watch *watches = outline->watches.items;
        if (watches[i].is_hidden || watches[i].is_capacity || watches[i].condition_count)
            continue;
        VT_SWAP(watches[i], watches[outline->fixed_count]);
        outline->fixed_count++;
    }
    return outline->watches.count && type->alignment < VT_WORD ? VTFIX_ERROR_DECLARATION : VTFIX_OK;
}
