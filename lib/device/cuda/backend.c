/* The cuda back end's operations. */
#include <string.h>
#include <unistd.h>

#include "lib/device/cuda/device.h"

enum {
    CAPTURE_POLLS = 10,
    POLL_MICROSECONDS = 50
};

static vtfix_status explain_shortage(vtfix_status status, vtfix_memory kind, size_t bytes)
{
    if (status != VTFIX_ERROR_MEMORY)
        return status;
    return VT_FAIL(status, "out of %s memory: cannot allocate %zu bytes; %s", vt_memory_name(kind),
                   bytes, vtfix_last_error());
}

static vtfix_status cuda_allocate(struct vt_device *device, vtfix_memory kind, size_t bytes,
                                  void **memory)
{
    CUdeviceptr address = 0;
    void *pinned = NULL;
    vtfix_status status = VTFIX_OK;
    if (kind == VTFIX_MEMORY_PINNED)
        status = VT_CUDA(device, MemHostAlloc, &pinned, bytes,
                         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    else if (kind == VTFIX_MEMORY_MANAGED)
        status = VT_CUDA(device, MemAllocManaged, &address, bytes, CU_MEM_ATTACH_GLOBAL);
    else
        status = VT_CUDA(device, MemAlloc, &address, bytes);
    VT_TRY(explain_shortage(status, kind, bytes));
    *memory = kind == VTFIX_MEMORY_PINNED ? pinned : (void *)address;
    return VTFIX_OK;
}

static void cuda_release(struct vt_device *device, vtfix_memory kind, void *memory)
{
    if (!memory)
        return;
    if (kind == VTFIX_MEMORY_PINNED)
        vt_cuda(device)->driver.MemFreeHost(memory);
    else
        vt_cuda(device)->driver.MemFree((CUdeviceptr)memory);
}

static vtfix_status cuda_allocate_in(struct vt_device *device, size_t bytes, vtfix_stream stream,
                                     void **memory)
{
    CUmemoryPool pool = vt_cuda(device)->pool;
    if (!pool)
        return cuda_allocate(device, VTFIX_MEMORY_DEVICE, bytes, memory);
    CUdeviceptr address = 0;
    VT_TRY(explain_shortage(VT_CUDA(device, MemAllocFromPoolAsync, &address, bytes, pool,
                                    vt_cuda_stream(device, stream)),
                            VTFIX_MEMORY_DEVICE, bytes));
    const vtfix_status status = vt_ledger_add(
        &vt_cuda(device)->pooled,
        (struct vt_allocation){.kind = VTFIX_MEMORY_DEVICE, .start = address, .bytes = bytes});
    if (status)
        vt_cuda(device)->driver.MemFreeAsync(address, vt_cuda_stream(device, stream));
    else
        *memory = (void *)address;
    return status;
}

/* Whether using `stream` would touch a capture: its own or, for the legacy stream, another's. */
static bool is_captured(struct vt_device *device, vtfix_stream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result =
        vt_cuda(device)->driver.StreamIsCapturing(vt_cuda_stream(device, stream), &capture);
    return result ? result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
                  : capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Work from before a capture may still be running, and a wait for its stream or for the context
 * would spoil the capture. Freeing plain memory waits for the device, and spoils nothing. */
static bool wait_beside_capture(const struct vt_driver *driver)
{
    CUdeviceptr byte = 0;
    return !driver->MemAlloc(&byte, 1) && !driver->MemFree(byte);
}

/* A capture can free only what its graph allocates. Closing frees what stays in the ledger. */
static void cuda_release_in(struct vt_device *device, void *memory, vtfix_stream stream)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    if (!vt_ledger_find(&cuda->pooled, memory, 1).kind) {
        cuda_release(device, VTFIX_MEMORY_DEVICE, memory);
        return;
    }
    const bool captured = is_captured(device, stream);
    if (captured && !wait_beside_capture(&cuda->driver))
        return;
    vt_ledger_take(&cuda->pooled, memory, 1);
    if (captured)
        cuda->driver.MemFree((CUdeviceptr)memory);
    else
        cuda->driver.MemFreeAsync((CUdeviceptr)memory, vt_cuda_stream(device, stream));
}

static vtfix_status cuda_pin(struct vt_device *device, void *memory, size_t bytes)
{
    return VT_CUDA(device, MemHostRegister, memory, bytes,
                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

static void cuda_unpin(struct vt_device *device, void *memory, bool entered)
{
    if (entered)
        vt_cuda(device)->driver.MemHostUnregister(memory);
}

static vtfix_status cuda_measure(struct vt_device *device, size_t *free_bytes, size_t *total_bytes)
{
    CUmemoryPool pool = vt_cuda(device)->pool;
    cuuint64_t kept = 0;
    cuuint64_t used = 0;
    VT_TRY(VT_CUDA(device, MemGetInfo, free_bytes, total_bytes));
    if (!pool)
        return VTFIX_OK;
    VT_TRY(VT_CUDA(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &kept));
    VT_TRY(VT_CUDA(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    *free_bytes += kept > used ? kept - used : 0;
    return VTFIX_OK;
}

static vtfix_status cuda_stream_new(struct vt_device *device, vtfix_stream *stream)
{
    return VT_CUDA(device, StreamCreate, stream, CU_STREAM_NON_BLOCKING);
}

static void cuda_stream_free(struct vt_device *device, vtfix_stream stream)
{
    if (stream)
        vt_cuda(device)->driver.StreamDestroy(stream);
}

/* Whether this thread has put a copy or a kernel in the stream of plain calls since it waited. */
static _Thread_local bool has_worked;

static CUstream work_in(struct vt_device *device, vtfix_stream stream)
{
    has_worked |= !stream;
    return vt_cuda_stream(device, stream);
}

/* A thread's own stream comes after the legacy one only once it has work of its own to do. An event
 * does not count as such. */
static vtfix_status cuda_wait(struct vt_device *device, vtfix_stream stream)
{
    const struct vt_cuda_device *cuda = vt_cuda(device);
    /* A capture that has taken in a plain call's work is unfit to replay, so let it be spoiled. */
    if ((stream || !has_worked) && is_captured(device, stream)) {
        wait_beside_capture(&cuda->driver);
        return VT_FAIL(VTFIX_ERROR_CUDA, "this call waits for its stream, which a capture forbids; "
                                         "end the capture first, or use an _async call");
    }
    const bool idle = !stream && !has_worked && cuda->default_stream == CU_STREAM_PER_THREAD;
    const vtfix_status status =
        idle ? VT_CUDA(device, MemsetD8Async, cuda->witness, 0, 1, CU_STREAM_PER_THREAD) : VTFIX_OK;
    has_worked &= stream != NULL;
    VT_TRY(VT_CUDA(device, StreamSynchronize, vt_cuda_stream(device, stream)));
    return status;
}

static vtfix_status cuda_event_new(struct vt_device *device, vt_event *event)
{
    return VT_CUDA(device, EventCreate, event, CU_EVENT_DISABLE_TIMING);
}

static void cuda_event_free(struct vt_device *device, vt_event event)
{
    if (event)
        vt_cuda(device)->driver.EventDestroy(event);
}

static vtfix_status cuda_record(struct vt_device *device, vt_event event, vtfix_stream stream)
{
    return VT_CUDA(device, EventRecord, event, vt_cuda_stream(device, stream));
}

static vtfix_status cuda_wait_event(struct vt_device *device, vt_event event)
{
    return VT_CUDA(device, EventSynchronize, event);
}

/* In a graph the wait is a node. Some kinds of graph may not hold one, and it keeps a later capture
 * from updating this one. So there the event gets a moment, which is enough unless it is stuck. */
static vtfix_status cuda_follow(struct vt_device *device, vtfix_stream stream, vt_event event,
                                bool *happened)
{
    const struct vt_driver *driver = &vt_cuda(device)->driver;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    stream = vt_cuda_stream(device, stream);
    VT_TRY(VT_CUDA(device, StreamGetCaptureInfo, stream, &capture, NULL, NULL, NULL, NULL));
    CUresult result = driver->EventQuery(event);
    for (int i = 0; capture && result == CUDA_ERROR_NOT_READY && i < CAPTURE_POLLS; i++) {
        usleep(POLL_MICROSECONDS);
        result = driver->EventQuery(event);
    }
    *happened = result == CUDA_SUCCESS;
    if (result != CUDA_ERROR_NOT_READY)
        return vt_driver_status(driver, "cuEventQuery", result);
    return VT_CUDA(device, StreamWaitEvent, stream, event,
                   capture ? CU_EVENT_WAIT_EXTERNAL : CU_EVENT_WAIT_DEFAULT);
}

static vtfix_status cuda_copy(struct vt_device *device, void *destination, const void *source,
                              size_t bytes, vtfix_stream stream)
{
    return VT_CUDA(device, MemcpyAsync, (CUdeviceptr)destination, (CUdeviceptr)source, bytes,
                   work_in(device, stream));
}

static vtfix_status cuda_clear(struct vt_device *device, void *memory, size_t bytes,
                               vtfix_stream stream)
{
    return VT_CUDA(device, MemsetD8Async, (CUdeviceptr)memory, 0, bytes, work_in(device, stream));
}

static vtfix_status launch(struct vt_device *device, CUfunction kernel, uint64_t items,
                           uint64_t items_per_block, void **arguments, vtfix_stream stream)
{
    const unsigned blocks = (unsigned)((items + items_per_block - 1) / items_per_block);
    return VT_CUDA(device, LaunchKernel, kernel, blocks, 1, 1, VT_BLOCK_THREADS, 1, 1, 0,
                   work_in(device, stream), arguments, NULL);
}

static vtfix_status cuda_fixup(struct vt_device *device, const struct vt_job *job,
                               vtfix_stream stream)
{
    void *arguments[] = {(void *)job};
    if (job->tiling)
        return launch(device, vt_cuda(device)->fixup_arena, job->count, 1, arguments, stream);
    const uint64_t per_block = VT_BLOCK_THREADS * job->objects_per_thread;
    CUfunction kernel = job->image                   ? vt_cuda(device)->fixup_image
                        : vt_job_is_single_slot(job) ? vt_cuda(device)->fixup_lone
                                                     : vt_cuda(device)->fixup;
    return launch(device, kernel, job->count, per_block, arguments, stream);
}

static vtfix_status cuda_move(struct vt_device *device, const struct vt_move *moves, size_t count,
                              vtfix_stream stream)
{
    unsigned threads = vt_threads_per_move(count);
    void *arguments[] = {&moves, &count, &threads};
    return launch(device, vt_cuda(device)->move, count, VT_BLOCK_THREADS / threads, arguments,
                  stream);
}

static vtfix_status cuda_sum_pages(struct vt_device *device, const struct vt_page_job *job,
                                   vtfix_stream stream)
{
    void *arguments[] = {(void *)job};
    return launch(device, vt_cuda(device)->sum_pages, job->bytes,
                  VT_BLOCK_THREADS * job->page_bytes, arguments, stream);
}

static vtfix_status initialize(struct vt_device *device, const vtfix_module *module,
                               vtfix_launch *launch)
{
    const vtfix_status status = module->initialize(module, launch);
    const vtfix_status waited = cuda_wait(device, launch->stream);
    /* A kernel's crash fails every later call, so the wait has explained it. */
    if (status)
        return VT_FAIL(status, "module \"%s\" failed to initialize: %.*s%s%s", module->name,
                       (int)sizeof launch->message, launch->message, waited ? "; " : "",
                       waited ? vtfix_last_error() : "");
    VT_TRY(waited);
    if (!launch->kernel)
        return VTFIX_OK;
    return VT_CUDA(device, FuncGetModule, &vt_cuda(device)->user_link, launch->kernel);
}

static vtfix_status cuda_resolve(struct vt_device *device, const vtfix_module *module,
                                 const void **addresses)
{
    const size_t bytes = module->entry_count * sizeof *addresses;
    void *pinned = NULL;
    VT_TRY(cuda_allocate(device, VTFIX_MEMORY_PINNED, bytes + 1, &pinned));
    vtfix_launch launch = {.addresses = memset(pinned, 0, bytes)};
    vtfix_status status = cuda_stream_new(device, &launch.stream);
    if (!status)
        status = initialize(device, module, &launch);
    memcpy(addresses, pinned, bytes);
    cuda_stream_free(device, launch.stream);
    cuda_release(device, VTFIX_MEMORY_PINNED, pinned);
    return status;
}

/* A CUkernel belongs to no context, and has a function in each. */
static vtfix_status find_link(struct vt_device *device, CUfunction kernel, CUmodule *link)
{
    const struct vt_driver *driver = &vt_cuda(device)->driver;
    const CUresult result = driver->FuncGetModule(link, kernel);
    if (result != CUDA_ERROR_INVALID_HANDLE)
        return vt_driver_status(driver, "cuFuncGetModule", result);
    VT_TRY(VT_CUDA(device, KernelGetFunction, &kernel, (CUkernel)kernel));
    return VT_CUDA(device, FuncGetModule, link, kernel);
}

static vtfix_status cuda_check_kernel(struct vt_device *device, const vtfix_module *module,
                                      vtfix_kernel kernel)
{
    CUmodule link = NULL;
    size_t bytes = 0;
    /* After a crash the runtime finds no kernel at all, and any call will say so. */
    if (!kernel)
        VT_TRY(VT_CUDA(device, MemGetInfo, &bytes, &bytes));
    if (!kernel)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the kernel is NULL, or is no __global__ function that the caller's CUDA "
                       "runtime knows; check a shared library's kernel from inside that library");
    if (!vt_cuda(device)->user_link)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the device link of module \"%s\" is unknown; its initialize callback must "
                       "set launch->kernel",
                       module->name);
    VT_TRY(find_link(device, kernel, &link));
    if (link == vt_cuda(device)->user_link)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_LINK,
                   "the kernel is in another device link than module \"%s\", so a call through the "
                   "module's tables would crash or hang; define both in one .cu file, or compile "
                   "both with -rdc=true and link them together. No device link spans shared "
                   "libraries: give each its own module",
                   module->name);
}

const struct vt_backend vt_cuda_backend = {
    .kind = VTFIX_BACKEND_CUDA,
    .close = vt_cuda_close,
    .enter = vt_cuda_enter,
    .leave = vt_cuda_leave,
    .resolve = cuda_resolve,
    .check_kernel = cuda_check_kernel,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .allocate_in = cuda_allocate_in,
    .release_in = cuda_release_in,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .locate = vt_cuda_locate,
    .locate_captured = vt_cuda_locate_captured,
    .measure = cuda_measure,
    .stream_new = cuda_stream_new,
    .stream_free = cuda_stream_free,
    .wait = cuda_wait,
    .event_new = cuda_event_new,
    .event_free = cuda_event_free,
    .record = cuda_record,
    .wait_event = cuda_wait_event,
    .follow = cuda_follow,
    .copy = cuda_copy,
    .clear = cuda_clear,
    .fixup = cuda_fixup,
    .move = cuda_move,
    .sum_pages = cuda_sum_pages,
};
