#include "t/support/gpu.h"

#include "t/support/tap.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

enum {
    STREAM_NON_BLOCKING = 1,
    CAPTURE_MODE_GLOBAL = 0,
    POINTER_ATTRIBUTE_MEMORY_TYPE = 2
};

void *gpu_symbol(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *symbol = driver ? dlsym(driver, name) : NULL;
    if (!symbol)
        tap_bail("%s", dlerror());
    return symbol;
}

static void must(int result, const char *name)
{
    if (result != 0)
        tap_bail("%s gave CUDA error %d", name, result);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` is a parameter list */
#define DRIVER(name, parameters) (__extension__(int(*) parameters) gpu_symbol(#name))
#define CALL(name, parameters, ...) must(DRIVER(name, parameters)(__VA_ARGS__), #name)
/* NOLINTEND(bugprone-macro-parentheses) */

driver_control *gpu_simulator(void)
{
    return gpu_symbol("test_driver");
}

gpu_context gpu_current_context(void)
{
    gpu_context context = NULL;
    CALL(cuCtxGetCurrent, (gpu_context *), &context);
    return context;
}

void gpu_set_context(gpu_context context)
{
    CALL(cuCtxSetCurrent, (gpu_context), context);
}

gpu_context gpu_primary_context(int device)
{
    gpu_context context = NULL;
    CALL(cuDevicePrimaryCtxRetain, (gpu_context *, int), &context, device);
    gpu_set_context(context);
    return context;
}

gpu_context gpu_context_new(void)
{
    gpu_context context = NULL;
    CALL(cuCtxCreate_v2, (gpu_context *, unsigned, int), &context, 0, 0);
    return context;
}

void gpu_context_free(gpu_context context)
{
    CALL(cuCtxDestroy_v2, (gpu_context), context);
}

void gpu_reset_primary_context(void)
{
    CALL(cuDevicePrimaryCtxReset_v2, (int), 0);
}

vtfix_stream gpu_stream_new(void)
{
    vtfix_stream stream = NULL;
    CALL(cuStreamCreate, (vtfix_stream *, unsigned), &stream, STREAM_NON_BLOCKING);
    return stream;
}

void gpu_stream_free(vtfix_stream stream)
{
    CALL(cuStreamDestroy_v2, (vtfix_stream), stream);
}

void gpu_capture_begin(vtfix_stream stream)
{
    CALL(cuStreamBeginCapture_v2, (vtfix_stream, int), stream, CAPTURE_MODE_GLOBAL);
}

gpu_graph gpu_capture_end(vtfix_stream stream)
{
    struct CUgraph_st *captured = NULL;
    gpu_graph graph = NULL;
    CALL(cuStreamEndCapture, (vtfix_stream, struct CUgraph_st **), stream, &captured);
    CALL(cuGraphInstantiateWithFlags, (gpu_graph *, struct CUgraph_st *, unsigned long long),
         &graph, captured, 0);
    CALL(cuGraphDestroy, (struct CUgraph_st *), captured);
    return graph;
}

void gpu_graph_replay(gpu_graph graph, vtfix_stream stream)
{
    CALL(cuGraphLaunch, (gpu_graph, vtfix_stream), graph, stream);
    CALL(cuStreamSynchronize, (vtfix_stream), stream);
}

void gpu_graph_free(gpu_graph graph)
{
    CALL(cuGraphExecDestroy, (gpu_graph), graph);
}

void *gpu_alloc_async(size_t bytes, vtfix_stream stream)
{
    unsigned long long memory = 0;
    CALL(cuMemAllocAsync, (unsigned long long *, size_t, vtfix_stream), &memory, bytes, stream);
    return (void *)(uintptr_t)memory;
}

void gpu_free_async(void *memory, vtfix_stream stream)
{
    CALL(cuMemFreeAsync, (unsigned long long, vtfix_stream), (uintptr_t)memory, stream);
}

void gpu_copy_async(void *destination, const void *source, size_t bytes, vtfix_stream stream)
{
    CALL(cuMemcpyAsync, (unsigned long long, unsigned long long, size_t, vtfix_stream),
         (uintptr_t)destination, (uintptr_t)source, bytes, stream);
}

void gpu_call_async(void (*function)(void *), void *argument, vtfix_stream stream)
{
    CALL(cuLaunchHostFunc, (vtfix_stream, void (*)(void *), void *), stream, function, argument);
}

static void wait_at_gate(void *argument)
{
    gpu_gate *gate = argument;
    const struct timespec deadline = {.tv_sec = time(NULL) + 10};
    gate->gave_up = sem_timedwait(&gate->opened, &deadline) != 0;
}

void gpu_gate_close(gpu_gate *gate, vtfix_stream stream)
{
    sem_init(&gate->opened, 0, 0);
    gpu_call_async(wait_at_gate, gate, stream);
}

bool gpu_gate_open(gpu_gate *gate, vtfix_registry *registry, vtfix_stream stream)
{
    sem_post(&gate->opened);
    MUST(vtfix_wait(registry, stream));
    sem_destroy(&gate->opened);
    return !gate->gave_up;
}

bool gpu_is_allocated(const void *address)
{
    unsigned type = 0;
    return DRIVER(cuPointerGetAttribute, (void *, int, unsigned long long))(
               &type, POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)address) == 0;
}
