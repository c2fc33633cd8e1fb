/* A type's slots are read from the object file's data, and compared with its fields by offset.
 * What a callback yields is code, not data. But in a scan each slot's macro leaves a string with
 * its struct and its field, so those are compared by name. */
#include "structs.h"
#include "contents.h"
#include "message.h"
#include "slot_advice.h"
#include "spelling.h"

#include <gelf.h>
#include <string.h>
#include <vtfix/type.h>

#define SLOT_PREFIX "vtfix slot|"

struct open_field {
    const char *place, *path;
    enum field_kind kind;
    bool is_in_union;
    bool needs_callback; /* it lies in an array with no length */
    const struct described *type;
    LIST(const char) names; /* by which a callback may yield it */
};

struct described {
    const char *name, *spelling;
    struct scope *class;
    vtfix_slot *slots;
    size_t slot_count;
    bool has_callback;
};

/* A member, and the members that it lies in. */
struct field {
    Dwarf_Die member;
    struct scope *holder;
    const char *name; /* NULL if it is anonymous */
    const char *path; /* from the described struct, with subscripts */
    const struct field *outer;
};

struct walk {
    struct struct_check *check;
    const struct index *index;
    const struct described *type;
};

/* ---- Slots ---- */

static void read_slots(const struct index *index, struct described *type)
{
    const char *name = pool_format("%s_vtfix_slots", type->name);
    for (size_t i = 0; i < index->slot_arrays.count; i++) {
        Dwarf_Die *variable = index->slot_arrays.items[i];
        if (strcmp(dwarf_diename(variable), name) != 0)
            continue;
        const char *bytes = object_value(index->object, variable);
        Dwarf_Die array = die_required_type(variable);
        Dwarf_Die slot = die_element(array);
        if (die_size(&slot) != sizeof(vtfix_slot))
            fail("it was compiled with the headers of another version of vtfix");
        type->slot_count = die_size(&array) / sizeof(vtfix_slot);
        type->slots = memcpy(pool_allocate(die_size(&array)), bytes, die_size(&array));
    }
    for (size_t i = 0; i < type->slot_count; i++) {
        if (type->slots[i].struct_size != sizeof(vtfix_slot) || type->slots[i].kind == 0)
            fail("the slots of %s are not constant", type->name);
        type->has_callback |= type->slots[i].kind == VTFIX_SLOT_CALLBACK;
    }
}

static const char *without_subscripts(const char *path)
{
    char *kept = pool_allocate(strlen(path) + 1);
    char *next = kept;
    for (int depth = 0; *path; path++) {
        depth += *path == '[';
        if (depth == 0 && *path != ' ')
            *next++ = *path;
        depth -= *path == ']';
    }
    return kept;
}

/* `text` is "Struct|field". */
static void add_named_field(struct struct_check *check, const struct index *index, char *text)
{
    char *bar = strchr(text, '|');
    if (!bar)
        return;
    *bar = '\0';
    struct scope *class = class_named(index, text);
    if (class)
        LIST_ADD(&check->named_fields,
                 pool_format("%s %s", spelling_of(class), without_subscripts(bar + 1)));
}

static void read_named_fields(struct struct_check *check, const struct index *index)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object_elf(index->object), section));) {
        const Elf_Data *data = elf_getdata(section, NULL);
        if (!data || !data->d_buf || !gelf_getshdr(section, &header) ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        const char *end = (const char *)data->d_buf + data->d_size;
        for (const char *next = data->d_buf;
             (next = memmem(next, (size_t)(end - next), SLOT_PREFIX, strlen(SLOT_PREFIX)));) {
            next += strlen(SLOT_PREFIX);
            add_named_field(check, index,
                            pool_format("%.*s", (int)strnlen(next, (size_t)(end - next)), next));
        }
    }
}

static const vtfix_slot *slot_over(const struct described *type, Dwarf_Word offset, Dwarf_Word size)
{
    for (size_t i = 0; i < type->slot_count; i++) {
        const vtfix_slot *slot = &type->slots[i];
        if (slot->kind != VTFIX_SLOT_CONDITION && offset - slot->offset < slot->size &&
            offset + size - slot->offset <= slot->size)
            return slot;
    }
    return NULL;
}

