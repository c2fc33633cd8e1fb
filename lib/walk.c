/* Each address belongs to one walker, by its hash. While the frontier is wide the walkers take
 * turns at scanning their extents, which posts what is reached to its owner, and at reading their
 * post. So no set is shared, and every read can be prefetched. A narrow frontier, such as a
 * list's, is left to one thread, which delivers by hand. */
#include "lib/walk.h"

#include <stdlib.h>

#include "lib/shard.h"

enum {
    ROUND_OBJECTS = 8192,
    PIECE_OBJECTS = 64,
    NARROW_OBJECTS = 256,
    SMALL_GRAPH = 2048,
    WIDE_FRONTIER = 512,
    FRONTIER_PER_THREAD = 256,
    LOOK_AHEAD = 16,
    CACHE_LINE = 64
};

struct sent {
    uint64_t pointer;
    const vtfix_type *type;
};

struct walker {
    struct vt_visitor visitor;
    struct walk *walk;
    struct vt_shard shard;
    size_t scanned;       /* extents */
    size_t scanned_bytes; /* of the next */
    size_t found_bytes;
    struct sent sent[1 << VT_RECENT_POINTER_BITS];
    char apart[CACHE_LINE]; /* the rest is written by other threads */
    vt_extents post[VTFIX_MAX_THREADS];
};

struct walk {
    const struct vt_graph *graph;
    struct vt_trace *trace;
    struct vt_step step; /* for the trace */
    size_t trace_limit;
    bool posting;
    bool too_large;
    size_t next_weighing;
    struct vt_granules granules;
    size_t walker_count;
    struct walker walkers[];
};

static size_t owner_of(const struct walk *walk, uint64_t host)
{
    return (vt_hash(host) >> 32) * walk->walker_count >> 32;
}

static vtfix_status receive(struct walker *walker, struct vt_extent extent)
{
    struct walk *walk = walker->walk;
    bool added = false;
    VT_TRY(vt_resolve(walk->graph, &walker->visitor, &extent));
    if (walk->trace)
        VT_TRY(VT_MAKE_ROOM(&walk->trace->steps, 1));
    VT_TRY(vt_shard_add(&walker->shard, &extent, &added));
    if (added && !extent.piece)
        walker->found_bytes += extent.bytes;
    if (added && walk->trace)
        walk->trace->steps.items[walk->trace->steps.count++] = walk->step;
    return VTFIX_OK;
}

static vtfix_status deliver(void *context, const struct vt_extent *extent)
{
    struct walk *walk = context;
    return receive(&walk->walkers[owner_of(walk, extent->host)], *extent);
}

static struct vt_step current_step(const struct walker *walker)
{
    return (struct vt_step){walker->scanned, walker->visitor.item.host, walker->visitor.offset};
}

static vtfix_status send(struct walker *walker, const struct vt_extent *extent)
{
    struct walk *walk = walker->walk;
    if (walk->posting)
        return VT_PUSH(&walker->post[owner_of(walk, extent->host)], *extent);
    if (walk->trace)
        walk->step = current_step(walker);
    return deliver(walk, extent);
}

/* Many objects share a few, such as materials, and those need sending only once. */
static bool was_sent(struct walker *walker, const struct vt_field *field, uint64_t pointer)
{
    const struct vt_slot *slot = &field->slot;
    struct sent *sent = &walker->sent[vt_home(pointer, VT_RECENT_POINTER_BITS)];
    if (slot->length_kind != VTFIX_LENGTH_ONE || slot->inset || !field->target ||
        (slot->flags & VTFIX_POINTER_LIST))
        return false;
    if (sent->pointer == pointer && sent->type == field->target)
        return true;
    *sent = (struct sent){pointer, field->target};
    return false;
}

static vtfix_status follow(struct walker *walker, const struct vt_field *field, uint64_t pointer)
{
    struct walk *walk = walker->walk;
    struct vt_extent extent;
    if (was_sent(walker, field, pointer))
        return VTFIX_OK;
    VT_TRY(vt_reach(walk->graph, &walk->granules, &walker->visitor, field, pointer, &extent));
    return !extent.host || (walk->trace && !extent.bytes) ? VTFIX_OK : send(walker, &extent);
}

