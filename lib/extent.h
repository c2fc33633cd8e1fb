/* Host bytes that a walk has found, and their order. */
#ifndef VT_EXTENT_H
#define VT_EXTENT_H

#include "lib/crew.h"
#include "lib/layout.h"

/* An object, an array of them, or plain data. It is packed because a walk's memory is little
 * else. With no bytes it is a seam: a borrowed pointer that may mean either side of `host`. */
struct vt_extent {
    uint64_t host;
    __extension__ uint64_t bytes : 40;
    __extension__ uint64_t layout : VT_LAYOUT_ID_BITS;
    __extension__ uint64_t single : 1;    /* one object, whose callback may say its size */
    __extension__ uint64_t piece : 1;     /* of an array that is there whole too */
    __extension__ uint64_t glued : 1;     /* it must follow the extent before it */
    __extension__ uint64_t irregular : 1; /* it holds, or is glued to, better aligned things */
};

struct vt_placed {
    struct vt_extent extent;
    uint64_t offset; /* in the device's copy */
};

typedef VT_VECTOR(struct vt_extent) vt_extents;
typedef VT_VECTOR(struct vt_placed) vt_placed_extents;

static inline uint64_t vt_extent_end(const struct vt_extent *extent)
{
    return extent->host + extent->bytes;
}

/* For qsort: by address, and what contains before what is contained. */
int vt_compare_extents(const void *left, const void *right);

/* Fills `sorted` with the extents of all the parts, in that order. */
vtfix_status vt_sort_extents(struct vt_crew *crew, const vt_extents *const *parts,
                             size_t part_count, vt_placed_extents *sorted);

#endif
