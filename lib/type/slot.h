/* A user's slot, checked and put in the form that the library works with. */
#ifndef VT_SLOT_H
#define VT_SLOT_H

#include "kernels/job.h"
#include "lib/base/error.h"

enum {
    VT_MAX_NESTING = 32
};

/* The name without "struct" or "union". */
const char *vt_type_name(const vtfix_type *type);

static inline const char *vt_slot_name(const vtfix_slot *slot)
{
    return slot->name ? slot->name : "(unnamed)";
}

/* Checks a type's own members, but not its slots. */
vtfix_status vt_check_type(const vtfix_type *type);

/* Converts `repeat` in a row of a slot of the type `owner`, in an object of `object_size`. */
vtfix_status vt_slot_init(struct vt_slot *compiled, const vtfix_slot *slot, size_t repeat,
                          const char *owner, size_t object_size);

/* The same slot, in an object that is embedded at `offset`. */
struct vt_slot vt_slot_shifted(const struct vt_slot *compiled, size_t offset);

/* For a checked slot of the kind VTFIX_SLOT_CONDITION, in an object that is embedded at `offset`.
 */
struct vt_condition vt_condition_from(const vtfix_slot *slot, size_t offset);

/* Where the bytes end that a slot has, or reads its length from. */
size_t vt_slot_end(const struct vt_slot *slot);

/* Whether two copies of an object give a pointer slot the same counts. */
bool vt_same_counts(const struct vt_slot *slot, const char *first, const char *second);

/* ---- visit.c ---- */

/* The callback of a slot that lists others in its `type`. */
void vt_describe_listed(const void *object, vtfix_description *description);

/* ---- names.c ---- */

/* Append the name of what lies at `offset`, such as ".parts[2].base.ops". Of alternatives, that is
 * the one with these conditions; or, if they are NULL, each. */
void vt_name_in_type(char *text, size_t size, const vtfix_type *type, size_t offset,
                     const struct vt_condition *conditions);
void vt_name_in_slot(char *text, size_t size, const vtfix_slot *slot, size_t offset,
                     const struct vt_condition *conditions);

#endif
