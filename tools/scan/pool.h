/* Memory that lasts until the program ends, which it does if there is none. */
#ifndef SCAN_POOL_H
#define SCAN_POOL_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed. */
void *pool_allocate(size_t bytes);

char *pool_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A list of pointers. All zero is an empty one. */
#define LIST(Item)                                                                                 \
    struct {                                                                                       \
        Item **items;                                                                              \
        size_t count;                                                                              \
    }

#define LIST_ADD(list, item)                                                                       \
    ((list)->items = pool_extend((list)->items, (list)->count),                                    \
     (void)((list)->items[(list)->count++] = (item)))

/* Returns the `count` pointers of a list, with room for one more. */
void *pool_extend(void *items, size_t count);

bool is_among(const char *name, const char *const *names, size_t count);

#endif
