#include "lib/visit.h"

#include "lib/fault.h"
#include "lib/learn.h"

enum {
    LONG_STRING = 1024,
    RECENT_SLOTS = 8
};

struct vtfix_description {
    struct vt_visitor *visitor;
    size_t base;
    unsigned depth;
    vtfix_status status;
    /* A union's members are named close together, so a few slots find what a set of all would. */
    size_t named;
    struct {
        size_t begin;
        size_t end;
    } recent[RECENT_SLOTS];
};

/* The type's own slots go first, so that a callback meets a dispatch pointer that is checked. */
static vtfix_status visit_fields(struct vt_visitor *visitor, const struct vt_layout *layout,
                                 size_t base, unsigned depth)
{
    const struct vt_field *const end = layout->fields + layout->field_count;
    for (const struct vt_field *field = layout->fields; field != end; field++) {
        if (field->describe)
            continue;
        if (!base) {
            VT_TRY(visitor->on_field(visitor, field));
            continue;
        }
        const struct vt_field shifted = vt_field_shifted(field, base);
        VT_TRY(visitor->on_field(visitor, &shifted));
    }
    if (!(layout->plan->flags & VT_PLAN_CALLBACKS))
        return VTFIX_OK;
    for (const struct vt_field *field = layout->fields; field != end; field++) {
        if (!field->describe)
            continue;
        vtfix_description description = {
            .visitor = visitor, .base = base + field->base, .depth = depth};
        visitor->offset = VT_NO_OFFSET;
        field->describe(visitor->object + description.base, &description);
        VT_TRY(description.status);
    }
    return VTFIX_OK;
}

vtfix_status vt_visit_with_callbacks(struct vt_visitor *visitor)
{
    visitor->offset = VT_NO_OFFSET;
    return visit_fields(visitor, visitor->item.layout, 0, 0);
}

static vtfix_status resize(const vtfix_description *description, size_t bytes)
{
    struct vt_visitor *visitor = description->visitor;
    const struct vt_layout *layout = visitor->item.layout;
    visitor->offset = VT_NO_OFFSET;
    if (!visitor->item.single || description->base || description->depth)
        return bytes == layout->plan->size && !description->base
                   ? VTFIX_OK
                   : VT_FAIL(VTFIX_ERROR_DECLARATION,
                             "an object whose size varies cannot be embedded or lie in an array; "
                             "point to it");
    if ((ptrdiff_t)bytes < 0 || bytes > visitor->byte_limit)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "its size, %td bytes, is negative or passes the byte limit of %zu",
                       (ptrdiff_t)bytes, visitor->byte_limit);
    if (bytes > visitor->item.bytes)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "it has grown to %zu bytes, and the mirror has room for %zu; make a new "
                       "mirror",
                       bytes, visitor->item.bytes);
    const struct vt_slot *last = &layout->fields[layout->field_count - 1].slot;
    if (!bytes || bytes < last->offset + last->size)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "its size, %zu bytes, leaves no room for its slots",
                       bytes);
    visitor->size = bytes;
    return VTFIX_OK;
}

void vtfix_describe_size(vtfix_description *description, size_t bytes)
{
    if (description && !description->status)
        description->status = resize(description, bytes);
}

static vtfix_status yield_embedded(const vtfix_description *description,
                                   const struct vt_field *field)
{
    struct vt_visitor *visitor = description->visitor;
    struct vt_layout *inner = NULL;
    VT_TRY(vt_layout_of(&visitor->registry->layouts, field->target, false, &inner));
    if (description->depth == VT_MAX_NESTING)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "callbacks embed objects more than %d deep",
                       VT_MAX_NESTING);
    for (size_t at = 0; inner->field_count && at < field->slot.size; at += field->slot.element_size)
        VT_TRY(visit_fields(visitor, inner, field->slot.offset + at, description->depth + 1));
    return VTFIX_OK;
}

/* A type may call a union plain, to keep the audit off it, and leave the rest to its callback. */
static vtfix_status claim(vtfix_description *description, const struct vt_slot *slot,
                          const char *name)
{
    const struct vt_layout *layout = description->visitor->item.layout;
    const size_t end = slot->offset + slot->size;
    if (slot->kind == VTFIX_SLOT_PLAIN)
        return VTFIX_OK;
    const char *other = NULL;
    for (size_t at = slot->offset; at < end && !other;) {
        const struct vt_field *field = vt_field_in(layout, at, end - at);
        at = field ? field->slot.offset + field->slot.size : end;
        if (field && field->slot.kind != VTFIX_SLOT_PLAIN)
            other = "its type declares";
    }
    for (size_t i = 0; i < VT_MIN(description->named, (size_t)RECENT_SLOTS); i++)
        if (slot->offset < description->recent[i].end && description->recent[i].begin < end)
            other = "the callback has named";
    if (other)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "its callback names %s, at offset %zu, which overlaps a slot that %s; name "
                       "each slot once, and only a union's active member",
                       name ? name : "a slot", (size_t)slot->offset, other);
    const size_t next = description->named++ % RECENT_SLOTS;
    description->recent[next].begin = slot->offset;
    description->recent[next].end = end;
    return VTFIX_OK;
}

