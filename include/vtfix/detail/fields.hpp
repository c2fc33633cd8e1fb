// A class's members as types: those that VTFIX_MEMBERS names, and those that vtfix-scan finds.
#ifndef VTFIX_DETAIL_FIELDS_HPP
#define VTFIX_DETAIL_FIELDS_HPP

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vtfix/declare.h>

#ifdef __NVCC__
#define VTFIX_FOR_NVCC_(...) __VA_ARGS__
#else
#define VTFIX_FOR_NVCC_(...)
#endif

// Makes a function a template, so that a file that never calls it compiles none of what it uses.
#define VTFIX_LAZY_ template <class = void>

namespace vtfix::detail
{

template <class...> inline constexpr bool never = false;

// Type, but not compiled before the template that has this parameter is used.
template <class Type, class Parameter> using lazy = std::enable_if_t<!never<Parameter>, Type>;

template <class... Types> struct list {
};

// clang refuses a fold of more than 256.
template <bool... each>
inline constexpr bool all_hold = std::is_same_v<std::integer_sequence<bool, true, each...>,
                                                std::integer_sequence<bool, each..., true>>;

template <class First, class... Rest> struct split {
    using first = First;
    using rest = list<Rest...>;
};
template <class... Types> using all_but_first = typename split<Types...>::rest;

// Four at a time, so that a class with hundreds of members stays within the compilers' depth.
template <class... Lists> struct join {
    using type = list<>;
};
template <class... Lists> using joined = typename join<Lists...>::type;
template <class... A> struct join<list<A...>> {
    using type = list<A...>;
};
template <class... A, class... B, class... Rest>
struct join<list<A...>, list<B...>, Rest...> : join<list<A..., B...>, Rest...> {
};
template <class... A, class... B, class... C, class... D, class... E, class... Rest>
struct join<list<A...>, list<B...>, list<C...>, list<D...>, list<E...>, Rest...>
    : join<list<A..., B..., C..., D..., E...>, Rest...> {
};

// FNV-1a.
constexpr std::uint64_t hash(const char *text)
{
    std::uint64_t sum = 0xcbf29ce484222325;
    for (; *text; text++)
        sum = (sum ^ static_cast<unsigned char>(*text)) * 0x100000001b3;
    return sum;
}

// Whether "(a, b)" holds names, and neither a number nor an expression.
constexpr bool are_names(const char *text)
{
    int depth = 0; // in a base's template arguments
    for (char last = *text++; *text; text++) {
        depth += (*text == '<') - (*text == '>');
        if (depth != 0 || *text == ' ')
            continue;
        if ((last == '(' || last == ',') && ((*text >= '0' && *text <= '9') || *text == ')'))
            return false;
        for (const char *sign = "+-*/%.([?&|"; *sign; sign++)
            if (*text == *sign)
                return false;
        last = *text;
    }
    return depth == 0;
}

// ---- Where a member lies ----

// The type that stands for a member of type T &.
template <class T> struct reference {
    T *target;
};

template <class Declared>
using stored =
    std::conditional_t<std::is_reference_v<Declared>, reference<std::remove_reference_t<Declared>>,
                       std::remove_cv_t<Declared>>;

template <auto pointer, class = decltype(pointer)> struct member {
    static_assert(never<decltype(pointer)>,
                  "vtfix: a static member is no part of an object; leave it out of VTFIX_MEMBERS");
    using owner = void;
    using type = char;
};
template <auto pointer, class Type, class Owner> struct member<pointer, Type Owner::*> {
    using owner = Owner;
    using type = stored<Type>;
};

template <class T> inline constexpr bool is_member = false;
template <auto pointer> inline constexpr bool is_member<member<pointer>> = true;

template <class Owner, class Type, std::size_t offset> struct member_at {
    using owner = Owner;
    using type = stored<Type>;
};

// `Helper::vtfix_address_(object)` is the address that the reference holds.
template <class Owner, class Type, class Helper> struct reference_member {
    using owner = Owner;
    using type = stored<Type>;
};

template <class Class, class Type, class Helper, class Member>
using named =
    std::conditional_t<std::is_reference_v<Type>, reference_member<Class, Type, Helper>, Member>;

// A private member can be named only where no substitution is, and `&Class::name` is an error for a
// reference. So `take<(sign<0> &Class::name)>(0)` has two parses. Here `take` is a template and
// `sign` a value, and the comparisons in `(sign < 0) > &Class::name` pass the pointer on.
struct passing {
    constexpr passing operator<(int) const { return {}; }
    template <class Pointer> constexpr Pointer operator>(Pointer pointer) const { return pointer; }
};

template <bool is_reference> struct naming {
    template <auto pointer> static member<pointer> take(int);
    static constexpr passing sign = {};
};

// For a reference it is the other way round: the `&` has two operands, and nothing is evaluated.
struct ignoring {
    template <class T> ignoring operator&(T &) const;
    ignoring operator<(ignoring) const;
    ignoring operator>(int) const;
};

template <> struct naming<true> {
    static constexpr ignoring take = {};
    template <int> static constexpr ignoring sign = {};
};

// The object itself, in plain(this).
template <class Class> struct whole : member_at<Class, Class, 0> {
};

// A member that is there only while its sibling `Tag` has `value`.
template <class Tag, std::int64_t value, class Where> struct tagged {
    using owner = typename Where::owner;
    using type = typename Where::type;
};

// A base that is no class of the user's, such as a std::vector.
template <class Base> struct base_part {
    using type = Base;
};

// ---- Lengths ----

template <auto value> struct constant {
};

// A method, or a static member whose value is not known to the compiler.
template <auto pointer> struct asked {
};

// `Helper::vtfix_count_(object)` is the length.
template <class Helper> struct expression {
};

template <auto pointer, class = void> struct find_sibling {
    using type = std::conditional_t<std::is_member_object_pointer_v<decltype(pointer)>,
                                    member<pointer>, asked<pointer>>;
};

// By its value, since a static constant often has no definition.
template <class Count, const Count *pointer>
struct find_sibling<pointer, std::void_t<constant<+*pointer>>> {
    using type = constant<+*pointer>;
};

template <auto pointer> using sibling = typename find_sibling<pointer>::type;

// ---- Fields ----

enum class kind {
    by_type,
    array,
    rows,
    string,
    as,
    borrowed,
    link,
    host_only,
    plain
};

// `Others` lists its lengths; for kind::as, after the type of its target.
template <class Where, kind how, class Others = list<>> struct field {
};

// ---- Private members of a template ----

// Only an explicit instantiation may name them, so the declaration's fields hold hashes of their
// names, and the scan's entry for each instance says what those stand for.
template <class Fields> struct hiding {
};

template <std::uint64_t name> struct hidden {
    using owner = void;
    using type = char;
};

template <std::uint64_t name, class Where> struct exposed {
};

template <class... Exposed> struct exposures : Exposed... {
};

template <std::uint64_t name, class Where> Where look_up(const exposed<name, Where> *);
template <std::uint64_t name> hidden<name> look_up(...);

template <class T, class Exposures> struct reveal {
    using type = T;
};
template <class T, class Exposures> using revealed = typename reveal<T, Exposures>::type;
template <std::uint64_t name, class Exposures> struct reveal<hidden<name>, Exposures> {
    using type = decltype(look_up<name>(static_cast<Exposures *>(nullptr)));
    static_assert(!std::is_same_v<type, hidden<name>>,
                  "vtfix: VTFIX_TEMPLATE_MEMBERS names a data member that this class lacks");
};
template <class... Parts, class Exposures> struct reveal<list<Parts...>, Exposures> {
    using type = list<revealed<Parts, Exposures>...>;
};
template <class Where, kind how, class Others, class Exposures>
struct reveal<field<Where, how, Others>, Exposures> {
    using type = field<revealed<Where, Exposures>, how, revealed<Others, Exposures>>;
};
template <class Tag, std::int64_t value, class Where, class Exposures>
struct reveal<tagged<Tag, value, Where>, Exposures> {
    using type = tagged<revealed<Tag, Exposures>, value, revealed<Where, Exposures>>;
};

template <class Names, class Bases, class... Members> struct scan_entry {
    using exposures = typename Names::exposures;
};

template <const char *const *names, class Exposures> struct scan_names {
    using exposures = Exposures;
};

} // namespace vtfix::detail

#endif
