/* Objects that lie apart cross in two passes, each on all threads. The first finds every object's
 * size and checks its place on the device, so a refused call has written nothing. The second
 * relocates the objects as they enter or leave the pinned chunks. */
#include "lib/run/scatter.h"

#include "lib/device/transfer.h"

enum {
    CHUNK_ROOM = VT_CHUNK_BYTES - VT_LIST_BYTES,
    LOOK_AHEAD = 16 /* objects */
};

struct pass {
    const struct vt_call *call;
    vtfix_status (*task)(void *context, uint64_t first, uint64_t end);
    void *context;
};

/* What memory an address is depends on the context of the thread that asks. */
static vtfix_status run_part(void *context, size_t part)
{
    const struct pass *pass = context;
    struct vt_device *device = vt_registry_device(pass->call->registry);
    const uint64_t count = pass->call->job.count;
    struct vt_scope scope;
    VT_TRY(VT_CALL(device, enter, true, &scope));
    const vtfix_status status =
        pass->task(pass->context, vt_part_start(count, part), vt_part_start(count, part + 1));
    VT_CALL(device, leave, &scope);
    return status;
}

/* Shares out the call's objects, and gives the failure of the first that fails. */
static vtfix_status run_pass(struct pass pass)
{
    const size_t parts = vt_part_count(pass.call->job.count);
    if (parts == 1)
        return pass.task(pass.context, 0, pass.call->job.count);
    return vt_pool_run(vt_registry_pool(pass.call->registry), NULL, parts, run_part, &pass);
}

static vtfix_status at_index(vtfix_status status, uint64_t index)
{
    return status ? VT_FAIL(status, "object %zu: %s", (size_t)index, vtfix_last_error()) : VTFIX_OK;
}

static vtfix_status check_object(const struct vt_call *call, bool is_source, const void *object,
                                 size_t bytes, struct vt_locator *locator,
                                 const struct vt_allocation **allocation)
{
    VT_TRY(vt_locate_next(vt_registry_pool(call->registry), locator, object, bytes, allocation));
    const uintptr_t shift = (*allocation)->shift;
    if (shift && call->verb != (is_source ? VT_UPLOAD : VT_DOWNLOAD))
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the device knows the pinned memory at %p as %p; pass that address", object,
                       (const void *)((uintptr_t)object + shift));
    return vt_check_access(call->verb, is_source, object, *allocation);
}

struct list {
    const struct vt_call *call;
    const char *pointers;
    bool is_source;
    atomic_bool leads_to_device;
};

static vtfix_status check_pointers(void *context, uint64_t first, uint64_t end)
{
    struct list *list = context;
    const struct vt_job *job = &list->call->job;
    const size_t least = job->type ? job->type->size : job->key_offset + VT_WORD;
    struct vt_locator locator = {0};
    for (uint64_t i = first; i < end; i++) {
        const void *object = (const void *)vt_load(list->pointers + i * VT_WORD);
        const struct vt_allocation *allocation = NULL;
        if (!object)
            continue;
        VT_TRY(at_index(
            check_object(list->call, list->is_source, object, least, &locator, &allocation), i));
        if (allocation->kind == VTFIX_MEMORY_DEVICE && !list->leads_to_device)
            list->leads_to_device = true;
    }
    return VTFIX_OK;
}

static vtfix_status read_list(const struct vt_call *call, struct vt_lists *lists, bool is_source,
                              const char **pointers)
{
    const struct vt_job *job = &call->job;
    const size_t bytes = job->count * VT_WORD;
    *pointers = is_source ? job->source : job->destination;
    if ((is_source ? call->source_kind : call->destination_kind) == VTFIX_MEMORY_DEVICE) {
        VT_TRY(VT_RESERVE(&lists->copies[is_source], bytes));
        char *copy = lists->copies[is_source].items;
        VT_TRY(vt_transfer_bytes(vt_registry_pool(call->registry), VTFIX_HOST, copy, *pointers,
                                 bytes));
        *pointers = copy;
    }
    struct list list = {call, *pointers, is_source, false};
    VT_TRY(run_pass((struct pass){call, check_pointers, &list}));
    if (is_source)
        lists->host_readable = !list.leads_to_device;
    return VTFIX_OK;
}

vtfix_status vt_lists_read(const struct vt_call *call, struct vt_lists *lists)
{
    const bool listed = call->job.flags & VT_JOB_LIST;
    *lists = (struct vt_lists){.job = call->job,
                               .host_readable = listed || call->source_kind != VTFIX_MEMORY_DEVICE};
    if (!listed)
        return VTFIX_OK;
    const char *source = NULL;
    VT_TRY(VT_CALL(vt_registry_device(call->registry), wait, NULL));
    VT_TRY(read_list(call, lists, true, &source));
    const char *destination = source;
    if (call->verb <= VT_DOWNLOAD)
        VT_TRY(read_list(call, lists, false, &destination));
    lists->job = vt_job_at(&call->job, destination, source);
    return VTFIX_OK;
}

