/* What vtfix_mirror_new refuses, and how it says so. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>

static void path_from_the_root(vtfix_registry *registry)
{
    static const struct shape_ops stranger_ops;
    struct sphere good = {{&sphere_ops}, 1}, stranger = {{&stranger_ops}, 2};
    struct triangle triangle = {{&triangle_ops}, &stranger.base, 3};
    struct shape *items[] = {&good.base, NULL, &good.base, &triangle.base};
    struct group group = {{&group_ops}, 4, items};
    char expected[256];
    snprintf(
        expected, sizeof expected,
        "group.items[3] -> triangle.material: dispatch pointer %p belongs to no type of module "
        "\"shapes\"; add its type to VTFIX_MODULE, or see vtfix_set_host_address for a prebuilt "
        "library's table",
        (const void *)&stranger_ops);
    check_refused(registry, &group, &shape_type, VTFIX_ERROR_OBJECT, expected, "an unknown table");
    if (!tap_ok(strcmp(vtfix_last_error(), expected) == 0, "that is the whole message"))
        tap_note("%s", vtfix_last_error());

    stranger.base.ops = NULL;
    check_refused(registry, &group, &shape_type, VTFIX_ERROR_OBJECT,
                  "group.items[3] -> triangle.material: |NULL", "a NULL dispatch pointer");
    stranger.base.ops = &first_bare_ops;
    check_refused(registry, &group, &shape_type, VTFIX_ERROR_OBJECT,
                  "group.items[3] -> triangle.material: |first_bare_ops", "a table of no type");
    triangle.material = (struct shape *)((char *)unreadable() + 1);
    check_refused(registry, &group, &shape_type, VTFIX_ERROR_POINTER,
                  "group.items[3] -> triangle.material: |aligned", "a misaligned pointer, unread");
    struct mesh mesh = {{&mesh_ops}, (int64_t(*)(int64_t))labs, NULL, NULL, NULL};
    triangle.material = &mesh.base;
    check_refused(registry, &group, &shape_type, VTFIX_ERROR_OBJECT,
                  "group.items[3] -> triangle.material -> mesh.scale: |function",
                  "an unknown function");
    check_refused(registry, &good, &triangle_type, VTFIX_ERROR_OBJECT, "sphere|triangle",
                  "an object of another type than was said");
}

struct shelf {
    struct triangle embedded[2];
    struct triangle *array;
};

VTFIX_TYPE(shelf_type, struct shelf, VTFIX_EMBEDDED(struct shelf, embedded, triangle_type),
           VTFIX_OBJECTS(struct shelf, array, triangle_type, VTFIX_CONSTANT(3)));

static void paths_give_indices(vtfix_registry *registry)
{
    struct shape bad = {NULL};
    const struct triangle good = {{&triangle_ops}, NULL, 0};
    struct triangle array[] = {good, good, good};
    struct shelf shelf = {{good, good}, array};
    array[2].material = &bad;
    check_refused(registry, &shelf, &shelf_type, VTFIX_ERROR_OBJECT,
                  "shelf.array[2] -> triangle.material: ", "in an array of objects");
    vtfix_mirror *mirror;
    test_fails(vtfix_mirror_new(&mirror, registry, array, vtfix_array(&triangle_type, 3), NULL),
               VTFIX_ERROR_OBJECT, "[2]|triangle.material: ", "in an array of roots");
    array[2] = good;
    shelf.embedded[1].material = &bad;
    check_refused(registry, &shelf, &shelf_type, VTFIX_ERROR_OBJECT,
                  "shelf.embedded[1].material: ", "in embedded objects");
}

struct sized {
    double *by_signed, *by_unsigned, *begin, *end, *computed;
    struct shape **list;
    struct sphere *objects;
    int8_t small;
    uint64_t large, pointers, spheres;
    int64_t answer;
};

static int64_t give_answer(const void *object)
{
    return ((const struct sized *)object)->answer;
}

VTFIX_TYPE(sized_type, struct sized,
           VTFIX_DATA(struct sized, by_signed, VTFIX_COUNT(struct sized, small)),
           VTFIX_DATA(struct sized, by_unsigned, VTFIX_COUNT(struct sized, large)),
           VTFIX_DATA(struct sized, begin, VTFIX_UNTIL(struct sized, end)),
           VTFIX_DATA(struct sized, computed, VTFIX_COMPUTED(give_answer)),
           VTFIX_POINTERS(struct sized, list, shape_type, VTFIX_COUNT(struct sized, pointers)),
           VTFIX_OBJECTS(struct sized, objects, sphere_type, VTFIX_COUNT(struct sized, spheres)));

static void lengths_are_refused_unread(vtfix_registry *registry)
{
    double *far = unreadable();
    const uint64_t terabytes = UINT64_C(1) << 42;
    const struct {
        struct sized object;
        const char *words, *name;
    } cases[] = {
        {{.by_signed = far, .small = -1}, "sized.by_signed: |negative", "a negative count"},
        {{.computed = far, .answer = -3}, "sized.computed: |negative", "a negative answer"},
        {{.begin = far, .end = far - 1}, "sized.begin: ", "an end before its begin"},
        {{.begin = far, .end = (double *)((char *)far + 12)}, "sized.begin: ", "half an element"},
        {{.by_unsigned = far, .large = UINT64_MAX}, "sized.by_unsigned: ", "the largest count"},
        {{.by_unsigned = far, .large = (UINT64_C(1) << 61) + 1},
         "sized.by_unsigned: ",
         "a size that wraps round to 8"},
        {{.by_unsigned = far, .large = terabytes}, "sized.by_unsigned: |limit", "too much data"},
        {{.by_unsigned = far, .large = (UINT64_C(1) << 37) - 2},
         "sized.by_unsigned: |byte limit",
         "more than the device's memory"},
        {{.list = unreadable(), .pointers = terabytes}, "sized.list: |limit", "too many pointers"},
        {{.objects = unreadable(), .spheres = terabytes},
         "sized.objects: |limit",
         "too many objects"}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        check_refused(registry, &cases[i].object, &sized_type, VTFIX_ERROR_SIZE, cases[i].words,
                      cases[i].name);
    vtfix_mirror *mirror;
    test_fails(vtfix_mirror_new(&mirror, registry, far, vtfix_array(&sphere_type, terabytes), NULL),
               VTFIX_ERROR_SIZE, "limit", "too many roots");
    test_fails(vtfix_mirror_new(&mirror, registry, far, vtfix_list(&shape_type, SIZE_MAX), NULL),
               VTFIX_ERROR_SIZE, "overflow", "roots whose size overflows");
}

static vtfix_status mirror_within(vtfix_registry *registry, const void *object,
                                  const vtfix_type *type, size_t byte_limit)
{
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.byte_limit = byte_limit;
    vtfix_mirror *mirror;
    const vtfix_status status =
        vtfix_mirror_new(&mirror, registry, object, vtfix_one(type), &options);
    if (status == VTFIX_OK)
        vtfix_mirror_free(mirror);
    return status;
}

static void byte_limit(vtfix_registry *registry)
{
    static double data[3][1000];
    struct sized sized = {.by_unsigned = unreadable(), .large = 2000};
    test_fails(mirror_within(registry, &sized, &sized_type, 10000), VTFIX_ERROR_SIZE,
               "sized.by_unsigned: |limit|10000", "one array past it is not read");
    sized =
        (struct sized){.by_unsigned = data[0], .large = 1000, .computed = data[2], .answer = 1000};
    test_fails(mirror_within(registry, &sized, &sized_type, 10000), VTFIX_ERROR_SIZE, "limit",
               "two that pass it together");
    sized.computed = data[0] + 1;
    test_succeeds(mirror_within(registry, &sized, &sized_type, 10000), "shared bytes count once");

    char *page = memset(guarded_page_new(), 'x', PAGE_BYTES);
    const struct mesh endless = {.base = {&mesh_ops}, .name = page};
    test_fails(mirror_within(registry, &endless, &mesh_type, 10000), VTFIX_ERROR_SIZE,
               "mesh.name: |limit", "a string is not searched past it");
    struct triangle *chain = (struct triangle *)page;
    const size_t count = PAGE_BYTES / sizeof *chain;
    for (size_t i = 0; i < count; i++)
        chain[i] = (struct triangle){{&triangle_ops}, i + 1 < count ? &chain[i + 1].base : NULL, 0};
    test_fails(mirror_within(registry, chain, &shape_type, 10000), VTFIX_ERROR_SIZE, "limit",
               "many small objects");
    guarded_page_free(page);
}

static void bound_bytes_are_not_limited(vtfix_registry *registry)
{
    struct sized sized = {.by_unsigned = unreadable(), .large = 2000};
    const vtfix_binding binding = {unreadable(), test_alloc(registry, VTFIX_MEMORY_DEVICE, 16000),
                                   16000};
    const vtfix_mirror_options options = {.struct_size = sizeof options,
                                          .byte_limit = 1000,
                                          .bindings = &binding,
                                          .binding_count = 1};
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &sized, vtfix_one(&sized_type), &options));
    test_succeeds(vtfix_mirror_download(mirror), "since the mirror does not hold them");
    vtfix_mirror_free(mirror);
    MUST(vtfix_free(registry, binding.device));
}

static void *refuse_memory(void *context, size_t bytes, size_t alignment)
{
    (void)bytes, (void)alignment;
    return context;
}

static void ignore_memory(void *context, void *memory, size_t bytes)
{
    (void)context, (void)memory, (void)bytes;
}

static void bad_arguments(vtfix_registry *registry)
{
    const struct sphere sphere = {{&sphere_ops}, 1};
    const vtfix_run one = vtfix_one(&sphere_type);
    vtfix_mirror *mirror;
    test_fails(vtfix_mirror_new(NULL, registry, &sphere, one, NULL), VTFIX_ERROR_ARGUMENT, "NULL",
               "nowhere to put the mirror");
    test_fails(vtfix_mirror_new(&mirror, NULL, &sphere, one, NULL), VTFIX_ERROR_ARGUMENT, "NULL",
               "no registry");
    test_fails(vtfix_mirror_new(&mirror, registry, &sphere, vtfix_one(NULL), NULL),
               VTFIX_ERROR_ARGUMENT, "type", "no type");
    test_fails(vtfix_mirror_new_roots(&mirror, registry, NULL, 1, NULL), VTFIX_ERROR_ARGUMENT,
               "NULL", "no roots");
    test_fails(vtfix_mirror_update(NULL), VTFIX_ERROR_ARGUMENT, "NULL", "update of none");
    test_fails(vtfix_mirror_download(NULL), VTFIX_ERROR_ARGUMENT, "NULL", "download of none");
    vtfix_mirror_free(NULL);

    char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, 1024), host[16];
    const vtfix_binding overlapping[] = {{host, device, 9}, {host + 8, device + 512, 8}};
    const size_t size = sizeof(vtfix_mirror_options);
    const struct {
        vtfix_mirror_options options;
        vtfix_status status;
        const char *words, *name;
    } cases[] = {
        {{.struct_size = 0}, VTFIX_ERROR_ARGUMENT, "struct_size", "options with no size"},
        {{.struct_size = size, .binding_count = 1}, VTFIX_ERROR_ARGUMENT, "binding", "no bindings"},
        {{.struct_size = size, .bindings = overlapping, .binding_count = 2},
         VTFIX_ERROR_ARGUMENT,
         "overlap",
         "bindings that overlap"},
        {{.struct_size = size, .allocate = refuse_memory},
         VTFIX_ERROR_ARGUMENT,
         "deallocate",
         "half an allocator"},
        {{.struct_size = size, .allocate = refuse_memory, .deallocate = ignore_memory},
         VTFIX_ERROR_MEMORY,
         "allocat",
         "an allocator that has nothing"},
        {{.struct_size = size,
          .allocate = refuse_memory,
          .deallocate = ignore_memory,
          .context = device + 1},
         VTFIX_ERROR_POINTER,
         "align",
         "one that misaligns"},
        {{.struct_size = size,
          .allocate = refuse_memory,
          .deallocate = ignore_memory,
          .context = unreadable()},
         VTFIX_ERROR_POINTER,
         "host",
         "one that gives host memory"}};
    /* The last is no fault on the cpu back end. */
    const bool on_cpu = vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU;
    for (size_t i = 0; i < LENGTH_OF(cases) - on_cpu; i++)
        test_fails(vtfix_mirror_new(&mirror, registry, &sphere, one, &cases[i].options),
                   cases[i].status, cases[i].words, "%s", cases[i].name);
    MUST(vtfix_free(registry, device));
}

static void device_memory_is_no_original(vtfix_registry *registry)
{
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof(struct sphere));
    check_refused(registry, device, &sphere_type, VTFIX_ERROR_POINTER, "device", "as a root");
    MUST(vtfix_free(registry, device));
}

static void pointers_never_set(vtfix_registry *registry)
{
    const struct triangle low = {{&triangle_ops}, (struct shape *)8, 0};
    const struct triangle poisoned = {{&triangle_ops}, (struct shape *)0xbebebebebebebeb8, 0};
    check_refused(registry, &low, &shape_type, VTFIX_ERROR_POINTER, "triangle.material|ever set",
                  "a small number");
    check_refused(registry, &poisoned, &shape_type, VTFIX_ERROR_POINTER,
                  "triangle.material|ever set", "an allocator's poison");
}

int main(void)
{
    const test_case cases[] = {
        TEST_CASE(path_from_the_root),           TEST_CASE(paths_give_indices),
        TEST_CASE(lengths_are_refused_unread),   TEST_CASE(byte_limit),
        TEST_CASE(bound_bytes_are_not_limited),  TEST_CASE(bad_arguments),
        TEST_CASE(device_memory_is_no_original), TEST_CASE(pointers_never_set)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
