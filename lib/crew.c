#include "lib/crew.h"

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

void vt_crew_init(struct vt_crew *crew, unsigned size)
{
    *crew = (struct vt_crew){.size = size,
                             .working = 1,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
}

static void announce(struct vt_crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

static void await(struct vt_crew *crew, const atomic_size_t *counter, size_t value)
{
    for (int i = 0; i < YIELDS; i++) {
        if (*counter >= value)
            return;
        sched_yield();
    }
    pthread_mutex_lock(&crew->lock);
    while (*counter < value)
        pthread_cond_wait(&crew->changed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

static void note_failure(struct vt_crew *crew, size_t part, vtfix_status status)
{
    pthread_mutex_lock(&crew->lock);
    if (!crew->status || part < crew->failed_part) {
        crew->status = status;
        crew->failed_part = part;
        snprintf(crew->message, sizeof crew->message, "%s", vtfix_last_error());
    }
    pthread_mutex_unlock(&crew->lock);
}

static size_t hand_count(size_t parts)
{
    return parts < HANDS ? parts : HANDS;
}

/* Parts are dealt into hands. A thread takes the hand of its own number if it can, so that from
 * round to round a part's data stays in one cache. The round cannot end while a hand is out, so
 * its members may be read once one is taken. */
static void take_parts(struct vt_crew *crew, unsigned own)
{
    for (uint64_t free = crew->free_hands; free; free = crew->free_hands) {
        const unsigned hand = free >> own & 1 ? own : HANDS - 1 - (unsigned)__builtin_clzll(free);
        if (!(atomic_fetch_and(&crew->free_hands, ~(UINT64_C(1) << hand)) >> hand & 1))
            continue;
        const size_t parts = crew->parts;
        vtfix_status status = VTFIX_OK;
        for (size_t part = hand; part < parts && !status; part += HANDS) {
            status = crew->task(crew->context, part);
            if (status)
                note_failure(crew, part, status);
        }
        if (++crew->hands_done == hand_count(parts))
            announce(crew);
    }
}

static void *serve(void *argument);

/* Starting a thread takes as long as walking hundreds of objects, so the threads start each other.
 */
static void recruit(struct vt_crew *crew)
{
    unsigned slot = crew->started;
    for (int made = 0; made < RECRUITS && slot + 1 < crew->working;) {
        if (!atomic_compare_exchange_weak(&crew->started, &slot, slot + 1))
            continue;
        crew->running[slot] = pthread_create(&crew->threads[slot], NULL, serve, crew) == 0;
        made++;
    }
}

static void *serve(void *argument)
{
    struct vt_crew *crew = argument;
    const unsigned own = ++crew->numbered;
    recruit(crew);
    for (size_t round = crew->round; round != SIZE_MAX; round = crew->round) {
        take_parts(crew, own);
        await(crew, &crew->round, round + 1);
    }
    return NULL;
}

void vt_crew_grow(struct vt_crew *crew, size_t wanted)
{
    if (crew->working >= crew->size || crew->working >= wanted)
        return;
    crew->working = wanted < crew->size ? (unsigned)wanted : crew->size;
    /* The program's signals are not for our threads, but a bad pointer's must still be seen. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    recruit(crew);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

vtfix_status vt_crew_run(struct vt_crew *crew, size_t parts, vt_task task, void *context)
{
    crew->task = task;
    crew->context = context;
    crew->parts = parts;
    crew->status = VTFIX_OK;
    crew->hands_done = 0;
    crew->free_hands = parts < HANDS ? (UINT64_C(1) << parts) - 1 : UINT64_MAX;
    if (parts > 1) {
        crew->round++;
        announce(crew);
    }
    take_parts(crew, 0);
    await(crew, &crew->hands_done, hand_count(parts));
    return crew->status ? VT_FAIL(crew->status, "%s", crew->message) : VTFIX_OK;
}

void vt_crew_dismiss(struct vt_crew *crew)
{
    crew->round = SIZE_MAX;
    announce(crew);
    /* A thread's slot is filled by an earlier one, which has been joined by then. */
    for (unsigned slot = 0; slot < crew->started; slot++)
        if (crew->running[slot])
            pthread_join(crew->threads[slot], NULL);
}
