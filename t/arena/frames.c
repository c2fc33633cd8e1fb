/* Many frames of births and deaths in an arena, against a model that knows each weight. */
#include "t/arena/world.h"

#include <pthread.h>

enum {
    AGENTS = 48
};

struct agent {
    struct shape *shape;
    struct sphere *sphere; /* of a group: the last in its list */
    size_t count;
    int64_t value;
    void *device;
};

/* Arrays are of every size, and mostly short. */
static struct agent agent_new(struct world *world, uint64_t *seed)
{
    struct agent agent = {.count = 1 + test_random_below(seed, 2U << test_random_below(seed, 10)),
                          .value = (int64_t)test_random_below(seed, 1000)};
    if (test_random_below(seed, 2)) {
        int32_t *weights = alloc(world, vtfix_array(NULL, 4 * agent.count), 1);
        struct mesh *mesh = NEW(world, mesh);
        weights[agent.count - 1] = (int32_t)agent.value;
        *mesh = (struct mesh){{&mesh_ops}, NULL, NULL, weights, weights + agent.count};
        agent.shape = &mesh->base;
        return agent;
    }
    agent.count = agent.count / 8 + 1;
    struct shape **items = alloc(world, vtfix_list(&shape_type, agent.count), sizeof(void *));
    struct group *group = NEW(world, group);
    agent.sphere = sphere_new(world, agent.value);
    items[agent.count - 1] = &agent.sphere->base;
    *group = (struct group){{&group_ops}, (int)agent.count, items};
    agent.shape = &group->base;
    return agent;
}

static void agent_free(const struct world *world, const struct agent *agent)
{
    if (agent->sphere) {
        drop(world, ((struct group *)agent->shape)->items, vtfix_list(&shape_type, agent->count),
             sizeof(void *));
        DROP(world, sphere, agent->sphere);
        DROP(world, group, agent->shape);
    } else if (agent->shape) {
        drop(world, ((struct mesh *)agent->shape)->weights, vtfix_array(NULL, 4 * agent->count), 1);
        DROP(world, mesh, agent->shape);
    }
}

static void run_frames(vtfix_registry *registry, bool with_cursor)
{
    const bool is_long = vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU && !test_is_light();
    const size_t frames = is_long ? 10000 : 600;
    struct world world = world_new(registry, NULL);
    struct agent agents[AGENTS] = {{0}};
    struct group *root = NEW(&world, group);
    *root = (struct group){{&group_ops}, AGENTS, alloc(&world, vtfix_list(&shape_type, AGENTS), 0)};
    if (with_cursor)
        NEW(&world, reader)->cursor = root + 1;
    uint64_t seed = 1 + with_cursor;
    size_t wrong = 0, moved = 0, early_bytes = 0, host_bytes = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        for (size_t births = frame ? test_random_below(&seed, 8) : AGENTS; births--;) {
            const size_t i = frame ? test_random_below(&seed, AGENTS) : births;
            agent_free(&world, &agents[i]);
            agents[i] = agent_new(&world, &seed);
            root->items[i] = agents[i].shape;
        }
        MUST(follow(&world));
        const int64_t growth = frame % 4 == 0;
        int64_t expected = 0;
        for (struct agent *agent = agents; agent != agents + AGENTS; agent++) {
            void *device = device_of(&world, agent->shape);
            moved += (agent->device && agent->device != device) ||
                     vtfix_mirror_host_address(world.mirror, device) != agent->shape;
            agent->device = device;
            agent->value += agent->sphere ? growth : 0;
            expected +=
                (agent - agents + 1) * agent->value * (agent->sphere ? (int64_t)agent->count : 1);
        }
        wrong += weight(&world, root, growth) != expected;
        if (growth)
            MUST(vtfix_mirror_download(world.mirror));
        wrong += weigh_on_host(&root->base) != expected;
        early_bytes = frame == frames / 5 ? device_bytes(&world) : early_bytes;
        const size_t kept = vtfix_mirror_contents(world.mirror)->host_bytes;
        host_bytes = kept > host_bytes ? kept : host_bytes;
    }
    tap_equal(wrong, 0, "both sides are as the model says, in %zu frames", frames);
    tap_equal(moved, 0, "no survivor moves");
    tap_equal(world.unzeroed, 0, "all room is zeroed");
    tap_equal(device_bytes(&world), early_bytes, "the slabs' memory is level");
    tap_ok(early_bytes <= 129 << 10 && host_bytes < 16 << 10, "and small, as is the bookkeeping");
    world_free(&world);
}

