/* VTFIX_IS_TABLE, for host objects and fixed ones, on both sides. */
#include "t/support/support.h"

struct shape;

struct shape_ops {
    int (*corners)(const struct shape *shape);
};

struct shape {
    const struct shape_ops *ops;
};

VTFIX_FN static int four_corners(const struct shape *shape)
{
    return shape ? 4 : 0;
}

/* The two differ only in their addresses. */
VTFIX_TABLE(struct shape_ops, square_ops, {four_corners});
VTFIX_TABLE(struct shape_ops, kite_ops, {four_corners});
VTFIX_TYPE(shape_type, struct shape, VTFIX_DISPATCH(struct shape, ops));
VTFIX_MODULE(shapes, VTFIX_TABLE_FOR(square_ops, shape_type), VTFIX_BARE_TABLE(kite_ops));

/* A digit for each of a square, a kite, and an object with no table: 1 if it is taken for a square
 * and 2 for a kite. */
VTFIX_FN static int classify(const struct shape *square_and_kite)
{
    const struct shape objects[] = {square_and_kite[0], square_and_kite[1], {NULL}};
    const struct shape *next = objects;
    int digits = 0;
    while (next < objects + 3) {
        digits = 10 * digits + 2 * VTFIX_IS_TABLE(next->ops, kite_ops);
        /* NOLINTNEXTLINE(bugprone-macro-repeated-side-effects): that they are not is the test */
        digits += VTFIX_IS_TABLE(next++->ops, square_ops);
    }
    return digits;
}

#ifdef __CUDACC__
static __global__ void classify_kernel(const struct shape *objects, int *digits)
{
    *digits = classify(objects);
}
#endif

static int classify_on_device(vtfix_registry *registry, const struct shape *objects)
{
#ifdef __CUDACC__
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA) {
        int digits = 0, *result = (int *)test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof digits);
        classify_kernel<<<1, 1>>>(objects, result);
        MUST(vtfix_copy(registry, &digits, result, sizeof digits));
        MUST(vtfix_free(registry, result));
        return digits;
    }
#endif
    (void)registry;
    return classify(objects);
}

static void tables(vtfix_registry *registry)
{
    const struct shape host[] = {{&square_ops}, {&kite_ops}};
    struct shape *fixed = (struct shape *)test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof host);
    MUST(vtfix_upload(registry, fixed, host, vtfix_array(&shape_type, 2)));
    tap_equal(classify(host), 120, "host objects");
    tap_equal(classify_on_device(registry, fixed), 120, "fixed objects");
    MUST(vtfix_free(registry, fixed));
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(tables)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
