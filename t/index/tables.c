/* The block set and the device heap, each against a plain table of what every byte is; and the
 * checksum's arithmetic. */
#include "lib/index/checksum.h"
#include "t/mirror/invariants.h"
#include "t/mirror/items.h"

enum {
    BYTES = 1 << 14,
    ORIGIN = 1 << 20,
    STEPS = 20000
};

/* For each byte, its device address, or 0. */
struct table {
    uint64_t device[BYTES];
};

static bool set_agrees(const struct vt_block_set *set, const struct table *table)
{
    struct vt_cursor cursor;
    size_t count = 0;
    uint64_t at = 0;
    VT_EACH_BLOCK (block, &cursor, set, 0, UINT64_MAX) {
        for (count++; at < block->host - ORIGIN; at++)
            if (table->device[at])
                return false;
        for (; at < vt_end(block) - ORIGIN; at++)
            if (table->device[at] != vt_device_at(block, ORIGIN + at))
                return false;
    }
    while (at < BYTES && !table->device[at])
        at++;
    return at == BYTES && count == set->count;
}

static bool lookups_agree(const struct vt_block_set *set, const struct table *table, size_t at,
                          size_t bytes)
{
    const struct vt_block *block = vt_set_find(set, ORIGIN + at);
    size_t held = 0;
    size_t covered = 0;
    while (held < bytes && table->device[at + held])
        held++;
    while (covered < held && table->device[at + covered] == table->device[at] + covered)
        covered++;
    return (block ? vt_device_at(block, ORIGIN + at) : 0) == table->device[at] &&
           vt_has_bytes(set, ORIGIN + at, bytes) == (held == bytes) &&
           vt_set_covers(set, ORIGIN + at, bytes) == covered;
}

static void block_set(void)
{
    static struct table table, before;
    struct vt_block_set set = {0};
    vt_edits edits = {0};
    uint64_t seed = 1;
    size_t wrong = 0, undone = 0, most = 0;
    for (size_t step = 0; step < STEPS; step++) {
        const size_t bytes = 1 + test_random_below(&seed, step % 1000 ? 12 : 2000);
        const size_t at = test_random_below(&seed, BYTES - bytes);
        struct vt_block block = {.host = ORIGIN + at, .bytes = bytes};
        const bool adds = bytes < 100 && test_random_below(&seed, 4);
        wrong += !lookups_agree(&set, &table, at, bytes);
        vt_set_device(&block, ORIGIN * (1 + test_random_below(&seed, 2)) + at);
        MUST(vt_set_carve(&set, block.host, vt_end(&block), NULL, &edits));
        MUST(adds ? vt_set_add(&set, &block, &edits) : VTFIX_OK);
        for (size_t i = 0; i < bytes; i++)
            table.device[at + i] = adds ? vt_device(&block) + i : 0;
        if (step % 100)
            continue;
        if (test_random_below(&seed, 4) == 0) {
            vt_undo(&edits);
            table = before;
            undone++;
        }
        edits.count = 0;
        before = table;
        (step % 1100 ? vt_set_tidy : vt_set_pack)(&set);
        wrong += !set_agrees(&set, &table);
        most = VT_MAX(most, set.leaves.count);
    }
    tap_equal(wrong, 0, "a block set agrees with a table through adding, carving and packing");
    tap_ok(undone > 10 && most > 10, "with %zu calls undone, and up to %zu leaves", undone, most);
    vt_set_free(&set);
    VT_RELEASE(&edits);
}

enum {
    DEVICE_BYTES = 16 << 20,
    PLACES = 600,
    PLACE_BYTES = 4096
};

/* Segments are cut from one allocation, so that the table can have all their bytes. */
struct device {
    char *start, *next;
    size_t held;
    bool is_used[DEVICE_BYTES];
    size_t wrong;
};

static void *take_segment(void *context, size_t bytes, size_t alignment)
{
    struct device *device = context;
    char *segment = device->next + -(uintptr_t)device->next % alignment;
    device->next = segment + bytes;
    device->held += bytes;
    return device->next <= device->start + DEVICE_BYTES ? segment : NULL;
}

static void give_segment(void *context, void *memory, size_t bytes)
{
    struct device *device = context;
    device->held -= bytes;
    device->wrong +=
        memchr(device->is_used + ((char *)memory - device->start), true, bytes) != NULL;
}

static void set_used(struct device *device, const struct vt_block *block, bool is_used)
{
    bool *bytes = device->is_used + (vt_device(block) - (uintptr_t)device->start);
    /* Plain data is followed by a byte of its own. */
    device->wrong += memchr(bytes, is_used, block->bytes + 1) != NULL;
    memset(bytes, is_used, block->bytes + 1);
}

