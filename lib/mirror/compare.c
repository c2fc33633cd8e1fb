/* Compares all that a call has reached with the record, on many threads, and changes nothing. */
#include "lib/mirror/batches.h"
#include "lib/mirror/changes.h"

enum {
    LOOK_AHEAD = 8,
    BLOCKS_PER_THREAD = 2048 /* each is a cache miss in the index */
};

struct comparer {
    struct vt_recorder recorder;
    const struct vt_changes *changes;
    const struct vt_index *index;
    struct vt_findings found;
};

vtfix_status vt_parts_with_pointers(const struct vt_index *reached, const vt_regions *regions,
                                    bool outside, vt_blocks *parts)
{
    for (size_t i = 0; i < reached->blocks.count; i++) {
        const struct vt_block *block = &reached->blocks.loaded.items[i];
        if (!vt_has_flags(reached->types, block, VT_TYPE_POINTERS) &&
            !vt_has_nested(reached, block->host, vt_end(block)))
            continue;
        for (uint64_t at = block->host, gap, gap_end; at < vt_end(block); at = gap_end) {
            gap = at;
            (void)vt_next_gap(regions, &gap, vt_end(block), &gap_end);
            const uint64_t begin = outside ? gap : at;
            const uint64_t end = outside ? gap_end : VT_MIN(gap, vt_end(block));
            if (begin < end)
                VT_TRY(VT_PUSH(parts, vt_whole_objects(reached, block, begin, end)));
        }
    }
    vt_sort_parts(parts);
    return VTFIX_OK;
}

void vt_findings_free(struct vt_findings *findings)
{
    VT_RELEASE(&findings->unsent);
    VT_RELEASE(&findings->unsettled);
    VT_RELEASE(&findings->dead);
    VT_RELEASE(&findings->unnested);
    VT_RELEASE(&findings->members);
    VT_RELEASE(&findings->pages);
}

/* The objects of `old` that start in these bytes. */
static vtfix_status compare_objects(struct comparer *comparer, const struct vt_block *reached,
                                    const struct vt_block *old, uint64_t begin, uint64_t end)
{
    struct vt_item item = vt_item_at(comparer->index->types, old, begin);
    item.host += item.host < begin ? item.bytes : 0;
    for (; item.host < end; item.host += item.bytes)
        if (!vt_is_unchanged(&comparer->recorder, &item,
                             vt_record_at(comparer->index, old, item.host)))
            VT_TRY(vt_add_region(&comparer->found.unsent, item.host,
                                 VT_MIN(item.host + item.bytes, vt_end(reached))));
    return VTFIX_OK;
}

/* The pieces of pages that start in these bytes, and lie in `gap`. */
static vtfix_status compare_pages(struct comparer *comparer, const struct vt_block *reached,
                                  const struct vt_block *gap, const struct vt_block *old,
                                  uint64_t begin, uint64_t end)
{
    for (uint64_t at = begin; at < end; at = (at | (VT_PAGE_BYTES - 1)) + 1) {
        const struct vt_block page = vt_page_of(old, at);
        const struct vt_block piece = vt_part_of(&page, gap->host, vt_end(gap));
        if (piece.host == at &&
            (!vt_contains(reached, &page) ||
             vt_data_checksum(comparer->index, page.host, (const char *)page.host, page.bytes) !=
                 vt_record_at(comparer->index, old, at)->page))
            VT_TRY(VT_PUSH(&comparer->found.pages, piece));
    }
    return VTFIX_OK;
}

static vtfix_status compare_same(struct comparer *comparer, const struct vt_block *reached,
                                 const struct vt_block *old, uint64_t begin, uint64_t end)
{
    const uint64_t last = VT_MIN(vt_end(reached), vt_end(old));
    for (uint64_t at = VT_MAX(reached->host, old->host), gap_end;
         at < end && vt_next_gap(&comparer->changes->chosen, &at, last, &gap_end); at = gap_end) {
        const struct vt_block gap = {.host = at, .bytes = gap_end - at};
        const uint64_t from = VT_MAX(at, begin);
        const uint64_t to = VT_MIN(gap_end, end);
        if (from < to)
            VT_TRY(vt_is_paged(comparer->index->types, old)
                       ? compare_pages(comparer, reached, &gap, old, from, to)
                       : compare_objects(comparer, reached, old, from, to));
    }
    return VTFIX_OK;
}

