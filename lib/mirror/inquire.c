/* Settles what the record alone cannot.
 *
 * A page that the host has changed may have been written by a kernel too, which the device's bytes
 * show. And where a call reaches only a part of a page or an object, the rest may have been freed,
 * so the record cannot be compared. Mostly the device's bytes tell then. If not, a walk of the
 * whole graph says whether the rest is alive. */
#include "lib/graph/trace.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/changes.h"
#include "lib/mirror/pages.h"

enum {
    SLICE_PAGES = 16384
};

static vtfix_status add_bytes(vt_regions *regions, const struct vt_block *block)
{
    return vt_add_region(regions, block->host, vt_end(block));
}

static bool has_objects(const struct vt_index *index, const struct vt_block *objects)
{
    const struct vt_block *block = vt_set_find(&index->blocks, objects->host);
    if (!block || !vt_contains(block, objects))
        return false;
    if (vt_kinship(index, block, objects) == VT_SAME)
        return true;
    const struct vt_item item = vt_item_at(index->types, objects, objects->host);
    return vt_find_nested(index, &item).bytes != 0;
}

vtfix_status vt_survey_whole(struct vt_changes *changes)
{
    if (changes->whole.index.types)
        return VTFIX_OK;
    struct vt_graph graph = vt_graph_of(changes->operation->mirror);
    graph.seeds = changes->seeds->items;
    graph.seed_count = changes->seeds->count;
    return vt_survey_into(changes->operation, &graph, &changes->whole);
}

/* Whether the host still reaches a page or an object of the index. */
static vtfix_status is_alive(struct vt_changes *changes, const struct vt_block *old, bool *is)
{
    struct vt_operation *operation = changes->operation;
    VT_TRY(vt_survey_whole(changes));
    const struct vt_block *block = vt_set_find(&changes->whole.index.blocks, old->host);
    *is = vt_is_paged(operation->index->types, old)
              ? block && vt_contains(block, old) &&
                    vt_kinship(operation->index, block, old) == VT_SAME
              : has_objects(&changes->whole.index, old);
    return VTFIX_OK;
}

/* ---- Members and nested objects ---- */

struct inquiry {
    struct vt_recorder recorder;
    struct vt_changes *changes;
    const struct vt_block *reached;
};

static struct vt_block block_of(const struct vt_item *item)
{
    return (struct vt_block){
        .host = item->host, .bytes = item->bytes, .type = item->type->id, .single = item->single};
}

static vtfix_status add_seed(struct vt_changes *changes, struct vt_block seed)
{
    for (size_t i = changes->seeds->count; i-- > changes->chosen_count;)
        if (changes->seeds->items[i].host == seed.host &&
            changes->seeds->items[i].type == seed.type)
            return VTFIX_OK;
    changes->has_new_seeds = true;
    return VT_PUSH(changes->seeds, seed);
}

static vtfix_status compare_nested(void *context, const struct vt_item *item)
{
    struct inquiry *inquiry = context;
    const struct vt_index *index = inquiry->changes->operation->index;
    const struct vt_block known = vt_find_nested(index, item);
    const struct vt_block object = block_of(item);
    if (known.bytes &&
        vt_is_unchanged(&inquiry->recorder, item, vt_record_at(index, &known, item->host)))
        return VTFIX_OK;
    /* The pages around it are summed without it from now on. */
    if (!known.bytes)
        VT_TRY(VT_PUSH(&inquiry->changes->found.unsettled, *inquiry->reached));
    return add_bytes(&inquiry->changes->found.unsent, &object);
}

/* One that the call has not reached is sent with the block all the same, if it is still there. */
static vtfix_status check_unreached(void *context, const struct vt_item *item)
{
    struct inquiry *inquiry = context;
    struct vt_changes *changes = inquiry->changes;
    struct vt_operation *operation = changes->operation;
    const struct vt_block known = vt_find_nested(operation->index, item);
    const struct vt_block object = block_of(item);
    bool lives = false;
    if (!known.bytes || has_objects(&operation->survey.index, &object) ||
        (!(item->type->flags & VT_TYPE_CALLBACKS) &&
         vt_is_unchanged(&inquiry->recorder, item,
                         vt_record_at(operation->index, &known, item->host))))
        return VTFIX_OK;
    VT_TRY(is_alive(changes, &object, &lives));
    if (lives)
        return add_seed(changes, object);
    VT_TRY(VT_PUSH(&changes->found.unsettled, *inquiry->reached));
    VT_TRY(add_bytes(&changes->found.unsent, &object));
    return VT_PUSH(&changes->found.unnested, object);
}

