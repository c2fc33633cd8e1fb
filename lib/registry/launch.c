#include "lib/registry/launch.h"

#include "lib/device/profile.h"
#include "lib/registry/private.h"

static vtfix_status follow_outbox(vtfix_registry *registry, vtfix_stream stream)
{
    if (!registry->outbox.pending)
        return VTFIX_OK;
    pthread_mutex_lock(&registry->lock);
    const vtfix_status status = vt_outbox_precede(&registry->outbox, stream);
    pthread_mutex_unlock(&registry->lock);
    return status;
}

static vtfix_status launch(vtfix_registry *registry, struct vt_job job, struct vt_type *type,
                           vtfix_stream stream)
{
    job.map = vt_map_view(&registry->map, VTFIX_DEVICE);
    job.entries = registry->entries[VTFIX_DEVICE];
    if (job.type)
        VT_TRY(vt_device_type(registry, type, &job.type));
    if (!job.count)
        return VTFIX_OK;
    VT_TRY(follow_outbox(registry, stream));
    vt_range_begin("vtfix fixup");
    const vtfix_status status = VT_CALL(registry->device, fixup, &job, stream);
    vt_range_end();
    return status;
}

vtfix_status vt_launch(vtfix_registry *registry, const struct vt_job *job, struct vt_type *type,
                       const struct vt_verdict *verdict, vtfix_stream stream)
{
    struct vt_job tallied = *job;
    tallied.tally = verdict->device;
    VT_TRY(VT_CALL(registry->device, clear, verdict->device, sizeof *verdict->device, stream));
    VT_TRY(launch(registry, tallied, type, stream));
    return VT_CALL(registry->device, copy, verdict->host, verdict->device, sizeof *verdict->host,
                   stream);
}

static vtfix_status launch_and_wait(vtfix_registry *registry, const struct vt_job *job,
                                    struct vt_type *type)
{
    const vtfix_status launched = launch(registry, *job, type, NULL);
    const vtfix_status waited = VT_CALL(registry->device, wait, NULL);
    return waited ? waited : launched;
}

static vtfix_status launch_staged(vtfix_registry *registry, const struct vt_job *job,
                                  struct vt_type *type, const struct vt_lane *lane)
{
    char *chunk = lane->chunks[0].bytes;
    struct vt_job part = vt_job_at(job, chunk, chunk);
    for (; part.first_index < job->count; part.first_index += part.count) {
        part.count = VT_MIN(job->count - part.first_index, (uint64_t)VT_CHUNK_BYTES / VT_WORD);
        memcpy(chunk, job->source + part.first_index * VT_WORD, part.count * VT_WORD);
        VT_TRY(launch_and_wait(registry, &part, type));
    }
    return VTFIX_OK;
}

/* When all is well the tally is neither cleared nor fetched, and the kernel is all there is. */
static vtfix_status launch_in_lane(vtfix_registry *registry, struct vt_job job,
                                   struct vt_type *type, bool stage_list, struct vt_lane *lane)
{
    const struct vt_verdict *verdict = &lane->verdict;
    if (!lane->verdict_clear)
        VT_TRY(VT_CALL(registry->device, clear, verdict->device, sizeof *verdict->device, NULL));
    lane->verdict_clear = false;
    *verdict->host = (struct vt_tally){0};
    job.tally = verdict->device;
    job.alarm = &verdict->host->count[VT_FAULTY];
    VT_TRY(stage_list ? launch_staged(registry, &job, type, lane)
                      : launch_and_wait(registry, &job, type));
    if (*job.alarm || (job.flags & VT_JOB_CENSUS))
        return vt_copy_now(registry->device, verdict->host, verdict->device, sizeof *verdict->host,
                           NULL);
    lane->verdict_clear = true;
    return VTFIX_OK;
}

vtfix_status vt_launch_now(vtfix_registry *registry, const struct vt_job *job, struct vt_type *type,
                           bool stage_list, struct vt_tally *tally)
{
    struct vt_lane *lane = NULL;
    if (job->flags & VT_JOB_UNCHECKED)
        return launch_and_wait(registry, job, type);
    VT_TRY(
        vt_pool_borrow(&registry->pool, VT_FOR_VERDICT | (stage_list ? VT_FOR_CHUNKS : 0), &lane));
    const vtfix_status status = launch_in_lane(registry, *job, type, stage_list, lane);
    if (!status)
        *tally = *lane->verdict.host;
    vt_pool_return(&registry->pool, lane);
    return status;
}
