/* Adds stops to a route, a generation at a time. The threads read one generation, and the first
 * pointer to all of a block claims that. The blocks that were claimed are then put in order of
 * address, so that later calls stream through memory, and become the next generation. */
#include "lib/mirror/route.h"

enum {
    /* All of a stop is read again if one pointer changes, so it has few. */
    STOP_WATCHES = 16,
    OBJECT_STOP_BYTES = 2 << 10,
    DATA_STOP_BYTES = 16 * VT_PAGE_BYTES,
    STOPS_PER_THREAD = 256,
    LOOK_AHEAD = 8
};

/* A survey's blocks lie in order of address, so these sort by them. */
struct claim {
    const struct vt_block *block;
    uint32_t parent;
    uint32_t key;
};

struct reader {
    struct vt_edge_finder finder;
    const struct building *building;
    uint32_t stop;
    VT_VECTOR(struct claim) claims;
    VT_VECTOR(char) room; /* for the encoder */
    vt_block_list marked; /* as strings, or as mixed */
};

struct building {
    struct vt_operation *operation;
    struct vt_route *route;
    size_t first_new;
    /* The generation in hand: these stops or, without a list, those from `begin` on. */
    const uint32_t *listed;
    size_t begin;
    size_t count;
    size_t parts;
    struct reader readers[VT_MOST_PARTS];
};

/* The marks that a block gets from a pointer to it, if that is one that a route can watch. */
static vtfix_status marks_for(const struct vt_types *types, const struct vt_edge *edge,
                              uint32_t *marks)
{
    const struct vt_target *target = &edge->target;
    const struct vt_block *block = edge->block;
    const struct vt_block reached = {.host = target->host,
                                     .bytes = target->bytes,
                                     .type = target->type ? target->type->id : VT_PLAIN_DATA,
                                     .single = target->single};
    if (!block || !vt_contains(block, &reached) ||
        (edge->is_string && vt_end(&reached) != vt_end(block)) ||
        (edge->owner && !vt_can_claim(edge)) ||
        (target->is_vector && !block->is_vector && block->bytes == target->bytes))
        return VT_GIVE_UP;
    *marks = (edge->is_string ? VT_NOTE_STRING : 0) |
             (vt_in_step(types, block, &reached) ? 0 : VT_NOTE_MIXED);
    return VTFIX_OK;
}

static vtfix_status take_edge(struct vt_edge_finder *finder, const struct vt_edge *edge)
{
    struct reader *reader = (struct reader *)finder;
    const struct building *building = reader->building;
    const struct vt_index *index = building->operation->index;
    uint32_t marks = 0;
    if (edge->is_followed)
        VT_TRY(marks_for(index->types, edge, &marks));
    if (!edge->block)
        return VTFIX_OK;
    uint32_t *note = vt_note_of(building->route, index, edge->block);
    const uint32_t known = __atomic_load_n(note, __ATOMIC_RELAXED);
    const uint32_t first = known % VT_NOTE_CLAIMED;
    const bool is_old = first && first < building->first_new;
    /* No survey has seen this pointer and that block together. */
    if (is_old && ((marks & VT_NOTE_MIXED) || (marks & ~known)))
        return VT_GIVE_UP;
    if (marks & ~known)
        VT_TRY(VT_PUSH(&reader->marked, edge->block));

    if (!(known & VT_NOTE_CLAIMED) && vt_can_claim(edge) &&
        !(__atomic_fetch_or(note, VT_NOTE_CLAIMED | marks, __ATOMIC_RELAXED) & VT_NOTE_CLAIMED))
        return VT_PUSH(&reader->claims, ((struct claim){edge->block, reader->stop, edge->key}));
    if (!is_old || building->route->stops.items[first].parent != reader->stop)
        marks |= VT_NOTE_SHARED;
    if (marks & ~known)
        __atomic_fetch_or(note, marks, __ATOMIC_RELAXED);
    return VTFIX_OK;
}

static vtfix_status keep_values(struct reader *reader, const struct vt_outline *outline,
                                struct vt_block objects)
{
    const struct vt_route *route = reader->building->route;
    const struct vt_stop_places *places = &route->places.items[reader->stop];
    uint64_t *value = &route->values.items[places->first_value];
    const char *image = NULL;
    vt_set_device(&objects, places->device);
    VT_TRY(VT_MAKE_ROOM(&reader->room, objects.bytes + _Alignof(max_align_t)));
    VT_TRY(vt_encode_part(reader->building->operation, &objects, reader->room.items, &image));
    for (size_t at = 0; at < objects.bytes; at += outline->type->size) {
        for (size_t i = 0; i < outline->watches.count; i++) {
            const struct vt_watch *watch = &outline->watches.items[i];
            *value++ = vt_watch_applies(watch, (const char *)objects.host + at, objects.host + at)
                           ? vt_load(image + at + watch->offset) & watch->mask
                           : 0;
        }
    }
    return VTFIX_OK;
}

