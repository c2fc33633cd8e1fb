#include "lib/type/visit.h"

enum {
    LONG_STRING = 1024,
    RECENT_SLOTS = 8
};

struct vtfix_description {
    struct vt_visitor *visitor;
    size_t base;
    const vtfix_type *listed; /* for vt_describe_listed */
    unsigned depth;
    vtfix_status status;
    /* A union's members are named close together, so a few slots find what a set of all would. */
    size_t named;
    struct {
        size_t begin;
        size_t end;
    } recent[RECENT_SLOTS];
};

/* The visitor whose callback this thread is in. */
static _Thread_local struct vt_visitor *calling;

const void *vtfix_describe_parent(void)
{
    return calling && calling->parent ? calling->parent(calling) : NULL;
}

void *vtfix_describe_context(void)
{
    return calling ? calling->resolver->context : NULL;
}

bool vt_passes_measured_limit(struct vt_resolver *resolver, uint64_t bytes)
{
    if (resolver->measure && !resolver->measured) {
        resolver->byte_limit = resolver->measure(resolver);
        resolver->measured = true;
    }
    return bytes > resolver->byte_limit;
}

vtfix_status vt_fail_overlap(struct vt_visitor *visitor, size_t offset)
{
    visitor->offset = VT_NO_OFFSET;
    return vt_visit_fail(visitor, VT_OVERLAPPING_SLOTS, offset);
}

/* The type's own slots go first, so that a callback meets a dispatch pointer that is checked. */
static vtfix_status visit_slots(struct vt_visitor *visitor, const struct vt_type *type, size_t base,
                                unsigned depth)
{
    const struct vt_slot *const end = vt_slots_end(type);
    uint64_t taken = 0;
    for (const struct vt_slot *slot = vt_slots(type); slot != end; slot++) {
        if (slot->describe || !vt_has_slot(type, slot, visitor->object + base))
            continue;
        if (vt_overlaps_earlier(slot, &taken))
            return vt_fail_overlap(visitor, base + slot->offset);
        if (!base) {
            VT_TRY(visitor->on_slot(visitor, slot));
            continue;
        }
        const struct vt_slot shifted = vt_slot_shifted(slot, base);
        VT_TRY(visitor->on_slot(visitor, &shifted));
    }
    if (!(type->flags & VT_TYPE_CALLBACKS))
        return VTFIX_OK;
    for (const struct vt_slot *slot = vt_slots(type); slot != end; slot++) {
        if (!slot->describe || !vt_has_slot(type, slot, visitor->object + base))
            continue;
        vtfix_description description = {
            .visitor = visitor, .base = base + slot->base, .listed = slot->target, .depth = depth};
        visitor->offset = VT_NO_OFFSET;
        struct vt_visitor *outer = calling;
        calling = visitor;
        slot->describe(visitor->object + description.base, &description);
        calling = outer;
        VT_TRY(description.status);
    }
    return VTFIX_OK;
}

vtfix_status vt_visit_with_callbacks(struct vt_visitor *visitor)
{
    visitor->size = VT_MIN(visitor->item.type->size, visitor->item.bytes);
    visitor->offset = VT_NO_OFFSET;
    return visit_slots(visitor, visitor->item.type, 0, 0);
}

static vtfix_status resize(const vtfix_description *description, size_t bytes)
{
    struct vt_visitor *visitor = description->visitor;
    const struct vt_type *type = visitor->item.type;
    visitor->offset = VT_NO_OFFSET;
    if (!visitor->item.single || description->base || description->depth)
        return bytes == type->size && !description->base
                   ? VTFIX_OK
                   : VT_FAIL(VTFIX_ERROR_DECLARATION,
                             "an object whose size varies cannot be embedded or lie in an array; "
                             "point to it");
    if ((ptrdiff_t)bytes < 0 || vt_passes_limit(visitor->resolver, bytes))
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "its size, %td bytes, is negative or passes the byte limit of %zu",
                       (ptrdiff_t)bytes, visitor->resolver->byte_limit);
    if (bytes > visitor->item.bytes)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "it has grown to %zu bytes, and the mirror has room for %zu; sync the "
                       "mirror",
                       bytes, visitor->item.bytes);
    if (!bytes || bytes < vt_slots_end(type)[-1].furthest)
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

