#include "lib/run/scatter.h"

#include <stdlib.h>

#include "lib/device/transfer.h"

static vtfix_status at_index(vtfix_status status, uint64_t index)
{
    return status ? VT_FAIL(status, "object %zu: %s", (size_t)index, vtfix_last_error()) : VTFIX_OK;
}

static vtfix_status check_object(const struct vt_call *call, bool is_source, const void *object,
                                 size_t bytes, struct vt_locator *locator, vtfix_memory *kind)
{
    const struct vt_allocation *allocation = NULL;
    VT_TRY(vt_locate_next(vt_registry_pool(call->registry), locator, object, bytes, &allocation));
    *kind = allocation->kind;
    if (allocation->shift && call->verb != (is_source ? VT_UPLOAD : VT_DOWNLOAD))
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the device knows the pinned memory at %p as %p; pass that address", object,
                       (const void *)((uintptr_t)object + allocation->shift));
    return vt_check_access(call->verb, is_source, object, allocation);
}

static vtfix_status read_list(const struct vt_call *call, struct vt_lists *lists, bool is_source,
                              const char **list)
{
    const struct vt_job *job = &call->job;
    const size_t bytes = job->count * VT_WORD;
    *list = is_source ? job->source : job->destination;
    if ((is_source ? call->source_kind : call->destination_kind) == VTFIX_MEMORY_DEVICE) {
        VT_TRY(VT_RESERVE(&lists->copies[is_source], bytes));
        char *copy = lists->copies[is_source].items;
        VT_TRY(vt_transfer_bytes(vt_registry_pool(call->registry), VTFIX_HOST, copy, *list, bytes));
        *list = copy;
    }
    const size_t least = job->type ? job->type->size : job->key_offset + VT_WORD;
    struct vt_locator locator = {0};
    vtfix_memory kind = VT_MEMORY_ORDINARY;
    for (uint64_t i = 0; i < job->count; i++) {
        const void *object = (const void *)vt_load(*list + i * VT_WORD);
        if (object)
            VT_TRY(at_index(check_object(call, is_source, object, least, &locator, &kind), i));
        if (is_source && kind == VTFIX_MEMORY_DEVICE)
            lists->host_readable = false;
    }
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
    struct vt_object object;
    uint64_t index;
    size_t bytes;
};

struct shipment {
    const struct vt_call *call;
    const struct vt_job *job;
    VT_VECTOR(uint64_t) keys;
    VT_VECTOR(struct parcel) parcels;
    VT_VECTOR(struct vt_move) pieces;
    char *image;
};

/* An object's size follows from its dispatch pointer, so those come first. */
static vtfix_status read_keys(struct shipment *shipment)
{
    const struct vt_job *job = shipment->job;
    VT_TRY(VT_RESERVE(&shipment->keys, job->count));
    size_t count = 0;
    for (uint64_t i = 0; i < job->count; i++) {
        const struct vt_object object = vt_object_at(job, i);
        struct vt_fault fault;
        uint64_t *key = &shipment->keys.items[i];
        *key = 0;
        if (!vt_check_place(&object, VT_WORD, &fault))
            continue;
        if (job->to == VTFIX_DEVICE)
            *key = vt_load(object.source + job->key_offset);
        else
            shipment->pieces.items[count++] =
                (struct vt_move){(char *)key, object.source + job->key_offset, VT_WORD};
    }
    return vt_transfer_pieces(vt_registry_pool(shipment->call->registry), VTFIX_HOST,
                              shipment->pieces.items, count);
}

static vtfix_status make_parcels(struct shipment *shipment)
{
    const struct vt_job *job = shipment->job;
    const bool up = job->to == VTFIX_DEVICE;
    struct vt_locator locator = {0};
    vtfix_memory kind = VT_MEMORY_ORDINARY;
    size_t total = 0;
    for (uint64_t i = 0; i < job->count; i++) {
        struct vt_object object = vt_object_at(job, i);
        struct vt_fault fault = {0, job->key_offset, 0, VT_SOUND};
        const bool typed =
            object.type || (vt_check_place(&object, VT_WORD, &fault) &&
                            vt_identify(job, shipment->keys.items[i], &object, &fault));
        if (!typed || !vt_locate(job, &object, &fault)) {
            vt_tally_fault(job->tally, i, &fault);
            continue;
        }
        const size_t bytes = vt_copied_bytes(job, object.type, i);
        const void *on_device = up ? object.destination : object.source;
        VT_TRY(at_index(check_object(shipment->call, !up, on_device, bytes, &locator, &kind), i));
        shipment->parcels.items[shipment->parcels.count++] = (struct parcel){object, i, bytes};
        total += vt_round_up(bytes, VT_WORD);
    }
    shipment->image = malloc(total + 1);
    return shipment->image ? VTFIX_OK : VT_FAIL_MEMORY();
}

static bool relocate_parcel(const struct vt_job *job, const struct parcel *parcel, char *staged)
{
    struct vt_object object = parcel->object;
    struct vt_fault fault = {0, 0, object.type->id, VT_SOUND};
    bool changes = false;
    if (job->to == VTFIX_DEVICE)
        object.destination = staged;
    else
        object.source = staged;
    if (!vt_check_object(job, &object, &fault, &changes)) {
        vt_tally_fault(job->tally, parcel->index, &fault);
        return false;
    }
    vt_copy_object(job, &object, parcel->bytes);
    vt_write_slots(job, &object);
    return true;
}

static vtfix_status ship(struct shipment *shipment)
{
    const struct vt_job *job = shipment->job;
    VT_TRY(VT_RESERVE(&shipment->parcels, job->count));
    VT_TRY(VT_RESERVE(&shipment->pieces, job->count));
    if (!job->type)
        VT_TRY(read_keys(shipment));
    VT_TRY(make_parcels(shipment));

    struct vt_move *pieces = shipment->pieces.items;
    char *staged = shipment->image;
    size_t count = 0;
    for (size_t i = 0; i < shipment->parcels.count; i++) {
        const struct parcel *parcel = &shipment->parcels.items[i];
        if (job->to == VTFIX_HOST)
            pieces[count++] = (struct vt_move){staged, parcel->object.source, parcel->bytes};
        else if (relocate_parcel(job, parcel, staged))
            pieces[count++] = (struct vt_move){parcel->object.destination, staged, parcel->bytes};
        staged += vt_round_up(parcel->bytes, VT_WORD);
    }
    VT_TRY(vt_transfer_pieces(vt_registry_pool(shipment->call->registry), (vtfix_side)job->to,
                              pieces, count));
    for (size_t i = 0; job->to == VTFIX_HOST && i < count; i++)
        relocate_parcel(job, &shipment->parcels.items[i], pieces[i].destination);
    return VTFIX_OK;
}

vtfix_status vt_scatter(const struct vt_call *call, const struct vt_job *job)
{
    struct shipment shipment = {.call = call, .job = job};
    const vtfix_status status = ship(&shipment);
    VT_RELEASE(&shipment.keys);
    VT_RELEASE(&shipment.parcels);
    VT_RELEASE(&shipment.pieces);
    free(shipment.image);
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
