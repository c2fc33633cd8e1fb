/* A queue holds the classes of which the module has exact objects: first the listed ones, then what
 * their members hold or point to. A pointer to a class with a vptr adds nothing, since its target
 * is of a listed class.
 *
 * A subclass may declare a member of its base. So a base is judged again for each class in the
 * queue, against the declarations of that class's whole hierarchy. */
#include "reach.h"
#include "contents.h"
#include "declared.h"
#include "library.h"
#include "message.h"
#include "spelling.h"
#include "storage.h"
#include "walk.h"

#include <string.h>

enum {
    MAX_UNNAMED_ELEMENTS = 64
};

/* ---- Members ---- */

static void follow_declared(struct walk *walk, const struct declared *declared, Dwarf_Die type,
                            const struct trail *trail)
{
    const struct approach approach = {
        .trail = trail, .is_declared = true, .is_array = declared->following == FOLLOW_ARRAY};
    if (declared->target)
        follow_target(walk, declared->target->die, approach);
    else if (declared->following != FOLLOW_NOT)
        follow(walk, type, approach);
}

static void follow_undeclared(struct walk *walk, Dwarf_Die type, const struct trail *trail)
{
    follow(walk, type,
           (struct approach){.trail = trail, .abilities = CAN_COUNT | CAN_BORROW | CAN_STAY});
}

/* In rising order of what they say. */
enum coverage {
    UNDECLARED,
    PARTLY_DECLARED,
    DECLARED,
    TAGGED
};

static enum coverage apply_declarations(struct walk *walk, Dwarf_Die type, Dwarf_Word offset,
                                        const struct trail *trail)
{
    enum coverage coverage = UNDECLARED;
    const size_t length = strlen(trail->path);
    for (size_t i = 0; i < walk->hierarchy.count; i++) {
        const struct scope *class = walk->hierarchy.items[i];
        for (size_t j = 0; j < class->declared.count; j++) {
            struct declared *declared = class->declared.items[j];
            if (declared->owner != trail->owner ||
                strncmp(declared->path, trail->path, length) != 0)
                continue;
            if (declared->path[length] == '\0') {
                coverage =
                    declared->is_tagged && holds_address(walk->index, type) ? TAGGED : DECLARED;
                if (coverage == TAGGED || (declared->is_tagged && class == trail->owner))
                    LIST_ADD(&trail->owner->entry->tagged, trail->path);
                declared->is_met = true;
                declared->is_by_offset = declared->is_tagged || die_is_reference(&type);
                declared->offset = offset;
                follow_declared(walk, declared, type, trail);
            } else if (declared->path[length] == '.' && coverage == UNDECLARED) {
                coverage = PARTLY_DECLARED;
            }
        }
    }
    return coverage;
}

/* The owner itself, or a struct or union in it that has no entry. */
struct part {
    Dwarf_Die die;
    const char *prefix; /* of its members' paths */
    Dwarf_Word offset;
    bool in_union; /* or beside a declared path; nothing is derived there */
    unsigned depth;
};

static void judge_members(struct walk *walk, const struct trail *outer, struct part part);

static void list_member(const struct trail *trail, bool is_by_offset, struct part part)
{
    struct class_entry *entry = trail->owner->entry;
    for (size_t i = 0; i < entry->members.count; i++)
        if (strcmp(entry->members.items[i]->path, trail->path) == 0)
            return;
    struct member *member = pool_allocate(sizeof *member);
    *member = (struct member){trail->path, is_by_offset, part.offset, die_size(&part.die),
                              is_integer_handle(trail->member) && !part.in_union};
    LIST_ADD(&entry->members, member);
}

static bool has_only_members(Dwarf_Die *class)
{
    FOR_EACH_CHILD (child, class)
        if (die_is_base(&child) ||
            (dwarf_tag(&child) == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_artificial)))
            return false;
    return !dwarf_diename(class) && dwarf_tag(class) != DW_TAG_union_type;
}

static bool is_flat(Dwarf_Die *array)
{
    Dwarf_Die element = die_required_type(array);
    Dwarf_Die range = {0};
    return die_is_class(&element) && die_next_child(array, &range) &&
           !die_next_child(array, &range);
}

/* nvcc cannot take an unnamed struct for a template's argument. So its members count as those of
 * its holder, for each element of an array. */
static void judge_unnamed(struct walk *walk, const struct trail *trail, struct part part)
{
    Dwarf_Die type = part.die;
    part.die = die_element(type);
    const bool is_array = dwarf_tag(&type) == DW_TAG_array_type;
    const Dwarf_Word stride = die_size(&part.die);
    const Dwarf_Word count = stride > 0 ? die_size(&type) / stride : 0;
    if (!has_only_members(&part.die) || (is_array && !is_flat(&type)) || count == 0 ||
        count > MAX_UNNAMED_ELEMENTS) {
        follow_undeclared(walk, type, trail);
        return;
    }
    for (size_t i = 0; i < count; i++, part.offset += stride) {
        part.prefix = is_array ? pool_format("%s[%zu].", trail->path, i) : part.prefix;
        judge_members(walk, trail, part);
    }
}

