// VTFIX_CALL: a virtual call that can be inlined for the classes that it names.
//
// The method is never looked up in those classes, where it may be private or hidden, or have other
// default arguments. It is called through the pointer's own class, on a data member that lies over
// the object. A member has no subclass, so the compiler knows the overrider.
#ifndef VTFIX_CALL_HPP
#define VTFIX_CALL_HPP

#include <tuple>
#include <vtfix/declare.h>
#include <vtfix/detail/mark.hpp>
#include <vtfix/detail/numbers.hpp>

/* clang-format off */

// VTFIX_CALL((Sphere, Triangle), shape, hit(ray, record)) gives what shape->hit(ray, record) gives.
// On a GPU it calls the method directly if the object is exactly of one of those classes. Any other
// object gets the virtual call.
//
// -G and clang's -O0 inline no method, and the rest would only overflow the stack.
#if defined(__CUDACC_DEBUG__) || (defined(VTFIX_CLANG_CUDA_) && !defined(__OPTIMIZE__))
#define VTFIX_CALL(classes, pointer, ...) ((*(pointer)).__VA_ARGS__)
#else
#define VTFIX_CALL(classes, pointer, ...) \
    (vtfix::detail::stays_virtual( \
         true ? nullptr : vtfix::detail::result_of(*(pointer), VTFIX_METHOD_(__VA_ARGS__))) \
     ? (*(pointer)).__VA_ARGS__ \
     : vtfix::detail::call(vtfix::detail::list<VTFIX_ALL_ classes>(), *(pointer), \
                           VTFIX_METHOD_(__VA_ARGS__)))
#endif

#define VTFIX_METHOD_(...) \
    [&](auto *vtfix_base_, auto *vtfix_view_) -> decltype(auto) { \
        return static_cast<decltype(*vtfix_base_)>(vtfix_view_->object).__VA_ARGS__; \
    }

// The lambda is for the side of the function that it stands in, which is the side that gets here.
#ifdef __NVCC__
#define VTFIX_CALLS_LAMBDA_ _Pragma("nv_exec_check_disable")
#else
#define VTFIX_CALLS_LAMBDA_
#endif

/* clang-format on */

namespace vtfix::detail
{

// T is a class, for an object of just that class; or a reference, for any.
template <class T> struct view {
    T object;
};

// A direct call has the overrider's type, which may be covariant. This is the virtual call's.
template <class Base, class Call> using result = std::invoke_result_t<Call, Base *, view<Base &> *>;

VTFIX_CALLS_LAMBDA_
template <class Base, class Call>
VTFIX_FN result<Base, Call> call_virtual(Base &object, Call &method)
{
    view<Base &> any = {object};
    return method(static_cast<Base *>(nullptr), &any);
}

// Only for its type, and never run. A lambda cannot stand in decltype, and an argument may hold
// one.
template <class Base, class Call> VTFIX_FN list<result<Base, Call>> *result_of(Base &, Call)
{
    return nullptr;
}

#ifdef VTFIX_HAS_MARKS_
template <class T> VTFIX_FN constexpr bool may_hold_address()
{
    if constexpr (std::is_reference_v<T>)
        return true;
    else if constexpr (std::is_void_v<T>)
        return false;
    else
        return sizeof(T) >= sizeof(void *) && !is_made_of_numbers<std::remove_cv_t<T>>;
}
#endif

// The arguments' temporaries, those of default arguments too, end with the lambda. So a call whose
// result may point to one is left in the caller's expression, as is each call on the host.
template <class Result> VTFIX_FN constexpr bool stays_virtual(list<Result> *)
{
#ifdef VTFIX_HAS_MARKS_
    return may_hold_address<Result>();
#else
    return true;
#endif
}

#ifdef VTFIX_HAS_MARKS_
// It fails for a base that is virtual, ambiguous or private.
template <class Base, class T, class = void> inline constexpr bool can_cast_down = false;
template <class Base, class T>
inline constexpr bool
    can_cast_down<Base, T, std::void_t<decltype(static_cast<T *>(std::declval<Base *>()))>> = true;

// The object's class is among those from `first` to `last`. `is_by[i]` says whether it is the one i
// after `first`, or an earlier one.
VTFIX_CALLS_LAMBDA_
template <std::size_t first, std::size_t last, class... Classes, class Base, class Call>
VTFIX_FN __forceinline__ result<Base, Call> call_direct([[maybe_unused]] const bool *is_by,
                                                        Base &object, Call &method)
{
    if constexpr (first < last) {
        constexpr std::size_t half = (last - first + 1) / 2;
        if (is_by[half - 1])
            return call_direct<first, first + half - 1, Classes...>(is_by, object, method);
        return call_direct<first + half, last, Classes...>(is_by + half, object, method);
    } else {
        using T = std::tuple_element_t<first, std::tuple<Classes...>>;
        const volatile T &whole = static_cast<const volatile T &>(object);
        return method(static_cast<Base *>(nullptr),
                      reinterpret_cast<view<T> *>(const_cast<T *>(__builtin_addressof(whole))));
    }
}

// Tests a few classes at once, before it tells them apart. The compiler can then do once what their
// methods have in common, which counts where the threads of a warp take several of them.
template <std::size_t first, class... Classes, class Base, class Call>
VTFIX_FN __forceinline__ result<Base, Call> call_marked([[maybe_unused]] list<Classes...> classes,
                                                        [[maybe_unused]] unsigned mark,
                                                        Base &object, Call &method)
{
    constexpr std::size_t count = sizeof...(Classes);
    if constexpr (first < count) {
        constexpr std::size_t group = count > 2 ? 4 : 1;
        constexpr std::size_t end = first + group < count ? first + group : count;
        const std::size_t marks[] = {mark_of<Classes>()...};
        bool is_by[group], is_in_group = false;
#pragma unroll
        for (std::size_t i = first; i < end; i++)
            is_by[i - first] = is_in_group |= mark == static_cast<unsigned>(marks[i]);
        if (is_in_group)
            return call_direct<first, end - 1, Classes...>(is_by, object, method);
        return call_marked<end>(classes, mark, object, method);
    } else {
        return call_virtual(object, method);
    }
}

// Those of the classes that a Base can be cast down to.
template <class Base, class... Classes>
using below = join<std::conditional_t<can_cast_down<Base, Classes>, list<Classes>, list<>>...>;
#endif

template <class... Classes, class Base, class Call>
VTFIX_FN __attribute__((always_inline)) inline result<Base, Call> call(list<Classes...>,
                                                                       Base &object, Call method)
{
    static_assert(std::is_polymorphic_v<Base>,
                  "vtfix: VTFIX_CALL takes a pointer to a class that has virtual methods");
    static_assert(
        (std::is_base_of_v<Base, Classes> && ...),
        "vtfix: each class in VTFIX_CALL must be the pointer's class or a subclass of it");
    static_assert(!(std::is_abstract_v<Classes> || ...),
                  "vtfix: no object is exactly of an abstract class; name its subclasses in "
                  "VTFIX_CALL");
#ifdef VTFIX_HAS_MARKS_
    using reachable = typename below<std::remove_cv_t<Base>, std::remove_cv_t<Classes>...>::type;
    return call_marked<0>(reachable(), read_short_mark(__builtin_addressof(object)), object,
                          method);
#else
    return call_virtual(object, method);
#endif
}

} // namespace vtfix::detail

#endif
