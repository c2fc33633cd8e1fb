// Knows libraries' templates by their names, so that vtfix depends on none of them, and no one pays
// for a header such as <variant> without using it. tools/scan/library.c has the same names.
#ifndef VTFIX_DETAIL_SHAPE_HPP
#define VTFIX_DETAIL_SHAPE_HPP

#include <vtfix/detail/known_fields.hpp>

// What CUDA's handles point to. A texture's is an integer.
struct CUevent_st;
struct CUstream_st;
struct cudaArray;
struct cudaMipmappedArray;

namespace vtfix::detail
{

enum class shape {
    none,
    handle, // to device memory, so it crosses as it is
    shared_ptr,
    weak_ptr,
    iterator,
    matrix,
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

struct known_template {
    const char *space; // null for the standard's
    const char *name;
    shape is;
};

inline constexpr known_template known_templates[] = {
    {nullptr, "vector", shape::vector},
    {nullptr, "basic_string", shape::string},
    {nullptr, "basic_string_view", shape::string_view},
    {nullptr, "reference_wrapper", shape::reference_wrapper},
    {nullptr, "pair", shape::pair},
    {nullptr, "tuple", shape::tuple},
    {nullptr, "optional", shape::optional},
    {nullptr, "variant", shape::variant},
    {nullptr, "weak_ptr", shape::weak_ptr},
    {nullptr, "__normal_iterator", shape::iterator},
    {nullptr, "__wrap_iter", shape::iterator},
    {"boost::", "shared_ptr", shape::shared_ptr},
    {"boost::", "weak_ptr", shape::weak_ptr},
    {"Eigen::", "Array", shape::matrix},
    {"Eigen::", "Matrix", shape::matrix},
    {"Kokkos::", "DynRankView", shape::handle},
    {"Kokkos::", "OffsetView", shape::handle},
    {"Kokkos::", "View", shape::handle},
    {"thrust::", "device_ptr", shape::handle},
    {"thrust::", "device_vector", shape::handle}};

// Inline namespaces may stand between the first part of a name and its last.
constexpr shape shape_named(const char *name)
{
    const bool is_standard = is_standard_name(name);
    const char *last = name;
    for (const char *at = name; is_letter(*at) || *at == ':'; at++)
        if (*at == ':')
            last = at + 1;
    for (const known_template &known : known_templates)
        if (known.space ? after(name, known.space) != nullptr : is_standard)
            if (const char *const end = after(last, known.name); end && !is_letter(*end))
                return known.is;
    return shape::none;
}

template <template <class...> class Template> constexpr const char *template_name()
{
    return argument_in(__PRETTY_FUNCTION__);
}

template <class T> struct instance {
    static constexpr bool is_standard = false;
    static constexpr shape is = shape::none;
    using arguments = list<>;
};

// The user's own declaration wins.
template <template <class...> class Template, class... Arguments>
struct instance<Template<Arguments...>> {
    static constexpr bool is_standard = is_standard_name(template_name<Template>());
    static constexpr shape is =
        is_declared<Template<Arguments...>> ? shape::none : shape_named(template_name<Template>());
    using arguments = list<Arguments...>;
};

template <template <class, int, int, int, int, int> class Template> constexpr shape shape_of_dense()
{
    return shape_named(argument_in(__PRETTY_FUNCTION__));
}

// Eigen keeps the elements in the object, unless a bound is -1.
template <template <class, int, int, int, int, int> class Template, class T, int rows, int columns,
          int options, int most_rows, int most_columns>
struct instance<Template<T, rows, columns, options, most_rows, most_columns>> : instance<void> {
    static constexpr shape is =
        most_rows == -1 || most_columns == -1 ? shape_of_dense<Template>() : shape::none;
};

template <class T>
inline constexpr shape shape_of = is_declared_plain<T> ? shape::handle : instance<T>::is;

template <class T> inline constexpr bool is_cuda_handle = false;
template <class T>
inline constexpr bool is_cuda_handle<T *> =
    std::is_same_v<T, CUevent_st> || std::is_same_v<T, CUstream_st> ||
    std::is_same_v<const T, const cudaArray> || std::is_same_v<const T, const cudaMipmappedArray>;

// Whether it owns one array of its `value_type`.
template <class T>
inline constexpr bool owns_array = shape_of<T> == shape::vector || shape_of<T> == shape::matrix;

// Whether its arguments lie in the object itself.
template <class T> inline constexpr bool is_composite = shape_of<T> >= shape::pair;

} // namespace vtfix::detail

#endif
