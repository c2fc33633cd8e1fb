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

static bool find_integer(Dwarf_Die *class, unsigned depth)
{
    FOR_EACH_CHILD (member, class) {
        if (!die_is_member(&member))
            continue;
        Dwarf_Die type = die_element(die_required_type(&member));
        Dwarf_Attribute attribute;
        Dwarf_Word encoding = 0;
        if (dwarf_tag(&type) == DW_TAG_base_type)
            dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
        if (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned ||
            encoding == DW_ATE_unsigned_char ||
            (!dwarf_diename(&member) && find_integer(&type, die_deeper(depth))))
            return true;
    }
    return false;
}

bool has_integer(Dwarf_Die *class)
{
    return find_integer(class, 0);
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
        {"span<", LIBRARY_SPAN},
        {"vector<", LIBRARY_ELEMENTS},
        {"reference_wrapper<", LIBRARY_REFERENCE},
        {"shared_ptr<", LIBRARY_POINTER},
        {"unique_ptr<", LIBRARY_POINTER},
        {"pair<", LIBRARY_PARTS},
        {"variant<", LIBRARY_ARGUMENTS},
        {"tuple<", LIBRARY_PARTS},
        {"__tuple_impl<", LIBRARY_PARTS},
    };
    if (!is_in_library(class) || class->declaration)
        return NOT_LIBRARY;
    const char *name = dwarf_diename(&class->die);
    for (size_t i = 0; name && i < sizeof known / sizeof *known; i++)
        if (strncmp(name, known[i].start, strlen(known[i].start)) == 0)
            return known[i].kind;
    return LIBRARY_OTHER;
}

bool owns_something(struct scope *class)
{
    const char *name = spelling_of(class);
    return strstr(name, "vector<") || strstr(name, "basic_string<") || strstr(name, "_ptr<");
}

/* g++ leaves the arguments out if a template's first declaration does not name its parameters. A
 * typedef has the first of them then, and a variant passes them all on to one of its parts. */
static die_list find_arguments(Dwarf_Die *class, unsigned depth)
{
    static const char *const typedefs[] = {"element_type", "value_type", "type"};
    die_list found = {0};
    const die_list arguments = die_template_arguments(class);
    for (size_t i = 0; i < arguments.count; i++)
        if (dwarf_tag(arguments.items[i]) == DW_TAG_template_type_parameter)
            LIST_ADD(&found, arguments.items[i]);
    FOR_EACH_CHILD (child, class)
        if (found.count == 0 && dwarf_tag(&child) == DW_TAG_typedef && dwarf_diename(&child) &&
            is_among(dwarf_diename(&child), typedefs, sizeof typedefs / sizeof *typedefs))
            die_keep(&found, child);
    FOR_EACH_CHILD (child, class) {
        if (found.count > 0 || (!die_is_member(&child) && !die_is_base(&child)))
            continue;
        Dwarf_Die part = die_required_type(&child);
        if (die_is_class(&part))
            found = find_arguments(&part, die_deeper(depth));
    }
    return found;
}

die_list type_arguments_of(Dwarf_Die *class)
{
    return find_arguments(class, 0);
}
