// A pointer in a pair, an optional or a view means what it means in a struct.
#ifndef T_MEMBERS_HELD_HPP
#define T_MEMBERS_HELD_HPP

#include "members.hpp"

#include <optional>
#include <string_view>
#include <variant>

struct followed {
    std::pair<shape *, int> weighted;
    std::optional<shape *> maybe;
    std::string_view text;
    std::pair<int (*)(int), int> called;

    VTFIX_FN int value() const
    {
        return weighted.first->value() + (maybe ? (*maybe)->value() : 0) +
               (text.empty() ? 0 : text[0]);
    }
    VTFIX_FN int change(int) { return ++weighted.first->size; }
};
VTFIX_MEMBERS(followed, weighted, maybe, text, called);

struct left_alone {
    std::pair<shape *, int> weighted;

    VTFIX_FN int value() const { return weighted.first->value(); }
    VTFIX_FN int change(int) { return 0; }
};
VTFIX_MEMBERS(left_alone, plain(weighted));

struct lent {
    int numbers[4];
    std::pair<int *, int> counted;
    std::variant<char, int *> either;
    std::vector<const int *> cursors;

    VTFIX_FN int value() const { return *counted.first + **std::get_if<1>(&either) + *cursors[0]; }
    VTFIX_FN int change(int) { return ++*++counted.first; }
};
VTFIX_MEMBERS(lent, borrowed(counted), borrowed(either), link(cursors));

// Neither has a vptr, so only the declaration knows what `part` is a part of.
struct header {
    int tag;
};

struct prefix {
    long before;
};

struct record_with_header : prefix, header {
    int after;
};
VTFIX_MEMBERS(record_with_header);

struct by_base {
    header *part;

    VTFIX_FN int value() const
    {
        const auto *const whole = static_cast<const record_with_header *>(part);
        return static_cast<int>(whole->before) + whole->after;
    }
    VTFIX_FN int change(int) { return ++static_cast<record_with_header *>(part)->after; }
};
VTFIX_MEMBERS(by_base, as(part, record_with_header));

inline int not_listed(int number)
{
    return number;
}

inline void shared_memory_is_copied(const vtfix::registry &types)
{
    for (const vtfix_memory kind : {VTFIX_MEMORY_PINNED, VTFIX_MEMORY_MANAGED}) {
        const vtfix::buffer<square> room(types, 2, kind);
        const vtfix::buffer<char> letter(types, 1, kind);
        *letter.get() = 10;
        followed object = {
            {new (room.get()) square(2), 0}, new (room.get() + 1) square(3), {letter.get(), 1}, {}};
        test_crossing(types, object, [&] {
            ++*letter.get();
            room.get()[0].size++;
            room.get()[1].size++;
        });
    }
}

inline void device_memory_needs_plain(const vtfix::registry &types)
{
    square one(3);
    const vtfix::buffer<square> uploaded(types);
    types.upload(uploaded.get(), &one);
    followed object = {{uploaded.get(), 0}, {}, {}, {}};
    const auto make = [&] { vtfix::mirror<followed>(types, &object); };
    test_throws(make, VTFIX_ERROR_POINTER, "weighted.first|device pointer|plain", "in a pair");
    object = {{&one, 0}, uploaded.get(), {}, {}};
    test_throws(make, VTFIX_ERROR_POINTER, "maybe|device pointer|plain", "in an optional");
    object = {{&one, 0}, {}, {}, {not_listed, 0}};
    test_throws(make, VTFIX_ERROR_OBJECT, "called.first|vtfix::functions", "an unlisted function");

    const left_alone declared = {{uploaded.get(), 0}};
    test_equal(value_of(types, vtfix::mirror<left_alone>(types, &declared)), 9, "plain() keeps it");
    const vtfix::buffer<followed> room(types);
    test_throws([&] { types.upload(room.get(), &object); }, VTFIX_ERROR_ARGUMENT, "mirror",
                "an upload follows no pointer");
}

inline void borrowed_in_containers(const vtfix::registry &types)
{
    lent object = {{1, 20, 300, 4000}, {}, {}, {}};
    object.counted = {object.numbers, 2};
    object.either = object.numbers + 2;
    object.cursors = {object.numbers + 3};
    test_crossing(types, object, [&] {
        for (int &number : object.numbers)
            number++;
    });
    int outside = 0;
    object.counted.first = &outside;
    test_throws([&] { vtfix::mirror<lent>(types, &object); }, VTFIX_ERROR_POINTER,
                "counted.first|borrowed", "one that leads elsewhere is refused");
}

inline void base_with_no_vptr(const vtfix::registry &types)
{
    record_with_header whole = {{1}, {2}, 30};
    by_base object = {&whole};
    test_crossing(types, object, [&] { whole.before++; });
}

#endif
