/* A mirror's life, and what every call on it begins and ends with. */
#include "lib/device/profile.h"
#include "lib/mirror/addresses.h"

enum {
    /* Below this a graph is not worth asking the driver how much memory is free. */
    FIRST_LIMIT = 128 << 20
};

static vtfix_status take_bindings(vtfix_mirror *mirror)
{
    vt_regions *inverse = &mirror->inverse_bindings;
    for (size_t i = 0; i < mirror->held.options.binding_count; i++) {
        const vtfix_binding *binding = &mirror->held.options.bindings[i];
        const struct vt_region region = {(uint64_t)binding->host, binding->bytes,
                                         (uint64_t)binding->device};
        if (!region.host || !region.device || region.bytes > ~region.host)
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "binding %zu has a NULL address, or a size that overflows", i);
        VT_TRY(VT_PUSH(&mirror->held.given_bindings, region));
        VT_TRY(VT_PUSH(inverse, ((struct vt_region){region.device, region.bytes, region.host})));
    }
    VT_TRY(VT_APPEND(&mirror->held.bindings, &mirror->held.given_bindings));
    /* Bindings may share device bytes. */
    vt_keep_furthest(inverse);
    return vt_sort_regions(&mirror->held.bindings, "two bindings");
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
    if (options.base && !options.base->held.kind->send)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the base mirror was loaded from an image, so no host pointer leads into "
                       "it; bind what you need of it");
    if (options.base && options.base->held.registry != mirror->held.registry)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the base mirror belongs to another registry");
    mirror->held.options = options;
    if (options.base) {
        vtfix_mirror *base = (vtfix_mirror *)options.base;
        base->references++;
        pthread_mutex_lock(&base->uppers_lock);
        mirror->next_upper = base->first_upper;
        base->first_upper = mirror;
        pthread_mutex_unlock(&base->uppers_lock);
    }
    return take_bindings(mirror);
}

/* The user's allocator may draw on memory that it took from the device earlier. If the driver does
 * not answer, allocating will tell why. */
static size_t measure_limit(const struct vt_resolver *resolver)
{
    const vtfix_mirror *mirror = ((const struct vt_graph *)resolver)->mirror;
    struct vt_device *device = vt_registry_device(mirror->held.registry);
    struct vt_scope scope;
    size_t free_bytes = 0;
    size_t total = 0;
    if (VT_CALL(device, enter, true, &scope) ||
        vt_leave(mirror->held.registry, &scope, VT_CALL(device, measure, &free_bytes, &total)))
        return VT_MAX_BYTES - 1;
    return VT_MIN(mirror->held.options.allocate ? total : free_bytes + mirror->held.heap.bytes,
                  VT_MAX_BYTES - 1);
}

struct vt_graph vt_graph_of(const vtfix_mirror *mirror)
{
    const vtfix_mirror_options *options = &mirror->held.options;
    const vt_blocks *runs = &mirror->held.index.blocks.loaded;
    struct vt_graph graph = {.resolver = vt_registry_resolver(mirror->held.registry),
                             .scratch = vt_registry_scratch(mirror->held.registry),
                             .roots = mirror->held.roots.items,
                             .root_count = mirror->held.roots.count,
                             .seeds = runs->items,
                             .seed_count = mirror->held.kind->holds_all ? runs->count : 0,
                             .known = &mirror->held.index,
                             .splits_seeds = mirror->held.kind->holds_all,
                             .clip =
                                 options->binding_count || options->base ? vt_clip_to_send : NULL,
                             .is_clear = vt_is_inside,
                             .mirror = mirror};
    graph.resolver.serves_mirror = true;
    graph.resolver.context = options->context;
    graph.resolver.measure = options->byte_limit ? NULL : measure_limit;
    graph.resolver.byte_limit =
        VT_MIN(options->byte_limit ? options->byte_limit : mirror->held.heap.bytes + FIRST_LIMIT,
               VT_MAX_BYTES - 1);
    return graph;
}

struct vt_graph vt_graph_from(const vtfix_mirror *mirror, const vt_blocks *seeds)
{
    struct vt_graph graph = vt_graph_of(mirror);
    graph.root_count = 0;
    graph.seeds = seeds->items;
    graph.seed_count = seeds->count;
    graph.clip = graph.clip ? vt_clip_unless_own : NULL;
    return graph;
}

