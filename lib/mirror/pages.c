#include "lib/mirror/pages.h"

/* Each is fetched under a host address of its own, since pages may have been cut twice. */
static uint64_t staged_host(const struct vt_operation *operation, size_t cut)
{
    return cut * VT_PAGE_BYTES + operation->cuts.items[cut].page.host % VT_PAGE_BYTES;
}

vtfix_status vt_fetch_cuts(struct vt_operation *operation, struct vt_staging *staging)
{
    VT_LOCAL_VECTOR vt_blocks pages = {0};
    for (size_t i = 0; i < operation->cuts.count; i++) {
        VT_TRY(VT_PUSH(&pages, operation->cuts.items[i].page));
        pages.items[i].host = staged_host(operation, i);
    }
    return vt_fetch(operation, &pages, staging);
}

/* If no kernel has written the page, the device knows its pieces. The first cut has the last word.
 */
void vt_record_cuts(const struct vt_operation *operation, const struct vt_staging *staging)
{
    const struct vt_index *index = &operation->mirror->held.index;
    struct vt_cursor cursor;
    for (size_t i = operation->cuts.count; i-- > 0;) {
        const struct vt_block *page = &operation->cuts.items[i].page;
        const char *bytes = vt_staged(staging, staged_host(operation, i));
        const bool is_known = vt_data_checksum(index, page->host, bytes, page->bytes) ==
                              operation->cuts.items[i].checksum;
        VT_EACH_BLOCK (block, &cursor, &index->blocks, page->host, vt_end(page)) {
            const struct vt_block piece = vt_page_of(block, page->host);
            if (vt_is_paged(index->types, block) && vt_contains(page, &piece))
                vt_record_at(index, block, piece.host)->page =
                    is_known ? vt_data_checksum(index, piece.host,
                                                bytes + (piece.host - page->host), piece.bytes)
                             : VT_UNKNOWN_RECORD.page;
        }
    }
}

vtfix_status vt_list_ragged_ends(const struct vt_index *index, const struct vt_block *parts,
                                 size_t count, vt_blocks *ends)
{
    for (const struct vt_block *part = parts; part != parts + count; part++) {
        if (!part->has_record || !vt_is_paged(index->types, part))
            continue;
        const struct vt_block *block = vt_set_find(&index->blocks, part->host);
        for (int side = 0; side < 2; side++) {
            const uint64_t at = side ? vt_end(part) - 1 : part->host;
            const struct vt_block end = vt_page_of(part, at);
            if (end.bytes != vt_page_of(block, at).bytes && !(side && end.host == part->host))
                VT_TRY(VT_PUSH(ends, end));
        }
    }
    return VTFIX_OK;
}

vtfix_status vt_fetch_pages(struct vt_operation *operation, const struct vt_block *pieces,
                            size_t count, struct vt_staging *staging)
{
    VT_LOCAL_VECTOR vt_blocks pages = {0};
    for (const struct vt_block *piece = pieces; piece != pieces + count; piece++)
        VT_TRY(VT_PUSH(
            &pages, vt_page_of(vt_set_find(&operation->index->blocks, piece->host), piece->host)));
    vt_sort_parts(&pages);
    return vt_fetch(operation, &pages, staging);
}

vtfix_status vt_drop_unwritten_ends(struct vt_operation *operation, vt_blocks *ends)
{
    const struct vt_index *index = operation->index;
    const size_t count = ends->count;
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    VT_TRY(vt_fetch_pages(operation, ends->items, count, &staging));
    ends->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct vt_block *page =
            &staging.blocks.items[VT_COUNT_UP_TO(&staging.blocks, ends->items[i].host) - 1];
        if (vt_data_checksum(index, page->host, (const char *)vt_device(page), page->bytes) !=
            vt_record_at(index, page, page->host)->page)
            ends->items[ends->count++] = ends->items[i];
    }
    return VTFIX_OK;
}

void vt_add_to_pages(const struct vt_index *index, const vt_blocks *ends,
                     const struct vt_staging *staging, int sign)
{
    for (size_t i = 0; i < ends->count; i++) {
        const struct vt_block *end = &ends->items[i];
        const char *bytes = staging ? vt_staged(staging, end->host) : (const char *)end->host;
        vt_record_at(index, end, end->host)->page +=
            (vt_sum)sign * vt_data_checksum(index, end->host, bytes, end->bytes);
    }
}

struct recording {
    const struct vt_index *parents;
    bool are_whole;
    atomic_bool has_reshaped;
    atomic_bool has_relinked;
};

static vtfix_status record_batch(void *context, size_t number)
{
    enum {
        LOOK_AHEAD = 16
    };
    const struct vt_shipment *shipment = context;
    const struct vt_batch *batch = &shipment->batches.items[number];
    struct recording *recording = shipment->context;
    struct vt_recorder recorder =
        vt_recorder_new(&shipment->operation->graph.resolver, recording->parents);
    recorder.watches = true;
    for (size_t i = 0; i < batch->count; i++) {
        if (i + LOOK_AHEAD < batch->count)
            __builtin_prefetch((const void *)batch->blocks[i + LOOK_AHEAD].host);
        vt_record(&recorder, shipment->index, &batch->blocks[i], batch->begin, batch->end,
                  recording->are_whole);
    }
    if (recorder.has_reshaped)
        recording->has_reshaped = true;
    if (recorder.has_relinked)
        recording->has_relinked = true;
    return VTFIX_OK;
}

bool vt_record_shipment(struct vt_shipment *shipment, const struct vt_index *parents,
                        bool are_whole)
{
    struct recording recording = {parents, are_whole, false, false};
    shipment->context = &recording;
    if (shipment->index->records.count)
        (void)vt_each_batch(shipment, record_batch);
    shipment->context = NULL;
    if (recording.has_reshaped && !shipment->operation->keeps_route)
        vt_drop_route(shipment->operation->mirror);
    return recording.has_relinked;
}
