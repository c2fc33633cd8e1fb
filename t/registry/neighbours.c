/* A registry beside other users of CUDA: other threads' captures, and other contexts. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "t/support/calls.h"
#include "t/support/gpu.h"

#include <pthread.h>
#include <stdlib.h>

#define PER_THREAD_STREAM ((vtfix_stream)2)

static void *run_scene(void *argument)
{
    scene *at = argument;
    const vtfix_status status = at->call->run(at);
    if (status)
        tap_note("%s: %s", at->call->name, vtfix_last_error());
    return status ? NULL : at;
}

/* A spoiled capture ends the program. */
static bool beside_a_capture(vtfix_stream stream, void *(*work)(void *), void *argument)
{
    pthread_t thread;
    void *result = NULL;
    gpu_capture_begin(stream);
    if (pthread_create(&thread, NULL, work, argument) != 0 || pthread_join(thread, &result) != 0)
        tap_bail("cannot run a thread");
    gpu_graph_free(gpu_capture_end(stream));
    return result != NULL;
}

static void *open_and_close(void *argument)
{
    vtfix_registry *registry = NULL;
    const vtfix_status status = (vtfix_open)(&registry, sample_module(), NULL);
    vtfix_close(registry);
    return status ? NULL : argument;
}

static void opening(vtfix_registry *registry)
{
    gpu_primary_context(0);
    vtfix_stream stream = gpu_stream_new();
    tap_ok(beside_a_capture(stream, open_and_close, registry) &&
               beside_a_capture(PER_THREAD_STREAM, open_and_close, registry),
           "opening and closing leave another thread's capture alone");
    gpu_stream_free(stream);
}

static void plain_calls(vtfix_registry *registry)
{
    (void)registry;
    gpu_primary_context(0);
    bool work = true;
    for (size_t i = 0; call_at(i); i++) {
        call plain = *call_at(i);
        if (plain.flags & CALL_ASYNC || (plain.flags & CALL_LARGE && test_is_light()))
            continue;
        plain.flags |= CALL_PER_THREAD;
        scene at = scene_new(&plain, VTFIX_BACKEND_CUDA, 0);
        work &= beside_a_capture(PER_THREAD_STREAM, run_scene, &at) && at.call->achieved(&at);
        scene_release_memory(&at);
        scene_close(&at);
    }
    tap_ok(work, "with per-thread default streams, so does every plain call");
}

static void order(vtfix_registry *unused)
{
    const samples birds = sample_of(SAMPLE_BIRDS, test_is_light() ? 30000 : 400000);
    vtfix_registry *registry = NULL;
    (void)unused;
    gpu_primary_context(0);
    MUST(vtfix_open(&registry, sample_module(), NULL));
    void *earlier = sample_new(registry, VTFIX_MEMORY_PINNED, birds, sample_fixed(registry));
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(birds));
    for (int own = 0; own < 2; own++) {
        void *host = test_calloc(1, sample_bytes(birds));
        MUST(vtfix_copy(registry, device, host, sample_bytes(birds)));
        gpu_copy_async(device, earlier, sample_bytes(birds), own ? PER_THREAD_STREAM : NULL);
        tap_ok(!vtfix_download(registry, host, device, sample_run(birds)) &&
                   sample_is(registry, host, birds, sample_on_host()),
               "they still come after work in the %s stream", own ? "thread's" : "legacy");
        free(host);
    }
    MUST(vtfix_free(registry, device));
    MUST(vtfix_free(registry, earlier));
    vtfix_close(registry);
}

static void by_number(vtfix_registry *unused)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 9);
    const vtfix_options any = {sizeof any, VTFIX_BACKEND_ANY, 0};
    vtfix_registry *registry = NULL;
    (void)unused;
    test_fails(vtfix_open_on(&registry, sample_module(), NULL, -2), VTFIX_ERROR_ARGUMENT,
               "-2|negative", "a negative number");
    test_fails(vtfix_open_on(&registry, sample_module(), NULL, 999), VTFIX_ERROR_NO_DEVICE,
               "no GPU number 999", "a number that no GPU has");
    MUST(vtfix_open_on(&registry, sample_module(), &any, 999));
    tap_equal(vtfix_registry_backend(registry), VTFIX_BACKEND_CPU, "where any back end will do");
    vtfix_close(registry);

    gpu_context other = gpu_context_new();
    MUST(vtfix_open_on(&registry, sample_module(), NULL, 0));
    void *device = sample_new(registry, VTFIX_MEMORY_DEVICE, birds, sample_on_host());
    test_succeeds(vtfix_fix(registry, device, sample_run(birds)), "GPU 0, from another context");
    tap_ok(gpu_current_context() == other, "which stays current");
    gpu_context_free(other);
    gpu_primary_context(0);
    tap_ok(sample_weighs_right(registry, device, birds, sample_fixed(registry)),
           "the objects can be called in the primary context");
    MUST(vtfix_free(registry, device));
    vtfix_close(registry);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(opening), TEST_CASE(plain_calls), TEST_CASE(order),
                                      TEST_CASE(by_number)};
    sample_test_cuda(cases, LENGTH_OF(cases));
    return tap_done();
}
