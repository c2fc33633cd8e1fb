/* Within a batch, blocks that follow one another on the device do so in the chunk too. Those of a
 * type do, so a batch is mostly a few long copies. A chunk holds the list of those, the run of
 * each block, and the payload. */
#include "lib/mirror/batches.h"

#include "lib/device/transfer.h"
#include "lib/graph/trace.h"

enum {
    IMAGE_ALIGNMENT = _Alignof(max_align_t),
    RUNS_START = VT_LIST_BYTES + VT_LISTED_MOVES * sizeof(uint32_t),
    PAYLOAD_START = RUNS_START + VT_LISTED_MOVES * sizeof(uint16_t),
    PAYLOAD_BYTES = 768 << 10,
    LEAST_BATCH = 256 << 10,
    BYTES_PER_THREAD = 1 << 20,
    LONGEST_GAP = 2 * VT_DEVICE_ALIGNMENT,
    SMALL_BLOCK = 256,
    OPEN_RUNS = 64
};

_Static_assert(PAYLOAD_START + PAYLOAD_BYTES + 4 * IMAGE_ALIGNMENT <= VT_CHUNK_BYTES &&
                   PAYLOAD_START % IMAGE_ALIGNMENT == 0,
               "a chunk must hold a batch");

/* ---- Planning ---- */

struct planning {
    struct vt_shipment *shipment;
    struct {
        VT_VECTOR(struct vt_batch) batches;
        size_t bytes;
        char apart[VT_CACHE_LINE];
    } parts[VT_MOST_PARTS];
};

/* With spare room, the payload is a third of what it could be. */
static size_t payload_bytes(const struct vt_shipment *shipment)
{
    const struct vt_operation *operation = shipment->operation;
    const bool spares = shipment->to == VTFIX_HOST &&
                        (shipment->index->layers ||
                         ((operation->mirror->met | operation->survey.met) & VT_MET_CALLBACKS));
    return spares ? PAYLOAD_BYTES / 3 : PAYLOAD_BYTES;
}

static bool is_large(const struct vt_shipment *shipment, const struct vt_batch *batch)
{
    return batch->count == 1 &&
           batch->end - batch->begin + IMAGE_ALIGNMENT > shipment->payload_bytes;
}

struct reach {
    struct vt_visitor visitor;
    const struct vt_index *index;
    size_t bytes;
};

static vtfix_status reach_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct reach *reach = (struct reach *)visitor;
    if (!vt_is_mere_data(slot))
        reach->bytes = VT_MAX(reach->bytes, VT_MIN(vt_slot_end(slot), visitor->size));
    return VTFIX_OK;
}

static const void *reach_parent(struct vt_visitor *visitor)
{
    return (const void *)vt_parent_of(((const struct reach *)visitor)->index, visitor->item.host);
}

/* Where a large object's slots end, so that the rest needs no copy. On the way back, callbacks and
 * conditions may read any of its bytes. */
static uint64_t slots_end(const struct vt_shipment *shipment, const struct vt_block *whole)
{
    if (!whole->type || vt_has_nested(shipment->index, whole->host, vt_end(whole)))
        return vt_end(whole);
    const struct vt_item item = vt_item_at(shipment->index->types, whole, whole->host);
    struct reach reach = {
        vt_visitor_new(&shipment->operation->graph.resolver, reach_slot, reach_parent),
        shipment->index, 1};
    if ((shipment->to == VTFIX_HOST &&
         (item.type->flags & (VT_TYPE_CALLBACKS | VT_TYPE_CONDITIONS))) ||
        vt_visit(&reach.visitor, &item, (const void *)item.host))
        return vt_end(whole);
    return whole->host + reach.bytes;
}

static vtfix_status cut_block(struct planning *planning, size_t part, const struct vt_block *block)
{
    const struct vt_shipment *shipment = planning->shipment;
    const size_t step = shipment->batch_bytes - IMAGE_ALIGNMENT;
    for (uint64_t begin = block->host, plain_end = 0; begin < vt_end(block);) {
        struct vt_batch batch = {
            block, 1, begin, VT_MIN(begin + step, vt_end(block)), begin < plain_end, false, {0}};
        if (batch.is_plain) {
            batch.end = VT_MIN(batch.end, plain_end);
        } else if (batch.end < vt_end(block) && !shipment->is_plain) {
            const struct vt_block cut =
                vt_whole_objects(shipment->index, block, batch.end, batch.end + 1);
            plain_end = cut.host > begin ? 0 : vt_end(&cut);
            batch.end = cut.host > begin ? cut.host : slots_end(shipment, &cut);
        }
        VT_TRY(VT_PUSH(&planning->parts[part].batches, batch));
        begin = batch.end;
    }
    return VTFIX_OK;
}

