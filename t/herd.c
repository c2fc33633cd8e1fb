#include "herd.h"

#include "gpu.h"
#include "synthetic.h"

#include <stdlib.h>
#include <string.h>

#define HOST_NOTE UINT64_C(0x686f73746e6f7465)

static const vtfix_type *const types[] = {&worm_type, &bird_type,    &snake_type, &hydra_type,
                                          &crab_type, &whistle_type, &animal_type};

static uint64_t double_twin(uint64_t value)
{
    return value + value;
}

static uint64_t invert_twin(uint64_t value)
{
    return value ^ UINT64_MAX;
}

const vtfix_module *herd_module(void)
{
    static vtfix_entry entries[ZOO_ENTRIES];
    static vtfix_module module;
    if (!module.entries) {
        memcpy(entries, zoo.entries, sizeof entries);
        entries[ZOO_DOUBLE].twin = __extension__(const void *) double_twin;
        entries[ZOO_INVERT].twin = __extension__(const void *) invert_twin;
        module = zoo;
        module.entries = entries;
        if (gpu_is_simulated())
            module.initialize = synthetic_initialize;
    }
    return &module;
}

void herd_test_cuda(const test_case *cases, size_t count)
{
    test_on(VTFIX_BACKEND_CUDA, herd_module(), cases, count);
}

void herd_test(const test_case *cases, size_t count)
{
    if (!gpu_is_simulated())
        test_on(VTFIX_BACKEND_CPU, herd_module(), cases, count);
    herd_test_cuda(cases, count);
}

const void *herd_host_address(zoo_entry entry)
{
    return zoo.entries[entry].host;
}

herd_look herd_on_host(void)
{
    herd_look look = {.host_note = HOST_NOTE};
    for (zoo_entry i = 0; i < ZOO_ENTRIES; i++)
        look.address[i] = herd_host_address(i);
    return look;
}

herd_look herd_fixed(const vtfix_registry *registry)
{
    herd_look look = herd_on_host();
    for (zoo_entry i = 0; i < ZOO_ENTRIES; i++) {
        look.address[i] = vtfix_lookup(registry, look.address[i], VTFIX_DEVICE);
        if (!look.address[i] || look.address[i] == herd_host_address(i))
            tap_bail("%s has the device address %p", zoo.entries[i].name, look.address[i]);
    }
    return look;
}

herd_look herd_uploaded(const vtfix_registry *registry)
{
    herd_look look = herd_fixed(registry);
    look.host_note = 0;
    return look;
}

herd herd_of(herd_kind kind, size_t count)
{
    return (herd){kind, count, kind == HERD_MIXED ? HERD_CELL : types[kind]->size};
}

vtfix_run herd_run(herd objects)
{
    const vtfix_type *type = types[objects.kind];
    return objects.stride == type->size ? vtfix_array(type, objects.count)
                                        : vtfix_strided(type, objects.count, objects.stride);
}

size_t herd_bytes(herd objects)
{
    return objects.count * objects.stride;
}

herd_kind herd_kind_at(herd objects, size_t index)
{
    uint64_t state = ~(uint64_t)index;
    return objects.kind == HERD_MIXED ? (herd_kind)test_random_below(&state, HERD_HYDRAS + 1)
                                      : objects.kind;
}

size_t herd_size_at(herd objects, size_t index)
{
    return types[herd_kind_at(objects, index)]->size;
}

static struct animal random_animal(const herd_look *look, zoo_entry table, uint64_t *state)
{
    return (struct animal){look->address[table], test_random(state)};
}

static zoo_trick random_trick(const herd_look *look, uint64_t *state)
{
    const void *const choices[] = {NULL, look->address[ZOO_DOUBLE], look->address[ZOO_INVERT]};
    return __extension__(zoo_trick) choices[test_random_below(state, LENGTH_OF(choices))];
}

static void build_bird(struct bird *bird, const herd_look *look, uint64_t *state)
{
    bird->base = random_animal(look, ZOO_BIRD_OPS, state);
    bird->wings = test_random(state);
}

static void build_hydra(struct hydra *hydra, const herd_look *look, uint64_t *state)
{
    hydra->base = random_animal(look, ZOO_HYDRA_OPS, state);
    for (size_t i = 0; i < LENGTH_OF(hydra->heads); i++)
        hydra->heads[i] = random_trick(look, state);
    hydra->tail = random_animal(look, ZOO_TAIL_OPS, state);
    for (size_t i = 0; i < LENGTH_OF(hydra->riders); i++)
        build_bird(&hydra->riders[i], look, state);
    hydra->host_note = look->host_note;
}

static void build_crab(struct crab *crab, const herd_look *look, uint64_t *state)
{
    crab->shell[0] = test_random(state);
    /* Data that looks like a dispatch pointer must stay as it is. */
    crab->shell[1] = (uintptr_t)herd_host_address(ZOO_CRAB_OPS);
    crab->shell[2] = 0;
    crab->base = random_animal(look, ZOO_CRAB_OPS, state);
    crab->claws = test_random(state);
}