void vt_lists_free(struct vt_lists *lists)
{
    VT_RELEASE(&lists->copies[0]);
    VT_RELEASE(&lists->copies[1]);
}

struct parcel {
    uint64_t bytes : 63; /* 0 for an object that the first pass found faulty */
    /* On the device it lies right behind the one before it. No copy may span two allocations. */
    uint64_t continues : 1;
};

struct shipment {
    const struct vt_call *call;
    struct vt_job job;
    VT_VECTOR(uint64_t) keys; /* for an abstract type: each object's dispatch pointer */
    VT_VECTOR(struct parcel) parcels;
    VT_VECTOR(uint64_t) firsts; /* each chunk's first object, and then the count */
    VT_VECTOR(char) spare;      /* for one object that no chunk can hold */
    atomic_bool shares_memory;  /* the host can reach some place on the device's side */
};

static bool goes_up(const struct shipment *shipment)
{
    return shipment->job.to == VTFIX_DEVICE;
}

static char *on_device(const struct shipment *shipment, const struct vt_object *object)
{
    return goes_up(shipment) ? object->destination : (char *)object->source;
}

/* Objects in a list may lie anywhere, so each would be waited for. */
VT_PREFETCHER void prefetch_object(const struct shipment *shipment, uint64_t index, size_t offset)
{
    const struct vt_job *job = &shipment->job;
    const char *list = goes_up(shipment) ? job->source : job->destination;
    if ((job->flags & VT_JOB_LIST) && index < job->count)
        __builtin_prefetch((const void *)(vt_load(list + index * VT_WORD) + offset));
}

/* The whole object that a pointer leads into. It reads no byte of it. */
static bool find_object(const struct shipment *shipment, uint64_t index, struct vt_object *object)
{
    const struct vt_job *job = &shipment->job;
    struct vt_fault fault = {0, job->key_offset, 0, VT_SOUND};
    *object = vt_object_at(job, index);
    const bool typed =
        object->type || (vt_check_place(object, VT_WORD, &fault) &&
                         vt_identify(job, shipment->keys.items[index], object, &fault));
    if (typed && vt_locate(job, object, &fault))
        return true;
    vt_tally_fault(job->tally, index, &fault);
    return false;
}

/* For a download it gives the keys' addresses, which are then fetched together. */
static vtfix_status read_keys(void *context, uint64_t first, uint64_t end)
{
    const struct shipment *shipment = context;
    const struct vt_job *job = &shipment->job;
    for (uint64_t i = first; i < end; i++) {
        const struct vt_object object = vt_object_at(job, i);
        struct vt_fault fault;
        if (goes_up(shipment))
            prefetch_object(shipment, i + LOOK_AHEAD, job->key_offset);
        shipment->keys.items[i] = !vt_check_place(&object, VT_WORD, &fault) ? 0
                                  : goes_up(shipment) ? vt_load(object.source + job->key_offset)
                                                      : (uint64_t)object.source + job->key_offset;
    }
    return VTFIX_OK;
}

static vtfix_status learn_tables(const struct shipment *shipment, uint64_t first, uint64_t end)
{
    const struct vt_job *job = &shipment->job;
    const size_t skipped = first * (job->flags & VT_JOB_LIST ? VT_WORD : job->stride);
    struct vt_job part = vt_job_at(job, job->destination + skipped, job->source + skipped);
    part.count = end - first;
    return goes_up(shipment) ? vt_learn_objects(shipment->call->registry, &part, part.count)
                             : vt_learn_live(shipment->call->registry, &part);
}

static vtfix_status make_parcels(void *context, uint64_t first, uint64_t end)
{
    struct shipment *shipment = context;
    struct vt_locator locator = {0};
    const char *last_end = NULL;
    VT_TRY(learn_tables(shipment, first, end));
    for (uint64_t i = first; i < end; i++) {
        struct vt_object object;
        const struct vt_allocation *allocation = NULL;
        shipment->parcels.items[i] = (struct parcel){0};
        if (!find_object(shipment, i, &object))
            continue;
        const size_t bytes = vt_copied_bytes(&shipment->job, object.type, i);
        const char *place = on_device(shipment, &object);
        VT_TRY(at_index(
            check_object(shipment->call, !goes_up(shipment), place, bytes, &locator, &allocation),
            i));
        shipment->parcels.items[i] = (struct parcel){
            bytes, place == last_end && allocation->bytes && (uintptr_t)place > allocation->start};
        last_end = place + bytes;
        if (allocation->kind != VTFIX_MEMORY_DEVICE && !shipment->shares_memory)
            shipment->shares_memory = true;
    }
    return VTFIX_OK;
}

