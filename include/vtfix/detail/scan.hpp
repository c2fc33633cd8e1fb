// What VTFIX_CLASSES does in a scan, and with the header that vtfix-scan writes.
//
// For each module that header defines VTFIX_HAS_SCAN_name; VTFIX_SCAN_OF_name, an entry for each
// class that is reached; and VTFIX_HELD_BY_name, those of them that have objects and are not
// listed. The module lists those of these that need a probe.
#ifndef VTFIX_DETAIL_SCAN_HPP
#define VTFIX_DETAIL_SCAN_HPP

#include <vtfix/detail/traits.hpp>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names */

#if defined(VTFIX_SCANNING)

#define VTFIX_SCAN_AND_DEFINE_(name, ...) \
    VTFIX_MARK_(classes, #name, &vtfix::detail::listing<__VA_ARGS__>::complete_all) static_assert(true)

#elif defined(VTFIX_SCANNED_)

#define VTFIX_SCAN_AND_DEFINE_(name, ...) \
    VTFIX_CHOOSE_(VTFIX_SECOND_(VTFIX_HAS_SCAN_##name, 0, ~))(name, __VA_ARGS__)
#define VTFIX_CHOOSE_(has_scan) VTFIX_CHOSEN_(has_scan)
#define VTFIX_CHOSEN_(has_scan) VTFIX_WITH_SCAN_##has_scan##_
#define VTFIX_WITH_SCAN_0_(name, ...) \
    static_assert(false, "vtfix: VTFIX_CLASSES(" #name ", ...) was not scanned; run vtfix-scan on this file")

// An explicit instantiation must stand in its template's namespace, and VTFIX_CLASSES may stand in
// any. So each module has a template of its own. nvcc 12.0 crashes unless the query comes first.
#define VTFIX_WITH_SCAN_1_(name, ...) \
    template <class Class_, class Sizes_, const char *const *names_, class... Parts_> \
    struct name##_vtfix_entry : vtfix_scan_query_<Class_>, vtfix_scanned_<Class_, names_, Parts_...> { \
        static_assert(vtfix::detail::is_device_pass || vtfix::detail::is_as_scanned<Class_, Sizes_, Parts_...>, \
                      "vtfix: this class has changed since it was scanned; run vtfix-scan again"); \
    }; \
    VTFIX_SCAN_OF_##name \
    static_assert(vtfix::detail::are_scanned<__VA_ARGS__>(), \
                  "vtfix: VTFIX_CLASSES(" #name ", ...) has changed since it was scanned; run vtfix-scan again"); \
    static_assert(vtfix::detail::are_settled<__VA_ARGS__>()); \
    VTFIX_DEFINE_WITH_(name, __VA_ARGS__ VTFIX_HELD_BY_##name)
#define VTFIX_DEFINE_WITH_(...) VTFIX_DEFINE_CLASSES_(__VA_ARGS__)

// Gives a class, which may be private, a name that can be listed.
#define VTFIX_HOLD_(name, number, ...) \
    [[maybe_unused]] inline auto name##_vtfix_find_##number(); \
    template <class Class_> struct name##_vtfix_hold_##number { \
        static_assert(vtfix::detail::are_settled<Class_>()); \
        friend auto name##_vtfix_find_##number() { return static_cast<vtfix::detail::if_probed<Class_> *>(nullptr); } \
    }; \
    template struct name##_vtfix_hold_##number<__VA_ARGS__>; \
    using name##_vtfix_held_##number = std::remove_pointer_t<decltype(name##_vtfix_find_##number())>;

#else
#define VTFIX_SCAN_AND_DEFINE_ VTFIX_DEFINE_CLASSES_
#endif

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

template <class T> using if_probed = std::conditional_t<needs_probe<T>, T, nothing_to_probe>;

// A destructor makes the compiler instantiate, and so describe, what the class's containers hold.
template <class T> int complete([[maybe_unused]] T *object)
{
    if constexpr (std::is_destructible_v<T>)
        object->T::~T();
    return 0;
}

template <class... Classes> struct listing {
    static void complete_all(Classes *...objects)
    {
        [[maybe_unused]] const int each[] = {0, complete(objects)...};
    }
};

// ---- Whether the header still fits the classes ----

// That of a class, and then those of its members; 0 where the scan could not tell.
template <std::size_t...> struct sizes {
};

template <class T, std::size_t size> inline constexpr bool has_size = sizeof(T) == size;
template <class T> inline constexpr bool has_size<T, 0> = true;

template <class Class, class Sizes, class... Parts> inline constexpr bool is_as_scanned = false;
template <class Class, std::size_t whole, std::size_t... each, class... Bases, class... Members>
inline constexpr bool is_as_scanned<Class, sizes<whole, each...>, list<Bases...>, Members...> =
    std::is_same_v<std::integer_sequence<bool, true, has_size<typename Members::type, each>...>,
                   std::integer_sequence<bool, has_size<typename Members::type, each>..., true>> &&
    (std::is_base_of_v<Bases, Class> && ...) && sizeof(Class) == whole;

// Whether T is or contains a raw pointer that may lead to an array. The scan asks about each.
template <class T, bool = is_users_class<T> || is_host_only<T> || std::is_empty_v<T>>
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
                  "vtfix: this member's type or declaration has changed since it was scanned; run "
                  "vtfix-scan again");
    return true;
}

template <class... Fields> constexpr bool are_settled(list<Fields...>)
{
    [[maybe_unused]] const bool each[] = {true, is_settled(Fields())...};
    return true;
}

template <class T>
using undeclared_fields =
    typename std::conditional_t<is_scanned<T>, scanned_fields<T, T>, join<>>::type;

template <class... Classes> constexpr bool are_settled()
{
    [[maybe_unused]] const bool each[] = {true, are_settled(undeclared_fields<Classes>())...};
    return true;
}

template <class... Classes> constexpr bool are_scanned()
{
    const bool each[] = {true, (is_scanned<Classes> || !is_users_class<Classes>)...};
    for (const bool is_known : each)
        if (!is_known)
            return false;
    return true;
}

} // namespace vtfix::detail

#endif
