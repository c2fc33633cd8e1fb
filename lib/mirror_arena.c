/* Mirrors an arena: a copy for each slab, then one kernel over all the runs. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/arena.h"
#include "lib/audit.h"
#include "lib/fault.h"
#include "lib/launch.h"
#include "lib/learn.h"
#include "lib/mirror.h"
#include "lib/profile.h"
#include "lib/report.h"
#include "lib/transfer.h"

struct tables {
    vt_regions holes; /* sorted */
    vt_regions regions;
    VT_VECTOR(struct vt_tile) tiles;
};

/* Takes from `rest` its first stretch that lies in no hole. False if there is none. */
static bool next_stretch(const vt_regions *holes, struct vt_region *rest, struct vt_region *stretch)
{
    size_t next = 0;
    for (size_t left = holes->count; left; left /= 2)
        while (next + left <= holes->count && holes->items[next + left - 1].host < rest->host)
            next += left;
    for (stretch->bytes = 0; rest->bytes && !stretch->bytes; next++) {
        uint64_t taken = rest->bytes;
        *stretch = *rest;
        if (next < holes->count && holes->items[next].host - rest->host < rest->bytes) {
            stretch->bytes = holes->items[next].host - rest->host;
            taken = VT_MIN(stretch->bytes + holes->items[next].bytes, rest->bytes);
        }
        *rest = (struct vt_region){rest->host + taken, rest->bytes - taken, rest->device + taken};
    }
    return stretch->bytes != 0;
}

/* A run becomes blocks of the mirror, under this registry's layouts. */
static vtfix_status take_run(vtfix_mirror *mirror, const struct vt_arena_run *run,
                             const vt_regions *holes)
{
    struct vt_placement *placement = &mirror->placement;
    struct vt_region *slab = &mirror->slabs.items[run->slab];
    struct vt_extent extent = {0};
    if (run->layout) {
        struct vt_layout *layout = NULL;
        VT_TRY(vt_layout_of(&mirror->graph.registry->layouts, run->layout->type, run->layout->list,
                            &layout));
        extent.layout = layout->plan->id;
        placement->alignment = VT_MAX(placement->alignment, layout->plan->alignment);
    }
    for (struct vt_region rest = {run->host, run->bytes, 0}, kept;
         next_stretch(holes, &rest, &kept);) {
        extent.host = kept.host;
        extent.bytes = kept.bytes;
        slab->bytes = VT_MAX(slab->bytes, kept.host + kept.bytes - slab->host);
        VT_TRY(VT_PUSH(&placement->blocks, ((struct vt_placed){extent, 0})));
    }
    return VTFIX_OK;
}

static vtfix_status take_runs(vtfix_mirror *mirror, const vtfix_arena *arena, vt_regions *holes)
{
    VT_TRY(VT_RESERVE(&mirror->slabs, arena->slabs.count));
    VT_TRY(VT_RESERVE(&mirror->placement.blocks, arena->runs.count));
    VT_TRY(VT_RESERVE(holes, arena->holes.count));
    for (size_t i = 0; i < arena->holes.count; i++)
        holes->items[holes->count++] = arena->holes.items[i];
    VT_TRY(vt_sort_regions(holes->items, holes->count, "two holes"));
    for (size_t i = 0; i < arena->slabs.count; i++)
        mirror->slabs.items[mirror->slabs.count++] =
            (struct vt_region){(uint64_t)arena->slabs.items[i].memory, 0, 0};
    for (size_t i = 0; i < arena->runs.count; i++)
        VT_TRY(take_run(mirror, &arena->runs.items[i], holes));
    return VTFIX_OK;
}

/* Each slab keeps its own layout. A slab's `device` is its offset. */
static vtfix_status place_slabs(vtfix_mirror *mirror, struct vt_crew *crew)
{
    struct vt_placement *placement = &mirror->placement;
    struct vt_region *slabs = mirror->slabs.items;
    struct vt_place place;
    qsort(placement->blocks.items, placement->blocks.count, sizeof(struct vt_placed),
          vt_compare_extents);
    VT_TRY(vt_merge_blocks(placement, crew, &place));
    VT_TRY(VT_RESERVE(&placement->order, placement->blocks.count));

    size_t count = 0;
    for (size_t i = 0; i < mirror->slabs.count; i++)
        if (slabs[i].bytes)
            slabs[count++] = slabs[i];
    mirror->slabs.count = count;
    VT_TRY(vt_sort_regions(slabs, count, "two slabs"));
    for (size_t i = 0; i < count; i++) {
        const size_t used = placement->device_bytes + (i > 0);
        slabs[i].device = used + (slabs[i].host - used) % placement->alignment;
        placement->device_bytes = slabs[i].device + slabs[i].bytes;
    }
    for (size_t i = 0; i < placement->blocks.count; i++) {
        struct vt_placed *block = &placement->blocks.items[i];
        const struct vt_region *slab = vt_find_region(slabs, count, block->extent.host, 1);
        block->offset = slab->device + (block->extent.host - slab->host);
        placement->order.items[placement->order.count++] = (uint32_t)i;
    }
    return VTFIX_OK;
}

