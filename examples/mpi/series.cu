/* The methods, their module, and the kernel that calls them.
 * nvcc compiles this file or, for the cpu back end alone, cc -x c. */
#include "series.h"

VTFIX_FN static uint64_t constant_value(const struct term *term)
{
    return ((const struct constant *)term)->value;
}

VTFIX_FN static uint64_t polynomial_value(const struct term *term)
{
    const struct polynomial *polynomial = (const struct polynomial *)term;
    uint64_t value = 0;
    for (size_t i = 0; i < polynomial->count; i++)
        value = value * polynomial->x + polynomial->coefficients[i];
    return value;
}

VTFIX_FN static uint64_t product_value(const struct term *term)
{
    const struct product *product = (const struct product *)term;
    return product->left->ops->value(product->left) * product->right->ops->value(product->right);
}

VTFIX_TABLE(struct term_ops, constant_ops, {constant_value});
VTFIX_TABLE(struct term_ops, polynomial_ops, {polynomial_value});
VTFIX_TABLE(struct term_ops, product_ops, {product_value});

VTFIX_ABSTRACT_TYPE(term_type, struct term, ops);
VTFIX_TYPE(constant_type, struct constant, VTFIX_DISPATCH(struct constant, base.ops));
VTFIX_TYPE(polynomial_type, struct polynomial, VTFIX_DISPATCH(struct polynomial, base.ops),
           VTFIX_DATA(struct polynomial, coefficients, VTFIX_COUNT(struct polynomial, count)));
VTFIX_TYPE(product_type, struct product, VTFIX_DISPATCH(struct product, base.ops),
           VTFIX_POINTER(struct product, left, term_type),
           VTFIX_POINTER(struct product, right, term_type));
VTFIX_TYPE(series_type, struct series,
           VTFIX_POINTERS(struct series, terms, term_type, VTFIX_COUNT(struct series, count)));

VTFIX_MODULE(series_module, VTFIX_TABLE_FOR(constant_ops, constant_type),
             VTFIX_TABLE_FOR(polynomial_ops, polynomial_type),
             VTFIX_TABLE_FOR(product_ops, product_type));

VTFIX_FN static uint64_t sum_terms(const struct series *series, size_t first, size_t step)
{
    uint64_t sum = 0;
    for (size_t i = first; i < series->count; i += step)
        sum += series->terms[i]->ops->value(series->terms[i]);
    return sum;
}

uint64_t sum_on_host(const struct series *series)
{
    return sum_terms(series, 0, 1);
}

#ifdef __CUDACC__
static __device__ unsigned long long total;

static __global__ void sum_kernel(const struct series *series, size_t first, size_t step)
{
    const size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    const size_t threads = (size_t)gridDim.x * blockDim.x;
    atomicAdd(&total, sum_terms(series, first + thread * step, threads * step));
}
#endif

int use_gpu_of(int local_rank)
{
#ifdef __CUDACC__
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0)
        return 0;
    /* If this GPU is unusable, vtfix_open_on finds that too. */
    (void)cudaSetDevice(local_rank % gpus);
    return local_rank % gpus;
#else
    return local_rank;
#endif
}

const char *sum_on_device(vtfix_registry *registry, uint64_t *sum, const struct series *series,
                          size_t first, size_t step)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU) {
        *sum = sum_terms(series, first, step);
        return NULL;
    }
#ifdef __CUDACC__
    *sum = 0;
    cudaError_t error = cudaMemcpyToSymbol(total, sum, sizeof *sum);
    if (error == cudaSuccess) {
        sum_kernel<<<256, 256>>>(series, first, step);
        error = cudaGetLastError();
    }
    if (error == cudaSuccess)
        error = cudaMemcpyFromSymbol(sum, total, sizeof *sum);
    return error == cudaSuccess ? NULL : cudaGetErrorString(error);
#else
    return "series.cu was compiled without nvcc";
#endif
}
