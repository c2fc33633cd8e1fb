/* Finds what kernels have written in a mirror. The device keeps a checksum for each page of the
 * heap. Pages grow with the heap, so that this scratch memory never passes 4.5 MiB. */
#ifndef VT_WRITTEN_H
#define VT_WRITTEN_H

#include "lib/mirror/heap.h"

/* All zero is one that knows nothing. */
struct vt_written {
    void *scratch;
    size_t capacity; /* in pages */
    bool has_sums;   /* of the heap as it was when both sides were last alike */
    enum {
        VT_ALL_WRITTEN,
        VT_SOME_WRITTEN,
        VT_NONE_WRITTEN
    } verdict;
    unsigned page_bits;
    VT_VECTOR(uint8_t) pages;      /* 1 for each that was written */
    VT_VECTOR(size_t) first_pages; /* of each segment */
};

/* Takes new sums and, with `compares`, gives a verdict by the old ones. Whatever fails, the verdict
 * is then that all was written. */
void vt_sum_heap(struct vt_written *written, const struct vt_heap *heap, bool compares);

/* Unless `entered`, the device's memory is gone already. */
void vt_written_free(struct vt_written *written, const struct vt_heap *heap, bool entered);

/* The pages of the segment that was last asked about. All zero is none. */
struct vt_written_cursor {
    uint64_t device;
    size_t bytes;
    const uint8_t *pages;
};

/* For bytes of one block, if some pages were written. */
static inline bool vt_is_written(const struct vt_written *written, const struct vt_heap *heap,
                                 struct vt_written_cursor *cursor, uint64_t device, size_t bytes)
{
    if (__builtin_expect(device - cursor->device >= cursor->bytes, false)) {
        const size_t number = VT_COUNT_UP_TO(&heap->segments, device) - 1;
        *cursor = (struct vt_written_cursor){
            heap->segments.items[number].device, heap->segments.items[number].bytes,
            written->pages.items + written->first_pages.items[number]};
    }
    const size_t last = (device - cursor->device + bytes - 1) >> written->page_bits;
    uint8_t any = cursor->pages[last];
    for (size_t page = (device - cursor->device) >> written->page_bits; page < last; page++)
        any |= cursor->pages[page];
    return any;
}

#endif
