// The slots of libraries' containers. Their layouts are learned from their accessors.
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
        const std::size_t begin = fake.find_data();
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

template <class Matrix> void add_matrix(const place &at)
{
    const decoy<Matrix> fake;
    const auto side = [&](int fixed, auto read) -> vtfix_factor {
        if (fixed >= 0)
            return {VTFIX_LENGTH_CONSTANT, 0, static_cast<std::size_t>(fixed)};
        const decltype((*fake).rows()) three = 3;
        return {VTFIX_LENGTH_SIGNED, sizeof three,
                fake.find(three, [&](const Matrix &each) { return read(each) == three; })};
    };
    const vtfix_factor rows =
        side(Matrix::RowsAtCompileTime, [](const Matrix &each) { return each.rows(); });
    const vtfix_factor columns =
        side(Matrix::ColsAtCompileTime, [](const Matrix &each) { return each.cols(); });
    add_pointer<typename Matrix::value_type>(
        at.part(fake.find_data(), sizeof(void *)), VTFIX_POINTER_UNIQUE,
        {rows.kind, rows.width, rows.value, nullptr, {columns, {}}, 0});
}

// A link while its target lives, and then null.
template <class Weak> void add_weak(const place &at)
{
    using Shared = decltype(std::declval<Weak>().lock());
    const auto target = reinterpret_cast<typename Weak::element_type *>(decoy<Weak>::address);
    const Weak sample = Shared(Shared(), target);
    if (vtfix::get(sample) != target)
        decoy<Weak>::refuse();
    const vtfix_slot expired = make_condition([](const void *object) -> std::int64_t {
        return has_expired(*static_cast<const Weak *>(object));
    });
    const place address = at.part(0, sizeof(void *));
    at.slots.push_back(expired);
    address.cover(VTFIX_SLOT_HOST_FIELD);
    at.slots.emplace_back(expired).condition.is_negated = 1;
    address.cover(VTFIX_SLOT_POINTER,
                  VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE | VTFIX_POINTER_FIXED);
    at.part(sizeof(void *), sizeof(Weak) - sizeof(void *)).cover(VTFIX_SLOT_HOST_FIELD);
}

// The pointer to its letters and their zero.
template <class String> vtfix_slot string_pointer(const decoy<String> &fake, unsigned flags)
{
    vtfix_slot slot = make_slot("", VTFIX_SLOT_POINTER, fake.find_data(), sizeof(void *));
    slot.flags = VTFIX_POINTER_UNIQUE | flags;
    slot.element_size = sizeof(typename String::value_type);
    slot.length = length_of(VTFIX_LENGTH_UNSIGNED, fake.find_size(), sizeof(std::size_t));
    slot.length.bias = 1;
    return slot;
}

// libc++'s short string has no pointer. One byte holds its size, or a bit that says it is long.
template <class String> void add_tagged_string(const place &at, const decoy<String> &fake)
{
    constexpr std::size_t letter = sizeof(typename String::value_type);
    const std::size_t start = fake.offset_of((*fake).data());
    const std::size_t tag = fake.find(char{2}, [](const String &each) { return !each.empty(); });
    const unsigned char long_bit = tag == 0 ? 1 : 0x80;
    for (std::size_t size = 1; size <= (*fake).capacity(); size++) {
        at.slots.push_back(make_condition(tag, 1, tag == 0 ? 2 * size : size));
        at.part(start, size * letter).cover(VTFIX_SLOT_PLAIN, VTFIX_PLAIN_VALUES_);
    }
    fake.set(tag, long_bit);
    const vtfix_slot is_long = make_condition(tag, 1, long_bit, 0xffU ^ long_bit);
    at.slots.insert(at.slots.end(), {is_long, string_pointer(fake, 0), is_long});
    // A mirror's download changes neither the size nor the capacity, which shares the tag's word.
    at.part(tag - tag % sizeof(void *), sizeof(void *))
        .cover(VTFIX_SLOT_PLAIN, VTFIX_POINTER_FIXED | VTFIX_PLAIN_VALUES_);
    at.part(tag, 1).cover(VTFIX_SLOT_PLAIN, VTFIX_POINTER_FIXED | VTFIX_PLAIN_VALUES_);
}

