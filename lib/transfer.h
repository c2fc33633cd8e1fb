/* Moving bytes between ordinary host memory and the device, through the pinned pool.
 * Each call comes after the default stream's work, and waits. */
#ifndef VT_TRANSFER_H
#define VT_TRANSFER_H

#include "lib/crew.h"
#include "lib/registry.h"

/* Fills a chunk on its way to the device, or empties one that has come back. It runs on several
 * threads, and must borrow no lane. */
typedef vtfix_status (*vt_chunk_task)(void *context, char *chunk, size_t offset, size_t bytes);

struct vt_transfer {
    vtfix_side to;
    char *device;
    size_t bytes;
    size_t step; /* of each chunk, at most VT_CHUNK_BYTES */
    vt_chunk_task task;
    void *context;
};

vtfix_status vt_transfer_chunks(vtfix_registry *registry, struct vt_crew *crew,
                                const struct vt_transfer *transfer);

/* A plain copy. */
vtfix_status vt_transfer_bytes(vtfix_registry *registry, vtfix_side to, void *destination,
                               const void *source, size_t bytes);

/* The same, between whatever kinds of memory the two turn out to be. */
vtfix_status vt_transfer_any(vtfix_registry *registry, void *destination, const void *source,
                             size_t bytes);

/* Many copies of any size, with one launch for each chunkful. */
vtfix_status vt_transfer_pieces(vtfix_registry *registry, vtfix_side to,
                                const struct vt_move *pieces, size_t count);

/* What kind of memory holds these bytes; an error if they run off its end. `allocation` starts out
 * zeroed, and saves asking again about neighbours. `role` names the pointer in a message. */
vtfix_status vt_locate_bytes(vtfix_registry *registry, const char *role, const void *address,
                             size_t bytes, struct vt_allocation *allocation);

#endif
