#include "lib/device/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

enum {
    OLDEST_DRIVER = 12000,
    CALL_REQUIRES_NEWER_DRIVER = 36 /* a CUresult that the headers of 12.0 lack */
};

#define CPU_HINT "; without a GPU, open the registry with VTFIX_BACKEND_CPU or VTFIX_BACKEND_ANY"

static const struct {
    const char *name;
    int version;
    size_t offset;
} calls[] = {
#define DESCRIBE_CALL(name, version) {"cu" #name, version, offsetof(struct vt_driver, name)},
    VT_DRIVER_CALLS(DESCRIBE_CALL)};

vtfix_status vt_driver_status(const struct vt_driver *driver, const char *call, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return VTFIX_OK;
    const char *name = NULL;
    const char *text = NULL;
    driver->GetErrorName(result, &name);
    driver->GetErrorString(result, &text);
    vt_set_message("%s failed with %s (%d): %s", call, name ? name : "an unknown error",
                   (int)result, text ? text : "the driver gives no reason");
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return VTFIX_ERROR_MEMORY;
    case CUDA_ERROR_NO_DEVICE:
        return VT_FAIL(VTFIX_ERROR_NO_DEVICE, "no GPU: %s" CPU_HINT, vtfix_last_error());
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_DEVICE_NOT_LICENSED:
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return VT_FAIL(VTFIX_ERROR_NO_DEVICE, "the GPU cannot be used: %s" CPU_HINT,
                       vtfix_last_error());
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
        return VT_FAIL(
            VTFIX_ERROR_NO_DEVICE,
            "libvtfix has no code for this GPU: %s; configure it with the GPU's KERNEL_ARCH",
            vtfix_last_error());
    case CUDA_ERROR_STUB_LIBRARY:
        return VT_FAIL(VTFIX_ERROR_NO_DRIVER, "no CUDA driver: %s" CPU_HINT, vtfix_last_error());
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    case CALL_REQUIRES_NEWER_DRIVER:
        return VT_FAIL(VTFIX_ERROR_OLD_DRIVER, "%s; update the CUDA driver", vtfix_last_error());
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        return VTFIX_ERROR_CONTEXT;
    case CUDA_ERROR_NOT_INITIALIZED:
        return VT_FAIL(VTFIX_ERROR_FORKED,
                       "%s; a child forked after CUDA has started cannot use CUDA before it calls "
                       "exec",
                       vtfix_last_error());
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_LAUNCH_FAILED:
        return VT_FAIL(VTFIX_ERROR_CUDA,
                       "%s; an earlier kernel crashed. The usual causes: (1) objects that were not "
                       "fixed, or a kernel in another device link: call vtfix_check_objects and "
                       "vtfix_check_kernel before the launch; (2) a pointer member that vtfix does "
                       "not know of: build with vtfix-cc, and run with VTFIX_CHECK=1; (3) "
                       "recursion that overflows the GPU's stack: raise cudaLimitStackSize",
                       vtfix_last_error());
    default:
        return VTFIX_ERROR_CUDA;
    }
}

static vtfix_status missing(const char *name)
{
    return VT_FAIL(VTFIX_ERROR_OLD_DRIVER,
                   "the CUDA driver lacks %s; vtfix needs a driver for CUDA 12.0 or later", name);
}

/* `function` is the address of a function pointer. */
static vtfix_status find_symbol(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address ? VTFIX_OK : missing(name);
}

static vtfix_status check_version(void *library)
{
    PFN_cuDriverGetVersion_v2020 get_version = NULL;
    int version = 0;
    VT_TRY(find_symbol(library, "cuDriverGetVersion", &get_version));
    const CUresult result = get_version(&version);
    if (result != CUDA_SUCCESS)
        return VT_FAIL(VTFIX_ERROR_NO_DRIVER,
                       "no CUDA driver: libcuda.so.1 is a stub, or broken; cuDriverGetVersion "
                       "failed with error %d" CPU_HINT,
                       (int)result);
    if (version < OLDEST_DRIVER)
        return VT_FAIL(VTFIX_ERROR_OLD_DRIVER,
                       "the CUDA driver is too old: it supports CUDA %d.%d, and vtfix needs 12.0",
                       version / 1000, version % 1000 / 10);
    return VTFIX_OK;
}

vtfix_status vt_driver_load(struct vt_driver *driver)
{
    /* Never closed: the driver's own threads outlive any registry. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return VT_FAIL(VTFIX_ERROR_NO_DRIVER, "no CUDA driver: %s" CPU_HINT, dlerror());
    VT_TRY(check_version(library));

    PFN_cuGetProcAddress_v12000 get_address = NULL;
    VT_TRY(find_symbol(library, "cuGetProcAddress_v2", &get_address));
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        void *address = NULL;
        /* An unknown symbol can come back as a success. */
        if (get_address(calls[i].name, &address, calls[i].version,
                        CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL) != CUDA_SUCCESS ||
            !address)
            return missing(calls[i].name);
        memcpy((char *)driver + calls[i].offset, &address, sizeof address);
    }
    return VT_DRIVER(driver, Init, 0);
}
