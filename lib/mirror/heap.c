/* Free room is kept in bins by size. A block that is released goes into its bin at once, unmerged
 * and without the words that a neighbour may share. What that loses comes back in a sweep, which
 * marks every block's words and so finds the free room exactly. A sweep is paid for by the bytes
 * that were released since the last, and comes before any growth that it might spare.
 *
 * Invariants: segments are disjoint; each block and each free room lies in one; no free room has a
 * word of a block, of an orphan or of another; and `free_bytes` is the sum of the free rooms. */
#include "lib/mirror/heap.h"

#include "lib/device/transfer.h"

enum {
    EXACT_BINS = 128, /* one for each number of words; then four for each doubling */
    LEAST_GROWTH = 64 << 10,
    MOST_GROWTH = 64 << 20
};

static size_t bin_of(uint64_t bytes)
{
    const uint64_t words = bytes / VT_WORD;
    if (words < EXACT_BINS)
        return words;
    const int top = 63 - __builtin_clzll(words);
    return EXACT_BINS + 4 * (size_t)(top - __builtin_ctz(EXACT_BINS)) + (words >> (top - 2)) % 4;
}

/* Without memory for its record, the room waits for a sweep. */
static void add_room(struct vt_heap *heap, uint64_t begin, uint64_t end)
{
    if (begin >= end)
        return;
    const size_t bin = bin_of(end - begin);
    if (!heap->free || VT_PUSH(&heap->free->bins[bin], ((struct vt_free_room){begin, end})))
        return;
    heap->free->filled[bin / 64] |= UINT64_C(1) << bin % 64;
    heap->free_bytes += end - begin;
}

static uint64_t word_start(uint64_t address)
{
    return address / VT_WORD * VT_WORD;
}

static struct vt_free_room words_of(const struct vt_heap *heap, const struct vt_block *block)
{
    const uint64_t end = vt_device(block) + block->bytes + vt_gap_after(heap, block);
    return (struct vt_free_room){word_start(vt_device(block)), vt_round_up(end, VT_WORD)};
}

static void add_block_room(struct vt_heap *heap, const struct vt_block *block)
{
    const struct vt_free_room words = words_of(heap, block);
    heap->unswept_bytes += words.end - words.begin;
    if (block->alone && !heap->has_older_blocks)
        add_room(heap, words.begin, words.end);
    else
        add_room(heap, words.begin + VT_WORD, word_start(vt_device(block) + block->bytes));
}

vtfix_status vt_allocate_own(const struct vt_heap *heap, size_t bytes, void **memory)
{
    struct vt_device *device = vt_registry_device(heap->registry);
    return heap->options->stream
               ? VT_CALL(device, allocate_in, bytes, heap->options->stream, memory)
               : VT_CALL(device, allocate, VTFIX_MEMORY_DEVICE, bytes, memory);
}

void vt_release_own(const struct vt_heap *heap, void *memory)
{
    struct vt_device *device = vt_registry_device(heap->registry);
    if (heap->options->stream)
        VT_CALL(device, release_in, memory, heap->options->stream);
    else
        VT_CALL(device, release, VTFIX_MEMORY_DEVICE, memory);
}

static vtfix_status allocate(const struct vt_heap *heap, size_t bytes, size_t alignment,
                             void **memory)
{
    const vtfix_mirror_options *options = heap->options;
    if (!options->allocate)
        return vt_allocate_own(heap, bytes + alignment - VT_DEVICE_ALIGNMENT, memory);
    struct vt_allocation allocation = {0};
    *memory = options->allocate(options->context, bytes, alignment);
    if (!*memory)
        return VT_FAIL(VTFIX_ERROR_MEMORY,
                       "out of device memory: the mirror's allocator has no %zu bytes", bytes);
    VT_TRY(vt_cpu_adopt(vt_registry_device(heap->registry), *memory, bytes));
    VT_TRY(vt_locate_bytes(vt_registry_pool(heap->registry), "the allocator's memory", *memory,
                           bytes, &allocation));
    if (!allocation.kind || (uintptr_t)*memory % alignment)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "the mirror's allocator gave %p, which is a host pointer or is misaligned: "
                       "the mirror needs device memory at a multiple of %zu",
                       *memory, alignment);
    if (allocation.read_only || allocation.shift)
        return VT_FAIL(VTFIX_ERROR_POINTER, "the mirror's allocator gave %p, which the device %s",
                       *memory,
                       allocation.read_only ? "may not write" : "knows by another address");
    return VTFIX_OK;
}

