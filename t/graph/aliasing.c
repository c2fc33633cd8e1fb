/* Two pointers into the same bytes point into the same bytes on the device. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>

static void sharing_and_cycles(vtfix_registry *registry)
{
    struct sphere shared = {{&sphere_ops}, 1};
    struct pair diamond = {{&pair_ops}, &shared.base, &shared.base, 0};
    struct pair first = {{&pair_ops}, NULL, &diamond.base, 0};
    struct pair second = {{&pair_ops}, &first.base, &second.base, 0};
    first.left = &second.base;
    struct watch watch;
    watch_one(&watch, registry, &first, &shape_type);
    const struct pair *root = AT(&watch, (struct pair *)vtfix_mirror_root(watch.mirror));
    const struct pair *other = AT(&watch, (struct pair *)root->left);
    tap_ok(other->left == vtfix_mirror_root(watch.mirror), "a cycle of two");
    tap_ok(other->right == root->left, "a cycle of one");
    tap_equal(weigh_on_device(registry, root->right, 10), 11 + 2 * 21,
              "a kernel's write through one pointer shows through the other");
    tap_equal(vtfix_mirror_contents(watch.mirror)->objects, 4, "nothing is copied twice");
    test_succeeds(vtfix_mirror_download(watch.mirror), "download ends too");
    tap_ok(shared.value == 21 && second.left == &first.base, "with the originals right");
    watch_free(&watch);
}

struct view {
    int32_t *data;
    size_t count;
};

VTFIX_TYPE(view_type, struct view, VTFIX_DATA(struct view, data, VTFIX_COUNT(struct view, count)));

/* Mirrors the roots in every order, and counts the orders in which `holds` does not. */
static unsigned failing_orders(vtfix_registry *registry, const vtfix_root *roots, size_t count,
                               bool (*holds)(const struct watch *watch, const vtfix_root *roots))
{
    unsigned orders = 1, failures = 0;
    for (size_t i = 2; i <= count; i++)
        orders *= i;
    for (unsigned order = 0; order < orders; order++) {
        vtfix_root shuffled[5];
        for (size_t i = 0, digits = order; i < count; digits /= ++i) {
            shuffled[i] = roots[i];
            shuffled[i] = shuffled[digits % (i + 1)];
            shuffled[digits % (i + 1)] = roots[i];
        }
        struct watch watch;
        watch_prepare(&watch, registry);
        MUST(vtfix_mirror_new_roots(&watch.mirror, registry, shuffled, count, &watch.options));
        watch_fetch(&watch);
        failures += !holds(&watch, roots);
        failures += vtfix_mirror_update(watch.mirror) != VTFIX_OK;
        failures += !watch_is_unchanged(&watch);
        failures += vtfix_mirror_download(watch.mirror) != VTFIX_OK;
        watch_free(&watch);
    }
    return failures;
}

static bool views_keep_their_distances(const struct watch *watch, const vtfix_root *roots)
{
    const struct view *first = roots[0].objects;
    bool kept = true;
    for (size_t i = 0; i < 4; i++) {
        const struct view *view = roots[i].objects, *copy = COPY_OF(watch, view);
        kept = kept && copy->data - COPY_OF(watch, first)->data == view->data - first->data &&
               watch_holds(watch, copy->data, view->data, view->count * sizeof *view->data);
    }
    return kept;
}

static void overlapping_data(vtfix_registry *registry)
{
    int32_t data[20];
    for (int i = 0; i < 20; i++)
        data[i] = i;
    const struct view nested[] = {{data, 20}, {data, 5}, {data + 7, 3}, {data + 19, 1}};
    const struct view chained[] = {{data, 6}, {data + 12, 8}, {data + 5, 4}, {data + 8, 5}};
    vtfix_root roots[4];
    for (int i = 0; i < 4; i++)
        roots[i] = (vtfix_root){&nested[i], vtfix_one(&view_type)};
    tap_equal(failing_orders(registry, roots, 4, views_keep_their_distances), 0,
              "one inside another, in every order");
    for (int i = 0; i < 4; i++)
        roots[i].objects = &chained[i];
    tap_equal(failing_orders(registry, roots, 4, views_keep_their_distances), 0,
              "each over the edge of the next, in every order");
}

