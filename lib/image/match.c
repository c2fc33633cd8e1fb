/* Finds the program's types, tables and functions for an image's. Names need not be unique, so a
 * type is found by what leads to it, where anything does: a root, a table or a pointer. */
#include <inttypes.h>

#include "lib/image/image.h"

#define FAIL_CHANGED(name, format, ...)                                                            \
    VT_FAIL(VTFIX_ERROR_IMAGE, "type %s has changed since the image was saved: " format, name,     \
            __VA_ARGS__)

static bool has_name(const struct vt_tables *tables, uint32_t name, const char *text)
{
    char escaped[VT_NAME_SIZE];
    vt_escape_name(escaped, text);
    return strcmp(vt_image_name(tables, name), escaped) == 0;
}

/* 1.1 gave a suffix to the name of a struct whose pointers it found with no declaration. */
static bool is_type_named(const struct vt_tables *tables, uint32_t number, const char *text)
{
    char escaped[VT_NAME_SIZE];
    vt_escape_name(escaped, text);
    const char *saved = vt_image_type_name(tables, number);
    const size_t length = strlen(escaped);
    return strncmp(saved, escaped, length) == 0 &&
           (!saved[length] || strcmp(saved + length, " (undeclared)") == 0);
}

/* It could not name those pointers either, and saved them as borrowed, under their struct's name.
 * And a pointer that was followed has all that a borrowed one needs. */
static bool serves_as_borrowed(const struct vt_tables *tables, const struct vt_image_slot *saved,
                               const struct vt_image_slot *own, const char *text)
{
    char name[VT_NAME_SIZE];
    vt_escape_name(name, text);
    const char *saved_name = vt_image_name(tables, saved->name);
    const size_t length = strlen(saved_name);
    return own->borrowed && !own->element_size && saved->kind == VTFIX_SLOT_POINTER &&
           saved->offset == own->offset && saved->size == own->size &&
           strncmp(saved_name, name, length) == 0 &&
           (!name[length] || (saved->borrowed && name[length] == '.'));
}

static vtfix_status pair(struct vt_image *image, uint32_t number, const struct vt_type *type)
{
    const struct vt_type **first = &image->paired.items[number - 1];
    if (*first == type)
        return VTFIX_OK;
    for (size_t i = 0; *first && i < image->pairings.count; i++)
        if (image->pairings.items[i].number == number && image->pairings.items[i].type == type)
            return VTFIX_OK;
    VT_TRY(VT_PUSH(&image->pairings, ((struct vt_pairing){number, type})));
    *first = *first ? *first : type;
    return VTFIX_OK;
}

/* A slot in words; NULL is none. */
static void put_in_words(char text[VT_MESSAGE_SIZE], const struct vt_image_slot *slot,
                         const char *name, const char *target)
{
    static const char *const kinds[] = {[VTFIX_SLOT_DISPATCH] = "dispatch pointer",
                                        [VTFIX_SLOT_FUNCTION] = "function pointer",
                                        [VTFIX_SLOT_POINTER] = "pointer",
                                        [VTFIX_SLOT_HOST_FIELD] = "host-only field",
                                        [VTFIX_SLOT_PLAIN] = "plain field"};
    static const char *const lengths[] = {"one",
                                          "a constant length of",
                                          "an unsigned length at",
                                          "a signed length at",
                                          "an end pointer at",
                                          "a computed length",
                                          "a string"};
    const size_t size = VT_MESSAGE_SIZE;
    *text = '\0';
    if (!slot) {
        vt_append(text, size, "nothing");
        return;
    }
    vt_append(text, size, "%s%s %s (%" PRIu64 " bytes at offset %" PRIu64,
              slot->borrowed ? "borrowed " : "", kinds[slot->kind], name, slot->size, slot->offset);
    if (slot->kind == VTFIX_SLOT_POINTER)
        vt_append(text, size, ", to %s of size %" PRIu64 ", %s", target, slot->element_size,
                  lengths[slot->length_kind]);
    if (slot->length_kind >= VTFIX_LENGTH_CONSTANT && slot->length_kind <= VTFIX_LENGTH_END)
        vt_append(text, size, " %" PRIu64, slot->length);
    if (slot->length_width)
        vt_append(text, size, " of %d bytes", slot->length_width);
    if (slot->inset)
        vt_append(text, size, ", inset %" PRIu64, slot->inset);
    vt_append(text, size, ")");
}

/* Either may be NULL. */
static vtfix_status compare_slots(struct vt_image *image, const struct vt_type *type,
                                  struct vt_image_slot *saved, const struct vt_slot *slot)
{
    const struct vt_tables *tables = &image->tables;
    struct vt_image_slot record = {0};
    struct vt_type *target = NULL;
    char name[VT_NAME_SIZE] = "";
    if (slot) {
        record = vt_record_of(slot);
        VT_TRY(vt_target_of(image, slot, &target));
        if (!type->list)
            vt_name_in_type(name, sizeof name, type->declared, slot->offset);
    }
    if (saved && slot && !vt_compare_records(saved, &record) &&
        has_name(tables, saved->name, name) && !target == !saved->target &&
        (!target || is_type_named(tables, saved->target, target->name))) {
        saved->expected = slot->expected;
        return target ? pair(image, saved->target, target) : VTFIX_OK;
    }
    if (saved && slot && serves_as_borrowed(tables, saved, &record, name))
        return VTFIX_OK;
    char was[VT_MESSAGE_SIZE];
    char is[VT_MESSAGE_SIZE];
    put_in_words(was, saved, saved ? vt_image_name(tables, saved->name) : "",
                 vt_image_type_name(tables, saved ? saved->target : 0));
    put_in_words(is, slot ? &record : NULL, name, target ? target->name : "data");
    return FAIL_CHANGED(type->name, "where the image has %s, the program has %s", was, is);
}

