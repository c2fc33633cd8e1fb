#include "t/support/calls.h"

#include <stdlib.h>
#include <string.h>

const call *call_at(size_t index)
{
    if (index < object_call_count)
        return &object_calls[index];
    index -= object_call_count;
    if (index < graph_call_count)
        return &graph_calls[index];
    index -= graph_call_count;
    return index < image_call_count ? &image_calls[index] : NULL;
}

scene scene_new(const call *what, vtfix_backend backend, unsigned threads)
{
    const vtfix_options options = {sizeof options, backend, threads};
    scene made = {.call = what, .backend = backend};
    if (what->flags & CALL_AUDITED)
        setenv("VTFIX_CHECK", "1", 1);
    MUST((what->flags & CALL_PER_THREAD ? vtfix_open_per_thread_ : vtfix_open_on)(
        &made.registry, sample_module(), &options, -1));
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
        return sample_graph_are_intact(&at->graph);
    if (!at->host || at->call->what == VERB_DOWNLOAD)
        return true;
    unsigned char *built = sample_build(at->objects, sample_on_host());
    const bool same = memcmp(at->host, built, sample_bytes(at->objects)) == 0;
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
        sample_graph_free(&at->graph);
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
    vtfix_mirror_free(at->base);
    vtfix_mirror_free(at->mirror);
    vtfix_report_free(at->report);
}
