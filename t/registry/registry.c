/* Opening, memory, statuses, and several registries in one process. */
#include "t/support/gpu.h"
#include "t/support/sample_objects.h"
#include "t/support/synthetic.h"
#include "t/support/verb.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void statuses(void)
{
#define NAMED(status, number)                                                                      \
    {                                                                                              \
        status, number, #status                                                                    \
    }
    static const struct {
        vtfix_status status;
        int number;
        const char *name;
    } all[] = {NAMED(VTFIX_OK, 0),
               NAMED(VTFIX_ERROR_ARGUMENT, 1),
               NAMED(VTFIX_ERROR_DECLARATION, 2),
               NAMED(VTFIX_ERROR_OBJECT, 3),
               NAMED(VTFIX_ERROR_POINTER, 4),
               NAMED(VTFIX_ERROR_SIZE, 5),
               NAMED(VTFIX_ERROR_CONTEXT, 6),
               NAMED(VTFIX_ERROR_LINK, 7),
               NAMED(VTFIX_ERROR_FORKED, 8),
               NAMED(VTFIX_ERROR_IMAGE, 9),
               NAMED(VTFIX_ERROR_NO_DRIVER, 32),
               NAMED(VTFIX_ERROR_OLD_DRIVER, 33),
               NAMED(VTFIX_ERROR_NO_DEVICE, 34),
               NAMED(VTFIX_ERROR_MEMORY, 35),
               NAMED(VTFIX_ERROR_CUDA, 36),
               NAMED(VTFIX_ERROR_IO, 37)};
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        tap_ok((int)all[i].status == all[i].number &&
                   strcmp(vtfix_status_name(all[i].status), all[i].name) == 0,
               "%s keeps its name and number", all[i].name);
    tap_contains(vtfix_status_name((vtfix_status)20), "unknown", "any number has some name");

    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", VTFIX_VERSION_MAJOR, VTFIX_VERSION_MINOR,
             VTFIX_VERSION_PATCH);
    tap_ok(strcmp(vtfix_version(), version) == 0, "the library's version is the header's");
}

static void *fail_otherwise(void *started_empty)
{
    *(bool *)started_empty = !*vtfix_last_error();
    *(bool *)started_empty &= vtfix_report_status(NULL) == VTFIX_ERROR_ARGUMENT;
    return NULL;
}

static void messages_belong_to_threads(void)
{
    vtfix_registry *registry = NULL;
    const vtfix_options unsized = {0};
    const vtfix_status status = vtfix_open(&registry, &zoo, &unsized);
    bool started_empty = false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, fail_otherwise, &started_empty) == 0)
        pthread_join(thread, NULL);
    tap_ok(started_empty, "a new thread has no message");
    test_fails(status, VTFIX_ERROR_ARGUMENT, "struct_size", "its failure leaves this thread's");
}

static void choice_of_back_end(void)
{
    const vtfix_options defaults = VTFIX_OPTIONS_INIT;
    const vtfix_options any = {sizeof any, VTFIX_BACKEND_ANY, 0};
    vtfix_registry *registries[3];
    const vtfix_status on_cuda = vtfix_open(&registries[0], sample_module(), &defaults);
    tap_equal(vtfix_open(&registries[1], sample_module(), NULL), on_cuda,
              "no options are defaults");
    if (on_cuda == VTFIX_OK)
        tap_equal(vtfix_registry_backend(registries[1]), VTFIX_BACKEND_CUDA, "the default is cuda");
    else
        tap_contains(vtfix_last_error(), "VTFIX_BACKEND_CPU", "with no GPU it names the remedy");
    MUST(vtfix_open(&registries[2], sample_module(), &any));
    tap_equal(vtfix_registry_backend(registries[2]),
              on_cuda == VTFIX_OK ? VTFIX_BACKEND_CUDA : VTFIX_BACKEND_CPU,
              "VTFIX_BACKEND_ANY takes cuda if it can");
    for (size_t i = 0; i < LENGTH_OF(registries); i++)
        vtfix_close(registries[i]);

    vtfix_module no_device_code = zoo;
    no_device_code.initialize = NULL;
    MUST(vtfix_open(&registries[0], &no_device_code, &any));
    tap_equal(vtfix_registry_backend(registries[0]), VTFIX_BACKEND_CPU,
              "it takes cpu for a module with no device code");
    const samples snakes = sample_of(SAMPLE_SNAKES, 9);
    void *device = sample_new(registries[0], VTFIX_MEMORY_DEVICE, snakes, sample_on_host());
    test_succeeds(vtfix_fix(registries[0], device, sample_run(snakes)),
                  "where a function is its own twin");
    MUST(vtfix_free(registries[0], device));
    vtfix_close(registries[0]);
    test_fails(vtfix_open(&registries[0], &no_device_code, NULL), VTFIX_ERROR_NO_DRIVER,
               "without CUDA", "cuda refuses such a module");
}

