#include "lib/gather.h"

enum {
    WORDS_AHEAD = 8
};

static void put_word(const struct vt_gatherer *gatherer, size_t offset, uint64_t value)
{
    const uint64_t host = gatherer->visitor.item.host + offset;
    if (host >= gatherer->span.begin && host < gatherer->span.end)
        memcpy(gatherer->image + (host - gatherer->span.begin), &value, sizeof value);
}

static vtfix_status translate_pointer(struct vt_gatherer *gatherer, const struct vt_field *field,
                                      uint64_t pointer, uint64_t *result)
{
    const vtfix_mirror *mirror = gatherer->mirror;
    const struct vt_slot *slot = &field->slot;
    if (slot->flags & VTFIX_POINTER_BORROWED) {
        *result = vt_to_device(mirror, pointer, slot->element_size);
        return *result ? VTFIX_OK
                       : VT_FAIL(VTFIX_ERROR_POINTER,
                                 "borrowed pointer %p leaves the mirror: it lands in nothing that "
                                 "is copied; make its target reachable, or bind it",
                                 (void *)pointer);
    }
    *result = vt_to_device(mirror, pointer, 1);
    if (*result && gatherer->walked)
        return VTFIX_OK;

    uint64_t bytes = 0;
    VT_TRY(vt_visit_length(&gatherer->visitor, field, pointer, &bytes));
    const struct vt_region *binding = vt_find_binding(&mirror->graph, pointer, false);
    if (binding)
        return vt_check_bound(binding, slot, pointer, bytes);
    if (!bytes) {
        /* An empty array's pointer may be stale, and is then NULL on the device. */
        *result = vt_to_device(mirror, pointer, 0);
        return VTFIX_OK;
    }
    if (*result && slot->length_kind == VTFIX_LENGTH_STRING)
        bytes = vt_visit_string(&gatherer->visitor, pointer);
    if (field->target && slot->length_kind == VTFIX_LENGTH_ONE)
        VT_TRY(vt_least_object_bytes(mirror, field, &bytes));
    if (*result && vt_find_block(&mirror->placement, pointer - slot->inset, bytes))
        return vt_check_pointee(mirror, field, pointer);
    return vt_fail_leaving(pointer, bytes, *result != 0);
}

static vtfix_status gather_word(struct vt_gatherer *gatherer, const struct vt_field *field,
                                size_t offset)
{
    struct vt_visitor *visitor = &gatherer->visitor;
    const struct vt_slot *slot = &field->slot;
    const uint64_t value = vt_load(visitor->object + offset);
    uint64_t result = 0;
    visitor->offset = offset;
    if (slot->kind != VTFIX_SLOT_POINTER)
        VT_TRY(vt_visit_code(visitor, slot, value, &result));
    else if (value)
        VT_TRY(translate_pointer(gatherer, field, value, &result));
    put_word(gatherer, offset, result);
    if (slot->length_kind == VTFIX_LENGTH_END)
        put_word(gatherer, slot->length,
                 result ? vt_load(visitor->object + slot->length) - value + result : 0);
    return VTFIX_OK;
}

static inline vtfix_status gather_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    struct vt_gatherer *gatherer = (struct vt_gatherer *)visitor;
    const struct vt_slot *slot = &field->slot;
    const uint64_t host = visitor->item.host;
    /* The end pointer may be in the span although the pointer is not. */
    if (slot->length_kind == VTFIX_LENGTH_END)
        return gather_word(gatherer, field, slot->offset);

    const uint64_t begin = VT_MAX(host + slot->offset, gatherer->span.begin);
    const uint64_t end = VT_MIN(host + slot->offset + slot->size, gatherer->span.end);
    if (slot->kind == VTFIX_SLOT_HOST_FIELD && begin < end)
        memset(gatherer->image + (begin - gatherer->span.begin), 0, end - begin);
    for (uint64_t word = begin; slot->kind <= VTFIX_SLOT_POINTER && word < end; word += VT_WORD)
        VT_TRY(gather_word(gatherer, field, word - host));
    return VTFIX_OK;
}

