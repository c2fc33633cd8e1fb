/* The methods, each written once for both sides, and the kernel that calls them.
 * nvcc compiles this file or, for the cpu back end alone, cc -x c. */
#include "shapes.h"

#include <math.h>

VTFIX_FN static float circle_area(const struct shape *shape)
{
    const struct circle *circle = (const struct circle *)shape;
    return 3.14159265F * circle->radius * circle->radius;
}

VTFIX_FN static float rectangle_area(const struct shape *shape)
{
    const struct rectangle *rectangle = (const struct rectangle *)shape;
    return rectangle->width * rectangle->height;
}

VTFIX_FN static float triangle_area(const struct shape *shape)
{
    const struct triangle *triangle = (const struct triangle *)shape;
    const float *x = triangle->x;
    const float *y = triangle->y;
    return fabsf((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])) / 2;
}

VTFIX_TABLE(struct shape_ops, circle_ops, {VTFIX_HOST_ONLY("circle"), circle_area});
VTFIX_TABLE(struct shape_ops, rectangle_ops, {VTFIX_HOST_ONLY("rectangle"), rectangle_area});
VTFIX_TABLE(struct shape_ops, triangle_ops, {VTFIX_HOST_ONLY("triangle"), triangle_area});

VTFIX_ABSTRACT_TYPE(shape_type, struct shape, ops);
VTFIX_TYPE(circle_type, struct circle, VTFIX_DISPATCH(struct circle, base.ops));
VTFIX_TYPE(rectangle_type, struct rectangle, VTFIX_DISPATCH(struct rectangle, base.ops));
VTFIX_TYPE(triangle_type, struct triangle, VTFIX_DISPATCH(struct triangle, base.ops));

VTFIX_MODULE(shapes_module, VTFIX_TABLE_FOR(circle_ops, circle_type),
             VTFIX_TABLE_FOR(rectangle_ops, rectangle_type),
             VTFIX_TABLE_FOR(triangle_ops, triangle_type));

#ifdef __CUDACC__
static __global__ void areas_kernel(float *areas, const union any_shape *shapes, size_t count)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        areas[i] = shapes[i].base.ops->area(&shapes[i].base);
}
#endif

const char *launch_areas(vtfix_registry *registry, float *areas, const union any_shape *shapes,
                         size_t count)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU) {
        for (size_t i = 0; i < count; i++)
            areas[i] = shapes[i].base.ops->area(&shapes[i].base);
        return NULL;
    }
#ifdef __CUDACC__
    areas_kernel<<<(count + 255) / 256, 256>>>(areas, shapes, count);
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? NULL : cudaGetErrorString(error);
#else
    return "shapes.cu was compiled without nvcc";
#endif
}
