/* The part of a mirror that an update or a download works on, and the image in which it is staged,
 * so that nothing changes until everything has been checked. */
#ifndef VT_SELECTION_H
#define VT_SELECTION_H

#include "lib/mirror.h"

struct vt_selection {
    const vtfix_mirror *mirror;
    struct vt_crew crew;
    struct vt_mishap mishap;
    /* The program may have freed what its roots no longer reach, so "all" is walked afresh. */
    struct vt_placement reachable;
    const struct vt_placement *objects; /* that, or the mirror's own */
    bool retyped; /* some of its bytes were mirrored as objects that it no longer has */

    VT_VECTOR(struct vt_span) spans;  /* disjoint, by host address */
    VT_VECTOR(struct vt_move) pieces; /* for each span, between the image and the device */
    VT_VECTOR(char) image;
    vtfix_side to;
};

/* With `chosen` NULL it selects all. The selection must be freed whatever comes of it. */
vtfix_status vt_select(struct vt_selection *selection, const vtfix_mirror *mirror, vtfix_side to,
                       const vtfix_range *chosen, size_t chosen_count);
void vt_selection_free(struct vt_selection *selection);

/* All of the mirror's originals that are known to be alive. */
vtfix_status vt_living_objects(struct vt_selection *selection, const struct vt_placement **living);

typedef vtfix_status (*vt_spans_task)(void *context, size_t first, size_t end);

/* Shares the spans out among threads. A mishap comes back with its path. */
vtfix_status vt_each_span(struct vt_selection *selection, vt_spans_task task, void *context);

/* The index of the first span that ends after `host`; else the number of spans. */
size_t vt_span_after(const struct vt_selection *selection, uint64_t host);

static inline char *vt_span_image(const struct vt_selection *selection, size_t span)
{
    const struct vt_move *piece = &selection->pieces.items[span];
    return selection->to == VTFIX_HOST ? piece->destination : (char *)piece->source;
}

#endif
