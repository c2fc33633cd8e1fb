/* Sends chosen objects, and whatever they reach that the host has made or changed.
 *
 * One walk finds the chosen objects' vectors, which are overwritten with them, and another all that
 * they reach. That is compared with the record, and the index is edited to hold it. Then the
 * pointers of what is not sent are mended, and the rest is sent. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/changes.h"

enum {
    LOOK_AHEAD = 8
};

struct sending {
    struct vt_changes changes;
    vt_blocks seeds;
    bool prunes;
    vt_blocks parts;
};

static vtfix_status clip_all_but_vectors(const struct vt_graph *graph, const struct vt_slot *slot,
                                         struct vt_target *target)
{
    target->bytes = target->is_vector ? target->bytes : 0;
    return target->bytes ? vt_clip_unless_own(graph, slot, target) : VTFIX_OK;
}

/* An element of a vector of smart pointers. */
static bool is_mere_pointer(const struct vt_type *type)
{
    return type->slot_count && type->size <= 2 * (size_t)VT_WORD && !vt_slots(type)->offset &&
           (vt_slots(type)->flags & (VTFIX_POINTER_UNIQUE | VTFIX_POINTER_SHARED));
}

/* An array of pointers is no object, and an object's parent may be what has changed. */
static bool prune_unchanged(const struct vt_graph *graph, const struct vt_item *item, size_t *size)
{
    const struct vt_changes *changes = graph->context;
    const struct vt_index *index = graph->known;
    uint64_t begin = item->host;
    uint64_t end = 0;
    if (!(item->type->flags & VT_TYPE_POINTERS) || item->type->list ||
        is_mere_pointer(item->type) || !vt_next_gap(&changes->chosen, &begin, item->host + 1, &end))
        return false;
    const struct vt_block *old = vt_set_find(&index->blocks, item->host);
    if (!old || old->type != item->type->id || vt_parent_of(index, item->host))
        return false;
    const struct vt_item known = vt_item_at(index->types, old, item->host);
    struct vt_recorder recorder = vt_recorder_new((struct vt_resolver *)&graph->resolver, index);
    *size = known.bytes;
    return known.host == item->host &&
           vt_is_unchanged(&recorder, &known, vt_record_at(index, old, item->host));
}

static vtfix_status find_chosen(struct vt_operation *operation, struct sending *sending)
{
    const struct vt_index *index = operation->index;
    const vt_blocks *blocks = &sending->seeds;
    vt_regions *chosen = &sending->changes.chosen;
    bool may_own = false;
    for (size_t i = 0; i < blocks->count; i++)
        may_own |= vt_has_flags(index->types, &blocks->items[i], VT_TYPE_CALLBACKS | VT_TYPE_OWNS);
    if (may_own) {
        struct vt_graph graph = vt_graph_from(operation->mirror, blocks);
        graph.clip = clip_all_but_vectors;
        graph.is_clear = NULL;
        VT_TRY(vt_survey_into(operation, &graph, &operation->survey));
        blocks = &operation->survey.index.blocks.loaded;
    }
    chosen->count = 0;
    for (size_t i = 0; i < blocks->count; i++)
        VT_TRY(vt_add_region(chosen, blocks->items[i].host, vt_end(&blocks->items[i])));
    vt_join_regions(chosen);
    return VTFIX_OK;
}

static vtfix_status survey_reach(struct vt_operation *operation, struct sending *sending)
{
    _Atomic uint64_t *compared = operation->graph.compared;
    operation->graph = vt_graph_from(operation->mirror, &sending->seeds);
    operation->graph.compared = compared;
    operation->graph.prunes = sending->prunes ? prune_unchanged : NULL;
    operation->graph.context = &sending->changes;
    return vt_survey_into(operation, &operation->graph, &operation->survey);
}

static vtfix_status survey_chosen(struct vt_operation *operation, const void *context)
{
    struct sending *sending = (struct sending *)context;
    VT_TRY(find_chosen(operation, sending));
    return survey_reach(operation, sending);
}

