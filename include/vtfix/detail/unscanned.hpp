// What may be done with a class that no scan has listed the members of.
//
// Its own VTFIX_MEMBERS vouches for all its members, and that of a base for the base's. Whatever
// else it has must be made of numbers, or be too small for an address. Otherwise it can be uploaded
// and fixed as bytes, but a mirror refuses it.
#ifndef VTFIX_DETAIL_UNSCANNED_HPP
#define VTFIX_DETAIL_UNSCANNED_HPP

#include <vtfix/detail/length.hpp>

namespace vtfix::detail
{

template <class Base> struct followed_base : Base {
    char vtfix_next_;
};

// Without its virtual bases, and without the padding at its end.
template <class Base> std::size_t size_as_base()
{
    return offset_in(&followed_base<Base>::vtfix_next_);
}

template <class T, class Base>
void mark_base([[maybe_unused]] std::vector<char> &is_known, [[maybe_unused]] const char *object)
{
    if constexpr (has_one_base<T, Base>) {
        using in = within<T, Base>;
        const std::size_t start = in::distance(object, in::template owner<Base>(object));
        std::memset(is_known.data() + start, 1, size_as_base<Base>());
    }
}

// `described` has the slots of T's vptrs, which `object` holds.
template <class T, class... Bases>
bool has_room_for_address(const record &described, [[maybe_unused]] const char *object)
{
    // A class of alignment 1 may be a packed one.
    if (alignof(T) != 1 && alignof(T) < alignof(void *))
        return false;
    std::vector<char> is_known(sizeof(T));
    for (const vtfix_slot &slot : described.slots)
        std::memset(is_known.data() + slot.offset, 1, slot.size);
    (mark_base<T, Bases>(is_known, object), ...);
    for (std::size_t at = 0; at + sizeof(void *) <= data_size<T>(); at += sizeof(void *))
        if (!std::memchr(is_known.data() + at, 1, sizeof(void *)))
            return true;
    return false;
}

template <class T, class... Declared>
void judge_unscanned(const catalog &types, record &described, [[maybe_unused]] const char *object)
{
    constexpr bool has_declaration = sizeof...(Declared) != 0;
    bool may_hide_address = false;
    if constexpr (!is_declared<T> && !is_made_of_numbers<T>)
        may_hide_address = has_room_for_address<T, Declared...>(described, object);

    // A declaration that was written for the scan names only what that asked about.
    if (types.is_scanned() && (has_declaration || may_hide_address))
        types.refuse(described, "was not scanned");
    if constexpr ((hides_members<Declared> || ...))
        throw error(VTFIX_ERROR_DECLARATION,
                    "class " + described.name +
                        ": VTFIX_TEMPLATE_MEMBERS names a member that is private, or that it "
                        "lacks; put vtfix-cc before the compiler of the file with VTFIX_CLASSES, "
                        "or VTFIX_FRIEND in the template");
    if (may_hide_address && !has_declaration && !needs_probe<T> && !is_plain<T>)
        throw error(VTFIX_ERROR_DECLARATION,
                    "class " + described.name +
                        " owns something or has a polymorphic member; put vtfix-cc before the "
                        "compiler of the file with VTFIX_CLASSES, or name its members in "
                        "VTFIX_MEMBERS, or declare it host_only(name) in its holder");
    if (may_hide_address)
        described.type.flags |= VTFIX_TYPE_UNDESCRIBED_;
    if (!std::is_trivially_destructible_v<T>)
        described.type.flags |= is_declared<T> ? VTFIX_TYPE_GUARDED : VTFIX_TYPE_NO_DOWNLOAD;
}

} // namespace vtfix::detail

#endif
