#include "pool.h"
#include "message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Chained, so that leak checkers see that they are kept. */
static struct block {
    struct block *previous;
    max_align_t bytes[];
} * newest;

void *pool_allocate(size_t bytes)
{
    struct block *block = calloc(1, sizeof *block + bytes);
    if (!block)
        fail("out of memory");
    block->previous = newest;
    newest = block;
    return block->bytes;
}

char *pool_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = pool_allocate(size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

/* A list is full when its count is a power of two. */
void *pool_extend(void *items, size_t count)
{
    if (count == 0)
        return pool_allocate(sizeof(void *));
    if ((count & (count - 1)) != 0)
        return items;
    return memcpy(pool_allocate(2 * count * sizeof(void *)), items, count * sizeof(void *));
}

bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}
