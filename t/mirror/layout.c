/* What a mirror holds and where, from a few objects to ten million. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>

static vtfix_group group_of(const vtfix_mirror *mirror, const vtfix_type *type)
{
    const vtfix_contents *contents = vtfix_mirror_contents(mirror);
    vtfix_group sum = {0};
    for (size_t i = 0; i < contents->group_count; i++) {
        const vtfix_group *group = &contents->groups[i];
        if (group->type == type)
            sum = (vtfix_group){type, group->name, sum.objects + group->objects,
                                sum.bytes + group->bytes, group->device};
    }
    return sum;
}

static void contents_by_type(vtfix_registry *registry)
{
    struct {
        struct sphere sphere;
        struct triangle triangle;
    } mixed[5];
    int32_t weights[4] = {0};
    struct mesh mesh = {{&mesh_ops}, NULL, "name", weights, weights + 3};
    struct shape *items[7] = {[5] = &mesh.base};
    for (int i = 0; i < 5; i++) {
        mixed[i].sphere = (struct sphere){{i % 2 ? &hollow_ops : &sphere_ops}, 1 << i};
        mixed[i].triangle = (struct triangle){{&triangle_ops}, &mixed[i].sphere.base, 0};
        items[i] = &mixed[i].triangle.base;
    }
    struct group root = {{&group_ops}, 6, items};
    struct watch watch;
    watch_one(&watch, registry, &root, &group_type);
    const vtfix_group spheres = group_of(watch.mirror, &sphere_type);
    const vtfix_group triangles = group_of(watch.mirror, &triangle_type);
    const vtfix_group plain = group_of(watch.mirror, NULL);
    tap_ok(spheres.objects == 5 && spheres.bytes == 5 * sizeof(struct sphere) &&
               triangles.objects == 5 && triangles.bytes == 5 * sizeof(struct triangle),
           "objects and bytes");
    tap_contains(spheres.name ? spheres.name : "", "sphere", "names");
    tap_equal(plain.objects, 2 + 6, "pieces of plain data, and the pointers of lists");
    tap_equal(plain.bytes, 5 + 3 * sizeof(int32_t) + 6 * sizeof(void *), "and their bytes");
    tap_equal(vtfix_mirror_contents(watch.mirror)->device_bytes, watch.bytes,
              "the allocation's size");
    tap_equal(watch.allocations, 1, "which is the user's allocator's only one");
    int64_t sum = 0;
    for (int i = 0; i < 5; i++)
        sum += AT(&watch, (struct sphere *)spheres.device + i)->value;
    tap_equal(sum, 31, "objects of one type form one array, though the host's alternate");
    watch_free(&watch);

    const struct triangle triangle = {{&triangle_ops}, NULL, 0};
    struct triangle array[] = {triangle, triangle, triangle};
    array[0].material = &array[2].base;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, array, vtfix_array(&triangle_type, 3));
    tap_equal(group_of(watch.mirror, &triangle_type).objects, 3, "an element counts once");
    watch_free(&watch);
}

static void check_bookkeeping(const vtfix_mirror *mirror, size_t objects)
{
    const vtfix_contents *contents = vtfix_mirror_contents(mirror);
    tap_equal(contents->objects, objects, "each object is there once");
    tap_ok(contents->host_bytes > 0 && contents->host_bytes <= 50 * objects,
           "bookkeeping keeps at most 50 bytes an object");
    tap_ok(contents->peak_host_bytes >= contents->host_bytes &&
               contents->peak_host_bytes <= 64 * objects,
           "and took at most 64");
    tap_note("%zu objects: %zu bytes kept, %zu at most", objects, contents->host_bytes,
             contents->peak_host_bytes);
}

struct link {
    struct link *next;
    size_t value;
};

VTFIX_DECLARE_TYPE(link_type);
VTFIX_TYPE(link_type, struct link, VTFIX_POINTER(struct link, next, link_type));

static void long_list(vtfix_registry *registry)
{
    const size_t count = test_is_light() ? 300000 : 10000000;
    struct link *links = test_calloc(count, sizeof *links);
    for (size_t i = 0; i < count; i++)
        links[i] = (struct link){i ? &links[i - 1] : NULL, i};
    struct watch watch;
    watch_one(&watch, registry, &links[count - 1], &link_type);
    size_t left = count;
    struct link *link = vtfix_mirror_root(watch.mirror);
    for (; link && AT(&watch, link)->value == left - 1; left--)
        link = AT(&watch, link)->next;
    tap_ok(!link && !left, "%zu links arrive in order", count);
    check_bookkeeping(watch.mirror, count);
    watch_free(&watch);

    watch_one(&watch, registry, &links[299999], &link_type);
    COPY_OF(&watch, links)->value = 42;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_equal(links[0].value, 42, "download reaches the end of 300,000");
    watch_free(&watch);

    links[0].next = (struct link *)((char *)links + 1);
    check_refused(registry, &links[count / 100], &link_type, VTFIX_ERROR_POINTER,
                  "link.next -> |link.next: |aligned", "a long path leaves room for its fault");
    free(links);
}

/* A binary tree of pairs over triangles that share materials, scattered through one allocation. */
union node {
    struct shape base;
    struct sphere sphere;
    struct triangle triangle;
    struct pair pair;
};

enum {
    MATERIALS = 100,
    SCATTER = 7919
};

static union node *node_at(union node *nodes, size_t count, size_t index)
{
    return &nodes[index * SCATTER % count];
}

