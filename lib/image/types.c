/* Describes the program's types in an image's tables. */
#include <stdio.h>

#include "lib/image/image.h"

void vt_escape_name(char name[VT_NAME_SIZE], const char *text)
{
    size_t length = 0;
    for (; *text && length + sizeof "\\x00" <= VT_NAME_SIZE; text++) {
        if (*text >= ' ' && *text <= '~' && *text != '\\')
            name[length++] = *text;
        else
            length += (size_t)sprintf(name + length, "\\x%02x", (unsigned char)*text);
    }
    name[length] = '\0';
}

vtfix_status vt_add_name(struct vt_tables *tables, const char *text, uint32_t *name)
{
    VT_TRY(VT_MAKE_ROOM(&tables->names, VT_NAME_SIZE));
    if (tables->names.count > UINT32_MAX - 2 * VT_NAME_SIZE)
        return VT_FAIL(VTFIX_ERROR_SIZE, "an image holds less than 4 GiB of names");
    *name = (uint32_t)tables->names.count;
    vt_escape_name(tables->names.items + *name, text);
    tables->names.count += strlen(tables->names.items + *name) + 1;
    return VTFIX_OK;
}

struct vt_image_slot vt_record_of(const struct vt_slot *slot)
{
    struct vt_image_slot record = {.offset = slot->offset,
                                   .size = slot->size,
                                   .inset = slot->inset,
                                   .kind = slot->kind,
                                   .expected = slot->expected};
    if (slot->kind != VTFIX_SLOT_POINTER)
        return record;
    record.element_size = slot->element_size;
    record.borrowed = (slot->flags & VTFIX_POINTER_BORROWED) != 0;
    record.length_kind = slot->length_kind;
    record.length_width = slot->length_width;
    if (vt_has_sibling(&record) || slot->length_kind == VTFIX_LENGTH_CONSTANT)
        record.length = slot->length;
    return record;
}

int vt_compare_records(const struct vt_image_slot *a, const struct vt_image_slot *b)
{
    return memcmp(a, b, offsetof(struct vt_image_slot, target));
}

vtfix_status vt_target_of(const struct vt_image *image, const struct vt_slot *slot,
                          struct vt_type **target)
{
    *target = NULL;
    if (slot->kind != VTFIX_SLOT_POINTER || !slot->target)
        return VTFIX_OK;
    return vt_type_of(vt_registry_types(vt_holdings(image->mirror)->registry), slot->target,
                      slot->flags & VTFIX_POINTER_LIST, target);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than VT_MAX_NESTING */
uint32_t vt_digest(const vtfix_type *type)
{
    uint32_t digest = type->flags / VTFIX_TYPE_DIGEST_;
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot->kind == VTFIX_SLOT_EMBEDDED)
            digest += vt_digest(slot->type) * (uint32_t)(2 * slot->offset + 1);
    }
    return digest & UINT32_MAX / VTFIX_TYPE_DIGEST_;
}

static vtfix_status enroll(struct vt_image *image, const struct vt_type *type, uint32_t *number)
{
    *number = 0;
    if (!type)
        return VTFIX_OK;
    while (image->numbers.count <= type->id)
        VT_TRY(VT_PUSH(&image->numbers, 0));
    if (!image->numbers.items[type->id]) {
        VT_TRY(VT_PUSH(&image->locals, type));
        image->numbers.items[type->id] = (uint32_t)image->locals.count;
    }
    *number = image->numbers.items[type->id];
    return VTFIX_OK;
}

static vtfix_status describe(struct vt_image *image, const struct vt_type *type)
{
    struct vt_tables *tables = &image->tables;
    struct vt_image_type record = {.size = type->size,
                                   .alignment = type->alignment,
                                   .flags =
                                       type->flags & VT_TYPE_CALLBACKS ? VT_IMAGE_CALLBACKS : 0,
                                   .digest = type->list ? 0 : vt_digest(type->declared),
                                   .first_slot = (uint32_t)tables->slots.count};
    VT_TRY(vt_add_name(tables, type->name, &record.name));
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots(type) + type->slot_count;
         slot++) {
        struct vt_image_slot made = vt_record_of(slot);
        struct vt_type *target = NULL;
        char name[VT_NAME_SIZE] = "";
        if (slot->describe)
            continue;
        if (!type->list)
            vt_name_in_type(name, sizeof name, type->declared, slot->offset);
        VT_TRY(vt_add_name(tables, name, &made.name));
        VT_TRY(vt_target_of(image, slot, &target));
        VT_TRY(enroll(image, target, &made.target));
        VT_TRY(VT_PUSH(&tables->slots, made));
        record.slot_count++;
        record.flags |= slot->kind <= VTFIX_SLOT_POINTER ? VT_IMAGE_ADDRESSES : 0;
    }
    return VT_PUSH(&tables->types, record);
}

vtfix_status vt_number_type(struct vt_image *image, const struct vt_type *type, uint32_t *number)
{
    VT_TRY(enroll(image, type, number));
    while (image->tables.types.count < image->locals.count)
        VT_TRY(describe(image, image->locals.items[image->tables.types.count]));
    return VTFIX_OK;
}
