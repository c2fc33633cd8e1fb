#include "die.h"
#include "message.h"

#include <string.h>

enum {
    MAX_DEPTH = 4096
};

void die_keep(die_list *list, Dwarf_Die die)
{
    LIST_ADD(list, memcpy(pool_allocate(sizeof die), &die, sizeof die));
}

bool die_next_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    const int result = child->addr ? dwarf_siblingof(child, child) : dwarf_child(parent, child);
    if (result < 0 || (result == 0 && dwarf_tag(child) == DW_TAG_invalid))
        fail_damaged(dwarf_errmsg(-1));
    return result == 0;
}

unsigned die_deeper(unsigned depth)
{
    if (depth == MAX_DEPTH)
        fail_damaged("a type holds itself");
    return depth + 1;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(die, DW_AT_type, &attribute))
        return false;
    const bool is_found = dwarf_formref_die(&attribute, type);
    const int result = is_found ? dwarf_peel_type(type, type) : -1;
    if (dwarf_whatform(&attribute) == DW_FORM_ref_sig8 ||
        (result == 0 && dwarf_hasattr(type, DW_AT_signature)))
        fail("its types lie in sections of their own; compile it with -fno-debug-types-section");
    if (result < 0)
        fail_damaged(dwarf_errmsg(-1));
    return result == 0;
}

Dwarf_Die die_required_type(Dwarf_Die *die)
{
    Dwarf_Die type;
    if (!die_type(die, &type))
        fail_damaged("a type is missing");
    return type;
}

Dwarf_Die die_element(Dwarf_Die type)
{
    for (unsigned depth = 0; dwarf_tag(&type) == DW_TAG_array_type; depth = die_deeper(depth))
        type = die_required_type(&type);
    return type;
}

bool die_is_class(Dwarf_Die *die)
{
    const int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_member(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration);
}

bool die_is_base(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_inheritance;
}

bool die_is_reference(Dwarf_Die *type)
{
    const int tag = dwarf_tag(type);
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool die_is_public(Dwarf_Die *die, Dwarf_Die *class)
{
    Dwarf_Attribute attribute;
    Dwarf_Word access = 0;
    return dwarf_formudata(dwarf_attr(die, DW_AT_accessibility, &attribute), &access) == 0
               ? access == DW_ACCESS_public
               : dwarf_tag(class) != DW_TAG_class_type;
}

static void keep_arguments(die_list *arguments, Dwarf_Die *parent, unsigned depth)
{
    FOR_EACH_CHILD (child, parent) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_GNU_template_parameter_pack)
            keep_arguments(arguments, &child, die_deeper(depth));
        else if (tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
                 tag == DW_TAG_GNU_template_template_param)
            die_keep(arguments, child);
    }
}

die_list die_template_arguments(Dwarf_Die *class)
{
    die_list arguments = {0};
    keep_arguments(&arguments, class, 0);
    return arguments;
}

Dwarf_Word die_offset(Dwarf_Die *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_attr(member, DW_AT_data_member_location, &attribute) &&
        dwarf_formudata(&attribute, &offset) != 0)
        fail_damaged(dwarf_errmsg(-1));
    return offset;
}

Dwarf_Word die_size(Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* Not dwarf_decl_file, which before elfutils 0.189 misses DWARF 5's file number 0. */
static const char *die_file(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_decl_file, &attribute), &number) != 0)
        return NULL;
    if (!dwarf_diecu(die, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        fail_damaged(dwarf_errmsg(-1));
    return dwarf_filesrc(files, number, NULL, NULL);
}

const char *die_place(Dwarf_Die *die)
{
    const char *file = die_file(die);
    int line = 0;
    return file && dwarf_decl_line(die, &line) == 0 ? pool_format("%s:%d", file, line)
                                                    : "vtfix-scan";
}
