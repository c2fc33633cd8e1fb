/* A mark holds a declaration's text. Only names are read from it: the compiler judges the rest
 * when it builds the program. */
#include "declared.h"
#include "spelling.h"

#include <string.h>

typedef LIST(char) arguments;

/* Splits at the commas that the preprocessor would, up to the end or an unmatched `)`. */
static arguments split(const char *text)
{
    arguments found = {0};
    for (bool is_last = false; !is_last; text++) {
        const char *start = text += strspn(text, " ");
        for (int depth = 0; *text && (depth > 0 || (*text != ',' && *text != ')')); text++) {
            if (text[0] == '\'' && text[1] && text[2] == '\'')
                text += 2;
            depth += (*text == '(') - (*text == ')');
        }
        const char *end = text;
        while (end > start && end[-1] == ' ')
            end--;
        LIST_ADD(&found, pool_format("%.*s", (int)(end - start), start));
        is_last = *text != ',';
    }
    return found;
}

static bool has_member(Dwarf_Die *class, const char *name, unsigned depth)
{
    FOR_EACH_CHILD (member, class) {
        if (!die_is_member(&member))
            continue;
        const char *own = dwarf_diename(&member);
        Dwarf_Die type = die_required_type(&member);
        if (own ? strcmp(own, name) == 0 : has_member(&type, name, die_deeper(depth)))
            return true;
    }
    return false;
}

/* As C++ looks a name up, so that a member does not speak for one that it hides. */
static struct scope *find_owner(const struct index *index, struct scope *class, const char *name,
                                unsigned depth)
{
    if (has_member(&class->die, name, 0))
        return class;
    struct scope *owner = NULL;
    FOR_EACH_CHILD (base, &class->die)
        if (!owner && die_is_base(&base))
            owner = find_owner(index, index_class(index, die_required_type(&base)), name,
                               die_deeper(depth));
    return owner;
}

static void add(const struct index *index, struct scope *class, struct declared declared)
{
    struct scope *start = class;
    declared.text = declared.path;
    const char *qualifier = strrchr(declared.path, ':');
    if (qualifier && qualifier > declared.path) {
        start = class_named(
            index, pool_format("%.*s", (int)(qualifier - 1 - declared.path), declared.path));
        declared.path = qualifier + 1;
    }
    const char *name = pool_format("%.*s", (int)strcspn(declared.path, "."), declared.path);
    declared.owner = find_owner(index, start ? start : class, name, 0);
    if (declared.owner)
        LIST_ADD(&class->declared,
                 memcpy(pool_allocate(sizeof declared), &declared, sizeof declared));
}

static bool is_one_of(const char *text, const char *kinds)
{
    return strstr(kinds, pool_format(" %.*s ", (int)strcspn(text, " ("), text));
}

static void read_member(const struct index *index, struct scope *class, const char *text,
                        bool is_tagged)
{
    struct declared declared = {.path = text, .following = FOLLOW_ONE, .is_tagged = is_tagged};
    if (!strchr(text, '(')) {
        add(index, class, declared);
        return;
    }
    const arguments inner = split(strchr(text, '(') + 1);
    if (is_one_of(text, " when ")) {
        LIST_ADD(&class->siblings, inner.items[0]);
        read_member(index, class, inner.items[inner.count - 1], true);
        return;
    }
    declared.path = inner.items[0];
    size_t length = 1;
    if (is_one_of(text, " as ") && inner.count > 1) {
        declared.target = class_named(index, inner.items[length++]);
        declared.following = inner.count > length ? FOLLOW_ARRAY : FOLLOW_ONE;
    } else {
        declared.following =
            is_one_of(text, " borrowed link host_only plain ") ? FOLLOW_NOT : FOLLOW_ARRAY;
    }
    add(index, class, declared);
    class->is_declared_plain |= strcmp(declared.path, "this") == 0;
    for (size_t i = length; i < inner.count && is_one_of(text, " array rows as "); i++)
        LIST_ADD(&class->siblings, inner.items[i]);

    /* A length may be an end pointer, which needs no declaration of its own. */
    if (is_one_of(text, " array as ") && inner.count == length + 1)
        add(index, class, (struct declared){.path = inner.items[length], .is_tagged = is_tagged});
}

bool is_of_template(const struct mark *declaration)
{
    return strcmp(declaration->kind, "template") == 0;
}

static void read_members(const struct index *index, struct scope *class, struct mark *mark)
{
    const arguments list = split(mark->text);
    class->declaration = mark;
    for (size_t i = is_of_template(mark) ? 2 : 1; i < list.count; i++)
        read_member(index, class, list.items[i], false);
}

/* Its text is (class T, int N), (Grid<T, N>), members... */
static void read_template(const struct index *index, struct mark *mark)
{
    const arguments list = split(mark->text);
    const arguments parameters = split(list.items[0] + (list.items[0][0] == '('));
    LIST(const char) names = {0};
    for (size_t i = 0; i < parameters.count; i++) {
        const char *name = parameters.items[i] + strlen(parameters.items[i]);
        while (name > parameters.items[i] && !strchr(" .*&", name[-1]))
            name--;
        LIST_ADD(&names, name);
    }
    for (size_t i = 0; i < index->classes.count && list.count > 1; i++) {
        struct scope *class = index->classes.items[i];
        if (!class->declaration && is_instance(class, list.items[1], names.items, names.count))
            read_members(index, class, mark);
    }
}

/* The declaration of one instance wins over that of its template. */
void read_declarations(const struct index *index)
{
    for (size_t i = 0; i < index->marks.count; i++) {
        struct mark *mark = index->marks.items[i];
        if (strcmp(mark->kind, "members") == 0)
            read_members(index, index_class(index, mark->type), mark);
    }
    for (size_t i = 0; i < index->marks.count; i++)
        if (is_of_template(index->marks.items[i]))
            read_template(index, index->marks.items[i]);
}

const char *declaration_start(const struct mark *declaration)
{
    return pool_format("VTFIX_%sMEMBERS(%s", is_of_template(declaration) ? "TEMPLATE_" : "",
                       declaration->text);
}
