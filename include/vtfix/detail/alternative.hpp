// Slots that an object has only while a tag has some value: a union's, a variant's, an optional's.
#ifndef VTFIX_DETAIL_ALTERNATIVE_HPP
#define VTFIX_DETAIL_ALTERNATIVE_HPP

#include <vtfix/detail/slots.hpp>

namespace vtfix::detail
{

inline vtfix_slot make_condition(std::size_t offset, std::size_t size, std::uint64_t value,
                                 std::uint64_t ignored_bits = 0)
{
    vtfix_slot slot = make_slot("", VTFIX_SLOT_CONDITION, offset, size);
    slot.condition = {value, ignored_bits, 0};
    return slot;
}

// One that only host code can test: `holds` gives 1, 0, or -1 if it fails.
inline vtfix_slot make_condition(std::int64_t (*holds)(const void *object))
{
    vtfix_slot slot = make_slot("", VTFIX_SLOT_CONDITION, 0, 0);
    slot.length.compute = holds;
    return slot;
}

// Gives the member at `at` the slots of `own`, while `tag` holds. Switching to or from a member
// that owns something would take a constructor and a destructor on the host, so the tag is then
// fixed.
VTFIX_LAZY_ void add_alternative(const place &at, std::vector<vtfix_slot> &own, vtfix_slot tag,
                                 bool has_destructor)
{
    if (const place inner = {at.types, own, at.name, at.offset, at.size}; !inner.is_embedded())
        inner.cover(VTFIX_SLOT_PLAIN, VTFIX_PLAIN_VALUES_ | VTFIX_PLAIN_UNION_);
    if (has_destructor && tag.length.compute) {
        tag.name = at.name;
        tag.flags = VTFIX_POINTER_FIXED;
    } else if (has_destructor) {
        own.emplace_back(make_slot(at.name, VTFIX_SLOT_PLAIN, tag.offset, tag.size)).flags =
            VTFIX_POINTER_FIXED | VTFIX_PLAIN_VALUES_;
    }
    for (const vtfix_slot &slot : own)
        at.slots.insert(at.slots.end(), {tag, slot});
}

// What when() says of one member.
struct alternative {
    vtfix_slot tag;
    std::size_t offset;
    std::size_t size;
    vtfix_slot typed_pointer; // that of as(), or of no size
};

// A pointer that as() gives a type must be null while no alternative says what lies there.
VTFIX_LAZY_ void add_untyped(std::vector<vtfix_slot> &slots, const std::vector<alternative> &all)
{
    for (auto each = all.begin(); each != all.end(); ++each) {
        const vtfix_slot &pointer = each->typed_pointer;
        if (pointer.size == 0 || std::any_of(all.begin(), each, [&](const alternative &earlier) {
                return earlier.typed_pointer.size != 0 &&
                       earlier.typed_pointer.offset == pointer.offset;
            }))
            continue;
        for (const alternative &other : all)
            if (pointer.offset - other.offset < other.size)
                slots.emplace_back(other.tag).condition.is_negated = 1;
        vtfix_slot &untyped = slots.emplace_back(
            make_slot(pointer.name, VTFIX_SLOT_POINTER, pointer.offset, pointer.size));
        untyped.element_size = 1;
        untyped.length = length_of(VTFIX_LENGTH_UNTYPED_, each->tag.offset,
                                   static_cast<unsigned>(each->tag.size));
    }
}

} // namespace vtfix::detail

#endif
