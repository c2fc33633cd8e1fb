/* A walker marks what it finds, as a collector does. A pointer to an abstract type marks the
 * dispatch pointer that it leads to, among the starts, and any other marks its target in a plane of
 * that type's. So nothing is hashed but leaves, and no target is read before it is known to be new.
 *
 * Whoever sets a mark adds the target to a page. Marks are set in batches, and objects scanned a
 * page at a time, so that both can be prefetched. */
#include "lib/graph/walker.h"

enum {
    LOOK_AHEAD = 32,
    CLEAR_BYTES = 4096
};

/* Replaces a page that is full or was never made. */
static __attribute__((noinline)) vtfix_status turn_page(struct vt_walker *walker,
                                                        struct vt_page **page)
{
    struct vt_walk_state *walk = walker->walk;
    struct vt_page *full = *page;
    struct vt_page *fresh = vt_scratch_take(walker->scratch, sizeof *fresh);
    if (!fresh)
        return VT_FAIL_MEMORY();
    memset(fresh, 0, offsetof(struct vt_page, extents));
    fresh->next_made = walker->made;
    walker->made = *page = fresh;
    walk->page_count++;
    if (full && page == &walker->queue && full->scanned < full->count) {
        vt_lock(&walk->lock);
        full->next_queued = walk->stack;
        walk->stack = full;
        walk->stacked++;
        vt_unlock(&walk->lock);
    }
    return VTFIX_OK;
}

static inline vtfix_status append(struct vt_walker *walker, struct vt_page **page,
                                  struct vt_extent extent)
{
    if (!*page || (*page)->count == VT_PAGE_EXTENTS)
        VT_TRY(turn_page(walker, page));
    (*page)->extents[(*page)->count++] = extent;
    return VTFIX_OK;
}

static inline vtfix_status keep_parents(struct vt_walker *walker, struct vt_page *page)
{
    if (page->parents)
        return VTFIX_OK;
    page->parents = vt_scratch_take(walker->scratch, VT_PAGE_EXTENTS * sizeof *page->parents);
    if (!page->parents)
        return VT_FAIL_MEMORY();
    memset(page->parents, 0, VT_PAGE_EXTENTS * sizeof *page->parents);
    return VTFIX_OK;
}

static inline vtfix_status enqueue(struct vt_walker *walker, struct vt_extent extent,
                                   uint64_t parent)
{
    VT_TRY(append(walker, &walker->queue, extent));
    if (!parent)
        return VTFIX_OK;
    VT_TRY(keep_parents(walker, walker->queue));
    walker->queue->parents[walker->queue->count - 1] = parent;
    return VTFIX_OK;
}

/* All marks are set before any page is written: each atomic waits for the stores before it. */
static vtfix_status settle_claims(struct vt_walker *walker)
{
    const struct vt_walk_state *walk = walker->walk;
    const size_t count = walker->claim_count;
    bool is_new[VT_PENDING_MARKS];
    walker->claim_count = 0;
    for (size_t i = 0; i < count; i++)
        is_new[i] = vt_claim(walker->claims[i].word, walker->claims[i].extent.host, walk->alone);
    for (size_t i = 0; i < count; i++)
        if (is_new[i])
            VT_TRY(enqueue(walker, walker->claims[i].extent, walker->claims[i].parent));
    return VTFIX_OK;
}

static inline vtfix_status claim_later(struct vt_walker *walker, uint64_t *word,
                                       struct vt_extent extent, uint64_t parent)
{
    __builtin_prefetch(word);
    struct vt_pending_mark *claim = &walker->claims[walker->claim_count++];
    claim->word = word;
    claim->parent = parent;
    claim->extent.host = extent.host;
    claim->extent.bits = extent.bits;
    return walker->claim_count == VT_PENDING_MARKS ? settle_claims(walker) : VTFIX_OK;
}

struct array {
    struct vt_walker *walker;
    const struct vt_type *type;
    uint64_t parent;
};

static vtfix_status enqueue_piece(void *context, uint64_t host, size_t count)
{
    const struct array *array = context;
    const struct vt_extent piece = {.host = host,
                                    .bytes = count * array->type->size,
                                    .type = array->type->id,
                                    .standing = VT_PIECE};
    return enqueue(array->walker, piece, array->parent);
}