static vtfix_status yield_embedded(const vtfix_description *description, const struct vt_slot *slot)
{
    struct vt_visitor *visitor = description->visitor;
    struct vt_type *inner = NULL;
    VT_TRY(vt_type_of(visitor->resolver->types, slot->target, false, &inner));
    if (visitor->resolver->serves_mirror)
        VT_TRY(vt_check_described(inner));
    if (description->depth == VT_MAX_NESTING)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "callbacks embed objects more than %d deep",
                       VT_MAX_NESTING);
    if (visitor->job.to == VTFIX_HOST && (inner->flags & VT_TYPE_NO_DOWNLOAD))
        return visitor->resolver->explain(
            visitor->resolver->registry,
            &(const struct vt_fault){0, 0, inner->id, VT_UNSAFE_DOWNLOAD});
    for (size_t at = 0; inner->slot_count && at < slot->size; at += slot->element_size)
        VT_TRY(visit_slots(visitor, inner, slot->offset + at, description->depth + 1));
    return VTFIX_OK;
}

/* A type may call a union plain, to keep the audit off it, and leave the rest to its callback. */
static vtfix_status claim(vtfix_description *description, const struct vt_slot *slot,
                          const char *name)
{
    const struct vt_type *type = description->visitor->item.type;
    const size_t end = slot->offset + slot->size;
    if (slot->kind == VTFIX_SLOT_PLAIN)
        return VTFIX_OK;
    const char *other = NULL;
    for (size_t at = slot->offset; at < end && !other;) {
        const struct vt_slot *compiled = vt_slot_in(type, at, end - at);
        at = compiled ? compiled->offset + compiled->size : end;
        if (compiled && compiled->kind != VTFIX_SLOT_PLAIN)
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
    const struct vt_type *type = visitor->item.type;
    struct vt_slot compiled;
    visitor->offset = VT_NO_OFFSET;
    if (!slot)
        return VT_FAIL_NULL("the slot that a callback named");
    VT_TRY(vt_slot_init(&compiled, slot, repeat, type->name,
                        visitor->size - VT_MIN(description->base, visitor->size)));
    if (compiled.describe)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "a callback cannot name another; call it");
    if (compiled.kind == VTFIX_SLOT_CONDITION)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "a callback cannot name a condition; test the tag");
    if (slot->kind <= VTFIX_SLOT_POINTER && type->alignment < VT_WORD)
        return vt_visit_fail(visitor, VT_MISALIGNED, visitor->item.host);
    compiled = vt_slot_shifted(&compiled, description->base);
    /* An object that is embedded may share a header with the one that describes it. */
    if (slot->kind != VTFIX_SLOT_EMBEDDED)
        VT_TRY(claim(description, &compiled, slot->name));

    const vtfix_slot *outer = visitor->yielded;
    if (!outer) {
        visitor->yielded = slot;
        visitor->yielded_base = description->base;
    }
    const vtfix_status status = slot->kind == VTFIX_SLOT_EMBEDDED
                                    ? yield_embedded(description, &compiled)
                                    : visitor->on_slot(visitor, &compiled);
    visitor->yielded = outer;
    return status;
}

void vtfix_describe_slot(vtfix_description *description, const vtfix_slot *slot, size_t repeat)
{
    if (description && !description->status && repeat)
        description->status = yield(description, slot, repeat);
}

/* A download has the device's object in hand, and must not switch an alternative that is fixed. */
static vtfix_status test_condition(const vtfix_description *description, const vtfix_slot *tag,
                                   const char *object, bool *holds)
{
    const struct vt_visitor *visitor = description->visitor;
    if (!tag->length.compute) {
        const struct vt_condition condition = vt_condition_from(tag, 0);
        *holds = vt_passes(&condition, vt_load_integer(object + tag->offset, condition.width));
        return VTFIX_OK;
    }
    const int64_t answer = tag->length.compute(object);
    *holds = (answer != 0) != (tag->condition.is_negated != 0);
    if (answer < 0)
        return VT_FAIL(VTFIX_ERROR_OBJECT, "the method that gives its tag has failed");
    if (visitor->job.to == VTFIX_HOST && (tag->flags & VTFIX_POINTER_FIXED) &&
        answer != tag->length.compute((const char *)visitor->item.host + description->base))
        return vt_fail_owner(tag->name);
    return VTFIX_OK;
}