void herd_build_one(void *object, herd objects, size_t index, const herd_look *look)
{
    uint64_t state = index;
    struct snake *snake = object;
    struct whistle *whistle = object;
    switch (herd_kind_at(objects, index)) {
    case HERD_BIRDS:
        build_bird(object, look, &state);
        break;
    case HERD_SNAKES:
        snake->base = random_animal(look, ZOO_SNAKE_OPS, &state);
        snake->trick = random_trick(look, &state);
        snake->length = test_random(&state);
        break;
    case HERD_HYDRAS:
        build_hydra(object, look, &state);
        break;
    case HERD_CRABS:
        build_crab(object, look, &state);
        break;
    case HERD_WHISTLES:
        whistle->pitch = test_random(&state);
        whistle->trick = random_trick(look, &state);
        break;
    default:
        *(struct animal *)object =
            random_animal(look, index % 3 ? ZOO_WORM_OPS : ZOO_SLUG_OPS, &state);
    }
}

unsigned char *herd_build(herd objects, herd_look look)
{
    unsigned char *bytes = test_calloc(objects.count, objects.stride);
    memset(bytes, HERD_GAP, herd_bytes(objects));
    for (size_t i = 0; i < objects.count; i++)
        herd_build_one(bytes + i * objects.stride, objects, i, &look);
    return bytes;
}

void herd_put(vtfix_registry *registry, void *memory, herd objects, herd_look look)
{
    unsigned char *bytes = herd_build(objects, look);
    MUST(vtfix_copy(registry, memory, bytes, herd_bytes(objects)));
    free(bytes);
}

void *herd_new(vtfix_registry *registry, vtfix_memory kind, herd objects, herd_look look)
{
    void *memory = test_alloc(registry, kind, herd_bytes(objects));
    herd_put(registry, memory, objects, look);
    return memory;
}

unsigned char *herd_fetch(vtfix_registry *registry, const void *memory, size_t bytes)
{
    unsigned char *copy = test_calloc(bytes, 1);
    MUST(vtfix_copy(registry, copy, memory, bytes));
    return copy;
}

static bool are_same(const unsigned char *got, const unsigned char *expected, size_t bytes)
{
    if (memcmp(got, expected, bytes) == 0)
        return true;
    size_t at = 0;
    while (at + sizeof(uint64_t) < bytes && memcmp(got + at, expected + at, sizeof(uint64_t)) == 0)
        at += sizeof(uint64_t);
    const size_t width = bytes - at < sizeof(uint64_t) ? bytes - at : sizeof(uint64_t);
    unsigned long long words[2] = {0, 0};
    memcpy(&words[0], got + at, width);
    memcpy(&words[1], expected + at, width);
    tap_note("byte %zu of %zu: got %#llx, expected %#llx", at, bytes, words[0], words[1]);
    return false;
}

bool herd_holds(vtfix_registry *registry, const void *memory, const void *expected, size_t bytes)
{
    unsigned char *got = herd_fetch(registry, memory, bytes);
    const bool same = are_same(got, expected, bytes);
    free(got);
    return same;
}

bool herd_is(vtfix_registry *registry, const void *memory, herd objects, herd_look look)
{
    unsigned char *got = herd_fetch(registry, memory, herd_bytes(objects));
    bool same = true;
    for (size_t i = 0; same && i < objects.count; i++) {
        uint64_t expected[HERD_CELL / sizeof(uint64_t)];
        herd_build_one(expected, objects, i, &look);
        same = are_same(got + i * objects.stride, (const unsigned char *)expected,
                        herd_size_at(objects, i));
        if (!same)
            tap_note("in object %zu of %zu, of kind %d", i, objects.count,
                     (int)herd_kind_at(objects, i));
    }
    free(got);
    return same;
}

static size_t base_offset(herd objects)
{
    return objects.kind == HERD_CRABS ? offsetof(struct crab, base) : 0;
}

static uint64_t *weigh_on_host(unsigned char *bytes, herd objects)
{
    uint64_t *weights = test_calloc(objects.count, sizeof *weights);
    for (size_t i = 0; i < objects.count; i++)
        weights[i] =
            zoo_weigh((struct animal *)(bytes + i * objects.stride + base_offset(objects)));
    free(bytes);
    return weights;
}

static uint64_t *weigh_on_device(vtfix_registry *registry, const char *device, herd objects)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU || gpu_is_simulated())
        return weigh_on_host(herd_fetch(registry, device, herd_bytes(objects)), objects);
    const size_t bytes = objects.count * sizeof(uint64_t);
    uint64_t *results = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    const char *error =
        zoo_weigh_on_gpu(device + base_offset(objects), objects.count, objects.stride, results);
    if (error)
        tap_bail("the kernel that calls the animals failed: %s", error);
    uint64_t *weights = (uint64_t *)herd_fetch(registry, results, bytes);
    MUST(vtfix_free(registry, results));
    return weights;
}

bool herd_weighs_right(vtfix_registry *registry, const void *device, herd objects, herd_look look)
{
    if (!herd_is(registry, device, objects, look))
        return false;
    uint64_t *expected = weigh_on_host(herd_build(objects, herd_on_host()), objects);
    uint64_t *got = weigh_on_device(registry, device, objects);
    const bool same =
        are_same((unsigned char *)got, (unsigned char *)expected, objects.count * sizeof(uint64_t));
    if (!same)
        tap_note("among the results of the calls");
    free(got);
    free(expected);
    return same;
}
