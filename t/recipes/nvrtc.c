/* The recipe for a module whose device code is compiled at run time. Compiling needs no GPU. */
#include "t/recipes/filters.h"
#include "t/support/driver_calls.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define cuLaunchKernel DRIVER(cuLaunchKernel, 4000)
#define cuModuleGetFunction DRIVER(cuModuleGetFunction, 2000)
#define cuModuleLoadData DRIVER(cuModuleLoadData, 2000)

/* The PTX, for the caller to free; or NULL, with the compiler's messages as notes. */
static char *compile(const char *source, const char *option)
{
    const char *options[] = {"-I" SOURCE_DIR "/include", "-I" SOURCE_DIR "/t/recipes", option};
    nvrtcProgram program = NULL;
    size_t size = 0;
    if (nvrtcCreateProgram(&program, source, "filters.cu", 0, NULL, NULL) != NVRTC_SUCCESS)
        tap_bail("NVRTC cannot make a program");
    const nvrtcResult result = nvrtcCompileProgram(program, LENGTH_OF(options), options);

    nvrtcGetProgramLogSize(program, &size);
    char *text = test_calloc(size + 1, 1);
    nvrtcGetProgramLog(program, text);
    const bool is_clean = result == NVRTC_SUCCESS && !*text;
    if (!is_clean)
        tap_note("%s", text);
    free(text);
    text = NULL;
    if (is_clean) {
        nvrtcGetPTXSize(program, &size);
        text = test_calloc(size, 1);
        nvrtcGetPTX(program, text);
    }
    nvrtcDestroyProgram(&program);
    return text;
}

static vtfix_status initialize(const vtfix_module *module, vtfix_launch *launch)
{
    void *arguments[] = {&launch->addresses};
    CUresult result = cuModuleGetFunction(&launch->kernel, module->context, "filters_vtfix_kernel");
    if (result == CUDA_SUCCESS)
        result =
            cuLaunchKernel(launch->kernel, 1, 1, 1, 32, 1, 1, 0, launch->stream, arguments, NULL);
    if (result == CUDA_SUCCESS)
        return VTFIX_OK;
    snprintf(launch->message, sizeof launch->message, "CUDA error %d", (int)result);
    return VTFIX_ERROR_CUDA;
}

/* Applies filters with gains of 2 and 10 to 3 and 4. */
static void gives(const char *ptx, float first, float second)
{
    CUmodule loaded = NULL;
    vtfix_registry *registry = NULL;
    DRIVER_MUST(cuModuleLoadData(&loaded, ptx));
    vtfix_module module = filters;
    module.initialize = initialize;
    module.context = loaded;
    MUST(vtfix_open(&registry, &module, NULL));

    const struct filter host[] = {{&formula_ops, 2}, {&formula_ops, 10}};
    void *all = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof host);
    float *values = test_alloc(registry, VTFIX_MEMORY_PINNED, 2 * sizeof *values);
    values[0] = 3;
    values[1] = 4;
    MUST(vtfix_upload(registry, all, host, vtfix_array(&filter_type, 2)));

    CUfunction kernel = NULL;
    DRIVER_MUST(cuModuleGetFunction(&kernel, loaded, "apply_all"));
    MUST(vtfix_check_kernel(registry, kernel));
    DRIVER_MUST(cuLaunchKernel(kernel, 1, 1, 1, 2, 1, 1, 0, NULL, (void *[]){&values, &all}, NULL));
    MUST(vtfix_wait(registry, NULL));
    tap_ok(values[0] == first && values[1] == second,
           "the host's objects call the new code: %g, %g", values[0], values[1]);

    MUST(vtfix_free(registry, values));
    MUST(vtfix_free(registry, all));
    vtfix_close(registry);
    DRIVER_MUST(DRIVER(cuModuleUnload, 2000)(loaded));
}

int main(void)
{
    static const char *const modes[] = {"-std=c++17", "-rdc=true", "-default-device"};
    for (size_t i = 0; i < LENGTH_OF(modes); i++) {
        char *ptx = compile("#include \"every_macro.h\"", modes[i]);
        tap_contains(ptx ? ptx : "", "nodes_vtfix_kernel|branch_ops_vtfix_device",
                     "with %s every macro compiles, with no warning", modes[i]);
        free(ptx);
    }

    char *squares = compile("#include \"filters.h\"", "-DFORMULA=x * x");
    char *successors = compile("#include \"filters.h\"", "-DFORMULA=x + 1");
    const bool compiles = tap_ok(squares && successors, "the recipe compiles");
    CUcontext context = compiles ? driver_context_new("the recipe") : NULL;
    if (context) {
        gives(squares, 18, 160);
        gives(successors, 8, 50);
        driver_context_free(context);
    }
    free(successors);
    free(squares);
    return tap_done();
}
