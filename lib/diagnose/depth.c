/* The longest chain of objects in a mirror. A trace lists the pointers, and a search in depth gives
 * each target its height. A pointer back to a target that the search is still in adds nothing. */
#include "lib/graph/trace.h"
#include "lib/mirror/mirror.h"

struct edge {
    size_t from;
    size_t to;
};

struct height {
    size_t next_edge;
    size_t above; /* the step that the search came from */
    size_t below; /* the most objects on a chain from its targets */
    enum {
        NEW,
        OPEN,
        DONE
    } state;
};

struct search {
    struct vt_trace trace;
    VT_VECTOR(struct edge) edges; /* in order of their sources */
    struct height *heights;
};

static vtfix_status note_edge(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    (void)slot;
    return step == VT_NO_STEP
               ? VTFIX_OK
               : VT_PUSH(&((struct search *)trace)->edges, ((struct edge){trace->scanned, step}));
}

/* Plain data and arrays of pointers have no methods to call. */
static size_t height_of(const struct search *search, size_t step)
{
    const struct vt_type *type = search->trace.steps.items[step].target.type;
    return search->heights[step].below + (type && !type->list);
}

static void open_step(struct search *search, size_t step, size_t above)
{
    search->heights[step] =
        (struct height){step ? VT_COUNT_UP_TO(&search->edges, step - 1) : 0, above, 0, OPEN};
}

static void descend(struct search *search, size_t step)
{
    open_step(search, step, VT_NO_STEP);
    while (step != VT_NO_STEP) {
        struct height *height = &search->heights[step];
        const struct edge *edge = height->next_edge < search->edges.count
                                      ? &search->edges.items[height->next_edge]
                                      : NULL;
        if (!edge || edge->from != step) {
            height->state = DONE;
            step = height->above;
        } else if (search->heights[edge->to].state == NEW) {
            open_step(search, edge->to, step);
            step = edge->to;
        } else {
            if (search->heights[edge->to].state == DONE)
                height->below = VT_MAX(height->below, height_of(search, edge->to));
            height->next_edge++;
        }
    }
}

static vtfix_status measure(struct search *search, size_t *depth)
{
    VT_TRY(vt_retrace(search->trace.graph, vt_trace(&search->trace, SIZE_MAX)));
    search->heights = calloc(search->trace.steps.count + 1, sizeof *search->heights);
    if (!search->heights)
        return VT_FAIL_MEMORY();
    *depth = 0;
    for (size_t step = 0; step < search->trace.steps.count; step++) {
        if (search->heights[step].state == NEW)
            descend(search, step);
        *depth = VT_MAX(*depth, height_of(search, step));
    }
    return VTFIX_OK;
}

/* Calls go on into lower mirrors, so the trace does too. */
static vtfix_status clip_bound(const struct vt_graph *graph, const struct vt_slot *slot,
                               struct vt_target *target)
{
    if (vt_find_binding(graph->mirror, target->host + (slot ? slot->inset : 0)))
        target->bytes = 0;
    return VTFIX_OK;
}

vtfix_status vtfix_mirror_depth(const vtfix_mirror *mirror, size_t *depth)
{
    struct vt_scope scope;
    if (!depth)
        return VT_FAIL_NULL("the place for the depth");
    VT_TRY(vt_mirror_enter(mirror, &scope));
    struct vt_graph graph = vt_graph_of(mirror);
    graph.clip = clip_bound;
    struct search search = {.trace = {.graph = &graph, .on_pointer = note_edge}};
    const vtfix_status status = measure(&search, depth);
    vt_trace_free(&search.trace);
    VT_RELEASE(&search.edges);
    free(search.heights);
    return vt_mirror_leave(mirror, &scope, status);
}
