/* What each call on an arena's mirror does once the arena has changed. */
#include "t/arena/world.h"
#include "t/support/gpu.h"

#include <unistd.h>

struct named {
    struct shape base;
    void *name;
};

VTFIX_TYPE(named_type, struct named, VTFIX_HOST_FIELD(struct named, name));

static const vtfix_slot guarded_slot = VTFIX_LINK(struct named, base.ops);
static const vtfix_type guarded_type = {sizeof guarded_type,    "guarded",     sizeof(struct named),
                                        _Alignof(struct named), &guarded_slot, 1,
                                        VTFIX_TYPE_GUARDED,     NULL};

static void sync_follows(vtfix_registry *registry)
{
    struct world world = world_new(registry, NULL);
    const void *place = device_of(&world, world.sphere);
    struct sphere *dying = sphere_new(&world, 7);
    struct triangle *triangle = triangle_new(&world, dying);
    test_succeeds(follow(&world), "a sync");
    tap_equal(weight(&world, triangle, 0), 22, "takes in new objects");
    tap_ok(device_of(&world, world.sphere) == place, "and moves none");

    DROP(&world, sphere, dying);
    triangle->material = &sphere_new(&world, 9)->base;
    test_fails(vtfix_mirror_update(world.mirror), VTFIX_ERROR_OBJECT, "sphere|until a sync",
               "an update still sends what was dropped");
    MUST(follow(&world));
    tap_ok(weight(&world, triangle, 0) == 28 && !device_of(&world, dying), "a sync leaves it out");
    triangle->material = &sphere_new(&world, 2)->base;
    test_fails(vtfix_mirror_update(world.mirror), VTFIX_ERROR_POINTER, "material|sync",
               "an update refuses a pointer to a newer object");
    test_fails(vtfix_mirror_update_ranges(world.mirror, &(vtfix_range){triangle, 1}, 1),
               VTFIX_ERROR_POINTER, "material", "of a chosen object too");
    struct reader *reader = NEW(&world, reader);
    MUST(follow(&world));
    reader->cursor = sphere_new(&world, 3);
    test_fails(vtfix_mirror_update(world.mirror), VTFIX_ERROR_POINTER, "cursor",
               "and takes no borrowed one for the end of an older object");

    const vtfix_root root = {triangle, vtfix_one(&triangle_type)};
    test_fails(vtfix_mirror_sync(world.mirror, &root, 1), VTFIX_ERROR_ARGUMENT, "no roots",
               "a sync takes no roots");
    world_free(&world);
}

static void failed_sync_changes_nothing(vtfix_registry *registry)
{
    const vtfix_mirror_options options = {.struct_size = sizeof options, .byte_limit = 1 << 20};
    struct world world = world_new(registry, &options);
    const size_t bytes = device_bytes(&world);
    struct triangle *triangle = triangle_new(&world, unreadable());
    world.sphere->value = 6;
    test_fails(follow(&world), VTFIX_ERROR_POINTER, "triangle.material|arena", "a bad pointer");
    triangle->material = NULL;
    void *large = alloc(&world, vtfix_array(NULL, 2 << 20), 0);
    test_fails(follow(&world), VTFIX_ERROR_SIZE, "limit", "the byte limit");
    tap_ok(weight(&world, world.sphere, 0) == 5 && !device_of(&world, triangle) &&
               device_bytes(&world) == bytes,
           "the mirror is as it was");
    MUST(vtfix_mirror_update(world.mirror));
    tap_equal(weight(&world, world.sphere, 0), 6, "and can be updated");
    drop(&world, large, vtfix_array(NULL, 2 << 20), 0);
    MUST(follow(&world));
    tap_equal(weight(&world, triangle, 0), 1, "and synced");
    world_free(&world);
}

