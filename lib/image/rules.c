/* The rules that an image's tables must keep. Each number is bounded before it is used, so no sum
 * or product here overflows. */
#include "lib/image/format.h"

static bool is_alignment(uint64_t value)
{
    return value && !(value & (value - 1)) && value <= VT_MOST_ALIGNMENT;
}

static bool are_names_sound(const struct vt_tables *tables)
{
    size_t length = 0;
    for (size_t i = 0; i < tables->names.count; i++) {
        const char letter = tables->names.items[i];
        length = letter ? length + 1 : 0;
        if ((letter && (letter < ' ' || letter > '~')) || length == VT_NAME_SIZE)
            return false;
    }
    return tables->names.count && tables->names.count % VT_WORD == 0 && !length;
}

static bool is_length_sound(const struct vt_image_slot *slot)
{
    if (slot->borrowed)
        return slot->borrowed == 1 && slot->element_size <= 1 && !slot->target && !slot->inset &&
               !slot->length_kind && !slot->length_width;
    if (!slot->element_size || (slot->inset && slot->length_kind != VTFIX_LENGTH_ONE))
        return false;
    if (slot->length_kind == VTFIX_LENGTH_UNSIGNED || slot->length_kind == VTFIX_LENGTH_SIGNED)
        return slot->length_width && slot->length_width <= VT_WORD;
    if (slot->length_kind == VTFIX_LENGTH_END && (slot->size != VT_WORD || slot->length % VT_WORD))
        return false;
    return slot->length_kind <= VTFIX_LENGTH_STRING && !slot->length_width;
}

static bool is_slot_sound(const struct vt_tables *tables, const struct vt_image_slot *slot)
{
    if ((slot->offset | slot->size | slot->element_size | slot->inset) >= VT_MAX_BYTES ||
        (vt_has_sibling(slot) && slot->length >= VT_MAX_BYTES) || !slot->size || slot->expected ||
        slot->target > tables->types.count || slot->name >= tables->names.count)
        return false;
    const bool words = (slot->offset | slot->size) % VT_WORD == 0;
    if (slot->kind == VTFIX_SLOT_POINTER)
        return words && is_length_sound(slot);
    if (slot->element_size | slot->length | slot->target | slot->borrowed | slot->length_kind |
        slot->length_width)
        return false;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        return !slot->inset || (slot->inset >= slot->size && slot->inset <= slot->offset);
    return !slot->inset &&
           (slot->kind == VTFIX_SLOT_PLAIN ||
            (words && (slot->kind == VTFIX_SLOT_DISPATCH || slot->kind == VTFIX_SLOT_FUNCTION)));
}

/* Gives the least size of an object: all but its plain slots must lie in it. */
static bool is_type_sound(const struct vt_tables *tables, const struct vt_image_type *type,
                          uint64_t *least)
{
    bool has_addresses = false;
    uint64_t end = 0;
    *least = 1;
    if (type->size >= VT_MAX_BYTES || !is_alignment(type->alignment) ||
        type->size % type->alignment || type->name >= tables->names.count ||
        (type->flags & ~(unsigned)(VT_IMAGE_ADDRESSES | VT_IMAGE_CALLBACKS)) ||
        type->slot_count > tables->slots.count - type->first_slot)
        return false;
    for (size_t i = 0; i < type->slot_count; i++) {
        const struct vt_image_slot *slot = &tables->slots.items[type->first_slot + i];
        if (!is_slot_sound(tables, slot) || slot->offset < end)
            return false;
        end = slot->offset + slot->size;
        has_addresses |= slot->kind <= VTFIX_SLOT_POINTER;
        if (slot->kind != VTFIX_SLOT_PLAIN)
            *least = VT_MAX(*least, vt_slot_reach(slot));
    }
    return has_addresses == ((type->flags & VT_IMAGE_ADDRESSES) != 0) &&
           (!has_addresses || type->alignment >= VT_WORD);
}

