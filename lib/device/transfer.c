#include "lib/device/transfer.h"

#include <string.h>

#include "lib/base/vector.h"
#include "lib/device/profile.h"

enum {
    /* Below this the driver's own staging is as fast, and needs no pool. */
    STAGED_BYTES = 2 << 20,
    BYTES_PER_THREAD = 4 << 20,
};

_Static_assert((VT_LISTED_MOVES + VT_CHUNK_BYTES / VT_MOVE_BYTES) * sizeof(struct vt_move) <=
                   VT_LIST_BYTES,
               "a chunk's list must hold all its pieces");

/* One piece goes to the copy engine, and several to one launch, for which they must be short. */
static size_t cut_moves(struct vt_move *moves, size_t listed)
{
    size_t count = listed;
    for (struct vt_move *move = moves; listed > 1 && move != moves + listed; move++) {
        while (move->bytes > VT_MOVE_BYTES) {
            const uint64_t kept = (move->bytes - 1) / VT_MOVE_BYTES * VT_MOVE_BYTES;
            moves[count++] =
                (struct vt_move){move->destination + kept, move->source + kept, move->bytes - kept};
            move->bytes = kept;
        }
    }
    return count;
}

static vtfix_status start_moves(struct vt_device *device, const struct vt_move *moves, size_t count,
                                vtfix_stream stream)
{
    if (count == 1)
        return VT_CALL(device, copy, moves->destination, moves->source, moves->bytes, stream);
    return count ? VT_CALL(device, move, moves, count, stream) : VTFIX_OK;
}

struct pipeline {
    struct vt_pool *pool;
    const struct vt_transfer *transfer;
    atomic_size_t next_offset;
    /* Threads that meet in the driver sleep on its lock, for longer than a chunk takes to cross. */
    atomic_bool in_driver;
};

struct flight {
    size_t offset;
    size_t bytes; /* 0 when the chunk is idle */
};

static vtfix_status land(const struct pipeline *pipeline, const struct vt_chunk *chunk,
                         struct flight *flight)
{
    const struct vt_transfer *transfer = pipeline->transfer;
    const size_t bytes = flight->bytes;
    if (!bytes)
        return VTFIX_OK;
    flight->bytes = 0;
    VT_TRY(VT_CALL(pipeline->pool->device, wait_event, chunk->crossed));
    if (transfer->to == VTFIX_DEVICE)
        return VTFIX_OK;
    return transfer->task(transfer->context, chunk->bytes, flight->offset, bytes);
}

static vtfix_status take_off(struct pipeline *pipeline, const struct vt_chunk *chunk,
                             struct flight *flight)
{
    const struct vt_transfer *transfer = pipeline->transfer;
    struct vt_device *device = pipeline->pool->device;
    const size_t offset = atomic_fetch_add(&pipeline->next_offset, transfer->step);
    if (offset >= transfer->bytes)
        return VTFIX_OK;
    const size_t bytes = VT_MIN(transfer->step, transfer->bytes - offset);
    *flight = (struct flight){offset, bytes};
    vtfix_stream stream = pipeline->pool->streams[transfer->to];
    const bool up = transfer->to == VTFIX_DEVICE;
    const size_t listed =
        transfer->list_moves ? transfer->list_moves(transfer->context, chunk->bytes, offset) : 0;
    if (up && transfer->task)
        VT_TRY(transfer->task(transfer->context, chunk->bytes, offset, bytes));
    char *const there = (char *)((uintptr_t)transfer->device + offset);
    const struct vt_move whole = {up ? there : chunk->bytes, up ? chunk->bytes : there, bytes};
    struct vt_move *const moves = (struct vt_move *)chunk->bytes;
    const size_t count = transfer->list_moves ? cut_moves(moves, listed) : 1;
    vt_lock(&pipeline->in_driver);
    vtfix_status status = start_moves(device, transfer->list_moves ? moves : &whole, count, stream);
    if (!status)
        status = VT_CALL(device, record, chunk->crossed, stream);
    vt_unlock(&pipeline->in_driver);
    return status;
}

static vtfix_status shuttle(struct pipeline *pipeline, const struct vt_lane *lane)
{
    struct flight flights[VT_LANE_CHUNKS] = {{0, 0}};
    vtfix_status status = VTFIX_OK;
    for (size_t turn = 0, idle = 0; !status && idle < VT_LANE_CHUNKS; turn++) {
        const size_t i = turn % VT_LANE_CHUNKS;
        status = land(pipeline, &lane->chunks[i], &flights[i]);
        if (!status)
            status = take_off(pipeline, &lane->chunks[i], &flights[i]);
        idle += !flights[i].bytes;
    }
    if (!status)
        return VTFIX_OK;
    /* Stop the other threads, and let no copy outlive the call. */
    pipeline->next_offset = pipeline->transfer->bytes;
    (void)VT_CALL(pipeline->pool->device, wait, pipeline->pool->streams[pipeline->transfer->to]);
    return status;
}

