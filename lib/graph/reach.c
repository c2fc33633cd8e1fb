#include "lib/graph/reach.h"

#include <inttypes.h>

enum {
    FIRST_PAGE = 4096,
    GRANULE_BITS = 21
};

vtfix_status vt_fail_leaving(uint64_t pointer, uint64_t bytes, bool starts_inside)
{
    if (starts_inside)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "what it points to has grown to %" PRIu64
                       " bytes, more than the mirror holds; grow it on the host, and sync",
                       bytes);
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "pointer %p leaves the mirror: its target was never sent, or has been unlinked; "
                   "link that in on the host, and sync",
                   (void *)pointer);
}

/* The driver hands out address space in granules, so one question answers for each. */
vtfix_status vt_check_readable(const struct vt_graph *graph, struct vt_readable *readable,
                               uint64_t host)
{
    if (host < FIRST_PAGE || host >> VT_ADDRESS_BITS)
        return VT_FAIL(VTFIX_ERROR_POINTER, "%p is no address; was the field ever set?",
                       (void *)host);
    const uint32_t granule = (uint32_t)(host >> GRANULE_BITS) + 1;
    uint32_t *known = &readable->granules[granule % (sizeof *readable / sizeof granule)];
    if (*known != granule)
        VT_TRY(graph->resolver.check_host(graph->resolver.registry, host, 0));
    *known = granule;
    return VTFIX_OK;
}

vtfix_status vt_fail_aligned(const struct vt_graph *graph, const struct vt_type *type,
                             uint64_t host)
{
    const struct vt_fault fault = {host, 0, type->id, VT_MISALIGNED};
    return graph->resolver.explain(graph->resolver.registry, &fault);
}

static vtfix_status check_place(const struct vt_graph *graph, const struct vt_target *target)
{
    return target->type ? vt_check_object_at(graph, target->type, target->host) : VTFIX_OK;
}

vtfix_status vt_reach(struct vt_graph *graph, struct vt_readable *readable,
                      struct vt_visitor *visitor, const struct vt_slot *slot, uint64_t pointer,
                      struct vt_target *target)
{
    struct vt_resolver *resolver = &graph->resolver;
    const bool one = slot->length_kind == VTFIX_LENGTH_ONE;
    struct vt_type *type = NULL;
    uint64_t bytes = slot->element_size;
    *target = (struct vt_target){0};
    if (vt_is_short(slot, visitor->item.host, pointer))
        return VTFIX_OK;
    if (!one)
        VT_TRY(vt_visit_length(visitor, slot, pointer, &bytes));
    if (bytes && slot->target)
        VT_TRY(vt_type_of(resolver->types, slot->target, slot->flags & VTFIX_POINTER_LIST, &type));
    *target = (struct vt_target){pointer - slot->inset, bytes, type, type && one,
                                 !one && (slot->flags & VTFIX_POINTER_UNIQUE)};
    if (graph->clip && bytes)
        VT_TRY(graph->clip(graph, slot, target));
    if (!target->bytes) {
        target->host = bytes ? 0 : pointer;
        return VTFIX_OK;
    }
    if (!one && vt_passes_limit(resolver, bytes))
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "its length, %" PRIu64 " bytes, passes the byte limit of %zu", bytes,
                       resolver->byte_limit);
    VT_TRY(vt_check_readable(graph, readable, target->host));
    VT_TRY(check_place(graph, target));
    if (slot->length_kind != VTFIX_LENGTH_STRING)
        return VTFIX_OK;
    target->bytes = vt_visit_string(visitor, target->host);
    if (vt_passes_limit(resolver, target->bytes))
        return VT_FAIL(VTFIX_ERROR_SIZE, "the string passes the byte limit of %zu",
                       resolver->byte_limit);
    return VTFIX_OK;
}

static vtfix_status strided_object(const struct vt_graph *graph, size_t stride,
                                   struct vt_target *target)
{
    const uint64_t host = target->host;
    VT_TRY(check_place(graph, target));
    if (!target->type->size)
        VT_TRY(vt_identify_host(graph, host + target->type->first_dispatch, target));
    if (target->host == host && target->bytes <= stride)
        return VTFIX_OK;
    const struct vt_fault fault = {stride, 0, target->type->id, VT_LARGER_THAN_STRIDE};
    return graph->resolver.explain(graph->resolver.registry, &fault);
}

static vtfix_status each_of_root(struct vt_graph *graph, const vtfix_root *root,
                                 vt_target_task task, void *context)
{
    struct vt_resolver *resolver = &graph->resolver;
    const bool list = root->run.flags & VTFIX_RUN_LIST;
    const bool single = !list && root->run.count == 1 && !root->run.stride;
    const uint64_t host = (uint64_t)root->objects;
    struct vt_type *type = NULL;
    size_t stride = 0;
    size_t bytes = 0;
    VT_TRY(vt_measure_run(resolver->types, root->run, &type, &stride, &bytes));
    if (!root->run.count)
        return VTFIX_OK;
    if (!single && vt_passes_limit(resolver, bytes))
        return VT_FAIL(VTFIX_ERROR_SIZE, "its %zu bytes pass the byte limit of %zu", bytes,
                       resolver->byte_limit);
    VT_TRY(resolver->check_host(resolver->registry, host, single ? 1 : bytes));
    if (list)
        VT_TRY(vt_type_of(resolver->types, root->run.type, true, &type));

    const bool strided = stride && stride != type->size;
    struct vt_target target = {host, VT_MAX(bytes, 1), strided ? NULL : type, single, false};
    if (graph->clip)
        VT_TRY(graph->clip(graph, NULL, &target));
    if (!target.bytes)
        return VTFIX_OK;
    VT_TRY(check_place(graph, &target));
    VT_TRY(task(context, &target));
    for (size_t i = 0; strided && i < root->run.count; i++) {
        target = (struct vt_target){host + i * stride, VT_MAX(type->size, 1), type, true, false};
        const vtfix_status status = strided_object(graph, stride, &target);
        if (status)
            return VT_FAIL(status, "object %zu: %s", i, vtfix_last_error());
        VT_TRY(task(context, &target));
    }
    return VTFIX_OK;
}

vtfix_status vt_each_root_target(struct vt_graph *graph, size_t index, vt_target_task task,
                                 void *context)
{
    if (index < graph->root_count)
        return each_of_root(graph, &graph->roots[index], task, context);
    const struct vt_block *seed = &graph->seeds[index - graph->root_count];
    const struct vt_type *type = vt_block_type(graph->resolver.types, seed);
    if (!graph->splits_seeds || !type || type->list)
        return task(context,
                    &(const struct vt_target){seed->host, seed->bytes, type, seed->single, false});
    for (uint64_t host = seed->host; host < vt_end(seed); host += type->size)
        VT_TRY(task(context, &(const struct vt_target){host, type->size, type, true, false}));
    return VTFIX_OK;
}
