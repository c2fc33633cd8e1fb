/* A download fetches twice: to check, and then to write. So an error changes nothing, and nothing
 * need be kept in between. The first time, plain data stays where it is.
 *
 * The program may have freed whatever it does not reach. So a download walks the host first, writes
 * only what it has reached, and lets a pointer come back only if it leads to something that is
 * known to be alive. */
#include "lib/graph/trace.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/decode.h"
#include "lib/mirror/pages.h"

struct download {
    struct vt_download shared;
    const struct vt_request *request;
    vt_blocks seeds; /* what the user chose, or what a whole download takes besides the roots' */
    vt_blocks parts; /* of the index, where the survey's blocks will not do */
    atomic_bool is_irregular;
    atomic_bool has_parts;  /* and not only whole blocks */
    struct vt_block misfit; /* one that the host has, where the mirror has another */
    struct vt_shipment shipment;
    struct vt_survey wider; /* all that the chosen objects reach */
    vt_blocks ragged_ends;
};

/* ---- What is to come back ---- */

/* Mostly a reached block is one of the index's, or a part of one, and becomes that. */
VT_FLATTEN static vtfix_status match_part(void *context, size_t part)
{
    struct download *download = context;
    const struct vt_operation *operation = download->shared.operation;
    const struct vt_index *index = operation->index;
    const size_t end = vt_part_start(operation->ranked_count, part + 1);
    struct vt_cursor cursor = {&index->blocks, 0, 0};
    for (size_t i = vt_part_start(operation->ranked_count, part); i < end; i++) {
        struct vt_block *block = &operation->ranked[i];
        const struct vt_block *old = vt_set_advance(&cursor, block->host);
        if (old && old->bytes != block->bytes)
            download->has_parts = true;
        if (old && old->type == block->type && vt_contains(old, block) &&
            vt_in_step(index->types, block, old))
            *block = vt_part_of(old, block->host, vt_end(block));
        else
            download->is_irregular = true;
    }
    return VTFIX_OK;
}

static vtfix_status match_irregular(struct download *download, const struct vt_block *block)
{
    const struct vt_index *index = download->shared.operation->index;
    const struct vt_type *type = vt_block_type(index->types, block);
    struct vt_cursor cursor;
    VT_EACH_BLOCK (old, &cursor, &index->blocks, block->host, vt_end(block)) {
        const enum vt_kinship kinship = vt_kinship(index, block, old);
        struct vt_block part = vt_part_of(old, block->host, vt_end(block));
        const struct vt_block whole = vt_whole_objects(index, old, part.host, vt_end(&part));
        const bool is_paged = vt_is_paged(index->types, old);
        const bool fits = kinship != VT_FOREIGN || vt_in_step(index->types, block, old) ||
                          (!type && old->is_mixed);
        if (!fits || (kinship == VT_MEMBER && type && !vt_fits(index, type, block->host))) {
            download->misfit = *block;
        } else if (is_paged && !vt_has_nested(index, part.host, vt_end(&part))) {
            part.type = whole.bytes == part.bytes ? part.type : VT_PLAIN_DATA;
            VT_TRY(VT_PUSH(&download->parts, part));
        } else if (is_paged || kinship == VT_SAME || whole.bytes == part.bytes) {
            VT_TRY(VT_PUSH(&download->parts, is_paged ? part : whole));
        } else if (download->request->is_whole) {
            /* It is all that the host still reaches of another object. */
            if (!vt_may_be_member(index->types, old, block) &&
                !(type && vt_fits(index, type, block->host)))
                download->misfit = *block;
            part = (struct vt_block){.host = block->host, .bits = block->bits & ~VT_ALONE_BIT};
            vt_set_device(&part, vt_device_at(old, block->host));
            VT_TRY(VT_PUSH(&download->parts, part));
        }
    }
    return VTFIX_OK;
}

static vtfix_status clip_unheld(const struct vt_graph *graph, const struct vt_slot *slot,
                                struct vt_target *target)
{
    if (slot->length_kind == VTFIX_LENGTH_ONE && !(slot->flags & VTFIX_POINTER_UNIQUE))
        target->bytes = 0;
    return target->bytes ? vt_clip_unless_own(graph, slot, target) : VTFIX_OK;
}

