/* The calls that send originals, or take them out of a mirror. Each walks, finds places, and only
 * then sends, so an error changes nothing. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/links.h"

struct roots {
    const vtfix_root *items; /* NULL keeps the mirror's */
    size_t count;
};

static vtfix_status refuse_arena(const vtfix_mirror *mirror)
{
    return mirror->arena ? VT_FAIL(VTFIX_ERROR_ARGUMENT,
                                   "an arena's mirror holds all that the arena does; allocate or "
                                   "drop objects there, and sync the whole mirror with no roots")
                         : VTFIX_OK;
}

/* The last checks of a call that may release room. */
static vtfix_status prepare_to_commit(const struct vt_operation *operation)
{
    vtfix_mirror *mirror = operation->mirror;
    if (mirror->references > 1 && mirror->heap.released.count)
        return VT_FAIL(
            VTFIX_ERROR_ARGUMENT,
            "this would release or move the bytes at %p, and another mirror lies on this "
            "one and may point there; free that first",
            (void *)mirror->heap.released.items->host);
    return mirror->is_counted && !operation->grows ? VTFIX_OK : vt_outdate_contents(mirror);
}

static vtfix_status survey_to_send(struct vt_operation *operation, bool makes_room)
{
    operation->graph.fenced = !makes_room;
    VT_TRY(vt_operation_survey(operation));
    if (makes_room && ((operation->survey.met | operation->mirror->met) & VT_MET_BORROWED))
        vt_heap_keep_gaps(&operation->mirror->heap);
    return VTFIX_OK;
}

static vtfix_status send_graph(struct vt_operation *operation, bool is_new)
{
    vtfix_mirror *mirror = operation->mirror;
    struct vt_survey *survey = &operation->survey;
    VT_TRY(survey_to_send(operation, is_new || operation->grows));
    if (is_new) {
        mirror->contents.peak_host_bytes = survey->peak_bytes;
        VT_TRY(vt_lay_out(operation));
        operation->index = &survey->index;
        VT_TRY(vt_set_load(&survey->index.blocks, &survey->blocks));
    } else {
        VT_TRY(vt_place_all(operation));
    }
    VT_TRY(prepare_to_commit(operation));
    VT_TRY(vt_encode(operation, is_new));
    const struct vt_index old = mirror->index;
    mirror->index = survey->index;
    survey->index = old;
    return VTFIX_OK;
}

static vtfix_status send_from(struct vt_operation *operation, const struct roots *roots,
                              bool is_new)
{
    vtfix_mirror *mirror = operation->mirror;
    if (roots->count && !roots->items)
        return VT_FAIL_NULL("the array of roots");
    if (roots->items) {
        VT_TRY(VT_RESERVE(&mirror->roots, VT_MAX(roots->count, mirror->roots.count)));
        operation->graph.roots = roots->items;
        operation->graph.root_count = roots->count;
    }
    VT_TRY(send_graph(operation, is_new));
    if (roots->items)
        memcpy(mirror->roots.items, roots->items,
               (mirror->roots.count = roots->count) * sizeof *roots->items);
    if (vt_registry_audits(mirror->registry))
        vt_audit_hook(mirror->registry, NULL, mirror);
    return VTFIX_OK;
}

static vtfix_status build(struct vt_operation *operation, const void *roots)
{
    return send_from(operation, roots, true);
}

static vtfix_status update_all(struct vt_operation *operation, const void *unused)
{
    return operation->mirror->arena ? vt_send_arena(operation, unused)
                                    : send_from(operation, &(const struct roots){NULL, 0}, false);
}

static vtfix_status sync_all(struct vt_operation *operation, const void *roots)
{
    const struct roots *given = roots;
    if (operation->mirror->arena && !given->items && !given->count)
        return vt_sync_arena(operation);
    VT_TRY(refuse_arena(operation->mirror));
    operation->grows = true;
    return send_from(operation, roots, false);
}

vtfix_status vtfix_mirror_new_roots(vtfix_mirror **mirror, vtfix_registry *registry,
                                    const vtfix_root *roots, size_t root_count,
                                    const vtfix_mirror_options *options)
{
    return vt_mirror_make(mirror, registry, options, build,
                          &(const struct roots){roots, root_count});
}

vtfix_status vtfix_mirror_new(vtfix_mirror **mirror, vtfix_registry *registry, const void *objects,
                              vtfix_run run, const vtfix_mirror_options *options)
{
    return vtfix_mirror_new_roots(mirror, registry, &(const vtfix_root){objects, run}, 1, options);
}

vtfix_status vtfix_mirror_update(vtfix_mirror *mirror)
{
    return vt_operate(mirror, update_all, NULL);
}

