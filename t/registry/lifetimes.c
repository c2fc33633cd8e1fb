/* Handles in other contexts, after a reset, in a forked child, and at exit. */
#include "t/support/calls.h"
#include "t/support/gpu.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_CALLS = 100
};

static scene scenes[MOST_CALLS];
static size_t scene_count;

static void set_scenes(vtfix_backend backend)
{
    scene_count = 0;
    for (size_t i = 0; call_at(i) && scene_count < MOST_CALLS; i++)
        if (!(call_at(i)->flags & (CALL_LARGE | CALL_NO_HANDLE | CALL_AUDITED)))
            scenes[scene_count++] = scene_new(call_at(i), backend, 0);
}

static void close_scenes(void)
{
    while (scene_count)
        scene_close(&scenes[--scene_count]);
}

static void scenes_still_work(const char *name)
{
    bool work = true;
    for (scene *at = scenes; at != scenes + scene_count; at++) {
        if (at->call->run(at) != VTFIX_OK || !at->call->achieved(at)) {
            tap_note("%s: %s", at->call->name, vtfix_last_error());
            work = false;
        }
        scene_release_memory(at);
    }
    tap_ok(work, "%s", name);
    close_scenes();
}

/* Those that work in any context are left out, unless `all`. */
static bool scenes_fail(vtfix_status expected, const char *words, bool all)
{
    bool fail = true;
    for (scene *at = scenes; at != scenes + scene_count; at++) {
        if (!all && at->call->flags & CALL_ANY_CONTEXT)
            continue;
        /* A failed call may clear what it would have made. */
        scene copy = *at;
        const vtfix_status status = at->call->run(&copy);
        if (status != expected || !tap_has_words(vtfix_last_error(), words)) {
            tap_note("%s gave %s: %s", at->call->name, vtfix_status_name(status),
                     vtfix_last_error());
            fail = false;
        }
    }
    return fail;
}

static bool in_a_child(bool (*work)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        /* Turns a hang into a failure. The parent's exit handlers are not the child's to run. */
        alarm(60);
        _exit(work() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        tap_note("the child ended with wait status %#x", (unsigned)status);
    return status == 0;
}

static bool use_and_close(void)
{
    bool refused = scenes_fail(VTFIX_ERROR_FORKED, "fork", true);
    for (const scene *at = scenes; at != scenes + scene_count; at++)
        refused &= !at->report || vtfix_report_status(at->report) == VTFIX_ERROR_FORKED;
    refused &= vtfix_check_kernel(scenes->registry, NULL) == VTFIX_ERROR_FORKED;
    close_scenes();
    return refused;
}

static bool start_afresh(void)
{
    scene own = scene_new(call_at(0), VTFIX_BACKEND_CPU, 0);
    return own.call->run(&own) == VTFIX_OK && own.call->achieved(&own);
}

static bool open_cuda_again(void)
{
    vtfix_registry *registry = NULL;
    const vtfix_status status = vtfix_open(&registry, sample_module(), NULL);
    if (status != VTFIX_ERROR_FORKED)
        tap_note("%s: %s", vtfix_status_name(status), vtfix_last_error());
    return status == VTFIX_ERROR_FORKED;
}

static void forked(vtfix_registry *registry)
{
    set_scenes(vtfix_registry_backend(registry));
    tap_ok(in_a_child(use_and_close), "a child's calls are refused, and it can close its handles");
    tap_ok(in_a_child(start_afresh), "it can open a cpu registry of its own");
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        tap_ok(in_a_child(open_cuda_again), "but not a cuda one, once its parent has used CUDA");
    scenes_still_work("the parent's handles still work");
}

static void no_current_context(vtfix_registry *registry)
{
    gpu_set_context(NULL);
    set_scenes(vtfix_registry_backend(registry));
    scenes_still_work("every call works in a thread with no context");
    tap_ok(!gpu_current_context(), "and leaves it with none");
}

static bool uploads_and_calls(vtfix_registry *registry)
{
    const samples objects = sample_of(SAMPLE_MIXED, 500);
    unsigned char *host = sample_build(objects, sample_on_host());
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(objects));
    MUST(vtfix_upload(registry, device, host, sample_run(objects)));
    const bool right = sample_weighs_right(registry, device, objects, sample_uploaded(registry));
    MUST(vtfix_free(registry, device));
    free(host);
    return right;
}

