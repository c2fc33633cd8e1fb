/* Follows the pointers that the host has changed. A walk starts at the reshaped stops, and ends at
 * whatever is known to be alive. All that it finds is born, and all that was lost has died. A block
 * may do both, and then keeps its room.
 *
 * A shared block that has died may still be reached from a stop that has not changed. So the
 * route's values are searched for it, and the walk is done again, from those stops too. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/route.h"

enum {
    LOOK_AHEAD = 8,
    FILTER_BITS = 16,
    FILTER_GRAIN = 64,
    BLOCKS_PER_THREAD = 256
};

struct births {
    struct vt_operation *operation;
    struct vt_route *route;
    struct vt_inspection *found;
    vt_blocks seeds;
    vt_regions rooms; /* of the shared blocks that have died */
    uint64_t filter[(1 << FILTER_BITS) / 64];
    atomic_bool lock;
    size_t parts;
    vt_block_list born; /* of the survey's */
    vt_blocks dead;
    vt_edits index_edits;
};

static bool is_alive(const struct vt_route *route, const struct vt_index *index,
                     const struct vt_block *block)
{
    return route->states.items[vt_first_stop(vt_note_of(route, index, block))] <= VT_RESHAPED;
}

/* Whether the pointer suits that block is asked when its stop is read. */
static vtfix_status clip_alive(const struct vt_graph *graph, const struct vt_slot *slot,
                               struct vt_target *target)
{
    const struct vt_block *block = vt_set_find(&graph->known->blocks, target->host);
    if (!block || !is_alive(graph->mirror->route, graph->known, block))
        return vt_clip_outside(graph, slot, target);
    target->bytes = 0;
    return VTFIX_OK;
}

/* For a stop whose outline is as it was, so that its children stay its own. */
static vtfix_status reshape(struct births *births, size_t leg, uint32_t stop)
{
    const struct vt_route *route = births->route;
    if (route->states.items[stop] == VT_RESHAPED)
        return VTFIX_OK;
    if (route->states.items[stop] == VT_UNCHANGED)
        vt_count_changes(&route->legs.items[leg], route->stops.items[stop], 1);
    route->states.items[stop] = VT_RESHAPED;
    return VT_PUSH(&births->found->reshaped, stop);
}

static vtfix_status survey_births(struct births *births)
{
    struct vt_operation *operation = births->operation;
    const vt_numbers *reshaped = &births->found->reshaped;
    if (reshaped->count > vt_most_changes(births->route))
        return VT_GIVE_UP;
    VT_TRY(VT_RESERVE(&births->seeds, births->seeds.count = reshaped->count));
    for (size_t i = 0; i < reshaped->count; i++)
        births->seeds.items[i] = vt_stop_objects(births->route->stops.items[reshaped->items[i]]);
    VT_SORT(&births->seeds);
    struct vt_graph graph = vt_graph_from(operation->mirror, &births->seeds);
    graph.clip = clip_alive;
    graph.is_clear = NULL;
    VT_TRY(vt_survey_into(operation, &graph, &operation->survey));
    return operation->survey.index.layers || (operation->survey.met & VT_MET_CALLBACKS) ? VT_GIVE_UP
                                                                                        : VTFIX_OK;
}

/* Whether the walk has found just what was lost, so that all pointers to it are still good. */
static bool is_found_again(const struct births *births, const struct vt_loss *loss)
{
    const struct vt_index *reached = &births->operation->survey.index;
    const struct vt_block *block = vt_set_find(&reached->blocks, loss->block.host);
    return block && block->host == loss->block.host && block->bytes == loss->block.bytes &&
           block->type == loss->block.type && !(loss->note & (VT_NOTE_STRING | VT_NOTE_MIXED)) &&
           births->route->states.items[vt_first_stop(&loss->note)] == VT_LOST &&
           vt_suits(reached->types, block, vt_device(&loss->block));
}

static vtfix_status list_shared_rooms(struct births *births)
{
    for (size_t i = 0; i < births->found->losses.count; i++) {
        const struct vt_loss *loss = &births->found->losses.items[i];
        const bool is_replaced =
            births->route->states.items[vt_first_stop(&loss->note)] == VT_REPLACED;
        if (!(is_replaced || (loss->note & VT_NOTE_SHARED)) || is_found_again(births, loss))
            continue;
        const struct vt_region room = {vt_device(&loss->block), loss->block.bytes, 0};
        VT_TRY(VT_PUSH(&births->rooms, room));
        for (uint64_t grain = room.host / FILTER_GRAIN;
             grain <= (room.host + room.bytes - 1) / FILTER_GRAIN; grain++)
            births->filter[vt_home(grain, FILTER_BITS) / 64] |= UINT64_C(1)
                                                                << vt_home(grain, FILTER_BITS) % 64;
    }
    VT_SORT(&births->rooms);
    return VTFIX_OK;
}

