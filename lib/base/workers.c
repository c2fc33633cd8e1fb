#include "lib/base/workers.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/vector.h"

/* A walk's rounds are shorter than the time that it takes to wake a thread, so one that has
 * nothing to do yields a while before it sleeps. */
enum {
    YIELDS = 200,
    IDLE_SECONDS = 2,
    HANDS = 64,
    RECRUITS = 2
};

/* A futex, since those that a condition variable wakes then queue for its mutex. */
static void wake(const struct vt_crew *crew, atomic_uint *word, size_t count)
{
    if (crew->sleepers)
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, (int)count);
}

/* False if none has come in IDLE_SECONDS. */
static bool await_change(struct vt_crew *crew, atomic_uint *word, unsigned value)
{
    const struct timespec most = {IDLE_SECONDS, 0};
    bool is_late = false;
    for (int i = 0; i < YIELDS && *word == value; i++)
        sched_yield();
    while (*word == value && !is_late) {
        crew->sleepers++;
        is_late = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &most) && errno == ETIMEDOUT;
        crew->sleepers--;
    }
    return !is_late;
}

static void note_failure(struct vt_crew *crew, size_t part, vtfix_status status)
{
    vt_lock(&crew->lock);
    if (!crew->status || part < crew->failed_part) {
        crew->status = status;
        crew->failed_part = part;
        snprintf(crew->message, sizeof crew->message, "%s", vtfix_last_error());
    }
    vt_unlock(&crew->lock);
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
        if (--crew->hands_left == 0 && own)
            wake(crew, &crew->hands_left, 1);
    }
}

static void *serve(void *argument);

/* Starting a thread takes as long as walking hundreds of objects, so the threads start each other.
 */
static void recruit(struct vt_crew *crew)
{
    unsigned slot = crew->started;
    for (int made = 0; made < RECRUITS && slot + 1 < crew->wanted;) {
        if (!atomic_compare_exchange_weak(&crew->started, &slot, slot + 1))
            continue;
        crew->running[slot] = pthread_create(&crew->threads[slot], NULL, serve, crew) == 0;
        made++;
    }
}

/* For whoever has taken the crew, which may be one of its threads. */
static void end_threads(struct vt_crew *crew)
{
    crew->is_ending = true;
    crew->round++;
    wake(crew, &crew->round, VTFIX_MAX_THREADS);
    /* A thread's slot is filled by an earlier one, which has been joined by then. */
    for (unsigned slot = 0; slot < crew->started; slot++) {
        if (crew->running[slot] && pthread_equal(crew->threads[slot], pthread_self()))
            pthread_detach(crew->threads[slot]);
        else if (crew->running[slot])
            pthread_join(crew->threads[slot], NULL);
    }
    crew->wanted = crew->started = crew->numbered = 0;
    crew->is_ending = false;
}

/* Idle threads end, or they would keep alive a process whose own threads have all left. */
static void *serve(void *argument)
{
    struct vt_crew *crew = argument;
    const unsigned own = ++crew->numbered;
    recruit(crew);
    for (unsigned round = crew->round; !crew->is_ending; round = crew->round) {
        take_parts(crew, own);
        if (await_change(crew, &crew->round, round) || atomic_exchange(&crew->is_taken, true))
            continue;
        end_threads(crew);
        crew->is_taken = false;
        break;
    }
    return NULL;
}

void vt_crew_end(struct vt_crew *crew)
{
    vt_lock(&crew->is_taken);
    end_threads(crew);
}

void vt_workers_grow(struct vt_workers *workers, size_t wanted)
{
    if (workers->working >= workers->size || workers->working >= wanted)
        return;
    workers->working = (unsigned)VT_MIN(wanted, workers->size);
    if (!workers->crew)
        workers->crew =
            !atomic_exchange(&workers->kept->is_taken, true) ? workers->kept : &workers->own;
    if (workers->crew->started + 1 >= workers->working)
        return;
    workers->crew->wanted = workers->working;
    /* The program's signals are not for our threads, but a bad pointer's must still be seen. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    recruit(workers->crew);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

vtfix_status vt_workers_run(struct vt_workers *workers, size_t parts, vt_task task, void *context)
{
    struct vt_crew *crew = workers->crew;
    if (!crew || parts < 2) {
        for (size_t part = 0; part < parts; part++)
            VT_TRY(task(context, part));
        return VTFIX_OK;
    }
    crew->task = task;
    crew->context = context;
    crew->parts = parts;
    crew->status = VTFIX_OK;
    crew->hands_left = (unsigned)VT_MIN(parts, (size_t)HANDS);
    crew->free_hands = parts < HANDS ? (UINT64_C(1) << parts) - 1 : UINT64_MAX;
    crew->round++;
    wake(crew, &crew->round, VT_MIN(parts, workers->working) - 1);
    take_parts(crew, 0);
    for (unsigned left; (left = crew->hands_left);)
        (void)await_change(crew, &crew->hands_left, left);
    return crew->status ? VT_FAIL(crew->status, "%s", crew->message) : VTFIX_OK;
}

void vt_workers_dismiss(struct vt_workers *workers)
{
    if (workers->crew == &workers->own)
        end_threads(workers->crew);
    else if (workers->crew)
        workers->crew->is_taken = false;
}
