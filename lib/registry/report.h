#ifndef VT_REPORT_H
#define VT_REPORT_H

#include "lib/registry/registry.h"

struct vtfix_report {
    vtfix_registry *registry;
    struct vt_verdict verdict;
    /* What the last call worked on, for the message. NULL stands for an arena. */
    const struct vt_type *named;
    size_t count;
};

/* Refuses a report that is NULL, or of another registry. */
vtfix_status vt_check_report(const vtfix_report *report, const vtfix_registry *registry);

/* Runs the job in `stream`, for this report. */
vtfix_status vt_launch_reported(vtfix_report *report, const struct vt_job *job,
                                struct vt_type *named, size_t count, vtfix_stream stream);

#endif
