/* nvcc makes a fatbin of this file, and t/registry/driver_api.c includes it for the host's half. */
#include <vtfix.h>

struct step {
    const struct step_ops *ops;
    int (*finish)(int);
    int operand;
};

struct step_ops {
    int (*apply)(const struct step *, int);
};

VTFIX_FN static int add(const struct step *step, int value)
{
    return value + step->operand;
}

VTFIX_FN static int multiply(const struct step *step, int value)
{
    return value * step->operand;
}

VTFIX_FN static int negate(int value)
{
    return -value;
}

VTFIX_FN static int evaluate(const struct step *step)
{
    const int value = step->ops->apply(step, 7);
    return step->finish ? step->finish(value) : value;
}

VTFIX_TABLE(struct step_ops, add_ops, {add});
VTFIX_TABLE(struct step_ops, multiply_ops, {multiply});
VTFIX_TYPE(step_type, struct step, VTFIX_DISPATCH(struct step, ops),
           VTFIX_FUNCTION(struct step, finish));
VTFIX_MODULE(steps, VTFIX_TABLE_FOR(add_ops, step_type), VTFIX_TABLE_FOR(multiply_ops, step_type),
             VTFIX_BARE_FUNCTION(negate));

#ifdef __CUDACC__
extern "C" __global__ void evaluate_all(int *results, const struct step *all)
{
    results[threadIdx.x] = evaluate(&all[threadIdx.x]);
}
#endif
