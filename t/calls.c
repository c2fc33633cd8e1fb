#include "calls.h"

#include <stdlib.h>
#include <string.h>

const call *call_at(size_t index)
{
    if (index < object_call_count)
        return &object_calls[index];
    index -= object_call_count;
    return index < graph_call_count ? &graph_calls[index] : NULL;
}

scene scene_new(const call *what, vtfix_backend backend, unsigned threads)
{
    const vtfix_options options = {sizeof options, backend, threads};
    scene made = {.call = what, .backend = backend};
    if (what->flags & CALL_AUDITED)
        setenv("VTFIX_CHECK", "1", 1);
    MUST(vtfix_open(&made.registry, herd_module(), &options));
    unsetenv("VTFIX_CHECK");
    if (what->flags & CALL_ASYNC)
        made.report = verb_report_new(made.registry);
    if (what->prepare)
        what->prepare(&made);
    return made;
}

bool scene_is_intact(const scene *at)
{
    if (at->graph.ring)
        return keepers_are_intact(&at->graph);
    if (!at->host || at->call->what == VERB_DOWNLOAD)
        return true;
    unsigned char *built = herd_build(at->objects, herd_on_host());
    const bool same = memcmp(at->host, built, herd_bytes(at->objects)) == 0;
    free(built);
    return same;
}

void scene_release_memory(scene *at)
{
    MUST(vtfix_free(at->registry, at->device));
    MUST(vtfix_free(at->registry, at->memory));
    if (at->call->flags & CALL_PINNED) {
        MUST(vtfix_free(at->registry, at->host));
        MUST(vtfix_free(at->registry, at->lists));
    }
}

void scene_close(scene *at)
{
    if (at->graph.ring && !at->arena)
        keepers_free(&at->graph);
    if (!(at->call->flags & CALL_PINNED)) {
        free(at->host);
        free(at->lists);
    }
    if (at->picture)
        fclose(at->picture);
    /* The order that is hardest on the library. */
    vtfix_close(at->opened);
    vtfix_close(at->registry);
    vtfix_arena_free(at->arena);
    vtfix_mirror_free(at->mirror);
    vtfix_report_free(at->report);
}
