/* Allocating, asking about and copying memory. */
#include "driver.h"

#include <string.h>
#include <sys/mman.h>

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
    resource *item = resource_new(REGISTERED_MEMORY, p, bytesize);
    if (test_driver.moves_registered) {
        void *again = mremap(p, 0, bytesize, MREMAP_MAYMOVE);
        if (again == MAP_FAILED)
            complain("mremap failed");
        resource *alias = resource_new(REGISTERED_MEMORY, again, bytesize);
        item->on_host = alias->on_host = p;
        item->on_device = alias->on_device = again;
    }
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
    const resource *item = resource_of(p, REGISTERED_MEMORY, __func__);
    if (item->on_device) {
        release(item->on_device, REGISTERED_MEMORY, __func__);
        munmap(item->on_device, item->bytes);
    }
    return end(release(p, REGISTERED_MEMORY, __func__));
}

/* Stream-ordered memory keeps its addresses, and can be reached only between two tasks. */
static void set_alive(const task *self)
{
    resource_of(self->destination, DEVICE_MEMORY, __func__)->unborn = !self->allocates;
}

static CUresult allocate_in(CUstream stream, CUmemoryPool pool, size_t bytes, CUdeviceptr *address)
{
    const CUresult result = allocate(DEVICE_MEMORY, bytes, address);
    if (result)
        return result;
    resource *item = resource_at((void *)*address);
    item->context = NULL;
    item->pool = pool;
    item->unborn = is_capturing(stream);
    return enqueue(
        stream,
        (task){.run = set_alive, .destination = item->start, .bytes = bytes, .allocates = true});
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return end(allocate_in(hStream, (CUmemoryPool)&test_driver, bytesize, dptr));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    resource_of(pool, POOL, __func__);
    return end(allocate_in(hStream, pool, bytesize, dptr));
}

static void run_free(const task *self)
{
    resource_free(resource_of(self->destination, DEVICE_MEMORY, __func__));
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT | TIDIES);
    /* A capture can free only a graph's allocation. */
    if (is_capturing(hStream) && !resource_of((void *)dptr, DEVICE_MEMORY, __func__)->unborn)
        return end(CUDA_ERROR_INVALID_VALUE);
    return end(enqueue(hStream, (task){.run = is_capturing(hStream) ? set_alive : run_free,
                                       .destination = (void *)dptr}));
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    (void)poolProps;
    BEGIN(SPOILS_CAPTURE);
    if (test_driver.lacks_pools)
        return end(CUDA_ERROR_NOT_SUPPORTED);
    resource *item = resource_new(POOL, NULL, 1);
    item->context = NULL;
    *pool = (CUmemoryPool)item->start;
    return end(CUDA_SUCCESS);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    (void)attr, (void)value;
    BEGIN(0);
    resource_of(pool, POOL, __func__);
    return end(CUDA_SUCCESS);
}

/* These pools keep nothing. */
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    (void)attr;
    BEGIN(0);
    resource_of(pool, POOL, __func__);
    *(cuuint64_t *)value = 0;
    return end(CUDA_SUCCESS);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    BEGIN(SPOILS_CAPTURE | TIDIES);
    resource_free(resource_of(pool, POOL, __func__));
    return end(CUDA_SUCCESS);
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    BEGIN(NEEDS_CONTEXT);
    *total = test_driver.device_limit;
    *free = *total > test_driver.device_bytes ? *total - test_driver.device_bytes : 0;
    return end(CUDA_SUCCESS);
}

static void run_copy(const task *self)
{
    if (resource_at(self->destination))
        check_copy(self->destination, self->bytes, "a copy's destination");
    if (resource_at(self->source))
        check_copy(self->source, self->bytes, "a copy's source");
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
