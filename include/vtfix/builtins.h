/* Device forms of what libstdc++'s constexpr functions call. With --expt-relaxed-constexpr, nvcc
 * drops such a call from device code and says nothing, and the algorithm gives a wrong answer.
 * clang, which defines __CUDA__ when it compiles CUDA, stops the build instead.
 *
 * This must come before the standard's headers, which both include before any file of the
 * program. The flags from pkg-config and CMake see to that, and so does
 * -Xcompiler -include,vtfix/builtins.h. */
#if ((defined(__NVCC__) && defined(__CUDACC_RELAXED_CONSTEXPR__)) || defined(__CUDA__)) &&         \
    !defined(_GLIBCXX_TYPE_TRAITS) && !defined(VTFIX_HAS_BUILTINS_)
#define VTFIX_HAS_BUILTINS_
#ifdef __CUDA_ARCH__

/* The C library's checked functions are host code, and would define wmemcpy again. */
#undef _FORTIFY_SOURCE

#define VTFIX_SIDES_ __attribute__((host)) __attribute__((device))
#define VTFIX_BUILTIN_ VTFIX_SIDES_ inline constexpr

/* For a function that a library declares too. clang takes that for an overload. */
#ifdef __NVCC__
#define VTFIX_BOTH_ VTFIX_SIDES_ inline
#else
#define VTFIX_BOTH_ __attribute__((device)) inline
#endif

