/* Entries that gain addresses: by hand, from an example, and from the module's `identify`. */
#include "t/support/sample_objects.h"
#include "t/support/synthetic.h"
#include "t/support/verb.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct thing {
    uint64_t data;
    const void *table;
} thing;

static const void *host_at(size_t index)
{
    return synthetic_address(index, VTFIX_HOST);
}

static const void *device_at(size_t index)
{
    return synthetic_address(index, VTFIX_DEVICE);
}

static synthetic *things_new(size_t count)
{
    return synthetic_new(count, sizeof(thing), offsetof(thing, table));
}

/* What the verb makes of one thing's table; NULL if it fails, with the status in *status. */
static const void *crossed(vtfix_registry *registry, verb what, const vtfix_type *type,
                           const void *table, vtfix_status *status)
{
    thing host = {7, table};
    thing *device = test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof *device);
    *device = host;
    *status = verb_do(registry, what, false, device, &host, vtfix_one(type));
    const void *result = what == VERB_DOWNLOAD ? host.table : device->table;
    MUST(vtfix_free(registry, device));
    return *status ? NULL : result;
}

static void crosses_as(vtfix_registry *registry, verb what, const vtfix_type *type,
                       const void *table, const void *expected, const char *name)
{
    vtfix_status status = VTFIX_OK;
    if (!tap_equal((uintptr_t)crossed(registry, what, type, table, &status), (uintptr_t)expected,
                   "%s: %s", verb_name(what, false), name))
        tap_note("%s: %s", vtfix_status_name(status), vtfix_last_error());
}

static void does_not_cross(vtfix_registry *registry, verb what, const vtfix_type *type,
                           const void *table, const char *words, const char *name)
{
    vtfix_status status = VTFIX_OK;
    crossed(registry, what, type, table, &status);
    test_fails(status, VTFIX_ERROR_OBJECT, words, "%s: %s", verb_name(what, false), name);
}

static void added_by_hand(vtfix_registry *like)
{
    synthetic *made = things_new(2);
    made->entries[0].name = "other_ops";
    const vtfix_type *type = &made->abstract;
    vtfix_registry *registry = NULL;
    MUST(synthetic_open(&registry, made, like));
    does_not_cross(registry, VERB_FIX, type, host_at(9), "synthetic", "an address is unknown");
    test_succeeds(vtfix_add_address(registry, host_at(1), VTFIX_HOST, host_at(9)), "it is added");
    test_succeeds(vtfix_add_address(registry, device_at(1), VTFIX_HOST, host_at(9)), "and again");
    test_succeeds(vtfix_add_address(registry, host_at(9), VTFIX_DEVICE, device_at(9)),
                  "and one on the device, by the new one");
    for (verb what = 0; what < VERB_COUNT; what++) {
        const void *canonical = what == VERB_UPLOAD || what == VERB_FIX ? device_at(1) : host_at(1);
        const bool outward = canonical == device_at(1);
        crosses_as(registry, what, type, outward ? host_at(9) : device_at(9), canonical,
                   "it becomes the canonical address");
    }
    tap_ok(vtfix_lookup(registry, device_at(9), VTFIX_HOST) == host_at(1) &&
               vtfix_lookup(registry, host_at(9), VTFIX_DEVICE) == device_at(1),
           "lookup gives the canonical addresses");

    test_fails(vtfix_add_address(registry, host_at(0), VTFIX_HOST, host_at(9)),
               VTFIX_ERROR_DECLARATION, "other_ops|thing_ops", "one address serves one entry");
    test_fails(vtfix_add_address(registry, host_at(5), VTFIX_HOST, host_at(6)), VTFIX_ERROR_OBJECT,
               "0x1100000000a0", "the known address must be known");
    test_fails(vtfix_add_address(registry, host_at(0), (vtfix_side)2, host_at(6)),
               VTFIX_ERROR_ARGUMENT, "side", "there is no third side");
    tap_ok(vtfix_lookup(registry, host_at(9), VTFIX_HOST) == host_at(1) &&
               !vtfix_lookup(registry, host_at(6), VTFIX_HOST),
           "refused additions change nothing");
    vtfix_close(registry);
    synthetic_free(made);
}