/* A template's arguments say what its bytes hold, and a declaration vouches for them. */
static bool is_unvouched_storage(const struct walk *walk, const struct trail *trail)
{
    return !trail->owner->declaration && !trail->whole->is_foreign && !trail->in_union &&
           !strchr(spelling_of(trail->owner), '<') && is_aligned_bytes(walk->index, trail->member);
}

static void judge_member(struct walk *walk, const struct trail *trail, struct part part)
{
    Dwarf_Die element = die_element(part.die);
    const int tag = dwarf_tag(&part.die);
    const bool is_by_offset = die_is_reference(&part.die) || strchr(trail->path, '.');
    struct scope *class = die_is_class(&element) ? index_class(walk->index, element) : NULL;
    const bool is_unnamed = class && library_kind_of(class) == NOT_LIBRARY && !is_spellable(class);
    const enum coverage coverage = apply_declarations(walk, part.die, part.offset, trail);
    if (coverage == DECLARED && !is_by_offset && !is_unnamed)
        list_member(trail, false, part);
    if (coverage >= DECLARED)
        return;

    const bool has_address = holds_address(walk->index, part.die);
    const bool is_open_union = has_address && tag == DW_TAG_union_type && class &&
                               !class->declaration && library_kind_of(class) == NOT_LIBRARY;
    if (coverage == PARTLY_DECLARED || is_open_union ||
        (has_address && part.in_union && is_unnamed && die_is_class(&part.die))) {
        part.in_union = true;
        judge_members(walk, trail, part);
    } else if (has_address && part.in_union) {
        follow_undeclared(walk, part.die, trail);
        add_doubt(walk->doubts, (struct doubt){.kind = DOUBT_ARM, .trail = trail});
    } else if (tag == DW_TAG_array_type && die_size(&part.die) == 0) {
        add_doubt(walk->doubts, (struct doubt){.kind = DOUBT_FLEXIBLE, .trail = trail});
    } else if (is_unvouched_storage(walk, trail)) {
        add_doubt(walk->doubts,
                  (struct doubt){.kind = DOUBT_BYTES, .trail = trail, .subject = trail->owner});
    } else if (has_address && is_unnamed) {
        judge_unnamed(walk, trail, part);
    } else if (has_address || (!is_unnamed && !is_by_offset)) {
        list_member(trail, is_by_offset, part);
        follow_undeclared(walk, part.die, trail);
    }
}

static void judge_members(struct walk *walk, const struct trail *outer, struct part part)
{
    part.in_union |= dwarf_tag(&part.die) == DW_TAG_union_type;
    FOR_EACH_CHILD (member, &part.die) {
        const char *name = dwarf_diename(&member);
        if (!die_is_member(&member) || dwarf_hasattr(&member, DW_AT_bit_size) ||
            (name && dwarf_hasattr(&member, DW_AT_artificial)))
            continue;
        struct part inner = {die_required_type(&member), part.prefix,
                             part.offset + die_offset(&member), part.in_union,
                             die_deeper(part.depth)};
        if (!name) {
            judge_members(walk, outer, inner);
            continue;
        }
        struct trail *trail = pool_allocate(sizeof *trail);
        *trail = (struct trail){outer->owner,  pool_format("%s%s", part.prefix, name),
                                member,        outer->from,
                                part.in_union, outer->whole};
        inner.prefix = pool_format("%s.", trail->path);
        judge_member(walk, trail, inner);
    }
}

/* ---- Classes ---- */

static void gather_hierarchy(struct walk *walk, struct scope *class,
                             const struct class_entry *whole, unsigned depth)
{
    struct class_entry *entry = entry_of(walk, class);
    if (entry->gathered_for == whole)
        return;
    entry->gathered_for = whole;
    LIST_ADD(&walk->hierarchy, class);
    for (size_t i = 0; i < entry->bases.count; i++)
        if (library_kind_of(entry->bases.items[i]) == NOT_LIBRARY)
            gather_hierarchy(walk, entry->bases.items[i], whole, die_deeper(depth));
}

static void judge_bases(struct walk *walk, struct scope *class, const struct trail *from)
{
    for (size_t i = 0; i < class->entry->bases.count; i++) {
        struct scope *base = class->entry->bases.items[i];
        const enum library_kind kind = library_kind_of(base);
        struct trail *trail = pool_allocate(sizeof *trail);
        *trail = (struct trail){class, spelling_of(base),       class->die, from,
                                false, walk->hierarchy.items[0]};
        if (!is_spellable(base))
            report(ERROR, die_place(&class->die), "a base of %s has no name at global scope",
                   spelling_of(class));
        else if (kind == LIBRARY_OTHER && holds_address(walk->index, base->die))
            report(ERROR, die_place(&class->die),
                   "%s derives from %s, which cannot cross; make that a host_only member",
                   spelling_of(class), spelling_of(base));
        else if (kind != NOT_LIBRARY)
            follow(walk, base->die, (struct approach){.trail = trail});
    }
}

