// Measures how one side lays out a class, and all classes with no vptr that its members reach.
#ifndef VTFIX_DETAIL_LAYOUT_HPP
#define VTFIX_DETAIL_LAYOUT_HPP

#include <vtfix/detail/describe.hpp>
#include <vtfix/detail/empty_member.hpp>

namespace vtfix::detail
{

struct layout {
    std::size_t size;
    std::size_t alignment;
    // nvcc's sizeof and offsetof give the host's answer; only a computed address differs.
    std::size_t stride;
    std::size_t member_offsets; // a digest
};

// ---- Which classes ----

// The class that a member of type T is, or points to, unless it has a probe of its own.
template <class T> constexpr auto peel()
{
    using Element = element_of<T>;
    if constexpr (is_view<Element>)
        return peel<typename view_like<Element>::target>();
    else if constexpr (pointer_like<Element>::words != 0)
        return peel<typename pointer_like<Element>::target>();
    else if constexpr (is_complete<Element> &&
                       (is_users_class<Element> || shape_of<Element> != shape::none))
        return std::conditional_t<needs_probe<Element>, list<>, list<Element>>();
    else
        return list<>();
}

template <class Where, kind how, class... Others>
constexpr auto leads_to(field<Where, how, list<Others...>>)
{
    if constexpr (how == kind::as)
        return peel<typename split<Others...>::first>();
    else if constexpr (how < kind::borrowed)
        return peel<typename Where::type>();
    else
        return list<>();
}

template <class... Fields> joined<decltype(leads_to(Fields()))...> lead_to(list<Fields...>);
template <class... Types> joined<decltype(peel<stored<Types>>())...> peel_all(list<Types...>);

template <class T> constexpr auto children()
{
    if constexpr (is_composite<T>)
        return decltype(peel_all(typename instance<T>::arguments()))();
    else if constexpr (owns_array<T>)
        return peel<typename T::value_type>();
    else if constexpr (is_users_class<T>)
        return decltype(lead_to(known_fields<T>()))();
    else
        return peel<T>();
}

// A search by breadth: all that was seen, and what was first seen in this round.
template <class Seen, class Fresh> struct search {
};

template <class... Seen, class... Fresh, class T>
std::conditional_t<(std::is_same_v<T, Seen> || ...), search<list<Seen...>, list<Fresh...>>,
                   search<list<Seen..., T>, list<Fresh..., T>>>
operator+(search<list<Seen...>, list<Fresh...>>, list<T> *);

template <class Seen, class Fresh, class... Types>
auto operator+(search<Seen, Fresh>, list<Types...>)
    -> decltype((search<Seen, Fresh>() + ... + static_cast<list<Types> *>(nullptr)));

template <class Seen, class... Fresh> constexpr auto finish(search<Seen, list<Fresh...>>)
{
    if constexpr (sizeof...(Fresh) == 0)
        return Seen();
    else
        return finish(decltype((search<Seen, list<>>() + ... + children<Fresh>()))());
}

template <class Roots> using reached_from = decltype(finish(search<Roots, Roots>()));
template <class T>
using listed_parts = reached_from<std::conditional_t<has_objects<T>, list<T>, list<>>>;
template <class T> using passed_parts = reached_from<decltype(peel<T>())>;

// ---- Measuring ----

// A reference is found by reading it, so objects are measured on a ramp: words that point ever
// further, again and again, into zeros, where any virtual base is found at offset 0.
inline constexpr std::size_t ramp_zeros = 4096;

template <class T> VTFIX_FN std::size_t opaque_address(T *pointer)
{
    return reinterpret_cast<std::size_t>(hide(pointer));
}

template <class Where> VTFIX_FN std::size_t offset_on(char *, Where)
{
    return 0;
}

template <auto pointer> VTFIX_FN std::size_t offset_on([[maybe_unused]] char *ramp, member<pointer>)
{
    using Owner = typename member<pointer>::owner;
    if constexpr (std::is_member_object_pointer_v<decltype(pointer)>)
        return opaque_address(__builtin_addressof(reinterpret_cast<Owner *>(ramp)->*pointer)) -
               opaque_address(ramp);
    else
        return 0;
}

template <class Tag, std::int64_t value, class Where>
VTFIX_FN std::size_t offset_on(char *ramp, tagged<Tag, value, Where>)
{
    return offset_on(ramp, std::conditional_t<is_member<Tag>, Tag, list<>>());
}

template <class Owner, class Type, class Helper>
VTFIX_FN std::size_t offset_on([[maybe_unused]] char *ramp, reference_member<Owner, Type, Helper>)
{
    if constexpr (can_reach<Helper, Owner>)
        return Helper::vtfix_address_(*reinterpret_cast<Owner *>(ramp)) - opaque_address(ramp);
    else
        return 0;
}

// A count that is a member is known too.
template <class Where, kind how, class... Others>
VTFIX_FN std::size_t digest_field(char *ramp, field<Where, how, list<Others...>>)
{
    std::size_t digest = offset_on(ramp, Where());
    ((digest =
          digest * 8191 + offset_on(ramp, std::conditional_t<is_member<Others>, Others, list<>>())),
     ...);
    return digest;
}

template <class... Fields>
VTFIX_FN std::size_t digest_fields([[maybe_unused]] char *ramp, list<Fields...>)
{
    std::size_t digest = 0;
    [[maybe_unused]] const std::size_t each[] = {0, digest = digest * 1000003 +
                                                             digest_field(ramp, Fields())...};
    return digest;
}

template <class T> static VTFIX_FN __attribute__((noinline)) void measure(layout &found, char *ramp)
{
    found = {sizeof(T), alignof(T),
             opaque_address(reinterpret_cast<T *>(ramp) + 1) - opaque_address(ramp), 0};
    if constexpr (is_users_class<T>) {
        found.member_offsets = digest_fields(ramp, known_fields<T>());
        if constexpr (!is_scanned<T>)
            if constexpr (paints<T> != 0)
                found.member_offsets += digest_painted<T>(std::make_index_sequence<paints<T>>());
    }
}

template <class... Parts>
static VTFIX_FN int measure_all([[maybe_unused]] layout *&found, [[maybe_unused]] char *ramp,
                                list<Parts...>)
{
    (measure<Parts>(*found++, ramp), ...);
    return 0;
}

// One class to compare, with all that depends on its type reduced to data.
struct part {
    identity id;
    std::size_t size;
    std::size_t alignment;
    bool has_reference;
    void (*measure)(layout &, char *ramp);
    describer fill; // only for a class that the scan has judged, with no probe
    scanned_adder add_scanned;
};

template <class Where> inline constexpr bool is_read = false;
template <class Owner, class Type, class Helper>
inline constexpr bool is_read<reference_member<Owner, Type, Helper>> = true;

template <class... Wheres, kind... hows, class... Others>
constexpr bool reads_ramp(list<field<Wheres, hows, Others>...>)
{
    return !all_hold<!is_read<Wheres>...>;
}

template <class T> static part make_part()
{
    part made = {identity_of<T>(), sizeof(T), alignof(T),   false,
                 measure<T>,       nullptr,   adder_of<T>()};
    if constexpr (is_users_class<T>) {
        made.has_reference = reads_ramp(known_fields<T>());
        // The scan writes no entry for the standard's plain classes, such as std::complex.
        if (!made.add_scanned && is_plain<T> && is_standard_name(made.id.name().c_str()))
            made.add_scanned = [](draft &) {};
        if constexpr (!needs_probe<T> && (is_scanned<T> || is_plain<T>))
            made.fill = made.add_scanned ? describe<T> : nullptr;
    }
    return made;
}

template <class... Parts>
static void list_parts([[maybe_unused]] std::vector<part> &parts, list<Parts...>)
{
    (parts.push_back(make_part<Parts>()), ...);
}

VTFIX_LAZY_ void compare(const identity &id, const layout &host, const layout &device)
{
    const auto refuse = [&](const std::string &what) {
        throw error(VTFIX_ERROR_DECLARATION,
                    "class " + id.name() + ": its layout differs between the sides: " + what +
                        "; look for a long double, an empty [[no_unique_address]] member, or a "
                        "member under #if __CUDA_ARCH__");
    };
    for (const auto number : {&layout::size, &layout::stride, &layout::alignment})
        if (host.*number != device.*number)
            refuse((number == &layout::alignment ? "its alignment is " : "its size is ") +
                   std::to_string(host.*number) + " on the host and " +
                   std::to_string(device.*number) + " on the device");
    if (host.member_offsets != device.member_offsets)
        refuse("its members lie at other offsets on the device");
}

} // namespace vtfix::detail

#endif