vtfix_status vt_survey_into(struct vt_operation *operation, struct vt_graph *graph,
                            struct vt_survey *survey)
{
    vt_survey_free(survey);
    vt_range_begin("vtfix walk");
    const vtfix_status status = vt_survey(graph, &operation->workers, survey);
    vt_range_end();
    return status ? status : vt_set_load(&survey->index.blocks, &survey->blocks);
}

void vt_note_met(vtfix_mirror *mirror, unsigned met)
{
    mirror->met |= met & ~(unsigned)VT_MET_PRUNED;
    if (mirror->met & VT_MET_BORROWED)
        vt_heap_keep_gaps(&mirror->held.heap);
}

bool vt_is_base(const vtfix_mirror *mirror)
{
    return mirror->references > 1;
}

void vt_mirror_hold(const vtfix_mirror *mirror)
{
    for (; mirror; mirror = mirror->held.options.base)
        pthread_rwlock_rdlock((pthread_rwlock_t *)&mirror->lock);
}

void vt_mirror_let_go(const vtfix_mirror *mirror)
{
    for (; mirror; mirror = mirror->held.options.base)
        pthread_rwlock_unlock((pthread_rwlock_t *)&mirror->lock);
}

vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope)
{
    if (!mirror)
        return VT_FAIL_NULL("the mirror");
    if (!mirror->held.kind->send)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "this mirror was loaded from an image, and has no originals; to read it on "
                       "the host, save it and load that on the cpu back end");
    VT_TRY(vt_enter(mirror->held.registry, scope));
    vt_mirror_hold(mirror);
    return VTFIX_OK;
}

vtfix_status vt_mirror_leave(const vtfix_mirror *mirror, const struct vt_scope *scope,
                             vtfix_status status)
{
    vt_mirror_let_go(mirror);
    return vt_leave(mirror->held.registry, scope, status);
}

static void pack(vtfix_mirror *mirror)
{
    for (size_t i = 0; i < VT_MIRROR_SETS; i++)
        vt_set_pack(vt_set_of(mirror, i));
    vt_pack_records(&mirror->held.index);
    vt_heap_pack(&mirror->held.heap);
    mirror->is_counted = false;
}

/* Ends a call, once the index is as it will stay. */
static void tidy(struct vt_operation *operation, bool succeeded)
{
    vtfix_mirror *mirror = operation->mirror;
    struct vt_heap *heap = &mirror->held.heap;
    if (succeeded && heap->is_clearing) /* the call has waited for what it sent after that */
        heap->is_clearing = false;
    if (succeeded && !operation->keeps_route && (operation->edits.count || operation->packs))
        vt_drop_route(mirror);
    for (size_t i = 0; operation->edits.count && i < VT_MIRROR_SETS; i++)
        vt_set_tidy(vt_set_of(mirror, i));
    if (heap->taken.capacity || heap->released.capacity || heap->reclaimed.capacity)
        vt_heap_settle(heap, succeeded);
    if (succeeded && operation->packs)
        pack(mirror);
    if (succeeded && operation->releases)
        mirror->garbage =
            (struct vt_garbage){mirror->garbage.may_exist, heap->bytes - heap->free_bytes,
                                mirror->held.index.records.count + mirror->held.orphans.count, 0};
}

vtfix_status vt_operate(const vtfix_mirror *mirror, vt_operation_task task, const void *context)
{
    struct vt_operation operation = {.mirror = (vtfix_mirror *)mirror,
                                     .graph = vt_graph_of(mirror)};
    const size_t record_count = mirror->held.index.records.count;
    operation.index = &operation.mirror->held.index;
    if (mirror->held.kind->holds_all) {
        operation.graph.clip = vt_clip_held;
        operation.graph.is_clear = NULL;
    }
    vt_pool_workers(vt_registry_pool(mirror->held.registry), &operation.workers);
    /* Earlier work may still be using the copy, or writing originals that are pinned or managed. */
    vtfix_status status =
        VT_CALL(vt_registry_device(mirror->held.registry), wait, mirror->held.options.stream);
    if (!status)
        status = task(&operation, context);
    vt_workers_dismiss(&operation.workers);
    if (status) {
        vt_undo(&operation.edits);
        operation.mirror->held.index.records.count = record_count;
    }
    tidy(&operation, !status);
    VT_RELEASE(&operation.edits);
    VT_RELEASE(&operation.moves);
    VT_RELEASE(&operation.patches);
    VT_RELEASE(&operation.cuts);
    vt_survey_free(&operation.survey);
    return status;
}