static void free_segment(const struct vt_heap *heap, const struct vt_segment *segment)
{
    const vtfix_mirror_options *options = heap->options;
    if (heap->is_clearing)
        (void)VT_CALL(vt_registry_device(heap->registry), wait, heap->clearing_stream);
    vt_cpu_disown(segment->allocation);
    if (options->deallocate)
        options->deallocate(options->context, segment->allocation, segment->bytes);
    else
        vt_release_own(heap, segment->allocation);
}

static vtfix_status check_limit(const struct vt_heap *heap, size_t more, size_t limit)
{
    if (heap->bytes + more <= limit)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_SIZE, "the mirror, of %zu bytes, passes the byte limit of %zu",
                   heap->bytes + more, limit);
}

vtfix_status vt_add_segment(struct vt_heap *heap, size_t bytes, size_t alignment, uint64_t *device)
{
    const vtfix_mirror_options *options = heap->options;
    const size_t limit = options->byte_limit ? options->byte_limit : SIZE_MAX;
    VT_TRY(check_limit(heap, bytes, VT_MIN(limit, VT_MAX_BYTES - 1)));
    VT_TRY(VT_MAKE_ROOM(&heap->segments, 1));
    alignment = VT_MAX(alignment, (size_t)VT_DEVICE_ALIGNMENT);
    struct vt_segment segment = {.bytes = bytes};
    vtfix_status status = allocate(heap, bytes, alignment, &segment.allocation);
    /* A new mirror's limit is the free memory, which is asked for only now that it matters. */
    size_t free_bytes = 0;
    size_t total = 0;
    if (status == VTFIX_ERROR_MEMORY && !heap->bytes && !options->byte_limit &&
        !options->allocate &&
        !VT_CALL(vt_registry_device(heap->registry), measure, &free_bytes, &total))
        VT_TRY(check_limit(heap, bytes, free_bytes));
    *device = segment.device = vt_round_up((uintptr_t)segment.allocation, alignment);
    if (!status && (segment.device + bytes) >> VT_ADDRESS_BITS)
        status = VT_FAIL(VTFIX_ERROR_POINTER, "device memory at %p lies past the limit of 2^%d",
                         segment.allocation, VT_ADDRESS_BITS);
    /* The pool's streams are about to use it. */
    if (!status && options->stream)
        status = VT_CALL(vt_registry_device(heap->registry), wait, options->stream);
    if (status && segment.allocation)
        free_segment(heap, &segment);
    VT_TRY(status);
    heap->segments.items[heap->segments.count++] = segment;
    heap->bytes += bytes;
    VT_SORT(&heap->segments);
    return VTFIX_OK;
}

vtfix_status vt_clear_room(struct vt_heap *heap, uint64_t device, size_t bytes, vtfix_stream stream)
{
    heap->is_clearing = true;
    heap->clearing_stream = stream;
    return VT_CALL(vt_registry_device(heap->registry), clear, (void *)device, bytes, stream);
}

vtfix_status vt_clear_segment(struct vt_heap *heap, uint64_t device, size_t bytes)
{
    return vt_clear_room(heap, device, bytes,
                         vt_registry_pool(heap->registry)->streams[VTFIX_DEVICE]);
}

void vt_remove_segment(struct vt_heap *heap, uint64_t device)
{
    struct vt_segment *segment = &heap->segments.items[VT_COUNT_UP_TO(&heap->segments, device) - 1];
    free_segment(heap, segment);
    heap->bytes -= segment->bytes;
    *segment = heap->segments.items[--heap->segments.count];
    VT_SORT(&heap->segments);
}

const struct vt_segment *vt_segment_at(const struct vt_heap *heap, uint64_t device)
{
    const size_t after = VT_COUNT_UP_TO(&heap->segments, device);
    const struct vt_segment *segment = after ? &heap->segments.items[after - 1] : NULL;
    return segment && device - segment->device < segment->bytes ? segment : NULL;
}

/* A segment's first and last words stay empty, since another allocation may abut it. */
static void add_inner_room(struct vt_heap *heap, const struct vt_segment *segment,
                           struct vt_free_room room)
{
    add_room(heap, VT_MAX(room.begin, segment->device + VT_WORD),
             VT_MIN(room.end, word_start(segment->device + segment->bytes - 1)));
}

