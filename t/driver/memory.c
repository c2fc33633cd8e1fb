/* Allocating, asking about and copying memory. */
#include "driver.h"

#include <string.h>

static CUresult allocate(resource_kind kind, size_t bytes, void *address)
{
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    const resource *item = resource_new(kind, NULL, bytes);
    if (!item)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(address, &item->start, sizeof item->start);
    return CUDA_SUCCESS;
}

static CUresult release(const void *start, resource_kind kind, const char *call)
{
    finish_all_streams();
    resource_free(resource_of(start, kind, call));
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    return end(allocate(DEVICE_MEMORY, bytesize, dptr));
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    (void)flags;
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    return end(allocate(MANAGED_MEMORY, bytesize, dptr));
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    return end(allocate(PINNED_MEMORY, bytesize, pp));
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    if (resource_at(p) || resource_at((char *)p + bytesize - 1))
        return end(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    resource_new(REGISTERED_MEMORY, p, bytesize);
    return end(CUDA_SUCCESS);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE | TIDIES);
    return end(release((void *)dptr, DEVICE_MEMORY, __func__));
}

CUresult cuMemFreeHost(void *p)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE | TIDIES);
    return end(release(p, PINNED_MEMORY, __func__));
}

CUresult cuMemHostUnregister(void *p)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE | TIDIES);
    return end(release(p, REGISTERED_MEMORY, __func__));
}

/* Stream-ordered memory keeps its addresses, and can be reached only between two tasks. */
static void set_alive(const task *self)
{
    resource_of(self->destination, DEVICE_MEMORY, __func__)->unborn = !self->allocates;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    const CUresult result = allocate(DEVICE_MEMORY, bytesize, dptr);
    if (result)
        return end(result);
    resource *item = resource_at((void *)*dptr);
    item->context = NULL;
    item->unborn = is_capturing(hStream);
    return end(enqueue(hStream, (task){.run = set_alive,
                                       .destination = item->start,
                                       .bytes = bytesize,
                                       .allocates = true}));
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return end(enqueue(hStream, (task){.run = set_alive, .destination = (void *)dptr}));
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    BEGIN(NEEDS_CONTEXT);
    *total = test_driver.device_limit;
    *free = *total > test_driver.device_bytes ? *total - test_driver.device_bytes : 0;
    return end(CUDA_SUCCESS);
}

static bool answer(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    static const resource nothing;
    const resource *item = resource_at((void *)address);
    if (!item || item->unborn || item->kind >= STREAM)
        item = &nothing;
    const bool is_host = item->kind == PINNED_MEMORY || item->kind == REGISTERED_MEMORY;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)data = !item->start ? 0 : is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)data = item->kind == MANAGED_MEMORY;
        break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)data = item->context;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)data = (CUdeviceptr)item->start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)data = item->bytes;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)data = item->id;
        break;
    default:
        complain("pointer attribute %d is not simulated", (int)attribute);
    }
    return item->start != NULL;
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

static void run_copy(const task *self)
{
    if (resource_at(self->destination))
        check_reach(self->destination, self->bytes, "a copy's destination");
    if (resource_at(self->source))
        check_reach(self->source, self->bytes, "a copy's source");
    expose(self->destination, self->bytes);
    expose(self->source, self->bytes);
    memcpy(self->destination, self->source, self->bytes);
}

static bool is_on_host(const resource *item)
{
    return !item || item->kind == PINNED_MEMORY || item->kind == REGISTERED_MEMORY;
}

/* As NVIDIA documents it: a pageable source is staged at once, and a copy to pageable memory, or
 * from host to host, makes the caller wait. */
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    task copy = {
        .run = run_copy, .destination = (void *)dst, .source = (void *)src, .bytes = ByteCount};
    const resource *from = resource_at(copy.source);
    const resource *to = resource_at(copy.destination);
    if (is_capturing(hStream)) {
        if (!from || !to)
            complain("a captured copy uses pageable memory");
        return end(enqueue(hStream, copy));
    }
    const bool waits = !to || (is_on_host(to) && is_on_host(from));
    if (!from && !waits) {
        copy.source = memcpy(must_allocate(ByteCount + 1), copy.source, ByteCount);
        copy.owns_source = true;
    }
    const CUresult result = enqueue(hStream, copy);
    return end(result || !waits ? result : finish_stream(hStream));
}

static void run_clear(const task *self)
{
    check_reach(self->destination, self->bytes, "what is to be cleared");
    expose(self->destination, self->bytes);
    memset(self->destination, 0, self->bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    if (uc)
        complain("only clearing is simulated");
    return end(
        enqueue(hStream, (task){.run = run_clear, .destination = (void *)dstDevice, .bytes = N}));
}
