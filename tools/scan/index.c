#include "index.h"
#include "message.h"

#include <stdlib.h>
#include <string.h>

#define MARK_PREFIX "vtfix_mark_"

struct pending_alias {
    struct alias alias;
    Dwarf_Die die;
};

struct builder {
    struct index *index;
    LIST(struct pending_alias) typedefs;
};

/* A mark is `struct { Type *type; char text[]; } vtfix_mark_KIND_ORDER`. */
static void add_mark(struct index *index, Dwarf_Die *variable, const char *name)
{
    struct mark *mark = pool_allocate(sizeof *mark);
    const char *kind = name + strlen(MARK_PREFIX);
    const size_t length = strcspn(kind, "_");
    mark->kind = pool_format("%.*s", (int)length, kind);
    mark->order = strtoul(kind + length + (kind[length] != '\0'), NULL, 10);
    mark->variable = *variable;

    Dwarf_Die holder = die_required_type(variable);
    Dwarf_Die member = {0};
    while (die_next_child(&holder, &member) && !die_is_member(&member))
        continue;
    if (!member.addr || die_size(&holder) <= sizeof(void *))
        fail_damaged("a mark is empty");
    Dwarf_Die pointer = die_required_type(&member);
    mark->type = die_required_type(&pointer);
    mark->text = pool_format("%.*s", (int)(die_size(&holder) - sizeof(void *)),
                             object_value(index->object, variable) + sizeof(void *));
    LIST_ADD(&index->marks, mark);
}

static void add_variable(struct index *index, Dwarf_Die *variable)
{
    const char *name = dwarf_diename(variable);
    if (!name || !dwarf_hasattr(variable, DW_AT_location) ||
        !dwarf_hasattr_integrate(variable, DW_AT_type))
        return;
    if (strncmp(name, MARK_PREFIX, strlen(MARK_PREFIX)) == 0) {
        add_mark(index, variable, name);
    } else if (strstr(name, "_vtfix_slots")) {
        die_keep(&index->slot_arrays, *variable);
    }
}

static void add_children(struct builder *builder, Dwarf_Die *die, struct scope *parent,
                         unsigned depth)
{
    FOR_EACH_CHILD (child, die) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable) {
            add_variable(builder->index, &child);
        } else if (tag == DW_TAG_typedef) {
            struct pending_alias *pending = pool_allocate(sizeof *pending);
            *pending = (struct pending_alias){{dwarf_diename(&child), parent}, child};
            LIST_ADD(&builder->typedefs, pending);
        } else if (die_is_class(&child) || tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
                   tag == DW_TAG_subprogram) {
            struct scope *scope = pool_allocate(sizeof *scope);
            *scope = (struct scope){.die = child, .index = builder->index, .parent = parent};
            if (die_is_class(&child))
                LIST_ADD(&builder->index->classes, scope);
            add_children(builder, &child, scope, die_deeper(depth));
        }
    }
}

static int compare_to_class(const void *die, const void *item)
{
    const char *here = ((const Dwarf_Die *)die)->addr;
    const char *there = (*(struct scope *const *)item)->die.addr;
    return (here > there) - (here < there);
}

static int compare_marks(const void *left, const void *right)
{
    const unsigned long first = (*(struct mark *const *)left)->order;
    const unsigned long second = (*(struct mark *const *)right)->order;
    return (first > second) - (first < second);
}

struct scope *index_class(const struct index *index, Dwarf_Die type)
{
    struct scope **found = index->classes.count == 0
                               ? NULL
                               : bsearch(&type, index->classes.items, index->classes.count,
                                         sizeof(void *), compare_to_class);
    if (!found)
        fail_damaged("a class is missing");
    return *found;
}

static void add_to_bases(struct scope *class)
{
    FOR_EACH_CHILD (child, &class->die) {
        if (!die_is_base(&child))
            continue;
        struct scope *base = index_class(class->index, die_required_type(&child));
        LIST_ADD(&base->subclasses, class);
    }
}

struct index *index_build(const struct object *object)
{
    struct index *index = pool_allocate(sizeof *index);
    struct builder builder = {.index = index};
    index->object = object;
    if (!object_dwarf(object))
        return index;

    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t unit_type = 0;
    if (dwarf_get_units(object_dwarf(object), NULL, &unit, NULL, &unit_type, &die, NULL) != 0 ||
        !die.addr)
        fail_damaged("its debug information has no readable unit");
    if (unit_type == DW_UT_skeleton)
        fail("its debug information is in another file; compile it with -gno-split-dwarf");
    if (unit_type == DW_UT_type)
        fail("its types lie in sections of their own; compile it with -fno-debug-types-section");
    add_children(&builder, &die, NULL, 0);
    if (dwarf_get_units(object_dwarf(object), unit, &unit, NULL, NULL, NULL, NULL) == 0)
        fail("it joins several source files; give the object file of each");
    if (index->marks.count == 0 && object_has_symbol(object, MARK_PREFIX))
        fail("its debug information has no types; compile it with -g, and not -g1");

    for (size_t i = 0; i < builder.typedefs.count; i++) {
        struct pending_alias *pending = builder.typedefs.items[i];
        Dwarf_Die type;
        /* Those that VTFIX_MEMBERS makes have other numbers in another compile. */
        if (pending->alias.name &&
            strstr(pending->alias.name, "vtfix_class_") != pending->alias.name &&
            die_type(&pending->die, &type) && die_is_class(&type)) {
            struct scope *class = index_class(index, type);
            LIST_ADD(&class->aliases, &pending->alias);
        }
    }
    for (size_t i = 0; i < index->classes.count; i++)
        add_to_bases(index->classes.items[i]);
    if (index->marks.count > 0)
        qsort(index->marks.items, index->marks.count, sizeof(void *), compare_marks);
    return index;
}
