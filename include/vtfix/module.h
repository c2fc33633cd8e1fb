/* A module: a program's tables and functions, and the way to their device addresses.
 * VTFIX_MODULE fills these structs in; the rules of type.h hold for doing so by hand. */
#ifndef VTFIX_MODULE_H
#define VTFIX_MODULE_H

#include <vtfix/type.h>

/* A CUstream or cudaStream_t. NULL is the default stream. The cpu back end ignores it. */
typedef struct CUstream_st *vtfix_stream;

/* A CUfunction or cudaFunction_t. */
typedef struct CUfunc_st *vtfix_kernel;

typedef enum vtfix_entry_kind {
    VTFIX_ENTRY_TABLE = 1,
    VTFIX_ENTRY_FUNCTION = 2
} vtfix_entry_kind;

/* As a dispatch_offset: the first dispatch pointer that the type declares. */
#define VTFIX_FIRST_DISPATCH SIZE_MAX

typedef struct vtfix_entry {
    size_t struct_size;
    const char *name;
    vtfix_entry_kind kind;
    const void *host; /* NULL if it is learned later, from `identify` or an example */
    const void *twin; /* what the cpu back end takes for the device address */
    /* The type that a table stands for, or NULL; and which of its dispatch pointers holds it. */
    const vtfix_type *type;
    size_t dispatch_offset;
    const void *twin_rtti_; /* for the C++ layer: what the cpu back end writes before the twin */
} vtfix_entry;

/* What a module's `initialize` is given, and gives back. */
typedef struct vtfix_launch {
    /* One for each entry, to be filled with its device address. Host and device can both write
     * here; the library waits for `stream` before it reads. */
    const void **addresses;
    vtfix_stream stream;
    vtfix_kernel kernel; /* out: any kernel of the module's device link, for vtfix_check_kernel */
    char message[512];   /* out: the cause of a failure */
} vtfix_launch;

typedef struct vtfix_module vtfix_module;
struct vtfix_module {
    size_t struct_size;
    const char *name;
    const vtfix_entry *entries;
    size_t entry_count;
    /* Launches the initialization kernel, with the registry's context current.
     * NULL in a module that has no device code. If it returns VTFIX_ERROR_NO_DEVICE or
     * VTFIX_ERROR_OLD_DRIVER, VTFIX_BACKEND_ANY takes the cpu back end. */
    vtfix_status (*initialize)(const vtfix_module *module, vtfix_launch *launch);
    /* Optional. Asked about a host dispatch pointer that the registry does not know, which may be
     * any value at all. Returns the index of its entry, or SIZE_MAX, and may then write into
     * `reason` what it is and how to mend that. Several threads may call it at once. */
    size_t (*identify)(const vtfix_module *module, const void *table, char *reason,
                       size_t reason_size);
    void *context; /* for the callbacks' own use */
};

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
/* The status for a failure of the CUDA runtime. VTFIX_BACKEND_ANY falls back on the first two. */
VTFIX_INLINE_ vtfix_status vtfix_runtime_status_(cudaError_t error)
{
    switch (error) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
        return VTFIX_ERROR_OLD_DRIVER;
    case cudaErrorDevicesUnavailable:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
        return VTFIX_ERROR_NO_DEVICE;
    case cudaErrorMemoryAllocation:
        return VTFIX_ERROR_MEMORY;
    default:
        return VTFIX_ERROR_CUDA;
    }
}
#endif

#endif
