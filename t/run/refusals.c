/* Calls that cannot apply are refused with their cause, and change nothing. */
#include "t/support/sample_objects.h"
#include "t/support/verb.h"

#include <stdlib.h>
#include <string.h>

#define COUNT ((size_t)8)

enum {
    UPLOAD = 1 << VERB_UPLOAD,
    DOWNLOAD = 1 << VERB_DOWNLOAD,
    COPYING = UPLOAD | DOWNLOAD,
    EVERY_VERB = (1 << VERB_COUNT) - 1,
    PLAIN = 1 << VERB_COUNT,
    ASYNC = PLAIN << 1,
    ALWAYS = EVERY_VERB | PLAIN | ASYNC
};

/* Birds as the host builds them on one side and fixed on the other, so that any verb would show. */
typedef struct bench {
    vtfix_registry *registry;
    samples birds;
    char *device;
    char *host;
} bench;

static bench bench_new(vtfix_registry *registry)
{
    const samples birds = sample_of(SAMPLE_BIRDS, COUNT);
    return (bench){registry, birds, test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(birds)),
                   test_alloc(registry, VTFIX_MEMORY_PINNED, sample_bytes(birds))};
}

static void bench_free(const bench *at)
{
    MUST(vtfix_free(at->registry, at->device));
    MUST(vtfix_free(at->registry, at->host));
}

static void refused(const bench *at, unsigned ways, void *device, void *host, vtfix_run run,
                    vtfix_status status, const char *words, const char *name)
{
    bool unchanged = true;
    for (verb what = 0; what < VERB_COUNT; what++)
        for (int async = 0; async < 2; async++) {
            if (!(ways & 1U << what) || !(ways & (async ? ASYNC : PLAIN)))
                continue;
            const sample_look fixed = sample_fixed(at->registry);
            const sample_look on_host = what == VERB_DOWNLOAD ? fixed : sample_on_host();
            const sample_look on_device = what == VERB_UNFIX ? fixed : sample_on_host();
            sample_put(at->registry, at->host, at->birds, on_host);
            sample_put(at->registry, at->device, at->birds, on_device);
            test_fails(verb_do(at->registry, what, async, device, host, run), status, words,
                       "%s refuses %s", verb_name(what, async), name);
            unchanged &= sample_is(at->registry, at->host, at->birds, on_host) &&
                         sample_is(at->registry, at->device, at->birds, on_device);
        }
    tap_ok(unchanged, "nothing is changed by %s", name);
}

static void bad_runs(vtfix_registry *registry)
{
    static const struct {
        const char *name;
        vtfix_run run;
        vtfix_status status;
        const char *words;
    } runs[] = {
        {"no type", {NULL, COUNT, 0, 0}, VTFIX_ERROR_ARGUMENT, "type"},
        {"an unknown flag", {&bird_type, COUNT, 0, 64}, VTFIX_ERROR_ARGUMENT, "flag"},
        {"a short stride", {&bird_type, COUNT, 16, 0}, VTFIX_ERROR_SIZE, "bird|stride|16|24"},
        {"a misaligning stride", {&bird_type, 2, 28, 0}, VTFIX_ERROR_POINTER, "stride|28|align"},
        {"mixed types with no stride", {&animal_type, COUNT, 0, 0}, VTFIX_ERROR_ARGUMENT, "stride"},
        {"a count that overflows", {&bird_type, SIZE_MAX / 8, 0, 0}, VTFIX_ERROR_SIZE, "overflow"},
        {"a count that wraps to one object",
         {&worm_type, ((size_t)1 << 60) + 1, 0, 0},
         VTFIX_ERROR_SIZE,
         "overflow"},
        {"a stride that overflows", {&bird_type, 3, SIZE_MAX - 7, 0}, VTFIX_ERROR_SIZE, "overflow"},
        {"a list that overflows",
         {&bird_type, SIZE_MAX / 4, 0, VTFIX_RUN_LIST},
         VTFIX_ERROR_SIZE,
         "overflow"},
        {"a list with a stride",
         {&bird_type, 1, 24, VTFIX_RUN_LIST},
         VTFIX_ERROR_ARGUMENT,
         "list|stride"},
        {"data pointers", {&keeper_type, 1, 0, 0}, VTFIX_ERROR_ARGUMENT, "keeper|mirror"},
        {"vouching for an abstract type",
         {&animal_type, COUNT, 24, VTFIX_RUN_VOUCHED},
         VTFIX_ERROR_ARGUMENT,
         "vouch"},
        {"vouching for a type of two tables",
         {&worm_type, COUNT, 24, VTFIX_RUN_VOUCHED},
         VTFIX_ERROR_ARGUMENT,
         "table"},
    };
    const bench at = bench_new(registry);
    for (size_t i = 0; i < LENGTH_OF(runs); i++)
        refused(&at, ALWAYS, at.device, at.host, runs[i].run, runs[i].status, runs[i].words,
                runs[i].name);
    refused(&at, ALWAYS & ~DOWNLOAD, at.device, at.host,
            (vtfix_run){&bird_type, COUNT, 0, VTFIX_RUN_LIVE}, VTFIX_ERROR_ARGUMENT,
            "VTFIX_RUN_LIVE", "a flag of download's");

    vtfix_type owner = bird_type;
    owner.flags = VTFIX_TYPE_NO_DOWNLOAD;
    refused(&at, DOWNLOAD | PLAIN | ASYNC, at.device, at.host, vtfix_array(&owner, COUNT),
            VTFIX_ERROR_ARGUMENT, "bird|download", "a type that may own resources");
    bench_free(&at);
}