struct sweep {
    struct vt_heap *heap;
    uint64_t *used;       /* a bit for each word */
    uint64_t *first_bits; /* of each segment */
};

static void mark_block(const struct sweep *sweep, const struct vt_block *block)
{
    const struct vt_segment *segment = vt_segment_at(sweep->heap, vt_device(block));
    const struct vt_free_room words = words_of(sweep->heap, block);
    const uint64_t first = sweep->first_bits[segment - sweep->heap->segments.items];
    const uint64_t end = first + (words.end - segment->device) / VT_WORD;
    for (uint64_t bit = first + (words.begin - segment->device) / VT_WORD, bits; bit < end;
         bit += bits) {
        bits = VT_MIN(end - bit, 64 - bit % 64);
        sweep->used[bit / 64] |= UINT64_MAX >> (64 - bits) << bit % 64;
    }
}

/* The first bit from `bit` on that has this value, or `end`. */
static uint64_t find_bit(const uint64_t *bits, uint64_t bit, uint64_t end, bool value)
{
    for (; bit < end; bit += 64 - bit % 64) {
        const uint64_t rest = (value ? bits[bit / 64] : ~bits[bit / 64]) >> bit % 64;
        if (rest)
            return VT_MIN(bit + (uint64_t)__builtin_ctzll(rest), end);
    }
    return end;
}

static void clear_bins(struct vt_heap *heap)
{
    for (size_t bin = 0; heap->free && bin < VT_BINS; bin++)
        VT_RELEASE(&heap->free->bins[bin]);
    if (heap->free)
        memset(heap->free->filled, 0, sizeof heap->free->filled);
    heap->free_bytes = heap->unswept_bytes = 0;
}

/* Free room may start right at an older block's end, so it waits for a sweep. */
void vt_heap_keep_gaps(struct vt_heap *heap)
{
    const size_t unused = heap->free_bytes + heap->unswept_bytes;
    if (heap->has_gaps)
        return;
    heap->has_gaps = true;
    heap->has_older_blocks = heap->bytes != 0;
    clear_bins(heap);
    heap->unswept_bytes = unused;
}

/* It only saves memory, so without memory for it nothing is done. */
static void sweep_heap(struct vt_heap *heap)
{
    const size_t count = heap->segments.count;
    uint64_t *first_bits = calloc(2 * count + 2 + heap->bytes / VT_WORD / 64, sizeof *first_bits);
    if (!first_bits)
        return;
    const struct sweep sweep = {heap, first_bits + count + 1, first_bits};
    for (size_t i = 0; i < count; i++)
        first_bits[i + 1] = first_bits[i] + heap->segments.items[i].bytes / VT_WORD + 2;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, heap->blocks, 0, UINT64_MAX)
        mark_block(&sweep, block);
    VT_EACH_BLOCK (orphan, &cursor, heap->orphans, 0, UINT64_MAX) {
        const struct vt_block block = vt_reversed(orphan);
        mark_block(&sweep, &block);
    }
    const vt_blocks *const lists[] = {&heap->taken, &heap->released, &heap->reclaimed, NULL};
    for (size_t list = 0; lists[list]; list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            mark_block(&sweep, &lists[list]->items[i]);

    clear_bins(heap);
    heap->segments.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct vt_segment segment = heap->segments.items[i];
        const uint64_t end = first_bits[i + 1];
        const uint64_t origin = segment.device - first_bits[i] * VT_WORD;
        if (find_bit(sweep.used, first_bits[i], end, true) == end) {
            free_segment(heap, &segment);
            heap->bytes -= segment.bytes;
            continue;
        }
        heap->segments.items[heap->segments.count++] = segment;
        for (uint64_t bit = first_bits[i]; (bit = find_bit(sweep.used, bit, end, false)) < end;) {
            const uint64_t begin = origin + bit * VT_WORD;
            bit = find_bit(sweep.used, bit, end, true);
            add_inner_room(heap, &segment, (struct vt_free_room){begin, origin + bit * VT_WORD});
        }
    }
    free(first_bits);
}