static bool is_end_pointer(const struct described *type, Dwarf_Word offset)
{
    for (size_t i = 0; i < type->slot_count; i++)
        if (type->slots[i].length.kind == VTFIX_LENGTH_END && type->slots[i].length.value == offset)
            return true;
    return false;
}

/* ---- Fields ---- */

static void add_open_field(const struct walk *walk, const struct field *field, const char *path,
                           Dwarf_Die *pointer)
{
    Dwarf_Die member = field->member;
    struct open_field *open = pool_allocate(sizeof *open);
    *open = (struct open_field){.place = die_place(&member), .path = path, .type = walk->type};
    open->kind = field_kind_of(walk->index, pointer);
    for (const struct field *each = field; each; each = each->outer) {
        member = each->member;
        Dwarf_Die type = die_required_type(&member);
        open->is_in_union |= dwarf_tag(&each->holder->die) == DW_TAG_union_type;
        open->needs_callback |= dwarf_tag(&type) == DW_TAG_array_type && die_size(&type) == 0;
    }

    /* A slot may name the field or one that it lies in, from any struct further out. */
    for (const struct field *last = field; last && walk->type->has_callback; last = last->outer) {
        const char *name = last->name;
        for (const struct field *first = last; first && name; first = first->outer) {
            if (first != last && first->name)
                name = pool_format("%s.%s", first->name, name);
            LIST_ADD(&open->names, pool_format("%s %s", spelling_of(first->holder), name));
        }
    }
    LIST_ADD(&walk->check->open_fields, open);
}

/* VTFIX_DATA copies its target as it is. */
static void check_data(const struct walk *walk, const struct field *field, const vtfix_slot *slot,
                       Dwarf_Die *pointer)
{
    Dwarf_Die member = field->member;
    Dwarf_Die target;
    if (slot->kind != VTFIX_SLOT_POINTER || slot->element_size <= 1 ||
        !die_type(pointer, &target) || die_size(&target) != slot->element_size)
        return;
    if (holds_long_double(target))
        report(ERROR, die_place(&member), "%s.%s leads to a " LONG_DOUBLE_FAULT,
               walk->type->spelling, field->path);
    if (holds_address(walk->index, target))
        report(ERROR, die_place(&member),
               "%s.%s is declared as plain data, but its elements hold an address; describe them "
               "as a type, and write %s(%s, %s, TYPE, VTFIX_COUNT(%s, COUNT))",
               walk->type->spelling, field->path,
               die_is_class(&target) ? "VTFIX_OBJECTS" : "VTFIX_POINTERS", walk->type->spelling,
               field->path, walk->type->spelling);
}

static void check_value(const struct walk *walk, const struct field *field, const char *path,
                        Dwarf_Die type, Dwarf_Word offset, unsigned depth);

static void check_members(const struct walk *walk, const struct field *outer, const char *path,
                          Dwarf_Die *class, Dwarf_Word offset, unsigned depth)
{
    FOR_EACH_CHILD (member, class) {
        if (!die_is_member(&member) && !die_is_base(&member))
            continue;
        if (dwarf_hasattr(&member, DW_AT_virtuality))
            fail("%s has a virtual base; list it in VTFIX_CLASSES", walk->type->spelling);
        const char *name = dwarf_diename(&member);
        const struct field field = {
            member, index_class(walk->index, *class), name,
            name ? pool_format("%s%s%s", path, *path ? "." : "", name) : path, outer};
        if (!outer && holds_long_double(die_required_type(&member)))
            report(ERROR, die_place(&member), "%s.%s has a " LONG_DOUBLE_FAULT,
                   walk->type->spelling, field.path);
        check_value(walk, &field, field.path, die_required_type(&member),
                    offset + die_offset(&member), die_deeper(depth));
    }
}

/* One message for an array, about its first element that lacks a slot. */
static void check_elements(const struct walk *walk, const struct field *field, const char *path,
                           Dwarf_Die array, Dwarf_Word offset, unsigned depth)
{
    Dwarf_Die element = die_element(array);
    const Dwarf_Word stride = die_size(&element);
    const size_t open_count = walk->check->open_fields.count;
    Dwarf_Word i = 0;
    do {
        const bool is_whole = i == 0 && !die_is_class(&element) && die_size(&array) > 0 &&
                              serves_arrays(field_kind_of(walk->index, &element));
        check_value(walk, field, is_whole ? path : pool_format("%s[%zu]", path, (size_t)i), element,
                    offset + i * stride, die_deeper(depth));
    } while (walk->check->open_fields.count == open_count && stride > 0 &&
             ++i < die_size(&array) / stride);
}

