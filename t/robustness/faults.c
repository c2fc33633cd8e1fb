/* Fails every host allocation, thread creation and driver call in turn, for every public call. */
#include "t/support/calls.h"
#include "t/support/gpu.h"
#include "t/support/wrap.h"

enum {
    CUDA_ILLEGAL_ADDRESS = 700
};

typedef enum trouble {
    ALLOCATIONS,
    THREADS,
    DRIVER_CALLS,
    TROUBLES
} trouble;

static const char *const trouble_names[] = {"host allocations", "thread creations", "driver calls"};

/* Returns what was left of the last countdown. */
static long count_down(trouble kind, long calls)
{
    if (kind != DRIVER_CALLS)
        return atomic_exchange(
            kind == THREADS ? &wrap_thread_countdown : &wrap_allocation_countdown, calls);
    driver_control *driver = gpu_simulator();
    const long left = driver->countdown;
    driver->countdown = calls;
    driver->failure = CUDA_ILLEGAL_ADDRESS;
    return left;
}

static bool is_right_answer(const call *what, trouble kind, vtfix_status status)
{
    if (status == VTFIX_OK && what->flags & CALL_TOLERANT)
        return true;
    if (kind == ALLOCATIONS)
        return status == VTFIX_ERROR_MEMORY && tap_has_words(vtfix_last_error(), "memory");
    if (kind == THREADS || (gpu_simulator()->failed_to_tidy && status == VTFIX_OK))
        return status == VTFIX_OK;
    /* The driver knows its calls with their suffixes, such as _v2. */
    char words[64] = "700|";
    sscanf(gpu_simulator()->failed, "%50[^_]", words + sizeof "700");
    return status == VTFIX_ERROR_CUDA && tap_has_words(vtfix_last_error(), words) &&
           tap_has_words(vtfix_last_error(), TEST_CRASH_WORDS);
}

static size_t driver_resources(void)
{
    return gpu_is_simulated() ? gpu_simulator()->resources : 0;
}

/* Returns what went wrong, or NULL. */
static const char *suffer(scene *at, trouble kind, long which, bool *happened)
{
    count_down(kind, which);
    const vtfix_status status = at->call->run(at);
    *happened = count_down(kind, 0) == 0;
    if (*happened ? !is_right_answer(at->call, kind, status) : status != VTFIX_OK) {
        tap_note("got %s: %s", vtfix_status_name(status), status ? vtfix_last_error() : "");
        return "the status or message is wrong";
    }
    if (status && !scene_is_intact(at))
        return "the host's objects have changed";
    if (status && at->call->run(at) != VTFIX_OK)
        return vtfix_last_error();
    if (!at->call->achieved(at) || !scene_is_intact(at))
        return "the result is wrong";
    return gpu_is_simulated() && gpu_current_context() ? "a context is left current" : NULL;
}

/* Each fault meets a fresh registry, so that what is made on first use fails too. */
static bool survives(const call *what, vtfix_backend backend, trouble kind, long *points)
{
    const long step = test_is_light() && what->flags & CALL_LARGE && kind != THREADS ? 37 : 1;
    bool happened = true;
    for (long which = 1; happened; which += step, *points += happened) {
        const long blocks = wrap_live_blocks;
        const size_t resources = driver_resources();
        scene at = scene_new(what, backend, kind == THREADS ? 4 : 2);
        const char *problem = suffer(&at, kind, which, &happened);
        if (problem)
            tap_note("%s", problem);
        scene_release_memory(&at);
        scene_close(&at);
        const bool leaked = wrap_live_blocks != blocks || driver_resources() != resources;
        if (leaked)
            tap_note("%ld host blocks and %zu of the driver's resources leak",
                     wrap_live_blocks - blocks, driver_resources() - resources);
        if (problem || leaked) {
            tap_note("at number %ld of the %s%s%s", which, trouble_names[kind],
                     kind == DRIVER_CALLS ? ", " : "",
                     kind == DRIVER_CALLS ? gpu_simulator()->failed : "");
            return false;
        }
    }
    return true;
}

/* A real driver cannot be made to fail, so this runs on cpu, or else on the test driver. */
int main(void)
{
    const vtfix_backend backend = gpu_is_simulated() ? VTFIX_BACKEND_CUDA : VTFIX_BACKEND_CPU;
    for (trouble kind = 0; kind < (gpu_is_simulated() ? TROUBLES : DRIVER_CALLS); kind++) {
        long total = 0;
        size_t calls = 0;
        for (; call_at(calls); calls++) {
            /* The many host allocations of large work are the same on both back ends. */
            if (kind == ALLOCATIONS && call_at(calls)->flags & CALL_LARGE && gpu_is_simulated())
                continue;
            long points = 0;
            const bool passed = survives(call_at(calls), backend, kind, &points);
            if (points || !passed)
                tap_ok(passed, "%s survives each of %ld %s failing", call_at(calls)->name, points,
                       trouble_names[kind]);
            total += points;
        }
        tap_ok(total > 0, "%s are made to fail", trouble_names[kind]);
        tap_note("fault points: %ld %s, in %zu calls", total, trouble_names[kind], calls);
    }
    return tap_done();
}
