/* Sends an arena: a copy for each window, then one kernel over all the tiles. */
#include <stdio.h>

#include "lib/arena/arena.h"
#include "lib/device/profile.h"
#include "lib/registry/fault.h"
#include "lib/registry/launch.h"
#include "lib/registry/learn.h"
#include "lib/registry/report.h"

#define BYTES_OF(vector) ((vector)->count * VT_ITEM_SIZE(vector))

static vtfix_status copy_windows(const vtfix_mirror *mirror, char *row, vtfix_stream stream)
{
    vtfix_status status = VTFIX_OK;
    if (vt_arena_part(mirror)->is_torn)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the device failed in the middle of this mirror's last sync; sync it again");
    vt_range_begin("vtfix transfer");
    for (size_t i = 0; i < vt_arena_part(mirror)->windows.count && !status; i++) {
        const struct vt_window *window = &vt_arena_part(mirror)->windows.items[i];
        status = VT_CALL(vt_registry_device(vt_holdings(mirror)->registry), copy,
                         row ? row + window->offset : (char *)window->device,
                         (const void *)window->host, window->copied, stream);
    }
    vt_range_end();
    return status;
}

vtfix_status vt_run_arena_job(const vtfix_mirror *mirror, const struct vt_job *job,
                              struct vt_tally *tally)
{
    vtfix_registry *registry = vt_holdings(mirror)->registry;
    vtfix_stream stream = vt_holdings(mirror)->options.stream;
    struct vt_lane *lane = NULL;
    VT_TRY(vt_pool_borrow(vt_registry_pool(registry), VT_FOR_VERDICT, &lane));
    lane->verdict_clear = false;
    vtfix_status status = copy_windows(mirror, job->destination, stream);
    if (!status)
        status = vt_launch(registry, job, NULL, &lane->verdict, stream);
    /* No copy may outlive the call. */
    const vtfix_status waited = VT_CALL(vt_registry_device(registry), wait, stream);
    *tally = *lane->verdict.host;
    vt_pool_return(vt_registry_pool(registry), lane);
    return waited ? waited : status;
}

static vtfix_status learn_blocks(vtfix_registry *registry, const vt_blocks *blocks,
                                 size_t objects_of_each)
{
    for (size_t i = 0; vt_registry_module(registry)->identify && i < blocks->count; i++) {
        const struct vt_block *run = &blocks->items[i];
        struct vt_job job = vt_host_job(registry, VTFIX_DEVICE);
        if (!run->type)
            continue;
        job = vt_job_at(&job, (const void *)run->host, (const void *)run->host);
        job.type = vt_type_by_id(vt_registry_types(registry), run->type);
        job.stride = job.type->size;
        job.count = run->bytes / job.stride;
        VT_TRY(vt_learn_objects(registry, &job, VT_MIN(job.count, objects_of_each)));
    }
    return VTFIX_OK;
}

static vtfix_status fail_tally(const vtfix_mirror *mirror, const struct vt_tally *tally)
{
    const uint64_t offset = ~tally->inverted_first[VT_FAULTY];
    const struct vt_window *window = vt_arena_part(mirror)->windows.items;
    while (offset - window->offset >= window->bytes)
        window++;
    char object[96];
    snprintf(object, sizeof object, "the arena's object at %p (%zu of %zu faulty)",
             (void *)(window->host + (offset - window->offset)), (size_t)tally->count[VT_FAULTY],
             vt_arena_part(mirror)->objects);
    const struct vt_fault fault = vt_tally_first_fault(tally);
    const vtfix_status status = vt_fail_object(vt_holdings(mirror)->registry, &fault, NULL, object);
    return vt_holds_dropped(mirror)
               ? VT_FAIL(status, "%s (what the arena has dropped is sent too, until a sync)",
                         vtfix_last_error())
               : status;
}

