#include "lib/base/vector.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

/* Page faults cost a large walk more than its own work does. The advice covers the whole block,
 * since realloc cannot remap one that has been split. */
static void ask_for_huge_pages(void *memory)
{
    const size_t skipped = (uintptr_t)memory % (size_t)getpagesize();
    (void)madvise((char *)memory - skipped, skipped + malloc_usable_size(memory), MADV_HUGEPAGE);
}

vtfix_status vt_resize(void *items, size_t *capacity, size_t count, size_t item_size)
{
    size_t bytes = 0;
    void *memory = NULL;
    memcpy(&memory, items, sizeof memory);
    if (__builtin_mul_overflow(VT_MAX(count, 1), item_size, &bytes))
        return VT_FAIL_MEMORY();
    memory = realloc(memory, bytes);
    if (!memory)
        return VT_FAIL_MEMORY();
    if (bytes >= VT_HUGE_PAGE)
        ask_for_huge_pages(memory);
    memcpy(items, &memory, sizeof memory);
    *capacity = count;
    return VTFIX_OK;
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t a = vt_key_at(left, 0, 0);
    const uint64_t b = vt_key_at(right, 0, 0);
    return (a > b) - (a < b);
}

void vt_sort(void *items, size_t count, size_t item_size)
{
    for (size_t i = 1; i < count; i++) {
        if (vt_key_at(items, i - 1, item_size) > vt_key_at(items, i, item_size)) {
            qsort(items, count, item_size, compare_keys);
            return;
        }
    }
}