template <class String> void add_string(const place &at)
{
    static_assert(sizeof(String) >= 3 * sizeof(void *) &&
                      std::is_empty_v<typename String::allocator_type>,
                  "vtfix: a string of the old ABI, or with an allocator that has state, cannot "
                  "cross; use a std::vector<char>, or declare it host_only(name)");
    const decoy<String> fake;
    if ((*fake).data())
        return add_tagged_string(at, fake);
    // libstdc++'s short string points to itself.
    const String sample;
    if (fake.find_data() != 0 || sizeof sample != 4 * sizeof(void *) ||
        static_cast<const void *>(sample.data()) != reinterpret_cast<void *const *>(&sample) + 2)
        fake.refuse();
    at.slots.push_back(string_pointer(fake, VTFIX_POINTER_SHORT_));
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
void add_element(const place &at, record &described)
{
    const decoy<Tuple> fake;
    fake.point_to_itself();
    const std::size_t offset =
        fake.offset_of(reinterpret_cast<const volatile void *>(std::addressof(get<index>(*fake))));
    if (offset >= sizeof(Tuple))
        fake.refuse();
    const char *const name = part_name(shape_of<Tuple> == shape::pair ? index : index + 2);
    const place inner = {at.types, at.slots, name, offset, size_of<stored<Declared>>};
    add_part<stored<Declared>, flags>(inner);
    if (!inner.is_embedded())
        described.add_values(offset, inner.size);
}

template <class Tuple, unsigned flags, class... Elements, std::size_t... index>
void add_elements([[maybe_unused]] const place &at, [[maybe_unused]] record &described,
                  list<Elements...>, std::index_sequence<index...>)
{
    (add_element<Tuple, flags, index, Elements>(at, described), ...);
}

// The tag is one byte, or the low byte of a wider one.
template <class Holder, unsigned flags, class Value>
void add_held(const place &at, std::size_t tag, std::uint64_t value, const char *name,
              std::size_t offset)
{
    if (offset >= sizeof(Holder))
        decoy<Holder>::refuse();
    std::vector<vtfix_slot> own;
    add_part<std::remove_cv_t<Value>, flags>({at.types, own, name, offset, size_of<Value>});
    add_alternative({at.types, at.slots, name, offset, size_of<Value>}, own,
                    make_condition(tag, 1, value), !std::is_trivially_destructible_v<Value>);
}

template <class Optional, unsigned flags> void add_optional(const place &at)
{
    const decoy<Optional> fake;
    const std::size_t flag = fake.find(char{1}, [](const Optional &each) { return bool(each); });
    fake.set(flag, char{1});
    add_held<Optional, flags, typename Optional::value_type>(
        at, flag, 1, "value()", fake.offset_of(std::addressof(**fake)));
}

template <class Variant, unsigned flags, class... Values, std::size_t... index>
void add_variant(const place &at, record &described, list<Values...>, std::index_sequence<index...>)
{
    static_assert(sizeof...(Values) < 127, "vtfix: this variant has too many alternatives");
    const decoy<Variant> fake;
    const std::size_t tag =
        fake.find(char{1}, [](const Variant &each) { return each.index() != 0; });
    for (std::size_t next = tag + 1; next < sizeof(Variant); fake.set(next++, char{0}))
        if (fake.set(next, char{1}); (*fake).index() != 0)
            described.add_values(next, 1);
    const auto offset = [&](auto chosen) {
        fake.set(tag, static_cast<char>(chosen()));
        return fake.offset_of(get_if<decltype(chosen)::value>(std::addressof(*fake)));
    };
    (add_held<Variant, flags, Values>(at, tag, index, part_name(index + 2),
                                      offset(std::integral_constant<std::size_t, index>())),
     ...);
}

template <class T, unsigned flags, class... Arguments>
void add_standard(catalog &types, record &described, list<Arguments...> arguments)
{
    const place at = {types, described.slots, "", 0, size_of<T>};
    [[maybe_unused]] const std::index_sequence_for<Arguments...> indices;
    described.knows_layout = true;
    if constexpr (shape_of<T> == shape::handle)
        add_plain<T>(at);
    else if constexpr (shape_of<T> == shape::weak_ptr)
        add_weak<T>(at);
    else if constexpr (shape_of<T> == shape::matrix)
        add_matrix<T>(at);
    else if constexpr (shape_of<T> == shape::vector)
        add_vector<T, flags>(at);
    else if constexpr (shape_of<T> == shape::string)
        add_string<T>(at);
    else if constexpr (shape_of<T> == shape::optional)
        add_optional<T, flags>(at);
    else if constexpr (shape_of<T> == shape::variant)
        add_variant<T, flags>(at, described, arguments, indices);
    else
        add_elements<T, flags>(at, described, arguments, indices);
}

template <class T, unsigned flags>
void describe_borrowing(catalog &types, record &described, const char *)
{
    if constexpr (is_composite<T> || shape_of<T> == shape::vector)
        add_standard<T, flags>(types, described, typename instance<T>::arguments());
    else
        add_borrowed<T, flags>({types, described.slots, "", 0, size_of<T>});
}

} // namespace vtfix::detail

#endif
