/* What calls may use: threads, pinned memory, device memory, launches; and that they give it back.
 */
#include "t/support/gpu.h"
#include "t/support/sample_graph.h"
#include "t/support/verb.h"
#include "t/support/wrap.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

/* Objects far apart make much to copy and little to check. */
static samples spanning(size_t bytes)
{
    return (samples){SAMPLE_MIXED, bytes / 4096, 4096};
}

/* The most threads that an upload or a download starts. */
static long threads_for(const vtfix_registry *like, unsigned option, samples objects)
{
    vtfix_registry *registry = test_open(sample_module(), vtfix_registry_backend(like), option);
    unsigned char *host = sample_build(objects, sample_on_host());
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(objects));
    long most = 0;
    for (verb what = VERB_UPLOAD; what <= VERB_DOWNLOAD; what++) {
        wrap_threads_started = 0;
        MUST(verb_do(registry, what, false, device, host, sample_run(objects)));
        most = wrap_threads_started > most ? wrap_threads_started : most;
    }
    if (!sample_is(registry, device, objects, sample_uploaded(registry)))
        most = -1;
    MUST(vtfix_free(registry, device));
    free(host);
    vtfix_close(registry);
    return most;
}

static void threads(vtfix_registry *registry)
{
    const samples large = spanning(test_is_light() ? 16 * MIB : 128 * MIB);
    tap_equal(threads_for(registry, VTFIX_MAX_THREADS, spanning(MIB)), 0, "small work starts none");
    tap_equal(threads_for(registry, 1, large), 0, "an option of 1 starts none");
    tap_equal(threads_for(registry, 3, large), 2, "an option of 3 counts the caller's");
    if (!test_is_light()) {
        cpu_set_t allowed;
        sched_getaffinity(0, sizeof allowed, &allowed);
        const int processors = CPU_COUNT(&allowed);
        tap_equal(threads_for(registry, 0, large), (processors < 16 ? processors : 16) - 1,
                  "the default is one a processor, at most 16");
        tap_equal(threads_for(registry, VTFIX_MAX_THREADS, large), VTFIX_MAX_THREADS - 1,
                  "the limit can be reached");
    }

    const sample_graph graph = sample_graph_new(200, NULL);
    vtfix_mirror *mirror = NULL;
    wrap_threads_started = 0;
    MUST(vtfix_mirror_new(&mirror, registry, graph.ring, vtfix_one(&keeper_type), NULL));
    tap_equal(wrap_threads_started, 0, "a small mirror starts none");
    vtfix_mirror_free(mirror);
    sample_graph_free(&graph);
}

static void *mirror_once(vtfix_registry *registry, const sample_graph *graph)
{
    /* The default limit would ask the driver for its free memory each time, which is slow. */
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.byte_limit = MIB;
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, graph->ring, vtfix_one(&keeper_type), &options));
    void *root = vtfix_mirror_root(mirror);
    vtfix_mirror_free(mirror);
    return root;
}

/* Other processes change a GPU's free memory, but not this one's addresses. A driver hands a freed
 * block out again, so a leak of any size would move the mirrors along. */
static void level_memory(vtfix_registry *registry)
{
    const size_t rounds = test_is_light() ? 200 : 100000;
    const bool on_cuda = vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA;
    const sample_graph graph = sample_graph_new(3, NULL);
    for (int warming = 0; warming < 100; warming++)
        mirror_once(registry, &graph);

    const long blocks = wrap_live_blocks;
    const size_t resources = gpu_is_simulated() ? gpu_simulator()->resources : 0;
    const char *heap_top = sbrk(0);
    void *seen[64];
    size_t places = 0;
    for (size_t round = 0; round < rounds; round++) {
        void *root = mirror_once(registry, &graph);
        size_t i = 0;
        while (i < places && seen[i] != root)
            i++;
        if (i == places && places < LENGTH_OF(seen))
            seen[places++] = root;
    }
    const ptrdiff_t growth = (const char *)sbrk(0) - heap_top;
    tap_equal(wrap_live_blocks, blocks, "%zu rounds of mirror and free leave no host block",
              rounds);
    if (gpu_is_simulated())
        tap_equal(gpu_simulator()->resources, resources, "nor anything of the driver's");
    if (on_cuda)
        tap_ok(!gpu_is_allocated(seen[0]), "a freed mirror's device memory is gone");
    /* A checker holds freed memory back. */
    if (!test_is_light())
        tap_ok(growth <= (ptrdiff_t)MIB, "the heap stays level: it grows by %td bytes", growth);
    if (!test_is_light() && on_cuda)
        tap_ok(places < LENGTH_OF(seen), "all mirrors lie at %zu device addresses", places);
    sample_graph_free(&graph);
}

static void device_budget(vtfix_registry *like)
{
    driver_control *driver = gpu_simulator();
    vtfix_registry *registry =
        test_open(sample_module(), vtfix_registry_backend(like), VTFIX_MAX_THREADS);
    const samples sizes[] = {sample_of(SAMPLE_MIXED, 10),
                             sample_of(SAMPLE_MIXED, test_is_light() ? 100000 : 1000000)};
    size_t extra[2];
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        unsigned char *host = sample_build(sizes[i], sample_on_host());
        void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(sizes[i]));
        driver->peak_device_bytes = driver->peak_pinned_bytes = driver->launches = 0;
        for (verb what = 0; what < VERB_COUNT; what++)
            MUST(verb_do(registry, what, false, device, host, sample_run(sizes[i])));
        extra[i] = driver->peak_device_bytes - sample_bytes(sizes[i]);
        tap_ok(driver->launches <= VERB_COUNT, "%zu objects take at most a launch a call",
               sizes[i].count);
        MUST(vtfix_free(registry, device));
        free(host);
    }
    tap_equal(extra[1], extra[0], "extra device memory does not grow with an array");
    tap_ok(driver->peak_pinned_bytes > 0 && driver->peak_pinned_bytes < 64 * MIB,
           "the pinned pool stays under 64 MiB, at %zu bytes", driver->peak_pinned_bytes);
    vtfix_close(registry);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(threads), TEST_CASE(level_memory)};
    static const test_case simulated = TEST_CASE(device_budget);
    sample_test(cases, LENGTH_OF(cases));
    if (gpu_is_simulated())
        sample_test_cuda(&simulated, 1);
    return tap_done();
}