static void two_contexts(vtfix_registry *registry)
{
    gpu_context primary = gpu_primary_context(0);
    set_scenes(VTFIX_BACKEND_CUDA);
    vtfix_registry *doomed = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    gpu_set_context(NULL);
    gpu_context other = gpu_context_new();
    tap_ok(scenes_fail(VTFIX_ERROR_CONTEXT, "context|current", false),
           "every call refuses another current context");
    vtfix_close(doomed);
    tap_ok(gpu_current_context() == other, "neither that nor closing changes the current one");

    vtfix_registry *second = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    tap_ok(uploads_and_calls(second), "a registry opened in it works there");
    gpu_set_context(primary);
    tap_ok(uploads_and_calls(registry), "as the first does in its own");
    test_fails(vtfix_wait(second, NULL), VTFIX_ERROR_CONTEXT, "context", "where the second fails");
    gpu_set_context(NULL);
    test_succeeds(vtfix_wait(second, NULL), "with no context current, it finds its own");
    gpu_context_free(other);
    gpu_set_context(primary);
    test_fails(vtfix_wait(second, NULL), VTFIX_ERROR_CONTEXT, "context", "its context is gone");
    vtfix_close(second);
    scenes_still_work("the refused calls have changed nothing");
}

static void reset_device(void)
{
    const char *error = gpu_is_simulated() ? (gpu_reset_primary_context(), NULL) : zoo_reset_gpu();
    if (error)
        tap_bail("cudaDeviceReset: %s", error);
}

static void after_a_reset(vtfix_registry *registry)
{
    gpu_primary_context(0);
    set_scenes(VTFIX_BACKEND_CUDA);
    reset_device();
    tap_ok(scenes_fail(VTFIX_ERROR_CONTEXT, "reset", false), "every call names the reset");

    /* New allocations may have the addresses of the old, which closing must not free. */
    vtfix_registry *fresh = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    if (!fresh)
        return;
    const samples objects = sample_of(SAMPLE_MIXED, 50);
    void *memory[40];
    for (size_t i = 0; i < LENGTH_OF(memory); i++)
        memory[i] = sample_new(fresh, i % 2 ? VTFIX_MEMORY_PINNED : VTFIX_MEMORY_DEVICE, objects,
                               sample_on_host());
    tap_ok(scenes_fail(VTFIX_ERROR_CONTEXT, "reset", false), "also once the context is back");
    test_fails(vtfix_wait(registry, NULL), VTFIX_ERROR_CONTEXT, "reset", "in any old registry");
    bool arenas_are_intact = true;
    for (const scene *at = scenes; at != scenes + scene_count; at++)
        arenas_are_intact &= !at->arena || scene_is_intact(at);
    tap_ok(arenas_are_intact, "objects in arenas are still the host's to read");
    close_scenes();

    bool survive = true;
    for (size_t i = 0; i < LENGTH_OF(memory); i++)
        survive &= gpu_is_allocated(memory[i]) && vtfix_free(fresh, memory[i]) == VTFIX_OK;
    tap_ok(survive, "closing the old handles frees nothing of the new context's");
    tap_ok(uploads_and_calls(fresh), "a new registry works");
    vtfix_close(fresh);
}

static void arena_after_a_reset(vtfix_registry *registry)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 20000);
    vtfix_arena *arena = NULL;
    vtfix_mirror *mirror = NULL;
    void *objects = NULL;
    gpu_primary_context(0);
    MUST(vtfix_arena_new(&arena, registry));
    MUST(vtfix_arena_alloc(arena, &objects, sample_run(birds)));
    sample_put(registry, objects, birds, sample_on_host());
    reset_device();
    vtfix_registry *fresh = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    MUST(vtfix_mirror_new_arena(&mirror, fresh, arena, NULL));
    tap_ok(gpu_is_allocated(objects), "it is pinned again, so that updates need not wait");
    tap_ok(sample_is(fresh, vtfix_mirror_device_address(mirror, objects), birds,
                     sample_uploaded(fresh)),
           "and mirrored");
    vtfix_mirror_free(mirror);
    vtfix_close(fresh);
    vtfix_arena_free(arena);
    tap_ok(!gpu_is_allocated(objects), "freeing it unpins it");
}

/* Registered before CUDA's own handlers, so it runs after them. A crash here loses the plan. */
static void close_at_exit(void)
{
    const size_t count = scene_count;
    close_scenes();
    tap_ok(count > 0, "the handles of %zu calls are closed at exit", count);
    if (tap_done() != EXIT_SUCCESS)
        _exit(EXIT_FAILURE);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(forked)};
    static const test_case on_cuda[] = {TEST_CASE(no_current_context), TEST_CASE(two_contexts),
                                        TEST_CASE(after_a_reset), TEST_CASE(arena_after_a_reset)};
    if (atexit(close_at_exit) != 0)
        tap_bail("atexit failed");
    sample_test(cases, LENGTH_OF(cases));
    sample_test_cuda(on_cuda, LENGTH_OF(on_cuda));

    vtfix_registry *registry = test_open(sample_module(), VTFIX_BACKEND_ANY, 0);
    set_scenes(vtfix_registry_backend(registry));
    for (scene *at = scenes; at != scenes + scene_count; at++)
        scene_release_memory(at);
    vtfix_close(registry);
    return EXIT_SUCCESS;
}
