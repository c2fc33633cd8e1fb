#include "lib/type/type.h"

#include "lib/type/flatten.h"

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

/* A dispatch pointer that has tables for this very type accepts no other type's. */
static vtfix_status claim_tables(const struct vt_types *types, struct vt_type *compiled)
{
    for (size_t i = VT_COUNT_UP_TO(&types->tables, (uintptr_t)compiled->declared - 1);
         i < types->tables.count && types->tables.items[i].type == compiled->declared; i++) {
        const vtfix_entry *table = types->tables.items[i].entry;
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
        if (slot->expected != compiled->id)
            slot->only_entry = (uint32_t)(table - entries);
        else if (slot->only_entry != VT_NO_ENTRY && entries[slot->only_entry].twin != table->twin)
            slot->only_entry = VT_NO_ENTRY;
        slot->expected = compiled->id;
    }
    return VTFIX_OK;
}

static vtfix_status set_flags(struct vt_type *compiled)
{
    const vtfix_type *type = compiled->declared;
    const unsigned declared = compiled->list ? 0 : type->flags;
    if (declared & VTFIX_TYPE_NO_DOWNLOAD)
        compiled->flags |= VT_TYPE_NO_DOWNLOAD;
    if (declared & VTFIX_TYPE_GUARDED)
        compiled->flags |= VT_TYPE_GUARDED;
    if (declared & VTFIX_TYPE_UNDESCRIBED_)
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

static vtfix_status enroll(struct vt_types *types, struct vt_type *compiled)
{
    compiled->id = (uint32_t)types->count + 1;
    if (compiled->id >> VT_TYPE_ID_BITS)
        return VT_FAIL(VTFIX_ERROR_SIZE, "a registry holds fewer than 2^%d types", VT_TYPE_ID_BITS);
    if (!compiled->list)
        VT_TRY(claim_tables(types, compiled));
    VT_TRY(set_flags(compiled));
    compiled->simple = simple_form(compiled);
    compiled->summed_words = summed_words(compiled);

    struct vt_type ***page = &types->pages[compiled->id / VT_TYPE_PAGE];
    struct vt_type *_Atomic *chain = &types->chains[vt_home(compiled->key, VT_CHAIN_BITS)];
    if (!*page && !(*page = malloc(VT_TYPE_PAGE * sizeof(struct vt_type *))))
        return VT_FAIL_MEMORY();
    (*page)[compiled->id % VT_TYPE_PAGE] = compiled;
    types->count = compiled->id;
    compiled->next = *chain;
    *chain = compiled;
    return VTFIX_OK;
}

vtfix_status vt_compile(struct vt_types *types, const vtfix_type *type, bool list, unsigned depth,
                        struct vt_type **compiled)
{
    const uintptr_t key = (uintptr_t)type + list;
    *compiled = vt_known_type(types, key);
    if (*compiled)
        return VTFIX_OK;
    VT_TRY(vt_check_type(type));
    if (depth > VT_MAX_NESTING)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s embeds itself, or is embedded more than %d deep", vt_type_name(type),
                       VT_MAX_NESTING);
    const struct vt_type head = {.size = list ? VT_WORD : type->size,
                                 .alignment = list ? VT_WORD : type->alignment,
                                 .first_dispatch = SIZE_MAX,
                                 .key = key,
                                 .declared = type,
                                 .name = (char *)vt_type_name(type),
                                 .list = list};
    vtfix_status status = vt_flatten(types, head, depth, compiled);
    if (!status)
        status = enroll(types, *compiled);
    if (status)
        free(*compiled);
    return status;
}

vtfix_status vt_find_type(struct vt_types *types, const vtfix_type *type, bool list,
                          struct vt_type **compiled)
{
    pthread_mutex_lock(&types->lock);
    const vtfix_status status = vt_compile(types, type, list, 0, compiled);
    pthread_mutex_unlock(&types->lock);
    return status;
}

vtfix_status vt_types_init(struct vt_types *types, const vtfix_module *module)
{
    types->module = module;
    pthread_mutex_init(&types->lock, NULL);
    VT_TRY(VT_RESERVE(&types->tables, module->entry_count));
    for (size_t i = 0; i < module->entry_count; i++)
        if (module->entries[i].type)
            types->tables.items[types->tables.count++] =
                (struct vt_typed_table){module->entries[i].type, &module->entries[i]};
    VT_SORT(&types->tables);
    return VTFIX_OK;
}

void vt_types_free(struct vt_types *types)
{
    for (size_t id = 1; id <= types->count; id++)
        free(vt_type_by_id(types, id));
    for (size_t i = 0; i < sizeof types->pages / sizeof *types->pages; i++)
        free(types->pages[i]);
    VT_RELEASE(&types->tables);
}
