/* Types built at run time: any offset, any size, thousands of them. */
#include "t/support/sample_objects.h"
#include "t/support/synthetic.h"
#include "t/support/verb.h"

#include <stdlib.h>
#include <string.h>

#define WORD sizeof(void *)
#define MIB ((size_t)1 << 20)

/* The same objects as each side holds them. */
typedef struct pair {
    size_t bytes;
    const void **host;
    const void **device;
} pair;

static pair pair_new(size_t bytes)
{
    const pair made = {bytes, test_calloc(bytes, 1), test_calloc(bytes, 1)};
    uint64_t state = bytes;
    for (size_t i = 0; i < bytes / WORD; i++)
        made.host[i] = made.device[i] = (const void *)(uintptr_t)test_random(&state);
    return made;
}

static void pair_set(const pair *objects, size_t offset, size_t entry)
{
    objects->host[offset / WORD] = synthetic_address(entry, VTFIX_HOST);
    objects->device[offset / WORD] = synthetic_address(entry, VTFIX_DEVICE);
}

static void *pointers_to(vtfix_registry *registry, char *objects, vtfix_run run)
{
    void **list = test_alloc(registry, VTFIX_MEMORY_PINNED, run.count * WORD);
    for (size_t i = 0; i < run.count; i++)
        list[i] = objects + i * run.stride;
    return list;
}

/* Upload, unfix, fix and download, with the bytes checked after each. */
static bool goes_round(vtfix_registry *registry, const pair *objects, vtfix_run run, bool pinned,
                       bool async, bool listed)
{
    static const verb order[] = {VERB_UPLOAD, VERB_UNFIX, VERB_FIX, VERB_DOWNLOAD};
    char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, objects->bytes);
    char *host = pinned ? test_alloc(registry, VTFIX_MEMORY_PINNED, objects->bytes)
                        : test_calloc(objects->bytes, 1);
    void *device_list = listed ? pointers_to(registry, device, run) : NULL;
    void *host_list = listed ? pointers_to(registry, host, run) : NULL;
    memcpy(host, objects->host, objects->bytes);
    bool right = true;
    for (size_t i = 0; right && i < LENGTH_OF(order); i++) {
        const verb what = order[i];
        const vtfix_status status = listed ? verb_do(registry, what, async, device_list, host_list,
                                                     vtfix_list(run.type, run.count))
                                           : verb_do(registry, what, async, device, host, run);
        right = !status && sample_holds(registry, what == VERB_DOWNLOAD ? host : device,
                                        i % 2 ? objects->host : objects->device, objects->bytes);
        if (!right)
            tap_note("%s, pinned %d, listed %d: %s: %s", verb_name(what, async), pinned, listed,
                     vtfix_status_name(status), status ? vtfix_last_error() : "wrong bytes");
        if (what == VERB_UPLOAD)
            memset(host, 0, objects->bytes);
    }
    MUST(vtfix_free(registry, device_list));
    MUST(vtfix_free(registry, host_list));
    MUST(vtfix_free(registry, device));
    if (pinned)
        MUST(vtfix_free(registry, host));
    else
        free(host);
    return right;
}

/* Takes over `made` and `objects`. */
static void try_every_way(const vtfix_registry *like, synthetic *made, pair objects, vtfix_run run,
                          const char *name)
{
    vtfix_registry *registry = NULL;
    MUST(synthetic_open(&registry, made, like));
    bool right = true;
    for (int listed = 0; listed < 2; listed++)
        for (int way = 0; way < 3; way++)
            right &= goes_round(registry, &objects, run, way > 0, way > 1, listed);
    tap_ok(right, "%s: %zu of %zu bytes", name, run.count, run.stride);
    vtfix_close(registry);
    synthetic_free(made);
    free(objects.host);
    free(objects.device);
}

static void try_mixture(const vtfix_registry *like, size_t types, size_t size, size_t offset,
                        size_t count)
{
    synthetic *made = synthetic_new(types, size, offset);
    const pair objects = pair_new(count * size);
    for (size_t i = 0; i < count; i++)
        pair_set(&objects, i * size + offset, i * 7919 % types);
    char name[64];
    snprintf(name, sizeof name, "%zu types with the table at %zu", types, offset);
    const vtfix_type *type = types == 1 ? &made->types[0] : &made->abstract;
    try_every_way(like, made, objects, vtfix_strided(type, count, size), name);
}

