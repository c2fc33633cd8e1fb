#include "lib/transfer.h"

#include "lib/profile.h"

enum {
    /* Below this the driver's own staging is as fast, and needs no pool. */
    STAGED_BYTES = 2 << 20,
    BYTES_PER_THREAD = 4 << 20,
    /* What one warp moves, and how much of a chunk lists the moves. */
    MOVE_BYTES = 4096,
    MOVES_PER_CHUNK = 8192,
    PART_PIECES = 8 * MOVES_PER_CHUNK,
    PAYLOAD_START = MOVES_PER_CHUNK * sizeof(struct vt_move)
};

typedef vtfix_status (*lane_task)(void *context, size_t part, const struct vt_lane *lane);

struct lane_work {
    vtfix_registry *registry;
    lane_task task;
    void *context;
};

static vtfix_status run_in_lane(void *context, size_t part)
{
    const struct lane_work *work = context;
    vtfix_registry *registry = work->registry;
    struct vt_scope scope;
    struct vt_lane *lane = NULL;
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    vtfix_status status = vt_pool_borrow(&registry->pool, VT_FOR_CHUNKS, &lane);
    if (!status) {
        status = work->task(work->context, part, lane);
        vt_pool_return(&registry->pool, lane);
    }
    return vt_leave(registry, &scope, status);
}

static vtfix_status run_in_lanes(vtfix_registry *registry, struct vt_crew *crew, size_t parts,
                                 lane_task task, void *context)
{
    struct lane_work work = {registry, task, context};
    VT_TRY(VT_CALL(registry->device, wait, NULL));
    vt_range_begin("vtfix transfer");
    vt_crew_grow(crew, parts);
    const vtfix_status status = vt_crew_run(crew, parts, run_in_lane, &work);
    vt_range_end();
    return status;
}

struct pipeline {
    vtfix_registry *registry;
    const struct vt_transfer *transfer;
    atomic_size_t next_offset;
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
    VT_TRY(VT_CALL(pipeline->registry->device, wait_event, chunk->crossed));
    if (transfer->to == VTFIX_DEVICE)
        return VTFIX_OK;
    return transfer->task(transfer->context, chunk->bytes, flight->offset, bytes);
}

static vtfix_status take_off(struct pipeline *pipeline, const struct vt_chunk *chunk,
                             struct flight *flight)
{
    const struct vt_transfer *transfer = pipeline->transfer;
    struct vt_device *device = pipeline->registry->device;
    const size_t offset = atomic_fetch_add(&pipeline->next_offset, transfer->step);
    if (offset >= transfer->bytes)
        return VTFIX_OK;
    const size_t bytes = VT_MIN(transfer->step, transfer->bytes - offset);
    *flight = (struct flight){offset, bytes};
    vtfix_stream stream = pipeline->registry->pool.streams[transfer->to];
    if (transfer->to == VTFIX_HOST) {
        VT_TRY(VT_CALL(device, copy, chunk->bytes, transfer->device + offset, bytes, stream));
    } else {
        VT_TRY(transfer->task(transfer->context, chunk->bytes, offset, bytes));
        VT_TRY(VT_CALL(device, copy, transfer->device + offset, chunk->bytes, bytes, stream));
    }
    return VT_CALL(device, record, chunk->crossed, stream);
}

static vtfix_status shuttle(void *context, size_t part, const struct vt_lane *lane)
{
    struct pipeline *pipeline = context;
    (void)part;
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
    (void)VT_CALL(pipeline->registry->device, wait,
                  pipeline->registry->pool.streams[pipeline->transfer->to]);
    return status;
}

vtfix_status vt_transfer_chunks(vtfix_registry *registry, struct vt_crew *crew,
                                const struct vt_transfer *transfer)
{
    struct pipeline pipeline = {registry, transfer, 0};
    /* Threads that are there already cost nothing to use. */
    const size_t threads =
        VT_MAX(VT_MIN(transfer->bytes / BYTES_PER_THREAD, crew->size), crew->working);
    const size_t lanes = VT_MIN(threads, transfer->bytes / transfer->step + 1);
    return run_in_lanes(registry, crew, lanes, shuttle, &pipeline);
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

static vtfix_status copy_directly(vtfix_registry *registry, void *destination, const void *source,
                                  size_t bytes)
{
    vt_range_begin("vtfix transfer");
    const vtfix_status status = vt_copy_now(registry->device, destination, source, bytes, NULL);
    vt_range_end();
    return status;
}

vtfix_status vt_transfer_bytes(vtfix_registry *registry, vtfix_side to, void *destination,
                               const void *source, size_t bytes)
{
    if (bytes < STAGED_BYTES)
        return copy_directly(registry, destination, source, bytes);
    const bool up = to == VTFIX_DEVICE;
    const struct vt_transfer transfer = {.to = to,
                                         .device = up ? destination : (void *)source,
                                         .bytes = bytes,
                                         .step = VT_CHUNK_BYTES,
                                         .task = up ? fill_chunk : empty_chunk,
                                         .context = up ? (void *)source : destination};
    struct vt_crew crew;
    vt_crew_init(&crew, registry->threads);
    const vtfix_status status = vt_transfer_chunks(registry, &crew, &transfer);
    vt_crew_dismiss(&crew);
    return status;
}

vtfix_status vt_locate_bytes(vtfix_registry *registry, const char *role, const void *address,
                             size_t bytes, struct vt_allocation *allocation)
{
    const uintptr_t start = (uintptr_t)address;
    if (!address)
        return VT_FAIL_NULL(role);
    if (bytes > UINTPTR_MAX - start)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%s: %zu bytes from %p overflow the address space", role,
                       bytes, address);
    if (!allocation->kind || start - allocation->start >= allocation->bytes)
        VT_TRY(VT_CALL(registry->device, locate, address, allocation));
    const size_t room = allocation->start + allocation->bytes - start;
    if (allocation->kind && allocation->bytes && bytes > room)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "%s: %zu bytes from %p run past the end of that %s allocation, which has "
                       "%zu left",
                       role, bytes, address, vt_memory_name(allocation->kind), room);
    return VTFIX_OK;
}