static vtfix_status run_in_lane(void *context, size_t part)
{
    struct pipeline *pipeline = context;
    struct vt_pool *pool = pipeline->pool;
    struct vt_scope scope;
    struct vt_lane *lane = NULL;
    (void)part;
    VT_TRY(VT_CALL(pool->device, enter, true, &scope));
    vtfix_status status = vt_pool_borrow(pool, VT_FOR_CHUNKS, &lane);
    if (!status) {
        status = shuttle(pipeline, lane);
        vt_pool_return(pool, lane);
    }
    VT_CALL(pool->device, leave, &scope);
    return status;
}

vtfix_status vt_transfer_chunks(struct vt_pool *pool, struct vt_workers *workers,
                                const struct vt_transfer *transfer)
{
    struct pipeline pipeline = {pool, transfer, 0, false};
    const size_t threads =
        transfer->list_moves ? transfer->threads : transfer->bytes / BYTES_PER_THREAD;
    const size_t most = workers ? workers->size : pool->threads;
    const size_t lanes = VT_MAX(VT_MIN(VT_MIN(threads, most), transfer->bytes / transfer->step), 1);
    VT_TRY(transfer->list_moves ? vt_pool_prepare(pool, lanes) : VT_CALL(pool->device, wait, NULL));
    vt_range_begin("vtfix transfer");
    const vtfix_status status = vt_pool_run(pool, workers, lanes, run_in_lane, &pipeline);
    vt_range_end();
    return status;
}

static vtfix_status fill_chunk(void *host, char *chunk, size_t offset, size_t bytes)
{
    memcpy(chunk, (const char *)host + offset, bytes);
    return VTFIX_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a vt_chunk_task */
static vtfix_status empty_chunk(void *host, char *chunk, size_t offset, size_t bytes)
{
    memcpy((char *)host + offset, chunk, bytes);
    return VTFIX_OK;
}

static vtfix_status copy_directly(struct vt_pool *pool, void *destination, const void *source,
                                  size_t bytes)
{
    vt_range_begin("vtfix transfer");
    const vtfix_status status = vt_copy_now(pool->device, destination, source, bytes, NULL);
    vt_range_end();
    return status;
}

vtfix_status vt_transfer_bytes(struct vt_pool *pool, vtfix_side to, void *destination,
                               const void *source, size_t bytes)
{
    if (bytes < STAGED_BYTES)
        return copy_directly(pool, destination, source, bytes);
    const bool up = to == VTFIX_DEVICE;
    const struct vt_transfer transfer = {.to = to,
                                         .device = up ? destination : (void *)source,
                                         .bytes = bytes,
                                         .step = VT_CHUNK_BYTES,
                                         .task = up ? fill_chunk : empty_chunk,
                                         .context = up ? (void *)source : destination};
    return vt_transfer_chunks(pool, NULL, &transfer);
}

vtfix_status vt_transfer_any(struct vt_pool *pool, void *destination, const void *source,
                             size_t bytes)
{
    struct vt_allocation to = {0};
    struct vt_allocation from = {0};
    VT_TRY(vt_locate_bytes(pool, "the destination", destination, bytes, &to));
    VT_TRY(vt_locate_bytes(pool, "the source", source, bytes, &from));
    if (to.kind == VTFIX_MEMORY_DEVICE && !from.kind)
        return vt_transfer_bytes(pool, VTFIX_DEVICE, destination, source, bytes);
    if (from.kind == VTFIX_MEMORY_DEVICE && !to.kind)
        return vt_transfer_bytes(pool, VTFIX_HOST, destination, source, bytes);
    if (to.kind && from.kind)
        return copy_directly(pool, destination, source, bytes);
    VT_TRY(VT_CALL(pool->device, wait, NULL));
    memmove(destination, source, bytes);
    return VTFIX_OK;
}

struct words {
    uint64_t *items;
    size_t count;
};

static size_t list_words(void *context, char *chunk, size_t index)
{
    const struct words *words = context;
    struct vt_move *moves = (struct vt_move *)chunk;
    char *staged = chunk + VT_LIST_BYTES;
    size_t listed = 0;
    const size_t end = VT_MIN((index + 1) * VT_LISTED_MOVES, words->count);
    for (size_t i = index * VT_LISTED_MOVES; i < end; i++) {
        if (!words->items[i])
            continue;
        moves[listed++] = (struct vt_move){staged, (const char *)words->items[i], VT_WORD};
        staged += VT_WORD;
    }
    return listed;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a vt_chunk_task */
static vtfix_status take_words(void *context, char *chunk, size_t index, size_t step)
{
    const struct words *words = context;
    const uint64_t *staged = (const uint64_t *)(chunk + VT_LIST_BYTES);
    const size_t end = VT_MIN((index + step) * VT_LISTED_MOVES, words->count);
    for (size_t i = index * VT_LISTED_MOVES; i < end; i++)
        words->items[i] = words->items[i] ? *staged++ : 0;
    return VTFIX_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): take_words writes them */
vtfix_status vt_fetch_words(struct vt_pool *pool, uint64_t *words, size_t count)
{
    const struct vt_transfer transfer = {.to = VTFIX_HOST,
                                         .bytes = (count + VT_LISTED_MOVES - 1) / VT_LISTED_MOVES,
                                         .step = 1,
                                         .task = take_words,
                                         .context = &(struct words){words, count},
                                         .list_moves = list_words,
                                         .threads = vt_part_count(count)};
    return vt_transfer_chunks(pool, NULL, &transfer);
}