static void room_waits_for_mirrors(vtfix_registry *registry)
{
    const vtfix_run run = vtfix_array(NULL, 1024);
    struct world world = world_new(registry, NULL), other = world;
    char *first = alloc(&world, run, 1);
    struct triangle *triangle = triangle_new(&world, world.sphere);
    MUST(follow(&world));
    MUST(vtfix_mirror_new_arena(&other.mirror, registry, world.arena, NULL));
    drop(&world, first, run, 1);
    weight(&world, triangle, 1);
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(world.sphere->value == 6 && first[0] == (char)0xdd && first[1023] == (char)0xdd,
           "a download passes over what was dropped");
    test_fails(vtfix_mirror_download_ranges(world.mirror, &(vtfix_range){first, 1}, 1),
               VTFIX_ERROR_POINTER, "not in the mirror", "and it cannot be chosen");
    triangle->material = NULL;
    DROP(&world, sphere, world.sphere);
    test_fails(vtfix_mirror_download(world.mirror), VTFIX_ERROR_POINTER, "material",
               "nor does a pointer to it come back");

    MUST(follow(&world));
    tap_ok(alloc(&world, run, 1) != first, "room is kept while any mirror holds it");
    vtfix_mirror_free(other.mirror);
    tap_ok(alloc(&world, run, 1) == first && !world.unzeroed, "and then used again, zeroed");
    world_free(&world);
}

static void bases(vtfix_registry *registry)
{
    struct world world = world_new(registry, NULL);
    const vtfix_mirror_options options = {.struct_size = sizeof options, .base = world.mirror};
    const struct triangle above = {{&triangle_ops}, &world.sphere->base, 1};
    vtfix_mirror *upper;
    test_fails(vtfix_mirror_new_arena(&upper, registry, world.arena, &options),
               VTFIX_ERROR_ARGUMENT, "base", "an arena's mirror has no base");
    MUST(vtfix_mirror_new(&upper, registry, &above, vtfix_one(&triangle_type), &options));
    sphere_new(&world, 1);
    test_succeeds(follow(&world), "it can be one, and grow");
    DROP(&world, sphere, world.sphere);
    test_fails(follow(&world), VTFIX_ERROR_ARGUMENT, "another mirror", "but release nothing");
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(upper), 0), 16, "that the upper needs");
    vtfix_mirror_free(upper);
    test_succeeds(follow(&world), "until that is freed");
    world_free(&world);
}

/* Large enough for the kernel to check it. */
static void large_download(vtfix_registry *registry)
{
    enum {
        COUNT = 16384
    };
    struct world world = world_new(registry, NULL);
    struct triangle *triangles = alloc(&world, vtfix_array(&triangle_type, COUNT), 0);
    int32_t *weights = alloc(&world, vtfix_array(NULL, 4 * sizeof(int32_t)), 0);
    struct mesh *mesh = NEW(&world, mesh);
    struct triangle *last = &triangles[COUNT - 1];
    for (size_t i = 0; i < COUNT; i++)
        triangles[i] = (struct triangle){{&triangle_ops}, &world.sphere->base, (int64_t)i};
    *mesh = (struct mesh){{&mesh_ops}, twice, NULL, weights, weights + 4};
    MUST(follow(&world));
    const struct sphere *newer = sphere_new(&world, 8);
    poke(&world, &last->value, 100);
    poke(&world, weights, 3);
    triangles[1].value = -1;
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(weigh_on_host(&last->base) == 115 && triangles[1].value == 1 && weights[0] == 3,
           "values come back");
    tap_ok(weigh_on_host(&mesh->base) == 6 && mesh->weights_end == weights + 4 && newer->value == 8,
           "slots and newer objects stay");

    poke(&world, &mesh->weights_end, (uint64_t)device_of(&world, weights + 2));
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(mesh->weights_end == weights + 2, "a changed length comes back");
    poke(&world, &last->material, (uint64_t)device_of(&world, mesh));
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(last->material == &mesh->base, "and a pointer");
    poke(&world, world.sphere, (uint64_t)vtfix_lookup(registry, &hollow_ops, VTFIX_DEVICE));
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(world.sphere->base.ops == &hollow_ops, "and a table");
    poke(&world, &triangles[0].value, 50);
    poke(&world, &mesh->weights_end, (uint64_t)device_of(&world, weights) + (1 << 24));
    test_fails(vtfix_mirror_download(world.mirror), VTFIX_ERROR_SIZE, "weights", "a bad length");
    tap_equal(triangles[0].value, 0, "changes nothing");

    struct named *guarded = alloc(&world, vtfix_one(&guarded_type), 0);
    MUST(follow(&world));
    poke(&world, &guarded->name, 77);
    guarded->name = &world;
    MUST(vtfix_mirror_download(world.mirror));
    tap_equal((uintptr_t)guarded->name, 77, "a guarded type is overwritten, as by a copy");

    struct named *named = NEW(&world, named);
    MUST(follow(&world));
    named->name = named;
    MUST(vtfix_mirror_download(world.mirror));
    tap_ok(named->name == named, "a host-only field is kept");
    world_free(&world);
}

