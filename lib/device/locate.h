/* Telling what memory some bytes are in. */
#ifndef VT_LOCATE_H
#define VT_LOCATE_H

#include "lib/device/pool.h"

/* What kind of memory holds these bytes; an error if they run off its end. `allocation` starts out
 * zeroed, and saves asking again about neighbours. `role` names the pointer in a message. */
vtfix_status vt_locate_bytes(struct vt_pool *pool, const char *role, const void *address,
                             size_t bytes, struct vt_allocation *allocation);

/* Remembers the last answer for each stretch of addresses, so that the objects of a long list cost
 * few calls of the driver, in any order. It starts out zeroed. */
struct vt_locator {
    struct vt_allocation answers[509]; /* a prime, since heaps lie a power of two apart */
};

/* As vt_locate_bytes; but pinned memory next to ordinary memory may be taken for that, once the
 * locator has met it. */
vtfix_status vt_locate_next(struct vt_pool *pool, struct vt_locator *locator, const void *object,
                            size_t bytes, const struct vt_allocation **allocation);

#endif
