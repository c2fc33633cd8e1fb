/* Types and modules that contradict themselves are refused, by name. */
#include "t/support/sample_objects.h"
#include "t/support/synthetic.h"

#include <stdlib.h>

#define WORD sizeof(void *)
#define SLOT(slot_kind, slot_offset, slot_size, ...)                                               \
    {                                                                                              \
        .struct_size = sizeof(vtfix_slot), .name = "culprit", .kind = VTFIX_SLOT_##slot_kind,      \
        .offset = (slot_offset), .size = (slot_size), __VA_ARGS__                                  \
    }
#define POINTER(...) SLOT(POINTER, 8, 8, __VA_ARGS__)

static void open_fails(const vtfix_registry *like, const synthetic *made, vtfix_status status,
                       const char *words, const char *name)
{
    vtfix_registry *registry = NULL;
    test_fails(synthetic_open(&registry, made, like), status, words, "a module with %s", name);
    vtfix_close(registry);
}

/* `type` is refused both in a module and when a call first brings it. */
static void type_fails(vtfix_registry *registry, const vtfix_type *type, vtfix_status status,
                       const char *words, const char *name)
{
    synthetic *made = synthetic_new(2, 64, 0);
    made->entries[1].type = type;
    open_fails(registry, made, status, words, name);
    synthetic_free(made);

    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, 64);
    for (int twice = 0; twice < 2; twice++)
        test_fails(vtfix_fix(registry, device, vtfix_one(type)), status, words, "a call with %s",
                   name);
    MUST(vtfix_free(registry, device));
}

static void bad_slots(vtfix_registry *registry)
{
    static const struct {
        const char *name;
        vtfix_slot slot;
        const char *words;
    } faults[] = {
        {"a slot past its type", SLOT(FUNCTION, 64, 8, ), "outside"},
        {"a slot that ends past its type", SLOT(HOST_FIELD, 60, 5, ), "outside"},
        {"a slot whose end overflows", SLOT(HOST_FIELD, 8, SIZE_MAX - 3, ), "outside"},
        {"a slot whose offset overflows", SLOT(FUNCTION, SIZE_MAX - 7, 8, ), "outside"},
        {"two slots in one place", SLOT(FUNCTION, 0, 8, ), "overlap|table"},
        {"slots that share a byte", SLOT(HOST_FIELD, 7, 4, ), "overlap|table"},
        {"an embedded object over a slot", SLOT(EMBEDDED, 0, 24, .type = &bird_type), "overlap"},
        {"a misaligned slot", SLOT(FUNCTION, 12, 8, ), "align"},
        {"half a pointer", SLOT(FUNCTION, 8, 4, ), "whole pointers"},
        {"an embedded object of no type", SLOT(EMBEDDED, 8, 24, ), "type"},

        {"part of an embedded object", SLOT(EMBEDDED, 8, 32, .type = &bird_type), "bird"},
        {"a misaligned embedded object", SLOT(EMBEDDED, 12, 24, .type = &bird_type), "align"},
        {"a callback with no function", SLOT(CALLBACK, 0, 0, ), "NULL"},
        {"a pointer to elements of no size",
         POINTER(.length = {.kind = VTFIX_LENGTH_CONSTANT, .value = 2}), "size"},
        {"an unknown pointer flag", POINTER(.flags = 1024, .element_size = 1), "flag"},
        {"an unknown kind of length", POINTER(.element_size = 1, .length = {.kind = 99}), "length"},
        {"a length outside its type",
         POINTER(.element_size = 1,
                 .length = {.kind = VTFIX_LENGTH_UNSIGNED, .width = 8, .value = 60}),
         "length"},
        {"a length of 16 bytes",
         POINTER(.element_size = 1,
                 .length = {.kind = VTFIX_LENGTH_SIGNED, .width = 16, .value = 16}),
         "length"},
        {"an end outside its type",
         POINTER(.element_size = 1, .length = {.kind = VTFIX_LENGTH_END, .value = 64}),
         "end pointer"},
        {"a computed length with no function",
         POINTER(.element_size = 1, .length = {.kind = VTFIX_LENGTH_COMPUTED}), "NULL"},
        {"an array of abstract objects",
         POINTER(.type = &animal_type, .length = {.kind = VTFIX_LENGTH_CONSTANT, .value = 2}),
         "abstract"},
        {"a slot of no bytes", SLOT(FUNCTION, 8, 0, ), "size is 0"},
        {"a borrowed array",
         POINTER(.flags = VTFIX_POINTER_BORROWED,
                 .length = {.kind = VTFIX_LENGTH_CONSTANT, .value = 2}),
         "borrowed"},
        {"an inset past its target", POINTER(.type = &bird_type, .inset = 32), "inset"},
        {"a string of birds", POINTER(.type = &bird_type, .length = {.kind = VTFIX_LENGTH_STRING}),
         "string"},
        {"an end that is its own pointer",
         POINTER(.element_size = 1, .length = {.kind = VTFIX_LENGTH_END, .value = 8}), "overlap"},
        {"an unknown kind of slot",
         {.struct_size = sizeof(vtfix_slot), .name = "culprit", .kind = 99, .offset = 8, .size = 8},
         "kind"},
    };
    /* A type must stay in place while a registry that has seen it is open. */
    static vtfix_slot slots[LENGTH_OF(faults)][2];
    static vtfix_type types[LENGTH_OF(faults)];
    for (size_t i = 0; i < LENGTH_OF(faults); i++) {
        char words[64];
        snprintf(words, sizeof words, "suspect|culprit|%s", faults[i].words);
        slots[i][0] = synthetic_slot("table", VTFIX_SLOT_DISPATCH, 0, WORD);
        slots[i][1] = faults[i].slot;
        types[i] = synthetic_type("suspect", 64, slots[i], 2);
        type_fails(registry, &types[i], VTFIX_ERROR_DECLARATION, words, faults[i].name);
    }
}

