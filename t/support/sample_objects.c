#include "t/support/sample_objects.h"

#include "t/support/gpu.h"
#include "t/support/synthetic.h"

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

const vtfix_module *sample_module(void)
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

void sample_test_cuda(const test_case *cases, size_t count)
{
    test_on(VTFIX_BACKEND_CUDA, sample_module(), cases, count);
}

void sample_test(const test_case *cases, size_t count)
{
    if (!gpu_is_simulated())
        test_on(VTFIX_BACKEND_CPU, sample_module(), cases, count);
    sample_test_cuda(cases, count);
}

const void *sample_host_address(zoo_entry entry)
{
    return zoo.entries[entry].host;
}

sample_look sample_on_host(void)
{
    sample_look look = {.host_note = HOST_NOTE};
    for (zoo_entry i = 0; i < ZOO_ENTRIES; i++)
        look.address[i] = sample_host_address(i);
    return look;
}

sample_look sample_fixed(const vtfix_registry *registry)
{
    sample_look look = sample_on_host();
    for (zoo_entry i = 0; i < ZOO_ENTRIES; i++) {
        look.address[i] = vtfix_lookup(registry, look.address[i], VTFIX_DEVICE);
        if (!look.address[i] || look.address[i] == sample_host_address(i))
            tap_bail("%s has the device address %p", zoo.entries[i].name, look.address[i]);
    }
    return look;
}

sample_look sample_uploaded(const vtfix_registry *registry)
{
    sample_look look = sample_fixed(registry);
    look.host_note = 0;
    return look;
}

samples sample_of(sample_kind kind, size_t count)
{
    return (samples){kind, count, kind == SAMPLE_MIXED ? SAMPLE_CELL : types[kind]->size};
}

vtfix_run sample_run(samples objects)
{
    const vtfix_type *type = types[objects.kind];
    return objects.stride == type->size ? vtfix_array(type, objects.count)
                                        : vtfix_strided(type, objects.count, objects.stride);
}

size_t sample_bytes(samples objects)
{
    return objects.count * objects.stride;
}

sample_kind sample_kind_at(samples objects, size_t index)
{
    uint64_t state = ~(uint64_t)index;
    return objects.kind == SAMPLE_MIXED ? (sample_kind)test_random_below(&state, SAMPLE_HYDRAS + 1)
                                        : objects.kind;
}

size_t sample_size_at(samples objects, size_t index)
{
    return types[sample_kind_at(objects, index)]->size;
}

static struct animal random_animal(const sample_look *look, zoo_entry table, uint64_t *state)
{
    return (struct animal){look->address[table], test_random(state)};
}

static zoo_trick random_trick(const sample_look *look, uint64_t *state)
{
    const void *const choices[] = {NULL, look->address[ZOO_DOUBLE], look->address[ZOO_INVERT]};
    return __extension__(zoo_trick) choices[test_random_below(state, LENGTH_OF(choices))];
}

static void build_bird(struct bird *bird, const sample_look *look, uint64_t *state)
{
    bird->base = random_animal(look, ZOO_BIRD_OPS, state);
    bird->wings = test_random(state);
}

static void build_hydra(struct hydra *hydra, const sample_look *look, uint64_t *state)
{
    hydra->base = random_animal(look, ZOO_HYDRA_OPS, state);
    for (size_t i = 0; i < LENGTH_OF(hydra->heads); i++)
        hydra->heads[i] = random_trick(look, state);
    hydra->tail = random_animal(look, ZOO_TAIL_OPS, state);
    for (size_t i = 0; i < LENGTH_OF(hydra->riders); i++)
        build_bird(&hydra->riders[i], look, state);
    hydra->host_note = look->host_note;
}

static void build_crab(struct crab *crab, const sample_look *look, uint64_t *state)
{
    crab->shell[0] = test_random(state);
    /* Data that looks like a dispatch pointer must stay as it is. */
    crab->shell[1] = (uintptr_t)sample_host_address(ZOO_CRAB_OPS);
    crab->shell[2] = 0;
    crab->base = random_animal(look, ZOO_CRAB_OPS, state);
    crab->claws = test_random(state);
}

