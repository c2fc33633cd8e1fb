/* Goes along a route, and gives each stop its state. The threads take the legs in order, and each
 * waits only for the legs that have its stops' parents. No original is read before its parent has
 * shown that it is alive. */
#include "lib/mirror/route.h"

enum {
    LOOK_AHEAD = 24,
    KNOWN_TABLES = 64,
    /* After so many stops in a row have changed, the next few cross with no look at their values.
     */
    STREAK = 24,
    PRESUMED = 512,
    WATCHES_PER_CHANGE = 4,
    LEGS_PER_THREAD = 4,
    SPINS = 256
};

struct tour {
    struct vt_operation *operation;
    struct vt_route *route;
    vtfix_side to;
    struct vt_inspection *found;
    atomic_bool lock;
    atomic_bool gives_up;
    _Alignas(VT_CACHE_LINE) atomic_size_t next_leg;
    atomic_size_t changes;
};

struct inspector {
    struct vt_edge_finder finder;
    struct tour *tour;
    uint32_t stop;
    size_t changes;
    size_t inspected_legs; /* all before this one are */
    struct vt_inspection found;
    struct vt_written_cursor pages;
    struct {
        uint64_t table;
        uint32_t type_and_key;
    } known[KNOWN_TABLES];
};

static vtfix_status keep_child(struct vt_edge_finder *finder, const struct vt_edge *edge)
{
    const struct inspector *inspector = (const struct inspector *)finder;
    const struct vt_route *route = inspector->tour->route;
    if (!vt_can_claim(edge))
        return VTFIX_OK;
    size_t child = vt_first_stop(vt_note_of(route, finder->operation->index, edge->block));
    const struct vt_stop first = route->stops.items[child];
    if (first.parent != inspector->stop || first.key != edge->key)
        return VTFIX_OK;
    for (size_t bytes = 0; bytes < edge->block->bytes; bytes += route->stops.items[child++].bytes)
        route->states.items[child] = VT_KEPT;
    return VTFIX_OK;
}

/* For any state from VT_RESHAPED on. */
static __attribute__((noinline)) vtfix_status note_change(struct inspector *inspector,
                                                          uint32_t number, uint8_t state)
{
    const struct vt_route *route = inspector->tour->route;
    const struct vt_index *index = inspector->tour->operation->index;
    const struct vt_stop stop = route->stops.items[number];
    const struct vt_block objects = vt_stop_objects(stop);
    if (inspector->tour->to == VTFIX_HOST || (state == VT_REPLACED && stop.parent == VT_ROOTS))
        return VT_GIVE_UP;
    route->states.items[number] = state;
    inspector->changes +=
        1 + vt_value_count(&route->outlines.items[stop.type], stop) / WATCHES_PER_CHANGE;
    if (state == VT_RESHAPED) {
        inspector->stop = number;
        VT_TRY(VT_PUSH(&inspector->found.reshaped, number));
        /* A member that something points to may have gone with its alternative. */
        return stop.is_mixed ? VT_GIVE_UP : vt_each_edge(&inspector->finder, &objects);
    }
    struct vt_loss loss;
    loss.block = *vt_set_seek(&index->blocks, stop.host, &loss.cursor);
    loss.note = *vt_note_of(route, index, &loss.block);
    return loss.block.host == stop.host ? VT_PUSH(&inspector->found.losses, loss) : VTFIX_OK;
}

static inline bool has_same_type(struct inspector *inspector, struct vt_stop stop)
{
    const uint64_t table = vt_load((const char *)(uint64_t)stop.host + (size_t)stop.key * VT_WORD);
    const uint32_t wanted = (uint32_t)stop.type << VT_KEY_BITS | stop.key;
    __auto_type known = &inspector->known[stop.type % KNOWN_TABLES];
    if (known->table == table && known->type_and_key == wanted)
        return true;
    const struct vt_entry *entry = NULL;
    if (vt_classify(&inspector->finder.visitor.job, table, &entry) || !entry ||
        entry->type->id != stop.type || entry->dispatch_offset != (size_t)stop.key * VT_WORD)
        return false;
    known->table = table;
    known->type_and_key = wanted;
    return true;
}

static inline bool has_same_values(const struct vt_type *type, struct vt_stop stop,
                                   const union vt_record *record)
{
    if (stop.single)
        return vt_object_checksum(type, (const char *)(uint64_t)stop.host) == record->bytes;
    const uint64_t end = (uint64_t)stop.host + stop.bytes;
    for (uint64_t at = stop.host, next; at < end; at = next, record++) {
        next = type ? at + type->size : VT_MIN((at | (VT_PAGE_BYTES - 1)) + 1, end);
        if (type ? vt_object_checksum(type, (const char *)at) != record->bytes
                 : vt_checksum_of(at, (const char *)at, next - at) != record->page)
            return false;
    }
    return true;
}

static inline bool is_replaced(struct inspector *inspector, struct vt_stop stop)
{
    if (stop.key != VT_NO_KEY)
        return !has_same_type(inspector, stop);
    return stop.is_string &&
           strnlen((const char *)(uint64_t)stop.host, stop.bytes) + 1 != stop.bytes;
}

