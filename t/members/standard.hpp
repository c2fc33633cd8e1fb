// Classes with the standard's types for members.
#ifndef T_MEMBERS_STANDARD_HPP
#define T_MEMBERS_STANDARD_HPP

#include "members.hpp"

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

template <class Text> VTFIX_FN int sum_of(const Text &text)
{
    int sum = 0;
    for (const auto each : text)
        sum = sum * 3 % 1009 + static_cast<int>(each);
    return sum;
}

class containers
{
public:
    std::vector<std::vector<int>> grid = {{1, 2}, {}, {3}};
    std::vector<square> squares = {square(2), square(3)};
    std::string brief = std::string("a\0b", 3), lengthy = std::string(40, 'x'), reserved = "r";
    std::array<std::u32string, 2> wide = {U"w", U"a longer one"};
    std::string_view view = std::string_view(lengthy).substr(30);
    std::span<int> span = grid[0];

    containers()
    {
        reserved.reserve(100);
        grid[1].reserve(4);
    }

    VTFIX_FN int value() const
    {
        int sum = sum_of(brief) + sum_of(lengthy) + sum_of(reserved) + sum_of(wide[0]) +
                  sum_of(wide[1]) + sum_of(view) + sum_of(span) + brief.c_str()[3];
        for (const std::vector<int> &row : grid)
            sum += sum_of(row);
        for (const shape &each : squares)
            sum += each.value();
        return sum + shapes_.front()->value();
    }

    VTFIX_FN int change(int which)
    {
        if (which == 1) {
            span[1] = squares[0].size = 12;
            brief[2] = lengthy[35] = reserved[0] = 'z';
        } else if (which == 2) {
            swap_bytes(grid[0], grid[2]);
        } else if (which == 3) {
            swap_bytes(brief, lengthy);
        }
        return static_cast<int>(grid[0].capacity() + grid[1].capacity());
    }

private:
    std::vector<const shape *> shapes_ = {&squares[1]};
};
VTFIX_MEMBERS(containers, grid, squares, brief, lengthy, reserved, wide, view, span, shapes_);

inline void standard_containers(const vtfix::registry &types)
{
    containers object;
    test_crossing(types, object, [&] {
        object.grid[0][0] = object.grid[2][0] = object.squares[1].size = 9;
        object.brief[2] = object.lengthy[39] = object.reserved[0] = 'y';
        object.wide[0][0] = object.wide[1][9] = U'y';
    });
    TEST_THAT(object.reserved.capacity() >= 100 && object.grid[1].capacity() == 4);
    test_kept(types, object, 2, "vectors that were swapped");
    test_kept(types, object, 3, "strings that were swapped");

    vtfix::mirror<containers> copy(types, &object);
    test_equal(run_on_device(types, step<containers>{copy.get(), 4}), 2,
               "the device has no spare room");
    object.brief = "ab";
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "brief",
                "and a string whose size is no longer the device's");
}

// A final class is probed by moving one.
struct sealed final : shape {
    std::vector<int> numbers = {1, 2};
    std::string name = "sealed";

    sealed() = default;
    sealed(sealed &&) = default;
    VTFIX_FN int value() const override { return numbers[1] + name[0]; }
    VTFIX_FN int change(int) { return numbers[1] = 9; }
};
VTFIX_MEMBERS(sealed, numbers, name);

inline void final_class(const vtfix::registry &types)
{
    sealed object;
    test_crossing(types, object, [&] { object.numbers[1] = 3; });
}

struct counting_deleter {
    int *count;
    void operator()(shape *) const { ++*count; }
};

struct owners {
    std::unique_ptr<square> only = std::make_unique<square>(2), none;
    std::vector<std::shared_ptr<shape>> shared = {std::make_shared<square>(3),
                                                  std::make_shared<shape>()};
    std::shared_ptr<shape> again = shared[0];
    std::unique_ptr<int[]> numbers = std::make_unique<int[]>(2);
    int count = 2;
    std::unique_ptr<shape, counting_deleter> counted;

    VTFIX_FN int value() const
    {
        return vtfix::get(only)->value() + !vtfix::get(none) + vtfix::get(again)->value() +
               (vtfix::get(again) == vtfix::get(shared[0])) + vtfix::get(shared[1])->value() +
               vtfix::get(numbers)[1] + vtfix::get(counted)->value();
    }

    VTFIX_FN int change(int which)
    {
        if (which == 1)
            vtfix::get(only)->size = vtfix::get(again)->size = vtfix::get(numbers)[1] = 20;
        else if (which == 2)
            swap_bytes(only, none);
        else if (which == 3)
            swap_bytes(shared[0], shared[1]);
        return 0;
    }
};
VTFIX_MEMBERS(owners, only, none, shared, again, array(numbers, count), counted);

inline void standard_pointers(const vtfix::registry &types)
{
    int deleted = 0;
    square outside(4);
    owners object;
    object.counted = {&outside, {&deleted}};
    test_crossing(types, object, [&] {
        object.only->size = object.again->size = object.shared[1]->size = object.numbers[1] =
            outside.size = 7;
    });
    test_kept(types, object, 2, "a unique_ptr that was moved");
    test_kept(types, object, 3, "shared_ptrs that were swapped");
    object.counted.reset();
    TEST_THAT(deleted == 1 && object.again.use_count() == 2);
}

