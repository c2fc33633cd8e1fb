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
            uint64_t marked : 1; /* the mark at `host` among the starts is this one's */
            uint64_t piece : 1;  /* of an array that is there whole too */
        };
        uint64_t bits; /* up to `is_vector`, as a block's */
    };
};

#define VT_MARKED_BIT (VT_VECTOR_BIT << 1)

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
