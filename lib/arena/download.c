/* A large arena comes back with no host work for each object. Its originals are sent to a scratch
 * buffer, where a kernel checks that no slot has changed and merges in the device's other bytes.
 * The copy engine then writes them home. The decoder takes every other case. */
#include "lib/arena/arena.h"
#include "lib/device/profile.h"

enum {
    LEAST_BYTES = 256 << 10,
    BYTES_PER_COPY = 4 << 10, /* on average; with less, starting the copies takes too long */
    LARGEST_OBJECT = 4 << 10  /* one thread of the kernel copies it */
};

/* Only the decoder can leave bytes within an object unwritten, or judge them. */
static bool can_merge(const struct vt_type *type)
{
    for (size_t i = 0; i < type->slot_count; i++)
        if (vt_slots(type)[i].kind == VTFIX_SLOT_PLAIN && vt_slots(type)[i].flags)
            return false;
    return !(type->flags & (VT_TYPE_HOST_FIELDS | VT_TYPE_NO_DOWNLOAD | VT_TYPE_CALLBACKS)) &&
           (!type->slot_count || type->size <= LARGEST_OBJECT);
}

/* `device` is where a copy's bytes come from: the mirror or, if they have slots, the scratch. There
 * are no copies if the decoder would do better. */
static vtfix_status list_copies(const vtfix_mirror *mirror, uint64_t scratch, vt_regions *copies)
{
    struct vt_cursor cursor;
    size_t merged = 0;
    copies->count = 0;
    VT_EACH_BLOCK (block, &cursor, &vt_holdings(mirror)->index.blocks, 0, UINT64_MAX) {
        const struct vt_type *type = vt_block_type(vt_holdings(mirror)->index.types, block);
        const struct vt_window *window = vt_window_at(&vt_arena_part(mirror)->windows, block->host);
        struct vt_region copy = {block->host, block->bytes, vt_device(block)};
        struct vt_region *last = copies->count ? &copies->items[copies->count - 1] : NULL;
        if (type && !can_merge(type)) {
            merged = 0;
            break;
        }
        if (type && type->slot_count) {
            copy.device = scratch + window->offset + (block->host - window->host);
            merged += block->bytes;
        }
        if (last && last->host + last->bytes == copy.host &&
            last->device + last->bytes == copy.device)
            last->bytes += copy.bytes;
        else
            VT_TRY(VT_PUSH(copies, copy));
    }
    if (merged < VT_MAX(vt_arena_part(mirror)->job.extent / 4, (size_t)LEAST_BYTES) ||
        merged / BYTES_PER_COPY < copies->count)
        copies->count = 0;
    return VTFIX_OK;
}

static vtfix_status merge(const vtfix_mirror *mirror, char *scratch, vt_regions *copies,
                          bool *is_done)
{
    struct vt_device *device = vt_registry_device(vt_holdings(mirror)->registry);
    struct vt_job job = vt_job_at(&vt_arena_part(mirror)->job, scratch, NULL);
    struct vt_tally tally = {0};
    job.flags = VT_JOB_MERGE;
    VT_TRY(list_copies(mirror, (uint64_t)scratch, copies));
    VT_TRY(vt_run_arena_job(mirror, &job, &tally));
    *is_done = !tally.count[VT_FAULTY];
    vtfix_status status = VTFIX_OK;
    vt_range_begin("vtfix transfer");
    for (size_t i = 0; *is_done && !status && i < copies->count; i++)
        status = VT_CALL(device, copy, (void *)copies->items[i].host,
                         (const void *)copies->items[i].device, copies->items[i].bytes,
                         vt_holdings(mirror)->options.stream);
    const vtfix_status waited = VT_CALL(device, wait, vt_holdings(mirror)->options.stream);
    vt_range_end();
    return waited ? waited : status;
}

static vtfix_status try_to_merge(const vtfix_mirror *mirror, bool *is_done)
{
    struct vt_device *device = vt_registry_device(vt_holdings(mirror)->registry);
    const vt_windows *windows = &vt_arena_part(mirror)->windows;
    const size_t limit = vt_holdings(mirror)->options.byte_limit;
    size_t bytes = 0;
    for (size_t i = 0; i < windows->count; i++)
        bytes = VT_MAX(bytes, windows->items[i].offset + windows->items[i].copied);
    if (bytes < LEAST_BYTES || (limit && vt_holdings(mirror)->heap.bytes + bytes > limit))
        return VTFIX_OK;
    VT_LOCAL_VECTOR vt_regions copies = {0};
    void *scratch = NULL;
    vtfix_status status = list_copies(mirror, 0, &copies);
    if (!status && copies.count)
        status = VT_CALL(device, allocate_in, bytes, vt_holdings(mirror)->options.stream, &scratch);
    if (!status && copies.count) {
        status = merge(mirror, scratch, &copies, is_done);
        VT_CALL(device, release_in, scratch, vt_holdings(mirror)->options.stream);
    }
    /* The decoder needs no scratch. */
    return status == VTFIX_ERROR_MEMORY && !*is_done ? VTFIX_OK : status;
}

/* To the decoder, what has been dropped is no longer in the mirror. */
static vtfix_status decode_kept(struct vt_operation *operation, const void *request)
{
    vtfix_mirror *mirror = operation->mirror;
    const struct vt_index held = vt_holdings(mirror)->index;
    VT_LOCAL_VECTOR vt_blocks kept = {0};
    VT_TRY(vt_find_undropped(mirror, &kept));
    operation->graph.seeds = kept.items;
    operation->graph.seed_count = kept.count;
    *operation->index = (struct vt_index){.types = held.types};
    vtfix_status status = vt_set_load(&operation->index->blocks, &kept);
    if (!status)
        status = vt_download(operation, request);
    vt_undo(&operation->edits);
    vt_index_free(operation->index);
    *operation->index = held;
    return status;
}

vtfix_status vt_download_arena(struct vt_operation *operation, const void *request)
{
    bool is_done = false;
    if (vt_holds_dropped(operation->mirror))
        return decode_kept(operation, request);
    if (((const struct vt_request *)request)->is_whole)
        VT_TRY(try_to_merge(operation->mirror, &is_done));
    return is_done ? VTFIX_OK : vt_download(operation, request);
}
