// The slots of the standard's containers. Their layouts are learned from their accessors.
#ifndef VTFIX_DETAIL_STANDARD_HPP
#define VTFIX_DETAIL_STANDARD_HPP

#include <vtfix/detail/alternative.hpp>

namespace vtfix::detail
{

template <class Vector, unsigned flags> void add_vector(const place &at)
{
    using Element = typename Vector::value_type;
    if constexpr (std::is_same_v<Element, bool>) {
        static_assert(never<Vector>,
                      "vtfix: std::vector<bool> holds no array of bool; use std::vector<char>");
    } else if constexpr (!std::is_pointer_v<typename Vector::pointer>) {
        static_assert(never<Vector>, "vtfix: this vector's allocator gives no plain pointers; use "
                                     "another, or declare the member host_only(name)");
    } else {
        const decoy<Vector> fake;
        const std::size_t begin = fake.find_pointer([](const Vector &each) { return each.data(); });
        const std::size_t end = fake.find(
            size_of<Element>, [](const Vector &each) { return !each.data() && each.size() == 1; });
        const std::size_t limit = fake.find(size_of<Element>, [](const Vector &each) {
            return !each.data() && each.capacity() == 1;
        });
        if (end != begin + sizeof(void *) || limit != end + sizeof(void *))
            fake.refuse();
        const std::size_t rest = limit + sizeof(void *);
        add_pointer<std::conditional_t<flags != 0, borrowing<Element, flags>, Element>>(
            at.part(begin, sizeof(void *)), VTFIX_POINTER_UNIQUE, length_of(VTFIX_LENGTH_END, end));
        // Spare room stays on the host, so on the device the capacity is the size.
        at.part(limit, sizeof(void *)).add(VTFIX_SLOT_HOST_FIELD).length =
            length_of(VTFIX_LENGTH_END, end);
        at.part(0, begin).cover(VTFIX_SLOT_HOST_FIELD);
        at.part(rest, data_size<Vector>() - rest).cover(VTFIX_SLOT_HOST_FIELD);
    }
}

// A short string lies in the object. libstdc++'s then points to itself; libc++'s has no pointer,
// and one byte holds its size, or says that it is long.
template <class String> class string_layout
{
public:
    static const string_layout &get()
    {
        static const string_layout learned;
        return learned;
    }

    static void describe(const void *object, vtfix_description *description)
    {
        get().yield(*static_cast<const String *>(object), description);
    }

private:
    using Char = typename String::value_type;

    string_layout()
    {
        const decoy<String> fake;
        always_points_ = !(*fake).data();
        size_ = fake.find(char{2}, [](const String &each) { return each.size() != 0; });
        if (!always_points_)
            fake.set(size_, static_cast<unsigned char>(0x81));
        pointer_ = fake.find_pointer([](const String &each) { return each.data(); });
    }

    void yield(const String &text, vtfix_description *description) const
    {
        const bool is_inside = reinterpret_cast<std::uintptr_t>(text.data()) -
                                   reinterpret_cast<std::uintptr_t>(&text) <
                               sizeof text;
        const bool is_long =
            always_points_ ? (text.size() + 1) * sizeof(Char) > sizeof text - 2 * sizeof(void *)
                           : !is_inside;
        // The device may change the letters, but neither the size nor the capacity.
        vtfix_slot slot =
            make_slot("", VTFIX_SLOT_PLAIN, size_, always_points_ ? sizeof(void *) : 1);
        slot.flags = VTFIX_POINTER_FIXED;
        vtfix_describe_slot(description, &slot, 1);
        slot.size = sizeof(void *);
        for (slot.offset = 0; is_long && slot.offset < sizeof text; slot.offset += slot.size)
            if (slot.offset != pointer_)
                vtfix_describe_slot(description, &slot, 1);

        slot = make_slot("", VTFIX_SLOT_POINTER, pointer_, sizeof(void *));
        slot.flags = is_inside ? VTFIX_POINTER_FIXED : VTFIX_POINTER_UNIQUE;
        slot.element_size = sizeof(Char);
        slot.length = length_of(VTFIX_LENGTH_CONSTANT, text.size() + 1);
        vtfix_describe_slot(description, &slot, always_points_ || is_long);
    }

    bool always_points_;
    std::size_t size_;
    std::size_t pointer_;
};

template <class String> void add_string(const place &at)
{
    static_assert(sizeof(String) >= 3 * sizeof(void *) &&
                      std::is_empty_v<typename String::allocator_type>,
                  "vtfix: a string of the old ABI, or with an allocator that has state, cannot "
                  "cross; use a std::vector<char>, or declare it host_only(name)");
    string_layout<String>::get();
    at.cover(VTFIX_SLOT_PLAIN, VTFIX_PLAIN_VALUES_);
    at.part(0, 0).add(VTFIX_SLOT_CALLBACK).describe = string_layout<String>::describe;
}

// So that get<0>(x) and get_if<0>(x) parse before C++20, and are found beside x's type.
template <std::size_t> void get();
template <std::size_t> void get_if();

inline constexpr const char *part_names[] = {"first",  "second", "get<0>", "get<1>", "get<2>",
                                             "get<3>", "get<4>", "get<5>", "get<6>", "get<7>"};

constexpr const char *part_name(std::size_t index)
{
    return index < sizeof part_names / sizeof *part_names ? part_names[index] : "get<>";
}

template <class Tuple, unsigned flags, std::size_t index, class Declared>
void add_element(const place &at)
{
    const decoy<Tuple> fake;
    fake.point_to_itself();
    const std::size_t offset =
        fake.offset_of(reinterpret_cast<const volatile void *>(std::addressof(get<index>(*fake))));
    if (offset >= sizeof(Tuple))
        fake.refuse();
    const char *const name = part_name(shape_of<Tuple> == shape::pair ? index : index + 2);
    add_part<stored<Declared>, flags>(
        {at.types, at.slots, name, offset, size_of<stored<Declared>>});
}

template <class Tuple, unsigned flags, class... Elements, std::size_t... index>
void add_elements([[maybe_unused]] const place &at, list<Elements...>,
                  std::index_sequence<index...>)
{
    (add_element<Tuple, flags, index, Elements>(at), ...);
}

// The tag is one byte, or the low byte of a wider one.
template <class Holder, unsigned flags, class Value>
void add_held(alternatives &all, const place &at, std::size_t tag, std::int64_t value,
              const char *name, std::size_t offset)
{
    if (offset >= sizeof(Holder))
        decoy<Holder>::refuse();
    const place inner = {at.types, at.slots, name, offset, size_of<Value>};
    const alternative &added =
        add_alternative<Value>(all, inner, make_slot(name, VTFIX_SLOT_PLAIN, tag, 1), value,
                               add_part<std::remove_cv_t<Value>, flags>);
    const auto is_work = [](const vtfix_slot &slot) {
        return slot.kind != VTFIX_SLOT_PLAIN || (slot.flags & VTFIX_POINTER_FIXED) != 0;
    };
    if (added.tag.flags == 0 && !any_slot(added.slots.data(), added.slots.size(), is_work))
        all.pop_back();
}

template <class Optional, unsigned flags> alternatives optional_alternatives(const place &at)
{
    const decoy<Optional> fake;
    const std::size_t flag = fake.find(char{1}, [](const Optional &each) { return bool(each); });
    fake.set(flag, char{1});
    alternatives all;
    add_held<Optional, flags, typename Optional::value_type>(
        all, at, flag, 1, "value()", fake.offset_of(std::addressof(**fake)));
    return all;
}

template <class Variant, unsigned flags, class... Values, std::size_t... index>
alternatives variant_alternatives(const place &at, list<Values...>, std::index_sequence<index...>)
{
    static_assert(sizeof...(Values) < 127, "vtfix: this variant has too many alternatives");
    const decoy<Variant> fake;
    const std::size_t tag =
        fake.find(char{1}, [](const Variant &each) { return each.index() != 0; });
    const auto offset = [&](auto chosen) {
        fake.set(tag, static_cast<char>(chosen()));
        return fake.offset_of(get_if<decltype(chosen)::value>(std::addressof(*fake)));
    };
    alternatives all;
    (add_held<Variant, flags, Values>(all, at, tag, index, part_name(index + 2),
                                      offset(std::integral_constant<std::size_t, index>())),
     ...);
    return all;
}

template <class T, unsigned flags, class... Arguments>
void add_standard(catalog &types, record &described, list<Arguments...> arguments)
{
    const place at = {types, described.slots, "", 0, size_of<T>};
    [[maybe_unused]] const std::index_sequence_for<Arguments...> indices;
    if constexpr (shape_of<T> == shape::vector)
        add_vector<T, flags>(at);
    else if constexpr (shape_of<T> == shape::string)
        add_string<T>(at);
    else if constexpr (shape_of<T> == shape::optional)
        add_alternatives<T>(described, optional_alternatives<T, flags>(at));
    else if constexpr (shape_of<T> == shape::variant)
        add_alternatives<T>(described, variant_alternatives<T, flags>(at, arguments, indices));
    else
        add_elements<T, flags>(at, arguments, indices);
}

template <class T, unsigned flags> void describe_borrowing(catalog &types, record &described)
{
    if constexpr (is_composite<T> || shape_of<T> == shape::vector)
        add_standard<T, flags>(types, described, typename instance<T>::arguments());
    else
        add_borrowed<T, flags>({types, described.slots, "", 0, size_of<T>});
}

} // namespace vtfix::detail

#endif
