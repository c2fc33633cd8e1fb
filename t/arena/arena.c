/* Arenas, and their mirrors. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>

static void *alloc(vtfix_arena *arena, vtfix_run run)
{
    void *objects;
    MUST(vtfix_arena_alloc(arena, &objects, run));
    return objects;
}

static struct sphere *sphere_new(vtfix_arena *arena, int64_t value)
{
    struct sphere *sphere = alloc(arena, vtfix_one(&sphere_type));
    *sphere = (struct sphere){{&sphere_ops}, value};
    return sphere;
}

static struct triangle *triangle_new(vtfix_arena *arena, void *material)
{
    struct triangle *triangle = alloc(arena, vtfix_one(&triangle_type));
    *triangle = (struct triangle){{&triangle_ops}, material, 1};
    return triangle;
}

struct scene {
    vtfix_arena *arena;
    struct group *root;
    struct sphere *sphere;
    struct triangle *triangle, *unreached;
    struct mesh *mesh;
};

static struct scene scene_new(vtfix_registry *registry)
{
    struct scene scene;
    MUST(vtfix_arena_new(&scene.arena, registry));
    scene.sphere = sphere_new(scene.arena, 5);
    scene.triangle = triangle_new(scene.arena, scene.sphere);
    scene.unreached = triangle_new(scene.arena, NULL);
    struct hybrid *hybrids = alloc(scene.arena, vtfix_array(&hybrid_type, 2));
    hybrids[0] = hybrids[1] = (struct hybrid){{&hybrid_first_ops}, 7, {&hybrid_second_ops}};
    char *name = alloc(scene.arena, vtfix_array(NULL, 3));
    name[1] = name[0] = 'a';
    int32_t *weights = alloc(scene.arena, vtfix_array(NULL, 4 * sizeof(int32_t)));
    weights[3] = 1000;
    scene.mesh = alloc(scene.arena, vtfix_one(&mesh_type));
    *scene.mesh = (struct mesh){{&mesh_ops}, twice, name, weights, weights + 4};
    struct shape **items = alloc(scene.arena, vtfix_list(&shape_type, 5));
    items[0] = &scene.triangle->base;
    items[1] = &hybrids[1].second;
    items[2] = &scene.mesh->base;
    items[4] = &scene.sphere->base;
    scene.root = alloc(scene.arena, vtfix_one(&group_type));
    *scene.root = (struct group){{&group_ops}, 5, items};
    return scene;
}

static vtfix_mirror *mirror_of(vtfix_registry *registry, vtfix_arena *arena)
{
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new_arena(&mirror, registry, arena, NULL));
    return mirror;
}

static bool sides_agree(vtfix_registry *registry, const vtfix_mirror *mirror, void *shape)
{
    void *device = vtfix_mirror_device_address(mirror, shape);
    return device && weigh_on_device(registry, device, 0) == weigh_on_host(shape);
}

static void mirrored_whole(vtfix_registry *registry)
{
    const struct scene scene = scene_new(registry);
    vtfix_mirror *mirror = mirror_of(registry, scene.arena);
    tap_ok(sides_agree(registry, mirror, scene.root), "a kernel walks objects, lists and data");
    tap_ok(sides_agree(registry, mirror, scene.unreached), "what nothing points to comes too");
    tap_ok(!vtfix_mirror_root(mirror), "there is no root");
    tap_ok(scene.unreached == scene.triangle + 1, "objects of one type lie in a run");
    void *device = vtfix_mirror_device_address(mirror, &scene.mesh->name);
    tap_ok(vtfix_mirror_host_address(mirror, device) == &scene.mesh->name &&
               !vtfix_mirror_device_address(mirror, &scene),
           "lookup works both ways");
    const vtfix_contents *contents = vtfix_mirror_contents(mirror);
    size_t triangles = 0;
    for (size_t i = 0; i < contents->group_count; i++)
        triangles += contents->groups[i].type == &triangle_type ? contents->groups[i].objects : 0;
    tap_equal(triangles, 2, "it reports its contents by type");

    vtfix_mirror *walked;
    MUST(vtfix_mirror_new(&walked, registry, scene.root, vtfix_one(&shape_type), NULL));
    tap_ok(sides_agree(registry, walked, scene.root), "its objects can be walked as any others");
    vtfix_mirror_free(walked);
    vtfix_arena_free(scene.arena);
    tap_ok(vtfix_mirror_update(mirror) == VTFIX_OK && sides_agree(registry, mirror, scene.root),
           "its memory lasts as long as its mirror");
    vtfix_mirror_free(mirror);
}

static void changes_go_both_ways(vtfix_registry *registry)
{
    const struct scene scene = scene_new(registry);
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_arena(&watch.mirror, registry, scene.arena, &watch.options));
    scene.triangle->material = &scene.mesh->base;
    scene.mesh->scale = squared;
    MUST(vtfix_mirror_update(watch.mirror));
    tap_ok(sides_agree(registry, watch.mirror, scene.root), "update of all");

    scene.triangle->value = scene.unreached->value = 30;
    const vtfix_range chosen = {scene.triangle, 1};
    MUST(vtfix_mirror_update_ranges(watch.mirror, &chosen, 1));
    tap_ok(sides_agree(registry, watch.mirror, scene.root) &&
               !sides_agree(registry, watch.mirror, scene.unreached),
           "update of one");

    watch_fetch(&watch);
    COPY_OF(&watch, scene.sphere)->value = 6;
    COPY_OF(&watch, scene.triangle)->material = watch_device(&watch, scene.sphere);
    watch_store(&watch);
    MUST(vtfix_mirror_download_ranges(watch.mirror, &chosen, 1));
    tap_ok(scene.triangle->material == &scene.sphere->base && scene.sphere->value == 5,
           "download of one");
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(scene.sphere->value == 6 && scene.unreached->value == 1 &&
               scene.mesh->scale == squared && sides_agree(registry, watch.mirror, scene.root),
           "download of all");

    COPY_OF(&watch, scene.sphere)->value = 7;
    COPY_OF(&watch, scene.unreached)->material = unreadable();
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_POINTER, "triangle|material",
               "download of a pointer that leaves");
    tap_ok(scene.sphere->value == 6 && !scene.unreached->material, "changes nothing");
    watch_free(&watch);
    vtfix_arena_free(scene.arena);
}

static void growth(vtfix_registry *registry)
{
    const size_t count = test_is_light() ? 20000 : 300000;
    const struct scene scene = scene_new(registry);
    vtfix_mirror *early = mirror_of(registry, scene.arena);
    struct shape **items = alloc(scene.arena, vtfix_list(&shape_type, count));
    for (size_t i = 0; i < count; i++)
        items[i] = &triangle_new(scene.arena, sphere_new(scene.arena, (int64_t)i))->base;
    size_t moved = scene.sphere->value != 5;
    for (size_t i = 0; i < count; i++)
        moved += weigh_on_host(items[i]) != 1 + 3 * (int64_t)i;
    tap_equal(moved, 0, "no object moves");
    tap_ok(vtfix_mirror_update(early) == VTFIX_OK && sides_agree(registry, early, scene.root),
           "an earlier mirror still sends what it has");
    scene.unreached->material = ((struct triangle *)items[0])->material;
    test_fails(vtfix_mirror_update(early), VTFIX_ERROR_POINTER, "triangle.material|arena",
               "but not a pointer to the very next object");
    vtfix_mirror_free(early);

    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_arena(&watch.mirror, registry, scene.arena, &watch.options));
    watch_fetch(&watch);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const struct triangle *triangle = AT(&watch, (struct triangle *)COPY_OF(&watch, items)[i]);
        const struct sphere *sphere = AT(&watch, (struct sphere *)triangle->material);
        wrong += sphere->value != (int64_t)i || !IS_FIXED(&watch, sphere->base.ops, &sphere_ops);
    }
    tap_equal(wrong, 0, "a new one has every object");
    tap_ok(sides_agree(registry, watch.mirror, items[count - 1]), "which a kernel can call");
    tap_ok(vtfix_mirror_contents(watch.mirror)->host_bytes < 16384 + count / 8,
           "with no bookkeeping for each");
    watch_free(&watch);

    const vtfix_mirror_options options = {.struct_size = sizeof options, .byte_limit = 100000};
    test_fails(vtfix_mirror_new_arena(&early, registry, scene.arena, &options), VTFIX_ERROR_SIZE,
               "limit", "the byte limit holds");
    vtfix_arena_free(scene.arena);
}

static void several_registries(vtfix_registry *registry)
{
    vtfix_registry *maker = test_open(&shapes, vtfix_registry_backend(registry), 0);
    const struct scene scene = scene_new(maker);
    vtfix_mirror *first = mirror_of(maker, scene.arena);
    vtfix_close(maker);
    vtfix_mirror *second = mirror_of(registry, scene.arena);
    weigh_on_device(registry, vtfix_mirror_device_address(first, scene.root), 1);
    tap_ok(sides_agree(registry, second, scene.root) && !sides_agree(registry, first, scene.root),
           "each has a copy of its own");
    vtfix_mirror_free(first);
    vtfix_mirror_free(second);
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA) {
        vtfix_registry *cpu = test_open(&shapes, VTFIX_BACKEND_CPU, 0);
        test_fails(vtfix_mirror_new_arena(&first, cpu, scene.arena, NULL), VTFIX_ERROR_ARGUMENT,
                   "back end", "but not one of another back end");
        vtfix_close(cpu);
    }
    vtfix_arena_free(scene.arena);
}

static void dropped_objects(vtfix_registry *registry)
{
    const struct scene scene = scene_new(registry);
    struct triangle *unbuilt = alloc(scene.arena, vtfix_array(&triangle_type, 3));
    struct triangle *later = triangle_new(scene.arena, scene.sphere);
    vtfix_mirror *mirror;
    test_fails(vtfix_mirror_new_arena(&mirror, registry, scene.arena, NULL), VTFIX_ERROR_OBJECT,
               "triangle|NULL", "an object that was never built is a fault");
    unbuilt[0] = unbuilt[2] = *later;
    unbuilt[1].material = unreadable();
    test_succeeds(vtfix_arena_drop(scene.arena, unbuilt + 1, vtfix_one(&triangle_type)), "drop");
    mirror = mirror_of(registry, scene.arena);
    tap_ok(sides_agree(registry, mirror, unbuilt) && sides_agree(registry, mirror, unbuilt + 2) &&
               sides_agree(registry, mirror, later),
           "leaves it out, and its neighbours in");
    test_succeeds(vtfix_mirror_download(mirror), "download passes over it too");
    later->material = &unbuilt[1].base;
    test_fails(vtfix_mirror_update(mirror), VTFIX_ERROR_POINTER, "triangle.material|dropped",
               "a pointer to it is an error");
    later->material = &unbuilt[2].base;
    test_succeeds(vtfix_mirror_update(mirror), "one to its neighbour is not");
    vtfix_mirror_free(mirror);
    test_fails(vtfix_arena_drop(scene.arena, unbuilt, vtfix_array(&triangle_type, 2)),
               VTFIX_ERROR_POINTER, "already dropped", "dropping it again");

    struct triangle outside = *later;
    test_fails(vtfix_arena_drop(scene.arena, &outside, vtfix_one(&triangle_type)),
               VTFIX_ERROR_POINTER, "arena", "an object from elsewhere");
    test_fails(vtfix_arena_drop(scene.arena, later, vtfix_array(&triangle_type, 2)),
               VTFIX_ERROR_POINTER, "arena", "more than was allocated");
    vtfix_arena_free(scene.arena);
}

static void dropped_in_any_order(vtfix_registry *registry)
{
    const size_t count = test_is_light() ? 20000 : 200000;
    struct sphere **spheres = test_calloc(count, sizeof(struct sphere *));
    vtfix_arena *arena;
    uint64_t seed = 1;
    MUST(vtfix_arena_new(&arena, registry));
    for (size_t i = 0; i < count; i++)
        spheres[i] = sphere_new(arena, (int64_t)i);
    size_t kept = count;
    for (size_t i = 0; i < count; i++) {
        struct sphere *sphere = spheres[test_random_below(&seed, count)];
        if (!sphere->base.ops)
            continue;
        MUST(vtfix_arena_drop(arena, sphere, vtfix_one(&sphere_type)));
        sphere->base.ops = NULL;
        kept--;
    }
    vtfix_mirror *mirror = mirror_of(registry, arena);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += !vtfix_mirror_device_address(mirror, spheres[i]) != !spheres[i]->base.ops;
    tap_equal(wrong, 0, "just the dropped objects are left out");
    tap_equal(vtfix_mirror_contents(mirror)->objects, kept, "and the others are counted");
    vtfix_mirror_free(mirror);
    vtfix_arena_free(arena);
    free(spheres);
}

static void pointers_that_leave(vtfix_registry *registry)
{
    const struct scene scene = scene_new(registry);
    vtfix_mirror *mirror = mirror_of(registry, scene.arena), *other;
    const struct sphere outside = {{&sphere_ops}, 9};
    scene.triangle->material = (struct shape *)&outside;
    test_fails(vtfix_mirror_update(mirror), VTFIX_ERROR_POINTER, "triangle|material|arena",
               "update reports one");
    vtfix_mirror_free(mirror);
    test_fails(vtfix_mirror_new_arena(&other, registry, scene.arena, NULL), VTFIX_ERROR_POINTER,
               "triangle|material|arena", "and so does a new mirror");

    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof outside);
    MUST(vtfix_upload(registry, device, &outside, vtfix_one(&sphere_type)));
    const vtfix_binding binding = {&outside, device, 0};
    const vtfix_mirror_options options = {
        .struct_size = sizeof options, .bindings = &binding, .binding_count = 1};
    MUST(vtfix_mirror_new_arena(&mirror, registry, scene.arena, &options));
    tap_ok(sides_agree(registry, mirror, scene.root), "unless it leads into a binding");
    vtfix_mirror_free(mirror);

    scene.root->items[3] = unreadable();
    test_fails(vtfix_mirror_new_arena(&other, registry, scene.arena, &options), VTFIX_ERROR_POINTER,
               "arena", "one in a list");
    scene.root->items[3] = NULL;
    scene.mesh->weights_end += 1 << 24;
    test_fails(vtfix_mirror_new_arena(&other, registry, scene.arena, &options), VTFIX_ERROR_POINTER,
               "mesh|weights", "an end pointer");
    scene.mesh->weights_end -= 1 << 24;
    scene.root->count = 1 << 24;
    test_fails(vtfix_mirror_new_arena(&other, registry, scene.arena, &options), VTFIX_ERROR_POINTER,
               "group|items", "a count that runs out of it");
    MUST(vtfix_free(registry, device));
    vtfix_arena_free(scene.arena);
}

struct crate {
    int64_t label;
    struct sphere spheres[2];
    struct shape *shapes[2];
};

struct label {
    int64_t value;
};

struct viewer {
    struct shape *shape;
    struct sphere *spheres;
    size_t sphere_count;
    struct shape **shapes;
    size_t shape_count;
    int64_t *value; /* of a sphere */
    struct label *label;
};

