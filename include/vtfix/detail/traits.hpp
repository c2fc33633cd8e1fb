// What can be known of a type at compile time.
#ifndef VTFIX_DETAIL_TRAITS_HPP
#define VTFIX_DETAIL_TRAITS_HPP

#include <vtfix/detail/mark.hpp>
#include <vtfix/detail/numbers.hpp>
#include <vtfix/detail/shape.hpp>
#include <vtfix/members.hpp>
#include <vtfix/shared_ptr.hpp>
#include <vtfix/vector.hpp>

namespace vtfix
{

// In VTFIX_CLASSES: the functions that members point to. Each is __host__ __device__.
template <auto... each> struct functions {
};

} // namespace vtfix

namespace vtfix::detail
{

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

// It owns nothing and has no vptr.
template <class T>
inline constexpr bool is_plain = std::is_trivially_destructible_v<T> &&is_free_of_vptrs<T>;

// Whether a final class has a virtual base, only its probe can tell.
template <class T>
inline constexpr bool needs_probe = has_vptr<T> ||
                                    (std::is_final_v<T> && !is_free_of_vptrs<T> &&
                                     !std::is_aggregate_v<T> && !is_declared_plain<T>);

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

template <class T, class = void> inline constexpr bool is_complete = false;
template <class T>
inline constexpr bool
    is_complete<T, std::void_t<decltype(sizeof(std::enable_if_t<std::is_object_v<T>, T>))>> = true;

template <class T> inline constexpr bool is_host_only = false;
template <class T> inline constexpr bool is_host_only<host_only<T>> = true;
template <class T> inline constexpr bool is_host_only<std::enable_shared_from_this<T>> = true;

template <class T, class = void> inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<T, std::void_t<typename T::allocator_type>> = true;

template <class T> inline constexpr bool is_function_list = false;
template <auto... each> inline constexpr bool is_function_list<functions<each...>> = true;

// Of what VTFIX_CLASSES lists.
template <class T>
inline constexpr bool has_objects = !std::is_abstract_v<T> && !is_function_list<T>;

// ---- Pointers ----

// A raw pointer or a wrapper: `words` pointers for the device, and the rest for the host alone.
template <class Target, unsigned options, std::size_t count> struct pointer_layout {
    using target = std::remove_cv_t<Target>;
    static constexpr unsigned flags = options;
    static constexpr std::size_t words = count;
    static constexpr bool needs_length = std::is_void_v<Target>;
    static constexpr bool is_standard = false;
};

template <class T, unsigned options, bool of_std>
struct smart_layout : pointer_layout<std::remove_extent_t<T>, options, 1> {
    static constexpr bool needs_length = std::is_void_v<T> || std::is_array_v<T>;
    static constexpr bool is_standard = of_std;
};

template <class T, class = void> struct pointer_like : pointer_layout<void, 0, 0> {
};
template <class T>
struct pointer_like<T *, std::enable_if_t<!is_cuda_handle<T *>>> : pointer_layout<T, 0, 1> {
    static constexpr bool needs_length = !std::is_class_v<T> && !std::is_union_v<T>;
};
template <class T> struct pointer_like<reference<T>> : pointer_layout<T, VTFIX_POINTER_FIXED, 1> {
};
template <class T>
struct pointer_like<shared_ptr<T>> : smart_layout<T, VTFIX_POINTER_SHARED, false> {
};
template <class T, class Deleter>
struct pointer_like<unique_ptr<T, Deleter>> : smart_layout<T, VTFIX_POINTER_UNIQUE, false> {
};
template <class T, class Allocator>
struct pointer_like<vector<T, Allocator>> : pointer_layout<T, VTFIX_POINTER_UNIQUE, 2> {
};
template <class T>
struct pointer_like<std::shared_ptr<T>> : smart_layout<T, VTFIX_POINTER_FIXED, true> {
};
template <class T, class Deleter>
struct pointer_like<std::unique_ptr<T, Deleter>,
                    std::enable_if_t<std::is_same_v<typename std::unique_ptr<T, Deleter>::pointer,
                                                    std::remove_extent_t<T> *>>>
    : smart_layout<T, VTFIX_POINTER_UNIQUE, true> {
};

template <template <class> class Wrapper, class T>
struct pointer_like<Wrapper<T>, std::enable_if_t<shape_of<Wrapper<T>> == shape::reference_wrapper>>
    : pointer_layout<T, 0, 1> {
};

template <template <class> class Shared, class T>
struct pointer_like<Shared<T>, std::enable_if_t<shape_of<Shared<T>> == shape::shared_ptr>>
    : smart_layout<T, VTFIX_POINTER_FIXED, true> {
};
template <template <class...> class Iterator, class T, class... Rest>
struct pointer_like<Iterator<T *, Rest...>,
                    std::enable_if_t<shape_of<Iterator<T *, Rest...>> == shape::iterator>>
    : pointer_layout<T, VTFIX_POINTER_BORROWED, 1> {
};

// A raw pointer, a reference, a reference_wrapper or an iterator.
template <class T>
inline constexpr bool is_bare_address =
    pointer_like<T>::words == 1 && std::is_trivially_destructible_v<T>;

// A string_view, or whatever looks like a span.
template <class T, class = void> struct view_like {
    using target = void;
};
template <template <class, std::size_t> class Span, class T, std::size_t count>
struct view_like<Span<T, count>,
                 std::void_t<decltype(Span<T, count>::extent),
                             decltype(std::declval<Span<T, count>>().size_bytes())>> {
    using target = T;
    static constexpr std::size_t extent = Span<T, count>::extent;
};
template <class T> struct view_like<T, std::enable_if_t<shape_of<T> == shape::string_view>> {
    using target = typename T::value_type;
    static constexpr std::size_t extent = SIZE_MAX;
};

template <class T> inline constexpr bool is_view = !std::is_void_v<typename view_like<T>::target>;

// Its slots go straight into its holder's type, where its length may lie.
template <class T>
inline constexpr bool is_wrapper = is_view<T> || (pointer_like<T>::words && !std::is_pointer_v<T>);

// A class or union whose members are known only from declarations and from the scan.
template <class T> constexpr bool judge_class()
{
    if constexpr (std::is_class_v<T> || std::is_union_v<T>)
        return std::is_same_v<element_of<T>, T> && !is_wrapper<T> && !is_host_only<T> &&
               !is_function_list<T> && shape_of<T> == shape::none;
    else
        return false;
}

template <class T> inline constexpr bool is_users_class = judge_class<T>();

// Keeps the optimizer from knowing where a pointer leads, or what lies there.
template <class T> VTFIX_FN T *hide(T *pointer) noexcept
{
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(pointer)::"memory");
#else
    asm volatile("" : "+r"(pointer)::"memory");
#endif
    return pointer;
}

// NOLINTNEXTLINE(bugprone-sizeof-expression): it may be a pointer
template <class T> inline constexpr std::size_t size_of = sizeof(T);

// The ABI keeps a pointer to a member as its offset.
template <class Class> std::size_t offset_in(char Class::*member)
{
    std::size_t offset = 0;
    __builtin_memcpy(&offset, &member, sizeof offset);
    return offset;
}

// The bytes up to the padding at a class's end, where other members may lie.
template <class T> std::size_t data_size()
{
    if constexpr (std::is_empty_v<T>) {
        return 0;
    } else if constexpr (!std::is_class_v<T> || std::is_abstract_v<T>) {
        return size_of<T>;
    } else {
        struct holder {
            [[no_unique_address]] T first;
            char next;
        };
        return offset_in(&holder::next);
    }
}

} // namespace vtfix::detail

#endif
