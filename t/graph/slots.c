/* Each kind of slot and of length, in a new mirror. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>

static void kernel_walks_every_shape(vtfix_registry *registry)
{
    int32_t weights[] = {1, 20, 300};
    struct sphere solid = {{&sphere_ops}, 7}, hollow = {{&hollow_ops}, 11};
    struct hybrid hybrid = {{&hybrid_first_ops}, 13, {&hybrid_second_ops}};
    struct mesh mesh = {{&mesh_ops}, squared, "teapot", weights, weights + 3};
    struct mesh bare = {{&mesh_ops}, NULL, NULL, NULL, NULL};
    struct triangle triangle = {{&triangle_ops}, &hollow.base, 17};
    struct pair pair = {{&pair_ops}, &triangle.base, &hybrid.second, 19};
    struct shape *items[] = {&solid.base, NULL, &pair.base, &mesh.base, &bare.base, &solid.base};
    struct group group = {{&group_ops}, LENGTH_OF(items), items};
    const int64_t expected = weigh_on_host(&group.base);

    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &group, vtfix_one(&shape_type), NULL));
    tap_equal(weigh_on_host(&group.base), expected, "the originals are as they were");
    memset(items, 0, sizeof items);
    memset(weights, 0, sizeof weights);
    solid.value = hybrid.value = 0;
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(mirror), 0), expected,
              "the device gets the host's sum, from its own bytes");
    vtfix_mirror_free(mirror);
}

struct pointers {
    struct sphere *fixed;
    struct shape *any, *second_base, *none;
    int64_t *member;
    struct shape *several[2];
};

VTFIX_TYPE(pointers_type, struct pointers, VTFIX_POINTER(struct pointers, fixed, sphere_type),
           VTFIX_POINTER(struct pointers, any, shape_type),
           VTFIX_POINTER(struct pointers, second_base, shape_type),
           VTFIX_POINTER(struct pointers, none, shape_type),
           VTFIX_POINTER_INTO(struct pointers, member, triangle_type, struct triangle, value),
           VTFIX_POINTER(struct pointers, several, shape_type));

static void pointers_to_one_object(vtfix_registry *registry)
{
    struct sphere spheres[] = {{{&hollow_ops}, 1}, {{&sphere_ops}, 2}, {{&sphere_ops}, 3}};
    struct pair pair = {{&pair_ops}, NULL, NULL, 4};
    struct hybrid hybrid = {{&hybrid_first_ops}, 5, {&hybrid_second_ops}};
    struct triangle triangle = {{&triangle_ops}, &spheres[1].base, 6};
    struct pointers root = {spheres, &pair.base,      &hybrid.second,
                            NULL,    &triangle.value, {NULL, &spheres[2].base}};
    struct watch watch;
    watch_one(&watch, registry, &root, &pointers_type);
    const struct pointers *copy = AT(&watch, (struct pointers *)vtfix_mirror_root(watch.mirror));

    const struct sphere *fixed = AT(&watch, copy->fixed);
    tap_ok(IS_FIXED(&watch, fixed->base.ops, &hollow_ops) && fixed->value == 1, "of a fixed type");
    const struct pair *any = AT(&watch, (struct pair *)copy->any);
    tap_ok(IS_FIXED(&watch, any->base.ops, &pair_ops) && any->value == 4, "of its table's type");
    const struct hybrid *whole =
        AT(&watch, (struct hybrid *)((char *)copy->second_base - offsetof(struct hybrid, second)));
    tap_ok(IS_FIXED(&watch, whole->first.ops, &hybrid_first_ops) &&
               IS_FIXED(&watch, whole->second.ops, &hybrid_second_ops) && whole->value == 5,
           "to a second base, which brings the whole object");
    const struct triangle *owner =
        AT(&watch, (struct triangle *)((char *)copy->member - offsetof(struct triangle, value)));
    tap_ok(owner->value == 6 && AT(&watch, (struct sphere *)owner->material)->value == 2,
           "to a member, which brings the whole object and what it reaches");
    tap_ok(!copy->none && !copy->several[0], "NULL stays NULL");
    tap_equal(AT(&watch, (struct sphere *)copy->several[1])->value, 3, "in a fixed array");
    watch_free(&watch);

    watch_one(&watch, registry, &hybrid.second, &shape_type);
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 0), 25,
              "a root that is a second base");
    watch_free(&watch);
}

struct lengths {
    int16_t *constant, *by_u8, *by_i16, *by_u32, *by_i64, *begin, *end, *computed;
    void *bytes;
    uint8_t u8;
    int8_t after_u8;
    int16_t i16;
    uint32_t u32;
    int32_t rows, columns;
    int64_t i64;
};

static int64_t count_cells(const void *object)
{
    const struct lengths *lengths = object;
    return (int64_t)lengths->rows * lengths->columns;
}

VTFIX_TYPE(lengths_type, struct lengths, VTFIX_DATA(struct lengths, constant, VTFIX_CONSTANT(3)),
           VTFIX_DATA(struct lengths, by_u8, VTFIX_COUNT(struct lengths, u8)),
           VTFIX_DATA(struct lengths, by_i16, VTFIX_COUNT(struct lengths, i16)),
           VTFIX_DATA(struct lengths, by_u32, VTFIX_COUNT(struct lengths, u32)),
           VTFIX_DATA(struct lengths, by_i64, VTFIX_COUNT(struct lengths, i64)),
           VTFIX_DATA(struct lengths, begin, VTFIX_UNTIL(struct lengths, end)),
           VTFIX_DATA(struct lengths, computed, VTFIX_COMPUTED(count_cells)),
           VTFIX_BYTES(struct lengths, bytes, VTFIX_COUNT(struct lengths, rows)));

static void check_extent(const struct watch *watch, const void *device, const int16_t *host,
                         size_t count, const char *name)
{
    tap_ok(watch_holds(watch, device, host, count * sizeof *host) &&
               !vtfix_mirror_device_address(watch->mirror, host + count),
           "%s: %zu elements and no more", name, count);
}

static void every_length(vtfix_registry *registry)
{
    static int16_t data[8][400];
    for (int i = 0; i < 8 * 400; i++)
        data[i / 400][i % 400] = (int16_t)(i + 1);
    struct lengths root = {data[0],     data[1], data[2], data[3], data[4], data[5],
                           data[5] + 9, data[6], data[7], 200,     -1,      300,
                           5,           6,       7,       8};
    struct watch watch;
    watch_one(&watch, registry, &root, &lengths_type);
    const struct lengths *copy = COPY_OF(&watch, &root);
    check_extent(&watch, copy->constant, data[0], 3, "a constant");
    check_extent(&watch, copy->by_u8, data[1], 200, "a uint8_t");
    check_extent(&watch, copy->by_i16, data[2], 300, "an int16_t");
    check_extent(&watch, copy->by_u32, data[3], 5, "a uint32_t");
    check_extent(&watch, copy->by_i64, data[4], 8, "an int64_t");
    check_extent(&watch, copy->begin, data[5], 9, "an end pointer");
    tap_ok(copy->end == copy->begin + 9, "which is relocated too");
    check_extent(&watch, copy->computed, data[6], 42, "computed");
    check_extent(&watch, copy->bytes, data[7], 3, "bytes behind a void pointer");
    root.by_u8 = NULL;
    MUST(vtfix_mirror_update(watch.mirror));
    watch_fetch(&watch);
    tap_ok(!copy->by_u8 && copy->u8 == 200, "NULL stays NULL, whatever its length");
    watch_free(&watch);
}

static void strings(vtfix_registry *registry)
{
    char *page = guarded_page_new();
    char *last = memcpy(page + PAGE_BYTES - 5, "last", 5);
    struct mesh meshes[] = {{.base = {&mesh_ops}, .name = last},
                            {.base = {&mesh_ops}, .name = ""},
                            {.base = {&mesh_ops}, .name = NULL}};
    struct watch watch;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, meshes, vtfix_array(&mesh_type, 3));
    const struct mesh *copy = COPY_OF(&watch, meshes);
    tap_ok(watch_holds(&watch, copy[0].name, "last", 5), "with its zero, and no byte after it");
    tap_ok(watch_holds(&watch, copy[1].name, "", 1), "an empty one");
    tap_ok(!copy[2].name, "NULL");
    watch_free(&watch);
    guarded_page_free(page);
}

struct arrays {
    struct triangle *objects, *objects_end;
    struct shape **list, **list_end;
    struct sphere **typed_list;
};

VTFIX_TYPE(arrays_type, struct arrays,
           VTFIX_OBJECTS(struct arrays, objects, triangle_type,
                         VTFIX_UNTIL(struct arrays, objects_end)),
           VTFIX_POINTERS(struct arrays, list, shape_type, VTFIX_UNTIL(struct arrays, list_end)),
           VTFIX_POINTERS(struct arrays, typed_list, sphere_type, VTFIX_CONSTANT(2)));

static void arrays_of_objects_and_pointers(vtfix_registry *registry)
{
    struct sphere one = {{&sphere_ops}, 1}, two = {{&sphere_ops}, 2};
    struct triangle triangles[] = {{{&triangle_ops}, NULL, 10}, {{&triangle_ops}, &one.base, 20}};
    struct shape *list[] = {&triangles[1].base, NULL, &two.base};
    struct sphere *typed_list[] = {&two, &one};
    struct arrays root = {triangles, triangles + 2, list, list + 3, typed_list};
    struct watch watch;
    watch_one(&watch, registry, &root, &arrays_type);
    const struct arrays *copy = COPY_OF(&watch, &root);
    tap_ok(copy->objects_end == copy->objects + 2 && copy->list_end == copy->list + 3,
           "their ends");
    tap_equal(weigh_on_device(registry, copy->objects + 1, 0), 23, "an element's own slots");
    struct shape **items = AT(&watch, copy->list);
    tap_ok(items[0] == &copy->objects[1].base && !items[1] &&
               items[2] == watch_device(&watch, &two),
           "a list of any types");
    tap_equal(AT(&watch, *AT(&watch, copy->typed_list + 1))->value, 1, "a list of one type");
    watch_free(&watch);
}

struct fields {
    int32_t before;
    char host_bytes[5], after[3];
    FILE *host_pointer;
    void *device_pointer;
    int64_t (*functions[3])(int64_t value);
    struct triangle embedded[2];
};

VTFIX_TYPE(fields_type, struct fields, VTFIX_HOST_FIELD(struct fields, host_bytes),
           VTFIX_HOST_FIELD(struct fields, host_pointer),
           VTFIX_PLAIN(struct fields, device_pointer), VTFIX_FUNCTION(struct fields, functions),
           VTFIX_EMBEDDED(struct fields, embedded, triangle_type));

static void other_fields(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 2};
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, 8);
    struct fields root = {-1,
                          "host",
                          "ok",
                          unreadable(),
                          device,
                          {twice, NULL, squared},
                          {{{&triangle_ops}, NULL, 1}, {{&triangle_ops}, &sphere.base, 1}}};
    const struct fields original = root;
    struct watch watch;
    watch_one(&watch, registry, &root, &fields_type);
    struct fields *copy = COPY_OF(&watch, &root);
    tap_ok(!copy->host_pointer && memcmp(copy->host_bytes, "\0\0\0\0", 5) == 0 &&
               copy->before == -1 && strcmp(copy->after, "ok") == 0,
           "host-only fields are zero, and their neighbours are not");
    tap_ok(copy->device_pointer == device, "a device pointer is left alone");
    tap_ok(IS_FIXED(&watch, copy->functions[0], twice) && !copy->functions[1] &&
               IS_FIXED(&watch, copy->functions[2], squared),
           "function pointers");
    tap_equal(weigh_on_device(registry, watch_device(&watch, &root.embedded[1]), 0), 7,
              "an embedded object's slots");

    memset(copy->host_bytes, 'x', sizeof copy->host_bytes);
    copy->host_pointer = device;
    copy->before = 5;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(root.before == 5 && strcmp(root.host_bytes, "host") == 0 &&
               root.host_pointer == original.host_pointer && root.device_pointer == device,
           "download leaves host-only fields untouched");
    MUST(vtfix_mirror_update(watch.mirror));
    watch_fetch(&watch);
    tap_ok(!copy->host_pointer && !copy->host_bytes[0], "update zeroes them again");
    watch_free(&watch);
    MUST(vtfix_free(registry, device));
}

static void pointer_into_a_host_field(vtfix_registry *registry)
{
    struct fields fields = {.host_bytes = "host",
                            .embedded = {{{&triangle_ops}, NULL, 0}, {{&triangle_ops}, NULL, 0}}};
    struct mesh mesh = {.base = {&mesh_ops}, .name = fields.host_bytes};
    fields.embedded[0].material = &mesh.base;
    check_refused(registry, &fields, &fields_type, VTFIX_ERROR_POINTER,
                  "fields.host_bytes|host-only", "is refused, since it would find zeros");
}

struct wide {
    _Alignas(512) char letter;
};

struct aligned {
    const char *odd;
    struct wide *wide;
    const char *odd_again;
    double *doubles;
    void *vectors;
};

VTFIX_PLAIN_TYPE(wide_type, struct wide);
VTFIX_TYPE(aligned_type, struct aligned, VTFIX_STRING(struct aligned, odd),
           VTFIX_POINTER(struct aligned, wide, wide_type), VTFIX_STRING(struct aligned, odd_again),
           VTFIX_DATA(struct aligned, doubles, VTFIX_CONSTANT(2)),
           VTFIX_BYTES(struct aligned, vectors, VTFIX_CONSTANT(32)));

static void alignment_is_kept(vtfix_registry *registry)
{
    static struct wide wide = {'w'};
    static _Alignas(16) double doubles[2], vectors[4];
    const struct aligned root = {"ab", &wide, "abcd", doubles, vectors};
    struct watch watch;
    watch_one(&watch, registry, &root, &aligned_type);
    const struct aligned *copy = COPY_OF(&watch, &root);
    tap_equal((uintptr_t)copy->wide % 512, 0, "of an over-aligned type");
    tap_equal((uintptr_t)copy->doubles % 8, 0, "of plain data");
    tap_equal((uintptr_t)copy->vectors % 16, 0, "of bytes that may hold vectors");
    watch_free(&watch);

    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &root, vtfix_one(&aligned_type), NULL));
    tap_equal((uintptr_t)vtfix_mirror_device_address(mirror, &wide) % 512, 0,
              "with the library's allocator too");
    vtfix_mirror_free(mirror);
}

static void bindings(vtfix_registry *registry)
{
    /* The host's side of a binding is never read. */
    int32_t *host_weights = unreadable();
    struct shape *host_sphere = (struct shape *)(host_weights + 100);
    const int32_t weights[] = {1, 2, 3, 4};
    const struct sphere sphere = {{&sphere_ops}, 50};
    int32_t *device_weights = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof weights);
    void *device_sphere = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof sphere);
    MUST(vtfix_copy(registry, device_weights, weights, sizeof weights));
    MUST(vtfix_upload(registry, device_sphere, &sphere, vtfix_one(&sphere_type)));
    vtfix_binding bound[] = {{host_sphere, device_sphere, 0},
                             {host_weights, device_weights, sizeof weights}};

    struct mesh mesh = {{&mesh_ops}, NULL, NULL, host_weights + 1, host_weights + 4};
    struct pair pair = {{&pair_ops}, &mesh.base, host_sphere, 0};
    struct watch watch;
    watch_prepare(&watch, registry);
    watch.options.bindings = bound;
    watch.options.binding_count = 2;
    watch_mirror(&watch, &pair, vtfix_one(&pair_type));
    memset(bound, 0, sizeof bound);
    tap_equal(weigh_on_device(registry, vtfix_mirror_root(watch.mirror), 0), 9 + 2 * 50,
              "pointers lead into the user's device bytes");
    tap_ok(vtfix_mirror_device_address(watch.mirror, host_weights + 2) == device_weights + 2 &&
               vtfix_mirror_host_address(watch.mirror, device_weights + 2) == host_weights + 2 &&
               vtfix_mirror_host_address(watch.mirror, device_sphere) == host_sphere,
           "lookup knows them, from its own copy of the options");
    tap_ok(!vtfix_mirror_device_address(watch.mirror, (char *)host_sphere + 8),
           "no bytes bind one address");

    COPY_OF(&watch, &mesh)->weights = device_weights;
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(mesh.weights == host_weights && mesh.weights_end == host_weights + 4 &&
               pair.right == host_sphere,
           "download translates them back");

    COPY_OF(&watch, &mesh)->weights_end++;
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_SIZE, "mesh.weights|binding",
               "an array may not run past its binding on the device");
    mesh.weights_end++;
    test_fails(vtfix_mirror_update(watch.mirror), VTFIX_ERROR_SIZE, "mesh.weights|binding",
               "nor on the host");
    test_fails(vtfix_mirror_update_ranges(watch.mirror, &(vtfix_range){&mesh, 1}, 1),
               VTFIX_ERROR_SIZE, "mesh.weights|binding", "nor in a chosen object");
    watch_free(&watch);
    MUST(vtfix_free(registry, device_weights));
    MUST(vtfix_free(registry, device_sphere));
}

