/* Puts the kernel's faults into words. */
#ifndef VT_FAULT_H
#define VT_FAULT_H

#include "lib/registry/registry.h"

/* Sets the message to what is wrong and how to mend it, with no word of where. */
vtfix_status vt_fail_reason(const vtfix_registry *registry, const struct vt_fault *fault);

/* The same, after `object` and the name of the field. `named` is the type that the caller gave. */
vtfix_status vt_fail_object(const vtfix_registry *registry, const struct vt_fault *fault,
                            const struct vt_type *named, const char *object);

/* The verdict on a run of `count` objects or, with no type named, on an arena. */
vtfix_status vt_judge_run(const vtfix_registry *registry, const struct vt_tally *tally,
                          const struct vt_type *named, size_t count);

#endif