static void learned_from_examples(vtfix_registry *like)
{
    synthetic *made = things_new(2);
    const vtfix_type *type = &made->types[1];
    made->entries[1].host = NULL;
    vtfix_registry *registry = NULL;
    MUST(synthetic_open(&registry, made, like));
    tap_ok(!vtfix_lookup(registry, device_at(1), VTFIX_HOST), "a host address can be missing");
    does_not_cross(registry, VERB_UNFIX, type, device_at(1), "example", "that needs an example");
    does_not_cross(registry, VERB_DOWNLOAD, type, device_at(1), "example", "that needs an example");

    const vtfix_run vouched = vtfix_vouched(type, 1);
    thing *pinned = test_alloc(registry, VTFIX_MEMORY_PINNED, 2 * sizeof *pinned);
    pinned[0] = pinned[1] = (thing){0, device_at(1)};
    for (int async = 0; async < 2; async++) {
        test_fails(verb_do(registry, VERB_UNFIX, async, pinned, NULL, vouched), VTFIX_ERROR_OBJECT,
                   "example", "vouching does not help unfix");
        test_fails(verb_do(registry, VERB_DOWNLOAD, async, pinned, pinned + 1, vouched),
                   VTFIX_ERROR_OBJECT, "example", "nor download");
    }
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        test_fails(vtfix_add_example(registry, type, VTFIX_HOST, pinned), VTFIX_ERROR_OBJECT,
                   "other side", "a fixed object is no example of the host's");
    MUST(vtfix_free(registry, pinned));

    const thing examples[] = {{1, host_at(7)}, {2, host_at(8)}, {3, device_at(8)}, {4, NULL}};
    test_succeeds(vtfix_add_example(registry, type, VTFIX_HOST, &examples[0]), "one is given");
    test_succeeds(vtfix_add_example(registry, type, VTFIX_HOST, &examples[1]), "and another");
    void *built_there = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof(thing));
    MUST(vtfix_copy(registry, built_there, &examples[2], sizeof(thing)));
    test_succeeds(vtfix_add_example(registry, type, VTFIX_DEVICE, built_there),
                  "and one in device memory");
    MUST(vtfix_free(registry, built_there));
    crosses_as(registry, VERB_FIX, &made->abstract, host_at(8), device_at(1), "each is known");
    crosses_as(registry, VERB_UNFIX, type, device_at(1), host_at(7), "the first is canonical");
    crosses_as(registry, VERB_UNFIX, type, device_at(8), host_at(7), "for the device's too");

    test_fails(vtfix_add_example(registry, type, VTFIX_HOST, &examples[3]), VTFIX_ERROR_OBJECT,
               "NULL", "an example needs a table");
    test_fails(vtfix_add_example(registry, &made->types[0], VTFIX_HOST, &examples[0]),
               VTFIX_ERROR_OBJECT, "another type|thing_ops", "and not another type's");
    test_fails(vtfix_add_example(registry, &made->abstract, VTFIX_HOST, &examples[0]),
               VTFIX_ERROR_ARGUMENT, "anything|no table", "and an exact type");
    vtfix_close(registry);
    synthetic_free(made);
}

static void example_of_several_tables(vtfix_registry *registry)
{
    const samples hydras = sample_of(SAMPLE_HYDRAS, 3);
    sample_look foreign = sample_on_host();
    foreign.address[ZOO_HYDRA_OPS] = host_at(1);
    foreign.address[ZOO_TAIL_OPS] = host_at(2);
    foreign.address[ZOO_BIRD_OPS] = host_at(3);
    void *objects = sample_new(registry, VTFIX_MEMORY_PINNED, hydras, foreign);
    test_succeeds(vtfix_add_example(registry, &hydra_type, VTFIX_HOST, objects),
                  "a hydra of another library is an example");
    test_succeeds(vtfix_fix(registry, objects, sample_run(hydras)), "so its like can be fixed");
    tap_ok(sample_weighs_right(registry, objects, hydras, sample_fixed(registry)), "and called");
    MUST(vtfix_free(registry, objects));

    const struct animal worm = {host_at(4), 0};
    test_fails(vtfix_add_example(registry, &worm_type, VTFIX_HOST, &worm), VTFIX_ERROR_ARGUMENT,
               "animal|table", "an example cannot say which of two tables it has");
}

/* Knows host_at(100 + i) for entry i, and has a word to say about host_at(50). */
static size_t identify(const vtfix_module *module, const void *table, char *reason, size_t size)
{
    atomic_fetch_add((atomic_uint *)module->context, 1);
    for (size_t i = 0; i <= module->entry_count; i++)
        if (table == host_at(100 + i))
            return i;
    if (table == host_at(50))
        snprintf(reason, size, "a 100%% unlisted subclass");
    return SIZE_MAX;
}

static synthetic *nameless_things_new(size_t count, atomic_uint *questions)
{
    synthetic *made = things_new(count);
    made->module.identify = identify;
    made->module.context = questions;
    for (size_t i = 0; i < count; i++)
        made->entries[i].host = NULL;
    return made;
}

