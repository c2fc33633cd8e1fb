/* Shared pointers that the device has changed. The library counts no references itself: it finds,
 * for each new target, a slot that holds one, and the mirror's callback takes another from it. */
#ifndef VT_SHARE_H
#define VT_SHARE_H

#include "lib/selection.h"

struct vt_reassignment {
    vtfix_share share;
    struct vt_place place;
    uint64_t target_object; /* the start of what the target lies in */
};

struct vt_reassignments {
    pthread_mutex_t lock;
    VT_VECTOR(struct vt_reassignment) list;
};

/* For the slot that the visitor is at. Any thread may call it. */
vtfix_status vt_note_reassignment(struct vt_reassignments *reassignments,
                                  const vtfix_mirror *mirror, const struct vt_visitor *visitor,
                                  uint64_t target);

/* Once this succeeds, the slots hold their new pointers. */
vtfix_status vt_reassign(struct vt_reassignments *reassignments, struct vt_selection *selection);

#endif
