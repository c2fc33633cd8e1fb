/* An arena's free room is what lies between its blocks, and the first gap that fits is taken. Each
 * class of sizes has a rover that goes on from its last find. All start over once enough has been
 * freed to pay for the search.
 *
 * A dropped block keeps its room until every mirror has been synced. So an address that a mirror
 * holds never stands for a newer object. */
#include "lib/arena/arena.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Slabs double, so that few objects waste little, and many need few copies. */
    FIRST_SLAB = 128 << 10,
    LARGEST_SLAB = 64 << 20,
    REWIND_BYTES_PER_LEAF = 128
};

static vtfix_status pin(vtfix_registry *registry, uint64_t host, size_t bytes)
{
    struct vt_device *device = vt_registry_device(registry);
    struct vt_scope scope;
    VT_TRY(VT_CALL(device, enter, true, &scope));
    return vt_leave(registry, &scope, VT_CALL(device, pin, (void *)host, bytes));
}

/* A reset unpins a slab, and a copy from it would then make an _async call wait. */
static vtfix_status keep_pinned(struct vt_slab *slab, vtfix_registry *registry)
{
    struct vt_allocation allocation;
    VT_TRY(VT_CALL(vt_registry_device(registry), locate, (void *)slab->host, &allocation));
    if (allocation.kind)
        return VTFIX_OK;
    VT_TRY(pin(registry, slab->host, slab->bytes));
    vtfix_close(slab->pinned_by);
    slab->pinned_by = vt_registry_hold(registry);
    return VTFIX_OK;
}

vtfix_status vt_arena_keep_pinned(vtfix_arena *arena, vtfix_registry *registry)
{
    vtfix_status status = VTFIX_OK;
    vt_lock(&arena->lock);
    for (size_t i = 0; !status && i < arena->slabs.count; i++)
        status = keep_pinned(&arena->slabs.items[i], registry);
    vt_unlock(&arena->lock);
    return status;
}

/* The memory is ours and only pinned by the driver, so the objects outlive a device reset. */
static vtfix_status add_slab(vtfix_arena *arena, size_t least, size_t alignment)
{
    const size_t page = (size_t)getpagesize();
    const struct vt_slab last =
        arena->slabs.count
            ? arena->slabs.items[arena->slabs.count - 1]
            : (struct vt_slab){.bytes = FIRST_SLAB / 2, .alignment = VT_DEVICE_ALIGNMENT};
    const size_t usual = VT_MIN(2 * last.bytes, (size_t)LARGEST_SLAB);
    const size_t bytes = vt_round_up(VT_MAX(usual, least + alignment + VT_CACHE_LINE + 1), page);
    VT_TRY(VT_MAKE_ROOM(&arena->slabs, 1));
    void *memory =
        bytes / page < (size_t)sysconf(_SC_PHYS_PAGES)
            ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            : MAP_FAILED;
    if (memory == MAP_FAILED)
        return VT_FAIL(VTFIX_ERROR_MEMORY, "out of host memory: cannot allocate %zu bytes", bytes);
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
    const uint64_t host = (uint64_t)memory;
    const vtfix_status status = pin(arena->registry, host, bytes);
    if (status)
        munmap(memory, bytes);
    else
        arena->slabs.items[arena->slabs.count++] =
            (struct vt_slab){host, bytes, host, VT_MAX(alignment, last.alignment),
                             vt_registry_hold(arena->registry)};
    return status;
}

void vt_slab_free(const struct vt_slab *slab)
{
    struct vt_scope scope;
    const bool entered = vt_enter_to_free(slab->pinned_by, &scope);
    VT_CALL(vt_registry_device(slab->pinned_by), unpin, (void *)slab->host, entered);
    if (entered)
        vt_leave(slab->pinned_by, &scope, VTFIX_OK);
    munmap((void *)slab->host, slab->bytes);
    vtfix_close(slab->pinned_by);
}

vtfix_status vt_arena_give_back(vtfix_arena *arena, struct vt_block dropped)
{
    const uint64_t time = arena->dropped + dropped.bytes;
    dropped.dropped_at = time;
    arena->edits.count = 0;
    vtfix_status status =
        vt_set_carve(&arena->blocks, dropped.host, vt_end(&dropped), NULL, &arena->edits);
    if (!status)
        status = vt_set_add(&arena->blocks, &dropped, &arena->edits);
    if (status)
        vt_undo(&arena->edits);
    else
        arena->dropped = time;
    return status;
}

