#include "spelling.h"

#include <ctype.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The last is the name that nvcc gives an anonymous namespace for the host's compiler. */
static size_t anonymous_prefix_length(const char *text)
{
    static const char *const starts[] = {"(anonymous namespace)", "<unnamed>", "{anonymous}",
                                         "_GLOBAL__N_"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(text, starts[i]) && strstr(text, "::"))
            return (size_t)(strstr(text, "::") + 2 - text);
    return 0;
}

/* The name of Thrust's inline namespace has the GPUs of the compile, and the scan's has one. */
static size_t passed_prefix_length(const char *text)
{
    const size_t length = strcspn(text, ":<>, ");
    return starts_with(text, "THRUST_") && starts_with(text + length - 3, "_NS::")
               ? length + 2
               : anonymous_prefix_length(text);
}

/* Compilers write template arguments into a name, almost as source. */
static const char *as_source(const char *name)
{
    enum {
        DIGITS_OF_INT64_MAX = 19
    };
    char *source = pool_allocate(2 * strlen(name) + 1);
    char *next = source;
    for (size_t digits = 0; *name;) {
        const size_t skipped = passed_prefix_length(name);
        name += skipped;
        if (skipped > 0)
            continue;
        digits = isdigit((unsigned char)*name) ? digits + 1 : 0;
        *next++ = *name++;
        if (digits >= DIGITS_OF_INT64_MAX && (*name == ',' || *name == '>'))
            *next++ = 'U';
    }
    return source;
}

/* What has no name in source gets one with a mark that is_usable looks for. */
static bool is_usable(const char *spelling)
{
    static const char *const marks[] = {")::",      "<lambda",    "(lambda", "<unnamed",
                                        "(unnamed", "(anonymous", "{unnamed"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(spelling, marks[i]))
            return false;
    return true;
}

static const char *qualify(struct scope *parent, const char *name)
{
    if (!parent)
        return as_source(name);
    if (die_is_class(&parent->die))
        return pool_format("%s::%s", spelling_of(parent), as_source(name));
    const char *outer = dwarf_diename(&parent->die);
    if (dwarf_tag(&parent->die) == DW_TAG_subprogram)
        return qualify(parent->parent, pool_format("%s()::%s", outer ? outer : "", name));
    return qualify(parent->parent, outer ? pool_format("%s::%s", outer, name) : name);
}

const char *spelling_of(struct scope *class)
{
    if (class->spelling)
        return class->spelling;
    const char *name = dwarf_diename(&class->die);
    class->spelling = qualify(class->parent, name ? name : "(unnamed)");
    class->has_own_name = is_usable(class->spelling);
    for (size_t i = 0; i < class->aliases.count && !is_usable(class->spelling); i++) {
        const struct alias *alias = class->aliases.items[i];
        const char *other = qualify(alias->parent, alias->name);
        if (is_usable(other))
            class->spelling = other;
    }
    return class->spelling;
}

bool is_spellable(struct scope *class)
{
    return is_usable(spelling_of(class));
}

/* Of one template argument, or of all that are left. */
static size_t argument_length(const char *text, bool is_pack)
{
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        depth += (text[length] == '<') - (text[length] == '>');
        if (depth < 0 || (depth == 0 && text[length] == ',' && !is_pack))
            break;
    }
    return length;
}

static const char *exact_spelling_of(struct scope *class);

/* g++ writes every integer, and a null pointer, as a bare number. */
static const char *exact_value(Dwarf_Die *type, const char *text)
{
    static const char *const suffixes[][2] = {{"int", ""},
                                              {"unsigned int", "U"},
                                              {"long int", "L"},
                                              {"long unsigned int", "UL"},
                                              {"long long int", "LL"},
                                              {"long long unsigned int", "ULL"}};
    const char *name = dwarf_diename(type);
    if (text[strspn(text, "-0123456789")] != '\0')
        return text;
    if (dwarf_tag(type) != DW_TAG_base_type || !name)
        return dwarf_tag(type) == DW_TAG_enumeration_type ? text : "nullptr";
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
        if (strcmp(name, suffixes[i][0]) == 0)
            return pool_format("%s%s", text, suffixes[i][1]);
    return pool_format("(%s)%s", name, text);
}

static const char *exact_argument(const struct index *index, Dwarf_Die *argument, const char *text)
{
    Dwarf_Die type;
    if (!die_type(argument, &type))
        return text;
    if (dwarf_tag(argument) == DW_TAG_template_value_parameter)
        return exact_value(&type, text);
    for (unsigned depth = 0; !die_is_class(&type); depth = die_deeper(depth))
        if (!die_type(&type, &type))
            return text;
    struct scope *class = index_class(index, type);
    const char *found = strstr(text, spelling_of(class));
    return found ? pool_format("%.*s%s%s", (int)(found - text), text, exact_spelling_of(class),
                               found + strlen(spelling_of(class)))
                 : text;
}

static const char *exact_name(struct scope *class, const char *name)
{
    const die_list arguments = die_template_arguments(&class->die);
    const char *rest = name + strcspn(name, "<");
    const char *exact = pool_format("%.*s", (int)(rest - name), name);
    for (size_t i = 0; i < arguments.count; i++) {
        if (*rest != (i == 0 ? '<' : ','))
            return name;
        const char *start = rest + 1 + strspn(rest + 1, " ");
        const size_t length = argument_length(start, false);
        exact = pool_format("%s%.*s%s", exact, (int)(start - rest), rest,
                            exact_argument(class->index, arguments.items[i],
                                           pool_format("%.*s", (int)length, start)));
        rest = start + length;
    }
    return pool_format("%s%s", exact, rest);
}