static vtfix_status yield(vtfix_description *description, const vtfix_slot *slot, size_t repeat)
{
    struct vt_visitor *visitor = description->visitor;
    const struct vt_layout *layout = visitor->item.layout;
    struct vt_field field;
    visitor->offset = VT_NO_OFFSET;
    if (!slot)
        return VT_FAIL_NULL("the slot that a callback named");
    VT_TRY(vt_field_init(&field, slot, repeat, layout->name,
                         visitor->size - VT_MIN(description->base, visitor->size)));
    if (field.describe)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "a callback cannot name another; call it");
    if (slot->kind <= VTFIX_SLOT_POINTER && layout->plan->alignment < VT_WORD)
        return vt_visit_fail(visitor, VT_MISALIGNED, visitor->item.host);
    field = vt_field_shifted(&field, description->base);
    /* An object that is embedded may share a header with the one that describes it. */
    if (slot->kind != VTFIX_SLOT_EMBEDDED)
        VT_TRY(claim(description, &field.slot, slot->name));

    const vtfix_slot *outer = visitor->yielded;
    if (!outer) {
        visitor->yielded = slot;
        visitor->yielded_base = description->base;
    }
    const vtfix_status status = slot->kind == VTFIX_SLOT_EMBEDDED
                                    ? yield_embedded(description, &field)
                                    : visitor->on_field(visitor, &field);
    visitor->yielded = outer;
    return status;
}

void vtfix_describe_slot(vtfix_description *description, const vtfix_slot *slot, size_t repeat)
{
    if (description && !description->status && repeat)
        description->status = yield(description, slot, repeat);
}

struct namer {
    struct vt_visitor visitor;
    size_t offset;
    char *text;
    size_t size;
};

/* It fails once it has the name, so that the visit goes no further than the one that failed. */
static vtfix_status name_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    const struct namer *namer = (const struct namer *)visitor;
    const struct vt_layout *layout = visitor->item.layout;
    if (namer->offset - field->slot.offset >= field->slot.size)
        return VTFIX_OK;
    const size_t base = visitor->yielded_base;
    if (!layout->list && (!visitor->yielded || base))
        vt_name_in_type(namer->text, namer->size, layout->type, namer->offset);
    if (visitor->yielded)
        vt_name_in_slot(namer->text, namer->size, visitor->yielded, namer->offset - base);
    return VTFIX_ERROR_OBJECT;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): name_field writes the text */
void vt_name_visited(char *text, size_t size, vtfix_registry *registry, const struct vt_item *item,
                     size_t offset)
{
    struct namer namer = {vt_visitor_new(registry, VTFIX_DEVICE, VT_MAX_BYTES, name_field), offset,
                          text, size};
    if (offset != VT_NO_OFFSET)
        (void)vt_visit(&namer.visitor, item, (const void *)item->host);
}

vtfix_status vt_visit_fail(const struct vt_visitor *visitor, enum vt_reason reason, uint64_t value)
{
    const struct vt_fault fault = {value, visitor->offset, visitor->item.layout->plan->id, reason};
    return vt_fail_reason(visitor->registry, &fault);
}

vtfix_status vt_visit_new_code(struct vt_visitor *visitor, const struct vt_slot *slot,
                               uint64_t value, uint64_t *result)
{
    const struct vt_job *job = &visitor->job;
    const bool dispatch = slot->kind == VTFIX_SLOT_DISPATCH;
    if (dispatch && job->to == VTFIX_DEVICE)
        VT_TRY(vt_learn(visitor->registry, value));
    const enum vt_reason reason = vt_translate_code(job, slot, value, result);
    if (reason)
        return vt_visit_fail(visitor, reason, value);
    if (dispatch) {
        const struct vt_entry *entry = vt_entry_at(job, vt_find(job->map, value)->entry);
        visitor->memos[vt_home(value, VT_MEMO_BITS)] = (struct vt_memo){
            value, *result, entry->plan ? vt_entry_plan(job, entry) : NULL, entry->dispatch_offset};
    }
    return VTFIX_OK;
}

vtfix_status vt_visit_length(const struct vt_visitor *visitor, const struct vt_field *field,
                             uint64_t pointer, uint64_t *bytes)
{
    enum vt_reason reason = VT_SOUND;
    if (field->compute) {
        const int64_t count = field->compute(visitor->object + field->base);
        reason = count < 0 ? VT_NEGATIVE_LENGTH
                           : vt_count_bytes((uint64_t)count, field->slot.element_size, bytes);
        if (reason)
            *bytes = (uint64_t)count;
    } else {
        reason = vt_target_bytes(&field->slot, visitor->object, pointer, bytes);
    }
    return reason ? vt_visit_fail(visitor, reason, *bytes) : VTFIX_OK;
}

uint64_t vt_visit_string(struct vt_visitor *visitor, uint64_t string)
{
    if (string >= visitor->text_begin && string < visitor->text_end)
        return visitor->text_end - string;
    const uint64_t known = visitor->text_begin - string;
    const uint64_t length = strnlen((const char *)string, VT_MIN(known, visitor->byte_limit));
    const uint64_t end = length == known ? visitor->text_end : string + length + 1;
    if (end - string > LONG_STRING) {
        visitor->text_begin = string;
        visitor->text_end = end;
    }
    return end - string;
}
