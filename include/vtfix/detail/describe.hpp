// Turns a class's members, as they are declared or scanned, into slots.
#ifndef VTFIX_DETAIL_DESCRIBE_HPP
#define VTFIX_DETAIL_DESCRIBE_HPP

#include <vtfix/detail/digest.hpp>
#include <vtfix/detail/standard.hpp>
#include <vtfix/detail/unscanned.hpp>

namespace vtfix::detail
{

// One description in the making. `object` holds the vptrs, by which virtual bases are found.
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
            add_pointer_like<Pointer, Whole>(
                at, in::length(making.described, making.object, list<Counts...>()));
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
            const auto fill = [](catalog &types, record &described) {
                add_array<Row>({types, described.slots, "", 0, size_of<Row>},
                               {VTFIX_LENGTH_COMPUTED, 0, 0, each_row::count, {}, 0});
            };
            const record &each = at.types.find_or_add(identity_of<each_row>(), size_of<Row>,
                                                      alignof(Row), fill, name.c_str());
            vtfix_slot &slot = add_host_parts<Pointer>(at).add(VTFIX_SLOT_POINTER, &each.type);
            slot.flags = pointer_like<Pointer>::flags;
            slot.length = in::length(making.described, making.object, list<Rows>());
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
        } else if constexpr (how == kind::array || how == kind::exactly) {
            add_array<Member>(at, in::length(making.described, making.object, Others()));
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
        return making.at(name, in::offset(making.described, making.object, Where()),
                         size_of<typename Where::type>);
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
        const place at =
            making.at(name + is_handle,
                      static_cast<std::size_t>(part - making.object) +
                          within<Class, Class>::offset(making.described, part, Where()),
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
        judge_unscanned<T>(making.types, making.described, making.object);
    add_untyped(making.described.slots, making.chosen);
    if constexpr (has_arrow<T> && !std::is_trivially_destructible_v<T>)
        protect_count(making.types, making.described.slots, std::is_copy_constructible_v<T>);
}

template <class T> void describe(catalog &types, record &described, [[maybe_unused]] char *object)
{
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
}

} // namespace vtfix::detail

#endif
