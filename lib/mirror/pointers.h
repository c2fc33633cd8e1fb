/* Goes through the pointers that a mirror has on the device, and reads no original.
 *
 * A callback cannot run without its original. So each word that one could name, and each word of an
 * opaque field, is passed on as a pointer with no slot, as a conservative collector would. */
#ifndef VT_POINTERS_H
#define VT_POINTERS_H

#include "lib/mirror/private.h"

struct vt_sighting {
    size_t room;
    const struct vt_slot *slot; /* a pointer, a host-only field that repeats an end, or NULL */
    const char *object;         /* a copy of the device's */
    uint64_t device;            /* where that lies */
    size_t offset;              /* of a word that is not 0 */
    size_t bytes;               /* of the copy */
};

typedef vtfix_status (*vt_sighting_task)(void *context, const struct vt_sighting *sighting);

/* Lists a mirror's blocks, reversed and in order, and with them its orphans or only those that may
 * hold pointers. */
vtfix_status vt_list_rooms(const vtfix_mirror *mirror, bool all, vt_blocks *rooms);

vtfix_status vt_each_pointer(struct vt_operation *operation, const vt_blocks *rooms,
                             vt_sighting_task task, void *context);

/* The same for all mirrors that lie on the operation's, however far up. */
vtfix_status vt_each_upper_pointer(struct vt_operation *operation, vt_sighting_task task,
                                   void *context);

#endif
