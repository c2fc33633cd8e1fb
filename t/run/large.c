/* Work that goes through the pinned chunks, and past 32 bits. */
#include "t/support/gpu.h"
#include "t/support/sample_objects.h"

#include <stdlib.h>
#include <string.h>

static void million(vtfix_registry *registry)
{
    const samples objects = {SAMPLE_MIXED, test_is_light() ? 60000 : 1000000, sizeof(struct hydra)};
    const vtfix_run run = sample_run(objects);
    const size_t bytes = sample_bytes(objects);
    unsigned char *host = sample_build(objects, sample_on_host());
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    test_succeeds(vtfix_upload(registry, device, host, run), "%zu mixed objects go up", run.count);
    tap_ok(sample_weighs_right(registry, device, objects, sample_uploaded(registry)),
           "calls on the device give the host's results");

    unsigned char *back = sample_build(objects, sample_fixed(registry));
    for (size_t i = 0; i < objects.count; i++)
        ((struct animal *)(back + i * objects.stride))->seed = 0;
    test_succeeds(vtfix_download(registry, back, device, run), "they come back");
    tap_ok(memcmp(back, host, bytes) == 0, "as the same bytes");

    /* Threads take the chunks in any order, and the verdict must not depend on that. */
    for (size_t i = 23456; i < objects.count; i += 10000)
        ((struct animal *)(host + i * objects.stride))->ops = NULL;
    char words[64];
    snprintf(words, sizeof words, "23456|%zu of %zu", (run.count - 23457) / 10000 + 1, run.count);
    test_fails(vtfix_upload(registry, device, host, run), VTFIX_ERROR_OBJECT, words,
               "faults in many chunks are counted, and the first is named");
    MUST(vtfix_copy(registry, device, host, bytes));
    test_fails(vtfix_fix(registry, device, run), VTFIX_ERROR_OBJECT, words, "by fix too");
    test_fails(vtfix_download(registry, back, device, run), VTFIX_ERROR_OBJECT, words,
               "and by download");
    MUST(vtfix_free(registry, device));
    free(back);
    free(host);
}

static void long_list(vtfix_registry *registry)
{
    const samples objects = {SAMPLE_MIXED, test_is_light() ? 30011 : 200003, sizeof(struct hydra)};
    const vtfix_run run = vtfix_list(&animal_type, objects.count);
    unsigned char *host = sample_build(objects, sample_on_host());
    unsigned char *device = sample_new(registry, VTFIX_MEMORY_DEVICE, objects, sample_on_host());
    void **from = test_calloc(2 * objects.count, sizeof *from);
    void **to = from + objects.count;
    for (size_t i = 0; i < objects.count; i++) {
        from[i] = host + i * 7919 % objects.count * objects.stride;
        to[i] = device + i * 7919 % objects.count * objects.stride;
    }
    test_succeeds(vtfix_upload(registry, to, from, run), "a shuffled list goes up");
    tap_ok(sample_weighs_right(registry, device, objects, sample_uploaded(registry)),
           "and is called");
    test_succeeds(vtfix_unfix(registry, to, run), "it is unfixed");
    sample_look unfixed = sample_on_host();
    unfixed.host_note = 0;
    tap_ok(sample_is(registry, device, objects, unfixed), "to the host's addresses");
    MUST(vtfix_fix(registry, to, run));
    sample_put(registry, host, objects, sample_fixed(registry));
    test_succeeds(vtfix_download(registry, from, to, run), "it comes back");
    tap_ok(sample_is(registry, host, objects, sample_on_host()), "as the same bytes");
    MUST(vtfix_free(registry, device));
    free(from);
    free(host);
}

/* Neighbours cross as one piece, which must leave out the faulty ones among them. */
static void packed_list(vtfix_registry *registry)
{
    const samples objects = sample_of(SAMPLE_BIRDS, 50021);
    const vtfix_run run = vtfix_list(&animal_type, objects.count);
    const size_t bytes = sample_bytes(objects);
    struct bird *host = (struct bird *)sample_build(objects, sample_on_host());
    struct bird *expected = test_calloc(objects.count, sizeof *expected);
    struct bird *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    void **from = test_calloc(2 * objects.count, sizeof *from);
    void **to = from + objects.count;
    for (size_t i = 0; i < objects.count; i++) {
        from[i] = &host[i];
        to[i] = &device[i];
    }
    MUST(vtfix_copy(registry, device, expected, bytes));
    to[30000] = to[50000] = &device[objects.count - 1].wings;
    test_fails(vtfix_upload(registry, to, from, run), VTFIX_ERROR_SIZE, "object 30000|past the end",
               "the first place that is too small for its object is named");
    tap_ok(sample_holds(registry, device, expected, bytes), "and nothing has been written");
    to[30000] = &device[30000];
    to[50000] = &device[50000];

    sample_put(registry, expected, objects, sample_uploaded(registry));
    for (size_t i = 12345; i < objects.count; i += 9000)
        host[i] = expected[i] = (struct bird){0};
    test_fails(vtfix_upload(registry, to, from, run), VTFIX_ERROR_OBJECT, "12345|5 of 50021",
               "a list's faults are counted, and the first is named");
    tap_ok(sample_holds(registry, device, expected, bytes), "the others have gone up");
    memset(expected, 0, bytes);
    for (size_t i = 0; i < objects.count; i++)
        from[i] = &expected[i];
    test_fails(vtfix_download(registry, from, to, run), VTFIX_ERROR_OBJECT, "12345|5 of 50021",
               "so too on the way back");
    tap_ok(memcmp(expected, host, bytes) == 0, "where the others arrive");
    MUST(vtfix_free(registry, device));
    free(from);
    free(expected);
    free(host);
}

