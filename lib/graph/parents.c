/* A walk looks into each object once, so its callbacks hear of one parent. If they asked for it,
 * they must say the same for every other. */
#include "lib/graph/survey.h"
#include "lib/graph/trace.h"
#include "lib/index/record.h"

struct check {
    struct vt_trace trace;
    struct vt_recorder recorder;
};

static vtfix_status check_parent(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    struct vt_recorder *recorder = &((struct check *)trace)->recorder;
    const struct vt_item *holder = &trace->visitor.item;
    if (step == VT_NO_STEP)
        return VTFIX_OK;
    const struct vt_target *target = &trace->steps.items[step].target;
    const uint64_t noted = target->type ? vt_parent_of(recorder->parents, target->host) : 0;
    const uint64_t parent =
        holder->type->list ? trace->steps.items[trace->scanned].parent : holder->host + slot->base;
    if (!noted || !parent || parent == noted)
        return VTFIX_OK;
    const struct vt_item item = {target->type, target->host,
                                 target->single ? VT_MAX_BYTES : target->type->size,
                                 target->single};
    recorder->parent = noted;
    const uint64_t slots = vt_examine(recorder, &item, true).slots;
    recorder->parent = parent;
    if (vt_examine(recorder, &item, true).slots == slots)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_OBJECT,
                   "the %s at %p takes a length or a type from its parent, and has two that "
                   "disagree, at %p and %p; give each parent its own",
                   item.type->name, (void *)item.host, (void *)noted, (void *)parent);
}

vtfix_status vt_check_parents(struct vt_graph *graph, const struct vt_index *index)
{
    struct check check = {.trace = {.graph = graph, .on_pointer = check_parent}};
    char path[VT_PATH_SIZE] = "";
    vt_recorder_init(&check.recorder, &graph->resolver, index);
    const vtfix_status status = vt_trace(&check.trace, SIZE_MAX);
    if (status == VTFIX_ERROR_OBJECT)
        vt_write_path(path, &check.trace, check.trace.at);
    vt_trace_free(&check.trace);
    return *path ? VT_FAIL(status, "%s: %s", path, vtfix_last_error()) : status;
}
