/* Objects that cannot be fixed: the verdict names them, they stay whole, and the rest are done. */
#include "t/support/sample_objects.h"
#include "t/support/verb.h"

#include <stdlib.h>
#include <string.h>

#define COUNT ((size_t)2500)
#define STRANGER ((const void *)0x5eed5eed5ee0)

static const size_t victims[] = {1237, 1238, 1500, 1777, 2000, 2400, COUNT - 1};

typedef struct damage {
    const char *name;
    sample_kind kind;
    zoo_entry entry; /* whose address is written; ZOO_ENTRIES for `value` */
    size_t offset;
    const void *value;
    const char *words;
} damage;

#define IN_HYDRA(field) offsetof(struct hydra, field)

static const damage damages[] = {
    {"an unknown table", SAMPLE_BIRDS, ZOO_ENTRIES, 0, STRANGER,
     "bird|base.ops|0x5eed5eed5ee0|zoo"},
    {"a NULL table", SAMPLE_BIRDS, ZOO_ENTRIES, 0, NULL, "bird|base.ops|NULL"},
    {"a table of all ones", SAMPLE_BIRDS, ZOO_ENTRIES, 0, (const void *)UINTPTR_MAX, "0xffffffff"},
    {"another type's table", SAMPLE_BIRDS, ZOO_SNAKE_OPS, 0, NULL, "bird|snake"},
    {"a function for a table", SAMPLE_BIRDS, ZOO_DOUBLE, 0, NULL, "base.ops|no type"},
    {"an unknown table among mixed", SAMPLE_MIXED, ZOO_ENTRIES, 0, STRANGER, "0x5eed5eed5ee0|zoo"},
    {"a NULL table among mixed", SAMPLE_MIXED, ZOO_ENTRIES, 0, NULL, "NULL"},
    {"a bare table among mixed", SAMPLE_MIXED, ZOO_BARE_OPS, 0, NULL, "bare_ops"},
    {"a table from another offset", SAMPLE_MIXED, ZOO_CRAB_OPS, 0, NULL, "crab_ops|offset|list"},
    {"an unknown function", SAMPLE_HYDRAS, ZOO_ENTRIES, IN_HYDRA(heads[2]), STRANGER,
     "hydra.heads[2]|0x5eed5eed5ee0"},
    {"a table for a function", SAMPLE_HYDRAS, ZOO_BIRD_OPS, IN_HYDRA(heads[1]), NULL,
     "heads[1]|no function"},
    {"a NULL second table", SAMPLE_HYDRAS, ZOO_ENTRIES, IN_HYDRA(tail.ops), NULL, "tail.ops|NULL"},
    {"an unknown embedded table", SAMPLE_HYDRAS, ZOO_ENTRIES, IN_HYDRA(riders[1].base.ops),
     STRANGER, "hydra.riders[1].base.ops|0x5eed5eed5ee0"},
};

/* Victims have the look `before`, with the damage; the others have the look `others`. */
static unsigned char *build_damaged(const damage *harm, sample_look before, sample_look others)
{
    const samples objects = sample_of(harm->kind, COUNT);
    unsigned char *bytes = sample_build(objects, others);
    const void *value = harm->entry == ZOO_ENTRIES ? harm->value : before.address[harm->entry];
    for (size_t i = 0; i < LENGTH_OF(victims); i++) {
        unsigned char *object = bytes + victims[i] * objects.stride;
        sample_build_one(object, objects, victims[i], &before);
        memcpy(object + harm->offset, &value, sizeof value);
    }
    return bytes;
}

/* Each object is as in `expected`, or as in `other` if that is not NULL. */
static bool each_is_either(const unsigned char *got, const unsigned char *expected,
                           const unsigned char *other, samples objects)
{
    for (size_t i = 0; i < objects.count; i++) {
        const size_t at = i * objects.stride;
        if (memcmp(got + at, expected + at, objects.stride) != 0 &&
            (!other || memcmp(got + at, other + at, objects.stride) != 0)) {
            tap_note("object %zu is wrong", i);
            return false;
        }
    }
    return true;
}

