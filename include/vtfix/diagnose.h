/* Finding mistakes before a kernel meets them. Nothing here changes an object. */
#ifndef VTFIX_DIAGNOSE_H
#define VTFIX_DIAGNOSE_H

#include <stdio.h>
#include <vtfix/mirror.h>

/* VTFIX_ERROR_LINK, and how to mend the build, unless `kernel` may call the registry's objects.
 * It may also be a CUkernel or cudaKernel_t, which C must cast. Always VTFIX_OK on the cpu back
 * end. */
VTFIX_CHECKED_ vtfix_status vtfix_check_kernel(vtfix_registry *registry, vtfix_kernel kernel);

#ifdef __cplusplus
struct CUkern_st;

/* A template, so that a NULL kernel still means the function above. */
extern "C++" template <class = void>
VTFIX_NODISCARD_ inline vtfix_status vtfix_check_kernel(vtfix_registry *registry, CUkern_st *kernel)
{
    return vtfix_check_kernel(registry, reinterpret_cast<vtfix_kernel>(kernel));
}
#endif

#ifdef __CUDACC__
/* The same for a __global__ function, by name. It is inline because only the caller's own CUDA
 * runtime knows the caller's kernels. */
template <class Function>
VTFIX_NODISCARD_ static inline vtfix_status vtfix_check_kernel(vtfix_registry *registry,
                                                               Function *kernel)
{
    cudaFunction_t function = nullptr;
    if (registry && vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA &&
        cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(kernel)) != cudaSuccess)
        (void)cudaGetLastError();
    return vtfix_check_kernel(registry, function);
}

template <class> static __global__ void vtfix_file_kernel_() {}

/* The same for all the kernels of the calling file, such as those that Kokkos and Thrust hide. */
template <class Void = void>
VTFIX_NODISCARD_ static inline vtfix_status vtfix_check_kernel(vtfix_registry *registry)
{
    return vtfix_check_kernel(registry, vtfix_file_kernel_<Void>);
}
#endif

typedef struct vtfix_tally {
    size_t count;
    size_t first; /* the lowest index; SIZE_MAX if there is none */
} vtfix_tally;

typedef struct vtfix_census {
    vtfix_tally ready;   /* every dispatch and function pointer is the device's */
    vtfix_tally host;    /* all are known, and some are still the host's */
    vtfix_tally unknown; /* vtfix_fix would call it faulty */
} vtfix_census;

/* Counts objects in device, pinned or managed memory by their state. Data pointers are ignored. */
VTFIX_CHECKED_ vtfix_status vtfix_check_objects(vtfix_registry *registry, const void *objects,
                                                vtfix_run run, vtfix_census *census);

/* A word that no slot describes and that holds a host address. Good only during the callback;
 * later versions may add members at its end. */
typedef struct vtfix_finding {
    const vtfix_type *type;
    size_t offset;
    size_t count;        /* how many objects have one there */
    const void *value;   /* in the first of them */
    const char *path;    /* to that object */
    const char *entry;   /* the name of the table or function at `value`, or NULL */
    const char *message; /* all this as one line, with the mend */
} vtfix_finding;

typedef void (*vtfix_finding_callback)(void *context, const vtfix_finding *finding);

/* Looks for forgotten fields in host objects and all that they reach, and calls `found` once for
 * each type and offset. Padding can hold anything, so a finding is no error.
 * With VTFIX_CHECK=1 in the environment when a registry opens, most of its calls are audited, and
 * each finding is printed once on stderr. The manual's stuck.md lists the others. */
VTFIX_CHECKED_ vtfix_status vtfix_audit(vtfix_registry *registry, const void *objects,
                                        vtfix_run run, vtfix_finding_callback found, void *context);

/* The same for the originals of a mirror. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_audit(const vtfix_mirror *mirror,
                                               vtfix_finding_callback found, void *context);

/* Writes the `limit` originals nearest to the roots, and their pointers, in Graphviz's language. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_write_graphviz(const vtfix_mirror *mirror, FILE *file,
                                                        size_t limit);

#endif