static vtfix_status inquire_nested(struct inquiry *inquiry)
{
    const struct vt_operation *operation = inquiry->changes->operation;
    const struct vt_index *reached = &operation->survey.index;
    for (size_t i = 0; (reached->layers || operation->index->layers) && i < reached->blocks.count;
         i++) {
        const struct vt_block *block = inquiry->reached = &reached->blocks.loaded.items[i];
        VT_TRY(vt_each_nested_item(reached, block->host, vt_end(block), compare_nested, inquiry));
        VT_TRY(vt_each_nested_item(operation->index, block->host, vt_end(block), check_unreached,
                                   inquiry));
    }
    return VTFIX_OK;
}

static vtfix_status inquire_member(struct inquiry *inquiry, const struct vt_block *member,
                                   const struct vt_staging *staging, char *room)
{
    struct vt_changes *changes = inquiry->changes;
    const struct vt_index *index = changes->operation->index;
    struct vt_block *old = vt_set_find(&index->blocks, member->host);
    bool lives = false;
    inquiry->reached = member;
    if (vt_is_paged(index->types, old)) {
        VT_EACH_ITEM (item, index->types, member, member->host, vt_end(member))
            VT_TRY(compare_nested(inquiry, &item));
        return VTFIX_OK;
    }
    uint64_t unchosen = member->host;
    uint64_t unchosen_end = 0;
    const bool is_chosen =
        !vt_next_gap(&changes->chosen, &unchosen, vt_end(member), &unchosen_end) ||
        unchosen_end - unchosen != member->bytes;
    const char *image = NULL;
    if (!is_chosen && old->is_mixed && !vt_encode_part(changes->operation, member, room, &image) &&
        !memcmp(image, vt_staged(staging, member->host), member->bytes))
        return VTFIX_OK;
    const struct vt_block holders = vt_whole_objects(index, old, member->host, vt_end(member));
    VT_TRY(is_alive(changes, &holders, &lives));
    if (!lives) {
        const struct vt_block *now = vt_set_find(&changes->whole.index.blocks, old->host);
        VT_TRY(add_bytes(&changes->found.unsent, member));
        /* The holder has shrunk, and sending it makes way. */
        if (now && old->single && vt_kinship(index, now, old) == VT_SAME)
            return add_seed(changes, holders);
        return VT_PUSH(&changes->found.dead, *member);
    }
    old->is_mixed = true;
    if (is_chosen) {
        VT_TRY(add_bytes(&changes->chosen, &holders));
        vt_join_regions(&changes->chosen);
        return add_seed(changes, holders);
    }
    const struct vt_item holder = vt_item_at(index->types, old, member->host);
    inquiry->recorder.visitor.parents = &changes->whole.index;
    const bool is_unchanged =
        holder.bytes == holders.bytes &&
        vt_is_unchanged(&inquiry->recorder, &holder, vt_record_at(index, old, holder.host));
    inquiry->recorder.visitor.parents = &changes->operation->survey.index;
    /* A pointer may give the holder slots that its type lacks. */
    return is_unchanged && (!member->type ||
                            vt_fits(index, vt_type_by_id(index->types, member->type), member->host))
               ? VTFIX_OK
               : add_seed(changes, holders);
}

