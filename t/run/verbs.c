/* Every verb, with every kind of run, in every kind of memory, plain and async. */
#include "t/support/sample_objects.h"
#include "t/support/verb.h"

#include <stdlib.h>
#include <string.h>

#define MALLOC_MEMORY ((vtfix_memory)0)
#define MANY ((size_t)1031)
#define FEW ((size_t)37)

typedef struct shape {
    const char *name;
    samples objects;
    const vtfix_type *type;
    size_t stride;
    unsigned flags;
    size_t inset; /* how far into each object the call's pointers lead */
} shape;

#define ARRAY_OF(kind, Struct, count)                                                              \
    {                                                                                              \
        kind, count, sizeof(struct Struct)                                                         \
    }
#define CELLS_OF(kind, count)                                                                      \
    {                                                                                              \
        kind, count, SAMPLE_CELL                                                                   \
    }
#define CRAB_BASE offsetof(struct crab, base)
#define HYDRA_TAIL offsetof(struct hydra, tail)

static const shape shapes[] = {
    {"one bird", CELLS_OF(SAMPLE_BIRDS, 1), &bird_type, 0, 0, 0},
    {"one hydra", CELLS_OF(SAMPLE_HYDRAS, 1), &hydra_type, 0, 0, 0},
    {"one animal", CELLS_OF(SAMPLE_SNAKES, 1), &animal_type, 0, 0, 0},
    {"one crab by its base", CELLS_OF(SAMPLE_CRABS, 1), &animal_type, 0, 0, CRAB_BASE},
    {"one hydra by its tail", CELLS_OF(SAMPLE_HYDRAS, 1), &animal_type, 0, 0, HYDRA_TAIL},
    {"two tables", ARRAY_OF(SAMPLE_WORMS, animal, MANY), &worm_type, 0, 0, 0},
    {"birds", ARRAY_OF(SAMPLE_BIRDS, bird, MANY), &bird_type, 0, 0, 0},
    {"snakes", ARRAY_OF(SAMPLE_SNAKES, snake, MANY), &snake_type, 0, 0, 0},
    {"crabs", ARRAY_OF(SAMPLE_CRABS, crab, MANY), &crab_type, 0, 0, 0},
    {"hydras", ARRAY_OF(SAMPLE_HYDRAS, hydra, MANY), &hydra_type, 0, 0, 0},
    {"whistles", ARRAY_OF(SAMPLE_WHISTLES, whistle, MANY), &whistle_type, 0, 0, 0},
    {"spaced birds", {SAMPLE_BIRDS, MANY, 40}, &bird_type, 40, 0, 0},
    {"mixed", CELLS_OF(SAMPLE_MIXED, MANY), &animal_type, SAMPLE_CELL, 0, 0},
    {"vouched birds", ARRAY_OF(SAMPLE_BIRDS, bird, MANY), &bird_type, 0, VTFIX_RUN_VOUCHED, 0},
    {"vouched crabs", ARRAY_OF(SAMPLE_CRABS, crab, MANY), &crab_type, 0, VTFIX_RUN_VOUCHED, 0},
    {"vouched hydras", ARRAY_OF(SAMPLE_HYDRAS, hydra, MANY), &hydra_type, 0, VTFIX_RUN_VOUCHED, 0},
    {"mixed list", CELLS_OF(SAMPLE_MIXED, MANY), &animal_type, 0, VTFIX_RUN_LIST, 0},
    {"list of crabs", CELLS_OF(SAMPLE_CRABS, MANY), &crab_type, 0, VTFIX_RUN_LIST, 0},
    {"list of bases", CELLS_OF(SAMPLE_CRABS, MANY), &animal_type, 0, VTFIX_RUN_LIST, CRAB_BASE},
    {"list of tails", CELLS_OF(SAMPLE_HYDRAS, MANY), &animal_type, 0, VTFIX_RUN_LIST, HYDRA_TAIL},
    {"list of whistles", CELLS_OF(SAMPLE_WHISTLES, MANY), &whistle_type, 0, VTFIX_RUN_LIST, 0},
};

static const char *const memory_names[] = {"malloc", "device", "pinned", "managed"};

/* Room for a shape's objects, and what a call is given for them. */
typedef struct place {
    vtfix_memory kind;
    vtfix_memory list_kind;
    unsigned char *bytes;
    void *argument;
} place;

typedef struct trial {
    vtfix_registry *registry;
    const shape *shape;
    bool async;
    place host;
    place device;
} trial;

static void *allocate(vtfix_registry *registry, vtfix_memory kind, size_t bytes)
{
    return kind == MALLOC_MEMORY ? test_calloc(bytes, 1) : test_alloc(registry, kind, bytes);
}

static void release(vtfix_registry *registry, vtfix_memory kind, void *memory)
{
    if (kind == MALLOC_MEMORY)
        free(memory);
    else
        MUST(vtfix_free(registry, memory));
}

static place place_new(vtfix_registry *registry, const shape *what, vtfix_memory kind,
                       vtfix_memory list_kind)
{
    const samples objects = what->objects;
    place made = {kind, list_kind, allocate(registry, kind, sample_bytes(objects)), NULL};
    made.argument = made.bytes + what->inset;
    if (what->flags & VTFIX_RUN_LIST) {
        void *list[MANY] = {NULL};
        for (size_t i = 0; i < objects.count; i++)
            list[i] = made.bytes + i * 389 % objects.count * objects.stride + what->inset;
        made.argument = allocate(registry, list_kind, sizeof list);
        MUST(vtfix_copy(registry, made.argument, list, sizeof list));
    }
    return made;
}

