#include "lib/launch.h"

#include "lib/profile.h"

vtfix_status vt_launch(vtfix_registry *registry, const struct vt_job *job, struct vt_layout *layout,
                       const struct vt_verdict *verdict, vtfix_stream stream)
{
    struct vt_job launched = *job;
    launched.map = vt_map_view(&registry->map, VTFIX_DEVICE);
    launched.image = registry->image[VTFIX_DEVICE];
    launched.tally = verdict->device;
    if (job->plan)
        VT_TRY(vt_device_plan(registry, layout, &launched.plan));
    vtfix_status status = VTFIX_OK;
    if (job->count) {
        vt_range_begin("vtfix fixup");
        status = VT_CALL(registry->device, fixup, &launched, stream);
        vt_range_end();
    }
    if (status || !verdict->device)
        return status;
    return VT_CALL(registry->device, copy, verdict->host, verdict->device, sizeof *verdict->host,
                   stream);
}

static vtfix_status launch_and_wait(vtfix_registry *registry, const struct vt_job *job,
                                    struct vt_layout *layout, const struct vt_verdict *verdict)
{
    const vtfix_status launched = vt_launch(registry, job, layout, verdict, NULL);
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
        VT_TRY(launch_and_wait(registry, &part, layout, &lane->verdict));
    }
    return VTFIX_OK;
}

vtfix_status vt_launch_now(vtfix_registry *registry, const struct vt_job *job,
                           struct vt_layout *layout, bool stage_list, struct vt_tally *tally)
{
    static const struct vt_tally clear = {{0}, {0}, {0}};
    *tally = clear;
    if (job->flags & VT_JOB_BLIND)
        return launch_and_wait(registry, job, layout, &(const struct vt_verdict){NULL, NULL});

    struct vt_lane *lane = NULL;
    VT_TRY(
        vt_pool_borrow(&registry->pool, VT_FOR_VERDICT | (stage_list ? VT_FOR_CHUNKS : 0), &lane));
    vtfix_status status = VTFIX_OK;
    if (!lane->verdict_clear)
        status = VT_CALL(registry->device, clear, lane->verdict.device, sizeof clear, NULL);
    if (!status)
        status = stage_list ? launch_staged(registry, job, layout, lane)
                            : launch_and_wait(registry, job, layout, &lane->verdict);
    if (!status)
        *tally = *lane->verdict.host;
    lane->verdict_clear = !status && memcmp(tally, &clear, sizeof clear) == 0;
    vt_pool_return(&registry->pool, lane);
    return status;
}
