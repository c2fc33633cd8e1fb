#include "lib/selection.h"

#include <stdlib.h>

enum {
    THREADED_BYTES = 4 << 20,
    IMAGE_ALIGNMENT = 16
};

vtfix_status vt_living_objects(struct vt_selection *selection, const struct vt_placement **living)
{
    const vtfix_mirror *mirror = selection->mirror;
    *living = mirror->arena ? &mirror->placement : &selection->reachable;
    if (mirror->arena || selection->reachable.blocks.items)
        return VTFIX_OK;
    struct vt_graph fenced = mirror->graph;
    fenced.fence = &mirror->placement;
    return vt_survey_graph(&fenced, &selection->crew, &selection->reachable);
}

static vtfix_status select_all(struct vt_selection *selection)
{
    VT_TRY(vt_living_objects(selection, &selection->objects));
    const vt_placed_extents *blocks = &selection->objects->blocks;
    VT_TRY(VT_RESERVE(&selection->spans, blocks->count));
    for (size_t i = 0; i < blocks->count; i++)
        selection->spans.items[selection->spans.count++] = vt_whole_block(&blocks->items[i]);
    return VTFIX_OK;
}

static vtfix_status cover_item(void *context, const struct vt_item *item)
{
    struct vt_span *span = context;
    span->begin = VT_MIN(span->begin, item->host);
    span->end = VT_MAX(span->end, item->host + item->bytes);
    return VTFIX_OK;
}

static struct vt_span whole_objects(const struct vt_placement *placement, struct vt_span span)
{
    for (;;) {
        const struct vt_span before = span;
        (void)vt_each_item(placement, &before, cover_item, &span);
        if (span.begin == before.begin && span.end == before.end)
            return span;
    }
}

/* A range may run over several blocks, as an array of objects that were reached one by one does. */
static vtfix_status select_range(struct vt_selection *selection, const vtfix_range *range,
                                 size_t index)
{
    const struct vt_placement *placement = selection->objects;
    const uint64_t begin = (uint64_t)range->host;
    const uint64_t end = begin + range->bytes;
    const struct vt_placed *const last = placement->blocks.items + placement->blocks.count;
    const struct vt_placed *block = vt_block_before(placement, begin);
    const size_t before = selection->spans.count;
    if (end < begin)
        return VT_FAIL(VTFIX_ERROR_SIZE, "chosen range %zu: its %zu bytes overflow", index,
                       range->bytes);
    for (block = block ? block : placement->blocks.items; block != last && block->extent.host < end;
         block++) {
        const struct vt_span span = {block, VT_MAX(begin, block->extent.host),
                                     VT_MIN(end, vt_extent_end(&block->extent))};
        if (span.begin < span.end)
            VT_TRY(VT_PUSH(&selection->spans, whole_objects(placement, span)));
    }
    if (range->bytes && selection->spans.count == before)
        return VT_FAIL(VTFIX_ERROR_POINTER, "chosen range %zu, at %p, is not in the mirror", index,
                       range->host);
    return VTFIX_OK;
}

