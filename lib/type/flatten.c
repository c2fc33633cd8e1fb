#include "lib/type/flatten.h"

#include <stdio.h>

enum {
    INHERITED_FLAGS = VT_TYPE_NO_DOWNLOAD | VT_TYPE_GUARDED | VT_TYPE_UNDESCRIBED
};

struct flattening {
    struct vt_types *types;
    struct vt_type head; /* gets the flags of what it embeds */
    unsigned depth;
    VT_VECTOR(struct vt_slot) slots;
    vt_conditions conditions;
    /* The declared conditions of the slot in hand, which come just before it. */
    const vtfix_slot *first_condition;
    size_t condition_count;
};

/* `inner` are the conditions that the slot has in its embedded object, which lies at `offset`. */
static vtfix_status add_slot(struct flattening *flattening, const struct vt_slot *slot,
                             const struct vt_condition *inner, size_t offset)
{
    vt_conditions *conditions = &flattening->conditions;
    const size_t first = conditions->count;
    struct vt_slot made = vt_slot_shifted(slot, offset);
    if (flattening->slots.count == VT_MAX_SLOTS || first > (size_t)VT_MAX_SLOTS * VT_MAX_NESTING ||
        (slot->factors->kind && offset + vt_slot_end(slot) > UINT32_MAX))
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "%s: with its embedded objects it passes the limit of %d slots, or of 4 GiB "
                       "before a product's counts",
                       flattening->head.name, VT_MAX_SLOTS);
    for (size_t i = 0; i < flattening->condition_count; i++)
        VT_TRY(VT_PUSH(conditions, vt_condition_from(&flattening->first_condition[i], 0)));
    for (; inner; inner = inner->has_next ? inner + 1 : NULL) {
        VT_TRY(VT_PUSH(conditions, *inner));
        conditions->items[conditions->count - 1].offset += offset;
    }
    made.condition = conditions->count > first ? (uint32_t)first + 1 : 0;
    if (made.condition)
        conditions->items[conditions->count - 1].has_next = false;
    return VT_PUSH(&flattening->slots, made);
}

static vtfix_status add_embedded(struct flattening *flattening, const struct vt_slot *slot)
{
    struct vt_type *inner = NULL;
    VT_TRY(vt_compile(flattening->types, slot->target, false, flattening->depth + 1, &inner));
    flattening->head.flags |= inner->flags & INHERITED_FLAGS;
    for (size_t at = 0; inner->slot_count && at < slot->size; at += slot->element_size)
        for (const struct vt_slot *each = vt_slots(inner); each != vt_slots_end(inner); each++)
            if (!flattening->condition_count || !vt_is_mere_data(each))
                VT_TRY(
                    add_slot(flattening, each, vt_conditions_of(inner, each), slot->offset + at));
    return VTFIX_OK;
}

static vtfix_status add_declared(struct flattening *flattening, struct vt_slot made)
{
    const size_t end = made.offset + made.size;
    if (made.kind == VTFIX_SLOT_EMBEDDED)
        return add_embedded(flattening, &made);
    /* Only an image asks which numbers an object has. */
    if (flattening->condition_count && vt_is_mere_data(&made))
        return VTFIX_OK;
    if (made.kind != VTFIX_SLOT_DISPATCH)
        return add_slot(flattening, &made, NULL, 0);
    /* Each has tables of its own. */
    for (made.size = VT_WORD; made.offset < end; made.offset += VT_WORD)
        VT_TRY(add_slot(flattening, &made, NULL, 0));
    return VTFIX_OK;
}

static vtfix_status add_all(struct flattening *flattening, const vtfix_slot *slots, size_t count)
{
    const struct vt_type *head = &flattening->head;
    for (size_t i = 0; i < count; i++) {
        struct vt_slot made;
        VT_TRY(
            vt_slot_init(&made, &slots[i], 1, head->name, head->size ? head->size : VT_MAX_BYTES));
        if (made.kind == VTFIX_SLOT_CONDITION) {
            flattening->condition_count++;
            continue;
        }
        flattening->first_condition = &slots[i - flattening->condition_count];
        VT_TRY(add_declared(flattening, made));
        flattening->condition_count = 0;
    }
    return flattening->condition_count
               ? VT_FAIL(VTFIX_ERROR_DECLARATION, "%s.%s: no slot follows this condition",
                         head->name, vt_slot_name(&slots[count - 1]))
               : VTFIX_OK;
}

int vt_compare_conditions(const struct vt_condition *a, const struct vt_condition *b)
{
    if (!a || !b)
        return !b - !a;
    int order = 0;
    while (!(order = memcmp(a, b, sizeof *a)) && a->has_next)
        a++, b++;
    return order;
}

/* The order of the declarations plays no part, so that images outlive a change in it. */
static int compare_slots(const void *left, const void *right, void *compiled)
{
    const struct vt_slot *a = left;
    const struct vt_slot *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return vt_compare_conditions(vt_conditions_of(compiled, a), vt_conditions_of(compiled, b));
}

