// What can be learned of a class that nobody has declared. An aggregate shows its members' types
// by the initializers that it takes: as many as it takes of any type are tried again, with some
// types forbidden.
#ifndef VTFIX_DETAIL_AGGREGATE_HPP
#define VTFIX_DETAIL_AGGREGATE_HPP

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

template <class T, class Value, class Indices, class = void>
inline constexpr bool takes_all = false;
template <class T, class Value, std::size_t... index>
inline constexpr bool
    takes_all<T, Value, std::index_sequence<index...>,
              std::void_t<decltype(T{std::enable_if_t<index + 1 != 0, Value>()...})>> = true;

template <class T, class Value, std::size_t count>
inline constexpr bool takes = takes_all<T, Value, std::make_index_sequence<count>>;

// Each element of an array is one, and compilers slow down with them.
inline constexpr std::size_t most_initializers = 4096;

// The most initializers that T takes, given that it takes `low`. It doubles, and then halves.
template <class T, class Value, std::size_t low, std::size_t step = 1, bool grows = true>
constexpr std::size_t most_from()
{
    if constexpr (step == 0 || low >= most_initializers)
        return low;
    else if constexpr (takes<T, Value, low + step>)
        return most_from < T, Value, low + step, grows ? 2 * step : step / 2, grows > ();
    else
        return most_from<T, Value, low, step / 2, false>();
}

// Members with no default need an initializer, and are sought among so many.
inline constexpr std::size_t most_required = 64;

// 0 means that nothing is known.
template <class T, class Value, std::size_t least = 1> constexpr std::size_t count_initializers()
{
    if constexpr (!std::is_aggregate_v<T> || least > most_required)
        return 0;
    else if constexpr (takes<T, Value, least>)
        return most_from<T, Value, least>();
    else
        return count_initializers<T, Value, least + 1>();
}

// ---- Addresses ----

template <class T> constexpr bool holds_address();

struct any_value {
    template <class T> operator T() const &&;
};

// Whether so many initializers leave some of T over.
template <class T, class Value, class Indices, class = void>
inline constexpr bool takes_more = false;
template <class T, class Value, std::size_t... index>
inline constexpr bool takes_more<
    T, Value, std::index_sequence<index...>,
    std::void_t<decltype(T{std::enable_if_t<index + 1 != 0, Value>()..., any_value()})>> = true;

// The second is not const, so that no converting constructor, such as a variant's, fits better.
struct any_but_address {
    template <class T, std::enable_if_t<!holds_address<T>(), int> = 0> operator T() const &&;
    template <class T, std::enable_if_t<holds_address<T>(), long> = 0> operator T() && = delete;
};

struct any_lvalue {
    template <class T> operator T &() const &&;
};

// A reference binds to the first of these. A value takes the second, which fits a temporary better.
struct only_for_reference {
    template <class T> operator T &() const &;
    template <class T> operator T() && = delete;
};

struct no_value {
};

template <class T, std::size_t at, class Value, class Indices, class = void>
inline constexpr bool takes_at = false;
template <class T, std::size_t at, class Value, std::size_t... index>
inline constexpr bool
    takes_at<T, at, Value, std::index_sequence<index...>,
             std::void_t<decltype(T{std::conditional_t<index == at, Value, any_lvalue>()...})>> =
        true;

template <class T, std::size_t... index>
constexpr bool binds_any([[maybe_unused]] std::index_sequence<index...> all)
{
    return ((takes_at<T, index, only_for_reference, decltype(all)> &&
             !takes_at<T, index, no_value, decltype(all)>) ||
            ...);
}

// A reference keeps its class from being assigned, or laid out as C would; but so may other
// members.
template <class T> constexpr bool has_reference()
{
    if constexpr (std::is_standard_layout_v<T> || std::is_copy_assignable_v<T>)
        return false;
    else
        return binds_any<T>(std::make_index_sequence<std::min(count_initializers<T, any_lvalue>(),
                                                              most_required)>());
}

template <class T, class = void> inline constexpr bool is_iterator = false;
template <class T>
inline constexpr bool
    is_iterator<T, std::void_t<typename T::iterator_category, typename T::reference>> =
        std::is_lvalue_reference_v<typename T::reference>;

template <class T, class = void> inline constexpr bool is_foreign_view = false;
template <class T> inline constexpr bool is_foreign_view<std::initializer_list<T>> = true;
template <class T>
inline constexpr bool is_foreign_view<T, std::void_t<typename T::data_handle_type>> =
    std::is_pointer_v<typename T::data_handle_type>;