struct composites {
    std::vector<std::pair<const shape *, int>> lights;
    std::tuple<char, shape &, std::vector<int>> tuple;
    std::reference_wrapper<const shape> wrapper;
    std::optional<const shape *> maybe;
    std::optional<std::vector<int>> numbers = std::vector<int>{5}, absent = {};
    std::vector<std::variant<int, square, std::string>> owning = {1, square(2),
                                                                  std::string(30, 'v')};
    std::variant<long, const shape *> pointing = 77L;

    VTFIX_FN int value() const
    {
        const shape *const *const pointed = std::get_if<1>(&pointing);
        const shape &held = *std::get_if<1>(&owning[1]);
        return lights[0].first->value() + std::get<1>(tuple).value() + std::get<2>(tuple)[0] +
               wrapper.get().value() + (maybe ? (*maybe)->value() : 0) + (*numbers)[0] +
               held.value() + sum_of(*std::get_if<2>(&owning[2])) +
               (pointed ? (*pointed)->value() : 0);
    }

    VTFIX_FN int change(int which)
    {
        if (which == 1) {
            pointing = decltype(pointing)(*maybe);
            wrapper = *std::get_if<1>(&owning[1]);
            maybe = decltype(maybe)();
            (*numbers)[0] = 1000;
        } else if (which == 2) {
            swap_bytes(owning[0], owning[2]);
        } else if (which == 3) {
            for (std::size_t i = 0; i < sizeof numbers; i++)
                reinterpret_cast<char *>(&numbers)[i] = 0;
        }
        return 0;
    }
};
VTFIX_MEMBERS(composites, lights, tuple, wrapper, maybe, numbers, absent, owning, pointing);

struct plain_composites {
    std::optional<float> maybe = 1;
    std::variant<int, double> either = 2.0;
    std::pair<int, std::tuple<char, long>> pair = {};
};
VTFIX_MEMBERS(plain_composites, maybe, either, pair);

inline void standard_composites(const vtfix::registry &types)
{
    square a(2), b(3), c(4), d(5);
    composites object = {{{&a, 1}}, {'t', b, {6}}, c, &d};
    test_kept(types, object, 2, "a variant that lost its string");
    test_kept(types, object, 3, "an optional that lost its vector");
    test_crossing(types, object, [&] {
        a.size = b.size = c.size = d.size = std::get<2>(object.tuple)[0] = (*object.numbers)[0] = 8;
        std::get<2>(object.owning[2])[20] = 'w';
    });
    TEST_THAT(std::get<1>(object.pointing) == &d && !object.maybe &&
              &object.wrapper.get() == &std::get<1>(object.owning[1]));

    const plain_composites plain{};
    plain_composites back = {{}, 0};
    const vtfix::buffer<plain_composites> device(types);
    types.upload(device.get(), &plain);
    types.download(&back, device.get());
    tap_ok(back.maybe == plain.maybe && back.either == plain.either, "plain ones need no mirror");
}

inline void growth(const vtfix::registry &types)
{
    containers grown;
    vtfix::mirror<containers> copy(types, &grown);
    grown.grid[2].resize(100, 7);
    grown.grid.push_back({8});
    grown.brief.append(50, 'b');
    grown.wide[1] = std::u32string(U"s");
    copy.sync();
    int expected = grown.value();
    grown.grid[2][99] = 0;
    grown.brief[40] = 0;
    test_equal(value_of(types, copy), expected, "a sync follows vectors and strings");
    copy.download();
    test_equal(grown.value(), expected, "and they come back");

    square a(2);
    composites switched = {{{&a, 1}}, {'t', a, {6}}, a, &a};
    vtfix::mirror<composites> other(types, &switched);
    switched.owning[0] = std::string(60, 's');
    switched.absent = std::vector<int>(3);
    switched.owning[2] = std::string("short");
    other.sync();
    expected = switched.value();
    tap_ok(value_of(types, other) == expected && other.device_address(switched.absent->data()) &&
               other.device_address(std::get<2>(switched.owning[0]).data()),
           "and variants and optionals");
}

#if __has_include(<cuda/std/variant>)
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/variant>
namespace kin = cuda::std;
#else
namespace kin = std;
#endif

struct kindred {
    kin::optional<kin::span<int>> span;
    kin::variant<int, kin::pair<shape *, int>> variant;
    kin::tuple<int, kin::array<shape *, 1>, kin::reference_wrapper<shape>> tuple;

    VTFIX_FN int value() const
    {
        return (*span)[0] + kin::get_if<1>(&variant)->first->value() +
               kin::get<1>(tuple)[0]->value() + kin::get<2>(tuple).get().value();
    }

    VTFIX_FN int change(int) { return (*span)[0] = 100; }
};
VTFIX_MEMBERS(kindred, span, variant, tuple);

inline void cuda_kin(const vtfix::registry &types)
{
    int number = 1;
    square a(2), b(3), c(4);
    kindred object = {kin::span<int>(&number, 1), kin::pair<shape *, int>(&a, 0), {0, {&b}, c}};
    test_crossing(types, object, [&] { number = a.size = b.size = c.size = 6; });
}

#endif