static vtfix_status refuse_overlap(const struct vt_type *compiled, size_t first, size_t second)
{
    char names[VT_MESSAGE_SIZE] = "";
    const vtfix_type *type = compiled->declared;
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot->name && (first - slot->offset < slot->size || second - slot->offset < slot->size))
            vt_append(names, sizeof names, "%s%s.%s", *names ? " and " : "", compiled->name,
                      slot->name);
    }
    return VT_FAIL(VTFIX_ERROR_DECLARATION,
                   "%s: slots overlap at offset %zu (%s); give each of a union's members a "
                   "condition, with VTFIX_WHEN or in a callback",
                   compiled->name, second, names);
}

struct span {
    uint64_t begin;
    uint64_t end;
};

/* An end pointer is a slot too, although nothing stands for it. */
static vtfix_status check_overlap(const struct vt_type *compiled)
{
    VT_VECTOR(struct span) spans = {0};
    VT_TRY(VT_RESERVE(&spans, 2 * compiled->slot_count));
    for (const struct vt_slot *slot = vt_slots(compiled); slot != vt_slots_end(compiled); slot++) {
        if (slot->condition || !slot->size)
            continue;
        spans.items[spans.count++] = (struct span){slot->offset, slot->offset + slot->size};
        if (slot->length_kind == VTFIX_LENGTH_END)
            spans.items[spans.count++] = (struct span){slot->length, slot->length + VT_WORD};
    }
    VT_SORT(&spans);
    vtfix_status status = VTFIX_OK;
    for (size_t i = 1; i < spans.count && !status; i++)
        if (spans.items[i - 1].end > spans.items[i].begin)
            status = refuse_overlap(compiled, spans.items[i - 1].begin, spans.items[i].begin);
    VT_RELEASE(&spans);
    return status;
}

/* A tag must read the same on both sides. */
static vtfix_status check_tags(const struct vt_type *compiled, const struct vt_slot *slot)
{
    for (const struct vt_condition *tag = vt_conditions_of(compiled, slot); tag;
         tag = tag->has_next ? tag + 1 : NULL) {
        const struct vt_slot *over = vt_slot_in(compiled, tag->offset, tag->width);
        if (tag->offset < slot->offset + slot->size && slot->offset < tag->offset + tag->width)
            over = over && over->kind != VTFIX_SLOT_PLAIN ? over : slot;
        if (!over || over->kind == VTFIX_SLOT_PLAIN)
            continue;
        char name[VT_MESSAGE_SIZE] = "";
        vt_name_slot(name, sizeof name, compiled, slot->offset);
        return VT_FAIL(
            VTFIX_ERROR_DECLARATION,
            "%s: its tag, at offset %zu, lies in an address or a host-only field, and so "
            "would differ on the device; keep the tag in a plain field",
            name, (size_t)tag->offset);
    }
    return VTFIX_OK;
}

/* The slots, their conditions and the name follow the head, in one allocation. */
static vtfix_status assemble(struct flattening *flattening, struct vt_type **made)
{
    struct vt_type *head = &flattening->head;
    head->slot_count = flattening->slots.count;
    head->condition_count = flattening->conditions.count;
    struct vt_type *compiled = *made =
        malloc(vt_type_bytes(head) + strlen(head->name) + sizeof " *");
    if (!compiled)
        return VT_FAIL_MEMORY();
    *compiled = *head;
    compiled->name = (char *)compiled + vt_type_bytes(head);
    sprintf(compiled->name, "%s%s", head->name, head->list ? " *" : "");
    struct vt_slot *slots = (struct vt_slot *)vt_slots(compiled);
    for (size_t i = head->slot_count; i-- > 0;) {
        slots[i] = flattening->slots.items[i];
        if (slots[i].kind == VTFIX_SLOT_DISPATCH && !slots[i].condition)
            compiled->first_dispatch = slots[i].offset;
    }
    for (size_t i = 0; i < head->condition_count; i++)
        ((struct vt_condition *)vt_slots_end(compiled))[i] = flattening->conditions.items[i];

    qsort_r(slots, compiled->slot_count, sizeof *slots, compare_slots, compiled);
    for (size_t i = 0, end = 0; i < compiled->slot_count; i++)
        slots[i].furthest = end = VT_MAX(end, slots[i].offset + slots[i].size);
    for (size_t i = 0; i < compiled->slot_count; i++)
        VT_TRY(check_tags(compiled, &slots[i]));
    return check_overlap(compiled);
}

vtfix_status vt_flatten(struct vt_types *types, struct vt_type head, unsigned depth,
                        struct vt_type **made)
{
    const vtfix_type *type = head.declared;
    const vtfix_slot pointer = {
        .struct_size = sizeof pointer, .kind = VTFIX_SLOT_POINTER, .size = VT_WORD, .type = type};
    struct flattening flattening = {.types = types, .head = head, .depth = depth};
    vtfix_status status = head.list ? add_all(&flattening, &pointer, 1)
                                    : add_all(&flattening, type->slots, type->slot_count);
    if (!status)
        status = assemble(&flattening, made);
    VT_RELEASE(&flattening.slots);
    VT_RELEASE(&flattening.conditions);
    return status;
}
