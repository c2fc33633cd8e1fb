/* An arena: pinned host memory that keeps objects in runs by type, so that mirroring it needs no
 * walk. Its objects are ordinary host objects, and never move. */
#ifndef VTFIX_ARENA_H
#define VTFIX_ARENA_H

#include <vtfix/mirror.h>

typedef struct vtfix_arena vtfix_arena;

/* `registry` pins the memory. Any registry of the same back end can mirror it. */
VTFIX_CHECKED_ vtfix_status vtfix_arena_new(vtfix_arena **arena, vtfix_registry *registry);

/* Accepts NULL. The memory goes once the arena's mirrors are freed too. */
VTFIX_API void vtfix_arena_free(vtfix_arena *arena);

/* Zeroed room for vtfix_one or vtfix_array objects, for vtfix_list pointers or, with a NULL type,
 * for `count` bytes of plain data. A type with a callback or a computed length is refused. */
VTFIX_CHECKED_ vtfix_status vtfix_arena_alloc(vtfix_arena *arena, void **objects, vtfix_run run);

/* Gives back objects that were never built, or are destroyed. No download writes them any more.
 * New mirrors and syncs leave them out, and a pointer to them is then an error. Their room is used
 * again once every mirror that the arena has now has been synced or freed. */
VTFIX_CHECKED_ vtfix_status vtfix_arena_drop(vtfix_arena *arena, void *objects, vtfix_run run);

/* Mirrors what the arena holds now: a copy and one kernel. A pointer that leads neither into the
 * arena nor into a binding is an error; what type it finds in the arena is not checked.
 * vtfix_mirror_sync(mirror, NULL, 0) takes in what is allocated and dropped later. options->base
 * must be NULL. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_new_arena(vtfix_mirror **mirror, vtfix_registry *registry,
                                                   vtfix_arena *arena,
                                                   const vtfix_mirror_options *options);

/* Sends the whole of an arena's mirror again, by the rules of the other _async calls. A captured
 * one follows later syncs, until the arena outgrows its copies; then the report has an error. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_update_async(vtfix_mirror *mirror, vtfix_report *report,
                                                      vtfix_stream stream);

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define vtfix_mirror_update_async(mirror, report, stream)                                          \
    vtfix_mirror_update_async(mirror, report, vtfix_own_stream_(stream))
#endif

#endif
