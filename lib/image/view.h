/* What an image's callbacks see: a host copy of all the data, whose slots lead into itself. */
#ifndef VT_VIEW_H
#define VT_VIEW_H

#include "lib/image/image.h"

/* The walk's note on an object. */
struct node {
    uint64_t parent;
    uint64_t skip;   /* 0 until it is met; then all so many from here on have been */
    uint64_t queued; /* the object in this place of the queue */
};

struct view {
    struct vt_image *image;
    struct vt_graph graph;
    char *memory;
    char *data;
    vt_regions inverse; /* of the spans, from the view's addresses */
    bool *asked;        /* for each run */
    bool *confirmed;    /* for each extra slot */
    struct node *nodes;
    size_t queued;
    size_t dequeued;
    bool has_walked;
};

static inline char *in_view(const struct view *view, uint64_t device)
{
    return view->data + vt_offset_of(view->image, device);
}

vtfix_status vt_make_view(struct view *view);

/* A word that has been translated is left as it is. */
__attribute__((nonnull)) void vt_slot_to_view(const struct view *view, const struct vt_slot *slot,
                                              char *object);

#endif
