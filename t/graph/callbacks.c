/* Objects that a callback describes. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>

static struct bag *bag_new(size_t room, size_t count, struct shape *item)
{
    struct bag *bag = test_calloc(1, sizeof *bag + room * sizeof(struct shape *));
    *bag = (struct bag){{&bag_ops}, count};
    for (size_t i = 0; i < room; i++)
        bag->items[i] = i < count ? item : unreadable();
    return bag;
}

static void flexible_arrays(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 1};
    struct bag *empty = bag_new(0, 0, NULL), *large = bag_new(1000, 1000, &sphere.base);
    struct bag *root = bag_new(5, 3, &sphere.base);
    root->items[0] = &empty->base;
    root->items[1] = &large->base;
    struct watch watch;
    watch_one(&watch, registry, root, &shape_type);
    void *device = vtfix_mirror_root(watch.mirror);
    tap_equal(weigh_on_device(registry, device, 0), 2 * 500500 + 3, "of three sizes");
    tap_ok(!vtfix_mirror_device_address(watch.mirror, &root->items[3]), "spare room is not copied");

    root->count = 4;
    root->items[3] = &sphere.base;
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_SIZE, "bag|grown",
               "download refuses one that the host has grown");
    root->count = 2;
    test_succeeds(vtfix_mirror_update(watch.mirror), "one may shrink");
    tap_equal(weigh_on_device(registry, device, 0), 2 * 500500, "as the device then sees");

    watch_fetch(&watch);
    COPY_OF(&watch, empty)->count = 1 << 20;
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_SIZE, "bag|grown",
               "download refuses one that the device has grown");
    tap_equal(empty->count, 0, "and changes nothing");
    watch_free(&watch);
    free(root);
    free(large);
    free(empty);
}

struct text {
    uint32_t length;
    char letters[];
};

static void describe_text(const void *object, vtfix_description *description)
{
    vtfix_describe_size(description, sizeof(struct text) + ((const struct text *)object)->length);
}

VTFIX_TYPE(text_type, struct text, VTFIX_CALLBACK(describe_text));

static void varying_sizes(vtfix_registry *registry)
{
    char *page = guarded_page_new();
    struct text *texts[] = {(struct text *)page, (struct text *)(page + PAGE_BYTES - 12)};
    texts[0]->length = 3;
    texts[1]->length = 8;
    memcpy(texts[0]->letters, "odd", 3);
    memcpy(texts[1]->letters, "the last", 8);
    struct watch watch;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, texts, vtfix_list(&text_type, 2));
    struct text **copies = COPY_OF(&watch, texts);
    tap_ok(watch_holds(&watch, copies[0], texts[0], 7) &&
               watch_holds(&watch, copies[1], texts[1], 12),
           "each is copied at its own size");
    tap_equal(((uintptr_t)copies[0] | (uintptr_t)copies[1]) % 4, 0, "and is aligned");
    AT(&watch, copies[1])->letters[7] = 'T';
    watch_store(&watch);
    MUST(vtfix_mirror_download(watch.mirror));
    tap_equal(texts[1]->letters[7], 'T', "its last byte comes back");
    watch_free(&watch);

    vtfix_mirror *mirror;
    test_fails(vtfix_mirror_new(&mirror, registry, page, vtfix_array(&text_type, 2), NULL),
               VTFIX_ERROR_DECLARATION, "text|array", "they cannot lie in an array");
    guarded_page_free(page);
}

enum tag {
    NUMBER,
    SHAPE,
    NAME,
    SCALE,
    SECRET
};

/* It has no dispatch pointer. */
struct variant {
    int64_t tag;
    union {
        uintptr_t number;
        struct shape *shape;
        const char *name;
        int64_t (*scale)(int64_t value);
        void *secret;
    } as;
};

static void describe_variant(const void *object, vtfix_description *description)
{
    const int64_t tag = ((const struct variant *)object)->tag;
    if (tag == SHAPE)
        VTFIX_YIELD(description, VTFIX_POINTER(struct variant, as.shape, shape_type));
    if (tag == NAME)
        VTFIX_YIELD(description, VTFIX_STRING(struct variant, as.name));
    if (tag == SCALE)
        VTFIX_YIELD(description, VTFIX_FUNCTION(struct variant, as.scale));
    if (tag == SECRET)
        VTFIX_YIELD(description, VTFIX_HOST_FIELD(struct variant, as.secret));
}

VTFIX_TYPE(variant_type, struct variant, VTFIX_CALLBACK(describe_variant));