static vtfix_status find_changes(struct vt_operation *operation, struct sending *sending)
{
    struct vt_changes *changes = &sending->changes;
    for (changes->chosen_count = sending->seeds.count;;) {
        const struct vt_block_set *reached = &operation->survey.index.blocks;
        struct vt_cursor cursor;
        /* An object that was chosen at its old size may have shrunk. */
        for (size_t i = 0; i < changes->chosen.count; i++) {
            const struct vt_region *chosen = &changes->chosen.items[i];
            VT_EACH_BLOCK (block, &cursor, reached, chosen->host, chosen->host + chosen->bytes) {
                const struct vt_block part =
                    block->single ? *block
                                  : vt_part_of(block, chosen->host, chosen->host + chosen->bytes);
                VT_TRY(vt_add_region(&changes->found.unsent, part.host, vt_end(&part)));
            }
        }
        VT_TRY(vt_compare(changes));
        VT_TRY(vt_inquire(changes));
        if (!changes->has_new_seeds)
            return VTFIX_OK;
        changes->has_new_seeds = false;
        vt_findings_free(&changes->found);
        VT_TRY(survey_reach(operation, sending));
    }
}

static vtfix_status edit_index(struct vt_operation *operation, struct vt_findings *found)
{
    struct vt_index *index = operation->index;
    const struct vt_index *reached = &operation->survey.index;
    for (size_t i = 0; i < found->dead.count; i++)
        VT_TRY(vt_evict(operation, found->dead.items[i].host, vt_end(&found->dead.items[i])));
    for (size_t i = 0; i < found->unnested.count; i++)
        VT_TRY(vt_forget_inside(index, found->unnested.items[i].host,
                                vt_end(&found->unnested.items[i]), &operation->edits));
    vt_sort_parts(&found->unsettled);
    const size_t count = found->unsettled.count;
    found->unsettled.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct vt_block block = found->unsettled.items[i];
        if (i + LOOK_AHEAD < count)
            vt_set_prefetch(&index->blocks, found->unsettled.items[i + LOOK_AHEAD].host);
        const struct vt_block *old = vt_set_find(&index->blocks, block.host);
        if (old && vt_kinship(index, &block, old) == VT_MEMBER)
            continue;
        /* Its records are new, but an object that is new too gets its own as it is sent. */
        if (old || !block.single)
            found->unsettled.items[found->unsettled.count++] = block;
        VT_TRY(vt_splice(operation, block, &found->unsent));
    }
    /* A member's holder may have made way for something else. */
    for (size_t i = 0; i < found->members.count; i++) {
        const struct vt_block *member = vt_set_find(&reached->blocks, found->members.items[i].host);
        if (!vt_has_bytes(&index->blocks, member->host, member->bytes)) {
            VT_TRY(VT_PUSH(&found->unsettled, *member));
            VT_TRY(vt_splice(operation, *member, &found->unsent));
        }
    }
    VT_TRY(vt_note_new_room(operation));
    VT_TRY(vt_copy_inside(index, reached, &operation->edits));
    for (size_t i = 0; index->layers && i < reached->blocks.count; i++)
        VT_TRY(vt_add_nested_records(index, reached->blocks.loaded.items[i].host,
                                     vt_end(&reached->blocks.loaded.items[i])));
    return VTFIX_OK;
}

static bool has_orphans(const vtfix_mirror *mirror)
{
    while (mirror && !mirror->held.orphans.count)
        mirror = mirror->held.options.base;
    return mirror != NULL;
}

static vtfix_status mend_pointers(struct vt_operation *operation, struct sending *sending)
{
    vt_blocks *parts = &sending->parts;
    VT_TRY(vt_follow_moves(&sending->changes));
    if (!has_orphans(operation->mirror))
        return VTFIX_OK;
    VT_TRY(vt_parts_with_pointers(&operation->survey.index, &sending->changes.found.unsent, true,
                                  parts));
    for (struct vt_block *part = parts->items; part != parts->items + parts->count; part++) {
        if (part + LOOK_AHEAD < parts->items + parts->count)
            vt_set_prefetch(&operation->index->blocks, part[LOOK_AHEAD].host);
        vt_set_device(part,
                      vt_device_at(vt_set_find(&operation->index->blocks, part->host), part->host));
    }
    return vt_follow_replacements(operation, parts);
}