static void **list_new(vtfix_registry *registry, unsigned char *bytes, samples objects)
{
    void **list = test_alloc(registry, VTFIX_MEMORY_PINNED, objects.count * sizeof *list);
    for (size_t i = 0; i < objects.count; i++)
        list[i] = bytes + i * objects.stride;
    return list;
}

typedef struct way {
    verb what;
    bool async;
    bool listed;
    bool pageable;
} way;

static vtfix_status go(vtfix_registry *registry, way how, unsigned char *device,
                       unsigned char *host, samples objects, void ***lists)
{
    if (!how.listed)
        return verb_do(registry, how.what, how.async, device, host, sample_run(objects));
    lists[0] = list_new(registry, device, objects);
    lists[1] = list_new(registry, host, objects);
    return verb_do(registry, how.what, how.async, lists[0], lists[1],
                   vtfix_list(sample_run(objects).type, objects.count));
}

static void try_damage(vtfix_registry *registry, const damage *harm, way how)
{
    const samples objects = sample_of(harm->kind, COUNT);
    const size_t bytes = sample_bytes(objects);
    const bool outward = how.what == VERB_UPLOAD || how.what == VERB_FIX;
    const bool copies = how.what == VERB_UPLOAD || how.what == VERB_DOWNLOAD;
    const sample_look before = outward ? sample_on_host() : sample_fixed(registry);
    const sample_look after = how.what == VERB_UPLOAD ? sample_uploaded(registry)
                              : outward               ? sample_fixed(registry)
                                                      : sample_on_host();
    unsigned char *input = build_damaged(harm, before, before);
    unsigned char *whole = build_damaged(harm, before, after);
    unsigned char *unwritten = sample_build(objects, after);
    unsigned char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    unsigned char *host =
        how.pageable ? test_calloc(bytes, 1) : test_alloc(registry, VTFIX_MEMORY_PINNED, bytes);
    unsigned char *source = how.what == VERB_UPLOAD ? host : device;
    unsigned char *target = how.what == VERB_DOWNLOAD ? host : device;
    /* The target's objects are right but for their seeds, which show whether they were written. */
    unsigned char *blank = sample_build(objects, after);
    for (size_t i = 0; i < COUNT; i++)
        ((struct animal *)(blank + i * objects.stride))->seed = 0;
    for (size_t i = 0; i < LENGTH_OF(victims); i++)
        ((struct animal *)(unwritten + victims[i] * objects.stride))->seed = 0;
    MUST(vtfix_copy(registry, target, blank, bytes));
    MUST(vtfix_copy(registry, source, input, bytes));

    char name[128], words[128];
    snprintf(name, sizeof name, "%s, in %s of %s%s", harm->name, verb_name(how.what, how.async),
             how.listed ? "a list" : "an array", how.pageable ? " in malloc memory" : "");
    snprintf(words, sizeof words, "object 1237|7 of 2500|%s", harm->words);
    void **lists[2] = {NULL, NULL};
    test_fails(go(registry, how, device, host, objects, lists), VTFIX_ERROR_OBJECT, words, "%s",
               name);

    unsigned char *got = sample_fetch(registry, target, bytes);
    const bool must_skip = how.what == VERB_DOWNLOAD && !how.async;
    tap_ok(each_is_either(got, must_skip ? unwritten : whole, copies ? unwritten : NULL, objects) &&
               (!copies || sample_holds(registry, source, input, bytes)),
           "%s: those stay whole, and the others are done", name);

    void *const heap[] = {got, blank, unwritten, whole, input, how.pageable ? host : NULL};
    void *const owned[] = {lists[0], lists[1], device, how.pageable ? NULL : host};
    for (size_t i = 0; i < LENGTH_OF(heap); i++)
        free(heap[i]);
    for (size_t i = 0; i < LENGTH_OF(owned); i++)
        MUST(vtfix_free(registry, owned[i]));
}

