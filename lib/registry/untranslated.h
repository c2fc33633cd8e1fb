/* Slots that may hold an address of the device's, which is then copied as it is. The kernel cannot
 * tell such an address from a host address that it does not know, so the host looks first. */
#ifndef VT_UNTRANSLATED_H
#define VT_UNTRANSLATED_H

#include "lib/registry/registry.h"

/* For vt_resolver.is_usable. */
vtfix_status vt_is_usable(struct vt_visitor *visitor, const struct vt_slot *slot, uint64_t pointer,
                          bool *usable);

/* For a host address that is not followed, and lands in nothing that is copied. */
vtfix_status vt_fail_undeclared(uint64_t pointer);

/* Refuses each host address in such a slot that the visitor's job does not translate. */
vtfix_status vt_check_untranslated(struct vt_visitor *visitor, const struct vt_slot *slot);

/* The same for all the objects that a host job reads. */
vtfix_status vt_check_untranslated_objects(vtfix_registry *registry, const struct vt_job *job);

#endif
