/* Tables that point to tables and to arrays, and objects that point to the C library's functions.
 */
#include "t/recipes/tables.h"

#include <math.h>
#include <stdlib.h>

VTFIX_FN static double weigh(const struct term *term, double x)
{
    return term->ops->weights[0] * term->curve(x) + term->ops->weights[2];
}

VTFIX_FN static double weigh_twice(const struct term *term, double x)
{
    return 2 * term->ops->parent->evaluate(term, x);
}

VTFIX_TABLE(three_doubles, weights, {0.5, 0.25, 8});

/* clang-format off */
#define BASE_OPS(address_of) {NULL, *address_of(weights), weigh}
/* clang-format on */
VTFIX_LINKED_TABLE(struct term_ops, base_ops, BASE_OPS);

/* clang-format off */
#define DERIVED_OPS(address_of) {address_of(base_ops), *address_of(weights), weigh_twice}
/* clang-format on */
VTFIX_LINKED_TABLE(struct term_ops, derived_ops, DERIVED_OPS);

VTFIX_TYPE(term_type, struct term, VTFIX_DISPATCH(struct term, ops),
           VTFIX_FUNCTION(struct term, curve), VTFIX_FUNCTION(struct term, combine),
           VTFIX_FUNCTION(struct term, whole));

/* After the first five, one for each other signature in <math.h>. */
VTFIX_MODULE(terms, VTFIX_TABLE_FOR(derived_ops, term_type), VTFIX_BARE_FUNCTION(sin),
             VTFIX_BARE_FUNCTION(sqrt), VTFIX_BARE_FUNCTION(pow), VTFIX_BARE_FUNCTION(abs),
             VTFIX_BARE_FUNCTION(ilogb), VTFIX_BARE_FUNCTION(lround), VTFIX_BARE_FUNCTION(llround),
             VTFIX_BARE_FUNCTION(ldexp), VTFIX_BARE_FUNCTION(scalbln), VTFIX_BARE_FUNCTION(jn),
             VTFIX_BARE_FUNCTION(frexp), VTFIX_BARE_FUNCTION(modf), VTFIX_BARE_FUNCTION(fma),
             VTFIX_BARE_FUNCTION(remquo), VTFIX_BARE_FUNCTION(sincos), VTFIX_BARE_FUNCTION(cosf));

VTFIX_FN static void inspect(struct term *term)
{
    const struct term_ops *ops = term->ops;
    term->value = term->combine(ops->evaluate(term, 4), 2) + term->whole(-3);
    term->parent_is_the_devices = ops->parent == VTFIX_DEVICE_TABLE(base_ops);
    term->array_is_the_devices = ops->weights == *VTFIX_DEVICE_TABLE(weights);
}

#ifdef __CUDACC__
static __global__ void inspect_all(struct term *all)
{
    inspect(&all[threadIdx.x]);
}
#endif

void inspect_terms(const vtfix_registry *registry, struct term *all, unsigned count)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU)
        for (unsigned i = 0; i < count; i++)
            inspect(&all[i]);
#ifdef __CUDACC__
    else
        inspect_all<<<1, count>>>(all);
#endif
}
