#include "t/support/support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* The module of test_on_both, and what test_open takes for it on the test driver. */
static const vtfix_module *real_module;
static vtfix_module stand_in;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

static const char *backend_name(vtfix_backend backend)
{
    return backend == VTFIX_BACKEND_CPU ? "cpu" : "cuda";
}

bool gpu_is_simulated(void)
{
    return is_set("VTFIX_TEST_DRIVER");
}

vtfix_status synthetic_initialize(const vtfix_module *module, vtfix_launch *launch)
{
    for (size_t i = 0; i < module->entry_count; i++)
        launch->addresses[i] = module->entries[i].twin;
    return VTFIX_OK;
}

bool test_run_as_device(const vtfix_registry *registry, void (*function)(void *), void *argument)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU) {
        function(argument);
        return true;
    }
    if (!gpu_is_simulated())
        return false;
    int (*const run)(void (*)(void *), void *) = __extension__(int (*)(void (*)(void *), void *))
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "test_driver_run");
    if (!run || run(function, argument) != 0)
        tap_bail("the test driver does not run a kernel");
    return true;
}

void test_no_gpu(const char *name, const char *reason)
{
    if (is_set("VTFIX_REQUIRE_GPU"))
        tap_ok(false, "%s: VTFIX_REQUIRE_GPU is set, but: %s", name, reason);
    else
        tap_skip(name, reason);
}

vtfix_registry *test_open(const vtfix_module *module, vtfix_backend backend, unsigned threads)
{
    const vtfix_options options = {sizeof options, backend, threads};
    vtfix_registry *registry = NULL;
    const vtfix_status status =
        vtfix_open(&registry, module == real_module ? &stand_in : module, &options);
    const bool lacks_gpu = status == VTFIX_ERROR_NO_DRIVER || status == VTFIX_ERROR_OLD_DRIVER ||
                           status == VTFIX_ERROR_NO_DEVICE;
    if (lacks_gpu && backend == VTFIX_BACKEND_CUDA)
        test_no_gpu("on a GPU", vtfix_last_error());
    else if (status != VTFIX_OK)
        test_succeeds(status, "opening %s on %s", module->name, backend_name(backend));
    return registry;
}

void test_on(vtfix_backend backend, const vtfix_module *module, const test_case *cases,
             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tap_prefix("%s %s: ", backend_name(backend), cases[i].name);
        vtfix_registry *registry = test_open(module, backend, 0);
        if (registry)
            cases[i].run(registry);
        vtfix_close(registry);
    }
    tap_prefix("%s", "");
}

void test_on_both(const vtfix_module *module, const test_case *cases, size_t count)
{
    if (gpu_is_simulated()) {
        real_module = module;
        stand_in = *module;
        stand_in.initialize = synthetic_initialize;
    } else {
        test_on(VTFIX_BACKEND_CPU, module, cases, count);
    }
    test_on(VTFIX_BACKEND_CUDA, module, cases, count);
}

bool test_succeeds(vtfix_status got, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool passed = tap_vok(got == VTFIX_OK, format, arguments);
    va_end(arguments);
    if (!passed)
        tap_note("got %s: %s", vtfix_status_name(got), vtfix_last_error());
    return passed;
}

bool test_fails(vtfix_status got, vtfix_status expected, const char *words, const char *format, ...)
{
    const char *message = got == VTFIX_OK ? "" : vtfix_last_error();
    va_list arguments;
    va_start(arguments, format);
    const bool passed =
        tap_vok(got == expected && tap_has_words(message, words), format, arguments);
    va_end(arguments);
    if (!passed)
        tap_note("got %s: %s\nexpected %s with the words: %s", vtfix_status_name(got), message,
                 vtfix_status_name(expected), words);
    return passed;
}

void test_must(vtfix_status got, const char *call, const char *file, int line)
{
    if (got != VTFIX_OK)
        tap_bail("%s:%d: %s gave %s: %s", file, line, call, vtfix_status_name(got),
                 vtfix_last_error());
}

void *test_calloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        tap_bail("no memory for %zu times %zu bytes", count, size);
    return memory;
}

void *test_alloc(vtfix_registry *registry, vtfix_memory kind, size_t bytes)
{
    void *memory = NULL;
    MUST(vtfix_alloc(registry, &memory, kind, bytes));
    return memory;
}

bool test_is_light(void)
{
    return is_set("VTFIX_TEST_LIGHT");
}

uint64_t test_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

uint64_t test_random_below(uint64_t *state, uint64_t bound)
{
    return test_random(state) % bound;
}