static vtfix_status plan_part(void *context, size_t part)
{
    struct planning *planning = context;
    const struct vt_shipment *shipment = planning->shipment;
    const struct vt_block *block = shipment->blocks + vt_part_start(shipment->count, part);
    const struct vt_block *const end = shipment->blocks + vt_part_start(shipment->count, part + 1);
    const bool surveyed = shipment->blocks == shipment->operation->survey.index.blocks.loaded.items;
    const size_t most_bytes =
        (surveyed ? shipment->operation->survey.largest : VT_MAX_BYTES) + IMAGE_ALIGNMENT;
    while (block != end) {
        const struct vt_block *const first = block;
        const struct vt_block *const limit =
            first + VT_MIN(end - first, (ptrdiff_t)VT_LISTED_MOVES);
        size_t bytes = 0;
        /* Where all blocks are small, there is no need to look at each. */
        if (most_bytes <= SMALL_BLOCK) {
            block += VT_MIN((size_t)(limit - first), shipment->batch_bytes / most_bytes);
            bytes = (size_t)(block - first) * most_bytes;
        }
        for (; most_bytes > SMALL_BLOCK && block != limit &&
               bytes + block->bytes + IMAGE_ALIGNMENT <= shipment->batch_bytes;
             block++)
            bytes += block->bytes + IMAGE_ALIGNMENT;
        planning->parts[part].bytes += block == first ? (size_t)block->bytes : bytes;
        if (block == first)
            VT_TRY(cut_block(planning, part, block++));
        else
            VT_TRY(
                VT_PUSH(&planning->parts[part].batches, ((struct vt_batch){first,
                                                                           (size_t)(block - first),
                                                                           first->host,
                                                                           vt_end(block - 1),
                                                                           false,
                                                                           false,
                                                                           {0}})));
    }
    return VTFIX_OK;
}

static vtfix_status plan(struct planning *planning)
{
    struct vt_shipment *shipment = planning->shipment;
    struct vt_workers *workers = &shipment->operation->workers;
    VT_TRY(vt_workers_run(workers, vt_part_count(shipment->count), plan_part, planning));
    size_t bytes = 0;
    for (size_t part = 0; part < VT_MOST_PARTS; part++) {
        bytes += planning->parts[part].bytes;
        for (size_t i = 0; i < planning->parts[part].batches.count; i++) {
            const struct vt_batch *batch = &planning->parts[part].batches.items[i];
            VT_TRY(VT_PUSH(&shipment->batches, *batch));
            if (is_large(shipment, batch))
                shipment->large_bytes = VT_MAX(
                    shipment->large_bytes,
                    vt_round_up(batch->end - batch->begin, IMAGE_ALIGNMENT) + IMAGE_ALIGNMENT);
        }
    }
    /* Threads that are there already cost nothing to use. */
    shipment->threads = VT_MAX(bytes / BYTES_PER_THREAD, workers->working);
    if (!shipment->large_bytes)
        return VTFIX_OK;
    shipment->large =
        malloc((shipment->payload_bytes < PAYLOAD_BYTES ? 3 : 1) * shipment->large_bytes);
    return shipment->large ? VTFIX_OK : VT_FAIL_MEMORY();
}

vtfix_status vt_plan(struct vt_shipment *shipment)
{
    struct planning planning = {.shipment = shipment};
    shipment->payload_bytes = shipment->batch_bytes = payload_bytes(shipment);
    /* Many small blocks are more work than their bytes, which should be shared out evenly. */
    if (shipment->count > VT_LISTED_MOVES / 2 && shipment->count < 64 * (size_t)VT_LISTED_MOVES)
        shipment->batch_bytes =
            VT_MIN(shipment->batch_bytes,
                   VT_MAX(4 * shipment->count,
                          LEAST_BATCH / (shipment->operation->workers.working > 1 ? 2U : 1U)));
    const vtfix_status status = plan(&planning);
    for (size_t part = 0; part < VT_MOST_PARTS; part++)
        VT_RELEASE(&planning.parts[part].batches);
    return status;
}

void vt_shipment_free(struct vt_shipment *shipment)
{
    for (size_t i = 0; i < shipment->batches.count; i++)
        VT_RELEASE(&shipment->batches.items[i].host_fields);
    VT_RELEASE(&shipment->batches);
    free(shipment->large);
}

/* ---- Carrying ---- */

static bool is_carried(const struct vt_shipment *shipment, const struct vt_batch *batch,
                       const struct vt_block *block)
{
    const struct vt_type *type = vt_block_type(shipment->index->types, block);
    return type && !batch->is_plain && (type->slot_count || type->flags);
}

struct packing {
    struct vt_move *runs; /* until its place in the chunk is known, `source` ends a run's segment */
    size_t count;
    struct vt_move *last;
    struct {
        struct vt_move *run;
        uint32_t padded_type; /* only padding lies before the next block of this type */
    } open[OPEN_RUNS];
    size_t spare; /* what gaps may still take */
    bool has_gaps;
};

