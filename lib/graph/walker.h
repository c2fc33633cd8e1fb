/* One thread's part in a walk, and what the threads share. */
#ifndef VT_WALKER_H
#define VT_WALKER_H

#include "lib/graph/walk.h"

enum {
    VT_PENDING_MARKS = 128,
    VT_CLEAR_PAGES = 64
};

struct vt_pending_mark {
    uint64_t *word;
    uint64_t parent;
    struct vt_extent extent;
};

struct vt_parent_note {
    uint64_t object;
    uint64_t parent;
};

struct vt_walker {
    struct vt_visitor visitor;
    struct vt_walk_state *walk;
    struct vt_scratch *scratch;
    struct vt_page *queue; /* takes what is still to be scanned */
    struct vt_page *done;  /* takes the rest */
    struct vt_page *made;
    uint64_t parent;  /* of the object in hand */
    uint64_t checked; /* where the dispatch pointer is that told its type, if one did */
    size_t slot_span; /* of the last object, and so likely of the next few */
    size_t found_bytes;
    unsigned met;
    VT_VECTOR(struct vt_parent_note) parents;
    bool parent_lost; /* for want of memory */
    struct vt_readable readable;
    uint64_t clear_pages[VT_CLEAR_PAGES]; /* one more than the numbers of some that nothing clips */
    size_t claim_count;
    struct vt_pending_mark claims[VT_PENDING_MARKS];
};

struct vt_walk_state {
    struct vt_graph *graph;
    struct vt_survey *survey;
    struct vt_walker *walkers[VTFIX_MAX_THREADS];
    unsigned threads;
    size_t least_pages; /* for threads to be called */
    bool alone;
    bool has_callbacks; /* some type that a table stands for has */
    size_t next_weighing;

    _Alignas(VT_CACHE_LINE) atomic_bool lock;
    struct vt_page *stack;
    atomic_size_t stacked;
    atomic_uint busy;
    atomic_uint present;
    atomic_size_t page_count;
    atomic_size_t found_bytes;
    atomic_bool stop;
};

/* Makes the walker with that index, unless it exists. */
vtfix_status vt_walker_new(struct vt_walk_state *walk, size_t index);

vtfix_status vt_walker_take_roots(struct vt_walker *walker);

/* The page may be the walker's own queue, and so be handed on while this runs. */
vtfix_status vt_walker_scan(struct vt_walker *walker, struct vt_page *page);

#endif
