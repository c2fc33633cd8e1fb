/* The _async calls in streams and in captured graphs. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "t/support/gpu.h"
#include "t/support/sample_objects.h"
#include "t/support/synthetic.h"
#include "t/support/verb.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define PER_THREAD_STREAM ((vtfix_stream)2)

enum {
    BUSY_STREAMS = 16,
    LEARNED = 300 /* enough tables to make the map grow */
};

/* Objects in pinned memory, room on the device and for their return, a stream, and reports. */
typedef struct rig {
    vtfix_registry *registry;
    samples objects;
    vtfix_run run;
    unsigned char *host;
    unsigned char *device;
    unsigned char *back;
    vtfix_stream stream;
    vtfix_report *reports[VERB_COUNT];
} rig;

static rig rig_new(vtfix_registry *registry, sample_kind kind)
{
    const samples objects = sample_of(kind, 3000);
    gpu_primary_context(0);
    rig made = {registry,
                objects,
                sample_run(objects),
                sample_new(registry, VTFIX_MEMORY_PINNED, objects, sample_on_host()),
                sample_new(registry, VTFIX_MEMORY_DEVICE, objects, sample_on_host()),
                sample_new(registry, VTFIX_MEMORY_PINNED, objects, sample_fixed(registry)),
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
    return sample_holds(at->registry, at->back, at->host, sample_bytes(at->objects));
}

static bool round_is_untouched(const rig *at)
{
    return animal_at(at, at->back, 0)->ops != animal_at(at, at->host, 0)->ops;
}

static void hold_up(vtfix_registry *registry, sample_kind kind, vtfix_memory memory)
{
    const rig at = rig_new(registry, kind);
    void *device = test_alloc(registry, memory, sample_bytes(at.objects));
    gpu_gate barrier;
    gpu_gate_close(&barrier, at.stream);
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
    hold_up(registry, SAMPLE_MIXED, VTFIX_MEMORY_DEVICE);
    hold_up(registry, SAMPLE_BIRDS, VTFIX_MEMORY_DEVICE);
    /* CUDA makes the caller wait for a copy from host to host. */
    hold_up(registry, SAMPLE_BIRDS, VTFIX_MEMORY_PINNED);
}

typedef struct thing {
    const void *table;
} thing;

static size_t identify(const vtfix_module *module, const void *table, char *reason, size_t size)
{
    snprintf(reason, size, "a stranger");
    ++*(size_t *)module->context;
    for (size_t i = 0; i < LEARNED; i++)
        if (table == synthetic_address(i + 1, VTFIX_HOST))
            return 0;
    return SIZE_MAX;
}

static vtfix_registry *open_learner(synthetic **made, size_t *questions, const vtfix_registry *like)
{
    vtfix_registry *registry = NULL;
    *made = synthetic_new(1, sizeof(thing), 0);
    (*made)->module.identify = identify;
    (*made)->module.context = questions;
    MUST(synthetic_open(&registry, *made, like));
    return registry;
}

/* So many streams are held up that the registry's own shares a hardware queue with one of them. */
static void first_use(vtfix_registry *like, bool capture)
{
    size_t questions = 0;
    synthetic *made = NULL;
    vtfix_registry *registry = open_learner(&made, &questions, like);
    const vtfix_slot slot = synthetic_slot("table", VTFIX_SLOT_DISPATCH, 0, sizeof(thing));
    const vtfix_type unseen = synthetic_type("unseen", sizeof(thing), &slot, 1);
    thing *things = test_alloc(registry, VTFIX_MEMORY_PINNED, (LEARNED + 1) * sizeof(thing));
    for (size_t i = 0; i <= LEARNED; i++)
        things[i].table = synthetic_address(i, VTFIX_HOST);
    vtfix_report *reports[] = {verb_report_new(registry), verb_report_new(registry)};
    gpu_primary_context(0);
    vtfix_stream streams[BUSY_STREAMS + 1];
    gpu_gate gates[BUSY_STREAMS];
    for (size_t i = 0; i <= BUSY_STREAMS; i++)
        streams[i] = gpu_stream_new();
    for (size_t i = 0; i < BUSY_STREAMS; i++)
        gpu_gate_close(&gates[i], streams[i]);

    vtfix_stream stream = streams[BUSY_STREAMS];
    const size_t waits = gpu_is_simulated() ? gpu_simulator()->waits : 0;
    if (capture)
        gpu_capture_begin(stream);
    MUST(vtfix_fix_async(registry, things, vtfix_one(&unseen), reports[0], stream));
    MUST(vtfix_fix_async(registry, things + 1,
                         vtfix_strided(&made->abstract, LEARNED, sizeof(thing)), reports[1],
                         stream));
    bool waited = gpu_is_simulated() && gpu_simulator()->waits != waits;
    for (size_t i = 0; i < BUSY_STREAMS; i++)
        sem_post(&gates[i].opened);
    if (capture) {
        gpu_graph graph = gpu_capture_end(stream);
        gpu_graph_replay(graph, stream);
        gpu_graph_free(graph);
    }
    MUST(vtfix_wait(registry, stream));
    bool fixed = !vtfix_report_status(reports[0]) && !vtfix_report_status(reports[1]);
    for (size_t i = 0; i <= LEARNED; i++)
        fixed &= things[i].table == synthetic_address(0, VTFIX_DEVICE);
    for (size_t i = 0; i <= BUSY_STREAMS; i++) {
        MUST(vtfix_wait(registry, streams[i]));
        gpu_stream_free(streams[i]);
        waited |= i < BUSY_STREAMS && gates[i].gave_up;
    }
    tap_ok(!waited, "a new type and new tables cost no wait%s", capture ? " in a capture" : "");
    tap_ok(fixed, "and the kernel knows them");
    vtfix_report_free(reports[0]);
    vtfix_report_free(reports[1]);
    MUST(vtfix_free(registry, things));
    vtfix_close(registry);
    synthetic_free(made);
}

static void first_use_without_waiting(vtfix_registry *like)
{
    if (test_is_light() && !gpu_is_simulated()) {
        tap_skip("streams that are held up", "a checker may wait for each launch");
        return;
    }
    first_use(like, false);
    first_use(like, true);
}

/* The module is asked about whatever the host reads. */
static void managed_memory_that_is_locked(vtfix_registry *like)
{
    for (int locked = 0; locked < 2; locked++) {
        size_t questions = 0;
        synthetic *made = NULL;
        gpu_simulator()->locks_managed = locked;
        vtfix_registry *registry = open_learner(&made, &questions, like);
        gpu_simulator()->locks_managed = 0;
        vtfix_report *report = verb_report_new(registry);
        thing *things = test_alloc(registry, VTFIX_MEMORY_MANAGED, 2 * sizeof(thing));
        thing **list = test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof(void *));
        things[0].table = synthetic_address(1, VTFIX_HOST);
        things[1].table = synthetic_address(2, VTFIX_HOST);
        *list = &things[1];
        MUST(vtfix_fix_async(registry, things, vtfix_one(made->types), report, NULL));
        MUST(vtfix_fix_async(registry, list, vtfix_list(made->types, 1), report, NULL));
        tap_equal(questions, locked ? 0 : 2, "the host %s",
                  locked ? "reads no managed memory that a kernel may have locked"
                         : "learns from managed memory");
        MUST(vtfix_wait(registry, NULL));
        vtfix_report_free(report);
        MUST(vtfix_free(registry, things));
        MUST(vtfix_free(registry, list));
        vtfix_close(registry);
        synthetic_free(made);
    }
}

