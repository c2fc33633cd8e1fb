/* The cpu back end: the reference for the GPU's results. Its work is done at once. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/relocate.h"
#include "lib/backend.h"

/* As on a GPU, memory belongs to the process and not to the registry that allocated it. */
static void *allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_allocations(void)
{
    pthread_mutex_lock(&allocations_lock);
}

static void unlock_allocations(void)
{
    pthread_mutex_unlock(&allocations_lock);
}

static void guard_against_fork(void)
{
    pthread_atfork(lock_allocations, unlock_allocations, unlock_allocations);
}

/* Ranges that overlap are equal, so one byte finds its allocation. */
static int compare_ranges(const void *left, const void *right)
{
    const struct vt_allocation *a = left;
    const struct vt_allocation *b = right;
    if (a->start < b->start)
        return b->start - a->start >= a->bytes ? -1 : 0;
    return a->start - b->start >= b->bytes;
}

static vtfix_status remember(vtfix_memory kind, const void *memory, size_t bytes)
{
    struct vt_allocation *record = malloc(sizeof *record);
    if (!record)
        return VT_FAIL_MEMORY();
    *record = (struct vt_allocation){kind, (uintptr_t)memory, bytes};
    lock_allocations();
    const bool added = tsearch(record, &allocations, compare_ranges) != NULL;
    unlock_allocations();
    if (added)
        return VTFIX_OK;
    free(record);
    return VT_FAIL_MEMORY();
}

/* Called with the lock held. */
static struct vt_allocation *find_allocation(const void *address)
{
    const struct vt_allocation key = {.start = (uintptr_t)address, .bytes = 1};
    struct vt_allocation *const *node = tfind(&key, &allocations, compare_ranges);
    return node ? *node : NULL;
}

static void forget(const void *memory)
{
    lock_allocations();
    struct vt_allocation *record = find_allocation(memory);
    if (record)
        tdelete(record, &allocations, compare_ranges);
    unlock_allocations();
    free(record);
}

static vtfix_status cpu_measure(struct vt_device *device, size_t *free_bytes, size_t *total_bytes)
{
    (void)device;
    /* The system's own count of free pages leaves out the cache, which it would give up. */
    *total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    *free_bytes = *total_bytes;
    return VTFIX_OK;
}

static vtfix_status cpu_allocate(struct vt_device *device, vtfix_memory kind, size_t bytes,
                                 void **memory)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    void *block = NULL;
    cpu_measure(device, &free_bytes, &total_bytes);
    if (bytes > free_bytes || posix_memalign(&block, VT_DEVICE_ALIGNMENT, bytes) != 0)
        return VT_FAIL(VTFIX_ERROR_MEMORY, "out of %s memory: cannot allocate %zu bytes",
                       vt_memory_name(kind), bytes);
    const vtfix_status status = remember(kind, block, bytes);
    if (status)
        free(block);
    else
        *memory = block;
    return status;
}

static void cpu_release(struct vt_device *device, vtfix_memory kind, void *memory)
{
    (void)device, (void)kind;
    forget(memory);
    free(memory);
}

static vtfix_status cpu_pin(struct vt_device *device, void *memory, size_t bytes)
{
    (void)device;
    return remember(VTFIX_MEMORY_PINNED, memory, bytes);
}

static void cpu_unpin(struct vt_device *device, void *memory, bool entered)
{
    (void)device, (void)entered;
    forget(memory);
}

static vtfix_status cpu_locate(struct vt_device *device, const void *address,
                               struct vt_allocation *allocation)
{
    (void)device;
    lock_allocations();
    const struct vt_allocation *record = find_allocation(address);
    *allocation = record ? *record : (struct vt_allocation){VT_MEMORY_ORDINARY, 0, 0};
    unlock_allocations();
    return VTFIX_OK;
}

static vtfix_status cpu_locate_captured(struct vt_device *device, const void *address,
                                        vtfix_stream stream, struct vt_allocation *allocation)
{
    (void)device, (void)address, (void)stream, (void)allocation;
    return VTFIX_OK;
}

