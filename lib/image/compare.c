/* Compares an image's type with the program's, and then each that it leads to. */
#include <inttypes.h>

#include "lib/image/image.h"

#define FAIL_CHANGED(name, format, ...)                                                            \
    VT_FAIL(VTFIX_ERROR_IMAGE, "type %s has changed since the image was saved: " format, name,     \
            __VA_ARGS__)

bool vt_has_name(const struct vt_tables *tables, uint32_t name, const char *text)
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
                         const struct vt_condition *condition, const char *name, const char *target)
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
                                          "a string",
                                          "no type by its tag at"};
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
    if (slot->length_kind == VTFIX_LENGTH_CONSTANT || vt_has_sibling(slot))
        vt_append(text, size, " %" PRIu64, slot->length);
    if (slot->length_width)
        vt_append(text, size, " of %d bytes", slot->length_width);
    if (slot->inset)
        vt_append(text, size, ", inset %" PRIu64, slot->inset);
    for (size_t i = 0; i < 2 && slot->factors[i].kind; i++)
        vt_append(text, size, ", times %s %" PRIu32, lengths[slot->factors[i].kind],
                  slot->factors[i].value);
    for (; condition; condition = condition->has_next ? condition + 1 : NULL)
        vt_append(text, size, ", while the tag at %" PRIu64 " is %s%" PRIu64, condition->offset,
                  condition->is_negated ? "not " : "", condition->value);
    vt_append(text, size, ")");
}

/* The program's slot as the image would have it. The sign of a count of type char is the
 * processor's, so the image's counts of one byte take the program's, and are checked by that. */
static struct vt_image_slot record_like(const struct vt_image *image, struct vt_image_slot *saved,
                                        const struct vt_slot *slot)
{
    struct vt_image_slot record = vt_record_of(slot);
    if (vt_was_callback(image, slot))
        vt_drop_length(&record, VTFIX_LENGTH_COMPUTED);
    if (saved && saved->length_width == 1 && record.length_width == 1 && !saved->is_short &&
        saved->length_kind <= VTFIX_LENGTH_SIGNED && record.length_kind <= VTFIX_LENGTH_SIGNED)
        saved->length_kind = record.length_kind;
    for (size_t i = 0; saved && i < 2; i++)
        if (saved->factors[i].width == 1 && record.factors[i].width == 1)
            saved->factors[i].kind = record.factors[i].kind;
    return record;
}

/* Either may be NULL. */
static vtfix_status compare_slots(struct vt_image *image, const struct vt_type *type,
                                  struct vt_image_slot *saved, const struct vt_slot *slot)
{
    const struct vt_tables *tables = &image->tables;
    struct vt_image_slot record = {0};
    struct vt_type *target = NULL;
    const struct vt_condition *saved_conditions = saved ? vt_image_conditions(tables, saved) : NULL;
    const struct vt_condition *conditions = slot ? vt_conditions_of(type, slot) : NULL;
    const bool are_paired = saved && slot && !vt_compare_conditions(saved_conditions, conditions);
    char name[VT_NAME_SIZE] = "";
    if (slot) {
        record = record_like(image, saved, slot);
        VT_TRY(vt_target_of(image, slot, &target));
        if (!type->list)
            vt_name_in_type(name, sizeof name, type->declared, slot->offset, conditions);
    }
    if (are_paired && !vt_compare_records(saved, &record) &&
        vt_has_name(tables, saved->name, name) && !target == !saved->target &&
        (!target || is_type_named(tables, saved->target, target->name))) {
        saved->expected = slot->expected;
        return target ? pair(image, saved->target, target) : VTFIX_OK;
    }
    if (are_paired && serves_as_borrowed(tables, saved, &record, name))
        return VTFIX_OK;
    char was[VT_MESSAGE_SIZE];
    char is[VT_MESSAGE_SIZE];
    put_in_words(was, saved, saved_conditions, saved ? vt_image_name(tables, saved->name) : "",
                 vt_image_type_name(tables, saved ? saved->target : 0));
    put_in_words(is, slot ? &record : NULL, conditions, name, target ? target->name : "data");
    return FAIL_CHANGED(type->name, "where the image has %s, the program has %s", was, is);
}

static bool is_plain_at(const struct vt_type *type, uint64_t offset)
{
    const struct vt_slot *slot = vt_slot_in(type, offset, 1);
    return slot && slot->kind == VTFIX_SLOT_PLAIN;
}

/* Version 1 has a product's slot with a computed length, but none for an alternative or a string.
 */
static bool is_in_record(const struct vt_image *image, const struct vt_slot *slot)
{
    return vt_is_recorded(slot) &&
           !(vt_was_callback(image, slot) && (slot->condition || slot->bias));
}

static vtfix_status compare_callbacks(const struct vt_image *image,
                                      const struct vt_image_type *record,
                                      const struct vt_type *type)
{
    bool has_callbacks = type->flags & VT_TYPE_CALLBACKS;
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots_end(type); slot++)
        has_callbacks |= vt_was_callback(image, slot) && slot->kind != VTFIX_SLOT_PLAIN;
    const bool had_callbacks = record->flags & VT_IMAGE_CALLBACKS;
    /* Those of version 1 may have named nothing, and the extra slots will tell. */
    return had_callbacks == has_callbacks || (had_callbacks && image->tables.header.version == 1)
               ? VTFIX_OK
               : FAIL_CHANGED(type->name, "it has %s a callback or a condition",
                              has_callbacks ? "gained" : "lost");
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
        if (slot != end && (!is_in_record(image, slot) ||
                            (slot->kind == VTFIX_SLOT_PLAIN && (is < was || slot->condition))))
            slot++;
        else if (saved != saved_end && (saved->borrowed ? is_plain_at(type, was)
                                                        : (was < is || saved->condition) &&
                                                              saved->kind == VTFIX_SLOT_PLAIN))
            saved++;
        else
            VT_TRY(compare_slots(image, type, saved != saved_end ? saved++ : NULL,
                                 slot != end ? slot++ : NULL));
    }
    VT_TRY(compare_callbacks(image, record, type));
    if (!vt_has_same_fields(record, type))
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
