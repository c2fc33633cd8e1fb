#include "die.h"
#include "message.h"
#include "pool.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 4096
};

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
const char *die_file(Dwarf_Die *die)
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

const char *die_path(Dwarf_Die *die)
{
    const char *file = die_file(die);
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(
        dwarf_attr(dwarf_diecu(die, &unit, NULL, NULL), DW_AT_comp_dir, &attribute));
    if (!file || !directory)
        return file;
    const size_t length = strlen(directory);
    if (strncmp(file, directory, length) == 0 && file[length] == '/')
        file += length + 1;
    if (file[0] == '/')
        return file;

    /* The directory on record may be false, after -ffile-prefix-map or from a compiler's cache. */
    char here[PATH_MAX];
    return realpath(file, here) ? pool_format("%s", here) : pool_format("%s/%s", directory, file);
}

const char *die_place(Dwarf_Die *die)
{
    const char *file = die_file(die);
    int line = 0;
    return file && dwarf_decl_line(die, &line) == 0 ? pool_format("%s:%d", file, line)
                                                    : "vtfix-scan";
}
