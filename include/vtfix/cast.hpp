// dynamic_cast for both sides.
#ifndef VTFIX_CAST_HPP
#define VTFIX_CAST_HPP

#include <vtfix/declare.h>
#include <vtfix/detail/mark.hpp>

namespace vtfix
{

// What dynamic_cast<T *>(from) gives. On a GPU the object's class must be in VTFIX_CLASSES, and T
// need not be. An object of another class fails an assertion, since null might be the wrong answer.
template <class T, class U> VTFIX_FN T *dynamic_pointer_cast(U *from) noexcept
{
#ifdef VTFIX_HAS_MARKS_
    using Source = std::remove_cv_t<U>;
    using Target = std::remove_cv_t<T>;
    if constexpr (std::is_base_of_v<Target, Source>) {
        return from;
    } else {
        static_assert(std::is_polymorphic_v<Source>,
                      "vtfix: dynamic_pointer_cast needs a class that has virtual methods");
        static_assert(std::is_convertible_v<U *, void *> ||
                          ((std::is_const_v<T> || !std::is_const_v<U>)&&(std::is_volatile_v<T> ||
                                                                         !std::is_volatile_v<U>)),
                      "vtfix: dynamic_pointer_cast cannot take const or volatile away");
        if (!from)
            return nullptr;
        char *const whole = detail::whole_object(from);
        if constexpr (std::is_void_v<Target>) {
            return whole;
        } else {
#ifdef __NVCC__
            asm volatile("" ::"l"(&detail::device_cast_notice<std::enable_if_t<sizeof(U) != 0>>));
#endif
            const std::size_t mark = detail::read_word(detail::mark_word, from);
            if (mark == 0)
                __assert_fail("vtfix: cannot cast an object of an unknown class; add the class to "
                              "VTFIX_CLASSES, compile with RTTI, and open a registry first",
                              __FILE__, __LINE__, __func__);
            detail::cast_search search(const_cast<Source *>(from), detail::class_tag<Source>(),
                                       detail::class_tag<Target>());
            detail::show_marked(mark, search, whole);
            return static_cast<T *>(search.result());
        }
    }
#else
#if defined(VTFIX_CLANG_CUDA_) && defined(__GXX_RTTI)
    if constexpr (!std::is_void_v<T> && !std::is_base_of_v<T, U>) {
        static_cast<void>(&detail::enrol_cast_name<std::remove_cv_t<T>>);
        static_cast<void>(&detail::enrol_cast_name<std::remove_cv_t<U>>);
    }
#endif
    return dynamic_cast<T *>(from);
#endif
}

} // namespace vtfix

#endif
