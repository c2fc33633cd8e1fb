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

// Whether T is all address, or has none. Other aggregates are painted member by member.
template <class T> constexpr bool takes_one_color()
{
    if constexpr (!is_leaf<T>)
        return !std::is_same_v<declared_classes<T>, list<>> && !holds_address<T>() &&
               std::is_trivially_copy_constructible_v<T>;
    else if constexpr (holds_address<T>())
        return std::is_scalar_v<T> ||
               (is_untranslated<T>() && std::is_trivially_copy_constructible_v<T>);
    else
        return std::is_trivially_copy_constructible_v<T> || std::is_default_constructible_v<T>;
}

inline constexpr std::intptr_t address_color = -1;

struct address_paint {
    template <class T, std::enable_if_t<takes_one_color<T>(), int> = 0> operator T() const &&
    {
        if constexpr (std::is_arithmetic_v<T> || !std::is_trivially_copy_constructible_v<T>) {
            return T();
        } else {
            const room value(sizeof(T), alignof(T));
            std::memset(value.get(), holds_address<T>() ? address_color : 0, sizeof(T));
            return T(*reinterpret_cast<const T *>(value.get()));
        }
    }
};

// A class of the standard's that is no aggregate is all taken for addresses.
template <class T> constexpr bool can_paint()
{
    if constexpr (!is_untranslated<T>()) {
        return false;
    } else if constexpr (!std::is_aggregate_v<T>) {
        return true;
    } else {
        constexpr std::size_t count = count_initializers<T, address_paint>();
        return count != 0 && !has_reference<T>() &&
               (count >= most_initializers ||
                !takes_more<T, address_paint, std::make_index_sequence<count>>);
    }
}

template <class T, std::size_t... index>
void paint_sample(char *bytes, std::index_sequence<index...>)
{
    if constexpr (std::is_aggregate_v<T>)
        ::new (static_cast<void *>(bytes)) T{std::enable_if_t<index + 1 != 0, address_paint>()...};
    else
        std::memset(bytes, address_color, sizeof(T));
}

VTFIX_LAZY_ void add_painted(record &described, const char *bytes)
{
    for (std::size_t at = 0; at < described.type.size; at += sizeof address_color) {
        std::intptr_t word = 0;
        std::memcpy(&word, bytes + at, sizeof word);
        if (word == address_color)
            described.slots.emplace_back(make_slot("", VTFIX_SLOT_PLAIN, at, sizeof word)).flags =
                VTFIX_POINTER_UNTRANSLATED_;
    }
}

// Where no call can look at the address.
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
    if constexpr (can_paint<T>()) {
        const auto fill = [](catalog &, record &described) {
            const room sample(sizeof(T), alignof(T));
            paint_sample<T>(sample.get(),
                            std::make_index_sequence<count_initializers<T, address_paint>()>());
            add_painted(described, sample.get());
        };
        const std::string name = std::string(exact->name) + " (undeclared)";
        return &types
                    .find_or_add(identity_of<untranslated<T> *>(), sizeof(T), alignof(T), fill,
                                 name.c_str())
                    .type;
    } else {
        static_assert(check_translated<T>());
        return exact;
    }
}

} // namespace vtfix::detail

#pragma GCC diagnostic pop

#endif
