/* filters.h: read by cc for the host's half, and by NVRTC for the device's. */
#include <vtfix.h>

#ifndef FORMULA
#define FORMULA x
#endif

struct filter {
    const struct filter_ops *ops;
    float gain;
};

struct filter_ops {
    float (*apply)(const struct filter *filter, float x);
};

VTFIX_FN static float apply_formula(const struct filter *filter, float x)
{
    return filter->gain * (FORMULA);
}

VTFIX_TABLE(struct filter_ops, formula_ops, {apply_formula});
VTFIX_TYPE(filter_type, struct filter, VTFIX_DISPATCH(struct filter, ops));
VTFIX_MODULE(filters, VTFIX_TABLE_FOR(formula_ops, filter_type));

#ifdef __CUDACC__
extern "C" __global__ void apply_all(float *values, const struct filter *all)
{
    const struct filter *filter = &all[threadIdx.x];
    values[threadIdx.x] = filter->ops->apply(filter, values[threadIdx.x]);
}
#endif
