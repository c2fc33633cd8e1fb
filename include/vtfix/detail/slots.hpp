// The slots of one member, as its type says.
#ifndef VTFIX_DETAIL_SLOTS_HPP
#define VTFIX_DETAIL_SLOTS_HPP

#include <vtfix/detail/catalog.hpp>
#include <vtfix/get.hpp>

namespace vtfix::detail
{

// Where a member lies, and who gets its slots.
struct place {
    catalog &types;
    std::vector<vtfix_slot> &slots;
    const char *name;
    std::size_t offset;
    std::size_t size;

    VTFIX_LAZY_ vtfix_slot &add(vtfix_slot_kind kind, const vtfix_type *type = nullptr) const
    {
        return slots.emplace_back(make_slot(name, kind, offset, size, type));
    }

    // For slots that take any bytes, even none.
    VTFIX_LAZY_ void cover(vtfix_slot_kind kind, unsigned flags = 0) const
    {
        if (size != 0)
            add(kind).flags = flags;
    }

    // Whether it has an embedded object, whose type says which of its bytes are in use.
    VTFIX_LAZY_ bool is_embedded() const
    {
        return std::any_of(slots.begin(), slots.end(), [this](const vtfix_slot &slot) {
            return slot.kind == VTFIX_SLOT_EMBEDDED && slot.offset == offset &&
                   std::strcmp(slot.name, name) == 0;
        });
    }

