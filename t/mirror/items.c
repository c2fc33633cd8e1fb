#include "t/mirror/items.h"

atomic_size_t blob_descriptions;

static void describe_blob(const void *object, vtfix_description *description)
{
    const struct blob *blob = object;
    blob_descriptions++;
    vtfix_describe_size(description, sizeof *blob + blob->count * sizeof blob->records[0]);
    VTFIX_YIELD_EACH(description, blob->count,
                     VTFIX_EMBEDDED(struct blob, records[0], record_type));
}

static void describe_choice(const void *object, vtfix_description *description)
{
    const struct choice *choice = object;
    if (choice->tag == 0)
        VTFIX_YIELD(description, VTFIX_EMBEDDED(struct choice, as.record, record_type));
    if (choice->tag == 1)
        VTFIX_YIELD(description, VTFIX_DATA(struct choice, as.view.data,
                                            VTFIX_COUNT(struct choice, as.view.count)));
}

/* clang-format off */
#define OWNED(field, more_flags, target, element, ...) \
    {sizeof(vtfix_slot), #field, VTFIX_SLOT_POINTER, VTFIX_POINTER_UNIQUE | (more_flags), \
     offsetof(struct branch, field), sizeof(void *), target, element, 0, __VA_ARGS__, NULL, {0}}

#define BRANCH_SLOTS \
    VTFIX_DISPATCH(struct branch, table), VTFIX_POINTER(struct branch, links, item_type), \
    OWNED(list, VTFIX_POINTER_LIST, &item_type, 0, VTFIX_UNTIL(struct branch, list_end)), \
    OWNED(numbers, 0, NULL, sizeof(int64_t), VTFIX_UNTIL(struct branch, numbers_end)), \
    OWNED(records, 0, &record_type, 0, VTFIX_UNTIL(struct branch, records_end)), \
    OWNED(owned, 0, &leaf_type, 0, {.kind = VTFIX_LENGTH_ONE})
/* clang-format on */

VTFIX_TABLE(int, branch_table, 1);
VTFIX_TABLE(int, plain_branch_table, 2);
VTFIX_TABLE(int, leaf_table, 3);
VTFIX_TABLE(int, blob_table, 4);
VTFIX_TABLE(int, choice_table, 5);

VTFIX_ABSTRACT_TYPE(item_type, struct leaf, table);
VTFIX_TYPE(record_type, struct record, VTFIX_POINTER(struct record, link, item_type));
VTFIX_TYPE(leaf_type, struct leaf, VTFIX_DISPATCH(struct leaf, table),
           VTFIX_HOST_FIELD(struct leaf, note),
           VTFIX_DATA(struct leaf, view, VTFIX_COUNT(struct leaf, count)),
           VTFIX_POINTER(struct leaf, link, item_type));
/* NOLINTBEGIN(bugprone-sizeof-expression) */
VTFIX_TYPE(branch_type, struct branch, BRANCH_SLOTS, VTFIX_BORROWED(struct branch, cursor));
VTFIX_TYPE(plain_branch_type, struct branch, BRANCH_SLOTS);
VTFIX_TYPE(choice_type, struct choice, VTFIX_DISPATCH(struct choice, table),
           VTFIX_CALLBACK(describe_choice), VTFIX_POINTER(struct choice, member, record_type),
           VTFIX_PLAIN(struct choice, handle));
/* NOLINTEND(bugprone-sizeof-expression) */
VTFIX_TYPE(blob_type, struct blob, VTFIX_DISPATCH(struct blob, table),
           VTFIX_CALLBACK(describe_blob));

VTFIX_MODULE(items, VTFIX_TABLE_FOR(branch_table, branch_type),
             VTFIX_TABLE_FOR(plain_branch_table, plain_branch_type),
             VTFIX_TABLE_FOR(leaf_table, leaf_type), VTFIX_TABLE_FOR(blob_table, blob_type),
             VTFIX_TABLE_FOR(choice_table, choice_type));

const vtfix_module *items_module(void)
{
    static vtfix_module module;
    if (!module.entries) {
        module = items;
        module.initialize = synthetic_initialize;
    }
    return &module;
}

vtfix_mirror *mirror_item(vtfix_registry *registry, const void *root,
                          const vtfix_mirror_options *options)
{
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, root, vtfix_one(&item_type), options));
    return mirror;
}

char *device_of(const vtfix_mirror *mirror, const void *host)
{
    char *device = vtfix_mirror_device_address(mirror, host);
    if (!device)
        tap_bail("%p is not mirrored", host);
    return device;
}

uintptr_t peek(vtfix_registry *registry, const vtfix_mirror *mirror, const void *host)
{
    uintptr_t word = 0;
    MUST(vtfix_copy(registry, &word, device_of(mirror, host), sizeof word));
    return word;
}

void poke(vtfix_registry *registry, const vtfix_mirror *mirror, const void *host, uintptr_t word)
{
    MUST(vtfix_copy(registry, device_of(mirror, host), &word, sizeof word));
}

static void *allocate(void *context, size_t bytes, size_t alignment)
{
    struct meter *meter = context;
    (void)alignment;
    meter->calls++;
    if (meter->is_full)
        return NULL;
    meter->bytes += bytes;
    if (meter->bytes > meter->peak_bytes)
        meter->peak_bytes = meter->bytes;
    return test_alloc(meter->registry, VTFIX_MEMORY_DEVICE, bytes);
}

static void deallocate(void *context, void *memory, size_t bytes)
{
    struct meter *meter = context;
    meter->bytes -= bytes;
    MUST(vtfix_free(meter->registry, memory));
}

vtfix_mirror_options metered_options(struct meter *meter)
{
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.allocate = allocate;
    options.deallocate = deallocate;
    options.context = meter;
    return options;
}
