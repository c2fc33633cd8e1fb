/* A series of terms of mixed types. Plain C, read by cc and by nvcc. */
#ifndef SERIES_H
#define SERIES_H

#include <stdint.h>
#include <vtfix.h>

struct term {
    const struct term_ops *ops;
};

/* Whole numbers that wrap, so that a sum is the same in any order. */
struct term_ops {
    uint64_t (*value)(const struct term *term);
};

struct constant {
    struct term base;
    uint64_t value;
};

struct polynomial {
    struct term base;
    uint64_t x;
    uint64_t *coefficients;
    size_t count;
};

/* It shares its factors with the series. */
struct product {
    struct term base;
    const struct term *left, *right;
};

struct series {
    struct term **terms;
    size_t count;
};

VTFIX_DECLARE_TABLE(struct term_ops, constant_ops);
VTFIX_DECLARE_TABLE(struct term_ops, polynomial_ops);
VTFIX_DECLARE_TABLE(struct term_ops, product_ops);
VTFIX_DECLARE_TYPE(series_type);
VTFIX_DECLARE_MODULE(series_module);

/* Makes one of this machine's GPUs current, and returns its number. Ranks share GPUs if there are
 * too few. */
VTFIX_EXTERN int use_gpu_of(int local_rank);

VTFIX_EXTERN uint64_t sum_on_host(const struct series *series);

/* Adds up terms `first`, `first + step` and so on, of a series in the registry's device memory.
 * Returns NULL, or why it could not. */
VTFIX_EXTERN const char *sum_on_device(vtfix_registry *registry, uint64_t *sum,
                                       const struct series *series, size_t first, size_t step);

#endif
