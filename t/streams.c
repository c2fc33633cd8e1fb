/* The _async calls in streams and in captured graphs. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "gpu.h"
#include "herd.h"
#include "synthetic.h"
#include "verb.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PER_THREAD_STREAM ((vtfix_stream)2)

/* Objects in pinned memory, room on the device and for their return, a stream, and reports. */
typedef struct rig {
    vtfix_registry *registry;
    herd objects;
    vtfix_run run;
    unsigned char *host;
    unsigned char *device;
    unsigned char *back;
    vtfix_stream stream;
    vtfix_report *reports[VERB_COUNT];
} rig;

static rig rig_new(vtfix_registry *registry, herd_kind kind)
{
    const herd objects = herd_of(kind, 3000);
    gpu_primary_context(0);
    rig made = {registry,
                objects,
                herd_run(objects),
                herd_new(registry, VTFIX_MEMORY_PINNED, objects, herd_on_host()),
                herd_new(registry, VTFIX_MEMORY_DEVICE, objects, herd_on_host()),
                herd_new(registry, VTFIX_MEMORY_PINNED, objects, herd_fixed(registry)),
                gpu_stream_new(),
                {NULL}};
    for (verb what = 0; what < VERB_COUNT; what++)
        made.reports[what] = verb_report_new(registry);
    return made;
}

static void rig_free(const rig *at)
{
    for (verb what = 0; what < VERB_COUNT; what++)
        vtfix_report_free(at->reports[what]);
    gpu_stream_free(at->stream);
    MUST(vtfix_free(at->registry, at->host));
    MUST(vtfix_free(at->registry, at->device));
    MUST(vtfix_free(at->registry, at->back));
}

static struct animal *animal_at(const rig *at, unsigned char *bytes, size_t index)
{
    return (struct animal *)(bytes + index * at->objects.stride);
}

/* Upload, unfix, fix and download, each needing the one before. */
static void start_round(const rig *at, void *device, vtfix_stream stream)
{
    vtfix_report *const *reports = at->reports;
    MUST(vtfix_upload_async(at->registry, device, at->host, at->run, reports[0], stream));
    MUST(vtfix_unfix_async(at->registry, device, at->run, reports[1], stream));
    MUST(vtfix_fix_async(at->registry, device, at->run, reports[2], stream));
    MUST(vtfix_download_async(at->registry, at->back, device, at->run, reports[3], stream));
}

static bool round_is_done(const rig *at)
{
    for (size_t i = 0; i < LENGTH_OF(at->reports); i++)
        if (vtfix_report_status(at->reports[i]) != VTFIX_OK) {
            tap_note("report %zu: %s", i, vtfix_last_error());
            return false;
        }
    return herd_holds(at->registry, at->back, at->host, herd_bytes(at->objects));
}

static bool round_is_untouched(const rig *at)
{
    return animal_at(at, at->back, 0)->ops != animal_at(at, at->host, 0)->ops;
}

typedef struct gate {
    sem_t opened;
    bool gave_up;
} gate;

/* Holds a stream up. The deadline only turns a hidden wait from a hang into a failure. */
static void wait_at_gate(void *argument)
{
    gate *barrier = argument;
    const struct timespec deadline = {.tv_sec = time(NULL) + 10};
    barrier->gave_up = sem_timedwait(&barrier->opened, &deadline) != 0;
}

static void hold_up(vtfix_registry *registry, herd_kind kind, vtfix_memory memory)
{
    const rig at = rig_new(registry, kind);
    void *device = test_alloc(registry, memory, herd_bytes(at.objects));
    gate barrier;
    sem_init(&barrier.opened, 0, 0);
    gpu_call_async(wait_at_gate, &barrier, at.stream);
    start_round(&at, device, at.stream);
    tap_ok(round_is_untouched(&at), "work on memory of kind %d keeps its place in the stream",
           (int)memory);
    animal_at(&at, at.host, 17)->seed++;
    sem_post(&barrier.opened);
    test_succeeds(vtfix_wait(registry, at.stream), "vtfix_wait waits for it");
    tap_ok(!barrier.gave_up, "no _async call did");
    tap_ok(round_is_done(&at), "the objects were read only when their turn came");
    sem_destroy(&barrier.opened);
    MUST(vtfix_free(registry, device));
    rig_free(&at);
}

