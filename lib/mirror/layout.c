/* A new mirror's layout: the blocks of each type together, in their host order. Each part of the
 * blocks is laid out by itself, as one batch for each type, and the batches are put end to end.
 *
 * Where a borrowed pointer may lie just past its target, no address may stand for two things. So
 * blocks that abut on the host stay together, and all others get a gap. */
#include "lib/mirror/private.h"

#define NO_TYPE UINT32_MAX

enum {
    LARGE_GROUP = 4096,
    /* A stretch is searched block by block, so it spans few, unless that would make too many. */
    STRETCH_SPAN = 256,
    STRETCH_MEMBERS = 32,
    LONGEST_STRETCH_SPAN = 4096,
    LARGE_BLOCK = 4096
};

struct batch {
    size_t bytes;       /* later, its offset */
    size_t stretches;   /* later, the place of its next */
    size_t stretch_end; /* the index from which a block starts another */
    uint32_t stretch_members;
    uint32_t alignment;
    uint32_t next; /* the type met after it. Threads decide the ids, so those set no order. */
    bool placed;
};

struct layout {
    struct vt_operation *operation;
    size_t parts;
    size_t starts[VT_MOST_PARTS + 1]; /* found before the threads write to the blocks */
    size_t types;
    struct batch *batches; /* for each part: one for each type, and one that links to the first */
    size_t bytes;
    size_t alignment;
    uint64_t device;
};

static struct batch *batches_of(const struct layout *layout, size_t part)
{
    return layout->batches + part * (layout->types + 1);
}

static bool is_glued(const struct vt_operation *operation, size_t index)
{
    return index && index < operation->ranked_count &&
           (operation->mirror->held.heap.has_gaps || operation->ranked[index].is_glued) &&
           operation->ranked[index].host == vt_end(&operation->ranked[index - 1]);
}

/* Blocks that are glued together go to one part. */
static size_t part_start(const struct layout *layout, size_t part)
{
    size_t start = vt_part_start(layout->operation->ranked_count, part);
    while (is_glued(layout->operation, start))
        start++;
    return start;
}

/* Counts the block in, and says whether it starts a stretch. */
static bool starts_stretch(struct batch *batch, const struct vt_block *block, size_t index)
{
    if (__builtin_expect(index < batch->stretch_end && block->bytes < LARGE_BLOCK, true)) {
        if (++batch->stretch_members == STRETCH_MEMBERS)
            batch->stretch_end -= LONGEST_STRETCH_SPAN - STRETCH_SPAN;
        return false;
    }
    batch->stretch_end = block->bytes < LARGE_BLOCK ? index + LONGEST_STRETCH_SPAN : 0;
    batch->stretch_members = 1;
    return true;
}

/* Gives the blocks from `first` on that are glued together, or else all of one shape that need no
 * padding, their offsets in their batch. It returns the index of the next. */
static inline size_t measure_row(const struct vt_operation *operation, struct batch *restrict batch,
                                 size_t first, size_t end)
{
    const struct vt_types *types = operation->index->types;
    struct vt_block *blocks = operation->ranked;
    const uint64_t shape = blocks[first].bits;
    size_t alignment = vt_alignment(types, &blocks[first]);
    size_t next = first + 1;
    for (; is_glued(operation, next); next++)
        alignment = VT_MAX(alignment, vt_alignment(types, &blocks[next]));
    const bool gap = vt_gap_after(&operation->mirror->held.heap, &blocks[next - 1]);
    const bool alone =
        next == first + 1 && (gap || (alignment | blocks[first].bytes) % VT_WORD == 0);
    const bool repeats = next == first + 1 && !gap && !blocks[first].alignment &&
                         !(blocks[first].bytes & (alignment - 1)) &&
                         (blocks[first].type || !types->has_wide_loads) &&
                         !(operation->survey.met & VT_MET_EMPTY_ARRAY);
    size_t bytes = batch->bytes + ((blocks[first].host - batch->bytes) & (alignment - 1));
    batch->alignment = (uint32_t)VT_MAX(batch->alignment, alignment);
    for (; first < next ||
           (repeats && first < end && blocks[first].bits == shape && !blocks[first].alignment);
         first++) {
        struct vt_block *block = &blocks[first];
        __builtin_prefetch(block + VT_STREAM_AHEAD, 1);
        if (starts_stretch(batch, block, first))
            batch->stretches++;
        vt_set_device(block, bytes);
        bytes += block->bytes;
        block->bits = (block->bits & ~VT_ALONE_BIT) | (alone ? VT_ALONE_BIT : 0);
    }
    batch->bytes = gap ? vt_round_up(bytes + 1, VT_WORD) : bytes;
    return first;
}

