/* A mirror's life, its contents, and its two maps of addresses. */
#include "lib/mirror.h"

#include <stdlib.h>

static int compare_regions(const void *left, const void *right)
{
    const struct vt_region *a = left;
    const struct vt_region *b = right;
    return (a->host > b->host) - (a->host < b->host);
}

vtfix_status vt_sort_regions(struct vt_region *regions, size_t count, const char *what)
{
    qsort(regions, count, sizeof *regions, compare_regions);
    for (size_t i = 1; i < count; i++)
        if (regions[i].host - regions[i - 1].host < VT_MAX(regions[i - 1].bytes, 1))
            return VT_FAIL(VTFIX_ERROR_ARGUMENT, "%s overlap at %p", what, (void *)regions[i].host);
    return VTFIX_OK;
}

static vtfix_status take_bindings(vtfix_mirror *mirror, const vtfix_mirror_options *options)
{
    if (!options->binding_count)
        return VTFIX_OK;
    if (!options->bindings)
        return VT_FAIL_NULL("the array of bindings");
    VT_TRY(VT_RESERVE(&mirror->bindings, options->binding_count));
    struct vt_region *regions = mirror->bindings.items;
    for (size_t i = 0; i < options->binding_count; i++) {
        const vtfix_binding *binding = &options->bindings[i];
        regions[i] =
            (struct vt_region){(uint64_t)binding->host, binding->bytes, (uint64_t)binding->device};
        if (!binding->host || !binding->device || binding->bytes > ~regions[i].host)
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "binding %zu has a NULL address, or a size that overflows", i);
    }
    VT_TRY(vt_sort_regions(regions, options->binding_count, "two bindings"));
    mirror->graph.bindings = regions;
    mirror->graph.binding_count = options->binding_count;
    return VTFIX_OK;
}

static vtfix_status take_options(vtfix_mirror *mirror, const vtfix_mirror_options *options)
{
    VT_TRY(vt_check_struct("vtfix_mirror_options", options->struct_size, sizeof *options));
    if (!options->allocate != !options->deallocate)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "give both allocate and deallocate, or neither");
    mirror->options = *options;
    size_t limit = options->byte_limit;
    if (!limit) {
        /* The user's allocator may draw on memory that it took from the device earlier. */
        size_t total = 0;
        VT_TRY(VT_CALL(mirror->graph.registry->device, measure, &limit, &total));
        limit = options->allocate ? total : limit;
    }
    mirror->graph.byte_limit = VT_MIN(limit, VT_MAX_BYTES - 1);
    return take_bindings(mirror, options);
}

vtfix_status vt_mirror_make(vtfix_mirror **mirror, vtfix_registry *registry,
                            const vtfix_mirror_options *options, vt_mirror_builder build,
                            const void *context)
{
    static const vtfix_mirror_options defaults = VTFIX_MIRROR_OPTIONS_INIT;
    struct vt_scope scope;
    if (!mirror)
        return VT_FAIL_NULL("the place for the mirror");
    *mirror = NULL;
    VT_TRY(vt_enter(registry, &scope));
    vtfix_mirror *made = calloc(1, sizeof *made);
    if (!made)
        return vt_leave(registry, &scope, VT_FAIL_MEMORY());
    made->graph.registry = vt_registry_hold(registry);
    vt_placement_init(&made->placement, &registry->layouts, &made->meter);
    vtfix_status status = take_options(made, options ? options : &defaults);
    /* Earlier work may still be writing originals that are pinned or managed. */
    if (!status)
        status = VT_CALL(registry->device, wait, NULL);
    if (!status)
        status = build(made, context);
    if (status)
        vtfix_mirror_free(made);
    else
        *mirror = made;
    return vt_leave(registry, &scope, status);
}

static vtfix_status allocate_users(vtfix_mirror *mirror, size_t bytes, size_t alignment)
{
    struct vt_allocation allocation = {0};
    mirror->allocation_bytes = bytes;
    mirror->allocation = mirror->options.allocate(mirror->options.context, bytes, alignment);
    if (!mirror->allocation)
        return VT_FAIL(VTFIX_ERROR_MEMORY,
                       "out of device memory: the mirror's allocator has no %zu bytes", bytes);
    VT_TRY(VT_CALL(mirror->graph.registry->device, locate, mirror->allocation, &allocation));
    if (!allocation.kind || (uintptr_t)mirror->allocation % alignment)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the mirror's allocator gave %p, which is a host pointer or is misaligned: "
                       "the mirror needs device memory at a multiple of %zu",
                       mirror->allocation, alignment);
    return VTFIX_OK;
}

