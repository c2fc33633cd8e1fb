/* Arrays that grow, and the search in one that is sorted. */
#ifndef VT_VECTOR_H
#define VT_VECTOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"

#define VT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VT_MAX(a, b) ((a) > (b) ? (a) : (b))

#define VT_SWAP(a, b)                                                                              \
    do {                                                                                           \
        const __typeof__(a) swapped_ = (a);                                                        \
        (a) = (b);                                                                                 \
        (b) = swapped_;                                                                            \
    } while (0)

enum {
    VT_HUGE_PAGE = 2 << 20
};

static inline size_t vt_round_up(size_t value, size_t step)
{
    return (value + step - 1) / step * step;
}

/* All zero is an empty vector. */
#define VT_VECTOR(Item)                                                                            \
    struct {                                                                                       \
        Item *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* `items` is the address of the vector's pointer. */
vtfix_status vt_resize(void *items, size_t *capacity, size_t count, size_t item_size);

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define VT_ITEM_SIZE(vector) sizeof(*(vector)->items)
/* NOLINTEND(bugprone-sizeof-expression) */

#define VT_BYTES(vector) ((vector)->capacity * VT_ITEM_SIZE(vector))

/* Makes room for exactly `room` items. */
#define VT_RESERVE(vector, room)                                                                   \
    vt_resize(&(vector)->items, &(vector)->capacity, room, VT_ITEM_SIZE(vector))

/* Makes room for `more` items after the last, so that no later step can fail. */
#define VT_MAKE_ROOM(vector, more)                                                                 \
    ((vector)->count + (more) <= (vector)->capacity                                                \
         ? VTFIX_OK                                                                                \
         : VT_RESERVE(vector, (vector)->count + (vector)->count / 2 + (more) + 15))

#define VT_PUSH(vector, item)                                                                      \
    (VT_MAKE_ROOM(vector, 1) ? VTFIX_ERROR_MEMORY                                                  \
                             : ((vector)->items[(vector)->count++] = (item), VTFIX_OK))

/* Puts the items of `more` after the last. */
#define VT_APPEND(vector, more)                                                                    \
    (!(more)->count ? VTFIX_OK                                                                     \
     : VT_MAKE_ROOM(vector, (more)->count)                                                         \
         ? VTFIX_ERROR_MEMORY                                                                      \
         : (memcpy((vector)->items + (vector)->count, (more)->items,                               \
                   (more)->count * VT_ITEM_SIZE(more)),                                            \
            (vector)->count += (more)->count, VTFIX_OK))

#define VT_RELEASE(vector)                                                                         \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

/* For a local variable: `function` frees it, however its scope is left. */
#define VT_FREED_BY(function) __attribute__((cleanup(function)))

static inline void vt_free_vector(void *vector)
{
    void *items = NULL;
    memcpy(&items, vector, sizeof items);
    free(items);
}

#define VT_LOCAL_VECTOR VT_FREED_BY(vt_free_vector)

/* The rest is for items that start with a key of 64 bits. */
static inline uint64_t vt_key_at(const void *items, size_t index, size_t item_size)
{
    uint64_t key = 0;
    memcpy(&key, (const char *)items + index * item_size, sizeof key);
    return key;
}

/* How many of the sorted items have a key of at most `key`. */
static inline size_t vt_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += vt_key_at(items, low + count / 2, item_size) <= key ? count / 2 : 0;
    return low + (count && vt_key_at(items, low, item_size) <= key);
}

#define VT_COUNT_UP_TO(vector, key)                                                                \
    vt_count_up_to((vector)->items, (vector)->count, VT_ITEM_SIZE(vector), key)

/* Sorts by key, unless the items are in order already. */
void vt_sort(void *items, size_t count, size_t item_size);

#define VT_SORT(vector) vt_sort((vector)->items, (vector)->count, VT_ITEM_SIZE(vector))

#endif
