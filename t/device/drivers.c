/* Drivers that are absent, old or failing, and devices that are full. It needs the test driver. */
#include "t/support/gpu.h"
#include "t/support/sample_graph.h"
#include "t/support/synthetic.h"
#include "t/support/verb.h"
#include "t/support/wrap.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/device/cuda/driver.h"
#include "lib/registry/registry.h"

/* Opening for cuda fails so; with `falls_back`, VTFIX_BACKEND_ANY then gives cpu. */
static void open_fails(vtfix_status status, const char *words, bool falls_back, const char *name)
{
    const vtfix_options any = {sizeof any, VTFIX_BACKEND_ANY, 0};
    const long countdown = gpu_simulator()->countdown;
    vtfix_registry *registry = NULL;
    test_fails(vtfix_open(&registry, sample_module(), NULL), status, words, "%s", name);
    vtfix_close(registry);
    gpu_simulator()->countdown = countdown;
    const vtfix_status second = vtfix_open(&registry, sample_module(), &any);
    tap_ok(falls_back ? !second && vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU
                      : second == status,
           "%s: VTFIX_BACKEND_ANY %s", name, falls_back ? "takes cpu" : "does not hide it");
    vtfix_close(registry);
}

static void unusable_drivers(void)
{
#define NAME_OF(name, version) "cu" #name,
    static const char *const by_dlsym[] = {"cuDriverGetVersion", "cuGetProcAddress_v2"};
    static const char *const by_address[] = {VT_DRIVER_CALLS(NAME_OF)};
    driver_control *driver = gpu_simulator();
    const driver_control sound = *driver;
    const long blocks = wrap_live_blocks;

    vtfix_registry *registry = NULL;
    wrap_hidden_name = "libcuda.so.1";
    test_fails(vtfix_open(&registry, sample_module(), NULL), VTFIX_ERROR_NO_DRIVER,
               "no CUDA driver|VTFIX_BACKEND_CPU", "no driver");
    for (size_t i = 0; i < LENGTH_OF(by_dlsym); i++) {
        wrap_hidden_name = by_dlsym[i];
        open_fails(VTFIX_ERROR_OLD_DRIVER, by_dlsym[i], true, by_dlsym[i]);
    }
    wrap_hidden_name = NULL;
    for (size_t i = 0; i < LENGTH_OF(by_address); i++) {
        driver->missing = by_address[i];
        open_fails(VTFIX_ERROR_OLD_DRIVER, by_address[i], true, by_address[i]);
    }
    *driver = sound;
    driver->version = 11080;
    open_fails(VTFIX_ERROR_OLD_DRIVER, "11.8|12.0", true, "an old driver");
    driver->version = -1;
    open_fails(VTFIX_ERROR_NO_DRIVER, "stub", true, "the toolkit's stub");
    *driver = sound;
    driver->devices = 0;
    open_fails(VTFIX_ERROR_NO_DEVICE, "no GPU|VTFIX_BACKEND_CPU", true, "no GPU");
    *driver = sound;
    tap_equal(wrap_live_blocks, blocks, "none of these leaks");
}

