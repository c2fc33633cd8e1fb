#include "lib/gather.h"

static void put_word(const struct vt_gatherer *gatherer, size_t offset, uint64_t value)
{
    const uint64_t host = gatherer->visitor.item.host + offset;
    if (host >= gatherer->span.begin && host < gatherer->span.end)
        memcpy(gatherer->image + (host - gatherer->span.begin), &value, sizeof value);
}

static vtfix_status translate_pointer(const struct vt_gatherer *gatherer,
                                      const struct vt_field *field, uint64_t pointer,
                                      uint64_t *result)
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
        bytes = vt_string_bytes(pointer, mirror->graph.byte_limit);
    /* One object's size may be up to its callback. */
    if (field->target && slot->length_kind == VTFIX_LENGTH_ONE)
        bytes = slot->inset + 1;
    if (*result && vt_find_block(&mirror->placement, pointer - slot->inset, bytes))
        return VTFIX_OK;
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
    if (slot->kind == VTFIX_SLOT_HOST_ONLY && begin < end)
        memset(gatherer->image + (begin - gatherer->span.begin), 0, end - begin);
    for (uint64_t word = begin; slot->kind <= VTFIX_SLOT_POINTER && word < end; word += VT_WORD)
        VT_TRY(gather_word(gatherer, field, word - host));
    return VTFIX_OK;
}

static vtfix_status gather_item(void *context, const struct vt_item *item)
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

VT_FLATTEN vtfix_status vt_gather(struct vt_gatherer *gatherer, const struct vt_span *span,
                                  char *image)
{
    gatherer->span = *span;
    gatherer->image = memcpy(image, (const void *)span->begin, span->end - span->begin);
    const struct vt_extent *block = &span->block->extent;
    if (block->single && !gatherer->objects->nested.count) {
        const struct vt_item item = vt_item_at(gatherer->objects->layouts, block, block->host);
        return gather_item(gatherer, &item);
    }
    return vt_each_item(gatherer->objects, span, gather_item, gatherer);
}
