/* Memory that a call needs only while it runs. Fresh pages cost a walk more than its own work does,
 * so a bounded number of slabs is kept for the next call. */
#ifndef VT_SCRATCH_H
#define VT_SCRATCH_H

#include <pthread.h>

#include "lib/base/vector.h"

enum {
    VT_CACHE_LINE = 64,
    VT_KEPT_SCRATCH = 64 << 20
};

struct vt_scratch_slab;

/* All zero is an empty one. */
struct vt_scratch_pool {
    pthread_mutex_t lock;
    struct vt_scratch_slab *slabs;
    size_t bytes;
};

/* What one thread has taken. It starts with `pool` set, and the rest zero. */
struct vt_scratch {
    struct vt_scratch_pool *pool;
    bool expects_much; /* so huge pages pay from the first slab */
    struct vt_scratch_slab *slabs;
    size_t used; /* of the first slab */
    size_t taken;
};

/* Aligned to a cache line, and not cleared. NULL if there is no memory. */
void *vt_scratch_take(struct vt_scratch *scratch, size_t bytes);

/* Gives back all that was taken. */
void vt_scratch_free(struct vt_scratch *scratch);

void vt_scratch_pool_free(struct vt_scratch_pool *pool);

#endif
