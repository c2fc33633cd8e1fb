/* A library that knows nothing of vtfix, and exports neither its tables nor their functions. */
#ifndef T_RECIPES_PREBUILT_H
#define T_RECIPES_PREBUILT_H

#ifdef __cplusplus
extern "C" {
#endif

struct shape {
    const struct shape_ops *ops;
    float (*adjust)(float);
    float size;
};

struct shape_ops {
    float (*area)(const struct shape *);
};

struct shape lib_square(float side);
struct shape lib_triangle(float side);

/* Looks at the table's address, as such libraries do. */
int lib_is_square(const struct shape *shape);

#ifdef __cplusplus
}
#endif

#endif