static bool is_run_sound(const struct vt_tables *tables, const struct vt_image_run *run,
                         const uint64_t *least)
{
    const uint64_t room = tables->header.data_bytes - VT_WORD;
    if (run->type > tables->types.count || run->layer >= VT_MOST_LAYERS || !run->count ||
        !run->size || run->size > run->stride || run->stride > room || run->start > room ||
        run->count - 1 > room / run->stride || vt_run_end(run) > room)
        return false;
    if (!run->type)
        return !run->layer;
    const struct vt_image_type *type = &tables->types.items[run->type - 1];
    return run->size >= least[run->type - 1] && vt_run_end(run) - run->size + type->size <= room &&
           type->alignment <= tables->header.alignment &&
           (run->start | (run->count > 1 ? run->stride : 0)) % type->alignment == 0;
}

static bool is_root_sound(const struct vt_tables *tables, const struct vt_image_root *root)
{
    uint64_t bytes = 0;
    return root->type && root->type <= tables->types.count && root->list <= 1 &&
           (root->count ? root->objects & VT_WORD_TAG : !root->objects) &&
           (root->stride || root->count <= 1) && root->stride < VT_MAX_BYTES &&
           !vt_count_bytes(root->count, root->stride, &bytes);
}

static vtfix_status fail_record(const char *table, size_t index)
{
    return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: %s %zu breaks the format's rules",
                   table, index);
}

/* `least` gets a size for each type. */
static vtfix_status check_records(const struct vt_tables *tables, uint64_t *least)
{
    uint64_t slots = 0;
    for (size_t i = 0; i < tables->types.count; i++) {
        const struct vt_image_type *type = &tables->types.items[i];
        if (type->first_slot != slots || !is_type_sound(tables, type, &least[i]))
            return fail_record("type", i + 1);
        slots += type->slot_count;
    }
    if (slots != tables->slots.count)
        return fail_record("slot", slots);
    for (size_t i = 0; i < tables->entries.count; i++) {
        const struct vt_image_entry *entry = &tables->entries.items[i];
        if (entry->name >= tables->names.count || entry->type > tables->types.count ||
            entry->zero ||
            (entry->kind != VTFIX_ENTRY_TABLE && entry->kind != VTFIX_ENTRY_FUNCTION))
            return fail_record("entry", i);
    }
    uint64_t end = 0; /* of layer 0, in which all else lies */
    for (size_t i = 0; i < tables->runs.count; i++) {
        const struct vt_image_run *run = &tables->runs.items[i];
        if (!is_run_sound(tables, run, least) ||
            (i && (run->layer < run[-1].layer ||
                   (run->layer == run[-1].layer && run->start < vt_run_end(run - 1)))) ||
            (run->layer && (run->start < tables->runs.items->start || vt_run_end(run) > end)))
            return fail_record("run", i);
        end = run->layer ? end : vt_run_end(run);
    }
    for (size_t i = 0; i < tables->extras.count; i++) {
        const struct vt_image_extra *extra = &tables->extras.items[i];
        const struct vt_image_slot *slot = &extra->slot;
        if (!is_slot_sound(tables, slot) || slot->kind == VTFIX_SLOT_PLAIN ||
            slot->length_kind == VTFIX_LENGTH_COMPUTED || slot->size > VT_WORD ||
            extra->origin % VT_WORD || extra->origin > end ||
            vt_slot_reach(slot) > end - extra->origin)
            return fail_record("extra slot", i);
    }
    for (size_t i = 0; i < tables->roots.count; i++)
        if (!is_root_sound(tables, &tables->roots.items[i]))
            return fail_record("root", i);
    for (size_t i = 0; i < tables->bindings.count; i++)
        if (tables->bindings.items[i] >= VT_MAX_BYTES || i >= VT_SPACES - VT_BINDING_SPACES)
            return fail_record("binding", i);
    return VTFIX_OK;
}

vtfix_status vt_check_tables(const struct vt_tables *tables)
{
    const struct vt_image_header *header = &tables->header;
    if (!is_alignment(header->alignment) || header->alignment < VT_WORD || !header->data_bytes ||
        header->data_bytes % VT_WORD)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: its header is out of range");
    if (!are_names_sound(tables))
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: its names are no plain text");
    VT_VECTOR(uint64_t) least = {0};
    VT_TRY(VT_RESERVE(&least, tables->types.count));
    const vtfix_status status = check_records(tables, least.items);
    VT_RELEASE(&least);
    return status;
}
