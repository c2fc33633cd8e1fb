/* Moving bytes between ordinary host memory and the device, through the pinned pool.
 * Each call comes after the default stream's work, and waits. */
#ifndef VT_TRANSFER_H
#define VT_TRANSFER_H

#include "lib/base/workers.h"
#include "lib/device/locate.h"

/* Fills a chunk on its way to the device, or empties one that has come back. It runs on several
 * threads, and must borrow no lane. */
typedef vtfix_status (*vt_chunk_task)(void *context, char *chunk, size_t offset, size_t bytes);

enum {
    VT_LISTED_MOVES = 8000,
    /* The list's room, with that for cutting long pieces up. */
    VT_LIST_BYTES = 200 << 10
};

struct vt_transfer {
    vtfix_side to;
    char *device;
    size_t bytes;
    size_t step;        /* of each chunk, at most VT_CHUNK_BYTES */
    vt_chunk_task task; /* NULL if `list_moves` fills the chunk too */
    void *context;
    /* If set, there are `bytes` chunks and the step is 1. Before each crosses, this lists its
     * pieces at its start, and they need not be small. The caller has waited for earlier work. */
    size_t (*list_moves)(void *context, char *chunk, size_t index);
    size_t threads; /* with `list_moves` */
};

/* `workers` may be NULL. */
vtfix_status vt_transfer_chunks(struct vt_pool *pool, struct vt_workers *workers,
                                const struct vt_transfer *transfer);

/* A plain copy. */
vtfix_status vt_transfer_bytes(struct vt_pool *pool, vtfix_side to, void *destination,
                               const void *source, size_t bytes);

/* The same, between whatever kinds of memory the two turn out to be. */
vtfix_status vt_transfer_any(struct vt_pool *pool, void *destination, const void *source,
                             size_t bytes);

/* Replaces each address of the device's with the word that lies there; 0 stays. The caller has
 * waited for earlier work. */
vtfix_status vt_fetch_words(struct vt_pool *pool, uint64_t *words, size_t count);

#endif
