/* Each part of the blocks is laid out by itself, as one batch for each type. The batches are then
 * put end to end. */
#include "lib/grouping.h"

#include <stdlib.h>

#define NO_TYPE UINT32_MAX

enum {
    LARGE_GROUP = 4096
};

struct batch {
    size_t bytes;  /* later, its offset */
    size_t blocks; /* later, its next place in `order` */
    size_t alignment;
    uint32_t next; /* the type met after it. Threads decide the ids, so those set no order. */
    bool placed;
};

struct grouping {
    struct vt_placement *placement;
    size_t parts;
    size_t types;
    struct batch *batches; /* for each part: one for each type, and one that links to the first */
};

static struct batch *batches_of(const struct grouping *grouping, size_t part)
{
    return grouping->batches + part * (grouping->types + 1);
}

/* Blocks that are glued together go to one part. */
static struct vt_placed *part_start(const struct grouping *grouping, size_t part)
{
    const vt_placed_extents *blocks = &grouping->placement->blocks;
    size_t start = vt_part_start(blocks->count, part);
    while (start < blocks->count && blocks->items[start].extent.glued)
        start++;
    return blocks->items + start;
}

static vtfix_status measure_part(void *context, size_t part)
{
    const struct grouping *grouping = context;
    const struct vt_placement *placement = grouping->placement;
    struct batch *batches = batches_of(grouping, part);
    struct batch *batch = batches;
    uint32_t *link = &batches[grouping->types].next;
    uint64_t previous_end = 0;
    const struct vt_placed *const end = part_start(grouping, part + 1);
    for (struct vt_placed *block = part_start(grouping, part); block != end; block++) {
        const struct vt_extent extent = block->extent;
        uint64_t offset = previous_end;
        if (!extent.glued) {
            const size_t alignment = extent.irregular ? placement->irregular_alignment
                                                      : vt_extent_alignment(placement, &extent);
            batch = &batches[extent.layout];
            batch->alignment = VT_MAX(batch->alignment, alignment);
            offset = batch->bytes + ((extent.host - batch->bytes) & (alignment - 1));
        }
        if (!batch->blocks++) {
            *link = (uint32_t)(batch - batches);
            link = &batch->next;
        }
        block->offset = offset;
        previous_end = offset + extent.bytes;
        /* A spare byte tells the end of plain data from the start of what follows. */
        batch->bytes = previous_end + !extent.layout;
    }
    *link = NO_TYPE;
    return VTFIX_OK;
}

static void place_group(const struct grouping *grouping, size_t first_part, uint32_t type)
{
    struct vt_placement *placement = grouping->placement;
    if (batches_of(grouping, first_part)[type].bytes >= LARGE_GROUP)
        placement->device_bytes = vt_round_up(placement->device_bytes, VT_DEVICE_ALIGNMENT);
    for (size_t part = first_part; part < grouping->parts; part++) {
        struct batch *batch = &batches_of(grouping, part)[type];
        if (!batch->blocks)
            continue;
        const size_t offset = vt_round_up(placement->device_bytes, batch->alignment);
        const size_t rank = placement->order.count;
        placement->alignment = VT_MAX(placement->alignment, batch->alignment);
        placement->device_bytes = offset + batch->bytes;
        placement->order.count += batch->blocks;
        *batch = (struct batch){offset, rank, batch->alignment, batch->next, true};
    }
}

static vtfix_status place_part(void *context, size_t part)
{
    const struct grouping *grouping = context;
    const struct vt_placement *placement = grouping->placement;
    struct batch *batches = batches_of(grouping, part);
    struct batch *batch = batches;
    const struct vt_placed *const end = part_start(grouping, part + 1);
    for (struct vt_placed *block = part_start(grouping, part); block != end; block++) {
        if (!block->extent.glued)
            batch = &batches[block->extent.layout];
        block->offset += batch->bytes;
        placement->order.items[batch->blocks++] = (uint32_t)(block - placement->blocks.items);
    }
    return VTFIX_OK;
}

vtfix_status vt_group_blocks(struct vt_placement *placement, struct vt_crew *crew)
{
    VT_TRY(VT_RESERVE(&placement->order, placement->blocks.count));
    /* Spare batches keep the threads off each other's cache lines. */
    struct grouping grouping = {placement, vt_part_count(placement->blocks.count),
                                placement->layouts->count + 8, NULL};
    grouping.batches = calloc(grouping.parts * (grouping.types + 1), sizeof(struct batch));
    if (!grouping.batches)
        return VT_FAIL_MEMORY();
    (void)vt_crew_run(crew, grouping.parts, measure_part, &grouping);
    for (size_t part = 0; part < grouping.parts; part++) {
        const struct batch *batches = batches_of(&grouping, part);
        for (uint32_t type = batches[grouping.types].next; type != NO_TYPE;
             type = batches[type].next)
            if (!batches[type].placed)
                place_group(&grouping, part, type);
    }
    (void)vt_crew_run(crew, grouping.parts, place_part, &grouping);
    free(grouping.batches);
    return VTFIX_OK;
}
