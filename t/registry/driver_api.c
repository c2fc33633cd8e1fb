/* A program with no CUDA runtime and no nvcc host object. It makes its own context, loads its own
 * device code, and gives the module its own launch callback. */
#include "t/registry/driver_api_module.cu" /* NOLINT(bugprone-suspicious-include): one source, both sides */
#include "t/support/driver_calls.h"

enum {
    COUNT = 200
};

static _Alignas(8) const unsigned char fatbin[] = {
#include "t/registry/driver_api_module.inc"
};

struct device_code {
    CUmodule module;
    const char *kernel_name;
    int launches;
};

static CUresult launch_kernel(CUfunction kernel, unsigned threads, CUstream stream,
                              void **arguments)
{
    return DRIVER(cuLaunchKernel, 4000)(kernel, 1, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

static vtfix_status initialize(const vtfix_module *module, vtfix_launch *launch)
{
    struct device_code *code = module->context;
    code->launches++;
    CUresult result =
        DRIVER(cuModuleGetFunction, 2000)(&launch->kernel, code->module, code->kernel_name);
    if (result == CUDA_SUCCESS)
        result = launch_kernel(launch->kernel, 32, launch->stream, (void *[]){&launch->addresses});
    if (result == CUDA_SUCCESS)
        return VTFIX_OK;
    snprintf(launch->message, sizeof launch->message, "cannot launch %s", code->kernel_name);
    return VTFIX_ERROR_CUDA;
}

static vtfix_module module_of(struct device_code *code)
{
    vtfix_module module = steps;
    module.initialize = initialize;
    module.context = code;
    return module;
}

static void evaluate_on_gpu(vtfix_registry *registry, CUmodule module, int *results, void *objects)
{
    CUfunction kernel;
    DRIVER_MUST(DRIVER(cuModuleGetFunction, 2000)(&kernel, module, "evaluate_all"));
    MUST(vtfix_check_kernel(registry, kernel));
    void *device_results = test_alloc(registry, VTFIX_MEMORY_DEVICE, COUNT * sizeof *results);
    DRIVER_MUST(launch_kernel(kernel, COUNT, NULL, (void *[]){&device_results, &objects}));
    MUST(vtfix_copy(registry, results, device_results, COUNT * sizeof *results));
    MUST(vtfix_free(registry, device_results));
}

static void calls_match_the_host(vtfix_backend backend, CUmodule loaded)
{
    struct device_code code = {loaded, "steps_vtfix_kernel", 0};
    const vtfix_module module = module_of(&code);
    vtfix_registry *registry = test_open(&module, backend, 0);
    if (!registry)
        return;
    tap_equal(code.launches, backend == VTFIX_BACKEND_CUDA, "the callback runs once, on cuda only");

    struct step host[COUNT];
    for (int i = 0; i < COUNT; i++)
        host[i] = (struct step){i % 2 ? &add_ops : &multiply_ops, i % 3 ? negate : NULL, i};
    struct step *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof host);
    MUST(vtfix_upload(registry, device, host, vtfix_array(&step_type, COUNT)));

    int results[COUNT];
    if (backend == VTFIX_BACKEND_CUDA)
        evaluate_on_gpu(registry, loaded, results, device);
    else
        for (int i = 0; i < COUNT; i++)
            results[i] = evaluate(&device[i]);

    size_t matches = 0;
    for (int i = 0; i < COUNT; i++)
        matches += results[i] == evaluate(&host[i]);
    tap_equal(matches, COUNT, "calls give the host's results");
    MUST(vtfix_free(registry, device));
    vtfix_close(registry);
}

static void failed_callback_is_reported(CUmodule loaded)
{
    struct device_code code = {loaded, "no_such_kernel", 0};
    const vtfix_module module = module_of(&code);
    vtfix_registry *registry;
    test_fails(vtfix_open(&registry, &module, NULL), VTFIX_ERROR_CUDA,
               "cannot launch no_such_kernel", "the callback's failure reaches the caller");
    vtfix_close(registry);
}

static void test_in_own_context(void)
{
    CUcontext context = driver_context_new("a context of the program's own");
    if (!context)
        return;
    CUmodule loaded;
    DRIVER_MUST(DRIVER(cuModuleLoadData, 2000)(&loaded, fatbin));
    calls_match_the_host(VTFIX_BACKEND_CUDA, loaded);
    failed_callback_is_reported(loaded);
    driver_context_free(context);
}

int main(void)
{
    tap_prefix("cpu: ");
    calls_match_the_host(VTFIX_BACKEND_CPU, NULL);

    tap_prefix("cuda: ");
    test_in_own_context();
    return tap_done();
}
