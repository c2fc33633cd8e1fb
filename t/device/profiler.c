/* The smallest NVTX tool. It writes ranges into a string, as "(outer(inner))". */
#include <stdio.h>
#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

char profiler_ranges[1 << 14];

static int note(const char *bracket, const char *name)
{
    const size_t used = strlen(profiler_ranges);
    return snprintf(profiler_ranges + used, sizeof profiler_ranges - used, "%s%s", bracket, name);
}

static int push(const char *name)
{
    return note("(", name);
}

static int pop(void)
{
    return note(")", "");
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size))
        return 0;
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
