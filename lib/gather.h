/* Makes the device's bytes from the originals. Each object is in cache as it is copied, so its
 * slots are relocated then, and no kernel need pass over it again. */
#ifndef VT_GATHER_H
#define VT_GATHER_H

#include "lib/mirror.h"

/* One thread's state. */
struct vt_gatherer {
    struct vt_visitor visitor;
    const vtfix_mirror *mirror;
    const struct vt_placement *objects; /* the mirror's own, or those of a later walk */
    struct vt_mishap *mishap;
    bool walked; /* a walk has just checked every length */
    struct vt_span span;
    char *image;
};

struct vt_gatherer vt_gatherer_new(const vtfix_mirror *mirror, const struct vt_placement *objects,
                                   bool walked, struct vt_mishap *mishap);

/* The span may cut through an object, but not through a pointer. */
vtfix_status vt_gather(struct vt_gatherer *gatherer, const struct vt_span *span, char *image);

#endif