static vtfix_status send_all(const struct vt_operation *operation)
{
    const vtfix_mirror *mirror = operation->mirror;
    struct vt_tally tally = {0};
    VT_TRY(vt_run_arena_job(mirror, &vt_arena_part(mirror)->job, &tally));
    if (tally.count[VT_FAULTY] && vt_registry_module(vt_holdings(mirror)->registry)->identify) {
        VT_TRY(learn_blocks(vt_holdings(mirror)->registry,
                            &vt_holdings(mirror)->index.blocks.loaded, SIZE_MAX));
        VT_TRY(vt_run_arena_job(mirror, &vt_arena_part(mirror)->job, &tally));
    }
    if (tally.count[VT_FAULTY])
        return fail_tally(mirror, &tally);
    if (vt_registry_audits(vt_holdings(mirror)->registry))
        vt_audit_hook(vt_holdings(mirror)->registry, NULL, mirror);
    return VTFIX_OK;
}

static vtfix_status enqueue(const vtfix_mirror *mirror, vtfix_report *report, vtfix_stream stream)
{
    VT_TRY(vt_check_report(report, vt_holdings(mirror)->registry));
    if (!vt_holdings(mirror)->kind->holds_all)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "only an arena's mirror can be updated in a stream, since others need the "
                       "host; use vtfix_mirror_update");
    VT_TRY(copy_windows(mirror, NULL, stream));
    return vt_launch_reported(report, &vt_arena_part(mirror)->job, NULL,
                              vt_arena_part(mirror)->objects, stream);
}

vtfix_status vtfix_mirror_update_async(vtfix_mirror *mirror, vtfix_report *report,
                                       vtfix_stream stream)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_mirror_leave(mirror, &scope, enqueue(mirror, report, vt_named_stream(stream)));
}

/* ---- A sync checks the originals on the host first, so that an error changes nothing. ---- */

struct check {
    vtfix_registry *registry;
    const struct vt_arena_layout *layout;
    size_t parts;
};

VT_FLATTEN static vtfix_status check_part(void *context, size_t part)
{
    const struct check *check = context;
    const struct vt_arena_layout *layout = check->layout;
    struct vt_job job = vt_host_job(check->registry, VTFIX_DEVICE);
    const struct vt_tiling tiling = {.typed_regions = layout->typed_regions.items,
                                     .typed_region_count = layout->typed_regions.count,
                                     .targets = layout->targets.items};
    job.tiling = &tiling;
    job.regions = layout->regions.items;
    job.region_count = layout->regions.count;
    for (size_t i = layout->tiles.count * part / check->parts;
         i < layout->tiles.count * (part + 1) / check->parts; i++) {
        const struct vt_tile *tile = &layout->tiles.items[i];
        struct vt_object object = {tile->type, tile->objects, NULL, 0, 0};
        struct vt_fault fault = {.type = tile->type->id};
        bool changes = false;
        for (size_t left = tile->count; left; left--, object.source += tile->type->size) {
            if (vt_check_targets(&job, tile, object.source, &fault) &&
                vt_check_object(&job, &object, &fault, &changes))
                continue;
            char name[64];
            snprintf(name, sizeof name, "the arena's object at %p", (const void *)object.source);
            return vt_fail_object(check->registry, &fault, NULL, name);
        }
    }
    return VTFIX_OK;
}

static vtfix_status check_originals(struct vt_operation *operation, struct vt_arena_layout *layout)
{
    vtfix_registry *registry = vt_holdings(operation->mirror)->registry;
    struct check check = {registry, layout, vt_part_count(layout->objects)};
    VT_TRY(vt_tile_arena(operation->mirror, layout, VTFIX_HOST));
    vt_workers_grow(&operation->workers, check.parts);
    if (!vt_workers_run(&operation->workers, check.parts, check_part, &check))
        return VTFIX_OK;
    VT_TRY(learn_blocks(registry, &layout->blocks, SIZE_MAX));
    return vt_workers_run(&operation->workers, check.parts, check_part, &check);
}