static vtfix_status add_target(struct vt_walker *walker, const struct vt_target *target,
                               uint64_t parent)
{
    const struct vt_walk_state *walk = walker->walk;
    struct vt_marks *marks = &walk->survey->marks;
    const struct vt_type *type = target->type;
    uint64_t *word = NULL;
    if (type && !type->size) {
        const struct vt_extent key = {.host = target->host + type->first_dispatch,
                                      .bits = VT_AT_TABLE_BITS};
        VT_TRY(vt_make_mark(marks, walker->scratch, VT_STARTS, key.host, &word));
        return claim_later(walker, word, key, walk->has_callbacks ? parent : 0);
    }
    const uint64_t id = type ? type->id : VT_PLAIN_DATA;
    const struct vt_extent extent = {.host = target->host,
                                     .bits = target->bytes | id << VT_BYTES_BITS |
                                             (target->single ? VT_SINGLE_BIT : 0) |
                                             (target->is_vector ? VT_VECTOR_BIT : 0)};
    walker->met |= VT_MET_UNMARKED;
    if (type && !type->list && !(type->flags & VT_TYPE_CALLBACKS))
        parent = 0;
    if (type && target->single && type->alignment >= VT_WORD) {
        VT_TRY(vt_make_mark(marks, walker->scratch, vt_plane(type, 0), extent.host, &word));
        return claim_later(walker, word, extent, parent);
    }
    if (type && target->single)
        return enqueue(walker, extent, parent);
    walker->found_bytes += extent.bytes;
    VT_TRY(append(walker, &walker->done, extent));
    if (!type || !type->slot_count)
        return VTFIX_OK;
    return vt_claim_array(marks, walker->scratch, type, extent.host, extent.bytes / type->size,
                          enqueue_piece, &(struct array){walker, type, parent});
}

static uint64_t holder_of(const struct vt_walker *walker, const struct vt_slot *slot)
{
    const struct vt_item *item = &walker->visitor.item;
    return item->type->list ? walker->parent : item->host + slot->base;
}

static __attribute__((noinline)) vtfix_status
follow_any(struct vt_walker *walker, const struct vt_slot *slot, uint64_t pointer)
{
    struct vt_target target;
    VT_TRY(
        vt_reach(walker->walk->graph, &walker->readable, &walker->visitor, slot, pointer, &target));
    if (target.bytes)
        return add_target(walker, &target, holder_of(walker, slot));
    if (!target.host || walker->walk->graph->known->blocks.leaves.count)
        return VTFIX_OK;
    walker->met |= VT_MET_EMPTY_ARRAY;
    return append(walker, &walker->done, (struct vt_extent){.host = pointer, .single = true});
}

/* Most pointers lead to one object near others of the graph, where nothing need be asked. */
static inline vtfix_status follow(struct vt_visitor *visitor, const struct vt_slot *slot,
                                  uint64_t pointer)
{
    struct vt_walker *walker = (struct vt_walker *)visitor;
    const struct vt_walk_state *walk = walker->walk;
    const struct vt_graph *graph = walk->graph;
    const struct vt_marks *marks = &walk->survey->marks;
    struct vt_type *type = NULL;
    if (slot->length_kind != VTFIX_LENGTH_ONE || !slot->target || graph->clip)
        return follow_any(walker, slot, pointer);
    VT_TRY(
        vt_type_of(graph->resolver.types, slot->target, slot->flags & VTFIX_POINTER_LIST, &type));
    const uint64_t host = pointer - slot->inset + (type->size ? 0 : type->first_dispatch);
    if ((host & ((type->alignment - 1) | (VT_WORD - 1))) || (type->flags & VT_TYPE_UNDESCRIBED))
        return follow_any(walker, slot, pointer);
    if (!type->size) {
        uint64_t *word = vt_find_mark(marks, VT_STARTS, host);
        return word ? claim_later(walker, word,
                                  (struct vt_extent){.host = host, .bits = VT_AT_TABLE_BITS},
                                  walk->has_callbacks ? holder_of(walker, slot) : 0)
                    : follow_any(walker, slot, pointer);
    }
    if (!vt_find_mark(marks, vt_plane(type, 0), host))
        return follow_any(walker, slot, pointer);
    __builtin_prefetch((const void *)host);
    return add_target(walker, &(const struct vt_target){host, type->size, type, true, false},
                      holder_of(walker, slot));
}