static void try_every_way(vtfix_registry *registry, const damage *harm, verb what)
{
    /* In a list, a pointer may lead to a crab's base. */
    for (int listed = 0; listed < (harm->entry == ZOO_CRAB_OPS ? 1 : 2); listed++) {
        try_damage(registry, harm, (way){what, false, listed, true});
        try_damage(registry, harm, (way){what, true, listed, false});
        if (what <= VERB_DOWNLOAD)
            try_damage(registry, harm, (way){what, false, listed, false});
    }
}

static void damaged_objects(vtfix_registry *registry)
{
    for (size_t i = 0; i < LENGTH_OF(damages); i++)
        for (verb what = 0; what < VERB_COUNT; what++)
            if (!test_is_light() || what == i % VERB_COUNT)
                try_every_way(registry, &damages[i], what);
}

static void larger_than_the_stride(vtfix_registry *registry)
{
    const samples birds = {SAMPLE_BIRDS, 10, sizeof(struct snake)};
    const vtfix_run run = vtfix_strided(&animal_type, birds.count, birds.stride);
    for (verb what = 0; what < VERB_COUNT; what++) {
        unsigned char *host = sample_build(birds, sample_on_host());
        ((struct animal *)(host + 9 * birds.stride))->ops = sample_host_address(ZOO_HYDRA_OPS);
        void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(birds));
        MUST(vtfix_copy(registry, device, host, sample_bytes(birds)));
        test_fails(verb_do(registry, what, false, device, host, run), VTFIX_ERROR_SIZE,
                   "object 9|hydra|stride", "%s finds a hydra in a snake's room",
                   verb_name(what, false));
        MUST(vtfix_free(registry, device));
        free(host);
    }
}

static void data_pointers_among_mixed(vtfix_registry *registry)
{
    const samples objects = sample_of(SAMPLE_MIXED, 5);
    unsigned char *host = sample_build(objects, sample_on_host());
    const struct keeper keeper = {.base.ops = sample_host_address(ZOO_KEEPER_OPS)};
    memcpy(host + 3 * SAMPLE_CELL, &keeper, sizeof keeper);
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(objects));
    for (verb what = 0; what < VERB_COUNT; what++) {
        MUST(vtfix_copy(registry, device, host, sample_bytes(objects)));
        test_fails(verb_do(registry, what, false, device, host, sample_run(objects)),
                   VTFIX_ERROR_ARGUMENT, "object 3|keeper|mirror",
                   "%s names the remedy for a keeper", verb_name(what, false));
    }
    MUST(vtfix_free(registry, device));
    free(host);
}

static void live_destination(vtfix_registry *registry)
{
    const samples objects = {SAMPLE_SNAKES, 6, SAMPLE_CELL};
    const vtfix_run live = {&animal_type, objects.count, objects.stride, VTFIX_RUN_LIVE};
    void *device = sample_new(registry, VTFIX_MEMORY_DEVICE, objects, sample_fixed(registry));
    unsigned char *host = sample_new(registry, VTFIX_MEMORY_PINNED, objects, sample_on_host());
    struct snake *fourth = (struct snake *)(host + 4 * SAMPLE_CELL);
    struct snake *fifth = (struct snake *)(host + 5 * SAMPLE_CELL);
    for (int async = 0; async < 2; async++) {
        const struct snake original = *fourth;
        const uint64_t length = fifth->length++;
        fourth->base.ops = sample_host_address(ZOO_BIRD_OPS);
        fourth->length = 0;
        test_fails(verb_do(registry, VERB_DOWNLOAD, async, device, host, live), VTFIX_ERROR_OBJECT,
                   "object 4|snake", "%s puts no snake over a live bird",
                   verb_name(VERB_DOWNLOAD, async));
        tap_ok(fourth->base.ops == sample_host_address(ZOO_BIRD_OPS) && fourth->length == 0 &&
                   fifth->length == length,
               "the bird is as it was, and its neighbour is downloaded");
        fourth->base.ops = original.base.ops;
        test_succeeds(verb_do(registry, VERB_DOWNLOAD, async, device, host, live),
                      "over live snakes it works");
        tap_ok(sample_is(registry, host, objects, sample_on_host()), "and brings their bytes");
    }
    MUST(vtfix_free(registry, device));
    MUST(vtfix_free(registry, host));
}

