#include "lib/run/run.h"

#include "lib/device/transfer.h"
#include "lib/registry/fault.h"

static vtfix_status refuse(const vtfix_registry *registry, const struct vt_type *type,
                           enum vt_reason reason, uint64_t value)
{
    const struct vt_fault fault = {value, 0, type->id, reason};
    return vt_fail_reason(registry, &fault);
}

static vtfix_status check_vouching(const struct vt_call *call)
{
    const struct vt_type *type = call->type;
    for (size_t i = 0; i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        if (slot->kind != VTFIX_SLOT_DISPATCH)
            continue;
        uint64_t table = 0;
        if (slot->only_entry == VT_NO_ENTRY) {
            char field[VT_MESSAGE_SIZE] = "";
            vt_name_slot(field, sizeof field, type, slot->offset);
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "cannot vouch for %s: it has no table in module \"%s\", or several",
                           field, vt_registry_module(call->registry)->name);
        }
        if (vt_translate_code(&call->job, slot, 0, &table) && !(call->job.flags & VT_JOB_LIVE))
            return refuse(call->registry, type, VT_NO_HOST_ADDRESS,
                          call->job.entries[slot->only_entry].device);
    }
    return VTFIX_OK;
}

/* Measured: two suit objects that take a memory burst each, and one suits the rest. */
static uint32_t objects_per_thread(size_t stride)
{
    return stride > 32 && stride < 128 ? 2 : 1;
}

static void choose_shortcut(struct vt_call *call)
{
    struct vt_job *job = &call->job;
    const struct vt_type *type = call->type;
    const struct vt_slot *slot = vt_slots(type);
    if (vt_is_scattered(call) || (job->flags & (VT_JOB_CENSUS | VT_JOB_LIVE)) ||
        type->slot_count != 1 || slot->kind != VTFIX_SLOT_DISPATCH || slot->condition)
        return;
    /* A cell does not say that its type may not be downloaded. */
    if (call->verb == VT_DOWNLOAD &&
        (vt_registry_types(call->registry)->module_flags & VT_TYPE_NO_DOWNLOAD))
        return;
    job->key_offset = slot->offset;
    if (job->flags & VT_JOB_VOUCHED) {
        if (vt_translate_code(job, slot, 0, &job->only_table) == VT_SOUND)
            job->flags |= VT_JOB_UNCHECKED;
    } else if (!job->type || slot->only_entry != VT_NO_ENTRY) {
        job->flags |= VT_JOB_SINGLE_SLOT;
        job->only_entry = slot->only_entry;
        job->objects_per_thread = objects_per_thread(job->stride);
    }
}

static vtfix_status make_job(struct vt_call *call, vtfix_run run, size_t stride, size_t extent)
{
    static const uint32_t verb_flags[] = {
        [VT_UPLOAD] = VT_JOB_UPLOAD, [VT_DOWNLOAD] = VT_JOB_DOWNLOAD, [VT_CHECK] = VT_JOB_CENSUS};
    const struct vt_type *type = call->type;
    struct vt_job *job = &call->job;
    if ((run.flags & VTFIX_RUN_LIVE) && call->verb != VT_DOWNLOAD)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "VTFIX_RUN_LIVE is for downloads only");
    if ((type->flags & VT_TYPE_NEEDS_MIRROR) && call->verb != VT_CHECK)
        return refuse(call->registry, call->type, VT_NEEDS_MIRROR, 0);
    if ((type->flags & VT_TYPE_NO_DOWNLOAD) && call->verb == VT_DOWNLOAD)
        return refuse(call->registry, call->type, VT_UNSAFE_DOWNLOAD, 0);

    *job = vt_host_job(call->registry, call->verb == VT_DOWNLOAD || call->verb == VT_UNFIX
                                           ? VTFIX_HOST
                                           : VTFIX_DEVICE);
    job->type = type->size ? type : NULL;
    job->key_offset = type->size ? 0 : call->type->first_dispatch;
    job->count = run.count;
    job->stride = stride;
    job->extent = stride ? extent : 0;
    job->flags = verb_flags[call->verb];
    if (run.flags & VTFIX_RUN_LIST)
        job->flags |= VT_JOB_LIST;
    if (!type->size && !stride)
        job->flags |= VT_JOB_ANY_BASE;
    if (run.flags & VTFIX_RUN_LIVE)
        job->flags |= VT_JOB_LIVE;
    if ((run.flags & VTFIX_RUN_VOUCHED) && call->verb != VT_CHECK) {
        job->flags |= VT_JOB_VOUCHED;
        VT_TRY(check_vouching(call));
    }
    choose_shortcut(call);
    return VTFIX_OK;
}

