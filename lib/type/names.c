/* Names what lies at an offset, by the user's own slots. */
#include <string.h>

#include "lib/type/slot.h"

/* NOLINTBEGIN(misc-no-recursion): no deeper than VT_MAX_NESTING */
void vt_name_in_slot(char *text, size_t size, const vtfix_slot *slot, size_t offset,
                     const struct vt_condition *conditions)
{
    const bool embedded = slot->kind == VTFIX_SLOT_EMBEDDED;
    size_t step = slot->size;
    if (embedded ? slot->type->size != 0 : slot->kind <= VTFIX_SLOT_POINTER)
        step = embedded ? slot->type->size : VT_WORD;
    const size_t inside = offset - slot->offset;

    /* A flexible array's slot is named by its first element. */
    const char *name = vt_slot_name(slot);
    size_t length = strlen(name);
    const bool repeated = inside >= slot->size;
    if (repeated && length > 3 && strcmp(name + length - 3, "[0]") == 0)
        length -= 3;
    if (length)
        vt_append(text, size, ".%.*s", (int)length, name);
    if (repeated || slot->size > step)
        vt_append(text, size, "[%zu]", inside / step);
    if (embedded)
        vt_name_in_type(text, size, slot->type, inside % step, conditions);
}

/* Takes the conditions from `first` up to `slot` off the list. False if it has others. */
static bool take_conditions(const vtfix_slot *first, const vtfix_slot *slot,
                            const struct vt_condition **list)
{
    for (; first != slot; first++) {
        const struct vt_condition own = vt_condition_from(first, 0);
        if (!*list || own.value != (*list)->value || own.is_negated != (*list)->is_negated)
            return false;
        *list = (*list)->has_next ? *list + 1 : NULL;
    }
    return !*list || slot->kind == VTFIX_SLOT_EMBEDDED;
}

void vt_name_in_type(char *text, size_t size, const vtfix_type *type, size_t offset,
                     const struct vt_condition *conditions)
{
    const size_t length = strlen(text);
    for (size_t i = 0, first = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        const struct vt_condition *rest = conditions;
        if (slot->kind == VTFIX_SLOT_CONDITION)
            continue;
        const bool is_there =
            slot->kind != VTFIX_SLOT_CALLBACK && offset - slot->offset < slot->size;
        if (is_there && take_conditions(&type->slots[first], slot, &rest)) {
            text[length] = '\0';
            vt_name_in_slot(text, size, slot, offset, rest);
            return;
        }
        if (is_there && !conditions && slot->kind != VTFIX_SLOT_PLAIN &&
            slot->length.kind != VTFIX_LENGTH_UNTYPED_) {
            vt_append(text, size, "%s", text[length] ? " or " : "");
            vt_name_in_slot(text, size, slot, offset, NULL);
        }
        first = i + 1;
    }
}
/* NOLINTEND(misc-no-recursion) */
