#include "lib/mirror/written.h"

enum {
    LEAST_PAGE_BITS = 8,
    MOST_PAGES = 1 << 19
};

/* The one in which uploads cross, so the sums come after those. */
static vtfix_stream stream_of(const struct vt_heap *heap)
{
    return vt_registry_pool(heap->registry)->streams[VTFIX_DEVICE];
}

static void free_scratch(struct vt_written *written, const struct vt_heap *heap)
{
    if (written->scratch)
        VT_CALL(vt_registry_device(heap->registry), release_in, written->scratch, stream_of(heap));
    written->scratch = NULL;
    written->capacity = 0;
}

static vtfix_status number_pages(struct vt_written *written, const struct vt_heap *heap)
{
    written->page_bits = LEAST_PAGE_BITS;
    while ((heap->bytes >> written->page_bits) + heap->segments.count > MOST_PAGES)
        if (++written->page_bits == VT_BYTES_BITS)
            return VTFIX_ERROR_SIZE;
    written->first_pages.count = written->pages.count = 0;
    for (size_t i = 0; i < heap->segments.count; i++) {
        VT_TRY(VT_PUSH(&written->first_pages, written->pages.count));
        written->pages.count += ((heap->segments.items[i].bytes - 1) >> written->page_bits) + 1;
    }
    return VT_MAKE_ROOM(&written->pages, 0);
}

static vtfix_status launch(struct vt_written *written, const struct vt_heap *heap, bool compares)
{
    struct vt_device *device = vt_registry_device(heap->registry);
    VT_TRY(number_pages(written, heap));
    const size_t count = written->pages.count;
    if (count > written->capacity) {
        const size_t bytes = count * (sizeof(uint64_t) + 1);
        free_scratch(written, heap);
        VT_TRY(VT_CALL(device, allocate_in, bytes, stream_of(heap), &written->scratch));
        VT_TRY(VT_CALL(device, clear, written->scratch, bytes, stream_of(heap)));
        written->capacity = count;
    }
    uint64_t *sums = written->scratch;
    uint8_t *has_changed = (uint8_t *)(sums + written->capacity);
    for (size_t i = 0; i < heap->segments.count; i++) {
        const size_t first = written->first_pages.items[i];
        const struct vt_page_job job = {
            (const char *)heap->segments.items[i].device, heap->segments.items[i].bytes,
            UINT64_C(1) << written->page_bits, sums + first, has_changed + first};
        VT_TRY(VT_CALL(device, sum_pages, &job, stream_of(heap)));
    }
    return compares
               ? VT_CALL(device, copy, written->pages.items, has_changed, count, stream_of(heap))
               : VTFIX_OK;
}

void vt_sum_heap(struct vt_written *written, const struct vt_heap *heap, bool compares)
{
    compares &= written->has_sums;
    const vtfix_status status = launch(written, heap, compares);
    written->has_sums =
        !VT_CALL(vt_registry_device(heap->registry), wait, stream_of(heap)) && !status;
    written->verdict = VT_ALL_WRITTEN;
    if (!compares || !written->has_sums)
        return;
    if (!memchr(written->pages.items, 1, written->pages.count))
        written->verdict = VT_NONE_WRITTEN;
    else if (memchr(written->pages.items, 0, written->pages.count))
        written->verdict = VT_SOME_WRITTEN;
}

void vt_written_free(struct vt_written *written, const struct vt_heap *heap, bool entered)
{
    if (entered)
        free_scratch(written, heap);
    VT_RELEASE(&written->pages);
    VT_RELEASE(&written->first_pages);
}
