#include "walk.h"
#include "contents.h"
#include "spelling.h"

#include <string.h>

void doubt(enum doubt kind, const struct trail *trail, struct scope *subject)
{
    struct class_entry *entry = trail->owner->entry;
    if (is_among(trail->path, entry->doubted.items, entry->doubted.count))
        return;
    LIST_ADD(&entry->doubted, trail->path);
    report_doubt(kind, trail, subject);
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

void follow_target(struct walk *walk, Dwarf_Die target, struct approach approach)
{
    const bool is_one = !approach.is_array && die_is_class(&target);
    approach.is_array = false;
    approach.is_held = true;
    if (is_one && has_vptr(walk->index, index_class(walk->index, target)))
        LIST_ADD(&walk->module->pointees, index_class(walk->index, target));
    else
        follow(walk, target, approach);
}

static enum doubt doubt_about_data(Dwarf_Die *target, bool is_owner, struct approach approach)
{
    const char *name = target ? dwarf_diename(target) : NULL;
    if (approach.is_held)
        return DOUBT_HELD_POINTER;
    if (!target)
        return DOUBT_VOID;
    if (dwarf_tag(target) == DW_TAG_pointer_type)
        return DOUBT_ROWS;
    if (is_owner)
        return DOUBT_OWNED;
    return name && strcmp(name, "char") == 0 ? DOUBT_TEXT : DOUBT_LENGTH;
}

static void follow_pointer(struct walk *walk, Dwarf_Die *pointer, struct approach approach)
{
    Dwarf_Die target;
    const bool has_target = die_type(pointer, &target);
    if (has_target && dwarf_tag(&target) == DW_TAG_subroutine_type)
        return;
    struct scope *class =
        has_target && die_is_class(&target) ? index_class(walk->index, target) : NULL;
    if (approach.is_declared || (class && (!is_defined(class) || has_vptr(walk->index, class)))) {
        if (has_target)
            follow_target(walk, target, approach);
    } else if (class) {
        doubt(approach.is_held ? DOUBT_HELD_OBJECTS : DOUBT_OBJECTS, approach.trail, class);
    } else {
        doubt(doubt_about_data(has_target ? &target : NULL, false, approach), approach.trail, NULL);
    }
}

static void follow_smart_pointer(struct walk *walk, Dwarf_Die *argument, struct approach approach)
{
    Dwarf_Die target;
    const bool has_target = die_type(argument, &target);
    if (!approach.is_declared && (!has_target || dwarf_tag(&target) == DW_TAG_array_type))
        doubt(doubt_about_data(has_target ? &target : NULL, true, approach), approach.trail, NULL);
    else if (has_target && dwarf_tag(&target) != DW_TAG_subroutine_type)
        follow_target(walk, approach.is_array ? die_element(target) : target, approach);
}

/* `die` is the class, or a pack of its arguments. */
static void follow_library(struct walk *walk, Dwarf_Die *die, enum library_kind kind,
                           struct approach approach)
{
    struct approach inner = approach;
    inner.is_held = true;
    inner.depth = die_deeper(approach.depth);
    FOR_EACH_CHILD (child, die) {
        const int tag = dwarf_tag(&child);
        if (kind == LIBRARY_PARTS) {
            if (die_is_member(&child) || die_is_base(&child))
                follow(walk, die_required_type(&child), inner);
        } else if (tag == DW_TAG_GNU_template_parameter_pack) {
            follow_library(walk, &child, kind, inner);
        } else if (tag == DW_TAG_template_type_parameter) {
            if (kind == LIBRARY_POINTER)
                follow_smart_pointer(walk, &child, approach);
            else
                follow(walk, die_required_type(&child), inner);
            if (kind != LIBRARY_ARGUMENTS)
                return;
        }
    }
}

static void follow_class(struct walk *walk, struct scope *class, struct approach approach)
{
    const enum library_kind kind = library_kind_of(class);
    const bool is_union = dwarf_tag(&class->die) == DW_TAG_union_type;
    if (kind == LIBRARY_CLOSED)
        return;
    if (!is_defined(class))
        doubt(DOUBT_UNDEFINED, approach.trail, class);
    else if (kind == LIBRARY_OTHER && holds_address(walk->index, class->die))
        doubt(DOUBT_LIBRARY, approach.trail, class);
    else if (kind > LIBRARY_OTHER)
        follow_library(walk, &class->die, kind, approach);
    else if (kind == LIBRARY_OTHER)
        return;
    else if (is_union && !class->has_declaration && holds_address(walk->index, class->die))
        doubt(DOUBT_UNION, approach.trail, class);
    else if (!is_spellable(class))
        doubt(DOUBT_UNNAMED, approach.trail, class);
    else
        enqueue(walk, class, approach.trail);
}

void follow(struct walk *walk, Dwarf_Die type, struct approach approach)
{
    approach.depth = die_deeper(approach.depth);
    type = die_element(type);
    Dwarf_Die target;
    const int tag = dwarf_tag(&type);
    if (tag == DW_TAG_pointer_type) {
        follow_pointer(walk, &type, approach);
    } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        if (die_type(&type, &target))
            follow_target(walk, target, approach);
    } else if (die_is_class(&type)) {
        follow_class(walk, index_class(walk->index, type), approach);
    } else if (holds_address(walk->index, type)) {
        doubt(DOUBT_METHOD, approach.trail, NULL);
    }
}