/* A long array is cut at its roundest index, counted from address 0. Views of one array then fall
 * into the same pieces, which are scanned once, and by all the walkers. */
static vtfix_status split(struct walker *walker, struct vt_extent array, size_t size)
{
    const uint64_t first = array.host / size;
    const uint64_t last = first + array.bytes / size - 1;
    const unsigned low_bits = 63 - (unsigned)__builtin_clzll(first ^ last);
    const uint64_t before = ((last >> low_bits << low_bits) - first) * size;
    array.piece = true;
    struct vt_extent rest = array;
    rest.host += before;
    rest.bytes -= before;
    array.bytes = before;
    VT_TRY(send(walker, &array));
    return send(walker, &rest);
}

/* Dispatch pointers are checked here, so that no pointer of a mistaken object is followed. */
static inline vtfix_status scan_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    const struct vt_slot *slot = &field->slot;
    if (slot->kind != VTFIX_SLOT_POINTER && slot->kind != VTFIX_SLOT_DISPATCH)
        return VTFIX_OK;
    for (size_t offset = slot->offset; offset < slot->offset + slot->size; offset += VT_WORD) {
        uint64_t value = vt_load(visitor->object + offset);
        visitor->offset = offset;
        if (slot->kind == VTFIX_SLOT_DISPATCH)
            VT_TRY(vt_visit_code(visitor, slot, value, &value));
        else if (value)
            VT_TRY(follow((struct walker *)visitor, field, value));
    }
    return VTFIX_OK;
}

/* The most bytes that a single object may claim. */
static size_t room_at(const struct vt_graph *graph, uint64_t host)
{
    const struct vt_placed *block = graph->fence ? vt_find_block(graph->fence, host, 1) : NULL;
    return block ? vt_extent_end(&block->extent) - host : VT_MAX_BYTES;
}

/* Scans the next object, and says whether that was the last of its extent. */
static vtfix_status scan_object(struct walker *walker, bool *finished)
{
    const struct vt_graph *graph = walker->walk->graph;
    const struct vt_extent extent = walker->shard.extents.items[walker->scanned];
    const struct vt_layout *layout =
        extent.layout ? vt_layout_by_id(&graph->registry->layouts, extent.layout) : NULL;
    *finished = true;
    if (!layout || !layout->field_count)
        return VTFIX_OK;
    if (!extent.single && extent.bytes > PIECE_OBJECTS * layout->plan->size && !walker->walk->trace)
        return split(walker, extent, layout->plan->size);
    const bool varies = extent.single && (layout->plan->flags & VT_PLAN_CALLBACKS);
    const struct vt_item item = {layout, extent.host + walker->scanned_bytes,
                                 varies ? room_at(graph, extent.host) : layout->plan->size,
                                 extent.single};
    VT_TRY(vt_visit_as(&walker->visitor, &item, (const void *)item.host, scan_field));
    if (varies) {
        walker->shard.extents.items[walker->scanned].bytes = walker->visitor.size;
        walker->found_bytes += walker->visitor.size - extent.bytes;
    }
    walker->scanned_bytes += layout->plan->size;
    *finished = extent.single || walker->scanned_bytes == extent.bytes;
    return VTFIX_OK;
}

VT_FLATTEN static vtfix_status scan(struct walker *walker, size_t objects)
{
    const vt_extents *extents = &walker->shard.extents;
    for (; objects && walker->scanned < VT_MIN(extents->count, walker->walk->trace_limit);
         objects--) {
        bool finished = false;
        if (walker->scanned + LOOK_AHEAD < extents->count)
            __builtin_prefetch((const void *)extents->items[walker->scanned + LOOK_AHEAD].host);
        VT_TRY(scan_object(walker, &finished));
        if (finished) {
            walker->scanned++;
            walker->scanned_bytes = 0;
        }
    }
    return VTFIX_OK;
}