static void bad_types(vtfix_registry *registry)
{
    static const vtfix_slot slots[] = {SLOT(DISPATCH, 0, 8, ), SLOT(FUNCTION, 8, 8, )};
    static const vtfix_slot newer = {.struct_size = sizeof newer + 8, .name = "culprit"};
    static vtfix_type nested;
    static const vtfix_slot itself = SLOT(EMBEDDED, 0, 64, .type = &nested);
    static const struct {
        const char *name;
        vtfix_type type;
        const char *words;
    } faults[] = {
        {"no alignment",
         {sizeof(vtfix_type), "suspect", 64, 0, slots, 1, 0, NULL},
         "suspect|align"},
        {"an alignment of 24",
         {sizeof(vtfix_type), "suspect", 48, 24, slots, 1, 0, NULL},
         "align|24"},
        {"a packed type",
         {sizeof(vtfix_type), "suspect", 17, 1, slots, 1, 0, NULL},
         "suspect|align"},
        {"a ragged size", {sizeof(vtfix_type), "suspect", 20, 8, slots, 1, 0, NULL}, "suspect|20"},
        {"no slots where it counts one",
         {sizeof(vtfix_type), "suspect", 8, 8, NULL, 1, 0, NULL},
         "NULL"},
        {"a type of no name", {sizeof(vtfix_type), NULL, 8, 8, slots, 1, 0, NULL}, "name"},
        {"an unknown type flag", {sizeof(vtfix_type), "suspect", 8, 8, slots, 1, 64, NULL}, "flag"},
        {"an abstract type of two slots",
         {sizeof(vtfix_type), "suspect", 0, 8, slots, 2, 0, NULL},
         "suspect|abstract"},
        {"an abstract type of no slot",
         {sizeof(vtfix_type), "suspect", 0, 8, NULL, 0, 0, NULL},
         "suspect|abstract"},
    };
    for (size_t i = 0; i < LENGTH_OF(faults); i++)
        type_fails(registry, &faults[i].type, VTFIX_ERROR_DECLARATION, faults[i].words,
                   faults[i].name);

    nested = synthetic_type("suspect", 64, &itself, 1);
    type_fails(registry, &nested, VTFIX_ERROR_DECLARATION, "suspect|itself",
               "a type that embeds itself");
    static const vtfix_type unsized = {0, "suspect", 8, 8, slots, 1, 0, NULL};
    type_fails(registry, &unsized, VTFIX_ERROR_ARGUMENT, "vtfix_type|struct_size",
               "a type of no struct_size");
    static const vtfix_type ahead = {sizeof(vtfix_type), "suspect", 8, 8, &newer, 1, 0, NULL};
    type_fails(registry, &ahead, VTFIX_ERROR_ARGUMENT, "vtfix_slot|struct_size",
               "a slot of a later version");
}