vtfix_status vt_arena_close_run(vtfix_arena *arena, struct vt_open_run *open)
{
    if (open->next != open->end)
        VT_TRY(vt_set_carve(&arena->blocks, open->next, open->end, NULL, NULL));
    arena->dropped += open->end - open->next;
    open->next = open->end = 0;
    return VTFIX_OK;
}

static uint64_t next_fence(const vtfix_arena *arena, const struct vt_rover *rover)
{
    const struct vt_slab *slab = &arena->slabs.items[rover->slab];
    uint64_t fence = slab->host + slab->bytes - 1;
    for (const struct vt_reader *reader = arena->readers; reader; reader = reader->next)
        if (rover->slab < reader->fences.count && reader->fences.items[rover->slab] >= rover->host)
            fence = VT_MIN(fence, reader->fences.items[rover->slab]);
    return fence;
}

/* Moves the rover to a gap in its slab that holds `bytes`, and gives the gap's end, or 0. Blocks
 * that were dropped by the time `settled` are cleared away. */
static uint64_t find_gap(vtfix_arena *arena, struct vt_rover *rover, size_t bytes, size_t alignment,
                         uint64_t settled)
{
    const struct vt_slab *slab = &arena->slabs.items[rover->slab];
    /* A mirror would take a pointer to the new object for the end of the one before. */
    const bool keeps_apart = arena->has_cursors && arena->readers;
    struct vt_cursor cursor;
    rover->host = VT_MAX(rover->host, slab->host + VT_CACHE_LINE);
    const struct vt_block *block =
        vt_set_seek(&arena->blocks, rover->host - VT_DATA_ALIGNMENT, &cursor);
    while (alignment <= slab->alignment && rover->host < slab->host + slab->bytes) {
        const uint64_t fence = next_fence(arena, rover);
        const uint64_t end = block ? VT_MIN(block->host, fence) : fence;
        if (end != fence && block->dropped_at && block->dropped_at <= settled) {
            (void)vt_set_remove(&cursor, NULL);
            block = vt_cursor_block(&cursor);
        } else if (vt_round_up(rover->host, alignment) + bytes <= end) {
            return end;
        } else if (end == fence) {
            rover->host = fence + 1;
        } else {
            rover->host =
                VT_MAX(rover->host, VT_MAX(vt_padded_end(block), vt_end(block) + keeps_apart));
            block = vt_set_next(&cursor);
        }
    }
    return 0;
}

vtfix_status vt_arena_take(vtfix_arena *arena, struct vt_block *block, size_t least,
                           size_t alignment)
{
    uint64_t settled = arena->dropped;
    for (const struct vt_reader *reader = arena->readers; reader; reader = reader->next)
        settled = VT_MIN(settled, reader->seen);
    vt_set_tidy(&arena->blocks);
    if (settled - arena->rewound >= arena->blocks.leaves.count * REWIND_BYTES_PER_LEAF) {
        memset(arena->rovers, 0, sizeof arena->rovers);
        arena->rewound = settled;
    }

    struct vt_rover *rover = &arena->rovers[63 - __builtin_clzll(least)];
    uint64_t end = 0;
    for (;; *rover = (struct vt_rover){rover->slab + 1, 0}) {
        if (rover->slab == arena->slabs.count)
            VT_TRY(add_slab(arena, least, alignment));
        if ((end = find_gap(arena, rover, least, alignment, settled)))
            break;
    }
    block->host = vt_round_up(rover->host, alignment);
    if (block->bytes > end - block->host)
        block->bytes = (end - block->host) / least * least;
    VT_TRY(vt_set_add(&arena->blocks, block, NULL));
    struct vt_slab *slab = &arena->slabs.items[rover->slab];
    if (block->host < slab->used)
        memset((void *)block->host, 0, VT_MIN(vt_end(block), slab->used) - block->host);
    slab->used = VT_MAX(slab->used, vt_end(block));
    return VTFIX_OK;
}
