// Proves that a type holds no address, even among its private members: a constant cannot be cast
// from bytes if its type has a pointer, a reference or a union in it.
#ifndef VTFIX_DETAIL_NUMBERS_HPP
#define VTFIX_DETAIL_NUMBERS_HPP

#include <cstddef>
#include <type_traits>

namespace vtfix::detail
{

template <std::size_t size> struct raw_bytes {
    unsigned char each[size];
};

// A compiler works through each byte.
inline constexpr std::size_t largest_proved = 4096;

template <class T> constexpr bool is_constant(const T &)
{
    return true;
}

template <class T, class = void> inline constexpr bool can_cast_from_bytes = false;
#if __GNUC__ >= 11 || defined(__clang__)
template <class T>
inline constexpr bool can_cast_from_bytes<
    T, std::enable_if_t<is_constant(__builtin_bit_cast(T, raw_bytes<sizeof(T)>{}))>> = true;
#endif

template <class T> constexpr bool judge_numbers()
{
    if constexpr (std::is_trivially_copyable_v<T> && sizeof(T) <= largest_proved)
        return std::is_arithmetic_v<T> || std::is_enum_v<T> || can_cast_from_bytes<T>;
    else
        return false;
}

// False where there is no proof, as for a class with no constexpr constructor.
template <class T> inline constexpr bool is_made_of_numbers = judge_numbers<T>();

} // namespace vtfix::detail

#endif
