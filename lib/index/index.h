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

vtfix_status vt_nest(struct vt_index *index, struct vt_block objects, vt_edits *edits);

vtfix_status vt_note_parent(struct vt_index *index, uint64_t object, uint64_t parent,
                            vt_edits *edits);

/* 0 if none was noted. */
uint64_t vt_parent_of(const struct vt_index *index, uint64_t object);

/* 0 also if it has left the index. */
uint64_t vt_held_parent_of(const struct vt_index *index, uint64_t object);

/* A visitor whose callbacks are told the parents that `index` has noted. */
struct vt_visitor vt_visitor_in(const struct vt_index *index, struct vt_resolver *resolver,
                                vt_slot_task on_slot);

/* Forgets the nested objects and parents that these bytes touch. */
vtfix_status vt_forget_inside(struct vt_index *index, uint64_t begin, uint64_t end,
                              vt_edits *edits);

/* Copies all those of another index. */
vtfix_status vt_copy_inside(struct vt_index *index, const struct vt_index *source, vt_edits *edits);

/* Goes through the nested objects that some bytes touch, as arrays of whole objects. */
struct vt_nested {
    const struct vt_index *index;
    uint64_t begin;
    uint64_t end;
    uint64_t layer;
    struct vt_cursor cursor;
    struct vt_block objects;
};

bool vt_next_nested(struct vt_nested *nested);

static inline bool vt_has_nested(const struct vt_index *index, uint64_t begin, uint64_t end)
{
    return index->layers &&
           vt_next_nested(&(struct vt_nested){.index = index, .begin = begin, .end = end});
}

/* The nested objects that this one is among. They have no bytes if there are none. */
struct vt_block vt_find_nested(const struct vt_index *index, const struct vt_item *item);

static inline struct vt_item vt_first_item(const struct vt_types *types,
                                           const struct vt_block *block, uint64_t begin)
{
    const struct vt_type *type = vt_block_type(types, block);
    return type && (type->slot_count || type->flags) ? vt_item_at(types, block, begin)
                                                     : (struct vt_item){.host = UINT64_MAX};
}

/* Loops over what some bytes touch: nested objects; and a block's own, if they have slots or flags.
 * NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name */
#define VT_EACH_NESTED(nested, in, from, to)                                                       \
    for (struct vt_nested nested = {.index = (in), .begin = (from), .end = (to)};                  \
         vt_next_nested(&nested);)
#define VT_EACH_ITEM(item, types, block, begin, end)                                               \
    for (struct vt_item item = vt_first_item(types, block, begin); item.host < (end);              \
         item.host += item.bytes)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef vtfix_status (*vt_item_task)(void *context, const struct vt_item *item);

/* Runs `task` for each nested object that lies wholly within these bytes. */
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
