#include "lib/reach.h"

#include <inttypes.h>

#include "lib/fault.h"
#include "lib/learn.h"
#include "lib/run.h"
#include "lib/transfer.h"

enum {
    FIRST_PAGE = 4096
};

vtfix_status vt_fail_leaving(uint64_t pointer, uint64_t bytes, bool starts_inside)
{
    if (starts_inside)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "what it points to has grown to %" PRIu64
                       " bytes, more than the mirror holds; make a new mirror",
                       bytes);
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "pointer %p leaves the mirror: its target is new, or has moved or grown; make a "
                   "new mirror",
                   (void *)pointer);
}

vtfix_status vt_check_bound(const struct vt_region *binding, const struct vt_slot *slot,
                            uint64_t host, uint64_t bytes)
{
    if (!binding || slot->length_kind == VTFIX_LENGTH_ONE ||
        vt_find_region(binding, 1, host, bytes))
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_SIZE,
                   "its %" PRIu64 " bytes at %p run past the binding of %" PRIu64 " bytes at %p",
                   bytes, (void *)host, binding->bytes, (void *)binding->host);
}

static vtfix_status check_fence(const struct vt_graph *graph, uint64_t host, uint64_t bytes)
{
    if (!graph->fence || vt_find_block(graph->fence, host, bytes))
        return VTFIX_OK;
    return vt_fail_leaving(host, bytes, vt_find_block(graph->fence, host, 1) != NULL);
}

/* The driver hands out address space in granules, so one question answers for each. */
static vtfix_status check_readable(const struct vt_graph *graph, struct vt_granules *granules,
                                   uint64_t host)
{
    /* No program has the upper half of the address space, where debuggers' poison lies. */
    if ((int64_t)host < FIRST_PAGE)
        return VT_FAIL(VTFIX_ERROR_POINTER, "%p is no address; was the field ever set?",
                       (void *)host);
    if (vt_is_known_granule(granules, host))
        return VTFIX_OK;
    struct vt_allocation allocation;
    VT_TRY(VT_CALL(graph->registry->device, locate, (const void *)host, &allocation));
    if (allocation.kind == VTFIX_MEMORY_DEVICE)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "%p is a device pointer, which the host cannot follow; declare the field "
                       "plain, to copy it as it is",
                       (void *)host);
    const uint64_t granule = host >> VT_GRANULE_BITS;
    atomic_store_explicit(&granules->known[granule % VT_GRANULES], granule, memory_order_relaxed);
    return VTFIX_OK;
}

vtfix_status vt_measure_target(const struct vt_graph *graph, struct vt_granules *granules,
                               struct vt_visitor *visitor, const struct vt_field *field,
                               uint64_t pointer, uint64_t *bytes)
{
    VT_TRY(vt_visit_length(visitor, field, pointer, bytes));
    const struct vt_region *binding = vt_find_binding(graph, pointer, false);
    if (binding || !*bytes) {
        const uint64_t bound_bytes = *bytes;
        *bytes = 0;
        return vt_check_bound(binding, &field->slot, pointer, bound_bytes);
    }
    if (*bytes > graph->byte_limit && field->slot.length_kind != VTFIX_LENGTH_ONE)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "its length, %" PRIu64 " bytes, passes the byte limit of %zu", *bytes,
                       graph->byte_limit);
    VT_TRY(check_readable(graph, granules, pointer));
    if (field->slot.length_kind != VTFIX_LENGTH_STRING)
        return VTFIX_OK;
    VT_TRY(check_fence(graph, pointer, 1));
    *bytes = vt_visit_string(visitor, pointer);
    if (*bytes > graph->byte_limit)
        return VT_FAIL(VTFIX_ERROR_SIZE, "the string passes the byte limit of %zu",
                       graph->byte_limit);
    return VTFIX_OK;
}

static vtfix_status check_aligned(const struct vt_graph *graph, const struct vt_plan *plan,
                                  uint64_t host)
{
    if (!(host & (plan->alignment - 1)))
        return VTFIX_OK;
    const struct vt_fault fault = {host, 0, plan->id, VT_MISALIGNED};
    return vt_fail_reason(graph->registry, &fault);
}

