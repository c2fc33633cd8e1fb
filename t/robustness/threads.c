/* Sixteen threads on one registry. */
#include "t/support/sample_graph.h"
#include "t/support/synthetic.h"
#include "t/support/verb.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 16
};

typedef struct worker worker;
struct worker {
    vtfix_registry *registry;
    void *shared;
    bool (*work)(const worker *self);
    pthread_barrier_t *start;
    size_t index;
    bool passed;
};

static void *run_worker(void *argument)
{
    worker *self = argument;
    pthread_barrier_wait(self->start);
    self->passed = self->work(self);
    if (!self->passed)
        tap_note("thread %zu failed; its last message: %s", self->index, vtfix_last_error());
    return NULL;
}

static bool together(vtfix_registry *registry, bool (*work)(const worker *), void *shared)
{
    pthread_t threads[THREADS];
    worker workers[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){registry, shared, work, &start, i, false};
        if (pthread_create(&threads[i], NULL, run_worker, &workers[i]) != 0)
            tap_bail("cannot start a thread");
    }
    bool passed = true;
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        passed &= workers[i].passed;
    }
    pthread_barrier_destroy(&start);
    return passed;
}

static size_t rounds(void)
{
    return test_is_light() ? 2 : 10;
}

/* Each thread has a faulty object at an index of its own, so a verdict that strays shows. */
static bool cross_and_fail(const worker *self, samples objects, bool async)
{
    vtfix_registry *registry = self->registry;
    const vtfix_run run = sample_run(objects);
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(objects));
    unsigned char *host = async
                              ? sample_new(registry, VTFIX_MEMORY_PINNED, objects, sample_on_host())
                              : sample_build(objects, sample_on_host());
    static const verb order[] = {VERB_UPLOAD, VERB_UNFIX, VERB_FIX, VERB_DOWNLOAD};
    bool passed = true;
    for (size_t i = 0; i < LENGTH_OF(order); i++)
        passed = passed && verb_do(registry, order[i], async, device, host, run) == VTFIX_OK;
    passed = passed && sample_is(registry, device, objects, sample_uploaded(registry)) &&
             sample_is(registry, host, objects, sample_on_host());

    char words[32];
    const size_t victim = 300 + self->index;
    snprintf(words, sizeof words, "%zu|1 of %zu", victim, objects.count);
    ((struct animal *)(host + victim * objects.stride))->ops = NULL;
    passed = passed &&
             verb_do(registry, VERB_UPLOAD, async, device, host, run) == VTFIX_ERROR_OBJECT &&
             tap_has_words(vtfix_last_error(), words);
    MUST(vtfix_free(registry, device));
    if (async)
        MUST(vtfix_free(registry, host));
    else
        free(host);
    return passed;
}

static bool cross_small(const worker *self)
{
    static const sample_kind kinds[] = {SAMPLE_MIXED, SAMPLE_BIRDS, SAMPLE_HYDRAS};
    bool passed = true;
    for (size_t i = 0; passed && i < rounds(); i++)
        passed = cross_and_fail(self, sample_of(kinds[(self->index + i) % 3], 500), i % 2);
    return passed;
}

static bool cross_large(const worker *self)
{
    const samples objects = {SAMPLE_MIXED, 2100,
                             test_is_light() && self->index > 2 ? SAMPLE_CELL : 4096};
    return cross_and_fail(self, objects, false);
}

static void transfers(vtfix_registry *registry)
{
    tap_ok(together(registry, cross_small, NULL), "each thread gets its own results and verdicts");
    tap_ok(together(registry, cross_large, NULL), "also where they share the pinned pool");
}

static bool bring_new_types(const worker *self)
{
    const vtfix_type *types = self->shared;
    const samples whistles = sample_of(SAMPLE_WHISTLES, 20);
    void *device = test_alloc(self->registry, VTFIX_MEMORY_DEVICE, sample_bytes(whistles));
    unsigned char *host = sample_build(whistles, sample_on_host());
    bool passed = true;
    for (size_t i = 0; passed && i < THREADS; i++) {
        const vtfix_run run = vtfix_array(&types[(i + self->index / 4) % THREADS], whistles.count);
        MUST(vtfix_copy(self->registry, device, host, sample_bytes(whistles)));
        passed = vtfix_fix(self->registry, device, run) == VTFIX_OK &&
                 sample_is(self->registry, device, whistles, sample_fixed(self->registry));
    }
    free(host);
    MUST(vtfix_free(self->registry, device));
    return passed;
}