VT_FLATTEN static vtfix_status measure_part(void *context, size_t part)
{
    const struct layout *layout = context;
    struct batch *batches = batches_of(layout, part);
    uint32_t *link = &batches[layout->types].next;
    const size_t end = layout->starts[part + 1];
    for (size_t i = layout->starts[part]; i < end;) {
        const uint32_t type = layout->operation->ranked[i].type;
        if (!batches[type].alignment) {
            *link = type;
            link = &batches[type].next;
        }
        i = measure_row(layout->operation, &batches[type], i, end);
    }
    *link = NO_TYPE;
    return VTFIX_OK;
}

static void place_group(struct layout *layout, size_t first_part, uint32_t type)
{
    size_t *stretches = &layout->operation->mirror->held.stretches.count;
    const bool large = batches_of(layout, first_part)[type].bytes >= LARGE_GROUP;
    layout->bytes = vt_round_up(layout->bytes, large ? VT_DEVICE_ALIGNMENT : VT_WORD);
    for (size_t part = first_part; part < layout->parts; part++) {
        struct batch *batch = &batches_of(layout, part)[type];
        if (!batch->alignment)
            continue;
        const struct batch placed = {.bytes = vt_round_up(layout->bytes, batch->alignment),
                                     .stretches = *stretches,
                                     .next = batch->next,
                                     .placed = true};
        layout->alignment = VT_MAX(layout->alignment, batch->alignment);
        layout->bytes = placed.bytes + batch->bytes;
        *stretches += batch->stretches;
        *batch = placed;
    }
}

VT_FLATTEN static vtfix_status place_part(void *context, size_t part)
{
    const struct layout *layout = context;
    const struct vt_operation *operation = layout->operation;
    struct vt_stretch *stretches = operation->mirror->held.stretches.items;
    struct batch *batches = batches_of(layout, part);
    struct vt_block *blocks = operation->ranked;
    const bool glues =
        operation->mirror->held.heap.has_gaps || (operation->survey.met & VT_MET_EMPTY_ARRAY);
    const size_t end = layout->starts[part + 1];
    for (size_t i = layout->starts[part]; i < end;) {
        const uint32_t type = blocks[i].type;
        struct batch *batch = &batches[type];
        const uint64_t start = layout->device + batch->bytes;
        do {
            const uint64_t device = start + vt_device(&blocks[i]);
            __builtin_prefetch(&blocks[i + VT_STREAM_AHEAD], 1);
            if (starts_stretch(batch, &blocks[i], i))
                stretches[batch->stretches++] = (struct vt_stretch){device, blocks[i].host, 0};
            stretches[batch->stretches - 1].end = vt_end(&blocks[i]);
            vt_set_device(&blocks[i], device);
        } while (++i < end && (glues ? is_glued(operation, i) : blocks[i].type == type));
    }
    return VTFIX_OK;
}

static vtfix_status lay_out(struct layout *layout)
{
    struct vt_operation *operation = layout->operation;
    vtfix_mirror *mirror = operation->mirror;
    for (size_t part = 1; part <= layout->parts; part++)
        layout->starts[part] = part_start(layout, part);
    VT_TRY(vt_workers_run(&operation->workers, layout->parts, measure_part, layout));
    for (size_t part = 0; part < layout->parts; part++) {
        const struct batch *batches = batches_of(layout, part);
        for (uint32_t type = batches[layout->types].next; type != NO_TYPE;
             type = batches[type].next)
            if (!batches[type].placed)
                place_group(layout, part, type);
    }
    VT_TRY(VT_RESERVE(&mirror->held.stretches, mirror->held.stretches.count));
    if (layout->bytes) {
        VT_TRY(
            vt_add_segment(&mirror->held.heap, layout->bytes, layout->alignment, &layout->device));
        VT_TRY(vt_clear_segment(&mirror->held.heap, layout->device, layout->bytes));
    }
    return vt_workers_run(&operation->workers, layout->parts, place_part, layout);
}

vtfix_status vt_lay_out(struct vt_operation *operation)
{
    /* Spare batches keep the threads off each other's cache lines. */
    struct layout layout = {.operation = operation,
                            .parts = vt_part_count(operation->ranked_count),
                            .types = operation->index->types->count + 4};
    layout.batches = calloc(layout.parts * (layout.types + 1), sizeof(struct batch));
    const vtfix_status status = layout.batches ? lay_out(&layout) : VT_FAIL_MEMORY();
    free(layout.batches);
    return status;
}
