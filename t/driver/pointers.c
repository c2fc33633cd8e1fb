/* What the driver says of an address, as an H200's does. */
#include "driver.h"

static CUmemorytype type_of(const resource *item, const char *address)
{
    if (item->is_reservation)
        return mapping_at(address)->type;
    if (!item->start)
        return 0;
    const bool on_host = item->kind == PINNED_MEMORY || item->kind == REGISTERED_MEMORY;
    return on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static CUmemAccess_flags access_to(const resource *item, const char *address)
{
    if (item->is_reservation)
        return mapping_at(address)->access;
    const bool far =
        item->kind == DEVICE_MEMORY && item->device != current_device() && !test_driver.has_peers;
    return item->start && !far ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

static const char *address_from(const char *start, const resource *item, const char *address)
{
    return start ? start + (address - item->start) : address;
}

static bool answer(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    static const resource nothing;
    const char *address = (const char *)pointer;
    const resource *item = resource_at(address);
    if (!item || item->unborn || item->kind >= STREAM)
        item = &nothing;
    const CUmemorytype type = type_of(item, address);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)data = type;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)data = item->kind == MANAGED_MEMORY;
        break;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        *(unsigned *)data = access_to(item, address);
        break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)data = item->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        *(CUmemoryPool *)data = item->pool;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(const char **)data =
            access_to(item, address) ? address_from(item->on_device, item, address) : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(const char **)data =
            type && item->kind == DEVICE_MEMORY ? NULL : address_from(item->on_host, item, address);
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)data = (CUdeviceptr)item->start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)data = item->bytes;
        break;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        *(CUdeviceptr *)data = type ? pointer - pointer % PAGE : 0;
        break;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        *(size_t *)data = type ? PAGE : 0;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)data = item->id;
        break;
    default:
        complain("pointer attribute %d is not simulated", (int)attribute);
    }
    return type != 0;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    BEGIN(0);
    return end(answer(data, attribute, ptr) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): cuda.h declares it so */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    BEGIN(0);
    for (unsigned i = 0; i < numAttributes; i++)
        answer(data[i], attributes[i], ptr);
    return end(CUDA_SUCCESS);
}
