#include "t/support/shapes.h"

#include "t/support/support.h"

#include <stdlib.h>

VTFIX_FN static int64_t weigh(struct shape *shape, int64_t growth)
{
    return shape ? shape->ops->weigh(shape, growth) : 0;
}

/* The order counts, so that two pointers that are swapped give another sum. */
VTFIX_FN static int64_t weigh_all(struct shape *const *items, size_t count, int64_t growth)
{
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (int64_t)(i + 1) * weigh(items[i], growth);
    return sum;
}

VTFIX_FN static int64_t weigh_sphere(struct shape *shape, int64_t growth)
{
    return ((struct sphere *)shape)->value += growth;
}

VTFIX_FN static int64_t weigh_hollow(struct shape *shape, int64_t growth)
{
    return -weigh_sphere(shape, growth);
}

VTFIX_FN static int64_t weigh_triangle(struct shape *shape, int64_t growth)
{
    const struct triangle *triangle = (struct triangle *)shape;
    return triangle->value + 3 * weigh(triangle->material, growth);
}

VTFIX_FN static int64_t weigh_pair(struct shape *shape, int64_t growth)
{
    const struct pair *pair = (struct pair *)shape;
    const int64_t left = weigh(pair->left, growth);
    return pair->value + left + 2 * weigh(pair->right, growth);
}

VTFIX_FN static int64_t weigh_group(struct shape *shape, int64_t growth)
{
    const struct group *group = (struct group *)shape;
    return weigh_all(group->items, (size_t)group->count, growth);
}

VTFIX_FN static int64_t weigh_first(struct shape *shape, int64_t growth)
{
    (void)growth;
    return ((struct hybrid *)shape)->value;
}

VTFIX_FN static int64_t weigh_second(struct shape *shape, int64_t growth)
{
    return 5 * weigh((struct shape *)((char *)shape - offsetof(struct hybrid, second)), growth);
}

VTFIX_FN static int64_t weigh_mesh(struct shape *shape, int64_t growth)
{
    (void)growth;
    const struct mesh *mesh = (struct mesh *)shape;
    int64_t sum = 0;
    for (const int32_t *weight = mesh->weights; weight != mesh->weights_end; weight++)
        sum += *weight;
    for (const char *letter = mesh->name; letter && *letter; letter++)
        sum += *letter;
    return mesh->scale ? mesh->scale(sum) : sum;
}

VTFIX_FN static int64_t weigh_bag(struct shape *shape, int64_t growth)
{
    const struct bag *bag = (struct bag *)shape;
    return weigh_all(bag->items, bag->count, growth);
}

VTFIX_FN static int64_t scale_twice(int64_t value)
{
    return 2 * value;
}

VTFIX_FN static int64_t scale_squared(int64_t value)
{
    return value * value;
}

int64_t (*const twice)(int64_t value) = scale_twice;
int64_t (*const squared)(int64_t value) = scale_squared;

VTFIX_TABLE(struct shape_ops, sphere_ops, {weigh_sphere});
VTFIX_TABLE(struct shape_ops, hollow_ops, {weigh_hollow});
VTFIX_TABLE(struct shape_ops, triangle_ops, {weigh_triangle});
VTFIX_TABLE(struct shape_ops, pair_ops, {weigh_pair});
VTFIX_TABLE(struct shape_ops, group_ops, {weigh_group});
VTFIX_TABLE(struct shape_ops, hybrid_first_ops, {weigh_first});
VTFIX_TABLE(struct shape_ops, hybrid_second_ops, {weigh_second});
VTFIX_TABLE(struct shape_ops, mesh_ops, {weigh_mesh});
VTFIX_TABLE(struct shape_ops, bag_ops, {weigh_bag});
VTFIX_TABLE(struct shape_ops, first_bare_ops, {weigh_sphere});
VTFIX_TABLE(struct shape_ops, second_bare_ops, {weigh_hollow});

static void describe_bag(const void *object, vtfix_description *description)
{
    const size_t count = ((const struct bag *)object)->count;
    vtfix_describe_size(description, sizeof(struct bag) + count * sizeof(struct shape *));
    VTFIX_YIELD_EACH(description, count, VTFIX_POINTER(struct bag, items[0], shape_type));
}

VTFIX_ABSTRACT_TYPE(shape_type, struct shape, ops);
VTFIX_TYPE(sphere_type, struct sphere, VTFIX_DISPATCH(struct sphere, base.ops));
VTFIX_TYPE(triangle_type, struct triangle, VTFIX_DISPATCH(struct triangle, base.ops),
           VTFIX_POINTER(struct triangle, material, shape_type));
VTFIX_TYPE(pair_type, struct pair, VTFIX_DISPATCH(struct pair, base.ops),
           VTFIX_POINTER(struct pair, left, shape_type),
           VTFIX_POINTER(struct pair, right, shape_type));
VTFIX_TYPE(group_type, struct group, VTFIX_DISPATCH(struct group, base.ops),
           VTFIX_POINTERS(struct group, items, shape_type, VTFIX_COUNT(struct group, count)));
VTFIX_TYPE(hybrid_type, struct hybrid, VTFIX_DISPATCH(struct hybrid, first.ops),
           VTFIX_DISPATCH(struct hybrid, second.ops));
