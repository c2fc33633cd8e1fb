/* Walk, transfer and fixup show as NVTX ranges. */
#include "t/support/calls.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Tests start in the build directory. */
#define PROFILER "t/device/.libs/libprofiler.so"

static char *ranges;

static bool is_balanced(const char *text)
{
    long depth = 0;
    for (; *text && depth >= 0; text++)
        depth += (*text == '(') - (*text == ')');
    return depth == 0;
}

static const char *ranges_of(const char *name)
{
    static const char *const expected[][2] = {
        {"upload", "(vtfix transfer"},
        {"upload, large", "(vtfix transfer"},
        {"upload, pinned", "(vtfix transfer|(vtfix fixup"},
        {"download, large", "(vtfix transfer"},
        {"fix", "(vtfix fixup"},
        {"unfix_async", "(vtfix fixup"},
        {"mirror_new", "(vtfix walk|(vtfix transfer|(vtfix fixup"},
        {"mirror_new_arena", "(vtfix transfer|(vtfix fixup"},
    };
    for (size_t i = 0; i < LENGTH_OF(expected); i++)
        if (strcmp(name, expected[i][0]) == 0)
            return expected[i][1];
    return NULL;
}

/* With one thread, since ranges nest only within a thread. */
static void phases(vtfix_registry *like)
{
    bool balanced = true;
    for (size_t i = 0; call_at(i); i++) {
        const call *what = call_at(i);
        scene at = scene_new(what, vtfix_registry_backend(like), 1);
        *ranges = '\0';
        MUST(what->run(&at));
        if (ranges_of(what->name))
            tap_contains(ranges, ranges_of(what->name), "%s shows its phases", what->name);
        balanced &= what->achieved(&at) && is_balanced(ranges);
        scene_release_memory(&at);
        scene_close(&at);
    }
    tap_ok(balanced, "every call works under a profiler, and ends each range that it begins");
}

static void failed_walk(vtfix_registry *registry)
{
    const sample_graph graph = sample_graph_new(5, NULL);
    vtfix_mirror *mirror = NULL;
    graph.ring[3].base.ops = NULL;
    *ranges = '\0';
    tap_ok(vtfix_mirror_new(&mirror, registry, graph.ring, vtfix_one(&keeper_type), NULL) &&
               *ranges && is_balanced(ranges),
           "a walk that fails ends its ranges too");
    sample_graph_free(&graph);
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(phases), TEST_CASE(failed_walk)};
    void *profiler = dlopen(PROFILER, RTLD_NOW);
    ranges = profiler ? dlsym(profiler, "profiler_ranges") : NULL;
    if (!ranges)
        tap_bail("%s", dlerror());
    setenv("NVTX_INJECTION64_PATH", PROFILER, 1);
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
