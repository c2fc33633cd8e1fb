#include "lib/run.h"

#include "lib/fault.h"
#include "lib/transfer.h"

enum {
    KNOWN_RUN_FLAGS = VTFIX_RUN_LIST | VTFIX_RUN_VOUCHED | VTFIX_RUN_LIVE
};

static vtfix_status refuse(const vtfix_registry *registry, const struct vt_layout *layout,
                           enum vt_reason reason, uint64_t value)
{
    const struct vt_fault fault = {value, 0, layout->plan->id, reason};
    return vt_fail_reason(registry, &fault);
}

vtfix_status vt_measure_run(vtfix_registry *registry, vtfix_run run, struct vt_layout **layout,
                            size_t *stride, size_t *extent)
{
    if (!run.type)
        return VT_FAIL_NULL("the run's type");
    if (run.flags & ~(unsigned)KNOWN_RUN_FLAGS)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the run has unknown flags %#x", run.flags);
    VT_TRY(vt_layout_of(&registry->layouts, run.type, false, layout));
    const struct vt_plan *plan = (*layout)->plan;
    const char *name = (*layout)->name;
    const bool list = run.flags & VTFIX_RUN_LIST;
    if (list && run.stride)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "a list has no stride");
    if (!list && !plan->size && !run.stride && run.count > 1)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "%s is abstract, so an array of it needs a stride; use vtfix_strided", name);

    *stride = list ? 0 : run.stride ? run.stride : plan->size;
    const size_t least = plan->size ? plan->size : (*layout)->first_dispatch + VT_WORD;
    if (*stride && *stride < least)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%s, of %zu bytes, is larger than the stride of %zu", name,
                       least, *stride);
    if (*stride % plan->alignment)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "a stride of %zu leaves objects misaligned: %s needs a multiple of %zu",
                       *stride, name, (size_t)plan->alignment);
    if (run.count > VT_MAX_COUNT ||
        __builtin_mul_overflow(run.count, list ? VT_WORD : *stride, extent))
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "the size of %zu objects of %s overflows, or they pass the limit of 2^38",
                       run.count, name);
    /* Nothing need follow the last object of a known type. */
    if (*stride && run.count && plan->size)
        *extent -= *stride - plan->size;
    return VTFIX_OK;
}

static vtfix_status check_vouching(const struct vt_call *call)
{
    const struct vt_layout *layout = call->layout;
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct vt_slot *slot = &layout->fields[i].slot;
        if (slot->kind != VTFIX_SLOT_DISPATCH)
            continue;
        uint64_t table = 0;
        if (slot->only_entry == VT_NO_ENTRY) {
            char field[VT_MESSAGE_SIZE] = "";
            vt_name_field(field, sizeof field, layout, slot->offset);
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "cannot vouch for %s: it has no table in module \"%s\", or several",
                           field, call->registry->module->name);
        }
        if (vt_translate_code(&call->job, slot, 0, &table) && !(call->job.flags & VT_JOB_LIVE))
            return refuse(call->registry, layout, VT_NO_HOST_ADDRESS,
                          vt_entry_at(&call->job, slot->only_entry)->device);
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
    const struct vt_plan *plan = call->layout->plan;
    const struct vt_slot *slot = vt_plan_slots(plan);
    if (vt_is_scattered(call) || (job->flags & (VT_JOB_CENSUS | VT_JOB_LIVE)) ||
        plan->slot_count != 1 || slot->kind != VTFIX_SLOT_DISPATCH)
        return;
    /* A cell does not say that its type may not be downloaded. */
    if (call->verb == VT_DOWNLOAD && (call->registry->plan_flags & VT_PLAN_NO_DOWNLOAD))
        return;
    job->key_offset = slot->offset;
    if (job->flags & VT_JOB_VOUCHED) {
        if (vt_translate_code(job, slot, 0, &job->blind) == VT_SOUND)
            job->flags |= VT_JOB_BLIND;
    } else if (!job->plan || slot->only_entry != VT_NO_ENTRY) {
        job->flags |= VT_JOB_LONE;
        job->only_entry = slot->only_entry;
        job->objects_per_thread = objects_per_thread(job->stride);
    }
}