vtfix_status vt_check_access(enum vt_verb verb, bool is_source, const void *address,
                             const struct vt_allocation *allocation)
{
    const bool hosts = verb == (is_source ? VT_UPLOAD : VT_DOWNLOAD);
    if (hosts && allocation->kind == VTFIX_MEMORY_DEVICE)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "%p is a device pointer, passed as a host pointer; the destination comes "
                       "first, as in memcpy",
                       address);
    if (!hosts && allocation->kind == VT_MEMORY_ORDINARY)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "%p is a host pointer, passed as a device pointer; the device reaches only "
                       "device, pinned and managed memory",
                       address);
    if (allocation->read_only &&
        (verb == VT_FIX || verb == VT_UNFIX || (verb == VT_UPLOAD && !is_source)))
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the device may read the memory at %p, but not write it", address);
    return VTFIX_OK;
}

static vtfix_status check_pointer(const struct vt_call *call, bool is_source, const void *address,
                                  size_t extent, vtfix_memory *kind, uintptr_t *shift)
{
    const bool list = call->job.flags & VT_JOB_LIST;
    const char *role = call->verb > VT_DOWNLOAD ? "the pointer to the objects"
                       : is_source              ? "the source"
                                                : "the destination";
    struct vt_allocation allocation = {0};
    VT_TRY(vt_locate_bytes(vt_registry_pool(call->registry), role, address, extent, &allocation));
    if (!allocation.kind && call->stream) {
        VT_TRY(VT_CALL(vt_registry_device(call->registry), locate_captured, address, *call->stream,
                       &allocation));
        if (allocation.kind && allocation.bytes)
            VT_TRY(vt_locate_bytes(vt_registry_pool(call->registry), role, address, extent,
                                   &allocation));
    }
    *kind = allocation.kind;
    *shift = allocation.shift;
    if (list)
        return (uintptr_t)address % VT_WORD
                   ? VT_FAIL(VTFIX_ERROR_POINTER, "the list at %p is misaligned", address)
                   : VTFIX_OK;
    VT_TRY(vt_check_access(call->verb, is_source, address, &allocation));
    if ((uintptr_t)address % call->type->alignment)
        return refuse(call->registry, call->type, VT_MISALIGNED, (uint64_t)address);
    return VTFIX_OK;
}

vtfix_status vt_call_init(struct vt_call *call, void *destination, const void *source,
                          vtfix_run run)
{
    size_t stride = 0;
    size_t extent = 0;
    VT_TRY(vt_measure_run(vt_registry_types(call->registry), run, &call->type, &stride, &extent));
    VT_TRY(make_job(call, run, stride, extent));
    call->job = vt_job_at(&call->job, destination, source);
    if (!run.count)
        return VTFIX_OK;

    VT_TRY(check_pointer(call, true, source, extent, &call->source_kind, &call->source_shift));
    call->destination_kind = call->source_kind;
    call->destination_shift = call->source_shift;
    if (call->verb <= VT_DOWNLOAD)
        VT_TRY(check_pointer(call, false, destination, extent, &call->destination_kind,
                             &call->destination_shift));
    const bool is_up = call->job.to == VTFIX_DEVICE;
    call->job.source_home = (uintptr_t)source + (is_up ? 0 : call->source_shift);
    call->job.destination_home = (uintptr_t)destination + (is_up ? call->destination_shift : 0);
    if (call->verb > VT_DOWNLOAD)
        return VTFIX_OK;
    const uintptr_t distance = VT_MAX((uintptr_t)source, (uintptr_t)destination) -
                               VT_MIN((uintptr_t)source, (uintptr_t)destination);
    if (!distance || distance < call->job.extent)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the source and the destination overlap; vtfix_fix and vtfix_unfix work in "
                       "place");
    return VTFIX_OK;
}
