#include "lib/cuda_device.h"

#include <stdlib.h>

static _Alignas(8) const unsigned char fatbin[] = {
#include "kernels/fixup.inc"
};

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

vtfix_status vt_cuda_enter(struct vt_device *device, bool insist, struct vt_scope *scope)
{
    const struct vt_cuda_device *cuda = vt_cuda(device);
    CUcontext current = NULL;
    VT_TRY(VT_CUDA(device, CtxGetCurrent, &current));
    VT_TRY(check_alive(cuda, current == cuda->context));
    if (current && current != cuda->context && !insist)
        return VT_FAIL(VTFIX_ERROR_CONTEXT,
                       "another CUDA context is current than the one that the registry was opened "
                       "in, on %s; make that one current, or open a registry for each",
                       device->name);

    /* Our own allocations and streams are no part of any capture, so none may forbid them. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    VT_TRY(VT_CUDA(device, ThreadExchangeStreamCaptureMode, &mode));
    *scope = (struct vt_scope){.pushed = false, .capture_mode = (int)mode};
    if (current == cuda->context)
        return VTFIX_OK;
    const vtfix_status status = VT_CUDA(device, CtxPushCurrent, cuda->context);
    if (status)
        vt_cuda_leave(device, scope);
    scope->pushed = !status;
    return status;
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
static vtfix_status choose_context(struct vt_device *device)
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

static vtfix_status load(struct vt_device *device)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    CUdevice gpu = 0;
    VT_TRY(VT_CUDA(device, CtxGetDevice, &gpu));
    VT_TRY(VT_CUDA(device, DeviceGetName, device->name, sizeof device->name, gpu));
    VT_TRY(VT_CUDA(device, MemAlloc, &cuda->witness, 1));
    VT_TRY(vt_driver_status(&cuda->driver, "cuPointerGetAttributes",
                            ask_witness(cuda, &cuda->witness_id)));
    VT_TRY(VT_CUDA(device, ModuleLoadData, &cuda->kernels, fatbin));
    VT_TRY(VT_CUDA(device, ModuleGetFunction, &cuda->fixup, cuda->kernels, "vtfix_fixup"));
    VT_TRY(
        VT_CUDA(device, ModuleGetFunction, &cuda->fixup_lone, cuda->kernels, "vtfix_fixup_lone"));
    return VT_CUDA(device, ModuleGetFunction, &cuda->move, cuda->kernels, "vtfix_move");
}

static void unload(const struct vt_cuda_device *cuda)
{
    if (cuda->kernels)
        cuda->driver.ModuleUnload(cuda->kernels);
    if (cuda->witness)
        cuda->driver.MemFree(cuda->witness);
}

static vtfix_status start(struct vt_device *device)
{
    struct vt_cuda_device *cuda = vt_cuda(device);
    VT_TRY(vt_driver_load(&cuda->driver));
    VT_TRY(choose_context(device));
    VT_TRY(VT_CUDA(device, CtxPushCurrent, cuda->context));
    const vtfix_status status = load(device);
    if (status)
        unload(cuda);
    CUcontext popped = NULL;
    cuda->driver.CtxPopCurrent(&popped);
    return status;
}

vtfix_status vt_cuda_open(struct vt_device **device)
{
    struct vt_cuda_device *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return VT_FAIL_MEMORY();
    cuda->base.backend = &vt_cuda_backend;
    const vtfix_status status = start(&cuda->base);
    if (status)
        free(cuda);
    else
        *device = &cuda->base;
    return status;
}

void vt_cuda_close(struct vt_device *device, bool inherited)
{
    struct vt_scope scope;
    if (!inherited && vt_enter_quietly(device, &scope)) {
        unload(vt_cuda(device));
        vt_cuda_leave(device, &scope);
    }
    free(device);
}
