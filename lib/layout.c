#include "lib/layout.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

typedef VT_VECTOR(struct vt_field) field_vector;

static vtfix_status find_or_compile(struct vt_layouts *layouts, const vtfix_type *type, bool list,
                                    unsigned depth, struct vt_layout **layout);

static int order(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int compare_keys(const void *a, const void *b)
{
    return order(((const struct vt_layout *)a)->key, ((const struct vt_layout *)b)->key);
}

static int compare_offsets(const void *left, const void *right)
{
    const struct vt_slot *a = &((const struct vt_field *)left)->slot;
    const struct vt_slot *b = &((const struct vt_field *)right)->slot;
    return a->offset != b->offset ? order(a->offset, b->offset) : order(a->size, b->size);
}

static int compare_tables(const void *left, const void *right)
{
    const vtfix_entry *a = *(const vtfix_entry *const *)left;
    const vtfix_entry *b = *(const vtfix_entry *const *)right;
    return a->type != b->type ? order((uintptr_t)a->type, (uintptr_t)b->type)
                              : order((uintptr_t)a, (uintptr_t)b);
}

void vt_name_field(char *text, size_t size, const struct vt_layout *layout, size_t offset)
{
    vt_append(text, size, "%s", layout->name);
    if (!layout->list)
        vt_name_in_type(text, size, layout->type, offset);
}

const struct vt_field *vt_field_in(const struct vt_layout *layout, size_t offset, size_t bytes)
{
    const struct vt_field *fields = layout->fields;
    size_t low = 0;
    for (size_t high = layout->field_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (fields[middle].slot.offset + fields[middle].slot.size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < layout->field_count && fields[low].slot.offset < offset + bytes; low++)
        if (fields[low].slot.size)
            return &fields[low];
    return NULL;
}

static vtfix_status add_field(const struct vt_layout *layout, field_vector *fields,
                              struct vt_field field)
{
    if (fields->count == VT_MAX_SLOTS)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "%s: with its embedded objects it passes the limit of %d slots",
                       layout->name, VT_MAX_SLOTS);
    return VT_PUSH(fields, field);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than VT_MAX_NESTING */
static vtfix_status flatten_slot(struct vt_layouts *layouts, const struct vt_layout *layout,
                                 const vtfix_slot *slot, size_t size, unsigned depth,
                                 field_vector *fields, uint32_t *flags)
{
    struct vt_field field;
    VT_TRY(vt_field_init(&field, slot, 1, layout->name, size));
    if (slot->kind == VTFIX_SLOT_DISPATCH) {
        /* Each has tables of its own. */
        for (field.slot.size = VT_WORD; field.slot.offset < slot->offset + slot->size;
             field.slot.offset += VT_WORD)
            VT_TRY(add_field(layout, fields, field));
        return VTFIX_OK;
    }
    if (slot->kind != VTFIX_SLOT_EMBEDDED)
        return add_field(layout, fields, field);

    struct vt_layout *inner = NULL;
    VT_TRY(find_or_compile(layouts, slot->type, false, depth + 1, &inner));
    *flags |= inner->plan->flags;
    for (size_t at = 0; inner->field_count && at < slot->size; at += field.slot.element_size)
        for (size_t i = 0; i < inner->field_count; i++)
            VT_TRY(
                add_field(layout, fields, vt_field_shifted(&inner->fields[i], slot->offset + at)));
    return VTFIX_OK;
}
/* NOLINTEND(misc-no-recursion) */

static vtfix_status refuse_overlap(const struct vt_layout *layout, size_t first, size_t second)
{
    char names[VT_MESSAGE_SIZE] = "";
    const vtfix_type *type = layout->type;
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot->name && (first - slot->offset < slot->size || second - slot->offset < slot->size))
            vt_append(names, sizeof names, "%s%s.%s", *names ? " and " : "", layout->name,
                      slot->name);
    }
    return VT_FAIL(VTFIX_ERROR_DECLARATION,
                   "%s: slots overlap at offset %zu (%s); describe a union's members in a callback",
                   layout->name, second, names);
}

/* An end pointer is a slot too, although no field stands for it. */
static vtfix_status check_overlap(const struct vt_layout *layout)
{
    field_vector spans = {0};
    VT_TRY(VT_RESERVE(&spans, 2 * layout->field_count));
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct vt_slot *slot = &layout->fields[i].slot;
        if (slot->size)
            spans.items[spans.count++] = layout->fields[i];
        if (slot->length_kind == VTFIX_LENGTH_END)
            spans.items[spans.count++].slot =
                (struct vt_slot){.offset = slot->length, .size = VT_WORD};
    }
    qsort(spans.items, spans.count, sizeof *spans.items, compare_offsets);
    vtfix_status status = VTFIX_OK;
    for (size_t i = 1; i < spans.count && !status; i++) {
        const struct vt_slot *before = &spans.items[i - 1].slot;
        if (before->offset + before->size > spans.items[i].slot.offset)
            status = refuse_overlap(layout, before->offset, spans.items[i].slot.offset);
    }
    VT_RELEASE(&spans);
    return status;
}