static bool is_plain_at(const struct vt_type *type, uint64_t offset)
{
    const struct vt_slot *slot = vt_slot_in(type, offset, 1);
    return slot && slot->kind == VTFIX_SLOT_PLAIN;
}

/* Declaring a field plain changes no layout, so one side alone may do that. Where 1.1 took the
 * device's address in a borrowed pointer, a program now says plain. */
static vtfix_status compare_types(struct vt_image *image, struct vt_pairing pairing)
{
    const struct vt_tables *tables = &image->tables;
    const struct vt_image_type *record = &tables->types.items[pairing.number - 1];
    const struct vt_type *type = pairing.type;
    if (!is_type_named(tables, pairing.number, type->name))
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image has type %s where the program has type %s",
                       vt_image_name(tables, record->name), type->name);
    if (record->size != type->size || record->alignment != type->alignment)
        return FAIL_CHANGED(type->name,
                            "its size and alignment were %" PRIu64 " and %" PRIu64
                            ", and are %" PRIu64 " and %" PRIu64,
                            record->size, record->alignment, type->size, type->alignment);
    struct vt_image_slot *saved = tables->slots.items + record->first_slot;
    const struct vt_image_slot *const saved_end = saved + record->slot_count;
    const struct vt_slot *slot = vt_slots(type);
    const struct vt_slot *const end = slot + type->slot_count;
    while (saved != saved_end || slot != end) {
        const uint64_t was = saved != saved_end ? saved->offset : UINT64_MAX;
        const uint64_t is = slot != end ? slot->offset : UINT64_MAX;
        if (slot != end && (slot->describe || (slot->kind == VTFIX_SLOT_PLAIN && is < was)))
            slot++;
        else if (saved != saved_end &&
                 (saved->borrowed ? is_plain_at(type, was)
                                  : was < is && saved->kind == VTFIX_SLOT_PLAIN))
            saved++;
        else
            VT_TRY(compare_slots(image, type, saved != saved_end ? saved++ : NULL,
                                 slot != end ? slot++ : NULL));
    }
    if (!(record->flags & VT_IMAGE_CALLBACKS) != !(type->flags & VT_TYPE_CALLBACKS))
        return FAIL_CHANGED(type->name, "it has %s a callback",
                            type->flags & VT_TYPE_CALLBACKS ? "gained" : "lost");
    const uint32_t digest = type->list ? 0 : vt_digest(type->declared);
    if (digest && record->digest && digest != record->digest)
        return FAIL_CHANGED(type->name, "%s",
                            "a plain member, or one of theirs, has another name, type or place");

    return VTFIX_OK;
}

vtfix_status vt_match_type(struct vt_image *image, uint32_t number, const struct vt_type *type)
{
    VT_TRY(pair(image, number, type));
    for (; image->matched < image->pairings.count; image->matched++) {
        const struct vt_pairing pairing = image->pairings.items[image->matched];
        VT_TRY(compare_types(image, pairing));
        image->tables.types.items[pairing.number - 1].flags &= ~(uint32_t)VT_IMAGE_UNMATCHED;
        if (!image->locals.items[pairing.number - 1])
            image->locals.items[pairing.number - 1] = pairing.type;
    }
    return VTFIX_OK;
}

/* ---- By name ---- */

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
         has_name(tables, tables->types.items[saved->type - 1].name, entry->type->name)))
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
    const char *module = vt_registry_module(vt_holdings(image->mirror)->registry)->name;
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
    const vtfix_module *module = vt_registry_module(vt_holdings(image->mirror)->registry);
    const struct vt_entry *entries =
        vt_host_job(vt_holdings(image->mirror)->registry, VTFIX_DEVICE).entries;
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
    const struct vt_types *types = vt_registry_types(vt_holdings(image->mirror)->registry);
    for (uint32_t i = 0; i < image->locals.count; i++)
        if (!image->locals.items[i])
            VT_TRY(VT_PUSH(all, ((struct sought){.name = vt_image_type_name(&image->tables, i + 1),
                                                 .index = i})));
    if (!all->count)
        return VTFIX_OK;
    qsort(all->items, all->count, sizeof *all->items, compare_names);
    for (uint32_t id = 1; id <= types->count; id++) {
        const struct vt_type *type = vt_type_by_id(types, id);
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
            VT_TRY(
                vt_match_type(image, sought->index + 1, vt_type_by_id(types, sought->candidate)));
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
                   vt_registry_module(vt_holdings(image->mirror)->registry)->name);
}

vtfix_status vt_check_matched(const struct vt_image *image)
{
    for (size_t i = 0; i < image->tables.runs.count; i++)
        VT_TRY(check_known(image, image->tables.runs.items[i].type));
    for (size_t i = 0; i < image->tables.roots.count; i++)
        VT_TRY(check_known(image, image->tables.roots.items[i].type));
    return VTFIX_OK;
}
