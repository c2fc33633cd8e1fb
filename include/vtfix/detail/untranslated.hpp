// A named member whose class has no declaration, and surely holds an address. That address may be
// the device's already, so the library looks at it each time that it is sent.
#ifndef VTFIX_DETAIL_UNTRANSLATED_HPP
#define VTFIX_DETAIL_UNTRANSLATED_HPP

#include <vtfix/detail/aggregate.hpp>
#include <vtfix/detail/catalog.hpp>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-copy"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace vtfix::detail
{

template <class T> constexpr bool is_untranslated()
{
#ifndef VTFIX_SCANNED_
    if constexpr (is_users_class<T> && !needs_probe<T> && !is_scanned<T>) {
        if constexpr (std::is_same_v<declared_classes<T>, list<>> &&
                      std::is_trivially_destructible_v<T>)
            return holds_address<T>();
    }
#endif
    return false;
}

// The addresses are found by painting them in a sample, so that padding is not taken for one.

// As is an atomic pointer.
template <class T, class = void> inline constexpr bool is_made_of_pointer = false;
template <class T>
inline constexpr bool is_made_of_pointer<T, std::void_t<typename T::value_type>> =
    std::is_pointer_v<typename T::value_type> && !std::is_trivially_copy_constructible_v<T> &&
    std::is_constructible_v<T, typename T::value_type>;

// Whether T is painted as a whole. Other aggregates are painted member by member.
template <class T> constexpr bool takes_one_color()
{
    if constexpr (!is_leaf<T>)
        return !std::is_same_v<declared_classes<T>, list<>> && !holds_address<T>() &&
               std::is_trivially_copy_constructible_v<T>;
    else if constexpr (holds_address<T>())
        return std::is_trivially_copy_constructible_v<T> || is_made_of_pointer<T>;
    else
        return std::is_trivially_copy_constructible_v<T> || std::is_default_constructible_v<T>;
}

template <class T> constexpr bool is_painted_by_halves()
{
    if constexpr (shape_of<T> == shape::pair)
        return std::is_scalar_v<typename T::first_type> &&
               std::is_scalar_v<typename T::second_type>;
    else
        return false;
}

inline constexpr std::intptr_t address_color = -1;

struct address_paint {
    template <class T, std::enable_if_t<takes_one_color<T>(), int> = 0> operator T() const &&
    {
        if constexpr (is_painted_by_halves<T>()) {
            return T(address_paint(), address_paint());
        } else if constexpr (is_made_of_pointer<T> && holds_address<T>()) {
            return T(reinterpret_cast<typename T::value_type>(address_color));
        } else if constexpr (std::is_arithmetic_v<T> ||
                             !std::is_trivially_copy_constructible_v<T>) {
            return T();
        } else {
            // The last word of an optional or a variant is its tag, and padding.
            const std::size_t bytes =
                size_of<T> - (shape_of<T> >= shape::optional ? sizeof(void *) : 0);
            const room value(size_of<T>, alignof(T));
            if (holds_address<T>())
                std::memset(value.get(), address_color, bytes);
            return T(*reinterpret_cast<const T *>(value.get()));
        }
    }
};

template <class T> constexpr bool can_paint()
{
    constexpr std::size_t count = count_initializers<T, address_paint>();
    return count != 0 && !has_reference<T>() &&
           (count >= most_initializers ||
            !takes_more<T, address_paint, std::make_index_sequence<count>>);
}

// Binds references to `words`, and copies other members from there.
struct reference_paint {
    char *words;

    template <class T> operator T &() const && { return *reinterpret_cast<T *>(words); }
};

template <class T, class Paint, std::size_t... index>
__attribute__((no_sanitize("undefined"))) void paint_sample(const room &sample, const Paint &paint,
                                                            std::index_sequence<index...>)
{
    ::new (static_cast<void *>(sample.get())) T{std::enable_if_t<index + 1 != 0, Paint>(paint)...};
}

template <class T, class Paint> void paint_sample(const room &sample, const Paint &paint)
{
    paint_sample<T>(sample, paint, std::make_index_sequence<count_initializers<T, Paint>()>());
}

// It is not followed, but is translated if it leads into something that is copied anyway.
VTFIX_LAZY_ void add_untranslated(std::vector<vtfix_slot> &slots, const char *name,
                                  std::size_t offset)
{
    slots.emplace_back(make_slot(name, VTFIX_SLOT_POINTER, offset, sizeof(void *))).flags =
        VTFIX_POINTER_BORROWED | VTFIX_POINTER_UNTRANSLATED_;
}

// A reference paints the address of what it is bound to, so that is then the color of all that is
// not padding. Where no sample can be made, any word may be an address.
template <class T> void describe_untranslated(catalog &, record &described)
{
    const room sample(sizeof(T), alignof(T)), source(sizeof(T), alignof(T));
    const auto color =
        can_paint<T>() ? address_color : reinterpret_cast<std::intptr_t>(source.get());
    for (std::size_t at = 0; at < sizeof(T); at += sizeof color)
        std::memcpy(source.get() + at, &color, sizeof color);
    if constexpr (can_paint<T>())
        paint_sample<T>(sample, address_paint());
    else if constexpr (std::is_trivially_copy_constructible_v<T> && has_reference<T>())
        paint_sample<T>(sample, reference_paint{source.get()});
    else
        std::memcpy(sample.get(), source.get(), sizeof(T));
    for (std::size_t at = 0; at < sizeof(T); at += sizeof color)
        if (std::memcmp(sample.get() + at, &color, sizeof color) == 0)
            add_untranslated(described.slots, "", at);
}

// For the members that no earlier release took, so that the error can come from the compiler.
template <class T> constexpr bool check_translated()
{
    static_assert(!is_untranslated<T>(),
                  "vtfix: this class holds an address that would stay the host's; write "
                  "VTFIX_MEMBERS(Class, name) for it, or VTFIX_MEMBERS(Class, plain(name)) if the "
                  "address is the device's already");
    return true;
}

// Stands for such a T among the identities, since one that is not named stays unchecked.
template <class T> struct untranslated;

// The type of a T that lies in a named member.
template <class T> const vtfix_type *named_type(catalog &types)
{
    const vtfix_type *const exact = types.exact<T>();
    if constexpr (is_untranslated<T>()) {
        const std::string name = std::string(exact->name) + " (undeclared)";
        return &types
                    .find_or_add(identity_of<untranslated<T> *>(), sizeof(T), alignof(T),
                                 describe_untranslated<T>, name.c_str())
                    .type;
    } else {
        return exact;
    }
}

} // namespace vtfix::detail

#pragma GCC diagnostic pop

#endif