/* A length that looks like such a pointer only costs its stop a second reading. */
static vtfix_status find_referrers(void *context, size_t leg)
{
    struct births *births = context;
    const struct vt_route *route = births->route;
    const struct vt_stop_places *places = route->places.items;
    const size_t end = vt_leg_end(route, leg);
    const size_t last = end < route->stops.count ? places[end].first_value : route->values.count;
    uint32_t stop = (uint32_t)route->legs.items[leg].first;
    for (size_t i = places[stop].first_value; i < last; i++) {
        const uint64_t value = route->values.items[i];
        const uint32_t bit = vt_home(value / FILTER_GRAIN, FILTER_BITS);
        if (!(births->filter[bit / 64] >> bit % 64 & 1) ||
            !vt_find_region(births->rooms.items, births->rooms.count, value, 1))
            continue;
        while (stop + 1 < end && places[stop + 1].first_value <= i)
            stop++;
        if (route->states.items[stop] > VT_CHANGED)
            continue;
        vt_lock(&births->lock);
        const vtfix_status status = reshape(births, leg, stop);
        vt_unlock(&births->lock);
        VT_TRY(status);
    }
    return VTFIX_OK;
}

static vtfix_status survey_all_births(struct births *births)
{
    const struct vt_route *route = births->route;
    struct vt_inspection *found = births->found;
    for (size_t i = 0; i < found->loose.count; i++)
        VT_TRY(reshape(births, VT_COUNT_UP_TO(&route->legs, found->loose.items[i]) - 1,
                       found->loose.items[i]));
    /* What a later walk finds may change what became of a block, so all are looked at again. */
    for (size_t seeds = SIZE_MAX; seeds != found->reshaped.count;) {
        seeds = found->reshaped.count;
        births->rooms.count = 0;
        VT_TRY(survey_births(births));
        VT_TRY(list_shared_rooms(births));
        VT_TRY(vt_workers_run(&births->operation->workers,
                              births->rooms.count ? route->legs.count : 0, find_referrers, births));
    }
    return VTFIX_OK;
}

static const struct vt_block *part_start(const struct births *births, size_t part)
{
    const vt_blocks *reached = &births->operation->survey.index.blocks.loaded;
    return reached->items + reached->count * part / births->parts;
}

static bool is_seed(const struct births *births, const struct vt_block *block)
{
    const size_t after = VT_COUNT_UP_TO(&births->seeds, block->host);
    return after && births->seeds.items[after - 1].host == block->host &&
           births->seeds.items[after - 1].bits == block->bits;
}

/* The survey has the seeds too. Anything else may lie only where the dead did. */
static vtfix_status check_places(void *context, size_t part)
{
    const struct births *births = context;
    const struct vt_index *index = &births->operation->mirror->held.index;
    const struct vt_block *const end = part_start(births, part + 1);
    struct vt_cursor cursor;
    for (struct vt_block *block = (struct vt_block *)part_start(births, part); block != end;
         block++) {
        block->has_record = is_seed(births, block);
        if (block->has_record)
            continue;
        if (end - block > LOOK_AHEAD)
            vt_set_prefetch(&index->blocks, block[LOOK_AHEAD].host);
        block->overlaps_nothing = true;
        VT_EACH_BLOCK (old, &cursor, &index->blocks, block->host, vt_end(block)) {
            if (is_alive(births->route, index, old))
                return VT_GIVE_UP;
            block->overlaps_nothing = false;
        }
    }
    return VTFIX_OK;
}

static vtfix_status bury(struct births *births)
{
    const struct vt_route *route = births->route;
    for (size_t i = 0; i < births->dead.count; i++) {
        const struct vt_loss *loss = &births->found->losses.items[i];
        if (i + LOOK_AHEAD < births->dead.count) {
            const struct vt_cursor *soon = &loss[LOOK_AHEAD].cursor;
            __builtin_prefetch(soon->set->leaves.items[soon->leaf].blocks + soon->at, 1);
            __builtin_prefetch(&route->states.items[vt_first_stop(&loss[LOOK_AHEAD].note)], 1);
        }
        VT_TRY(vt_set_remove(&loss->cursor, &births->index_edits));
        size_t stop = vt_first_stop(&loss->note);
        for (size_t bytes = 0; bytes < loss->block.bytes; stop++) {
            bytes += loss->block.single ? loss->block.bytes : route->stops.items[stop].bytes;
            route->states.items[stop] = VT_GONE;
        }
    }
    return VTFIX_OK;
}

