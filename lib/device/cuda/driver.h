/* The CUDA driver, found at run time so that the library links to libc alone. */
#ifndef VT_CUDA_DRIVER_H
#define VT_CUDA_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

#include "lib/base/error.h"

/* Each call is pinned to a version, since newer drivers change some under the same name. */
#define VT_DRIVER_CALLS(CALL)                                                                      \
    CALL(GetErrorName, 6000)                                                                       \
    CALL(GetErrorString, 6000)                                                                     \
    CALL(Init, 2000)                                                                               \
    CALL(DeviceGet, 2000)                                                                          \
    CALL(DeviceGetCount, 2000)                                                                     \
    CALL(DeviceGetName, 2000)                                                                      \
    CALL(DeviceGetAttribute, 2000)                                                                 \
    CALL(DevicePrimaryCtxRetain, 7000)                                                             \
    CALL(DevicePrimaryCtxRelease, 11000)                                                           \
    CALL(CtxGetCurrent, 4000)                                                                      \
    CALL(CtxGetDevice, 2000)                                                                       \
    CALL(CtxGetId, 12000)                                                                          \
    CALL(CtxPushCurrent, 4000)                                                                     \
    CALL(CtxPopCurrent, 4000)                                                                      \
    CALL(ThreadExchangeStreamCaptureMode, 10010)                                                   \
    CALL(ModuleLoadData, 2000)                                                                     \
    CALL(ModuleUnload, 2000)                                                                       \
    CALL(ModuleGetFunction, 2000)                                                                  \
    CALL(FuncGetModule, 11000)                                                                     \
    CALL(KernelGetFunction, 12000)                                                                 \
    CALL(LaunchKernel, 4000)                                                                       \
    CALL(MemAlloc, 3020)                                                                           \
    CALL(MemAllocManaged, 6000)                                                                    \
    CALL(MemFree, 3020)                                                                            \
    CALL(MemPoolCreate, 11020)                                                                     \
    CALL(MemPoolSetAttribute, 11020)                                                               \
    CALL(MemPoolGetAttribute, 11020)                                                               \
    CALL(MemPoolDestroy, 11020)                                                                    \
    CALL(MemAllocFromPoolAsync, 11020)                                                             \
    CALL(MemFreeAsync, 11020)                                                                      \
    CALL(MemHostAlloc, 2020)                                                                       \
    CALL(MemFreeHost, 2000)                                                                        \
    CALL(MemHostRegister, 6050)                                                                    \
    CALL(MemHostUnregister, 4000)                                                                  \
    CALL(MemGetInfo, 3020)                                                                         \
    CALL(PointerGetAttributes, 7000)                                                               \
    CALL(StreamCreate, 2000)                                                                       \
    CALL(StreamDestroy, 4000)                                                                      \
    CALL(StreamSynchronize, 2000)                                                                  \
    CALL(StreamWaitEvent, 3020)                                                                    \
    CALL(StreamIsCapturing, 10000)                                                                 \
    CALL(StreamGetCaptureInfo, 11030)                                                              \
    CALL(EventCreate, 2000)                                                                        \
    CALL(EventDestroy, 4000)                                                                       \
    CALL(EventRecord, 2000)                                                                        \
    CALL(EventQuery, 2000)                                                                         \
    CALL(EventSynchronize, 2000)                                                                   \
    CALL(GraphGetNodes, 10000)                                                                     \
    CALL(GraphNodeGetType, 10000)                                                                  \
    CALL(GraphMemAllocNodeGetParams, 11040)                                                        \
    CALL(MemcpyAsync, 4000)                                                                        \
    CALL(MemsetD8Async, 3020)

/* The members drop the "cu", because cuda.h defines many of those names as macros. */
#define VT_DRIVER_MEMBER(name, version) PFN_cu##name##_v##version name;
struct vt_driver {
    VT_DRIVER_CALLS(VT_DRIVER_MEMBER)
};

/* Loads and starts the driver. */
vtfix_status vt_driver_load(struct vt_driver *driver);

/* The status for a driver call's result, with a message if it failed. */
vtfix_status vt_driver_status(const struct vt_driver *driver, const char *call, CUresult result);

#define VT_DRIVER(driver, name, ...)                                                               \
    vt_driver_status(driver, "cu" #name, (driver)->name(__VA_ARGS__))

#endif