/* Does the bytes of a reached block from `begin` up to `end`. */
static vtfix_status compare_block(struct comparer *comparer, const struct vt_block *reached,
                                  uint64_t begin, uint64_t end, struct vt_cursor *cursor)
{
    struct vt_findings *found = &comparer->found;
    const struct vt_block *old = vt_set_advance(cursor, begin);
    if (begin == reached->host && !vt_is_settled(comparer->index, reached, old))
        VT_TRY(VT_PUSH(&found->unsettled, *reached));
    for (struct vt_cursor next = *cursor; old && old->host < end; old = vt_set_next(&next)) {
        const enum vt_kinship kinship = vt_kinship(comparer->index, reached, old);
        const uint64_t from = VT_MAX(begin, old->host);
        const uint64_t to = VT_MIN(end, vt_end(old));
        VT_TRY(vt_add_region(&found->unsent, begin, from));
        if (kinship == VT_SAME)
            VT_TRY(compare_same(comparer, reached, old, from, to));
        else if (kinship != VT_MEMBER)
            VT_TRY(vt_add_region(&found->unsent, from, to));
        else if (from == reached->host)
            VT_TRY(VT_PUSH(&found->members, *reached));
        if ((begin = to) == end)
            break;
    }
    return vt_add_region(&found->unsent, begin, end);
}

static vtfix_status hand_in(struct vt_findings *all, const struct vt_findings *some)
{
    VT_TRY(VT_APPEND(&all->unsent, &some->unsent));
    VT_TRY(VT_APPEND(&all->unsettled, &some->unsettled));
    VT_TRY(VT_APPEND(&all->members, &some->members));
    return VT_APPEND(&all->pages, &some->pages);
}

static vtfix_status compare_batch(void *context, size_t number)
{
    const struct vt_shipment *shipment = context;
    const struct vt_batch *batch = &shipment->batches.items[number];
    struct vt_changes *changes = shipment->context;
    struct comparer comparer = {.changes = changes, .index = shipment->operation->index};
    struct vt_cursor cursor = {&comparer.index->blocks, 0, 0};
    vtfix_status status = VTFIX_OK;
    comparer.recorder = vt_recorder_new(&shipment->operation->graph.resolver, shipment->index);
    for (size_t i = 0; i < batch->count && !status; i++) {
        const struct vt_block *block = &batch->blocks[i];
        if (i + LOOK_AHEAD < batch->count) {
            __builtin_prefetch((const void *)block[LOOK_AHEAD].host);
            if (4 * shipment->count < cursor.set->count)
                vt_set_prefetch(cursor.set, block[LOOK_AHEAD].host);
        }
        status = compare_block(&comparer, block, VT_MAX(block->host, batch->begin),
                               VT_MIN(vt_end(block), batch->end), &cursor);
    }
    vt_lock(&changes->lock);
    status = status ? status : hand_in(&changes->found, &comparer.found);
    vt_unlock(&changes->lock);
    vt_findings_free(&comparer.found);
    return status;
}

vtfix_status vt_compare(struct vt_changes *changes)
{
    const struct vt_index *reached = &changes->operation->survey.index;
    VT_FREED_BY(vt_shipment_free)
    struct vt_shipment shipment = {.operation = changes->operation,
                                   .index = reached,
                                   .blocks = reached->blocks.loaded.items,
                                   .count = reached->blocks.count,
                                   .to = VTFIX_DEVICE,
                                   .context = changes};
    VT_TRY(vt_plan(&shipment));
    shipment.threads = VT_MAX(shipment.threads, shipment.count / BLOCKS_PER_THREAD);
    return vt_each_batch(&shipment, compare_batch);
}
