/* What an address of either side is on the other: in a binding, the mirror, or one below it. */
#ifndef VT_ADDRESSES_H
#define VT_ADDRESSES_H

#include "lib/mirror/private.h"

/* The block with the byte at `host`, and the index that has it: `own`, or a lower mirror's. */
struct vt_block *vt_block_at(const vtfix_mirror *mirror, const struct vt_index *own, uint64_t host,
                             const struct vt_index **index);

/* The same, of the lower mirrors alone. */
struct vt_block *vt_block_below(const vtfix_mirror *mirror, uint64_t host,
                                const struct vt_index **index);

/* The mirror's own block with the byte at `device`, or NULL. */
struct vt_block *vt_block_at_device(const vtfix_mirror *mirror, uint64_t device);

/* For one byte; 0 if it is not mirrored or bound. */
uint64_t vt_to_device(const vtfix_mirror *mirror, const struct vt_index *own, uint64_t host);
uint64_t vt_to_host(const vtfix_mirror *mirror, uint64_t device);

/* For a pointer that may lie in something or just past it. If it could mean two things, the result
 * is the first of those, and `other` the second; else `other` is 0. */
uint64_t vt_edge_to(vtfix_side to, const vtfix_mirror *mirror, const struct vt_index *own,
                    uint64_t pointer, uint64_t *other);

/* The same to the device. Where the call has reached only one of the two, the other may be dead. */
uint64_t vt_edge_to_device(const struct vt_operation *operation, uint64_t pointer, uint64_t *other);

/* The survey's block, if its marks lead straight to it. */
static inline struct vt_block *vt_ranked_block(const struct vt_operation *operation, uint64_t host)
{
    const uint64_t *mark =
        operation->ranked_count ? vt_find_mark(&operation->survey.marks, VT_STARTS, host) : NULL;
    const size_t rank = mark ? vt_rank(mark, host) : 0;
    struct vt_block *guess = rank ? &operation->ranked[rank - 1] : NULL;
    return guess && host - guess->host < guess->bytes && !operation->mirror->held.bindings.count
               ? guess
               : NULL;
}

static inline uint64_t vt_operation_to_device(const struct vt_operation *operation, uint64_t host)
{
    const struct vt_block *block = vt_ranked_block(operation, host);
    return block ? vt_device_at(block, host)
                 : vt_to_device(operation->mirror, operation->index, host);
}

enum {
    VT_LOOKUPS = 128,
    VT_RECENT_LOOKUP_BITS = 9
};

/* Pointers whose blocks are found together, so that their cache misses overlap. */
struct vt_lookups {
    size_t count;
    bool remembers;                                  /* so `recent` has been cleared */
    uint64_t notes[VT_LOOKUPS + VT_SIMPLE_POINTERS]; /* the caller's own */
    uint64_t addresses[VT_LOOKUPS + VT_SIMPLE_POINTERS];
    uint64_t recent[1 << VT_RECENT_LOOKUP_BITS][2]; /* by vtfix_side: some that the survey lacks */
};

/* Adds a pointer unless it is NULL. True once they are full, though a simple object's still fit. */
static inline bool vt_look_up_later(struct vt_lookups *lookups, uint64_t host, uint64_t note)
{
    const size_t count = lookups->count;
    lookups->notes[count] = note;
    lookups->addresses[count] = host;
    return (lookups->count = count + (host != 0)) >= VT_LOOKUPS;
}

/* Turns each host address into the device's, or 0. */
void vt_look_up(const struct vt_operation *operation, struct vt_lookups *lookups);

/* For vt_graph.clip: what is bound, or lies in a lower mirror, is not followed. */
vtfix_status vt_clip_outside(const struct vt_graph *graph, const struct vt_slot *slot,
                             struct vt_target *target);

/* The same, and refuses an object of a lower mirror's in whose place the host has something else,
 * if the graph compares. */
vtfix_status vt_clip_to_send(const struct vt_graph *graph, const struct vt_slot *slot,
                             struct vt_target *target);

/* The same, but not for what the mirror has a copy of itself. */
vtfix_status vt_clip_unless_own(const struct vt_graph *graph, const struct vt_slot *slot,
                                struct vt_target *target);

/* For a mirror that holds all its originals: nothing is followed, and all must lie in it. */
vtfix_status vt_clip_held(const struct vt_graph *graph, const struct vt_slot *slot,
                          struct vt_target *target);

/* For vt_graph.is_clear. */
bool vt_is_inside(const struct vt_graph *graph, uint64_t host, uint64_t bytes);

/* How much of a target is sure to be there before its table or callback has been asked. */
static inline uint64_t vt_least_bytes(const struct vt_target *target)
{
    const struct vt_type *type = target->type;
    if (!type || !target->single)
        return target->bytes;
    return !type->size                       ? type->first_dispatch + VT_WORD
           : type->flags & VT_TYPE_CALLBACKS ? 1
                                             : type->size;
}

/* Refuses a target that runs out of what `index` has, or finds another type there. */
vtfix_status vt_check_held(const struct vt_index *index, const struct vt_target *target);

#endif