static vtfix_status inquire_members(struct inquiry *inquiry)
{
    struct vt_operation *operation = inquiry->changes->operation;
    vt_blocks *members = &inquiry->changes->found.members;
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    VT_LOCAL_VECTOR VT_VECTOR(char) room = {0};
    size_t largest = 0;
    if (!members->count)
        return VTFIX_OK;
    VT_SORT(members);
    for (struct vt_block *member = members->items; member != members->items + members->count;
         member++) {
        vt_set_device(member, vt_to_device(operation->mirror, operation->index, member->host));
        largest = VT_MAX(largest, (size_t)member->bytes);
    }
    VT_TRY(VT_RESERVE(&room, largest + _Alignof(max_align_t)));
    VT_TRY(vt_fetch(operation, members, &staging));
    for (size_t i = 0; i < members->count; i++)
        VT_TRY(inquire_member(inquiry, &members->items[i], &staging, room.items));
    return VTFIX_OK;
}

/* ---- New links: an array that a pointer has just come to is taken for a new one ---- */

struct linker {
    struct vt_visitor visitor;
    struct vt_changes *changes;
    const struct vt_staging *staging;
};

static vtfix_status note_link(struct vt_visitor *visitor, const struct vt_slot *slot,
                              uint64_t pointer)
{
    const struct linker *linker = (const struct linker *)visitor;
    const struct vt_operation *operation = linker->changes->operation;
    const uint64_t word = visitor->item.host + visitor->offset;
    const char *staged = vt_staged(linker->staging, word);
    struct vt_region link = {pointer - slot->inset, 0, 0};
    if (staged && staged + VT_WORD - 1 == vt_staged(linker->staging, word + VT_WORD - 1) &&
        vt_load(staged) == vt_to_device(operation->mirror, operation->index, pointer))
        return VTFIX_OK;
    VT_TRY(vt_visit_length(visitor, slot, pointer, &link.bytes));
    link.bytes = slot->length_kind == VTFIX_LENGTH_STRING ? UINT64_MAX : link.bytes;
    return VT_PUSH(&linker->changes->new_links, link);
}

static vtfix_status note_links(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_POINTER && !(slot->flags & VTFIX_POINTER_BORROWED)
               ? vt_scan_slot(visitor, slot, note_link)
               : VTFIX_OK;
}

static vtfix_status find_new_links(struct vt_changes *changes)
{
    struct vt_operation *operation = changes->operation;
    const struct vt_index *reached = &operation->survey.index;
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    VT_LOCAL_VECTOR vt_blocks holders = {0};
    VT_LOCAL_VECTOR vt_blocks copies = {0};
    struct linker linker = {vt_visitor_in(reached, &operation->graph.resolver, note_links), changes,
                            &staging};
    struct vt_cursor cursor;
    VT_TRY(vt_parts_with_pointers(reached, &changes->found.unsent, false, &holders));
    for (const struct vt_block *part = holders.items; part != holders.items + holders.count; part++)
        VT_EACH_BLOCK (old, &cursor, &operation->index->blocks, part->host, vt_end(part))
            VT_TRY(VT_PUSH(&copies, vt_part_of(old, part->host, vt_end(part))));
    VT_TRY(vt_fetch(operation, &copies, &staging));
    for (const struct vt_block *part = holders.items; part != holders.items + holders.count; part++)
        VT_EACH_ITEM (item, reached->types, part, part->host, vt_end(part))
            VT_TRY(vt_visit(&linker.visitor, &item, (const void *)item.host));
    VT_SORT(&changes->new_links);
    return VTFIX_OK;
}

static bool is_newly_linked(const struct vt_changes *changes, const struct vt_block *reached)
{
    const struct vt_region *links = changes->new_links.items;
    for (size_t i = VT_COUNT_UP_TO(&changes->new_links, reached->host);
         i-- > 0 && links[i].host == reached->host;)
        if (links[i].bytes >= reached->bytes)
            return true;
    return false;
}

/* ---- Pages ---- */

enum writer {
    NOT_THE_HOST,
    NO_KERNEL, /* or one that wrote what the host did */
    UNKNOWN
};

