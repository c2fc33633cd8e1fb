/* A download fetches twice: to check, and then to write. So an error changes nothing, and nothing
 * need be kept in between. The first time, plain data stays where it is.
 *
 * The program may have freed what its roots no longer reach, so a whole download walks them first.
 * It then adds the strays: what only the device's objects reach. */
#include "lib/graph/trace.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/decode.h"

struct download {
    struct vt_download shared;
    vt_blocks blocks; /* what the user chose, or the selected blocks once there are strays */
    struct vt_shipment shipment;
    struct vt_staging others; /* all objects with slots that could turn out to be strays */
    vt_blocks queue;          /* strays, in the order in which they are checked */
    char *spare;
    size_t spare_bytes;
};

static vtfix_status check_blocks(struct download *download, const struct vt_block *blocks,
                                 size_t count)
{
    struct vt_operation *operation = download->shared.operation;
    vt_shipment_free(&download->shipment);
    download->shipment = (struct vt_shipment){.operation = operation,
                                              .index = operation->index,
                                              .blocks = blocks,
                                              .count = count,
                                              .to = VTFIX_HOST,
                                              .only_slots = true,
                                              .context = &download->shared,
                                              .task = vt_decode_batch};
    VT_TRY(vt_plan(&download->shipment));
    VT_TRY(vt_ship(&download->shipment, false));
    return vt_find_donors(&download->shared);
}

/* Callbacks see their parents as the device has them. */
static vtfix_status stage_parents(struct vt_download *download, const struct vt_block *blocks,
                                  size_t count)
{
    const struct vt_index *index = download->parent_index;
    struct vt_cursor cursor;
    vt_blocks parents = {0};
    vtfix_status status = VTFIX_OK;
    for (size_t i = 0; index->parents.leaves.count && i < count; i++) {
        VT_EACH_BLOCK (note, &cursor, &index->parents, blocks[i].host, vt_end(&blocks[i])) {
            const uint64_t parent = vt_parent_of(index, note->host);
            if (parent && !status)
                status =
                    VT_PUSH(&parents, vt_whole_objects(index, vt_set_find(&index->blocks, parent),
                                                       parent, parent + 1));
        }
    }
    vt_sort_parts(&parents);
    if (!status && parents.count)
        status = vt_fetch(download->operation, &parents, &download->parents);
    VT_RELEASE(&parents);
    return status ? status : vt_preview_parents(download);
}

/* ---- Strays. Each may lead to more, so all that could are fetched in one go. ---- */

static bool has_slots(const struct vt_index *index, const struct vt_block *block)
{
    return (block->type && vt_type_by_id(index->types, block->type)->slot_count) ||
           vt_has_nested(index, block->host, vt_end(block));
}

static vtfix_status stage_others(struct download *download)
{
    struct vt_operation *operation = download->shared.operation;
    struct vt_cursor cursor;
    size_t largest = 0;
    VT_EACH_BLOCK (block, &cursor, &operation->index->blocks, 0, UINT64_MAX) {
        if (!has_slots(operation->index, block) ||
            vt_set_covers(download->shared.selected, block->host, block->bytes, VT_LIVE) ==
                block->bytes)
            continue;
        VT_TRY(VT_PUSH(&download->blocks,
                       vt_whole_objects_across(operation->index, block, 0, UINT64_MAX)));
    }
    vt_sort_parts(&download->blocks);
    for (size_t i = 0; i < download->blocks.count; i++)
        largest = VT_MAX(largest, (size_t)download->blocks.items[i].bytes);
    download->spare_bytes = vt_round_up(largest, VT_CACHE_LINE) + VT_CACHE_LINE;
    download->spare = malloc(2 * download->spare_bytes);
    return download->spare ? vt_fetch(operation, &download->blocks, &download->others)
                           : VT_FAIL_MEMORY();
}

static vtfix_status select_part(struct download *download, struct vt_block part)
{
    part.state = VT_LIVE;
    VT_TRY(vt_set_add(download->shared.selected, &part, NULL));
    return VT_PUSH(&download->queue, part);
}

/* Something of another kind is selected in a part of `whole`. They become one plain block, with all
 * that the index has there nested in it. */