static void offsets_and_sizes(vtfix_registry *like)
{
    static const size_t forms[][2] = {{8, 0},     {16, 8},    {24, 16},     {32, 0},       {64, 56},
                                      {256, 248}, {264, 256}, {4104, 4096}, {65544, 65536}};
    const size_t bytes = test_is_light() ? 20000 : 1500000;
    for (size_t i = 0; i < LENGTH_OF(forms); i++)
        try_mixture(like, i % 2 ? 1 : 8, forms[i][0], forms[i][1], 2 + bytes / forms[i][0]);
}

/* The kernel gives a thread up to four objects, in blocks of 256 threads. */
static void edges_of_blocks(vtfix_registry *like)
{
    static const size_t counts[] = {2, 255, 256, 257, 513, 1023, 1024, 1025};
    for (size_t i = 0; i < LENGTH_OF(counts); i++)
        try_mixture(like, 8, (size_t)16 << i % 3, 0, counts[i]);
}

static void thousands_of_types(vtfix_registry *like)
{
    const size_t types = test_is_light() ? 2000 : 10000;
    try_mixture(like, types, 24, 8, 3 * types);
}

static void larger_than_a_chunk(vtfix_registry *like)
{
    const size_t size = (test_is_light() ? MIB : 2 * MIB + MIB / 2) + 3 * WORD;
    const size_t count = test_is_light() ? 1 : 3;
    const vtfix_slot slots[] = {synthetic_slot("last", VTFIX_SLOT_DISPATCH, size - WORD, WORD),
                                synthetic_slot("hooks", VTFIX_SLOT_FUNCTION, MIB - WORD, 2 * WORD)};
    for (int abstract = 0; abstract < 2; abstract++) {
        synthetic *made = synthetic_new(2, size, size - WORD);
        made->types[0] = synthetic_type("whale", size, slots, LENGTH_OF(slots));
        made->entries[1].kind = VTFIX_ENTRY_FUNCTION;
        made->entries[1].type = NULL;
        const pair objects = pair_new(count * size);
        for (size_t at = 0; at < objects.bytes; at += size) {
            pair_set(&objects, at + size - WORD, 0);
            pair_set(&objects, at + MIB - WORD, 1);
            pair_set(&objects, at + MIB, 1);
        }
        const vtfix_type *type = abstract ? &made->abstract : &made->types[0];
        try_every_way(like, made, objects, vtfix_strided(type, count, size), type->name);
    }
}

/* Each level has a table, and two of the level below. The last has a table of no type. */
static void nested_objects(vtfix_registry *like)
{
    enum {
        LEVELS = 6,
        COUNT = 5
    };
    synthetic *made = synthetic_new(LEVELS + 1, WORD, 0);
    vtfix_slot slots[LEVELS][2];
    size_t size = WORD;
    made->entries[0].type = NULL;
    for (size_t level = 1; level <= LEVELS; level++) {
        slots[level - 1][0] = made->dispatch;
        slots[level - 1][1] = synthetic_slot("halves", VTFIX_SLOT_EMBEDDED, WORD, 2 * size);
        slots[level - 1][1].type = &made->types[level - 1];
        size = WORD + 2 * size;
        made->types[level] = synthetic_type("level", size, slots[level - 1], 2);
    }
    const pair objects = pair_new(COUNT * size);
    size_t pending[COUNT + LEVELS + 1];
    size_t depth = 0;
    while (depth < COUNT)
        pending[depth++] = LEVELS;
    for (size_t at = 0; depth; at += WORD) {
        const size_t level = pending[--depth];
        pair_set(&objects, at, level);
        for (int half = 0; level && half < 2; half++)
            pending[depth++] = level - 1;
    }
    try_every_way(like, made, objects, vtfix_strided(&made->abstract, COUNT, size), "nested");
}

static void plain_data(vtfix_registry *like)
{
    const vtfix_type odd = {sizeof odd, "three bytes", 3, 1, NULL, 0, 0, NULL};
    try_every_way(like, synthetic_new(1, 8, 0), pair_new(2400), vtfix_strided(&odd, 800, 3),
                  "no slots");
}

