/* The plain calls on runs: upload, download, fix, unfix and the census. */
#include "lib/device/transfer.h"
#include "lib/registry/fault.h"
#include "lib/registry/launch.h"
#include "lib/registry/learn.h"
#include "lib/run/scatter.h"

enum {
    /* Up to here, fixing on the host is quicker than a launch. */
    SMALL_BYTES = 4096,
    /* Most runs show all their types early, and reading every object would cost more than the
     * copy. So the rest are read only if the kernel finds a stranger. */
    SAMPLED_OBJECTS = 4096
};

/* `readable` is the same objects where the host can read them, or NULL. */
static vtfix_status fix_on_device(const struct vt_call *call, const struct vt_job *job,
                                  const struct vt_job *readable, struct vt_tally *tally)
{
    vtfix_registry *registry = call->registry;
    const bool stage_list = (job->flags & VT_JOB_LIST) && !call->source_kind;
    const struct vt_job shifted = vt_shift_job(call, job);
    const bool learns = readable && vt_registry_module(registry)->identify;
    if (learns && call->source_kind)
        VT_TRY(VT_CALL(vt_registry_device(registry), wait, NULL));
    if (learns)
        VT_TRY(vt_learn_objects(registry, readable, VT_MIN(job->count, SAMPLED_OBJECTS)));
    VT_TRY(vt_launch_now(registry, &shifted, call->type, stage_list, tally));
    if (!learns || !tally->count[VT_FAULTY] || job->count <= SAMPLED_OBJECTS)
        return VTFIX_OK;
    VT_TRY(vt_learn_objects(registry, readable, job->count));
    return vt_launch_now(registry, &shifted, call->type, stage_list, tally);
}

/* Staging memory holds whole objects, and is only so well aligned. */
static bool can_stage(const struct vt_call *call)
{
    const struct vt_job *job = &call->job;
    return job->stride <= VT_CHUNK_BYTES &&
           (job->type ? job->type->alignment
                      : vt_registry_types(call->registry)->module_alignment) <= VT_DEVICE_ALIGNMENT;
}

static vtfix_status upload_small(const struct vt_call *call, struct vt_tally *tally)
{
    _Alignas(VT_DEVICE_ALIGNMENT) char staged[SMALL_BYTES];
    memcpy(staged, call->job.source, call->job.extent);
    struct vt_job job = vt_job_at(&call->job, staged, staged);
    job.tally = tally;
    VT_TRY(vt_learn_objects(call->registry, &job, job.count));
    vt_run_job(&job);
    return vt_transfer_bytes(vt_registry_pool(call->registry), VTFIX_DEVICE, call->job.destination,
                             staged, job.extent);
}

static vtfix_status upload_array(const struct vt_call *call, struct vt_tally *tally)
{
    const struct vt_job *job = &call->job;
    if (job->extent <= SMALL_BYTES && can_stage(call) && !call->source_kind &&
        call->destination_kind == VTFIX_MEMORY_DEVICE)
        return upload_small(call, tally);
    VT_TRY(vt_transfer_any(vt_registry_pool(call->registry), job->destination, job->source,
                           job->extent));
    if (!call->type->slot_count)
        return VTFIX_OK;
    const struct vt_job in_place = vt_job_at(job, job->destination, job->destination);
    return fix_on_device(call, &in_place, job, tally);
}

/* The source must not change, so objects are unfixed as they leave the chunk.
 * NOLINTNEXTLINE(readability-non-const-parameter): it is a vt_chunk_task */
static vtfix_status unpack_chunk(void *context, char *chunk, size_t offset, size_t bytes)
{
    const struct vt_call *call = context;
    struct vt_job job = vt_job_at(&call->job, call->job.destination + offset, chunk);
    job.first_index = offset / job.stride;
    job.count = (bytes + job.stride - 1) / job.stride;
    job.extent = bytes;
    VT_TRY(vt_learn_live(call->registry, &job));
    vt_run_job(&job);
    return VTFIX_OK;
}

