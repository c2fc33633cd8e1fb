/* A set of allocations, found by any address in them. Any thread may use one, a forked child's too.
 */
#ifndef VT_LEDGER_H
#define VT_LEDGER_H

#include "lib/device/backend.h"

/* It starts out zeroed, and an empty one needs no freeing. */
struct vt_ledger {
    void *tree;
};

/* Allocations that it overlaps must be gone, and are forgotten. */
vtfix_status vt_ledger_add(struct vt_ledger *ledger, struct vt_allocation allocation);

/* Each gives some allocation that these bytes touch, or else one that is all zero. The second also
 * forgets it. */
struct vt_allocation vt_ledger_find(struct vt_ledger *ledger, const void *address, size_t bytes);
struct vt_allocation vt_ledger_take(struct vt_ledger *ledger, const void *address, size_t bytes);

#endif