static size_t member(const struct building *building, size_t number)
{
    return building->listed ? building->listed[number] : building->begin + number;
}

static vtfix_status read_part(void *context, size_t part)
{
    struct building *building = context;
    const struct vt_route *route = building->route;
    struct reader *reader = &building->readers[part];
    const size_t end = building->count * (part + 1) / building->parts;
    for (size_t i = building->count * part / building->parts; i < end; i++) {
        if (i + LOOK_AHEAD < end)
            __builtin_prefetch(
                (const void *)(uint64_t)route->stops.items[member(building, i + LOOK_AHEAD)].host);
        reader->stop = (uint32_t)member(building, i);
        const struct vt_block objects = vt_stop_objects(route->stops.items[reader->stop]);
        const struct vt_outline *outline = &route->outlines.items[objects.type];
        route->outline_sums.items[reader->stop] =
            vt_sum_outlines(outline, route->stops.items[reader->stop]);
        if (!outline->watches.count)
            continue;
        VT_TRY(vt_each_edge(&reader->finder, &objects));
        VT_TRY(keep_values(reader, outline, objects));
        if (route->stops.items[reader->stop].is_loose != reader->finder.is_loose)
            route->stops.items[reader->stop].is_loose = reader->finder.is_loose;
    }
    return VTFIX_OK;
}

static vtfix_status add_outline(struct vt_route *route, const struct vt_types *types, size_t id)
{
    if (id >> VT_STOP_TYPE_BITS)
        return VT_GIVE_UP;
    while (route->outlines.count <= id)
        VT_TRY(VT_PUSH(&route->outlines, (struct vt_outline){0}));
    if (!id || route->outlines.items[id].type)
        return VTFIX_OK;
    const struct vt_type *type = vt_type_by_id(types, id);
    if (type->size > VT_STOP_BYTES && !type->is_data)
        return VT_GIVE_UP;
    route->refuses_downloads |= (type->flags & VT_TYPE_NO_DOWNLOAD) != 0;
    route->has_guarded_types |= (type->flags & VT_TYPE_GUARDED) != 0;
    return vt_outline_init(&route->outlines.items[id], type);
}

static vtfix_status add_stop(struct vt_route *route, struct vt_stop stop,
                             struct vt_stop_places places)
{
    const size_t number = route->stops.count;
    const size_t values = vt_value_count(&route->outlines.items[stop.type], stop);
    const struct vt_leg *last =
        route->legs.count ? &route->legs.items[route->legs.count - 1] : NULL;
    /* The first generations are small, and must be shared out too. */
    const size_t leg_stops =
        VT_MIN(VT_MAX(number / 32, (size_t)STOPS_PER_THREAD), (size_t)VT_LEG_STOPS);
    if (number >> VT_STOP_BITS || route->values.count + values > UINT32_MAX)
        return VT_GIVE_UP;
    if (!last || number - last->first >= leg_stops || last->bytes >= VT_LEG_BYTES)
        VT_TRY(VT_PUSH(&route->legs, (struct vt_leg){.first = number}));
    struct vt_leg *leg = &route->legs.items[route->legs.count - 1];
    if (stop.parent < leg->first)
        leg->last_parent = VT_MAX(leg->last_parent, (uint32_t)stop.parent);
    leg->bytes += stop.bytes;
    vt_count_changes(leg, stop, 1);

    places.first_value = (uint32_t)route->values.count;
    VT_TRY(VT_MAKE_ROOM(&route->values, values));
    route->values.count += values;
    VT_TRY(VT_PUSH(&route->places, places));
    VT_TRY(VT_PUSH(&route->outline_sums, 0));
    VT_TRY(VT_PUSH(&route->states, VT_RESHAPED));
    return VT_PUSH(&route->stops, stop);
}

/* A stop has whole objects or whole pages, and so whole records. A string stays together. */
static uint64_t stop_end(const struct vt_outline *outline, const struct vt_block *block,
                         uint32_t note, uint64_t begin)
{
    if (block->single || (note & VT_NOTE_STRING))
        return vt_end(block);
    if (!outline->type)
        return VT_MIN(begin - begin % VT_PAGE_BYTES + DATA_STOP_BYTES, vt_end(block));
    const size_t size = outline->type->size;
    const size_t count =
        VT_MIN(OBJECT_STOP_BYTES / size, STOP_WATCHES / VT_MAX(outline->watches.count, 1));
    return VT_MIN(begin + VT_MAX(count, 1) * size, vt_end(block));
}