static vtfix_status cpu_resolve(struct vt_device *device, const vtfix_module *module,
                                const void **addresses)
{
    (void)device;
    for (size_t i = 0; i < module->entry_count; i++)
        addresses[i] = module->entries[i].twin;
    return VTFIX_OK;
}

static vtfix_status cpu_check_kernel(struct vt_device *device, const vtfix_module *module,
                                     vtfix_kernel kernel)
{
    (void)device, (void)module, (void)kernel;
    return VTFIX_OK;
}

static void cpu_close(struct vt_device *device, bool inherited)
{
    (void)inherited;
    free(device);
}

static vtfix_status cpu_enter(struct vt_device *device, bool insist, struct vt_scope *scope)
{
    (void)device, (void)insist, (void)scope;
    return VTFIX_OK;
}

static void cpu_leave(struct vt_device *device, const struct vt_scope *scope)
{
    (void)device, (void)scope;
}

static vtfix_status cpu_stream_new(struct vt_device *device, vtfix_stream *stream)
{
    (void)device;
    *stream = NULL;
    return VTFIX_OK;
}

static void cpu_stream_free(struct vt_device *device, vtfix_stream stream)
{
    (void)device, (void)stream;
}

static vtfix_status cpu_wait(struct vt_device *device, vtfix_stream stream)
{
    (void)device, (void)stream;
    return VTFIX_OK;
}

static vtfix_status cpu_event_new(struct vt_device *device, vt_event *event)
{
    (void)device;
    *event = NULL;
    return VTFIX_OK;
}

static void cpu_event_free(struct vt_device *device, vt_event event)
{
    (void)device, (void)event;
}

static vtfix_status cpu_record(struct vt_device *device, vt_event event, vtfix_stream stream)
{
    (void)device, (void)event, (void)stream;
    return VTFIX_OK;
}

static vtfix_status cpu_wait_event(struct vt_device *device, vt_event event)
{
    (void)device, (void)event;
    return VTFIX_OK;
}

static vtfix_status cpu_copy(struct vt_device *device, void *destination, const void *source,
                             size_t bytes, vtfix_stream stream)
{
    (void)device, (void)stream;
    memcpy(destination, source, bytes);
    return VTFIX_OK;
}

static vtfix_status cpu_clear(struct vt_device *device, void *memory, size_t bytes,
                              vtfix_stream stream)
{
    (void)device, (void)stream;
    memset(memory, 0, bytes);
    return VTFIX_OK;
}

static vtfix_status cpu_fixup(struct vt_device *device, const struct vt_job *job,
                              vtfix_stream stream)
{
    (void)device, (void)stream;
    vt_run_job(job);
    return VTFIX_OK;
}

static vtfix_status cpu_move(struct vt_device *device, const struct vt_move *moves, size_t count,
                             vtfix_stream stream)
{
    for (size_t i = 0; i < count; i++)
        cpu_copy(device, moves[i].destination, moves[i].source, moves[i].bytes, stream);
    return VTFIX_OK;
}

static const struct vt_backend cpu_backend = {
    .kind = VTFIX_BACKEND_CPU,
    .close = cpu_close,
    .enter = cpu_enter,
    .leave = cpu_leave,
    .resolve = cpu_resolve,
    .check_kernel = cpu_check_kernel,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .locate = cpu_locate,
    .locate_captured = cpu_locate_captured,
    .measure = cpu_measure,
    .stream_new = cpu_stream_new,
    .stream_free = cpu_stream_free,
    .wait = cpu_wait,
    .event_new = cpu_event_new,
    .event_free = cpu_event_free,
    .record = cpu_record,
    .wait_event = cpu_wait_event,
    .copy = cpu_copy,
    .clear = cpu_clear,
    .fixup = cpu_fixup,
    .move = cpu_move,
};

vtfix_status vt_cpu_open(struct vt_device **device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_against_fork);
    *device = malloc(sizeof **device);
    if (!*device)
        return VT_FAIL_MEMORY();
    **device = (struct vt_device){&cpu_backend, "cpu"};
    return VTFIX_OK;
}
