/* The cuda back end's device: a context, with the library's kernels loaded into it. */
#ifndef VT_CUDA_DEVICE_H
#define VT_CUDA_DEVICE_H

#include "lib/device/cuda/driver.h"
#include "lib/device/ledger.h"

struct vt_cuda_device {
    struct vt_device base;
    struct vt_driver driver;
    CUdevice gpu;
    CUcontext context;
    unsigned long long context_id;
    bool by_number; /* so it enters whichever context is current */
    CUstream default_stream;
    /* An allocation that dies with the context, whose own handle is then unsafe to ask. */
    CUdeviceptr witness;
    unsigned long long witness_id;
    CUmemoryPool pool;       /* NULL if the device has no memory pools */
    struct vt_ledger pooled; /* what is out of the pool */
    CUmodule kernels;
    CUfunction fixup;
    CUfunction fixup_lone;
    CUfunction fixup_arena;
    CUfunction fixup_image;
    CUfunction move;
    CUfunction sum_pages;
    CUmodule user_link; /* NULL if the module's callback named no kernel */
};

extern const struct vt_backend vt_cuda_backend;

static inline struct vt_cuda_device *vt_cuda(struct vt_device *device)
{
    return (struct vt_cuda_device *)device;
}

static inline CUstream vt_cuda_stream(struct vt_device *device, vtfix_stream stream)
{
    return stream ? stream : vt_cuda(device)->default_stream;
}

#define VT_CUDA(device, name, ...) VT_DRIVER(&vt_cuda(device)->driver, name, __VA_ARGS__)

void vt_cuda_close(struct vt_device *device, bool inherited);
vtfix_status vt_cuda_enter(struct vt_device *device, bool insist, struct vt_scope *scope);
void vt_cuda_leave(struct vt_device *device, const struct vt_scope *scope);
vtfix_status vt_cuda_locate(struct vt_device *device, const void *address,
                            struct vt_allocation *allocation);
vtfix_status vt_cuda_locate_captured(struct vt_device *device, const void *address,
                                     vtfix_stream stream, struct vt_allocation *allocation);

#endif