void sample_build_one(void *object, samples objects, size_t index, const sample_look *look)
{
    uint64_t state = index;
    struct snake *snake = object;
    struct whistle *whistle = object;
    switch (sample_kind_at(objects, index)) {
    case SAMPLE_BIRDS:
        build_bird(object, look, &state);
        break;
    case SAMPLE_SNAKES:
        snake->base = random_animal(look, ZOO_SNAKE_OPS, &state);
        snake->trick = random_trick(look, &state);
        snake->length = test_random(&state);
        break;
    case SAMPLE_HYDRAS:
        build_hydra(object, look, &state);
        break;
    case SAMPLE_CRABS:
        build_crab(object, look, &state);
        break;
    case SAMPLE_WHISTLES:
        whistle->pitch = test_random(&state);
        whistle->trick = random_trick(look, &state);
        break;
    default:
        *(struct animal *)object =
            random_animal(look, index % 3 ? ZOO_WORM_OPS : ZOO_SLUG_OPS, &state);
    }
}

unsigned char *sample_build(samples objects, sample_look look)
{
    unsigned char *bytes = test_calloc(objects.count, objects.stride);
    memset(bytes, SAMPLE_GAP, sample_bytes(objects));
    for (size_t i = 0; i < objects.count; i++)
        sample_build_one(bytes + i * objects.stride, objects, i, &look);
    return bytes;
}

void sample_put(vtfix_registry *registry, void *memory, samples objects, sample_look look)
{
    unsigned char *bytes = sample_build(objects, look);
    MUST(vtfix_copy(registry, memory, bytes, sample_bytes(objects)));
    free(bytes);
}

void *sample_new(vtfix_registry *registry, vtfix_memory kind, samples objects, sample_look look)
{
    void *memory = test_alloc(registry, kind, sample_bytes(objects));
    sample_put(registry, memory, objects, look);
    return memory;
}

unsigned char *sample_fetch(vtfix_registry *registry, const void *memory, size_t bytes)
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

bool sample_holds(vtfix_registry *registry, const void *memory, const void *expected, size_t bytes)
{
    unsigned char *got = sample_fetch(registry, memory, bytes);
    const bool same = are_same(got, expected, bytes);
    free(got);
    return same;
}

bool sample_is(vtfix_registry *registry, const void *memory, samples objects, sample_look look)
{
    unsigned char *got = sample_fetch(registry, memory, sample_bytes(objects));
    bool same = true;
    for (size_t i = 0; same && i < objects.count; i++) {
        uint64_t expected[SAMPLE_CELL / sizeof(uint64_t)];
        sample_build_one(expected, objects, i, &look);
        same = are_same(got + i * objects.stride, (const unsigned char *)expected,
                        sample_size_at(objects, i));
        if (!same)
            tap_note("in object %zu of %zu, of kind %d", i, objects.count,
                     (int)sample_kind_at(objects, i));
    }
    free(got);
    return same;
}

static size_t base_offset(samples objects)
{
    return objects.kind == SAMPLE_CRABS ? offsetof(struct crab, base) : 0;
}

static uint64_t *weigh_on_host(unsigned char *bytes, samples objects)
{
    uint64_t *weights = test_calloc(objects.count, sizeof *weights);
    for (size_t i = 0; i < objects.count; i++)
        weights[i] =
            zoo_weigh((struct animal *)(bytes + i * objects.stride + base_offset(objects)));
    free(bytes);
    return weights;
}

static uint64_t *weigh_on_device(vtfix_registry *registry, const char *device, samples objects)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU || gpu_is_simulated())
        return weigh_on_host(sample_fetch(registry, device, sample_bytes(objects)), objects);
    const size_t bytes = objects.count * sizeof(uint64_t);
    uint64_t *results = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    const char *error =
        zoo_weigh_on_gpu(device + base_offset(objects), objects.count, objects.stride, results);
    if (error)
        tap_bail("the kernel that calls the animals failed: %s", error);
    uint64_t *weights = (uint64_t *)sample_fetch(registry, results, bytes);
    MUST(vtfix_free(registry, results));
    return weights;
}

bool sample_weighs_right(vtfix_registry *registry, const void *device, samples objects,
                         sample_look look)
{
    if (!sample_is(registry, device, objects, look))
        return false;
    uint64_t *expected = weigh_on_host(sample_build(objects, sample_on_host()), objects);
    uint64_t *got = weigh_on_device(registry, device, objects);
    const bool same =
        are_same((unsigned char *)got, (unsigned char *)expected, objects.count * sizeof(uint64_t));
    if (!same)
        tap_note("among the results of the calls");
    free(got);
    free(expected);
    return same;
}