VTFIX_TYPE(mesh_type, struct mesh, VTFIX_DISPATCH(struct mesh, base.ops),
           VTFIX_FUNCTION(struct mesh, scale), VTFIX_STRING(struct mesh, name),
           VTFIX_DATA(struct mesh, weights, VTFIX_UNTIL(struct mesh, weights_end)));
VTFIX_TYPE(bag_type, struct bag, VTFIX_DISPATCH(struct bag, base.ops),
           VTFIX_CALLBACK(describe_bag));

VTFIX_MODULE(shapes, VTFIX_TABLE_FOR(sphere_ops, sphere_type),
             VTFIX_TABLE_FOR(hollow_ops, sphere_type), VTFIX_TABLE_FOR(triangle_ops, triangle_type),
             VTFIX_TABLE_FOR(pair_ops, pair_type), VTFIX_TABLE_FOR(group_ops, group_type),
             VTFIX_TABLE_FOR(hybrid_first_ops, hybrid_type),
             VTFIX_TABLE_AT(hybrid_second_ops, hybrid_type, struct hybrid, second.ops),
             VTFIX_TABLE_FOR(mesh_ops, mesh_type), VTFIX_TABLE_FOR(bag_ops, bag_type),
             VTFIX_BARE_TABLE(first_bare_ops), VTFIX_BARE_TABLE(second_bare_ops),
             VTFIX_BARE_FUNCTION(scale_twice), VTFIX_BARE_FUNCTION(scale_squared));

struct frame {
    vtfix_registry *registry;
    vtfix_mirror *mirror;
    vtfix_report *report;
    struct shape *shape;
    int64_t *sum; /* pinned */
#ifdef __CUDACC__
    cudaStream_t stream;
    cudaGraphExec_t graph;
#endif
};

#ifdef __CUDACC__
#define MUST_CUDA(call) must_cuda(call, #call)

static void must_cuda(cudaError_t error, const char *call)
{
    if (error != cudaSuccess)
        tap_bail("%s: %s", call, cudaGetErrorString(error));
}

__global__ void weigh_kernel(struct shape *shape, int64_t growth, int64_t *sum)
{
    *sum = weigh(shape, growth);
}

static void capture(struct frame *frame)
{
    cudaGraph_t graph;
    MUST_CUDA(cudaStreamCreateWithFlags(&frame->stream, cudaStreamNonBlocking));
    MUST_CUDA(cudaStreamBeginCapture(frame->stream, cudaStreamCaptureModeGlobal));
    MUST(vtfix_mirror_update_async(frame->mirror, frame->report, frame->stream));
    weigh_kernel<<<1, 1, 0, frame->stream>>>(frame->shape, 0, frame->sum);
    MUST_CUDA(cudaGetLastError());
    MUST_CUDA(cudaStreamEndCapture(frame->stream, &graph));
    MUST_CUDA(cudaGraphInstantiate(&frame->graph, graph, 0));
    MUST_CUDA(cudaGraphDestroy(graph));
}
#endif

int64_t weigh_on_host(struct shape *shape)
{
    return weigh(shape, 0);
}

struct weighing {
    struct shape *shape;
    int64_t growth, sum;
};

static void run_weighing(void *argument)
{
    struct weighing *asked = (struct weighing *)argument;
    asked->sum = weigh(asked->shape, asked->growth);
}

int64_t weigh_on_device(vtfix_registry *registry, void *shape, int64_t growth)
{
    struct weighing asked = {(struct shape *)shape, growth, 0};
    if (test_run_as_device(registry, run_weighing, &asked))
        return asked.sum;
    int64_t sum = 0;
#ifdef __CUDACC__
    int64_t *device_sum = (int64_t *)test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof sum);
    weigh_kernel<<<1, 1>>>((struct shape *)shape, growth, device_sum);
    MUST_CUDA(cudaGetLastError());
    MUST_CUDA(cudaMemcpy(&sum, device_sum, sizeof sum, cudaMemcpyDeviceToHost));
    MUST(vtfix_free(registry, device_sum));
#endif
    return sum;
}

struct frame *frame_new(vtfix_registry *registry, vtfix_mirror *mirror, vtfix_report *report,
                        void *shape)
{
    struct frame *frame = (struct frame *)test_calloc(1, sizeof *frame);
    frame->registry = registry;
    frame->mirror = mirror;
    frame->report = report;
    frame->shape = (struct shape *)shape;
    frame->sum = (int64_t *)test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof *frame->sum);
#ifdef __CUDACC__
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA && !gpu_is_simulated())
        capture(frame);
#endif
    return frame;
}

int64_t frame_replay(struct frame *frame)
{
#ifdef __CUDACC__
    if (frame->graph) {
        MUST_CUDA(cudaGraphLaunch(frame->graph, frame->stream));
        MUST_CUDA(cudaStreamSynchronize(frame->stream));
        return *frame->sum;
    }
#endif
    MUST(vtfix_mirror_update_async(frame->mirror, frame->report, NULL));
    MUST(vtfix_wait(frame->registry, NULL));
    return weigh_on_device(frame->registry, frame->shape, 0);
}

void frame_free(struct frame *frame)
{
#ifdef __CUDACC__
    if (frame->graph) {
        MUST_CUDA(cudaGraphExecDestroy(frame->graph));
        MUST_CUDA(cudaStreamDestroy(frame->stream));
    }
#endif
    MUST(vtfix_free(frame->registry, frame->sum));
    free(frame);
}