static vtfix_status note_pointer_slot(struct vt_walker *walker, const struct vt_slot *slot)
{
    const struct vt_visitor *visitor = &walker->visitor;
    const unsigned flags = slot->flags;
    struct vt_type *type = NULL;
    if (flags & VTFIX_POINTER_BORROWED)
        walker->met |= VT_MET_UNFOLLOWED | (flags & VTFIX_POINTER_INSIDE ? 0 : VT_MET_BORROWED);
    if (flags & VTFIX_POINTER_UNIQUE)
        walker->met |= VT_MET_UNIQUE;
    if ((walker->met & VT_MET_VIEW) || (flags & VTFIX_POINTER_UNIQUE))
        return VTFIX_OK;
    if (slot->target && !(flags & VTFIX_POINTER_LIST))
        VT_TRY(vt_type_of(visitor->resolver->types, slot->target, false, &type));
    walker->met |= !type || type->is_data ? VT_MET_VIEW : 0;
    return VTFIX_OK;
}

/* Tables are checked here, so that no pointer of a mistaken object is followed, and functions, so
 * that sending cannot fail halfway. */
static inline vtfix_status scan_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct vt_walker *walker = (struct vt_walker *)visitor;
    if (slot->kind == VTFIX_SLOT_POINTER)
        VT_TRY(note_pointer_slot(walker, slot));
    else if ((uint64_t)visitor->object + slot->offset == walker->checked && slot->size == VT_WORD)
        return VTFIX_OK;
    return slot->flags & VTFIX_POINTER_BORROWED ? VTFIX_OK : vt_scan_slot(visitor, slot, follow);
}

static const void *note_parent(struct vt_visitor *visitor)
{
    struct vt_walker *walker = (struct vt_walker *)visitor;
    struct vt_parent_note note = {visitor->item.host, walker->parent};
    if (!note.parent && walker->walk->graph->seed_count)
        note.parent = vt_held_parent_of(walker->walk->graph->known, note.object);
    walker->parent_lost |= note.parent && VT_PUSH(&walker->parents, note);
    return (const void *)note.parent;
}

/* Learns a marked dispatch pointer's object. */
static inline vtfix_status identify(struct vt_walker *walker, struct vt_extent *extent)
{
    struct vt_target whole = {0};
    const uint64_t key = walker->checked = extent->host;
    VT_TRY(vt_identify_host(walker->walk->graph, key, &whole));
    extent->host = whole.host;
    extent->bits =
        vt_single_bits(whole.type, whole.bytes) | (whole.host == key ? VT_AT_TABLE_BITS : 0);
    if (whole.host == key)
        return VTFIX_OK;
    walker->met |= VT_MET_UNMARKED | VT_MET_FALSE_START;
    return append(walker, &walker->done, (struct vt_extent){.host = key});
}

static inline vtfix_status scan_extent(struct vt_walker *walker, struct vt_extent *extent)
{
    walker->checked = 0;
    if (extent->standing == VT_AT_TABLE)
        VT_TRY(identify(walker, extent));
    const struct vt_type *type = vt_type_by_id(walker->visitor.resolver->types, extent->type);
    struct vt_item item = {type, extent->host, extent->single ? VT_MAX_BYTES : type->size,
                           extent->single};
    const uint64_t end = extent->host + extent->bytes;
    const struct vt_graph *graph = walker->walk->graph;
    if (type->slot_count)
        walker->slot_span =
            VT_MIN(vt_slots_end(type)[-1].furthest + VT_CACHE_LINE / 2, 4 * (size_t)VT_CACHE_LINE);
    walker->met |= type->flags & VT_TYPE_CALLBACKS ? VT_MET_CALLBACKS : 0;
    do {
        if (graph->prunes && graph->prunes(graph, &item, &walker->visitor.size))
            walker->met |= VT_MET_PRUNED;
        else
            VT_TRY(vt_visit_as(&walker->visitor, &item, (const void *)item.host, scan_slot));
        item.host += item.bytes;
    } while (item.host < end);
    if (item.single && (type->flags & VT_TYPE_CALLBACKS)) {
        extent->bytes = walker->visitor.size;
        extent->standing = extent->standing == VT_AT_TABLE ? VT_MARKED : VT_UNMARKED;
    }
    walker->found_bytes += item.single ? walker->visitor.size : 0;
    return VTFIX_OK;
}