VTFIX_TYPE(crate_type, struct crate, VTFIX_EMBEDDED(struct crate, spheres, sphere_type),
           VTFIX_POINTER(struct crate, shapes, shape_type));
VTFIX_TYPE(label_type, struct label, VTFIX_PLAIN(struct label, value));
VTFIX_TYPE(viewer_type, struct viewer, VTFIX_POINTER(struct viewer, shape, shape_type),
           VTFIX_OBJECTS(struct viewer, spheres, sphere_type,
                         VTFIX_COUNT(struct viewer, sphere_count)),
           VTFIX_POINTERS(struct viewer, shapes, shape_type,
                          VTFIX_COUNT(struct viewer, shape_count)),
           VTFIX_POINTER_INTO(struct viewer, value, sphere_type, struct sphere, value),
           VTFIX_POINTER(struct viewer, label, label_type));

static void types_of_targets(vtfix_registry *registry)
{
    const struct scene scene = scene_new(registry);
    struct viewer *viewer = alloc(scene.arena, vtfix_one(&viewer_type));
    struct sphere *untyped = alloc(scene.arena, vtfix_array(NULL, sizeof *untyped));
    struct sphere *row = alloc(scene.arena, vtfix_array(&sphere_type, 3));
    struct crate *crates = alloc(scene.arena, vtfix_array(&crate_type, 2));
    struct sphere **list = alloc(scene.arena, vtfix_list(&sphere_type, 3));
    *untyped = row[0] = row[1] = row[2] = *scene.sphere;
    crates[0] = crates[1] = (struct crate){.spheres = {*row, *row}};
    const struct {
        const char *name;
        const char *faulty;
        struct viewer viewer;
    } views[] = {
        {"a shape in plain data", "viewer.shape:", {.shape = &untyped->base}},
        {"a shape that is a number", "viewer.shape:", {.shape = (void *)&row[1].value}},
        {"a shape that is a list", "viewer.shape:", {.shape = (void *)list}},
        {"a sphere that is a triangle",
         "viewer.spheres",
         {.spheres = (void *)scene.triangle, .sphere_count = 1}},
        {"an array out of step",
         "viewer.spheres",
         {.spheres = (void *)&row->value, .sphere_count = 1}},
        {"an array that outruns a member",
         "viewer.spheres",
         {.spheres = crates->spheres, .sphere_count = 3}},
        {"a list in plain data", "viewer.shapes", {.shapes = (void *)untyped, .shape_count = 1}},
        {"a list that outruns a member",
         "viewer.shapes",
         {.shapes = crates->shapes, .shape_count = 3}},
        {"an inset pointer to a start", "viewer.value", {.value = (void *)&row[1]}},
        {"a second base", NULL, {.shape = scene.root->items[1]}},
        {"an embedded shape", NULL, {.shape = &crates[1].spheres[1].base}},
        {"a part of an array", NULL, {.spheres = row + 1, .sphere_count = 2}},
        {"an embedded array", NULL, {.spheres = crates[1].spheres, .sphere_count = 2}},
        {"an empty array anywhere", NULL, {.spheres = untyped}},
        {"a list of a subtype", NULL, {.shapes = (void *)list, .shape_count = 3}},
        {"an embedded list", NULL, {.shapes = crates[1].shapes, .shape_count = 2}},
        {"an inset pointer", NULL, {.value = &crates[1].spheres[1].value}},
        {"a plain type in plain data", NULL, {.label = (void *)untyped}},
        {"a plain type in an object", NULL, {.label = (void *)&row->value}}};
    vtfix_mirror *mirror = mirror_of(registry, scene.arena), *other;
    for (size_t i = 0; i < LENGTH_OF(views); i++) {
        *viewer = views[i].viewer;
        const vtfix_status expected = views[i].faulty ? VTFIX_ERROR_OBJECT : VTFIX_OK;
        tap_ok(vtfix_mirror_update(mirror) == expected &&
                   (!expected || strstr(vtfix_last_error(), views[i].faulty)),
               "an update %s %s", expected ? "refuses" : "takes", views[i].name);
        tap_equal(vtfix_mirror_sync(mirror, NULL, 0), expected, "and so does a sync");
    }

    viewer->shape = &untyped->base;
    scene.sphere->value++;
    test_fails(vtfix_mirror_sync(mirror, NULL, 0), VTFIX_ERROR_OBJECT, "viewer.shape|another type",
               "a refused sync");
    scene.sphere->value--;
    tap_ok(sides_agree(registry, mirror, scene.root), "sends nothing");
    test_fails(vtfix_mirror_new_arena(&other, registry, scene.arena, NULL), VTFIX_ERROR_OBJECT,
               "viewer.shape|another type", "a new mirror refuses too");
    vtfix_report *report;
    MUST(vtfix_report_new(&report, registry));
    MUST(vtfix_mirror_update_async(mirror, report, NULL));
    MUST(vtfix_wait(registry, NULL));
    test_fails(vtfix_report_status(report), VTFIX_ERROR_OBJECT, "viewer.shape|another type",
               "and an update in a stream");
    vtfix_report_free(report);
    vtfix_mirror_free(mirror);
    vtfix_arena_free(scene.arena);
}

