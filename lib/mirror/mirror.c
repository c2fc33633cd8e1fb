/* A mirror's life, and what every call on it begins and ends with. */
#include "lib/mirror/mirror.h"

#include "lib/device/profile.h"
#include "lib/mirror/addresses.h"

enum {
    /* Below this a graph is not worth asking the driver how much memory is free. */
    FIRST_LIMIT = 4 << 20
};

vtfix_status vt_sort_regions(vt_regions *regions, const char *what)
{
    VT_SORT(regions);
    for (size_t i = 1; i < regions->count; i++) {
        const struct vt_region *before = &regions->items[i - 1];
        if (regions->items[i].host - before->host < VT_MAX(before->bytes, 1))
            return VT_FAIL(VTFIX_ERROR_ARGUMENT, "%s overlap at %p", what,
                           (void *)regions->items[i].host);
    }
    return VTFIX_OK;
}

void vt_keep_furthest(vt_regions *regions)
{
    const size_t count = regions->count;
    VT_SORT(regions);
    regions->count = 0;
    for (uint64_t i = 0, end = 0; i < count; i++) {
        const struct vt_region region = regions->items[i];
        if (region.host + VT_MAX(region.bytes, 1) > end)
            regions->items[regions->count++] = region;
        end = VT_MAX(end, region.host + VT_MAX(region.bytes, 1));
    }
}

static vtfix_status take_bindings(vtfix_mirror *mirror)
{
    const size_t count = mirror->options.binding_count;
    vt_regions *inverse = &mirror->inverse_bindings;
    if (!count)
        return VTFIX_OK;
    VT_TRY(VT_RESERVE(&mirror->given_bindings, count));
    VT_TRY(VT_RESERVE(&mirror->bindings, count));
    VT_TRY(VT_RESERVE(inverse, count));
    for (size_t i = 0; i < count; i++) {
        const vtfix_binding *binding = &mirror->options.bindings[i];
        const struct vt_region region = {(uint64_t)binding->host, binding->bytes,
                                         (uint64_t)binding->device};
        if (!region.host || !region.device || region.bytes > ~region.host)
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "binding %zu has a NULL address, or a size that overflows", i);
        mirror->bindings.items[mirror->bindings.count++] = region;
        mirror->given_bindings.items[mirror->given_bindings.count++] = region;
        inverse->items[inverse->count++] =
            (struct vt_region){region.device, region.bytes, region.host};
    }
    /* Bindings may share device bytes. */
    vt_keep_furthest(inverse);
    return vt_sort_regions(&mirror->bindings, "two bindings");
}

vtfix_status vt_read_mirror_options(vtfix_mirror_options *options,
                                    const vtfix_mirror_options *given)
{
    if (given)
        VT_TRY(vt_check_struct("vtfix_mirror_options", given->struct_size, sizeof *given));
    *options = given ? *given : (vtfix_mirror_options)VTFIX_MIRROR_OPTIONS_INIT;
    if (!options->allocate != !options->deallocate)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "give both allocate and deallocate, or neither");
    return options->binding_count && !options->bindings ? VT_FAIL_NULL("the array of bindings")
                                                        : VTFIX_OK;
}

static vtfix_status take_options(vtfix_mirror *mirror, const vtfix_mirror_options *given)
{
    vtfix_mirror_options options;
    VT_TRY(vt_read_mirror_options(&options, given));
    if (options.base && options.base->is_loaded)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the base mirror was loaded from an image, so no host pointer leads into "
                       "it; bind what you need of it");
    if (options.base && options.base->registry != mirror->registry)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the base mirror belongs to another registry");
    if (options.base)
        ((vtfix_mirror *)options.base)->references++;
    mirror->options = options;
    return take_bindings(mirror);
}

/* The user's allocator may draw on memory that it took from the device earlier. If the driver does
 * not answer, allocating will tell why. */
static size_t measure_limit(const struct vt_resolver *resolver)
{
    const vtfix_mirror *mirror = ((const struct vt_graph *)resolver)->mirror;
    struct vt_device *device = vt_registry_device(mirror->registry);
    struct vt_scope scope;
    size_t free_bytes = 0;
    size_t total = 0;
    if (VT_CALL(device, enter, true, &scope) ||
        vt_leave(mirror->registry, &scope, VT_CALL(device, measure, &free_bytes, &total)))
        return VT_MAX_BYTES - 1;
    return VT_MIN(mirror->options.allocate ? total : free_bytes + mirror->heap.bytes,
                  VT_MAX_BYTES - 1);
}

struct vt_graph vt_graph_of(const vtfix_mirror *mirror, bool fenced)
{
    const vtfix_mirror_options *options = &mirror->options;
    const vt_blocks *runs = &mirror->index.blocks.loaded;
    struct vt_graph graph = {.resolver = vt_registry_resolver(mirror->registry),
                             .scratch = vt_registry_scratch(mirror->registry),
                             .roots = mirror->roots.items,
                             .root_count = mirror->roots.count,
                             .seeds = runs->items,
                             .seed_count = mirror->arena ? runs->count : 0,
                             .known = &mirror->index,
                             .splits_seeds = mirror->arena != NULL,
                             .clip =
                                 options->binding_count || options->base ? vt_clip_outside : NULL,
                             .is_clear = vt_is_inside,
                             .mirror = mirror,
                             .fenced = fenced};
    graph.resolver.serves_mirror = true;
    graph.resolver.context = options->context;
    graph.resolver.measure = options->byte_limit ? NULL : measure_limit;
    graph.resolver.byte_limit =
        VT_MIN(options->byte_limit ? options->byte_limit : mirror->heap.bytes + FIRST_LIMIT,
               VT_MAX_BYTES - 1);
    return graph;
}

