/* Devices and contexts. */
#include "driver.h"

#include <stdio.h>

enum {
    MOST_DEVICES = 2,
    MOST_CONTEXTS = 16,
    STACK_DEPTH = 8
};

struct CUctx_st {
    unsigned long long id; /* 0 when it is not alive */
    CUdevice device;
};

/* The first are the devices' primary contexts. */
static struct CUctx_st contexts[MOST_CONTEXTS];
static size_t context_count = MOST_DEVICES;
static unsigned long long last_id;

static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local size_t depth;

CUcontext current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUdevice current_device(void)
{
    return depth ? current_context()->device : 0;
}

CUresult check_context(void)
{
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    return current_context()->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* A real driver has freed such a handle. */
static void check_handle(CUcontext context, const char *call)
{
    if (!context->id && context >= contexts + MOST_DEVICES && context != current_context())
        complain("%s is given a context that was destroyed", call);
}

static void push(CUcontext context)
{
    if (depth == STACK_DEPTH)
        complain("contexts are pushed and never popped");
    stack[depth++] = context;
}

static void destroy(CUcontext context)
{
    finish_all_streams();
    resources_free(context);
    context->id = 0;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    BEGIN(0);
    *device = ordinal;
    return end(ordinal < test_driver.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuDeviceGetCount(int *count)
{
    BEGIN(0);
    *count = test_driver.devices;
    return end(CUDA_SUCCESS);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    BEGIN(0);
    snprintf(name, (size_t)len, "test device %d", dev);
    return end(CUDA_SUCCESS);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    (void)dev;
    BEGIN(0);
    if (attrib == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
        *pi = !test_driver.lacks_pools;
    else if (attrib == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)
        *pi = !test_driver.locks_managed;
    else
        complain("device attribute %d is not simulated", (int)attrib);
    return end(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    BEGIN(0);
    *pctx = &contexts[dev];
    if (!contexts[dev].id)
        contexts[dev] = (struct CUctx_st){++last_id, dev};
    return end(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    (void)dev;
    BEGIN(TIDIES);
    return end(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    BEGIN(0);
    destroy(&contexts[dev]);
    return end(CUDA_SUCCESS);
}

/* Newer headers declare only later versions. */
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev)
{
    (void)flags;
    BEGIN(0);
    if (context_count == MOST_CONTEXTS)
        complain("too many contexts");
    *pctx = &contexts[context_count++];
    **pctx = (struct CUctx_st){++last_id, dev};
    push(*pctx);
    return end(CUDA_SUCCESS);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    BEGIN(0);
    destroy(ctx);
    depth -= ctx == current_context();
    return end(CUDA_SUCCESS);
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    BEGIN(0);
    *pctx = current_context();
    return end(CUDA_SUCCESS);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    BEGIN(0);
    depth -= depth != 0;
    if (ctx)
        push(ctx);
    return end(CUDA_SUCCESS);
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    BEGIN(0);
    check_handle(ctx, __func__);
    push(ctx);
    return end(CUDA_SUCCESS);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    BEGIN(TIDIES);
    if (!depth)
        complain("there is no context to pop");
    *pctx = stack[--depth];
    return end(CUDA_SUCCESS);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    BEGIN(NEEDS_CONTEXT);
    *device = current_context()->device;
    return end(CUDA_SUCCESS);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    BEGIN(0);
    check_handle(ctx, __func__);
    *ctxId = ctx->id;
    return end(ctx->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED);
}