struct scene {
    int64_t before;
    struct triangle triangles[3];
};

VTFIX_TYPE(scene_type, struct scene, VTFIX_EMBEDDED(struct scene, triangles, triangle_type));

/* The roots all lie in the scene that ends with the triangle of roots[0]. */
static bool triangles_are_fixed_once(const struct watch *watch, const vtfix_root *roots)
{
    const struct triangle *last = roots[0].objects;
    struct triangle *device = watch_device(watch, last);
    bool kept = true;
    for (int i = -2; i <= 0; i++)
        kept = kept && watch_device(watch, last + i) == device + i &&
               IS_FIXED(watch, AT(watch, device + i)->base.ops, &triangle_ops) &&
               AT(watch, device + i)->material == watch_device(watch, last[i].material);
    return kept;
}

static void overlapping_objects(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 1};
    const struct triangle triangle = {{&triangle_ops}, &sphere.base, 0};
    struct scene scene = {0, {triangle, triangle, triangle}};
    const struct view inside = {(int32_t *)&scene.triangles[1].value, 2};
    const vtfix_root roots[] = {{&scene.triangles[2], vtfix_one(&shape_type)},
                                {&scene.triangles[0], vtfix_array(&triangle_type, 2)},
                                {&scene.triangles[1], vtfix_array(&triangle_type, 2)},
                                {&inside, vtfix_one(&view_type)},
                                {&scene, vtfix_one(&scene_type)}};
    tap_equal(failing_orders(registry, roots, 4, triangles_are_fixed_once), 0,
              "an element, two slices and a view of a member, in every order");
    tap_equal(failing_orders(registry, roots, 5, triangles_are_fixed_once), 0,
              "and the object that embeds them all");
    tap_ok(scene.triangles[1].material == &sphere.base &&
               scene.triangles[1].base.ops == &triangle_ops,
           "the originals keep the host's addresses");
}

static void overlaps_of_other_kinds(vtfix_registry *registry)
{
    static const char name[] = "prefix and suffix";
    struct sphere sphere = {{&sphere_ops}, 1};
    struct hybrid hybrid = {{&hybrid_first_ops}, 2, {&hybrid_second_ops}};
    struct mesh tail = {.base = {&mesh_ops}, .name = name + 11};
    struct mesh whole = {.base = {&mesh_ops}, .name = name};
    struct pair pair = {{&pair_ops}, &sphere.base, &hybrid.first, 0};
    struct group members = {{&group_ops}, 2, &pair.left};
    struct shape *items[] = {&tail.base, &hybrid.second, &members.base,
                             &pair.base, &whole.base,    NULL};
    struct group slice = {{&group_ops}, 2, items + 1}, root = {{&group_ops}, 6, items};
    items[5] = &slice.base;
    struct watch watch;
    watch_one(&watch, registry, &root, &group_type);
    tap_ok(COPY_OF(&watch, &tail)->name == COPY_OF(&watch, &whole)->name + 11, "a string's tail");
    tap_ok(COPY_OF(&watch, &slice)->items == COPY_OF(&watch, &root)->items + 1, "a list's slice");
    tap_ok(COPY_OF(&watch, &members)->items == watch_device(&watch, &pair.left),
           "a list that is an object's own fields");
    tap_ok((char *)COPY_OF(&watch, items)[1] ==
               (char *)COPY_OF(&watch, &pair)->right + offsetof(struct hybrid, second),
           "two bases of one object");
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 0),
              weigh_on_host(&root.base), "a kernel walks them all");
    test_succeeds(vtfix_mirror_download(watch.mirror), "and they come back");
    watch_free(&watch);
}

struct cursor {
    char own[8];
    void *at;
};

struct child {
    void *parent;
};

VTFIX_TYPE(cursor_type, struct cursor, VTFIX_BORROWED(struct cursor, at));
VTFIX_TYPE(child_type, struct child, VTFIX_LINK(struct child, parent));

