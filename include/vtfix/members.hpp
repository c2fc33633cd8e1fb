// VTFIX_MEMBERS: names the members of a class that are more than plain data.
#ifndef VTFIX_MEMBERS_HPP
#define VTFIX_MEMBERS_HPP

#include <cstddef>
#include <cstdint>
#include <type_traits>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names */

// VTFIX_MEMBERS(Class, members...); stands at global scope, after the class and before any use of
// it with vtfix. Members may be private, and subclasses inherit the declaration. Each is one of:
//
//   name               as its type says: a polymorphic or declared object, a pointer to one object,
//                      a span, a vtfix:: wrapper, or a fixed array of these
//   array(name, n)     a pointer to an array; the member n is its count, its end, or a const
//                      method that returns the count
//   exactly(name, 16)  a pointer to an array of constant length
//   string(name)       a C string
//   borrowed(name)     a pointer or span, not followed, in or just past something that is copied
//   link(name)         the same, but never just past: a parent link
//   host_only(name)    zero on the device, and untouched by download
//   plain(name)        copied as it is, such as a pointer that is already the device's
//
// The declaration, even of no member, also vouches that download may write over all the others.
#define VTFIX_MEMBERS(...) \
    VTFIX_MEMBERS_(VTFIX_FIRST_(__VA_ARGS__, ~), __VA_ARGS__)

// nvcc warns (20011, 20014) that the probe reaches a host-only destructor, which it never runs.
// Between these two, around a class or its #include, nvcc says nothing of host calls from device
// code. That holds for the methods defined there too, so keep them close together.
#ifdef __NVCC__
#define VTFIX_QUIET_BEGIN VTFIX_QUIET_PUSH_ VTFIX_CALL_(VTFIX_QUIET_ANCHOR_, (__COUNTER__))
#define VTFIX_QUIET_PUSH_ _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 20011, 20014")
#define VTFIX_QUIET_END _Pragma("nv_diagnostic pop")
#else
#define VTFIX_QUIET_BEGIN
#define VTFIX_QUIET_PUSH_
#define VTFIX_QUIET_END
#endif

// nvcc reports a destructor that it generates at the last device method before it, so be that one.
#ifdef __CUDA_ARCH__
#define VTFIX_QUIET_ANCHOR_(number) \
    struct vtfix_quiet_##number##_ { __device__ __attribute__((used, unused)) static void here() {} };
#else
#define VTFIX_QUIET_ANCHOR_(number)
#endif

// Access is not checked in an explicit instantiation, which is how private members get a name.
#define VTFIX_MEMBERS_(Class, ...) \
    template <> struct vtfix_members_<Class> { \
        friend auto vtfix_fields_(vtfix_members_<Class> *); \
        static constexpr const char *names_[] = {"" VTFIX_EACH_(VTFIX_NAME_, __VA_ARGS__)}; \
    }; \
    template <class Derived_, std::uint64_t mask_, std::uint64_t bits_> \
    std::enable_if_t<(vtfix::detail::hash(VTFIX_TEXT_(Class)) & mask_) == bits_ && \
                     std::is_base_of<Class, Derived_>::value, vtfix::detail::list<Class>> \
    vtfix_declared_base_(vtfix_base_query_<Derived_, mask_, bits_>); \
    template struct vtfix_expose_<Class VTFIX_EACH_(VTFIX_FIELD_OF_, __VA_ARGS__)>

// A member expands to (kind, name, length). One that is no call of a kind is left as it is.
#define VTFIX_MEMBER_array(name, length) ~, (array, name, VTFIX_SIBLING_, length)
#define VTFIX_MEMBER_exactly(name, count) ~, (exactly, name, VTFIX_VALUE_, count)
#define VTFIX_MEMBER_string(name) ~, (string, name, VTFIX_VALUE_, 0)
#define VTFIX_MEMBER_borrowed(name) ~, (borrowed, name, VTFIX_VALUE_, 0)
#define VTFIX_MEMBER_link(name) ~, (link, name, VTFIX_VALUE_, 0)
#define VTFIX_MEMBER_host_only(name) ~, (host_only, name, VTFIX_VALUE_, 0)
#define VTFIX_MEMBER_plain(name) ~, (plain, name, VTFIX_VALUE_, 0)
#define VTFIX_PARTS_(member) VTFIX_SECOND_(VTFIX_MEMBER_##member, (by_type, member, VTFIX_VALUE_, 0), ~)
#define VTFIX_SIBLING_(Class, name) &Class::name
#define VTFIX_VALUE_(Class, value) (value)