static vtfix_status check_free(void *context, const struct vt_block *room)
{
    struct device *device = context;
    device->wrong += memchr(device->is_used + (room->host - (uintptr_t)device->start), true,
                            room->bytes) != NULL;
    return VTFIX_OK;
}

/* One call, which replaces some blocks, or fails and replaces none. */
static void play_call(struct vt_heap *heap, struct vt_block_set *blocks, struct device *device,
                      uint64_t *seed)
{
    const bool succeeds = test_random_below(seed, 8);
    const size_t first = test_random_below(seed, PLACES - 8);
    vt_edits edits = {0};
    for (size_t place = first; place < first + 8; place++) {
        const size_t alignment = (size_t)8 << test_random_below(seed, 6);
        struct vt_block block = {.host = ORIGIN + place * PLACE_BYTES + test_random_below(seed, 64),
                                 .bytes = 1 + test_random_below(seed, place % 10 ? 200 : 4000)};
        struct vt_cursor cursor;
        const struct vt_block *old = vt_set_seek(blocks, ORIGIN + place * PLACE_BYTES, &cursor);
        if (old && old->host < ORIGIN + (place + 1) * PLACE_BYTES) {
            MUST(vt_heap_release(heap, old));
            MUST(vt_set_remove(&cursor, &edits));
        }
        MUST(vt_heap_take(heap, &block, alignment, 0));
        MUST(vt_set_add(blocks, &block, &edits));
        device->wrong += (vt_device(&block) - block.host) % alignment != 0;
        set_used(device, &block, true);
    }
    const vt_blocks *freed = succeeds ? &heap->released : &heap->taken;
    for (size_t i = 0; i < freed->count; i++)
        set_used(device, &freed->items[i], false);
    if (!succeeds)
        vt_undo(&edits);
    vt_heap_settle(heap, succeeds);
    VT_RELEASE(&edits);
}

static void device_heap(vtfix_registry *registry)
{
    struct device *device = test_calloc(1, sizeof *device);
    struct vt_block_set blocks = {0};
    const struct vt_block_set orphans = {0};
    const vtfix_mirror_options options = {
        .allocate = take_segment, .deallocate = give_segment, .context = device};
    struct vt_heap heap = {
        .registry = registry, .options = &options, .blocks = &blocks, .orphans = &orphans};
    uint64_t seed = 2;
    size_t early = 0;
    device->start = device->next = test_alloc(registry, VTFIX_MEMORY_DEVICE, DEVICE_BYTES);
    for (size_t step = 0; step < STEPS / 8; step++) {
        play_call(&heap, &blocks, device, &seed);
        MUST(step % 16 ? VTFIX_OK : each_free_room(&heap, check_free, device));
        early = step == STEPS / 32 ? heap.bytes : early;
    }
    tap_equal(device->wrong, 0, "hands out no byte twice, keeps alignments, and frees none in use");
    tap_ok(heap.bytes == device->held && heap.bytes <= early * 3 / 2,
           "holds %zu bytes early, and %zu late", early, heap.bytes);
    vt_heap_free(&heap, true);
    vt_set_free(&blocks);
    MUST(vtfix_free(registry, device->start));
    free(device);
}

static void checksums(void)
{
    static char bytes[3 * VT_PAGE_BYTES];
    uint64_t seed = 3;
    size_t not_additive = 0, unnoticed = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)test_random(&seed);
    const vt_sum whole = vt_checksum_of(ORIGIN + 5, bytes, sizeof bytes);
    for (size_t cut = 0; cut < sizeof bytes; cut++) {
        not_additive += vt_checksum_of(ORIGIN + 5, bytes, cut) +
                            vt_checksum_of(ORIGIN + 5 + cut, bytes + cut, sizeof bytes - cut) !=
                        whole;
        /* Two sign bits, or bytes a page apart, cancel in a plainer sum. */
        for (size_t apart = sizeof(double); apart <= VT_PAGE_BYTES; apart *= 128) {
            char *pair[] = {&bytes[cut], &bytes[(cut + apart) % sizeof bytes]};
            *pair[0] ^= INT8_MIN, *pair[1] ^= INT8_MIN;
            unnoticed += vt_checksum_of(ORIGIN + 5, bytes, sizeof bytes) == whole;
            *pair[0] ^= INT8_MIN, *pair[1] ^= INT8_MIN;
        }
    }
    tap_equal(not_additive, 0, "a checksum is the sum of its parts', wherever they are cut");
    tap_equal(unnoticed, 0, "and changes with any two bytes' top bits");
}

int main(void)
{
    block_set();
    checksums();
    test_on(VTFIX_BACKEND_CPU, items_module(), &(test_case)TEST_CASE(device_heap), 1);
    return tap_done();
}
