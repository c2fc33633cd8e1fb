/* A byte is in use if any member says so, since members may lie in the padding at the end of a base
 * or of another member. Where a type's layout is not known, all of it is in use, but for the
 * embedded objects whose layout is. */
#include "lib/image/padding.h"

struct search {
    struct vt_usage *usage;
    vt_conditions held; /* of what is in hand */
};

static vtfix_status use_bits(const struct search *search, uint64_t begin, uint64_t bytes,
                             uint8_t mask)
{
    struct vt_usage *usage = search->usage;
    const struct vt_range range = {begin, begin + bytes};
    if (!bytes)
        return VTFIX_OK;
    if (!search->held.count && mask == UINT8_MAX) {
        struct vt_range *last =
            usage->always.count ? &usage->always.items[usage->always.count - 1] : NULL;
        if (!last || begin < last->begin || begin > last->end)
            return VT_PUSH(&usage->always, range);
        last->end = VT_MAX(last->end, range.end);
        return VTFIX_OK;
    }
    const size_t first = search->held.count ? usage->conditions.count + 1 : 0;
    for (size_t i = 0; i < search->held.count; i++) {
        VT_TRY(VT_PUSH(&usage->conditions, search->held.items[i]));
        usage->conditions.items[usage->conditions.count - 1].has_next = i + 1 < search->held.count;
    }
    return VT_PUSH(&usage->partly, ((struct vt_partial_range){range, first, mask}));
}

static vtfix_status use(const struct search *search, uint64_t begin, uint64_t bytes)
{
    return use_bits(search, begin, bytes, UINT8_MAX);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than VT_MAX_NESTING */
static bool has_address(const vtfix_slot *slot)
{
    bool has = slot->kind <= VTFIX_SLOT_POINTER && slot->kind != VTFIX_SLOT_EMBEDDED;
    for (size_t i = 0; slot->kind == VTFIX_SLOT_EMBEDDED && !has && i < slot->type->slot_count; i++)
        has = has_address(&slot->type->slots[i]);
    return has;
}

static bool is_whole_alternative(const vtfix_slot *slot)
{
    const unsigned both = VTFIX_PLAIN_VALUES_ | VTFIX_PLAIN_UNION_;
    return has_address(slot) || (slot->kind == VTFIX_SLOT_PLAIN && (slot->flags & both) == both);
}

/* Numbers that share a union with an alternative are not there while that is. */
static vtfix_status use_values(struct search *search, const vtfix_type *type, uint64_t start,
                               const vtfix_values_ *values)
{
    const size_t outer = search->held.count;
    for (size_t i = 1; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot[-1].kind != VTFIX_SLOT_CONDITION ||
            (i > 1 && slot[-2].kind == VTFIX_SLOT_CONDITION) || slot[-1].condition.is_negated ||
            slot->offset >= values->offset + values->size ||
            values->offset >= slot->offset + slot->size || !is_whole_alternative(slot))
            continue;
        struct vt_condition absent = vt_condition_from(&slot[-1], start);
        absent.is_negated = true;
        VT_TRY(VT_PUSH(&search->held, absent));
    }
    for (size_t i = 0; i < values->count; i++)
        VT_TRY(use_bits(search, start + values->offset + i * values->stride, values->size,
                        values->mask));
    search->held.count = outer;
    return VTFIX_OK;
}

/* Where the padding at a type's end begins, as far as that is known. */
static size_t padding_start(const vtfix_type *type)
{
    const vtfix_layout_ *layout = type->layout_;
    size_t end = layout ? 0 : type->size;
    for (size_t i = 0; layout && i < layout->value_count; i++) {
        const vtfix_values_ *values = &layout->values[i];
        end = VT_MAX(end, values->offset + (values->count - 1) * values->stride + values->size);
    }
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        const bool is_short =
            slot->kind == VTFIX_SLOT_POINTER && (slot->flags & VTFIX_POINTER_SHORT_);
        end = VT_MAX(end, slot->offset + (is_short ? 2 * (size_t)VT_SHORT_BYTES : slot->size));
    }
    return end;
}

static vtfix_status use_unknown(const struct search *search, const vtfix_type *type, uint64_t start)
{
    VT_VECTOR(struct vt_range) known = {0};
    VT_TRY(VT_RESERVE(&known, type->slot_count + 1));
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot->kind == VTFIX_SLOT_EMBEDDED && slot->type->size &&
            !(i && slot[-1].kind == VTFIX_SLOT_CONDITION))
            known.items[known.count++] =
                (struct vt_range){slot->offset, slot->offset + slot->size - slot->type->size +
                                                    padding_start(slot->type)};
    }
    known.items[known.count++] = (struct vt_range){type->size, type->size};
    VT_SORT(&known);
    vtfix_status status = VTFIX_OK;
    for (uint64_t i = 0, end = 0; i < known.count && !status; i++) {
        status = use(search, start + end, VT_MAX(known.items[i].begin, end) - end);
        end = VT_MAX(end, known.items[i].end);
    }
    VT_RELEASE(&known);
    return status;
}

