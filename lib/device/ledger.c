#include "lib/device/ledger.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void take_mutex(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void guard_against_fork(void)
{
    pthread_atfork(take_mutex, unlock, unlock);
}

static void lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_against_fork);
    take_mutex();
}

/* Ranges that overlap are equal, so one byte finds its allocation. */
static int compare_ranges(const void *left, const void *right)
{
    const struct vt_allocation *a = left;
    const struct vt_allocation *b = right;
    if (a->start < b->start)
        return b->start - a->start >= a->bytes ? -1 : 0;
    return a->start - b->start >= b->bytes;
}

static struct vt_allocation look_up(struct vt_ledger *ledger, const void *address, size_t bytes,
                                    bool forget)
{
    const struct vt_allocation key = {.start = (uintptr_t)address, .bytes = bytes};
    lock();
    struct vt_allocation *const *node = tfind(&key, &ledger->tree, compare_ranges);
    struct vt_allocation *record = node ? *node : NULL;
    const struct vt_allocation found = record ? *record : (struct vt_allocation){0};
    if (record && forget) {
        tdelete(record, &ledger->tree, compare_ranges);
        free(record);
    }
    unlock();
    return found;
}

struct vt_allocation vt_ledger_find(struct vt_ledger *ledger, const void *address, size_t bytes)
{
    return look_up(ledger, address, bytes, false);
}

struct vt_allocation vt_ledger_take(struct vt_ledger *ledger, const void *address, size_t bytes)
{
    return look_up(ledger, address, bytes, true);
}

vtfix_status vt_ledger_add(struct vt_ledger *ledger, struct vt_allocation allocation)
{
    while (vt_ledger_take(ledger, (const void *)allocation.start, allocation.bytes).kind)
        continue;
    struct vt_allocation *record = malloc(sizeof *record);
    if (!record)
        return VT_FAIL_MEMORY();
    *record = allocation;
    lock();
    const bool added = tsearch(record, &ledger->tree, compare_ranges) != NULL;
    unlock();
    if (added)
        return VTFIX_OK;
    free(record);
    return VT_FAIL_MEMORY();
}