VT_FLATTEN static vtfix_status gather_item(void *context, const struct vt_item *item)
{
    struct vt_gatherer *gatherer = context;
    const vtfix_status status =
        vt_visit_as(&gatherer->visitor, item, (const void *)item->host, gather_field);
    return status ? vt_note_mishap(gatherer->mishap, &gatherer->visitor, status) : VTFIX_OK;
}

struct vt_gatherer vt_gatherer_new(const vtfix_mirror *mirror, const struct vt_placement *objects,
                                   bool walked, struct vt_mishap *mishap)
{
    const struct vt_graph *graph = &mirror->graph;
    return (struct vt_gatherer){
        .visitor = vt_visitor_new(graph->registry, VTFIX_DEVICE, graph->byte_limit, gather_field),
        .mirror = mirror,
        .objects = objects,
        .mishap = mishap,
        .walked = walked};
}

void vt_gather_soon(const struct vt_gatherer *gatherer, const struct vt_extent *block)
{
    if (!block->single)
        return;
    const struct vt_layout *layout = vt_layout_by_id(gatherer->objects->layouts, block->layout);
    for (size_t i = 0; i < VT_MIN(layout->field_count, (size_t)WORDS_AHEAD); i++) {
        const struct vt_slot *slot = &layout->fields[i].slot;
        const size_t words = slot->kind == VTFIX_SLOT_POINTER ? slot->size / VT_WORD : 0;
        for (size_t k = 0; k < VT_MIN(words, (size_t)WORDS_AHEAD); k++) {
            const uint64_t pointer =
                vt_load((const char *)block->host + slot->offset + k * VT_WORD);
            if (pointer &&
                gatherer->recent[vt_home(pointer, VT_RECENT_POINTER_BITS)].host != pointer)
                vt_prefetch_block(&gatherer->mirror->placement, pointer);
        }
    }
}

static uint64_t recall_pointer(struct vt_gatherer *gatherer, uint64_t pointer)
{
    const size_t home = vt_home(pointer, VT_RECENT_POINTER_BITS);
    if (gatherer->recent[home].host != pointer) {
        gatherer->recent[home].host = pointer;
        gatherer->recent[home].device = vt_to_device(gatherer->mirror, pointer, 1);
    }
    return gatherer->recent[home].device;
}

/* Most objects are whole, have been walked, and hold only tables and plain pointers that are sound.
 * False leaves the object to gather_item. */
static bool gather_simply(struct vt_gatherer *gatherer, const struct vt_plan *plan,
                          const char *object, char *image)
{
    const struct vt_slot *slot = vt_plan_slots(plan);
    for (const struct vt_slot *end = slot + plan->slot_count; slot != end; slot++) {
        if (slot->kind == VTFIX_SLOT_DISPATCH) {
            const struct vt_memo *memo =
                vt_recall(&gatherer->visitor, vt_load(object + slot->offset));
            if (!memo)
                return false;
            vt_store(image + slot->offset, memo->result);
        } else if (slot->kind == VTFIX_SLOT_POINTER && slot->length_kind != VTFIX_LENGTH_END) {
            for (size_t at = slot->offset, stop = at + slot->size; at < stop; at += VT_WORD) {
                const uint64_t pointer = vt_load(object + at);
                const uint64_t device = pointer ? recall_pointer(gatherer, pointer) : 0;
                if (pointer && !device)
                    return false;
                vt_store(image + at, device);
            }
        } else if (slot->kind == VTFIX_SLOT_HOST_FIELD) {
            memset(image + slot->offset, 0, slot->size);
        } else if (slot->kind != VTFIX_SLOT_PLAIN) {
            return false;
        }
    }
    return true;
}

vtfix_status vt_gather(struct vt_gatherer *gatherer, const struct vt_span *span, char *image)
{
    const struct vt_extent *block = &span->block->extent;
    memcpy(image, (const void *)span->begin, span->end - span->begin);
    if (gatherer->walked && block->single && span->end - span->begin == block->bytes &&
        !gatherer->objects->nested.count &&
        gather_simply(gatherer, vt_layout_by_id(gatherer->objects->layouts, block->layout)->plan,
                      (const char *)span->begin, image))
        return VTFIX_OK;
    gatherer->span = *span;
    gatherer->image = image;
    return vt_each_item(gatherer->objects, span, gather_item, gatherer);
}
