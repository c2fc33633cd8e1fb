/* For tests that use the driver API as a program would. They open the driver at run time, so that
 * they build, and skip, where there is none. */
#ifndef T_DRIVER_CALLS_H
#define T_DRIVER_CALLS_H

#include "t/support/support.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#define DRIVER(name, version) ((PFN_##name##_v##version)driver_function(#name))
#define DRIVER_V2(name, version) ((PFN_##name##_v##version)driver_function(#name "_v2"))
#define DRIVER_MUST(call) driver_must(call, #call)

static inline void *driver_function(const char *name)
{
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    if (!function)
        tap_bail("the driver has no %s", name);
    return function;
}

static inline void driver_must(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        tap_bail("%s gave CUDA error %d", call, (int)result);
}

/* Makes a context current on the first GPU; or skips `test`, and returns NULL. */
static inline CUcontext driver_context_new(const char *test)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    if (!dlopen("libcuda.so.1", RTLD_NOW)) {
        test_no_gpu(test, dlerror());
    } else if (DRIVER(cuInit, 2000)(0) != CUDA_SUCCESS) {
        test_no_gpu(test, "cuInit failed");
    } else {
        DRIVER_MUST(DRIVER(cuDeviceGet, 2000)(&device, 0));
        DRIVER_MUST(DRIVER_V2(cuCtxCreate, 3020)(&context, 0, device));
    }
    return context;
}

static inline void driver_context_free(CUcontext context)
{
    DRIVER_MUST(DRIVER_V2(cuCtxDestroy, 4000)(context));
}

#endif