static vtfix_status scan_round(void *context, size_t part)
{
    struct walk *walk = context;
    struct walker *walker = &walk->walkers[part];
    for (size_t owner = 0; owner < walk->walker_count; owner++)
        walker->post[owner].count = 0;
    return scan(walker, ROUND_OBJECTS);
}

VT_FLATTEN static vtfix_status read_post(void *context, size_t part)
{
    struct walk *walk = context;
    struct walker *walker = &walk->walkers[part];
    for (size_t sender = 0; sender < walk->walker_count; sender++) {
        const vt_extents post = walk->walkers[sender].post[part];
        for (size_t i = 0; i < post.count + LOOK_AHEAD; i++) {
            if (i < post.count) {
                __builtin_prefetch((const void *)post.items[i].host);
                vt_shard_prefetch(&walker->shard, &post.items[i]);
            }
            if (i >= LOOK_AHEAD)
                VT_TRY(receive(walker, post.items[i - LOOK_AHEAD]));
        }
    }
    return VTFIX_OK;
}

static vtfix_status sort_found(const struct walk *walk, struct vt_crew *crew,
                               vt_placed_extents *sorted)
{
    const vt_extents *parts[VTFIX_MAX_THREADS];
    for (size_t i = 0; i < walk->walker_count; i++)
        parts[i] = &walk->walkers[i].shard.extents;
    return vt_sort_extents(crew, parts, walk->walker_count, sorted);
}

/* Extents may overlap, so their sum says only when it is worth counting the bytes properly. */
static vtfix_status weigh(struct walk *walk, struct vt_crew *crew, size_t sum)
{
    vt_placed_extents sorted = {0};
    const vtfix_status status = sort_found(walk, crew, &sorted);
    size_t covered = 0;
    for (uint64_t i = 0, end = 0; !status && i < sorted.count; i++) {
        const struct vt_extent *extent = &sorted.items[i].extent;
        covered += VT_MAX(end, vt_extent_end(extent)) - VT_MAX(end, extent->host);
        end = VT_MAX(end, vt_extent_end(extent));
    }
    VT_RELEASE(&sorted);
    walk->next_weighing = 2 * sum;
    walk->too_large = covered > walk->graph->byte_limit;
    if (walk->too_large)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "the graph, of %zu bytes or more, passes the byte limit of %zu", covered,
                       walk->graph->byte_limit);
    return status;
}

struct progress {
    size_t found;
    size_t found_bytes;
    size_t frontier;
};

static struct progress survey(const struct walk *walk)
{
    struct progress progress = {0, 0, 0};
    for (const struct walker *w = walk->walkers; w < walk->walkers + walk->walker_count; w++) {
        const vt_extents *extents = &w->shard.extents;
        progress.found += extents->count;
        progress.found_bytes += w->found_bytes;
        progress.frontier += VT_MIN(extents->count, walk->trace_limit) - w->scanned;
    }
    return progress;
}

static vtfix_status advance(struct walk *walk, struct vt_crew *crew,
                            const struct progress *progress)
{
    walk->posting = crew && progress->frontier >= WIDE_FRONTIER;
    if (walk->posting) {
        if (progress->found + progress->frontier >= SMALL_GRAPH)
            vt_crew_grow(crew, progress->frontier / FRONTIER_PER_THREAD);
        VT_TRY(vt_crew_run(crew, walk->walker_count, scan_round, walk));
        return vt_crew_run(crew, walk->walker_count, read_post, walk);
    }
    for (struct walker *w = walk->walkers; w < walk->walkers + walk->walker_count; w++)
        if (w->scanned < w->shard.extents.count)
            VT_TRY(scan(w, NARROW_OBJECTS));
    return VTFIX_OK;
}

static vtfix_status spread(struct walk *walk, struct vt_crew *crew)
{
    for (struct progress progress = survey(walk); progress.frontier; progress = survey(walk)) {
        walk->too_large = progress.found > UINT32_MAX / 2;
        if (walk->too_large)
            return VT_FAIL(VTFIX_ERROR_SIZE,
                           "the graph passes the limit of 2^31 objects and arrays");
        if (crew && progress.found_bytes > walk->next_weighing)
            VT_TRY(weigh(walk, crew, progress.found_bytes));
        VT_TRY(advance(walk, crew, &progress));
    }
    return VTFIX_OK;
}

