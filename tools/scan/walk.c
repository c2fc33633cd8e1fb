#include "walk.h"
#include "contents.h"
#include "library.h"
#include "spelling.h"
#include "storage.h"

#include <string.h>

static struct doubt doubt_of(enum doubt_kind kind, struct approach approach, struct scope *subject)
{
    return (struct doubt){.kind = kind,
                          .trail = approach.trail,
                          .abilities = approach.abilities,
                          .subject = subject,
                          .is_declared = approach.is_declared};
}

static void doubt(struct walk *walk, enum doubt_kind kind, struct approach approach,
                  struct scope *subject)
{
    add_doubt(walk->doubts, doubt_of(kind, approach, subject));
}

struct class_entry *entry_of(struct walk *walk, struct scope *class)
{
    if (!class->entry) {
        class->entry = pool_allocate(sizeof *class->entry);
        class->entry->class = class;
        FOR_EACH_CHILD (child, &class->die)
            if (die_is_base(&child))
                LIST_ADD(&class->entry->bases, index_class(walk->index, die_required_type(&child)));
        LIST_ADD(&walk->module->entries, class->entry);
    }
    return class->entry;
}

void enqueue(struct walk *walk, struct scope *class, const struct trail *from)
{
    struct class_entry *entry = entry_of(walk, class);
    if (entry->queued_by == walk->module)
        return;
    entry->queued_by = walk->module;
    struct queued *queued = pool_allocate(sizeof *queued);
    *queued = (struct queued){class, from};
    LIST_ADD(&walk->queue, queued);
    if (from && dwarf_tag(&class->die) != DW_TAG_union_type)
        LIST_ADD(&walk->module->held, class);
}

/* Only a vptr tells an object of a subclass from one of its base. */
static bool doubts_class_of(struct walk *walk, struct scope *class, struct approach approach)
{
    struct doubt sliced = doubt_of(DOUBT_SLICED, approach, class);
    if (approach.is_declared || !(sliced.subclass = subclass_with_data(class)))
        return false;
    add_doubt(walk->doubts, sliced);
    return true;
}

static bool has_listed_subclass(const struct module *module, const struct scope *class,
                                unsigned depth)
{
    bool has = false;
    for (size_t i = 0; i < module->listed.count; i++)
        has |= module->listed.items[i] == class;
    for (size_t i = 0; !has && i < class->subclasses.count; i++)
        has = has_listed_subclass(module, class->subclasses.items[i], die_deeper(depth));
    return has;
}

void follow_target(struct walk *walk, Dwarf_Die target, struct approach approach)
{
    struct scope *class =
        !approach.is_array && die_is_class(&target) ? index_class(walk->index, target) : NULL;
    if (class && has_vptr(walk->index, class)) {
        /* Such as the block in which a library's pointer counts its owners. */
        if (approach.trail->whole->is_foreign && !has_listed_subclass(walk->module, class, 0) &&
            is_foreign(class, walk->module->listed.items, walk->module->listed.count))
            doubt(walk, DOUBT_FOREIGN, approach, class);
        else
            LIST_ADD(&walk->module->pointees, class);
    } else if (!class || !doubts_class_of(walk, class, approach)) {
        approach.is_array = false;
        approach.abilities &= class && !is_defined(class) ? CAN_STAY : 0;
        follow(walk, target, approach);
    }
}

static enum doubt_kind doubt_about_data(Dwarf_Die *target)
{
    Dwarf_Die row;
    const char *name = dwarf_diename(target);
    if (dwarf_tag(target) == DW_TAG_pointer_type)
        return die_type(target, &row) && die_is_class(&row) ? DOUBT_LIST : DOUBT_ROWS;
    return name && strcmp(name, "char") == 0 ? DOUBT_TEXT : DOUBT_LENGTH;
}

static void follow_pointer(struct walk *walk, Dwarf_Die *pointer, struct approach approach)
{
    Dwarf_Die target;
    if (!die_type(pointer, &target)) {
        if (!approach.is_declared)
            doubt(walk, DOUBT_VOID, approach, NULL);
        return;
    }
    struct scope *class = die_is_class(&target) ? index_class(walk->index, target) : NULL;
    const bool has_own_class = class && has_vptr(walk->index, class);
    if (has_own_class && !approach.is_declared) {
        const struct doubt objects = doubt_of(DOUBT_OBJECTS, approach, class);
        LIST_ADD(&walk->if_concrete,
                 memcpy(pool_allocate(sizeof objects), &objects, sizeof objects));
    }
    if (dwarf_tag(&target) == DW_TAG_subroutine_type || (class && is_behind_cuda_handle(class)))
        return;
    if (approach.is_declared || has_own_class || (class && !is_defined(class)))
        follow_target(walk, target, approach);
    else if (!class)
        doubt(walk, doubt_about_data(&target), approach, NULL);
    else if (!doubts_class_of(walk, class, approach))
        doubt(walk, DOUBT_OBJECTS, approach, class);
}

