// VTFIX_MEMBERS: names the members of a class that are more than plain data.
#ifndef VTFIX_MEMBERS_HPP
#define VTFIX_MEMBERS_HPP

#include <vtfix/detail/known_fields.hpp>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names */

// VTFIX_MEMBERS(Class, members...); stands at global scope, after the class and before any use of
// it with vtfix. A type whose name has a comma goes in parentheses. Members may be private, and
// subclasses inherit the declaration. Each is one of:
//
//   name                   as its type says: a polymorphic or declared object, a pointer to one
//                          object, a reference, a function pointer, a standard container or smart
//                          pointer, a vtfix:: wrapper, or a fixed array of these
//   array(name, n)         a pointer to an array; the member n is its count, its end, or a method
//                          that returns the count. Up to three counts are multiplied.
//   exactly(name, 16)      a pointer to an array of constant length
//   computed(name, self.n + 1)   the same, with an expression of the object for its length
//   rows(name, n, m)       a pointer to n pointers, each to m elements
//   string(name)           a C string
//   as(name, Type)         a void pointer to one Type; with a third argument, to so many. Or a
//                          pointer to a base of one Type that has no vptr.
//   when(tag, 2, member)   any of these, while the member or const method `tag` gives 2. Its name
//                          may be a path.
//   borrowed(name)         a pointer or view, not followed, in or just past something that is copied;
//                          or a pair, an optional, a vector or the like of those
//   link(name)             the same, but never just past: a parent link
//   host_only(name)        zero on the device, and untouched by download
//   plain(name)            copied as it is, such as a pointer that is already the device's
//   plain(this)            the same for every object of the class, wherever it is a member
//
// Without the scan, the declaration, even of no member, vouches that the others are plain data.
#define VTFIX_MEMBERS(...) \
    VTFIX_NUMBERED_MEMBERS_(__COUNTER__, VTFIX_FIRST_(__VA_ARGS__, ~), __VA_ARGS__)

// The same for all instances of a template, whose private members it can name under vtfix-cc:
//   VTFIX_TEMPLATE_MEMBERS((class T, int N), (Grid<T, N>), members...);
#define VTFIX_TEMPLATE_MEMBERS(parameters, ...) \
    VTFIX_TEMPLATE_MEMBERS_(parameters, VTFIX_FIRST_(__VA_ARGS__, ~), __VA_ARGS__)

// In a class, for what C++ lets no one else name: a private reference, a private member that
// computed() reads or, without vtfix-cc, one of a template.
#define VTFIX_FRIEND template <class> friend struct ::vtfix_members_

// Without vtfix-cc, nvcc warns (20011, 20014) that the probe reaches a host-only destructor, which
// it never runs. Between these two, around a class or its #include, nvcc says nothing of host calls
// from device code. That holds for the methods defined there too, so vtfix-cc's check ignores them.
#if defined(__NVCC__) && !defined(VTFIX_CHECKING_)
#define VTFIX_QUIET_BEGIN \
    VTFIX_QUIET_PUSH_ _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 177") \
    VTFIX_CALL_(VTFIX_QUIET_ANCHOR_, (__COUNTER__)) _Pragma("nv_diagnostic pop")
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

