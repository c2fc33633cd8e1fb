/* A slower walk, breadth first on one thread, that remembers its way. The quick walk keeps no
 * parents, so the path in an error is found by tracing the graph again. */
#ifndef VT_TRACE_H
#define VT_TRACE_H

#include "lib/graph/marks.h"
#include "lib/graph/reach.h"

#define VT_NO_STEP SIZE_MAX

enum {
    VT_PATH_SIZE = 1024
};

/* A slot of an object in the target of an earlier step. */
struct vt_origin {
    size_t step;     /* VT_NO_STEP for a root */
    uint64_t object; /* for a root, its index */
    size_t offset;   /* or VT_NO_OFFSET, for the object as a whole */
};

/* A target, never abstract, and how it was first reached. */
struct vt_step {
    struct vt_target target;
    struct vt_origin origin;
    uint64_t parent; /* what callbacks are told */
    size_t size;     /* as its callback gave it */
    bool is_string;
};

/* It starts out zeroed but for `graph` and, if they are wanted, the hooks. */
struct vt_trace {
    struct vt_visitor visitor;
    struct vt_graph *graph;
    /* Each is told of the object that the visitor is at, which lies in the step `scanned`. For a
     * word of a pointer slot, `step` is its target's or, if it is not followed, VT_NO_STEP. */
    vtfix_status (*on_slot)(struct vt_trace *trace, const struct vt_slot *slot);
    vtfix_status (*on_pointer)(struct vt_trace *trace, const struct vt_slot *slot, size_t step);

    VT_VECTOR(struct vt_step) steps;
    size_t scanned;
    struct vt_origin at;     /* where it is, and so where it failed */
    VT_VECTOR(size_t) cells; /* a hash table of the steps */
    struct vt_marks marks;
    struct vt_scratch scratch;
    struct vt_readable readable;
};

/* Goes on until it has looked into `limit` steps. The trace must be freed whatever comes of it,
 * and holds what was found before any failure. */
vtfix_status vt_trace(struct vt_trace *trace, size_t limit);
void vt_trace_free(struct vt_trace *trace);

/* Traces all of the graph, and frees the trace. An error starts with its path. */
vtfix_status vt_trace_all(struct vt_trace *trace);

/* Appends the path from a root, such as "group.items[3] -> triangle.material". */
void vt_write_path(char *text, const struct vt_trace *trace, struct vt_origin place);

/* Puts the path to an object's slot before the last message. */
vtfix_status vt_fail_at(struct vt_graph *graph, const struct vt_item *item, size_t offset,
                        vtfix_status status);

/* The same for the pointer that leads to the byte at `host`. */
vtfix_status vt_fail_in(struct vt_graph *graph, uint64_t host, vtfix_status status);

/* After a walk has failed: the fault nearest to a root, whatever the threads met, with its path. */
vtfix_status vt_retrace(struct vt_graph *graph, vtfix_status status);

#endif