vtfix_status vt_transfer_any(vtfix_registry *registry, void *destination, const void *source,
                             size_t bytes)
{
    struct vt_allocation to = {0};
    struct vt_allocation from = {0};
    VT_TRY(vt_locate_bytes(registry, "the destination", destination, bytes, &to));
    VT_TRY(vt_locate_bytes(registry, "the source", source, bytes, &from));
    if (to.kind == VTFIX_MEMORY_DEVICE && !from.kind)
        return vt_transfer_bytes(registry, VTFIX_DEVICE, destination, source, bytes);
    if (from.kind == VTFIX_MEMORY_DEVICE && !to.kind)
        return vt_transfer_bytes(registry, VTFIX_HOST, destination, source, bytes);
    if (to.kind && from.kind)
        return copy_directly(registry, destination, source, bytes);
    VT_TRY(VT_CALL(registry->device, wait, NULL));
    memmove(destination, source, bytes);
    return VTFIX_OK;
}

struct cursor {
    const struct vt_move *piece;
    const struct vt_move *end;
    size_t done; /* bytes of that piece */
};

/* Lists the moves that fit in a chunk. With `copy` it also does the host's half of each. */
static size_t pack(struct cursor *cursor, vtfix_side to, char *chunk, bool copy)
{
    struct vt_move *moves = (struct vt_move *)chunk;
    size_t count = 0;
    size_t used = PAYLOAD_START;
    while (cursor->piece != cursor->end && count < MOVES_PER_CHUNK &&
           used + MOVE_BYTES <= VT_CHUNK_BYTES) {
        char *destination = cursor->piece->destination + cursor->done;
        const char *source = cursor->piece->source + cursor->done;
        char *staged = chunk + used;
        const size_t bytes = VT_MIN(cursor->piece->bytes - cursor->done, (size_t)MOVE_BYTES);
        const bool up = to == VTFIX_DEVICE;
        moves[count++] = (struct vt_move){up ? destination : staged, up ? staged : source, bytes};
        if (copy)
            memcpy(up ? staged : destination, up ? source : staged, bytes);
        used += vt_round_up(bytes, VT_WORD);
        cursor->done += bytes;
        if (cursor->done == cursor->piece->bytes)
            *cursor = (struct cursor){cursor->piece + 1, cursor->end, 0};
    }
    return count;
}

struct scatter {
    vtfix_registry *registry;
    vtfix_side to;
    const struct vt_move *pieces;
    size_t count;
};

static vtfix_status move_part(void *context, size_t part, const struct vt_lane *lane)
{
    const struct scatter *scatter = context;
    struct vt_device *device = scatter->registry->device;
    const struct vt_chunk *chunk = lane->chunks;
    vtfix_stream stream = lane->stream;
    const size_t end = VT_MIN((part + 1) * PART_PIECES, scatter->count);
    struct cursor cursor = {scatter->pieces + part * PART_PIECES, scatter->pieces + end, 0};
    while (cursor.piece != cursor.end) {
        struct cursor again = cursor;
        const size_t count = pack(&cursor, scatter->to, chunk->bytes, scatter->to == VTFIX_DEVICE);
        VT_TRY(VT_CALL(device, move, (const struct vt_move *)chunk->bytes, count, stream));
        VT_TRY(VT_CALL(device, wait, stream));
        if (scatter->to == VTFIX_HOST)
            pack(&again, scatter->to, chunk->bytes, true);
    }
    return VTFIX_OK;
}

static vtfix_status transfer_small(struct scatter scatter)
{
    struct vt_crew crew;
    vt_crew_init(&crew, scatter.registry->threads);
    const vtfix_status status = run_in_lanes(
        scatter.registry, &crew, (scatter.count - 1) / PART_PIECES + 1, move_part, &scatter);
    vt_crew_dismiss(&crew);
    return status;
}

vtfix_status vt_transfer_pieces(vtfix_registry *registry, vtfix_side to,
                                const struct vt_move *pieces, size_t count)
{
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && pieces[next].bytes < STAGED_BYTES)
            next++;
        if (next > first) {
            VT_TRY(transfer_small((struct scatter){registry, to, pieces + first, next - first}));
        } else {
            const struct vt_move *large = &pieces[next++];
            VT_TRY(
                vt_transfer_bytes(registry, to, large->destination, large->source, large->bytes));
        }
    }
    return VTFIX_OK;
}
