#include "lib/placement.h"

#include <stdlib.h>

enum {
    LANDMARK_STEP = 1024
};

void vt_placement_init(struct vt_placement *placement, const struct vt_layouts *layouts,
                       struct vt_meter *meter)
{
    *placement = (struct vt_placement){.layouts = layouts,
                                       .blocks.storage.meter = meter,
                                       .nested.storage.meter = meter,
                                       .landmarks.storage.meter = meter,
                                       .order.storage.meter = meter,
                                       .irregular_alignment = 1,
                                       .alignment = VT_DEVICE_ALIGNMENT};
}

void vt_placement_free(struct vt_placement *placement)
{
    VT_RELEASE(&placement->blocks);
    VT_RELEASE(&placement->nested);
    VT_RELEASE(&placement->landmarks);
    VT_RELEASE(&placement->order);
}

static const struct vt_plan *plan_of(const struct vt_placement *placement,
                                     const struct vt_extent *extent)
{
    return vt_layout_by_id(placement->layouts, extent->layout)->plan;
}

static void need_alignment(struct vt_placement *placement, struct vt_extent *block,
                           const struct vt_extent *other)
{
    const size_t both =
        VT_MAX(vt_extent_alignment(placement, block), vt_extent_alignment(placement, other));
    block->irregular = true;
    placement->irregular_alignment = VT_MAX(placement->irregular_alignment, both);
}

static vtfix_status nest(struct vt_placement *placement, const struct vt_extent *extent)
{
    const vt_extents *nested = &placement->nested;
    if (!extent->layout || !plan_of(placement, extent)->slot_count ||
        (nested->count && !vt_compare_extents(&nested->items[nested->count - 1], extent)))
        return VTFIX_OK;
    placement->longest_nested = VT_MAX(placement->longest_nested, (size_t)extent->bytes);
    return VT_PUSH(&placement->nested, *extent);
}

static vtfix_status refuse_host_field(const struct vt_placement *placement,
                                      const struct vt_extent *block, const struct vt_extent *inner,
                                      struct vt_place *place)
{
    const struct vt_item item = vt_item_at(placement->layouts, block, inner->host);
    const size_t offset = inner->host - item.host;
    for (size_t i = 0; i < item.layout->field_count; i++) {
        const struct vt_slot *slot = &item.layout->fields[i].slot;
        if (slot->kind == VTFIX_SLOT_HOST_FIELD && offset >= slot->offset &&
            offset + inner->bytes <= slot->offset + slot->size && inner->bytes < item.bytes &&
            (!inner->layout || !(plan_of(placement, inner)->flags & VT_PLAN_HOST_FIELDS))) {
            *place = (struct vt_place){item, offset};
            return VT_FAIL(
                VTFIX_ERROR_POINTER,
                "a pointer leads into this host-only field, which is zero on the device");
        }
    }
    return VTFIX_OK;
}

static bool are_in_step(const struct vt_placement *placement, const struct vt_extent *block,
                        const struct vt_extent *other)
{
    if (block->layout != other->layout)
        return false;
    if (!block->layout || (block->host == other->host && block->bytes == other->bytes))
        return true;
    const size_t size = plan_of(placement, block)->size;
    return (other->host - block->host) % size == 0 && (!block->single || block->bytes == size) &&
           (!other->single || other->bytes == size);
}

/* `other` starts inside `block`. */
static vtfix_status absorb(struct vt_placement *placement, struct vt_extent *block,
                           const struct vt_extent *other, struct vt_place *place)
{
    const bool inside = vt_extent_end(other) <= vt_extent_end(block);
    const bool in_step = are_in_step(placement, block, other);
    if (!inside && !(in_step && block->layout))
        need_alignment(placement, block, other);
    if (inside && (other->layout || !block->layout) &&
        vt_extent_alignment(placement, other) > vt_extent_alignment(placement, block))
        need_alignment(placement, block, other);

    if (!in_step) {
        if (block->layout && (plan_of(placement, block)->flags & VT_PLAN_HOST_FIELDS))
            VT_TRY(refuse_host_field(placement, block, other, place));
        VT_TRY(nest(placement, other));
    }
    if (inside)
        return VTFIX_OK;
    if (!in_step) {
        VT_TRY(nest(placement, block));
        block->layout = VT_PLAIN_DATA;
    }
    block->single = false;
    block->bytes = vt_extent_end(other) - block->host;
    return VTFIX_OK;
}