static void check_value(const struct walk *walk, const struct field *field, const char *path,
                        Dwarf_Die type, Dwarf_Word offset, unsigned depth)
{
    if (!holds_address(walk->index, type))
        return;
    const vtfix_slot *slot = slot_over(walk->type, offset, die_size(&type));
    if (slot && dwarf_tag(&type) == DW_TAG_pointer_type)
        check_data(walk, field, slot, &type);
    if (slot)
        return;
    if (dwarf_tag(&type) == DW_TAG_array_type)
        check_elements(walk, field, path, type, offset, depth);
    else if (die_is_class(&type))
        check_members(walk, field, path, &type, offset, depth);
    else if (!is_end_pointer(walk->type, offset))
        add_open_field(walk, field, path, &type);
}

/* An embedded struct has a layout of its own, and a pointer that is not there holds nothing. But
 * programs keep numbers in a void *. Only its name tells a union's member from another. */
static bool has_own_slot(const void *context, const char *path, Dwarf_Die type, Dwarf_Word offset)
{
    const struct walk *walk = context;
    const struct described *described = walk->type;
    Dwarf_Die target;
    const bool is_typed_pointer =
        dwarf_tag(&type) == DW_TAG_pointer_type && die_type(&type, &target);
    for (const vtfix_slot *slot = described->slots;
         slot != described->slots + described->slot_count; slot++) {
        if (is_typed_pointer && slot->kind <= VTFIX_SLOT_POINTER &&
            offset - slot->offset < slot->size)
            return true;
        if (slot->kind == VTFIX_SLOT_EMBEDDED && slot->offset == offset &&
            slot->size == die_size(&type) && !described->has_callback &&
            is_among(pool_format("%s %s", spelling_of(described->class), without_subscripts(path)),
                     walk->check->named_fields.items, walk->check->named_fields.count))
            return true;
    }
    return false;
}

void structs_add(struct struct_check *check, const struct index *index, struct header *header)
{
    read_named_fields(check, index);
    for (size_t i = 0; i < index->marks.count; i++) {
        struct mark *mark = index->marks.items[i];
        if (strcmp(mark->kind, "type") != 0 || !die_is_class(&mark->type))
            continue;
        /* Its text is "name|Struct". */
        const size_t length = strcspn(mark->text, "|");
        struct described *type = pool_allocate(sizeof *type);
        type->name = pool_format("%.*s", (int)length, mark->text);
        type->spelling = mark->text + length + (mark->text[length] != '\0');
        read_slots(index, type);
        require_defined(type->class = index_class(index, mark->type));
        const struct walk walk = {check, index, type};
        check_members(&walk, NULL, "", &mark->type, 0, 0);
        struct values values = {
            .index = index, .is_spoken_for = has_own_slot, .context = &walk, .digests_all = true};
        values_find(&values, &mark->type);
        header_add_struct(header, type->name, die_size(&mark->type), &values);
    }
}

static bool is_yielded(const struct struct_check *check, const struct open_field *open)
{
    for (size_t i = 0; i < open->names.count; i++)
        for (size_t j = 0; j < check->named_fields.count; j++)
            if (strcmp(open->names.items[i], check->named_fields.items[j]) == 0)
                return true;
    return false;
}

void structs_report(const struct struct_check *check)
{
    for (size_t i = 0; i < check->open_fields.count; i++) {
        const struct open_field *open = check->open_fields.items[i];
        const struct described *type = open->type;
        if (is_yielded(check, open))
            continue;
        report(ERROR, open->place, "%s.%s holds an address, and %s has no slot for it%s",
               type->spelling, open->path, type->name, question_about(open->kind));
        advise_slots(open->kind, open->place, type->spelling, open->path, open->needs_callback);
        if (open->is_in_union)
            report(NOTE, open->place, "in a union, write VTFIX_WHEN(%s, TAG, VALUE, that slot)",
                   type->spelling);
        if (type->has_callback || open->needs_callback)
            report(NOTE, open->place,
                   "a VTFIX_CALLBACK can yield the slot; vtfix-cc sees that only in the file that "
                   "defines %s",
                   type->name);
    }
}
