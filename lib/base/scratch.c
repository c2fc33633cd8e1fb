#include "lib/base/scratch.h"

#include <stdlib.h>
#include <sys/mman.h>

struct vt_scratch_slab {
    struct vt_scratch_slab *next;
    size_t bytes;
};

static struct vt_scratch_slab *slab_new(struct vt_scratch *scratch, size_t bytes)
{
    struct vt_scratch_pool *pool = scratch->pool;
    pthread_mutex_lock(&pool->lock);
    struct vt_scratch_slab *kept = bytes == VT_HUGE_PAGE ? pool->slabs : NULL;
    if (kept) {
        pool->slabs = kept->next;
        pool->bytes -= bytes;
    }
    pthread_mutex_unlock(&pool->lock);
    if (kept)
        return kept;
    const bool huge = scratch->expects_much || scratch->slabs;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? VT_HUGE_PAGE : VT_CACHE_LINE, bytes) != 0)
        return NULL;
    if (huge)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *vt_scratch_take(struct vt_scratch *scratch, size_t bytes)
{
    bytes = vt_round_up(bytes, VT_CACHE_LINE);
    if (!scratch->slabs || bytes > scratch->slabs->bytes - scratch->used) {
        const size_t slab_bytes = vt_round_up(bytes + VT_CACHE_LINE, VT_HUGE_PAGE);
        struct vt_scratch_slab *slab = slab_new(scratch, slab_bytes);
        if (!slab)
            return NULL;
        *slab = (struct vt_scratch_slab){scratch->slabs, slab_bytes};
        scratch->slabs = slab;
        scratch->used = VT_CACHE_LINE;
    }
    scratch->used += bytes;
    scratch->taken += bytes;
    return (char *)scratch->slabs + scratch->used - bytes;
}

void vt_scratch_free(struct vt_scratch *scratch)
{
    struct vt_scratch_pool *pool = scratch->pool;
    scratch->taken = 0;
    while (scratch->slabs) {
        struct vt_scratch_slab *slab = scratch->slabs;
        scratch->slabs = slab->next;
        pthread_mutex_lock(&pool->lock);
        const bool keep = slab->bytes == VT_HUGE_PAGE && pool->bytes < VT_KEPT_SCRATCH;
        if (keep) {
            slab->next = pool->slabs;
            pool->slabs = slab;
            pool->bytes += slab->bytes;
        }
        pthread_mutex_unlock(&pool->lock);
        if (!keep)
            free(slab);
    }
}

void vt_scratch_pool_free(struct vt_scratch_pool *pool)
{
    while (pool->slabs) {
        struct vt_scratch_slab *slab = pool->slabs;
        pool->slabs = slab->next;
        free(slab);
    }
}
