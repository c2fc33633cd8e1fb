/* The module of tables.cu, as a C compiler's code sees it. */
#include "t/recipes/tables.h"
#include "t/support/support.h"

#include <math.h>
#include <stdlib.h>

static void tables_point_to_their_own_side(vtfix_registry *registry)
{
    tap_ok(derived_ops.parent == &base_ops && derived_ops.weights == weights,
           "the host's tables point to the host's");

    struct term host[] = {{.ops = &derived_ops, .curve = sqrt, .combine = pow, .whole = abs},
                          {.ops = &derived_ops, .curve = sin, .combine = pow, .whole = abs}};
    const vtfix_run run = vtfix_array(&term_type, LENGTH_OF(host));
    struct term *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof host);
    MUST(vtfix_upload(registry, device, host, run));
    inspect_terms(registry, device, LENGTH_OF(host));
    MUST(vtfix_download(registry, host, device, run));
    MUST(vtfix_free(registry, device));

    tap_ok(host[0].parent_is_the_devices, "a device's table points to the device's parent");
    tap_ok(host[0].array_is_the_devices, "and to the device's array");
    tap_ok(fabs(host[0].value - 327) < 1e-9, "sqrt, pow and abs are called through them");
    tap_ok(fabs(host[1].value - (pow(sin(4) + 16, 2) + 3)) < 1e-9, "and so is sin");
    tap_ok(host[1].curve == sin, "which comes back as the host's");
}

static void names_mean_what_they_do_in_c(vtfix_registry *registry)
{
    void *const functions[] = {sin,     sqrt, pow,   abs,  ilogb, lround, llround, ldexp,
                               scalbln, jn,   frexp, modf, fma,   remquo, sincos,  cosf};
    for (size_t i = 0; i < LENGTH_OF(functions); i++)
        tap_ok(vtfix_lookup(registry, functions[i], VTFIX_DEVICE), "the module has C's %s",
               terms.entries[i + 1].name);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(tables_point_to_their_own_side),
                                      TEST_CASE(names_mean_what_they_do_in_c)};
    test_on_both(&terms, cases, LENGTH_OF(cases));
    return tap_done();
}
