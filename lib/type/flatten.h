/* A type's slots, with those of its embedded objects, and each with all its conditions. */
#ifndef VT_FLATTEN_H
#define VT_FLATTEN_H

#include "lib/type/type.h"

typedef VT_VECTOR(struct vt_condition) vt_conditions;

struct vt_flattening {
    struct vt_type *head; /* gets the flags of what it embeds */
    /* Compiles an embedded type. */
    vtfix_status (*compile)(struct vt_flattening *flattening, const vtfix_type *type,
                            struct vt_type **compiled);
    VT_VECTOR(struct vt_slot) slots;
    vt_conditions conditions;
    vt_conditions pending; /* of the next slot */
};

/* Leaves the slots in the order of their declaration. */
vtfix_status vt_flatten(struct vt_flattening *flattening, const vtfix_slot *slots, size_t count);

void vt_flattening_free(struct vt_flattening *flattening);

/* Sorts a type's slots, and refuses those that overlap each other or a tag in every object. */
vtfix_status vt_order_slots(struct vt_type *compiled);

/* Either may be NULL. */
int vt_compare_conditions(const struct vt_condition *a, const struct vt_condition *b);

#endif