/* Threads write some objects before they have read others. An object may be its own destination. */
static vtfix_status refuse_overlaps(const struct shipment *shipment)
{
    struct side {
        uint64_t begin;
        uint64_t end;
        uint64_t is_source;
    };
    VT_VECTOR(struct side) sides = {0};
    VT_TRY(VT_RESERVE(&sides, 2 * shipment->job.count));
    for (uint64_t i = 0; i < shipment->job.count; i++) {
        const size_t bytes = shipment->parcels.items[i].bytes;
        struct vt_object object;
        if (!bytes || !find_object(shipment, i, &object) || object.source == object.destination)
            continue;
        const uint64_t begins[] = {(uint64_t)object.destination, (uint64_t)object.source};
        for (size_t k = 0; k < 2; k++)
            sides.items[sides.count++] = (struct side){begins[k], begins[k] + bytes, k};
    }
    VT_SORT(&sides);
    uint64_t ends[2] = {0, 0};
    uint64_t overlap = 0;
    for (const struct side *side = sides.items; side != sides.items + sides.count; side++) {
        overlap = side->begin < ends[!side->is_source] ? side->begin : overlap;
        ends[side->is_source] = VT_MAX(ends[side->is_source], side->end);
    }
    VT_RELEASE(&sides);
    return overlap ? VT_FAIL(VTFIX_ERROR_POINTER,
                             "a source and a destination overlap at %p; vtfix_fix and vtfix_unfix "
                             "work in place",
                             (void *)overlap)
                   : VTFIX_OK;
}

/* What an object takes of a chunk: nothing, if it is faulty or too large. */
static size_t room_for(struct parcel parcel)
{
    return parcel.bytes <= CHUNK_ROOM ? vt_round_up(parcel.bytes, VT_WORD) : 0;
}

static vtfix_status plan_chunks(struct shipment *shipment)
{
    size_t largest = 0;
    for (uint64_t i = 0; i < shipment->job.count;) {
        const uint64_t end = VT_MIN(i + VT_LISTED_MOVES, shipment->job.count);
        const struct parcel *parcels = shipment->parcels.items;
        VT_TRY(VT_PUSH(&shipment->firsts, i));
        for (size_t used = 0; i < end && (used += room_for(parcels[i])) <= CHUNK_ROOM; i++)
            largest = VT_MAX(largest, (size_t)parcels[i].bytes);
    }
    VT_TRY(VT_PUSH(&shipment->firsts, shipment->job.count));
    return largest > CHUNK_ROOM ? VT_RESERVE(&shipment->spare, largest) : VTFIX_OK;
}

/* `staged` stands for the device's object. False for a faulty one, of which nothing is written. */
static bool relocate(const struct shipment *shipment, uint64_t index, struct vt_object object,
                     char *staged)
{
    const struct vt_job *job = &shipment->job;
    const size_t bytes = shipment->parcels.items[index].bytes;
    struct vt_fault fault = {0, 0, object.type->id, VT_SOUND};
    bool changes = false;
    prefetch_object(shipment, index + LOOK_AHEAD, 0);
    prefetch_object(shipment, index + LOOK_AHEAD, bytes - 1);
    if (goes_up(shipment))
        object.destination = staged;
    else
        object.source = staged;
    if (!vt_check_object(job, &object, &fault, &changes)) {
        vt_tally_fault(job->tally, index, &fault);
        return false;
    }
    vt_copy_object(job, &object, bytes);
    vt_write_slots(job, &object);
    return true;
}

/* An upload fills the chunk here too, since a faulty object must not be listed. */
VT_FLATTEN static size_t list_chunk(void *context, char *chunk, size_t number)
{
    const struct shipment *shipment = context;
    const bool up = goes_up(shipment);
    struct vt_move *moves = (struct vt_move *)chunk;
    size_t listed = 0;
    char *staged = chunk + VT_LIST_BYTES;
    for (uint64_t i = shipment->firsts.items[number]; i < shipment->firsts.items[number + 1]; i++) {
        const struct parcel parcel = shipment->parcels.items[i];
        struct vt_object object;
        if (!room_for(parcel) || !find_object(shipment, i, &object) ||
            (up && !relocate(shipment, i, object, staged)))
            continue;
        const struct vt_move move = {up ? object.destination : staged, up ? staged : object.source,
                                     parcel.bytes};
        struct vt_move *last = listed && parcel.continues ? &moves[listed - 1] : NULL;
        if (last && last->destination + last->bytes == move.destination &&
            last->source + last->bytes == move.source)
            last->bytes += move.bytes;
        else
            moves[listed++] = move;
        staged += room_for(parcel);
    }
    return listed;
}

