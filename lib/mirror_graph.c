/* Mirrors a graph: walk it, group it by type, and gather it straight into the pinned chunks. */
#include "lib/audit.h"
#include "lib/gather.h"
#include "lib/grouping.h"
#include "lib/profile.h"
#include "lib/transfer.h"

enum {
    LOOK_AHEAD = 8,
    CACHED_BLOCKS = 1 << 16,
    SHORTEST_STEP = 64 << 10,
    STEPS = 256
};

struct sending {
    const vtfix_mirror *mirror;
    struct vt_mishap mishap;
};

/* Each of the three reads needs the one before: a block, its object, and its targets' blocks. */
static void look_ahead(const struct vt_gatherer *gatherer, size_t rank)
{
    const size_t step = LOOK_AHEAD;
    const struct vt_placement *placement = gatherer->objects;
    __builtin_prefetch(vt_block_by_rank(placement, rank + 3 * step));
    __builtin_prefetch((const void *)vt_block_by_rank(placement, rank + 2 * step)->extent.host);
    vt_gather_soon(gatherer, &vt_block_by_rank(placement, rank + step)->extent);
}

static vtfix_status gather_chunk(struct sending *sending, char *chunk, size_t offset, size_t bytes)
{
    const struct vt_placement *placement = &sending->mirror->placement;
    struct vt_gatherer gatherer =
        vt_gatherer_new(sending->mirror, placement, true, &sending->mishap);
    const size_t count = placement->order.count;
    const size_t chunk_end = offset + bytes;
    size_t done = offset;
    for (size_t rank = vt_rank_at(placement, offset); rank < count; rank++) {
        const struct vt_placed *block = vt_block_by_rank(placement, rank);
        if (block->offset >= chunk_end)
            break;
        if (rank + 3 * (size_t)LOOK_AHEAD < count && count > CACHED_BLOCKS)
            look_ahead(&gatherer, rank);
        const size_t begin = VT_MAX(block->offset, offset);
        const size_t end = VT_MIN(block->offset + block->extent.bytes, chunk_end);
        if (begin >= end)
            continue;
        if (begin > done)
            memset(chunk + (done - offset), 0, begin - done);
        const uint64_t host = block->extent.host + (begin - block->offset);
        VT_TRY(vt_gather(&gatherer, &(const struct vt_span){block, host, host + (end - begin)},
                         chunk + (begin - offset)));
        done = end;
    }
    memset(chunk + (done - offset), 0, chunk_end - done);
    return VTFIX_OK;
}

static vtfix_status fill_chunk(void *context, char *chunk, size_t offset, size_t bytes)
{
    vt_range_begin("vtfix fixup");
    const vtfix_status status = gather_chunk(context, chunk, offset, bytes);
    vt_range_end();
    return status;
}

static vtfix_status walk_and_send(vtfix_mirror *mirror, struct vt_crew *crew)
{
    VT_TRY(vt_survey_graph(&mirror->graph, crew, &mirror->placement));
    VT_TRY(vt_group_blocks(&mirror->placement, crew));
    VT_TRY(vt_mirror_allocate(mirror));
    VT_TRY(vt_count_contents(mirror, crew));
    /* Gathering is slower than the bus, so even shares matter more than long copies. */
    const size_t step = vt_round_up(mirror->placement.device_bytes / STEPS + 1, SHORTEST_STEP);
    struct sending sending = {.mirror = mirror};
    const struct vt_transfer transfer = {.to = VTFIX_DEVICE,
                                         .device = mirror->device,
                                         .bytes = mirror->placement.device_bytes,
                                         .step = VT_MIN(step, (size_t)VT_CHUNK_BYTES),
                                         .task = fill_chunk,
                                         .context = &sending};
    const vtfix_status status = vt_transfer_chunks(mirror->graph.registry, crew, &transfer);
    return vt_tell_mishap(&sending.mishap, &mirror->graph, status);
}

struct roots {
    const vtfix_root *items;
    size_t count;
};

static vtfix_status build(vtfix_mirror *mirror, const void *context)
{
    const struct roots *roots = context;
    if (roots->count && !roots->items)
        return VT_FAIL_NULL("the array of roots");
    VT_TRY(VT_RESERVE(&mirror->roots, roots->count));
    for (size_t i = 0; i < roots->count; i++)
        mirror->roots.items[i] = roots->items[i];
    mirror->graph.roots = mirror->roots.items;
    mirror->graph.root_count = roots->count;

    struct vt_crew crew;
    vt_crew_init(&crew, mirror->graph.registry->threads);
    const vtfix_status status = walk_and_send(mirror, &crew);
    vt_crew_dismiss(&crew);
    if (!status && mirror->graph.registry->audits)
        vt_print_audit(&mirror->graph);
    return status;
}

vtfix_status vtfix_mirror_new_roots(vtfix_mirror **mirror, vtfix_registry *registry,
                                    const vtfix_root *roots, size_t root_count,
                                    const vtfix_mirror_options *options)
{
    return vt_mirror_make(mirror, registry, options, build,
                          &(const struct roots){roots, root_count});
}

vtfix_status vtfix_mirror_new(vtfix_mirror **mirror, vtfix_registry *registry, const void *objects,
                              vtfix_run run, const vtfix_mirror_options *options)
{
    return vtfix_mirror_new_roots(mirror, registry, &(const vtfix_root){objects, run}, 1, options);
}