vtfix_status vtfix_mirror_sync(vtfix_mirror *mirror, const vtfix_root *roots, size_t root_count)
{
    return vt_operate(mirror, sync_all, &(const struct roots){roots, root_count});
}

/* ---- Chosen objects. There is no audit, since that reads every original. ---- */

/* Most pointers lead to the start of a block of their type, or of one whose table is where theirs
 * is. */
static bool is_plainly(const struct vt_types *types, const struct vt_block *block,
                       const struct vt_target *target)
{
    return block->host == target->host && block->type &&
           (target->type->size ? block->type == target->type->id
                               : vt_type_by_id(types, block->type)->first_dispatch ==
                                     target->type->first_dispatch);
}

/* Vectors whose owners were not chosen, and in whose memory another pointer now owns something, or
 * finds another type. So they have been freed, or handed over. */
struct abandoned {
    atomic_bool lock;
    VT_VECTOR(uint64_t) starts;
};

static vtfix_status note_abandoned(struct abandoned *abandoned, const struct vt_block *block)
{
    vt_lock(&abandoned->lock);
    const vtfix_status status = VT_PUSH(&abandoned->starts, block->host);
    vt_unlock(&abandoned->lock);
    return status;
}

/* The walk stops at what is live, but for arrays that their owners bring along. */
static vtfix_status clip_live(const struct vt_graph *graph, const struct vt_slot *slot,
                              struct vt_target *target)
{
    const struct vt_index *index = graph->known;
    VT_TRY(vt_clip_outside(graph, slot, target));
    const struct vt_block *block = target->bytes ? vt_set_find(&index->blocks, target->host) : NULL;
    if (!block || block->state != VT_LIVE)
        return VTFIX_OK;
    const bool one = slot->length_kind == VTFIX_LENGTH_ONE;
    uint64_t least = vt_least_bytes(target);
    if (slot->length_kind == VTFIX_LENGTH_STRING)
        least = strnlen((const char *)target->host, vt_end(block) - target->host) + 1;
    const uint64_t live = target->host + least <= vt_end(block)
                              ? least
                              : vt_set_covers(&index->blocks, target->host, least, VT_LIVE);
    const bool fits = !target->type || is_plainly(index->types, block, target) ||
                      vt_fits(index, target->type, target->host);
    if (vt_is_owned_array(block) &&
        ((slot->flags & VTFIX_POINTER_UNIQUE) ||
         (!fits && (block->type || (slot->flags & VTFIX_POINTER_SHARED)))))
        return note_abandoned(graph->clip_context, block);
    /* A program may build objects in a vector of bytes. */
    if (!fits)
        return vt_is_owned_array(block) ? VTFIX_OK : vt_fail_misfit(target->type, target->host);
    if ((slot->flags & VTFIX_POINTER_UNIQUE) && !one && !graph->mirror->arena)
        return VTFIX_OK;
    if (live == least) {
        target->bytes = 0;
    } else if (graph->fenced && !one && slot->length_kind != VTFIX_LENGTH_STRING) {
        /* An array that has grown back into its room keeps the elements that the device has. */
        VT_TRY(vt_check_fence(graph, target->host, target->bytes));
        const uint64_t kept = live - live % slot->element_size;
        target->host += kept;
        target->bytes -= kept;
    }
    return VTFIX_OK;
}

static vtfix_status add_seed(void *context, const struct vt_item *item)
{
    const struct vt_block seed = {
        .host = item->host, .bytes = item->bytes, .type = item->type->id, .single = item->single};
    return VT_PUSH((vt_blocks *)context, seed);
}

/* Elements whose owner is chosen too are sent as it has them now, since these may be gone. */
static void drop_owned_seeds(const struct vt_index *index, vt_blocks *seeds)
{
    const size_t count = seeds->count;
    seeds->count = 0;
    for (size_t i = 0; i < count; i++)
        if (vt_set_find(&index->blocks, seeds->items[i].host)->state == seeds->items[i].state)
            seeds->items[seeds->count++] = seeds->items[i];
}

/* Abandoned vectors are added to `blocks` and made dormant, and then the walk is done again. */
static vtfix_status survey_chosen(struct vt_operation *operation, vt_blocks *blocks)
{
    struct abandoned *abandoned = operation->graph.clip_context;
    VT_TRY(survey_to_send(operation, operation->grows));
    while (abandoned->starts.count) {
        struct vt_cursor cursor;
        while (abandoned->starts.count) {
            const struct vt_block *block =
                vt_set_seek(&operation->index->blocks,
                            abandoned->starts.items[--abandoned->starts.count], &cursor);
            if (block->state != VT_LIVE)
                continue;
            VT_TRY(VT_PUSH(blocks, *block));
            VT_TRY(vt_set_change_state(&cursor, VT_DORMANT, &operation->edits));
        }
        VT_TRY(vt_add_owned(operation, blocks, true));
        vt_survey_free(&operation->survey);
        operation->survey = (struct vt_survey){0};
        VT_TRY(survey_to_send(operation, operation->grows));
    }
    return VTFIX_OK;
}

