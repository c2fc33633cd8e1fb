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

static bool is_width(unsigned width)
{
    return width && width <= VT_WORD;
}

static bool is_factor_sound(struct vt_factor factor)
{
    if (factor.kind == VTFIX_LENGTH_UNSIGNED || factor.kind == VTFIX_LENGTH_SIGNED)
        return is_width(factor.width);
    return !factor.width && (factor.kind ? factor.kind == VTFIX_LENGTH_CONSTANT : !factor.value);
}

static bool is_product_sound(const struct vt_image_slot *slot)
{
    if (!is_factor_sound(slot->factors[0]) || !is_factor_sound(slot->factors[1]) ||
        (slot->factors[1].kind && !slot->factors[0].kind))
        return false;
    if (slot->is_short)
        return slot->is_short == 1 && slot->size == VT_WORD &&
               slot->length_kind == VTFIX_LENGTH_UNSIGNED;
    return !vt_is_product(slot) ||
           (slot->length_kind >= VTFIX_LENGTH_CONSTANT && slot->length_kind <= VTFIX_LENGTH_SIGNED);
}

static bool are_conditions_sound(const struct vt_tables *tables)
{
    for (size_t i = 0; i < tables->conditions.count; i++) {
        const struct vt_condition *each = &tables->conditions.items[i];
        static const uint8_t zeros[sizeof each->zero];
        if (each->offset >= VT_MAX_BYTES || !is_width(each->width) || each->is_negated > 1 ||
            each->has_next > (i + 1 < tables->conditions.count) ||
            memcmp(each->zero, zeros, sizeof zeros) != 0)
            return false;
    }
    return true;
}

static bool is_length_sound(const struct vt_image_slot *slot)
{
    if (slot->borrowed)
        return slot->borrowed == 1 && slot->element_size <= 1 && !slot->target && !slot->inset &&
               !slot->length_kind && !slot->length_width;
    if (!slot->element_size || (slot->inset && slot->length_kind != VTFIX_LENGTH_ONE))
        return false;
    if (slot->length_kind == VTFIX_LENGTH_UNSIGNED || slot->length_kind == VTFIX_LENGTH_SIGNED ||
        slot->length_kind == VTFIX_LENGTH_UNTYPED_)
        return is_width(slot->length_width);
    if (slot->length_kind == VTFIX_LENGTH_END && (slot->size != VT_WORD || slot->length % VT_WORD))
        return false;
    return slot->length_kind <= VTFIX_LENGTH_STRING && !slot->length_width;
}