static void follow(vtfix_registry *registry, vtfix_stream stream)
{
    const samples objects = sample_of(SAMPLE_HYDRAS, test_is_light() ? 30000 : 200000);
    const size_t bytes = sample_bytes(objects);
    gpu_primary_context(0);
    void *earlier = sample_new(registry, VTFIX_MEMORY_PINNED, objects, sample_on_host());
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    unsigned char *host = sample_build(objects, sample_on_host());
    for (verb what = 0; what < VERB_COUNT; what++) {
        memset(host, 0, bytes);
        MUST(vtfix_copy(registry, device, host, bytes));
        sample_put(registry, host, objects,
                   what == VERB_UPLOAD ? sample_on_host() : sample_fixed(registry));
        gpu_copy_async(device, earlier, bytes, stream);
        const vtfix_status status =
            verb_do(registry, what, false, device, host, sample_run(objects));
        const sample_look look = what == VERB_UPLOAD ? sample_uploaded(registry)
                                 : what == VERB_FIX  ? sample_fixed(registry)
                                                     : sample_on_host();
        tap_ok(!status && sample_is(registry, what == VERB_DOWNLOAD ? host : device, objects, look),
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
    const rig at = rig_new(registry, SAMPLE_MIXED);
    gpu_capture_begin(at.stream);
    start_round(&at, at.device, at.stream);
    replay_and_check(&at, gpu_capture_end(at.stream), at.stream);
    tap_ok(sample_weighs_right(registry, at.device, at.objects, sample_uploaded(registry)),
           "the objects can be called");
    rig_free(&at);
}

static void captured_with_its_memory(vtfix_registry *registry)
{
    const rig at = rig_new(registry, SAMPLE_SNAKES);
    gpu_capture_begin(at.stream);
    void *device = gpu_alloc_async(sample_bytes(at.objects), at.stream);
    start_round(&at, device, at.stream);
    gpu_free_async(device, at.stream);
    replay_and_check(&at, gpu_capture_end(at.stream), at.stream);
    rig_free(&at);
}

static void stream_ordered_memory(vtfix_registry *registry)
{
    const rig at = rig_new(registry, SAMPLE_HYDRAS);
    void *device = gpu_alloc_async(sample_bytes(at.objects), at.stream);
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
    const rig at = rig_new(registry, SAMPLE_WHISTLES);
    gpu_capture_begin(at.stream);
    start_round(&at, at.device, at.stream);
    gpu_graph graph = gpu_capture_end(at.stream);
    test_succeeds(vtfix_fix(registry, at.device, at.run), "the type serves before any replay");
    tap_ok(sample_is(registry, at.device, at.objects, sample_fixed(registry)), "rightly");
    gpu_graph_replay(graph, at.stream);
    tap_ok(round_is_done(&at), "and in the graph");
    gpu_graph_free(graph);
    rig_free(&at);
}

static void addresses_added_after_capture(vtfix_registry *registry)
{
    const rig at = rig_new(registry, SAMPLE_BIRDS);
    gpu_capture_begin(at.stream);
    start_round(&at, at.device, at.stream);
    gpu_graph graph = gpu_capture_end(at.stream);
    for (size_t i = 0; i < at.objects.count; i++)
        animal_at(&at, at.host, i)->ops = synthetic_address(i, VTFIX_HOST);
    gpu_graph_replay(graph, at.stream);
    test_fails(vtfix_report_status(at.reports[0]), VTFIX_ERROR_OBJECT, "3000 of 3000",
               "a graph meets unknown tables");
    for (size_t i = 0; i < at.objects.count; i++)
        MUST(vtfix_add_address(registry, sample_host_address(ZOO_BIRD_OPS), VTFIX_HOST,
                               synthetic_address(i, VTFIX_HOST)));
    gpu_graph_replay(graph, at.stream);
    test_succeeds(vtfix_report_status(at.reports[0]), "it knows them once they are added");
    tap_ok(sample_weighs_right(registry, at.device, at.objects, sample_fixed(registry)),
           "though the map has grown many times over");
    gpu_graph_free(graph);
    rig_free(&at);
}

static void per_thread_default_stream(vtfix_registry *registry)
{
    const rig at = rig_new(registry, SAMPLE_MIXED);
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
    const rig rigs[] = {rig_new(registry, SAMPLE_BIRDS), rig_new(registry, SAMPLE_BIRDS),
                        rig_new(registry, SAMPLE_BIRDS)};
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
        animal_at(spoiled, spoiled->host, 1000 + round)->ops = sample_host_address(ZOO_BIRD_OPS);
    }
    tap_equal(mistakes, 0, "three busy streams take turns to fail, and each report is its own");
    for (size_t i = 0; i < LENGTH_OF(rigs); i++)
        rig_free(&rigs[i]);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(captured),
                                      TEST_CASE(ordered_without_waiting),
                                      TEST_CASE(first_use_without_waiting),
                                      TEST_CASE(plain_calls_follow_the_default_stream),
                                      TEST_CASE(stream_ordered_memory),
                                      TEST_CASE(type_first_seen_in_capture),
                                      TEST_CASE(addresses_added_after_capture),
                                      TEST_CASE(per_thread_default_stream),
                                      TEST_CASE(errors_keep_to_their_streams),
                                      TEST_CASE(captured_with_its_memory)};
    static const test_case locked = TEST_CASE(managed_memory_that_is_locked);
    sample_test_cuda(cases, LENGTH_OF(cases));
    if (gpu_is_simulated())
        sample_test_cuda(&locked, 1);
    return tap_done();
}
