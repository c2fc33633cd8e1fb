/* A callback or a computed length sees the object that points to its own, and the mirror's context.
 * nvcc compiles this where there is one, and cc elsewhere. */
#include "t/support/support.h"

enum {
    SIZE = 5,
    TABLES = 2
};

struct state {
    double *coefficients;
    struct {
        int is_used;
        double *values;
    } tables[TABLES];
};

struct spline {
    size_t size;
    struct state *state;
};

struct curve {
    double scale;
    struct spline spline;
};

static int64_t count_coefficients(const void *state)
{
    (void)state;
    return (int64_t)((const struct spline *)vtfix_describe_parent())->size;
}

static void describe_tables(const void *object, vtfix_description *description)
{
    const size_t length = *(const size_t *)vtfix_describe_context();
    for (int i = 0; i < TABLES; i++)
        if (((const struct state *)object)->tables[i].is_used)
            VTFIX_YIELD(description,
                        VTFIX_DATA(struct state, tables[i].values, VTFIX_CONSTANT(length)));
}

VTFIX_TYPE(state_type, struct state,
           VTFIX_DATA(struct state, coefficients, VTFIX_COMPUTED(count_coefficients)),
           VTFIX_CALLBACK(describe_tables));
VTFIX_TYPE(spline_type, struct spline, VTFIX_POINTER(struct spline, state, state_type));
VTFIX_TYPE(curve_type, struct curve, VTFIX_EMBEDDED(struct curve, spline, spline_type));
VTFIX_TABLE(int, no_table, 0);
VTFIX_MODULE(splines, VTFIX_BARE_TABLE(no_table));

static void set_on_device(vtfix_registry *registry, const vtfix_mirror *mirror, const void *host,
                          const void *value, size_t bytes)
{
    MUST(vtfix_copy(registry, vtfix_mirror_device_address(mirror, host), value, bytes));
}

static void parent_and_context(vtfix_registry *registry)
{
    double coefficients[2 * SIZE] = {0}, values[2 * SIZE] = {0};
    struct state state = {coefficients, {{0, NULL}, {1, values}}};
    struct curve curve = {1, {SIZE, &state}};
    size_t table_length = 3;
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_mirror *mirror = NULL;
    options.context = &table_length;
    MUST(vtfix_mirror_new(&mirror, registry, &curve, vtfix_one(&curve_type), &options));
    tap_ok(vtfix_mirror_device_address(mirror, &coefficients[SIZE - 1]) &&
               !vtfix_mirror_device_address(mirror, &coefficients[SIZE + 1]),
           "a state is as long as its parent says, also an embedded one");
    tap_ok(vtfix_mirror_device_address(mirror, &values[2]) &&
               !vtfix_mirror_device_address(mirror, &values[4]),
           "a slot at a variable index is as long as the context says");

    const double changed = 7;
    set_on_device(registry, mirror, &coefficients[SIZE - 1], &changed, sizeof changed);
    set_on_device(registry, mirror, &values[2], &changed, sizeof changed);
    MUST(vtfix_mirror_download(mirror));
    tap_ok(coefficients[SIZE - 1] == changed && values[2] == changed &&
               state.tables[1].values == values,
           "both serve on download");

    const vtfix_range chosen = {&state, sizeof state};
    test_succeeds(vtfix_mirror_update_ranges(mirror, &chosen, 1), "and for a chosen state alone");

    const size_t longer = 1000;
    set_on_device(registry, mirror, &curve.spline.size, &longer, sizeof longer);
    test_fails(vtfix_mirror_download(mirror), VTFIX_ERROR_SIZE, "coefficients",
               "a download goes by the device's parent");
    vtfix_mirror_free(mirror);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(parent_and_context)};
    test_on_both(&splines, cases, LENGTH_OF(cases));
    return tap_done();
}
