/* A block's link is the address of a slot that pointed to it when that was last sent. It tells what
 * owns the block, and leads from a shared pointer's target to a donor with no search. */
#ifndef VT_LINKS_H
#define VT_LINKS_H

#include "lib/index/block.h"

/* A stronger kind replaces a weaker. */
enum vt_link_kind {
    VT_LINK_NONE,
    VT_LINK_RAW,
    VT_LINK_SHARED,
    VT_LINK_UNIQUE,
    VT_LINK_ARRAY /* a vector's elements, even if they are one single object */
};

enum {
    VT_LINK_KIND_SHIFT = 13
};

static inline enum vt_link_kind vt_link_kind(const struct vt_block *block)
{
    return (enum vt_link_kind)(__atomic_load_n(&block->link_high, __ATOMIC_RELAXED) >>
                               VT_LINK_KIND_SHIFT);
}

static inline uint64_t vt_link(const struct vt_block *block)
{
    return ((uint64_t)(block->link_high % (1 << VT_LINK_KIND_SHIFT)) << 32 | block->link_low) *
           VT_WORD;
}

/* Threads may race to link a block that is shared. Such a link is checked before it is used. */
static inline void vt_set_link(struct vt_block *block, enum vt_link_kind kind, uint64_t slot)
{
    __atomic_store_n(&block->link_low, (uint32_t)(slot / VT_WORD), __ATOMIC_RELAXED);
    __atomic_store_n(&block->link_high,
                     (uint16_t)(slot / VT_WORD >> 32 | (unsigned)kind << VT_LINK_KIND_SHIFT),
                     __ATOMIC_RELAXED);
}

static inline bool vt_is_owned_array(const struct vt_block *block)
{
    return vt_link_kind(block) == VT_LINK_ARRAY;
}

#endif
