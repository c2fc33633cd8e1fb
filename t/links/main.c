/* vtfix_check_kernel, in a program of two .cu files and a shared library. */
#include "links.h"

#include "t/support/support.h"

static void anything_goes(vtfix_registry *registry)
{
    tap_ok(!check_beside_module(registry) && !check_other_file(registry) &&
               !check_shared_library(registry),
           "any kernel may call the cpu back end's objects");
}

static void device_links(vtfix_registry *registry)
{
    test_succeeds(check_beside_module(registry), "a kernel in the module's file may call objects");
    if (files_share_a_link)
        test_succeeds(check_other_file(registry), "with -rdc, so may one in another file");
    else
        test_fails(check_other_file(registry), VTFIX_ERROR_LINK, "beacons|-rdc",
                   "without -rdc, one in another file may not");
    test_fails(check_shared_library(registry), VTFIX_ERROR_LINK, "beacons|shared librar",
               "one in a shared library never may");
    test_fails(vtfix_check_kernel(registry, NULL), VTFIX_ERROR_ARGUMENT, "kernel|NULL",
               "NULL is no kernel");
}

int main(void)
{
    static const test_case on_cpu = TEST_CASE(anything_goes);
    static const test_case on_cuda = TEST_CASE(device_links);
    test_on(VTFIX_BACKEND_CPU, &beacons, &on_cpu, 1);
    test_on(VTFIX_BACKEND_CUDA, &beacons, &on_cuda, 1);
    return tap_done();
}
