#include "lib/launch.h"

#include "lib/profile.h"

static vtfix_status launch(vtfix_registry *registry, struct vt_job job, struct vt_layout *layout,
                           vtfix_stream stream)
{
    job.map = vt_map_view(&registry->map, VTFIX_DEVICE);
    job.image = registry->image[VTFIX_DEVICE];
    if (job.plan)
        VT_TRY(vt_device_plan(registry, layout, &job.plan));
    if (!job.count)
        return VTFIX_OK;
    vt_range_begin("vtfix fixup");
    const vtfix_status status = VT_CALL(registry->device, fixup, &job, stream);
    vt_range_end();
    return status;
}

vtfix_status vt_launch(vtfix_registry *registry, const struct vt_job *job, struct vt_layout *layout,
                       const struct vt_verdict *verdict, vtfix_stream stream)
{
    struct vt_job tallied = *job;
    tallied.tally = verdict->device;
    VT_TRY(VT_CALL(registry->device, clear, verdict->device, sizeof *verdict->device, stream));
    VT_TRY(launch(registry, tallied, layout, stream));
    return VT_CALL(registry->device, copy, verdict->host, verdict->device, sizeof *verdict->host,
                   stream);
}

static vtfix_status launch_and_wait(vtfix_registry *registry, const struct vt_job *job,
                                    struct vt_layout *layout)
{
    const vtfix_status launched = launch(registry, *job, layout, NULL);
    const vtfix_status waited = VT_CALL(registry->device, wait, NULL);
    return waited ? waited : launched;
}

static vtfix_status launch_staged(vtfix_registry *registry, const struct vt_job *job,
                                  struct vt_layout *layout, const struct vt_lane *lane)
{
    char *chunk = lane->chunks[0].bytes;
    struct vt_job part = vt_job_at(job, chunk, chunk);
    for (; part.first_index < job->count; part.first_index += part.count) {
        part.count = VT_MIN(job->count - part.first_index, (uint64_t)VT_CHUNK_BYTES / VT_WORD);
        memcpy(chunk, job->source + part.first_index * VT_WORD, part.count * VT_WORD);
        VT_TRY(launch_and_wait(registry, &part, layout));
    }
    return VTFIX_OK;
}

/* When all is well the tally is neither cleared nor fetched, and the kernel is all there is. */
static vtfix_status launch_in_lane(vtfix_registry *registry, struct vt_job job,
                                   struct vt_layout *layout, bool stage_list, struct vt_lane *lane)
{
    const struct vt_verdict *verdict = &lane->verdict;
    if (!lane->verdict_clear)
        VT_TRY(VT_CALL(registry->device, clear, verdict->device, sizeof *verdict->device, NULL));
    lane->verdict_clear = false;
    *verdict->host = (struct vt_tally){0};
    job.tally = verdict->device;
    job.alarm = &verdict->host->count[VT_FAULTY];
    VT_TRY(stage_list ? launch_staged(registry, &job, layout, lane)
                      : launch_and_wait(registry, &job, layout));
    if (*job.alarm || (job.flags & VT_JOB_CENSUS))
        return vt_copy_now(registry->device, verdict->host, verdict->device, sizeof *verdict->host,
                           NULL);
    lane->verdict_clear = true;
    return VTFIX_OK;
}

vtfix_status vt_launch_now(vtfix_registry *registry, const struct vt_job *job,
                           struct vt_layout *layout, bool stage_list, struct vt_tally *tally)
{
    struct vt_lane *lane = NULL;
    if (job->flags & VT_JOB_BLIND)
        return launch_and_wait(registry, job, layout);
    VT_TRY(
        vt_pool_borrow(&registry->pool, VT_FOR_VERDICT | (stage_list ? VT_FOR_CHUNKS : 0), &lane));
    const vtfix_status status = launch_in_lane(registry, *job, layout, stage_list, lane);
    if (!status)
        *tally = *lane->verdict.host;
    vt_pool_return(&registry->pool, lane);
    return status;
}