/* Adds a block's bytes to a run that they continue, or else to a new one. */
static struct vt_move *pack(const struct vt_shipment *shipment, struct packing *packing,
                            const struct vt_block *block, uint64_t device, uint64_t bytes)
{
    const size_t home = block->type % OPEN_RUNS;
    struct vt_move *run = packing->last;
    if (!run || (uint64_t)run->destination + run->bytes != device)
        run = packing->open[home].run;
    const uint64_t gap = run ? device - ((uint64_t)run->destination + run->bytes) : UINT64_MAX;
    const bool bridges =
        shipment->to == VTFIX_HOST ||
        (shipment->owns_gaps && block->alone && packing->open[home].padded_type == block->type);
    if (run &&
        (!gap ||
         (bridges && gap <= VT_MIN(packing->spare + IMAGE_ALIGNMENT, (size_t)LONGEST_GAP))) &&
        device + bytes <= (uint64_t)run->source) {
        run->bytes += gap + bytes;
        packing->spare += IMAGE_ALIGNMENT - gap;
        packing->has_gaps |= gap != 0;
    } else {
        const struct vt_segment *segment =
            vt_segment_at(&shipment->operation->mirror->held.heap, device);
        run = &packing->runs[packing->count++];
        *run = (struct vt_move){(char *)device, (const char *)(segment->device + segment->bytes),
                                bytes};
    }
    packing->open[home].padded_type = block->alone ? block->type : UINT32_MAX;
    return packing->last = packing->open[home].run = run;
}

VT_FLATTEN static size_t list_moves(void *context, char *chunk, size_t index)
{
    const struct vt_shipment *shipment = context;
    const struct vt_batch *batch = &shipment->batches.items[index];
    const bool all =
        !shipment->only_slots || vt_has_nested(shipment->index, batch->begin, batch->end);
    struct vt_move *const runs = (struct vt_move *)chunk;
    uint32_t *const shifts = (uint32_t *)(chunk + VT_LIST_BYTES);
    uint16_t *const run_of = (uint16_t *)(chunk + RUNS_START);
    struct packing packing = {.runs = runs,
                              .spare = shipment->payload_bytes - shipment->batch_bytes};
    if (is_large(shipment, batch))
        return 0;
    const struct vt_block *const blocks = batch->blocks;
    const size_t count = batch->count;
    for (size_t i = 0; i < count;) {
        const struct vt_block *block = &blocks[i];
        const uint64_t begin = VT_MAX(block->host, batch->begin);
        if (!all && !is_carried(shipment, batch, block)) {
            run_of[i++] = VT_NOT_CARRIED;
            continue;
        }
        struct vt_move *run = pack(shipment, &packing, block, vt_device_at(block, begin),
                                   VT_MIN(vt_end(block), batch->end) - begin);
        /* Mostly more of the same come next. */
        uint64_t end = (uint64_t)run->destination + run->bytes;
        for (run_of[i++] = (uint16_t)(run - runs);
             i < count && blocks[i].bits == block->bits && vt_device(&blocks[i]) == end &&
             end + block->bytes <= (uint64_t)run->source;
             end += block->bytes) {
            __builtin_prefetch(&blocks[i + VT_STREAM_AHEAD]);
            run_of[i++] = (uint16_t)(run - runs);
        }
        run->bytes = end - (uint64_t)run->destination;
    }

    char *const payload = chunk + PAYLOAD_START;
    char *next = payload;
    for (struct vt_move *run = runs; run != runs + packing.count; run++) {
        run->source = next += ((uintptr_t)run->destination - (uintptr_t)next) % IMAGE_ALIGNMENT;
        shifts[run - runs] = (uint32_t)(next - payload) - (uint32_t)(uintptr_t)run->destination;
        next += run->bytes;
    }
    if (shipment->to == VTFIX_DEVICE && packing.has_gaps)
        memset(payload, 0, (size_t)(next - payload));
    for (struct vt_move *run = runs; shipment->to == VTFIX_HOST && run != runs + packing.count;
         run++)
        *run = (struct vt_move){(char *)run->source, run->destination, run->bytes};
    return packing.count;
}

static vtfix_status run_task(struct vt_shipment *shipment, struct vt_cargo cargo, char *spare,
                             size_t room)
{
    cargo.has_nested = vt_has_nested(shipment->index, cargo.batch->begin, cargo.batch->end);
    cargo.spare[0] = spare + room;
    cargo.spare[1] = spare + 2 * room;
    return shipment->task(shipment, &cargo);
}