static vtfix_status seed_arena(struct walk *walk)
{
    const struct vt_placement *arena = walk->graph->arena;
    const vt_extents *found = &walk->walkers[0].shard.extents;
    for (size_t i = 0; i < arena->blocks.count; i++) {
        struct vt_extent extent = arena->blocks.items[i].extent;
        const uint64_t end = vt_extent_end(&extent);
        const struct vt_layout *layout =
            extent.layout ? vt_layout_by_id(arena->layouts, extent.layout) : NULL;
        extent.single = layout && !layout->list;
        if (extent.single)
            extent.bytes = layout->plan->size;
        for (; extent.host < end && found->count <= walk->trace_limit; extent.host += extent.bytes)
            VT_TRY(deliver(walk, &extent));
    }
    return VTFIX_OK;
}

static vtfix_status seed(struct walk *walk)
{
    const struct vt_graph *graph = walk->graph;
    walk->step.parent = VT_NO_PARENT;
    for (walk->step.object = 0; walk->step.object < graph->root_count; walk->step.object++)
        VT_TRY(vt_each_root_extent(graph, &graph->roots[walk->step.object], deliver, walk));
    return graph->arena ? seed_arena(walk) : VTFIX_OK;
}

static struct walk *walk_new(const struct vt_graph *graph, size_t walker_count,
                             struct vt_meter *meter)
{
    struct walk *walk = calloc(1, sizeof *walk + walker_count * sizeof *walk->walkers);
    if (!walk)
        return NULL;
    walk->graph = graph;
    walk->trace_limit = SIZE_MAX;
    walk->next_weighing = graph->byte_limit;
    walk->walker_count = walker_count;
    for (struct walker *walker = walk->walkers; walker < walk->walkers + walker_count; walker++) {
        walker->visitor =
            vt_visitor_new(graph->registry, VTFIX_DEVICE, graph->byte_limit, scan_field);
        walker->walk = walk;
        walker->shard.extents.storage.meter = walker->shard.cells.storage.meter = meter;
        for (size_t owner = 0; owner < walker_count; owner++)
            walker->post[owner].storage.meter = meter;
    }
    return walk;
}

vtfix_status vt_walk(const struct vt_graph *graph, struct vt_crew *crew,
                     struct vt_placement *placement, bool *too_large)
{
    struct walk *walk = walk_new(graph, crew->size, placement->blocks.storage.meter);
    if (!walk)
        return VT_FAIL_MEMORY();
    vtfix_status status = seed(walk);
    if (!status)
        status = spread(walk, crew);
    *too_large = walk->too_large;
    for (size_t i = 0; i < walk->walker_count; i++) {
        VT_RELEASE(&walk->walkers[i].shard.cells);
        for (size_t owner = 0; owner < walk->walker_count; owner++)
            VT_RELEASE(&walk->walkers[i].post[owner]);
    }
    if (!status)
        status = sort_found(walk, crew, &placement->blocks);
    for (size_t i = 0; i < walk->walker_count; i++)
        VT_RELEASE(&walk->walkers[i].shard.extents);
    free(walk);
    return status;
}

vtfix_status vt_trace(const struct vt_graph *graph, size_t limit, struct vt_trace *trace)
{
    *trace = (struct vt_trace){.failure.parent = VT_NO_PARENT};
    struct walk *walk = walk_new(graph, 1, NULL);
    if (!walk)
        return VT_FAIL_MEMORY();
    struct walker *walker = walk->walkers;
    walk->trace = trace;
    walk->trace_limit = limit;
    vtfix_status status = seed(walk);
    trace->failure = walk->step;
    if (!status) {
        status = spread(walk, NULL);
        trace->failure = current_step(walker);
    }
    trace->extents = walker->shard.extents;
    VT_RELEASE(&walker->shard.cells);
    free(walk);
    return status;
}

void vt_trace_free(struct vt_trace *trace)
{
    VT_RELEASE(&trace->extents);
    VT_RELEASE(&trace->steps);
}
