/* A type's slots, with those of its embedded objects, and each with all its conditions. */
#ifndef VT_FLATTEN_H
#define VT_FLATTEN_H

#include "lib/type/type.h"

typedef VT_VECTOR(struct vt_condition) vt_conditions;

/* Makes a new type of `head`, which has no slots yet and is embedded `depth` deep. Its slots are in
 * order, and none overlaps another or a tag in every object. It must be freed whatever comes of it.
 */
vtfix_status vt_flatten(struct vt_types *types, struct vt_type head, unsigned depth,
                        struct vt_type **made);

/* In type.c: vt_type_of for a caller that holds the lock. */
vtfix_status vt_compile(struct vt_types *types, const vtfix_type *type, bool list, unsigned depth,
                        struct vt_type **compiled);

/* Either may be NULL. */
int vt_compare_conditions(const struct vt_condition *a, const struct vt_condition *b);

#endif
