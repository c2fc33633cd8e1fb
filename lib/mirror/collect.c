/* Releases the room that nothing on the device leads to. One pass over the device's objects lists
 * their pointers, a search from the roots and the upper mirrors marks the rooms, and the rest go.
 */
#include "lib/mirror/pointers.h"

enum {
    LEAST_BYTES = 64 << 10,
    LEAST_COUNT = 1024,
    LOOK_AHEAD = 8
};

struct room_state {
    size_t edges_end : 62; /* its edges start where those of the room before end */
    size_t is_marked : 1;
    size_t is_orphan : 1;
};

/* First the bytes that a pointer leads to, with no `end` if their length is not known. Then the
 * numbers of their rooms. */
struct edge {
    uint64_t begin;
    uint64_t end;
};

struct collection {
    struct vt_block_set rooms; /* all in `loaded`, which numbers them */
    struct room_state *states;
    VT_VECTOR(struct edge) edges;
    VT_VECTOR(uint32_t) marked;
    size_t followed; /* of those */
    bool has_edges;  /* all of them, so any further pointer is a root */
    /* Nothing tells this mirror when a kernel or an upper one lets go of that. */
    bool keeps_garbage;
};

static size_t count_of(const vtfix_mirror *mirror)
{
    return mirror->held.index.records.count + mirror->held.orphans.count;
}

bool vt_is_collection_due(const vtfix_mirror *mirror)
{
    const struct vt_garbage *garbage = &mirror->garbage;
    return garbage->may_exist && (garbage->new_bytes > garbage->kept_bytes + LEAST_BYTES ||
                                  count_of(mirror) > 2 * garbage->kept_count + LEAST_COUNT);
}

void vt_note_relinking(vtfix_mirror *mirror)
{
    mirror->garbage.may_exist = true;
    vt_set_free(&mirror->cut_off);
}

static void mark(struct collection *collection, struct edge edge)
{
    for (size_t room = edge.begin; room < edge.end; room++) {
        if (!collection->states[room].is_marked)
            collection->marked.items[collection->marked.count++] = (uint32_t)room;
        collection->states[room].is_marked = true;
    }
}

/* Whether a room may be the rest of an array that starts in the one before it. */
static bool continues(const struct vt_block *room)
{
    return !room->single && !room[-1].single && room->host == vt_end(room - 1) &&
           vt_device(room) == vt_device_at(room - 1, room->host);
}

static struct edge rooms_of(const struct vt_block_set *set, struct edge bytes)
{
    const struct vt_block *rooms = set->loaded.items;
    const struct vt_block *first = vt_set_find(set, bytes.begin);
    if (!first)
        return (struct edge){0, 0};
    const struct vt_block *to = first + 1;
    while (to != rooms + set->count &&
           (bytes.end ? vt_end(to - 1) < bytes.end && to->host < bytes.end : continues(to)))
        to++;
    return (struct edge){(uint64_t)(first - rooms), (uint64_t)(to - rooms)};
}

static vtfix_status look_up_part(void *context, size_t part)
{
    const struct collection *collection = context;
    struct edge *edges = collection->edges.items;
    const size_t end = vt_part_start(collection->edges.count, part + 1);
    for (size_t i = vt_part_start(collection->edges.count, part); i < end; i++) {
        if (i + LOOK_AHEAD < end)
            vt_set_prefetch(&collection->rooms, edges[i + LOOK_AHEAD].begin);
        edges[i] = rooms_of(&collection->rooms, edges[i]);
    }
    return VTFIX_OK;
}

static vtfix_status lead_to(struct collection *collection, size_t from, uint64_t begin,
                            uint64_t end)
{
    const struct edge edge = {begin, end};
    if (collection->has_edges) {
        mark(collection, rooms_of(&collection->rooms, edge));
        return VTFIX_OK;
    }
    collection->states[from].edges_end = collection->edges.count + 1;
    return VT_PUSH(&collection->edges, edge);
}

static vtfix_status note_pointer(void *context, const struct vt_sighting *at)
{
    const struct vt_slot *slot = at->slot;
    const uint64_t pointer = vt_load(at->object + at->offset);
    uint64_t bytes = 0;
    if (slot && slot->kind != VTFIX_SLOT_POINTER)
        return VTFIX_OK;
    const bool is_known = slot && !slot->compute && slot->length_kind != VTFIX_LENGTH_STRING &&
                          !vt_target_bytes(slot, at->object, pointer, &bytes);
    if (slot && (slot->flags & VTFIX_POINTER_BORROWED) && !slot->element_size)
        VT_TRY(lead_to(context, at->room, pointer - 1, pointer));
    if (is_known && slot->length_kind == VTFIX_LENGTH_ONE)
        bytes = slot->target && slot->target->size ? bytes - slot->inset : 0;
    return lead_to(context, at->room, pointer, is_known ? pointer + VT_MAX(bytes, 1) : 0);
}

static vtfix_status mark_roots(const struct vt_holdings *held, struct collection *collection)
{
    struct vt_cursor cursor;
    for (size_t i = 0; i < held->roots.count; i++) {
        const vtfix_root *root = &held->roots.items[i];
        const uint64_t host = (uint64_t)root->objects;
        struct vt_type *type = NULL;
        size_t stride = 0;
        size_t bytes = 0;
        VT_TRY(
            vt_measure_run(vt_registry_types(held->registry), root->run, &type, &stride, &bytes));
        VT_EACH_BLOCK (block, &cursor, &held->index.blocks, host,
                       host + VT_MAX(bytes, (size_t)(root->run.count != 0)))
            VT_TRY(lead_to(collection, 0, vt_device(block), vt_device(block) + 1));
    }
    return VTFIX_OK;
}