static vtfix_status build_entered(vtfix_mirror *mirror, const vtfix_mirror_options *options,
                                  vt_operation_task build, const void *context)
{
    struct vt_scope scope;
    VT_TRY(take_options(mirror, options));
    VT_TRY(vt_enter(mirror->held.registry, &scope));
    vt_mirror_hold(mirror);
    return vt_mirror_leave(mirror, &scope, vt_operate(mirror, build, context));
}

vtfix_status vt_mirror_make(vtfix_mirror **mirror, vtfix_registry *registry,
                            const struct vt_mirror_kind *kind, const vtfix_mirror_options *options,
                            vt_operation_task build, const void *context)
{
    if (!mirror)
        return VT_FAIL_NULL("the place for the mirror");
    *mirror = NULL;
    VT_TRY(vt_check_registry(registry));
    vtfix_mirror *made = calloc(1, sizeof *made);
    if (!made)
        return VT_FAIL_MEMORY();
    struct vt_holdings *held = &made->held;
    made->references = 1;
    made->walks_to_route = 2;
    made->route_patience = 1;
    *held = (struct vt_holdings){.registry = vt_registry_hold(registry),
                                 .kind = kind,
                                 .index.types = vt_registry_types(registry),
                                 .heap = {.registry = registry,
                                          .options = &held->options,
                                          .blocks = &held->index.blocks,
                                          .orphans = &held->orphans}};
    pthread_rwlock_init(&made->lock, NULL);
    pthread_mutex_init(&made->uppers_lock, NULL);
    const vtfix_status status = build_entered(made, options, build, context);
    if (status)
        vtfix_mirror_free(made);
    else
        *mirror = made;
    return status;
}

static void leave_base(vtfix_mirror *mirror, vtfix_mirror *base)
{
    pthread_mutex_lock(&base->uppers_lock);
    vtfix_mirror **link = &base->first_upper;
    while (*link != mirror)
        link = &(*link)->next_upper;
    *link = mirror->next_upper;
    pthread_mutex_unlock(&base->uppers_lock);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as mirrors lie on one another */
void vtfix_mirror_free(vtfix_mirror *mirror)
{
    struct vt_scope scope;
    if (!mirror || --mirror->references)
        return;
    vtfix_registry *registry = mirror->held.registry;
    vtfix_mirror *base = (vtfix_mirror *)mirror->held.options.base;
    const bool entered = vt_enter_to_free(registry, &scope);
    /* A base frees its memory in its own stream, which knows nothing of this one's kernels. */
    if (entered && base && base->held.options.stream &&
        base->held.options.stream != mirror->held.options.stream)
        (void)VT_CALL(vt_registry_device(registry), wait, mirror->held.options.stream);
    /* A forked child collects nothing, and may have inherited the lock held. */
    if (base && vt_check_registry(registry) == VTFIX_OK)
        leave_base(mirror, base);
    if (mirror->held.kind->free)
        mirror->held.kind->free(mirror, entered);
    vt_route_free(mirror, entered);
    vt_heap_free(&mirror->held.heap, entered);
    if (entered)
        vt_leave(registry, &scope, VTFIX_OK);
    vt_index_free(&mirror->held.index);
    for (size_t i = 0; i < VT_MIRROR_SETS; i++)
        vt_set_free(vt_set_of(mirror, i));
    VT_RELEASE(&mirror->held.stretches);
    VT_RELEASE(&mirror->held.roots);
    VT_RELEASE(&mirror->held.given_bindings);
    VT_RELEASE(&mirror->held.bindings);
    VT_RELEASE(&mirror->inverse_bindings);
    VT_RELEASE(&mirror->stocks);
    VT_RELEASE(&mirror->groups);
    free(mirror);
    vtfix_mirror_free(base);
    vtfix_close(registry);
}