static void bad_pointers(vtfix_registry *registry)
{
    const bench at = bench_new(registry);
    const vtfix_run run = vtfix_array(&bird_type, COUNT - 1);
    const unsigned copying = COPYING | PLAIN | ASYNC;
    const vtfix_status pointer = VTFIX_ERROR_POINTER;
    unsigned char *heap = sample_build(at.birds, sample_on_host());
    refused(&at, ALWAYS, NULL, at.host, run, VTFIX_ERROR_ARGUMENT, "NULL", "a NULL device pointer");
    refused(&at, copying, at.device, NULL, run, VTFIX_ERROR_ARGUMENT, "NULL",
            "a NULL host pointer");
    refused(&at, ALWAYS, at.device + 4, at.host, run, pointer, "align",
            "a misaligned device pointer");
    refused(&at, copying, at.device, at.host + 1, run, pointer, "align",
            "a misaligned host pointer");
    refused(&at, ALWAYS, heap, at.host, run, pointer, "a host pointer, passed",
            "a host pointer as the device's");
    refused(&at, copying, at.host, at.device, run, pointer, "a device pointer, passed",
            "swapped arguments");
    refused(&at, COPYING | ASYNC, at.device, heap, run, pointer, "pinned", "malloc memory");
    refused(&at, ALWAYS, at.device, at.host, vtfix_array(&bird_type, (size_t)1 << 30),
            VTFIX_ERROR_SIZE, "past the end", "more objects than their allocation holds");
    refused(&at, copying, at.host, at.host + at.birds.stride, run, pointer, "overlap",
            "a source that overlaps its destination");
    refused(&at, ALWAYS, at.device + 4, at.host + 4, vtfix_list(&bird_type, 1), pointer,
            "list|misaligned", "a misaligned list");
    tap_ok(sample_is(registry, heap, at.birds, sample_on_host()), "the malloc memory is as it was");
    free(heap);
    bench_free(&at);
}

static void bad_lists(vtfix_registry *registry)
{
    const bench at = bench_new(registry);
    const vtfix_run run = vtfix_list(&animal_type, COUNT);
    void **device = test_alloc(registry, VTFIX_MEMORY_PINNED, 2 * COUNT * sizeof *device);
    void **host = device + COUNT;
    unsigned char *heap = sample_build(at.birds, sample_on_host());
    void *pageable[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        pageable[i] = device[i] = at.device + i * at.birds.stride;
        host[i] = at.host + i * at.birds.stride;
    }
    refused(&at, EVERY_VERB | ASYNC, pageable, host, run, VTFIX_ERROR_POINTER, "pinned",
            "a list that the device cannot read");
    device[5] = host[6];
    refused(&at, COPYING | PLAIN, device, host, run, VTFIX_ERROR_POINTER, "overlap",
            "one object's source as another's destination");
    device[5] = pageable[5];

    const struct {
        const char *name;
        void **list;
        void *value;
        unsigned ways;
        const char *words;
    } items[] = {
        {"NULL", device, NULL, ALWAYS, "5|NULL"},
        {"a misaligned pointer", device, (char *)device[5] + 4, ALWAYS, "5|align"},
        {"a host pointer", device, heap, EVERY_VERB | PLAIN, "5|a host pointer, passed"},
        {"NULL on the host", host, NULL, COPYING | PLAIN | ASYNC, "5|NULL"},
        {"a misaligned host pointer", host, (char *)host[5] + 2, COPYING | PLAIN | ASYNC,
         "5|align"},
    };
    for (size_t i = 0; i < LENGTH_OF(items); i++) {
        void *const kept = items[i].list[5];
        items[i].list[5] = items[i].value;
        for (verb what = 0; what < VERB_COUNT; what++)
            for (int async = 0; async < (items[i].ways & ASYNC ? 2 : 1); async++) {
                if (!(items[i].ways & 1U << what))
                    continue;
                sample_put(registry, at.host, at.birds, sample_on_host());
                sample_put(registry, at.device, at.birds, sample_on_host());
                test_fails(verb_do(registry, what, async, device, host, run), VTFIX_ERROR_POINTER,
                           items[i].words, "%s finds %s in a list", verb_name(what, async),
                           items[i].name);
            }
        items[i].list[5] = kept;
    }
    tap_ok(sample_is(registry, heap, at.birds, sample_on_host()), "the malloc memory is as it was");
    free(heap);
    MUST(vtfix_free(registry, device));
    bench_free(&at);
}