/* ---- Streams ---- */

static void captured(vtfix_registry *registry)
{
    gpu_primary_context(0);
    struct world world = world_new(registry, NULL);
    struct triangle *triangle = triangle_new(&world, world.sphere);
    vtfix_stream stream = gpu_stream_new();
    vtfix_report *report;
    MUST(follow(&world));
    MUST(vtfix_report_new(&report, registry));
    gpu_capture_begin(stream);
    MUST(vtfix_mirror_update_async(world.mirror, report, stream));
    gpu_graph graph = gpu_capture_end(stream);

    for (int i = 0; i < 8; i++)
        DROP(&world, sphere, sphere_new(&world, sphere_new(&world, 0)->value));
    struct sphere *newer = sphere_new(&world, 7);
    triangle->material = &newer->base;
    gpu_graph_replay(graph, stream);
    test_fails(vtfix_report_status(report), VTFIX_ERROR_POINTER, "material|sync",
               "a replay refuses a pointer to a newer object");
    MUST(follow(&world));
    newer->value = 9;
    gpu_graph_replay(graph, stream);
    test_succeeds(vtfix_report_status(report), "but not after a sync");
    tap_equal(weight(&world, triangle, 0), 28, "and then sends that too");

    alloc(&world, vtfix_array(NULL, 1 << 18), 0);
    MUST(follow(&world));
    gpu_graph_replay(graph, stream);
    test_fails(vtfix_report_status(report), VTFIX_ERROR_ARGUMENT, "capture the update again",
               "it tells when the arena has outgrown it");
    tap_equal(weight(&world, triangle, 0), 28, "and leaves what it did send fit to call");
    gpu_graph_free(graph);
    gpu_stream_free(stream);
    vtfix_report_free(report);
    world_free(&world);
}

static void in_a_stream(vtfix_registry *registry)
{
    gpu_primary_context(0);
    const vtfix_mirror_options options = {.struct_size = sizeof options,
                                          .stream = gpu_stream_new()};
    vtfix_stream others[] = {gpu_stream_new(), NULL};
    /* The first round makes what the registry keeps. Under compute-sanitizer these calls do wait.
     */
    for (int round = -1; round < (test_is_light() ? 0 : 2); round++) {
        struct world world = {.registry = registry};
        gpu_gate gate;
        MUST(vtfix_arena_new(&world.arena, registry));
        struct sphere *spheres = alloc(&world, vtfix_array(&sphere_type, 1 << 15), 0);
        for (size_t i = 0; i < 1 << 15; i++)
            spheres[i].base.ops = &sphere_ops;
        sphere_new(&world, 1);
        if (round >= 0)
            gpu_gate_close(&gate, others[round]);
        MUST(vtfix_mirror_new_arena(&world.mirror, registry, world.arena, &options));
        MUST(vtfix_mirror_download(world.mirror));
        for (size_t i = 0; i < 1 << 10; i += 2)
            DROP(&world, sphere, &spheres[i]);
        MUST(vtfix_mirror_download(world.mirror));
        triangle_new(&world, &spheres[1]);
        MUST(follow(&world));
        MUST(vtfix_mirror_update(world.mirror));
        vtfix_mirror_free(world.mirror);
        if (round >= 0)
            tap_ok(gpu_gate_open(&gate, registry, others[round]), "no call waits for %s stream",
                   round ? "the default" : "another");
        vtfix_arena_free(world.arena);
    }
    gpu_stream_free(others[0]);
    gpu_stream_free(options.stream);
}

