/* The slots of one object on the host: its type's, and those that its callbacks name. */
#ifndef VT_VISIT_H
#define VT_VISIT_H

#include "lib/registry.h"

#define VT_NO_OFFSET SIZE_MAX

/* For the loops that run for each object of a graph, where calls would double the work. */
#define VT_FLATTEN __attribute__((flatten))

struct vt_visitor;
typedef vtfix_status (*vt_field_task)(struct vt_visitor *visitor, const struct vt_field *field);

/* An object, as a part of an extent. */
struct vt_item {
    const struct vt_layout *layout;
    uint64_t host;
    size_t bytes; /* for a single object, the most that it may claim */
    bool single;
};

enum {
    VT_MEMO_BITS = 4,
    VT_RECENT_POINTER_BITS = 9
};

/* A table that a visitor has met, so that the next object with it costs no search. */
struct vt_memo {
    uint64_t key;
    uint64_t result;
    const struct vt_plan *plan; /* NULL if it stands for no type */
    uint64_t dispatch_offset;
};

/* Its users make it the first member of their own state. */
struct vt_visitor {
    vtfix_registry *registry;
    struct vt_job job; /* for translating dispatch and function pointers */
    vt_field_task on_field;
    size_t byte_limit;
    struct vt_memo memos[1 << VT_MEMO_BITS];
    /* The last long string, so that its suffixes are not each read to the end. */
    uint64_t text_begin;
    uint64_t text_end;

    struct vt_item item;
    const char *object; /* the bytes that are read: the item's own, or a copy */
    size_t size;        /* as its callback gave it */
    size_t offset;      /* set by on_field to where it is, for errors; else VT_NO_OFFSET */
    /* The slot that a callback is yielding, if any, and where that callback's object begins. */
    const vtfix_slot *yielded;
    size_t yielded_base;
};

static inline struct vt_visitor vt_visitor_new(vtfix_registry *registry, vtfix_side to,
                                               size_t byte_limit, vt_field_task on_field)
{
    return (struct vt_visitor){.registry = registry,
                               .job = vt_host_job(registry, to),
                               .on_field = on_field,
                               .byte_limit = byte_limit};
}

vtfix_status vt_visit_with_callbacks(struct vt_visitor *visitor);

/* `on_field` is the visitor's own, named again so that a busy caller can have it inlined. */
static inline vtfix_status vt_visit_as(struct vt_visitor *visitor, const struct vt_item *item,
                                       const void *object, vt_field_task on_field)
{
    const struct vt_layout *layout = item->layout;
    visitor->item = *item;
    visitor->object = object;
    visitor->size = VT_MIN(layout->plan->size, item->bytes);
    if (layout->plan->flags & VT_PLAN_CALLBACKS)
        return vt_visit_with_callbacks(visitor);
    for (size_t i = 0; i < layout->field_count; i++)
        VT_TRY(on_field(visitor, &layout->fields[i]));
    return VTFIX_OK;
}

static inline vtfix_status vt_visit(struct vt_visitor *visitor, const struct vt_item *item,
                                    const void *object)
{
    return vt_visit_as(visitor, item, object, visitor->on_field);
}

/* Appends the name of the item's slot at `offset`, such as ".items[3]". */
void vt_name_visited(char *text, size_t size, vtfix_registry *registry, const struct vt_item *item,
                     size_t offset);

/* Fails for a reason of the kernel's, at the visitor's place. */
vtfix_status vt_visit_fail(const struct vt_visitor *visitor, enum vt_reason reason, uint64_t value);

vtfix_status vt_visit_new_code(struct vt_visitor *visitor, const struct vt_slot *slot,
                               uint64_t value, uint64_t *result);

/* NULL unless the visitor has lately translated this dispatch pointer. */
static inline const struct vt_memo *vt_recall(const struct vt_visitor *visitor, uint64_t key)
{
    const struct vt_memo *memo = &visitor->memos[vt_home(key, VT_MEMO_BITS)];
    return key && memo->key == key ? memo : NULL;
}

/* Translates the value of a dispatch or function slot. */
static inline vtfix_status vt_visit_code(struct vt_visitor *visitor, const struct vt_slot *slot,
                                         uint64_t value, uint64_t *result)
{
    const struct vt_memo *memo =
        slot->kind == VTFIX_SLOT_DISPATCH ? vt_recall(visitor, value) : NULL;
    if (!memo || (slot->expected && memo->plan && memo->plan->id != slot->expected))
        return vt_visit_new_code(visitor, slot, value, result);
    *result = memo->result;
    return VTFIX_OK;
}

/* How many bytes a pointer slot leads to. Nothing is read through the pointer, so a string counts
 * as one byte. */
vtfix_status vt_visit_length(const struct vt_visitor *visitor, const struct vt_field *field,
                             uint64_t pointer, uint64_t *bytes);

/* The bytes of a host string, with its end, or more than the limit. */
uint64_t vt_visit_string(struct vt_visitor *visitor, uint64_t string);

#endif
