/* The calls of image.h. The scene's `host` has the image, and then room for another. */
#include "t/support/calls.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A root with a callback. */
struct gate {
    struct keeper *keeper;
};

static void describe_gate(const void *object, vtfix_description *description)
{
    (void)object;
    VTFIX_YIELD(description, VTFIX_POINTER(struct gate, keeper, keeper_type));
}

VTFIX_TYPE(gate_type, struct gate, VTFIX_CALLBACK(describe_gate));

static char *at_file(char name[64], const scene *at)
{
    snprintf(name, 64, "calls-%d-%p.vtfix", (int)getpid(), (void *)at->graph.ring);
    return name;
}

static void with_image(scene *at)
{
    at->graph = sample_graph_new(40, NULL);
    const struct gate gate = {at->graph.ring};
    MUST(vtfix_mirror_new(&at->base, at->registry, &gate, vtfix_one(&gate_type), NULL));
    MUST(vtfix_mirror_save(at->base, NULL, 0, NULL, 0, &at->image_bytes));
    at->host = test_calloc(2, at->image_bytes);
    MUST(vtfix_mirror_save(at->base, NULL, 0, at->host, at->image_bytes, &at->image_bytes));
}

static vtfix_status save(const scene *at, const vtfix_mirror *mirror)
{
    size_t bytes = 0;
    return vtfix_mirror_save(mirror, NULL, 0, at->host + at->image_bytes, at->image_bytes, &bytes);
}

static vtfix_status run_save(scene *at)
{
    return save(at, at->base);
}

static void *second_half(void *context, size_t bytes)
{
    const scene *at = context;
    return bytes == at->image_bytes ? at->host + bytes : NULL;
}

static vtfix_status run_save_new(scene *at)
{
    return vtfix_mirror_save_new(at->base, NULL, 0, second_half, at);
}

static bool is_saved(scene *at)
{
    return memcmp(at->host, at->host + at->image_bytes, at->image_bytes) == 0;
}

static vtfix_status run_load(scene *at)
{
    return vtfix_mirror_load(&at->mirror, at->registry, at->host, at->image_bytes,
                             &(vtfix_root){NULL, vtfix_one(&gate_type)}, 1, NULL);
}

static vtfix_status run_through_file(scene *at)
{
    char name[64];
    vtfix_status status = vtfix_mirror_save_file(at->base, NULL, 0, at_file(name, at));
    if (!status)
        status = vtfix_image_inspect(name, at->picture);
    if (!status)
        status = vtfix_mirror_load_file(&at->mirror, at->registry, name,
                                        &(vtfix_root){NULL, vtfix_one(&gate_type)}, 1, NULL);
    unlink(name);
    return status;
}

static void with_image_and_paper(scene *at)
{
    with_image(at);
    at->picture = tmpfile();
}

static bool is_loaded(scene *at)
{
    return save(at, at->mirror) == VTFIX_OK && is_saved(at);
}

const call image_calls[] = {
    {"mirror_save", with_image, run_save, is_saved, 0, 0},
    {"mirror_save_new", with_image, run_save_new, is_saved, 0, 0},
    {"mirror_load", with_image, run_load, is_loaded, 0, 0},
    {"mirror_save_file, image_inspect and mirror_load_file", with_image_and_paper, run_through_file,
     is_loaded, 0, 0},
};
const size_t image_call_count = LENGTH_OF(image_calls);
