/* Classes of different files are one if their names are. g++ does not record that a method is
 * pure, so a class is judged by its vtable where a file holds one. A class with no vtable has no
 * objects in these files, and is taken for concrete if nothing derives from it. */
#include "subclasses.h"
#include "contents.h"
#include "library.h"
#include "message.h"
#include "spelling.h"
#include "vtables.h"

#include <search.h>
#include <string.h>

struct relative {
    const char *name;
    const char *place;
    LIST(struct relative) bases;
    enum vtable vtable;
    bool has_subclass, is_listed, is_settled;
    /* A module whose pointers may lead to this class. */
    const char *module;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct relative *)left)->name, ((const struct relative *)right)->name);
}

static struct relative *relative_of(struct family *family, struct scope *class)
{
    struct relative *fresh = pool_allocate(sizeof *fresh);
    fresh->name = spelling_of(class);
    struct relative **found = tsearch(fresh, &family->by_name, compare_names);
    if (!found)
        fail("out of memory");
    if (*found == fresh)
        LIST_ADD(&family->relatives, fresh);
    return *found;
}

static bool is_of_interest(const struct index *index, struct scope *class)
{
    return library_kind_of(class) == NOT_LIBRARY && has_vptr(index, class);
}

static void add_class(struct family *family, const struct index *index, struct scope *class,
                      const struct vtables *vtables)
{
    struct relative *relative = relative_of(family, class);
    if (relative->vtable == VTABLE_ABSENT)
        relative->vtable = vtable_of(vtables, class);
    if (relative->place)
        return;
    relative->place = die_place(&class->die);
    FOR_EACH_CHILD (child, &class->die) {
        struct scope *base =
            die_is_base(&child) ? index_class(index, die_required_type(&child)) : NULL;
        if (base && is_of_interest(index, base)) {
            struct relative *parent = relative_of(family, base);
            parent->has_subclass = true;
            LIST_ADD(&relative->bases, parent);
        }
    }
}

/* A mirror's root may be a pointer to any base of a listed class. */
static void claim(struct relative *relative, const char *module)
{
    if (relative->is_settled)
        return;
    relative->module = module;
    relative->is_settled = true;
    for (size_t i = 0; i < relative->bases.count; i++)
        claim(relative->bases.items[i], module);
}

void family_add(struct family *family, const struct index *index, module_list modules)
{
    const struct vtables *vtables = vtables_read(index->object);
    for (size_t i = 0; i < index->classes.count; i++)
        if (is_of_interest(index, index->classes.items[i]))
            add_class(family, index, index->classes.items[i], vtables);

    for (size_t i = 0; i < modules.count; i++) {
        const struct module *module = modules.items[i];
        for (size_t j = 0; j < module->listed.count; j++) {
            relative_of(family, module->listed.items[j])->is_listed = true;
            claim(relative_of(family, module->listed.items[j]), module->name);
        }
        for (size_t j = 0; j < module->held.count; j++)
            relative_of(family, module->held.items[j])->is_listed = true;
        for (size_t j = 0; j < module->pointees.count; j++)
            relative_of(family, module->pointees.items[j])->module = module->name;
    }
}

static const char *module_of(struct relative *relative)
{
    if (!relative->is_settled) {
        relative->is_settled = true;
        for (size_t i = 0; !relative->module && i < relative->bases.count; i++)
            relative->module = module_of(relative->bases.items[i]);
    }
    return relative->module;
}

static void keep(void *relative)
{
    (void)relative;
}

void family_report(struct family *family)
{
    for (size_t i = 0; i < family->relatives.count; i++) {
        struct relative *relative = family->relatives.items[i];
        const bool is_concrete = relative->vtable == VTABLE_CONCRETE ||
                                 (relative->vtable == VTABLE_ABSENT && !relative->has_subclass);
        if (is_concrete && relative->place && !relative->is_listed && module_of(relative))
            report(WARNING, relative->place,
                   "class %s is not listed, so a graph that holds one is refused; add it to "
                   "VTFIX_CLASSES(%s, ...)",
                   relative->name, relative->module);
    }
    tdestroy(family->by_name, keep);
}
