#include "lib/type/type.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/type/flatten.h"

struct compilation {
    struct vt_flattening flattening;
    struct vt_types *types;
    unsigned depth;
};

static vtfix_status find_or_compile(struct vt_types *types, const vtfix_type *type, bool list,
                                    unsigned depth, struct vt_type **compiled);

static int order(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int compare_keys(const void *a, const void *b)
{
    return order(((const struct vt_type *)a)->key, ((const struct vt_type *)b)->key);
}

static int compare_tables(const void *left, const void *right)
{
    const vtfix_entry *a = *(const vtfix_entry *const *)left;
    const vtfix_entry *b = *(const vtfix_entry *const *)right;
    return a->type != b->type ? order((uintptr_t)a->type, (uintptr_t)b->type)
                              : order((uintptr_t)a, (uintptr_t)b);
}

void vt_name_slot(char *text, size_t size, const struct vt_type *compiled, size_t offset)
{
    vt_append(text, size, "%s", compiled->name);
    if (!compiled->list)
        vt_name_in_type(text, size, compiled->declared, offset, NULL);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than VT_MAX_NESTING */
static const vtfix_type *find_undescribed(const vtfix_type *type)
{
    const vtfix_type *found = type->flags & VTFIX_TYPE_UNDESCRIBED_ ? type : NULL;
    for (size_t i = 0; !found && i < type->slot_count; i++)
        if (type->slots[i].kind == VTFIX_SLOT_EMBEDDED)
            found = find_undescribed(type->slots[i].type);
    return found;
}

vtfix_status vt_fail_undescribed(const struct vt_type *compiled)
{
    const vtfix_type *culprit = find_undescribed(compiled->declared);
    const char *name = culprit ? culprit->name : compiled->name;
    const bool has_comma = strchr(name, ',');
    return VT_FAIL(VTFIX_ERROR_DECLARATION,
                   "class %s may hold an address, and its members are unknown; put vtfix-cc before "
                   "the compiler of the file with VTFIX_CLASSES, or write VTFIX_MEMBERS(%s%s%s); "
                   "and add to that each member that holds an address",
                   name, has_comma ? "(" : "", name, has_comma ? ")" : "");
}

static size_t first_table(const struct vt_types *types, const vtfix_type *type)
{
    size_t low = 0;
    for (size_t high = types->tables.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)types->tables.items[middle]->type < (uintptr_t)type)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A dispatch pointer that has tables for this very type accepts no other type's. */
static vtfix_status claim_tables(const struct vt_types *types, struct vt_type *compiled,
                                 uint32_t id)
{
    for (size_t i = first_table(types, compiled->declared);
         i < types->tables.count && types->tables.items[i]->type == compiled->declared; i++) {
        const vtfix_entry *table = types->tables.items[i];
        const size_t offset = vt_table_offset(table, compiled);
        struct vt_slot *slot = (struct vt_slot *)vt_slot_in(compiled, offset, 1);
        if (!compiled->declared->size)
            return VT_FAIL(VTFIX_ERROR_DECLARATION,
                           "table %s stands for %s, which is abstract; name a type with a size",
                           table->name, compiled->name);
        if (!slot || slot->kind != VTFIX_SLOT_DISPATCH || slot->offset != offset)
            return VT_FAIL(VTFIX_ERROR_DECLARATION,
                           "table %s stands for %s, which has no dispatch pointer to hold it; "
                           "declare one with VTFIX_DISPATCH",
                           table->name, compiled->name);
        const vtfix_entry *entries = types->module->entries;
        if (slot->expected != id)
            slot->only_entry = (uint32_t)(table - entries);
        else if (slot->only_entry != VT_NO_ENTRY && entries[slot->only_entry].twin != table->twin)
            slot->only_entry = VT_NO_ENTRY;
        slot->expected = id;
    }
    return VTFIX_OK;
}

static vtfix_status set_flags(struct vt_type *compiled)
{
    const vtfix_type *type = compiled->declared;
    if (!compiled->list && (type->flags & VTFIX_TYPE_NO_DOWNLOAD))
        compiled->flags |= VT_TYPE_NO_DOWNLOAD;
    if (!compiled->list && (type->flags & VTFIX_TYPE_GUARDED))
        compiled->flags |= VT_TYPE_GUARDED;
    if (!compiled->list && (type->flags & VTFIX_TYPE_UNDESCRIBED_))
        compiled->flags |= VT_TYPE_UNDESCRIBED;
    compiled->is_data = !(compiled->flags & VT_TYPE_GUARDED);
    uint64_t taken = 0;
    for (size_t i = 0; i < compiled->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(compiled)[i];
        if (vt_overlaps_earlier(slot, &taken))
            compiled->flags |= VT_TYPE_ALTERNATIVES;
        compiled->is_data &= vt_is_mere_data(slot);
        if (slot->is_opaque)
            compiled->flags |= VT_TYPE_OPAQUE_FIELDS;
        if (slot->describe || slot->kind == VTFIX_SLOT_POINTER)
            compiled->flags |= VT_TYPE_POINTERS;
        if (slot->describe || (slot->kind == VTFIX_SLOT_POINTER && !slot->condition &&
                               !(slot->flags & VTFIX_POINTER_SHORT_)))
            compiled->flags |= VT_TYPE_NEEDS_MIRROR;
        if (slot->describe || slot->compute)
            compiled->flags |= VT_TYPE_CALLBACKS;
        if (slot->condition)
            compiled->flags |= VT_TYPE_CONDITIONS;
        if (slot->kind == VTFIX_SLOT_HOST_FIELD)
            compiled->flags |= VT_TYPE_HOST_FIELDS;
        if (slot->flags & VTFIX_POINTER_UNIQUE)
            compiled->flags |= VT_TYPE_OWNS;
        if (vt_holds_address(slot) && compiled->alignment < VT_WORD)
            return VT_FAIL(VTFIX_ERROR_DECLARATION,
                           "%s holds addresses but is aligned to %zu bytes; a packed struct cannot "
                           "be fixed",
                           compiled->name, type->alignment);
    }
    return VTFIX_OK;
}

static struct vt_simple_form simple_form(const struct vt_type *compiled)
{
    const struct vt_slot *slots = vt_slots(compiled);
    struct vt_simple_form form = {
        .exists = compiled->slot_count && compiled->size <= UINT16_MAX &&
                  !(compiled->flags & (VT_TYPE_UNDESCRIBED | VT_TYPE_CONDITIONS)) &&
                  slots->kind == VTFIX_SLOT_DISPATCH && !slots->offset};
    for (const struct vt_slot *slot = slots + 1; form.exists && slot < slots + compiled->slot_count;
         slot++) {
        if (slot->kind == VTFIX_SLOT_PLAIN && !slot->flags)
            continue;
        form.exists = slot->kind == VTFIX_SLOT_POINTER && !slot->flags && !slot->inset &&
                      slot->target && !slot->target->size && !slot->target->slots->offset &&
                      form.pointer_count + slot->size / VT_WORD <= VT_SIMPLE_POINTERS;
        for (size_t at = 0; form.exists && at < slot->size; at += VT_WORD)
            form.offsets[form.pointer_count++] = (uint16_t)(slot->offset + at);
    }
    return form;
}

static uint64_t summed_words(const struct vt_type *compiled)
{
    const size_t count = compiled->size / VT_WORD;
    if (!count || count > 64 || compiled->alignment < VT_WORD)
        return 0;
    uint64_t words = UINT64_MAX >> (64 - count);
    for (const struct vt_slot *slot = vt_slots(compiled); slot != vt_slots_end(compiled); slot++) {
        if (slot->kind != VTFIX_SLOT_HOST_FIELD)
            continue;
        if (slot->condition || (slot->offset | slot->size) % VT_WORD)
            return 0;
        for (size_t at = slot->offset; at < slot->offset + slot->size; at += VT_WORD)
            words &= ~(UINT64_C(1) << at / VT_WORD);
    }
    return words;
}

static vtfix_status enroll(struct vt_types *types, struct vt_type *compiled, uint32_t id)
{
    struct vt_type ***page = &types->pages[id / VT_TYPE_PAGE];
    if (!*page)
        *page = malloc(VT_TYPE_PAGE * sizeof(struct vt_type *));
    if (!*page || !tsearch(compiled, &types->tree, compare_keys))
        return VT_FAIL_MEMORY();
    (*page)[id % VT_TYPE_PAGE] = compiled;
    types->count = id;
    return VTFIX_OK;
}

static vtfix_status finish(struct vt_types *types, struct vt_type *compiled)
{
    const struct vt_slot *slots = vt_slots(compiled);
    compiled->id = (uint32_t)types->count + 1;
    if (compiled->id >> VT_TYPE_ID_BITS)
        return VT_FAIL(VTFIX_ERROR_SIZE, "a registry holds fewer than 2^%d types", VT_TYPE_ID_BITS);
    compiled->first_dispatch = SIZE_MAX;
    for (size_t i = compiled->slot_count; i-- > 0;)
        if (slots[i].kind == VTFIX_SLOT_DISPATCH && !slots[i].condition)
            compiled->first_dispatch = slots[i].offset;
    VT_TRY(vt_order_slots(compiled));
    if (!compiled->list)
        VT_TRY(claim_tables(types, compiled, compiled->id));
    VT_TRY(set_flags(compiled));
    compiled->simple = simple_form(compiled);
    compiled->summed_words = summed_words(compiled);
    return enroll(types, compiled, compiled->id);
}

static void free_type(void *item)
{
    struct vt_type *compiled = item;
    free(compiled->name);
    free(compiled);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than VT_MAX_NESTING */
static vtfix_status compile_embedded(struct vt_flattening *flattening, const vtfix_type *type,
                                     struct vt_type **compiled)
{
    const struct compilation *outer = (const struct compilation *)flattening;
    return find_or_compile(outer->types, type, false, outer->depth + 1, compiled);
}

/* `head` owns its name until `compiled` is made of it. */
static vtfix_status compile(struct vt_types *types, struct vt_type *head, unsigned depth,
                            struct vt_type **compiled)
{
    const vtfix_type *type = head->declared;
    const vtfix_slot pointer = {
        .struct_size = sizeof pointer, .kind = VTFIX_SLOT_POINTER, .size = VT_WORD, .type = type};
    struct compilation compilation = {{.head = head, .compile = compile_embedded}, types, depth};
    struct vt_flattening *flat = &compilation.flattening;
    vtfix_status status = head->list ? vt_flatten(flat, &pointer, 1)
                                     : vt_flatten(flat, type->slots, type->slot_count);
    head->slot_count = flat->slots.count;
    head->condition_count = flat->conditions.count;
    *compiled = status ? NULL : malloc(vt_type_bytes(head));
    if (*compiled) {
        **compiled = *head;
        for (size_t i = 0; i < head->slot_count; i++)
            ((struct vt_slot *)vt_slots(*compiled))[i] = flat->slots.items[i];
        for (size_t i = 0; i < head->condition_count; i++)
            ((struct vt_condition *)vt_slots_end(*compiled))[i] = flat->conditions.items[i];
        status = finish(types, *compiled);
    }
    vt_flattening_free(flat);
    return status || *compiled ? status : VT_FAIL_MEMORY();
}

static vtfix_status find_or_compile(struct vt_types *types, const vtfix_type *type, bool list,
                                    unsigned depth, struct vt_type **compiled)
{
    const struct vt_type key = {.key = (uintptr_t)type + list};
    struct vt_type *const *found = tfind(&key, &types->tree, compare_keys);
    if (found) {
        *compiled = *found;
        return VTFIX_OK;
    }
    VT_TRY(vt_check_type(type));
    if (depth > VT_MAX_NESTING)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s embeds itself, or is embedded more than %d deep", vt_type_name(type),
                       VT_MAX_NESTING);
    const size_t name_size = strlen(vt_type_name(type)) + sizeof " *";
    struct vt_type head = {.size = list ? VT_WORD : type->size,
                           .alignment = list ? VT_WORD : type->alignment,
                           .key = key.key,
                           .declared = type,
                           .name = malloc(name_size),
                           .list = list};
    if (!head.name)
        return VT_FAIL_MEMORY();
    snprintf(head.name, name_size, "%s%s", vt_type_name(type), list ? " *" : "");
    const vtfix_status status = compile(types, &head, depth, compiled);
    if (status) {
        free(head.name);
        free(*compiled);
    }
    return status;
}
/* NOLINTEND(misc-no-recursion) */

vtfix_status vt_find_type(struct vt_types *types, const vtfix_type *type, bool list,
                          struct vt_type **compiled)
{
    pthread_mutex_lock(&types->lock);
    const vtfix_status status = find_or_compile(types, type, list, 0, compiled);
    pthread_mutex_unlock(&types->lock);
    if (!status)
        atomic_store_explicit(vt_recent_type(types, (*compiled)->key), *compiled,
                              memory_order_release);
    return status;
}

vtfix_status vt_types_init(struct vt_types *types, const vtfix_module *module)
{
    types->module = module;
    pthread_mutex_init(&types->lock, NULL);
    if (!module)
        return VTFIX_OK;
    VT_TRY(VT_RESERVE(&types->tables, module->entry_count));
    for (size_t i = 0; i < module->entry_count; i++)
        if (module->entries[i].type)
            types->tables.items[types->tables.count++] = &module->entries[i];
    qsort(types->tables.items, types->tables.count, sizeof(const vtfix_entry *), compare_tables);
    return VTFIX_OK;
}

void vt_types_free(struct vt_types *types)
{
    tdestroy(types->tree, free_type);
    for (size_t i = 0; i < sizeof types->pages / sizeof *types->pages; i++)
        free(types->pages[i]);
    VT_RELEASE(&types->tables);
}