static void over_aligned(vtfix_registry *like)
{
    synthetic *made = synthetic_new(1, 64, 0);
    made->types[0].alignment = 64;
    vtfix_registry *registry = NULL;
    MUST(synthetic_open(&registry, made, like));
    const void **objects = test_alloc(registry, VTFIX_MEMORY_PINNED, 256);
    const vtfix_run mixed = vtfix_strided(&made->abstract, 2, 72);
    objects[0] = objects[9] = synthetic_address(0, VTFIX_HOST);
    test_fails(vtfix_fix(registry, objects + 9, vtfix_one(&made->types[0])), VTFIX_ERROR_POINTER,
               "thing|64", "a type's own alignment counts");
    test_fails(vtfix_fix(registry, objects, mixed), VTFIX_ERROR_POINTER, "1 of 2|align",
               "also among mixed types");
    tap_ok(objects[0] == synthetic_address(0, VTFIX_DEVICE) &&
               objects[9] == synthetic_address(0, VTFIX_HOST),
           "where the aligned one is done");
    MUST(vtfix_free(registry, objects));
    vtfix_close(registry);
    synthetic_free(made);
}

static void listed_twice(vtfix_registry *registry)
{
    enum {
        LISTED = 4096
    };
    const samples objects = sample_of(SAMPLE_MIXED, 37);
    const vtfix_run run = vtfix_list(&animal_type, LISTED);
    char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(objects));
    char *host = sample_new(registry, VTFIX_MEMORY_PINNED, objects, sample_on_host());
    char **lists = test_alloc(registry, VTFIX_MEMORY_PINNED, (size_t)2 * LISTED * WORD);
    for (size_t i = 0; i < LISTED; i++) {
        lists[i] = device + i % objects.count * objects.stride;
        lists[LISTED + i] = host + i % objects.count * objects.stride;
    }
    for (int async = 0; async < 2; async++)
        for (verb what = 0; what < VERB_COUNT; what++) {
            const bool outward = what == VERB_UPLOAD || what == VERB_FIX;
            const sample_look fixed = sample_fixed(registry);
            const sample_look after = what == VERB_UPLOAD ? sample_uploaded(registry) : fixed;
            sample_put(registry, device, objects, outward ? sample_on_host() : fixed);
            sample_put(registry, host, objects, what == VERB_DOWNLOAD ? fixed : sample_on_host());
            test_succeeds(verb_do(registry, what, async, lists, lists + LISTED, run),
                          "%s of objects listed many times", verb_name(what, async));
            tap_ok(sample_is(registry, what == VERB_DOWNLOAD ? host : device, objects,
                             outward ? after : sample_on_host()),
                   "is as for once");
        }
    MUST(vtfix_free(registry, lists));
    MUST(vtfix_free(registry, host));
    MUST(vtfix_free(registry, device));
}

static void vouched_unread(vtfix_registry *registry)
{
    sample_look garbage = sample_on_host();
    garbage.address[ZOO_BIRD_OPS] = garbage.address[ZOO_TAIL_OPS] = NULL;
    garbage.address[ZOO_HYDRA_OPS] = &garbage;
    const samples herds[] = {sample_of(SAMPLE_BIRDS, 777), sample_of(SAMPLE_HYDRAS, 777)};
    for (size_t i = 0; i < LENGTH_OF(herds); i++) {
        const vtfix_run run = vtfix_vouched(sample_run(herds[i]).type, herds[i].count);
        void *device = sample_new(registry, VTFIX_MEMORY_DEVICE, herds[i], garbage);
        test_succeeds(vtfix_fix(registry, device, run), "a vouched %s may hold any table",
                      run.type->name);
        tap_ok(sample_weighs_right(registry, device, herds[i], sample_fixed(registry)),
               "and is whole");
        MUST(vtfix_free(registry, device));
    }
}

int main(void)
{
    static const test_case cases[] = {
        TEST_CASE(offsets_and_sizes),   TEST_CASE(edges_of_blocks), TEST_CASE(thousands_of_types),
        TEST_CASE(larger_than_a_chunk), TEST_CASE(nested_objects),  TEST_CASE(plain_data),
        TEST_CASE(over_aligned),        TEST_CASE(listed_twice),    TEST_CASE(vouched_unread)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