static void glue(struct vt_placement *placement, struct vt_extent *before, struct vt_extent *after,
                 uint64_t seam)
{
    if (after->host != seam || vt_extent_end(before) != seam)
        return;
    need_alignment(placement, before, after);
    after->glued = true;
}

struct inspection {
    const vt_placed_extents *blocks;
    uint64_t inverted_first; /* of the extents that are no block as they stand */
};

static vtfix_status inspect_part(void *context, size_t part)
{
    struct inspection *inspection = context;
    const struct vt_placed *blocks = inspection->blocks->items;
    const size_t end = vt_part_start(inspection->blocks->count, part + 1);
    for (size_t i = vt_part_start(inspection->blocks->count, part); i < end; i++) {
        const struct vt_extent *extent = &blocks[i].extent;
        if (!extent->bytes || extent->piece ||
            (i && extent->host < vt_extent_end(&blocks[i - 1].extent))) {
            vt_raise(&inspection->inverted_first, ~i);
            break;
        }
    }
    return VTFIX_OK;
}

/* Only one thread can merge, but all can look for the first place where there is need. */
vtfix_status vt_merge_blocks(struct vt_placement *placement, struct vt_crew *crew,
                             struct vt_place *place)
{
    struct vt_placed *blocks = placement->blocks.items;
    struct inspection inspection = {&placement->blocks, ~placement->blocks.count};
    (void)vt_crew_run(crew, vt_part_count(placement->blocks.count), inspect_part, &inspection);
    size_t count = ~inspection.inverted_first;
    uint64_t end = count ? vt_extent_end(&blocks[count - 1].extent) : 0;
    for (size_t i = count; i < placement->blocks.count; i++) {
        const struct vt_extent extent = blocks[i].extent;
        if (extent.piece)
            continue;
        if (!extent.bytes) {
            if (count > 1)
                glue(placement, &blocks[count - 2].extent, &blocks[count - 1].extent, extent.host);
            continue;
        }
        if (extent.host < end)
            VT_TRY(absorb(placement, &blocks[count - 1].extent, &extent, place));
        else if (count++ != i)
            blocks[count - 1] = blocks[i];
        end = VT_MAX(end, vt_extent_end(&extent));
    }
    placement->blocks.count = count;
    VT_TRY(VT_RESERVE(&placement->blocks, count));
    if (placement->nested.count)
        qsort(placement->nested.items, placement->nested.count, sizeof(struct vt_extent),
              vt_compare_extents);
    VT_TRY(VT_RESERVE(&placement->landmarks, count / LANDMARK_STEP + 2));
    for (size_t i = 0; i < count; i += LANDMARK_STEP)
        placement->landmarks.items[placement->landmarks.count++] =
            placement->blocks.items[i].extent.host;
    placement->landmarks.items[placement->landmarks.count++] = end;
    return VTFIX_OK;
}

/* A heap is dense between landmarks, so a guess from the address seldom misses the cache twice.
 * The block lies between *low and *high. */
static inline size_t guess_block(const struct vt_placement *placement, uint64_t host, size_t *low,
                                 size_t *high)
{
    const uint64_t *landmarks = placement->landmarks.items;
    size_t mark = 0;
    for (size_t left = placement->landmarks.count - 1; left > 1; left -= left / 2)
        mark += landmarks[mark + left / 2] <= host ? left / 2 : 0;
    *low = mark * LANDMARK_STEP;
    *high = VT_MIN(*low + LANDMARK_STEP, placement->blocks.count);
    const uint64_t width = landmarks[mark + 1] - landmarks[mark];
    return *low + VT_MIN(host - landmarks[mark], width - 1) * (*high - *low) / width;
}

void vt_prefetch_block(const struct vt_placement *placement, uint64_t host)
{
    size_t low = 0;
    size_t high = 0;
    const struct vt_placed *block =
        &placement->blocks.items[guess_block(placement, host, &low, &high)];
    __builtin_prefetch(block);
    __builtin_prefetch(&block->offset);
}

const struct vt_placed *vt_block_before(const struct vt_placement *placement, uint64_t host)
{
    const struct vt_placed *blocks = placement->blocks.items;
    if (!placement->blocks.count || host < placement->landmarks.items[0])
        return NULL;
    size_t low = 0;
    size_t high = 0;
    size_t guess = guess_block(placement, host, &low, &high);
    for (size_t step = 1; high - low > 1; step *= 2) {
        if (blocks[guess].extent.host == host)
            return &blocks[guess];
        if (blocks[guess].extent.host <= host) {
            low = guess;
            guess += VT_MIN(step, (high - low) / 2);
        } else {
            high = guess;
            guess -= VT_MIN(step, (high - low) / 2);
        }
    }
    return &blocks[low];
}