static void addresses(vtfix_registry *registry)
{
    const char *name = vtfix_registry_device_name(registry);
    tap_ok(*name && (strcmp(name, "cpu") == 0) ==
                        (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU),
           "the device is %s", name);
    for (zoo_entry i = 0; i < ZOO_ENTRIES; i++) {
        const void *host = sample_host_address(i);
        const void *device = vtfix_lookup(registry, host, VTFIX_DEVICE);
        tap_ok(device && device != host && vtfix_lookup(registry, host, VTFIX_HOST) == host &&
                   vtfix_lookup(registry, device, VTFIX_HOST) == host &&
                   vtfix_lookup(registry, device, VTFIX_DEVICE) == device,
               "%s has an address on each side", zoo.entries[i].name);
    }
    tap_ok(!vtfix_lookup(registry, NULL, VTFIX_DEVICE) && !vtfix_lookup(registry, name, VTFIX_HOST),
           "other addresses have none");
    tap_ok(!vtfix_lookup(registry, sample_host_address(ZOO_BIRD_OPS), (vtfix_side)2),
           "there is no third side");
}

static void copies(vtfix_registry *registry)
{
    const samples hydras = sample_of(SAMPLE_HYDRAS, 33);
    const size_t bytes = sample_bytes(hydras);
    unsigned char *built = sample_build(hydras, sample_on_host());
    for (vtfix_memory from = VTFIX_MEMORY_DEVICE; from <= VTFIX_MEMORY_MANAGED; from++)
        for (vtfix_memory to = VTFIX_MEMORY_DEVICE; to <= VTFIX_MEMORY_MANAGED; to++) {
            char *source = sample_new(registry, from, hydras, sample_on_host());
            char *target = test_alloc(registry, to, bytes + 3);
            tap_ok((uintptr_t)source % 256 == 0 && (uintptr_t)target % 256 == 0 &&
                       vtfix_copy(registry, target + 3, source, bytes) == VTFIX_OK &&
                       sample_holds(registry, target + 3, built, bytes),
                   "aligned memory of kind %d copies unchanged to kind %d", (int)from, (int)to);
            MUST(vtfix_free(registry, source));
            MUST(vtfix_free(registry, target));
        }
    tap_ok(sample_is(registry, built, hydras, sample_on_host()),
           "so does malloc memory to its kind");
    test_succeeds(vtfix_copy(registry, NULL, NULL, 0), "no bytes need no pointers");
    free(built);
}

static void bad_memory(vtfix_registry *registry)
{
    char bytes[512] = "";
    void *memory = bytes;
    tap_ok(vtfix_alloc(registry, &memory, VTFIX_MEMORY_DEVICE, 0) == VTFIX_OK && !memory,
           "zero bytes give NULL");
    test_succeeds(vtfix_free(registry, NULL), "which can be freed");
    test_fails(vtfix_alloc(registry, &memory, (vtfix_memory)4, 8), VTFIX_ERROR_ARGUMENT, "kind",
               "there is no fourth kind");
    memory = bytes;
    test_fails(vtfix_alloc(registry, &memory, VTFIX_MEMORY_DEVICE, (size_t)1 << 46),
               VTFIX_ERROR_MEMORY, "device memory|70368744177664", "64 TiB are too much");
    tap_ok(!memory, "and give NULL");

    char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, 256);
    test_fails(vtfix_copy(registry, device, bytes, sizeof bytes), VTFIX_ERROR_SIZE, "past the end",
               "a copy may not run past its destination");
    test_fails(vtfix_copy(registry, bytes, device + 1, 256), VTFIX_ERROR_SIZE, "past the end",
               "nor past its source");
    test_fails(vtfix_copy(registry, device, bytes, SIZE_MAX), VTFIX_ERROR_SIZE, "overflow",
               "nor round the end of the address space");
    test_fails(vtfix_free(registry, bytes), VTFIX_ERROR_POINTER, "vtfix_alloc",
               "the stack cannot be freed");
    test_fails(vtfix_free(registry, device + 8), VTFIX_ERROR_POINTER, "vtfix_alloc",
               "nor the middle of an allocation");
    test_succeeds(vtfix_free(registry, device), "which is still there");
}

