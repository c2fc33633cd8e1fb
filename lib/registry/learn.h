/* Addresses that a registry gains after it has opened. */
#ifndef VT_LEARN_H
#define VT_LEARN_H

#include "lib/registry/registry.h"

/* Asks the module about a dispatch pointer that was read from a host object, if it is new.
 * One that the module does not know either is no error here. Any thread may call it. */
vtfix_status vt_learn(vtfix_registry *registry, uint64_t table);

/* The same for each dispatch pointer of the first `count` objects that a host job reads. */
vtfix_status vt_learn_objects(vtfix_registry *registry, const struct vt_job *job, uint64_t count);

/* The same with no wait. Only work that vt_launch starts is sure to see what it learns. */
vtfix_status vt_learn_objects_async(vtfix_registry *registry, const struct vt_job *job,
                                    uint64_t count);

#endif
