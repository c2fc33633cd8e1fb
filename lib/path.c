#include "lib/path.h"

#include <stdio.h>

#include "lib/profile.h"

/* A list's path can be millions of steps long, so only its two ends are written. */
enum {
    SHOWN_STEPS = 6
};

static void write_root(char *text, const struct vt_graph *graph, size_t index)
{
    if (graph->root_count > 1)
        vt_append(text, VT_PATH_SIZE, "roots[%zu]", index);
}

static void write_step(char *text, const struct vt_graph *graph, const struct vt_trace *trace,
                       const struct vt_step *step)
{
    const struct vt_extent *extent = &trace->extents.items[step->parent];
    const struct vt_step *arrival = &trace->steps.items[step->parent];
    struct vt_item item = vt_item_at(&graph->registry->layouts, extent, step->object);
    const vtfix_root *root = arrival->parent == VT_NO_PARENT && graph->root_count
                                 ? &graph->roots[arrival->object]
                                 : NULL;
    if (!extent->single)
        vt_append(text, VT_PATH_SIZE, "%s[%zu]", *text ? "" : "root",
                  (size_t)(item.host - extent->host) / item.bytes);
    else if (root && root->run.stride)
        vt_append(text, VT_PATH_SIZE, "%s[%zu]", *text ? "" : "root",
                  (size_t)(item.host - (uint64_t)root->objects) / root->run.stride);
    if (item.layout->list)
        return;
    vt_append(text, VT_PATH_SIZE, "%s%s", *text ? " -> " : "", item.layout->name);
    if (item.single)
        item.bytes = VT_MAX_BYTES;
    vt_name_visited(text, VT_PATH_SIZE, graph->registry, &item, step->offset);
}

static void write_steps(char *text, const struct vt_graph *graph, const struct vt_trace *trace,
                        struct vt_step last)
{
    struct vt_step tail[SHOWN_STEPS];
    struct vt_step head[SHOWN_STEPS];
    size_t count = 0;
    for (; last.parent != VT_NO_PARENT; last = trace->steps.items[last.parent], count++)
        *(count < SHOWN_STEPS ? &tail[count] : &head[count % SHOWN_STEPS]) = last;
    write_root(text, graph, last.object);
    for (size_t i = count; i-- > 0;) {
        if (i >= SHOWN_STEPS && count - i > SHOWN_STEPS) {
            vt_append(text, VT_PATH_SIZE, " -> ... (%zu more)", i + 1 - SHOWN_STEPS);
            i = SHOWN_STEPS;
            continue;
        }
        write_step(text, graph, trace, i < SHOWN_STEPS ? &tail[i] : &head[i % SHOWN_STEPS]);
    }
}

void vt_write_path(char *text, const struct vt_graph *graph, const struct vt_trace *trace,
                   const struct vt_place *place)
{
    const struct vt_item *item = &place->item;
    for (size_t i = 0; i < trace->extents.count; i++) {
        const struct vt_extent *extent = &trace->extents.items[i];
        if (extent->layout == item->layout->plan->id && item->host - extent->host < extent->bytes) {
            write_steps(text, graph, trace, (struct vt_step){i, item->host, place->offset});
            return;
        }
    }
    vt_append(text, VT_PATH_SIZE, "%s", item->layout->name);
    vt_name_visited(text, VT_PATH_SIZE, graph->registry, item, place->offset);
}

static bool has_place(vtfix_status status)
{
    return status != VTFIX_OK && status <= VTFIX_ERROR_SIZE;
}

vtfix_status vt_fail_at(const struct vt_graph *graph, const struct vt_place *place,
                        vtfix_status status)
{
    char reason[VT_MESSAGE_SIZE];
    char path[VT_PATH_SIZE] = "";
    struct vt_trace trace;
    if (!has_place(status))
        return status;
    snprintf(reason, sizeof reason, "%s", vtfix_last_error());
    (void)vt_trace(graph, SIZE_MAX, &trace);
    vt_write_path(path, graph, &trace, place);
    vt_trace_free(&trace);
    return VT_FAIL(status, "%s: %s", path, reason);
}

/* Of several faults, the trace meets the one nearest to a root, whatever the threads met. */
static vtfix_status retrace(const struct vt_graph *graph, vtfix_status status)
{
    char reason[VT_MESSAGE_SIZE];
    char path[VT_PATH_SIZE] = "";
    struct vt_trace trace;
    snprintf(reason, sizeof reason, "%s", vtfix_last_error());
    const vtfix_status traced = vt_trace(graph, SIZE_MAX, &trace);
    if (has_place(traced)) {
        status = traced;
        snprintf(reason, sizeof reason, "%s", vtfix_last_error());
        write_steps(path, graph, &trace, trace.failure);
    }
    vt_trace_free(&trace);
    return VT_FAIL(status, "%s: %s", *path ? path : "root", reason);
}

vtfix_status vt_survey_graph(const struct vt_graph *graph, struct vt_crew *crew,
                             struct vt_placement *placement)
{
    struct vt_place place = {{NULL, 0, 0, false}, 0};
    bool too_large = false;
    vt_range_begin("vtfix walk");
    const vtfix_status walked = vt_walk(graph, crew, placement, &too_large);
    const vtfix_status merged = walked ? walked : vt_merge_blocks(placement, crew, &place);
    vt_range_end();
    if (has_place(walked) && !too_large)
        return retrace(graph, walked);
    return place.item.layout ? vt_fail_at(graph, &place, merged) : merged;
}

vtfix_status vt_note_mishap(struct vt_mishap *mishap, const struct vt_visitor *visitor,
                            vtfix_status status)
{
    if (!status || atomic_exchange(&mishap->happened, true))
        return status;
    mishap->status = status;
    mishap->place = (struct vt_place){visitor->item, visitor->offset};
    snprintf(mishap->message, sizeof mishap->message, "%s", vtfix_last_error());
    return status;
}

vtfix_status vt_tell_mishap(const struct vt_mishap *mishap, const struct vt_graph *graph,
                            vtfix_status status)
{
    if (!mishap->happened)
        return status;
    return vt_fail_at(graph, &mishap->place, VT_FAIL(mishap->status, "%s", mishap->message));
}
