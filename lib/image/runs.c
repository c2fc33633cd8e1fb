/* Finds the runs of a mirror that is to be saved, and their places in the image. A type's blocks
 * mostly follow one another on the device as they do in the index, so each part of the index keeps
 * one run open for each type, and few runs are left to sort. Pieces of plain data, such as the
 * elements of short vectors, differ in size, so their run grows by holes instead of by a stride. */
#include "lib/image/image.h"

enum {
    LEAVES_PER_PART = 256,
    LOOK_AHEAD_BYTES = 2048,
    HOLES_FOR_A_RUN = sizeof(struct vt_image_run) / sizeof(uint64_t) /* as many bytes */
};

struct gathering {
    const vtfix_mirror *mirror; /* the one in hand */
    bool all;
    uint64_t widest_gap; /* between a run's objects */
    size_t parts;
    struct vt_placement found[VT_MOST_PARTS];
};

static struct vt_image_run run_of(const struct vt_types *types, const struct vt_block *block)
{
    struct vt_image_run run = {vt_device(block), block->bytes, block->bytes, 1, block->type, 0};
    if (block->type && !block->single) {
        run.size = run.stride = vt_type_by_id(types, block->type)->size;
        run.count = block->bytes / run.size;
    }
    return run;
}

static bool join(struct vt_image_run *run, const struct vt_image_run *next, uint64_t widest_gap)
{
    const uint64_t step = next->start - (run->start + (run->count - 1) * run->stride);
    if (run->type != next->type || run->size != next->size || step - run->size > widest_gap ||
        (run->count > 1 && step != run->stride) || (next->count > 1 && step != next->stride))
        return false;
    run->stride = step;
    run->count += next->count;
    return true;
}

static uint64_t segment_end(const vtfix_mirror *mirror, uint64_t address)
{
    const struct vt_segment *segment = NULL;
    for (; !(segment = vt_segment_at(&vt_holdings(mirror)->heap, address));
         mirror = vt_holdings(mirror)->options.base)
        ;
    return segment->device + segment->bytes;
}

/* A piece cannot be cut where two segments abut, so it must lie in one. */
static bool can_absorb(const struct gathering *gathering, const struct vt_image_run *run,
                       const struct vt_image_run *next)
{
    return !run->type && run->count <= HOLES_FOR_A_RUN &&
           next->start - vt_run_end(run) <= gathering->widest_gap &&
           vt_run_end(next) <= segment_end(gathering->mirror, run->start);
}

/* Makes one piece of a run's plain data and of the next. */
static vtfix_status absorb(struct vt_image_run *run, const struct vt_image_run *next,
                           vt_image_holes *holes)
{
    for (uint64_t i = 0; i < run->count; i++) {
        const uint64_t end = run->start + i * run->stride + run->size;
        VT_TRY(VT_PUSH(
            holes, vt_hole(end, i + 1 < run->count ? run->stride - run->size : next->start - end)));
    }
    run->size = run->stride = vt_run_end(next) - run->start;
    run->count = 1;
    return VTFIX_OK;
}

VT_FLATTEN static vtfix_status gather_part(void *context, size_t part)
{
    struct gathering *gathering = context;
    const struct vt_block_set *set = &vt_holdings(gathering->mirror)->index.blocks;
    const struct vt_types *types = vt_holdings(gathering->mirror)->index.types;
    size_t *latest = calloc(types->count + 1, sizeof *latest); /* each type's run, from 1 */
    struct vt_placement found = {0};
    vtfix_status status = latest ? VTFIX_OK : VT_FAIL_MEMORY();
    const size_t end = set->leaves.count * (part + 1) / gathering->parts;
    for (size_t i = set->leaves.count * part / gathering->parts; i < end && !status; i++) {
        const struct vt_leaf *leaf = &set->leaves.items[i];
        for (const struct vt_block *block = leaf->blocks;
             block != leaf->blocks + leaf->count && !status; block++) {
            __builtin_prefetch((const char *)block + LOOK_AHEAD_BYTES);
            const struct vt_image_run run = run_of(types, block);
            if (!run.size || !run.count)
                continue;
            struct vt_image_run *open =
                latest[run.type] ? &found.runs.items[latest[run.type] - 1] : NULL;
            if (open && join(open, &run, block->single || !block->type ? gathering->widest_gap : 0))
                continue;
            if (open && can_absorb(gathering, open, &run)) {
                status = absorb(open, &run, &found.holes);
            } else {
                status = VT_PUSH(&found.runs, run);
                latest[run.type] = found.runs.count;
            }
        }
    }
    free(latest);
    gathering->found[part] = found;
    return status;
}

