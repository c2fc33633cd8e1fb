// Turns members, as VTFIX_MEMBERS names them, into slots.
#ifndef VTFIX_DETAIL_DESCRIBE_HPP
#define VTFIX_DETAIL_DESCRIBE_HPP

#include <vtfix/detail/catalog.hpp>

namespace vtfix::detail
{

// Where a member lies, and which record gets its slots.
struct place {
    catalog &types;
    record &described;
    const char *name;
    std::size_t offset;
    std::size_t size;

    vtfix_slot &add(vtfix_slot_kind kind, const vtfix_type *type = nullptr) const
    {
        return described.slots.emplace_back(make_slot(name, kind, offset, size, type));
    }

    void check_unnamed() const
    {
        for (const vtfix_slot &slot : described.slots)
            if (slot.kind != VTFIX_SLOT_DISPATCH && slot.offset - offset < size &&
                std::strcmp(slot.name, name) == 0)
                throw error(VTFIX_ERROR_DECLARATION,
                            "class " + described.name + ": member " + name +
                                " is declared twice; a subclass inherits its bases' VTFIX_MEMBERS");
    }

    place part(std::size_t start, std::size_t bytes) const
    {
        return {types, described, name, offset + start, bytes};
    }
};

inline vtfix_length length_of(vtfix_length_kind kind, std::size_t value = 0, unsigned width = 0)
{
    return {kind, width, value, nullptr};
}

template <class Target> void add_pointer(const place &at, unsigned flags, vtfix_length length)
{
    using Element = element_of<Target>;
    const bool one = length.kind == VTFIX_LENGTH_ONE;
    const vtfix_type *type = nullptr;
    std::size_t element_size = 0;
    if constexpr (std::is_void_v<Target>) {
        element_size = 1;
    } else if constexpr (std::is_arithmetic_v<Element> || std::is_enum_v<Element>) {
        element_size = sizeof(Target);
    } else if constexpr (std::is_pointer_v<Target> &&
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

// A raw pointer, a fixed array of those, or one wrapper.
template <class Pointer> void add_pointer_like(const place &at, vtfix_length length)
{
    using layout = pointer_like<Pointer>;
    using Target = std::remove_cv_t<
        std::conditional_t<std::is_pointer_v<Pointer> || layout::words == 2,
                           typename layout::target, std::remove_extent_t<typename layout::target>>>;
    if constexpr (std::is_pointer_v<Pointer>) {
        add_pointer<Target>(at, 0, length);
    } else {
        constexpr std::size_t device_bytes = layout::words * sizeof(void *);
        add_pointer<Target>(at.part(0, sizeof(void *)), layout::flags, length);
        at.part(device_bytes, sizeof(Pointer) - device_bytes).add(VTFIX_SLOT_HOST_FIELD);
    }
}

// A span with a fixed extent is just its pointer. In any other, a sample shows which word that is.
template <class Span> std::size_t span_pointer_offset()
{
    static_assert(sizeof(Span) <= 2 * sizeof(void *), "vtfix: this span's layout is unknown");
    if constexpr (sizeof(Span) == sizeof(void *)) {
        return 0;
    } else {
        using Element = typename Span::element_type;
        const room element(sizeof(Element), alignof(Element));
        const Span sample(reinterpret_cast<Element *>(element.get()), std::size_t{1});
        std::size_t first_word = 0;
        std::memcpy(&first_word, static_cast<const void *>(&sample), sizeof first_word);
        return first_word == 1 ? sizeof(void *) : 0;
    }
}

template <class Span> void add_span(const place &at)
{
    const std::size_t pointer = span_pointer_offset<Span>();
    const vtfix_length length =
        Span::extent != SIZE_MAX
            ? length_of(VTFIX_LENGTH_CONSTANT, Span::extent)
            : length_of(VTFIX_LENGTH_UNSIGNED, at.offset + sizeof(void *) - pointer,
                        sizeof(std::size_t));
    add_pointer<std::remove_cv_t<typename Span::element_type>>(at.part(pointer, sizeof(void *)), 0,
                                                               length);
}

template <class T>
inline constexpr bool is_wrapper = is_span<T> || (pointer_like<T>::words && !std::is_pointer_v<T>);

template <class Member> void add_by_type(const place &at)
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
    } else if constexpr (is_span<Element>) {
        add_span<Element>(at);
    } else if constexpr (pointer_like<Element>::words == 2) {
        add_pointer_like<Element>(at, length_of(VTFIX_LENGTH_END, at.offset + sizeof(void *)));
    } else if constexpr (std::is_function_v<Target> || std::is_member_function_pointer_v<Element>) {
        static_assert(never<Member>, "vtfix: a function pointer cannot cross in a C++ class; make "
                                     "it a virtual method, or declare it host_only(name)");
    } else if constexpr (pointer_like<Element>::words == 1) {
        constexpr bool is_one = std::is_pointer_v<Element>
                                    ? std::is_class_v<Target> || std::is_union_v<Target>
                                    : !std::is_array_v<Target> && !std::is_void_v<Target>;
        static_assert(is_one, "vtfix: say how long this pointer's target is, with array(name, "
                              "count), exactly(name, 1) or string(name); or that it is borrowed, "
                              "host_only or plain");
        add_pointer_like<Element>(at, length_of(VTFIX_LENGTH_ONE));
    } else {
        at.add(is_host_only<Element> ? VTFIX_SLOT_HOST_FIELD : VTFIX_SLOT_PLAIN);
    }
}

template <class Member> void add_borrowed(const place &at, unsigned flags)
{
    if constexpr (is_span<Member>) {
        at.part(span_pointer_offset<Member>(), sizeof(void *)).add(VTFIX_SLOT_POINTER).flags =
            flags;
    } else {
        static_assert(std::is_pointer_v<element_of<Member>>,
                      "vtfix: only a raw pointer or a span can be borrowed or a link");
        at.add(VTFIX_SLOT_POINTER).flags = flags;
    }
}

template <class Member> constexpr bool check_not_standard()
{
    static_assert(!is_standard_pointer<Member>,
                  "vtfix: device code cannot use a std:: smart pointer; make it a "
                  "vtfix::shared_ptr or vtfix::unique_ptr, or declare it host_only(name)");
    static_assert(!is_container<Member> || is_wrapper<Member>,
                  "vtfix: device code cannot use a std:: container or string; make it a "
                  "vtfix::vector, or declare it host_only(name)");
    return !is_standard_pointer<Member> && (!is_container<Member> || is_wrapper<Member>);
}

template <class Member> void add_array(const place &at, vtfix_length length)
{
    if constexpr (check_not_standard<Member>()) {
        using Pointer =
            std::conditional_t<std::is_pointer_v<element_of<Member>>, element_of<Member>, Member>;
        static_assert(pointer_like<Pointer>::words == 1,
                      "vtfix: only a raw or smart pointer takes a length");
        add_pointer_like<Pointer>(at, length);
    }
}

// The members that `Class` declares, as they lie in a T.
template <class T, class Class> struct declaration {
    template <auto member> static auto *owner(const void *object)
    {
        // Only a C cast reaches a private base.
        return (const owner_of<member> *)(const Class *)static_cast<const T *>(object);
    }

    template <auto member> static std::size_t offset(const char *object)
    {
        const volatile void *const address = std::addressof(owner<member>(object)->*member);
        return static_cast<std::size_t>(static_cast<const volatile char *>(address) - object);
    }

    template <auto method> static std::int64_t compute(const void *object) noexcept
    {
        return static_cast<std::int64_t>((owner<method>(object)->*method)());
    }

    template <auto sibling> static vtfix_length sibling_length([[maybe_unused]] const char *object)
    {
        if constexpr (std::is_member_function_pointer_v<decltype(sibling)>) {
            return {VTFIX_LENGTH_COMPUTED, 0, 0, compute<sibling>};
        } else if constexpr (std::is_pointer_v<type_of<sibling>>) {
            return length_of(VTFIX_LENGTH_END, offset<sibling>(object));
        } else {
            using Count = type_of<sibling>;
            static_assert(std::is_integral_v<Count>, "vtfix: the length of an array is an "
                                                     "integer, an end pointer or a const method");
            return length_of(std::is_signed_v<Count> ? VTFIX_LENGTH_SIGNED : VTFIX_LENGTH_UNSIGNED,
                             offset<sibling>(object), sizeof(Count));
        }
    }

    template <kind how, auto member, auto length>
    static void add(catalog &types, record &described, const char *object, const char *name,
                    field<how, member, length>)
    {
        using Member = type_of<member>;
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the member may be a pointer
        const place at = {types, described, name, offset<member>(object), sizeof(Member)};
        at.check_unnamed();
        if constexpr (how == kind::by_type) {
            add_by_type<Member>(at);
        } else if constexpr (how == kind::array) {
            add_array<Member>(at, sibling_length<length>(object));
        } else if constexpr (how == kind::exactly) {
            static_assert(length > 0, "vtfix: exactly(name, count) needs a positive count");
            add_array<Member>(at, length_of(VTFIX_LENGTH_CONSTANT, length));
        } else if constexpr (how == kind::string) {
            using Char = typename pointer_like<element_of<Member>>::target;
            static_assert(!check_not_standard<Member>() || std::is_same_v<Char, char>,
                          "vtfix: string(name) takes a pointer to char");
            add_array<Member>(at, length_of(VTFIX_LENGTH_STRING));
        } else if constexpr (how == kind::borrowed) {
            add_borrowed<Member>(at, VTFIX_POINTER_BORROWED);
        } else if constexpr (how == kind::link) {
            add_borrowed<Member>(at, VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE);
        } else {
            at.add(how == kind::plain ? VTFIX_SLOT_PLAIN : VTFIX_SLOT_HOST_FIELD);
        }
    }

    template <class... Fields>
    static void add_all([[maybe_unused]] catalog &types, [[maybe_unused]] record &described,
                        [[maybe_unused]] const char *object, list<Fields...>)
    {
        static_assert(sizeof...(Fields) == 0 || has_one_base<T, Class>,
                      "vtfix: this class holds a base with declared members twice, so their names "
                      "are ambiguous; make that base virtual");
        [[maybe_unused]] const char *const *name = vtfix_members_<Class>::names_;
        if constexpr (has_one_base<T, Class>)
            (add(types, described, object, *++name, Fields()), ...);
    }
};

template <class T, class... Declared>
void add_declared([[maybe_unused]] catalog &types, record &described,
                  [[maybe_unused]] const char *object, list<Declared...>)
{
    if constexpr (sizeof...(Declared) == 0 && !needs_probe<T>) {
        if constexpr (check_not_standard<T>())
            static_assert(std::is_trivially_destructible_v<T> && is_free_of_vptrs<T>,
                          "vtfix: this class owns something or has a polymorphic member; name its "
                          "members in VTFIX_MEMBERS, or declare it host_only(name) in its holder");
    }
    (declaration<T, Declared>::add_all(types, described, object, fields_of<Declared>()), ...);
    if (!std::is_trivially_destructible_v<T>)
        described.type.flags |= is_declared<T> ? VTFIX_TYPE_GUARDED : VTFIX_TYPE_NO_DOWNLOAD;
}

template <class T> void describe(catalog &types, record &described, [[maybe_unused]] char *object)
{
    if constexpr (std::is_class_v<T> && std::is_same_v<element_of<T>, T> && !is_wrapper<T> &&
                  !is_host_only<T>)
        add_declared<T>(types, described, object, declared_classes<T>());
    else if constexpr (!std::is_union_v<T>)
        add_by_type<T>({types, described, "", 0, sizeof(T)});
}

} // namespace vtfix::detail

#endif
