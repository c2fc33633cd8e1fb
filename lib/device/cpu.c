/* The cpu back end: the reference for the GPU's results. Its work is done at once. */
#include <stdlib.h>
#include <unistd.h>

#include "kernels/image.h"
#include "kernels/page_sums.h"
#include "kernels/relocate.h"
#include "lib/device/ledger.h"
#include "lib/device/rtti.h"

/* As on a GPU, memory belongs to the process and not to the registry that allocated it. */
static struct vt_ledger allocations;

enum {
    ADOPTED_ID = 1
};

static vtfix_status remember(vtfix_memory kind, const void *memory, size_t bytes)
{
    return vt_ledger_add(
        &allocations,
        (struct vt_allocation){.kind = kind, .start = (uintptr_t)memory, .bytes = bytes});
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
    vt_ledger_take(&allocations, memory, 1);
    free(memory);
}

static vtfix_status cpu_allocate_in(struct vt_device *device, size_t bytes, vtfix_stream stream,
                                    void **memory)
{
    (void)stream;
    return cpu_allocate(device, VTFIX_MEMORY_DEVICE, bytes, memory);
}

static void cpu_release_in(struct vt_device *device, void *memory, vtfix_stream stream)
{
    (void)stream;
    cpu_release(device, VTFIX_MEMORY_DEVICE, memory);
}

static vtfix_status cpu_pin(struct vt_device *device, void *memory, size_t bytes)
{
    (void)device;
    return remember(VTFIX_MEMORY_PINNED, memory, bytes);
}

static void cpu_unpin(struct vt_device *device, void *memory, bool entered)
{
    (void)device, (void)entered;
    vt_ledger_take(&allocations, memory, 1);
}

static vtfix_status cpu_locate(struct vt_device *device, const void *address,
                               struct vt_allocation *allocation)
{
    (void)device;
    *allocation = vt_ledger_find(&allocations, address, 1);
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
    for (size_t i = 0; i < module->entry_count; i++) {
        addresses[i] = module->entries[i].twin;
        if (module->entries[i].twin_rtti_)
            VT_TRY(vt_set_twin_rtti(&module->entries[i]));
    }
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

static vtfix_status cpu_follow(struct vt_device *device, vtfix_stream stream, vt_event event,
                               bool *happened)
{
    (void)device, (void)stream, (void)event;
    *happened = true;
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
    if (!job->image)
        vt_run_job(job);
    for (uint64_t i = 0; job->image && i < job->count; i++)
        vt_image_task(job, i);
    return VTFIX_OK;
}

static vtfix_status cpu_move(struct vt_device *device, const struct vt_move *moves, size_t count,
                             vtfix_stream stream)
{
    for (size_t i = 0; i < count; i++)
        cpu_copy(device, moves[i].destination, moves[i].source, moves[i].bytes, stream);
    return VTFIX_OK;
}

static vtfix_status cpu_sum_pages(struct vt_device *device, const struct vt_page_job *job,
                                  vtfix_stream stream)
{
    (void)device, (void)stream;
    for (uint64_t page = 0; page * job->page_bytes < job->bytes; page++)
        vt_sum_page(job, page);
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
    .allocate_in = cpu_allocate_in,
    .release_in = cpu_release_in,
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
    .follow = cpu_follow,
    .copy = cpu_copy,
    .clear = cpu_clear,
    .fixup = cpu_fixup,
    .move = cpu_move,
    .sum_pages = cpu_sum_pages,
};

vtfix_status vt_cpu_open(struct vt_device **device)
{
    *device = malloc(sizeof **device);
    if (!*device)
        return VT_FAIL_MEMORY();
    **device = (struct vt_device){.backend = &cpu_backend, .name = "cpu"};
    return VTFIX_OK;
}

vtfix_status vt_cpu_adopt(const struct vt_device *device, const void *memory, size_t bytes)
{
    const struct vt_allocation adopted = {
        .kind = VTFIX_MEMORY_DEVICE, .start = (uintptr_t)memory, .bytes = bytes, .id = ADOPTED_ID};
    if (device->backend != &cpu_backend || vt_ledger_find(&allocations, memory, bytes).kind)
        return VTFIX_OK;
    return vt_ledger_add(&allocations, adopted);
}

void vt_cpu_disown(const void *memory)
{
    if (vt_ledger_find(&allocations, memory, 1).id == ADOPTED_ID)
        vt_ledger_take(&allocations, memory, 1);
}
