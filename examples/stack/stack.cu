/* stack: a recursive virtual walk 1,000 deep, on a stack that is measured to fit it.
 * docs/stack.md explains the method. Without nvcc, cc compiles this file. */
#include <stdint.h>
#include <stdlib.h>
#include <vtfix.h>

enum {
    DEPTH = 1000,
    DEFAULT_STACK = 1024
};

struct link;

struct link_ops {
    uint32_t (*sum)(const struct link *link);
};

struct link {
    const struct link_ops *ops;
    const struct link *next;
    uint32_t value;
};

/* The addition comes after the call, so each level keeps a frame. */
VTFIX_FN static uint32_t inner_sum(const struct link *link)
{
    return link->value + link->next->ops->sum(link->next);
}

VTFIX_FN static uint32_t last_sum(const struct link *link)
{
    return link->value;
}

/* Ends a chain with the low half of its own stack address, in place of a value. */
VTFIX_FN static uint32_t gauge_sum(const struct link *link)
{
    (void)link;
#ifdef __CUDA_ARCH__
    volatile uintptr_t local = (uintptr_t)&local;
#else
    const uintptr_t local = (uintptr_t)__builtin_frame_address(0);
#endif
    return (uint32_t)local;
}

VTFIX_TABLE(struct link_ops, inner_ops, {inner_sum});
VTFIX_TABLE(struct link_ops, last_ops, {last_sum});
VTFIX_TABLE(struct link_ops, gauge_ops, {gauge_sum});
VTFIX_TYPE(link_type, struct link, VTFIX_DISPATCH(struct link, ops),
           VTFIX_POINTER(struct link, next, link_type));
VTFIX_MODULE(chain_module, VTFIX_TABLE_FOR(inner_ops, link_type),
             VTFIX_TABLE_FOR(last_ops, link_type), VTFIX_TABLE_FOR(gauge_ops, link_type));

static void check(vtfix_status status)
{
    if (status != VTFIX_OK) {
        fprintf(stderr, "stack: %s\n", vtfix_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A walk from each of two links. One caller makes both, so their stacks start at one address. */
struct walks {
    const struct link *starts[2];
    uint32_t sums[2];
};

VTFIX_TYPE(walks_type, struct walks, VTFIX_POINTER(struct walks, starts, link_type));

VTFIX_FN static void walk(struct walks *walks)
{
    for (int i = 0; i < 2; i++)
        walks->sums[i] = walks->starts[i]->ops->sum(walks->starts[i]);
}

#ifdef __CUDACC__
__global__ void walk_kernel(struct walks *walks)
{
    walk(walks);
}

static void check_cuda(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "stack: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

static void walk_on_gpu(struct walks *walks, size_t stack_bytes)
{
    /* The driver reserves the limit for each thread that the GPU can hold, launched or not. */
    int processors, threads;
    check_cuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    check_cuda(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
    printf("%d threads with a stack of %zu bytes reserve %zu MiB\n", processors * threads,
           stack_bytes, stack_bytes * processors * threads >> 20);
    check_cuda(cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes));
    walk_kernel<<<1, 1>>>(walks);
    check_cuda(cudaGetLastError());
    check_cuda(cudaDeviceSynchronize());
}
#endif

static void walk_on_device(vtfix_registry *registry, struct walks *walks, size_t level_bytes)
{
    vtfix_mirror *mirror;
    size_t depth;
    check(vtfix_mirror_new(&mirror, registry, walks, vtfix_one(&walks_type), NULL));
    check(vtfix_mirror_depth(mirror, &depth));
    const size_t stack_bytes = DEFAULT_STACK + depth * level_bytes;
    if (level_bytes)
        printf("a level takes %zu bytes, so a mirror %zu deep gets a stack of %zu\n", level_bytes,
               depth, stack_bytes);
    struct walks *device_walks = (struct walks *)vtfix_mirror_root(mirror);
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU)
        walk(device_walks);
#ifdef __CUDACC__
    else
        walk_on_gpu(device_walks, stack_bytes);
#endif
    check(vtfix_mirror_download(mirror));
    vtfix_mirror_free(mirror);
}

/* Two walks that the default stack holds, one a level longer, end one frame apart. */
static size_t measure_level(vtfix_registry *registry)
{
    const struct link gauge = {&gauge_ops, NULL, 0};
    const struct link shorter = {&inner_ops, &gauge, 0};
    const struct link longer = {&inner_ops, &shorter, 0};
    struct walks walks = {{&shorter, &longer}, {0, 0}};
    walk_on_device(registry, &walks, 0);
    return walks.sums[0] - walks.sums[1];
}

int main(void)
{
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.backend = VTFIX_BACKEND_ANY;
    vtfix_registry *registry;
    check(vtfix_open(&registry, &chain_module, &options));
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        printf("back end: cuda, on %s\n", vtfix_registry_device_name(registry));
    else
        puts("back end: cpu");

    const size_t level_bytes = measure_level(registry);
    if (level_bytes == 0 || level_bytes > DEFAULT_STACK) {
        fprintf(stderr, "stack: a level cannot take %zu bytes\n", level_bytes);
        return EXIT_FAILURE;
    }

    static struct link chain[DEPTH];
    for (uint32_t i = 0; i < DEPTH; i++) {
        const struct link inner = {&inner_ops, &chain[i + 1], i + 1};
        const struct link last = {&last_ops, NULL, i + 1};
        chain[i] = i + 1 < DEPTH ? inner : last;
    }
    struct walks device = {{&chain[0], &chain[DEPTH / 2]}, {0, 0}};
    struct walks host = device;
    walk(&host);
    walk_on_device(registry, &device, level_bytes);
    vtfix_close(registry);

    printf("a walk %d deep sums to %u on the device and %u on the host\n", DEPTH,
           (unsigned)device.sums[0], (unsigned)host.sums[0]);
    return device.sums[0] == host.sums[0] && device.sums[1] == host.sums[1] ? EXIT_SUCCESS
                                                                            : EXIT_FAILURE;
}
