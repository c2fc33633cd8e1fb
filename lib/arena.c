/* The arena's allocator. */
#include "lib/arena.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/run.h"

/* Both double, so that few types or few objects waste little, and many need few copies. */
enum {
    FIRST_RUN = 1 << 10,
    LARGEST_RUN = 64 << 10,
    FIRST_SLAB = 128 << 10,
    LARGEST_SLAB = 64 << 20,
    RUN_ALIGNMENT = 64,
    DATA_ALIGNMENT = 16
};

vtfix_status vtfix_arena_new(vtfix_arena **arena, vtfix_registry *registry)
{
    if (!arena)
        return VT_FAIL_NULL("the place for the arena");
    *arena = NULL;
    VT_TRY(vt_check_registry(registry));
    vtfix_arena *made = calloc(1, sizeof *made);
    if (!made)
        return VT_FAIL_MEMORY();
    made->references = 1;
    made->registry = vt_registry_hold(registry);
    pthread_mutex_init(&made->lock, NULL);
    *arena = made;
    return VTFIX_OK;
}

void vtfix_arena_free(vtfix_arena *arena)
{
    struct vt_scope scope;
    if (!arena || --arena->references)
        return;
    vtfix_registry *registry = arena->registry;
    const bool entered = vt_enter_to_free(registry, &scope);
    for (size_t i = 0; i < arena->slabs.count; i++) {
        VT_CALL(registry->device, unpin, arena->slabs.items[i].memory, entered);
        munmap(arena->slabs.items[i].memory, arena->slabs.items[i].bytes);
    }
    if (entered)
        vt_leave(registry, &scope, VTFIX_OK);
    VT_RELEASE(&arena->slabs);
    VT_RELEASE(&arena->runs);
    VT_RELEASE(&arena->open);
    VT_RELEASE(&arena->holes);
    tdestroy(arena->hole_tree, free);
    vtfix_close(registry);
    free(arena);
}

static vtfix_status pin(vtfix_registry *registry, void *memory, size_t bytes)
{
    struct vt_scope scope;
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    return vt_leave(registry, &scope, VT_CALL(registry->device, pin, memory, bytes));
}

static struct vt_slab *last_slab(const vtfix_arena *arena)
{
    return &arena->slabs.items[arena->slabs.count - 1];
}

/* The memory is ours and only pinned by the driver, so the objects outlive a device reset. */
static vtfix_status add_slab(vtfix_arena *arena, size_t least)
{
    const size_t page = (size_t)getpagesize();
    const size_t usual =
        arena->slabs.count ? VT_MIN(2 * last_slab(arena)->bytes, (size_t)LARGEST_SLAB) : FIRST_SLAB;
    const size_t bytes = vt_round_up(VT_MAX(usual, least), page);
    VT_TRY(VT_MAKE_ROOM(&arena->slabs, 1));
    void *memory =
        bytes / page < (size_t)sysconf(_SC_PHYS_PAGES)
            ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            : MAP_FAILED;
    if (memory == MAP_FAILED)
        return VT_FAIL(VTFIX_ERROR_MEMORY, "out of host memory: cannot allocate %zu bytes", bytes);
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
    const vtfix_status status = pin(arena->registry, memory, bytes);
    if (status)
        munmap(memory, bytes);
    else
        arena->slabs.items[arena->slabs.count++] = (struct vt_slab){memory, bytes, 1};
    return status;
}

/* A slab's last byte stays unused, so that a pointer just past it is never the next slab's.
 * So does its first, or vtfix_free would take an object for memory of vtfix_alloc. */
static vtfix_status add_run(vtfix_arena *arena, const struct vt_layout *layout, size_t capacity,
                            size_t alignment)
{
    alignment = VT_MAX(alignment, (size_t)RUN_ALIGNMENT);
    VT_TRY(VT_MAKE_ROOM(&arena->runs, 1));
    if (!arena->slabs.count ||
        last_slab(arena)->used + alignment + capacity > last_slab(arena)->bytes)
        VT_TRY(add_slab(arena, alignment + capacity + 1));
    struct vt_slab *slab = last_slab(arena);
    const uint64_t host = vt_round_up((uintptr_t)slab->memory + slab->used, alignment);
    slab->used = host + capacity - (uintptr_t)slab->memory;
    arena->runs.items[arena->runs.count++] =
        (struct vt_arena_run){host, 0, arena->slabs.count - 1, layout};
    return VTFIX_OK;
}

static size_t alignment_of(const struct vt_layout *layout, size_t bytes)
{
    const size_t bits = bytes | VT_DEVICE_ALIGNMENT;
    return layout ? layout->plan->alignment : VT_MAX(bits & -bits, (size_t)DATA_ALIGNMENT);
}

static bool has_room(const struct vt_arena_run *run, size_t capacity, size_t bytes,
                     size_t alignment)
{
    return vt_round_up(run->host + run->bytes, alignment) + bytes <= run->host + capacity;
}

