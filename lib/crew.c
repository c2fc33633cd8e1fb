#include "lib/crew.h"

#include <signal.h>
#include <stdio.h>

void vt_crew_init(struct vt_crew *crew, unsigned size)
{
    *crew = (struct vt_crew){.size = size,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .work_arrived = PTHREAD_COND_INITIALIZER,
                             .work_done = PTHREAD_COND_INITIALIZER};
}

/* Called, and returns, with the lock held. */
static void take_parts(struct vt_crew *crew)
{
    while (crew->next_part < crew->parts) {
        const size_t part = crew->next_part++;
        crew->busy++;
        pthread_mutex_unlock(&crew->lock);
        const vtfix_status status = crew->task(crew->context, part);
        pthread_mutex_lock(&crew->lock);
        crew->busy--;
        if (status && (!crew->status || part < crew->failed_part)) {
            crew->status = status;
            crew->failed_part = part;
            crew->next_part = crew->parts;
            snprintf(crew->message, sizeof crew->message, "%s", vtfix_last_error());
        }
    }
}

static void *serve(void *argument)
{
    struct vt_crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    while (!crew->dismissed) {
        take_parts(crew);
        if (!crew->busy)
            pthread_cond_signal(&crew->work_done);
        pthread_cond_wait(&crew->work_arrived, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void recruit(struct vt_crew *crew, size_t wanted)
{
    if (crew->started + 1 >= crew->size || crew->started + 1 >= wanted)
        return;
    /* The program's signals are not for our threads, but a bad pointer's must still be seen. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    while (crew->started + 1 < crew->size && crew->started + 1 < wanted) {
        if (pthread_create(&crew->threads[crew->started], NULL, serve, crew) == 0)
            crew->started++;
        else
            crew->size = crew->started + 1;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

vtfix_status vt_crew_run(struct vt_crew *crew, size_t parts, vt_task task, void *context)
{
    pthread_mutex_lock(&crew->lock);
    crew->task = task;
    crew->context = context;
    crew->parts = parts;
    crew->next_part = 0;
    crew->status = VTFIX_OK;
    pthread_mutex_unlock(&crew->lock);
    if (parts > 1)
        pthread_cond_broadcast(&crew->work_arrived);
    recruit(crew, parts);

    pthread_mutex_lock(&crew->lock);
    take_parts(crew);
    while (crew->busy)
        pthread_cond_wait(&crew->work_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return crew->status ? VT_FAIL(crew->status, "%s", crew->message) : VTFIX_OK;
}

void vt_crew_dismiss(struct vt_crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->work_arrived);
    while (crew->started)
        pthread_join(crew->threads[--crew->started], NULL);
}
