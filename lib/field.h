/* A user's slot, checked and put in the form that the library works with. */
#ifndef VT_FIELD_H
#define VT_FIELD_H

#include "kernels/job.h"
#include "lib/error.h"

enum {
    VT_MAX_NESTING = 32
};

struct vt_field {
    struct vt_slot slot; /* its offsets count from the outermost object */
    const vtfix_type *target;
    int64_t (*compute)(const void *object);
    void (*describe)(const void *object, vtfix_description *description);
    size_t base; /* where the object that declared it lies, for the two callbacks */
};

/* The name without "struct" or "union". */
const char *vt_type_name(const vtfix_type *type);

/* Checks a type's own members, but not its slots. */
vtfix_status vt_check_type(const vtfix_type *type);

/* Converts `repeat` in a row of a slot of the type `owner`, in an object of `object_size`. */
vtfix_status vt_field_init(struct vt_field *field, const vtfix_slot *slot, size_t repeat,
                           const char *owner, size_t object_size);

/* The same field, in an object that is embedded at `offset`. */
struct vt_field vt_field_shifted(const struct vt_field *field, size_t offset);

/* Append the name of what lies at `offset`, such as ".parts[2].base.ops". */
void vt_name_in_type(char *text, size_t size, const vtfix_type *type, size_t offset);
void vt_name_in_slot(char *text, size_t size, const vtfix_slot *slot, size_t offset);

#endif