vtfix_status vt_operation_survey(struct vt_operation *operation)
{
    vt_range_begin("vtfix walk");
    const vtfix_status status =
        vt_survey(&operation->graph, &operation->workers, &operation->survey);
    vt_range_end();
    operation->ranked = operation->survey.blocks.items;
    operation->ranked_count = operation->survey.blocks.count;
    return status;
}

vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope)
{
    if (mirror && mirror->is_loaded)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "this mirror was loaded from an image, and has no originals; to read it on "
                       "the host, save it and load that on the cpu back end");
    return mirror ? vt_enter(mirror->registry, scope) : VT_FAIL_NULL("the mirror");
}

/* Else `moved` would grow with each segment that comes at another address. */
static void forget_freed_segments(vtfix_mirror *mirror)
{
    struct vt_cursor cursor;
    VT_EACH_BLOCK (moved, &cursor, &mirror->moved, 0, UINT64_MAX)
        if (!vt_segment_at(&mirror->heap, moved->host))
            (void)vt_set_remove(&cursor, NULL);
    vt_set_tidy(&mirror->moved);
    mirror->heap.shrank = false;
}

vtfix_status vt_operate(const vtfix_mirror *mirror, vt_operation_task task, const void *context)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    struct vt_operation operation = {.mirror = (vtfix_mirror *)mirror,
                                     .graph = vt_graph_of(mirror, true)};
    operation.index = &operation.mirror->index;
    vt_workers_init(&operation.workers, vt_registry_pool(mirror->registry)->threads);
    /* Earlier work may still be using the copy, or writing originals that are pinned or managed. */
    vtfix_status status =
        VT_CALL(vt_registry_device(mirror->registry), wait, mirror->options.stream);
    if (!status)
        status = task(&operation, context);
    vt_workers_dismiss(&operation.workers);
    if (status)
        vt_undo(&operation.edits);
    else if (mirror->heap.is_clearing) /* the call has waited for what it sent after that */
        operation.mirror->heap.is_clearing = false;
    if (operation.edits.count) {
        vt_index_tidy(&operation.mirror->index);
        vt_set_tidy(&operation.mirror->moved);
    }
    if (operation.grows)
        vt_heap_settle(&operation.mirror->heap, !status);
    if (operation.grows && mirror->heap.shrank)
        forget_freed_segments(operation.mirror);
    VT_RELEASE(&operation.edits);
    vt_survey_free(&operation.survey);
    return vt_leave(mirror->registry, &scope, status);
}

vtfix_status vt_mirror_make(vtfix_mirror **mirror, vtfix_registry *registry,
                            const vtfix_mirror_options *options, vt_operation_task build,
                            const void *context)
{
    if (!mirror)
        return VT_FAIL_NULL("the place for the mirror");
    *mirror = NULL;
    VT_TRY(vt_check_registry(registry));
    vtfix_mirror *made = calloc(1, sizeof *made);
    if (!made)
        return VT_FAIL_MEMORY();
    made->registry = vt_registry_hold(registry);
    made->references = 1;
    made->index.types = vt_registry_types(registry);
    made->heap = (struct vt_heap){
        .registry = registry, .options = &made->options, .blocks = &made->index.blocks};
    pthread_mutex_init(&made->contents_lock, NULL);
    vtfix_status status = take_options(made, options);
    if (!status)
        status = vt_operate(made, build, context);
    if (status)
        vtfix_mirror_free(made);
    else
        *mirror = made;
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as mirrors lie on one another */
void vtfix_mirror_free(vtfix_mirror *mirror)
{
    struct vt_scope scope;
    if (!mirror || --mirror->references)
        return;
    vtfix_registry *registry = mirror->registry;
    vtfix_mirror *base = (vtfix_mirror *)mirror->options.base;
    const bool entered = vt_enter_to_free(registry, &scope);
    /* A base frees its memory in its own stream, which knows nothing of this one's kernels. */
    if (entered && base && base->options.stream && base->options.stream != mirror->options.stream)
        (void)VT_CALL(vt_registry_device(registry), wait, mirror->options.stream);
    if (mirror->arena)
        vt_arena_mirror_free(mirror, entered);
    vt_heap_free(&mirror->heap, entered);
    if (entered)
        vt_leave(registry, &scope, VTFIX_OK);
    vt_index_free(&mirror->index);
    vt_set_free(&mirror->moved);
    VT_RELEASE(&mirror->stretches);
    VT_RELEASE(&mirror->roots);
    VT_RELEASE(&mirror->loaded_runs);
    VT_RELEASE(&mirror->given_bindings);
    VT_RELEASE(&mirror->bindings);
    VT_RELEASE(&mirror->inverse_bindings);
    VT_RELEASE(&mirror->stocks);
    VT_RELEASE(&mirror->groups);
    free(mirror);
    vtfix_mirror_free(base);
    vtfix_close(registry);
}