/* Regions are whole slabs, but for holes: one for each run would slow the kernel's search. */
static vtfix_status fill_tables(const vtfix_mirror *mirror, struct tables *tables)
{
    vtfix_registry *registry = mirror->graph.registry;
    VT_TRY(VT_RESERVE(&tables->regions, mirror->slabs.count + mirror->graph.binding_count));
    for (size_t i = 0; i < mirror->slabs.count; i++) {
        struct vt_region rest = mirror->slabs.items[i];
        rest.device += (uint64_t)mirror->device;
        for (struct vt_region kept; next_stretch(&tables->holes, &rest, &kept);)
            VT_TRY(VT_PUSH(&tables->regions, kept));
    }
    for (size_t i = 0; i < mirror->graph.binding_count; i++)
        VT_TRY(VT_PUSH(&tables->regions, mirror->graph.bindings[i]));
    VT_TRY(
        vt_sort_regions(tables->regions.items, tables->regions.count, "a binding and the arena"));

    for (size_t i = 0; i < mirror->placement.blocks.count; i++) {
        const struct vt_placed *block = &mirror->placement.blocks.items[i];
        struct vt_layout *layout =
            block->extent.layout ? vt_layout_by_id(&registry->layouts, block->extent.layout) : NULL;
        if (!layout || !layout->field_count)
            continue;
        struct vt_tile tile = {block->offset, 0, NULL};
        VT_TRY(vt_device_plan(registry, layout, &tile.plan));
        for (size_t left = block->extent.bytes / layout->plan->size; left; left -= tile.count) {
            tile.offset += tile.count * layout->plan->size;
            tile.count = VT_MIN(left, (size_t)VT_BLOCK_THREADS);
            VT_TRY(VT_PUSH(&tables->tiles, tile));
        }
    }
    return VTFIX_OK;
}

static vtfix_status send_tables(vtfix_mirror *mirror, const struct tables *tables)
{
    vtfix_registry *registry = mirror->graph.registry;
    const size_t region_bytes = tables->regions.count * sizeof(struct vt_region);
    const size_t tile_bytes = tables->tiles.count * sizeof(struct vt_tile);
    struct vt_job *job = &mirror->arena_job;
    *job = vt_host_job(registry, VTFIX_DEVICE);
    if (!tile_bytes)
        return VTFIX_OK;
    VT_TRY(VT_CALL(registry->device, allocate, VTFIX_MEMORY_DEVICE, region_bytes + tile_bytes,
                   &mirror->arena_tables));
    char *tiles = (char *)mirror->arena_tables + region_bytes;
    job->source = job->destination = mirror->device;
    job->flags = VT_JOB_UPLOAD;
    job->regions = mirror->arena_tables;
    job->region_count = tables->regions.count;
    job->tiles = (const struct vt_tile *)tiles;
    job->count = tables->tiles.count;
    VT_TRY(vt_transfer_bytes(registry, VTFIX_DEVICE, mirror->arena_tables, tables->regions.items,
                             region_bytes));
    return vt_transfer_bytes(registry, VTFIX_DEVICE, tiles, tables->tiles.items, tile_bytes);
}

static vtfix_status learn_runs(const vtfix_mirror *mirror, size_t objects_of_each)
{
    vtfix_registry *registry = mirror->graph.registry;
    struct vt_job job = vt_host_job(registry, VTFIX_DEVICE);
    for (size_t i = 0; registry->module->identify && i < mirror->placement.blocks.count; i++) {
        const struct vt_extent *run = &mirror->placement.blocks.items[i].extent;
        if (!run->layout)
            continue;
        job = vt_job_at(&job, (const void *)run->host, (const void *)run->host);
        job.plan = vt_layout_by_id(&registry->layouts, run->layout)->plan;
        job.stride = job.plan->size;
        VT_TRY(vt_learn_objects(registry, &job, VT_MIN(run->bytes / job.stride, objects_of_each)));
    }
    return VTFIX_OK;
}