static void check_tally(vtfix_tally got, size_t count, size_t first, const char *name)
{
    if (!tap_ok(got.count == count && got.first == first, "%zu %s", count, name))
        tap_note("got %zu from %zu on; expected them from %zu on", got.count, got.first, first);
}

static void census_in(vtfix_registry *registry, vtfix_memory kind, bool listed)
{
    const samples objects = sample_of(SAMPLE_HYDRAS, COUNT);
    const size_t bytes = sample_bytes(objects);
    const sample_look on_host = sample_on_host();
    struct hydra *mixture = (struct hydra *)sample_build(objects, sample_fixed(registry));
    for (size_t i = 0; i < 5; i++)
        sample_build_one(&mixture[i], objects, i, &on_host);
    mixture[2000].riders[1].base.ops = on_host.address[ZOO_BIRD_OPS];
    mixture[1700].tail.ops = NULL;
    mixture[COUNT - 1].base.ops = STRANGER;
    unsigned char *device = test_alloc(registry, kind, bytes);
    void **list = list_new(registry, device, objects);
    const void *argument = listed ? (void *)list : device;
    const vtfix_run run = listed ? vtfix_list(&animal_type, COUNT) : sample_run(objects);
    MUST(vtfix_copy(registry, device, mixture, bytes));

    vtfix_census census;
    test_succeeds(vtfix_check_objects(registry, argument, run, &census),
                  "a census of %s in memory of kind %d", listed ? "a list" : "an array", (int)kind);
    check_tally(census.ready, COUNT - 8, 5, "are ready");
    check_tally(census.host, 6, 0, "are the host's, if only in part");
    check_tally(census.unknown, 2, 1700, "are unknown");
    tap_ok(sample_holds(registry, device, mixture, bytes), "it changes nothing");

    sample_put(registry, device, objects, sample_fixed(registry));
    MUST(vtfix_check_objects(registry, argument, run, &census));
    check_tally(census.ready, COUNT, 0, "are ready once all are fixed");
    check_tally(census.host, 0, SIZE_MAX, "are then the host's");
    check_tally(census.unknown, 0, SIZE_MAX, "are then unknown");
    MUST(vtfix_free(registry, list));
    MUST(vtfix_free(registry, device));
    free(mixture);
}

static void census(vtfix_registry *registry)
{
    for (vtfix_memory kind = VTFIX_MEMORY_DEVICE; kind <= VTFIX_MEMORY_MANAGED; kind++) {
        census_in(registry, kind, false);
        census_in(registry, kind, true);
    }

    vtfix_census found;
    MUST(vtfix_check_objects(registry, NULL, vtfix_array(&bird_type, 0), &found));
    check_tally(found.ready, 0, SIZE_MAX, "are ready among none");

    const struct keeper keeper = {.base.ops = sample_host_address(ZOO_KEEPER_OPS),
                                  .name = STRANGER};
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof keeper);
    MUST(vtfix_copy(registry, device, &keeper, sizeof keeper));
    const vtfix_type *const views[] = {&keeper_type, &animal_type};
    for (size_t i = 0; i < LENGTH_OF(views); i++) {
        test_succeeds(vtfix_check_objects(registry, device, vtfix_one(views[i]), &found),
                      "a census of a %s ignores data pointers", views[i]->name);
        check_tally(found.host, 1, 0, "keeper is the host's");
    }
    MUST(vtfix_free(registry, device));
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(damaged_objects), TEST_CASE(larger_than_the_stride),
                                      TEST_CASE(data_pointers_among_mixed),
                                      TEST_CASE(live_destination), TEST_CASE(census)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
