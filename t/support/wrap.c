#include "t/support/wrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

atomic_long wrap_allocation_countdown;
atomic_long wrap_thread_countdown;
atomic_long wrap_live_blocks;
atomic_long wrap_threads_started;
atomic_size_t wrap_requested_bytes;
const char *wrap_hidden_name;

static bool is_due(atomic_long *countdown)
{
    long left = *countdown;
    while (left > 0 && !atomic_compare_exchange_weak(countdown, &left, left - 1))
        continue;
    return left == 1;
}

static bool allocation_fails(size_t bytes)
{
    wrap_requested_bytes += bytes;
    if (!is_due(&wrap_allocation_countdown))
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    wrap_live_blocks += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(realloc);
WRAPPED(aligned_alloc);
WRAPPED(posix_memalign);
WRAPPED(strdup);
WRAPPED(free);
WRAPPED(mmap);
WRAPPED(munmap);
WRAPPED(tsearch);
WRAPPED(fopen);
WRAPPED(pthread_create);
WRAPPED(dlopen);
WRAPPED(dlsym);

void *__wrap_malloc(size_t size)
{
    return allocation_fails(size) ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return allocation_fails(count * size) ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (allocation_fails(size))
        return NULL;
    return block ? __real_realloc(block, size) : counted(__real_realloc(NULL, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return allocation_fails(size) ? NULL : counted(__real_aligned_alloc(alignment, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    const int error =
        allocation_fails(size) ? ENOMEM : __real_posix_memalign(block, alignment, size);
    wrap_live_blocks += !error;
    return error;
}

char *__wrap_strdup(const char *text)
{
    return allocation_fails(0) ? NULL : counted(__real_strdup(text));
}

void __wrap_free(void *block)
{
    wrap_live_blocks -= block != NULL;
    __real_free(block);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *mapping = allocation_fails(size)
                        ? MAP_FAILED
                        : __real_mmap(address, size, protection, flags, file, offset);
    wrap_live_blocks += mapping != MAP_FAILED;
    return mapping;
}

int __wrap_munmap(void *address, size_t size)
{
    wrap_live_blocks--;
    return __real_munmap(address, size);
}

/* It allocates inside libc, and only for a new key. */
void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    if (!tfind(key, root, compare) && allocation_fails(0))
        return NULL;
    return __real_tsearch(key, root, compare);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return allocation_fails(0) ? NULL : __real_fopen(path, mode);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument)
{
    if (is_due(&wrap_thread_countdown))
        return EAGAIN;
    wrap_threads_started++;
    return __real_pthread_create(thread, attributes, start, argument);
}

static const char *visible(const char *name)
{
    return wrap_hidden_name && strcmp(name, wrap_hidden_name) == 0 ? "hidden-by-the-test" : name;
}

void *__wrap_dlopen(const char *name, int flags)
{
    return __real_dlopen(visible(name), flags);
}

void *__wrap_dlsym(void *library, const char *name)
{
    return __real_dlsym(library, visible(name));
}
/* NOLINTEND(bugprone-reserved-identifier) */