static vtfix_status select_reached(struct download *download, const struct vt_block **blocks,
                                   size_t *count)
{
    struct vt_operation *operation = download->shared.operation;
    struct vt_graph graph = vt_graph_from(operation->mirror, &download->seeds);
    if (download->request->is_whole) {
        graph.root_count = operation->graph.root_count;
    } else {
        graph.clip = clip_unheld;
        graph.is_clear = NULL;
    }
    VT_TRY(vt_survey_into(operation, &graph, &operation->survey));
    download->shared.reached = &operation->survey.index;
    *blocks = operation->ranked = operation->survey.index.blocks.loaded.items;
    *count = operation->ranked_count = operation->survey.index.blocks.count;
    download->is_irregular = false;
    VT_TRY(vt_workers_run(&operation->workers, vt_part_count(*count), match_part, download));
    if (!download->is_irregular)
        return VTFIX_OK;
    operation->ranked_count = download->parts.count = 0;
    download->has_parts = true;
    for (const struct vt_block *block = *blocks; block != *blocks + *count; block++)
        VT_TRY(block->has_record ? VT_PUSH(&download->parts, *block)
                                 : match_irregular(download, block));
    vt_sort_parts(&download->parts);
    *blocks = download->parts.items;
    *count = download->parts.count;
    return VTFIX_OK;
}

/* Callbacks see their parents as the device has them. */
static vtfix_status stage_parents(struct vt_download *download, const struct vt_block *blocks,
                                  size_t count)
{
    const struct vt_index *index = download->operation->index;
    struct vt_cursor cursor;
    VT_LOCAL_VECTOR vt_blocks parents = {0};
    for (size_t i = 0; download->reached->parents.count && i < count; i++) {
        VT_EACH_BLOCK (note, &cursor, &download->reached->parents, blocks[i].host,
                       vt_end(&blocks[i])) {
            const uint64_t parent = vt_device(note);
            const struct vt_block *block = vt_set_find(&index->blocks, parent);
            if (block && block->type)
                VT_TRY(VT_PUSH(&parents, vt_whole_objects(index, block, parent, parent + 1)));
        }
    }
    vt_sort_parts(&parents);
    vt_staging_free(&download->parents);
    VT_TRY(vt_fetch(download->operation, &parents, &download->parents));
    return vt_preview_parents(download);
}

static vtfix_status check_blocks(struct download *download, const struct vt_block *blocks,
                                 size_t count)
{
    struct vt_download *shared = &download->shared;
    shared->strings.count = shared->reassignments.count = shared->doubts.count = 0;
    vt_shipment_free(&download->shipment);
    download->shipment = (struct vt_shipment){.operation = shared->operation,
                                              .index = shared->operation->index,
                                              .blocks = blocks,
                                              .count = count,
                                              .to = VTFIX_HOST,
                                              .only_slots = true,
                                              .context = shared,
                                              .task = vt_decode_batch};
    VT_TRY(stage_parents(shared, blocks, count));
    VT_TRY(vt_plan(&download->shipment));
    return vt_ship(&download->shipment, false);
}

/* A kernel has lengthened arrays again. The host reaches none of their old pointers, so it is not
 * asked what those lead to. */
static vtfix_status add_tails(struct download *download)
{
    struct vt_download *shared = &download->shared;
    const struct vt_index *index = shared->operation->index;
    vt_blocks *parts = &download->parts;
    for (size_t i = 0; !download->is_irregular && i < download->shipment.count; i++)
        VT_TRY(VT_PUSH(parts, download->shipment.blocks[i]));
    for (size_t i = 0; i < shared->tails.count; i++) {
        const struct vt_region *tail = &shared->tails.items[i];
        VT_TRY(VT_PUSH(parts, vt_whole_objects(index, vt_set_find(&index->blocks, tail->host),
                                               tail->host, tail->host + tail->bytes)));
    }
    vt_sort_parts(parts);
    shared->has_tails = true;
    download->has_parts = true;
    return check_blocks(download, parts->items, parts->count);
}

/* ---- Pointers that a kernel has led to something that is not coming back ---- */

/* Whether the host has there what the mirror has, and not something new. */
static bool is_mirrored(const struct vt_index *index, const struct vt_block *reached, uint64_t host)
{
    const struct vt_block *old = vt_set_find(&index->blocks, host);
    return old &&
           (vt_in_step(index->types, reached, old) || vt_kinship(index, reached, old) <= VT_MEMBER);
}

static bool has_target(const struct vt_index *index, const struct vt_index *reached,
                       const struct vt_target *target)
{
    return vt_has_bytes(&reached->blocks, target->host, vt_least_bytes(target)) &&
           is_mirrored(index, vt_set_find(&reached->blocks, target->host), target->host) &&
           (!target->type || vt_fits(reached, target->type, target->host));
}

static void drop_doubts(struct vt_download *shared, const struct vt_index *reached)
{
    const size_t count = shared->doubts.count;
    shared->doubts.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!has_target(shared->operation->index, reached, &shared->doubts.items[i].target))
            shared->doubts.items[shared->doubts.count++] = shared->doubts.items[i];
}

static bool is_kept(const vtfix_mirror *mirror, const struct vt_target *target)
{
    return vt_has_bytes(&mirror->cut_off, target->host, vt_least_bytes(target)) ||
           vt_outside_owner(mirror, target->host);
}