/* All that can run out of memory. Larger tables come last, since the old ones go with that. */
static vtfix_status prepare(struct vt_operation *operation, struct vt_arena_layout *layout,
                            struct vt_index *index)
{
    vtfix_mirror *mirror = operation->mirror;
    struct vt_arena_mirror *own = vt_arena_part(mirror);
    if (vt_is_base(mirror) && vt_holds_dropped(mirror))
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "this would release what the arena has dropped, and another mirror lies on "
                       "this one and may point there; free that first");
    VT_TRY(vt_arena_keep_pinned(own->source, vt_holdings(mirror)->registry));
    VT_TRY(vt_lay_out_arena(mirror, layout));
    VT_TRY(own->job.count ? check_originals(operation, layout)
                          : learn_blocks(vt_holdings(mirror)->registry, &layout->blocks, 1));
    VT_TRY(vt_tile_arena(mirror, layout, VTFIX_DEVICE));
    VT_TRY(vt_set_load(&index->blocks, &layout->blocks));
    VT_TRY(VT_RESERVE(&vt_holdings(mirror)->stretches, layout->windows.count));
    VT_TRY(vt_outdate_contents(mirror));
    const size_t bytes = BYTES_OF(&layout->regions) + BYTES_OF(&layout->tiles) +
                         BYTES_OF(&layout->typed_regions) + BYTES_OF(&layout->targets);
    void *tables = NULL;
    if (bytes <= own->table_bytes)
        return VTFIX_OK;
    VT_TRY(vt_allocate_own(&vt_holdings(mirror)->heap, 2 * bytes, &tables));
    vt_release_own(&vt_holdings(mirror)->heap, own->tables);
    own->tables = tables;
    own->table_bytes = 2 * bytes;
    return VTFIX_OK;
}

/* The layout and `index` are left with what the mirror had. */
static void adopt(vtfix_mirror *mirror, struct vt_arena_layout *layout, struct vt_index *index)
{
    struct vt_arena_mirror *own = vt_arena_part(mirror);
    VT_SWAP(vt_holdings(mirror)->index, *index);
    VT_SWAP(own->windows, layout->windows);
    VT_SWAP(own->regions, layout->regions);
    own->objects = layout->objects;
    own->job.count = VT_MAX(layout->tiles.count, 1);
    own->job.extent = vt_holdings(mirror)->stretches.count = 0;
    for (size_t i = 0; i < own->windows.count; i++) {
        const struct vt_window *window = &own->windows.items[i];
        own->job.extent += window->copied;
        /* The distance from the window's start finds any block, so no others need be searched. */
        vt_holdings(mirror)->stretches.items[vt_holdings(mirror)->stretches.count++] =
            (struct vt_stretch){window->device, window->host, window->host};
    }
    VT_SORT(&vt_holdings(mirror)->stretches);
    vt_lock(&own->source->lock);
    own->reader.seen = layout->dropped;
    vt_unlock(&own->source->lock);
}

static vtfix_status send_tables(const vtfix_mirror *mirror, const struct vt_arena_layout *layout)
{
    const struct vt_arena_mirror *own = vt_arena_part(mirror);
    char *tiles = (char *)((uintptr_t)own->tables + BYTES_OF(&own->regions));
    char *typed_regions = (char *)((uintptr_t)tiles + BYTES_OF(&layout->tiles));
    char *targets = (char *)((uintptr_t)typed_regions + BYTES_OF(&layout->typed_regions));
    const struct vt_tiling tiling = {.tiles = (void *)tiles,
                                     .tile_count = layout->tiles.count,
                                     .regions = own->tables,
                                     .region_count = own->regions.count,
                                     .typed_regions = (void *)typed_regions,
                                     .typed_region_count = layout->typed_regions.count,
                                     .targets = (void *)targets,
                                     .extent = own->job.extent};
    const struct vt_move moves[] = {
        {own->tables, (const char *)own->regions.items, BYTES_OF(&own->regions)},
        {tiles, (const char *)layout->tiles.items, BYTES_OF(&layout->tiles)},
        {typed_regions, (const char *)layout->typed_regions.items,
         BYTES_OF(&layout->typed_regions)},
        {targets, (const char *)layout->targets.items, BYTES_OF(&layout->targets)},
        {(char *)own->job.tiling, (const char *)&tiling, sizeof tiling}};
    for (const struct vt_move *move = moves; move != moves + sizeof moves / sizeof *moves; move++)
        if (move->bytes)
            VT_TRY(vt_copy_now(vt_registry_device(vt_holdings(mirror)->registry), move->destination,
                               move->source, move->bytes, vt_holdings(mirror)->options.stream));
    return VTFIX_OK;
}

