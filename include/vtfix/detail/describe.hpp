// Turns a class's members, as they are declared or scanned, into slots.
#ifndef VTFIX_DETAIL_DESCRIBE_HPP
#define VTFIX_DETAIL_DESCRIBE_HPP

#include <vtfix/detail/declaration.hpp>
#include <vtfix/detail/digest.hpp>
#include <vtfix/detail/standard.hpp>
#include <vtfix/detail/unscanned.hpp>

namespace vtfix::detail
{

// Deduction finds at most one instance of a template among a class and its bases. Only g++ and the
// scan can tell that there are more.
template <class T> struct all_bases {
#ifdef __clang__
    using type = list<>;
#else
    using type = list<__bases(T)...>;
#endif
};

template <class Base, class... Found>
inline constexpr bool is_missed = is_declared<Base> && !(std::is_same_v<Base, Found> || ...);

template <class... Found, class... Bases> constexpr bool misses_any(list<Found...>, list<Bases...>)
{
    return (is_missed<Bases, Found...> || ...);
}

// The members of a T that only the scan knows. A virtual base is met once on each way to it.
template <class T> struct scanned {
    template <class Class, class Where>
    static int add(draft &making, const char *part, const char *name)
    {
        using Member = typename Where::type;
        const bool is_handle = *name == '#';
        const place at = making.at(name + is_handle,
                                   static_cast<std::size_t>(part - making.object) +
                                       within<Class, Class>::offset(part, Where()),
                                   size_of<Member>);
        if constexpr (!is_covered<Where>(declared_fields<T>()))
            add_once<Member>(making, at, is_handle);
        add_to_digest(making.described.layout, at, numbers_in<Member>());
        return 0;
    }

    template <class Member>
    static void add_once(draft &making, const place &at, bool is_handle = false)
    {
        using Element = element_of<Member>;
        if (is_handle && !making.has(at))
            at.cover(VTFIX_SLOT_PLAIN);
        else if (!making.has(at))
            add_by_type<Member>(at);
        making.add_values(at);
        if constexpr (std::is_arithmetic_v<Element> || std::is_enum_v<Element> ||
                      is_users_class<Element>)
            for (const bool is_signed : {false, true})
                add_to_digest_1(making.described.layout.version_1_digests[is_signed], at,
                                number_class<Element>(is_signed));
    }

    template <class Class, class Base>
    static void add_base([[maybe_unused]] draft &making, [[maybe_unused]] const char *part)
    {
        static_assert(
            has_one_base<Class, Base> || std::is_empty_v<Base>,
            "vtfix: this class holds a base twice, once directly; make that base virtual");
        static_assert(!misses_any(declared_classes<T>(), list<Base>()), VTFIX_BASE_IS_MISSED_);
        if constexpr (has_one_base<Class, Base> && !std::is_empty_v<Base>) {
            const auto *const base =
                reinterpret_cast<const char *>(within<Class, Base>::template owner<Base>(part));
            if constexpr (is_scanned<Base>)
                add_class<Base>(making, base, scan_of<Base>());
            else if constexpr (!is_declared_plain<Base>)
                add_once<Base>(making,
                               making.at("base", static_cast<std::size_t>(base - making.object),
                                         sizeof(Base)));
        }
    }

    template <class Class, const char *const *names, class Exposures, class... Bases,
              class... Members>
    static void add_class(draft &making, const char *part,
                          scan_entry<scan_names<names, Exposures>, list<Bases...>, Members...>)
    {
        (add_base<Class, Bases>(making, part), ...);
        const char *const *name = names;
        making.add_unnamed(*name, static_cast<std::size_t>(part - making.object));
        [[maybe_unused]] const int each[] = {0, add<Class, Members>(making, part, *++name)...};
    }
};

template <class T, class... Declared>
void add_hidden([[maybe_unused]] draft &making, list<Declared...>)
{
    (declaration<T, Declared>::add_hidden(making), ...);
}

template <class T, class Entry> void add_scanned(draft &making)
{
    making.described.knows_layout = true;
    add_hidden<T>(making, declared_classes<T>());
    scanned<T>::template add_class<T>(making, making.object, Entry());
}

template <class T> static scanned_adder adder_of()
{
    if constexpr (is_scanned<T>)
        return add_scanned<T, scan_of<T>>;
    else
        return nullptr;
}

template <class T> constexpr void refuse_standard()
{
    static_assert(!is_container<T>,
                  "vtfix: of the standard's containers only vector, string and array cross; use "
                  "one of those, as docs/recipes.md does for a map, or declare the member "
                  "host_only(name)");
    static_assert(is_container<T> || is_plain<T>,
                  "vtfix: this standard type cannot cross; declare the member host_only(name), or "
                  "see docs/recipes.md for a std::function");
}

// A smart pointer keeps its count in a host-only member, which a kernel cannot change with the
// address; or else in its target, where a download must not bring back an old one.
VTFIX_LAZY_ void protect_count(catalog &types, std::vector<vtfix_slot> &slots, bool is_shared)
{
    const bool has_host_part = std::any_of(slots.begin(), slots.end(), [](const vtfix_slot &slot) {
        return slot.kind == VTFIX_SLOT_HOST_FIELD;
    });
    for (vtfix_slot &slot : slots)
        if (slot.kind == VTFIX_SLOT_POINTER && has_host_part)
            slot.flags |= VTFIX_POINTER_FIXED;
        else if (slot.kind == VTFIX_SLOT_POINTER && slot.type && is_shared)
            types.guard(*slot.type);
}

template <class T, class... Declared> void add_class(draft making, list<Declared...>)
{
    static_assert(!misses_any(list<Declared...>(), typename all_bases<T>::type()),
                  VTFIX_BASE_IS_MISSED_);
    if constexpr (instance<T>::is_standard && sizeof...(Declared) == 0 && !needs_probe<T>)
        refuse_standard<T>();
    (declaration<T, Declared>::add_all(making, stated_fields<Declared>()), ...);
    making.described.knows_layout = std::is_empty_v<T>;
    if (making.described.add_scanned)
        making.described.add_scanned(making);
    else
        judge_unscanned<T, Declared...>(making.types, making.described, making.object);
    add_untyped(making.described.slots, making.chosen);
    if constexpr (has_arrow<T> && !std::is_trivially_destructible_v<T>)
        protect_count(making.types, making.described.slots, std::is_copy_constructible_v<T>);
}

template <class T>
void describe([[maybe_unused]] catalog &types, [[maybe_unused]] record &described,
              [[maybe_unused]] const char *object)
{
#ifndef VTFIX_SCANNING // whose object is never linked
    if constexpr (is_users_class<T>) {
        add_class<T>({types, described, object}, declared_classes<T>());
    } else if constexpr (shape_of<T> != shape::none && !is_wrapper<T>) {
        static_assert(!has_vptr<T>, VTFIX_NOT_WHOLLY_PLAIN_);
        add_standard<T, 0>(types, described, typename instance<T>::arguments());
    } else {
        const place at = {types, described.slots, "", 0, size_of<T>};
        add_by_type<T>(at);
        described.knows_layout = at.is_embedded();
        if (described.slots.empty())
            at.cover(VTFIX_SLOT_PLAIN, VTFIX_PLAIN_VALUES_);
    }
#endif
}

} // namespace vtfix::detail

#endif