static void learned_by_asking(vtfix_registry *like)
{
    enum {
        TYPES = 40,
        COUNT = 100000
    };
    atomic_uint questions = 0;
    synthetic *made = nameless_things_new(TYPES, &questions);
    vtfix_registry *registry = NULL;
    MUST(synthetic_open(&registry, made, like));

    const vtfix_run run = vtfix_strided(&made->abstract, COUNT, sizeof(thing));
    thing *host = test_calloc(COUNT, sizeof *host);
    thing *expected = test_calloc(COUNT, sizeof *host);
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, COUNT * sizeof *host);
    for (size_t i = 0; i < COUNT; i++) {
        host[i] = (thing){i, host_at(100 + i * i % (TYPES - 3))};
        expected[i] = (thing){i, device_at(i * i % (TYPES - 3))};
    }
    test_succeeds(vtfix_upload(registry, device, host, run), "upload asks about unknown tables");
    tap_ok(sample_holds(registry, device, expected, COUNT * sizeof *host), "and uses the answers");
    tap_ok(questions <= TYPES * VTFIX_MAX_THREADS, "not once an object, but %u times", questions);
    test_succeeds(vtfix_unfix(registry, device, run), "the kernel has learned them too");
    tap_ok(sample_holds(registry, device, host, COUNT * sizeof *host), "as the host's addresses");

    crosses_as(registry, VERB_FIX, &made->abstract, host_at(100 + TYPES - 1), device_at(TYPES - 1),
               "it asks about objects in pinned memory");
    does_not_cross(registry, VERB_UPLOAD, &made->abstract, host_at(50), "a 100% unlisted subclass",
                   "the module's reason is passed on");
    does_not_cross(registry, VERB_UPLOAD, &made->abstract, host_at(100 + TYPES),
                   "no type of module", "an index past the entries is no answer");

    /* The library may look at the first objects alone, until it meets a stranger. */
    host[COUNT - 1].table = host_at(100 + TYPES - 2);
    expected[COUNT - 1].table = device_at(TYPES - 2);
    test_succeeds(vtfix_upload(registry, device, host, run),
                  "a type that only the last object has");
    tap_ok(sample_holds(registry, device, expected, COUNT * sizeof *host), "is learned too");
    MUST(vtfix_free(registry, device));
    free(expected);
    free(host);
    vtfix_close(registry);
    synthetic_free(made);
}

static bool learns_in_one_call(vtfix_registry *registry, const synthetic *made, size_t entry,
                               verb what, bool async, bool listed)
{
    const bool live = what == VERB_DOWNLOAD;
    thing *things = test_alloc(registry, VTFIX_MEMORY_PINNED, 2 * sizeof *things);
    thing **lists = test_alloc(registry, VTFIX_MEMORY_PINNED, 2 * sizeof(thing *));
    thing *device = lists[0] = &things[0];
    thing *host = lists[1] = &things[1];
    *device = (thing){1, live ? device_at(entry) : host_at(100 + entry)};
    *host = (thing){2, host_at(100 + entry)};
    vtfix_run run =
        listed ? vtfix_list(&made->abstract, 1) : vtfix_strided(&made->abstract, 1, sizeof(thing));
    run.flags |= live ? VTFIX_RUN_LIVE : 0;
    const vtfix_status status = listed ? verb_do(registry, what, async, lists, lists + 1, run)
                                       : verb_do(registry, what, async, device, host, run);
    const bool right = !status && device->table == device_at(entry) &&
                       host->table == host_at(100 + entry) &&
                       (what == VERB_FIX || host->data == device->data);
    if (status)
        tap_note("%s", vtfix_last_error());
    MUST(vtfix_free(registry, lists));
    MUST(vtfix_free(registry, things));
    return right;
}

static void every_reader_asks(vtfix_registry *like)
{
    atomic_uint questions = 0;
    synthetic *made = nameless_things_new(16, &questions);
    vtfix_registry *registry = NULL;
    MUST(synthetic_open(&registry, made, like));
    size_t entry = 0;
    for (verb what = VERB_UPLOAD; what <= VERB_FIX; what++)
        for (int async = 0; async < 2; async++)
            for (int listed = 0; listed < 2; listed++)
                tap_ok(learns_in_one_call(registry, made, entry++, what, async, listed),
                       "%s of %s learns from host objects", verb_name(what, async),
                       listed ? "a list" : "an array");

    const thing unseen = {0, host_at(100 + entry)};
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof unseen);
    MUST(vtfix_copy(registry, device, &unseen, sizeof unseen));
    test_fails(vtfix_fix(registry, device, vtfix_one(&made->abstract)), VTFIX_ERROR_OBJECT,
               "static type|example",
               "bytes already on the device need more, and the error says what");
    MUST(vtfix_free(registry, device));
    vtfix_close(registry);
    synthetic_free(made);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(added_by_hand), TEST_CASE(learned_from_examples),
                                      TEST_CASE(example_of_several_tables),
                                      TEST_CASE(learned_by_asking), TEST_CASE(every_reader_asks)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
