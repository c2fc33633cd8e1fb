#include "slot_advice.h"
#include "contents.h"
#include "message.h"

#include <string.h>

struct advice {
    const char *meaning, *macro;
    bool takes_type, takes_length;
};

static const struct advice function = {"for a function", "VTFIX_FUNCTION", false, false};
static const struct advice table = {"for a table", "VTFIX_DISPATCH", false, false};
static const struct advice one = {"for one struct", "VTFIX_POINTER", true, false};
static const struct advice objects = {"for an array of structs", "VTFIX_OBJECTS", true, true};
static const struct advice list = {"for an array of pointers, each to one struct", "VTFIX_POINTERS",
                                   true, true};
static const struct advice rows = {"for rows, each a struct of one pointer", "VTFIX_OBJECTS", true,
                                   true};
static const struct advice text = {"for a string", "VTFIX_STRING", false, false};
static const struct advice data = {"for an array", "VTFIX_DATA", false, true};
static const struct advice bytes = {"for bytes", "VTFIX_BYTES", false, true};
static const struct advice inside = {"if it points into what is copied anyway", "VTFIX_BORROWED",
                                     false, false};
static const struct advice as_is = {"if it is the device's address", "VTFIX_PLAIN", false, false};
static const struct advice unused = {"if the device does not use it", "VTFIX_HOST_FIELD", false,
                                     false};

enum {
    MAX_ADVICE = 6
};

static const struct advice *const advice_for[][MAX_ADVICE] = {
    [FIELD_FUNCTION] = {&function, &unused},
    [FIELD_TABLE] = {&table, &one, &objects, &unused},
    [FIELD_STRUCT] = {&one, &objects, &inside, &as_is, &unused},
    [FIELD_PLAIN_STRUCT] = {&one, &data, &inside, &as_is, &unused},
    [FIELD_LIST] = {&list, &rows, &inside, &as_is, &unused},
    [FIELD_ROWS] = {&rows, &inside, &as_is, &unused},
    [FIELD_TEXT] = {&text, &data, &inside, &as_is, &unused},
    [FIELD_NUMBERS] = {&data, &inside, &as_is, &unused},
    [FIELD_VOID] = {&one, &objects, &bytes, &inside, &as_is, &unused},
};

static bool has_function_pointer(Dwarf_Die *type)
{
    FOR_EACH_CHILD (member, type) {
        Dwarf_Die pointer;
        Dwarf_Die target;
        if (die_is_member(&member) && die_type(&member, &pointer) && die_type(&pointer, &target) &&
            dwarf_tag(&target) == DW_TAG_subroutine_type)
            return true;
    }
    return false;
}

static bool points_to_const(Dwarf_Die *pointer)
{
    Dwarf_Attribute attribute;
    Dwarf_Die qualified;
    return dwarf_formref_die(dwarf_attr(pointer, DW_AT_type, &attribute), &qualified) &&
           dwarf_tag(&qualified) == DW_TAG_const_type;
}

enum field_kind field_kind_of(const struct index *index, Dwarf_Die *pointer)
{
    Dwarf_Die target;
    Dwarf_Die row;
    if (!die_type(pointer, &target))
        return FIELD_VOID;
    if (dwarf_tag(&target) == DW_TAG_subroutine_type)
        return FIELD_FUNCTION;
    if (dwarf_tag(&target) == DW_TAG_pointer_type)
        return die_type(&target, &row) && !die_is_class(&row) ? FIELD_ROWS : FIELD_LIST;
    const char *name = dwarf_diename(&target);
    if (!die_is_class(&target))
        return name && strcmp(name, "char") == 0 ? FIELD_TEXT : FIELD_NUMBERS;
    if (points_to_const(pointer) && has_function_pointer(&target))
        return FIELD_TABLE;
    return !is_defined(index_class(index, target)) || holds_address(index, target)
               ? FIELD_STRUCT
               : FIELD_PLAIN_STRUCT;
}

/* VTFIX_DATA would take the size of a pointer for that of an element. */
bool serves_arrays(enum field_kind kind)
{
    for (size_t i = 0; i < MAX_ADVICE; i++)
        if (advice_for[kind][i] == &data)
            return false;
    return true;
}

const char *question_about(enum field_kind kind)
{
    if (kind == FIELD_VOID)
        return ": what does it point to?";
    return kind == FIELD_STRUCT || kind == FIELD_PLAIN_STRUCT ? ": one, or an array?" : "";
}

void advise_slots(enum field_kind kind, const char *place, const char *holder, const char *path,
                  bool is_yielded)
{
    const char *length = pool_format(", VTFIX_COUNT(%s, COUNT)", holder);
    bool names_type = false;
    for (size_t i = 0; i < MAX_ADVICE && advice_for[kind][i]; i++) {
        const struct advice *advice = advice_for[kind][i];
        names_type |= advice->takes_type;
        report(NOTE, place, "%s, %s %s(%s, %s%s%s)", advice->meaning, is_yielded ? "yield" : "add",
               advice->macro, holder, path, advice->takes_type ? ", TYPE" : "",
               advice->takes_length ? length : "");
    }
    if (names_type)
        report(NOTE, place, "TYPE is the name that a VTFIX_TYPE gives to the struct pointed to");
}