VT_FLATTEN static vtfix_status unpack_chunk(void *context, char *chunk, size_t number, size_t step)
{
    const struct shipment *shipment = context;
    const uint64_t end = shipment->firsts.items[number + step];
    char *staged = chunk + VT_LIST_BYTES;
    for (uint64_t i = shipment->firsts.items[number]; i < end; i++) {
        const size_t room = room_for(shipment->parcels.items[i]);
        struct vt_object object;
        if (room && find_object(shipment, i, &object))
            relocate(shipment, i, object, staged);
        staged += room;
    }
    return VTFIX_OK;
}

static vtfix_status ship_chunks(struct shipment *shipment)
{
    const struct vt_transfer transfer = {.to = (vtfix_side)shipment->job.to,
                                         .bytes = shipment->firsts.count - 1,
                                         .step = 1,
                                         .task = goes_up(shipment) ? NULL : unpack_chunk,
                                         .context = shipment,
                                         .list_moves = list_chunk,
                                         .threads = shipment->firsts.count / VT_LANE_CHUNKS};
    return vt_transfer_chunks(vt_registry_pool(shipment->call->registry), NULL, &transfer);
}

static vtfix_status ship_large(const struct shipment *shipment, uint64_t index)
{
    struct vt_pool *pool = vt_registry_pool(shipment->call->registry);
    const size_t bytes = shipment->parcels.items[index].bytes;
    char *staged = shipment->spare.items;
    struct vt_object object;
    if (bytes <= CHUNK_ROOM || !find_object(shipment, index, &object))
        return VTFIX_OK;
    if (!goes_up(shipment))
        VT_TRY(vt_transfer_bytes(pool, VTFIX_HOST, staged, object.source, bytes));
    return relocate(shipment, index, object, staged) && goes_up(shipment)
               ? vt_transfer_bytes(pool, VTFIX_DEVICE, object.destination, staged, bytes)
               : VTFIX_OK;
}

static vtfix_status ship(struct shipment *shipment)
{
    const struct vt_call *call = shipment->call;
    const uint64_t count = shipment->job.count;
    VT_TRY(VT_CALL(vt_registry_device(call->registry), wait, NULL));
    if (!shipment->job.type) {
        VT_TRY(VT_RESERVE(&shipment->keys, count));
        VT_TRY(run_pass((struct pass){call, read_keys, shipment}));
        if (!goes_up(shipment))
            VT_TRY(vt_fetch_words(vt_registry_pool(call->registry), shipment->keys.items, count));
    }
    VT_TRY(VT_RESERVE(&shipment->parcels, count));
    VT_TRY(run_pass((struct pass){call, make_parcels, shipment}));
    VT_TRY(shipment->shares_memory ? refuse_overlaps(shipment) : VTFIX_OK);
    VT_TRY(plan_chunks(shipment));
    VT_TRY(ship_chunks(shipment));
    for (uint64_t i = 0; shipment->spare.items && i < count; i++)
        VT_TRY(ship_large(shipment, i));
    return VTFIX_OK;
}

vtfix_status vt_scatter(const struct vt_call *call, struct vt_job job, struct vt_tally *tally)
{
    struct shipment shipment = {.call = call, .job = job};
    shipment.job.tally = tally;
    const vtfix_status status = ship(&shipment);
    VT_RELEASE(&shipment.keys);
    VT_RELEASE(&shipment.parcels);
    VT_RELEASE(&shipment.firsts);
    VT_RELEASE(&shipment.spare);
    return status;
}

void vt_audit_call(const struct vt_call *call, const struct vt_lists *lists)
{
    const struct vt_job *job = &lists->job;
    vtfix_root root = {job->source, vtfix_strided(call->type->declared, job->count, job->stride)};
    VT_VECTOR(char) copy = {0};
    if (job->flags & VT_JOB_LIST)
        root.run.flags = VTFIX_RUN_LIST;
    else if (job->type && job->stride == job->type->size)
        root.run.stride = 0;
    if (!lists->host_readable) {
        const size_t alignment =
            VT_MAX(call->type->alignment, vt_registry_types(call->registry)->module_alignment);
        if (vt_is_scattered(call) || VT_RESERVE(&copy, job->extent + alignment))
            return;
        char *aligned = (char *)vt_round_up((uintptr_t)copy.items, alignment);
        root.objects = aligned;
        if (vt_transfer_bytes(vt_registry_pool(call->registry), VTFIX_HOST, aligned, job->source,
                              job->extent))
            root.run.count = 0;
    }
    vt_audit_hook(call->registry, &root, NULL);
    VT_RELEASE(&copy);
}