static vtfix_status select_mixed(struct download *download, struct vt_block whole)
{
    struct vt_operation *operation = download->shared.operation;
    struct vt_block_set *selected = download->shared.selected;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &operation->index->blocks, whole.host, vt_end(&whole))
        VT_TRY(vt_nest(operation->index, *block, &operation->edits));
    VT_TRY(vt_set_carve(selected, whole.host, vt_end(&whole), NULL, NULL));
    whole.type = whole.single = 0;
    return select_part(download, whole);
}

static vtfix_status select_whole(struct download *download, const struct vt_block *block,
                                 struct vt_block whole)
{
    const struct vt_index *index = download->shared.operation->index;
    const struct vt_block_set *selected = download->shared.selected;
    struct vt_cursor cursor;
    bool in_step = whole.host >= block->host && vt_end(&whole) <= vt_end(block);
    size_t bytes = 0;
    VT_EACH_BLOCK (other, &cursor, selected, whole.host, vt_end(&whole)) {
        in_step = in_step && vt_in_step(index->types, other, &whole);
        bytes += vt_part_of(other, whole.host, vt_end(&whole)).bytes;
    }
    if (bytes == whole.bytes)
        return VTFIX_OK;
    if (!in_step || (bytes && vt_has_nested(index, whole.host, vt_end(&whole))))
        return select_mixed(download, whole);
    for (uint64_t at = whole.host, resume; at < vt_end(&whole); at = resume) {
        const struct vt_block *next = vt_set_seek(selected, at, &cursor);
        const struct vt_block part =
            vt_part_of(&whole, at, next ? VT_MAX(next->host, at) : UINT64_MAX);
        resume = next ? vt_end(next) : UINT64_MAX;
        VT_TRY(part.bytes ? select_part(download, part) : VTFIX_OK);
    }
    return VTFIX_OK;
}

/* Selects the whole objects in these bytes that are not selected yet. An object that lies across
 * blocks may be what the memory held before, so only a pointer to that object selects it. */
static vtfix_status select_stray(struct download *download, struct vt_region stray)
{
    const struct vt_index *index = download->shared.operation->index;
    const uint64_t end = stray.host + stray.bytes;
    const bool is_typed = stray.device;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &index->blocks, stray.host, end) {
        const bool across =
            is_typed && (!block->type || stray.host < block->host || end > vt_end(block));
        VT_TRY(select_whole(
            download, block,
            (across ? vt_whole_objects_across : vt_whole_objects)(index, block, stray.host, end)));
    }
    return VTFIX_OK;
}

static vtfix_status check_stray(struct download *download, const struct vt_block *stray)
{
    struct vt_shipment *shipment = &download->shipment;
    uint32_t shift = 0;
    struct vt_batch batch = {stray, 1, stray->host, vt_end(stray), false, true};
    struct vt_cargo cargo =
        vt_lone_cargo(&batch, vt_staged(&download->others, stray->host), &shift);
    cargo.has_nested = vt_has_nested(shipment->index, batch.begin, batch.end);
    cargo.spare[0] = download->spare;
    cargo.spare[1] = download->spare + download->spare_bytes;
    const vtfix_status status = cargo.payload && has_slots(shipment->index, stray)
                                    ? vt_decode_batch(shipment, &cargo)
                                    : VTFIX_OK;
    return status
               ? vt_fail_at(&shipment->operation->graph, &shipment->item, shipment->offset, status)
               : vt_find_donors(&download->shared);
}

static vtfix_status add_strays(struct download *download)
{
    struct vt_download *shared = &download->shared;
    struct vt_cursor cursor;
    /* The survey's blocks are about to be edited, so its ranks will lead nowhere. */
    shared->operation->survey.marks.table = NULL;
    shared->has_strays = true;
    VT_TRY(stage_others(download));
    for (size_t checked = 0; shared->strays.count;) {
        while (shared->strays.count)
            VT_TRY(select_stray(download, shared->strays.items[--shared->strays.count]));
        for (; checked < download->queue.count; checked++)
            VT_TRY(check_stray(download, &download->queue.items[checked]));
        if (!shared->strays.count)
            VT_TRY(vt_check_strings(shared, &download->blocks));
    }
    download->blocks.count = 0;
    VT_EACH_BLOCK (block, &cursor, shared->selected, 0, UINT64_MAX)
        VT_TRY(VT_PUSH(&download->blocks, *block));
    return check_blocks(download, download->blocks.items, download->blocks.count);
}

