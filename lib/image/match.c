/* Finds the program's types, tables and functions for an image's. Names need not be unique, so a
 * type is found by what leads to it, where anything does: a root, a table or a pointer. */
#include <inttypes.h>

#include "lib/image/image.h"

/* One of the image's entries or types, and the program's best candidate for it so far. */
struct sought {
    const char *name;
    uint32_t index;
    uint32_t candidate;
    int likeness;
    bool is_tied;
};

typedef VT_VECTOR(struct sought) sought_vector;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct sought *)a)->name, ((const struct sought *)b)->name);
}

/* Gives those that have this name. */
static struct sought *seek(const sought_vector *all, const char *text, struct sought **end)
{
    char name[VT_NAME_SIZE];
    vt_escape_name(name, text);
    const struct sought key = {.name = name};
    struct sought *first = *end = bsearch(&key, all->items, all->count, sizeof key, compare_names);
    while (first && first != all->items && !compare_names(first - 1, &key))
        first--;
    while (first && *end != all->items + all->count && !compare_names(*end, &key))
        ++*end;
    return first;
}

static void offer_entry(const struct vt_tables *tables, const struct vt_entry *entries,
                        uint32_t index, struct sought *sought)
{
    const struct vt_image_entry *saved = &tables->entries.items[sought->index];
    const struct vt_entry *entry = &entries[index];
    if (saved->kind != entry->kind)
        return;
    int likeness = 1;
    if (!saved->type == !entry->type &&
        (!saved->type ||
         vt_has_name(tables, tables->types.items[saved->type - 1].name, entry->type->name)))
        likeness = saved->dispatch_offset == entry->dispatch_offset ? 3 : 2;
    if (likeness > sought->likeness)
        *sought = (struct sought){sought->name, sought->index, index, likeness, false};
    else if (likeness == sought->likeness)
        sought->is_tied |= entry->device != entries[sought->candidate].device;
}

static vtfix_status take_entry(struct vt_image *image, const struct vt_entry *entries,
                               const struct sought *sought)
{
    const struct vt_image_entry *saved = &image->tables.entries.items[sought->index];
    const char *module = vt_registry_module(image->registry)->name;
    const char *kind = saved->kind == VTFIX_ENTRY_TABLE ? "table" : "function";
    const struct vt_entry *entry = &entries[sought->candidate];
    if (!sought->likeness)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image needs %s %s, which module \"%s\" lacks", kind,
                       sought->name, module);
    if (sought->is_tied)
        return VT_FAIL(
            VTFIX_ERROR_DECLARATION,
            "module \"%s\" has two of %s %s, which an image cannot tell apart; rename one", module,
            kind, sought->name);
    if (image->saves)
        return VTFIX_OK;
    if (sought->likeness > 1 && saved->type)
        VT_TRY(vt_match_type(image, saved->type, entry->type));
    if (sought->likeness < 3)
        return VT_FAIL(VTFIX_ERROR_IMAGE,
                       "%s %s has changed since the image was saved: it stood for %s at offset "
                       "%" PRIu64 ", and stands for %s at offset %" PRIu64,
                       kind, sought->name,
                       saved->type ? vt_image_type_name(&image->tables, saved->type) : "no type",
                       saved->dispatch_offset, entry->type ? entry->type->name : "no type",
                       entry->dispatch_offset);
    image->codes.items[sought->index] = entry->device;
    return VTFIX_OK;
}

vtfix_status vt_match_entries(struct vt_image *image)
{
    const struct vt_tables *tables = &image->tables;
    const vtfix_module *module = vt_registry_module(image->registry);
    const struct vt_entry *entries = vt_host_job(image->registry, VTFIX_DEVICE).entries;
    sought_vector all = {0};
    VT_TRY(VT_RESERVE(&all, tables->entries.count));
    for (uint32_t i = 0; i < tables->entries.count; i++)
        all.items[all.count++] = (struct sought){
            .name = vt_image_name(tables, tables->entries.items[i].name), .index = i};
    qsort(all.items, all.count, sizeof *all.items, compare_names);
    for (uint32_t i = 0; i < module->entry_count; i++)
        for (struct sought *end, *sought = seek(&all, module->entries[i].name, &end); sought != end;
             sought++)
            offer_entry(tables, entries, i, sought);
    vtfix_status status = VTFIX_OK;
    for (size_t i = 0; i < all.count && !status; i++)
        status = take_entry(image, entries, &all.items[i]);
    VT_RELEASE(&all);
    return status;
}

/* Types are compiled on first sight, so those that this one points to may be new. One that is
 * declared wrongly is no concern of this call. */
static vtfix_status compile_targets(const struct vt_image *image, const struct vt_type *type)
{
    for (size_t i = 0; i < type->slot_count; i++) {
        struct vt_type *target = NULL;
        if (vt_target_of(image, &vt_slots(type)[i], &target) == VTFIX_ERROR_MEMORY)
            return VTFIX_ERROR_MEMORY;
    }
    return VTFIX_OK;
}

static vtfix_status match_sought(struct vt_image *image, sought_vector *all)
{
    for (uint32_t i = 0; i < image->locals.count; i++)
        if (!image->locals.items[i])
            VT_TRY(VT_PUSH(all, ((struct sought){.name = vt_image_type_name(&image->tables, i + 1),
                                                 .index = i})));
    if (!all->count)
        return VTFIX_OK;
    qsort(all->items, all->count, sizeof *all->items, compare_names);
    for (uint32_t id = 1; id <= image->types->count; id++) {
        const struct vt_type *type = vt_type_by_id(image->types, id);
        VT_TRY(compile_targets(image, type));
        for (struct sought *end, *sought = seek(all, type->name, &end); sought != end; sought++) {
            const uint64_t size = image->tables.types.items[sought->index].size;
            /* In C++ a class has an abstract type too, of the same name. */
            const int likeness = size == type->size ? 2 : size && type->size;
            if (likeness > sought->likeness)
                *sought = (struct sought){sought->name, sought->index, id, likeness, false};
        }
    }
    for (const struct sought *sought = all->items; sought != all->items + all->count; sought++)
        if (sought->likeness && !image->locals.items[sought->index])
            VT_TRY(vt_match_type(image, sought->index + 1,
                                 vt_type_by_id(image->types, sought->candidate)));
    return VTFIX_OK;
}

vtfix_status vt_match_by_name(struct vt_image *image)
{
    sought_vector all = {0};
    const vtfix_status status = match_sought(image, &all);
    VT_RELEASE(&all);
    return status;
}

static vtfix_status check_known(const struct vt_image *image, uint32_t number)
{
    if (!number)
        return VTFIX_OK;
    if (image->locals.items[number - 1])
        return vt_check_described(image->locals.items[number - 1]);
    return VT_FAIL(VTFIX_ERROR_IMAGE,
                   "the image holds type %s, to which neither module \"%s\" nor the type of a root "
                   "leads; pass it as one more root",
                   vt_image_type_name(&image->tables, number),
                   vt_registry_module(image->registry)->name);
}

vtfix_status vt_check_matched(const struct vt_image *image)
{
    for (size_t i = 0; i < image->tables.runs.count; i++)
        VT_TRY(check_known(image, image->tables.runs.items[i].type));
    for (size_t i = 0; i < image->tables.roots.count; i++)
        VT_TRY(check_known(image, image->tables.roots.items[i].type));
    return VTFIX_OK;
}