extern "C++" {

/* Templates, since a constant expression can read no characters through a void pointer. */
template <class T> VTFIX_BUILTIN_ unsigned char vtfix_byte_(const T *bytes, __SIZE_TYPE__ index)
{
    return ((const volatile unsigned char *)bytes)[index];
}

VTFIX_BUILTIN_ unsigned char vtfix_byte_(const char *bytes, __SIZE_TYPE__ index)
{
    return (unsigned char)bytes[index];
}

template <class A, class B>
VTFIX_BUILTIN_ int vtfix_memcmp_(const A *left, const B *right, __SIZE_TYPE__ bytes)
{
    for (__SIZE_TYPE__ i = 0; i < bytes; i++)
        if (const int difference = vtfix_byte_(left, i) - vtfix_byte_(right, i))
            return difference;
    return 0;
}

template <class T> VTFIX_BUILTIN_ void *vtfix_memchr_(const T *start, int byte, __SIZE_TYPE__ bytes)
{
    for (__SIZE_TYPE__ i = 0; i < bytes; i++)
        if (vtfix_byte_(start, i) == (unsigned char)byte)
            return (char *)start + i;
    return nullptr;
}

template <class = void>
VTFIX_BUILTIN_ void *vtfix_memmove_(void *to, const void *from, __SIZE_TYPE__ bytes)
{
    for (__SIZE_TYPE__ i = 0; i < bytes; i++) {
        const __SIZE_TYPE__ at = to < from ? i : bytes - 1 - i;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

template <class Char> VTFIX_BUILTIN_ __SIZE_TYPE__ vtfix_strlen_(const Char *text)
{
    __SIZE_TYPE__ length = 0;
    while (text[length])
        length++;
    return length;
}

#ifdef __NVCC__
/* As the type-generic builtins, these give `if_zero` for 0. */
template <class T> VTFIX_BUILTIN_ int vtfix_clz_(T bits, int if_zero = 0)
{
    int zeros = 8 * sizeof bits;
    for (T rest = bits; rest; rest >>= 1)
        zeros--;
    return bits ? zeros : if_zero;
}

template <class T> VTFIX_BUILTIN_ int vtfix_ctz_(T bits, int if_zero = 0)
{
    int zeros = 0;
    for (T rest = bits; rest && !(rest & 1); rest >>= 1)
        zeros++;
    return bits ? zeros : if_zero;
}

template <class T> VTFIX_BUILTIN_ int vtfix_popcount_(T bits)
{
    int ones = 0;
    for (; bits; bits &= bits - 1)
        ones++;
    return ones;
}
#endif

/* The device throws nothing, and nvcc would take the way there for unreachable and drop the test.
 */
#ifdef __NVCC__
extern "C" VTFIX_SIDES_ void __assert_fail(const char *, const char *, unsigned,
                                           const char *) noexcept __attribute__((noreturn));
#define VTFIX_ASSERT_(text) __assert_fail(text, __FILE__, __LINE__, "")
#else
extern "C" __attribute__((device)) void __assertfail(const char *, const char *, unsigned,
                                                     const char *, __SIZE_TYPE__);
#define VTFIX_ASSERT_(text) (__assertfail(text, __FILE__, __LINE__, "", 1), __builtin_trap())
#endif
#define VTFIX_THROW_(what) VTFIX_ASSERT_("vtfix: the host would throw " what)

/* nvcc has no overloads by side, so the library's inline definitions serve, with this for `throw`.
 */
#define VTFIX_THROWS_ [[noreturn]] VTFIX_BOTH_ void
#ifdef __NVCC__
#undef _GLIBCXX_THROW_OR_ABORT
#define _GLIBCXX_THROW_OR_ABORT(exception) VTFIX_THROW_(#exception)
#define VTFIX_OR_BODY_(what) ;
#else
#define VTFIX_OR_BODY_(what)                                                                       \
    {                                                                                              \
        VTFIX_THROW_(what);                                                                        \
    }
#endif

/* clang-format off */
namespace std
{
VTFIX_THROWS_ __throw_out_of_range_fmt(const char *, ...) { VTFIX_THROW_("out_of_range"); }
VTFIX_THROWS_ __throw_bad_optional_access() VTFIX_OR_BODY_("bad_optional_access")
VTFIX_THROWS_ __throw_bad_variant_access(const char *) VTFIX_OR_BODY_("bad_variant_access")
#if __has_include(<flat_map>) /* libstdc++ 15 */
VTFIX_THROWS_ __throw_bad_variant_access(unsigned) VTFIX_OR_BODY_("bad_variant_access")
#else
VTFIX_THROWS_ __throw_bad_variant_access(bool) VTFIX_OR_BODY_("bad_variant_access")
#endif
#ifndef __NVCC__
VTFIX_THROWS_ __glibcxx_assert_fail(const char *, int, const char *, const char *test) { VTFIX_ASSERT_(test); }
#endif
} // namespace std
/* clang-format on */

/* Wide strings call the C library, whose headers then declare these again. For clang, which passes
 * for g++ 4.2, they declare C's wmemchr and not the overloads. */
#if __GNUC__ > 4
VTFIX_BOTH_ const wchar_t *
#else
extern "C" VTFIX_BOTH_ wchar_t *
#endif
wmemchr(const wchar_t *start, wchar_t letter, __SIZE_TYPE__ count) noexcept
{
    for (; count > 0; count--, start++)
        if (*start == letter)
            return (wchar_t *)start;
    return nullptr;
}

extern "C" VTFIX_BOTH_ int wmemcmp(const wchar_t *left, const wchar_t *right,
                                   __SIZE_TYPE__ count) noexcept
{
    for (; count > 0; count--, left++, right++)
        if (*left != *right)
            return *left < *right ? -1 : 1;
    return 0;
}

extern "C" VTFIX_BOTH_ __SIZE_TYPE__ wcslen(const wchar_t *text) noexcept
{
    return vtfix_strlen_(text);
}

extern "C" VTFIX_BOTH_ wchar_t *wmemcpy(wchar_t *to, const wchar_t *from,
                                        __SIZE_TYPE__ count) noexcept
{
    for (__SIZE_TYPE__ i = 0; i < count; i++)
        to[i] = from[i];
    return to;
}
}

#undef VTFIX_BOTH_
#undef VTFIX_BUILTIN_

#define __builtin_memcmp(...) vtfix_memcmp_(__VA_ARGS__)
#define __builtin_memchr(...) vtfix_memchr_(__VA_ARGS__)
#define __builtin_memmove(...) vtfix_memmove_(__VA_ARGS__)
#define __builtin_strlen(...) vtfix_strlen_(__VA_ARGS__)
#ifdef __NVCC__
#define __builtin_clz(...) vtfix_clz_<unsigned>(__VA_ARGS__)
#define __builtin_clzl(...) vtfix_clz_<unsigned long>(__VA_ARGS__)
#define __builtin_clzll(...) vtfix_clz_<unsigned long long>(__VA_ARGS__)
#define __builtin_clzg(...) vtfix_clz_(__VA_ARGS__)
#define __builtin_ctz(...) vtfix_ctz_<unsigned>(__VA_ARGS__)
#define __builtin_ctzl(...) vtfix_ctz_<unsigned long>(__VA_ARGS__)
#define __builtin_ctzll(...) vtfix_ctz_<unsigned long long>(__VA_ARGS__)
#define __builtin_ctzg(...) vtfix_ctz_(__VA_ARGS__)
#define __builtin_popcount(...) vtfix_popcount_<unsigned>(__VA_ARGS__)
#define __builtin_popcountl(...) vtfix_popcount_<unsigned long>(__VA_ARGS__)
#define __builtin_popcountll(...) vtfix_popcount_<unsigned long long>(__VA_ARGS__)
#define __builtin_popcountg(...) vtfix_popcount_(__VA_ARGS__)
#define __builtin_constant_p(...) 0
#endif

/* In libstdc++ 13 and 14, std::copy of one element calls this function, which is not constexpr. Its
 * definition, whose first parameter is a _Tp, gets a mark, and its calls stay as they are. */
#define __assign_one(to, from) VTFIX_MARK_IF_(VTFIX_DEFINES_##to, , ) __assign_one(to, from)
#define VTFIX_DEFINES__Tp ~, VTFIX_SIDES_,
#define VTFIX_MARK_IF_(...) VTFIX_MARK_IN_(__VA_ARGS__)
#define VTFIX_MARK_IN_(first, mark, ...) mark

#endif
#endif
