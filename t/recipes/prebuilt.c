#include "t/recipes/prebuilt.h"

static float square_area(const struct shape *shape)
{
    return shape->size * shape->size;
}

static float triangle_area(const struct shape *shape)
{
    return shape->size * shape->size / 2;
}

static float add_margin(float area)
{
    return area + 1;
}

static const struct shape_ops square_ops = {square_area}, triangle_ops = {triangle_area};

struct shape lib_square(float side)
{
    return (struct shape){&square_ops, add_margin, side};
}

struct shape lib_triangle(float side)
{
    return (struct shape){&triangle_ops, add_margin, side};
}

int lib_is_square(const struct shape *shape)
{
    return shape->ops == &square_ops;
}