vtfix_status vt_mirror_allocate(vtfix_mirror *mirror)
{
    const size_t bytes = mirror->placement.device_bytes;
    const size_t alignment = mirror->placement.alignment;
    if (bytes > mirror->graph.byte_limit)
        return VT_FAIL(VTFIX_ERROR_SIZE, "the mirror, of %zu bytes, passes the byte limit of %zu",
                       bytes, mirror->graph.byte_limit);
    if (bytes && mirror->options.allocate)
        VT_TRY(allocate_users(mirror, bytes, alignment));
    else if (bytes)
        VT_TRY(VT_CALL(mirror->graph.registry->device, allocate, VTFIX_MEMORY_DEVICE,
                       bytes + alignment - VT_DEVICE_ALIGNMENT, &mirror->allocation));
    mirror->device = (char *)vt_round_up((uintptr_t)mirror->allocation, alignment);
    return VTFIX_OK;
}

void vtfix_mirror_free(vtfix_mirror *mirror)
{
    struct vt_scope scope;
    if (!mirror)
        return;
    vtfix_registry *registry = mirror->graph.registry;
    if (vt_enter_to_free(registry, &scope)) {
        VT_CALL(registry->device, release, VTFIX_MEMORY_DEVICE, mirror->arena_tables);
        if (!mirror->options.deallocate)
            VT_CALL(registry->device, release, VTFIX_MEMORY_DEVICE, mirror->allocation);
        else if (mirror->allocation)
            mirror->options.deallocate(mirror->options.context, mirror->allocation,
                                       mirror->allocation_bytes);
        vt_leave(registry, &scope, VTFIX_OK);
    }
    vt_placement_free(&mirror->placement);
    VT_RELEASE(&mirror->roots);
    VT_RELEASE(&mirror->bindings);
    VT_RELEASE(&mirror->groups);
    VT_RELEASE(&mirror->slabs);
    vtfix_arena_free(mirror->arena);
    vtfix_close(registry);
    free(mirror);
}

vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope)
{
    return mirror ? vt_enter(mirror->graph.registry, scope) : VT_FAIL_NULL("the mirror");
}

static uint64_t host_in_block(const vtfix_mirror *mirror, const struct vt_placed *block,
                              uint64_t device, uint64_t bytes)
{
    if (!block)
        return 0;
    const uint64_t skipped = device - (uint64_t)mirror->device - block->offset;
    const bool inside = skipped <= block->extent.bytes && bytes <= block->extent.bytes - skipped;
    return inside ? block->extent.host + skipped : 0;
}

uint64_t vt_to_host(const vtfix_mirror *mirror, uint64_t device, uint64_t bytes, uint64_t near)
{
    const struct vt_placement *placement = &mirror->placement;
    uint64_t host = 0;
    if (!bytes && near)
        host = host_in_block(mirror, vt_find_block(placement, near, 0), device, 0);
    if (!host && placement->order.count) {
        const size_t rank = vt_rank_at(placement, device - (uint64_t)mirror->device);
        host = host_in_block(mirror, vt_block_by_rank(placement, rank), device, bytes);
    }
    for (size_t i = 0; !host && i < mirror->graph.binding_count; i++) {
        const struct vt_region *binding = &mirror->graph.bindings[i];
        const uint64_t skipped = device - binding->device;
        if (!skipped || skipped < binding->bytes + !bytes)
            host = binding->host + skipped;
    }
    return host;
}

static vtfix_status target_layout(const vtfix_mirror *mirror, const struct vt_field *field,
                                  struct vt_layout **layout)
{
    return vt_layout_of(&mirror->graph.registry->layouts, field->target,
                        field->slot.flags & VTFIX_POINTER_LIST, layout);
}

vtfix_status vt_least_object_bytes(const vtfix_mirror *mirror, const struct vt_field *field,
                                   uint64_t *bytes)
{
    struct vt_layout *layout = NULL;
    VT_TRY(target_layout(mirror, field, &layout));
    const struct vt_plan *plan = layout->plan;
    *bytes = plan->size && !(plan->flags & VT_PLAN_CALLBACKS) ? plan->size : field->slot.inset + 1;
    return VTFIX_OK;
}

vtfix_status vt_check_pointee(const vtfix_mirror *mirror, const struct vt_field *field,
                              uint64_t pointer)
{
    struct vt_layout *layout = NULL;
    if (!field->target)
        return VTFIX_OK;
    VT_TRY(target_layout(mirror, field, &layout));
    return vt_check_placed_as(&mirror->placement, layout, pointer - field->slot.inset);
}

void *vtfix_mirror_device_address(const vtfix_mirror *mirror, const void *host)
{
    return mirror ? (void *)vt_to_device(mirror, (uint64_t)host, 1) : NULL;
}

void *vtfix_mirror_host_address(const vtfix_mirror *mirror, const void *device)
{
    return mirror ? (void *)vt_to_host(mirror, (uint64_t)device, 1, 0) : NULL;
}

void *vtfix_mirror_root(const vtfix_mirror *mirror)
{
    if (!mirror || !mirror->graph.root_count || !mirror->graph.roots->run.count)
        return NULL;
    return vtfix_mirror_device_address(mirror, mirror->graph.roots->objects);
}

const vtfix_contents *vtfix_mirror_contents(const vtfix_mirror *mirror)
{
    return mirror ? &mirror->contents : NULL;
}
