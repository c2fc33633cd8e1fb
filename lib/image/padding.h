/* Which bytes of a type's objects are in use. An image has zeros for the others, which may hold
 * whatever the heap held before. */
#ifndef VT_PADDING_H
#define VT_PADDING_H

#include "lib/type/flatten.h"

struct vt_range {
    uint64_t begin;
    uint64_t end;
};

struct vt_partial_range {
    struct vt_range bytes;
    size_t condition; /* the number of its first, from 1; or 0 */
    uint8_t mask;     /* of the bits in each byte */
};

/* Addresses are not listed, since their words are written afterwards. All zero is empty. */
struct vt_usage {
    bool has_gaps;                     /* if not, all bytes are in use */
    VT_VECTOR(struct vt_range) always; /* in order, and apart */
    VT_VECTOR(struct vt_partial_range) partly;
    vt_conditions conditions;
};

vtfix_status vt_find_usage(struct vt_usage *usage, const struct vt_type *type);
void vt_usage_free(struct vt_usage *usage);

#endif
