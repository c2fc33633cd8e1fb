/* Counts a mirror's objects and bytes by type. */
#include <stdlib.h>

#include "lib/mirror.h"

struct stock {
    size_t objects;
    size_t bytes;
    uint64_t first; /* the device offset of the first */
    bool scattered; /* they form no array */
    uint32_t layout;
};

struct stocktaking {
    const struct vt_placement *placement;
    size_t types;
    struct stock *stocks; /* for each part, one for each type */
};

static void add_stock(struct stock *total, const struct stock *more)
{
    if (!total->objects) {
        *total = *more;
        return;
    }
    total->scattered |= more->scattered || total->first + total->bytes != more->first;
    total->objects += more->objects;
    total->bytes += more->bytes;
}

static vtfix_status count_part(void *context, size_t part)
{
    const struct stocktaking *taking = context;
    const vt_placed_extents *blocks = &taking->placement->blocks;
    const size_t end = vt_part_start(blocks->count, part + 1);
    for (size_t i = vt_part_start(blocks->count, part); i < end; i++) {
        const struct vt_extent extent = blocks->items[i].extent;
        const size_t size =
            extent.layout ? vt_layout_by_id(taking->placement->layouts, extent.layout)->plan->size
                          : extent.bytes;
        const struct stock one = {extent.single ? 1 : extent.bytes / size, extent.bytes,
                                  blocks->items[i].offset, extent.single && extent.bytes != size,
                                  extent.layout};
        add_stock(&taking->stocks[part * taking->types + extent.layout], &one);
    }
    return VTFIX_OK;
}

static int compare_stocks(const void *left, const void *right)
{
    const uint64_t a = ((const struct stock *)left)->first;
    const uint64_t b = ((const struct stock *)right)->first;
    return (a > b) - (a < b);
}

static vtfix_status list_groups(vtfix_mirror *mirror, struct stock *stocks, size_t count)
{
    qsort(stocks, count, sizeof *stocks, compare_stocks);
    VT_TRY(VT_RESERVE(&mirror->groups, count));
    mirror->contents = (vtfix_contents){.device_bytes = mirror->placement.device_bytes,
                                        .host_bytes = mirror->meter.bytes,
                                        .peak_host_bytes = mirror->meter.peak,
                                        .groups = mirror->groups.items,
                                        .group_count = count};
    for (const struct stock *stock = stocks; stock != stocks + count; stock++) {
        const struct vt_layout *layout =
            stock->layout ? vt_layout_by_id(mirror->placement.layouts, stock->layout) : NULL;
        mirror->groups.items[mirror->groups.count++] =
            (vtfix_group){.type = layout && !layout->list ? layout->type : NULL,
                          .name = layout ? layout->name : "data",
                          .objects = stock->objects,
                          .bytes = stock->bytes,
                          .device = stock->scattered ? NULL : mirror->device + stock->first};
        mirror->contents.objects += stock->objects;
    }
    return VTFIX_OK;
}

vtfix_status vt_count_contents(vtfix_mirror *mirror, struct vt_crew *crew)
{
    const size_t parts = vt_part_count(mirror->placement.blocks.count);
    /* Spare stocks keep the threads off each other's cache lines. */
    struct stocktaking taking = {&mirror->placement, mirror->placement.layouts->count + 8, NULL};
    taking.stocks = calloc(parts * taking.types, sizeof(struct stock));
    if (!taking.stocks)
        return VT_FAIL_MEMORY();
    (void)vt_crew_run(crew, parts, count_part, &taking);
    size_t count = 0;
    for (size_t type = 0; type < taking.types; type++) {
        struct stock total = {0};
        for (size_t part = 0; part < parts; part++)
            if (taking.stocks[part * taking.types + type].objects)
                add_stock(&total, &taking.stocks[part * taking.types + type]);
        if (total.objects)
            taking.stocks[count++] = total;
    }
    const vtfix_status status = list_groups(mirror, taking.stocks, count);
    free(taking.stocks);
    return status;
}
