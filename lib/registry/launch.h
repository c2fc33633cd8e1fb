/* Running a job on the device, and getting its verdict. */
#ifndef VT_LAUNCH_H
#define VT_LAUNCH_H

#include "lib/registry/registry.h"

/* Puts the clearing of the tally, the kernel and the copy of the tally into `stream`. `type` is
 * that of the job's type, if it has one. */
vtfix_status vt_launch(vtfix_registry *registry, const struct vt_job *job, struct vt_type *type,
                       const struct vt_verdict *verdict, vtfix_stream stream);

/* The same in the default stream, with a wait. `stage_list` is for work in place on a list that
 * the device cannot read. `tally` starts out clear. */
vtfix_status vt_launch_now(vtfix_registry *registry, const struct vt_job *job, struct vt_type *type,
                           bool stage_list, struct vt_tally *tally);

#endif
