/* An image takes a value for absent while it overlaps an alternative that is there. So values are
 * joined only within one member of a union, or within an array's element. */
#include "values.h"
#include "contents.h"
#include "library.h"

#include <string.h>

enum {
    /* In a longer array, the first element stands for all. */
    MAX_EXPANDED = 64
};

/* Some bytes of the struct. */
struct piece {
    Dwarf_Die type;
    const char *path;
    Dwarf_Word offset;
    bool is_counted; /* among the values, and not only in the digest */
    bool may_be_spoken_for;
    bool joins;
    unsigned depth;
};

static void add_value(struct values *values, const struct piece *piece, vtfix_values_ made)
{
    if (!piece->is_counted || made.size == 0)
        return;
    vtfix_values_ *last = piece->joins && values->found.count > values->first_open
                              ? values->found.items[values->found.count - 1]
                              : NULL;
    if (last && last->count == 1 && made.count == 1 && (last->mask & made.mask) == UINT8_MAX &&
        made.offset >= last->offset && made.offset <= last->offset + last->size) {
        if (made.offset + made.size > last->offset + last->size)
            last->size = made.offset + made.size - last->offset;
        return;
    }
    LIST_ADD(&values->found, memcpy(pool_allocate(sizeof made), &made, sizeof made));
}

/* 2 for floating point, 1 for another signed number, or 0. The sign of char is the processor's. */
static unsigned number_class(Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Word encoding = 0;
    const char *name = dwarf_diename(type);
    if (dwarf_tag(type) != DW_TAG_base_type || !name || strcmp(name, "char") == 0 ||
        strcmp(name, "wchar_t") == 0 ||
        dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) != 0)
        return 0;
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        return 2;
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

/* FNV-1a. Stored images fix the formula. */
static void digest(struct values *values, const struct piece *piece, Dwarf_Word first_bit,
                   Dwarf_Word bits)
{
    Dwarf_Die type = piece->type;
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (const char *letter = pool_format("%s %zu %zu %u", piece->path, (size_t)first_bit,
                                          (size_t)bits, number_class(&type));
         *letter; letter++)
        sum = (sum ^ (unsigned char)*letter) * UINT64_C(0x100000001b3);
    values->digest += sum ^ sum >> 32;
}

/* Before DWARF 4 it is counted from the top of its unit. Both processors are little-endian. */
static Dwarf_Word first_bit_of(Dwarf_Die *member, Dwarf_Word bits)
{
    Dwarf_Attribute attribute;
    Dwarf_Word bit = 0;
    Dwarf_Sword from_top = 0;
    if (dwarf_formudata(dwarf_attr(member, DW_AT_data_bit_offset, &attribute), &bit) == 0)
        return bit;
    Dwarf_Die type = die_required_type(member);
    const int unit = dwarf_bytesize(member);
    (void)dwarf_formsdata(dwarf_attr(member, DW_AT_bit_offset, &attribute), &from_top);
    return 8 * (die_offset(member) + (unit > 0 ? (Dwarf_Word)unit : die_size(&type))) -
           (Dwarf_Word)from_top - bits;
}

static void add_bit_field(struct values *values, const struct piece *piece, Dwarf_Word bit,
                          Dwarf_Word bits)
{
    digest(values, piece, bit, bits);
    for (const Dwarf_Word end = bit + bits; bit < end; bit = (bit | 7) + 1) {
        const unsigned below_end = end - bit / 8 * 8 >= 8 ? UINT8_MAX : (1U << end % 8) - 1;
        const unsigned char mask = (unsigned char)(below_end >> bit % 8 << bit % 8);
        add_value(values, piece, (vtfix_values_){bit / 8, 1, 0, 1, mask});
    }
}

/* NOLINTBEGIN(misc-no-recursion): die_deeper bounds it */
static void add_piece(struct values *values, struct piece piece);

