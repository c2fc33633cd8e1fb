/* The recipe for objects that a prebuilt library makes. */
#include "t/recipes/prebuilt.h"
#include "t/support/support.h"

VTFIX_FN static float square_area(const struct shape *shape)
{
    return shape->size * shape->size;
}

VTFIX_FN static float triangle_area(const struct shape *shape)
{
    return shape->size * shape->size / 2;
}

VTFIX_FN static float add_margin(float area)
{
    return area + 1;
}

VTFIX_TABLE(struct shape_ops, square_stand_in, {square_area});
VTFIX_TABLE(struct shape_ops, triangle_stand_in, {triangle_area});
VTFIX_TYPE(shape_type, struct shape, VTFIX_DISPATCH(struct shape, ops),
           VTFIX_FUNCTION(struct shape, adjust));
VTFIX_MODULE(shapes, VTFIX_TABLE_FOR(square_stand_in, shape_type),
             VTFIX_TABLE_FOR(triangle_stand_in, shape_type), VTFIX_BARE_FUNCTION(add_margin));

VTFIX_FN static void grow_to_area(struct shape *shape)
{
    shape->size = shape->adjust(shape->ops->area(shape));
}

#ifdef __CUDACC__
static __global__ void grow_both(struct shape *pair)
{
    grow_to_area(&pair[threadIdx.x]);
}
#endif

static void grow_on_device(const vtfix_registry *registry, struct shape *pair)
{
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU)
        for (int i = 0; i < 2; i++)
            grow_to_area(&pair[i]);
#ifdef __CUDACC__
    else
        grow_both<<<1, 2>>>(pair);
#endif
}

static void name_the_originals(vtfix_registry *registry)
{
    MUST(vtfix_set_host_address(registry, &square_stand_in, lib_square(1).ops));
    MUST(vtfix_set_host_address(registry, &triangle_stand_in, lib_triangle(1).ops));
    MUST(vtfix_set_host_address(registry, (void *)add_margin, (void *)lib_square(1).adjust));
}

/* A square of 3 and a triangle of 4, grown once, with every address the library's own. */
static void came_back(const struct shape *pair, const char *way)
{
    tap_ok(pair[0].size == 10 && pair[1].size == 9, "%s: the stand-ins ran", way);
    tap_ok(lib_is_square(&pair[0]) && pair[1].ops == lib_triangle(1).ops &&
               pair[0].adjust == lib_square(1).adjust,
           "%s: the library's tables and function are back", way);
}

static void tables_come_back_as_the_librarys(vtfix_registry *registry)
{
    const vtfix_run run = vtfix_array(&shape_type, 2);
    const struct shape made[] = {lib_square(3), lib_triangle(4)};
    struct shape back[2];
    struct shape *pair = (struct shape *)test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof made);
    test_fails(vtfix_upload(registry, pair, made, run), VTFIX_ERROR_OBJECT,
               "prebuilt library|vtfix_set_host_address", "an unknown table points to the recipe");

    name_the_originals(registry);
    MUST(vtfix_upload(registry, pair, made, run));
    grow_on_device(registry, pair);
    MUST(vtfix_download(registry, back, pair, run));
    came_back(back, "download");
    MUST(vtfix_unfix(registry, pair, run));
    came_back(pair, "unfix");
    MUST(vtfix_free(registry, pair));
}

static void mirrors_keep_them(vtfix_registry *registry)
{
    struct shape made[] = {lib_square(3), lib_triangle(4)};
    vtfix_mirror *mirror = NULL;
    name_the_originals(registry);
    MUST(vtfix_mirror_new(&mirror, registry, made, vtfix_array(&shape_type, 2), NULL));
    grow_on_device(registry, (struct shape *)vtfix_mirror_root(mirror));
    MUST(vtfix_mirror_download(mirror));
    came_back(made, "a mirror");
    vtfix_mirror_free(mirror);
}

static void one_stand_in_serves_one_table(vtfix_registry *registry)
{
    const void *square = lib_square(1).ops, *triangle = lib_triangle(1).ops;
    const void *fixed = vtfix_lookup(registry, &square_stand_in, VTFIX_DEVICE);
    test_fails(vtfix_set_host_address(registry, &square_stand_in, fixed), VTFIX_ERROR_ARGUMENT,
               "square_stand_in|device", "a fixed object's table is refused");
    test_fails(vtfix_set_host_address(registry, square, &square_stand_in), VTFIX_ERROR_OBJECT,
               "no table or function", "so are swapped arguments");
    test_fails(vtfix_set_host_address(registry, &square_stand_in, NULL), VTFIX_ERROR_ARGUMENT,
               "NULL", "and NULL");

    MUST(vtfix_add_address(registry, &square_stand_in, VTFIX_HOST, square));
    test_succeeds(vtfix_set_host_address(registry, &square_stand_in, square),
                  "an address that was added can be set");
    test_succeeds(vtfix_set_host_address(registry, &square_stand_in, square), "twice");
    test_fails(vtfix_set_host_address(registry, &square_stand_in, triangle),
               VTFIX_ERROR_DECLARATION, "square_stand_in|of its own", "a second table is refused");
    test_fails(vtfix_set_host_address(registry, &triangle_stand_in, square),
               VTFIX_ERROR_DECLARATION, "belongs to square_stand_in", "so is a second stand-in");
    tap_ok(vtfix_lookup(registry, fixed, VTFIX_HOST) == square &&
               !vtfix_lookup(registry, triangle, VTFIX_DEVICE),
           "refusals change nothing");
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(tables_come_back_as_the_librarys),
                                      TEST_CASE(mirrors_keep_them),
                                      TEST_CASE(one_stand_in_serves_one_table)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