    place part(std::size_t start, std::size_t bytes) const
    {
        return {types, slots, name, offset + start, bytes};
    }
};

inline vtfix_length length_of(vtfix_length_kind kind, std::size_t value = 0, unsigned width = 0)
{
    return {kind, width, value, nullptr, {}, 0};
}

// Bytes that pass for an object, so that its accessors show which of them they read.
template <class T> class decoy : public room
{
public:
    // A value for pointers, which are never followed.
    static constexpr std::uintptr_t address = std::uintptr_t{1} << 40;

    decoy() : room(sizeof(T), alignof(T)) {}

    const T &operator*() const { return *reinterpret_cast<const T *>(hide(get())); }

    // The offset at which `value` makes the object pass `test`.
    template <class Value, class Test> std::size_t find(Value value, Test test) const
    {
        for (std::size_t at = 0; at + sizeof value <= sizeof(T); at += sizeof value) {
            Value before;
            std::memcpy(&before, get() + at, sizeof before);
            set(at, value);
            const bool passes = test(**this);
            set(at, before);
            if (passes)
                return at;
        }
        refuse();
    }

    // The offset of the pointer that `read` returns.
    template <class Read> std::size_t find_pointer(Read read) const
    {
        return find(address, [&](const T &object) {
            return reinterpret_cast<std::uintptr_t>(read(object)) == address;
        });
    }

    std::size_t find_data() const
    {
        return find_pointer([](const T &object) { return object.data(); });
    }

    std::size_t find_size() const
    {
        return find(std::size_t{3}, [](const T &object) { return object.size() == 3; });
    }

    // Where `part` lies in the object; past its end if it does not.
    std::size_t offset_of(const volatile void *part) const
    {
        return reinterpret_cast<std::uintptr_t>(part) - reinterpret_cast<std::uintptr_t>(get());
    }

    [[noreturn]] static void refuse()
    {
        throw error(VTFIX_ERROR_DECLARATION,
                    "this library lays out " + identity_of<T>().name() +
                        " in a way that vtfix does not know; use a vtfix:: wrapper or a pointer");
    }
};

// Stands for a T whose pointers and views are all borrowed, with these flags.
template <class T, unsigned flags> struct borrowing;

template <class T, unsigned flags>
void describe_borrowing(catalog &types, record &described, const char *);

template <class T, unsigned flags>
const vtfix_type *type_of(catalog &types, borrowing<T, flags> *tag)
{
    return &types
                .find_or_add(identity_of<decltype(tag)>(), size_of<T>, alignof(T),
                             describe_borrowing<T, flags>, identity_of<T>().name().c_str())
                .type;
}

template <class T> inline constexpr bool is_borrowing = false;
template <class T, unsigned flags> inline constexpr bool is_borrowing<borrowing<T, flags>> = true;

template <class Target> void add_pointer(const place &at, unsigned flags, vtfix_length length)
{
    using Element = element_of<Target>;
    const bool one = length.kind == VTFIX_LENGTH_ONE;
    const vtfix_type *type = nullptr;
    std::size_t element_size = 0;
    if constexpr (std::is_void_v<Target>) {
        element_size = 1;
    } else if constexpr (is_borrowing<Target>) {
        type = type_of(at.types, static_cast<Target *>(nullptr));
    } else if constexpr (std::is_arithmetic_v<Element> || std::is_enum_v<Element>) {
#ifdef __CUDACC__
        static_assert(!std::is_same_v<Element, long double>,
                      "vtfix: a GPU reads a long double as a double; make these doubles");
#endif
        element_size = sizeof(Target);
    } else if constexpr (std::is_pointer_v<Target> && !is_cuda_handle<Target> &&
                         std::is_class_v<std::remove_pointer_t<Target>>) {
        type = at.types.pointee<typename pointer_like<Target>::target>();
        flags |= VTFIX_POINTER_LIST;
    } else {
        type = one ? at.types.pointee<Target>() : at.types.exact<Target>();
    }
    vtfix_slot &slot = at.add(VTFIX_SLOT_POINTER, type);
    slot.flags = flags;
    slot.element_size = element_size;
    const bool counted = element_size != 0 || (flags & VTFIX_POINTER_LIST) != 0;
    slot.length = one && counted ? length_of(VTFIX_LENGTH_CONSTANT, 1) : length;
}

// Leaves to the host what only it needs of a pointer or a wrapper, and gives the address's place.
template <class Pointer> place add_host_parts(const place &at)
{
    if constexpr (is_bare_address<Pointer>) {
        return at;
    } else {
        std::size_t start = 0;
        if constexpr (pointer_like<Pointer>::is_standard) {
            start = decoy<Pointer>().find_pointer([](const Pointer &each) { return each.get(); });
            if (start != address_offset<Pointer>)
                decoy<Pointer>::refuse();
        }
        const std::size_t end = start + pointer_like<Pointer>::words * sizeof(void *);
        at.part(0, start).cover(VTFIX_SLOT_HOST_FIELD);
        at.part(end, data_size<Pointer>() - end).cover(VTFIX_SLOT_HOST_FIELD);
        return at.part(start, sizeof(void *));
    }
}

// A raw pointer, a fixed array of those, or one wrapper.
template <class Pointer, class Target = typename pointer_like<Pointer>::target>
void add_pointer_like(const place &at, vtfix_length length)
{
    add_pointer<Target>(add_host_parts<Pointer>(at), pointer_like<Pointer>::flags, length);
}

// A span with a fixed extent is just its pointer. In any other, a sample shows which word that is.
template <class View> std::size_t view_pointer_offset()
{
    static_assert(sizeof(View) <= 2 * sizeof(void *), "vtfix: this span's layout is unknown");
    if constexpr (sizeof(View) == sizeof(void *)) {
        return 0;
    } else {
        using Element = typename view_like<View>::target;
        const room element(sizeof(Element), alignof(Element));
        const View sample(reinterpret_cast<Element *>(element.get()), std::size_t{1});
        std::uintptr_t words[2] = {};
        std::memcpy(words, static_cast<const void *>(&sample), sizeof words);
        const bool is_second = words[0] == 1;
        if (words[is_second] != reinterpret_cast<std::uintptr_t>(element.get()) ||
            words[!is_second] != 1)
            decoy<View>::refuse();
        return is_second ? sizeof(void *) : 0;
    }
}

template <class View> void add_view(const place &at)
{
    const std::size_t pointer = view_pointer_offset<View>();
    const vtfix_length length =
        view_like<View>::extent != SIZE_MAX
            ? length_of(VTFIX_LENGTH_CONSTANT, view_like<View>::extent)
            : length_of(VTFIX_LENGTH_UNSIGNED, at.offset + sizeof(void *) - pointer,
                        sizeof(std::size_t));
    add_pointer<std::remove_cv_t<typename view_like<View>::target>>(
        at.part(pointer, sizeof(void *)), 0, length);
}

// Bytes that cross as they are. A download must not replace what a destructor will release.
template <class Member> void add_plain(const place &at)
{
    at.part(0, data_size<Member>())
        .cover(VTFIX_SLOT_PLAIN, std::is_floating_point_v<element_of<Member>> ? VTFIX_PLAIN_VALUES_
                                 : std::is_union_v<Member>                    ? VTFIX_PLAIN_UNION_
                                 : std::is_trivially_destructible_v<Member>   ? 0
                                                                            : VTFIX_POINTER_FIXED);
}

// Adds nothing for plain data.
template <class Member> void add_by_type([[maybe_unused]] const place &at)
{
    using Element = element_of<Member>;
    using Target = typename pointer_like<Element>::target;
    // One wrapper's slots go straight into its holder; a fixed array of them needs a type.
    constexpr bool is_object =
        is_wrapper<Element>
            ? !std::is_same_v<Element, Member>
            : !is_host_only<Element> && (std::is_class_v<Element> || std::is_union_v<Element>);
    if constexpr (is_object) {
        at.add(VTFIX_SLOT_EMBEDDED, at.types.exact<Element>());
    } else if constexpr (is_cuda_handle<Element>) {
        add_plain<Member>(at);
    } else if constexpr (shape_of<Element> == shape::iterator) {
        at.add(VTFIX_SLOT_POINTER).flags = VTFIX_POINTER_BORROWED;
    } else if constexpr (is_view<Element>) {
        add_view<Element>(at);
    } else if constexpr (pointer_like<Element>::words == 2) {
        add_pointer_like<Element>(at, length_of(VTFIX_LENGTH_END, at.offset + sizeof(void *)));
    } else if constexpr (std::is_function_v<Target>) {
        static_assert(is_bare_address<Element>);
        at.add(VTFIX_SLOT_FUNCTION);
    } else if constexpr (std::is_member_function_pointer_v<Element>) {
        static_assert(never<Member>, "vtfix: a pointer to a method cannot cross; make it a virtual "
                                     "method or a plain function, or declare it host_only(name)");
    } else if constexpr (pointer_like<Element>::needs_length && pointer_like<Element>::words) {
        static_assert(
            never<Member>,
            "vtfix: say how long this pointer's target is, with array(name, count), "
            "exactly(name, 1), string(name), rows(name, n, m) or as(name, Type); or that "
            "it is borrowed, host_only or plain. In a container or a pair, a pointer takes no "
            "length: hold a span, a string_view or a declared struct instead");
    } else if constexpr (pointer_like<Element>::words == 1) {
        add_pointer_like<Element>(at, length_of(VTFIX_LENGTH_ONE));
    } else if constexpr (is_host_only<Element>) {
        at.part(0, data_size<Member>()).cover(VTFIX_SLOT_HOST_FIELD);
    }
}

template <class T> constexpr bool can_borrow();

template <class... Parts> constexpr bool any_can_borrow(list<Parts...>)
{
    return (can_borrow<stored<Parts>>() || ...);
}

// Whether T is a data pointer or a view, or a container of those.
template <class T> constexpr bool can_borrow()
{
    using Element = element_of<T>;
    if constexpr (is_composite<Element>)
        return any_can_borrow(typename instance<Element>::arguments());
    else if constexpr (shape_of<Element> == shape::vector || pointer_like<T>::words == 2)
        return can_borrow<typename Element::value_type>();
    else
        return is_view<T> || (is_bare_address<Element> &&
                              !std::is_function_v<typename pointer_like<Element>::target>);
}

template <class Member, unsigned flags> void add_borrowed([[maybe_unused]] const place &at)
{
    using Element = element_of<Member>;
    if constexpr (!can_borrow<Member>())
        static_assert(never<Member>,
                      "vtfix: only a raw pointer or a span, a string_view, a reference or a "
                      "container of those can be borrowed or a link; write just its name");
    else if constexpr (is_view<Member>)
        at.part(view_pointer_offset<Member>(), sizeof(void *)).add(VTFIX_SLOT_POINTER).flags =
            flags;
    else if constexpr (is_bare_address<Element>)
        at.add(VTFIX_SLOT_POINTER).flags = flags | pointer_like<Element>::flags;
    else if constexpr (is_wrapper<Member>)
        add_pointer_like<Member, borrowing<typename Member::value_type, flags>>(
            at, length_of(VTFIX_LENGTH_END, at.offset + sizeof(void *)));
    else
        at.add(VTFIX_SLOT_EMBEDDED,
               type_of(at.types, static_cast<borrowing<Element, flags> *>(nullptr)));
}

// A part of a pair, a tuple, an optional or a variant. `flags` are 0 unless that is borrowed.
template <class Part, unsigned flags> void add_part(const place &at)
{
    if constexpr (flags != 0 && can_borrow<Part>())
        add_borrowed<Part, flags>(at);
    else
        add_by_type<Part>(at);
}

} // namespace vtfix::detail

#endif
