#include "lib/graph/trace.h"

#include <stdio.h>

/* A list's path can be millions of steps long, so only its two ends are written. */
enum {
    SHOWN_STEPS = 6,
    FIRST_CELLS = 64
};

/* The cell of this target's step, or the empty one where that belongs. */
static size_t *cell_of(const struct vt_trace *trace, const struct vt_target *target)
{
    const uint64_t hash = vt_hash(vt_hash(target->host) + target->bytes + (uintptr_t)target->type);
    for (size_t i = hash >> 24;; i++) {
        size_t *cell = &trace->cells.items[i & (trace->cells.count - 1)];
        const struct vt_target *other =
            *cell == VT_NO_STEP ? NULL : &trace->steps.items[*cell].target;
        if (!other || (other->host == target->host && other->bytes == target->bytes &&
                       other->type == target->type && other->single == target->single))
            return cell;
    }
}

static vtfix_status make_room(struct vt_trace *trace)
{
    VT_TRY(VT_MAKE_ROOM(&trace->steps, 1));
    if (2 * trace->steps.count < trace->cells.count)
        return VTFIX_OK;
    VT_TRY(VT_RESERVE(&trace->cells, VT_MAX(4 * trace->cells.count, (size_t)FIRST_CELLS)));
    trace->cells.count = trace->cells.capacity;
    memset(trace->cells.items, 0xff, VT_BYTES(&trace->cells));
    for (size_t i = 0; i < trace->steps.count; i++)
        *cell_of(trace, &trace->steps.items[i].target) = i;
    return VTFIX_OK;
}

static vtfix_status add_step(struct vt_trace *trace, struct vt_step step, size_t *index)
{
    const struct vt_type *type = step.target.type;
    if (type && !type->size)
        VT_TRY(
            vt_identify_host(trace->graph, step.target.host + type->first_dispatch, &step.target));
    VT_TRY(make_room(trace));
    size_t *cell = cell_of(trace, &step.target);
    step.size = step.target.bytes;
    if (*cell == VT_NO_STEP)
        trace->steps.items[ *cell = trace->steps.count++] = step;
    *index = *cell;
    return VTFIX_OK;
}

static vtfix_status add_root_target(void *context, const struct vt_target *target)
{
    struct vt_trace *trace = context;
    size_t index = 0;
    return add_step(trace, (struct vt_step){.target = *target, .origin = trace->at}, &index);
}

static const void *parent_of(struct vt_visitor *visitor)
{
    const struct vt_trace *trace = (const struct vt_trace *)visitor;
    const uint64_t parent = trace->steps.items[trace->scanned].parent;
    if (parent || !trace->graph->seed_count)
        return (const void *)parent;
    return (const void *)vt_held_parent_of(trace->graph->known, visitor->item.host);
}

static vtfix_status follow(struct vt_visitor *visitor, const struct vt_slot *slot, uint64_t pointer)
{
    struct vt_trace *trace = (struct vt_trace *)visitor;
    struct vt_step step = {.origin = {trace->scanned, visitor->item.host, visitor->offset},
                           .parent = visitor->item.type->list ? (uint64_t)parent_of(visitor)
                                                              : visitor->item.host + slot->base,
                           .is_string = slot->length_kind == VTFIX_LENGTH_STRING};
    size_t index = VT_NO_STEP;
    if (!(slot->flags & VTFIX_POINTER_BORROWED))
        VT_TRY(vt_reach(trace->graph, &trace->readable, visitor, slot, pointer, &step.target));
    if (step.target.bytes)
        VT_TRY(add_step(trace, step, &index));
    return trace->on_pointer ? trace->on_pointer(trace, slot, index) : VTFIX_OK;
}

static vtfix_status scan_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct vt_trace *trace = (struct vt_trace *)visitor;
    VT_TRY(vt_scan_slot(visitor, slot, follow));
    return trace->on_slot ? trace->on_slot(trace, slot) : VTFIX_OK;
}

static vtfix_status scan_item(struct vt_trace *trace, const struct vt_item *item)
{
    const vtfix_status status = vt_visit(&trace->visitor, item, (const void *)item->host);
    trace->at = (struct vt_origin){trace->scanned, item->host, trace->visitor.offset};
    return status;
}

static vtfix_status scan_piece(void *context, uint64_t host, size_t count)
{
    struct vt_trace *trace = context;
    const struct vt_type *type = trace->steps.items[trace->scanned].target.type;
    for (size_t i = 0; i < count; i++)
        VT_TRY(scan_item(trace,
                         &(const struct vt_item){type, host + i * type->size, type->size, false}));
    return VTFIX_OK;
}

static vtfix_status scan_step(struct vt_trace *trace)
{
    const struct vt_target target = trace->steps.items[trace->scanned].target;
    if (!target.type || !target.type->slot_count)
        return VTFIX_OK;
    if (!target.single)
        return vt_claim_array(&trace->marks, &trace->scratch, target.type, target.host,
                              target.bytes / target.type->size, scan_piece, trace);
    VT_TRY(scan_item(trace, &(const struct vt_item){target.type, target.host, VT_MAX_BYTES, true}));
    trace->steps.items[trace->scanned].size = trace->visitor.size;
    return VTFIX_OK;
}

