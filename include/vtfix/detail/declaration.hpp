// Turns what VTFIX_MEMBERS says into slots.
#ifndef VTFIX_DETAIL_DECLARATION_HPP
#define VTFIX_DETAIL_DECLARATION_HPP

#include <vtfix/detail/alternative.hpp>
#include <vtfix/detail/length.hpp>

namespace vtfix::detail
{

// One description in the making, from what a describer is given.
struct draft {
    catalog &types;
    record &described;
    const char *object;
    std::vector<alternative> chosen = {};

    place at(const char *name, std::size_t offset, std::size_t size) const
    {
        return {types, described.slots, name, offset, size};
    }

    bool has(const place &member) const
    {
        for (const vtfix_slot &slot : described.slots)
            if (slot.kind != VTFIX_SLOT_DISPATCH && slot.offset - member.offset < member.size &&
                std::strcmp(slot.name, member.name) == 0)
                return true;
        return false;
    }

    VTFIX_LAZY_ void add_values(const place &member) const
    {
        if (!member.is_embedded())
            described.add_values(member.offset, member.size);
    }

    // The scan's text has a digest of the members that C++ cannot name, such as bit-fields, and
    // then their values. `start` is where their class lies.
    VTFIX_LAZY_ void add_unnamed(const char *text, std::size_t start) const
    {
        const auto next = [&text] {
            char *end = nullptr;
            const std::size_t number = std::strtoull(text, &end, 10);
            text = end;
            return number;
        };
        described.layout.digest += next() * (2 * start + 1);
        while (*text)
            described.values.push_back(
                {start + next(), next(), next(), next(), static_cast<unsigned char>(next())});
    }
};

// The raw pointer or the wrapper that takes a length.
template <class Member>
using pointer_in =
    std::conditional_t<std::is_pointer_v<element_of<Member>>, element_of<Member>, Member>;

template <class Member> constexpr bool check_takes_length()
{
    constexpr bool takes_length =
        pointer_like<pointer_in<Member>>::words == 1 && shape_of<Member> != shape::iterator;
    static_assert(takes_length, "vtfix: only a raw or smart pointer takes a length; for a "
                                "container, write just its name");
    return takes_length;
}

template <class Member>
void add_array([[maybe_unused]] const place &at, [[maybe_unused]] vtfix_length length)
{
    if constexpr (check_takes_length<Member>())
        add_pointer_like<pointer_in<Member>>(at, length);
}

// Whether Base lies at one place in every T, and nothing in it tells what the whole object is.
template <class Base, class T, class = void> inline constexpr bool is_fixed_base = false;
template <class Base, class T>
inline constexpr bool is_fixed_base<Base, T, std::enable_if_t<std::is_base_of_v<Base, T>>> =
    std::is_convertible_v<T *, Base *> && !has_vptr<T>;

#define VTFIX_NOT_WHOLLY_PLAIN_                                                                    \
    "vtfix: plain(this) stands alone, and serves a class with no vptr; in another, write "         \
    "plain(name) for each member"

// The members that `Class` declares, as they lie in a T.
template <class T, class Class> struct declaration : within<T, Class> {
    using in = within<T, Class>;

    template <class Member, class Type, class... Counts>
    static void add_as(const draft &making, const place &at, list<Type, Counts...>)
    {
        using Pointer = pointer_in<Member>;
        using Target = typename pointer_like<Pointer>::target;
        using Whole = std::remove_cv_t<Type>;
        constexpr bool is_pointer = pointer_like<Pointer>::words == 1;
        if constexpr (is_pointer && std::is_void_v<Target>) {
            add_pointer_like<Pointer, Whole>(at, in::length(making.object, list<Counts...>()));
        } else if constexpr (is_pointer && sizeof...(Counts) == 0 && is_fixed_base<Target, Whole>) {
            const decoy<Whole> fake;
            add_pointer_like<Pointer, Whole>(at, length_of(VTFIX_LENGTH_ONE));
            at.slots.back().inset =
                fake.offset_of(static_cast<const Target *>(std::addressof(*fake)));
        } else {
            static_assert(never<Member>,
                          "vtfix: as(name, Type) takes a void * or a shared_ptr<void>, "
                          "or a pointer to a base of one Type that has no vptr");
        }
    }

    template <class Where, class Rows, class Columns>
    static void add_rows(const draft &making, const place &at, list<Rows, Columns>)
    {
        using Pointer = pointer_in<typename Where::type>;
        using Row = typename pointer_like<Pointer>::target;
        using each_row = row<in, Where, Rows, Columns>;
        constexpr bool has_rows =
            pointer_like<Pointer>::words == 1 && pointer_like<Row>::words == 1;
        static_assert(has_rows, "vtfix: rows(name, n, m) takes a pointer to pointers");
        if constexpr (has_rows && each_row::check()) {
            const std::string name = making.described.name + "::" + at.name + "[]";
            const auto fill = [](catalog &types, record &described, const char *) {
                add_array<Row>({types, described.slots, "", 0, size_of<Row>},
                               {VTFIX_LENGTH_COMPUTED, 0, 0, each_row::count, {}, 0});
            };
            const record &each = at.types.find_or_add(identity_of<each_row>(), size_of<Row>,
                                                      alignof(Row), fill, name.c_str());
            vtfix_slot &slot = add_host_parts<Pointer>(at).add(VTFIX_SLOT_POINTER, &each.type);
            slot.flags = pointer_like<Pointer>::flags;
            slot.length = in::length(making.object, list<Rows>());
        }
    }

    template <class Where, kind how, class Others>
    static void add_slots([[maybe_unused]] const draft &making, const place &at)
    {
        using Member = typename Where::type;
        if constexpr (how == kind::by_type) {
            add_by_type<Member>(at);
            if constexpr (std::is_scalar_v<element_of<Member>> &&
                          !std::is_pointer_v<element_of<Member>>)
                at.cover(VTFIX_SLOT_PLAIN, VTFIX_PLAIN_VALUES_);
        } else if constexpr (how == kind::array) {
            add_array<Member>(at, in::length(making.object, Others()));
        } else if constexpr (how == kind::rows) {
            add_rows<Where>(making, at, Others());
        } else if constexpr (how == kind::as) {
            add_as<Member>(making, at, Others());
        } else if constexpr (how == kind::string) {
            constexpr bool is_text =
                std::is_same_v<typename pointer_like<element_of<Member>>::target, char>;
            static_assert(is_text, "vtfix: string(name) takes a pointer to char; for a "
                                   "std::string, write just its name");
            if constexpr (is_text)
                add_array<Member>(at, length_of(VTFIX_LENGTH_STRING));
        } else if constexpr (how == kind::borrowed) {
            add_borrowed<Member, VTFIX_POINTER_BORROWED>(at);
        } else if constexpr (how == kind::link) {
            add_borrowed<Member, VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE>(at);
        } else if constexpr (how == kind::plain) {
            static_assert(!std::is_same_v<Where, whole<Class>> ||
                              (is_declared_plain<Class> && !has_vptr<Class>),
                          VTFIX_NOT_WHOLLY_PLAIN_);
            add_plain<Member>(at);
        } else {
            at.part(0, data_size<Member>()).cover(VTFIX_SLOT_HOST_FIELD);
        }
    }

    template <class Where> static place find(const draft &making, const char *name)
    {
        return making.at(name, in::offset(making.object, Where()), size_of<typename Where::type>);
    }

    template <class Where, kind how, class Others>
    static void add(draft &making, const char *name, field<Where, how, Others>)
    {
        const place at = find<Where>(making, name);
        if (making.has(at))
            throw error(VTFIX_ERROR_DECLARATION,
                        "class " + making.described.name + ": member " + name +
                            " is declared twice; a subclass inherits its bases' VTFIX_MEMBERS");
        add_slots<Where, how, Others>(making, at);
        making.add_values(at);
    }

    template <class Tag, std::int64_t value, class Where, kind how, class Others>
    static void add(draft &making, const char *name, field<tagged<Tag, value, Where>, how, Others>)
    {
        using Value = decltype(in::read(nullptr, Tag()));
        using Member = typename Where::type;
        constexpr bool is_tag = std::is_integral_v<Value> || std::is_enum_v<Value>;
        static_assert(is_tag, "vtfix: the tag in when(tag, value, member) is a data member or a "
                              "const method that gives an integer or an enum");
        if constexpr (is_tag) {
            const place at = find<Where>(making, name);
            vtfix_slot condition;
            if constexpr (is_member<Tag>)
                condition = make_condition(find<Tag>(making, name).offset, sizeof(Value),
                                           static_cast<std::uint64_t>(value));
            else
                condition = make_condition(in::template holds<Tag, value>);
            std::vector<vtfix_slot> own;
            add_slots<Where, how, Others>(making, {at.types, own, name, at.offset, at.size});
            making.chosen.push_back(
                {condition, at.offset, at.size, how == kind::as ? own.back() : vtfix_slot{}});
            add_alternative(at, own, condition,
                            !std::is_trivially_destructible_v<Member> ||
                                (!is_member<Tag> && how == kind::host_only));
        }
    }

    template <class... Fields> static void add_all([[maybe_unused]] draft &making, list<Fields...>)
    {
        static_assert(sizeof...(Fields) == 0 || has_one_base<T, Class>,
                      "vtfix: this class holds a base with declared members twice, so their names "
                      "are ambiguous; make that base virtual");
        [[maybe_unused]] const char *const *name = vtfix_members_<Class>::names_;
        if constexpr (has_one_base<T, Class>)
            (add(making, *++name, Fields()), ...);
    }

    // These wait for the scan's entry.
    template <class Fields> static void add_all(draft &, hiding<Fields>) {}

    // Other files cannot name a smart pointer's private address, so vtfix::get reads its first
    // word.
    static void add_hidden([[maybe_unused]] draft &making)
    {
        if constexpr (hides_members<Class>)
            add_all(making, fields_of<Class>());
        if constexpr (hides_members<Class> && is_smart<Class>) {
            using Where = address_member<Class, fields_of<Class>>;
            if constexpr (!std::is_void_v<Where>)
                if (find<Where>(making, "").offset == find<whole<Class>>(making, "").offset)
                    return;
            throw error(
                VTFIX_ERROR_DECLARATION,
                "class " + identity_of<Class>().name() +
                    " has an operator->, and vtfix::get could not find its target, whose address "
                    "is not its first member; declare each instance by itself, with VTFIX_MEMBERS");
        }
    }
};

} // namespace vtfix::detail

#endif
