// Knows the standard's templates by their names, in std and in cuda::std, so that no one pays for
// a header such as <variant> without using it.
#ifndef VTFIX_DETAIL_SHAPE_HPP
#define VTFIX_DETAIL_SHAPE_HPP

#include <vtfix/detail/fields.hpp>

namespace vtfix::detail
{

enum class shape {
    none,
    vector,
    string,
    string_view,
    reference_wrapper,
    pair,
    tuple,
    optional,
    variant
};

// What follows `word`, if `text` begins with that; else null.
constexpr const char *after(const char *text, const char *word)
{
    for (; *word; word++, text++)
        if (*text != *word)
            return nullptr;
    return text;
}

constexpr bool is_letter(char c)
{
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

// The argument in the signature of a function template that has one parameter.
constexpr const char *argument_in(const char *signature)
{
    while (*signature != '=' && *signature != '<')
        signature++;
    return signature + (*signature == '=' ? 2 : 1);
}

constexpr bool is_standard_name(const char *name)
{
    return after(name, "std::") || after(name, "cuda::std::") || after(name, "__gnu_cxx::");
}

constexpr shape shape_named(const char *name)
{
    if (!is_standard_name(name))
        return shape::none;
    for (const char *at = name; is_letter(*at) || *at == ':'; at++)
        if (*at == ':')
            name = at + 1;
    const char *const names[] = {"vector", "basic_string", "basic_string_view", "reference_wrapper",
                                 "pair",   "tuple",        "optional",          "variant"};
    for (std::size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (const char *const end = after(name, names[i]); end && !is_letter(*end))
            return static_cast<shape>(i + 1);
    return shape::none;
}

template <template <class...> class Template> constexpr shape shape_of_template()
{
    return shape_named(argument_in(__PRETTY_FUNCTION__));
}

template <template <class...> class Template> constexpr bool is_standard_template()
{
    return is_standard_name(argument_in(__PRETTY_FUNCTION__));
}

template <class T> struct instance {
    static constexpr bool is_standard = false;
    static constexpr shape is = shape::none;
    using arguments = list<>;
};

// The user's own declaration wins.
template <template <class...> class Template, class... Arguments>
struct instance<Template<Arguments...>> {
    static constexpr bool is_standard = is_standard_template<Template>();
    static constexpr shape is =
        is_declared<Template<Arguments...>> ? shape::none : shape_of_template<Template>();
    using arguments = list<Arguments...>;
};

template <class T> inline constexpr shape shape_of = instance<T>::is;

// Whether its arguments lie in the object itself.
template <class T> inline constexpr bool is_composite = shape_of<T> >= shape::pair;

} // namespace vtfix::detail

#endif
