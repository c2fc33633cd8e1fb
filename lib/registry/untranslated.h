/* Pointers that the C++ layer knows of, but that no declaration describes. They are copied as they
 * are, which is right only if they are the device's already. */
#ifndef VT_UNTRANSLATED_H
#define VT_UNTRANSLATED_H

#include "lib/registry/registry.h"

/* Refuses ordinary host memory. `usable` starts out zeroed, and remembers the last good answer. */
vtfix_status vt_check_untranslated(vtfix_registry *registry, uint64_t pointer,
                                   struct vt_region *usable);

/* The same for each such pointer of the objects that a host job reads. */
vtfix_status vt_check_untranslated_objects(vtfix_registry *registry, const struct vt_job *job);

#endif
