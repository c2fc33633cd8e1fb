// Finds the fields of a class: in its own declaration, in those of its bases, and in the scan's
// entry.
#ifndef VTFIX_DETAIL_KNOWN_FIELDS_HPP
#define VTFIX_DETAIL_KNOWN_FIELDS_HPP

#include <tuple>
#include <vtfix/detail/fields.hpp>

// These are global so that the user's names in VTFIX_MEMBERS are never looked up among vtfix's.
struct vtfix_scope_;
template <class Class> struct vtfix_members_;
template <class Class, class... Fields> struct vtfix_expose_;

template <class Derived, std::uint64_t mask, std::uint64_t bits> struct vtfix_base_query_ {
};

template <std::uint64_t name> struct vtfix_template_ {
};

vtfix::detail::list<> vtfix_declared_base_(...);
void vtfix_instance_(...);

// A generated header instantiates vtfix_scanned_ for each class, explicitly, so that private names
// may stand in its arguments. `names` has a text on the members that have no name, and then the
// others' names, with # before a texture's; `Exposures` says what a template's declaration names;
// `Bases` lists the direct bases, and `Members` are the class's own, each a `member` or a
// `member_at`.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#pragma GCC diagnostic ignored "-Wunused-function" // for an unscanned class with no linkage
#endif
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
template <class Class> struct vtfix_scan_query_ {
    friend auto vtfix_scan_(vtfix_scan_query_);
};
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#pragma GCC diagnostic pop

template <class Class, const char *const *names, class Exposures, class Bases, class... Members>
struct vtfix_scanned_ {
    friend auto vtfix_scan_(vtfix_scan_query_<Class>)
    {
        return vtfix::detail::scan_entry<vtfix::detail::scan_names<names, Exposures>, Bases,
                                         Members...>();
    }
};

