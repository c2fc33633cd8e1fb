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
    memcpy(record.factors, slot->factors, sizeof record.factors);
    record.bias = slot->bias;
    record.is_short = (slot->flags & VTFIX_POINTER_SHORT_) != 0;
    if (vt_has_sibling(&record) || slot->length_kind == VTFIX_LENGTH_CONSTANT)
        record.length = slot->length;
    return record;
}

int vt_compare_records(const struct vt_image_slot *a, const struct vt_image_slot *b)
{
    const int order = memcmp(a, b, offsetof(struct vt_image_slot, target));
    const size_t tail = offsetof(struct vt_image_slot, factors);
    return order ? order
                 : memcmp((const char *)a + tail, (const char *)b + tail,
                          offsetof(struct vt_image_slot, condition) - tail);
}

bool vt_is_recorded(const struct vt_slot *slot)
{
    return !slot->describe && !vt_is_fixed_tag(slot);
}

bool vt_may_be_handle(const struct vt_type *type, const struct vt_slot *slot)
{
    return slot->is_opaque && slot->size >= VT_WORD &&
           !(slot->is_union && (type->flags & (VT_TYPE_CALLBACKS | VT_TYPE_CONDITIONS)));
}

vtfix_status vt_target_of(const struct vt_image *image, const struct vt_slot *slot,
                          struct vt_type **target)
{
    *target = NULL;
    if (slot->kind != VTFIX_SLOT_POINTER || !slot->target)
        return VTFIX_OK;
    return vt_type_of(image->types, slot->target, slot->flags & VTFIX_POINTER_LIST, target);
}

/* With those of its embedded objects. Version 1 leaves out alternatives.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than VT_MAX_NESTING */
static vtfix_layout_ digests_of(const vtfix_type *type)
{
    vtfix_layout_ sum = type->layout_ ? *type->layout_ : (vtfix_layout_){0};
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot->kind != VTFIX_SLOT_EMBEDDED)
            continue;
        const vtfix_layout_ inner = digests_of(slot->type);
        const bool is_alternative = i && slot[-1].kind == VTFIX_SLOT_CONDITION;
        const uint64_t weight = 2 * slot->offset + 1;
        sum.digest +=
            inner.digest *
            (is_alternative ? vt_hash(weight + 2 * vt_hash(slot[-1].condition.value)) : weight);
        for (size_t k = 0; k < 2 && !is_alternative; k++)
            sum.version_1_digests[k] += inner.version_1_digests[k] * (uint32_t)weight;
    }
    return sum;
}

bool vt_has_same_fields(const struct vt_image_type *record, const struct vt_type *type)
{
    const uint32_t mask = (UINT32_C(1) << 24) - 1;
    const vtfix_layout_ own = type->list ? (vtfix_layout_){0} : digests_of(type->declared);
    if (record->digest && own.digest)
        return record->digest == own.digest;
    return !record->version_1_digest || !(own.version_1_digests[0] & mask) ||
           record->version_1_digest == (own.version_1_digests[0] & mask) ||
           record->version_1_digest == (own.version_1_digests[1] & mask);
}

static vtfix_status add_conditions(struct vt_tables *tables, const struct vt_condition *each,
                                   uint32_t *number)
{
    if (tables->conditions.count > UINT32_MAX / 2)
        return VT_FAIL(VTFIX_ERROR_SIZE, "an image holds fewer than 2^31 conditions");
    *number = each ? (uint32_t)tables->conditions.count + 1 : 0;
    for (; each; each = each->has_next ? each + 1 : NULL)
        VT_TRY(VT_PUSH(&tables->conditions, *each));
    return VTFIX_OK;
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
                                   .digest = type->list ? 0 : digests_of(type->declared).digest,
                                   .first_slot = (uint32_t)tables->slots.count};
    VT_TRY(VT_PUSH(&image->usages, (struct vt_usage){0}));
    struct vt_usage *usage = &image->usages.items[image->usages.count - 1];
    VT_TRY(vt_find_usage(usage, type));
    record.flags |= usage->has_gaps ? VT_IMAGE_GAPS : 0;
    image->has_gaps |= usage->has_gaps;
    VT_TRY(vt_add_name(tables, type->name, &record.name));
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots(type) + type->slot_count;
         slot++) {
        struct vt_image_slot made = vt_record_of(slot);
        struct vt_type *target = NULL;
        char name[VT_NAME_SIZE] = "";
        if (!vt_is_recorded(slot))
            continue;
        if (!type->list)
            vt_name_in_type(name, sizeof name, type->declared, slot->offset,
                            vt_conditions_of(type, slot));
        VT_TRY(add_conditions(tables, vt_conditions_of(type, slot), &made.condition));
        VT_TRY(vt_add_name(tables, name, &made.name));
        VT_TRY(vt_target_of(image, slot, &target));
        VT_TRY(enroll(image, target, &made.target));
        if (vt_may_be_handle(type, slot)) {
            made.expected = true;
            record.flags |= VT_IMAGE_HANDLES;
        }
        VT_TRY(VT_PUSH(&tables->slots, made));
        record.slot_count++;
        record.flags |= vt_flags_for(&made) & UINT8_MAX;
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