size_t vt_rank_at(const struct vt_placement *placement, uint64_t offset)
{
    size_t rank = 0;
    for (size_t left = placement->order.count; left > 1; left -= left / 2)
        if (vt_block_by_rank(placement, rank + left / 2)->offset <= offset)
            rank += left / 2;
    return rank;
}

static vtfix_status each_in_extent(const struct vt_placement *placement,
                                   const struct vt_extent *extent, const struct vt_span *span,
                                   vt_item_task task, void *context)
{
    const uint64_t begin = VT_MAX(span->begin, extent->host);
    const uint64_t end = VT_MIN(span->end, vt_extent_end(extent));
    if (begin >= end)
        return VTFIX_OK;
    for (struct vt_item item = vt_item_at(placement->layouts, extent, begin); item.host < end;
         item.host += item.bytes)
        VT_TRY(task(context, &item));
    return VTFIX_OK;
}

static size_t count_before(const vt_extents *extents, uint64_t host)
{
    size_t low = 0;
    for (size_t high = extents->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (extents->items[middle].host < host)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

vtfix_status vt_each_item(const struct vt_placement *placement, const struct vt_span *span,
                          vt_item_task task, void *context)
{
    const struct vt_extent *block = &span->block->extent;
    if (block->layout)
        VT_TRY(each_in_extent(placement, block, span, task, context));

    const vt_extents *nested = &placement->nested;
    const uint64_t earliest =
        span->begin - VT_MIN(span->begin - block->host, (uint64_t)placement->longest_nested);
    for (size_t i = count_before(nested, earliest);
         i < nested->count && nested->items[i].host < span->end; i++)
        VT_TRY(each_in_extent(placement, &nested->items[i], span, task, context));
    return VTFIX_OK;
}

/* The original may be gone, so its callback is not asked, and may name any slot. */
static bool extent_has_slot(const struct vt_placement *placement, const struct vt_extent *extent,
                            const struct vt_slot *wanted, uint64_t host)
{
    if (!extent->layout || host >= vt_extent_end(extent))
        return false;
    const struct vt_item item = vt_item_at(placement->layouts, extent, host);
    const struct vt_field *field = vt_field_in(item.layout, host - item.host, 1);
    if (!field || field->slot.kind == VTFIX_SLOT_PLAIN || wanted->kind == VTFIX_SLOT_CALLBACK)
        return item.layout->plan->flags & VT_PLAN_CALLBACKS;
    return field->slot.kind == wanted->kind &&
           (!wanted->expected || !field->slot.expected || field->slot.expected == wanted->expected);
}

static bool has_slot(const struct vt_placement *placement, const struct vt_slot *wanted,
                     uint64_t host)
{
    const struct vt_placed *block = vt_find_block(placement, host, 1);
    if (!block)
        return false;
    if (extent_has_slot(placement, &block->extent, wanted, host))
        return true;
    const struct vt_extent *nested = placement->nested.items;
    const uint64_t reach = VT_MIN(host - block->extent.host, (uint64_t)placement->longest_nested);
    for (size_t i = count_before(&placement->nested, host + 1);
         i-- > 0 && host - nested[i].host <= reach;)
        if (extent_has_slot(placement, &nested[i], wanted, host))
            return true;
    return false;
}

/* Slots are compared, and not types, since the object may be a member or a base of another. */
vtfix_status vt_check_placed_as(const struct vt_placement *placement,
                                const struct vt_layout *layout, uint64_t host)
{
    bool fits = host % layout->plan->alignment == 0;
    for (size_t i = 0; fits && i < layout->field_count; i++) {
        const struct vt_slot *slot = &layout->fields[i].slot;
        fits = slot->kind == VTFIX_SLOT_PLAIN || has_slot(placement, slot, host + slot->offset);
    }
    return fits ? VTFIX_OK
                : VT_FAIL(VTFIX_ERROR_OBJECT,
                          "the mirror holds no %s at %p: those bytes were mirrored as something "
                          "else; mend the pointer, or make a new mirror",
                          layout->name, (void *)host);
}
