/* The calls on runs that are ordered in the caller's stream. They neither stage nor wait. */
#include "lib/device/profile.h"
#include "lib/device/transfer.h"
#include "lib/registry/learn.h"
#include "lib/registry/report.h"
#include "lib/run/scatter.h"

static vtfix_status check_reach(const struct vt_call *call)
{
    if (!call->job.count || (call->source_kind && call->destination_kind))
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "%p is ordinary host memory, which an _async call cannot use without waiting; "
                   "use pinned memory, or the plain call",
                   call->source_kind ? call->job.destination : call->job.source);
}

/* Some kernel may be running, and not every GPU shares managed memory with the host then. */
static bool is_readable(vtfix_registry *registry, vtfix_memory kind)
{
    return kind == VTFIX_MEMORY_PINNED ||
           (kind == VTFIX_MEMORY_MANAGED && !vt_registry_device(registry)->locks_managed);
}

/* Earlier work in the stream may still have to fill a list, so its pointers may be anything. */
static bool list_is_readable(vtfix_registry *registry, const struct vt_job *job)
{
    struct vt_locator locator = {0};
    const struct vt_allocation *allocation = NULL;
    const size_t least = job->type ? job->type->size : job->key_offset + VT_WORD;
    for (uint64_t i = 0; i < job->count; i++) {
        const void *object = vt_object_at(job, i).source;
        if (object &&
            (vt_locate_next(vt_registry_pool(registry), &locator, object, least, &allocation) ||
             !is_readable(registry, allocation->kind)))
            return false;
    }
    return true;
}

/* There is no second try in a stream, so every object of mixed types is read. */
static vtfix_status learn(const struct vt_call *call)
{
    const struct vt_job *job = &call->job;
    const bool live = job->flags & VT_JOB_LIVE;
    const char *objects = live ? job->destination : job->source;
    const struct vt_job readable = vt_job_at(job, objects, objects);
    if (!vt_registry_module(call->registry)->identify || (job->to == VTFIX_HOST && !live) ||
        !is_readable(call->registry, live ? call->destination_kind : call->source_kind) ||
        ((job->flags & VT_JOB_LIST) && !list_is_readable(call->registry, &readable)))
        return VTFIX_OK;
    const bool are_alike = job->type && !(job->type->flags & VT_TYPE_CONDITIONS);
    return vt_learn_objects_async(call->registry, &readable,
                                  are_alike ? VT_MIN(job->count, 1) : job->count);
}

/* The copy engine is faster than the kernel, but moves every byte of one range; and CUDA makes the
 * caller wait for a copy from host to host. */
static bool needs_kernel_copy(const struct vt_call *call)
{
    const struct vt_job *job = &call->job;
    const uint32_t flags = vt_call_flags(call) & ~(uint32_t)VT_TYPE_UNDESCRIBED;
    const bool on_host =
        call->source_kind == VTFIX_MEMORY_PINNED && call->destination_kind == VTFIX_MEMORY_PINNED;
    return vt_is_scattered(call) || on_host ||
           (call->verb == VT_DOWNLOAD && (flags || (job->flags & VT_JOB_LIVE)));
}

static vtfix_status enqueue(vtfix_registry *registry, enum vt_verb verb, void *destination,
                            const void *source, vtfix_run run, vtfix_report *report,
                            vtfix_stream stream)
{
    struct vt_call call = {.registry = registry, .verb = verb, .stream = &stream};
    VT_TRY(vt_check_report(report, registry));
    VT_TRY(vt_call_init(&call, destination, source, run));
    VT_TRY(check_reach(&call));
    VT_TRY(learn(&call));
    if (vt_registry_audits(registry) && verb == VT_UPLOAD &&
        is_readable(registry, call.source_kind) && !(run.flags & VTFIX_RUN_LIST))
        vt_audit_call(&call, &(const struct vt_lists){.job = call.job, .host_readable = true});

    struct vt_job job = call.job;
    if (verb <= VT_DOWNLOAD && needs_kernel_copy(&call)) {
        job.flags = (job.flags | VT_JOB_COPY) & ~(uint32_t)(VT_JOB_SINGLE_SLOT | VT_JOB_UNCHECKED);
        job.objects_per_thread = 1;
    } else if (verb <= VT_DOWNLOAD && run.count) {
        vt_range_begin("vtfix transfer");
        const vtfix_status status =
            VT_CALL(vt_registry_device(registry), copy, destination, source, job.extent, stream);
        vt_range_end();
        VT_TRY(status);
        /* Either way the kernel reads the copy that is on its own side of the bus. */
        if (verb == VT_UPLOAD)
            job.source = destination;
    }
    job = vt_shift_job(&call, &job);
    return vt_launch_reported(report, &job, call.type, run.count, stream);
}

static vtfix_status perform(vtfix_registry *registry, enum vt_verb verb, void *destination,
                            const void *source, vtfix_run run, vtfix_report *report,
                            vtfix_stream stream)
{
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(
        registry, &scope,
        enqueue(registry, verb, destination, source, run, report, vt_named_stream(stream)));
}

vtfix_status vtfix_upload_async(vtfix_registry *registry, void *device, const void *host,
                                vtfix_run run, vtfix_report *report, vtfix_stream stream)
{
    return perform(registry, VT_UPLOAD, device, host, run, report, stream);
}

vtfix_status vtfix_download_async(vtfix_registry *registry, void *host, const void *device,
                                  vtfix_run run, vtfix_report *report, vtfix_stream stream)
{
    return perform(registry, VT_DOWNLOAD, host, device, run, report, stream);
}

vtfix_status vtfix_fix_async(vtfix_registry *registry, void *objects, vtfix_run run,
                             vtfix_report *report, vtfix_stream stream)
{
    return perform(registry, VT_FIX, objects, objects, run, report, stream);
}

vtfix_status vtfix_unfix_async(vtfix_registry *registry, void *objects, vtfix_run run,
                               vtfix_report *report, vtfix_stream stream)
{
    return perform(registry, VT_UNFIX, objects, objects, run, report, stream);
}
