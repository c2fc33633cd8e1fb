// Where the members of a declaration lie in an object, and the lengths that it names.
#ifndef VTFIX_DETAIL_LENGTH_HPP
#define VTFIX_DETAIL_LENGTH_HPP

#include <vtfix/detail/callback.hpp>
#include <vtfix/detail/slots.hpp>

namespace vtfix::detail
{

template <class Helper, class Owner, class = void> inline constexpr bool can_reach = false;
template <class Helper, class Owner>
inline constexpr bool can_reach<
    Helper, Owner, std::void_t<decltype(Helper::vtfix_address_(std::declval<const Owner &>()))>> =
    true;

template <class Pointer> struct method_owner {
    using type = void;
};
template <class Method, class Owner> struct method_owner<Method Owner::*> {
    using type = Owner;
};

// The members of the `Class` in a T. Only a C cast reaches a private base.
template <class T, class Class> struct within {
    template <class Owner> static const Owner *owner(const void *object)
    {
        return (const Owner *)(const Class *)static_cast<const T *>(object);
    }

    static std::size_t distance(const char *object, const volatile void *part)
    {
        return static_cast<std::size_t>(static_cast<const volatile char *>(part) - object);
    }

    template <auto pointer> static std::size_t offset(const char *object, member<pointer>)
    {
        using Owner = typename member<pointer>::owner;
        if constexpr (std::is_void_v<Owner>)
            return 0;
        else
            return distance(object, std::addressof(owner<Owner>(object)->*pointer));
    }

    template <class Owner, class Type, std::size_t at>
    static std::size_t offset(const char *object, member_at<Owner, Type, at>)
    {
        return distance(object, owner<Owner>(object)) + at;
    }

    template <class Type, class Helper>
    static std::size_t offset([[maybe_unused]] const char *object,
                              reference_member<Class, Type, Helper>)
    {
        static_assert(can_reach<Helper, Class>,
                      "vtfix: C++ gives no way to name a private reference; add the line "
                      "VTFIX_FRIEND; to its class, or leave it to vtfix-scan");
        if constexpr (can_reach<Helper, Class>)
            return Helper::vtfix_address_(*owner<Class>(object)) -
                   reinterpret_cast<std::size_t>(object);
        else
            return 0;
    }

    template <auto value> static auto read(const void *, constant<value>) { return value; }

    template <auto pointer> static auto read(const void *object, member<pointer>)
    {
        return owner<typename member<pointer>::owner>(object)->*pointer;
    }

    template <auto pointer> static auto read([[maybe_unused]] const void *object, asked<pointer>)
    {
        using Pointer = decltype(pointer);
        using Owner = typename method_owner<Pointer>::type;
        if constexpr (std::is_invocable_v<Pointer, const Owner *>)
            return (owner<Owner>(object)->*pointer)();
        else if constexpr (std::is_invocable_v<Pointer>)
            return pointer();
        else if constexpr (std::is_void_v<Owner> &&
                           !std::is_function_v<std::remove_pointer_t<Pointer>>)
            return *pointer;
        else
            return list<>();
    }

    template <class Helper> static auto read(const void *object, expression<Helper>)
    {
        return Helper::vtfix_count_(*owner<Class>(object));
    }

    // A method may give a floating-point number, an enum or a class, but a member is an integer.
    template <class Count> static constexpr bool is_count(Count)
    {
        using Value = decltype(read(nullptr, Count()));
        return std::is_enum_v<Value> || std::is_constructible_v<std::int64_t, Value>;
    }

    template <auto pointer> static constexpr bool is_count(member<pointer>)
    {
        return std::is_integral_v<typename member<pointer>::type>;
    }

    template <class... Counts> static std::int64_t multiply(const void *object) noexcept
    {
        try {
            std::int64_t product = 1;
            for (const auto count : {static_cast<std::int64_t>(read(object, Counts()))...}) {
                if (count < 0)
                    return count;
                if (__builtin_mul_overflow(product, count, &product))
                    product = INT64_MAX;
            }
            return product;
        } catch (...) {
            keep_exception();
            return -1;
        }
    }

    template <class Tag, std::int64_t value> static std::int64_t holds(const void *object) noexcept
    {
        try {
            return static_cast<std::int64_t>(read(object, Tag())) == value;
        } catch (...) {
            keep_exception();
            return -1;
        }
    }

    template <class... Counts> static constexpr bool check_counts()
    {
        static_assert((is_count(Counts()) && ...),
                      "vtfix: the length of an array is an integer, an end pointer or a const "
                      "method; for any other, write computed(name, self.width * self.height)");
        return (is_count(Counts()) && ...);
    }

    static vtfix_length length(const char *, list<>) { return length_of(VTFIX_LENGTH_ONE); }

    template <auto value> static vtfix_length length(const char *, list<constant<value>>)
    {
        static_assert(value > 0, "vtfix: a constant length must be positive");
        return length_of(VTFIX_LENGTH_CONSTANT, value);
    }

    template <auto pointer> static vtfix_length length(const char *object, list<member<pointer>>)
    {
        using Count = typename member<pointer>::type;
        const std::size_t at = offset(object, member<pointer>());
        if constexpr (std::is_pointer_v<Count>)
            return length_of(VTFIX_LENGTH_END, at);
        else if constexpr (check_counts<member<pointer>>())
            return length_of(std::is_signed_v<Count> ? VTFIX_LENGTH_SIGNED : VTFIX_LENGTH_UNSIGNED,
                             at, sizeof(Count));
        else
            return {};
    }

    // Of the kind VTFIX_LENGTH_COMPUTED where only code can tell.
    template <class Count> static vtfix_factor factor(const char *, Count)
    {
        return {VTFIX_LENGTH_COMPUTED, 0, 0};
    }

    template <auto value> static vtfix_factor factor(const char *, constant<value>)
    {
        const auto count = static_cast<std::size_t>(value);
        return {count <= UINT32_MAX ? VTFIX_LENGTH_CONSTANT : VTFIX_LENGTH_COMPUTED, 0, count};
    }

    template <auto pointer> static vtfix_factor factor(const char *object, member<pointer>)
    {
        const vtfix_length alone = length(object, list<member<pointer>>());
        return {alone.kind, alone.width, alone.value};
    }

    template <class... Counts>
    static vtfix_length length([[maybe_unused]] const char *object, list<Counts...>)
    {
        if constexpr (check_counts<Counts...>()) {
            const vtfix_factor each[] = {factor(object, Counts())..., {}, {}};
            for (const vtfix_factor &one : each)
                if (one.kind == VTFIX_LENGTH_COMPUTED)
                    return {VTFIX_LENGTH_COMPUTED, 0, 0, multiply<Counts...>, {}, 0};
            return {each->kind, each->width, each->value, nullptr, {each[1], each[2]}, 0};
        } else {
            return {};
        }
    }
};

template <class Count> inline constexpr bool is_count_list = false;
template <auto pointer>
inline constexpr bool is_count_list<member<pointer>> =
    std::is_pointer_v<typename member<pointer>::type>
        &&std::is_integral_v<std::remove_pointer_t<typename member<pointer>::type>>;

// Where in `rows` the pointer `sought` is, or `count`. A download shows copies of the rows in turn,
// so the next is tried first. If a kernel has swapped them, they are looked up in order of address.
VTFIX_LAZY_ std::size_t find_row(const void *rows, std::size_t count, const void *sought)
{
    using entry = std::pair<std::uintptr_t, std::size_t>;
    static thread_local std::vector<entry> sorted;
    static thread_local std::size_t last = 0;
    const auto row_at = [rows](std::size_t index) {
        std::uintptr_t row = 0;
        std::memcpy(&row, static_cast<const char *>(rows) + index * sizeof row, sizeof row);
        return row;
    };
    const auto wanted = reinterpret_cast<std::uintptr_t>(sought);
    const auto take = [&](std::size_t index) {
        return (last = index) < count && row_at(index) == wanted;
    };
    const auto look_up = [&] {
        const auto found = std::lower_bound(sorted.begin(), sorted.end(), entry(wanted, 0));
        return found != sorted.end() && take(found->second);
    };
    if (take(last + 1) || take(0) || look_up())
        return last;
    sorted = std::vector<entry>(count);
    for (std::size_t index = 0; index < count; index++)
        sorted[index] = {row_at(index), index};
    std::sort(sorted.begin(), sorted.end());
    return look_up() ? last : count;
}

// A row of rows(name, n, m) is an object of one pointer, whose length its parent knows.
template <class In, class Where, class Rows, class Columns> struct row {
    static constexpr bool check()
    {
        if constexpr (is_count_list<Columns>) {
            constexpr bool is_raw = is_member<Where> && std::is_pointer_v<typename Where::type>;
            static_assert(is_raw, "vtfix: rows of different lengths take a raw pointer, outside "
                                  "when(); or use a std::vector of vectors");
            return is_raw && In::template check_counts<Rows>();
        } else {
            return In::template check_counts<Columns>();
        }
    }

    static std::int64_t count([[maybe_unused]] const void *object) noexcept
    {
        const void *const parent = vtfix_describe_parent();
        if constexpr (is_count_list<Columns>)
            return parent ? count_ragged(object, parent) : -1;
        else
            return parent ? In::template multiply<Columns>(parent) : -1;
    }

    static std::int64_t count_ragged(const void *object, const void *parent) noexcept
    {
        const auto *const rows = In::read(parent, Where());
        const auto *const lengths = In::read(parent, Columns());
        const std::int64_t signed_count = In::template multiply<Rows>(parent);
        const auto count =
            static_cast<std::size_t>(rows && lengths ? std::max<std::int64_t>(signed_count, 0) : 0);
        std::size_t index =
            (reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(rows)) /
            size_of<decltype(*rows)>;
        const void *pointer = nullptr;
        std::memcpy(&pointer, object, sizeof pointer);
        try {
            if (index >= count && pointer)
                index = find_row(rows, count, pointer);
        } catch (...) {
            keep_exception();
        }
        return index < count ? static_cast<std::int64_t>(lengths[index]) : pointer ? -1 : 0;
    }
};

} // namespace vtfix::detail

#endif