static void new_types(vtfix_registry *registry)
{
    static vtfix_type types[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        types[i] = whistle_type;
    tap_ok(together(registry, bring_new_types, types), "threads bring the same new types at once");
}

/* Each thread adds addresses, and then uses its own and those that any other has finished. */
static bool add_and_use(const worker *self)
{
    enum {
        BATCH = 25
    };
    atomic_size_t *published = self->shared;
    vtfix_registry *registry = self->registry;
    const samples birds = sample_of(SAMPLE_BIRDS, THREADS);
    const vtfix_run run = sample_run(birds);
    const void *table = sample_host_address(ZOO_BIRD_OPS);
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(birds));
    struct bird *host = (struct bird *)sample_build(birds, sample_on_host());
    bool passed = true;
    for (size_t i = 1; passed && i <= rounds() * BATCH; i++) {
        const void *added = synthetic_address(i * THREADS + self->index, VTFIX_HOST);
        passed = vtfix_add_address(registry, table, VTFIX_HOST, added) == VTFIX_OK &&
                 vtfix_lookup(registry, added, VTFIX_HOST) == table;
        published[self->index] = i;
        if (i % BATCH)
            continue;
        for (size_t other = 0; other < THREADS; other++) {
            const size_t newest = published[other];
            if (newest)
                host[other].base.ops = synthetic_address(newest * THREADS + other, VTFIX_HOST);
        }
        MUST(vtfix_copy(registry, device, host, sample_bytes(birds)));
        passed = passed && vtfix_fix(registry, device, run) == VTFIX_OK &&
                 sample_is(registry, device, birds, sample_fixed(registry));
    }
    free(host);
    MUST(vtfix_free(registry, device));
    return passed;
}

static void growing_map(vtfix_registry *registry)
{
    atomic_size_t published[THREADS] = {0};
    tap_ok(together(registry, add_and_use, published), "the map grows beside kernels and lookups");
}

typedef struct common {
    sample_graph graph;
    vtfix_mirror *mirror;
    vtfix_arena *arena;
} common;

static bool mirror_and_read(const worker *self)
{
    const common *shared = self->shared;
    const sample_graph own = sample_graph_new(10 + self->index, shared->arena);
    bool passed = true;
    for (size_t i = 0; passed && i < rounds(); i++) {
        vtfix_mirror *mirror = NULL;
        passed = vtfix_mirror_new(&mirror, self->registry, own.ring, vtfix_one(&keeper_type),
                                  NULL) == VTFIX_OK &&
                 vtfix_mirror_update(mirror) == VTFIX_OK &&
                 vtfix_mirror_download(mirror) == VTFIX_OK &&
                 sample_graph_are_mirrored(&own, self->registry, mirror) &&
                 sample_graph_are_intact(&own) &&
                 sample_graph_are_mirrored(&shared->graph, self->registry, shared->mirror) &&
                 vtfix_mirror_host_address(shared->mirror, vtfix_mirror_root(shared->mirror)) ==
                     shared->graph.ring;
        vtfix_mirror_free(mirror);
    }
    return passed;
}

/* A visitor comes before the common ring and goes again, by each way that a mirror has. */
static bool live_on_base(const worker *self)
{
    const common *shared = self->shared;
    struct keeper visitor = *shared->graph.ring, root = visitor;
    const vtfix_range parent = {&root, 1}, leaving = {&visitor, 1};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.base = shared->mirror;
    bool passed = true;
    for (size_t i = 0; passed && i < rounds(); i++) {
        vtfix_mirror *mirror = NULL;
        size_t depth = 0;
        MUST(vtfix_mirror_new(&mirror, self->registry, &root, vtfix_one(&keeper_type), &options));
        root.next = &visitor;
        MUST(i % 2 ? vtfix_mirror_sync(mirror, NULL, 0)
                   : vtfix_mirror_sync_ranges(mirror, &parent, 1));
        const struct keeper *copy = vtfix_mirror_device_address(mirror, &visitor);
        const void *next = vtfix_mirror_device_address(shared->mirror, visitor.next);
        passed = copy && sample_holds(self->registry, &copy->next, &next, sizeof next);
        root.next = visitor.next;
        MUST(vtfix_mirror_sync_ranges(mirror, &parent, 1));
        MUST(vtfix_mirror_remove(mirror, &leaving, 1));
        MUST(vtfix_mirror_depth(shared->mirror, &depth));
        passed = passed && vtfix_mirror_contents(mirror)->objects == 1 &&
                 depth == shared->graph.count + 1;
        vtfix_mirror_free(mirror);
    }
    return passed;
}

static void mirrors(vtfix_registry *registry)
{
    common shared = {sample_graph_new(100, NULL), NULL, NULL};
    MUST(vtfix_mirror_new(&shared.mirror, registry, shared.graph.ring, vtfix_one(&keeper_type),
                          NULL));
    MUST(vtfix_arena_new(&shared.arena, registry));
    tap_ok(together(registry, mirror_and_read, &shared),
           "threads fill one arena, make their own mirrors, and read a common one");
    tap_ok(together(registry, live_on_base, &shared), "and sync their own on top of that");
    vtfix_arena_free(shared.arena);
    vtfix_mirror_free(shared.mirror);
    sample_graph_free(&shared.graph);
}

static bool open_another(const worker *self)
{
    const vtfix_options options = {sizeof options, vtfix_registry_backend(self->registry), 1};
    worker own = *self;
    const bool passed = vtfix_open(&own.registry, sample_module(), &options) == VTFIX_OK &&
                        cross_and_fail(&own, sample_of(SAMPLE_SNAKES, 400), false);
    vtfix_close(own.registry);
    return passed;
}

static void registries(vtfix_registry *registry)
{
    tap_ok(together(registry, open_another, NULL), "threads open and close registries at once");
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(transfers), TEST_CASE(new_types),
                                      TEST_CASE(growing_map), TEST_CASE(registries),
                                      TEST_CASE(mirrors)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