static union node *tree_new(size_t count)
{
    union node *nodes = test_calloc(count, sizeof *nodes);
    const size_t shapes_end = count - MATERIALS;
    for (size_t i = 0; i < count; i++) {
        union node *node = node_at(nodes, count, i);
        if (i >= shapes_end)
            node->sphere = (struct sphere){{&sphere_ops}, (int64_t)i};
        else if (2 * i + 2 < shapes_end)
            node->pair = (struct pair){{&pair_ops},
                                       &node_at(nodes, count, 2 * i + 1)->base,
                                       &node_at(nodes, count, 2 * i + 2)->base,
                                       (int64_t)i};
        else
            node->triangle =
                (struct triangle){{&triangle_ops},
                                  &node_at(nodes, count, shapes_end + i % MATERIALS)->base,
                                  (int64_t)i};
    }
    return nodes;
}

/* Both mirrors get the same device bytes, so that even their pointers must be equal. */
static void *reuse_memory(void *context, size_t bytes, size_t alignment)
{
    (void)alignment;
    const struct watch *first = context;
    return bytes == first->bytes ? first->device : NULL;
}

static void keep_memory(void *context, void *memory, size_t bytes)
{
    (void)context, (void)memory, (void)bytes;
}

static void threads_give_the_same_image(vtfix_registry *registry)
{
    const size_t count = test_is_light() ? 200001 : 400001;
    union node *nodes = tree_new(count);
    vtfix_registry *alone = test_open(&shapes, vtfix_registry_backend(registry), 1);
    vtfix_registry *crowd = test_open(&shapes, vtfix_registry_backend(registry), 7);
    struct watch watch;
    watch_one(&watch, alone, nodes, &shape_type);
    check_bookkeeping(watch.mirror, count);

    const vtfix_mirror_options same_place = {.struct_size = sizeof same_place,
                                             .allocate = reuse_memory,
                                             .deallocate = keep_memory,
                                             .context = &watch};
    MUST(vtfix_copy(alone, watch.device, nodes, watch.bytes / 2));
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, crowd, nodes, vtfix_one(&shape_type), &same_place));
    tap_ok(watch_is_unchanged(&watch), "seven threads give the bytes that one does");
    check_bookkeeping(mirror, count);

    union node *low = node_at(nodes, count, count / 8);
    const int64_t grown = weigh_on_device(crowd, vtfix_mirror_device_address(mirror, low), 1);
    tap_ok(grown != weigh_on_host(&low->base), "a kernel changes a subtree");
    MUST(vtfix_mirror_download(mirror));
    tap_equal(weigh_on_host(&low->base), grown, "download finds the change");
    watch_fetch(&watch);
    MUST(vtfix_mirror_update(mirror));
    tap_ok(watch_is_unchanged(&watch), "and then update sends the same bytes");
    vtfix_mirror_free(mirror);
    watch_free(&watch);

    char first[1024];
    for (size_t i = count / 2; i < count - MATERIALS; i += 1000)
        node_at(nodes, count, i)->base.ops = NULL;
    check_refused(alone, nodes, &shape_type, VTFIX_ERROR_OBJECT, "pair.|NULL", "many faults");
    snprintf(first, sizeof first, "%s", vtfix_last_error());
    check_refused(crowd, nodes, &shape_type, VTFIX_ERROR_OBJECT, first,
                  "threads name the same one");
    vtfix_close(crowd);
    vtfix_close(alone);
    free(nodes);
}

static void outlives_its_registry(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 4};
    vtfix_registry *other = test_open(&shapes, vtfix_registry_backend(registry), 0);
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, other, &sphere, vtfix_one(&shape_type), NULL));
    vtfix_close(other);
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(mirror), 0), 4, "and is then freed");
    vtfix_mirror_free(mirror);
}

static size_t count_nonzero(const struct watch *watch)
{
    size_t count = 0;
    for (size_t i = 0; i < watch->bytes; i++)
        count += watch->image[i] != 0;
    return count;
}

/* Else compute-sanitizer would report the downloads that read across them. */
static void gaps_are_zeroed(vtfix_registry *registry)
{
    int32_t weights[1] = {0};
    struct mesh mesh = {{&mesh_ops}, NULL, "", weights, weights + 1};
    struct watch watch;
    watch_one(&watch, registry, &mesh, &mesh_type);
    memset(COPY_OF(&watch, &mesh), 0, sizeof mesh);
    tap_ok(watch.bytes > sizeof mesh + sizeof "" + sizeof weights && !count_nonzero(&watch),
           "between a graph's objects");
    watch_free(&watch);

    vtfix_arena *arena = NULL;
    void *memory = NULL;
    MUST(vtfix_arena_new(&arena, registry));
    MUST(vtfix_arena_alloc(arena, &memory, vtfix_array(NULL, 1)));
    MUST(vtfix_arena_alloc(arena, &memory, vtfix_array(NULL, 3 << 20)));
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_arena(&watch.mirror, registry, arena, &watch.options));
    watch_fetch(&watch);
    tap_ok(watch.bytes > (3 << 20) + 1 && !count_nonzero(&watch), "and between an arena's slabs");
    watch_free(&watch);
    vtfix_arena_free(arena);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(contents_by_type), TEST_CASE(outlives_its_registry),
                               TEST_CASE(threads_give_the_same_image), TEST_CASE(long_list),
                               TEST_CASE(gaps_are_zeroed)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