static vtfix_status copy_slabs(const vtfix_mirror *mirror, vtfix_stream stream)
{
    vtfix_status status = VTFIX_OK;
    vt_range_begin("vtfix transfer");
    for (size_t i = 0; i < mirror->slabs.count && !status; i++) {
        const struct vt_region *slab = &mirror->slabs.items[i];
        status = VT_CALL(mirror->graph.registry->device, copy, mirror->device + slab->device,
                         (const void *)slab->host, slab->bytes, stream);
    }
    vt_range_end();
    return status;
}

static vtfix_status send_once(const vtfix_mirror *mirror, struct vt_tally *tally)
{
    vtfix_registry *registry = mirror->graph.registry;
    vtfix_status status = copy_slabs(mirror, NULL);
    if (!status)
        status = vt_launch_now(registry, &mirror->arena_job, NULL, false, tally);
    /* No copy may outlive the call. */
    if (status)
        (void)VT_CALL(registry->device, wait, NULL);
    return status;
}

vtfix_status vt_send_arena(const vtfix_mirror *mirror)
{
    vtfix_registry *registry = mirror->graph.registry;
    struct vt_tally tally = {0};
    VT_TRY(send_once(mirror, &tally));
    if (tally.count[VT_FAULTY] && registry->module->identify) {
        VT_TRY(learn_runs(mirror, SIZE_MAX));
        VT_TRY(send_once(mirror, &tally));
    }
    if (!tally.count[VT_FAULTY])
        return VTFIX_OK;
    char object[96];
    snprintf(object, sizeof object, "the arena's object at %p (%zu of %zu faulty)",
             vtfix_mirror_host_address(mirror, mirror->device + ~tally.inverted_first[VT_FAULTY]),
             (size_t)tally.count[VT_FAULTY], mirror->contents.objects);
    const struct vt_fault fault = vt_tally_first_fault(&tally);
    return vt_fail_object(registry, &fault, NULL, object);
}

static vtfix_status lay_out(vtfix_mirror *mirror, struct tables *tables)
{
    vtfix_arena *arena = mirror->arena;
    pthread_mutex_lock(&arena->lock);
    vt_arena_seal(arena);
    const vtfix_status status = take_runs(mirror, arena, &tables->holes);
    pthread_mutex_unlock(&arena->lock);
    VT_TRY(status);
    struct vt_crew alone;
    vt_crew_init(&alone, 1);
    VT_TRY(place_slabs(mirror, &alone));
    VT_TRY(vt_mirror_allocate(mirror));
    VT_TRY(vt_count_contents(mirror, &alone));
    VT_TRY(fill_tables(mirror, tables));
    return send_tables(mirror, tables);
}

static vtfix_status build(vtfix_mirror *mirror, const void *context)
{
    vtfix_arena *arena = (vtfix_arena *)context;
    if (!arena)
        return VT_FAIL_NULL("the arena");
    VT_TRY(vt_check_registry(arena->registry));
    if (vtfix_registry_backend(arena->registry) != vtfix_registry_backend(mirror->graph.registry))
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the arena's memory is pinned for the other back end");
    arena->references++;
    mirror->arena = arena;
    mirror->graph.arena = &mirror->placement;
    struct tables tables = {{0}, {0}, {0}};
    const vtfix_status status = lay_out(mirror, &tables);
    VT_RELEASE(&tables.holes);
    VT_RELEASE(&tables.regions);
    VT_RELEASE(&tables.tiles);
    VT_TRY(status);
    VT_TRY(learn_runs(mirror, 1));
    VT_TRY(vt_send_arena(mirror));
    if (mirror->graph.registry->audits)
        vt_print_audit(&mirror->graph);
    return VTFIX_OK;
}

vtfix_status vtfix_mirror_new_arena(vtfix_mirror **mirror, vtfix_registry *registry,
                                    vtfix_arena *arena, const vtfix_mirror_options *options)
{
    return vt_mirror_make(mirror, registry, options, build, arena);
}

static vtfix_status enqueue(const vtfix_mirror *mirror, vtfix_report *report, vtfix_stream stream)
{
    VT_TRY(vt_check_report(report, mirror->graph.registry));
    if (!mirror->arena)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "only an arena's mirror can be updated in a stream, since others need the "
                       "host; use vtfix_mirror_update");
    VT_TRY(copy_slabs(mirror, stream));
    return vt_launch_reported(report, &mirror->arena_job, NULL, mirror->contents.objects, stream);
}

vtfix_status vtfix_mirror_update_async(vtfix_mirror *mirror, vtfix_report *report,
                                       vtfix_stream stream)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_leave(mirror->graph.registry, &scope, enqueue(mirror, report, stream));
}
