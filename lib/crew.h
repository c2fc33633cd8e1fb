/* Threads that help one call. They start when there is work for them and end with the call, so
 * none is left over at a fork or at exit. */
#ifndef VT_CREW_H
#define VT_CREW_H

#include <pthread.h>
#include <stdbool.h>
#include <vtfix/registry.h>

#include "lib/error.h"

typedef vtfix_status (*vt_task)(void *context, size_t part);

struct vt_crew {
    unsigned size; /* with the caller */
    unsigned started;
    pthread_t threads[VTFIX_MAX_THREADS];
    pthread_mutex_t lock;
    pthread_cond_t work_arrived;
    pthread_cond_t work_done;
    bool dismissed;

    vt_task task;
    void *context;
    size_t parts;
    size_t next_part;
    unsigned busy;

    vtfix_status status;
    size_t failed_part;
    char message[VT_MESSAGE_SIZE];
};

void vt_crew_init(struct vt_crew *crew, unsigned size);
void vt_crew_dismiss(struct vt_crew *crew);

/* Runs `task` for each part, and gives the failure of the lowest part that failed.
 * If threads cannot be started, fewer do the work. */
vtfix_status vt_crew_run(struct vt_crew *crew, size_t parts, vt_task task, void *context);

#endif
