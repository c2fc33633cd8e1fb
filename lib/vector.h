/* Arrays that grow, and a meter for the memory that they take. */
#ifndef VT_VECTOR_H
#define VT_VECTOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "lib/error.h"

#define VT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VT_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t vt_round_up(size_t value, size_t step)
{
    return (value + step - 1) / step * step;
}

struct vt_meter {
    atomic_size_t bytes;
    atomic_size_t peak;
};

/* All zero is an empty vector. `meter` may be NULL. */
struct vt_storage {
    size_t bytes;
    struct vt_meter *meter;
};

#define VT_VECTOR(Item)                                                                            \
    struct {                                                                                       \
        Item *items;                                                                               \
        size_t count;                                                                              \
        struct vt_storage storage;                                                                 \
    }

/* `items` is the address of the vector's pointer. */
vtfix_status vt_storage_resize(struct vt_storage *storage, void *items, size_t count,
                               size_t item_size);
void vt_storage_free(struct vt_storage *storage, void *items);

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define VT_ITEM_SIZE(vector) sizeof(*(vector)->items)
/* NOLINTEND(bugprone-sizeof-expression) */

/* Makes room for exactly `capacity` items. */
#define VT_RESERVE(vector, capacity)                                                               \
    vt_storage_resize(&(vector)->storage, &(vector)->items, capacity, VT_ITEM_SIZE(vector))

/* Makes room for `more` items after the last, so that no later step can fail. */
#define VT_MAKE_ROOM(vector, more)                                                                 \
    (((vector)->count + (more)) * VT_ITEM_SIZE(vector) <= (vector)->storage.bytes                  \
         ? VTFIX_OK                                                                                \
         : VT_RESERVE(vector, (vector)->count + (vector)->count / 2 + (more) + 15))

#define VT_PUSH(vector, item)                                                                      \
    (VT_MAKE_ROOM(vector, 1) ? VTFIX_ERROR_MEMORY                                                  \
                             : ((vector)->items[(vector)->count++] = (item), VTFIX_OK))

#define VT_RELEASE(vector)                                                                         \
    (vt_storage_free(&(vector)->storage, &(vector)->items), (void)((vector)->count = 0))

#endif
