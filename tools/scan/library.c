/* <vtfix/detail/shape.hpp> has the same names. */
#include "library.h"
#include "spelling.h"

#include <string.h>

static bool is_namespace(struct scope *scope, const char *name)
{
    const char *own = scope ? dwarf_diename(&scope->die) : NULL;
    return own && dwarf_tag(&scope->die) == DW_TAG_namespace && strcmp(own, name) == 0;
}

/* "" for none, and for one with no name. */
static const char *outermost_namespace(struct scope *class)
{
    while (class->parent)
        class = class->parent;
    const char *name = dwarf_diename(&class->die);
    return name && is_namespace(class, name) && strstr(name, "_GLOBAL__N_") != name ? name : "";
}

static bool is_standard(const struct scope *class)
{
    for (struct scope *scope = class->parent; scope; scope = scope->parent) {
        const bool is_in_cuda = is_namespace(scope->parent, "cuda") && !scope->parent->parent;
        if (is_namespace(scope, "std")
                ? !scope->parent || is_in_cuda
                : (is_namespace(scope, "vtfix") || is_namespace(scope, "__gnu_cxx")) &&
                      !scope->parent)
            return true;
    }
    return false;
}

/* Eigen keeps the elements in the object, unless one of the last two arguments is -1. */
static bool is_unbounded(const char *name)
{
    const char *last = strrchr(name, ',');
    const char *before = last ? memrchr(name, ',', (size_t)(last - name)) : NULL;
    return before && strstr(before, " -1");
}

enum library_kind library_kind_of(struct scope *class)
{
    static const struct {
        const char *space; /* NULL for the standard's */
        const char *start;
        enum library_kind kind;
    } known[] = {
        {NULL, "vector<bool,", LIBRARY_OTHER},
        {NULL, "basic_string<", LIBRARY_CLOSED},
        {NULL, "basic_string_view<", LIBRARY_CLOSED},
        {NULL, "enable_shared_from_this<", LIBRARY_CLOSED},
        {NULL, "functions<", LIBRARY_CLOSED},
        {NULL, "host_only<", LIBRARY_CLOSED},
        {NULL, "weak_ptr<", LIBRARY_CLOSED},
        {NULL, "__normal_iterator<", LIBRARY_CLOSED},
        {NULL, "__wrap_iter<", LIBRARY_CLOSED},
        {NULL, "array<", LIBRARY_ELEMENTS},
        {NULL, "optional<", LIBRARY_ELEMENTS},
        {NULL, "span<", LIBRARY_SPAN},
        {NULL, "vector<", LIBRARY_ELEMENTS},
        {NULL, "reference_wrapper<", LIBRARY_REFERENCE},
        {NULL, "shared_ptr<", LIBRARY_POINTER},
        {NULL, "unique_ptr<", LIBRARY_POINTER},
        {NULL, "pair<", LIBRARY_PARTS},
        {NULL, "variant<", LIBRARY_ARGUMENTS},
        {NULL, "tuple<", LIBRARY_PARTS},
        {NULL, "__tuple_impl<", LIBRARY_PARTS},
        {"boost", "shared_ptr<", LIBRARY_POINTER},
        {"boost", "weak_ptr<", LIBRARY_CLOSED},
        {"Eigen", "Array<", LIBRARY_ELEMENTS},
        {"Eigen", "Matrix<", LIBRARY_ELEMENTS},
        {"Kokkos", "DynRankView<", LIBRARY_CLOSED},
        {"Kokkos", "OffsetView<", LIBRARY_CLOSED},
        {"Kokkos", "View<", LIBRARY_CLOSED},
        {"thrust", "device_ptr<", LIBRARY_CLOSED},
        {"thrust", "device_vector<", LIBRARY_CLOSED},
    };
    const char *name = dwarf_diename(&class->die);
    const char *space = outermost_namespace(class);
    const bool is_of_standard = is_standard(class);
    if (class->is_declared_plain)
        return LIBRARY_CLOSED;
    if (strcmp(space, "Eigen") == 0 ? !name || !is_unbounded(name) : class->declaration != NULL)
        return NOT_LIBRARY;
    for (size_t i = 0; name && i < sizeof known / sizeof *known; i++)
        if ((known[i].space ? strcmp(known[i].space, space) == 0 : is_of_standard) &&
            strncmp(name, known[i].start, strlen(known[i].start)) == 0)
            return known[i].kind;
    return is_of_standard ? LIBRARY_OTHER : NOT_LIBRARY;
}

bool owns_something(struct scope *class)
{
    const char *name = spelling_of(class);
    return strstr(name, "vector<") || strstr(name, "basic_string<") || strstr(name, "_ptr<") ||
           strstr(name, "Eigen::") || strstr(name, "allocator<") || strstr(name, "function<") ||
           strstr(name, "iterator<");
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

bool is_behind_cuda_handle(struct scope *class)
{
    static const char *const names[] = {"CUevent_st", "CUstream_st", "cudaArray",
                                        "cudaMipmappedArray"};
    return is_among(spelling_of(class), names, sizeof names / sizeof *names);
}

bool is_integer_handle(Dwarf_Die member)
{
    static const char *const names[] = {"cudaTextureObject_t", "cudaSurfaceObject_t", "CUtexObject",
                                        "CUsurfObject"};
    Dwarf_Attribute attribute;
    Dwarf_Die type = member;
    for (unsigned depth = 0; dwarf_formref_die(dwarf_attr(&type, DW_AT_type, &attribute), &type) &&
                             dwarf_tag(&type) != DW_TAG_pointer_type && !die_is_reference(&type);
         depth = die_deeper(depth))
        if (dwarf_diename(&type) &&
            is_among(dwarf_diename(&type), names, sizeof names / sizeof *names))
            return true;
    return false;
}

bool is_library_file(const char *file)
{
    static const char *const parts[] = {"/usr/include/",   "/include/c++/",  "/include/vtfix/",
                                        "-linux/include/", "/cuda/include/", "/lib/clang/"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strstr(file, parts[i]))
            return true;
    return false;
}

static const char *folder_of(struct scope *class)
{
    const char *place = die_place(&class->die);
    const char *slash = strrchr(place, '/');
    return pool_format("%.*s", slash ? (int)(slash - place) : 0, place);
}

/* The debug information does not say which headers are the system's. A library's lie in a folder
 * of their own, and have a namespace of their own. */
bool is_foreign(struct scope *class, struct scope *const *users, size_t user_count)
{
    const char *space = outermost_namespace(class);
    for (const struct scope *outer = class; outer; outer = outer->parent)
        if (outer->declaration)
            return false;
    bool is_apart = *space || is_library_file(die_place(&class->die));
    for (size_t i = 0; is_apart && i < user_count; i++)
        is_apart = library_kind_of(users[i]) != NOT_LIBRARY ||
                   ((!*space || strcmp(space, outermost_namespace(users[i])) != 0) &&
                    strcmp(folder_of(class), folder_of(users[i])) != 0);
    return is_apart;
}
