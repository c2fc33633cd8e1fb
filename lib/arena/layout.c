/* What an arena's mirror is to hold, and where. Slabs keep their layout on the device, so an object
 * keeps its address there. A new mirror copies each slab only as far as it is used, and fences it
 * there. A sync adds the rest of a slab, or a new one, whole: so a slab has two windows at most. */
#include "lib/arena/arena.h"

static vtfix_status push_joined(vt_blocks *blocks, struct vt_block block)
{
    VT_TRY(VT_MAKE_ROOM(blocks, 1));
    struct vt_block *next = blocks->items + blocks->count;
    if (blocks->count && next[-1].type == block.type && vt_end(next - 1) == block.host)
        next[-1].bytes += block.bytes;
    else
        blocks->items[blocks->count++] = block;
    return VTFIX_OK;
}

/* The blocks get the types of the mirror's registry. A window that never had one is left out. */
static vtfix_status take_window(const vtfix_mirror *mirror, const struct vt_slab *slab,
                                uint64_t begin, uint64_t end, struct vt_arena_layout *layout)
{
    const vtfix_arena *arena = vt_arena_part(mirror)->source;
    const vt_windows *known = &vt_arena_part(mirror)->windows;
    const size_t before = layout->blocks.count;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &arena->blocks, begin, end) {
        const size_t bytes = vt_objects_end(arena, block) - block->host;
        struct vt_type *type = vt_block_type(arena->types, block);
        if (block->dropped_at || !bytes)
            continue;
        if (type)
            VT_TRY(vt_type_of(vt_registry_types(vt_holdings(mirror)->registry), type->declared,
                              type->list, &type));
        layout->objects += type ? bytes / type->size : 1;
        VT_TRY(push_joined(
            &layout->blocks,
            (struct vt_block){.host = block->host, .bytes = bytes, .type = type ? type->id : 0}));
    }
    const size_t after = VT_COUNT_UP_TO(known, begin);
    struct vt_window window = {.host = begin, .bytes = end - begin, .alignment = slab->alignment};
    if (begin < end && after && known->items[after - 1].host == begin)
        window = known->items[after - 1];
    else if (layout->blocks.count == before)
        return VTFIX_OK;
    window.copied = VT_MIN(slab->used, end) - begin;
    return VT_PUSH(&layout->windows, window);
}

static vtfix_status take_slabs(const vtfix_mirror *mirror, struct vt_arena_layout *layout)
{
    vtfix_arena *arena = vt_arena_part(mirror)->source;
    struct vt_reader *reader = &vt_arena_part(mirror)->reader;
    /* A later object must not start where one that the mirror holds ends. */
    for (size_t id = 0; arena->has_cursors && id < arena->open.count; id++) {
        VT_TRY(vt_arena_close_run(arena, &arena->open.items[id]));
        arena->open.items[id].capacity = 0;
    }
    layout->dropped = arena->dropped;
    for (size_t i = 0; i < arena->slabs.count; i++) {
        const struct vt_slab *slab = &arena->slabs.items[i];
        const uint64_t end = slab->host + slab->bytes;
        if (!vt_arena_part(mirror)->job.count)
            VT_TRY(VT_PUSH(&reader->fences, slab->used));
        const uint64_t fence = i < reader->fences.count ? reader->fences.items[i] : end;
        VT_TRY(take_window(mirror, slab, slab->host, fence, layout));
        VT_TRY(take_window(mirror, slab, fence, end, layout));
    }
    return VTFIX_OK;
}

static vtfix_status clear_gap(vtfix_mirror *mirror, uint64_t begin, uint64_t end)
{
    return begin < end ? vt_clear_room(&vt_holdings(mirror)->heap, begin, end - begin,
                                       vt_holdings(mirror)->options.stream)
                       : VTFIX_OK;
}