static int compare_spans(const void *left, const void *right)
{
    const struct vt_span *a = left;
    const struct vt_span *b = right;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

static vtfix_status select_chosen(struct vt_selection *selection, const vtfix_range *chosen,
                                  size_t chosen_count)
{
    for (size_t i = 0; i < chosen_count; i++)
        VT_TRY(select_range(selection, &chosen[i], i));
    if (!selection->spans.count)
        return VTFIX_OK;
    struct vt_span *spans = selection->spans.items;
    qsort(spans, selection->spans.count, sizeof *spans, compare_spans);
    size_t last = 0;
    for (size_t i = 1; i < selection->spans.count; i++) {
        if (spans[i].begin < spans[last].end)
            spans[last].end = VT_MAX(spans[last].end, spans[i].end);
        else
            spans[++last] = spans[i];
    }
    selection->spans.count = last + 1;
    return VTFIX_OK;
}

/* Each span keeps its host address's alignment, so that slots can be read where they lie. */
static size_t image_offset(const struct vt_span *span, size_t used)
{
    return used + (span->begin - used) % IMAGE_ALIGNMENT;
}

static vtfix_status make_image(struct vt_selection *selection)
{
    const vtfix_mirror *mirror = selection->mirror;
    const struct vt_span *spans = selection->spans.items;
    size_t used = 0;
    for (size_t i = 0; i < selection->spans.count; i++)
        used = image_offset(&spans[i], used) + (spans[i].end - spans[i].begin);
    VT_TRY(VT_RESERVE(&selection->image, used));
    VT_TRY(VT_RESERVE(&selection->pieces, selection->spans.count));

    const struct vt_placed *block = mirror->placement.blocks.items;
    selection->retyped = selection->objects->nested.count != mirror->placement.nested.count;
    for (size_t i = 0; i < selection->spans.count; i++) {
        if (spans[i].begin >= vt_extent_end(&block->extent) &&
            spans[i].begin >= vt_extent_end(&(++block)->extent))
            block = vt_block_before(&mirror->placement, spans[i].begin);
        selection->retyped |= block->extent.layout != spans[i].block->extent.layout;
        const size_t offset = image_offset(&spans[i], selection->image.count);
        const size_t bytes = spans[i].end - spans[i].begin;
        char *staged = selection->image.items + offset;
        char *device = (char *)vt_block_device(mirror, block, spans[i].begin);
        selection->image.count = offset + bytes;
        selection->pieces.items[selection->pieces.count++] =
            selection->to == VTFIX_HOST ? (struct vt_move){staged, device, bytes}
                                        : (struct vt_move){device, staged, bytes};
    }
    return VTFIX_OK;
}

vtfix_status vt_select(struct vt_selection *selection, const vtfix_mirror *mirror, vtfix_side to,
                       const vtfix_range *chosen, size_t chosen_count)
{
    vtfix_registry *registry = mirror->graph.registry;
    *selection = (struct vt_selection){.mirror = mirror, .objects = &mirror->placement, .to = to};
    vt_crew_init(&selection->crew, registry->threads);
    vt_placement_init(&selection->reachable, &registry->layouts, NULL);
    if (!chosen && chosen_count)
        return VT_FAIL_NULL("the array of chosen ranges");
    VT_TRY(VT_CALL(registry->device, wait, NULL));
    VT_TRY(chosen ? select_chosen(selection, chosen, chosen_count) : select_all(selection));
    return make_image(selection);
}

void vt_selection_free(struct vt_selection *selection)
{
    vt_crew_dismiss(&selection->crew);
    vt_placement_free(&selection->reachable);
    VT_RELEASE(&selection->spans);
    VT_RELEASE(&selection->pieces);
    VT_RELEASE(&selection->image);
}

size_t vt_span_after(const struct vt_selection *selection, uint64_t host)
{
    size_t low = 0;
    for (size_t high = selection->spans.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (selection->spans.items[middle].end <= host)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct sharing {
    vt_spans_task task;
    void *context;
    size_t count;
    size_t step;
};

static vtfix_status run_part(void *context, size_t part)
{
    const struct sharing *sharing = context;
    const size_t first = part * sharing->step;
    return sharing->task(sharing->context, first, VT_MIN(first + sharing->step, sharing->count));
}

vtfix_status vt_each_span(struct vt_selection *selection, vt_spans_task task, void *context)
{
    const size_t count = selection->spans.count;
    if (!count)
        return VTFIX_OK;
    const size_t parts = selection->image.count / THREADED_BYTES + 1;
    vt_crew_grow(&selection->crew, VT_MIN(parts, count));
    struct sharing sharing = {task, context, count, (count - 1) / parts + 1};
    const vtfix_status status =
        vt_crew_run(&selection->crew, (count - 1) / sharing.step + 1, run_part, &sharing);
    /* The fence keeps the trace from following what has left the mirror. */
    struct vt_graph fenced = selection->mirror->graph;
    fenced.fence = &selection->mirror->placement;
    return vt_tell_mishap(&selection->mishap, &fenced, status);
}
