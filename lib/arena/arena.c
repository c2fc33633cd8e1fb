/* The arena's calls. Small objects are cut from a run that their type has open. */
#include "lib/arena/arena.h"

/* Runs double, so that few objects of a type waste little. */
enum {
    FIRST_RUN = 1 << 10,
    LARGEST_RUN = 64 << 10
};

/* Asking for the process's id would cost more than the rest of an allocation. */
static unsigned forks;

static void count_fork(void)
{
    forks++;
}

static vtfix_status watch_forks(void)
{
    static atomic_bool is_watching;
    if (!is_watching && pthread_atfork(NULL, NULL, count_fork))
        return VT_FAIL_MEMORY();
    is_watching = true;
    return VTFIX_OK;
}

vtfix_status vtfix_arena_new(vtfix_arena **arena, vtfix_registry *registry)
{
    if (!arena)
        return VT_FAIL_NULL("the place for the arena");
    *arena = NULL;
    VT_TRY(vt_check_registry(registry));
    VT_TRY(watch_forks());
    vtfix_arena *made = calloc(1, sizeof *made);
    if (!made)
        return VT_FAIL_MEMORY();
    made->references = 1;
    made->registry = vt_registry_hold(registry);
    made->types = vt_registry_types(registry);
    made->forks = forks;
    *arena = made;
    return VTFIX_OK;
}

void vtfix_arena_free(vtfix_arena *arena)
{
    if (!arena || --arena->references)
        return;
    for (size_t i = 0; i < arena->slabs.count; i++)
        vt_slab_free(&arena->slabs.items[i]);
    VT_RELEASE(&arena->slabs);
    VT_RELEASE(&arena->open);
    VT_RELEASE(&arena->edits);
    vt_set_free(&arena->blocks);
    vtfix_close(arena->registry);
    free(arena);
}

static vtfix_status measure(vtfix_arena *arena, vtfix_run run, struct vt_type **type, size_t *bytes)
{
    size_t stride = 0;
    if (!arena)
        return VT_FAIL_NULL("the arena");
    if (arena->forks != forks)
        VT_TRY(vt_check_registry(arena->registry));
    *bytes = run.count;
    if (run.type)
        VT_TRY(vt_measure_run(arena->types, run, type, &stride, bytes));
    if (*bytes >= VT_MAX_BYTES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%zu bytes pass the limit of 1 TiB", *bytes);
    if (!run.type)
        return VTFIX_OK;
    if (run.flags & VTFIX_RUN_LIST)
        return vt_type_of(arena->types, run.type, true, type);
    if (!(*type)->size || stride != (*type)->size)
        return VT_FAIL(
            VTFIX_ERROR_ARGUMENT,
            "%s is abstract or has a stride, and an arena keeps arrays of one known type",
            (*type)->name);
    if ((*type)->flags & VT_TYPE_CALLBACKS)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s needs a callback, which the kernel cannot run, so it cannot live in an "
                       "arena; use vtfix_mirror_new",
                       (*type)->name);
    return vt_check_described(*type);
}

/* An object of a cache line's size lies in one. Plain data is aligned for any element. */
static size_t alignment_of(const struct vt_type *type, size_t bytes)
{
    const size_t bits = type ? type->size | VT_CACHE_LINE : bytes | VT_DEVICE_ALIGNMENT;
    return VT_MAX(bits & -bits, type ? type->alignment : VT_DATA_ALIGNMENT);
}

static bool has_cursors(const struct vt_type *type)
{
    const struct vt_slot *slot = vt_slots(type);
    for (const struct vt_slot *end = slot + type->slot_count; slot != end; slot++)
        if (slot->kind == VTFIX_SLOT_POINTER && (slot->flags & VTFIX_POINTER_BORROWED) &&
            !slot->element_size)
            return true;
    return false;
}

static inline void *cut_from_run(vtfix_arena *arena, const struct vt_type *type, size_t bytes)
{
    struct vt_open_run *open = type->id < arena->open.count ? &arena->open.items[type->id] : NULL;
    if (!open || open->end - open->next < bytes)
        return NULL;
    open->next += bytes;
    return (void *)(open->next - bytes);
}

