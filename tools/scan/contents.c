#include "contents.h"
#include "library.h"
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

static bool find_long_double(Dwarf_Die type, unsigned depth)
{
    type = die_element(type);
    if (dwarf_tag(&type) == DW_TAG_base_type) {
        const char *name = dwarf_diename(&type);
        return name && strstr(name, "long double");
    }
    if (die_is_class(&type))
        FOR_EACH_CHILD (part, &type)
            if ((die_is_member(&part) || die_is_base(&part)) &&
                find_long_double(die_required_type(&part), die_deeper(depth)))
                return true;
    return false;
}

bool holds_long_double(Dwarf_Die type)
{
    return find_long_double(type, 0);
}

static struct scope *find_subclass(struct scope *class, unsigned depth)
{
    for (size_t i = 0; i < class->subclasses.count; i++) {
        struct scope *subclass = class->subclasses.items[i];
        if (library_kind_of(subclass) != NOT_LIBRARY)
            continue;
        if (die_size(&subclass->die) > die_size(&class->die))
            return subclass;
        FOR_EACH_CHILD (member, &subclass->die)
            if (die_is_member(&member))
                return subclass;
        if ((subclass = find_subclass(subclass, die_deeper(depth))))
            return subclass;
    }
    return NULL;
}

struct scope *subclass_with_data(struct scope *class)
{
    return find_subclass(class, 0);
}