/* The new ones share a segment. A window's first byte is unused, which keeps them apart. */
static vtfix_status place_windows(vtfix_mirror *mirror, struct vt_arena_layout *layout)
{
    struct vt_window *const first = layout->windows.items;
    size_t offset = 0;
    size_t bytes = 0;
    size_t alignment = 1;
    for (size_t i = 0; i < layout->windows.count; i++) {
        if (first[i].device) {
            offset = VT_MAX(offset, vt_round_up(first[i].offset + first[i].bytes, VT_CACHE_LINE));
            continue;
        }
        first[i].offset = bytes + (first[i].host - bytes) % first[i].alignment;
        bytes = first[i].offset + first[i].bytes;
        alignment = VT_MAX(alignment, first[i].alignment);
    }
    uint64_t device = 0;
    if (bytes)
        VT_TRY(vt_add_segment(&vt_holdings(mirror)->heap, bytes, alignment, &device));
    layout->segment = device;
    uint64_t gap = device;
    for (size_t i = 0; i < layout->windows.count; i++) {
        if (first[i].device)
            continue;
        first[i].device = device + first[i].offset;
        first[i].offset += offset;
        VT_TRY(clear_gap(mirror, gap, first[i].device));
        gap = first[i].device + first[i].copied;
    }
    return clear_gap(mirror, gap, device + bytes);
}

/* Regions span blocks of any type that follow one another, since each slows the kernel's search. */
static vtfix_status place_blocks(const vtfix_mirror *mirror, struct vt_arena_layout *layout)
{
    vt_regions *regions = &layout->regions;
    const struct vt_window *last = NULL;
    for (size_t i = 0; i < layout->blocks.count; i++) {
        struct vt_block *block = &layout->blocks.items[i];
        const struct vt_window *window = vt_window_at(&layout->windows, block->host);
        vt_set_device(block, window->device + (block->host - window->host));
        if (window != last || block->host > vt_padded_end(block - 1))
            VT_TRY(VT_PUSH(regions, ((struct vt_region){block->host, 0, vt_device(block)})));
        struct vt_region *region = &regions->items[regions->count - 1];
        region->bytes = vt_end(block) - region->host;
        last = window;
    }
    VT_TRY(VT_APPEND(regions, &vt_holdings(mirror)->bindings));
    return vt_sort_regions(regions, "a binding and the arena");
}

vtfix_status vt_lay_out_arena(vtfix_mirror *mirror, struct vt_arena_layout *layout)
{
    vtfix_arena *arena = vt_arena_part(mirror)->source;
    vt_lock(&arena->lock);
    const vtfix_status status = take_slabs(mirror, layout);
    vt_unlock(&arena->lock);
    VT_TRY(status);
    VT_SORT(&layout->blocks);
    VT_SORT(&layout->windows);
    VT_TRY(place_windows(mirror, layout));
    return place_blocks(mirror, layout);
}

static vtfix_status type_on(const vtfix_mirror *mirror, vtfix_side side, struct vt_type *type,
                            const struct vt_type **readable)
{
    *readable = type;
    return side == VTFIX_DEVICE ? vt_device_type(vt_holdings(mirror)->registry, type, readable)
                                : VTFIX_OK;
}

static vtfix_status add_targets(const vtfix_mirror *mirror, struct vt_arena_layout *layout,
                                vtfix_side side, const struct vt_type *type)
{
    VT_TRY(VT_MAKE_ROOM(&layout->targets, type->slot_count));
    for (size_t i = 0; i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        const struct vt_type *readable = NULL;
        struct vt_type *target = NULL;
        if (slot->target)
            VT_TRY(vt_type_of(vt_registry_types(vt_holdings(mirror)->registry), slot->target,
                              slot->flags & VTFIX_POINTER_LIST, &target));
        for (size_t k = 0; target && !readable && k < target->slot_count; k++)
            if (vt_slots(target)[k].kind != VTFIX_SLOT_PLAIN)
                VT_TRY(type_on(mirror, side, target, &readable));
        layout->targets.items[layout->targets.count++] = readable;
    }
    return VTFIX_OK;
}

