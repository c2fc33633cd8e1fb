/* Inside the test driver. It is stricter than a real one: the host cannot touch device memory,
 * queued work waits until its stream is waited for, and misuse ends the program. */
#ifndef T_DRIVER_H
#define T_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

#include "control.h"
#include "kernels/job.h"

extern driver_control test_driver;

/* ---- entry.c ---- */

enum {
    NEEDS_CONTEXT = 1,
    SPOILS_CAPTURE = 2, /* unless the thread's capture mode is relaxed */
    FAILS_LATE = 4,     /* an injected failure comes after the work */
    TIDIES = FAILS_LATE | 8,
    STARTS = 16
};

/* Each call runs under one lock, from BEGIN to `end`. */
#define BEGIN(traits)                                                                              \
    do {                                                                                           \
        const CUresult refusal = begin(__func__, traits);                                          \
        if (refusal)                                                                               \
            return refusal;                                                                        \
    } while (0)
CUresult begin(const char *call, unsigned traits);
CUresult end(CUresult result);

void complain(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
void *must_allocate(size_t bytes) __attribute__((returns_nonnull));

/* ---- contexts.c ---- */

CUcontext current_context(void);
CUdevice current_device(void);
CUresult check_context(void);

/* ---- launch.c ---- */

/* Runs host code as a kernel in the default stream, where it can touch device memory, and waits. */
CUresult test_driver_run(void (*function)(void *), void *argument);

/* ---- resources.c ---- */

typedef enum resource_kind {
    DEVICE_MEMORY,
    PINNED_MEMORY,
    REGISTERED_MEMORY,
    MANAGED_MEMORY,
    STREAM,
    EVENT,
    MODULE,
    POOL
} resource_kind;

/* All in one list, in order of address. */
typedef struct resource {
    struct resource *next;
    resource_kind kind;
    CUcontext context;
    char *start;
    size_t bytes;
    unsigned long long id;
    bool unborn; /* stream-ordered, and outside its time */
    CUdevice device;
    CUmemoryPool pool;
    bool is_reservation;
    /* Of registered memory that the device has another address for: both addresses. */
    char *on_host;
    char *on_device;
} resource;

/* NULL for `start` allocates. NULL comes back if there is no room. */
resource *resource_new(resource_kind kind, void *start, size_t bytes);
void resource_free(resource *item);
void resources_free(CUcontext context);
resource *resource_at(const void *address);
resource *resource_of(const void *handle, resource_kind kind, const char *call);

/* Complains unless a copy, or a kernel, can reach all these bytes. */
void check_copy(const void *address, size_t bytes, const char *role);
void check_reach(const void *address, size_t bytes, const char *role);

/* Device memory can be touched from one of these until hide_all. */
void expose(const void *address, size_t bytes);
void expose_all(void);
void hide_all(void);

/* ---- mappings.c ---- */

enum {
    PAGE = 2 << 20
};

#define HEAP_BYTES ((size_t)4 << 30)

/* One page of a reservation. */
typedef struct mapping {
    CUmemorytype type; /* 0 if nothing is mapped */
    CUmemAccess_flags access;
} mapping;

mapping *mapping_at(const void *address);

/* ---- streams.c ---- */

typedef struct task {
    struct task *next;
    void (*run)(const struct task *self);
    void *destination;
    const void *source;
    size_t bytes;
    unsigned blocks;
    unsigned threads;
    struct vt_job job;
    struct vt_page_job page_job;
    void (*function)(void *);
    bool owns_source;
    bool allocates;
} task;

CUresult enqueue(CUstream stream, task work);
CUresult finish_stream(CUstream stream);
void finish_all_streams(void);
bool is_capturing(CUstream stream);
CUresult spoil_captures(void);

/* cuda.h declares the newest version of this call, and the library asks for an older one. */
#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **last, size_t *last_count);

#endif