static vtfix_status handle_chunk(void *context, char *chunk, size_t index, size_t one)
{
    struct vt_shipment *shipment = context;
    struct vt_batch *batch = &shipment->batches.items[index];
    (void)one;
    if (is_large(shipment, batch))
        return VTFIX_OK;
    const struct vt_cargo cargo = {.batch = batch,
                                   .payload = chunk + PAYLOAD_START,
                                   .runs = (const uint16_t *)(chunk + RUNS_START),
                                   .shifts = (const uint32_t *)(chunk + VT_LIST_BYTES)};
    return run_task(shipment, cargo, cargo.payload, PAYLOAD_BYTES / 3 + IMAGE_ALIGNMENT);
}

/* `context` says where the bytes are on the host. */
static vtfix_status copy_plain(struct vt_shipment *shipment, const struct vt_cargo *cargo)
{
    const struct vt_block *staged = shipment->context;
    const bool up = shipment->to == VTFIX_DEVICE;
    for (size_t i = 0; i < cargo->batch->count; i++) {
        const struct vt_piece piece = vt_piece_of(cargo, i);
        char *host =
            (char *)vt_device_at(&staged[cargo->batch->blocks + i - shipment->blocks], piece.begin);
        memcpy(up ? piece.bytes : host, up ? host : piece.bytes, piece.end - piece.begin);
    }
    return VTFIX_OK;
}

/* NOLINTBEGIN(misc-no-recursion): a plain shipment has no large batch */
vtfix_status vt_ship_plain(struct vt_operation *operation, vtfix_side to,
                           const struct vt_block *blocks, struct vt_block *staged, size_t count)
{
    const struct vt_index no_objects = {.types = operation->index->types};
    VT_FREED_BY(vt_shipment_free)
    struct vt_shipment shipment = {.operation = operation,
                                   .index = &no_objects,
                                   .blocks = blocks,
                                   .count = count,
                                   .to = to,
                                   .is_plain = true,
                                   .context = staged,
                                   .task = copy_plain};
    VT_TRY(vt_plan(&shipment));
    return vt_ship(&shipment, false);
}

static vtfix_status ship_large(struct vt_shipment *shipment, struct vt_batch *batch)
{
    const struct vt_block plain = vt_part_of(batch->blocks, batch->begin, batch->end);
    char *bytes = shipment->large + vt_device(&plain) % IMAGE_ALIGNMENT;
    uint32_t shift = 0;
    struct vt_block staged = plain;
    vt_set_device(&staged, (uint64_t)bytes);
    if (shipment->to == VTFIX_HOST)
        VT_TRY(vt_ship_plain(shipment->operation, VTFIX_HOST, &plain, &staged, 1));
    VT_TRY(run_task(shipment, vt_lone_cargo(batch, bytes, &shift), shipment->large,
                    shipment->large_bytes));
    return shipment->to == VTFIX_DEVICE && !shipment->is_dry
               ? vt_ship_plain(shipment->operation, VTFIX_DEVICE, &plain, &staged, 1)
               : VTFIX_OK;
}

static size_t list_nothing(void *context, char *chunk, size_t index)
{
    (void)list_moves(context, chunk, index);
    return 0;
}

vtfix_status vt_ship(struct vt_shipment *shipment, bool dry)
{
    struct vt_operation *operation = shipment->operation;
    const struct vt_transfer transfer = {.to = shipment->to,
                                         .bytes = shipment->batches.count,
                                         .step = 1,
                                         .task = handle_chunk,
                                         .context = shipment,
                                         .list_moves = dry ? list_nothing : list_moves,
                                         .threads = shipment->threads};
    vtfix_status status = VTFIX_OK;
    shipment->is_dry = dry;
    if (shipment->batches.count)
        status = vt_transfer_chunks(vt_registry_pool(operation->mirror->held.registry),
                                    &operation->workers, &transfer);
    for (size_t i = 0; shipment->large && i < shipment->batches.count && !status; i++)
        if (is_large(shipment, &shipment->batches.items[i]))
            status = ship_large(shipment, &shipment->batches.items[i]);
    if (!shipment->failed)
        return status;
    return vt_fail_at(&operation->graph, &shipment->item, shipment->offset,
                      VT_FAIL(shipment->status, "%s", shipment->message));
}
/* NOLINTEND(misc-no-recursion) */

vtfix_status vt_note_failure(struct vt_shipment *shipment, const struct vt_visitor *visitor,
                             vtfix_status status)
{
    if (!status || atomic_exchange(&shipment->failed, true))
        return status;
    shipment->status = status;
    shipment->item = visitor->item;
    shipment->offset = visitor->offset;
    vt_append(shipment->message, sizeof shipment->message, "%s", vtfix_last_error());
    return status;
}

vtfix_status vt_each_batch(struct vt_shipment *shipment, vt_task task)
{
    struct vt_workers *workers = &shipment->operation->workers;
    vt_workers_grow(workers, VT_MIN(shipment->threads, shipment->batches.count));
    return vt_workers_run(workers, shipment->batches.count, task, shipment);
}