/* The host reaches them again. */
static void revive_strays(const struct download *download)
{
    for (size_t i = 0; i < download->queue.count; i++) {
        const struct vt_block *stray = &download->queue.items[i];
        struct vt_block *block =
            vt_set_find(&download->shared.operation->index->blocks, stray->host);
        if (block->bytes == stray->bytes && block->state == VT_DORMANT)
            block->state = VT_LIVE;
    }
}

/* ---- The calls ---- */

/* A lower mirror may have gained an object since this one copied it. Kernels still use that copy.
 */
static vtfix_status clip_unless_own(const struct vt_graph *graph, const struct vt_slot *slot,
                                    struct vt_target *target)
{
    const uint64_t pointer = target->host + (slot ? slot->inset : 0);
    const struct vt_block *own = vt_set_find(&graph->known->blocks, pointer);
    return own && own->state == VT_LIVE && !vt_find_binding(graph->mirror, pointer)
               ? VTFIX_OK
               : vt_clip_outside(graph, slot, target);
}

static vtfix_status fetch_twice(struct download *download, const struct vt_choice *choice)
{
    struct vt_download *shared = &download->shared;
    struct vt_operation *operation = shared->operation;
    struct vt_survey *survey = &operation->survey;
    const vt_blocks *blocks = &download->blocks;
    shared->parent_index = operation->index;
    if (choice) {
        VT_TRY(vt_choose(operation->mirror, choice, &download->blocks, NULL));
        vt_sort_parts(&download->blocks);
    } else if (operation->mirror->arena) {
        shared->selected = &operation->index->blocks;
        blocks = &shared->selected->loaded;
    } else {
        VT_TRY(vt_operation_survey(operation));
        VT_TRY(vt_find_places(operation));
        VT_TRY(vt_set_load(&survey->index.blocks, &survey->blocks));
        shared->parent_index = &survey->index;
        shared->selected = &survey->index.blocks;
        blocks = &shared->selected->loaded;
    }
    VT_TRY(stage_parents(shared, blocks->items, blocks->count));
    VT_TRY(check_blocks(download, blocks->items, blocks->count));
    VT_TRY(vt_check_strings(shared, &download->blocks));
    if (shared->strays.count)
        VT_TRY(add_strays(download));
    VT_TRY(vt_reassign(shared));
    shared->writes = true;
    download->shipment.only_slots = false;
    VT_TRY(vt_ship(&download->shipment, false));
    revive_strays(download);
    return VTFIX_OK;
}

static vtfix_status decode_chosen(struct vt_operation *operation, const void *choice)
{
    struct download download = {.shared.operation = operation};
    if (operation->mirror->options.base)
        operation->graph.clip = clip_unless_own;
    const vtfix_status status = fetch_twice(&download, choice);
    vt_shipment_free(&download.shipment);
    vt_staging_free(&download.others);
    vt_staging_free(&download.shared.parents);
    free(download.spare);
    VT_RELEASE(&download.blocks);
    VT_RELEASE(&download.queue);
    VT_RELEASE(&download.shared.strays);
    VT_RELEASE(&download.shared.strings);
    VT_RELEASE(&download.shared.reassignments);
    VT_RELEASE(&download.shared.holders);
    return status;
}

static vtfix_status download_chosen(struct vt_operation *operation, const void *choice)
{
    return operation->mirror->arena ? vt_download_arena(operation, decode_chosen, choice)
                                    : decode_chosen(operation, choice);
}

vtfix_status vtfix_mirror_download(vtfix_mirror *mirror)
{
    return vt_operate(mirror, download_chosen, NULL);
}

vtfix_status vtfix_mirror_download_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                          size_t chosen_count)
{
    return vt_operate(mirror, download_chosen, &(const struct vt_choice){chosen, chosen_count});
}