static bool take_free_room(struct vt_heap *heap, struct vt_block *block, size_t alignment)
{
    struct vt_free_rooms *rooms = heap->free;
    const size_t least = vt_round_up(block->bytes + vt_gap_after(heap, block), VT_WORD);
    for (size_t bin = bin_of(least); (bin = find_bit(rooms->filled, bin, VT_BINS, true)) < VT_BINS;
         bin++) {
        const struct vt_free_room room = rooms->bins[bin].items[rooms->bins[bin].count - 1];
        vt_set_device(block, room.begin + ((block->host - room.begin) & (alignment - 1)));
        const struct vt_free_room words = words_of(heap, block);
        if (words.end > room.end)
            continue;
        if (!--rooms->bins[bin].count)
            rooms->filled[bin / 64] &= ~(UINT64_C(1) << bin % 64);
        heap->free_bytes -= room.end - room.begin;
        add_room(heap, room.begin, words.begin);
        add_room(heap, words.end, room.end);
        return true;
    }
    return false;
}

static vtfix_status grow(struct vt_heap *heap, size_t least, size_t expected)
{
    const size_t usual = VT_MAX(VT_MIN(heap->bytes / 4, (size_t)MOST_GROWTH), (size_t)LEAST_GROWTH);
    size_t bytes = VT_MAX(VT_MAX(usual, expected + expected / 8), least);
    uint64_t device = 0;
    vtfix_status status = VTFIX_OK;
    for (; (status = vt_add_segment(heap, bytes, 1, &device)); bytes = VT_MAX(bytes / 4, least)) {
        const bool is_short = status == VTFIX_ERROR_MEMORY || status == VTFIX_ERROR_SIZE;
        heap->ran_out = is_short && bytes == least;
        if (heap->ran_out || !is_short)
            return status;
    }
    heap->grew = true;
    add_inner_room(heap, vt_segment_at(heap, device),
                   (struct vt_free_room){device, device + bytes});
    return vt_clear_segment(heap, device, bytes);
}

static vtfix_status make_bins(struct vt_heap *heap)
{
    if (!heap->free)
        heap->free = calloc(1, sizeof *heap->free);
    return heap->free ? VTFIX_OK : VT_FAIL_MEMORY();
}

vtfix_status vt_heap_take(struct vt_heap *heap, struct vt_block *block, size_t alignment,
                          size_t expected)
{
    VT_TRY(make_bins(heap));
    VT_TRY(VT_MAKE_ROOM(&heap->taken, 1));
    bool found = take_free_room(heap, block, alignment);
    if (!found && heap->unswept_bytes > heap->bytes / 8) {
        sweep_heap(heap);
        found = take_free_room(heap, block, alignment);
    }
    if (!found) {
        VT_TRY(grow(heap, block->bytes + alignment + 4 * (size_t)VT_WORD, expected));
        if (!take_free_room(heap, block, alignment))
            return VT_FAIL_MEMORY();
    }
    block->alone = true;
    heap->taken.items[heap->taken.count++] = *block;
    return VTFIX_OK;
}

void vt_heap_settle(struct vt_heap *heap, bool succeeded)
{
    const vt_blocks *freed = succeeded ? &heap->released : &heap->taken;
    if (freed->count)
        (void)make_bins(heap);
    for (size_t i = 0; i < freed->count; i++)
        add_block_room(heap, &freed->items[i]);
    VT_RELEASE(&heap->taken);
    VT_RELEASE(&heap->released);
    VT_RELEASE(&heap->reclaimed);
    const bool mostly_free =
        heap->free_bytes > heap->bytes / 2 && heap->unswept_bytes > heap->bytes / 2;
    if (succeeded ? mostly_free : heap->grew)
        sweep_heap(heap);
    heap->grew = false;
}

void vt_heap_pack(struct vt_heap *heap)
{
    if (!heap->free)
        return;
    sweep_heap(heap);
    for (size_t bin = 0; bin < VT_BINS; bin++)
        if (heap->free->bins[bin].count)
            (void)VT_RESERVE(&heap->free->bins[bin], heap->free->bins[bin].count);
}

size_t vt_heap_host_bytes(const struct vt_heap *heap)
{
    size_t bytes =
        heap->segments.count * sizeof(struct vt_segment) + (heap->free ? sizeof *heap->free : 0);
    for (size_t bin = 0; heap->free && bin < VT_BINS; bin++)
        bytes += VT_BYTES(&heap->free->bins[bin]);
    return bytes;
}

void vt_heap_free(struct vt_heap *heap, bool entered)
{
    for (size_t i = 0; i < heap->segments.count; i++)
        if (entered)
            free_segment(heap, &heap->segments.items[i]);
        else
            vt_cpu_disown(heap->segments.items[i].allocation);
    clear_bins(heap);
    free(heap->free);
    VT_RELEASE(&heap->segments);
}
