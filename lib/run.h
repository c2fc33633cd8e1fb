/* A caller's run, checked and made into a job. */
#ifndef VT_RUN_H
#define VT_RUN_H

#include "lib/registry.h"

enum vt_verb {
    VT_UPLOAD,
    VT_DOWNLOAD,
    VT_FIX,
    VT_UNFIX,
    VT_CHECK
};

struct vt_call {
    vtfix_registry *registry;
    enum vt_verb verb;
    const vtfix_stream *stream; /* NULL for a plain call */
    struct vt_layout *layout;   /* of the type that the caller named */
    struct vt_job job;          /* for the host; vt_launch makes the device's */
    vtfix_memory source_kind;   /* of the array, or of the list itself */
    vtfix_memory destination_kind;
};

/* Checks all that can be known of a run without its pointers, and gives its stride and bytes.
 * The stride is 0 where objects lie apart: in a list, and for one object of an abstract type. */
vtfix_status vt_measure_run(vtfix_registry *registry, vtfix_run run, struct vt_layout **layout,
                            size_t *stride, size_t *extent);

/* Checks the rest, and fills in a call of which the first three members are set. For work in
 * place, the destination is the source. */
vtfix_status vt_call_init(struct vt_call *call, void *destination, const void *source,
                          vtfix_run run);

/* Refuses memory that cannot be the verb's source or destination. */
vtfix_status vt_check_memory(enum vt_verb verb, bool is_source, const void *address,
                             vtfix_memory kind);

static inline bool vt_is_scattered(const struct vt_call *call)
{
    return call->job.flags & (VT_JOB_LIST | VT_JOB_ANY_BASE);
}

#endif