static vtfix_status find_whole_object(const struct vt_graph *graph, const struct vt_job *job,
                                      const struct vt_layout *abstract, struct vt_extent *extent)
{
    const uint64_t key_address = extent->host + abstract->first_dispatch;
    VT_TRY(check_fence(graph, key_address, VT_WORD));
    if (graph->fence)
        VT_TRY(vt_check_placed_as(graph->fence, abstract, extent->host));
    const uint64_t key = vt_load((const void *)key_address);
    const struct vt_entry *entry = NULL;
    VT_TRY(vt_learn(graph->registry, key));
    const enum vt_reason reason = vt_classify(job, key, &entry);
    if (reason)
        return vt_fail_reason(graph->registry, &(const struct vt_fault){key, 0, 0, reason});
    const struct vt_plan *plan = vt_entry_plan(job, entry);
    extent->host = key_address - entry->dispatch_offset;
    extent->bytes = plan->size;
    extent->layout = plan->id;
    return check_aligned(graph, plan, extent->host);
}

vtfix_status vt_resolve_slowly(const struct vt_graph *graph, const struct vt_job *job,
                               struct vt_extent *extent)
{
    const struct vt_layouts *layouts = &graph->registry->layouts;
    if (!extent->bytes)
        return VTFIX_OK;
    const struct vt_layout *declared =
        extent->layout ? vt_layout_by_id(layouts, extent->layout) : NULL;
    if (declared) {
        VT_TRY(check_aligned(graph, declared->plan, extent->host));
        if (!declared->plan->size)
            VT_TRY(find_whole_object(graph, job, declared, extent));
    }
    if (!graph->fence)
        return VTFIX_OK;
    /* A callback may yet say that the object is smaller than its type. */
    const bool varies = extent->single &&
                        (vt_layout_by_id(layouts, extent->layout)->plan->flags & VT_PLAN_CALLBACKS);
    VT_TRY(check_fence(graph, extent->host, varies ? 1 : extent->bytes));
    if (!declared || !declared->plan->size || extent->piece)
        return VTFIX_OK;
    return vt_check_placed_as(graph->fence, declared, extent->host);
}

static vtfix_status each_strided(const struct vt_graph *graph, const struct vt_layout *layout,
                                 const vtfix_root *root, vt_extent_task task, void *context)
{
    const struct vt_job job = vt_host_job(graph->registry, VTFIX_DEVICE);
    for (size_t i = 0; i < root->run.count; i++) {
        const uint64_t host = (uint64_t)root->objects + i * root->run.stride;
        struct vt_extent extent = {.host = host,
                                   .bytes = VT_MAX(layout->plan->size, 1),
                                   .layout = layout->plan->id,
                                   .single = true};
        vtfix_status status = vt_resolve_slowly(graph, &job, &extent);
        if (!status && (extent.host != host || extent.bytes > root->run.stride)) {
            const struct vt_fault fault = {root->run.stride, 0, extent.layout,
                                           VT_LARGER_THAN_STRIDE};
            status = vt_fail_reason(graph->registry, &fault);
        }
        if (status)
            return VT_FAIL(status, "object %zu: %s", i, vtfix_last_error());
        VT_TRY(task(context, &extent));
    }
    return VTFIX_OK;
}

vtfix_status vt_each_root_extent(const struct vt_graph *graph, const vtfix_root *root,
                                 vt_extent_task task, void *context)
{
    vtfix_registry *registry = graph->registry;
    const bool list = root->run.flags & VTFIX_RUN_LIST;
    struct vt_layout *layout = NULL;
    struct vt_allocation allocation = {0};
    size_t stride = 0;
    size_t bytes = 0;
    VT_TRY(vt_measure_run(registry, root->run, &layout, &stride, &bytes));
    if (!root->run.count)
        return VTFIX_OK;
    const bool single = !list && root->run.count == 1 && !root->run.stride;
    if (bytes > graph->byte_limit && !single)
        return VT_FAIL(VTFIX_ERROR_SIZE, "its %zu bytes pass the byte limit of %zu", bytes,
                       graph->byte_limit);
    VT_TRY(vt_locate_bytes(registry, "the root", root->objects, single ? 1 : bytes, &allocation));
    VT_TRY(vt_check_memory(VT_UPLOAD, true, root->objects, allocation.kind));
    if (vt_find_binding(graph, (uint64_t)root->objects, false))
        return VTFIX_OK;
    if (list)
        VT_TRY(vt_layout_of(&registry->layouts, root->run.type, true, &layout));

    const bool strided = stride && stride != layout->plan->size;
    const struct vt_extent extent = {.host = (uint64_t)root->objects,
                                     .bytes = VT_MAX(bytes, 1),
                                     .layout = strided ? VT_PLAIN_DATA : layout->plan->id,
                                     .single = single};
    VT_TRY(task(context, &extent));
    return strided ? each_strided(graph, layout, root, task, context) : VTFIX_OK;
}