static size_t first_table(const struct vt_layouts *layouts, const vtfix_type *type)
{
    size_t low = 0;
    for (size_t high = layouts->tables.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)layouts->tables.items[middle]->type < (uintptr_t)type)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A dispatch pointer that has tables for this very type accepts no other type's. */
static vtfix_status claim_tables(const struct vt_layouts *layouts, struct vt_layout *layout,
                                 uint32_t id)
{
    for (size_t i = first_table(layouts, layout->type);
         i < layouts->tables.count && layouts->tables.items[i]->type == layout->type; i++) {
        const vtfix_entry *table = layouts->tables.items[i];
        const struct vt_field key = {
            .slot = {.offset = vt_table_offset(table, layout), .size = VT_WORD}};
        struct vt_field *field =
            layout->field_count
                ? bsearch(&key, layout->fields, layout->field_count, sizeof key, compare_offsets)
                : NULL;
        if (!layout->type->size)
            return VT_FAIL(VTFIX_ERROR_DECLARATION,
                           "table %s stands for %s, which is abstract; name a type with a size",
                           table->name, layout->name);
        if (!field || field->slot.kind != VTFIX_SLOT_DISPATCH)
            return VT_FAIL(VTFIX_ERROR_DECLARATION,
                           "table %s stands for %s, which has no dispatch pointer to hold it; "
                           "declare one with VTFIX_DISPATCH",
                           table->name, layout->name);
        struct vt_slot *slot = &field->slot;
        const vtfix_entry *entries = layouts->module->entries;
        if (slot->expected != id)
            slot->only_entry = (uint32_t)(table - entries);
        else if (slot->only_entry != VT_NO_ENTRY && entries[slot->only_entry].twin != table->twin)
            slot->only_entry = VT_NO_ENTRY;
        slot->expected = id;
    }
    return VTFIX_OK;
}

static vtfix_status make_plan(struct vt_layout *layout, uint32_t id, uint32_t flags)
{
    const vtfix_type *type = layout->type;
    struct vt_plan plan = {layout->list ? VT_WORD : type->size,
                           layout->list ? VT_WORD : type->alignment, id, flags,
                           layout->field_count};
    layout->plan = malloc(vt_plan_bytes(&plan));
    if (!layout->plan)
        return VT_FAIL_MEMORY();
    if (!layout->list && (type->flags & VTFIX_TYPE_NO_DOWNLOAD))
        plan.flags |= VT_PLAN_NO_DOWNLOAD;
    if (!layout->list && (type->flags & VTFIX_TYPE_GUARDED))
        plan.flags |= VT_PLAN_GUARDED;
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct vt_field *field = &layout->fields[i];
        ((struct vt_slot *)(layout->plan + 1))[i] = field->slot;
        if (field->describe || field->slot.kind == VTFIX_SLOT_POINTER)
            plan.flags |= VT_PLAN_POINTERS;
        if (field->describe || field->compute)
            plan.flags |= VT_PLAN_CALLBACKS;
        if (field->slot.kind == VTFIX_SLOT_HOST_FIELD)
            plan.flags |= VT_PLAN_HOST_FIELDS;
        if (field->slot.kind <= VTFIX_SLOT_POINTER && plan.alignment < VT_WORD)
            return VT_FAIL(VTFIX_ERROR_DECLARATION,
                           "%s holds addresses but is aligned to %zu bytes; a packed struct cannot "
                           "be fixed",
                           layout->name, type->alignment);
    }
    *layout->plan = plan;
    return VTFIX_OK;
}

static vtfix_status enroll(struct vt_layouts *layouts, struct vt_layout *layout, uint32_t id)
{
    struct vt_layout ***page = &layouts->pages[id / VT_LAYOUT_PAGE];
    if (!*page)
        *page = malloc(VT_LAYOUT_PAGE * sizeof(struct vt_layout *));
    if (!*page || !tsearch(layout, &layouts->tree, compare_keys))
        return VT_FAIL_MEMORY();
    (*page)[id % VT_LAYOUT_PAGE] = layout;
    layouts->count = id;
    return VTFIX_OK;
}