static void driver_errors(void)
{
#define ERROR(name) #name, CUDA_ERROR_##name
    static const struct {
        const char *name;
        int result;
        vtfix_status status;
        const char *words;
    } errors[] = {
        {ERROR(OUT_OF_MEMORY), VTFIX_ERROR_MEMORY, "cuInit|the test driver says no"},
        {ERROR(STUB_LIBRARY), VTFIX_ERROR_NO_DRIVER, "no CUDA driver"},
        {ERROR(SYSTEM_DRIVER_MISMATCH), VTFIX_ERROR_OLD_DRIVER, "update"},
        {ERROR(UNSUPPORTED_PTX_VERSION), VTFIX_ERROR_OLD_DRIVER, "update"},
        {ERROR(COMPAT_NOT_SUPPORTED_ON_DEVICE), VTFIX_ERROR_OLD_DRIVER, "804|update"},
        {ERROR(DEVICE_UNAVAILABLE), VTFIX_ERROR_NO_DEVICE, "46|cannot be used"},
        {ERROR(SYSTEM_NOT_READY), VTFIX_ERROR_NO_DEVICE, "cannot be used"},
        {ERROR(NO_BINARY_FOR_GPU), VTFIX_ERROR_NO_DEVICE, "no code|KERNEL_ARCH"},
        {ERROR(CONTEXT_IS_DESTROYED), VTFIX_ERROR_CONTEXT, "709"},
        {ERROR(NOT_INITIALIZED), VTFIX_ERROR_FORKED, "fork"},
        {ERROR(ILLEGAL_ADDRESS), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {ERROR(MISALIGNED_ADDRESS), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {ERROR(INVALID_ADDRESS_SPACE), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {ERROR(ILLEGAL_INSTRUCTION), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {ERROR(INVALID_PC), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {ERROR(HARDWARE_STACK_ERROR), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {ERROR(LAUNCH_FAILED), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS},
        {"an error with no name", 12345, VTFIX_ERROR_CUDA, "cuInit|12345"},
    };
    for (size_t i = 0; i < LENGTH_OF(errors); i++) {
        const vtfix_status status = errors[i].status;
        gpu_simulator()->failure = errors[i].result;
        gpu_simulator()->countdown = 1;
        open_fails(status, errors[i].words,
                   status == VTFIX_ERROR_NO_DRIVER || status == VTFIX_ERROR_OLD_DRIVER ||
                       status == VTFIX_ERROR_NO_DEVICE,
                   errors[i].name);
    }
}

static vtfix_status find_no_image(const vtfix_module *module, vtfix_launch *launch)
{
    (void)module, (void)launch;
    return VTFIX_ERROR_NO_DEVICE;
}

static bool falls_back(const vtfix_module *module)
{
    const vtfix_options any = {sizeof any, VTFIX_BACKEND_ANY, 0};
    vtfix_registry *registry = NULL;
    const bool on_cpu = !vtfix_open(&registry, module, &any) &&
                        vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU;
    vtfix_close(registry);
    return on_cpu;
}

static void late_fallbacks(void)
{
    driver_control *driver = gpu_simulator();
    vtfix_module module = *sample_module();
    module.initialize = find_no_image;
    tap_ok(falls_back(&module),
           "VTFIX_BACKEND_ANY takes cpu if the module has no code for the GPU");

    bool always = true;
    driver->failure = CUDA_ERROR_DEVICE_UNAVAILABLE;
    for (long which = 1, left = 0; !left; which++) {
        vtfix_registry *registry = NULL;
        driver->countdown = which;
        const vtfix_status status = vtfix_open(&registry, sample_module(), NULL);
        left = driver->countdown;
        driver->countdown = 0;
        vtfix_close(registry);
        driver->countdown = status ? which : 0;
        always &= !status || falls_back(sample_module());
    }
    tap_ok(always, "and whichever driver call finds the GPU unusable");
}

static void full_device(vtfix_registry *registry)
{
    driver_control *driver = gpu_simulator();
    const size_t limit = driver->device_limit;
    const sample_graph graph = sample_graph_new(100, NULL);
    const vtfix_run run = vtfix_one(&keeper_type);
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_mirror *mirror = NULL;
    options.byte_limit = limit;
    driver->device_limit = driver->device_bytes + 1000;
    open_fails(VTFIX_ERROR_MEMORY, "out of device memory", false, "a registry finds no room");
    test_fails(vtfix_mirror_new(&mirror, registry, graph.ring, run, NULL), VTFIX_ERROR_SIZE,
               "limit", "a mirror's default limit is the free memory");
    test_fails(vtfix_mirror_new(&mirror, registry, graph.ring, run, &options), VTFIX_ERROR_MEMORY,
               "out of device memory", "with a higher one it runs out");
    driver->device_limit = limit;
    test_succeeds(vtfix_mirror_new(&mirror, registry, graph.ring, run, NULL), "later it fits");
    tap_ok(sample_graph_are_mirrored(&graph, registry, mirror), "and is right");
    vtfix_mirror_free(mirror);
    sample_graph_free(&graph);
}

static void two_devices(vtfix_registry *first)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 4);
    void *on_first = sample_new(first, VTFIX_MEMORY_DEVICE, birds, sample_on_host());
    gpu_simulator()->devices = 2;
    gpu_primary_context(1);
    vtfix_registry *second = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    tap_contains(vtfix_registry_device_name(first), "device 0", "no context means device 0");
    tap_contains(vtfix_registry_device_name(second), "device 1", "else the current one counts");
    test_fails(vtfix_fix(second, on_first, sample_run(birds)), VTFIX_ERROR_CONTEXT, "another",
               "a registry refuses another device's memory");
    test_fails(vtfix_fix(first, on_first, sample_run(birds)), VTFIX_ERROR_CONTEXT, "device 0",
               "and names its own when another is current");
    vtfix_close(second);
    gpu_set_context(NULL);
    test_succeeds(vtfix_fix(first, on_first, sample_run(birds)), "the memory's own registry works");
    MUST(vtfix_free(first, on_first));
    gpu_simulator()->devices = 1;
}

static void by_number(vtfix_registry *first)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 4);
    vtfix_registry *second = NULL;
    gpu_simulator()->devices = 2;
    gpu_context current = gpu_primary_context(0);
    MUST(vtfix_open_on(&second, sample_module(), NULL, 1));
    tap_contains(vtfix_registry_device_name(second), "device 1", "a number chooses the GPU");
    void *on_second = sample_new(second, VTFIX_MEMORY_DEVICE, birds, sample_on_host());
    test_fails(vtfix_fix(first, on_second, sample_run(birds)), VTFIX_ERROR_CONTEXT, "another",
               "whose memory it allocates");
    test_succeeds(vtfix_fix(second, on_second, sample_run(birds)), "and fixes");
    tap_ok(gpu_current_context() == current, "while the other GPU stays current");
    MUST(vtfix_free(second, on_second));
    vtfix_close(second);
    gpu_set_context(NULL);
    gpu_simulator()->devices = 1;
}

/* For a call that is sound in itself, made under a countdown. */
static bool is_drivers_verdict(vtfix_status status)
{
    const driver_control *driver = gpu_simulator();
    return status == (driver->countdown || driver->failed_to_tidy ? VTFIX_OK : VTFIX_ERROR_CUDA);
}

/* To the test driver, a kernel is a pointer to something that stands for its device link. */
static const char *kernels[] = {"one", "one", "another"};

static vtfix_status initialize_with_kernel(const vtfix_module *module, vtfix_launch *launch)
{
    launch->kernel = (vtfix_kernel)&kernels[0];
    return synthetic_initialize(module, launch);
}

static vtfix_status fail_to_initialize(const vtfix_module *module, vtfix_launch *launch)
{
    (void)module;
    /* With no end to the string. */
    memset(launch->message, 'x', sizeof launch->message);
    return VTFIX_ERROR_IO;
}

static void modules(vtfix_registry *unlinked)
{
    vtfix_module module = *sample_module();
    vtfix_registry *registry = NULL;
    module.initialize = fail_to_initialize;
    test_fails(vtfix_open(&registry, &module, NULL), VTFIX_ERROR_IO, "zoo|xxx",
               "a module's own failure is passed on");

    kernels[1] = kernels[0];
    module.initialize = initialize_with_kernel;
    MUST(vtfix_open(&registry, &module, NULL));
    test_succeeds(vtfix_check_kernel(registry, (vtfix_kernel)&kernels[1]), "a kernel of its link");
    test_fails(vtfix_check_kernel(registry, (vtfix_kernel)&kernels[2]), VTFIX_ERROR_LINK,
               "zoo|-rdc|shared librar", "a kernel of another");
    const void *portable[] = {NULL, &kernels[1], NULL, &kernels[2], NULL, NULL};
    test_succeeds(vtfix_check_kernel(registry, (vtfix_kernel)&portable[0]),
                  "a CUkernel of its link");
    test_fails(vtfix_check_kernel(registry, (vtfix_kernel)&portable[2]), VTFIX_ERROR_LINK, "-rdc",
               "and of another");
    test_fails(vtfix_check_kernel(registry, (vtfix_kernel)&portable[4]), VTFIX_ERROR_CUDA,
               "cuKernelGetFunction", "a handle that is neither");
    test_fails(vtfix_check_kernel(registry, NULL), VTFIX_ERROR_ARGUMENT, "NULL", "no kernel");
    test_fails(vtfix_check_kernel(unlinked, (vtfix_kernel)&kernels[0]), VTFIX_ERROR_ARGUMENT,
               "launch->kernel", "a module that did not name its link");

    driver_control *driver = gpu_simulator();
    bool named = true;
    driver->failure = CUDA_ERROR_UNKNOWN;
    for (long which = 1; !driver->countdown; which++) {
        driver->countdown = which;
        named &= is_drivers_verdict(vtfix_check_kernel(registry, (vtfix_kernel)&kernels[1]));
    }
    driver->countdown = 0;
    tap_ok(named, "a failure of any driver call in the check is no verdict on the kernel");
    vtfix_close(registry);
}

/* The module's runtime meets the crash, and then the library's wait does. */
static vtfix_status meet_a_crash(const vtfix_module *module, vtfix_launch *launch)
{
    (void)module;
    snprintf(launch->message, sizeof launch->message, "the runtime's words");
    gpu_simulator()->countdown = 2;
    return VTFIX_ERROR_CUDA;
}

static void crashes(vtfix_registry *registry)
{
    driver_control *driver = gpu_simulator();
    vtfix_module module = *sample_module();
    vtfix_registry *second = NULL;
    char long_name[PATH_MAX] = "";
    driver->failure = CUDA_ERROR_ILLEGAL_ADDRESS;
    module.initialize = meet_a_crash;
    test_fails(vtfix_open(&second, &module, NULL), VTFIX_ERROR_CUDA,
               "zoo|the runtime's words|" TEST_CRASH_WORDS, "a module's launch explains one");
    module.name = memset(long_name, 'x', sizeof long_name - 1);
    test_fails(vtfix_open(&second, &module, NULL), VTFIX_ERROR_CUDA,
               "module \"xxx|x...x|" TEST_CRASH_WORDS, "also after a prefix as long as any path");

    const size_t before = driver->calls;
    test_fails(vtfix_check_kernel(registry, NULL), VTFIX_ERROR_ARGUMENT, "NULL", "no kernel");
    const size_t calls = driver->calls - before;
    bool explained = false;
    for (size_t which = 1; which <= calls; which++) {
        driver->countdown = (long)which;
        const vtfix_status status = vtfix_check_kernel(registry, NULL);
        if (strstr(driver->failed, "cuMemGetInfo"))
            explained =
                status == VTFIX_ERROR_CUDA && tap_has_words(vtfix_last_error(), TEST_CRASH_WORDS);
    }
    tap_ok(explained, "a kernel that is not found because of one is not blamed");
}

/* Memory that a graph allocates is known only to the graph, which the library has to search. */
static void memory_of_a_capture(vtfix_registry *registry)
{
    driver_control *driver = gpu_simulator();
    struct bird on_stack = {.base.ops = sample_host_address(ZOO_BIRD_OPS)};
    const vtfix_run run = vtfix_one(&bird_type);
    vtfix_report *report = verb_report_new(registry);
    gpu_primary_context(0);
    vtfix_stream stream = gpu_stream_new();
    gpu_capture_begin(stream);
    void *device = gpu_alloc_async(sizeof on_stack, stream);
    test_fails(vtfix_fix_async(registry, &on_stack, run, report, stream), VTFIX_ERROR_POINTER,
               "host pointer", "a host pointer is still refused");
    test_fails(vtfix_fix_async(registry, device, vtfix_array(&bird_type, 2), report, stream),
               VTFIX_ERROR_SIZE, "past the end", "and so is a run past the allocation");

    const long blocks = wrap_live_blocks;
    wrap_allocation_countdown = 1;
    test_fails(vtfix_fix_async(registry, device, run, report, stream), VTFIX_ERROR_MEMORY,
               "host memory", "the search can run out of memory");
    bool named = true;
    driver->failure = CUDA_ERROR_UNKNOWN;
    for (long which = 1, left = 0; !left; which++) {
        /* Each try adds nodes, and so driver calls to the next: start afresh. */
        gpu_graph_free(gpu_capture_end(stream));
        gpu_capture_begin(stream);
        device = gpu_alloc_async(sizeof on_stack, stream);
        driver->countdown = which;
        named &= is_drivers_verdict(vtfix_fix_async(registry, device, run, report, stream));
        left = driver->countdown;
        driver->countdown = 0;
    }
    tap_ok(named && wrap_live_blocks == blocks,
           "or meet a failure of any driver call, with no leak");

    gpu_graph_free(gpu_capture_end(stream));
    gpu_stream_free(stream);

    vtfix_report_free(report);
    gpu_set_context(NULL);
}

/* Through the back end, since what a mirror allocates is its own affair. */
static void stream_ordered_memory(bool pools)
{
    driver_control *driver = gpu_simulator();
    const size_t bytes = driver->device_bytes;
    struct vt_scope scope;
    void *memory[2] = {NULL, NULL};
    driver->lacks_pools = !pools;
    vtfix_registry *registry = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    struct vt_device *device = vt_registry_device(registry);
    driver->lacks_pools = 0;
    MUST(vt_enter(registry, &scope));
    const size_t waits = driver->waits;
    MUST(VT_CALL(device, allocate_in, 1000, NULL, &memory[0]));
    MUST(VT_CALL(device, allocate_in, 1000, NULL, &memory[1]));
    VT_CALL(device, release_in, memory[0], NULL);
    if (pools)
        tap_equal(driver->waits, waits, "memory from a pool comes and goes with no wait");
    MUST(vt_leave(registry, &scope, VT_CALL(device, wait, NULL)));
    tap_ok(!gpu_is_allocated(memory[0]) && gpu_is_allocated(memory[1]), "%s pools, it is freed",
           pools ? "with" : "without");
    gpu_reset_primary_context();
    vtfix_close(registry);
    tap_equal(driver->device_bytes, bytes, "and none is left after a reset");
}

static void destroyed_context(void)
{
    vtfix_registry *registry = NULL;
    gpu_context context = gpu_context_new();
    gpu_context_new();
    gpu_context_free(context);
    gpu_context_free(gpu_current_context());
    test_fails(vtfix_open(&registry, sample_module(), NULL), VTFIX_ERROR_CONTEXT, "destroyed",
               "opening in a context that was destroyed while current");
    gpu_set_context(NULL);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(full_device), TEST_CASE(two_devices),
                                      TEST_CASE(by_number), TEST_CASE(modules), TEST_CASE(crashes)};
    static const test_case captured = TEST_CASE(memory_of_a_capture);
    unusable_drivers();
    driver_errors();
    late_fallbacks();
    sample_test_cuda(cases, LENGTH_OF(cases));
    destroyed_context();
    stream_ordered_memory(true);
    stream_ordered_memory(false);
    tap_equal(gpu_simulator()->resources, 0, "nothing of the driver's is left");
    /* Last, since the test driver keeps what a graph allocates. */
    sample_test_cuda(&captured, 1);
    return tap_done();
}