static vtfix_status make_job(struct vt_call *call, vtfix_run run, size_t stride, size_t extent)
{
    static const uint32_t verb_flags[] = {
        [VT_UPLOAD] = VT_JOB_UPLOAD, [VT_DOWNLOAD] = VT_JOB_DOWNLOAD, [VT_CHECK] = VT_JOB_CENSUS};
    const struct vt_plan *plan = call->layout->plan;
    struct vt_job *job = &call->job;
    if ((run.flags & VTFIX_RUN_LIVE) && call->verb != VT_DOWNLOAD)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "VTFIX_RUN_LIVE is for downloads only");
    if ((plan->flags & VT_PLAN_POINTERS) && call->verb != VT_CHECK)
        return refuse(call->registry, call->layout, VT_NEEDS_MIRROR, 0);
    if ((plan->flags & VT_PLAN_NO_DOWNLOAD) && call->verb == VT_DOWNLOAD)
        return refuse(call->registry, call->layout, VT_UNSAFE_DOWNLOAD, 0);

    *job = vt_host_job(call->registry, call->verb == VT_DOWNLOAD || call->verb == VT_UNFIX
                                           ? VTFIX_HOST
                                           : VTFIX_DEVICE);
    job->plan = plan->size ? plan : NULL;
    job->key_offset = plan->size ? 0 : call->layout->first_dispatch;
    job->count = run.count;
    job->stride = stride;
    job->extent = stride ? extent : 0;
    job->flags = verb_flags[call->verb];
    if (run.flags & VTFIX_RUN_LIST)
        job->flags |= VT_JOB_LIST;
    if (!plan->size && !stride)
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

vtfix_status vt_check_memory(enum vt_verb verb, bool is_source, const void *address,
                             vtfix_memory kind)
{
    const bool hosts = verb == (is_source ? VT_UPLOAD : VT_DOWNLOAD);
    if (hosts && kind == VTFIX_MEMORY_DEVICE)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "%p is a device pointer, passed as a host pointer; the destination comes "
                       "first, as in memcpy",
                       address);
    if (!hosts && kind == VT_MEMORY_ORDINARY)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "%p is a host pointer, passed as a device pointer; the device reaches only "
                       "device, pinned and managed memory",
                       address);
    return VTFIX_OK;
}

static vtfix_status check_pointer(const struct vt_call *call, bool is_source, const void *address,
                                  size_t extent, vtfix_memory *kind)
{
    const bool list = call->job.flags & VT_JOB_LIST;
    const char *role = call->verb > VT_DOWNLOAD ? "the pointer to the objects"
                       : is_source              ? "the source"
                                                : "the destination";
    struct vt_allocation allocation = {0};
    VT_TRY(vt_locate_bytes(call->registry, role, address, extent, &allocation));
    if (!allocation.kind && call->stream) {
        VT_TRY(
            VT_CALL(call->registry->device, locate_captured, address, *call->stream, &allocation));
        VT_TRY(vt_locate_bytes(call->registry, role, address, extent, &allocation));
    }
    *kind = allocation.kind;
    if (list)
        return (uintptr_t)address % VT_WORD
                   ? VT_FAIL(VTFIX_ERROR_POINTER, "the list at %p is misaligned", address)
                   : VTFIX_OK;
    VT_TRY(vt_check_memory(call->verb, is_source, address, *kind));
    if ((uintptr_t)address % call->layout->plan->alignment)
        return refuse(call->registry, call->layout, VT_MISALIGNED, (uint64_t)address);
    return VTFIX_OK;
}

vtfix_status vt_call_init(struct vt_call *call, void *destination, const void *source,
                          vtfix_run run)
{
    size_t stride = 0;
    size_t extent = 0;
    VT_TRY(vt_measure_run(call->registry, run, &call->layout, &stride, &extent));
    VT_TRY(make_job(call, run, stride, extent));
    call->job = vt_job_at(&call->job, destination, source);
    if (!run.count)
        return VTFIX_OK;

    VT_TRY(check_pointer(call, true, source, extent, &call->source_kind));
    call->destination_kind = call->source_kind;
    if (call->verb > VT_DOWNLOAD)
        return VTFIX_OK;
    VT_TRY(check_pointer(call, false, destination, extent, &call->destination_kind));
    const uintptr_t distance = VT_MAX((uintptr_t)source, (uintptr_t)destination) -
                               VT_MIN((uintptr_t)source, (uintptr_t)destination);
    if (!distance || distance < call->job.extent)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the source and the destination overlap; vtfix_fix and vtfix_unfix work in "
                       "place");
    return VTFIX_OK;
}
