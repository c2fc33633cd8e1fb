/* A caller's run, checked and made into a job. */
#ifndef VT_RUN_H
#define VT_RUN_H

#include "lib/registry/learn.h"
#include "lib/registry/registry.h"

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
    struct vt_type *type;       /* the one that the caller named */
    struct vt_job job;          /* for the host; vt_launch makes the device's */
    vtfix_memory source_kind;   /* of the array, or of the list itself */
    vtfix_memory destination_kind;
    uintptr_t source_shift; /* as in vt_allocation */
    uintptr_t destination_shift;
};

/* Checks a run and its pointers, and fills in a call of which the first three members are set. For
 * work in place, the destination is the source. */
vtfix_status vt_call_init(struct vt_call *call, void *destination, const void *source,
                          vtfix_run run);

/* Refuses memory that cannot be the verb's source or destination. */
vtfix_status vt_check_access(enum vt_verb verb, bool is_source, const void *address,
                             const struct vt_allocation *allocation);

/* A job on the call's memory, with the addresses that a kernel must use. */
static inline struct vt_job vt_shift_job(const struct vt_call *call, const struct vt_job *job)
{
    const bool in_place = job->source == job->destination;
    return vt_job_at(job, (const void *)((uintptr_t)job->destination + call->destination_shift),
                     (const void *)((uintptr_t)job->source +
                                    (in_place ? call->destination_shift : call->source_shift)));
}

/* Learns the tables of the objects that a download overwrites, if those are live. */
static inline vtfix_status vt_learn_live(vtfix_registry *registry, const struct vt_job *job)
{
    const struct vt_job live = vt_job_at(job, job->destination, job->destination);
    return job->flags & VT_JOB_LIVE ? vt_learn_objects(registry, &live, job->count) : VTFIX_OK;
}

/* The VT_TYPE_... flags that the call's objects may have. */
static inline uint32_t vt_call_flags(const struct vt_call *call)
{
    return call->job.type ? call->job.type->flags : vt_registry_types(call->registry)->module_flags;
}

static inline bool vt_is_scattered(const struct vt_call *call)
{
    return call->job.flags & (VT_JOB_LIST | VT_JOB_ANY_BASE);
}

#endif