static void tagged_unions(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 9};
    const uintptr_t stale = (uintptr_t)unreadable(), lookalike = (uintptr_t)&sphere;
    struct variant variants[] = {{NUMBER, {.number = stale}},   {SHAPE, {.shape = &sphere.base}},
                                 {NAME, {.name = "name"}},      {SCALE, {.scale = twice}},
                                 {SECRET, {.secret = &sphere}}, {NUMBER, {.number = lookalike}}};
    struct watch watch;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, variants, vtfix_array(&variant_type, LENGTH_OF(variants)));
    struct variant *copy = COPY_OF(&watch, variants);
    tap_ok(copy[0].as.number == stale && copy[5].as.number == lookalike,
           "an inactive pointer is neither read nor translated");
    tap_ok(weigh_on_device(registry, copy[1].as.shape, 0) == 9 &&
               watch_holds(&watch, copy[2].as.name, "name", 5) &&
               IS_FIXED(&watch, copy[3].as.scale, twice) && !copy[4].as.secret,
           "each active member is what its tag says");

    const uintptr_t device_sphere = copy[1].as.number;
    copy[0] = copy[1];
    copy[1].tag = NUMBER;
    copy[5] = copy[3];
    copy[3] = (struct variant){NUMBER, {.number = 12345}};
    watch_store(&watch);
    test_succeeds(vtfix_mirror_download(watch.mirror), "the device may change tags");
    tap_ok(variants[0].tag == SHAPE && variants[0].as.shape == &sphere.base &&
               variants[5].as.scale == twice,
           "what became a pointer is translated");
    tap_ok(variants[1].as.number == device_sphere && variants[3].as.number == 12345,
           "what became a number is not");
    tap_ok(variants[4].as.secret == &sphere, "a host-only member is untouched");

    variants[3] = (struct variant){SHAPE, {.shape = &sphere.base}};
    variants[0] = (struct variant){NUMBER, {.number = stale}};
    MUST(vtfix_mirror_update(watch.mirror));
    watch_fetch(&watch);
    tap_ok(copy[3].as.number == device_sphere && copy[0].as.number == stale, "so may the host");

    copy[0].tag = SHAPE;
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_POINTER,
               "root[0] -> variant|leaves", "a tag that makes a stale pointer live");
    tap_equal(variants[0].tag, NUMBER, "changes nothing");
    watch_free(&watch);
}

/* The table knows what `state` is, and the parent knows what its child's `extra` is. */
struct plugin {
    struct shape base;
    void *state;
    struct child {
        void *extra;
    } child;
    int extra_bytes;
};

static void describe_plugin(const void *object, vtfix_description *description)
{
    const struct plugin *plugin = object;
    if (plugin->base.ops == &first_bare_ops)
        VTFIX_YIELD(description, VTFIX_POINTER(struct plugin, state, triangle_type));
    if (plugin->base.ops == &second_bare_ops)
        VTFIX_YIELD(description, VTFIX_BYTES(struct plugin, state, VTFIX_CONSTANT(3)));
    if (plugin->extra_bytes)
        VTFIX_YIELD(description,
                    VTFIX_BYTES(struct plugin, child.extra, VTFIX_CONSTANT(plugin->extra_bytes)));
}

VTFIX_TYPE(plugin_type, struct plugin, VTFIX_DISPATCH(struct plugin, base.ops),
           VTFIX_CALLBACK(describe_plugin));

static void opaque_state(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 2};
    struct triangle triangle = {{&triangle_ops}, &sphere.base, 1};
    char state[] = "abc", extra[] = "extra";
    struct plugin plugins[] = {{{&first_bare_ops}, &triangle, {unreadable()}, 0},
                               {{&second_bare_ops}, state, {extra}, 5}};
    struct watch watch;
    watch_prepare(&watch, registry);
    watch_mirror(&watch, plugins, vtfix_array(&plugin_type, 2));
    const struct plugin *copy = COPY_OF(&watch, plugins);
    tap_ok(weigh_on_device(registry, copy[0].state, 1) == 10 &&
               watch_holds(&watch, copy[1].state, "abc", 3),
           "whose shape the table knows");
    tap_ok(watch_holds(&watch, copy[1].child.extra, "extra", 5), "whose shape the parent knows");
    MUST(vtfix_mirror_download(watch.mirror));
    tap_ok(sphere.value == 3 && plugins[0].state == &triangle && plugins[1].child.extra == extra,
           "download sees the same shapes");
    watch_free(&watch);
}

/* A ring buffer: only the cells from `first` on are live, and the others are stale. */
struct ring {
    struct variant label;
    unsigned first, count;
    struct shape *cells[4];
};

