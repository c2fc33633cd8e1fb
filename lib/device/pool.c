#include "lib/device/pool.h"

_Static_assert(VT_LANES *VT_LANE_CHUNKS *VT_CHUNK_BYTES < 64 << 20,
               "the pinned pool must stay under 64 MiB");

vtfix_status vt_verdict_init(struct vt_device *device, struct vt_verdict *verdict)
{
    void *memory = NULL;
    if (!verdict->device) {
        VT_TRY(VT_CALL(device, allocate, VTFIX_MEMORY_DEVICE, sizeof(struct vt_tally), &memory));
        verdict->device = memory;
    }
    if (!verdict->host) {
        VT_TRY(VT_CALL(device, allocate, VTFIX_MEMORY_PINNED, sizeof(struct vt_tally), &memory));
        verdict->host = memory;
        *verdict->host = (struct vt_tally){0};
    }
    return VTFIX_OK;
}

void vt_verdict_free(struct vt_device *device, const struct vt_verdict *verdict)
{
    VT_CALL(device, release, VTFIX_MEMORY_DEVICE, verdict->device);
    VT_CALL(device, release, VTFIX_MEMORY_PINNED, verdict->host);
}

static vtfix_status make_chunks(struct vt_device *device, struct vt_lane *lane)
{
    if (lane->chunks[0].bytes)
        return VTFIX_OK;
    for (size_t i = 0; i < VT_LANE_CHUNKS; i++)
        if (!lane->chunks[i].crossed)
            VT_TRY(VT_CALL(device, event_new, &lane->chunks[i].crossed));
    void *memory = NULL;
    VT_TRY(VT_CALL(device, allocate, VTFIX_MEMORY_PINNED, (size_t)VT_LANE_CHUNKS * VT_CHUNK_BYTES,
                   &memory));
    for (size_t i = 0; i < VT_LANE_CHUNKS; i++)
        lane->chunks[i].bytes = (char *)memory + i * VT_CHUNK_BYTES;
    return VTFIX_OK;
}

static struct vt_lane *first_free(struct vt_pool *pool)
{
    for (size_t i = 0; i < VT_LANES; i++)
        if (!pool->lanes[i].busy)
            return &pool->lanes[i];
    return NULL;
}

vtfix_status vt_pool_prepare(struct vt_pool *pool, size_t lanes)
{
    vtfix_status status = VTFIX_OK;
    pthread_mutex_lock(&pool->lock);
    for (struct vt_lane *lane = pool->lanes; lane < pool->lanes + VT_LANES && lanes && !status;
         lane++) {
        status = lane->busy ? VTFIX_OK : make_chunks(pool->device, lane);
        lanes -= !lane->busy;
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

vtfix_status vt_pool_borrow(struct vt_pool *pool, unsigned uses, struct vt_lane **lane)
{
    pthread_mutex_lock(&pool->lock);
    while (!(*lane = first_free(pool)))
        pthread_cond_wait(&pool->returned, &pool->lock);
    (*lane)->busy = true;
    pthread_mutex_unlock(&pool->lock);

    vtfix_status status = uses & VT_FOR_CHUNKS ? make_chunks(pool->device, *lane) : VTFIX_OK;
    if (!status && (uses & VT_FOR_VERDICT))
        status = vt_verdict_init(pool->device, &(*lane)->verdict);
    if (status)
        vt_pool_return(pool, *lane);
    return status;
}

void vt_pool_return(struct vt_pool *pool, struct vt_lane *lane)
{
    pthread_mutex_lock(&pool->lock);
    lane->busy = false;
    pthread_cond_signal(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
}

vtfix_status vt_pool_run(struct vt_pool *pool, struct vt_workers *workers, size_t parts,
                         vt_task task, void *context)
{
    struct vt_workers own;
    if (!workers)
        vt_pool_workers(pool, workers = &own);
    vt_workers_grow(workers, parts);
    const vtfix_status status = vt_workers_run(workers, parts, task, context);
    if (workers == &own)
        vt_workers_dismiss(workers);
    return status;
}

vtfix_status vt_pool_start(struct vt_pool *pool)
{
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->returned, NULL);
    VT_TRY(VT_CALL(pool->device, stream_new, &pool->streams[VTFIX_HOST]));
    return VT_CALL(pool->device, stream_new, &pool->streams[VTFIX_DEVICE]);
}

void vt_pool_free(struct vt_pool *pool)
{
    VT_CALL(pool->device, stream_free, pool->streams[VTFIX_HOST]);
    VT_CALL(pool->device, stream_free, pool->streams[VTFIX_DEVICE]);
    for (const struct vt_lane *lane = pool->lanes; lane < pool->lanes + VT_LANES; lane++) {
        for (size_t i = 0; i < VT_LANE_CHUNKS; i++)
            VT_CALL(pool->device, event_free, lane->chunks[i].crossed);
        VT_CALL(pool->device, release, VTFIX_MEMORY_PINNED, lane->chunks[0].bytes);
        vt_verdict_free(pool->device, &lane->verdict);
    }
}