/* The general way does what this one is not sure of, and names every fault. */
static inline const struct vt_type *simple_type(const struct vt_job *job, uint64_t table)
{
    const struct vt_cell *cell = vt_find(job->map, table);
    const struct vt_entry *entry = cell ? &job->entries[cell->entry] : NULL;
    const struct vt_type *type = entry && !entry->dispatch_offset ? entry->type : NULL;
    return type && type->simple.exists ? type : NULL;
}

/* The pointers of a page's simple objects. */
struct listing {
    size_t count;
    uint64_t pointers[VT_PAGE_EXTENTS * VT_SIMPLE_POINTERS + 1];
    uint8_t holders[VT_PAGE_EXTENTS * VT_SIMPLE_POINTERS + 1]; /* among the page's extents */
};

/* Adds a simple object's pointers to the list, unless one of them needs more than a mark. */
static inline bool list_pointers(const struct vt_type *type, uint64_t host, uint32_t holder,
                                 struct listing *listing)
{
    size_t listed = listing->count;
    uint64_t all = 0;
    for (size_t i = 0; i < type->simple.pointer_count; i++) {
        const uint64_t pointer = vt_load((const char *)host + type->simple.offsets[i]);
        listing->pointers[listed] = pointer;
        listing->holders[listed] = (uint8_t)holder;
        listed += pointer != 0;
        all |= pointer;
    }
    if (all % VT_WORD || all >> VT_ADDRESS_BITS || (host & (type->alignment - 1)))
        return false;

    listing->count = listed;
    return true;
}

/* Asks the graph about a simple object's target, which has just been marked. */
static vtfix_status clip_key(struct vt_walker *walker, uint64_t key, bool *clipped)
{
    static const struct vt_slot slot = {.kind = VTFIX_SLOT_POINTER};
    static const struct {
        struct vt_type type;
        struct vt_slot slot;
    } any = {{.alignment = VT_WORD, .slot_count = 1, .name = "object"},
             {.size = VT_WORD, .furthest = VT_WORD, .kind = VTFIX_SLOT_DISPATCH}};
    const struct vt_graph *graph = walker->walk->graph;
    struct vt_target target = {key, VT_WORD, &any.type, true, false};
    const uint64_t page = key / CLEAR_BYTES;
    const bool is_clear = graph->is_clear(graph, page * CLEAR_BYTES, CLEAR_BYTES);
    if (is_clear)
        walker->clear_pages[page % VT_CLEAR_PAGES] = page + 1;
    else
        VT_TRY(graph->clip(graph, &slot, &target));
    *clipped = !target.bytes;
    if (!*clipped)
        return vt_check_readable(graph, &walker->readable, key);
    walker->met |= VT_MET_FALSE_START;
    return append(walker, &walker->done, (struct vt_extent){.host = key});
}

static inline vtfix_status claim_pointers(struct vt_walker *walker, const struct vt_page *scanned,
                                          const struct listing *listing)
{
    const uint64_t *pointers = listing->pointers;
    const size_t count = listing->count;
    const struct vt_walk_state *walk = walker->walk;
    struct vt_marks *marks = &walk->survey->marks;
    const bool alone = walk->alone;
    const bool clips = walk->graph->clip;
    uint64_t *words[VT_PAGE_EXTENTS * VT_SIMPLE_POINTERS];
    bool is_new[VT_PAGE_EXTENTS * VT_SIMPLE_POINTERS];
    const struct vt_starts starts = vt_starts_of(marks);
    for (size_t i = 0; i < count; i++) {
        uint64_t *word = vt_peek_start(starts, pointers[i]);
        if (!word && !(word = vt_find_mark(marks, VT_STARTS, pointers[i]))) {
            if (!walk->graph->clip)
                VT_TRY(vt_check_readable(walk->graph, &walker->readable, pointers[i]));
            VT_TRY(vt_add_leaf(marks, walker->scratch, VT_STARTS, pointers[i], &word));
        }
        __builtin_prefetch(words[i] = word);
    }
    for (size_t i = 0; i < count; i++)
        is_new[i] = vt_claim(words[i], pointers[i], alone);
    for (size_t i = 0; i < count;) {
        if (!walker->queue || walker->queue->count == VT_PAGE_EXTENTS)
            VT_TRY(turn_page(walker, &walker->queue));
        struct vt_page *page = walker->queue;
        struct vt_extent *next = page->extents + page->count;
        VT_TRY(walk->has_callbacks ? keep_parents(walker, page) : VTFIX_OK);
        uint64_t *parents = page->parents;
        for (; i < count && next != page->extents + VT_PAGE_EXTENTS; i++) {
            if (!is_new[i])
                continue;
            bool clipped = false;
            const uint64_t memory_page = pointers[i] / CLEAR_BYTES;
            if (clips && walker->clear_pages[memory_page % VT_CLEAR_PAGES] != memory_page + 1)
                VT_TRY(clip_key(walker, pointers[i], &clipped));
            if (clipped)
                continue;
            if (parents)
                parents[next - page->extents] = scanned->extents[listing->holders[i]].host;
            next->host = pointers[i];
            next++->bits = VT_AT_TABLE_BITS;
        }
        page->count = (uint32_t)(next - page->extents);
    }
    return VTFIX_OK;
}

