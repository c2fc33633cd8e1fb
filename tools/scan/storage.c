/* Raw storage is an array of bytes that is large enough for an argument of its template, and is
 * aligned on purpose: by alignas, or by lying in a union. A name or a flag has neither. */
#include "storage.h"
#include "contents.h"
#include "library.h"

#include <string.h>

static bool is_byte_array(Dwarf_Die type)
{
    Dwarf_Die element = die_element(type);
    return dwarf_tag(&type) == DW_TAG_array_type && !die_is_class(&element) &&
           die_size(&element) == 1;
}

struct findings {
    const struct index *index;
    Dwarf_Die argument;
    bool has_room, has_pointer;
};

static void search(struct findings *found, Dwarf_Die *class, unsigned depth)
{
    FOR_EACH_CHILD (part, class) {
        if (!die_is_member(&part) && !die_is_base(&part))
            continue;
        Dwarf_Die type = die_required_type(&part);
        Dwarf_Die element = die_element(type);
        Dwarf_Die target;
        const bool is_aligned = dwarf_tag(class) == DW_TAG_union_type ||
                                dwarf_hasattr(&part, DW_AT_alignment) ||
                                dwarf_hasattr(class, DW_AT_alignment);
        found->has_room |=
            is_aligned && is_byte_array(type) && die_size(&type) >= die_size(&found->argument);
        found->has_pointer |= dwarf_tag(&type) == DW_TAG_pointer_type && die_type(&type, &target) &&
                              target.addr == found->argument.addr;
        /* The standard's optional has such bytes in a type that vtfix knows. */
        if (die_is_class(&element) &&
            library_kind_of(index_class(found->index, element)) <= LIBRARY_OTHER)
            search(found, &element, die_deeper(depth));
    }
}

static bool stores_address(struct scope *class, bool without_pointer)
{
    const die_list arguments = die_template_arguments(&class->die);
    for (size_t i = 0; i < arguments.count; i++) {
        struct findings found = {.index = class->index};
        if (dwarf_tag(arguments.items[i]) != DW_TAG_template_type_parameter ||
            !die_type(arguments.items[i], &found.argument))
            continue;
        struct scope *held =
            die_is_class(&found.argument) ? index_class(class->index, found.argument) : NULL;
        if (held && !is_defined(held))
            continue;
        search(&found, &class->die, 0);
        if (found.has_room && !(without_pointer && found.has_pointer) &&
            (holds_address(class->index, found.argument) ||
             (held && held != class && hides_address(held))))
            return true;
    }
    return false;
}

bool hides_address(struct scope *class)
{
    return stores_address(class, true);
}

bool has_raw_storage(struct scope *class)
{
    return stores_address(class, false);
}

bool is_aligned_bytes(const struct index *index, Dwarf_Die member)
{
    Dwarf_Die type = die_required_type(&member);
    Dwarf_Die element = die_element(type);
    if (die_size(&type) < sizeof(void *))
        return false;
    if (!die_is_class(&element))
        return is_byte_array(type) && dwarf_hasattr(&member, DW_AT_alignment);
    struct scope *class = index_class(index, element);
    const char *outer = class->parent ? dwarf_diename(&class->parent->die) : NULL;
    return outer && strstr(outer, "aligned_storage<") == outer;
}
