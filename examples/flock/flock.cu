/* A flock that lives on the device, while the host decides who is born and who dies. Each step
 * moves only what has changed. A second flock lives on the host alone, and both must end alike.
 * This is C: nvcc compiles it or, for the cpu back end alone, cc -x c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vtfix.h>

enum {
    PLACES = 4096,
    STEPS = 200,
    FIELD = 1 << 16,
    NEWBORN_ENERGY = 100
};
enum fate {
    LIVES,
    BREEDS,
    DIES
};

/* Whole numbers, so that both sides get the same results. A step reads one of the two positions
 * and writes the other, so agents can move in any order. */
struct agent {
    const struct agent_ops *ops;
    int position[2];
    int energy;
    unsigned luck;
};

struct agent_ops {
    size_t size;
    /* Returns how far it goes, given the way to its neighbour. */
    int (*move)(struct agent *self, const struct agent *neighbour, int way);
};

struct starling {
    struct agent base;
    int speed;
};
struct hawk {
    struct agent base;
    int catches, rest;
};

struct flock {
    struct agent **agents; /* NULL where a place is free */
    unsigned char *fates;
};

VTFIX_FN static int roll(struct agent *self, int sides)
{
    self->luck = self->luck * 1664525U + 1013904223U;
    return (int)(self->luck >> 16) % sides;
}

VTFIX_FN static int starling_move(struct agent *self, const struct agent *neighbour, int way)
{
    struct starling *starling = (struct starling *)self;
    starling->speed = (3 * starling->speed + (neighbour->ops == self->ops ? way : -way) / 64) / 4;
    self->energy += roll(self, 41) - 19;
    return starling->speed;
}

VTFIX_FN static int hawk_move(struct agent *self, const struct agent *neighbour, int way)
{
    struct hawk *hawk = (struct hawk *)self;
    self->energy -= 4;
    if (hawk->rest > 0) {
        hawk->rest--;
        return 0;
    }
    if (neighbour->ops != self->ops && abs(way) < FIELD / 64) {
        self->energy += 10 + roll(self, 50);
        hawk->rest = 3 + ++hawk->catches;
    }
    return way / 2;
}

VTFIX_FN static int moth_move(struct agent *self, const struct agent *neighbour, int way)
{
    (void)neighbour, (void)way;
    self->energy += roll(self, 61) - 30;
    return roll(self, 201) - 100;
}

VTFIX_TABLE(struct agent_ops, starling_ops, {sizeof(struct starling), starling_move});
VTFIX_TABLE(struct agent_ops, hawk_ops, {sizeof(struct hawk), hawk_move});
VTFIX_TABLE(struct agent_ops, moth_ops, {sizeof(struct agent), moth_move});

VTFIX_ABSTRACT_TYPE(agent_type, struct agent, ops);
VTFIX_TYPE(starling_type, struct starling, VTFIX_DISPATCH(struct starling, base.ops));
VTFIX_TYPE(hawk_type, struct hawk, VTFIX_DISPATCH(struct hawk, base.ops));
VTFIX_TYPE(moth_type, struct agent, VTFIX_DISPATCH(struct agent, ops));
VTFIX_TYPE(flock_type, struct flock,
           VTFIX_POINTERS(struct flock, agents, agent_type, VTFIX_CONSTANT(PLACES)),
           VTFIX_DATA(struct flock, fates, VTFIX_CONSTANT(PLACES)));
VTFIX_MODULE(flock_module, VTFIX_TABLE_FOR(starling_ops, starling_type),
             VTFIX_TABLE_FOR(hawk_ops, hawk_type), VTFIX_TABLE_FOR(moth_ops, moth_type));

VTFIX_FN static void step_agent(const struct flock *flock, int place, int now)
{
    struct agent *self = flock->agents[place];
    flock->fates[place] = LIVES;
    if (!self)
        return;
    int next = (place + 1) % PLACES;
    while (!flock->agents[next])
        next = (next + 1) % PLACES;
    const struct agent *neighbour = flock->agents[next];
    const int way = neighbour->position[now] - self->position[now];
    self->position[!now] =
        (self->position[now] + self->ops->move(self, neighbour, way) + FIELD) % FIELD;
    if (self->energy <= 0) {
        flock->fates[place] = DIES;
    } else if (self->energy >= 2 * NEWBORN_ENERGY) {
        self->energy -= NEWBORN_ENERGY;
        flock->fates[place] = BREEDS;
    }
}

static void step_on_host(const struct flock *flock, int now)
{
    for (int place = 0; place < PLACES; place++)
        step_agent(flock, place, now);
}

static void require(int holds, const char *message)
{
    if (!holds) {
        fprintf(stderr, "flock: %s\n", message);
        exit(EXIT_FAILURE);
    }
}

static void check(vtfix_status status)
{
    require(status == VTFIX_OK, vtfix_last_error());
}

#ifdef __CUDACC__
__global__ void step_kernel(const struct flock *flock, int now)
{
    step_agent(flock, (int)(blockIdx.x * blockDim.x + threadIdx.x), now);
}
#endif

