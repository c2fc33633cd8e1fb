/* Stands between the library and libc, by the linker's --wrap: counts, and fails on request. */
#ifndef T_WRAP_H
#define T_WRAP_H

#include <stdatomic.h>
#include <stdbool.h>

/* The call that brings one of these to 0 fails. */
extern atomic_long wrap_allocation_countdown;
extern atomic_long wrap_thread_countdown;

/* Heap blocks and mappings that the program's own code holds. */
extern atomic_long wrap_live_blocks;
extern atomic_long wrap_threads_started;

/* All that has been asked for, whether or not it is freed again. */
extern atomic_size_t wrap_requested_bytes;

/* A library or symbol that is not to be found. */
extern const char *wrap_hidden_name;

#endif
