/* A graph, and what each of its pointers reaches. */
#ifndef VT_REACH_H
#define VT_REACH_H

#include <vtfix/mirror.h>

#include "lib/base/scratch.h"
#include "lib/index/index.h"

/* What a pointer leads to. With no bytes there is nothing to follow. */
struct vt_target {
    uint64_t host;
    uint64_t bytes;
    const struct vt_type *type; /* NULL for plain data; it may be abstract */
    bool single;
    bool is_vector; /* an array that the pointer owns alone */
};

enum {
    VT_COMPARED = 256
};

struct vt_graph {
    struct vt_resolver resolver;
    struct vt_scratch_pool *scratch;
    const vtfix_root *roots;
    size_t root_count;
    /* More roots, of known types, and the index that has their parents. */
    const struct vt_block *seeds;
    size_t seed_count;
    const struct vt_index *known;
    bool splits_seeds; /* into single objects */
    /* If set, it is asked about each target, and may cut it short. `slot` is NULL for a root. */
    vtfix_status (*clip)(const struct vt_graph *graph, const struct vt_slot *slot,
                         struct vt_target *target);
    /* If set, it says whether `clip` leaves alone all that starts in these bytes. */
    bool (*is_clear)(const struct vt_graph *graph, uint64_t host, uint64_t bytes);
    /* If set, it says whether an object's pointers are to be left unfollowed, and then its size. */
    bool (*prunes)(const struct vt_graph *graph, const struct vt_item *item, size_t *size);
    const vtfix_mirror *mirror; /* for those three */
    void *context;
    /* If set, objects in a lower mirror are compared with its record. This remembers so many. */
    _Atomic uint64_t *compared;
};

vtfix_status vt_fail_leaving(uint64_t pointer, uint64_t bytes, bool starts_inside);

/* The stretches of address space that a thread has found to hold no device memory. */
struct vt_readable {
    uint32_t granules[1024];
};

vtfix_status vt_check_readable(const struct vt_graph *graph, struct vt_readable *readable,
                               uint64_t host);

/* The target of a followed pointer that is not NULL, as far as its own object says. One that
 * is clipped away has no address, and an empty array keeps its own. */
vtfix_status vt_reach(struct vt_graph *graph, struct vt_readable *readable,
                      struct vt_visitor *visitor, const struct vt_slot *slot, uint64_t pointer,
                      struct vt_target *target);

vtfix_status vt_fail_aligned(const struct vt_graph *graph, const struct vt_type *type,
                             uint64_t host);

/* Whether an object of `type` can lie at `host`, and in this graph. */
static inline vtfix_status vt_check_object_at(const struct vt_graph *graph,
                                              const struct vt_type *type, uint64_t host)
{
    if (graph->resolver.serves_mirror)
        VT_TRY(vt_check_described(type));
    return host & (type->alignment - 1) ? vt_fail_aligned(graph, type, host) : VTFIX_OK;
}

/* The whole object that has a dispatch pointer at `key_address`. */
static inline vtfix_status vt_identify_host(const struct vt_graph *graph, uint64_t key_address,
                                            struct vt_target *target)
{
    const struct vt_resolver *resolver = &graph->resolver;
    const uint64_t key = vt_load((const void *)key_address);
    const struct vt_entry *entry = NULL;
    enum vt_reason reason = vt_classify(&resolver->job, key, &entry);
    if (reason) {
        VT_TRY(resolver->learn(resolver->registry, key));
        reason = vt_classify(&resolver->job, key, &entry);
    }
    if (reason || !entry)
        return resolver->explain(resolver->registry, &(const struct vt_fault){key, 0, 0, reason});
    *target = (struct vt_target){key_address - entry->dispatch_offset, entry->type->size,
                                 entry->type, true, false};
    return vt_check_object_at(graph, entry->type, target->host);
}

typedef vtfix_status (*vt_pointer_task)(struct vt_visitor *visitor, const struct vt_slot *slot,
                                        uint64_t pointer);

/* For a slot of an original: checks its tables or functions, or runs `follow` for each of its
 * pointers that is not NULL, with the visitor at that word. */
static inline __attribute__((always_inline)) vtfix_status
vt_scan_slot(struct vt_visitor *visitor, const struct vt_slot *slot, vt_pointer_task follow)
{
    const size_t end = vt_holds_address(slot) ? slot->offset + slot->size : 0;
    for (size_t offset = slot->offset; offset < end; offset += VT_WORD) {
        const uint64_t value = vt_load(visitor->object + offset);
        visitor->offset = offset;
        if (slot->kind == VTFIX_SLOT_DISPATCH)
            VT_TRY(vt_learn_table(visitor->resolver, value));
        if (slot->kind != VTFIX_SLOT_POINTER)
            VT_TRY(vt_visit_code(visitor, slot, value, &(uint64_t){0}));
        else if (value)
            VT_TRY(follow(visitor, slot, value));
    }
    return VTFIX_OK;
}

typedef vtfix_status (*vt_target_task)(void *context, const struct vt_target *target);

/* Runs `task` for each target of a root, or of a seed if `index` is past the roots. A strided
 * root's own bytes come before its objects. */
vtfix_status vt_each_root_target(struct vt_graph *graph, size_t index, vt_target_task task,
                                 void *context);

#endif