static vtfix_status fail_unlinked(struct vt_operation *operation, const struct vt_doubt *doubt)
{
    return vt_fail_at(&operation->graph, &doubt->item, doubt->offset,
                      vt_fail_unlinked(doubt->target.host));
}

/* Whether the host has changed a pointer, and not sent it yet. */
static bool has_relinked(struct vt_operation *operation, const struct vt_index *reached)
{
    struct vt_recorder recorder = vt_recorder_new(&operation->graph.resolver, reached);
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &reached->blocks, 0, UINT64_MAX) {
        if (vt_is_data(reached->types, block))
            continue;
        VT_EACH_ITEM (item, reached->types, block, block->host, vt_end(block)) {
            const struct vt_block *old = vt_set_find(&operation->index->blocks, item.host);
            if (old && old->type == block->type &&
                vt_examine(&recorder, &item, true).slots !=
                    vt_record_at(operation->index, old, item.host)->slots)
                return true;
        }
    }
    return false;
}

static bool has_lost_owner(const vtfix_mirror *mirror)
{
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &mirror->cut_off, 0, UINT64_MAX)
        if (block->single && !vt_outside_owner(mirror, block->host))
            return true;
    return false;
}

/* Comes before `cut_off` is trusted. It does not say who owns what, so one death voids it all. */
static void review_cut_off(struct vt_operation *operation, const struct vt_index *reached)
{
    vtfix_mirror *mirror = operation->mirror;
    if (mirror->cut_off.count && (has_lost_owner(mirror) || has_relinked(operation, reached)))
        vt_set_free(&mirror->cut_off);
}

/* Adds to the seeds what earlier downloads have cut off, and the device links to again. */
static vtfix_status take_back(struct download *download)
{
    struct vt_operation *operation = download->shared.operation;
    const size_t before = download->seeds.count;
    review_cut_off(operation, download->shared.reached);
    for (size_t i = 0; i < download->shared.doubts.count; i++) {
        const struct vt_target *target = &download->shared.doubts.items[i].target;
        if (is_kept(operation->mirror, target))
            VT_TRY(VT_PUSH(&download->seeds,
                           vt_whole_objects(operation->index,
                                            vt_set_find(&operation->index->blocks, target->host),
                                            target->host, target->host + vt_least_bytes(target))));
    }
    const bool is_first_new =
        download->seeds.count > before &&
        !vt_has_bytes(&download->shared.reached->blocks, download->seeds.items[before].host,
                      download->seeds.items[before].bytes);
    return is_first_new ? VTFIX_OK : fail_unlinked(operation, download->shared.doubts.items);
}

static vtfix_status settle_chosen_doubts(struct download *download)
{
    struct vt_download *shared = &download->shared;
    struct vt_operation *operation = shared->operation;
    struct vt_graph graph = vt_graph_from(operation->mirror, &download->seeds);
    VT_TRY(vt_survey_into(operation, &graph, &download->wider));
    drop_doubts(shared, &download->wider.index);
    if (!shared->doubts.count)
        return VTFIX_OK;
    VT_FREED_BY(vt_survey_free) struct vt_survey whole = {0};
    VT_TRY(vt_survey_into(operation, &operation->graph, &whole));
    drop_doubts(shared, &whole.index);
    if (shared->doubts.count)
        review_cut_off(operation, &whole.index);
    for (size_t i = 0; i < shared->doubts.count; i++)
        if (!is_kept(operation->mirror, &shared->doubts.items[i].target))
            return fail_unlinked(operation, &shared->doubts.items[i]);
    return VTFIX_OK;
}

/* All that the chosen objects reach now is alive, whatever this download is about to unlink. */
static vtfix_status note_cut_off(struct vt_operation *operation, const struct vt_index *reached)
{
    struct vt_block_set *set = &operation->mirror->cut_off;
    const struct vt_index *index = operation->index;
    bool has_members = false;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &reached->blocks, 0, UINT64_MAX) {
        /* Nothing keeps one alive that the mirror lacks, nor what that owns. */
        if (!is_mirrored(index, block, block->host))
            return vt_set_carve(set, 0, UINT64_MAX, NULL, &operation->edits);
        has_members |=
            vt_kinship(index, block, vt_set_find(&index->blocks, block->host)) == VT_MEMBER;
        if (vt_has_bytes(set, block->host, block->bytes))
            continue;
        VT_TRY(vt_set_carve(set, block->host, vt_end(block), NULL, &operation->edits));
        VT_TRY(vt_set_add(set, &(const struct vt_block){.host = block->host, .bytes = block->bytes},
                          &operation->edits));
    }
    /* What looks like a member may be new, and would pass for the dead object around it. */
    return has_members && has_relinked(operation, reached)
               ? vt_set_carve(set, 0, UINT64_MAX, NULL, &operation->edits)
               : VTFIX_OK;
}