static void place_free(vtfix_registry *registry, const shape *what, const place *made)
{
    release(registry, made->kind, made->bytes);
    if (what->flags & VTFIX_RUN_LIST)
        release(registry, made->list_kind, made->argument);
}

/* Fills a place with gaps, but for the host-only fields, which a download must keep. */
static void wipe(const trial *now, const place *where)
{
    const samples objects = now->shape->objects;
    unsigned char *bytes = test_calloc(objects.count, objects.stride);
    memset(bytes, SAMPLE_GAP, sample_bytes(objects));
    for (size_t i = 0; i < objects.count; i++)
        if (sample_kind_at(objects, i) == SAMPLE_HYDRAS)
            ((struct hydra *)(bytes + i * objects.stride))->host_note = sample_on_host().host_note;
    MUST(vtfix_copy(now->registry, where->bytes, bytes, sample_bytes(objects)));
    free(bytes);
}

static bool holds(const trial *now, const place *where, sample_look look)
{
    unsigned char *expected = sample_build(now->shape->objects, look);
    const bool same =
        sample_holds(now->registry, where->bytes, expected, sample_bytes(now->shape->objects));
    free(expected);
    return same;
}

/* After the verb, the device's bytes have the look `on_device`, and the host's are as built. */
static bool step(const trial *now, verb what, sample_look on_device)
{
    const shape *form = now->shape;
    const vtfix_run run = {form->type, form->objects.count, form->stride, form->flags};
    const vtfix_status status =
        verb_do(now->registry, what, now->async, now->device.argument, now->host.argument, run);
    const char *name = verb_name(what, now->async);
    if (status != VTFIX_OK)
        tap_note("%s gave %s: %s", name, vtfix_status_name(status), vtfix_last_error());
    else if (!holds(now, &now->device, on_device))
        tap_note("on the device, after %s", name);
    else if (!holds(now, &now->host, sample_on_host()))
        tap_note("on the host, after %s", name);
    else
        return true;
    return false;
}

static bool is_callable(const trial *now, sample_look look)
{
    const samples objects = now->shape->objects;
    return objects.kind == SAMPLE_WHISTLES ||
           sample_weighs_right(now->registry, now->device.bytes, objects, look);
}

static bool round_trip(const trial *now)
{
    const sample_look uploaded = sample_uploaded(now->registry);
    wipe(now, &now->device);
    if (!step(now, VERB_UPLOAD, uploaded) || !is_callable(now, uploaded))
        return false;
    wipe(now, &now->host);
    return step(now, VERB_DOWNLOAD, uploaded);
}

static bool in_place(const trial *now)
{
    const sample_look fixed = sample_fixed(now->registry);
    sample_put(now->registry, now->device.bytes, now->shape->objects, sample_on_host());
    for (int twice = 0; twice < 2; twice++)
        if (!step(now, VERB_FIX, fixed))
            return false;
    if (!is_callable(now, fixed))
        return false;
    for (int twice = 0; twice < 2; twice++)
        if (!step(now, VERB_UNFIX, sample_on_host()))
            return false;
    return true;
}

static void try_shapes(vtfix_registry *registry, bool async, vtfix_memory host, vtfix_memory device)
{
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        shape copy = shapes[i];
        const shape *form = &copy;
        if (test_is_light() && copy.objects.count == MANY)
            copy.objects.count = FEW;
        /* Lists of device pointers lie beside the host's objects, or else beside their own. */
        const vtfix_memory list_kind = host == VTFIX_MEMORY_MANAGED ? device : host;
        const trial now = {registry, form, async, place_new(registry, form, host, host),
                           place_new(registry, form, device, list_kind)};
        sample_put(registry, now.host.bytes, form->objects, sample_on_host());
        tap_ok(round_trip(&now), "%s: from %s to %s memory and back", form->name,
               memory_names[host], memory_names[device]);
        sample_put(registry, now.host.bytes, form->objects, sample_on_host());
        if (host == VTFIX_MEMORY_PINNED || form->flags & VTFIX_RUN_LIST)
            tap_ok(in_place(&now), "%s: fixed twice and unfixed twice in %s memory", form->name,
                   memory_names[device]);
        place_free(registry, form, &now.host);
        place_free(registry, form, &now.device);
    }
}

static void try_memories(vtfix_registry *registry, bool async)
{
    static const vtfix_memory hosts[] = {VTFIX_MEMORY_PINNED, VTFIX_MEMORY_MANAGED, MALLOC_MEMORY};
    for (size_t i = 0; i < LENGTH_OF(hosts) - async; i++)
        for (vtfix_memory device = VTFIX_MEMORY_DEVICE; device <= VTFIX_MEMORY_MANAGED; device++)
            try_shapes(registry, async, hosts[i], device);
}

static void plain(vtfix_registry *registry)
{
    try_memories(registry, false);
}

static void async(vtfix_registry *registry)
{
    try_memories(registry, true);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(plain), TEST_CASE(async)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