template <class T, class = void> inline constexpr bool is_atomic_ref = false;
template <class T>
inline constexpr bool is_atomic_ref<
    T, std::void_t<decltype(T::required_alignment), decltype(T::is_always_lock_free)>> = true;

template <class... Types> constexpr bool any_is_pointer(list<Types...>)
{
    return (std::is_pointer_v<Types> || ...);
}

template <class... Types> constexpr bool any_holds_address(list<Types...>)
{
    return (holds_address<stored<Types>>() || ...);
}

template <class... Wheres, kind... hows, class... Others>
constexpr bool any_is_translated(list<field<Wheres, hows, Others>...>)
{
    return ((hows != kind::plain && hows != kind::host_only &&
             holds_address<typename Wheres::type>()) ||
            ...);
}

// True only where that is certain, so false for a private pointer.
template <class T> constexpr bool holds_address()
{
    using Element = element_of<T>;
    if constexpr (!std::is_same_v<Element, T>) {
        return holds_address<Element>();
    } else if constexpr (alignof(T) < alignof(void *) || is_host_only<T>) {
        return false;
    } else if constexpr (is_composite<T>) {
        return any_holds_address(typename instance<T>::arguments());
    } else if constexpr (!is_users_class<T>) {
        return std::is_class_v<T> || std::is_pointer_v<T> || std::is_member_function_pointer_v<T>;
    } else if constexpr (!std::is_same_v<declared_classes<T>, list<>>) {
        return any_is_translated(declared_fields<T>());
    } else if constexpr (!std::is_aggregate_v<T>) {
        // Elsewhere a pointer among the arguments may be a mere tag, and an iterator a counter.
        return is_foreign_view<T> || is_atomic_ref<T> ||
               (instance<T>::is_standard &&
                (is_iterator<T> || any_is_pointer(typename instance<T>::arguments())));
    } else {
        constexpr std::size_t count = count_initializers<T, any_value>();
        return has_reference<T>() || (count != 0 && !takes<T, any_but_address, count>);
    }
}

// ---- Empty members ----
// nvcc gives room on the device to an empty member that has none on the host, and the members
// after it move, even where the size stays. Where the numbers in such an aggregate lie shows that.

// To g++ a SIMD vector is an aggregate too.
template <class T>
inline constexpr bool is_leaf =
    !std::is_aggregate_v<T> || std::is_empty_v<T> || !(std::is_class_v<T> || std::is_union_v<T>);

struct any_leaf {
    template <class T, std::enable_if_t<is_leaf<T>, int> = 0> operator T() const &&;
};

struct full_leaf {
    template <class T, std::enable_if_t<!std::is_class_v<T>, int> = 0> operator T() const &&;
};

struct paint {
    static constexpr unsigned char color = 0xa5;

    template <class T,
              std::enable_if_t<(std::is_scalar_v<T> && sizeof(T) <= sizeof(std::uint64_t)) ||
                                   (std::is_empty_v<T> && std::is_trivial_v<T> &&
                                    std::is_default_constructible_v<T>),
                               int> = 0>
    VTFIX_FN operator T() const &&
    {
        T value{};
        if constexpr (std::is_scalar_v<T> && !std::is_same_v<T, bool> && !std::is_enum_v<T>)
            for (std::size_t i = 0; i < sizeof(T); i++)
                reinterpret_cast<volatile unsigned char *>(&value)[i] = color;
        return value;
    }
};

// How many initializers paint all of T; 0 if it has no empty member, or cannot be painted.
template <class T> constexpr std::size_t count_paints()
{
    constexpr std::size_t largest = 256;
    if constexpr (!std::is_aggregate_v<T> || !std::is_trivially_copyable_v<T> ||
                  std::is_union_v<T> || sizeof(T) > largest) {
        return 0;
    } else {
        constexpr std::size_t count = count_initializers<T, any_leaf>();
        return !takes<T, full_leaf, count> && takes<T, paint, count> ? count : 0;
    }
}

template <class T, std::size_t... index>
VTFIX_FN std::size_t digest_painted(std::index_sequence<index...>)
{
    alignas(T) unsigned char bytes[2 * sizeof(T)] = {};
    unsigned char *start = bytes;
    hide(start);
    ::new (start) T{std::enable_if_t<index + 1 != 0, paint>()...};
    hide(start);
    std::size_t digest = 0;
    for (std::size_t i = 0; i < sizeof(T); i++)
        digest = digest * 31 + (start[i] == paint::color);
    return digest;
}

} // namespace vtfix::detail

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#pragma GCC diagnostic pop

#endif
