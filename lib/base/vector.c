#include "lib/base/vector.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DIGITS = 2048
};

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

/* Stable, like glibc's qsort. It skips the digits in which no two keys differ. */
static void sort_by_digits(char *items, char *spare, size_t count, size_t size, uint64_t differing)
{
    char *from = items;
    while (differing) {
        const int shift = __builtin_ctzll(differing);
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(vt_key_at(from, i, size) >> shift) % DIGITS + 1] += size;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++) {
            size_t *start = &starts[(vt_key_at(from, i, size) >> shift) % DIGITS];
            for (size_t at = 0; at < size; at += sizeof(uint64_t), *start += sizeof(uint64_t))
                memcpy(spare + *start, from + i * size + at, sizeof(uint64_t));
        }
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        VT_SWAP(from, spare);
    }
    if (from != items)
        memcpy(items, from, count * size);
}

void vt_sort(void *items, size_t count, size_t item_size)
{
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        is_sorted &= vt_key_at(items, i - 1, item_size) <= vt_key_at(items, i, item_size);
        differing |= vt_key_at(items, i - 1, item_size) ^ vt_key_at(items, i, item_size);
    }
    if (is_sorted)
        return;
    char *spare = NULL;
    if (count >= DIGITS / 2 && !vt_resize(&spare, &(size_t){0}, count, item_size))
        sort_by_digits(items, spare, count, item_size, differing);
    else
        qsort(items, count, item_size, compare_keys);
    free(spare);
}