static void judge_class(struct walk *walk, const struct queued *queued)
{
    walk->hierarchy.count = 0;
    queued->class->is_foreign =
        queued->from &&
        is_foreign(queued->class, walk->module->listed.items, walk->module->listed.count);
    gather_hierarchy(walk, queued->class, queued->class->entry, 0);
    for (size_t i = 0; i < walk->hierarchy.count; i++) {
        struct scope *class = walk->hierarchy.items[i];
        class->entry->gathered_for = NULL;
        require_defined(class);
        judge_bases(walk, class, queued->from);
        judge_members(walk,
                      &(struct trail){.owner = class, .from = queued->from, .whole = queued->class},
                      (struct part){.die = class->die, .prefix = ""});
    }
}

/* ---- Modules ---- */

static bool has_objects(const struct module *module, const struct scope *class)
{
    return class->entry && class->entry->queued_by == module && !class->entry->is_listed_abstract;
}

/* A class that is declared, and that no listed one reaches, is likely to be a mirror's root. Where
 * a file has several modules, nothing says whose. */
static void enqueue_declared(struct walk *walk)
{
    const struct index *index = walk->index;
    for (size_t i = 0; i < index->marks.count; i++)
        if (strcmp(index->marks.items[i]->kind, "classes") == 0 &&
            index->marks.items[i] != walk->module->mark)
            return;
    for (size_t i = 0; index->marks.items[i] != walk->module->mark; i++) {
        struct mark *mark = index->marks.items[i];
        struct scope *class =
            strcmp(mark->kind, "members") == 0 ? index_class(index, mark->type) : NULL;
        if (!class || class->entry || has_vptr(index, class) || !is_spellable(class) ||
            library_kind_of(class) != NOT_LIBRARY)
            continue;
        struct trail *trail = pool_allocate(sizeof *trail);
        *trail = (struct trail){class, spelling_of(class), class->die, NULL, false, class};
        enqueue(walk, class, trail);
    }
}

/* The mark's type is a function with a parameter for each listed class, as `as_listed` of
 * <vtfix/detail/scan.hpp> makes it. */
static struct module *reach_module(const struct index *index, struct mark *mark, doubt_list *doubts)
{
    struct module *module = pool_allocate(sizeof *module);
    *module = (struct module){.name = mark->text, .mark = mark};
    struct walk walk = {.index = index, .module = module, .doubts = doubts};
    FOR_EACH_CHILD (parameter, &mark->type) {
        Dwarf_Die pointer = die_required_type(&parameter);
        Dwarf_Die type;
        if (!die_type(&pointer, &type) || !die_is_class(&type))
            continue;
        struct scope *class = index_class(index, type);
        LIST_ADD(&module->listed, class);
        if (library_kind_of(class) != NOT_LIBRARY)
            continue;
        module->has_unprobed |= dwarf_tag(&pointer) == DW_TAG_rvalue_reference_type;
        entry_of(&walk, class)->is_listed_abstract = dwarf_tag(&pointer) == DW_TAG_reference_type;
        if (is_spellable(class))
            enqueue(&walk, class, NULL);
        else
            report(ERROR, die_place(&class->die),
                   "class %s has no name at global scope; give it one with `using`",
                   spelling_of(class));
    }
    size_t judged = 0;
    while (judged < walk.queue.count)
        judge_class(&walk, walk.queue.items[judged++]);
    module->first_root = module->held.count;
    enqueue_declared(&walk);
    module->root_end = module->held.count;
    while (judged < walk.queue.count)
        judge_class(&walk, walk.queue.items[judged++]);
    for (size_t i = 0; i < walk.if_concrete.count; i++)
        if (has_objects(module, walk.if_concrete.items[i]->subject))
            add_doubt(doubts, *walk.if_concrete.items[i]);
    for (size_t i = 0; i < walk.queue.count; i++)
        blame_holders(doubts, walk.queue.items[i]->class);
    for (size_t i = 0; i < module->held.count; i++)
        module->has_unprobed |= has_vptr(index, module->held.items[i]);
    return module;
}

module_list reach_modules(const struct index *index)
{
    module_list modules = {0};
    doubt_list doubts = {0};
    for (size_t i = 0; i < index->marks.count; i++) {
        if (strcmp(index->marks.items[i]->kind, "classes") != 0)
            continue;
        if (modules.count == 0)
            read_declarations(index);
        struct module *module = reach_module(index, index->marks.items[i], &doubts);
        LIST_ADD(&modules, module);
    }
    report_doubts(&doubts);
    return modules;
}
