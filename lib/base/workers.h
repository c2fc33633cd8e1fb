/* Threads that help a call. They start when there is first work for them. A registry's then sleep
 * a while, for its next call; a call that finds those taken has its own, which end with it. */
#ifndef VT_WORKERS_H
#define VT_WORKERS_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <vtfix/registry.h>

#include "lib/base/error.h"

typedef vtfix_status (*vt_task)(void *context, size_t part);

/* All zero is one with no threads. */
struct vt_crew {
    atomic_bool is_taken;
    atomic_bool is_ending;
    atomic_uint wanted; /* threads, with the caller */
    atomic_uint started;
    atomic_uint numbered;
    atomic_uint sleepers;
    pthread_t threads[VTFIX_MAX_THREADS];
    bool running[VTFIX_MAX_THREADS];
    atomic_uint round;

    vt_task task;
    void *context;
    size_t parts;
    _Atomic uint64_t free_hands; /* a bit for each hand of parts that is still to be taken */
    atomic_uint hands_left;

    atomic_bool lock;
    vtfix_status status;
    size_t failed_part;
    char message[VT_MESSAGE_SIZE];
};

/* Ends its threads, which a forked child does not have. */
void vt_crew_end(struct vt_crew *crew);

/* All zero is the caller alone. */
struct vt_workers {
    unsigned size;    /* the most threads, with the caller */
    unsigned working; /* those asked for so far */
    struct vt_crew *kept;
    struct vt_crew *crew; /* NULL while the caller works alone */
    struct vt_crew own;
};

void vt_workers_dismiss(struct vt_workers *workers);

/* Calls on threads until `wanted` are at work, with the caller. If they cannot be started, fewer do
 * the work. */
void vt_workers_grow(struct vt_workers *workers, size_t wanted);

/* Runs `task` for each part, and gives the failure of the lowest part that failed. */
vtfix_status vt_workers_run(struct vt_workers *workers, size_t parts, vt_task task, void *context);

/* For sections of a few stores, which take far less time than going to sleep. */
static inline void vt_lock(atomic_bool *locked)
{
    for (unsigned spins = 0; *locked || atomic_exchange(locked, true); spins++)
        if (spins > 256)
            sched_yield();
}

static inline void vt_unlock(atomic_bool *locked)
{
    atomic_store_explicit(locked, false, memory_order_release);
}

enum {
    VT_MOST_PARTS = 16
};

/* How a pass over `count` small items is cut up. It does not depend on the threads at hand, so
 * neither does the result. */
static inline size_t vt_part_count(size_t count)
{
    const size_t parts = count / 4096 + 1;
    return parts < VT_MOST_PARTS ? parts : VT_MOST_PARTS;
}

static inline size_t vt_part_start(size_t count, size_t part)
{
    return count * part / vt_part_count(count);
}

#endif
