#include "lib/device/cuda/device.h"

#include <stdlib.h>

static _Alignas(8) const unsigned char fatbin[] = {
#include "kernels/fixup.inc"
};

/* How much freed device memory a registry keeps for the next frame. */
#define POOL_KEEPS_BYTES ((cuuint64_t)256 << 20)

static CUresult ask_witness(const struct vt_cuda_device *cuda, unsigned long long *id)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *answer = id;
    return cuda->driver.PointerGetAttributes(1, &attribute, &answer, cuda->witness);
}

static vtfix_status check_alive(const struct vt_cuda_device *cuda, bool current)
{
    /* A reset keeps the context's handle and changes its id, so compare ids. */
    unsigned long long id = 0;
    const CUresult result =
        current ? cuda->driver.CtxGetId(cuda->context, &id) : ask_witness(cuda, &id);
    if (result == CUDA_SUCCESS && id == (current ? cuda->context_id : cuda->witness_id))
        return VTFIX_OK;
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
        result != CUDA_ERROR_INVALID_CONTEXT)
        return vt_driver_status(&cuda->driver, current ? "cuCtxGetId" : "cuPointerGetAttributes",
                                result);
    return VT_FAIL(VTFIX_ERROR_CONTEXT,
                   "the registry's CUDA context was reset or destroyed, and its device addresses "
                   "went with it; close the registry and open another");
}

static vtfix_status open_scope(struct vt_device *device, bool is_current, struct vt_scope *scope)
{
    /* Our own allocations and streams are no part of any capture, so none may forbid them. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    VT_TRY(VT_CUDA(device, ThreadExchangeStreamCaptureMode, &mode));
    *scope = (struct vt_scope){.pushed = false, .capture_mode = (int)mode};
    if (is_current)
        return VTFIX_OK;
    const vtfix_status status = VT_CUDA(device, CtxPushCurrent, vt_cuda(device)->context);
    if (status)
        vt_cuda_leave(device, scope);
    scope->pushed = !status;
    return status;
}

vtfix_status vt_cuda_enter(struct vt_device *device, bool insist, struct vt_scope *scope)
{
    const struct vt_cuda_device *cuda = vt_cuda(device);
    CUcontext current = NULL;
    VT_TRY(VT_CUDA(device, CtxGetCurrent, &current));
    VT_TRY(check_alive(cuda, current == cuda->context));
    if (current && current != cuda->context && !insist && !cuda->by_number)
        return VT_FAIL(VTFIX_ERROR_CONTEXT,
                       "another CUDA context is current than the one that the registry was opened "
                       "in, on %s; make that one current, or open a registry for each",
                       device->name);
    return open_scope(device, current == cuda->context, scope);
}

void vt_cuda_leave(struct vt_device *device, const struct vt_scope *scope)
{
    const struct vt_driver *driver = &vt_cuda(device)->driver;
    CUstreamCaptureMode mode = (CUstreamCaptureMode)scope->capture_mode;
    CUcontext popped = NULL;
    driver->ThreadExchangeStreamCaptureMode(&mode);
    if (scope->pushed)
        driver->CtxPopCurrent(&popped);
}

/* A primary context is never released, as with the runtime, so that the program's memory
 * outlives the registry. */
static vtfix_status take_primary_context(struct vt_device *device, int number)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    int count = 0;
    CUdevice gpu = 0;
    VT_TRY(VT_CUDA(device, DeviceGetCount, &count));
    if (number >= count)
        return VT_FAIL(VTFIX_ERROR_NO_DEVICE,
                       "there is no GPU number %d: CUDA sees %d, and counts from 0", number, count);
    VT_TRY(VT_CUDA(device, DeviceGet, &gpu, number));
    VT_TRY(VT_CUDA(device, DevicePrimaryCtxRetain, &cuda->context, gpu));
    return VT_CUDA(device, CtxGetId, cuda->context, &cuda->context_id);
}

static vtfix_status take_current_context(struct vt_device *device)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    CUcontext current = NULL;
    VT_TRY(VT_CUDA(device, CtxGetCurrent, &current));
    cuda->context = current;
    if (current) {
        const CUresult result = cuda->driver.CtxGetId(current, &cuda->context_id);
        if (result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT)
            return vt_driver_status(&cuda->driver, "cuCtxGetId", result);
    }
    /* A primary context that was reset stays current, and comes back when it is retained. */
    for (int ordinal = 0;; ordinal++) {
        CUdevice gpu = 0;
        const vtfix_status status = VT_CUDA(device, DeviceGet, &gpu, ordinal);
        if (status && ordinal)
            return VT_FAIL(VTFIX_ERROR_CONTEXT, "the current CUDA context has been destroyed");
        VT_TRY(status);
        VT_TRY(VT_CUDA(device, DevicePrimaryCtxRetain, &cuda->context, gpu));
        if (!current || cuda->context == current)
            return VT_CUDA(device, CtxGetId, cuda->context, &cuda->context_id);
        cuda->driver.DevicePrimaryCtxRelease(gpu);
    }
}