static void finish_late(void *is_done)
{
    usleep(20000);
    *(_Atomic bool *)is_done = true;
}

/* Frees a mirror during a capture of `stream`, which has earlier work. A spoiled capture ends the
 * program. */
static void free_in_capture(vtfix_mirror *mirror, vtfix_stream stream, const char *name)
{
    _Atomic bool is_done = false;
    gpu_call_async(finish_late, (void *)&is_done, stream);
    gpu_capture_begin(stream);
    vtfix_mirror_free(mirror);
    tap_ok(is_done, "freeing %s in a capture comes after earlier work", name);
    gpu_graph graph = gpu_capture_end(stream);
    gpu_graph_replay(graph, stream);
    gpu_graph_free(graph);
}

static void freed_in_a_capture(vtfix_registry *registry)
{
    gpu_primary_context(0);
    vtfix_stream stream = gpu_stream_new(), other = gpu_stream_new();
    vtfix_stream per_thread = (vtfix_stream)2; /* its capture bars the legacy stream */
    const struct {
        const char *name;
        vtfix_stream captured, own, upper;
        bool has_upper;
    } cases[] = {{"a mirror with that stream", stream, stream, NULL, false},
                 {"one with no stream", per_thread, NULL, NULL, false},
                 {"an upper one and its base", stream, other, stream, true},
                 {"an upper one with no stream", per_thread, other, NULL, true}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        vtfix_mirror_options options = {.struct_size = sizeof options, .stream = cases[i].own};
        const struct world world = world_new(registry, &options);
        const struct triangle above = {{&triangle_ops}, &world.sphere->base, 1};
        vtfix_mirror *mirror = world.mirror;
        const void *device = device_of(&world, world.sphere);
        if (cases[i].has_upper) {
            options.base = world.mirror;
            options.stream = cases[i].upper;
            MUST(vtfix_mirror_new(&mirror, registry, &above, vtfix_one(&triangle_type), &options));
            vtfix_mirror_free(world.mirror);
        }
        free_in_capture(mirror, cases[i].captured, cases[i].name);
        MUST(vtfix_wait(registry, other));
        /* A real pool keeps the addresses. */
        if (gpu_is_simulated())
            tap_ok(!gpu_is_allocated(device), "and gives the memory back");
        vtfix_arena_free(world.arena);
    }

    const struct world world =
        world_new(registry, &(vtfix_mirror_options){.struct_size = sizeof(vtfix_mirror_options),
                                                    .stream = stream});
    gpu_capture_begin(stream);
    test_fails(vtfix_mirror_update(world.mirror), VTFIX_ERROR_CUDA, "capture",
               "an update is refused, and leaves the capture valid");
    gpu_graph_free(gpu_capture_end(stream));
    world_free(&world);
    gpu_stream_free(stream);
    gpu_stream_free(other);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(sync_follows), TEST_CASE(failed_sync_changes_nothing),
                               TEST_CASE(room_waits_for_mirrors), TEST_CASE(bases),
                               TEST_CASE(large_download)};
    const test_case on_cuda[] = {TEST_CASE(captured), TEST_CASE(in_a_stream),
                                 TEST_CASE(freed_in_a_capture)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    test_on(VTFIX_BACKEND_CUDA, &shapes, on_cuda, LENGTH_OF(on_cuda));
    return tap_done();
}
