/* The block index: what lies where, as which type, and what it held when it last crossed.
 *
 * Invariants: blocks are disjoint on the host and on the device; an array has whole objects; each
 * nested object lies in blocks; and a block that has records has them all. A block's original may
 * have been freed since it was sent, so only what a walk has just reached is ever read. */
#ifndef VT_INDEX_H
#define VT_INDEX_H

#include "lib/index/block.h"
#include "lib/index/checksum.h"

/* See record.h. */
union vt_record {
    __extension__ struct {
        uint64_t bytes;
        uint64_t slots;
    };
    vt_sum page;
};

/* All zero but for `types` is an empty one. */
struct vt_index {
    const struct vt_types *types;
    struct vt_block_set blocks;
    /* Objects that lie inside blocks, and have slots that those do not. Those that overlap are in
     * different layers, and the bits above each address hold its layer. */
    struct vt_block_set nested;
    uint64_t layers;
    /* Objects whose callbacks have asked for their parents. `device` is the parent. */
    struct vt_block_set parents;
    VT_VECTOR(union vt_record) records;
};

void vt_index_free(struct vt_index *index);
size_t vt_index_bytes(const struct vt_index *index);
void vt_index_tidy(struct vt_index *index);

vtfix_status vt_nest(struct vt_index *index, struct vt_block objects, vt_edits *edits);

vtfix_status vt_note_parent(struct vt_index *index, uint64_t object, uint64_t parent,
                            vt_edits *edits);

/* 0 if none was noted. */
uint64_t vt_parent_of(const struct vt_index *index, uint64_t object);

/* 0 also if it has left the index. */
uint64_t vt_held_parent_of(const struct vt_index *index, uint64_t object);

/* Forget, or copy from another index, the nested objects and parents that these bytes touch. */
vtfix_status vt_forget_inside(struct vt_index *index, uint64_t begin, uint64_t end,
                              vt_edits *edits);
vtfix_status vt_copy_inside(struct vt_index *index, const struct vt_index *source, uint64_t begin,
                            uint64_t end, vt_edits *edits);

typedef vtfix_status (*vt_block_task)(void *context, const struct vt_block *block);
typedef vtfix_status (*vt_item_task)(void *context, const struct vt_item *item);

/* Runs `task` for the nested objects that these bytes touch, as arrays of whole objects. */
vtfix_status vt_each_nested(const struct vt_index *index, uint64_t begin, uint64_t end,
                            vt_block_task task, void *context);

bool vt_has_nested(const struct vt_index *index, uint64_t begin, uint64_t end);

/* The nested objects that this one is among. They have no bytes if there are none. */
struct vt_block vt_find_nested(const struct vt_index *index, const struct vt_item *item);

/* Runs `task` for each object of a block that these bytes touch, if its type has slots or flags. */
static inline vtfix_status vt_each_own_item(const struct vt_types *types,
                                            const struct vt_block *block, uint64_t begin,
                                            uint64_t end, vt_item_task task, void *context)
{
    if (!block->type)
        return VTFIX_OK;
    struct vt_item item = vt_item_at(types, block, begin);
    for (; item.host < end && (item.type->slot_count || item.type->flags); item.host += item.bytes)
        VT_TRY(task(context, &item));
    return VTFIX_OK;
}

/* The same for the nested objects that lie wholly within these bytes. */
vtfix_status vt_each_nested_item(const struct vt_index *index, uint64_t begin, uint64_t end,
                                 vt_item_task task, void *context);

/* The part of `block` that holds these bytes and cuts through no object, nested or its own. */
struct vt_block vt_whole_objects(const struct vt_index *index, const struct vt_block *block,
                                 uint64_t begin, uint64_t end);

/* Whether each slot of an object at `host` is a slot of what the index has there. Slots are
 * compared, and not types, since the object may be a member or a base of another. */
bool vt_fits(const struct vt_index *index, const struct vt_type *type, uint64_t host);

/* Whether the slots allow `inner` to be a member of one of the objects of `outer`. */
bool vt_may_be_member(const struct vt_types *types, const struct vt_block *outer,
                      const struct vt_block *inner);

/* Whether they speak for it too: in the bytes of its first object, both have the very same. */
bool vt_looks_like_member(const struct vt_types *types, const struct vt_block *outer,
                          const struct vt_block *inner);

vtfix_status vt_fail_misfit(const struct vt_type *type, uint64_t host);

#endif