/* `target_ends` has, by type id, where the type's targets end; 0 until they are added. */
static vtfix_status tile_block(const vtfix_mirror *mirror, struct vt_arena_layout *layout,
                               vtfix_side side, const struct vt_block *block, size_t *target_ends)
{
    struct vt_type *type = vt_block_type(vt_holdings(mirror)->index.types, block);
    if (!type || !type->slot_count)
        return VTFIX_OK;
    if (!target_ends[type->id]) {
        VT_TRY(add_targets(mirror, layout, side, type));
        target_ends[type->id] = layout->targets.count;
    }
    const struct vt_window *window = vt_window_at(&layout->windows, block->host);
    struct vt_tile tile = {.objects = (char *)(side == VTFIX_HOST ? block->host : vt_device(block)),
                           .offset = window->offset + (block->host - window->host),
                           .first_target = (uint32_t)(target_ends[type->id] - type->slot_count)};
    VT_TRY(type_on(mirror, side, type, &tile.type));
    for (size_t left = block->bytes / type->size; left; left -= tile.count) {
        tile.objects += tile.count * type->size;
        tile.offset += tile.count * type->size;
        tile.count = (uint32_t)VT_MIN(left, (size_t)VT_BLOCK_THREADS);
        VT_TRY(VT_PUSH(&layout->tiles, tile));
    }
    return VT_PUSH(&layout->typed_regions,
                   ((struct vt_typed_region){block->host, block->bytes, tile.type}));
}

vtfix_status vt_tile_arena(const vtfix_mirror *mirror, struct vt_arena_layout *layout,
                           vtfix_side side)
{
    size_t *target_ends = calloc(vt_holdings(mirror)->index.types->count + 1, sizeof *target_ends);
    if (!target_ends)
        return VT_FAIL_MEMORY();
    vtfix_status status = VTFIX_OK;
    layout->tiles.count = layout->typed_regions.count = layout->targets.count = 0;
    for (size_t i = 0; !status && i < layout->blocks.count; i++)
        status = tile_block(mirror, layout, side, &layout->blocks.items[i], target_ends);
    free(target_ends);
    VT_TRY(status);
    for (size_t i = 0; i < vt_holdings(mirror)->bindings.count; i++) {
        const struct vt_region *binding = &vt_holdings(mirror)->bindings.items[i];
        VT_TRY(VT_PUSH(&layout->typed_regions,
                       ((struct vt_typed_region){binding->host, binding->bytes, NULL})));
    }
    VT_SORT(&layout->typed_regions);
    return VTFIX_OK;
}

void vt_arena_layout_free(struct vt_arena_layout *layout)
{
    VT_RELEASE(&layout->blocks);
    VT_RELEASE(&layout->windows);
    VT_RELEASE(&layout->regions);
    VT_RELEASE(&layout->tiles);
    VT_RELEASE(&layout->typed_regions);
    VT_RELEASE(&layout->targets);
}

/* The mirror's room is not used again, so what is live there is what it was. With no place for
 * those parts, the first that is not live is an error. */
static vtfix_status find_live(const vtfix_mirror *mirror, vt_blocks *live)
{
    struct vt_cursor own;
    struct vt_cursor source;
    VT_EACH_BLOCK (held, &own, &vt_holdings(mirror)->index.blocks, 0, UINT64_MAX) {
        VT_EACH_BLOCK (block, &source, &vt_arena_part(mirror)->source->blocks, held->host,
                       vt_end(held)) {
            if (!live && block->dropped_at)
                return VTFIX_ERROR_POINTER;
            if (live && !block->dropped_at)
                VT_TRY(push_joined(live, vt_part_of(held, block->host, vt_end(block))));
        }
    }
    return VTFIX_OK;
}

bool vt_holds_dropped(const vtfix_mirror *mirror)
{
    vtfix_arena *arena = vt_arena_part(mirror)->source;
    vt_lock(&arena->lock);
    const bool holds =
        arena->dropped != vt_arena_part(mirror)->reader.seen && find_live(mirror, NULL);
    vt_unlock(&arena->lock);
    return holds;
}

vtfix_status vt_find_undropped(const vtfix_mirror *mirror, vt_blocks *kept)
{
    vt_lock(&vt_arena_part(mirror)->source->lock);
    const vtfix_status status = find_live(mirror, kept);
    vt_unlock(&vt_arena_part(mirror)->source->lock);
    return status;
}
