#include "lib/profile.h"

#include <nvtx3/nvToolsExt.h>

void vt_range_begin(const char *name)
{
    nvtxRangePushA(name);
}

void vt_range_end(void)
{
    nvtxRangePop();
}