static vtfix_status make_pool(struct vt_device *device, CUdevice gpu)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    int supported = 0;
    VT_TRY(VT_CUDA(device, DeviceGetAttribute, &supported,
                   CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, gpu));
    if (!supported)
        return VTFIX_OK;
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu}};
    cuuint64_t keep = POOL_KEEPS_BYTES;
    /* Otherwise a stream may be made to wait for another, to reuse what that one will free. */
    int may_wait = 0;
    VT_TRY(VT_CUDA(device, MemPoolCreate, &cuda->pool, &properties));
    VT_TRY(
        VT_CUDA(device, MemPoolSetAttribute, cuda->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
    return VT_CUDA(device, MemPoolSetAttribute, cuda->pool,
                   CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &may_wait);
}

static vtfix_status load(struct vt_device *device)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    int shares_managed = 0;
    VT_TRY(VT_CUDA(device, CtxGetDevice, &cuda->gpu));
    VT_TRY(VT_CUDA(device, DeviceGetName, device->name, sizeof device->name, cuda->gpu));
    VT_TRY(VT_CUDA(device, DeviceGetAttribute, &shares_managed,
                   CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, cuda->gpu));
    device->locks_managed = !shares_managed;
    VT_TRY(VT_CUDA(device, MemAlloc, &cuda->witness, 1));
    VT_TRY(vt_driver_status(&cuda->driver, "cuPointerGetAttributes",
                            ask_witness(cuda, &cuda->witness_id)));
    VT_TRY(make_pool(device, cuda->gpu));
    VT_TRY(VT_CUDA(device, ModuleLoadData, &cuda->kernels, fatbin));
    VT_TRY(VT_CUDA(device, ModuleGetFunction, &cuda->fixup, cuda->kernels, "vtfix_fixup"));
    VT_TRY(
        VT_CUDA(device, ModuleGetFunction, &cuda->fixup_lone, cuda->kernels, "vtfix_fixup_lone"));
    VT_TRY(
        VT_CUDA(device, ModuleGetFunction, &cuda->fixup_arena, cuda->kernels, "vtfix_fixup_arena"));
    VT_TRY(
        VT_CUDA(device, ModuleGetFunction, &cuda->fixup_image, cuda->kernels, "vtfix_fixup_image"));
    VT_TRY(VT_CUDA(device, ModuleGetFunction, &cuda->sum_pages, cuda->kernels, "vtfix_sum_pages"));
    return VT_CUDA(device, ModuleGetFunction, &cuda->move, cuda->kernels, "vtfix_move");
}

static void unload(const struct vt_cuda_device *cuda)
{
    if (cuda->kernels)
        cuda->driver.ModuleUnload(cuda->kernels);
    if (cuda->witness)
        cuda->driver.MemFree(cuda->witness);
}

/* A pool belongs to the device, and outlives the context. */
static void destroy_pool(const struct vt_cuda_device *cuda)
{
    if (cuda->pool)
        cuda->driver.MemPoolDestroy(cuda->pool);
}

static vtfix_status start(struct vt_device *device, int number)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    VT_TRY(vt_driver_load(&cuda->driver));
    VT_TRY(cuda->by_number ? take_primary_context(device, number) : take_current_context(device));
    struct vt_scope scope;
    VT_TRY(open_scope(device, false, &scope));
    const vtfix_status status = load(device);
    if (status) {
        unload(cuda);
        destroy_pool(cuda);
    }
    vt_cuda_leave(device, &scope);
    return status;
}

vtfix_status vt_cuda_open(struct vt_device **device, int number, bool per_thread)
{
    struct vt_cuda_device *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return VT_FAIL_MEMORY();
    cuda->base.backend = &vt_cuda_backend;
    cuda->by_number = number >= 0;
    cuda->default_stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    const vtfix_status status = start(&cuda->base, number);
    if (status)
        free(cuda);
    else
        *device = &cuda->base;
    return status;
}

/* Memory from a pool survives its context, but only a live context can free it. */
static void free_leftovers(struct vt_cuda_device *cuda, bool inherited)
{
    const struct vt_driver *driver = &cuda->driver;
    CUcontext context = NULL;
    if (!vt_ledger_find(&cuda->pooled, NULL, SIZE_MAX).kind)
        return;
    const bool retained =
        !inherited && driver->DevicePrimaryCtxRetain(&context, cuda->gpu) == CUDA_SUCCESS;
    const bool pushed = retained && driver->CtxPushCurrent(context) == CUDA_SUCCESS;
    for (uintptr_t start = 0; (start = vt_ledger_take(&cuda->pooled, NULL, SIZE_MAX).start);)
        if (pushed)
            driver->MemFree(start);
    if (pushed)
        driver->CtxPopCurrent(&context);
    if (retained)
        driver->DevicePrimaryCtxRelease(cuda->gpu);
}

void vt_cuda_close(struct vt_device *device, bool inherited)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    struct vt_scope scope;
    const bool entered = !inherited && vt_enter_quietly(device, &scope);
    /* Without its context there is no scope, but destroying the pool must still spare captures. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    const bool relaxed = !inherited && !entered &&
                         cuda->driver.ThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    if (entered)
        unload(cuda);
    free_leftovers(cuda, inherited);
    if (!inherited)
        destroy_pool(cuda);
    if (entered)
        vt_cuda_leave(device, &scope);
    if (relaxed)
        cuda->driver.ThreadExchangeStreamCaptureMode(&mode);
    free(device);
}
