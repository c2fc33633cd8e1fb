/* A walk looks into each object once, so its callbacks hear of one parent. If they asked for it,
 * they must say the same for every other. */
#include "lib/graph/survey.h"
#include "lib/graph/trace.h"
#include "lib/index/record.h"

struct check {
    struct vt_trace trace;
    const struct vt_index *index;
};

/* The visitor's `parents` is the one parent here. */
static const void *given_parent(struct vt_visitor *visitor)
{
    return visitor->parents;
}

static uint64_t slots_under(struct vt_graph *graph, const struct vt_item *item, uint64_t parent)
{
    struct vt_recorder recorder = vt_recorder_new(&graph->resolver, NULL);
    recorder.visitor.parent = given_parent;
    recorder.visitor.parents = (const void *)parent;
    return vt_examine(&recorder, item, true).slots;
}

static vtfix_status check_parent(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    const struct vt_index *index = ((const struct check *)trace)->index;
    const struct vt_item *holder = &trace->visitor.item;
    if (step == VT_NO_STEP)
        return VTFIX_OK;
    const struct vt_target *target = &trace->steps.items[step].target;
    const uint64_t noted = target->type ? vt_parent_of(index, target->host) : 0;
    const uint64_t parent =
        holder->type->list ? trace->steps.items[trace->scanned].parent : holder->host + slot->base;
    if (!noted || !parent || parent == noted)
        return VTFIX_OK;
    const struct vt_item item = {target->type, target->host,
                                 target->single ? VT_MAX_BYTES : target->type->size,
                                 target->single};
    if (slots_under(trace->graph, &item, noted) == slots_under(trace->graph, &item, parent))
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_OBJECT,
                   "the %s at %p takes a length or a type from its parent, and has two that "
                   "disagree, at %p and %p; give each parent its own",
                   item.type->name, (void *)item.host, (void *)noted, (void *)parent);
}

vtfix_status vt_check_parents(struct vt_graph *graph, const struct vt_index *index)
{
    struct check check = {{.graph = graph, .on_pointer = check_parent}, index};
    return vt_trace_all(&check.trace);
}
