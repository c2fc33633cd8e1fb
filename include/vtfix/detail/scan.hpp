// What VTFIX_CLASSES does in a scan, and with the header that the scan writes.
//
// That header defines VTFIX_SCANNED_ and, for each module: VTFIX_HAS_SCAN_name; VTFIX_SCAN_OF_name,
// an entry for each class that is reached; and VTFIX_HELD_BY_name, those of them that have objects
// and are not listed. The module lists those of these that need a probe, or may be roots.
//
// Only VTFIX_CLASSES reads these macros, so vtfix's headers mean the same with that header, without
// it, and precompiled. A function template whose body depends on the entries is static, or the
// linker could exchange it for that of a file which has none.
#ifndef VTFIX_DETAIL_SCAN_HPP
#define VTFIX_DETAIL_SCAN_HPP

#include <vtfix/detail/probe.hpp>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names */

#ifdef VTFIX_SCANNING

// The probe makes nvcc emit the vtables, and so the methods, whose code vtfix-cc reads.
#define VTFIX_SCAN_AND_DEFINE_(name, ...) \
    VTFIX_MARK_(classes, #name, &vtfix::detail::listing<__VA_ARGS__>::complete_all) \
    VTFIX_PROBE_KERNEL_(name, __VA_ARGS__) \
    static_assert(true)

#else

#define VTFIX_SCAN_AND_DEFINE_(name, ...) \
    VTFIX_CHOOSE_(VTFIX_SECOND_(VTFIX_HAS_SCAN_##name, VTFIX_SECOND_(VTFIX_SCANNED_, NO_SCAN, ~), ~)) \
        (name, __VA_ARGS__)
#define VTFIX_CHOOSE_(header) VTFIX_CHOSEN_(header)
#define VTFIX_CHOSEN_(header) VTFIX_WITH_##header##_
#define VTFIX_WITH_NO_SCAN_(name, ...) VTFIX_DEFINE_CLASSES_(name, false, __VA_ARGS__)
#define VTFIX_WITH_OTHER_SCAN_(name, ...) \
    static_assert(false, "vtfix: VTFIX_CLASSES(" #name ", ...) was not scanned; run vtfix-scan on this file")

// An explicit instantiation must stand in its template's namespace, and VTFIX_CLASSES may stand in
// any. So each module has a template of its own. nvcc 12.0 crashes unless the query comes first.
#define VTFIX_WITH_OWN_SCAN_(name, ...) \
    template <class Class_, class Sizes_, const char *const *names_, class Exposures_, class... Parts_> \
    struct name##_vtfix_entry : vtfix_scan_query_<Class_>, vtfix_scanned_<Class_, names_, Exposures_, Parts_...> { \
        static_assert(vtfix::detail::is_device_pass || vtfix::detail::is_as_scanned<Class_, Sizes_, Parts_...>, \
                      "vtfix: this class is not as it was scanned; scan it again, with this compile's flags"); \
    }; \
    VTFIX_SCAN_OF_##name \
    VTFIX_NEW_LINE_ \
    static_assert(vtfix::detail::are_scanned<__VA_ARGS__>, \
                  "vtfix: VTFIX_CLASSES(" #name ", ...) is not as it was scanned; scan it again, with this compile's flags"); \
    static_assert(vtfix::detail::are_settled<__VA_ARGS__>()); \
    VTFIX_DEFINE_WITH_(name, true, __VA_ARGS__ VTFIX_HELD_BY_##name)
#define VTFIX_DEFINE_WITH_(...) VTFIX_DEFINE_CLASSES_(__VA_ARGS__)

// Gives a class, which may be private, a name that can be listed.
#define VTFIX_HOLD_(name, number, is_root, ...) \
    VTFIX_NEW_LINE_ \
    [[maybe_unused]] inline auto name##_vtfix_find_##number(); \
    template <class Class_> struct name##_vtfix_hold_##number { \
        static_assert(vtfix::detail::are_settled<Class_>()); \
        friend auto name##_vtfix_find_##number() { return static_cast<vtfix::detail::if_listed<Class_, is_root> *>(nullptr); } \
    }; \
    template struct name##_vtfix_hold_##number<__VA_ARGS__>; \
    using name##_vtfix_held_##number = std::remove_pointer_t<decltype(name##_vtfix_find_##number())>;

#endif

// With an error nvcc shows the whole preprocessed line, which a pragma ends.
#define VTFIX_NEW_LINE_ VTFIX_FOR_NVCC_(_Pragma("nv_diagnostic push") _Pragma("nv_diagnostic pop"))

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

namespace vtfix::detail
{

#ifdef __CUDA_ARCH__
inline constexpr bool is_device_pass = true;
#else
inline constexpr bool is_device_pass = false;
#endif

// An abstract class is passed over where it is listed.
struct nothing_to_probe {
    virtual ~nothing_to_probe() = 0;
};

template <class T, bool is_root>
using if_listed = std::conditional_t<is_root || needs_probe<T>, T, nothing_to_probe>;

// ---- In a scan ----

// A destructor makes the compiler instantiate, and so describe, what the class's containers hold.
template <class T> int complete([[maybe_unused]] T *object)
{
    if constexpr (std::is_destructible_v<T>)
        object->T::~T();
    // vtfix-cc explains the error that a final destructor draws.
    if constexpr (std::has_virtual_destructor_v<T> && !std::is_final_v<T> && !std::is_abstract_v<T>)
        if constexpr (std::is_destructible_v<T>)
            static_assert(sizeof(probe<T>) != 0);
    return 0;
}

template <class T> constexpr bool waits_for_entries()
{
    if constexpr (needs_probe<T> && std::is_final_v<T>)
        return !can_copy_dummy<T>;
    else
        return false;
}

// Tells the scan what g++'s debug information does not: that a class is abstract, by a reference;
// and that it is not probed before it has been scanned, by an rvalue reference.
template <class T>
using as_listed = std::conditional_t<std::is_abstract_v<T>, T &,
                                     std::conditional_t<waits_for_entries<T>(), T &&, T *>>;

template <class... Classes> struct listing {
    static void complete_all(as_listed<Classes>...)
    {
        [[maybe_unused]] const int each[] = {0, complete(static_cast<Classes *>(nullptr))...};
    }
};

// ---- Whether the entries fit the classes, which an edit or other flags may have changed ----

// That of a class, and then those of its members; 0 where the scan could not tell.
template <std::size_t...> struct sizes {
};

template <class T, std::size_t size> inline constexpr bool has_size = sizeof(T) == size;
template <class T> inline constexpr bool has_size<T, 0> = true;

template <class Class, class Sizes, class... Parts> inline constexpr bool is_as_scanned = false;
template <class Class, std::size_t whole, std::size_t... each, class... Bases, class... Members>
inline constexpr bool is_as_scanned<Class, sizes<whole, each...>, list<Bases...>, Members...> =
    all_hold<has_size<typename Members::type, each>...> &&
    (std::is_base_of_v<Bases, Class> && ...) && sizeof(Class) == whole;

// Whether T is or contains a raw pointer that may lead to an array. The scan asks about each.
template <class T, bool = is_users_class<T> || is_host_only<T> || std::is_empty_v<T> ||
                          is_cuda_handle<T> || shape_of<T> == shape::handle ||
                          shape_of<T> == shape::iterator || shape_of<T> == shape::weak_ptr>
inline constexpr bool is_doubtful = false;
template <class T>
inline constexpr bool is_doubtful<T *, false> =
    !std::is_function_v<T> &&
    !needs_probe<std::conditional_t<std::is_class_v<T>, std::remove_cv_t<T>, char>>;
template <class T> inline constexpr bool is_doubtful<const T, false> = is_doubtful<T>;
template <template <class...> class Holder, class... Held>
inline constexpr bool
    is_doubtful<Holder<Held...>, false> = (is_doubtful<std::remove_all_extents_t<Held>> || ...);
template <template <class, std::size_t> class Holder, class Held, std::size_t count>
inline constexpr bool is_doubtful<Holder<Held, count>, false> =
    is_doubtful<std::remove_all_extents_t<Held>>;

template <class Where> constexpr bool is_settled(field<Where, kind::by_type>)
{
    static_assert(!is_doubtful<std::remove_all_extents_t<typename Where::type>>,
                  "vtfix: this member's type or declaration has changed since it was scanned: put "
                  "its VTFIX_MEMBERS before VTFIX_CLASSES, or run vtfix-scan again");
    return true;
}

template <class... Fields> constexpr bool are_settled(list<Fields...>)
{
    return all_hold<is_settled(Fields())...>;
}

template <class... Classes> constexpr bool are_settled()
{
    return all_hold<are_settled(undeclared_fields<Classes>())...>;
}

template <class... Classes>
inline constexpr bool are_scanned = all_hold<(is_scanned<Classes> || !is_users_class<Classes>)...>;

} // namespace vtfix::detail

#endif
