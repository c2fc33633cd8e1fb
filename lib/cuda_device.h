/* The cuda back end's device: a context, with the library's kernels loaded into it. */
#ifndef VT_CUDA_DEVICE_H
#define VT_CUDA_DEVICE_H

#include "lib/backend.h"
#include "lib/cuda_driver.h"

struct vt_cuda_device {
    struct vt_device base;
    struct vt_driver driver;
    CUcontext context;
    unsigned long long context_id;
    /* An allocation that dies with the context, whose own handle is then unsafe to ask. */
    CUdeviceptr witness;
    unsigned long long witness_id;
    CUmodule kernels;
    CUfunction fixup;
    CUfunction fixup_lone;
    CUfunction move;
    CUmodule user_link; /* NULL if the module's callback named no kernel */
};

extern const struct vt_backend vt_cuda_backend;

static inline struct vt_cuda_device *vt_cuda(struct vt_device *device)
{
    return (struct vt_cuda_device *)device;
}

#define VT_CUDA(device, name, ...) VT_DRIVER(&vt_cuda(device)->driver, name, __VA_ARGS__)

void vt_cuda_close(struct vt_device *device, bool inherited);
vtfix_status vt_cuda_enter(struct vt_device *device, bool insist, struct vt_scope *scope);
void vt_cuda_leave(struct vt_device *device, const struct vt_scope *scope);

#endif