/* An owner may have freed its old array, and something new may lie there. So those arrays are
 * dormant while the walk runs, and a sync releases those that it does not meet again. */
static vtfix_status send_chosen(struct vt_operation *operation, const struct vt_choice *choice,
                                vt_blocks *blocks, vt_blocks *seeds)
{
    struct vt_graph *graph = &operation->graph;
    bool has_new = false;
    VT_TRY(vt_choose(operation->mirror, choice, seeds, operation->grows ? &has_new : NULL));
    const size_t chosen_count = seeds->count;
    for (size_t i = 0; i < chosen_count && (operation->mirror->met & VT_MET_UNIQUE); i++)
        VT_TRY(VT_PUSH(blocks, seeds->items[i]));
    VT_TRY(vt_add_owned(operation, blocks, true));
    if (blocks->count > chosen_count)
        drop_owned_seeds(operation->index, seeds);
    /* Not the nested objects that stick out: they are what this memory held before. */
    for (size_t i = 0, count = seeds->count; i < count; i++)
        VT_TRY(vt_each_nested_item(operation->index, seeds->items[i].host, vt_end(&seeds->items[i]),
                                   add_seed, seeds));
    graph->root_count = 0;
    graph->seeds = seeds->items;
    graph->seed_count = seeds->count;
    graph->splits_seeds = false;
    graph->clip = clip_live;
    graph->is_clear = NULL;
    VT_TRY(survey_chosen(operation, blocks));
    VT_TRY(VT_MAKE_ROOM(&operation->edits, operation->ranked_count));
    VT_TRY(vt_place_some(operation));
    const size_t owned_end = blocks->count;
    /* What was chosen and is new must have been reached. */
    if (has_new)
        VT_TRY(vt_choose(operation->mirror, choice, blocks, NULL));
    for (size_t i = chosen_count; i < owned_end && operation->grows; i++)
        VT_TRY(vt_release_bytes(operation, blocks->items[i].host, vt_end(&blocks->items[i]),
                                VT_DORMANT));
    VT_TRY(prepare_to_commit(operation));
    return vt_encode(operation, false);
}

static vtfix_status update_chosen(struct vt_operation *operation, const void *choice)
{
    vt_blocks blocks = {0};
    vt_blocks seeds = {0};
    struct abandoned abandoned = {0};
    operation->graph.clip_context = &abandoned;
    const vtfix_status status = send_chosen(operation, choice, &blocks, &seeds);
    VT_RELEASE(&blocks);
    VT_RELEASE(&seeds);
    VT_RELEASE(&abandoned.starts);
    return status;
}

static vtfix_status sync_chosen(struct vt_operation *operation, const void *choice)
{
    VT_TRY(refuse_arena(operation->mirror));
    operation->grows = true;
    return update_chosen(operation, choice);
}

static vtfix_status remove_chosen(struct vt_operation *operation, const void *choice)
{
    vt_blocks blocks = {0};
    VT_TRY(refuse_arena(operation->mirror));
    operation->grows = true;
    vtfix_status status = vt_choose(operation->mirror, choice, &blocks, NULL);
    if (!status)
        status = vt_add_owned(operation, &blocks, false);
    if (!status)
        status = VT_MAKE_ROOM(&operation->edits, blocks.count);
    for (size_t i = 0; i < blocks.count && !status; i++)
        status =
            vt_release_bytes(operation, blocks.items[i].host, vt_end(&blocks.items[i]), VT_LIVE);
    VT_RELEASE(&blocks);
    return status ? status : prepare_to_commit(operation);
}

vtfix_status vtfix_mirror_update_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                        size_t chosen_count)
{
    return vt_operate(mirror, update_chosen, &(const struct vt_choice){chosen, chosen_count});
}

vtfix_status vtfix_mirror_sync_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                      size_t chosen_count)
{
    return vt_operate(mirror, sync_chosen, &(const struct vt_choice){chosen, chosen_count});
}

vtfix_status vtfix_mirror_remove(vtfix_mirror *mirror, const vtfix_range *chosen,
                                 size_t chosen_count)
{
    return vt_operate(mirror, remove_chosen, &(const struct vt_choice){chosen, chosen_count});
}