static void borrowed_pointers(vtfix_registry *registry)
{
    int32_t data[8] = {0};
    const struct view view = {data, 4};
    struct cursor cursors[] = {{"", NULL}, {"", data + 2}, {"", data + 4}, {"", NULL}, {"", NULL}};
    cursors[3].at = cursors[3].own + 3;
    cursors[4].at = cursors + 5;
    struct child child = {data + 3};
    const vtfix_root roots[] = {{cursors, vtfix_array(&cursor_type, 5)},
                                {&child, vtfix_one(&child_type)},
                                {&view, vtfix_one(&view_type)}};
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_roots(&watch.mirror, registry, roots, 3, &watch.options));
    watch_fetch(&watch);
    struct cursor *device = vtfix_mirror_root(watch.mirror), *copy = AT(&watch, device);
    int32_t *device_data = COPY_OF(&watch, &view)->data;
    tap_ok(!copy[0].at, "NULL");
    tap_ok(copy[1].at == device_data + 2, "into an array that is met later");
    tap_ok(copy[2].at == device_data + 4 && copy[4].at == device + 5, "one past the end");
    tap_ok(copy[3].at == device[3].own + 3, "into its own object");
    tap_ok(COPY_OF(&watch, &child)->parent == device_data + 3, "a link");

    copy[1].at = device_data + 4;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(cursors[1].at == data + 4 && cursors[2].at == data + 4 && cursors[4].at == cursors + 5,
           "a cursor that the device ran to the end comes back there");
    watch_free(&watch);

    vtfix_mirror *mirror;
    child.parent = data + 4;
    test_fails(vtfix_mirror_new_roots(&mirror, registry, roots, 3, NULL), VTFIX_ERROR_POINTER,
               "child.parent", "a link may not lie just past its target");
    cursors[0].at = unreadable();
    check_refused(registry, cursors, &cursor_type, VTFIX_ERROR_POINTER, "cursor.at|borrowed",
                  "one that lands in nothing is refused, unread");
}

/* Two arrays of different types, the second starting where the first ends. */
struct neighbours {
    int32_t weights[4];
    struct sphere spheres[2];
};

static bool boundary_means_both(const struct watch *watch, const vtfix_root *roots)
{
    const struct cursor *cursor = COPY_OF(watch, (const struct cursor *)roots[2].objects);
    return cursor->at == COPY_OF(watch, (const struct mesh *)roots[0].objects)->weights + 4 &&
           cursor->at == watch_device(watch, roots[1].objects);
}

static bool end_belongs_to_its_array(const struct watch *watch, const vtfix_root *roots)
{
    const struct mesh *mesh = COPY_OF(watch, (const struct mesh *)roots[0].objects);
    return mesh->weights_end == mesh->weights + 4;
}

static void abutting_arrays(vtfix_registry *registry)
{
    struct neighbours both = {{1, 2, 3, 4}, {{{&sphere_ops}, 1}, {{&sphere_ops}, 2}}};
    struct mesh mesh = {{&mesh_ops}, NULL, NULL, both.weights, both.weights + 4};
    struct cursor cursor = {"", both.spheres};
    const vtfix_root roots[] = {{&mesh, vtfix_one(&mesh_type)},
                                {both.spheres, vtfix_array(&sphere_type, 2)},
                                {&cursor, vtfix_one(&cursor_type)}};
    tap_equal(failing_orders(registry, roots, 2, end_belongs_to_its_array), 0,
              "an end pointer stays with its own array");
    tap_equal(failing_orders(registry, roots, 3, boundary_means_both), 0,
              "a borrowed pointer between them is the end of one and the start of the other");
    tap_ok(mesh.weights_end == both.weights + 4 && cursor.at == both.spheres,
           "also on the way back");
}

/* On the device, arrays that were far apart may abut. */
static void ends_come_back_to_their_arrays(vtfix_registry *registry)
{
    static _Alignas(256) int32_t data[3][128];
    struct view views[] = {{data[0], 64}, {data[1], 64}, {data[2], 64}};
    struct cursor cursors[] = {{"", data[0]}, {"", data[1]}, {"", data[2]}};
    const vtfix_root roots[] = {{views, vtfix_array(&view_type, 3)},
                                {cursors, vtfix_array(&cursor_type, 3)}};
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_roots(&watch.mirror, registry, roots, 2, &watch.options));
    for (int step = 0; step <= 64; step += 64) {
        watch_fetch(&watch);
        for (int i = 0; i < 3; i++)
            COPY_OF(&watch, cursors)[i].at = COPY_OF(&watch, views)[i].data + 64 - step;
        watch_store(&watch);
        MUST(vtfix_mirror_download(watch.mirror));
        tap_ok(cursors[0].at == data[0] + 64 - step && cursors[1].at == data[1] + 64 - step &&
                   cursors[2].at == data[2] + 64 - step,
               "cursors that the device moved to their arrays' %s", step ? "starts" : "ends");
    }
    watch_free(&watch);
}

