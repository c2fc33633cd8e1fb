/* Views: many of one array or string, and one of an object as plain bytes. */
#include "t/support/watch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    VIEWS = 5000
};

struct element {
    int32_t *number;
};

struct view {
    struct element *elements;
    size_t count;
    const char *text;
};

static atomic_size_t visits;

static int64_t count_visit(const void *element)
{
    (void)element;
    visits++;
    return 1;
}

VTFIX_TYPE(element_type, struct element,
           VTFIX_DATA(struct element, number, VTFIX_COMPUTED(count_visit)));
VTFIX_TYPE(view_type, struct view,
           VTFIX_OBJECTS(struct view, elements, element_type, VTFIX_COUNT(struct view, count)),
           VTFIX_STRING(struct view, text));

static void suffixes(vtfix_registry *registry)
{
    int32_t *numbers = test_calloc(VIEWS, sizeof *numbers);
    struct element *elements = test_calloc(VIEWS, sizeof *elements);
    struct view *views = test_calloc(VIEWS, sizeof *views);
    char *text = memset(test_calloc(VIEWS + 1, 1), 'a', VIEWS);
    for (size_t i = 0; i < VIEWS; i++) {
        const size_t start = (i * 7 + VIEWS / 2) % VIEWS;
        numbers[i] = (int32_t)i;
        elements[i].number = &numbers[i];
        views[i] = (struct view){elements + start, VIEWS - start, text + start};
    }
    struct watch watch;
    visits = 0;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, views, vtfix_array(&view_type, VIEWS));
    tap_ok(visits < 100 * (size_t)VIEWS, "an element is not visited once for each view: %zu visits",
           (size_t)visits);

    const struct view *copy = COPY_OF(&watch, views);
    size_t wrong = 0;
    for (size_t i = 0; i < VIEWS; i++)
        wrong += *AT(&watch, AT(&watch, copy[i].elements)->number) != *views[i].elements->number ||
                 copy[i].text - copy->text != views[i].text - views->text;
    tap_equal(wrong, 0, "each view starts where it did");
    tap_ok(watch_holds(&watch, watch_device(&watch, text), text, VIEWS + 1) &&
               !vtfix_mirror_device_address(watch.mirror, text + VIEWS + 1),
           "the string is there once, to its end and no further");
    watch_free(&watch);
    free(numbers);
    free(elements);
    free(views);
    free(text);
}

struct onlooker {
    struct sphere *sphere;
    void *bytes;
};

VTFIX_TYPE(onlooker_type, struct onlooker, VTFIX_POINTER(struct onlooker, sphere, sphere_type),
           VTFIX_BYTES(struct onlooker, bytes, VTFIX_CONSTANT(sizeof(struct sphere))));

static void only_the_bytes_are_reached(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 1};
    struct onlooker onlooker = {&sphere, &sphere};
    struct watch watch;
    watch_one(&watch, registry, &onlooker, &onlooker_type);
    COPY_OF(&watch, &sphere)->value = 2;
    COPY_OF(&watch, &onlooker)->sphere = NULL;
    onlooker.sphere = NULL;
    watch_store(&watch);
    MUST(vtfix_mirror_download_ranges(watch.mirror, NULL, 0));
    tap_equal(sphere.value, 1, "an empty choice is not all");
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(sphere.value == 2 && sphere.base.ops == &sphere_ops,
           "an object that is now seen only as bytes still comes back as an object");
    watch_free(&watch);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(suffixes), TEST_CASE(only_the_bytes_are_reached)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
