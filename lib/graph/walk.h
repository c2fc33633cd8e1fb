/* Finds all that a graph's roots reach, with no deep stack. */
#ifndef VT_WALK_H
#define VT_WALK_H

#include "lib/base/workers.h"
#include "lib/graph/marks.h"
#include "lib/graph/reach.h"

enum {
    VT_PAGE_EXTENTS = 254
};

/* What a walk has found. With no bytes it says that the mark at `host` is no start or, if it is
 * single, that an empty array lies there. */
struct vt_extent {
    uint64_t host;
    __extension__ union {
        struct {
            uint64_t bytes : VT_BYTES_BITS;
            uint64_t type : VT_TYPE_ID_BITS;
            uint64_t single : 1;
            uint64_t is_vector : 1;
            uint64_t standing : 2;
        };
        uint64_t bits; /* up to `is_vector`, as a block's */
    };
};

_Static_assert(sizeof(struct vt_extent) == 2 * (size_t)VT_WORD,
               "an extent's bits must fill one word");

/* An extent's standing. */
enum {
    VT_UNMARKED,
    VT_AT_TABLE, /* it has the mark at `host` among the starts, and the table there says all of it
                  */
    VT_PIECE,    /* of an array that is there whole too */
    VT_MARKED    /* it has that mark, and no table says all of it */
};

#define VT_AT_TABLE_BITS (VT_VECTOR_BIT << 1)

static inline uint64_t vt_single_bits(const struct vt_type *type, uint64_t bytes)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a resolver's explain always fails */
    return bytes | (uint64_t)type->id << VT_BYTES_BITS | VT_SINGLE_BIT;
}

struct vt_page {
    struct vt_page *next_made;
    struct vt_page *next_queued;
    uint64_t *parents; /* for each extent, once any may need its own */
    uint32_t count;
    uint32_t scanned;
    struct vt_extent extents[VT_PAGE_EXTENTS];
};

/* What a walk has met, which decides the work after it. */
enum {
    VT_MET_UNFOLLOWED = 1,
    VT_MET_BORROWED = 2, /* a slot that may point just past its target, even if it is NULL */
    VT_MET_UNIQUE = 4,
    VT_MET_VIEW = 8, /* a slot that may point into plain data or a list that it does not own */
    VT_MET_UNMARKED = 16,
    VT_MET_FALSE_START = 32,
    VT_MET_EMPTY_ARRAY = 64,
    VT_MET_PRUNED = 128,
    VT_MET_CALLBACKS = 256
};

/* A walk and its results. All zero is an empty one. */
struct vt_survey {
    struct vt_marks marks;
    struct vt_scratch scratch[VTFIX_MAX_THREADS];
    VT_VECTOR(struct vt_page *) pages;
    unsigned met;
    bool too_large; /* a failure is the whole graph's, and no one slot's */

    vt_blocks blocks;      /* disjoint, in order of address */
    struct vt_index index; /* their nested objects and parents */
    size_t largest;        /* no block has more bytes */
    size_t peak_bytes;
};

/* Fills in the marks and the pages. An error has no path. */
vtfix_status vt_walk(struct vt_graph *graph, struct vt_workers *workers, struct vt_survey *survey);

#endif
