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
    struct {
        uint64_t host;
        uint64_t device;
    } recent[1 << VT_RECENT_POINTER_BITS]; /* many objects share a few */
};

struct vt_gatherer vt_gatherer_new(const vtfix_mirror *mirror, const struct vt_placement *objects,
                                   bool walked, struct vt_mishap *mishap);

/* Says that the block, whose bytes should be in the cache by now, will soon be gathered. */
void vt_gather_soon(const struct vt_gatherer *gatherer, const struct vt_extent *block);

/* The span may cut through an object, but not through a pointer. */
vtfix_status vt_gather(struct vt_gatherer *gatherer, const struct vt_span *span, char *image);

#endif
