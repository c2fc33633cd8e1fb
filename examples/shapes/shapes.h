/* Plain C, read by cc and by nvcc. */
#ifndef SHAPES_H
#define SHAPES_H

#include <vtfix.h>

struct shape {
    const struct shape_ops *ops;
};

struct shape_ops {
    const char *name; /* on the host only */
    float (*area)(const struct shape *shape);
};

struct circle {
    struct shape base;
    float radius;
};

struct rectangle {
    struct shape base;
    float width, height;
};

struct triangle {
    struct shape base;
    float x[3], y[3];
};

/* An element of an array of mixed shapes. */
union any_shape {
    struct shape base;
    struct circle circle;
    struct rectangle rectangle;
    struct triangle triangle;
};

VTFIX_DECLARE_TABLE(struct shape_ops, circle_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, rectangle_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, triangle_ops);
VTFIX_DECLARE_TYPE(shape_type);
VTFIX_DECLARE_MODULE(shapes_module);

/* Starts computing the area of each shape. Both arrays are in the registry's device memory.
 * Returns NULL, or why it could not. */
VTFIX_EXTERN const char *launch_areas(vtfix_registry *registry, float *areas,
                                      const union any_shape *shapes, size_t count);

#endif