static void ordered_without_waiting(vtfix_registry *registry)
{
    if (test_is_light() && !gpu_is_simulated()) {
        tap_skip("a stream that is held up", "a checker may wait for each launch");
        return;
    }
    hold_up(registry, HERD_MIXED, VTFIX_MEMORY_DEVICE);
    hold_up(registry, HERD_BIRDS, VTFIX_MEMORY_DEVICE);
    /* CUDA makes the caller wait for a copy from host to host. */
    hold_up(registry, HERD_BIRDS, VTFIX_MEMORY_PINNED);
}

static void follow(vtfix_registry *registry, vtfix_stream stream)
{
    const herd objects = herd_of(HERD_HYDRAS, test_is_light() ? 30000 : 200000);
    const size_t bytes = herd_bytes(objects);
    gpu_primary_context(0);
    void *earlier = herd_new(registry, VTFIX_MEMORY_PINNED, objects, herd_on_host());
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    unsigned char *host = herd_build(objects, herd_on_host());
    for (verb what = 0; what < VERB_COUNT; what++) {
        memset(host, 0, bytes);
        MUST(vtfix_copy(registry, device, host, bytes));
        herd_put(registry, host, objects,
                 what == VERB_UPLOAD ? herd_on_host() : herd_fixed(registry));
        gpu_copy_async(device, earlier, bytes, stream);
        const vtfix_status status = verb_do(registry, what, false, device, host, herd_run(objects));
        const herd_look look = what == VERB_UPLOAD ? herd_uploaded(registry)
                               : what == VERB_FIX  ? herd_fixed(registry)
                                                   : herd_on_host();
        tap_ok(!status && herd_is(registry, what == VERB_DOWNLOAD ? host : device, objects, look),
               "%s comes after a copy in the %s stream", verb_name(what, false),
               stream ? "thread's" : "legacy");
    }
    free(host);
    MUST(vtfix_free(registry, device));
    MUST(vtfix_free(registry, earlier));
}

static void plain_calls_follow_the_default_stream(vtfix_registry *registry)
{
    follow(registry, NULL);
    follow(registry, PER_THREAD_STREAM);
}

static void replay_and_check(const rig *at, gpu_graph graph, vtfix_stream stream)
{
    tap_ok(round_is_untouched(at), "capture does no work");
    animal_at(at, at->host, 5)->seed--;
    gpu_graph_replay(graph, stream);
    tap_ok(round_is_done(at), "a replay does it");

    const struct animal_ops *table = animal_at(at, at->host, 2222)->ops;
    animal_at(at, at->host, 2222)->ops = NULL;
    for (int twice = 0; twice < 2; twice++) {
        gpu_graph_replay(graph, stream);
        test_fails(vtfix_report_status(at->reports[0]), VTFIX_ERROR_OBJECT, "2222|1 of 3000|NULL",
                   "each replay has its own verdict");
    }
    animal_at(at, at->host, 2222)->ops = table;
    animal_at(at, at->host, 5)->seed++;
    gpu_graph_replay(graph, stream);
    tap_ok(round_is_done(at), "a later one has new data and no old fault");
    gpu_graph_free(graph);
}

/* Nothing has been launched before the capture, nor has the abstract type been seen. */
static void captured(vtfix_registry *registry)
{
    const rig at = rig_new(registry, HERD_MIXED);
    gpu_capture_begin(at.stream);
    start_round(&at, at.device, at.stream);
    replay_and_check(&at, gpu_capture_end(at.stream), at.stream);
    tap_ok(herd_weighs_right(registry, at.device, at.objects, herd_uploaded(registry)),
           "the objects can be called");
    rig_free(&at);
}

static void captured_with_its_memory(vtfix_registry *registry)
{
    const rig at = rig_new(registry, HERD_SNAKES);
    gpu_capture_begin(at.stream);
    void *device = gpu_alloc_async(herd_bytes(at.objects), at.stream);
    start_round(&at, device, at.stream);
    gpu_free_async(device, at.stream);
    replay_and_check(&at, gpu_capture_end(at.stream), at.stream);
    rig_free(&at);
}

static void stream_ordered_memory(vtfix_registry *registry)
{
    const rig at = rig_new(registry, HERD_HYDRAS);
    void *device = gpu_alloc_async(herd_bytes(at.objects), at.stream);
    start_round(&at, device, at.stream);
    MUST(vtfix_wait(registry, at.stream));
    tap_ok(round_is_done(&at), "memory from cudaMallocAsync serves _async calls");
    test_succeeds(vtfix_unfix(registry, device, at.run), "and plain ones");
    gpu_free_async(device, at.stream);
    MUST(vtfix_wait(registry, at.stream));
    rig_free(&at);
}