static void describe_ring(const void *object, vtfix_description *description)
{
    const struct ring *ring = object;
    for (unsigned i = 0; i < ring->count; i++) {
        vtfix_slot cell = VTFIX_POINTER(struct ring, cells[0], shape_type);
        cell.offset += (ring->first + i) % 4 * sizeof(void *);
        vtfix_describe_slot(description, &cell, 1);
    }
}

VTFIX_TYPE(ring_type, struct ring, VTFIX_EMBEDDED(struct ring, label, variant_type),
           VTFIX_CALLBACK(describe_ring));

static void stale_pointers(vtfix_registry *registry)
{
    struct sphere one = {{&sphere_ops}, 1}, two = {{&sphere_ops}, 2};
    struct ring ring = {
        {NAME, {.name = "ring"}}, 3, 2, {&two.base, unreadable(), unreadable(), &one.base}};
    struct watch watch;
    watch_one(&watch, registry, &ring, &ring_type);
    const struct ring *copy = COPY_OF(&watch, &ring);
    tap_ok(copy->cells[3] == watch_device(&watch, &one) &&
               copy->cells[0] == watch_device(&watch, &two) && copy->cells[1] == unreadable(),
           "slots in any order, and none but those");
    tap_ok(watch_holds(&watch, copy->label.as.name, "ring", 5), "an embedded object's callback");
    test_succeeds(vtfix_mirror_download(watch.mirror), "download passes over them");
    test_succeeds(vtfix_mirror_update(watch.mirror), "and so does update");
    watch_free(&watch);
}

enum mistake {
    OUTSIDE,
    TOO_MANY,
    NO_SLOT,
    TOO_LARGE,
    NO_KIND,
    TWO_MEMBERS,
    DECLARED_TOO
};

struct mistaken {
    enum mistake mistake;
    struct shape *shape;
    void *secret;
};

static void describe_mistaken(const void *object, vtfix_description *description)
{
    const enum mistake mistake = ((const struct mistaken *)object)->mistake;
    vtfix_slot slot = VTFIX_POINTER(struct mistaken, shape, shape_type);
    if (mistake == OUTSIDE)
        slot.offset = sizeof(struct mistaken);
    if (mistake == DECLARED_TOO)
        slot.offset = offsetof(struct mistaken, secret);
    if (mistake == TWO_MEMBERS)
        VTFIX_YIELD(description, VTFIX_STRING(struct mistaken, shape));
    if (mistake == TOO_LARGE)
        vtfix_describe_size(description, SIZE_MAX - 8);
    if (mistake == NO_KIND)
        slot.kind = (vtfix_slot_kind)0;
    vtfix_describe_slot(description, mistake == NO_SLOT ? NULL : &slot,
                        mistake == TOO_MANY ? SIZE_MAX / 8 + 2 : 1);
}

VTFIX_TYPE(mistaken_type, struct mistaken, VTFIX_CALLBACK(describe_mistaken),
           VTFIX_PLAIN(struct mistaken, shape), VTFIX_HOST_FIELD(struct mistaken, secret));

static void faulty_callbacks(vtfix_registry *registry)
{
    static const struct {
        vtfix_status status;
        const char *words, *name;
    } faults[] = {[OUTSIDE] = {VTFIX_ERROR_DECLARATION, "mistaken.shape|outside",
                               "a slot outside the object"},
                  [TOO_MANY] = {VTFIX_ERROR_DECLARATION, "mistaken", "a repeat that overflows"},
                  [NO_SLOT] = {VTFIX_ERROR_ARGUMENT, "mistaken", "a NULL slot"},
                  [TOO_LARGE] = {VTFIX_ERROR_SIZE, "mistaken", "a size that overflows"},
                  [NO_KIND] = {VTFIX_ERROR_DECLARATION, "mistaken|kind", "a slot of no kind"},
                  [TWO_MEMBERS] = {VTFIX_ERROR_DECLARATION,
                                   "mistaken|shape|overlaps|callback has named",
                                   "two slots in one place"},
                  [DECLARED_TOO] = {VTFIX_ERROR_DECLARATION, "mistaken|overlaps|type declares",
                                    "a slot over one of the type's"}};
    char *page = guarded_page_new();
    struct mistaken *last = (struct mistaken *)(page + PAGE_BYTES) - 1;
    for (size_t i = 0; i < LENGTH_OF(faults); i++) {
        last->mistake = (enum mistake)i;
        check_refused(registry, last, &mistaken_type, faults[i].status, faults[i].words,
                      faults[i].name);
    }
    guarded_page_free(page);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(flexible_arrays), TEST_CASE(varying_sizes),
                               TEST_CASE(tagged_unions),   TEST_CASE(opaque_state),
                               TEST_CASE(stale_pointers),  TEST_CASE(faulty_callbacks)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
