/* The audit that VTFIX_CHECK asks for. It prints what is new, and never fails its caller. */
#ifndef VT_AUDIT_H
#define VT_AUDIT_H

#include "lib/reach.h"
#include "lib/scatter.h"

void vt_print_audit(const struct vt_graph *graph);
void vt_print_audit_of_run(const struct vt_call *call, const struct vt_lists *lists);

#endif
