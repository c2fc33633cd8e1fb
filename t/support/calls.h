/* Every public call that can fail, with what it needs and what it should achieve, so that tests can
 * put each of them through the same trouble. */
#ifndef T_CALLS_H
#define T_CALLS_H

#include "t/support/sample_graph.h"
#include "t/support/verb.h"

typedef struct scene scene;

enum {
    CALL_ASYNC = 1,
    CALL_LIST = 2,
    CALL_PINNED = 4,
    CALL_LARGE = 8, /* enough work for several threads */
    CALL_ARENA = 16,
    CALL_CHOSEN = 32,
    CALL_ANY_CONTEXT = 64, /* it does not mind which is current */
    CALL_NO_HANDLE = 128,
    CALL_AUDITED = 256,    /* under VTFIX_CHECK=1 */
    CALL_TOLERANT = 512,   /* it can do without some of what it asks for */
    CALL_PER_THREAD = 1024 /* with per-thread default streams */
};

typedef struct call {
    const char *name;
    void (*prepare)(scene *at);
    vtfix_status (*run)(scene *at);
    bool (*achieved)(scene *at);
    unsigned flags;
    verb what;
} call;

struct scene {
    const call *call;
    vtfix_backend backend;
    bool was_refused;
    vtfix_registry *registry;
    vtfix_report *report;
    samples objects;
    unsigned char *host;
    unsigned char *device;
    void **lists;
    sample_graph graph;
    vtfix_arena *arena;
    vtfix_mirror *mirror, *base;
    bool was_spoiled; /* by a call that failed */
    size_t depth;
    size_t image_bytes;
    vtfix_registry *opened;
    void *memory;
    vtfix_census census;
    struct bird *unbuilt;
    size_t findings;
    FILE *picture;
};

extern const call object_calls[];
extern const size_t object_call_count;
extern const call graph_calls[];
extern const size_t graph_call_count;
extern const call image_calls[];
extern const size_t image_call_count;

/* The tables as one; NULL past the end. */
const call *call_at(size_t index);

/* Opens a registry of its own. */
scene scene_new(const call *what, vtfix_backend backend, unsigned threads);

/* Whether the host objects that the call only reads are as they were built. */
bool scene_is_intact(const scene *at);

/* Frees its memory from vtfix_alloc, which needs a working registry; and then all the rest. */
void scene_release_memory(scene *at);
void scene_close(scene *at);

#endif