static vtfix_status allocate(vtfix_arena *arena, const struct vt_layout *layout, size_t bytes,
                             void **objects)
{
    const size_t id = layout ? layout->plan->id : VT_PLAIN_DATA;
    const size_t alignment = alignment_of(layout, bytes);
    while (arena->open.count <= id)
        VT_TRY(VT_PUSH(&arena->open, ((struct vt_open_run){0, 0})));
    struct vt_open_run *open = &arena->open.items[id];
    size_t index = open->run;
    if (!open->capacity || !has_room(&arena->runs.items[index], open->capacity, bytes, alignment)) {
        /* A large array has a run to itself, and leaves the open one open. */
        const bool large = bytes > LARGEST_RUN / 8;
        const size_t usual =
            VT_MIN(VT_MAX(2 * open->capacity, (size_t)FIRST_RUN), (size_t)LARGEST_RUN);
        const size_t capacity = large ? bytes : VT_MAX(usual, bytes);
        VT_TRY(add_run(arena, layout, capacity, alignment));
        index = arena->runs.count - 1;
        if (!large)
            *open = (struct vt_open_run){index, capacity};
    }
    struct vt_arena_run *run = &arena->runs.items[index];
    const uint64_t host = vt_round_up(run->host + run->bytes, alignment);
    run->bytes = host + bytes - run->host;
    *objects = (void *)host;
    return VTFIX_OK;
}

static vtfix_status measure(vtfix_arena *arena, vtfix_run run, struct vt_layout **layout,
                            size_t *bytes)
{
    size_t stride = 0;
    if (!arena)
        return VT_FAIL_NULL("the arena");
    VT_TRY(vt_check_registry(arena->registry));
    *bytes = run.count;
    if (run.type)
        VT_TRY(vt_measure_run(arena->registry, run, layout, &stride, bytes));
    if (*bytes >= VT_MAX_BYTES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%zu bytes pass the limit of 1 TiB", *bytes);
    if (!run.type)
        return VTFIX_OK;
    if (run.flags & VTFIX_RUN_LIST)
        return vt_layout_of(&arena->registry->layouts, run.type, true, layout);
    if (!(*layout)->plan->size || stride != (*layout)->plan->size)
        return VT_FAIL(
            VTFIX_ERROR_ARGUMENT,
            "%s is abstract or has a stride, and an arena keeps arrays of one known type",
            (*layout)->name);
    if ((*layout)->plan->flags & VT_PLAN_CALLBACKS)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s needs a callback, which the kernel cannot run, so it cannot live in an "
                       "arena; use vtfix_mirror_new",
                       (*layout)->name);
    return VTFIX_OK;
}

vtfix_status vtfix_arena_alloc(vtfix_arena *arena, void **objects, vtfix_run run)
{
    struct vt_layout *layout = NULL;
    size_t bytes = 0;
    if (!objects)
        return VT_FAIL_NULL("the place for the objects");
    *objects = NULL;
    VT_TRY(measure(arena, run, &layout, &bytes));
    if (!bytes)
        return VTFIX_OK;
    pthread_mutex_lock(&arena->lock);
    const vtfix_status status = allocate(arena, layout, bytes, objects);
    pthread_mutex_unlock(&arena->lock);
    return status;
}

/* The last run of its slab that starts at or before `host`, or NULL. */
static const struct vt_arena_run *run_before(const vtfix_arena *arena, uint64_t host)
{
    const struct vt_slab *slabs = arena->slabs.items;
    size_t slab = 0;
    while (slab < arena->slabs.count && host - (uint64_t)slabs[slab].memory >= slabs[slab].bytes)
        slab++;
    size_t low = 0;
    for (size_t high = arena->runs.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct vt_arena_run *run = &arena->runs.items[middle];
        if (run->slab < slab || (run->slab == slab && run->host <= host))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &arena->runs.items[low - 1] : NULL;
}

static bool holds(const vtfix_arena *arena, const struct vt_layout *layout,
                  const struct vt_region *objects)
{
    const struct vt_arena_run *run = run_before(arena, objects->host);
    if (!run || run->layout != layout)
        return false;
    const size_t before = objects->host - run->host;
    return before < run->bytes && objects->bytes <= run->bytes - before &&
           (!layout || before % layout->plan->size == 0);
}

/* Holes that overlap are equal. */
static int compare_holes(const void *left, const void *right)
{
    const struct vt_region *a = left;
    const struct vt_region *b = right;
    return (a->host >= b->host + b->bytes) - (b->host >= a->host + a->bytes);
}

static vtfix_status cut_out(vtfix_arena *arena, const struct vt_layout *layout, uint64_t host,
                            size_t bytes)
{
    const struct vt_region hole = {host, bytes, 0};
    if (!holds(arena, layout, &hole))
        return VT_FAIL(VTFIX_ERROR_POINTER, "the arena holds no such objects at %p", (void *)host);
    if (tfind(&hole, &arena->hole_tree, compare_holes))
        return VT_FAIL(VTFIX_ERROR_POINTER, "the arena has already dropped objects at %p",
                       (void *)host);
    VT_TRY(VT_MAKE_ROOM(&arena->holes, 1));
    struct vt_region *kept = malloc(sizeof *kept);
    if (kept)
        *kept = hole;
    if (!kept || !tsearch(kept, &arena->hole_tree, compare_holes)) {
        free(kept);
        return VT_FAIL_MEMORY();
    }
    arena->holes.items[arena->holes.count++] = hole;
    return VTFIX_OK;
}

vtfix_status vtfix_arena_drop(vtfix_arena *arena, void *objects, vtfix_run run)
{
    struct vt_layout *layout = NULL;
    size_t bytes = 0;
    VT_TRY(measure(arena, run, &layout, &bytes));
    if (!bytes)
        return VTFIX_OK;
    pthread_mutex_lock(&arena->lock);
    const vtfix_status status = cut_out(arena, layout, (uint64_t)objects, bytes);
    pthread_mutex_unlock(&arena->lock);
    return status;
}

void vt_arena_seal(vtfix_arena *arena)
{
    for (size_t id = 0; id < arena->open.count; id++)
        arena->open.items[id].capacity = 0;
    if (arena->slabs.count)
        last_slab(arena)->used |= 1;
}
