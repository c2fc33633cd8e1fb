// Digests of a scanned class's members, by which an image tells that they have changed. Stored
// images fix the formulas.
#ifndef VTFIX_DETAIL_DIGEST_HPP
#define VTFIX_DETAIL_DIGEST_HPP

#include <vtfix/detail/slots.hpp>

namespace vtfix::detail
{

// Its sign depends on the processor.
template <class T>
inline constexpr bool is_letter_type = std::is_same_v<T, char> || std::is_same_v<T, wchar_t>;

template <class T> constexpr unsigned number_class(bool letters_are_signed = false)
{
    return std::is_floating_point_v<T> ? 2
           : is_letter_type<T>         ? letters_are_signed
                                       : std::is_signed_v<T>;
}

constexpr std::uint64_t mixed(std::uint64_t sum, std::uint64_t number)
{
    return (sum ^ number) * 0x100000001b3;
}

// A pointer's target may be incomplete.
template <class T> using if_scalar = std::conditional_t<std::is_scalar_v<T>, T, list<>>;

template <class Member> constexpr std::uint64_t numbers_in();

template <class... Parts> constexpr std::uint64_t numbers_in_each(list<Parts...>)
{
    std::uint64_t sum = 0;
    ((sum = mixed(sum, numbers_in<stored<Parts>>())), ...);
    return sum;
}

// Stands for the numbers that a member is, holds or points to. A class's have a digest of their
// own.
template <class Member> constexpr std::uint64_t numbers_in()
{
    using T = element_of<Member>;
    if constexpr (std::rank_v < Member >> 1)
        return mixed(numbers_in<std::remove_extent_t<Member>>(), std::extent_v<Member>);
    else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
        return 4 * sizeof(T) + number_class<T>();
    else if constexpr (is_composite<T>)
        return numbers_in_each(typename instance<T>::arguments());
    else if constexpr (owns_array<T> || is_view<T>)
        return numbers_in<typename T::value_type>();
    else if constexpr (pointer_like<T>::words != 0)
        return numbers_in<if_scalar<typename pointer_like<T>::target>>();
    else
        return 0;
}

VTFIX_LAZY_ void add_to_digest(vtfix_layout_ &layout, const place &member, std::uint64_t numbers)
{
    const std::uint64_t sum =
        mixed(mixed(mixed(hash(member.name), member.offset), member.size), numbers);
    layout.digest += mixed(sum, sum >> 32);
}

// Version 1 has only the undeclared members that are numbers or a user's classes.
VTFIX_LAZY_ void add_to_digest_1(std::uint32_t &digest, const place &member, unsigned numbers)
{
    constexpr std::uint32_t basis = 2166136261, prime = 16777619; // FNV-1a
    std::uint32_t sum = basis;
    for (const char *letter = member.name; *letter; letter++)
        sum = (sum ^ static_cast<unsigned char>(*letter)) * prime;
    for (const std::size_t number : {member.offset, member.size, std::size_t{numbers}})
        sum = (sum ^ static_cast<std::uint32_t>(number)) * prime;
    digest += sum >> 8;
}

} // namespace vtfix::detail

#endif