/* What a leg's inspection has come to. */
struct progress {
    size_t next;
    size_t end;
    size_t presumed; /* of the next stops */
    size_t streak;
    struct vt_leg changed;
};

VT_PREFETCHER void prefetch_lists(const struct vt_route *route, size_t stop, bool compares)
{
    __builtin_prefetch(route->stops.items + stop + 4 * (size_t)LOOK_AHEAD);
    if (compares)
        __builtin_prefetch(route->places.items + stop + 4 * (size_t)LOOK_AHEAD);
    else
        __builtin_prefetch(route->outline_sums.items + stop + 4 * (size_t)LOOK_AHEAD);
}

/* Goes on from a simple stop for as long as the next are of its kind, and fare as it did: they are
 * presumed to have changed, or have not. */
static inline __attribute__((always_inline)) void
pass_alike(struct inspector *inspector, struct progress *progress, bool is_presumed, bool compares)
{
    const struct vt_route route = *inspector->tour->route;
    const struct vt_holdings *held = &inspector->tour->operation->mirror->held;
    const union vt_record *const records = held->index.records.items;
    const struct vt_stop model = route.stops.items[progress->next - 1];
    const struct vt_outline outline = route.outlines.items[model.type];
    const uint64_t table = vt_load((const void *)(uint64_t)model.host);
    const size_t size = model.bytes;
    const size_t end = VT_MIN(
        is_presumed ? VT_MIN(progress->end, progress->next + progress->presumed) : progress->end,
        route.stops.count - VT_MIN(route.stops.count, (size_t)LOOK_AHEAD));
    size_t i = progress->next;
    for (; i < end; i++) {
        const struct vt_stop *stop = &route.stops.items[i];
        const char *const object = (const char *)(uint64_t)stop->host;
        const char *const soon = (const char *)(uint64_t)stop[LOOK_AHEAD].host;
        const struct vt_stop_places *places = &route.places.items[i];
        prefetch_lists(&route, i, compares);
        __builtin_prefetch(soon);
        __builtin_prefetch(soon + size - 1);
        if (compares)
            __builtin_prefetch(&records[places[LOOK_AHEAD].record]);
        if (stop->type != model.type || stop->key != model.key || !stop->single || stop->is_loose ||
            route.states.items[stop->parent] > VT_CHANGED || route.states.items[i] == VT_GONE ||
            vt_load(object) != table ||
            (compares && vt_words_checksum(object, size) != records[places->record].bytes) ||
            (is_presumed ? vt_fold(vt_fixed_sum(&outline, object)) != route.outline_sums.items[i]
                         : route.written.verdict == VT_SOME_WRITTEN &&
                               vt_is_written(&route.written, &held->heap, &inspector->pages,
                                             places->device, size)))
            break;
        route.states.items[i] = is_presumed ? VT_CHANGED : VT_UNCHANGED;
    }
    if (is_presumed) {
        progress->presumed -= i - progress->next;
        vt_count_changes(&progress->changed, model, i - progress->next);
    }
    progress->next = i;
}

static __attribute__((noinline)) VT_FLATTEN void
pass_simple(struct inspector *inspector, struct progress *progress, bool is_guarded)
{
    if (!progress->presumed)
        pass_alike(inspector, progress, false, true);
    else if (is_guarded)
        pass_alike(inspector, progress, true, true);
    else
        pass_alike(inspector, progress, true, false);
}

static inline vtfix_status inspect_stop(struct inspector *inspector, const struct vt_route *route,
                                        struct progress *progress)
{
    const struct vt_holdings *held = &inspector->tour->operation->mirror->held;
    const uint32_t number = (uint32_t)progress->next++;
    const struct vt_stop stop = route->stops.items[number];
    const struct vt_outline *outline = &route->outlines.items[stop.type];
    const struct vt_stop_places *places = &route->places.items[number];
    uint8_t *const state = &route->states.items[number];
    if (*state == VT_GONE)
        return VTFIX_OK;
    if (route->states.items[stop.parent] > VT_CHANGED && *state != VT_KEPT)
        return note_change(inspector, number, VT_LOST);
    if (is_replaced(inspector, stop))
        return note_change(inspector, number, VT_REPLACED);
    if (stop.is_loose)
        VT_TRY(VT_PUSH(&inspector->found.loose, number));

    /* Only the record can say that the host has left such an object alone. */
    const bool is_guarded = inspector->tour->to == VTFIX_HOST && outline->type &&
                            (outline->type->flags & VT_TYPE_GUARDED);
    const bool is_same =
        (!progress->presumed || is_guarded) &&
        has_same_values(outline->type, stop, &held->index.records.items[places->record]);
    if (is_guarded && !is_same)
        return VT_GIVE_UP;
    if (is_same && !progress->presumed &&
        (route->written.verdict == VT_NONE_WRITTEN ||
         !vt_is_written(&route->written, &held->heap, &inspector->pages, places->device,
                        stop.bytes))) {
        *state = VT_UNCHANGED;
        progress->streak = 0;
    } else {
        if (progress->presumed)
            progress->presumed--;
        else if ((progress->streak += stop.single) >= STREAK)
            progress->presumed = PRESUMED;
        *state = VT_CHANGED;
        vt_count_changes(&progress->changed, stop, 1);
        if (vt_sum_outlines(outline, stop) != route->outline_sums.items[number])
            return note_change(inspector, number, VT_RESHAPED);
    }
    if ((progress->presumed || !progress->streak) && progress->next < progress->end &&
        route->stops.items[progress->next].type == stop.type && vt_is_simple_stop(outline, stop))
        pass_simple(inspector, progress, is_guarded);
    return VTFIX_OK;
}

