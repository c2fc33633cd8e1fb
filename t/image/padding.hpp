// An image of a scanned scene holds its values and nothing else.
#ifndef T_IMAGE_PADDING_HPP
#define T_IMAGE_PADDING_HPP

#include "t/cxx/check.hpp"
#include "t/image/members.hpp"

#include <chrono>
#include <complex>

struct padded_base {
    padded_base() {}
    double wide = 1;
    char narrow = 2;
};

// Its first member lies in the padding of its base.
struct padded : padded_base {
    char in_tail = 3;
    unsigned low : 3, high : 7;
    struct {
        char first;
        long second;
    } unnamed[2];
    point points[2];
    std::pair<char, double> pair;
    std::optional<std::array<float, 5>> absent;
    std::optional<point> present;
    std::variant<char, hammer, std::string> choice;
    std::string text, reserved;
    int kind = 1;
    union {
        tool *one;
        double numbers[3];
        char flag;
    } as;
    std::complex<float> opaque = {1, 2};
    std::optional<std::chrono::seconds> time = std::chrono::seconds(4);
    std::span<std::array<point, 2>> pairs;
};
VTFIX_MEMBERS(padded, when(kind, 1, as.one), when(kind, 2, as.flag));

// Through these, the base is all that is mirrored of its object.
struct base_and_tail {
    padded_base *base;
    char *tail;
};
VTFIX_MEMBERS(base_and_tail, base, exactly(tail, 1));

// It is as large as its base, so the mirror may know it as either.
struct in_its_padding : padded_base {
    int last = 3;
};
struct both_views {
    padded_base *base;
    in_its_padding *whole;
    point *points;
    int *numbers;
};
VTFIX_MEMBERS(both_views, base, whole, exactly(points, 8), exactly(numbers, 8));

inline void fill(padded &each, int number)
{
    each.low = 5;
    each.high = 100;
    for (int i = 0; i < 2; i++) {
        each.unnamed[i].first = each.points[i].label = 'a';
        each.unnamed[i].second = number;
        each.points[i].x = i;
    }
    each.present.emplace(each.points[1]);
    each.text = std::to_string(number);
    if (number % 3 == 0)
        each.as.one = nullptr;
    if (number % 3 == 1) {
        each.choice.emplace<hammer>(number);
        each.kind = 2;
        each.as.flag = 'f';
    }
    if (number % 3 == 2) {
        each.choice.emplace<std::string>("x");
        each.kind = 0;
        each.as.numbers[0] = each.as.numbers[1] = each.as.numbers[2] = number;
    }
}

inline bool is_filled(const padded &each, int number)
{
    return each.wide == 1 && each.narrow == 2 && each.in_tail == 3 && each.low == 5 &&
           each.high == 100 && each.unnamed[1].first == 'a' && each.unnamed[1].second == number &&
           each.points[1].label == 'a' && !each.absent && each.present && each.present->x == 1 &&
           each.text == std::to_string(number) &&
           each.choice.index() == static_cast<std::size_t>(number % 3) &&
           (number % 3 != 1 ||
            (std::get<1>(each.choice).weight == number && each.as.flag == 'f')) &&
           each.opaque.imag() == 2 && each.time == std::chrono::seconds(4) &&
           (number % 3 != 2 || (std::get<2>(each.choice) == "x" && each.as.numbers[2] == number));
}

constexpr std::size_t most_padded = 12000;

// The objects are built over `dirt`. They span several chunks, whose edges cut through some.
inline std::vector<char> save_over(const vtfix::registry &types, char dirt, std::size_t count)
{
    // An image follows the order of host addresses.
    static struct {
        alignas(padded) char objects[most_padded * sizeof(padded)];
        std::array<point, 2> pair;
    } room;
    std::memset(&room, dirt, sizeof room);
    auto *all = reinterpret_cast<padded *>(room.objects);
    vtfix::detail::hide(all); // or the dirt would be optimized away
    for (std::size_t i = 0; i < count; i++)
        fill(*new (all + i) padded, static_cast<int>(i));
    all->reserved.reserve(300);
    all->pairs = {&room.pair, 1};
    for (point &each : room.pair)
        each.x = each.label = 0;
    std::vector<char> image = vtfix::save(types, vtfix::mirror<padded>(types, all, count), count);
    std::destroy_n(all, count);
    return image;
}

template <vtfix::classes &(&module)()> void no_leftovers(const vtfix::registry &types)
{
    const std::size_t count = test_is_light() ? 300 : most_padded;
    const vtfix::registry host(module, VTFIX_BACKEND_CPU);
    const std::vector<char> image = save_over(types, '\xff', count);
    const vtfix::loaded<padded> read(host, image.data(), image.size());
    std::size_t right = 0;
    for (std::size_t i = 0; i < count; i++)
        right += is_filled(read.get()[i], static_cast<int>(i));
    tap_ok(right == count && read.get()->reserved.capacity() >= 300, "every value is kept");
    tap_ok(image == save_over(types, '\x2a', count), "what lay there before makes no difference");

    padded whole;
    const base_and_tail parts = {&whole, &whole.in_tail};
    const std::vector<char> small = vtfix::save(types, vtfix::mirror<base_and_tail>(types, &parts));
    TEST_THAT(*vtfix::loaded<base_and_tail>(host, small.data(), small.size()).get()->tail == 3);

    // The mirror still has the room of the numbers as that of points.
    in_its_padding object;
    union {
        point points[8];
        int numbers[32];
    } reused = {};
    both_views views = {&object, &object, reused.points, nullptr};
    vtfix::mirror<both_views> copy(types, &views);
    for (int i = 0; i < 32; i++)
        reused.numbers[i] = -1;
    views = {&object, &object, nullptr, reused.numbers + 4};
    copy.sync(&views);
    const std::vector<char> later = vtfix::save(types, copy);
    const vtfix::loaded<both_views> got(host, later.data(), later.size());
    TEST_THAT(got.get()->whole->last == 3 && got.get()->numbers[3] == -1);
}

#endif
