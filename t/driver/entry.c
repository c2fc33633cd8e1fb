/* What every call goes through, and how the library finds the calls. */
#include "driver.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/device/cuda/driver.h"

driver_control test_driver = {.version = 12000, .devices = 1, .device_limit = (size_t)2 << 30};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t started_in;
static CUresult late_failure;

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("Bail out! test driver: ");
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    abort();
}

void *must_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        complain("out of memory");
    return memory;
}

static CUresult admit(const char *call, unsigned traits)
{
    if (started_in != getpid() && (started_in || !(traits & STARTS)))
        return CUDA_ERROR_NOT_INITIALIZED;
    test_driver.calls++;
    if (test_driver.countdown > 0 && --test_driver.countdown == 0) {
        test_driver.failed = call;
        test_driver.failed_to_tidy = (traits & TIDIES) == TIDIES;
        if (!(traits & FAILS_LATE))
            return (CUresult)test_driver.failure;
        late_failure = (CUresult)test_driver.failure;
    }
    if (traits & NEEDS_CONTEXT && check_context())
        return check_context();
    return traits & SPOILS_CAPTURE ? spoil_captures() : CUDA_SUCCESS;
}

CUresult begin(const char *call, unsigned traits)
{
    pthread_mutex_lock(&lock);
    const CUresult refusal = admit(call, traits);
    return refusal ? end(refusal) : CUDA_SUCCESS;
}

CUresult end(CUresult result)
{
    if (late_failure)
        result = late_failure;
    late_failure = CUDA_SUCCESS;
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult cuInit(unsigned Flags)
{
    (void)Flags;
    BEGIN(STARTS);
    started_in = getpid();
    return end(test_driver.devices ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE);
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = test_driver.version;
    return test_driver.version < 0 ? CUDA_ERROR_STUB_LIBRARY : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error <= CUDA_ERROR_UNKNOWN ? "CUDA_ERROR_SIMULATED" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error <= CUDA_ERROR_UNKNOWN ? "the test driver says no" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* The conditional has the compiler check each pinned version's type against the definition. */
#define OFFER(name, version)                                                                       \
    {"cu" #name, version, __extension__(void *)(1 ? cu##name : (PFN_cu##name##_v##version)NULL)},

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    const struct {
        const char *name;
        int version;
        void *address;
    } offers[] = {VT_DRIVER_CALLS(OFFER)};
    if (flags != CU_GET_PROC_ADDRESS_LEGACY_STREAM)
        complain("%s is asked for with flags %#llx", symbol, (unsigned long long)flags);
    *pfn = NULL;
    for (size_t i = 0; i < sizeof offers / sizeof *offers; i++)
        if (strcmp(symbol, offers[i].name) == 0 && cudaVersion == offers[i].version &&
            cudaVersion <= test_driver.version &&
            !(test_driver.missing && strcmp(symbol, test_driver.missing) == 0))
            *pfn = offers[i].address;
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