static void follow_smart_pointer(struct walk *walk, Dwarf_Die *argument, struct approach approach)
{
    Dwarf_Die target;
    const int tag = die_type(argument, &target) ? dwarf_tag(&target) : DW_TAG_unspecified_type;
    const bool is_number = tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type;
    approach.abilities &= CAN_COUNT | CAN_STAY;
    if (approach.is_declared && tag == DW_TAG_unspecified_type)
        return;
    if (tag == DW_TAG_unspecified_type)
        doubt(walk, DOUBT_VOID, approach, NULL);
    else if (!approach.is_declared && (is_number || tag == DW_TAG_array_type))
        doubt(walk, is_number ? DOUBT_NUMBER : DOUBT_OWNED, approach, NULL);
    else
        follow_target(walk, approach.is_array ? die_element(target) : target, approach);
}

static void follow_parts(struct walk *walk, Dwarf_Die *class, struct approach approach)
{
    approach.depth = die_deeper(approach.depth);
    FOR_EACH_CHILD (part, class) {
        if (!die_is_member(&part) && !die_is_base(&part))
            continue;
        Dwarf_Die type = die_required_type(&part);
        if (die_is_base(&part) && library_kind_of(index_class(walk->index, type)) == LIBRARY_OTHER)
            follow_parts(walk, &type, approach);
        else
            follow(walk, type, approach);
    }
}

static void follow_library(struct walk *walk, struct scope *class, enum library_kind kind,
                           struct approach approach)
{
    struct approach inner = approach;
    inner.abilities &= kind == LIBRARY_SPAN ? CAN_STAY : ~(unsigned)CAN_COUNT;
    if (owns_something(class))
        inner.abilities &= ~(unsigned)CAN_STAY;
    if (kind == LIBRARY_PARTS) {
        follow_parts(walk, &class->die, inner);
        return;
    }
    const die_list arguments = type_arguments_of(&class->die);
    if (arguments.count == 0)
        doubt(walk, DOUBT_LIBRARY, approach, class);
    for (size_t i = 0; i < arguments.count && (i == 0 || kind == LIBRARY_ARGUMENTS); i++) {
        Dwarf_Die target;
        if (kind == LIBRARY_POINTER)
            follow_smart_pointer(walk, arguments.items[i], approach);
        else if (kind != LIBRARY_REFERENCE)
            follow(walk, die_required_type(arguments.items[i]), inner);
        else if (die_type(arguments.items[i], &target))
            follow_target(walk, target, inner);
    }
}

static void hold(struct walk *walk, struct scope *class, struct approach approach)
{
    if (has_vptr(walk->index, class))
        approach.abilities = 0;
    const struct doubt holder = doubt_of(DOUBT_FOREIGN, approach, class);
    LIST_ADD(&class->holders, memcpy(pool_allocate(sizeof holder), &holder, sizeof holder));
    enqueue(walk, class, approach.trail);
}

/* A vector with room for a few elements in itself gives them their type through its pointer. */
static bool is_own_storage(struct scope *holder)
{
    return has_raw_storage(holder) && (holder->declaration || !hides_address(holder));
}

static void follow_class(struct walk *walk, struct scope *class, struct approach approach)
{
    const enum library_kind kind = library_kind_of(class);
    const bool is_union = dwarf_tag(&class->die) == DW_TAG_union_type;
    if (kind == LIBRARY_CLOSED)
        return;
    if (kind == LIBRARY_OTHER && owns_something(class))
        approach.abilities &= ~(unsigned)CAN_STAY;
    if (!is_defined(class))
        doubt(walk, DOUBT_UNDEFINED, approach, class);
    else if (kind == LIBRARY_OTHER && holds_address(walk->index, class->die))
        doubt(walk, DOUBT_LIBRARY, approach, class);
    else if (kind > LIBRARY_OTHER)
        follow_library(walk, class, kind, approach);
    else if (kind == LIBRARY_OTHER && holds_long_double(class->die))
        doubt(walk, DOUBT_LONG_DOUBLE, approach, NULL);
    else if (kind == LIBRARY_OTHER)
        return;
    else if (is_union && !class->declaration && holds_address(walk->index, class->die))
        doubt(walk, DOUBT_UNION, approach, class);
    else if (!class->declaration && hides_address(class) && !is_own_storage(approach.trail->whole))
        doubt(walk, DOUBT_STORAGE, approach, class);
    else if (!is_spellable(class))
        doubt(walk, DOUBT_UNNAMED, approach, class);
    else
        hold(walk, class, approach);
}

void follow(struct walk *walk, Dwarf_Die type, struct approach approach)
{
    approach.depth = die_deeper(approach.depth);
    type = die_element(type);
    Dwarf_Die target;
    if (dwarf_tag(&type) == DW_TAG_pointer_type) {
        follow_pointer(walk, &type, approach);
    } else if (die_is_reference(&type)) {
        if (die_type(&type, &target))
            follow_target(walk, target, approach);
    } else if (die_is_class(&type)) {
        follow_class(walk, index_class(walk->index, type), approach);
    } else if (holds_long_double(type)) {
        doubt(walk, DOUBT_LONG_DOUBLE, approach, NULL);
    } else if (holds_address(walk->index, type)) {
        doubt(walk, DOUBT_METHOD, approach, NULL);
    }
}
