#include "lib/base/workers.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>

/* A walk's rounds are shorter than the time that it takes to wake a thread, so one that has
 * nothing to do yields a while before it sleeps. */
enum {
    YIELDS = 200,
    HANDS = 64,
    RECRUITS = 2
};

void vt_workers_init(struct vt_workers *workers, unsigned size)
{
    *workers = (struct vt_workers){.size = size,
                                   .working = 1,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
}

static void announce(struct vt_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
}

static void await(struct vt_workers *workers, const atomic_size_t *counter, size_t value)
{
    for (int i = 0; i < YIELDS; i++) {
        if (*counter >= value)
            return;
        sched_yield();
    }
    pthread_mutex_lock(&workers->lock);
    while (*counter < value)
        pthread_cond_wait(&workers->changed, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

static void note_failure(struct vt_workers *workers, size_t part, vtfix_status status)
{
    pthread_mutex_lock(&workers->lock);
    if (!workers->status || part < workers->failed_part) {
        workers->status = status;
        workers->failed_part = part;
        snprintf(workers->message, sizeof workers->message, "%s", vtfix_last_error());
    }
    pthread_mutex_unlock(&workers->lock);
}

static size_t hand_count(size_t parts)
{
    return parts < HANDS ? parts : HANDS;
}

/* Parts are dealt into hands. A thread takes the hand of its own number if it can, so that from
 * round to round a part's data stays in one cache. The round cannot end while a hand is out, so
 * its members may be read once one is taken. */
static void take_parts(struct vt_workers *workers, unsigned own)
{
    for (uint64_t free = workers->free_hands; free; free = workers->free_hands) {
        const unsigned hand = free >> own & 1 ? own : HANDS - 1 - (unsigned)__builtin_clzll(free);
        if (!(atomic_fetch_and(&workers->free_hands, ~(UINT64_C(1) << hand)) >> hand & 1))
            continue;
        const size_t parts = workers->parts;
        vtfix_status status = VTFIX_OK;
        for (size_t part = hand; part < parts && !status; part += HANDS) {
            status = workers->task(workers->context, part);
            if (status)
                note_failure(workers, part, status);
        }
        if (++workers->hands_done == hand_count(parts))
            announce(workers);
    }
}

static void *serve(void *argument);

/* Starting a thread takes as long as walking hundreds of objects, so the threads start each other.
 */
static void recruit(struct vt_workers *workers)
{
    unsigned slot = workers->started;
    for (int made = 0; made < RECRUITS && slot + 1 < workers->working;) {
        if (!atomic_compare_exchange_weak(&workers->started, &slot, slot + 1))
            continue;
        workers->running[slot] = pthread_create(&workers->threads[slot], NULL, serve, workers) == 0;
        made++;
    }
}

static void *serve(void *argument)
{
    struct vt_workers *workers = argument;
    const unsigned own = ++workers->numbered;
    recruit(workers);
    for (size_t round = workers->round; round != SIZE_MAX; round = workers->round) {
        take_parts(workers, own);
        await(workers, &workers->round, round + 1);
    }
    return NULL;
}

void vt_workers_grow(struct vt_workers *workers, size_t wanted)
{
    if (workers->working >= workers->size || workers->working >= wanted)
        return;
    workers->working = wanted < workers->size ? (unsigned)wanted : workers->size;
    /* The program's signals are not for our threads, but a bad pointer's must still be seen. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    recruit(workers);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

vtfix_status vt_workers_run(struct vt_workers *workers, size_t parts, vt_task task, void *context)
{
    workers->task = task;
    workers->context = context;
    workers->parts = parts;
    workers->status = VTFIX_OK;
    workers->hands_done = 0;
    workers->free_hands = parts < HANDS ? (UINT64_C(1) << parts) - 1 : UINT64_MAX;
    if (parts > 1) {
        workers->round++;
        announce(workers);
    }
    take_parts(workers, 0);
    await(workers, &workers->hands_done, hand_count(parts));
    return workers->status ? VT_FAIL(workers->status, "%s", workers->message) : VTFIX_OK;
}

void vt_workers_dismiss(struct vt_workers *workers)
{
    workers->round = SIZE_MAX;
    announce(workers);
    /* A thread's slot is filled by an earlier one, which has been joined by then. */
    for (unsigned slot = 0; slot < workers->started; slot++)
        if (workers->running[slot])
            pthread_join(workers->threads[slot], NULL);
}