static bool is_slot_sound(const struct vt_tables *tables, const struct vt_image_slot *slot)
{
    if ((slot->offset | slot->size | slot->element_size | slot->inset) >= VT_MAX_BYTES ||
        (vt_has_sibling(slot) && slot->length >= VT_MAX_BYTES) || !slot->size || slot->expected ||
        slot->target > tables->types.count || slot->name >= tables->names.count ||
        !is_product_sound(slot))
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

/* The slots' lists of conditions follow one another, from `next` on. Their tags count for `least`.
 */
static bool take_conditions(const struct vt_tables *tables, const struct vt_image_slot *slot,
                            uint64_t *next, uint64_t *least)
{
    if (slot->condition && (*next == tables->conditions.count || slot->condition != *next + 1))
        return false;
    for (bool goes_on = slot->condition; goes_on; ++*next) {
        const struct vt_condition *each = &tables->conditions.items[*next];
        *least = VT_MAX(*least, each->offset + each->width);
        goes_on = each->has_next;
    }
    return true;
}

/* Gives the least size of an object: all but its plain slots must lie in it. */
static bool is_type_sound(const struct vt_tables *tables, const struct vt_image_type *type,
                          uint64_t *next_condition, uint64_t *least)
{
    unsigned flags = type->flags & VT_IMAGE_CALLBACKS;
    uint64_t start = 0;
    uint64_t end = 0; /* of those that have no condition */
    *least = 1;
    if (type->size >= VT_MAX_BYTES || !is_alignment(type->alignment) ||
        type->size % type->alignment || type->name >= tables->names.count ||
        (tables->header.version > 1 && type->version_1_digest) ||
        type->slot_count > tables->slots.count - type->first_slot)
        return false;
    for (size_t i = 0; i < type->slot_count; i++) {
        const struct vt_image_slot *slot = &tables->slots.items[type->first_slot + i];
        if (!is_slot_sound(tables, slot) ||
            slot->offset < (slot->condition ? start : VT_MAX(start, end)) ||
            !take_conditions(tables, slot, next_condition, least))
            return false;
        start = slot->offset;
        end = slot->condition ? end : slot->offset + slot->size;
        flags |= vt_flags_for(slot);
        if (slot->kind != VTFIX_SLOT_PLAIN)
            *least = VT_MAX(*least, vt_slot_reach(slot));
    }
    return flags == type->flags && (!(flags & VT_IMAGE_ADDRESSES) || type->alignment >= VT_WORD);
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

/* Each lies inside one piece of a run of plain data, with some of that on both sides. */
static vtfix_status check_holes(const struct vt_tables *tables)
{
    const struct vt_image_run *runs = tables->runs.items;
    const uint64_t *holes = tables->holes.items;
    for (size_t i = 0, k = 0; i < tables->holes.count; i++) {
        const uint64_t start = vt_hole_start(holes[i]);
        while (k < tables->runs.count && vt_run_end(&runs[k]) <= start)
            k++;
        if (k == tables->runs.count || runs[k].type || start < runs[k].start ||
            (i && start <= vt_hole_end(holes[i - 1])))
            return fail_record("hole", i);
        const uint64_t within = (start - runs[k].start) % runs[k].stride;
        if (!within || within + vt_hole_bytes(holes[i]) >= runs[k].size)
            return fail_record("hole", i);
    }
    return VTFIX_OK;
}

/* `least` gets a size for each type. */
static vtfix_status check_records(const struct vt_tables *tables, uint64_t *least)
{
    uint64_t slots = 0;
    uint64_t conditions = 0;
    for (size_t i = 0; i < tables->types.count; i++) {
        const struct vt_image_type *type = &tables->types.items[i];
        if (type->first_slot != slots || !is_type_sound(tables, type, &conditions, &least[i]))
            return fail_record("type", i + 1);
        slots += type->slot_count;
    }
    if (slots != tables->slots.count)
        return fail_record("slot", slots);
    if (conditions != tables->conditions.count)
        return fail_record("condition", conditions);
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
            slot->length_kind == VTFIX_LENGTH_COMPUTED || slot->condition || vt_is_product(slot) ||
            slot->size > VT_WORD || extra->origin % VT_WORD || extra->origin > end ||
            vt_slot_reach(slot) > end - extra->origin)
            return fail_record("extra slot", i);
    }
    for (size_t i = 0; i < tables->roots.count; i++)
        if (!is_root_sound(tables, &tables->roots.items[i]))
            return fail_record("root", i);
    for (size_t i = 0; i < tables->bindings.count; i++)
        if (tables->bindings.items[i] >= VT_MAX_BYTES || i >= VT_SPACES - VT_BINDING_SPACES)
            return fail_record("binding", i);
    return check_holes(tables);
}

vtfix_status vt_check_tables(const struct vt_tables *tables)
{
    const struct vt_image_header *header = &tables->header;
    if (!is_alignment(header->alignment) || header->alignment < VT_WORD || !header->data_bytes ||
        header->data_bytes % VT_WORD)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: its header is out of range");
    if (!are_names_sound(tables))
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: its names are no plain text");
    if (!are_conditions_sound(tables))
        return VT_FAIL(VTFIX_ERROR_IMAGE,
                       "the image is malformed: a condition breaks the format's rules");
    VT_VECTOR(uint64_t) least = {0};
    VT_TRY(VT_RESERVE(&least, tables->types.count));
    const vtfix_status status = check_records(tables, least.items);
    VT_RELEASE(&least);
    return status;
}