static vtfix_status sync_all(struct vt_operation *operation)
{
    vtfix_mirror *mirror = operation->mirror;
    struct vt_arena_layout layout = {0};
    struct vt_index index = {.types = vt_holdings(mirror)->index.types};
    vtfix_status status = prepare(operation, &layout, &index);
    if (!status) {
        adopt(mirror, &layout, &index);
        status = send_tables(mirror, &layout);
        vt_arena_part(mirror)->is_torn = status != VTFIX_OK;
    } else if (layout.segment) {
        vt_remove_segment(&vt_holdings(mirror)->heap, layout.segment);
    }
    vt_index_free(&index);
    vt_arena_layout_free(&layout);
    return status ? status : send_all(operation);
}

static vtfix_status build(struct vt_operation *operation, const void *context)
{
    vtfix_mirror *mirror = operation->mirror;
    vtfix_arena *arena = (vtfix_arena *)context;
    if (!arena)
        return VT_FAIL_NULL("the arena");
    VT_TRY(vt_check_registry(arena->registry));
    if (vtfix_registry_backend(arena->registry) !=
        vtfix_registry_backend(vt_holdings(mirror)->registry))
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the arena's memory is pinned for the other back end");
    if (vt_holdings(mirror)->options.base)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "an arena's mirror cannot lie on a base; leave "
                                             "options.base NULL, and bind what it points to there");
    struct vt_arena_mirror *own = vt_holdings(mirror)->state = calloc(1, sizeof *own);
    if (!own)
        return VT_FAIL_MEMORY();
    own->source = arena;
    own->job = vt_host_job(vt_holdings(mirror)->registry, VTFIX_DEVICE);
    own->job.flags = VT_JOB_UPLOAD;
    arena->references++;
    vt_lock(&arena->lock);
    own->reader = (struct vt_reader){.next = arena->readers, .seen = arena->dropped};
    arena->readers = &own->reader;
    vt_unlock(&arena->lock);
    void *tiling = NULL;
    VT_TRY(vt_allocate_own(&vt_holdings(mirror)->heap, sizeof *own->job.tiling, &tiling));
    own->job.tiling = tiling;
    return sync_all(operation);
}

static void free_own(vtfix_mirror *mirror, bool entered)
{
    struct vt_arena_mirror *own = vt_arena_part(mirror);
    if (!own)
        return;
    vtfix_arena *arena = own->source;
    if (entered) {
        vt_release_own(&vt_holdings(mirror)->heap, own->tables);
        vt_release_own(&vt_holdings(mirror)->heap, (void *)own->job.tiling);
    }
    /* A forked child allocates nothing, and may have inherited the lock held. */
    if (vt_check_registry(arena->registry) == VTFIX_OK) {
        vt_lock(&arena->lock);
        struct vt_reader **link = &arena->readers;
        while (*link != &own->reader)
            link = &(*link)->next;
        *link = own->reader.next;
        vt_unlock(&arena->lock);
    }
    VT_RELEASE(&own->reader.fences);
    VT_RELEASE(&own->windows);
    VT_RELEASE(&own->regions);
    free(own);
    vtfix_arena_free(arena);
}

static vtfix_status refuse(struct vt_operation *operation, const void *request)
{
    (void)operation, (void)request;
    return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                   "an arena's mirror holds all that the arena does; allocate or drop objects "
                   "there, and sync the whole mirror with no roots");
}

static vtfix_status send_request(struct vt_operation *operation, const void *context)
{
    const struct vt_request *request = context;
    if (!request->is_sync)
        return request->is_whole ? send_all(operation) : vt_send_held(operation, request);
    return request->is_whole && !request->roots && !request->root_count
               ? sync_all(operation)
               : refuse(operation, request);
}

static const struct vt_mirror_kind arena_kind = {.send = send_request,
                                                 .download = vt_download_arena,
                                                 .remove = refuse,
                                                 .holds_all = true,
                                                 .free = free_own};

vtfix_status vtfix_mirror_new_arena(vtfix_mirror **mirror, vtfix_registry *registry,
                                    vtfix_arena *arena, const vtfix_mirror_options *options)
{
    return vt_mirror_make(mirror, registry, &arena_kind, options, build, arena);
}
