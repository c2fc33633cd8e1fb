/* Seeded random graphs are mirrored, changed, updated and downloaded. */
#include "t/mirror/random_graph.h"

#include <stdlib.h>
#include <string.h>

struct round {
    struct pool pool;
    struct watch watch;
    uint64_t seed;
    uint32_t *places;
    char *before, *after; /* the pool's bytes, around its mutation */
};

static const char *compare(struct round *round)
{
    watch_fetch(&round->watch);
    return pool_compare(&round->pool, &round->watch, round->places);
}

static bool is_reached(const struct round *round, const void *host)
{
    return round->places[(const char *)host - round->pool.bytes];
}

static const char *check_lookup(const struct round *round)
{
    const size_t step = 1 + round->pool.byte_count / 2000;
    for (size_t i = 0; i < round->pool.byte_count; i += step) {
        char *host = round->pool.bytes + i;
        char *device = round->places[i] ? round->watch.device + round->places[i] - 1 : NULL;
        if (vtfix_mirror_device_address(round->watch.mirror, host) != device)
            return device ? "lookup disagrees with the walk" : "a byte is mirrored needlessly";
        if (device && vtfix_mirror_host_address(round->watch.mirror, device) != host)
            return "lookup of a device address disagrees with the walk";
    }
    return NULL;
}

/* Changes reached cells in ways that stay inside the mirror. */
static void mutate(struct round *round)
{
    struct cell *cells = round->pool.cells;
    for (struct cell *cell = cells; cell < cells + round->pool.count; cell++) {
        struct cell *other = cells + test_random_below(&round->seed, round->pool.count);
        if (!is_reached(round, cell) || !is_reached(round, other))
            continue;
        const uint64_t choice = test_random(&round->seed);
        cell->value = (int64_t)choice;
        if (choice & 1)
            cell->next = other;
        if (choice & 2)
            cell->shape = other->embedded.material;
        if (choice & 4)
            cell->function = other->function, cell->base.ops = other->base.ops;
        if (choice & 8)
            cell->tag = other->tag, cell->as = other->as;
        if ((choice & 16) && other->list != other->list_end)
            cell->list = other->list, cell->list_end = other->list_end;
        if ((choice & 32) && cell->count)
            cell->counted[0]++;
    }
}

static const char *or_last_error(vtfix_status status)
{
    return status == VTFIX_OK ? NULL : vtfix_last_error();
}

/* Sends changes, spoils the values on the host, and gets them back. */
static const char *check_changes(struct round *round)
{
    const struct pool *pool = &round->pool;
    mutate(round);
    const char *failure = or_last_error(vtfix_mirror_update(round->watch.mirror));
    if (failure || (failure = compare(round)))
        return failure;
    memcpy(round->after, pool->bytes, pool->byte_count);
    for (struct cell *cell = pool->cells; cell < pool->cells + pool->count; cell++)
        cell->value = ~cell->value;
    memcpy(round->before, pool->bytes, pool->byte_count);
    if ((failure = or_last_error(vtfix_mirror_download(round->watch.mirror))))
        return failure;
    for (size_t i = 0; i < pool->byte_count; i++)
        if (pool->bytes[i] != (round->places[i] ? round->after : round->before)[i])
            return round->places[i] ? "download lost a change" : "download wrote an unreached byte";
    return NULL;
}

/* A chosen sync of the root finds all that the host has changed. */
static const char *check_chosen(struct round *round)
{
    mutate(round);
    const char *failure = or_last_error(vtfix_mirror_sync_ranges(
        round->watch.mirror, &(vtfix_range){round->pool.cells, sizeof(struct cell)}, 1));
    failure = failure ? failure : compare(round);
    return failure ? failure : or_last_error(vtfix_mirror_download(round->watch.mirror));
}

static vtfix_status round_start(struct round *round, vtfix_registry *registry, uint64_t seed,
                                size_t count)
{
    void *bound = test_alloc(registry, VTFIX_MEMORY_DEVICE, BOUND_BYTES);
    *round = (struct round){.pool.binding = {(char *)unreadable() + 1024, bound, BOUND_BYTES},
                            .seed = seed};
    pool_build(&round->pool, count, &round->seed);
    round->places = test_calloc(round->pool.byte_count, sizeof *round->places);
    round->before = test_calloc(2, round->pool.byte_count);
    round->after = round->before + round->pool.byte_count;
    memcpy(round->before, round->pool.bytes, round->pool.byte_count);
    watch_prepare(&round->watch, registry);
    round->watch.options.bindings = &round->pool.binding;
    round->watch.options.binding_count = 1;
    return vtfix_mirror_new(&round->watch.mirror, registry, round->pool.cells,
                            vtfix_one(&cell_type), &round->watch.options);
}

static void round_end(struct round *round)
{
    watch_free(&round->watch);
    MUST(vtfix_free(round->watch.registry, round->pool.binding.device));
    free(round->before);
    free(round->places);
    free(round->pool.bytes);
}

static bool round_passes(vtfix_registry *registry, uint64_t seed, size_t count)
{
    struct round round;
    const char *failure = or_last_error(round_start(&round, registry, seed, count));
    failure = failure ? failure : compare(&round);
    failure = failure ? failure : check_lookup(&round);
    failure = failure ? failure : or_last_error(vtfix_mirror_download(round.watch.mirror));
    if (!failure && memcmp(round.before, round.pool.bytes, round.pool.byte_count) != 0)
        failure = "a round trip changed the originals";
    failure = failure ? failure : check_changes(&round);
    failure = failure ? failure : check_chosen(&round);
    if (failure)
        tap_note("seed %zu, %zu cells: %s", (size_t)seed, count, failure);
    round_end(&round);
    return !failure;
}

static void small_graphs(vtfix_registry *registry)
{
    const unsigned rounds = test_is_light() ? 60 : 300;
    unsigned failures = 0;
    for (unsigned seed = 0; seed < rounds && failures < 5; seed++)
        failures += !round_passes(registry, seed, 1 + seed % 60);
    tap_equal(failures, 0, "%u agree with an independent walk", rounds);
}

static void large_graph(vtfix_registry *registry)
{
    vtfix_registry *crowd = test_open(&shapes, vtfix_registry_backend(registry), 5);
    tap_ok(round_passes(crowd, 1000, 20000), "so does one that five threads walk");
    vtfix_close(crowd);
}

static void the_walk_notices_damage(vtfix_registry *registry)
{
    static const size_t offsets[] = {offsetof(struct cell, value), offsetof(struct cell, base),
                                     offsetof(struct cell, link), offsetof(struct cell, host_only),
                                     offsetof(struct cell, embedded)};
    struct round round;
    MUST(round_start(&round, registry, 0, 20));
    watch_fetch(&round.watch);
    char *root = (char *)COPY_OF(&round.watch, round.pool.cells);
    size_t noticed = 0;
    for (size_t i = 0; i < LENGTH_OF(offsets); i++) {
        root[offsets[i]] ^= 8;
        noticed += pool_compare(&round.pool, &round.watch, round.places) != NULL;
        root[offsets[i]] ^= 8;
    }
    tap_equal(noticed, LENGTH_OF(offsets), "in an image that the test has edited");
    round_end(&round);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(small_graphs), TEST_CASE(large_graph),
                               TEST_CASE(the_walk_notices_damage)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