static void add_members(struct values *values, const struct piece *outer, bool with_bases)
{
    Dwarf_Die class = outer->type;
    FOR_EACH_CHILD (member, &class) {
        const char *name = die_is_member(&member) ? dwarf_diename(&member) : NULL;
        struct piece piece = *outer;
        if (!die_is_member(&member) && !(with_bases && die_is_base(&member)))
            continue;
        piece.type = die_required_type(&member);
        if (dwarf_tag(&class) == DW_TAG_union_type && outer->may_be_spoken_for) {
            piece.joins = !holds_address(values->index, piece.type);
            values->first_open = values->found.count;
        }
        if (name)
            piece.path = pool_format("%s%s%s", outer->path, *outer->path ? "." : "", name);
        const int bits = dwarf_bitsize(&member);
        if (bits > 0) {
            add_bit_field(values, &piece,
                          8 * outer->offset + first_bit_of(&member, (Dwarf_Word)bits),
                          (Dwarf_Word)bits);
        } else if (!name || !dwarf_hasattr(&member, DW_AT_artificial)) {
            piece.offset += die_offset(&member);
            add_piece(values, piece);
        }
    }
    if (dwarf_tag(&class) == DW_TAG_union_type && outer->may_be_spoken_for)
        values->first_open = values->found.count;
}

static void add_elements(struct values *values, const struct piece *array, Dwarf_Word bytes)
{
    struct piece piece = *array;
    piece.type = die_element(array->type);
    const Dwarf_Word stride = die_size(&piece.type);
    const Dwarf_Word count = stride > 0 ? bytes / stride : 0;
    if (count <= MAX_EXPANDED && holds_address(values->index, piece.type)) {
        for (size_t i = 0; i < count; i++, piece.offset += stride) {
            piece.path = pool_format("%s[%zu]", array->path, i);
            add_piece(values, piece);
        }
        return;
    }
    struct values first = {.index = values->index, .size = piece.offset + stride};
    piece.may_be_spoken_for = false;
    piece.joins = true;
    if (count > 0)
        add_piece(&first, piece);
    values->digest += first.digest;
    Dwarf_Die type = array->type;
    FOR_EACH_CHILD (range, &type) {
        Dwarf_Attribute attribute;
        Dwarf_Word extent = 0;
        if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &extent) == 0)
            extent++;
        else
            (void)dwarf_formudata(dwarf_attr(&range, DW_AT_count, &attribute), &extent);
        digest(values, array, ++piece.depth - array->depth, extent);
    }
    for (size_t i = 0; i < first.found.count; i++) {
        vtfix_values_ made = *first.found.items[i];
        if (made.size == stride)
            add_value(values, array, (vtfix_values_){made.offset, bytes, 0, 1, made.mask});
        else if (made.count == 1)
            add_value(values, array,
                      (vtfix_values_){made.offset, made.size, stride, count, made.mask});
        else
            for (size_t k = 0; k < count; k++, made.offset += stride)
                add_value(values, array, made);
    }
}

static void add_piece(struct values *values, struct piece piece)
{
    const Dwarf_Word bytes = die_size(&piece.type);
    piece.depth = die_deeper(piece.depth);
    if (piece.may_be_spoken_for && values->is_spoken_for &&
        values->is_spoken_for(values->context, piece.path, piece.type, piece.offset))
        piece.is_counted = false;
    if (!piece.is_counted && !values->digests_all && piece.may_be_spoken_for)
        return;
    digest(values, &piece, 8 * piece.offset, 8 * bytes);
    struct scope *class = die_is_class(&piece.type) ? index_class(values->index, piece.type) : NULL;
    /* A flexible array, or a member whose size is not told, may take all the rest. */
    if (bytes == 0 && !class && piece.offset < values->size)
        add_value(values, &piece,
                  (vtfix_values_){piece.offset, values->size - piece.offset, 0, 1, UINT8_MAX});
    else if (dwarf_tag(&piece.type) == DW_TAG_array_type)
        add_elements(values, &piece, bytes);
    else if (class && library_kind_of(class) == NOT_LIBRARY && !has_vptr(values->index, class))
        add_members(values, &piece, true);
    else
        add_value(values, &piece, (vtfix_values_){piece.offset, bytes, 0, 1, UINT8_MAX});
}
/* NOLINTEND(misc-no-recursion) */

void values_find(struct values *values, Dwarf_Die *class)
{
    values->size = die_size(class);
    add_members(values, &(const struct piece){*class, "", 0, true, true, false, 0}, false);
}
