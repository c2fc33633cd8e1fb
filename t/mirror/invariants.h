/* Looks inside a mirror, for tests that link the library's objects. */
#ifndef T_MIRROR_INVARIANTS_H
#define T_MIRROR_INVARIANTS_H

#include "lib/mirror/mirror.h"

/* NULL, or the invariant of the index or the heap that is broken. */
const char *broken_invariant(const vtfix_mirror *mirror);

/* Runs `task` for each piece of free room that is in a bin. */
vtfix_status each_free_room(const struct vt_heap *heap,
                            vtfix_status (*task)(void *context, const struct vt_block *room),
                            void *context);

#endif
