/* The polymorphic types of the mirror and arena tests, and kernels that walk them. */
#ifndef T_GRAPH_SHAPES_H
#define T_GRAPH_SHAPES_H

#include <vtfix.h>

struct shape;

struct shape_ops {
    /* Adds `growth` to the value of each sphere below, and returns a sum of all that it met. */
    int64_t (*weigh)(struct shape *shape, int64_t growth);
};

struct shape {
    const struct shape_ops *ops;
};

struct sphere {
    struct shape base;
    int64_t value;
};

struct triangle {
    struct shape base;
    struct shape *material;
    int64_t value;
};

struct pair {
    struct shape base;
    struct shape *left, *right;
    int64_t value;
};

struct group {
    struct shape base;
    int count;
    struct shape **items;
};

/* As a class with two bases: a pointer to `second` leads into the middle of it. */
struct hybrid {
    struct shape first;
    int64_t value;
    struct shape second;
};

struct mesh {
    struct shape base;
    int64_t (*scale)(int64_t value);
    const char *name;
    int32_t *weights, *weights_end;
};

struct bag {
    struct shape base;
    size_t count;
    struct shape *items[];
};

VTFIX_DECLARE_TABLE(struct shape_ops, sphere_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, hollow_ops); /* a sphere's too: it weighs less than nothing */
VTFIX_DECLARE_TABLE(struct shape_ops, triangle_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, pair_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, group_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, hybrid_first_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, hybrid_second_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, mesh_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, bag_ops);
VTFIX_DECLARE_TABLE(struct shape_ops, first_bare_ops); /* these two stand for no type */
VTFIX_DECLARE_TABLE(struct shape_ops, second_bare_ops);
VTFIX_DECLARE_TYPE(shape_type);
VTFIX_DECLARE_TYPE(sphere_type);
VTFIX_DECLARE_TYPE(triangle_type);
VTFIX_DECLARE_TYPE(pair_type);
VTFIX_DECLARE_TYPE(group_type);
VTFIX_DECLARE_TYPE(hybrid_type);
VTFIX_DECLARE_TYPE(mesh_type);
VTFIX_DECLARE_TYPE(bag_type);
VTFIX_DECLARE_MODULE(shapes);

/* Bare functions of the module. */
VTFIX_EXTERN int64_t (*const twice)(int64_t value);
VTFIX_EXTERN int64_t (*const squared)(int64_t value);

/* The default stack must hold these walks, so keep them under six levels deep. */
VTFIX_EXTERN int64_t weigh_on_host(struct shape *shape);
VTFIX_EXTERN int64_t weigh_on_device(vtfix_registry *registry, void *shape, int64_t growth);

/* vtfix_mirror_update_async and then a weighing: on a GPU, captured once in a CUDA graph. */
struct frame;
VTFIX_EXTERN struct frame *frame_new(vtfix_registry *registry, vtfix_mirror *mirror,
                                     vtfix_report *report, void *shape);
VTFIX_EXTERN int64_t frame_replay(struct frame *frame);
VTFIX_EXTERN void frame_free(struct frame *frame);

#endif