namespace vtfix::detail
{

template <class T, std::uint64_t name>
using deduced = decltype(vtfix_instance_(vtfix_template_<name>(), static_cast<T *>(nullptr)));

#define VTFIX_BASE_IS_MISSED_                                                                      \
    "vtfix: VTFIX_TEMPLATE_MEMBERS serves one public instance in a class and its bases; write "    \
    "VTFIX_MEMBERS((Template<A, B>), ...) for each instance instead"

// The instance of a declared template that T is, or derives from; no type if there is none.
template <class T, std::uint64_t name, class = void> struct find_instance {
#ifdef __clang__ // g++ finds every base that is missed
    static_assert(never<T>, VTFIX_BASE_IS_MISSED_);
#endif
};
template <class T, std::uint64_t name>
struct find_instance<T, name, std::void_t<deduced<T, name>>>
    : std::enable_if<!std::is_void_v<deduced<T, name>>, deduced<T, name>> {
};
template <class T, std::uint64_t name> using instance_in = typename find_instance<T, name>::type;

// C++ cannot list a class's bases, but overload resolution can pick a declared one. Where several
// answer, the call is ambiguous, and the next bit of their names' hashes splits them.
template <class T, std::uint64_t mask = 0, std::uint64_t bits = 0, class = void>
struct find_declared {
    static constexpr std::uint64_t next = mask + 1;
    using type = joined<typename find_declared<T, mask | next, bits>::type,
                        typename find_declared<T, mask | next, bits | next>::type>;
};

template <class T, std::uint64_t mask, std::uint64_t bits>
using answer = decltype(vtfix_declared_base_(vtfix_base_query_<T, mask, bits>()));

template <class T, std::uint64_t mask, std::uint64_t bits>
struct find_declared<T, mask, bits, std::void_t<answer<T, mask, bits>>> {
    using type = answer<T, mask, bits>;
};

template <class T, class = void> inline constexpr bool is_declared = false;
template <class T>
inline constexpr bool is_declared<T, std::void_t<decltype(sizeof(vtfix_members_<T>))>> = true;

// Those of T and its bases that have a VTFIX_MEMBERS.
template <class T>
using declared_classes = std::conditional_t<std::is_union_v<T> && is_declared<T>, list<T>,
                                            typename find_declared<T>::type>;

template <class Class, class Members = vtfix_members_<Class>>
auto find_fields(int) -> decltype(vtfix_fields_(static_cast<Members *>(nullptr)));
template <class Class> typename vtfix_members_<Class>::fields_ find_fields(long);
template <class Class> list<> find_fields(...); // the declaration did not compile

// As the declaration has them, and so the same in every file.
template <class Class> using stated_fields = decltype(find_fields<Class>(0));

template <class Fields> inline constexpr bool is_hiding = false;
template <class Fields> inline constexpr bool is_hiding<hiding<Fields>> = true;

template <class Class> inline constexpr bool hides_members = is_hiding<stated_fields<Class>>;

template <class Class>
inline constexpr bool is_declared_plain =
    std::is_same_v<stated_fields<Class>, list<field<whole<Class>, kind::plain>>>;

template <class T> using scan_of = decltype(vtfix_scan_(vtfix_scan_query_<T>()));
template <class T, class = void> inline constexpr bool is_scanned = false;
template <class T> inline constexpr bool is_scanned<T, std::void_t<scan_of<T>>> = true;

template <class Class, class... Fields> list<Fields...> open_fields(list<Fields...>, int);
template <class Class, class Fields>
revealed<Fields, typename scan_of<Class>::exposures> open_fields(hiding<Fields>, int);
template <class Class, class Fields> list<> open_fields(hiding<Fields>, long);

// Without those that are hidden from this file.
template <class Class> using fields_of = decltype(open_fields<Class>(stated_fields<Class>(), 0));

constexpr bool is_qualified(const char *name)
{
    return *name == ':' || (*name && is_qualified(name + 1));
}

// The class in which the field `index` lies, counted from the last.
template <std::size_t index, class... Wheres, kind... hows, class... Others>
typename std::tuple_element_t<sizeof...(Wheres) - index, std::tuple<Wheres...>>::owner *
    owner_of_field(list<field<Wheres, hows, Others>...>);

// A base that brings into scope the template in a member's name, such as Base<int>::member.
template <class Class, std::size_t index, bool is_needed> struct scope_of {
    using type = list<>;
};
template <class Class, std::size_t index> struct scope_of<Class, index, true> {
    using Owner = std::remove_pointer_t<decltype(owner_of_field<index>(fields_of<Class>()))>;
    using Base =
        std::conditional_t<!std::is_final_v<Class> && std::is_convertible_v<Class *, Owner *>,
                           Class, Owner>;
    using type = std::conditional_t<std::is_class_v<Base> && !std::is_final_v<Base>, Base, list<>>;
};

template <class... Classes> joined<fields_of<Classes>...> fields_of_all(list<Classes...>);
template <class T> using declared_fields = decltype(fields_of_all(declared_classes<T>()));

// Whether a field speaks for a member: by naming it, or as its end pointer.
template <class Member, class Where, kind how, class... Others>
constexpr bool covers(field<Where, how, list<Others...>>)
{
    return std::is_same_v<Member, Where> ||
           (how != kind::rows && std::is_pointer_v<typename Member::type> &&
            (std::is_same_v<Member, Others> || ...));
}

template <class Member, class... Fields> constexpr bool is_covered(list<Fields...>)
{
    return (covers<Member>(Fields()) || ...);
}

// What the scan found in `Class` and its bases, and no declaration of a T's speaks for.
template <class T, class Class, class = void> struct scanned_fields {
    using type = list<field<base_part<Class>, kind::by_type>>;
};

template <class T, class Names, class... Bases, class... Members>
joined<typename scanned_fields<T, Bases>::type...,
       std::conditional_t<is_covered<Members>(declared_fields<T>()), list<>,
                          list<field<Members, kind::by_type>>>...>
    uncovered(scan_entry<Names, list<Bases...>, Members...>);

template <class T, class Class>
struct scanned_fields<T, Class, std::enable_if_t<is_scanned<Class>>> {
    using type = decltype(uncovered<T>(scan_of<Class>()));
};

template <class T>
using undeclared_fields =
    typename std::conditional_t<is_scanned<T>, scanned_fields<T, T>, join<>>::type;

// All that is known of a class's members.
template <class T> using known_fields = joined<declared_fields<T>, undeclared_fields<T>>;

} // namespace vtfix::detail

#endif