vtfix_status vt_trace(struct vt_trace *trace, size_t limit)
{
    struct vt_graph *graph = trace->graph;
    trace->visitor = vt_visitor_new(&graph->resolver, scan_slot, parent_of);
    trace->scratch.pool = graph->scratch;
    trace->at.step = VT_NO_STEP;
    for (; trace->at.object < graph->root_count + graph->seed_count && trace->steps.count <= limit;
         trace->at.object++)
        VT_TRY(vt_each_root_target(graph, trace->at.object, add_root_target, trace));
    for (; trace->scanned < VT_MIN(trace->steps.count, limit); trace->scanned++)
        VT_TRY(scan_step(trace));
    return VTFIX_OK;
}

void vt_trace_free(struct vt_trace *trace)
{
    VT_RELEASE(&trace->steps);
    VT_RELEASE(&trace->cells);
    vt_scratch_free(&trace->scratch);
}

static void write_step(char *text, const struct vt_trace *trace, const struct vt_origin *place)
{
    struct vt_graph *graph = trace->graph;
    const struct vt_step *step = &trace->steps.items[place->step];
    const struct vt_target *target = &step->target;
    const bool is_root = step->origin.step == VT_NO_STEP;
    const vtfix_root *root = is_root && step->origin.object < graph->root_count
                                 ? &graph->roots[step->origin.object]
                                 : NULL;
    const char *array = *text ? "" : "root";
    if (!target->single && (root || !is_root))
        vt_append(text, VT_PATH_SIZE, "%s[%zu]", array,
                  (size_t)((place->object - target->host) / target->type->size));
    else if (root && root->run.stride)
        vt_append(text, VT_PATH_SIZE, "%s[%zu]", array,
                  (size_t)(place->object - (uint64_t)root->objects) / root->run.stride);
    if (target->type->list && *text)
        return;
    vt_append(text, VT_PATH_SIZE, "%s%s", *text ? " -> " : "", target->type->name);
    const struct vt_item item = {target->type, place->object,
                                 target->single ? VT_MAX_BYTES : target->type->size,
                                 target->single};
    const uint64_t parent =
        is_root && !root ? vt_held_parent_of(graph->known, item.host) : step->parent;
    vt_name_visited(text, VT_PATH_SIZE, &graph->resolver, &item, parent, place->offset);
}

void vt_write_path(char *text, const struct vt_trace *trace, struct vt_origin place)
{
    struct vt_origin tail[SHOWN_STEPS];
    struct vt_origin head[SHOWN_STEPS];
    size_t count = 0;
    for (; place.step != VT_NO_STEP; place = trace->steps.items[place.step].origin, count++)
        *(count < SHOWN_STEPS ? &tail[count] : &head[count % SHOWN_STEPS]) = place;
    if (trace->graph->root_count > 1 && place.object < trace->graph->root_count)
        vt_append(text, VT_PATH_SIZE, "roots[%zu]", (size_t)place.object);
    for (size_t i = count; i-- > 0;) {
        if (i >= SHOWN_STEPS && count - i > SHOWN_STEPS) {
            vt_append(text, VT_PATH_SIZE, " -> ... (%zu more)", i + 1 - SHOWN_STEPS);
            i = SHOWN_STEPS;
            continue;
        }
        write_step(text, trace, i < SHOWN_STEPS ? &tail[i] : &head[i % SHOWN_STEPS]);
    }
}

static bool has_place(vtfix_status status)
{
    return status != VTFIX_OK && status <= VTFIX_ERROR_SIZE;
}

vtfix_status vt_fail_at(struct vt_graph *graph, const struct vt_item *item, size_t offset,
                        vtfix_status status)
{
    char reason[VT_MESSAGE_SIZE];
    char path[VT_PATH_SIZE] = "";
    if (!has_place(status))
        return status;
    snprintf(reason, sizeof reason, "%s", vtfix_last_error());
    struct vt_trace trace = {.graph = graph};
    (void)vt_trace(&trace, SIZE_MAX);
    for (size_t i = 0; i < trace.steps.count && !*path; i++) {
        const struct vt_step *step = &trace.steps.items[i];
        const uint64_t within = item->host - step->target.host;
        if (!item->type && within < step->size)
            vt_write_path(path, &trace, step->origin);
        else if (item->type && step->target.type == item->type && within < step->target.bytes)
            vt_write_path(path, &trace, (struct vt_origin){i, item->host, offset});
    }
    vt_trace_free(&trace);
    /* What the roots do not reach may be gone, so its callbacks are not asked. */
    if (!*path && item->type)
        vt_name_slot(path, sizeof path, item->type, offset);
    return VT_FAIL(status, "%s: %s", *path ? path : "root", reason);
}

vtfix_status vt_fail_in(struct vt_graph *graph, uint64_t host, vtfix_status status)
{
    return vt_fail_at(graph, &(const struct vt_item){.host = host}, VT_NO_OFFSET, status);
}

vtfix_status vt_trace_all(struct vt_trace *trace)
{
    char path[VT_PATH_SIZE] = "";
    char reason[VT_MESSAGE_SIZE];
    const vtfix_status status = vt_trace(trace, SIZE_MAX);
    snprintf(reason, sizeof reason, "%s", vtfix_last_error());
    if (has_place(status))
        vt_write_path(path, trace, trace->at);
    vt_trace_free(trace);
    return has_place(status) ? VT_FAIL(status, "%s: %s", *path ? path : "root", reason) : status;
}

vtfix_status vt_retrace(struct vt_graph *graph, vtfix_status status)
{
    char reason[VT_MESSAGE_SIZE];
    if (!has_place(status))
        return status;
    snprintf(reason, sizeof reason, "%s", vtfix_last_error());
    const vtfix_status traced = vt_trace_all(&(struct vt_trace){.graph = graph});
    return has_place(traced) ? traced : VT_FAIL(status, "root: %s", reason);
}
