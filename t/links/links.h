/* Kernels in several files, each of which asks whether it may call a registry's objects.
 * The form with no kernel must agree. None of them is ever launched. */
#ifndef T_LINKS_H
#define T_LINKS_H

#include <vtfix.h>

VTFIX_DECLARE_MODULE(beacons);

/* Whether the makefile is meant to build the program with -rdc. */
VTFIX_EXTERN const int files_share_a_link;

VTFIX_EXTERN vtfix_status check_beside_module(vtfix_registry *registry);
VTFIX_EXTERN vtfix_status check_other_file(vtfix_registry *registry);
VTFIX_EXTERN vtfix_status check_shared_library(vtfix_registry *registry);

#ifdef __CUDACC__
#define CHECKED_KERNEL(name)                                                                       \
    static __global__ void name##_kernel(int *result)                                              \
    {                                                                                              \
        *result = 1;                                                                               \
    }                                                                                              \
    vtfix_status name(vtfix_registry *registry)                                                    \
    {                                                                                              \
        const vtfix_status of_file = vtfix_check_kernel(registry);                                 \
        return vtfix_check_kernel(registry, name##_kernel) == of_file ? of_file                    \
                                                                      : VTFIX_ERROR_CUDA;          \
    }
#else
#define CHECKED_KERNEL(name)                                                                       \
    vtfix_status name(vtfix_registry *registry)                                                    \
    {                                                                                              \
        return vtfix_check_kernel(registry, NULL);                                                 \
    }
#endif

#endif