static void type_first_seen_in_capture(vtfix_registry *registry)
{
    const rig at = rig_new(registry, HERD_WHISTLES);
    gpu_capture_begin(at.stream);
    start_round(&at, at.device, at.stream);
    gpu_graph graph = gpu_capture_end(at.stream);
    test_succeeds(vtfix_fix(registry, at.device, at.run), "the type serves before any replay");
    tap_ok(herd_is(registry, at.device, at.objects, herd_fixed(registry)), "rightly");
    gpu_graph_replay(graph, at.stream);
    tap_ok(round_is_done(&at), "and in the graph");
    gpu_graph_free(graph);
    rig_free(&at);
}

static void addresses_added_after_capture(vtfix_registry *registry)
{
    const rig at = rig_new(registry, HERD_BIRDS);
    gpu_capture_begin(at.stream);
    start_round(&at, at.device, at.stream);
    gpu_graph graph = gpu_capture_end(at.stream);
    for (size_t i = 0; i < at.objects.count; i++)
        animal_at(&at, at.host, i)->ops = synthetic_address(i, VTFIX_HOST);
    gpu_graph_replay(graph, at.stream);
    test_fails(vtfix_report_status(at.reports[0]), VTFIX_ERROR_OBJECT, "3000 of 3000",
               "a graph meets unknown tables");
    for (size_t i = 0; i < at.objects.count; i++)
        MUST(vtfix_add_address(registry, herd_host_address(ZOO_BIRD_OPS), VTFIX_HOST,
                               synthetic_address(i, VTFIX_HOST)));
    gpu_graph_replay(graph, at.stream);
    test_succeeds(vtfix_report_status(at.reports[0]), "it knows them once they are added");
    tap_ok(herd_weighs_right(registry, at.device, at.objects, herd_fixed(registry)),
           "though the map has grown many times over");
    gpu_graph_free(graph);
    rig_free(&at);
}

static void per_thread_default_stream(vtfix_registry *registry)
{
    const rig at = rig_new(registry, HERD_MIXED);
    gpu_capture_begin(PER_THREAD_STREAM);
    start_round(&at, at.device, NULL);
    replay_and_check(&at, gpu_capture_end(PER_THREAD_STREAM), PER_THREAD_STREAM);
    animal_at(&at, at.host, 9)->seed++;
    start_round(&at, at.device, NULL);
    MUST(vtfix_wait(registry, NULL));
    tap_ok(round_is_done(&at), "NULL is that stream for vtfix_wait too");
    rig_free(&at);
}

static void errors_keep_to_their_streams(vtfix_registry *registry)
{
    const rig rigs[] = {rig_new(registry, HERD_BIRDS), rig_new(registry, HERD_BIRDS),
                        rig_new(registry, HERD_BIRDS)};
    size_t mistakes = 0;
    for (size_t round = 0; round < (test_is_light() ? 6U : 90U); round++) {
        const rig *spoiled = &rigs[round % LENGTH_OF(rigs)];
        animal_at(spoiled, spoiled->host, 1000 + round)->ops = NULL;
        for (size_t i = 0; i < LENGTH_OF(rigs); i++)
            start_round(&rigs[i], rigs[i].device, rigs[i].stream);
        for (size_t i = 0; i < LENGTH_OF(rigs); i++)
            MUST(vtfix_wait(registry, rigs[i].stream));
        char words[32];
        snprintf(words, sizeof words, "%zu|1 of 3000", 1000 + round);
        for (size_t i = 0; i < LENGTH_OF(rigs); i++)
            mistakes += &rigs[i] == spoiled ? !vtfix_report_status(rigs[i].reports[0]) ||
                                                  !tap_has_words(vtfix_last_error(), words)
                                            : !round_is_done(&rigs[i]);
        animal_at(spoiled, spoiled->host, 1000 + round)->ops = herd_host_address(ZOO_BIRD_OPS);
    }
    tap_equal(mistakes, 0, "three busy streams take turns to fail, and each report is its own");
    for (size_t i = 0; i < LENGTH_OF(rigs); i++)
        rig_free(&rigs[i]);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(captured),
                                      TEST_CASE(ordered_without_waiting),
                                      TEST_CASE(plain_calls_follow_the_default_stream),
                                      TEST_CASE(stream_ordered_memory),
                                      TEST_CASE(type_first_seen_in_capture),
                                      TEST_CASE(addresses_added_after_capture),
                                      TEST_CASE(per_thread_default_stream),
                                      TEST_CASE(errors_keep_to_their_streams),
                                      TEST_CASE(captured_with_its_memory)};
    herd_test_cuda(cases, LENGTH_OF(cases));
    return tap_done();
}
