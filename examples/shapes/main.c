/* Builds a million shapes of mixed types, uploads them, has the device call their methods, and
 * compares its answers with the host's. This file needs no CUDA header. */
#include "shapes.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 1000000
};

static union any_shape shapes[COUNT];
static float areas[COUNT];

static void fail(const char *message)
{
    fprintf(stderr, "shapes: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(vtfix_status status)
{
    if (status != VTFIX_OK)
        fail(vtfix_last_error());
}

static uint32_t random_below(uint32_t bound)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32) % bound;
}

/* Whole numbers, so that the device's fused multiply-add rounds as the host does. */
static float random_length(void)
{
    return (float)(1 + random_below(100));
}

static void build_shape(union any_shape *shape)
{
    switch (random_below(3)) {
    case 0:
        shape->circle = (struct circle){{&circle_ops}, random_length()};
        break;
    case 1:
        shape->base.ops = &rectangle_ops;
        shape->rectangle.width = random_length();
        shape->rectangle.height = random_length();
        break;
    default:
        shape->base.ops = &triangle_ops;
        for (int corner = 0; corner < 3; corner++) {
            shape->triangle.x[corner] = random_length();
            shape->triangle.y[corner] = random_length();
        }
    }
}

static void compute_areas_on_device(vtfix_registry *registry)
{
    void *device_shapes;
    void *device_areas;
    check(vtfix_alloc(registry, &device_shapes, VTFIX_MEMORY_DEVICE, sizeof shapes));
    check(vtfix_alloc(registry, &device_areas, VTFIX_MEMORY_DEVICE, sizeof areas));

    check(vtfix_upload(registry, device_shapes, shapes,
                       vtfix_strided(&shape_type, COUNT, sizeof shapes[0])));

    const char *error = launch_areas(registry, device_areas, device_shapes, COUNT);
    if (error)
        fail(error);
    check(vtfix_copy(registry, areas, device_areas, sizeof areas));

    check(vtfix_free(registry, device_areas));
    check(vtfix_free(registry, device_shapes));
}

static void print_total(const struct shape_ops *ops)
{
    size_t count = 0;
    double total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        if (shapes[i].base.ops == ops) {
            count++;
            total += areas[i];
        }
    }
    printf("%7zu %ss, mean area %.1f\n", count, ops->name, total / (double)count);
}

int main(void)
{
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.backend = VTFIX_BACKEND_ANY;
    vtfix_registry *registry;
    check(vtfix_open(&registry, &shapes_module, &options));
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        printf("back end: cuda, on %s\n", vtfix_registry_device_name(registry));
    else
        printf("back end: cpu\n");

    for (size_t i = 0; i < COUNT; i++)
        build_shape(&shapes[i]);
    compute_areas_on_device(registry);
    vtfix_close(registry);

    print_total(&circle_ops);
    print_total(&rectangle_ops);
    print_total(&triangle_ops);

    size_t matches = 0;
    for (size_t i = 0; i < COUNT; i++)
        matches += areas[i] == shapes[i].base.ops->area(&shapes[i].base);
    printf("%zu of %d areas match the host's\n", matches, COUNT);
    return matches == COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