static void many_frames(vtfix_registry *registry)
{
    run_frames(registry, false);
}

static void many_frames_with_a_cursor(vtfix_registry *registry)
{
    run_frames(registry, true);
}

/* Small objects that live long must not split up the room of large arrays that do not. */
static void mixed_lifetimes(vtfix_registry *registry)
{
    enum {
        ARRAYS = 8,
        SPHERES = 2000
    };
    struct {
        char *bytes;
        size_t count;
    } arrays[ARRAYS] = {{0}};
    struct sphere *spheres[SPHERES] = {0};
    struct world world = {.registry = registry};
    uint64_t seed = 3;
    size_t spoiled = 0;
    MUST(vtfix_arena_new(&world.arena, registry));
    for (size_t frame = 0; frame < 10000; frame++) {
        const size_t i = test_random_below(&seed, ARRAYS), k = test_random_below(&seed, SPHERES);
        spoiled += arrays[i].count && (arrays[i].bytes[0] != (char)(i + 1) ||
                                       arrays[i].bytes[arrays[i].count - 1] != (char)(i + 1));
        drop(&world, arrays[i].bytes, vtfix_array(NULL, arrays[i].count), 0);
        arrays[i].count = 1 + test_random_below(&seed, 20000);
        arrays[i].bytes = alloc(&world, vtfix_array(NULL, arrays[i].count), 0);
        memset(arrays[i].bytes, (int)i + 1, arrays[i].count);
        if (spheres[k]) {
            spoiled += spheres[k]->value != (int64_t)k;
            DROP(&world, sphere, spheres[k]);
        }
        spheres[k] = sphere_new(&world, (int64_t)k);
    }
    MUST(vtfix_mirror_new_arena(&world.mirror, registry, world.arena, NULL));
    tap_equal(spoiled + world.unzeroed, 0, "no two share room");
    tap_ok(device_bytes(&world) < 2 * (ARRAYS * 20000 + SPHERES * sizeof(struct sphere)),
           "100 MB pass through less than twice the most that is alive");
    world_free(&world);
}

/* Counts in `unzeroed` too the spheres that another thread has written. */
static void *churn(void *argument)
{
    struct world *world = argument;
    struct sphere *spheres[64] = {0};
    for (size_t i = 0; i < 20000; i++) {
        struct sphere **place = &spheres[i * i % 61];
        if (*place) {
            world->unzeroed += (*place)->value != (intptr_t)place;
            DROP(world, sphere, *place);
        }
        *place = sphere_new(world, (intptr_t)place);
    }
    return NULL;
}

static void several_threads(vtfix_registry *registry)
{
    struct world worlds[4] = {{.registry = registry}};
    pthread_t threads[LENGTH_OF(worlds)];
    size_t wrong = 0;
    MUST(vtfix_arena_new(&worlds->arena, registry));
    for (size_t i = 0; i < LENGTH_OF(worlds); i++) {
        if (i)
            worlds[i].arena = worlds->arena;
        if (pthread_create(&threads[i], NULL, churn, &worlds[i]))
            tap_bail("cannot start a thread");
    }
    for (size_t i = 0; i < LENGTH_OF(worlds); i++) {
        pthread_join(threads[i], NULL);
        wrong += worlds[i].unzeroed;
    }
    tap_equal(wrong, 0, "allocate and drop at once, and never share room");
    world_free(worlds);
}

static void steady_growth(vtfix_registry *registry)
{
    struct world world = world_new(registry, NULL);
    for (int frame = 0; frame < 300; frame++) {
        triangle_new(&world, sphere_new(&world, frame));
        MUST(follow(&world));
    }
    const vtfix_contents *contents = vtfix_mirror_contents(world.mirror);
    tap_ok(contents->objects == 601 && contents->host_bytes < 2048 &&
               contents->device_bytes <= 129 << 10,
           "piles up nothing for each frame");
    world_free(&world);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(many_frames), TEST_CASE(many_frames_with_a_cursor),
                               TEST_CASE(mixed_lifetimes), TEST_CASE(several_threads),
                               TEST_CASE(steady_growth)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
