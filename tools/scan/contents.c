#include "contents.h"
#include "message.h"
#include "spelling.h"

#include <string.h>

bool is_defined(struct scope *class)
{
    return !dwarf_hasattr(&class->die, DW_AT_declaration);
}

void require_defined(struct scope *class)
{
    if (!is_defined(class))
        fail("its debug information only names class %s; compile it with " FULL_CLASSES_FLAGS,
             spelling_of(class));
}

static bool find_address(const struct index *index, Dwarf_Die type, unsigned depth)
{
    type = die_element(type);
    Dwarf_Die target;
    switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return true;
    case DW_TAG_ptr_to_member_type:
        return die_type(&type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type;
    default:
        break;
    }
    if (!die_is_class(&type))
        return false;

    struct scope *class = index_class(index, type);
    require_defined(class);
    if (class->holds_address == 0) {
        bool is_found = false;
        FOR_EACH_CHILD (part, &class->die)
            if (die_is_member(&part) || die_is_base(&part))
                is_found |= dwarf_hasattr(&part, DW_AT_virtuality) ||
                            find_address(index, die_required_type(&part), die_deeper(depth));
        class->holds_address = is_found ? 1 : -1;
    }
    return class->holds_address > 0;
}

bool holds_address(const struct index *index, Dwarf_Die type)
{
    return find_address(index, type, 0);
}

static bool find_vptr(const struct index *index, struct scope *class, unsigned depth)
{
    if (class->has_vptr == 0) {
        bool is_found = false;
        FOR_EACH_CHILD (part, &class->die) {
            is_found |= dwarf_hasattr(&part, DW_AT_virtuality);
            if (die_is_base(&part)) {
                struct scope *base = index_class(index, die_required_type(&part));
                is_found |= find_vptr(index, base, die_deeper(depth));
            }
        }
        class->has_vptr = is_found ? 1 : -1;
    }
    return class->has_vptr > 0;
}

bool has_vptr(const struct index *index, struct scope *class)
{
    return find_vptr(index, class, 0);
}

static bool is_namespace(struct scope *scope, const char *name)
{
    const char *own = scope ? dwarf_diename(&scope->die) : NULL;
    return own && dwarf_tag(&scope->die) == DW_TAG_namespace && strcmp(own, name) == 0;
}

static bool is_in_library(const struct scope *class)
{
    for (struct scope *scope = class->parent; scope; scope = scope->parent) {
        const bool is_in_cuda = is_namespace(scope->parent, "cuda") && !scope->parent->parent;
        if (is_namespace(scope, "std") ? !scope->parent || is_in_cuda
                                       : is_namespace(scope, "vtfix") && !scope->parent)
            return true;
    }
    return false;
}

enum library_kind library_kind_of(struct scope *class)
{
    static const struct {
        const char *start;
        enum library_kind kind;
    } known[] = {
        {"vector<bool,", LIBRARY_OTHER},
        {"basic_string<", LIBRARY_CLOSED},
        {"basic_string_view<", LIBRARY_CLOSED},
        {"enable_shared_from_this<", LIBRARY_CLOSED},
        {"functions<", LIBRARY_CLOSED},
        {"host_only<", LIBRARY_CLOSED},
        {"array<", LIBRARY_ELEMENTS},
        {"optional<", LIBRARY_ELEMENTS},
        {"span<", LIBRARY_ELEMENTS},
        {"vector<", LIBRARY_ELEMENTS},
        {"reference_wrapper<", LIBRARY_POINTER},
        {"shared_ptr<", LIBRARY_POINTER},
        {"unique_ptr<", LIBRARY_POINTER},
        {"pair<", LIBRARY_ARGUMENTS},
        {"variant<", LIBRARY_ARGUMENTS},
        {"tuple<", LIBRARY_PARTS},
        {"_Head_base<", LIBRARY_PARTS},
        {"_Tuple_impl<", LIBRARY_PARTS},
        {"__tuple_impl<", LIBRARY_PARTS},
        {"__tuple_leaf<", LIBRARY_PARTS},
    };
    if (!is_in_library(class))
        return NOT_LIBRARY;
    const char *name = dwarf_diename(&class->die);
    for (size_t i = 0; name && i < sizeof known / sizeof *known; i++)
        if (strncmp(name, known[i].start, strlen(known[i].start)) == 0)
            return known[i].kind;
    return LIBRARY_OTHER;
}