static void past_the_limits(vtfix_registry *registry)
{
    static const vtfix_slot flock =
        SLOT(EMBEDDED, 0, sizeof(struct bird) << 32, .type = &bird_type);
    static const vtfix_type crowded = {
        sizeof crowded, "suspect", sizeof(struct bird) << 32, 8, &flock, 1, 0, NULL};
    static const vtfix_type vast = {sizeof vast, "suspect", (size_t)1 << 40, 8, NULL, 0, 0, NULL};
    if (!test_is_light())
        type_fails(registry, &crowded, VTFIX_ERROR_SIZE, "suspect|limit|slots",
                   "four billion slots");
    type_fails(registry, &vast, VTFIX_ERROR_SIZE, "suspect|limit|TiB", "a type of 1 TiB");
}

/* Opens a module of three sound entries, after `edit` has spoiled `made`. */
#define SPOILED(edit, status, words)                                                               \
    do {                                                                                           \
        synthetic *made = synthetic_new(3, 32, 8);                                                 \
        vtfix_entry *entry = &made->entries[2];                                                    \
        made->entries[0].name = "first_ops";                                                       \
        entry->name = "culprit_ops";                                                               \
        (edit);                                                                                    \
        open_fails(registry, made, VTFIX_ERROR_##status, words, #edit);                            \
        synthetic_free(made);                                                                      \
    } while (0)

static void bad_modules(vtfix_registry *registry)
{
    SPOILED(entry->host = made->entries[0].host, DECLARATION, "first_ops|culprit_ops|0x11");
    SPOILED(entry->twin = made->entries[0].twin, DECLARATION, "first_ops|culprit_ops|0x22");
    SPOILED(entry->twin = made->entries[0].host, DECLARATION, "first_ops|culprit_ops|0x11");
    SPOILED(entry->twin = NULL, DECLARATION, "culprit_ops|address");
    SPOILED(entry->kind = 7, DECLARATION, "entry 2|neither");
    SPOILED(entry->name = NULL, DECLARATION, "name");
    SPOILED(entry->type = &made->abstract, DECLARATION, "culprit_ops|abstract");
    SPOILED(entry->type = &whistle_type, DECLARATION, "culprit_ops|whistle|dispatch");
    SPOILED(entry->dispatch_offset = 16, DECLARATION, "culprit_ops|dispatch");
    SPOILED(entry->kind = VTFIX_ENTRY_FUNCTION, DECLARATION, "entry 2|function|type");
    SPOILED(entry->struct_size = 0, ARGUMENT, "vtfix_entry|struct_size");
    SPOILED(made->module.struct_size++, ARGUMENT, "vtfix_module|struct_size");
    SPOILED(made->module.entries = NULL, DECLARATION, "synthetic|entries");
    SPOILED(made->module.entry_count = SIZE_MAX, SIZE, "synthetic|limit");
    SPOILED(made->module.name = NULL, DECLARATION, "name");
}

static void bad_options(vtfix_registry *registry)
{
    const vtfix_backend backend = vtfix_registry_backend(registry);
    const struct {
        vtfix_options options;
        const char *words;
    } faults[] = {
        {{0, backend, 0}, "vtfix_options|struct_size"},
        {{sizeof(vtfix_options), (vtfix_backend)3, 0}, "back"},
        {{sizeof(vtfix_options), backend, VTFIX_MAX_THREADS + 1}, "threads|25|24"},
    };
    for (size_t i = 0; i < LENGTH_OF(faults); i++) {
        vtfix_registry *opened = registry;
        test_fails(vtfix_open(&opened, sample_module(), &faults[i].options), VTFIX_ERROR_ARGUMENT,
                   faults[i].words, "options with bad %s", faults[i].words);
        tap_ok(!opened, "give no registry");
    }
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(bad_slots), TEST_CASE(bad_types),
                                      TEST_CASE(past_the_limits), TEST_CASE(bad_modules),
                                      TEST_CASE(bad_options)};
    sample_test(cases, LENGTH_OF(cases));
    return tap_done();
}
