/* A registry: a module opened on one device context, and that device's memory. */
#ifndef VTFIX_REGISTRY_H
#define VTFIX_REGISTRY_H

#include <vtfix/module.h>

typedef struct vtfix_registry vtfix_registry;

typedef enum vtfix_backend {
    VTFIX_BACKEND_CUDA = 0,
    VTFIX_BACKEND_CPU = 1,
    VTFIX_BACKEND_ANY = 2 /* cuda if a driver and a GPU can run the module, else cpu */
} vtfix_backend;

#define VTFIX_MAX_THREADS 24

typedef struct vtfix_options {
    size_t struct_size;
    vtfix_backend backend;
    /* For large transfers and walks, counting the caller's. 0 is one for each processor that
     * the process may use, within its cgroup's CPU quota, and at most 16. */
    unsigned threads;
} vtfix_options;

/* clang-format off */
#define VTFIX_OPTIONS_INIT {sizeof(vtfix_options), VTFIX_BACKEND_CUDA, 0}
/* clang-format on */

/* Opens `module` in the current CUDA context or, with none, the primary context of device 0, and
 * runs its initialization kernel. Later calls need that context current, or none. `options` may
 * be NULL. The module must outlive the registry, and the registry's mirrors, arenas and reports.
 * On failure *registry is NULL. */
VTFIX_CHECKED_ vtfix_status vtfix_open(vtfix_registry **registry, const vtfix_module *module,
                                       const vtfix_options *options);

/* The same in the primary context of a GPU, numbered as for cudaSetDevice. Its calls work whichever
 * context is current, and leave that one current. A `device` of -1 is as vtfix_open. The cpu back
 * end ignores the number. */
VTFIX_CHECKED_ vtfix_status vtfix_open_on(vtfix_registry **registry, const vtfix_module *module,
                                          const vtfix_options *options, int device);

/* Accepts NULL. Work in flight and captured graphs must be done with the registry. Fixed objects
 * and memory from vtfix_alloc stay good. */
VTFIX_API void vtfix_close(vtfix_registry *registry);

/* VTFIX_BACKEND_CUDA or VTFIX_BACKEND_CPU; for NULL, VTFIX_BACKEND_ANY. */
VTFIX_API vtfix_backend vtfix_registry_backend(const vtfix_registry *registry);

/* The GPU's name, or "cpu"; for NULL, "". */
VTFIX_API const char *vtfix_registry_device_name(const vtfix_registry *registry);

typedef enum vtfix_side {
    VTFIX_HOST = 0,
    VTFIX_DEVICE = 1
} vtfix_side;

/* The canonical address on `side` of the table or function that has `address` on either side.
 * NULL if there is none. */
VTFIX_API const void *vtfix_lookup(const vtfix_registry *registry, const void *address,
                                   vtfix_side side);

/* Gives the entry that has the address `known`, on either side, another address on `side`.
 * Work that starts later sees it, replays of graphs captured earlier too. */
VTFIX_CHECKED_ vtfix_status vtfix_add_address(vtfix_registry *registry, const void *known,
                                              vtfix_side side, const void *address);

/* The same for each dispatch pointer of `object`, which was built on `side` and is of exactly
 * `type`. Each must have just one table. */
VTFIX_CHECKED_ vtfix_status vtfix_add_example(vtfix_registry *registry, const vtfix_type *type,
                                              vtfix_side side, const void *object);

/* Makes the entry `stand_in` stand for a table or function of a prebuilt library. Objects that
 * hold `address` get the stand-in on the device, and all that hold the stand-in there get `address`
 * on the host. Each address needs a stand-in of its own. Call it before the entry is used. */
VTFIX_CHECKED_ vtfix_status vtfix_set_host_address(vtfix_registry *registry, const void *stand_in,
                                                   const void *address);

typedef enum vtfix_memory {
    VTFIX_MEMORY_DEVICE = 1,
    VTFIX_MEMORY_PINNED = 2,
    VTFIX_MEMORY_MANAGED = 3
} vtfix_memory;

/* Aligned to 256 bytes, and not cleared. Zero bytes give NULL, as does a failure. */
VTFIX_CHECKED_ vtfix_status vtfix_alloc(vtfix_registry *registry, void **memory, vtfix_memory kind,
                                        size_t bytes);

/* Refuses memory that did not come from vtfix_alloc. Accepts NULL. Any context may be current. */
VTFIX_CHECKED_ vtfix_status vtfix_free(vtfix_registry *registry, void *memory);

/* Copies bytes, unchanged, between any two kinds of memory, and waits. */
VTFIX_CHECKED_ vtfix_status vtfix_copy(vtfix_registry *registry, void *destination,
                                       const void *source, size_t bytes);

/* Waits for the work in `stream`. */
VTFIX_CHECKED_ vtfix_status vtfix_wait(vtfix_registry *registry, vtfix_stream stream);

/* Code compiled for per-thread default streams has another default stream, and the library cannot
 * see how its caller was compiled. So such code opens its registries with this call, and names
 * its stream: 2 is cudaStreamPerThread. */
VTFIX_CHECKED_ vtfix_status vtfix_open_per_thread_(vtfix_registry **registry,
                                                   const vtfix_module *module,
                                                   const vtfix_options *options, int device);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define vtfix_open(...) vtfix_open_per_thread_(__VA_ARGS__, -1)
#define vtfix_open_on vtfix_open_per_thread_
VTFIX_INLINE_ vtfix_stream vtfix_own_stream_(vtfix_stream stream)
{
    return stream ? stream : (vtfix_stream)2;
}
#define vtfix_wait(registry, stream) vtfix_wait(registry, vtfix_own_stream_(stream))
#endif

#endif