static vtfix_status gather_nested(const struct vt_index *index, struct vt_tables *tables)
{
    struct vt_cursor cursor;
    VT_EACH_BLOCK (nested, &cursor, &index->nested, 0, UINT64_MAX) {
        const uint64_t host = nested->host % (UINT64_C(1) << VT_ADDRESS_BITS);
        const struct vt_block *holder = vt_set_find(&index->blocks, host);
        struct vt_image_run run = run_of(index->types, nested);
        const uint64_t covered = vt_set_covers(&index->blocks, host, nested->bytes);
        run.count = run.size ? VT_MIN(run.count, covered / run.size) : 0;
        if (!holder || !run.count)
            continue;
        run.start = vt_device_at(holder, host);
        run.layer = (uint32_t)(nested->host >> VT_ADDRESS_BITS) + 1;
        VT_TRY(VT_PUSH(&tables->runs, run));
    }
    return VTFIX_OK;
}

/* Segments may abut, but no copy may span two. */
static vtfix_status add_run(struct vt_image *image, struct vt_image_run rest)
{
    while (rest.count) {
        struct vt_image_run run = rest;
        run.count = VT_MIN(
            run.count, (segment_end(image->mirror, run.start) - run.start - 1) / run.stride + 1);
        VT_TRY(VT_PUSH(&image->tables.runs, run));
        rest.start += run.count * run.stride;
        rest.count -= run.count;
    }
    return VTFIX_OK;
}

static vtfix_status add_placement(struct vt_image *image, const struct vt_placement *placement)
{
    for (size_t i = 0; i < placement->runs.count; i++)
        VT_TRY(add_run(image, placement->runs.items[i]));
    return VT_APPEND(&image->tables.holes, &placement->holes);
}

static vtfix_status gather_mirror(struct vt_image *image, struct gathering *gathering)
{
    const struct vt_holdings *held = vt_holdings(gathering->mirror);
    if (vt_loaded_placement(gathering->mirror))
        return add_placement(image, vt_loaded_placement(gathering->mirror));
    gathering->parts =
        VT_MIN(held->index.blocks.leaves.count / LEAVES_PER_PART + 1, (size_t)VT_MOST_PARTS);
    vt_workers_grow(image->workers, gathering->parts);
    vtfix_status status = vt_workers_run(image->workers, gathering->parts, gather_part, gathering);
    for (size_t part = 0; part < gathering->parts; part++) {
        struct vt_placement *found = &gathering->found[part];
        if (!status)
            status = add_placement(image, found);
        VT_RELEASE(&found->runs);
        VT_RELEASE(&found->holes);
    }
    VT_TRY(status);
    struct vt_cursor cursor;
    VT_EACH_BLOCK (orphan, &cursor, &held->orphans, 0, gathering->all ? UINT64_MAX : 0) {
        const struct vt_block block = vt_reversed(orphan);
        if (block.is_mixed)
            VT_TRY(VT_PUSH(&image->mixed, ((struct vt_region){orphan->host, orphan->bytes, 0})));
        VT_TRY(add_run(image, run_of(image->types, &block)));
    }
    return gather_nested(&held->index, &image->tables);
}

/* By layer, and then by start. */
static void sort_runs(vt_image_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        runs->items[i].start |= (uint64_t)runs->items[i].layer << VT_ADDRESS_BITS;
    VT_SORT(runs);
    for (size_t i = 0; i < runs->count; i++)
        runs->items[i].start %= UINT64_C(1) << VT_ADDRESS_BITS;
}

