/* The cuda back end's operations. */
#include <string.h>

#include "lib/cuda_device.h"
#include "lib/vector.h"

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
    if (status == VTFIX_ERROR_MEMORY)
        return VT_FAIL(status, "out of %s memory: cannot allocate %zu bytes; %s",
                       vt_memory_name(kind), bytes, vtfix_last_error());
    VT_TRY(status);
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

static vtfix_status cuda_locate(struct vt_device *device, const void *address,
                                struct vt_allocation *allocation)
{
    unsigned type = 0;
    unsigned managed = 0;
    CUcontext context = NULL;
    CUdeviceptr start = 0;
    size_t bytes = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &managed, &context, &start, &bytes};
    VT_TRY(VT_CUDA(device, PointerGetAttributes, sizeof attributes / sizeof *attributes, attributes,
                   answers, (CUdeviceptr)address));

    *allocation = (struct vt_allocation){VT_MEMORY_ORDINARY, type ? start : 0, type ? bytes : 0};
    if (managed)
        allocation->kind = VTFIX_MEMORY_MANAGED;
    else if (type == CU_MEMORYTYPE_HOST)
        allocation->kind = VTFIX_MEMORY_PINNED;
    else if (type == CU_MEMORYTYPE_DEVICE)
        allocation->kind = VTFIX_MEMORY_DEVICE;
    if (allocation->kind == VTFIX_MEMORY_DEVICE && context && context != vt_cuda(device)->context)
        return VT_FAIL(VTFIX_ERROR_CONTEXT,
                       "%p is device memory of another CUDA context than the registry's; open a "
                       "registry in that context",
                       address);
    return VTFIX_OK;
}

static vtfix_status locate_in_node(struct vt_device *device, const void *address, CUgraphNode node,
                                   struct vt_allocation *allocation)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_MEM_ALLOC_NODE_PARAMS request;
    VT_TRY(VT_CUDA(device, GraphNodeGetType, node, &type));
    if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        return VTFIX_OK;
    VT_TRY(VT_CUDA(device, GraphMemAllocNodeGetParams, node, &request));
    /* An address that the graph frees may come again, with another size. */
    if ((uintptr_t)address - request.dptr < request.bytesize &&
        request.dptr + request.bytesize > allocation->start + allocation->bytes)
        *allocation = (struct vt_allocation){VTFIX_MEMORY_DEVICE, request.dptr, request.bytesize};
    return VTFIX_OK;
}

static vtfix_status cuda_locate_captured(struct vt_device *device, const void *address,
                                         vtfix_stream stream, struct vt_allocation *allocation)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    VT_VECTOR(CUgraphNode) nodes = {0};
    VT_TRY(VT_CUDA(device, StreamGetCaptureInfo, stream, &capture, NULL, &graph, NULL, NULL));
    if (capture != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return VTFIX_OK;
    VT_TRY(VT_CUDA(device, GraphGetNodes, graph, NULL, &nodes.count));
    if (!nodes.count)
        return VTFIX_OK;
    VT_TRY(VT_RESERVE(&nodes, nodes.count));
    vtfix_status status = VT_CUDA(device, GraphGetNodes, graph, nodes.items, &nodes.count);
    for (size_t i = 0; !status && i < nodes.count; i++)
        status = locate_in_node(device, address, nodes.items[i], allocation);
    VT_RELEASE(&nodes);
    return status;
}

static vtfix_status cuda_measure(struct vt_device *device, size_t *free_bytes, size_t *total_bytes)
{
    return VT_CUDA(device, MemGetInfo, free_bytes, total_bytes);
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

static vtfix_status cuda_wait(struct vt_device *device, vtfix_stream stream)
{
    return VT_CUDA(device, StreamSynchronize, stream);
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
    return VT_CUDA(device, EventRecord, event, stream);
}

static vtfix_status cuda_wait_event(struct vt_device *device, vt_event event)
{
    return VT_CUDA(device, EventSynchronize, event);
}

static vtfix_status cuda_copy(struct vt_device *device, void *destination, const void *source,
                              size_t bytes, vtfix_stream stream)
{
    return VT_CUDA(device, MemcpyAsync, (CUdeviceptr)destination, (CUdeviceptr)source, bytes,
                   stream);
}

static vtfix_status cuda_clear(struct vt_device *device, void *memory, size_t bytes,
                               vtfix_stream stream)
{
    return VT_CUDA(device, MemsetD8Async, (CUdeviceptr)memory, 0, bytes, stream);
}

static vtfix_status launch(struct vt_device *device, CUfunction kernel, uint64_t items,
                           uint64_t items_per_block, void **arguments, vtfix_stream stream)
{
    const unsigned blocks = (unsigned)((items + items_per_block - 1) / items_per_block);
    return VT_CUDA(device, LaunchKernel, kernel, blocks, 1, 1, VT_BLOCK_THREADS, 1, 1, 0, stream,
                   arguments, NULL);
}

static vtfix_status cuda_fixup(struct vt_device *device, const struct vt_job *job,
                               vtfix_stream stream)
{
    void *arguments[] = {(void *)job};
    const uint64_t per_block = job->tiles ? 1 : VT_BLOCK_THREADS * job->objects_per_thread;
    CUfunction kernel = vt_job_is_lone(job) ? vt_cuda(device)->fixup_lone : vt_cuda(device)->fixup;
    return launch(device, kernel, job->count, per_block, arguments, stream);
}

static vtfix_status cuda_move(struct vt_device *device, const struct vt_move *moves, size_t count,
                              vtfix_stream stream)
{
    void *arguments[] = {&moves, &count};
    return launch(device, vt_cuda(device)->move, count, VT_BLOCK_THREADS / VT_WARP_THREADS,
                  arguments, stream);
}

static vtfix_status initialize(struct vt_device *device, const vtfix_module *module,
                               vtfix_launch *launch)
{
    const vtfix_status status = module->initialize(module, launch);
    const vtfix_status waited = cuda_wait(device, launch->stream);
    if (status)
        return VT_FAIL(status, "module \"%s\" failed to initialize: %.*s", module->name,
                       (int)sizeof launch->message, launch->message);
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

static vtfix_status cuda_check_kernel(struct vt_device *device, const vtfix_module *module,
                                      vtfix_kernel kernel)
{
    CUmodule link = NULL;
    if (!kernel)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the kernel is NULL, or is no __global__ function that the caller's CUDA "
                       "runtime knows; check a shared library's kernel from inside that library");
    if (!vt_cuda(device)->user_link)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the device link of module \"%s\" is unknown; its initialize callback must "
                       "set launch->kernel",
                       module->name);
    VT_TRY(VT_CUDA(device, FuncGetModule, &link, kernel));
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
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .locate = cuda_locate,
    .locate_captured = cuda_locate_captured,
    .measure = cuda_measure,
    .stream_new = cuda_stream_new,
    .stream_free = cuda_stream_free,
    .wait = cuda_wait,
    .event_new = cuda_event_new,
    .event_free = cuda_event_free,
    .record = cuda_record,
    .wait_event = cuda_wait_event,
    .copy = cuda_copy,
    .clear = cuda_clear,
    .fixup = cuda_fixup,
    .move = cuda_move,
};
