/* What a call borrows for its own use: threads, pinned chunks, their events, and a place for the
 * verdict.
 */
#ifndef VT_POOL_H
#define VT_POOL_H

#include <pthread.h>

#include "kernels/tally.h"
#include "lib/base/workers.h"
#include "lib/device/backend.h"

/* A lane has two chunks, so that one is filled while the other crosses the bus. */
enum {
    VT_LANES = VTFIX_MAX_THREADS,
    VT_CHUNK_BYTES = 1 << 20,
    VT_LANE_CHUNKS = 2
};

struct vt_chunk {
    char *bytes;
    vt_event crossed;
};

/* The kernel adds to the device's tally, which is then copied to the host's. */
struct vt_verdict {
    struct vt_tally *device;
    struct vt_tally *host;
};

struct vt_lane {
    bool busy;
    struct vt_chunk chunks[VT_LANE_CHUNKS];
    struct vt_verdict verdict;
    bool verdict_clear;
};

struct vt_pool {
    struct vt_device *device;
    unsigned threads; /* the most that one call uses */
    struct vt_crew crew;
    /* All lanes copy in one for each direction: the copy engine takes half as long to change
     * streams as to copy a chunk. */
    vtfix_stream streams[2];
    pthread_mutex_t lock;
    pthread_cond_t returned;
    struct vt_lane lanes[VT_LANES];
};

enum {
    VT_FOR_CHUNKS = 1,
    VT_FOR_VERDICT = 2
};

/* `pool` starts out zeroed but for its device and its threads. */
vtfix_status vt_pool_start(struct vt_pool *pool);
void vt_pool_free(struct vt_pool *pool);

static inline void vt_pool_workers(struct vt_pool *pool, struct vt_workers *workers)
{
    *workers = (struct vt_workers){
        .size = pool->threads, .working = 1, .kept = &pool->crew, .own.is_taken = true};
}

/* Runs each part on a thread of its own, if there are enough. With NULL for `workers`, the threads
 * are called on for this alone. */
vtfix_status vt_pool_run(struct vt_pool *pool, struct vt_workers *workers, size_t parts,
                         vt_task task, void *context);

/* Gives so many idle lanes their chunks, so that no transfer runs out of memory halfway. */
vtfix_status vt_pool_prepare(struct vt_pool *pool, size_t lanes);

/* Waits while all lanes are out, so a thread must never hold two. */
vtfix_status vt_pool_borrow(struct vt_pool *pool, unsigned uses, struct vt_lane **lane);
void vt_pool_return(struct vt_pool *pool, struct vt_lane *lane);

/* Makes what `verdict` lacks. */
vtfix_status vt_verdict_init(struct vt_device *device, struct vt_verdict *verdict);
void vt_verdict_free(struct vt_device *device, const struct vt_verdict *verdict);

#endif
