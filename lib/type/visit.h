/* The slots of one object on the host: those of its type whose conditions hold, and those that
 * its callbacks name. */
#ifndef VT_VISIT_H
#define VT_VISIT_H

#include "lib/type/type.h"

#define VT_NO_OFFSET SIZE_MAX

/* For the loops that run for each object of a graph, where calls would double the work. */
#define VT_FLATTEN __attribute__((flatten))

/* gcc drops a call to a function that only prefetches, unless it is inlined first. */
#define VT_PREFETCHER static inline __attribute__((always_inline))

struct vt_visitor;

/* What the work on a graph needs of its registry and its mirror. */
struct vt_resolver {
    vtfix_registry *registry;
    struct vt_types *types;
    struct vt_job job; /* for the host, towards the device */
    vtfix_status (*learn)(vtfix_registry *registry, uint64_t table);
    vtfix_status (*explain)(const vtfix_registry *registry, const struct vt_fault *fault);
    /* Refuses device memory. `bytes` is a root's, and otherwise 0. */
    vtfix_status (*check_host)(vtfix_registry *registry, uint64_t address, size_t bytes);
    bool serves_mirror; /* and not an audit, which takes any type */
    /* Asking the driver is slow, so while `measure` is set the limit is only a low first guess. */
    size_t (*measure)(const struct vt_resolver *resolver);
    atomic_size_t byte_limit;
    atomic_bool measured;
    void *context; /* the user's */
};

bool vt_passes_measured_limit(struct vt_resolver *resolver, uint64_t bytes);

static inline bool vt_passes_limit(struct vt_resolver *resolver, uint64_t bytes)
{
    return bytes > resolver->byte_limit && vt_passes_measured_limit(resolver, bytes);
}

typedef vtfix_status (*vt_slot_task)(struct vt_visitor *visitor, const struct vt_slot *slot);

/* One object. */
struct vt_item {
    const struct vt_type *type;
    uint64_t host;
    size_t bytes; /* for a single object, the most that it may claim */
    bool single;
};

/* Its users make it the first member of their own state. */
struct vt_visitor {
    struct vt_resolver *resolver;
    struct vt_job job; /* for translating dispatch and function pointers */
    vt_slot_task on_slot;
    const void *(*parent)(struct vt_visitor *visitor); /* of the item; NULL if none is known */
    const void *parents;                               /* where `parent` looks */
    /* The last long string, so that its suffixes are not each read to the end. */
    uint64_t text_begin;
    uint64_t text_end;

    struct vt_item item;
    const char *object; /* the bytes that are read: the item's own, or a copy */
    size_t size;        /* as its callback gave it */
    size_t offset;      /* set by on_slot to where it is, for errors; else VT_NO_OFFSET */
    /* The slot that a callback is yielding, if any, and where that callback's object begins. */
    const vtfix_slot *yielded;
    size_t yielded_base;
};

static inline struct vt_visitor vt_visitor_new(struct vt_resolver *resolver, vt_slot_task on_slot,
                                               const void *(*parent)(struct vt_visitor *visitor))
{
    return (struct vt_visitor){
        .resolver = resolver, .job = resolver->job, .on_slot = on_slot, .parent = parent};
}

vtfix_status vt_visit_with_callbacks(struct vt_visitor *visitor);
vtfix_status vt_fail_overlap(struct vt_visitor *visitor, size_t offset);

/* `on_slot` is the visitor's own, named again so that a busy caller can have it inlined. */
static inline __attribute__((always_inline)) vtfix_status vt_visit_as(struct vt_visitor *visitor,
                                                                      const struct vt_item *item,
                                                                      const void *object,
                                                                      vt_slot_task on_slot)
{
    const struct vt_type *type = item->type;
    visitor->item = *item;
    visitor->object = object;
    if (type->flags & VT_TYPE_CALLBACKS)
        return vt_visit_with_callbacks(visitor);
    visitor->size = type->size;
    const bool may_overlap = type->flags & VT_TYPE_ALTERNATIVES;
    uint64_t taken = 0;
    for (const struct vt_slot *slot = vt_slots(type), *end = vt_slots_end(type); slot != end;
         slot++) {
        if (!vt_has_slot(type, slot, object))
            continue;
        if (may_overlap && vt_overlaps_earlier(slot, &taken))
            return vt_fail_overlap(visitor, slot->offset);
        VT_TRY(on_slot(visitor, slot));
    }
    return VTFIX_OK;
}

static inline vtfix_status vt_visit(struct vt_visitor *visitor, const struct vt_item *item,
                                    const void *object)
{
    return vt_visit_as(visitor, item, object, visitor->on_slot);
}

/* Appends the name of the item's slot at `offset`, such as ".items[3]". */
void vt_name_visited(char *text, size_t size, struct vt_resolver *resolver,
                     const struct vt_item *item, uint64_t parent, size_t offset);

/* Fails for a reason of the kernel's, at the visitor's place. */
vtfix_status vt_visit_fail(const struct vt_visitor *visitor, enum vt_reason reason, uint64_t value);

/* Lets the registry learn a host's dispatch pointer, if it is new. */
static inline vtfix_status vt_learn_table(const struct vt_resolver *resolver, uint64_t table)
{
    const struct vt_cell *cell = vt_find(resolver->job.map, table);
    return cell && vt_acquire(&cell->to[VTFIX_HOST]) ? VTFIX_OK
                                                     : resolver->learn(resolver->registry, table);
}

/* Translates the value of a dispatch or function slot. */
static inline vtfix_status vt_visit_code(const struct vt_visitor *visitor,
                                         const struct vt_slot *slot, uint64_t value,
                                         uint64_t *result)
{
    const enum vt_reason reason = vt_translate_code(&visitor->job, slot, value, result);
    return reason ? vt_visit_fail(visitor, reason, value) : VTFIX_OK;
}

enum vt_reason vt_compute_length(struct vt_visitor *visitor, const struct vt_slot *slot,
                                 uint64_t *bytes);

/* How many bytes a pointer slot leads to. Nothing is read through the pointer, so a string counts
 * as one byte. */
static inline vtfix_status vt_visit_length(struct vt_visitor *visitor, const struct vt_slot *slot,
                                           uint64_t pointer, uint64_t *bytes)
{
    const enum vt_reason reason = slot->compute
                                      ? vt_compute_length(visitor, slot, bytes)
                                      : vt_target_bytes(slot, visitor->object, pointer, bytes);
    return reason ? vt_visit_fail(visitor, reason, *bytes) : VTFIX_OK;
}

/* Refuses a download that would switch to or from the alternative `name`. */
vtfix_status vt_fail_owner(const char *name);

/* The bytes of a host string, with its end, or more than the limit. */
uint64_t vt_visit_string(struct vt_visitor *visitor, uint64_t string);

#endif