static __attribute__((noinline, flatten)) vtfix_status
scan_generally(struct vt_walker *walker, struct vt_extent *extent, uint64_t parent)
{
    walker->parent = parent;
    return scan_extent(walker, extent);
}

VT_PREFETCHER void prefetch_slots(const struct vt_walker *walker, uint64_t host)
{
    __builtin_prefetch((const char *)host);
    __builtin_prefetch((const char *)host + 3 * (size_t)VT_WORD - 1);
    for (size_t at = VT_CACHE_LINE; at < walker->slot_span; at += VT_CACHE_LINE)
        __builtin_prefetch((const char *)host + at + VT_WORD);
}

vtfix_status vt_walker_scan(struct vt_walker *walker, struct vt_page *page)
{
    const uint32_t first = page->scanned;
    const uint32_t end = page->scanned = page->count;
    const uint64_t *parents = page->parents;
    const struct vt_job job = walker->visitor.job;
    const struct vt_graph *graph = walker->walk->graph;
    const bool is_general = graph->prunes || (graph->clip && !graph->is_clear);
    struct listing listing;
    listing.count = 0;
    size_t bytes = 0;
    uint64_t table = 0;
    const struct vt_type *type = NULL; /* of that table */
    for (uint32_t i = first; i < VT_MIN(end, first + LOOK_AHEAD); i++)
        prefetch_slots(walker, page->extents[i].host);
    for (uint32_t i = first; i < end; i++) {
        if (i + LOOK_AHEAD < end)
            prefetch_slots(walker, page->extents[i + LOOK_AHEAD].host);
        struct vt_extent *extent = &page->extents[i];
        const bool may_be_simple = extent->bits == VT_AT_TABLE_BITS && !is_general;
        if (may_be_simple && vt_load((const void *)extent->host) != table)
            type = simple_type(&job, table = vt_load((const void *)extent->host));
        if (may_be_simple && type && list_pointers(type, extent->host, i, &listing)) {
            extent->bits = vt_single_bits(type, type->size) | VT_AT_TABLE_BITS;
            bytes += type->size;
        } else {
            VT_TRY(scan_generally(walker, extent, parents ? parents[i] : 0));
        }
    }
    walker->found_bytes += bytes;
    VT_TRY(claim_pointers(walker, page, &listing));
    return walker->claim_count ? settle_claims(walker) : VTFIX_OK;
}

vtfix_status vt_walker_new(struct vt_walk_state *walk, size_t index)
{
    if (walk->walkers[index])
        return VTFIX_OK;
    struct vt_scratch *scratch = &walk->survey->scratch[index];
    struct vt_walker *walker = walk->walkers[index] = vt_scratch_take(scratch, sizeof *walker);
    if (!walker)
        return VT_FAIL_MEMORY();
    memset(walker, 0, offsetof(struct vt_walker, claims));
    walker->visitor = vt_visitor_new(&walk->graph->resolver, scan_slot, note_parent);
    walker->walk = walk;
    walker->scratch = scratch;
    return VTFIX_OK;
}

static vtfix_status add_root_target(void *context, const struct vt_target *target)
{
    return add_target(context, target, 0);
}

vtfix_status vt_walker_take_roots(struct vt_walker *walker)
{
    struct vt_graph *graph = walker->walk->graph;
    for (size_t i = 0; i < graph->root_count + graph->seed_count; i++)
        VT_TRY(vt_each_root_target(graph, i, add_root_target, walker));
    return settle_claims(walker);
}