struct odd {
    _Alignas(512) int32_t *data;
    void *host_only;
    char *cursor;
};

static int64_t count_one(const void *object)
{
    return object != NULL;
}

VTFIX_TYPE(computed_type, struct odd, VTFIX_DATA(struct odd, data, VTFIX_COMPUTED(count_one)));
VTFIX_TYPE(odd_type, struct odd, VTFIX_HOST_FIELD(struct odd, host_only),
           VTFIX_BORROWED(struct odd, cursor));

static void allocation(vtfix_registry *registry)
{
    vtfix_arena *arena;
    MUST(vtfix_arena_new(&arena, registry));
    vtfix_mirror_free(mirror_of(registry, arena));
    void *objects;
    test_fails(vtfix_arena_alloc(arena, &objects, vtfix_one(&bag_type)), VTFIX_ERROR_DECLARATION,
               "bag|callback", "a type with a callback is refused");
    test_fails(vtfix_arena_alloc(arena, &objects, vtfix_one(&computed_type)),
               VTFIX_ERROR_DECLARATION, "odd|callback", "and one with a computed length");
    test_fails(vtfix_arena_alloc(arena, &objects, vtfix_one(&shape_type)), VTFIX_ERROR_ARGUMENT,
               "shape|abstract", "and an abstract one");
    test_fails(vtfix_arena_alloc(arena, &objects, vtfix_array(&sphere_type, SIZE_MAX / 8)),
               VTFIX_ERROR_SIZE, "overflow", "and a size that overflows");
    test_fails(vtfix_arena_alloc(NULL, &objects, vtfix_one(&sphere_type)), VTFIX_ERROR_ARGUMENT,
               "NULL", "and no arena");

    static const char zeros[3 * sizeof(struct odd)];
    test_fails(vtfix_free(registry, alloc(arena, vtfix_array(NULL, 1))), VTFIX_ERROR_POINTER,
               "vtfix_alloc", "not even the first object can be given to vtfix_free");
    tap_equal((uintptr_t)alloc(arena, vtfix_array(NULL, 8)) % _Alignof(max_align_t), 0,
              "plain data is aligned as by malloc");
    struct odd *odd = alloc(arena, vtfix_array(&odd_type, 3));
    tap_ok((uintptr_t)odd % 512 == 0 && memcmp((char *)odd, zeros, sizeof zeros) == 0,
           "objects are aligned and zeroed");
    odd[1].host_only = unreadable();
    odd[1].cursor = (char *)(odd + 3);
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_arena(&watch.mirror, registry, arena, &watch.options));
    watch_fetch(&watch);
    struct odd *device = watch_device(&watch, odd);
    tap_equal((uintptr_t)device % 512, 0, "on the device too");
    const struct odd *copy = AT(&watch, device + 1);
    tap_ok(!copy->host_only && copy->cursor == (char *)(device + 3),
           "a host-only field is zero there, and a cursor may lie just past the last object");
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(odd[1].host_only == unreadable() && odd[1].cursor == (char *)(odd + 3),
           "both come back");
    watch_free(&watch);
    vtfix_arena_free(arena);
    vtfix_arena_free(NULL);
}