/* No chunk holds the first size, and each holds two objects of the second. */
static void list_of_giants(vtfix_registry *registry)
{
    enum {
        COUNT = 5
    };
    static vtfix_type types[2];
    const size_t sizes[] = {1 << 20, 300 << 10};
    for (size_t k = 0; k < LENGTH_OF(sizes); k++) {
        const samples objects = {SAMPLE_WHISTLES, COUNT, sizes[k]};
        const size_t bytes = COUNT * sizes[k];
        unsigned char *host = memset(test_calloc(bytes, 1), SAMPLE_GAP, bytes);
        unsigned char *back = test_calloc(bytes, 1);
        unsigned char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
        void *lists[3][COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            lists[0][i] = host + i * sizes[k];
            lists[1][i] = device + i * sizes[k];
            lists[2][i] = back + i * sizes[k];
        }
        types[k] = whistle_type;
        types[k].size = sizes[k];
        const vtfix_run run = vtfix_list(&types[k], COUNT);
        sample_put(registry, host, objects, sample_on_host());
        MUST(vtfix_upload(registry, lists[1], lists[0], run));
        tap_ok(sample_is(registry, device, objects, sample_uploaded(registry)),
               "objects of %zu bytes go up", sizes[k]);
        MUST(vtfix_download(registry, lists[2], lists[1], run));
        tap_ok(memcmp(back, host, bytes) == 0, "and come back");
        MUST(vtfix_free(registry, device));
        free(back);
        free(host);
    }
}

/* The birds at the end are checked in full; for the worms before them the census speaks. */
static void past_4_gib(vtfix_registry *registry)
{
    if (test_is_light() || gpu_is_simulated()) {
        tap_skip("4 GiB", "too slow under a checker or the test driver");
        return;
    }
    const samples tail = {SAMPLE_BIRDS, 1024, 8192};
    const size_t count = ((size_t)1 << 32) / tail.stride + tail.count / 2;
    const size_t tail_offset = (count - tail.count) * tail.stride;
    const vtfix_run run = vtfix_strided(&animal_type, count, tail.stride);
    unsigned char *host = test_calloc(count, tail.stride);
    unsigned char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, count * tail.stride);
    for (size_t i = 0; i < count; i++)
        ((struct animal *)(host + i * tail.stride))->ops = sample_host_address(ZOO_WORM_OPS);
    sample_put(registry, host + tail_offset, tail, sample_on_host());

    vtfix_census census;
    test_succeeds(vtfix_upload(registry, device, host, run), "an upload passes 4 GiB");
    MUST(vtfix_check_objects(registry, device, run, &census));
    tap_equal(census.ready.count, count, "all its objects are ready");
    tap_ok(sample_weighs_right(registry, device + tail_offset, tail, sample_fixed(registry)),
           "those on both sides of the line are called");
    test_succeeds(vtfix_unfix(registry, device, run), "unfix passes it");
    tap_ok(sample_is(registry, device + tail_offset, tail, sample_on_host()),
           "and reaches the end");
    test_succeeds(vtfix_fix(registry, device, run), "fix passes it");
    tap_ok(sample_is(registry, device + tail_offset, tail, sample_fixed(registry)),
           "and reaches the end");
    memset(host + tail_offset, 0, sample_bytes(tail));
    test_succeeds(vtfix_download(registry, host, device, run), "download passes it");
    tap_ok(sample_is(registry, host + tail_offset, tail, sample_on_host()),
           "and brings the last back");
    MUST(vtfix_free(registry, device));
    free(host);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(million), TEST_CASE(long_list),
                                      TEST_CASE(packed_list), TEST_CASE(list_of_giants)};
    static const test_case on_cuda[] = {TEST_CASE(past_4_gib)};
    sample_test(cases, LENGTH_OF(cases));
    sample_test_cuda(on_cuda, LENGTH_OF(on_cuda));
    return tap_done();
}