static vtfix_status enter_born(struct births *births)
{
    struct vt_operation *operation = births->operation;
    struct vt_route *route = births->route;
    struct vt_index *index = &operation->mirror->held.index;
    for (size_t i = 0; i < births->born.count; i++) {
        struct vt_block block = *births->born.items[i];
        if (i + LOOK_AHEAD < births->born.count)
            vt_set_prefetch(&index->blocks, births->born.items[i + LOOK_AHEAD]->host);
        VT_TRY(vt_add_records(index, &block, NULL));
        VT_TRY(vt_set_add(&index->blocks, &block, &births->index_edits));
    }
    while (route->notes.count < index->records.count)
        VT_TRY(VT_PUSH(&route->notes, 0));
    for (size_t i = 0; i < births->found->losses.count; i++) {
        const struct vt_loss *loss = &births->found->losses.items[i];
        const struct vt_block *heir =
            loss->note & VT_NOTE_SHARED ? vt_set_find(&index->blocks, loss->block.host) : NULL;
        if (heir)
            *vt_note_of(route, index, heir) |= VT_NOTE_SHARED;
    }
    return VTFIX_OK;
}

/* The two touch different things, and each waits mostly for memory. */
static vtfix_status edit(void *context, size_t part)
{
    struct births *births = context;
    if (part == 0)
        return vt_settle_rooms(births->operation, &births->dead);
    VT_TRY(bury(births));
    return enter_born(births);
}

static vtfix_status edit_both(struct births *births)
{
    struct vt_operation *operation = births->operation;
    vtfix_status status = operation->releases ? vt_workers_run(&operation->workers, 2, edit, births)
                                              : edit(births, 0);
    if (!status && !operation->releases)
        status = edit(births, 1);
    if (status || (status = VT_APPEND(&operation->edits, &births->index_edits)))
        vt_undo(&births->index_edits);
    return status;
}

static vtfix_status note_owner(struct vt_edge_finder *finder, const struct vt_edge *edge)
{
    const struct vt_operation *operation = finder->operation;
    if (edge->owner &&
        !(*vt_note_of(operation->mirror->route, operation->index, edge->block) & VT_NOTE_CLAIMED))
        vt_set_owner(edge->block, edge->owner);
    return VTFIX_OK;
}

/* Before any other pointer can claim what has an owner. */
static vtfix_status note_owners(void *context, size_t part)
{
    const struct births *births = context;
    const struct vt_block *const end = part_start(births, part + 1);
    struct vt_edge_finder finder;
    vt_edge_finder_init(&finder, births->operation, note_owner);
    for (const struct vt_block *block = part_start(births, part); block != end; block++)
        if (vt_has_flags(births->operation->index->types, block, VT_TYPE_OWNS))
            VT_TRY(vt_each_edge(&finder, block));
    return VTFIX_OK;
}

static vtfix_status follow_births(struct births *births)
{
    struct vt_operation *operation = births->operation;
    vtfix_mirror *mirror = operation->mirror;
    struct vt_survey *survey = &operation->survey;
    struct vt_inspection *found = births->found;
    VT_SORT(&found->losses);
    for (size_t i = 0; i < found->losses.count; i++)
        VT_TRY(VT_PUSH(&births->dead, found->losses.items[i].block));
    VT_TRY(survey_all_births(births));
    const vt_blocks *reached = &survey->index.blocks.loaded;
    births->parts = VT_MIN(reached->count / BLOCKS_PER_THREAD + 1, (size_t)VT_MOST_PARTS);
    VT_TRY(vt_workers_run(&operation->workers, births->parts, check_places, births));
    for (size_t i = 0; i < reached->count; i++)
        VT_TRY(reached->items[i].has_record ? VTFIX_OK
                                            : VT_PUSH(&births->born, &reached->items[i]));
    vt_note_met(mirror, survey->met);

    operation->index = &survey->index;
    VT_TRY(vt_place_born(operation, &births->born));
    VT_TRY(edit_both(births));
    operation->index = &mirror->held.index;
    VT_TRY(operation->edits.count ? vt_outdate_contents(mirror) : VTFIX_OK);
    if (survey->met & VT_MET_UNIQUE)
        VT_TRY(vt_workers_run(&operation->workers, births->parts, note_owners, births));
    /* The encoder would take what the survey lacks for dead. */
    vt_set_free(&survey->index.blocks);
    return vt_extend_route(operation, &found->reshaped, births->born.count);
}

vtfix_status vt_follow_births(struct vt_operation *operation, struct vt_inspection *found)
{
    struct births births = {
        .operation = operation, .route = operation->mirror->route, .found = found};
    const vtfix_status status = found->reshaped.count || found->losses.count
                                    ? follow_births(&births)
                                    : vt_settle_rooms(operation, &births.dead);
    VT_RELEASE(&births.seeds);
    VT_RELEASE(&births.rooms);
    VT_RELEASE(&births.born);
    VT_RELEASE(&births.dead);
    VT_RELEASE(&births.index_edits);
    return status;
}
