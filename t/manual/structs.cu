/* The manual's samples in C, with what they leave out. */
#include "t/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct shape {
    const struct shape_ops *ops;
};

struct shape_ops {
    float (*area)(const struct shape *shape);
};

struct square {
    struct shape base;
    float side;
};

struct material {
    float shine;
};

struct mesh {
    struct shape base;
    struct material *material;
    float *weights;
    size_t count;
    FILE *log;
};

enum kind {
    SHAPE,
    NAME
};

struct value {
    enum kind kind;
    union {
        struct shape *shape;
        const char *name;
    } as;
};

struct list {
    size_t count;
    struct shape *items[];
};

struct world {
    int steps;
};

VTFIX_FN static float square_area(const struct shape *shape)
{
    const struct square *square = (const struct square *)shape;
    return square->side * square->side;
}

VTFIX_FN static float mesh_area(const struct shape *shape)
{
    const struct mesh *mesh = (const struct mesh *)shape;
    return mesh->weights[mesh->count - 1] * mesh->material->shine;
}

VTFIX_TABLE(struct shape_ops, square_ops, {square_area});
VTFIX_TABLE(struct shape_ops, mesh_ops, {mesh_area});

VTFIX_ABSTRACT_TYPE(shape_type, struct shape, ops);
VTFIX_PLAIN_TYPE(material_type, struct material);
VTFIX_PLAIN_TYPE(world_type, struct world);
VTFIX_TYPE(square_type, struct square, VTFIX_DISPATCH(struct square, base.ops));
VTFIX_TYPE(mesh_type, struct mesh, VTFIX_DISPATCH(struct mesh, base.ops),
           VTFIX_POINTER(struct mesh, material, material_type),
           VTFIX_DATA(struct mesh, weights, VTFIX_COUNT(struct mesh, count)),
           VTFIX_HOST_FIELD(struct mesh, log));
VTFIX_TYPE(value_type, struct value,
           VTFIX_WHEN(struct value, kind, SHAPE, VTFIX_POINTER(struct value, as.shape, shape_type)),
           VTFIX_WHEN(struct value, kind, NAME, VTFIX_STRING(struct value, as.name)));

static void describe(const void *object, vtfix_description *description)
{
    const struct list *list = (const struct list *)object;
    vtfix_describe_size(description, sizeof *list + list->count * sizeof(struct shape *));
    VTFIX_YIELD_EACH(description, list->count, VTFIX_POINTER(struct list, items[0], shape_type));
}

VTFIX_TYPE(list_type, struct list, VTFIX_CALLBACK(describe));
VTFIX_MODULE(shapes, VTFIX_TABLE_FOR(square_ops, square_type),
             VTFIX_TABLE_FOR(mesh_ops, mesh_type));

VTFIX_FN static float area(const struct shape *shape)
{
    if (VTFIX_IS_TABLE(shape->ops, square_ops))
        return square_area(shape);
    return shape->ops->area(shape);
}

VTFIX_FN static float total_area(const struct list *list, const struct value *value)
{
    return area(list->items[0]) + area(list->items[1]) + area(value->as.shape);
}

#ifdef __CUDACC__
static __global__ void measure(const struct list *list, const struct value *value, float *sum)
{
    *sum = total_area(list, value);
}
#endif

static void slots(vtfix_registry *registry)
{
    float weights[] = {1, 5};
    struct material material = {2};
    struct square square = {{&square_ops}, 3};
    struct mesh mesh = {{&mesh_ops}, &material, weights, 2, stdout};
    struct value value;
    value.kind = SHAPE;
    value.as.shape = &mesh.base;
    struct list *list = (struct list *)test_calloc(1, sizeof *list + 2 * sizeof(struct shape *));
    list->count = 2;
    list->items[0] = &square.base;
    list->items[1] = &mesh.base;

    const vtfix_root roots[] = {{list, vtfix_one(&list_type)}, {&value, vtfix_one(&value_type)}};
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new_roots(&mirror, registry, roots, 2, NULL));
    weights[1] = square.side = 0;
    const struct list *device_list = (const struct list *)vtfix_mirror_root(mirror);
    const struct value *device_value =
        (const struct value *)vtfix_mirror_device_address(mirror, &value);
    float *sum = (float *)test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof *sum);
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU)
        *sum = total_area(device_list, device_value);
#ifdef __CUDACC__
    else
        measure<<<1, 1>>>(device_list, device_value, sum);
#endif
    MUST(vtfix_wait(registry, NULL));
    tap_ok(*sum == 29, "the device follows its own copies");
    MUST(vtfix_free(registry, sum));
    vtfix_mirror_free(mirror);
    free(list);
}

static void in_a_stream(vtfix_registry *registry)
{
    const size_t count = 1;
    vtfix_stream stream = NULL;
    struct square square = {{&square_ops}, 3};
    void *pinned = test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof square);
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof square);
    memcpy(pinned, &square, sizeof square);

    vtfix_report *report;
    MUST(vtfix_report_new(&report, registry));
    MUST(vtfix_upload_async(registry, device, pinned, vtfix_array(&square_type, count), report,
                            stream));
    MUST(vtfix_wait(registry, stream)); /* or any other wait for the stream */
    MUST(vtfix_report_status(report));
    vtfix_report_free(report);

    MUST(vtfix_copy(registry, &square, device, sizeof square));
    tap_ok(square.base.ops == vtfix_lookup(registry, &square_ops, VTFIX_DEVICE), "it is fixed");
    MUST(vtfix_free(registry, device));
    MUST(vtfix_free(registry, pinned));
}

static const struct world *build_world(void)
{
    static const struct world world = {0};
    return &world;
}

static vtfix_registry *stepping_registry;
static int steps_left, steps_done;

/* The last step of a run is not saved. */
static bool run_some_steps(void *world)
{
    MUST(vtfix_copy(stepping_registry, &steps_done, world, sizeof steps_done));
    const int next = steps_done + 1;
    MUST(vtfix_copy(stepping_registry, world, &next, sizeof next));
    return steps_left-- > 0;
}

static void run_or_resume(vtfix_registry *registry, const char *path, int steps)
{
    stepping_registry = registry;
    steps_left = steps;

    vtfix_root root = {NULL, vtfix_one(&world_type)};
    vtfix_mirror *world;
    if (access(path, F_OK) == 0)
        MUST(vtfix_mirror_load_file(&world, registry, path, &root, 1, NULL));
    else
        MUST(vtfix_mirror_new(&world, registry, build_world(), root.run, NULL));

    while (run_some_steps(vtfix_mirror_root(world)))
        MUST(vtfix_mirror_save_file(world, NULL, 0, path));
    vtfix_mirror_free(world);
}

static void checkpoint(vtfix_registry *registry)
{
    char path[64];
    snprintf(path, sizeof path, "checkpoint-%d.vtfix", (int)getpid());
    run_or_resume(registry, path, 3);
    run_or_resume(registry, path, 2);
    tap_ok(steps_done == 5, "a second run goes on from the first one's last save");
    unlink(path);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(slots), TEST_CASE(in_a_stream),
                                      TEST_CASE(checkpoint)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
