/* What CUDA says of an address. Who may touch it decides, and not which context allocated it:
 * a green context uses the primary one's memory, and pools and mappings belong to none. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/vector.h"
#include "lib/device/cuda/device.h"

struct facts {
    unsigned type;
    unsigned managed;
    unsigned access;
    CUcontext context;
    CUmemoryPool pool;
    CUdeviceptr on_device; /* 0 if this context's kernels cannot reach it */
    void *on_host;
    CUdeviceptr range; /* the allocation, or the reservation that it is mapped in */
    size_t range_bytes;
    CUdeviceptr mapping;
    size_t mapping_bytes;
    unsigned long long id;
};

static vtfix_status ask(struct vt_device *device, const void *address, struct facts *facts)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
        CU_POINTER_ATTRIBUTE_MAPPING_SIZE,   CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void *answers[] = {&facts->type,    &facts->managed,       &facts->access,
                       &facts->context, &facts->pool,          &facts->on_device,
                       &facts->on_host, &facts->range,         &facts->range_bytes,
                       &facts->mapping, &facts->mapping_bytes, &facts->id};
    return VT_CUDA(device, PointerGetAttributes, sizeof attributes / sizeof *attributes, attributes,
                   answers, (CUdeviceptr)address);
}

/* Where CUDA names a range that does not hold the address, as for a pool on the host, the size
 * stays unknown. */
static void find_bounds(const struct facts *facts, uintptr_t address,
                        struct vt_allocation *allocation)
{
    allocation->is_mapping =
        !facts->context && !facts->pool && facts->mapping_bytes && facts->mapping >= facts->range &&
        facts->mapping + facts->mapping_bytes <= facts->range + facts->range_bytes;
    const uintptr_t start = allocation->is_mapping ? facts->mapping : facts->range;
    const size_t bytes = allocation->is_mapping ? facts->mapping_bytes : facts->range_bytes;
    if (address - start < bytes) {
        allocation->start = start;
        allocation->bytes = bytes;
    }
}

vtfix_status vt_cuda_locate(struct vt_device *device, const void *address,
                            struct vt_allocation *allocation)
{
    const uintptr_t number = (uintptr_t)address;
    struct facts facts = {0};
    VT_TRY(ask(device, address, &facts));
    *allocation =
        (struct vt_allocation){.start = number - number % VT_DEVICE_PAGE, .bytes = VT_DEVICE_PAGE};
    if (!facts.type && number - facts.range < facts.range_bytes)
        return VT_FAIL(
            VTFIX_ERROR_POINTER,
            "%p is in a range of addresses that CUDA has reserved, but no memory is mapped there",
            address);
    const bool on_host = facts.type == CU_MEMORYTYPE_HOST && facts.on_host == address;
    if (!facts.type || (on_host && !facts.on_device))
        return VTFIX_OK;
    if (!facts.on_device && !facts.managed)
        return VT_FAIL(
            VTFIX_ERROR_CONTEXT,
            "%p is memory that the registry's GPU, %s, has no access to, such as another GPU's; "
            "open a registry there, or grant access with cudaDeviceEnablePeerAccess, "
            "cudaMemPoolSetAccess or cuMemSetAccess",
            address, device->name);
    *allocation =
        (struct vt_allocation){.kind = facts.managed ? VTFIX_MEMORY_MANAGED
                                       : on_host     ? VTFIX_MEMORY_PINNED
                                                     : VTFIX_MEMORY_DEVICE,
                               .read_only = facts.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ,
                               .shift = on_host ? facts.on_device - number : 0,
                               .id = facts.id};
    find_bounds(&facts, number, allocation);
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
        (!allocation->kind ||
         request.dptr + request.bytesize > allocation->start + allocation->bytes))
        *allocation = (struct vt_allocation){
            .kind = VTFIX_MEMORY_DEVICE, .start = request.dptr, .bytes = request.bytesize};
    return VTFIX_OK;
}

/* CUDA knows nothing of another graph's memory until that graph is launched. But its addresses are
 * set aside in the process, and unlike host memory they cannot be read. */
static bool is_reserved(const void *address)
{
    char byte = 0;
    const struct iovec to = {&byte, 1};
    const struct iovec from = {(void *)address, 1};
    void *page = (char *)address - (uintptr_t)address % (uintptr_t)getpagesize();
    return msync(page, 1, MS_ASYNC) == 0 && process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 &&
           errno == EFAULT;
}

vtfix_status vt_cuda_locate_captured(struct vt_device *device, const void *address,
                                     vtfix_stream stream, struct vt_allocation *allocation)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    VT_VECTOR(CUgraphNode) nodes = {0};
    VT_TRY(VT_CUDA(device, StreamGetCaptureInfo, stream, &capture, NULL, &graph, NULL, NULL));
    if (capture != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return VTFIX_OK;
    VT_TRY(VT_CUDA(device, GraphGetNodes, graph, NULL, &nodes.count));
    VT_TRY(VT_RESERVE(&nodes, nodes.count));
    vtfix_status status =
        nodes.count ? VT_CUDA(device, GraphGetNodes, graph, nodes.items, &nodes.count) : VTFIX_OK;
    for (size_t i = 0; !status && i < nodes.count; i++)
        status = locate_in_node(device, address, nodes.items[i], allocation);
    VT_RELEASE(&nodes);
    if (!allocation->kind && is_reserved(address))
        *allocation = (struct vt_allocation){.kind = VTFIX_MEMORY_DEVICE};
    return status;
}