/* Sorts and joins them. False if something lies in the room between a run's objects. */
static bool tidy_runs(const vtfix_mirror *mirror, struct vt_tables *tables)
{
    struct vt_image_run *runs = tables->runs.items;
    const size_t count = tables->runs.count;
    if (!count)
        return true;
    sort_runs(&tables->runs);
    struct vt_image_run *last = runs;
    for (const struct vt_image_run *run = runs + 1; run != runs + count; run++) {
        const bool follows = run->layer == last->layer;
        if (follows && run->start < vt_run_end(last))
            return false;
        if (!follows || run->start >= segment_end(mirror, last->start) || !join(last, run, 0))
            *++last = *run;
    }
    tables->runs.count = (size_t)(last - runs) + 1;
    VT_SORT(&tables->holes);
    return true;
}

/* A span is what a segment has in use. It keeps its remainder by the alignment. */
static vtfix_status make_spans(struct vt_image *image)
{
    struct vt_tables *tables = &image->tables;
    size_t alignment = VT_DEVICE_ALIGNMENT;
    /* Objects with no slots are not in the index where they lie inside others. */
    for (size_t id = 1; id <= image->types->count; id++)
        alignment = VT_MAX(alignment, vt_type_by_id(image->types, id)->alignment);
    uint64_t limit = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < tables->runs.count; i++) {
        const struct vt_image_run *run = &tables->runs.items[i];
        if (!run->layer && run->start >= limit) {
            const uint64_t start = run->start / VT_WORD * VT_WORD;
            const uint64_t least = bytes ? bytes + VT_WORD : 0;
            const uint64_t offset = least + (start - least) % alignment;
            if (offset >= VT_MAX_BYTES)
                break;
            VT_TRY(VT_PUSH(&image->spans,
                           ((struct vt_region){start, 0, vt_word_in(VT_DATA_SPACE, offset)})));
            limit = segment_end(image->mirror, run->start);
        }
        struct vt_region *span = &image->spans.items[image->spans.count - 1];
        if (!run->layer)
            span->bytes = vt_run_end(run) - span->host;
        /* An object that is smaller than its type may still be read as a whole one. */
        const size_t whole = run->type ? vt_type_by_id(image->types, run->type)->size : 0;
        bytes = VT_MAX(bytes,
                       vt_offset_of(image, vt_run_end(run) - run->size) + VT_MAX(run->size, whole));
    }
    tables->header.alignment = (uint32_t)alignment;
    tables->header.data_bytes = vt_round_up(bytes, VT_WORD) + VT_WORD;
    if (tables->header.data_bytes + alignment >= VT_MAX_BYTES ||
        (tables->runs.count | tables->holes.count) > UINT32_MAX)
        return VT_FAIL(VTFIX_ERROR_SIZE, "an image holds less than 1 TiB, in fewer than 2^32 runs");
    return VTFIX_OK;
}

vtfix_status vt_gather_runs(struct vt_image *image, bool all)
{
    /* Once a sync has put something into a gap, narrower ones are tried: those that malloc's
     * alignment leaves, and then none. */
    static const uint64_t widest_gaps[] = {VT_DEVICE_ALIGNMENT, _Alignof(max_align_t) - 1, 0};
    for (size_t turn = 0; turn < sizeof widest_gaps / sizeof *widest_gaps; turn++) {
        struct gathering gathering = {
            .mirror = image->mirror, .all = all, .widest_gap = widest_gaps[turn]};
        image->tables.runs.count = image->tables.holes.count = image->mixed.count = 0;
        for (; gathering.mirror; gathering.mirror = vt_holdings(gathering.mirror)->options.base)
            VT_TRY(gather_mirror(image, &gathering));
        VT_SORT(&image->mixed);
        if (tidy_runs(image->mirror, &image->tables))
            return make_spans(image);
    }
    return VT_FAIL(VTFIX_ERROR_POINTER, "the mirror's allocator gave the same memory twice");
}