static vtfix_status finish(struct vt_layouts *layouts, struct vt_layout *layout, uint32_t flags)
{
    const uint32_t id = (uint32_t)layouts->count + 1;
    if (id >> VT_LAYOUT_ID_BITS)
        return VT_FAIL(VTFIX_ERROR_SIZE, "a registry holds fewer than 2^%d types",
                       VT_LAYOUT_ID_BITS);
    layout->first_dispatch = SIZE_MAX;
    for (size_t i = layout->field_count; i-- > 0;)
        if (layout->fields[i].slot.kind == VTFIX_SLOT_DISPATCH)
            layout->first_dispatch = layout->fields[i].slot.offset;
    if (layout->field_count)
        qsort(layout->fields, layout->field_count, sizeof *layout->fields, compare_offsets);
    VT_TRY(check_overlap(layout));
    if (!layout->list)
        VT_TRY(claim_tables(layouts, layout, id));
    VT_TRY(make_plan(layout, id, flags));
    return enroll(layouts, layout, id);
}

static void free_layout(void *item)
{
    struct vt_layout *layout = item;
    free(layout->name);
    free(layout->plan);
    free(layout->fields);
    free(layout);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than VT_MAX_NESTING */
static vtfix_status compile(struct vt_layouts *layouts, struct vt_layout *layout, unsigned depth)
{
    const vtfix_type *type = layout->type;
    const size_t name_size = strlen(vt_type_name(type)) + sizeof " *";
    layout->name = malloc(name_size);
    if (!layout->name)
        return VT_FAIL_MEMORY();
    snprintf(layout->name, name_size, "%s%s", vt_type_name(type), layout->list ? " *" : "");

    const vtfix_slot pointer = {
        .struct_size = sizeof pointer, .kind = VTFIX_SLOT_POINTER, .size = VT_WORD, .type = type};
    const vtfix_slot *slots = layout->list ? &pointer : type->slots;
    const size_t slot_count = layout->list ? 1 : type->slot_count;
    const size_t size = layout->list ? VT_WORD : type->size ? type->size : VT_MAX_BYTES;
    field_vector fields = {0};
    uint32_t flags = 0;
    vtfix_status status = VTFIX_OK;
    for (size_t i = 0; i < slot_count && !status; i++)
        status = flatten_slot(layouts, layout, &slots[i], size, depth, &fields, &flags);
    layout->fields = fields.items;
    layout->field_count = fields.count;
    return status ? status : finish(layouts, layout, flags);
}

static vtfix_status find_or_compile(struct vt_layouts *layouts, const vtfix_type *type, bool list,
                                    unsigned depth, struct vt_layout **layout)
{
    const struct vt_layout key = {.key = (uintptr_t)type + list};
    struct vt_layout *const *found = tfind(&key, &layouts->tree, compare_keys);
    if (found) {
        *layout = *found;
        return VTFIX_OK;
    }
    VT_TRY(vt_check_type(type));
    if (depth > VT_MAX_NESTING)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s embeds itself, or is embedded more than %d deep", vt_type_name(type),
                       VT_MAX_NESTING);
    struct vt_layout *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return VT_FAIL_MEMORY();
    *fresh = (struct vt_layout){.key = key.key, .type = type, .list = list};
    const vtfix_status status = compile(layouts, fresh, depth);
    if (status)
        free_layout(fresh);
    else
        *layout = fresh;
    return status;
}
/* NOLINTEND(misc-no-recursion) */

vtfix_status vt_find_layout(struct vt_layouts *layouts, const vtfix_type *type, bool list,
                            struct vt_layout **layout)
{
    pthread_mutex_lock(&layouts->lock);
    const vtfix_status status = find_or_compile(layouts, type, list, 0, layout);
    pthread_mutex_unlock(&layouts->lock);
    if (!status)
        atomic_store_explicit(vt_recent_layout(layouts, (*layout)->key), *layout,
                              memory_order_release);
    return status;
}

vtfix_status vt_layouts_init(struct vt_layouts *layouts, const vtfix_module *module)
{
    layouts->module = module;
    pthread_mutex_init(&layouts->lock, NULL);
    if (!module)
        return VTFIX_OK;
    VT_TRY(VT_RESERVE(&layouts->tables, module->entry_count));
    for (size_t i = 0; i < module->entry_count; i++)
        if (module->entries[i].type)
            layouts->tables.items[layouts->tables.count++] = &module->entries[i];
    qsort(layouts->tables.items, layouts->tables.count, sizeof(const vtfix_entry *),
          compare_tables);
    return VTFIX_OK;
}

void vt_layouts_free(struct vt_layouts *layouts)
{
    tdestroy(layouts->tree, free_layout);
    for (size_t i = 0; i < sizeof layouts->pages / sizeof *layouts->pages; i++)
        free(layouts->pages[i]);
    VT_RELEASE(&layouts->tables);
}