static vtfix_status use_type(struct search *search, const vtfix_type *type, uint64_t start);

static vtfix_status use_slot(struct search *search, const vtfix_slot *slot, uint64_t start)
{
    const vtfix_length *length = &slot->length;
    const bool is_embedded = slot->kind == VTFIX_SLOT_EMBEDDED;
    if (is_embedded && slot->type->size && (slot->type->layout_ || slot->type->slot_count)) {
        for (size_t at = 0; at < slot->size; at += slot->type->size)
            VT_TRY(use_type(search, slot->type, start + slot->offset + at));
        return VTFIX_OK;
    }
    /* Only code knows which of the slots that a callback lists are there. */
    const vtfix_type *listed =
        slot->kind == VTFIX_SLOT_CALLBACK && !slot->describe ? slot->type : NULL;
    for (size_t i = 0; listed && i < listed->slot_count; i++)
        VT_TRY(use(search, start + listed->slots[i].offset, listed->slots[i].size));
    if (is_embedded || slot->kind == VTFIX_SLOT_PLAIN || slot->kind == VTFIX_SLOT_CONDITION)
        return use(search, start + slot->offset, slot->size);
    const vtfix_factor counts[] = {
        {length->kind, length->width, length->value}, length->factors[0], length->factors[1]};
    for (size_t i = 0; slot->kind == VTFIX_SLOT_POINTER && i < sizeof counts / sizeof *counts; i++)
        if (counts[i].kind == VTFIX_LENGTH_UNSIGNED || counts[i].kind == VTFIX_LENGTH_SIGNED)
            VT_TRY(use(search, start + counts[i].value, counts[i].width));
    return VTFIX_OK;
}

static vtfix_status use_type(struct search *search, const vtfix_type *type, uint64_t start)
{
    const vtfix_layout_ *layout = type->layout_;
    const size_t outer = search->held.count;
    VT_TRY(layout ? VTFIX_OK : use_unknown(search, type, start));
    for (size_t i = 0; layout && i < layout->value_count; i++)
        VT_TRY(use_values(search, type, start, &layout->values[i]));
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        VT_TRY(use_slot(search, slot, start));
        if (slot->kind == VTFIX_SLOT_CONDITION)
            VT_TRY(VT_PUSH(&search->held, vt_condition_from(slot, start)));
        else
            search->held.count = outer;
    }
    return VTFIX_OK;
}
/* NOLINTEND(misc-no-recursion) */

static void join_ranges(struct vt_usage *usage)
{
    const size_t count = usage->always.count;
    struct vt_range *ranges = usage->always.items;
    VT_SORT(&usage->always);
    usage->always.count = count != 0;
    for (size_t i = 1; i < count; i++) {
        struct vt_range *last = &ranges[usage->always.count - 1];
        if (ranges[i].begin <= last->end)
            last->end = VT_MAX(last->end, ranges[i].end);
        else
            ranges[usage->always.count++] = ranges[i];
    }
}

/* These will be written over, and gaps between ranges cost time. */
static vtfix_status use_words(const struct search *search, const struct vt_type *type)
{
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots_end(type); slot++) {
        if (slot->condition || slot->kind == VTFIX_SLOT_PLAIN)
            continue;
        VT_TRY(use(search, slot->offset, slot->size));
        VT_TRY(slot->length_kind == VTFIX_LENGTH_END ? use(search, slot->length, VT_WORD)
                                                     : VTFIX_OK);
    }
    return VTFIX_OK;
}

vtfix_status vt_find_usage(struct vt_usage *usage, const struct vt_type *type)
{
    struct search search = {.usage = usage};
    if (type->list || !type->size)
        return VTFIX_OK;
    const vtfix_status status = use_type(&search, type->declared, 0);
    VT_RELEASE(&search.held);
    VT_TRY(status);
    VT_TRY(use_words(&search, type));
    join_ranges(usage);
    /* A flexible array may begin in the padding at the end. */
    if (type->flags & VT_TYPE_CALLBACKS) {
        const uint64_t end =
            usage->always.count ? usage->always.items[usage->always.count - 1].end : 0;
        VT_TRY(use(&search, end, VT_MAX_BYTES));
    }
    usage->has_gaps = usage->always.count != 1 || usage->always.items->begin ||
                      usage->always.items->end < type->size;
    return VTFIX_OK;
}

void vt_usage_free(struct vt_usage *usage)
{
    VT_RELEASE(&usage->always);
    VT_RELEASE(&usage->partly);
    VT_RELEASE(&usage->conditions);
}