/* A shared pointer's old target dies with its last owner, which may be one that no call sees. */
static void note_outside_owners(const struct vt_download *download)
{
    const vtfix_mirror *mirror = download->operation->mirror;
    for (size_t i = 0; i < download->reassignments.count; i++) {
        struct vt_block *block =
            vt_set_find(&mirror->cut_off, download->reassignments.items[i].displaced);
        if (block && !block->single)
            block->single = vt_outside_owner(mirror, block->host) != 0;
    }
}

/* ---- The call ---- */

static vtfix_status check_graph(struct download *download)
{
    struct vt_download *shared = &download->shared;
    struct vt_operation *operation = shared->operation;
    const bool is_whole = download->request->is_whole;
    do {
        const struct vt_block *blocks = NULL;
        size_t count = 0;
        VT_TRY(shared->doubts.count ? take_back(download) : VTFIX_OK);
        shared->has_tails = false;
        shared->tails.count = download->parts.count = 0;
        VT_TRY(select_reached(download, &blocks, &count));
        /* A changed pointer makes the better message, but no callback may see what is dead. */
        for (size_t i = 0; download->misfit.bytes && i < count; i++)
            count =
                vt_has_flags(operation->index->types, &blocks[i], VT_TYPE_CALLBACKS) ? i : count;
        VT_TRY(check_blocks(download, blocks, count));
        if (download->misfit.bytes)
            return vt_fail_in(&operation->graph, download->misfit.host,
                              VT_FAIL(VTFIX_ERROR_POINTER,
                                      "the host has changed what lies at %p, which was mirrored as "
                                      "something else; send that before a download",
                                      (void *)download->misfit.host));
        VT_TRY(shared->tails.count ? add_tails(download) : VTFIX_OK);
    } while (is_whole && shared->doubts.count);
    if (is_whole || !(shared->relinks || shared->doubts.count))
        return VTFIX_OK;
    VT_TRY(settle_chosen_doubts(download));
    return note_cut_off(operation, &download->wider.index);
}

static vtfix_status fetch_twice(struct download *download)
{
    struct vt_download *shared = &download->shared;
    struct vt_operation *operation = shared->operation;
    vtfix_mirror *mirror = operation->mirror;
    const struct vt_index *index = shared->reached = operation->index;
    const bool is_whole = download->request->is_whole;
    const vt_blocks *held = is_whole ? &index->blocks.loaded : &download->seeds;
    VT_TRY(vt_choose(operation, download->request, &download->seeds, false));
    VT_TRY(mirror->held.kind->holds_all ? check_blocks(download, held->items, held->count)
                                        : check_graph(download));
    VT_TRY(vt_check_strings(shared, download->shipment.blocks, download->shipment.count));
    VT_TRY(vt_list_ragged_ends(index, download->shipment.blocks,
                               download->has_parts ? download->shipment.count : 0,
                               &download->ragged_ends));
    VT_TRY(vt_drop_unwritten_ends(operation, &download->ragged_ends));
    VT_TRY(vt_reassign(shared, is_whole ? NULL : &download->seeds));
    shared->writes = true;
    download->shipment.only_slots = false;
    vt_add_to_pages(index, &download->ragged_ends, NULL, -1);
    const vtfix_status status = vt_ship(&download->shipment, false);
    vt_add_to_pages(index, &download->ragged_ends, NULL, 1);
    VT_TRY(status);
    (void)vt_record_shipment(&download->shipment, shared->reached, !download->has_parts);
    mirror->garbage.may_exist |= shared->relinks && !mirror->held.kind->holds_all;
    if (is_whole)
        vt_set_free(&mirror->cut_off);
    else
        note_outside_owners(shared);
    if (is_whole && !download->has_parts && !shared->relinks && !download->seeds.count)
        vt_consider_route(operation);
    return VTFIX_OK;
}

vtfix_status vt_download(struct vt_operation *operation, const void *request)
{
    struct download download = {.shared.operation = operation, .request = request};
    operation->keeps_route = download.request->is_whole;
    if (operation->mirror->held.options.base)
        operation->graph.clip = vt_clip_unless_own;
    const vtfix_status status = fetch_twice(&download);
    vt_shipment_free(&download.shipment);
    vt_survey_free(&download.wider);
    vt_staging_free(&download.shared.parents);
    VT_RELEASE(&download.seeds);
    VT_RELEASE(&download.parts);
    VT_RELEASE(&download.ragged_ends);
    VT_RELEASE(&download.shared.strings);
    VT_RELEASE(&download.shared.reassignments);
    VT_RELEASE(&download.shared.doubts);
    VT_RELEASE(&download.shared.tails);
    return status;
}
