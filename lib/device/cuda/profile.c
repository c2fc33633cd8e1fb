#include "lib/device/profile.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void start_nvtx(void)
{
    nvtxInitialize(NULL);
}

void vt_range_begin(const char *name)
{
    /* Left to itself, NVTX rewrites its function pointers while other threads read them. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_nvtx);
    nvtxRangePushA(name);
}

void vt_range_end(void)
{
    nvtxRangePop();
}
