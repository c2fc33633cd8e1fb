/* The nodes of a formula's tree. Both cc and nvcc read this. */
#ifndef EXPR_NODE_H
#define EXPR_NODE_H

#include <vtfix.h>

struct node;

typedef double node_method(struct node *node, double x, double y);
typedef double unary_function(double value);
typedef double binary_function(double left, double right);

/* The bounds are kept as integers that sort as their doubles do, because a GPU has an atomic
 * minimum and maximum for integers alone. Read them with bound_value. */
struct statistics {
    unsigned long long visits;
    unsigned long long undefined; /* visits that gave an infinity or a NaN */
    long long lowest, highest;    /* of the other visits */
};

struct operand {
    binary_function *combine; /* joins it to the operands before it; NULL in the first */
    struct node *node;
};

/* A whole chain such as a - b + c is one node, so a long formula need not make a deep tree. */
struct node {
    node_method *evaluate;
    unary_function *apply;
    double number;
    struct statistics statistics;
    unsigned begin, end; /* its bytes in the formula */
    unsigned height;     /* 1 for a leaf */
    unsigned operand_count;
    struct operand operands[];
};

/* What a name or an operator stands for. */
struct builtin {
    const char *name;
    node_method *evaluate;
    unary_function *apply;
    binary_function *combine;
    double number;
    unsigned least_arguments, most_arguments;
};

VTFIX_DECLARE_TYPE(node_type);
VTFIX_DECLARE_MODULE(expr_module);

/* NULL if there is none. "number" gives a literal's node, and "negate" a minus sign's. */
VTFIX_EXTERN const struct builtin *builtin_find(const char *name);

VTFIX_EXTERN double bound_value(long long bound);

/* Evaluates a tree at the centres of side x side cells that cover -1 < x, y < 1, row by row. */
VTFIX_EXTERN void evaluate_on_host(struct node *root, unsigned side, double *values);

/* The same for a mirrored tree of `height` levels. Returns NULL, or why it failed. */
VTFIX_EXTERN const char *evaluate_on_device(const vtfix_registry *registry, struct node *root,
                                            unsigned height, unsigned side, double *values);

#endif
