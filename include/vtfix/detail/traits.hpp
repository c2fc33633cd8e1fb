// What can be known of a type at compile time.
#ifndef VTFIX_DETAIL_TRAITS_HPP
#define VTFIX_DETAIL_TRAITS_HPP

#include <vtfix/members.hpp>
#include <vtfix/shared_ptr.hpp>
#include <vtfix/vector.hpp>

namespace vtfix::detail
{

template <class...> inline constexpr bool never = false;

template <class T> struct with_vptr : T {
    virtual void vtfix_unused_() = 0;
};

// A class with a virtual base and no virtual function has a vptr, although it is not polymorphic.
// A subclass that needs one too is then no larger.
template <class T> constexpr bool find_vptr()
{
    if constexpr (std::is_polymorphic_v<T>)
        return true;
    else if constexpr (!std::is_class_v<T> || std::is_standard_layout_v<T> || std::is_empty_v<T> ||
                       std::is_final_v<T>)
        return false;
    else
        return sizeof(with_vptr<T>) == sizeof(T);
}

template <class T> inline constexpr bool has_vptr = find_vptr<T>();

// Either property rules out a vptr in the class and in all its members.
template <class T>
inline constexpr bool is_free_of_vptrs =
    std::is_standard_layout_v<T> || std::is_trivially_copy_constructible_v<T>;

// Whether a final class has a virtual base, only its probe can tell.
template <class T>
inline constexpr bool needs_probe = has_vptr<T> || (std::is_final_v<T> && !is_free_of_vptrs<T> &&
                                                    !std::is_aggregate_v<T>);

// The element of a fixed array of any rank, std::array too; or else the type itself.
template <class T, class = void> struct element {
    using type = std::remove_cv_t<T>;
};
template <class T> using element_of = typename element<std::remove_cv_t<T>>::type;
template <class T, std::size_t count> struct element<T[count]> {
    using type = element_of<T>;
};
template <template <class, std::size_t> class Array, class T, std::size_t count>
struct element<Array<T, count>,
               std::enable_if_t<std::is_same_v<typename Array<T, count>::value_type, T> &&
                                std::is_aggregate_v<Array<T, count>> &&
                                sizeof(Array<T, count>) == count * sizeof(T)>> {
    using type = element_of<T>;
};

// By its looks, so that no one pays for the header of cuda::std::span without using it.
template <class T, class = void> inline constexpr bool is_span = false;
template <template <class, std::size_t> class Span, class T, std::size_t extent>
inline constexpr bool
    is_span<Span<T, extent>, std::void_t<decltype(Span<T, extent>::extent),
                                         decltype(std::declval<Span<T, extent>>().size_bytes())>> =
        true;

template <class T> inline constexpr bool is_host_only = false;
template <class T> inline constexpr bool is_host_only<host_only<T>> = true;

template <class T, class = void> inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<T, std::void_t<typename T::allocator_type>> = true;

template <class T> inline constexpr bool is_standard_pointer = false;
template <class T> inline constexpr bool is_standard_pointer<std::shared_ptr<T>> = true;
template <class T> inline constexpr bool is_standard_pointer<std::weak_ptr<T>> = true;
template <class T, class D> inline constexpr bool is_standard_pointer<std::unique_ptr<T, D>> = true;

// A raw pointer or a wrapper: `words` pointers for the device, and the rest for the host alone.
template <class Target, unsigned options, std::size_t count> struct pointer_layout {
    using target = std::remove_cv_t<Target>;
    static constexpr unsigned flags = options;
    static constexpr std::size_t words = count;
};

template <class T> struct pointer_like : pointer_layout<void, 0, 0> {
};
template <class T> struct pointer_like<T *> : pointer_layout<T, 0, 1> {
};
template <class T> struct pointer_like<shared_ptr<T>> : pointer_layout<T, VTFIX_POINTER_SHARED, 1> {
};
template <class T, class Deleter>
struct pointer_like<unique_ptr<T, Deleter>> : pointer_layout<T, VTFIX_POINTER_UNIQUE, 1> {
};
template <class T, class Allocator>
struct pointer_like<vector<T, Allocator>> : pointer_layout<T, VTFIX_POINTER_UNIQUE, 2> {
};

// A C cast reaches a private base, but not an ambiguous one.
template <class T, class Base, class = void> inline constexpr bool has_one_base = false;
template <class T, class Base>
inline constexpr bool has_one_base<T, Base, std::void_t<decltype((Base *)std::declval<T *>())>> =
    true;

} // namespace vtfix::detail

#endif