static vtfix_status add_block(struct vt_route *route, const struct vt_index *index,
                              const struct claim *claim)
{
    const struct vt_block *block = claim->block;
    uint32_t *note = vt_note_of(route, index, block);
    struct vt_stop stop = {.key = claim->key,
                           .single = block->single,
                           .parent = claim->parent,
                           .type = vt_is_paged(index->types, block) ? VT_PLAIN_DATA : block->type};
    VT_TRY(add_outline(route, index->types, block->type));
    *note |= (uint32_t)route->stops.count;
    for (uint64_t begin = block->host, end; begin < vt_end(block); begin = end) {
        end = stop_end(&route->outlines.items[stop.type], block, *note, begin);
        if (end - begin > VT_STOP_BYTES)
            return VT_GIVE_UP;
        stop.host = begin;
        stop.bytes = end - begin;
        stop.is_padded = block->alone && end == vt_end(block);
        const ptrdiff_t record = vt_record_at(index, block, begin) - index->records.items;
        VT_TRY(add_stop(route, stop,
                        (struct vt_stop_places){vt_device_at(block, begin), (uint32_t)record, 0}));
    }
    return VTFIX_OK;
}

static vtfix_status add_generation(struct building *building, size_t *block_count)
{
    struct reader *all = building->readers;
    for (struct reader *reader = all + 1; reader < all + building->parts; reader++) {
        VT_TRY(VT_APPEND(&all->claims, &reader->claims));
        reader->claims.count = 0;
    }
    VT_SORT(&all->claims);
    building->listed = NULL;
    building->begin = building->route->stops.count;
    for (size_t i = 0; i < all->claims.count; i++) {
        if (i + LOOK_AHEAD < all->claims.count)
            __builtin_prefetch(all->claims.items[i + LOOK_AHEAD].block);
        VT_TRY(add_block(building->route, building->operation->index, &all->claims.items[i]));
    }
    building->count = building->route->stops.count - building->begin;
    *block_count -= all->claims.count;
    all->claims.count = 0;
    return VTFIX_OK;
}

/* Several strings may end together, but each must end where its block does. */
static vtfix_status mark_stops(struct vt_route *route, const struct vt_index *index,
                               const struct vt_block *block)
{
    const uint32_t *note = vt_note_of(route, index, block);
    struct vt_stop *const first = &route->stops.items[vt_first_stop(note)];
    struct vt_stop *stop = first;
    for (size_t bytes = 0; bytes < block->bytes; bytes += stop++->bytes)
        stop->is_mixed = (*note & VT_NOTE_MIXED) != 0;
    first->is_string = (*note & VT_NOTE_STRING) != 0;
    return !first->is_string ||
                   (stop == first + 1 && !first->type &&
                    strnlen((const char *)block->host, block->bytes) + 1 == block->bytes)
               ? VTFIX_OK
               : VT_GIVE_UP;
}

/* Nothing would show that a root still needs a block that has another parent. */
static vtfix_status require_claim(struct vt_edge_finder *finder, const struct vt_edge *edge)
{
    const struct vt_operation *operation = finder->operation;
    return *vt_note_of(operation->mirror->route, operation->index, edge->block) & VT_NOTE_CLAIMED
               ? VTFIX_OK
               : VT_GIVE_UP;
}

static vtfix_status read_roots(struct vt_edge_finder *finder)
{
    VT_TRY(vt_each_root_edge(finder));
    finder->on_edge = require_claim;
    VT_TRY(vt_each_root_edge(finder));
    finder->on_edge = take_edge;
    return VTFIX_OK;
}

static vtfix_status extend(struct building *building, size_t block_count)
{
    struct vt_workers *workers = &building->operation->workers;
    if (building->first_new == VT_ROOTS + 1)
        VT_TRY(read_roots(&building->readers->finder));
    do {
        building->parts = VT_MIN(building->count / STOPS_PER_THREAD + 1, (size_t)VT_MOST_PARTS);
        vt_workers_grow(workers, building->parts);
        VT_TRY(vt_workers_run(workers, building->parts, read_part, building));
        VT_TRY(add_generation(building, &block_count));
    } while (building->count);
    if (block_count)
        return VT_GIVE_UP;
    for (size_t part = 0; part < VT_MOST_PARTS; part++)
        for (size_t i = 0; i < building->readers[part].marked.count; i++)
            VT_TRY(mark_stops(building->route, building->operation->index,
                              building->readers[part].marked.items[i]));
    return VTFIX_OK;
}

vtfix_status vt_extend_route(struct vt_operation *operation, const vt_numbers *reshaped,
                             size_t block_count)
{
    struct building *building = calloc(1, sizeof *building);
    if (!building)
        return VT_GIVE_UP;
    building->operation = operation;
    building->route = operation->mirror->route;
    building->first_new = building->route->stops.count;
    building->listed = reshaped ? reshaped->items : NULL;
    building->count = reshaped ? reshaped->count : 0;
    for (size_t part = 0; part < VT_MOST_PARTS; part++) {
        vt_edge_finder_init(&building->readers[part].finder, operation, take_edge);
        building->readers[part].building = building;
    }
    const vtfix_status status = extend(building, block_count);
    for (size_t part = 0; part < VT_MOST_PARTS; part++) {
        VT_RELEASE(&building->readers[part].claims);
        VT_RELEASE(&building->readers[part].room);
        VT_RELEASE(&building->readers[part].marked);
    }
    free(building);
    return status;
}