static void nothing_to_do(vtfix_registry *registry)
{
    for (verb what = 0; what < VERB_COUNT; what++)
        for (int async = 0; async < 2; async++)
            tap_ok(!verb_do(registry, what, async, NULL, NULL, vtfix_array(&bird_type, 0)) &&
                       !verb_do(registry, what, async, NULL, NULL, vtfix_list(&animal_type, 0)),
                   "%s of no objects needs no pointers", verb_name(what, async));
}

#define NEEDS(call) test_fails(call, VTFIX_ERROR_ARGUMENT, "NULL", "%s", #call)

static void null_arguments(vtfix_registry *registry)
{
    const bench at = bench_new(registry);
    const vtfix_run run = sample_run(at.birds);
    const void *table = sample_host_address(ZOO_BIRD_OPS);
    vtfix_report *report = verb_report_new(registry);
    vtfix_report *other = report;
    vtfix_registry *opened = registry;
    vtfix_census census;
    void *memory = at.device;
    for (verb what = 0; what < VERB_COUNT; what++) {
        NEEDS(verb_do(NULL, what, false, at.device, at.host, run));
        NEEDS(verb_start(NULL, what, at.device, at.host, run, report, NULL));
        NEEDS(verb_start(registry, what, at.device, at.host, run, NULL, NULL));
    }
    NEEDS(vtfix_open(NULL, &zoo, NULL));
    NEEDS(vtfix_open(&opened, NULL, NULL));
    NEEDS(vtfix_report_new(NULL, registry));
    NEEDS(vtfix_report_new(&other, NULL));
    NEEDS(vtfix_report_status(NULL));
    NEEDS(vtfix_alloc(NULL, &memory, VTFIX_MEMORY_DEVICE, 8));
    NEEDS(vtfix_alloc(registry, NULL, VTFIX_MEMORY_DEVICE, 8));
    NEEDS(vtfix_free(NULL, at.device));
    NEEDS(vtfix_copy(NULL, at.device, at.host, 8));
    NEEDS(vtfix_copy(registry, NULL, at.host, 8));
    NEEDS(vtfix_copy(registry, at.device, NULL, 8));
    NEEDS(vtfix_wait(NULL, NULL));
    tap_ok(vtfix_registry_backend(NULL) == VTFIX_BACKEND_ANY && !*vtfix_registry_device_name(NULL),
           "no registry has no back end and no device");
    NEEDS(vtfix_add_address(NULL, table, VTFIX_HOST, &at));
    NEEDS(vtfix_add_address(registry, table, VTFIX_HOST, NULL));
    NEEDS(vtfix_add_example(NULL, &bird_type, VTFIX_HOST, at.host));
    NEEDS(vtfix_add_example(registry, NULL, VTFIX_HOST, at.host));
    NEEDS(vtfix_add_example(registry, &bird_type, VTFIX_HOST, NULL));
    NEEDS(vtfix_check_objects(NULL, at.device, run, &census));
    NEEDS(vtfix_check_objects(registry, at.device, run, NULL));
    NEEDS(vtfix_check_kernel(NULL, NULL));
    tap_ok(!opened && !other && !memory, "failed calls leave NULL for what they would make");
    tap_ok(!vtfix_lookup(NULL, table, VTFIX_HOST), "no registry knows no address");
    vtfix_close(NULL);
    vtfix_report_free(NULL);
    vtfix_report_free(report);
    bench_free(&at);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(bad_runs), TEST_CASE(bad_pointers),
                                      TEST_CASE(bad_lists), TEST_CASE(nothing_to_do),
                                      TEST_CASE(null_arguments)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