static void empty_arrays(vtfix_registry *registry)
{
    int32_t data[4] = {0}, *nowhere = unreadable();
    struct view views[] = {{NULL, 0}, {nowhere, 0}, {data + 2, 0}, {data, 4}, {data + 4, 0}};
    struct mesh mesh = {{&mesh_ops}, NULL, NULL, nowhere, nowhere};
    struct group group = {{&group_ops}, 0, unreadable()};
    const vtfix_root roots[] = {{views, vtfix_array(&view_type, 5)},
                                {&mesh, vtfix_one(&mesh_type)},
                                {&group, vtfix_one(&group_type)}};
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_roots(&watch.mirror, registry, roots, 3, &watch.options));
    watch_fetch(&watch);
    const struct view *copy = COPY_OF(&watch, views);
    tap_ok(!copy[0].data && copy[1].data != nowhere &&
               COPY_OF(&watch, &group)->items != group.items,
           "they are not read, and no host address reaches the device");
    tap_ok(copy[2].data == copy[3].data + 2 && copy[4].data == copy[3].data + 4,
           "one inside or at the end of another array keeps its place");
    tap_ok(COPY_OF(&watch, &mesh)->weights == COPY_OF(&watch, &mesh)->weights_end,
           "a begin and an end stay equal");
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(!views[0].data && views[1].data == nowhere && views[2].data == data + 2 &&
               views[4].data == data + 4 && mesh.weights == nowhere &&
               mesh.weights_end == nowhere && group.items == unreadable(),
           "download leaves their owners the memory that they had");
    watch_free(&watch);
}

static void lookup_both_ways(vtfix_registry *registry)
{
    enum {
        COUNT = 300
    };
    /* Every other one, so that each has bytes on both sides that are not mirrored. */
    struct sphere *spheres = test_calloc(2 * COUNT + 1, sizeof *spheres);
    struct shape *items[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        items[i * 7 % COUNT] = &spheres[2 * i + 1].base;
        spheres[2 * i + 1] = (struct sphere){{&sphere_ops}, (int64_t)i};
    }
    struct watch watch;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, items, vtfix_list(&shape_type, COUNT));
    unsigned wrong = 0;
    for (size_t i = 0; i < COUNT; i++) {
        const char *host = (char *)items[i], *device = (char *)COPY_OF(&watch, items)[i];
        for (size_t byte = 0; byte < sizeof *spheres; byte++)
            wrong += vtfix_mirror_device_address(watch.mirror, host + byte) != device + byte ||
                     vtfix_mirror_host_address(watch.mirror, device + byte) != host + byte;
        wrong += vtfix_mirror_device_address(watch.mirror, host - 1) ||
                 vtfix_mirror_device_address(watch.mirror, host + sizeof *spheres);
    }
    tap_equal(wrong, 0, "of every mirrored byte, and of no neighbour");
    tap_ok(!vtfix_mirror_device_address(watch.mirror, NULL) &&
               !vtfix_mirror_host_address(watch.mirror, NULL) &&
               !vtfix_mirror_host_address(watch.mirror, items) &&
               !vtfix_mirror_device_address(watch.mirror, watch.device) &&
               !vtfix_mirror_host_address(watch.mirror, watch.device + watch.bytes),
           "NULL, and addresses of the wrong side, give NULL");
    free(spheres);
    watch_free(&watch);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(sharing_and_cycles),
                               TEST_CASE(overlapping_data),
                               TEST_CASE(overlapping_objects),
                               TEST_CASE(overlaps_of_other_kinds),
                               TEST_CASE(borrowed_pointers),
                               TEST_CASE(abutting_arrays),
                               TEST_CASE(ends_come_back_to_their_arrays),
                               TEST_CASE(empty_arrays),
                               TEST_CASE(lookup_both_ways)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