static __attribute__((noinline)) VT_FLATTEN vtfix_status inspect_leg(struct inspector *inspector,
                                                                     size_t number)
{
    const struct vt_route route = *inspector->tour->route;
    const union vt_record *records = inspector->tour->operation->index->records.items;
    struct vt_leg *leg = &route.legs.items[number];
    struct progress progress = {.next = leg->first,
                                .end = vt_leg_end(&route, number),
                                .presumed =
                                    route.written.verdict == VT_ALL_WRITTEN ? VT_LEG_STOPS : 0};
    while (progress.next < progress.end) {
        const size_t soon = progress.next + LOOK_AHEAD;
        prefetch_lists(&route, progress.next, !progress.presumed);
        if (soon < route.stops.count) {
            vt_prefetch_stop(route.stops.items[soon], false);
            if (!progress.presumed || route.has_guarded_types)
                __builtin_prefetch(&records[route.places.items[soon].record]);
        }
        VT_TRY(inspect_stop(inspector, &route, &progress));
    }
    leg->changed_bytes = progress.changed.changed_bytes;
    leg->changed_count = progress.changed.changed_count;
    return VTFIX_OK;
}

static bool await_parents(struct inspector *inspector, size_t number)
{
    const struct vt_leg *legs = inspector->tour->route->legs.items;
    for (unsigned spins = 0; legs[inspector->inspected_legs].first <= legs[number].last_parent;) {
        if (legs[inspector->inspected_legs].is_inspected)
            inspector->inspected_legs++;
        else if (inspector->tour->gives_up)
            return false;
        else if (++spins > SPINS)
            sched_yield();
    }
    return !inspector->tour->gives_up;
}

static vtfix_status inspect_legs(struct inspector *inspector)
{
    struct tour *tour = inspector->tour;
    const struct vt_route *route = tour->route;
    for (size_t number; (number = tour->next_leg++) < route->legs.count;) {
        struct vt_leg *leg = &route->legs.items[number];
        const size_t ahead = VT_MIN(vt_leg_end(route, number), leg->first + (size_t)LOOK_AHEAD);
        for (size_t i = leg->first; i < ahead; i++)
            vt_prefetch_stop(route->stops.items[i], false);
        if (!await_parents(inspector, number))
            return VT_GIVE_UP;
        inspector->changes = 0;
        VT_TRY(inspect_leg(inspector, number));
        const size_t more = inspector->changes;
        if (more && atomic_fetch_add(&tour->changes, more) + more > vt_most_changes(route))
            return VT_GIVE_UP;
        atomic_store_explicit(&leg->is_inspected, true, memory_order_release);
    }
    return VTFIX_OK;
}

static vtfix_status hand_in(struct vt_inspection *all, const struct vt_inspection *some)
{
    VT_TRY(VT_APPEND(&all->reshaped, &some->reshaped));
    VT_TRY(VT_APPEND(&all->loose, &some->loose));
    return VT_APPEND(&all->losses, &some->losses);
}

static vtfix_status inspect_part(void *context, size_t part)
{
    struct tour *tour = context;
    struct inspector inspector = {.tour = tour};
    (void)part;
    vt_edge_finder_init(&inspector.finder, tour->operation, keep_child);
    vtfix_status status = inspect_legs(&inspector);
    vt_lock(&tour->lock);
    if (status || (status = hand_in(tour->found, &inspector.found)))
        tour->gives_up = true;
    vt_unlock(&tour->lock);
    vt_inspection_free(&inspector.found);
    return status;
}

vtfix_status vt_inspect(struct vt_operation *operation, vtfix_side to, struct vt_inspection *found)
{
    struct vt_route *route = operation->mirror->route;
    struct tour tour = {.operation = operation, .route = route, .to = to, .found = found};
    /* In a list each leg waits for the one before, so more threads would only spin. */
    size_t free_legs = 0;
    for (size_t i = 0; i < route->legs.count; i++) {
        struct vt_leg *leg = &route->legs.items[i];
        atomic_store_explicit(&leg->is_inspected, false, memory_order_relaxed);
        free_legs += i && leg->last_parent < leg[-1].first;
    }
    vt_workers_grow(&operation->workers, free_legs / LEGS_PER_THREAD);
    return vt_workers_run(&operation->workers, operation->workers.working, inspect_part, &tour);
}

void vt_inspection_free(struct vt_inspection *found)
{
    VT_RELEASE(&found->reshaped);
    VT_RELEASE(&found->loose);
    VT_RELEASE(&found->losses);
}
