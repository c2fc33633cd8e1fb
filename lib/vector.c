#include "lib/vector.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20
};

static void account(struct vt_storage *storage, size_t bytes)
{
    struct vt_meter *meter = storage->meter;
    const size_t change = bytes - storage->bytes;
    storage->bytes = bytes;
    if (!meter)
        return;
    const size_t now = atomic_fetch_add(&meter->bytes, change) + change;
    size_t peak = atomic_load(&meter->peak);
    while (peak < now && !atomic_compare_exchange_weak(&meter->peak, &peak, now))
        continue;
}

/* Page faults cost a large walk more than its own work does. The advice covers the whole block,
 * since realloc cannot remap one that has been split. */
static void ask_for_huge_pages(void *memory)
{
    const size_t skipped = (uintptr_t)memory % (size_t)getpagesize();
    (void)madvise((char *)memory - skipped, skipped + malloc_usable_size(memory), MADV_HUGEPAGE);
}

vtfix_status vt_storage_resize(struct vt_storage *storage, void *items, size_t count,
                               size_t item_size)
{
    size_t bytes = 0;
    void *memory = NULL;
    memcpy(&memory, items, sizeof memory);
    if (__builtin_mul_overflow(VT_MAX(count, 1), item_size, &bytes))
        return VT_FAIL_MEMORY();
    memory = realloc(memory, bytes);
    if (!memory)
        return VT_FAIL_MEMORY();
    if (bytes >= HUGE_PAGE)
        ask_for_huge_pages(memory);
    memcpy(items, &memory, sizeof memory);
    account(storage, bytes);
    return VTFIX_OK;
}

void vt_storage_free(struct vt_storage *storage, void *items)
{
    void *memory = NULL;
    memcpy(&memory, items, sizeof memory);
    free(memory);
    memset(items, 0, sizeof memory);
    account(storage, 0);
}