static vtfix_status download_array(struct vt_call *call, struct vt_tally *tally)
{
    struct vt_job *job = &call->job;
    job->flags |= VT_JOB_COPY;
    job->tally = tally;
    const struct vt_transfer transfer = {.to = VTFIX_HOST,
                                         .device = (char *)job->source,
                                         .bytes = job->extent,
                                         .step = VT_CHUNK_BYTES / job->stride * job->stride,
                                         .task = unpack_chunk,
                                         .context = call};
    return vt_transfer_chunks(vt_registry_pool(call->registry), NULL, &transfer);
}

static vtfix_status dispatch(struct vt_call *call, const struct vt_lists *lists,
                             struct vt_tally *tally)
{
    if (call->verb > VT_DOWNLOAD) {
        const bool learns = lists->host_readable && call->verb != VT_UNFIX;
        return fix_on_device(call, &call->job, learns ? &lists->job : NULL, tally);
    }
    if (vt_is_scattered(call) || (call->verb == VT_DOWNLOAD && !can_stage(call)))
        return vt_scatter(call, lists->job, tally);
    return call->verb == VT_UPLOAD ? upload_array(call, tally) : download_array(call, tally);
}

static vtfix_status work(vtfix_registry *registry, enum vt_verb verb, void *destination,
                         const void *source, vtfix_run run, struct vt_tally *tally)
{
    struct vt_call call = {.registry = registry, .verb = verb};
    VT_TRY(vt_call_init(&call, destination, source, run));
    if (!run.count)
        return VTFIX_OK;
    struct vt_lists lists;
    vtfix_status status = vt_lists_read(&call, &lists);
    if (!status)
        status = dispatch(&call, &lists, tally);
    if (!status && vt_registry_audits(registry) && (verb == VT_UPLOAD || verb == VT_FIX))
        vt_audit_call(&call, &lists);
    vt_lists_free(&lists);
    if (status || verb == VT_CHECK)
        return status;
    return vt_judge_run(registry, tally, call.type, run.count);
}

static vtfix_status perform(vtfix_registry *registry, enum vt_verb verb, void *destination,
                            const void *source, vtfix_run run, struct vt_tally *tally)
{
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope, work(registry, verb, destination, source, run, tally));
}

vtfix_status vtfix_upload(vtfix_registry *registry, void *device, const void *host, vtfix_run run)
{
    return perform(registry, VT_UPLOAD, device, host, run, &(struct vt_tally){0});
}

vtfix_status vtfix_download(vtfix_registry *registry, void *host, const void *device, vtfix_run run)
{
    return perform(registry, VT_DOWNLOAD, host, device, run, &(struct vt_tally){0});
}

vtfix_status vtfix_fix(vtfix_registry *registry, void *objects, vtfix_run run)
{
    return perform(registry, VT_FIX, objects, objects, run, &(struct vt_tally){0});
}

vtfix_status vtfix_unfix(vtfix_registry *registry, void *objects, vtfix_run run)
{
    return perform(registry, VT_UNFIX, objects, objects, run, &(struct vt_tally){0});
}

static vtfix_tally count_state(const struct vt_tally *tally, enum vt_state state)
{
    return (vtfix_tally){tally->count[state], ~tally->inverted_first[state]};
}

vtfix_status vtfix_check_objects(vtfix_registry *registry, const void *objects, vtfix_run run,
                                 vtfix_census *census)
{
    struct vt_tally tally = {0};
    if (!census)
        return VT_FAIL_NULL("the census");
    VT_TRY(perform(registry, VT_CHECK, (void *)objects, objects, run, &tally));
    *census = (vtfix_census){.ready = count_state(&tally, VT_READY),
                             .host = count_state(&tally, VT_UNFIXED),
                             .unknown = count_state(&tally, VT_FAULTY)};
    return VTFIX_OK;
}