vtfix_status vt_fail_owner(const char *name)
{
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "only one side has the alternative %s, which owns something or has a host-only "
                   "member; make such a change on the host, and send it before a download",
                   name);
}

void vt_describe_listed(const void *object, vtfix_description *description)
{
    const vtfix_type *listed = description->listed;
    bool holds = true;
    for (size_t i = 0; i < listed->slot_count && !description->status; i++) {
        const vtfix_slot *slot = &listed->slots[i];
        if (holds && slot->kind == VTFIX_SLOT_CONDITION)
            description->status = test_condition(description, slot, object, &holds);
        else if (holds && slot->length.kind != VTFIX_LENGTH_UNTYPED_)
            vtfix_describe_slot(description, slot, 1);
        else if (holds && vt_load((const char *)object + slot->offset))
            description->status =
                VT_FAIL(VTFIX_ERROR_OBJECT,
                        "%s has no type while its tag's method gives this value; add when(tag, "
                        "value, as(%s, Type)) to its VTFIX_MEMBERS",
                        slot->name, slot->name);
        holds |= slot->kind != VTFIX_SLOT_CONDITION;
    }
}

struct namer {
    struct vt_visitor visitor;
    uint64_t parent;
    size_t offset;
    char *text;
    size_t size;
};

/* It fails once it has the name, so that the visit goes no further than the one that failed. */
static vtfix_status name_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    const struct namer *namer = (const struct namer *)visitor;
    const struct vt_type *type = visitor->item.type;
    if (namer->offset - slot->offset >= slot->size ||
        (vt_is_mere_data(slot) && (type->flags & (VT_TYPE_CONDITIONS | VT_TYPE_CALLBACKS))))
        return VTFIX_OK;
    const size_t base = visitor->yielded_base;
    if (!type->list && (!visitor->yielded || base || !*vt_slot_name(visitor->yielded)))
        vt_name_in_type(namer->text, namer->size, type->declared, namer->offset,
                        visitor->yielded ? NULL : vt_conditions_of(type, slot));
    if (visitor->yielded)
        vt_name_in_slot(namer->text, namer->size, visitor->yielded, namer->offset - base, NULL);
    return VTFIX_ERROR_OBJECT;
}

static const void *named_parent(struct vt_visitor *visitor)
{
    return (const void *)((const struct namer *)visitor)->parent;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): name_slot writes the text */
void vt_name_visited(char *text, size_t size, struct vt_resolver *resolver,
                     const struct vt_item *item, uint64_t parent, size_t offset)
{
    struct namer namer = {vt_visitor_new(resolver, name_slot, named_parent), parent, offset, text,
                          size};
    if (offset != VT_NO_OFFSET)
        (void)vt_visit(&namer.visitor, item, (const void *)item->host);
}

vtfix_status vt_visit_fail(const struct vt_visitor *visitor, enum vt_reason reason, uint64_t value)
{
    const struct vt_fault fault = {value, visitor->offset, visitor->item.type->id, reason};
    return visitor->resolver->explain(visitor->resolver->registry, &fault);
}

enum vt_reason vt_compute_length(struct vt_visitor *visitor, const struct vt_slot *slot,
                                 uint64_t *bytes)
{
    struct vt_visitor *outer = calling;
    calling = visitor;
    const int64_t count = slot->compute(visitor->object + slot->base);
    calling = outer;
    const enum vt_reason reason =
        count < 0 ? VT_NEGATIVE_LENGTH : vt_count_bytes((uint64_t)count, slot->element_size, bytes);
    if (reason)
        *bytes = (uint64_t)count;
    return reason;
}

uint64_t vt_visit_string(struct vt_visitor *visitor, uint64_t string)
{
    if (string >= visitor->text_begin && string < visitor->text_end)
        return visitor->text_end - string;
    const uint64_t known = visitor->text_begin - string;
    uint64_t length = 0;
    for (uint64_t limit = 0; length == limit && !vt_passes_limit(visitor->resolver, limit + 1);) {
        limit = visitor->resolver->byte_limit;
        length = strnlen((const char *)string, VT_MIN(known, limit));
    }
    const uint64_t end = length == known ? visitor->text_end : string + length + 1;
    if (end - string > LONG_STRING) {
        visitor->text_begin = string;
        visitor->text_end = end;
    }
    return end - string;
}