#define VTFIX_NAME_(Class, member) , VTFIX_CALL_(VTFIX_NAME_PART_, VTFIX_PARTS_(member))
#define VTFIX_NAME_PART_(how, name, Length, length) #name
#define VTFIX_FIELD_OF_(Class, member) \
    , VTFIX_FIELD_FROM_(Class, VTFIX_CALL_(VTFIX_ALL_, VTFIX_PARTS_(member)))
#define VTFIX_FIELD_FROM_(...) VTFIX_FIELD_PARTS_(__VA_ARGS__)
#define VTFIX_FIELD_PARTS_(Class, how, name, Length, length) \
    vtfix::detail::field<vtfix::detail::kind::how, &Class::name, Length(Class, length)>

#define VTFIX_TEXT_(text) #text
#define VTFIX_ALL_(...) __VA_ARGS__
#define VTFIX_CALL_(macro, arguments) macro arguments
#define VTFIX_FIRST_(first, ...) first
#define VTFIX_SECOND_(...) VTFIX_SECOND_OF_(__VA_ARGS__)
#define VTFIX_SECOND_OF_(first, second, ...) second

// f(Class, member) for each of at most 32 members.
#define VTFIX_EACH_(f, ...) \
    VTFIX_EACH_OF_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, \
                   15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)(f, __VA_ARGS__, ~)
#define VTFIX_EACH_OF_(C, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, \
                       a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, \
                       a32, count, ...) VTFIX_EACH_##count##_
#define VTFIX_EACH_0_(f, C, ...)
#define VTFIX_EACH_1_(f, C, m, ...) f(C, m) VTFIX_EACH_0_(f, C, __VA_ARGS__)
#define VTFIX_EACH_2_(f, C, m, ...) f(C, m) VTFIX_EACH_1_(f, C, __VA_ARGS__)
#define VTFIX_EACH_3_(f, C, m, ...) f(C, m) VTFIX_EACH_2_(f, C, __VA_ARGS__)
#define VTFIX_EACH_4_(f, C, m, ...) f(C, m) VTFIX_EACH_3_(f, C, __VA_ARGS__)
#define VTFIX_EACH_5_(f, C, m, ...) f(C, m) VTFIX_EACH_4_(f, C, __VA_ARGS__)
#define VTFIX_EACH_6_(f, C, m, ...) f(C, m) VTFIX_EACH_5_(f, C, __VA_ARGS__)
#define VTFIX_EACH_7_(f, C, m, ...) f(C, m) VTFIX_EACH_6_(f, C, __VA_ARGS__)
#define VTFIX_EACH_8_(f, C, m, ...) f(C, m) VTFIX_EACH_7_(f, C, __VA_ARGS__)
#define VTFIX_EACH_9_(f, C, m, ...) f(C, m) VTFIX_EACH_8_(f, C, __VA_ARGS__)
#define VTFIX_EACH_10_(f, C, m, ...) f(C, m) VTFIX_EACH_9_(f, C, __VA_ARGS__)
#define VTFIX_EACH_11_(f, C, m, ...) f(C, m) VTFIX_EACH_10_(f, C, __VA_ARGS__)
#define VTFIX_EACH_12_(f, C, m, ...) f(C, m) VTFIX_EACH_11_(f, C, __VA_ARGS__)
#define VTFIX_EACH_13_(f, C, m, ...) f(C, m) VTFIX_EACH_12_(f, C, __VA_ARGS__)
#define VTFIX_EACH_14_(f, C, m, ...) f(C, m) VTFIX_EACH_13_(f, C, __VA_ARGS__)
#define VTFIX_EACH_15_(f, C, m, ...) f(C, m) VTFIX_EACH_14_(f, C, __VA_ARGS__)
#define VTFIX_EACH_16_(f, C, m, ...) f(C, m) VTFIX_EACH_15_(f, C, __VA_ARGS__)
#define VTFIX_EACH_17_(f, C, m, ...) f(C, m) VTFIX_EACH_16_(f, C, __VA_ARGS__)
#define VTFIX_EACH_18_(f, C, m, ...) f(C, m) VTFIX_EACH_17_(f, C, __VA_ARGS__)
#define VTFIX_EACH_19_(f, C, m, ...) f(C, m) VTFIX_EACH_18_(f, C, __VA_ARGS__)
#define VTFIX_EACH_20_(f, C, m, ...) f(C, m) VTFIX_EACH_19_(f, C, __VA_ARGS__)
#define VTFIX_EACH_21_(f, C, m, ...) f(C, m) VTFIX_EACH_20_(f, C, __VA_ARGS__)
#define VTFIX_EACH_22_(f, C, m, ...) f(C, m) VTFIX_EACH_21_(f, C, __VA_ARGS__)
#define VTFIX_EACH_23_(f, C, m, ...) f(C, m) VTFIX_EACH_22_(f, C, __VA_ARGS__)
#define VTFIX_EACH_24_(f, C, m, ...) f(C, m) VTFIX_EACH_23_(f, C, __VA_ARGS__)
#define VTFIX_EACH_25_(f, C, m, ...) f(C, m) VTFIX_EACH_24_(f, C, __VA_ARGS__)
#define VTFIX_EACH_26_(f, C, m, ...) f(C, m) VTFIX_EACH_25_(f, C, __VA_ARGS__)
#define VTFIX_EACH_27_(f, C, m, ...) f(C, m) VTFIX_EACH_26_(f, C, __VA_ARGS__)
#define VTFIX_EACH_28_(f, C, m, ...) f(C, m) VTFIX_EACH_27_(f, C, __VA_ARGS__)
#define VTFIX_EACH_29_(f, C, m, ...) f(C, m) VTFIX_EACH_28_(f, C, __VA_ARGS__)
#define VTFIX_EACH_30_(f, C, m, ...) f(C, m) VTFIX_EACH_29_(f, C, __VA_ARGS__)
#define VTFIX_EACH_31_(f, C, m, ...) f(C, m) VTFIX_EACH_30_(f, C, __VA_ARGS__)
#define VTFIX_EACH_32_(f, C, m, ...) f(C, m) VTFIX_EACH_31_(f, C, __VA_ARGS__)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