static void step_on_device(vtfix_registry *registry, const struct flock *flock, int now)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU) {
        step_on_host(flock, now);
        return;
    }
#ifdef __CUDACC__
    step_kernel<<<PLACES / 256, 256>>>(flock, now);
    const cudaError_t error = cudaGetLastError();
    require(error == cudaSuccess, cudaGetErrorString(error));
#endif
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    require(memory != NULL, "out of memory");
    return memory;
}

static struct agent *new_agent(const struct agent_ops *ops, int position, unsigned luck)
{
    const struct agent born = {ops, {position, position}, NEWBORN_ENERGY, luck};
    return (struct agent *)memcpy(allocate(ops->size), &born, sizeof born);
}

static struct flock new_flock(void)
{
    const struct agent_ops *const kinds[] = {&starling_ops, &starling_ops, &moth_ops, &hawk_ops};
    const struct flock flock = {(struct agent **)allocate(PLACES * sizeof(void *)),
                                (unsigned char *)allocate(PLACES)};
    for (int place = 0; place < PLACES; place += 3)
        flock.agents[place] = new_agent(kinds[place % 4], place * 7919 % FIELD, (unsigned)place);
    return flock;
}

static void free_flock(const struct flock *flock)
{
    for (int place = 0; place < PLACES; place++)
        free(flock->agents[place]);
    free(flock->agents);
    free(flock->fates);
}

struct chosen {
    vtfix_range ranges[PLACES];
    size_t count;
};

static void choose(struct chosen *chosen, const void *host, size_t bytes)
{
    const vtfix_range range = {host, bytes};
    chosen->ranges[chosen->count++] = range;
}

/* The host's agents are out of date, and of those it needs only the parents. */
static void download_news(const struct flock *flock, vtfix_mirror *mirror)
{
    static struct chosen parents;
    const vtfix_range fates = {flock->fates, PLACES};
    check(vtfix_mirror_download_ranges(mirror, &fates, 1));
    parents.count = 0;
    for (int place = 0; place < PLACES; place++)
        if (flock->fates[place] == BREEDS)
            choose(&parents, flock->agents[place], sizeof(struct agent));
    check(vtfix_mirror_download_ranges(mirror, parents.ranges, parents.count));
}

/* Returns the number of births and deaths. `mirror` is NULL for the flock on the host alone. */
static size_t turn_over(const struct flock *flock, vtfix_mirror *mirror, int now)
{
    static struct chosen links;
    links.count = 0;
    for (int place = 0, spare = 0; place < PLACES; place++) {
        struct agent *agent = flock->agents[place];
        if (!agent)
            continue;
        while (spare < PLACES && (flock->agents[spare] || flock->fates[spare] == DIES))
            spare++;
        if (flock->fates[place] == BREEDS && spare < PLACES) {
            flock->agents[spare] = new_agent(agent->ops, agent->position[now], ~agent->luck);
            choose(&links, &flock->agents[spare], sizeof(void *));
        } else if (flock->fates[place] == DIES) {
            free(agent);
            flock->agents[place] = NULL;
            choose(&links, &flock->agents[place], sizeof(void *));
        }
    }
    /* The changed links bring the newborn along. The mirror drops the dead by itself. */
    if (mirror)
        check(vtfix_mirror_sync_ranges(mirror, links.ranges, links.count));
    return links.count;
}

int main(void)
{
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.backend = VTFIX_BACKEND_ANY;
    vtfix_registry *registry;
    check(vtfix_open(&registry, &flock_module, &options));
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        printf("back end: cuda, on %s\n", vtfix_registry_device_name(registry));
    else
        puts("back end: cpu");

    const struct flock mirrored = new_flock(), alone = new_flock();
    vtfix_mirror *mirror;
    check(vtfix_mirror_new(&mirror, registry, &mirrored, vtfix_one(&flock_type), NULL));
    const struct flock *on_device = (const struct flock *)vtfix_mirror_root(mirror);
    size_t events = 0;
    for (int step = 0; step < STEPS; step++) {
        step_on_device(registry, on_device, step % 2);
        download_news(&mirrored, mirror);
        events += turn_over(&mirrored, mirror, (step + 1) % 2);
        step_on_host(&alone, step % 2);
        turn_over(&alone, NULL, (step + 1) % 2);
    }
    check(vtfix_mirror_download(mirror));
    vtfix_mirror_free(mirror);
    vtfix_close(registry);

    int living = 0, alike = 0;
    for (int place = 0; place < PLACES; place++) {
        const struct agent *one = mirrored.agents[place], *other = alone.agents[place];
        living += one || other;
        alike += one && other && one->ops == other->ops && !memcmp(one, other, one->ops->size);
    }
    printf("after %d steps with %zu births and deaths, %d of %d agents match the host's\n", STEPS,
           events, alike, living);
    free_flock(&mirrored);
    free_flock(&alone);
    return alike == living ? EXIT_SUCCESS : EXIT_FAILURE;
}
