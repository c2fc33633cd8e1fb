/* Plain calls on objects that lie apart. */
#ifndef VT_SCATTER_H
#define VT_SCATTER_H

#include "lib/run/run.h"

/* A call's job, with its lists where the host can read them. */
struct vt_lists {
    struct vt_job job;
    VT_VECTOR(char) copies[2];
    bool host_readable; /* so are the source's objects */
};

/* Fetches the lists, if the call has any, and refuses pointers to the wrong memory.
 * `lists` must be freed whatever comes of it. */
vtfix_status vt_lists_read(const struct vt_call *call, struct vt_lists *lists);
void vt_lists_free(struct vt_lists *lists);

/* Uploads or downloads object by object. */
vtfix_status vt_scatter(const struct vt_call *call, struct vt_job job, struct vt_tally *tally);

/* Hands the call's source objects to the audit, in a copy if the host cannot read them. */
void vt_audit_call(const struct vt_call *call, const struct vt_lists *lists);

#endif
