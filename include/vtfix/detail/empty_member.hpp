// nvcc gives room on the device to an empty member that has none on the host, and the members after
// it move, even where the size stays. With the scan each member's offset shows that. Without it, an
// aggregate is initialized with paint on both sides, and where the paint lies is compared.
#ifndef VTFIX_DETAIL_EMPTY_MEMBER_HPP
#define VTFIX_DETAIL_EMPTY_MEMBER_HPP

#include <vtfix/detail/traits.hpp>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 3152 // a member that is left out has an explicit constructor
#endif

namespace vtfix::detail
{

inline constexpr unsigned char paint_color = 0xa5;

template <bool takes_empty> struct paint {
    template <class T,
              std::enable_if_t<(std::is_scalar_v<T> && sizeof(T) <= sizeof(std::uint64_t)) ||
                                   (takes_empty && std::is_empty_v<T> && std::is_trivial_v<T>),
                               int> = 0>
    VTFIX_FN operator T() const &&
    {
        T value{};
        if constexpr (std::is_scalar_v<T> && !std::is_same_v<T, bool> && !std::is_enum_v<T>)
            for (std::size_t i = 0; i < sizeof(T); i++)
                reinterpret_cast<volatile unsigned char *>(&value)[i] = paint_color;
        return value;
    }
};

template <class T, class Paint, class Indices, class = void> inline constexpr bool takes = false;
template <class T, class Paint, std::size_t... index>
inline constexpr bool
    takes<T, Paint, std::index_sequence<index...>,
          std::void_t<decltype(T{std::enable_if_t<index + 1 != 0, Paint>()...})>> = true;

// How many initializers paint T; 0 if none of them is for an empty member.
template <class T, std::size_t count = 0, std::size_t step = 32>
constexpr std::size_t count_paints()
{
    constexpr std::size_t largest = 256;
    if constexpr (!std::is_aggregate_v<T> || !std::is_trivially_copyable_v<T> ||
                  std::is_union_v<T> || sizeof(T) > largest)
        return 0;
    else if constexpr (step == 0)
        return takes<T, paint<false>, std::make_index_sequence<count>> ? 0 : count;
    else if constexpr (takes<T, paint<true>, std::make_index_sequence<count + step>>)
        return count_paints<T, count + step, step>();
    else
        return count_paints<T, count, step / 2>();
}

template <class T> inline constexpr std::size_t paints = count_paints<T>();

template <class T, std::size_t... index>
VTFIX_FN std::size_t digest_painted(std::index_sequence<index...>)
{
    alignas(T) unsigned char bytes[2 * sizeof(T)] = {};
    unsigned char *start = hide(bytes);
    ::new (start) T{std::enable_if_t<index + 1 != 0, paint<true>>()...};
    start = hide(start);
    std::size_t digest = 0;
    for (std::size_t i = 0; i < sizeof(T); i++)
        digest = digest * 31 + (start[i] == paint_color);
    return digest;
}

} // namespace vtfix::detail

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#pragma GCC diagnostic pop

#endif
