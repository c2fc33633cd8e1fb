/* Objects built on the host, called on the GPU: cudaMemcpy, fix, call. */
#include <stdio.h>
#include <vtfix.h>

struct shape {
    const struct shape_ops *ops;
    int size;
};
struct shape_ops {
    int (*area)(const struct shape *);
};

VTFIX_FN static int square_area(const struct shape *s)
{
    return s->size * s->size;
}

VTFIX_TABLE(struct shape_ops, square_ops, {square_area});
VTFIX_TYPE(square_type, struct shape, VTFIX_DISPATCH(struct shape, ops));
VTFIX_MODULE(shapes, VTFIX_TABLE_FOR(square_ops, square_type));

__global__ void print_areas(const struct shape *squares)
{
    const struct shape *s = &squares[threadIdx.x];
    printf("a square of side %d has area %d\n", s->size, s->ops->area(s));
}

static int fail(const char *message)
{
    fprintf(stderr, "minimal: %s\n", message);
    return 1;
}

int main(void)
{
    const struct shape squares[2] = {{&square_ops, 3}, {&square_ops, 4}};
    struct shape *on_device;
    vtfix_registry *registry;

    if (vtfix_open(&registry, &shapes, NULL) != VTFIX_OK)
        return fail(vtfix_last_error());
    if (cudaMalloc((void **)&on_device, sizeof squares) != cudaSuccess ||
        cudaMemcpy(on_device, squares, sizeof squares, cudaMemcpyHostToDevice) != cudaSuccess)
        return fail(cudaGetErrorString(cudaGetLastError()));

    /* The copies still point to the host's table. */
    if (vtfix_fix(registry, on_device, vtfix_array(&square_type, 2)) != VTFIX_OK)
        return fail(vtfix_last_error());

    print_areas<<<1, 2>>>(on_device);
    if (cudaPeekAtLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess)
        return fail(cudaGetErrorString(cudaGetLastError()));

    cudaFree(on_device);
    vtfix_close(registry);
    return 0;
}
