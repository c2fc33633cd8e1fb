#ifndef T_RECIPES_TABLES_H
#define T_RECIPES_TABLES_H

#include <stdbool.h>
#include <vtfix.h>

struct term {
    const struct term_ops *ops;
    double (*curve)(double);
    double (*combine)(double, double);
    int (*whole)(int);

    /* What inspect_terms finds. */
    double value;
    bool parent_is_the_devices, array_is_the_devices;
};

struct term_ops {
    const struct term_ops *parent;
    const double *weights;
    double (*evaluate)(const struct term *, double);
};

typedef double three_doubles[3];

VTFIX_DECLARE_TABLE(three_doubles, weights);
VTFIX_DECLARE_TABLE(struct term_ops, base_ops);
VTFIX_DECLARE_TABLE(struct term_ops, derived_ops);
VTFIX_DECLARE_TYPE(term_type);
VTFIX_DECLARE_MODULE(terms);

/* Runs on the registry's device. */
VTFIX_EXTERN void inspect_terms(const vtfix_registry *registry, struct term *all, unsigned count);

#endif