static void mark_onwards(struct collection *collection)
{
    const struct room_state *states = collection->states;
    for (; collection->followed < collection->marked.count; collection->followed++) {
        const uint32_t *room = &collection->marked.items[collection->followed];
        if (collection->followed + 2 * (size_t)LOOK_AHEAD < collection->marked.count) {
            __builtin_prefetch(&states[room[2 * (size_t)LOOK_AHEAD]]);
            __builtin_prefetch(collection->edges.items + states[room[LOOK_AHEAD]].edges_end - 1);
        }
        for (size_t i = *room ? states[*room - 1].edges_end : 0; i < states[*room].edges_end; i++)
            mark(collection, collection->edges.items[i]);
    }
}

static vtfix_status find_edges(struct vt_operation *operation, struct collection *collection)
{
    const vt_blocks *rooms = &collection->rooms.loaded;
    struct vt_cursor orphans = {&operation->mirror->held.orphans, 0, 0};
    VT_LOCAL_VECTOR vt_blocks listed = {0};
    VT_TRY(vt_list_rooms(operation->mirror, true, &listed));
    VT_TRY(vt_set_load(&collection->rooms, &listed));
    VT_TRY(VT_RESERVE(&collection->marked, rooms->count));
    collection->states = calloc(rooms->count + 1, sizeof *collection->states);
    if (!collection->states)
        return VT_FAIL_MEMORY();
    VT_TRY(vt_each_pointer(operation, rooms, note_pointer, collection));
    const size_t parts = vt_part_count(collection->edges.count);
    vt_workers_grow(&operation->workers, parts);
    VT_TRY(vt_workers_run(&operation->workers, parts, look_up_part, collection));
    for (size_t i = 0, end = 0; i < rooms->count; i++) {
        struct room_state *state = &collection->states[i];
        const struct vt_block *orphan = vt_cursor_block(&orphans);
        state->edges_end = end = VT_MAX(end, (size_t)state->edges_end);
        state->is_orphan = orphan && orphan->host == rooms->items[i].host;
        orphans.at += state->is_orphan;
    }
    return VTFIX_OK;
}

static vtfix_status mark_all(struct vt_operation *operation, struct collection *collection)
{
    VT_TRY(find_edges(operation, collection));
    collection->has_edges = true;
    VT_TRY(mark_roots(&operation->mirror->held, collection));
    mark_onwards(collection);
    VT_TRY(vt_each_upper_pointer(operation, note_pointer, collection));
    collection->keeps_garbage = collection->followed < collection->marked.count;
    mark_onwards(collection);
    return VTFIX_OK;
}

/* An array keeps as much room again to grow in. */
static vtfix_status sweep(struct vt_operation *operation, struct collection *collection)
{
    struct vt_holdings *held = &operation->mirror->held;
    size_t spare_bytes = 0;
    for (size_t i = 0; i < collection->rooms.count; i++) {
        const struct vt_block *room = &collection->rooms.loaded.items[i];
        const struct vt_block block = vt_reversed(room);
        struct vt_cursor cursor;
        const bool is_orphan = collection->states[i].is_orphan;
        if (collection->states[i].is_marked) {
            collection->keeps_garbage |= is_orphan;
            spare_bytes = is_orphan ? 0 : room->bytes;
            continue;
        }
        if (is_orphan) {
            (void)vt_set_seek(&held->orphans, room->host, &cursor);
        } else {
            (void)vt_set_seek(&held->index.blocks, block.host, &cursor);
            VT_TRY(vt_forget_inside(&held->index, block.host, vt_end(&block), &operation->edits));
        }
        VT_TRY(vt_set_remove(&cursor, &operation->edits));
        struct vt_block spare = {.host = room->host, .bytes = room->bytes};
        vt_set_device(&spare, block.host);
        spare_bytes = room->bytes <= spare_bytes && continues(room) ? spare_bytes : 0;
        VT_TRY(spare_bytes ? vt_set_add(&held->orphans, &spare, &operation->edits)
                           : vt_release(operation, &block));
        spare_bytes -= spare_bytes ? room->bytes : 0;
    }
    VT_TRY(operation->edits.count ? vt_outdate_contents(operation->mirror) : VTFIX_OK);
    /* What is released may have been keeping some of that alive. */
    if (held->heap.released.count)
        vt_set_free(&operation->mirror->cut_off);
    operation->mirror->garbage.may_exist = collection->keeps_garbage;
    return VTFIX_OK;
}

vtfix_status vt_collect(struct vt_operation *operation, const void *unused)
{
    struct collection collection = {0};
    (void)unused;
    operation->releases = true;
    vtfix_status status = mark_all(operation, &collection);
    if (!status)
        status = sweep(operation, &collection);
    operation->packs = operation->edits.count != 0;
    vt_set_free(&collection.rooms);
    VT_RELEASE(&collection.edges);
    VT_RELEASE(&collection.marked);
    free(collection.states);
    return status;
}