static void many_roots(vtfix_registry *registry)
{
    static struct sphere global = {{&sphere_ops}, 1};
    struct triangle *heap = test_calloc(2, sizeof *heap);
    heap[0] = heap[1] = (struct triangle){{&triangle_ops}, &global.base, 2};
    union {
        struct sphere sphere;
        struct pair pair;
    } mixed[] = {{.sphere = {{&hollow_ops}, 3}}, {.pair = {{&pair_ops}, &heap[1].base, NULL, 4}}};
    struct shape *list[] = {&global.base, &mixed[1].pair.base};
    const vtfix_root roots[] = {{list, vtfix_list(&shape_type, 2)},
                                {NULL, vtfix_array(&sphere_type, 0)},
                                {heap, vtfix_array(&triangle_type, 2)},
                                {mixed, vtfix_strided(&shape_type, 2, sizeof mixed[0])}};
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_roots(&watch.mirror, registry, roots, 4, &watch.options));
    watch_fetch(&watch);
    struct shape **items = AT(&watch, (struct shape **)vtfix_mirror_root(watch.mirror));
    tap_equal(weigh_on_device(registry, items[1], 0), 9, "a list comes with its objects");
    tap_ok(COPY_OF(&watch, heap)->material == items[0], "roots share what they both reach");
    tap_ok((char *)watch_device(&watch, mixed) + sizeof mixed[0] == (char *)items[1] &&
               weigh_on_device(registry, watch_device(&watch, mixed), 0) == -3,
           "a mixed array keeps its stride");
    watch_free(&watch);

    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new_roots(&mirror, registry, roots + 1, 2, NULL));
    tap_ok(!vtfix_mirror_root(mirror), "an empty first root has no address");
    vtfix_mirror_free(mirror);
    MUST(vtfix_mirror_new_roots(&mirror, registry, roots + 1, 1, NULL));
    tap_ok(vtfix_mirror_contents(mirror)->objects == 0 && vtfix_mirror_update(mirror) == VTFIX_OK &&
               vtfix_mirror_download(mirror) == VTFIX_OK,
           "a mirror of nothing works");
    vtfix_mirror_free(mirror);
    free(heap);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(kernel_walks_every_shape),
                               TEST_CASE(pointers_to_one_object),
                               TEST_CASE(every_length),
                               TEST_CASE(strings),
                               TEST_CASE(arrays_of_objects_and_pointers),
                               TEST_CASE(other_fields),
                               TEST_CASE(pointer_into_a_host_field),
                               TEST_CASE(alignment_is_kept),
                               TEST_CASE(bindings),
                               TEST_CASE(many_roots)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
