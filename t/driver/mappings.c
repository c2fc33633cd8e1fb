/* Reserved addresses, and memory that is mapped there a page at a time. */
#include "driver.h"

mapping *mapping_at(const void *address)
{
    static mapping pages[HEAP_BYTES / PAGE];
    return &pages[(uintptr_t)address % HEAP_BYTES / PAGE];
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    (void)alignment, (void)addr, (void)flags;
    BEGIN(0);
    resource *item = resource_new(DEVICE_MEMORY, NULL, size);
    item->context = NULL;
    item->is_reservation = true;
    *ptr = (CUdeviceptr)item->start;
    return end(CUDA_SUCCESS);
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    (void)size;
    BEGIN(TIDIES);
    resource_free(resource_of((void *)ptr, DEVICE_MEMORY, __func__));
    return end(CUDA_SUCCESS);
}

/* The handle says no more than where the memory is. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    if (size != PAGE || flags)
        complain("only single pages are simulated");
    *handle = prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? CU_MEMORYTYPE_DEVICE
                                                                 : CU_MEMORYTYPE_HOST;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    (void)handle;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    (void)size, (void)offset, (void)flags;
    BEGIN(0);
    mapping_at((void *)ptr)->type = (CUmemorytype)handle;
    return end(CUDA_SUCCESS);
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    (void)size;
    BEGIN(TIDIES);
    *mapping_at((void *)ptr) = (mapping){0};
    return end(CUDA_SUCCESS);
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    (void)size, (void)count;
    BEGIN(0);
    mapping_at((void *)ptr)->access = desc->flags;
    return end(CUDA_SUCCESS);
}