static vtfix_status list_parts(const struct vt_index *index, const vt_regions *unsent,
                               vt_blocks *parts)
{
    struct vt_cursor cursor;
    parts->count = 0;
    for (size_t i = 0; i < unsent->count; i++) {
        const uint64_t begin = unsent->items[i].host;
        const uint64_t end = begin + unsent->items[i].bytes;
        if (i + LOOK_AHEAD < unsent->count)
            vt_set_prefetch(&index->blocks, unsent->items[i + LOOK_AHEAD].host);
        VT_EACH_BLOCK (block, &cursor, &index->blocks, begin, end) {
            struct vt_block part = vt_whole_objects(index, block, begin, end);
            /* Elements may lie across pages, and only the pages have changed. */
            if (vt_is_paged(index->types, block) && !vt_has_nested(index, begin, end)) {
                part = vt_part_of(block, begin, end);
                part.type = VT_PLAIN_DATA;
            }
            VT_TRY(VT_PUSH(parts, part));
            if (vt_end(block) >= end)
                break;
        }
    }
    vt_sort_parts(parts);
    return VTFIX_OK;
}

/* What was not sent of these blocks is unchanged, and so as the host has it. */
static void record_renewed(struct vt_operation *operation, const vt_blocks *renewed,
                           const vt_regions *unsent)
{
    struct vt_recorder recorder = vt_recorder_new(&operation->graph.resolver, operation->index);
    for (size_t i = 0; i < renewed->count; i++) {
        const struct vt_block *block =
            vt_set_find(&operation->index->blocks, renewed->items[i].host);
        uint64_t begin = block->host;
        uint64_t end = 0;
        if (vt_next_gap(unsent, &begin, vt_end(block), &end))
            vt_record(&recorder, operation->index, block, block->host, vt_end(block), true);
    }
}

static vtfix_status send(struct vt_operation *operation, const struct vt_request *request,
                         struct sending *sending)
{
    vtfix_mirror *mirror = operation->mirror;
    const struct vt_index *index = operation->index;
    struct vt_findings *found = &sending->changes.found;
    VT_TRY(vt_choose_and_survey(operation, request, &sending->seeds, survey_chosen, sending));
    VT_TRY(find_changes(operation, sending));
    vt_note_met(mirror, operation->survey.met);
    VT_TRY(edit_index(operation, found));
    vt_join_regions(&found->unsent);
    VT_TRY(mend_pointers(operation, sending));
    VT_TRY(list_parts(index, &found->unsent, &sending->parts));
    VT_TRY(operation->edits.count ? vt_outdate_contents(mirror) : VTFIX_OK);
    VT_TRY(vt_encode(operation, sending->parts.items, sending->parts.count, false));
    record_renewed(operation, &found->unsettled, &found->unsent);
    return VTFIX_OK;
}

vtfix_status vt_send_chosen(struct vt_operation *operation, const struct vt_request *request)
{
    struct sending sending = {.changes = {.operation = operation, .seeds = &sending.seeds},
                              .prunes = !request->is_sync};
    const vtfix_status status = send(operation, request, &sending);
    vt_survey_free(&sending.changes.whole);
    vt_findings_free(&sending.changes.found);
    VT_RELEASE(&sending.changes.chosen);
    VT_RELEASE(&sending.changes.new_links);
    VT_RELEASE(&sending.seeds);
    VT_RELEASE(&sending.parts);
    return status;
}

/* ---- A mirror that holds all its originals sends just what is chosen ---- */

vtfix_status vt_send_held(struct vt_operation *operation, const void *request)
{
    VT_LOCAL_VECTOR vt_blocks chosen = {0};
    VT_TRY(vt_choose(operation, request, &chosen, false));
    operation->graph.seeds = chosen.items;
    operation->graph.seed_count = chosen.count;
    operation->graph.splits_seeds = false;
    VT_TRY(vt_survey_into(operation, &operation->graph, &operation->survey));
    return vt_encode(operation, chosen.items, chosen.count, false);
}
