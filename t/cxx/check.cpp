#include "check.hpp"

static void run_cases(vtfix::classes &(&module)(), std::initializer_list<cxx_case> cases,
                      vtfix_backend backend)
{
    for (const cxx_case &each : cases) {
        tap_prefix("%s %s: ", backend == VTFIX_BACKEND_CPU ? "cpu" : "cuda", each.name);
        try {
            each.run(vtfix::registry(module, backend));
        } catch (const vtfix::error &failure) {
            tap_ok(false, "ends with no exception");
            tap_note("%s: %s", vtfix_status_name(failure.status()), failure.what());
        }
    }
    tap_prefix("%s", "");
}

bool test_has_gpu(vtfix::classes &(&module)())
{
    vtfix_registry *const registry = test_open(module().module(), VTFIX_BACKEND_CUDA, 0);
    vtfix_close(registry);
    return registry != nullptr;
}

void test_on_both(vtfix::classes &(&module)(), std::initializer_list<cxx_case> cases)
{
    if (gpu_is_simulated())
        const_cast<vtfix_module *>(module().module())->initialize = synthetic_initialize;
    else
        run_cases(module, cases, VTFIX_BACKEND_CPU);
    if (test_has_gpu(module))
        run_cases(module, cases, VTFIX_BACKEND_CUDA);
}

bool test_equal(long long got, long long expected, const char *name)
{
    if (tap_ok(got == expected, "%s", name))
        return true;
    tap_note("got %lld, expected %lld", got, expected);
    return false;
}

bool test_error(const vtfix::error &failure, vtfix_status expected, const char *words,
                const char *name)
{
    if (tap_ok(failure.status() == expected && tap_has_words(failure.what(), words), "%s", name))
        return true;
    tap_note("got %s: %s\nexpected %s with the words: %s", vtfix_status_name(failure.status()),
             failure.what(), vtfix_status_name(expected), words);
    return false;
}