static const char *exact_spelling_of(struct scope *class)
{
    const char *spelling = spelling_of(class);
    if (!class->has_own_name || !strchr(spelling, '<'))
        return spelling;
    const char *name = as_source(dwarf_diename(&class->die));
    if (class->parent && die_is_class(&class->parent->die))
        return pool_format("%s::%s", exact_spelling_of(class->parent), exact_name(class, name));
    return pool_format("%.*s%s", (int)(strlen(spelling) - strlen(name)), spelling,
                       exact_name(class, name));
}

const char *argument_spelling_of(struct scope *class)
{
    const char *spelling = exact_spelling_of(class);
    return strchr(spelling, ',') ? pool_format("(%s)", spelling) : spelling;
}

const char *template_pattern_of(struct scope *class)
{
    const char *spelling = spelling_of(class);
    const char *parameters = "";
    const char *arguments = "";
    if (class->parent && die_is_class(&class->parent->die))
        return NULL;
    FOR_EACH_CHILD (child, &class->die) {
        const int tag = dwarf_tag(&child);
        const bool is_type = tag == DW_TAG_template_type_parameter;
        if (tag == DW_TAG_GNU_template_parameter_pack || tag == DW_TAG_GNU_template_template_param)
            return NULL;
        if (!is_type && tag != DW_TAG_template_value_parameter)
            continue;
        if (!dwarf_diename(&child))
            return NULL;
        const char *comma = *arguments ? ", " : "";
        parameters = pool_format("%s%s%s %s", parameters, comma, is_type ? "class" : "auto",
                                 dwarf_diename(&child));
        arguments = pool_format("%s%s%s", arguments, comma, dwarf_diename(&child));
    }
    return *arguments ? pool_format("(%s), (%.*s<%s>)", parameters, (int)strcspn(spelling, "<"),
                                    spelling, arguments)
                      : NULL;
}

const char *global_spelling_of(struct scope *class)
{
    return pool_format("::%s", exact_spelling_of(class));
}

const char *type_spelling_of(struct scope *class)
{
    const char *global = global_spelling_of(class);
    const int tag = dwarf_tag(&class->die);
    if (!class->has_own_name)
        return global;
    return pool_format("%s %s",
                       tag == DW_TAG_union_type   ? "union"
                       : tag == DW_TAG_class_type ? "class"
                                                  : "struct",
                       global);
}

/* Without spaces, parentheses, a keyword or a leading `::`. */
static const char *essence(const char *text)
{
    static const char *const prefixes[] = {"(", "const ", "struct ", "class ", "union ", "::"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (starts_with(text, prefixes[i]))
            text += strlen(prefixes[i]);
    char *kept = pool_allocate(strlen(text) + 1);
    for (char *next = kept; *text; text++)
        if (!strchr(" ()", *text))
            *next++ = *text;
    return kept;
}

/* Most classes fail this, which allocates nothing. */
static bool mentions(const char *text, const char *name)
{
    return name && memmem(text, strlen(text), name, strcspn(name, "<"));
}

static bool is_named(struct scope *class, const char *text)
{
    if (mentions(text, dwarf_diename(&class->die)) &&
        strcmp(essence(text), essence(spelling_of(class))) == 0)
        return true;
    for (size_t i = 0; i < class->aliases.count; i++) {
        const struct alias *alias = class->aliases.items[i];
        if (mentions(text, alias->name) &&
            strcmp(essence(text), essence(qualify(alias->parent, alias->name))) == 0)
            return true;
    }
    return false;
}

struct scope *class_named(const struct index *index, const char *text)
{
    for (size_t i = 0; i < index->classes.count; i++)
        if (is_named(index->classes.items[i], text))
            return index->classes.items[i];
    return NULL;
}

/* As people write it, with no inline namespace. */
static const char *usual_spelling_of(struct scope *class)
{
    const char *spelling = spelling_of(class);
    for (struct scope *outer = class->parent; outer; outer = outer->parent) {
        const char *name = dwarf_diename(&outer->die);
        const char *at = name ? strstr(spelling, pool_format("::%s::", name)) : NULL;
        if (at && dwarf_hasattr(&outer->die, DW_AT_export_symbols))
            spelling = pool_format("%.*s%s", (int)(at - spelling), spelling, at + 2 + strlen(name));
    }
    return spelling;
}

static bool fits(const char *name, const char *pattern, const char *const *parameters,
                 size_t parameter_count)
{
    LIST(const char) used = {0};
    for (pattern = essence(pattern); *pattern && *pattern == *name;) {
        const bool starts_argument = *pattern == '<' || *pattern == ',';
        pattern++, name++;
        const size_t length = strcspn(pattern, ",>.");
        const char *word = starts_argument ? pool_format("%.*s", (int)length, pattern) : "";
        if (!is_among(word, parameters, parameter_count) || is_among(word, used.items, used.count))
            continue;
        LIST_ADD(&used, word);
        name += argument_length(name, pattern[length] == '.');
        pattern += length + strspn(pattern + length, ".");
    }
    return *pattern == *name;
}

bool is_instance(struct scope *class, const char *pattern, const char *const *parameters,
                 size_t parameter_count)
{
    return mentions(pattern, dwarf_diename(&class->die)) &&
           (fits(essence(spelling_of(class)), pattern, parameters, parameter_count) ||
            fits(essence(usual_spelling_of(class)), pattern, parameters, parameter_count));
}