static void sent_again_each_frame(vtfix_registry *registry)
{
    const struct scene scene = scene_new(registry);
    vtfix_mirror *mirror = mirror_of(registry, scene.arena);
    vtfix_report *report;
    MUST(vtfix_report_new(&report, registry));
    struct frame *frame =
        frame_new(registry, mirror, report, vtfix_mirror_device_address(mirror, scene.root));
    unsigned wrong = 0;
    for (int i = 0; i < 10; i++) {
        scene.sphere->value = i;
        scene.sphere->base.ops = i % 2 ? &hollow_ops : &sphere_ops;
        scene.triangle->material = i % 3 ? &scene.sphere->base : &scene.mesh->base;
        wrong += frame_replay(frame) != weigh_on_host(&scene.root->base);
        wrong += vtfix_report_status(report) != VTFIX_OK;
    }
    tap_equal(wrong, 0, "each replay sees that frame's values, tables and pointers");
    scene.unreached->material = unreadable();
    frame_replay(frame);
    test_fails(vtfix_report_status(report), VTFIX_ERROR_POINTER, "triangle|material|arena",
               "a replay reports a pointer that leaves");
    scene.unreached->material = NULL;
    frame_replay(frame);
    test_succeeds(vtfix_report_status(report), "and the next starts afresh");
    frame_free(frame);
    vtfix_mirror_free(mirror);

    MUST(vtfix_mirror_new(&mirror, registry, scene.root, vtfix_one(&shape_type), NULL));
    test_fails(vtfix_mirror_update_async(mirror, report, NULL), VTFIX_ERROR_ARGUMENT, "arena",
               "a walked mirror cannot be sent so");
    vtfix_mirror_free(mirror);
    vtfix_report_free(report);
    vtfix_arena_free(scene.arena);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(mirrored_whole),
                               TEST_CASE(changes_go_both_ways),
                               TEST_CASE(growth),
                               TEST_CASE(several_registries),
                               TEST_CASE(dropped_objects),
                               TEST_CASE(dropped_in_any_order),
                               TEST_CASE(pointers_that_leave),
                               TEST_CASE(types_of_targets),
                               TEST_CASE(allocation),
                               TEST_CASE(sent_again_each_frame)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