// Access is not checked in an explicit instantiation, which is how private members get a name, and
// a private class another.
#define VTFIX_NUMBERED_MEMBERS_(...) VTFIX_NAMED_MEMBERS_(__VA_ARGS__)
#define VTFIX_NAMED_MEMBERS_(number, Class, ...) \
    VTFIX_BEGIN_MEMBERS_ \
    [[maybe_unused]] inline auto vtfix_find_class_##number(); \
    template <class Class_> struct vtfix_bind_class_##number { \
        friend auto vtfix_find_class_##number() { return static_cast<Class_ *>(nullptr); } \
    }; \
    template struct vtfix_bind_class_##number<VTFIX_BARE_(Class)>; \
    using vtfix_class_##number = __typeof__(*vtfix_find_class_##number()); \
    static_assert(alignof(vtfix_class_##number) != 0); /* so that a template's is described */ \
    VTFIX_MARK_(members, #__VA_ARGS__, (vtfix_class_##number *)0) \
    VTFIX_MEMBERS_(VTFIX_IS_ASKED_(Class), vtfix_class_##number, vtfix_class_##number VTFIX_EACH_(VTFIX_ITSELF_, __VA_ARGS__)) \
    VTFIX_END_MEMBERS_
#define VTFIX_ITSELF_(Class, member, index) , member
#define VTFIX_MEMBERS_(is_asked, Class, ...) \
    template <> struct vtfix_members_<Class> { \
        friend auto vtfix_fields_(vtfix_members_ *); \
        VTFIX_NAMES_(VTFIX_HELPER_, __VA_ARGS__) \
    }; \
    template <class Derived_, std::uint64_t mask_, std::uint64_t bits_> \
    std::enable_if_t<is_asked && std::is_base_of<Class, Derived_>::value, vtfix::detail::list<Class>> \
    vtfix_declared_base_(vtfix_base_query_<Derived_, mask_, bits_>); \
    template <class... Fields_> struct vtfix_expose_<Class, Fields_...> { \
        friend auto vtfix_fields_(vtfix_members_<Class> *) \
        { \
            return vtfix::detail::list<Fields_...>(); \
        } \
    }; \
    template struct vtfix_expose_<Class VTFIX_EACH_(VTFIX_FIELD_OF_, __VA_ARGS__)>; \
    VTFIX_EACH_(VTFIX_READER_, __VA_ARGS__)

#define VTFIX_TEMPLATE_MEMBERS_(parameters, Class, ...) \
    VTFIX_MARK_(template, #parameters ", " #__VA_ARGS__, (char *)0) \
    VTFIX_BEGIN_MEMBERS_ \
    template <VTFIX_BARE_(parameters)> struct vtfix_members_<VTFIX_BARE_(Class)> { \
        VTFIX_NAMES_(VTFIX_OPEN_HELPER_, __VA_ARGS__) \
        template <class> static void vtfix_find_(...); \
        VTFIX_EACH_(VTFIX_FINDER_, __VA_ARGS__) \
        template <class Self_> static vtfix::detail::all_but_first< \
            void VTFIX_EACH_(VTFIX_OPEN_FIELD_OF_, __VA_ARGS__)> vtfix_list_(int); \
        template <class> static vtfix::detail::hiding<vtfix::detail::all_but_first< \
            void VTFIX_EACH_(VTFIX_HIDDEN_FIELD_OF_, __VA_ARGS__)>> vtfix_list_(long); \
        using fields_ = decltype(vtfix_list_<VTFIX_BARE_(Class)>(0)); \
    }; \
    template <VTFIX_BARE_(parameters)> vtfix::detail::list<VTFIX_BARE_(Class)> \
    vtfix_instance_(vtfix_template_<vtfix::detail::hash(#Class)>, const VTFIX_BARE_(Class) *); \
    template <class Derived_, std::uint64_t mask_, std::uint64_t bits_> \
    std::enable_if_t<VTFIX_IS_ASKED_(Class), \
                     vtfix::detail::instance_in<Derived_, vtfix::detail::hash(#Class)>> \
    vtfix_declared_base_(vtfix_base_query_<Derived_, mask_, bits_>); \
    VTFIX_END_MEMBERS_

// Inside a namespace these declare new names, so that the assertion is the only error.
#define VTFIX_BEGIN_MEMBERS_ \
    struct vtfix_scope_; \
    static_assert(std::is_same<vtfix_scope_, ::vtfix_scope_>::value, \
                  "vtfix: this declaration stands inside a namespace; move it to global scope, " \
                  "and write VTFIX_MEMBERS(space::Class, ...)"); \
    template <class> struct vtfix_members_; \
    template <class, class...> struct vtfix_expose_; \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"") \
    VTFIX_FOR_NVCC_(_Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1427"))
#define VTFIX_END_MEMBERS_ \
    VTFIX_FOR_NVCC_(_Pragma("nv_diagnostic pop")) _Pragma("GCC diagnostic pop") static_assert(true)

#define VTFIX_IS_ASKED_(Class) ((vtfix::detail::hash(#Class) & mask_) == bits_)
#define VTFIX_NAMES_(Helper, ...) \
    static constexpr const char *names_[] = {"" VTFIX_EACH_(VTFIX_NAME_, __VA_ARGS__)}; \
    VTFIX_EACH_(Helper, __VA_ARGS__)

// A member expands to (kind, name, what its other arguments are, those arguments). One that is no
// call of a kind is left as it is. when() adds its condition at the end.
#define VTFIX_MEMBER_array(name, ...) ~, (array, name, VTFIX_COUNTS_, (__VA_ARGS__))
#define VTFIX_MEMBER_exactly(name, count) ~, (array, name, VTFIX_NUMBER_, (count))
#define VTFIX_MEMBER_computed(name, ...) ~, (array, name, VTFIX_EXPRESSION_, (__VA_ARGS__))
#define VTFIX_MEMBER_rows(name, rows_, columns) ~, (rows, name, VTFIX_COUNTS_, (rows_, columns))
#define VTFIX_MEMBER_string(name) ~, (string, name, VTFIX_NOTHING_, ())
#define VTFIX_MEMBER_as(name, ...) ~, (as, name, VTFIX_TARGET_, (__VA_ARGS__))
#define VTFIX_MEMBER_borrowed(name) ~, (borrowed, name, VTFIX_NOTHING_, ())
#define VTFIX_MEMBER_link(name) ~, (link, name, VTFIX_NOTHING_, ())
#define VTFIX_MEMBER_host_only(name) ~, (host_only, name, VTFIX_NOTHING_, ())
#define VTFIX_MEMBER_plain(name) ~, VTFIX_SECOND_(VTFIX_PLAIN_OF_##name, (plain, name, VTFIX_NOTHING_, ()), ~)
#define VTFIX_PLAIN_OF_this ~, (plain, this, VTFIX_NOTHING_, (), VTFIX_WHOLE_, ~, ~)
#define VTFIX_MEMBER_when(tag, value, member) \
    ~, VTFIX_WITH_CONDITION_(VTFIX_SECOND_(VTFIX_MEMBER_##member, (by_type, member, VTFIX_NOTHING_, ()), ~), tag, value)
#define VTFIX_WITH_CONDITION_(parts, tag, value) (VTFIX_ALL_ parts, VTFIX_WHEN_, tag, value)
#define VTFIX_PARTS_(member) VTFIX_SECOND_(VTFIX_MEMBER_##member, (by_type, member, VTFIX_NOTHING_, ()), ~)

// f(Class, index, kind, name, Others, others, Condition, tag, value, ...)
#define VTFIX_APPLY_(f, Class, index, parts) VTFIX_APPLY_TO_(f, Class, index, VTFIX_ALL_ parts, VTFIX_ALWAYS_, ~, ~, ~)
#define VTFIX_APPLY_TO_(f, ...) f(__VA_ARGS__)
#define VTFIX_NAME_(Class, member, index) , VTFIX_APPLY_(VTFIX_NAME_PART_, Class, index, VTFIX_PARTS_(member))
#define VTFIX_HELPER_(Class, member, index) VTFIX_APPLY_(VTFIX_HELPER_PART_, Class, index, VTFIX_PARTS_(member))
#define VTFIX_OPEN_HELPER_(Class, member, index) VTFIX_APPLY_(VTFIX_OPEN_HELPER_PART_, Class, index, VTFIX_PARTS_(member))
#define VTFIX_READER_(Class, member, index) VTFIX_APPLY_(VTFIX_READER_PART_, Class, index, VTFIX_PARTS_(member))
#define VTFIX_FIELD_OF_(Class, member, index) , VTFIX_APPLY_(VTFIX_FIELD_PART_, Class, index, VTFIX_PARTS_(member))
#define VTFIX_FINDER_(Class, member, index) VTFIX_APPLY_(VTFIX_FINDER_PART_, Class, index, VTFIX_PARTS_(member))
#define VTFIX_OPEN_FIELD_OF_(Class, member, index) , VTFIX_APPLY_(VTFIX_OPEN_FIELD_PART_, Self_, index, VTFIX_PARTS_(member))
#define VTFIX_HIDDEN_FIELD_OF_(Class, member, index) , VTFIX_APPLY_(VTFIX_HIDDEN_FIELD_PART_, Class, index, VTFIX_PARTS_(member))

#define VTFIX_NAME_PART_(Class, index, how, name, ...) #name
#define VTFIX_HELPER_PART_(Class, index, how, name, Others, others, ...) \
    struct vtfix_member_##index##_ { \
        template <class> struct vtfix_reader_; \
        Others##HELP_(name, others) \
    };
#define VTFIX_OPEN_HELPER_PART_(Class, index, how, name, Others, others, Condition, ...) \
    struct vtfix_member_##index##_ { \
        template <class> struct vtfix_reader_ { Condition##READ_(name) }; \
        Others##HELP_(name, others) \
    };
#define VTFIX_READER_PART_(Class, index, how, name, Others, others, Condition, ...) \
    template <class> struct vtfix_members_<VTFIX_BARE_(Class)>::vtfix_member_##index##_::vtfix_reader_ \
        : vtfix::detail::scope_of<VTFIX_BARE_(Class), index, vtfix::detail::is_qualified(#name)>::type { \
        Condition##READ_(name) \
    };
#define VTFIX_FIELD_PART_(...) VTFIX_FIELD_BY_(VTFIX_EXPOSED_, __VA_ARGS__)
#define VTFIX_OPEN_FIELD_PART_(...) VTFIX_FIELD_BY_(VTFIX_FOUND_, __VA_ARGS__)
#define VTFIX_FIELD_BY_(Find, Class, index, how, name, Others, others, Condition, tag, value, ...) \
    Condition##FIELD_(Find, Class, index, name, tag, value), vtfix::detail::kind::how, \
        Others##OTHERS_(VTFIX_SIBLING_, Class, index, others)>
#define VTFIX_HIDDEN_FIELD_PART_(Class, index, how, name, Others, others, Condition, tag, value, ...) \
    vtfix::detail::field<Condition##HIDDEN_(Class, name, tag, value), vtfix::detail::kind::how, \
        Others##OTHERS_(VTFIX_HIDDEN_, Class, index, others)>
#define VTFIX_SIBLING_(Class, name) vtfix::detail::sibling<&VTFIX_BARE_(Class)::name>
#define VTFIX_HIDDEN_(Class, name) vtfix::detail::hidden<vtfix::detail::hash(#name)>
#define VTFIX_HELPER_OF_(Class, index) typename vtfix_members_<VTFIX_BARE_(Class)>::vtfix_member_##index##_

// Each of these is member<&Class::name>, but for a reference, to which no such pointer exists. A
// template's members are open to its declaration, so substitution can tell. For others see `naming`.
#define VTFIX_FOUND_(Class, index, name) \
    decltype(vtfix_find_<VTFIX_BARE_(Class)>(vtfix::detail::constant<index>()))
#define VTFIX_FINDER_PART_(Class, index, how, name, Others, others, Condition, ...) Condition##FINDER_(index, name)
#define VTFIX_WHEN_FINDER_(index, name)
#define VTFIX_WHOLE_FINDER_(index, name)
#define VTFIX_ALWAYS_FINDER_(index, name) \
    template <class Self_> \
    static vtfix::detail::member<&Self_::name> vtfix_find_(vtfix::detail::constant<index>);
#define VTFIX_EXPOSED_(Class, index, name) \
    decltype(VTFIX_NAMING_(Class, name)::take<(VTFIX_NAMING_(Class, name)::sign<0> &VTFIX_BARE_(Class)::name)>(0))
#define VTFIX_NAMING_(Class, name) vtfix::detail::naming<std::is_reference_v<decltype(VTFIX_BARE_(Class)::name)>>

// nvcc takes no offsetof a reference, so the reader finds one through an object.
#define VTFIX_ALWAYS_READ_(name) \
    template <class Self_> VTFIX_FN __attribute__((no_sanitize("undefined"))) \
    static auto vtfix_address_(const Self_ &self) -> decltype((void)self.name, std::size_t()) \
    { \
        return reinterpret_cast<std::size_t>(__builtin_addressof(self.name)); \
    }
#define VTFIX_ALWAYS_FIELD_(Find, Class, index, name, tag, value) \
    vtfix::detail::field<vtfix::detail::named<VTFIX_BARE_(Class), decltype(VTFIX_BARE_(Class)::name), \
        VTFIX_HELPER_OF_(Class, index)::template vtfix_reader_<void>, Find(Class, index, name)>
#define VTFIX_ALWAYS_HIDDEN_(Class, name, tag, value) VTFIX_HIDDEN_(Class, name)
#define VTFIX_WHEN_READ_(name)
#define VTFIX_WHEN_FIELD_(Find, Class, index, name, tag, value) \
    vtfix::detail::field<vtfix::detail::tagged<VTFIX_SIBLING_(Class, tag), std::int64_t(value), \
        vtfix::detail::member_at<VTFIX_BARE_(Class), decltype(VTFIX_BARE_(Class)::name), \
                                 __builtin_offsetof(VTFIX_BARE_(Class), name)>>
#define VTFIX_WHEN_HIDDEN_(Class, name, tag, value) \
    vtfix::detail::tagged<VTFIX_HIDDEN_(Class, tag), std::int64_t(value), VTFIX_HIDDEN_(Class, name)>
#define VTFIX_WHOLE_READ_(name)
#define VTFIX_WHOLE_FIELD_(Find, Class, ...) vtfix::detail::field<VTFIX_WHOLE_HIDDEN_(Class, ~)
#define VTFIX_WHOLE_HIDDEN_(Class, ...) vtfix::detail::whole<VTFIX_BARE_(Class)>

#define VTFIX_NOTHING_HELP_(...)
#define VTFIX_NUMBER_HELP_(...)
#define VTFIX_TARGET_HELP_(...)
#define VTFIX_COUNTS_HELP_(name, counts) \
    static_assert(vtfix::detail::are_names(#counts), \
                  "vtfix: the length of " #name " is no member's name; write exactly(" #name \
                  ", 16) for a constant, or computed(" #name ", self.width * self.height); " \
                  "in rows() and as(), name a static constexpr member");
#define VTFIX_EXPRESSION_HELP_(name, count) \
    template <class Self_> static auto vtfix_count_([[maybe_unused]] const Self_ &self) \
    { \
        return count; \
    }
#define VTFIX_NOTHING_OTHERS_(Name, Class, index, others) vtfix::detail::list<>
#define VTFIX_NUMBER_OTHERS_(Name, Class, index, others) vtfix::detail::list<vtfix::detail::constant<others>>
#define VTFIX_EXPRESSION_OTHERS_(Name, Class, index, others) \
    vtfix::detail::list<vtfix::detail::expression<VTFIX_HELPER_OF_(Class, index)>>
#define VTFIX_COUNTS_OTHERS_(Name, Class, index, others) \
    vtfix::detail::all_but_first<void VTFIX_SIBLINGS_(Name, Class, ~, VTFIX_ALL_ others)>
#define VTFIX_TARGET_OTHERS_(Name, Class, index, others) \
    vtfix::detail::list<VTFIX_BARE_(VTFIX_TARGET_OF_ others) VTFIX_SIBLINGS_(Name, Class, VTFIX_ALL_ others)>
#define VTFIX_TARGET_OF_(...) VTFIX_FIRST_(__VA_ARGS__, ~)

// Name(C, n) for each argument n after the third.
#define VTFIX_SIBLINGS_(...) VTFIX_SIBLINGS_OF_(__VA_ARGS__, 3, 2, 1, 0, ~)(__VA_ARGS__, ~)
#define VTFIX_SIBLINGS_OF_(Name, C, skipped, a1, a2, a3, count, ...) VTFIX_SIBLINGS_##count##_
#define VTFIX_SIBLINGS_0_(...)
#define VTFIX_SIBLINGS_1_(Name, C, skipped, n, ...) , Name(C, n)
#define VTFIX_SIBLINGS_2_(Name, C, skipped, n, ...) , Name(C, n) VTFIX_SIBLINGS_1_(Name, C, ~, __VA_ARGS__)
#define VTFIX_SIBLINGS_3_(Name, C, skipped, n, ...) , Name(C, n) VTFIX_SIBLINGS_2_(Name, C, ~, __VA_ARGS__)

#define VTFIX_ALL_(...) __VA_ARGS__
#define VTFIX_CALL_(macro, arguments) macro arguments
#define VTFIX_FIRST_(first, ...) first

// Takes off the parentheses, if there are any.
#define VTFIX_BARE_(text) VTFIX_BARE_OF_(VTFIX_OPEN_ text)
#define VTFIX_OPEN_(...) VTFIX_OPEN_ __VA_ARGS__
#define VTFIX_BARE_OF_(...) VTFIX_DROP_FIRST_(__VA_ARGS__)
#define VTFIX_DROP_FIRST_(...) VTFIX_DROP_##__VA_ARGS__
#define VTFIX_DROP_VTFIX_OPEN_

// f(Class, member, index) for each of at most 32 members.
#define VTFIX_EACH_(f, ...) \
    VTFIX_EACH_OF_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, \
                   15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)(f, __VA_ARGS__, ~)
#define VTFIX_EACH_OF_(C, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, \
                       a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, \
                       a32, count, ...) VTFIX_EACH_##count##_
#define VTFIX_EACH_0_(f, C, ...)
#define VTFIX_EACH_1_(f, C, m, ...) f(C, m, 1) VTFIX_EACH_0_(f, C, __VA_ARGS__)
#define VTFIX_EACH_2_(f, C, m, ...) f(C, m, 2) VTFIX_EACH_1_(f, C, __VA_ARGS__)
#define VTFIX_EACH_3_(f, C, m, ...) f(C, m, 3) VTFIX_EACH_2_(f, C, __VA_ARGS__)
#define VTFIX_EACH_4_(f, C, m, ...) f(C, m, 4) VTFIX_EACH_3_(f, C, __VA_ARGS__)
#define VTFIX_EACH_5_(f, C, m, ...) f(C, m, 5) VTFIX_EACH_4_(f, C, __VA_ARGS__)
#define VTFIX_EACH_6_(f, C, m, ...) f(C, m, 6) VTFIX_EACH_5_(f, C, __VA_ARGS__)
#define VTFIX_EACH_7_(f, C, m, ...) f(C, m, 7) VTFIX_EACH_6_(f, C, __VA_ARGS__)
#define VTFIX_EACH_8_(f, C, m, ...) f(C, m, 8) VTFIX_EACH_7_(f, C, __VA_ARGS__)
#define VTFIX_EACH_9_(f, C, m, ...) f(C, m, 9) VTFIX_EACH_8_(f, C, __VA_ARGS__)
#define VTFIX_EACH_10_(f, C, m, ...) f(C, m, 10) VTFIX_EACH_9_(f, C, __VA_ARGS__)
#define VTFIX_EACH_11_(f, C, m, ...) f(C, m, 11) VTFIX_EACH_10_(f, C, __VA_ARGS__)
#define VTFIX_EACH_12_(f, C, m, ...) f(C, m, 12) VTFIX_EACH_11_(f, C, __VA_ARGS__)
#define VTFIX_EACH_13_(f, C, m, ...) f(C, m, 13) VTFIX_EACH_12_(f, C, __VA_ARGS__)
#define VTFIX_EACH_14_(f, C, m, ...) f(C, m, 14) VTFIX_EACH_13_(f, C, __VA_ARGS__)
#define VTFIX_EACH_15_(f, C, m, ...) f(C, m, 15) VTFIX_EACH_14_(f, C, __VA_ARGS__)
#define VTFIX_EACH_16_(f, C, m, ...) f(C, m, 16) VTFIX_EACH_15_(f, C, __VA_ARGS__)
#define VTFIX_EACH_17_(f, C, m, ...) f(C, m, 17) VTFIX_EACH_16_(f, C, __VA_ARGS__)
#define VTFIX_EACH_18_(f, C, m, ...) f(C, m, 18) VTFIX_EACH_17_(f, C, __VA_ARGS__)
#define VTFIX_EACH_19_(f, C, m, ...) f(C, m, 19) VTFIX_EACH_18_(f, C, __VA_ARGS__)
#define VTFIX_EACH_20_(f, C, m, ...) f(C, m, 20) VTFIX_EACH_19_(f, C, __VA_ARGS__)
#define VTFIX_EACH_21_(f, C, m, ...) f(C, m, 21) VTFIX_EACH_20_(f, C, __VA_ARGS__)
#define VTFIX_EACH_22_(f, C, m, ...) f(C, m, 22) VTFIX_EACH_21_(f, C, __VA_ARGS__)
#define VTFIX_EACH_23_(f, C, m, ...) f(C, m, 23) VTFIX_EACH_22_(f, C, __VA_ARGS__)
#define VTFIX_EACH_24_(f, C, m, ...) f(C, m, 24) VTFIX_EACH_23_(f, C, __VA_ARGS__)
#define VTFIX_EACH_25_(f, C, m, ...) f(C, m, 25) VTFIX_EACH_24_(f, C, __VA_ARGS__)
#define VTFIX_EACH_26_(f, C, m, ...) f(C, m, 26) VTFIX_EACH_25_(f, C, __VA_ARGS__)
#define VTFIX_EACH_27_(f, C, m, ...) f(C, m, 27) VTFIX_EACH_26_(f, C, __VA_ARGS__)
#define VTFIX_EACH_28_(f, C, m, ...) f(C, m, 28) VTFIX_EACH_27_(f, C, __VA_ARGS__)
#define VTFIX_EACH_29_(f, C, m, ...) f(C, m, 29) VTFIX_EACH_28_(f, C, __VA_ARGS__)
#define VTFIX_EACH_30_(f, C, m, ...) f(C, m, 30) VTFIX_EACH_29_(f, C, __VA_ARGS__)
#define VTFIX_EACH_31_(f, C, m, ...) f(C, m, 31) VTFIX_EACH_30_(f, C, __VA_ARGS__)
#define VTFIX_EACH_32_(f, C, m, ...) f(C, m, 32) VTFIX_EACH_31_(f, C, __VA_ARGS__)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