static vtfix_status allocate(vtfix_arena *arena, const struct vt_type *type, size_t bytes,
                             void **objects)
{
    struct vt_block block = {.bytes = bytes, .type = type ? type->id : VT_PLAIN_DATA};
    if (type && (*objects = cut_from_run(arena, type, bytes)))
        return VTFIX_OK;
    while (arena->open.count <= block.type)
        VT_TRY(VT_PUSH(&arena->open, ((struct vt_open_run){0})));
    arena->has_cursors |= type && has_cursors(type);
    /* Plain data and large arrays have blocks to themselves. */
    struct vt_open_run *open =
        type && bytes <= LARGEST_RUN / 8 ? &arena->open.items[block.type] : NULL;
    if (open) {
        VT_TRY(vt_arena_close_run(arena, open));
        open->capacity = VT_MIN(VT_MAX(2 * open->capacity, (size_t)FIRST_RUN), (size_t)LARGEST_RUN);
        /* Runs of whole cache lines need no padding between them. */
        block.bytes = VT_MAX(open->capacity - open->capacity % (8 * type->size), bytes);
    }
    VT_TRY(vt_arena_take(arena, &block, bytes, alignment_of(type, bytes)));
    if (open)
        *open = (struct vt_open_run){block.host + bytes, vt_end(&block), open->capacity};
    *objects = (void *)block.host;
    return VTFIX_OK;
}

static __attribute__((noinline)) vtfix_status allocate_any(vtfix_arena *arena, void **objects,
                                                           const vtfix_run *run)
{
    struct vt_type *type = NULL;
    size_t bytes = 0;
    if (!objects)
        return VT_FAIL_NULL("the place for the objects");
    *objects = NULL;
    VT_TRY(measure(arena, *run, &type, &bytes));
    if (!bytes)
        return VTFIX_OK;
    vt_lock(&arena->lock);
    const vtfix_status status = allocate(arena, type, bytes, objects);
    vt_unlock(&arena->lock);
    return status;
}

/* One object of a type that has an open run needs no check: the type has passed them all. */
vtfix_status vtfix_arena_alloc(vtfix_arena *arena, void **objects, vtfix_run run)
{
    struct vt_type *type = NULL;
    if (arena && objects && arena->forks == forks && run.type && run.count == 1 && !run.stride &&
        !run.flags && !vt_type_of(arena->types, run.type, false, &type) && type->size) {
        vt_lock(&arena->lock);
        void *object = cut_from_run(arena, type, type->size);
        vt_unlock(&arena->lock);
        if ((*objects = object))
            return VTFIX_OK;
    }
    return allocate_any(arena, objects, &run);
}

static bool holds(const vtfix_arena *arena, const struct vt_block *objects)
{
    struct vt_cursor cursor;
    uint64_t held = objects->host;
    VT_EACH_BLOCK (block, &cursor, &arena->blocks, objects->host, vt_end(objects)) {
        if (block->host > held || block->dropped_at || !vt_in_step(arena->types, block, objects))
            return false;
        held = vt_objects_end(arena, block);
    }
    return held > objects->host && held >= vt_end(objects);
}

vtfix_status vtfix_arena_drop(vtfix_arena *arena, void *objects, vtfix_run run)
{
    struct vt_type *type = NULL;
    size_t bytes = 0;
    VT_TRY(measure(arena, run, &type, &bytes));
    if (!bytes)
        return VTFIX_OK;
    const struct vt_block dropped = {
        .host = (uint64_t)objects, .bytes = bytes, .type = type ? type->id : VT_PLAIN_DATA};
    vt_lock(&arena->lock);
    const vtfix_status status =
        holds(arena, &dropped)
            ? vt_arena_give_back(arena, dropped)
            : VT_FAIL(VTFIX_ERROR_POINTER,
                      "the arena holds no such objects at %p, or has already dropped them",
                      objects);
    vt_unlock(&arena->lock);
    return status;
}