static vtfix_status find_writer(struct vt_changes *changes, const struct vt_block *reached,
                                const struct vt_block *piece, const struct vt_block *page,
                                const char *device_page, enum writer *writer)
{
    const struct vt_index *index = changes->operation->index;
    const vt_sum recorded = vt_record_at(index, page, page->host)->page;
    const vt_sum now = vt_data_checksum(index, page->host, device_page, page->bytes);
    const vt_sum device = vt_data_checksum(index, piece->host,
                                           device_page + (piece->host - page->host), piece->bytes);
    const vt_sum host =
        vt_data_checksum(index, piece->host, (const char *)piece->host, piece->bytes);
    const bool is_whole = vt_contains(reached, page);
    bool lives = false;
    if (now - device + host == recorded || (host == device && !is_whole))
        *writer = NOT_THE_HOST;
    else if ((now == recorded || host == device) &&
             !vt_has_nested(index, piece->host, vt_end(piece)))
        *writer = NO_KERNEL;
    else
        *writer = UNKNOWN;
    if (*writer == UNKNOWN && !is_whole && !reached->is_vector)
        VT_TRY(is_alive(changes, page, &lives));
    if (lives &&
        vt_data_checksum(index, page->host, (const char *)page->host, page->bytes) == recorded)
        *writer = NOT_THE_HOST;
    /* So that a small array which lies in a dead one's page gets a checksum of its own. */
    if (*writer == NOT_THE_HOST && now == recorded && !is_whole &&
        is_newly_linked(changes, reached))
        return VT_PUSH(&changes->found.unsettled, *reached);
    return VTFIX_OK;
}

static vtfix_status fail_both_wrote(struct vt_operation *operation, const struct vt_block *piece)
{
    return vt_fail_in(
        &operation->graph, piece->host,
        VT_FAIL(VTFIX_ERROR_OBJECT,
                "both the host and a kernel may have changed the %zu bytes at %p, and "
                "the mirror cannot tell their changes apart; to overwrite the "
                "device's, choose this array too; to keep them, download it before "
                "you change it",
                (size_t)piece->bytes, (void *)piece->host));
}

/* The blocks that have been found to be new come in order, so the last is enough to know. */
static vtfix_status inquire_slice(struct vt_changes *changes, const struct vt_block *pieces,
                                  size_t count, uint64_t *new_end)
{
    struct vt_operation *operation = changes->operation;
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    VT_TRY(vt_fetch_pages(operation, pieces, count, &staging));
    for (const struct vt_block *piece = pieces; piece != pieces + count; piece++) {
        if (piece->host < *new_end)
            continue;
        const struct vt_block *reached = vt_set_find(&operation->survey.index.blocks, piece->host);
        const struct vt_block page =
            vt_page_of(vt_set_find(&operation->index->blocks, piece->host), piece->host);
        enum writer writer = UNKNOWN;
        VT_TRY(
            find_writer(changes, reached, piece, &page, vt_staged(&staging, page.host), &writer));
        if (writer == NOT_THE_HOST)
            continue;
        if (is_newly_linked(changes, reached)) {
            *new_end = vt_end(reached);
            VT_TRY(VT_PUSH(&changes->found.unsettled, *reached));
            VT_TRY(add_bytes(&changes->found.unsent, reached));
        } else {
            VT_TRY(writer == UNKNOWN ? fail_both_wrote(operation, piece)
                                     : add_bytes(&changes->found.unsent, piece));
        }
    }
    return VTFIX_OK;
}

vtfix_status vt_inquire(struct vt_changes *changes)
{
    struct vt_operation *operation = changes->operation;
    struct inquiry inquiry = {.changes = changes};
    inquiry.recorder = vt_recorder_new(&operation->graph.resolver, &operation->survey.index);
    VT_TRY(inquire_members(&inquiry));
    VT_TRY(inquire_nested(&inquiry));
    if (changes->has_new_seeds || !changes->found.pages.count)
        return VTFIX_OK;
    VT_SORT(&changes->found.pages);
    vt_join_regions(&changes->found.unsent);
    VT_TRY(find_new_links(changes));
    const vt_blocks *pieces = &changes->found.pages;
    for (uint64_t first = 0, new_end = 0; first < pieces->count; first += SLICE_PAGES)
        VT_TRY(inquire_slice(changes, pieces->items + first,
                             VT_MIN(pieces->count - first, (size_t)SLICE_PAGES), &new_end));
    return VTFIX_OK;
}