static void several_registries(vtfix_registry *registry)
{
    const samples objects = sample_of(SAMPLE_MIXED, 100);
    vtfix_registry *second = test_open(sample_module(), vtfix_registry_backend(registry), 1);
    vtfix_registry *stranger = NULL;
    synthetic *made = synthetic_new(4, 16, 0);
    MUST(synthetic_open(&stranger, made, registry));
    void *device = sample_new(second, VTFIX_MEMORY_DEVICE, objects, sample_on_host());
    test_fails(vtfix_fix(stranger, device, sample_run(objects)), VTFIX_ERROR_OBJECT,
               "synthetic|100 of 100", "a registry knows only its own module");
    test_succeeds(vtfix_fix(second, device, sample_run(objects)), "a second of one module works");

    vtfix_report *report = verb_report_new(second);
    test_fails(vtfix_fix_async(registry, device, sample_run(objects), report, NULL),
               VTFIX_ERROR_ARGUMENT, "report|registry", "a report serves only its own registry");
    test_succeeds(vtfix_report_status(report), "an unused report has no fault");
    vtfix_close(second);
    vtfix_report_free(report);
    vtfix_close(stranger);
    synthetic_free(made);

    tap_ok(sample_weighs_right(registry, device, objects, sample_fixed(registry)),
           "memory and fixed objects outlive their registry");
    test_succeeds(vtfix_free(registry, device), "another registry frees them");
}

/* Words may differ only where each is its own device's address of one entry. */
static void same_as_cpu(vtfix_registry *registry)
{
    vtfix_registry *const sides[] = {test_open(sample_module(), VTFIX_BACKEND_CPU, 0), registry};
    for (sample_kind kind = SAMPLE_WORMS; kind <= SAMPLE_MIXED; kind++) {
        const samples objects = sample_of(kind, 3001);
        const void **words[2];
        for (size_t side = 0; side < 2; side++) {
            void *device = sample_new(sides[side], VTFIX_MEMORY_DEVICE, objects, sample_on_host());
            MUST(vtfix_fix(sides[side], device, sample_run(objects)));
            words[side] = (const void **)sample_fetch(sides[side], device, sample_bytes(objects));
            MUST(vtfix_free(sides[side], device));
        }
        for (size_t i = 0; i < sample_bytes(objects) / sizeof(void *); i++) {
            const void *host = vtfix_lookup(sides[0], words[0][i], VTFIX_HOST);
            if (host && host != words[0][i])
                words[0][i] = vtfix_lookup(registry, host, VTFIX_DEVICE);
        }
        tap_ok(sample_holds(registry, words[1], words[0], sample_bytes(objects)),
               "objects of kind %d are fixed as on the cpu back end", (int)kind);
        free(words[0]);
        free(words[1]);
    }
    vtfix_close(sides[0]);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(addresses), TEST_CASE(copies),
                                      TEST_CASE(bad_memory), TEST_CASE(several_registries)};
    static const test_case on_cuda[] = {TEST_CASE(same_as_cpu)};
    statuses();
    messages_belong_to_threads();
    choice_of_back_end();
    sample_test(cases, LENGTH_OF(cases));
    sample_test_cuda(on_cuda, LENGTH_OF(on_cuda));
    return tap_done();
}