namespace vtfix::detail
{

template <class... Types> struct list {
};

enum class kind {
    by_type,
    array,
    exactly,
    string,
    borrowed,
    link,
    host_only,
    plain
};

template <kind how, auto member, auto length> struct field {
};

// FNV-1a.
constexpr std::uint64_t hash(const char *text)
{
    std::uint64_t sum = 0xcbf29ce484222325;
    for (; *text; text++)
        sum = (sum ^ static_cast<unsigned char>(*text)) * 0x100000001b3;
    return sum;
}

} // namespace vtfix::detail

// These are global so that the user's names in VTFIX_MEMBERS are never looked up among vtfix's.
template <class Class> struct vtfix_members_;

template <class Class, class... Fields> struct vtfix_expose_ {
    friend auto vtfix_fields_(vtfix_members_<Class> *) { return vtfix::detail::list<Fields...>(); }
};

template <class Derived, std::uint64_t mask, std::uint64_t bits> struct vtfix_base_query_ {
};

vtfix::detail::list<> vtfix_declared_base_(...);

namespace vtfix::detail
{

template <class... Left, class... Right>
list<Left..., Right...> join(list<Left...>, list<Right...>);

// C++ cannot list a class's bases, but overload resolution can pick a declared one. Where several
// answer, the call is ambiguous, and the next bit of their names' hashes splits them.
template <class T, std::uint64_t mask = 0, std::uint64_t bits = 0, class = void>
struct find_declared {
    static constexpr std::uint64_t next = mask + 1;
    using type = decltype(join(typename find_declared<T, mask | next, bits>::type(),
                               typename find_declared<T, mask | next, bits | next>::type()));
};

template <class T, std::uint64_t mask, std::uint64_t bits>
struct find_declared<
    T, mask, bits,
    std::void_t<decltype(vtfix_declared_base_(vtfix_base_query_<T, mask, bits>()))>> {
    using type = decltype(vtfix_declared_base_(vtfix_base_query_<T, mask, bits>()));
};

// Those of T and its bases that have a VTFIX_MEMBERS.
template <class T> using declared_classes = typename find_declared<T>::type;

template <class T, class = void> inline constexpr bool is_declared = false;
template <class T>
inline constexpr bool is_declared<T, std::void_t<decltype(sizeof(vtfix_members_<T>))>> = true;

template <class Class>
using fields_of = decltype(vtfix_fields_(static_cast<vtfix_members_<Class> *>(nullptr)));

template <class Pointer> struct member_pointer;
template <class Member, class Owner> struct member_pointer<Member Owner::*> {
    using owner = Owner;
    using type = std::remove_cv_t<Member>;
};

template <auto member> using owner_of = typename member_pointer<decltype(member)>::owner;
template <auto member> using type_of = typename member_pointer<decltype(member)>::type;

} // namespace vtfix::detail

#endif
