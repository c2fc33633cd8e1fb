// Images of every kind of member, as each release saved them, load for good: into this program,
// which declares each member, and into members-scanned.cu, which leaves what it can to the scan.
// With a path as its argument, it saves the workshop there.
#include "t/image/held.hpp"

#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

#ifdef LEAVES_MEMBERS_TO_SCAN
#include "t/image/padding.hpp"
VTFIX_MEMBERS(alternatives, when(kind, 1, as(state, point)));
#else
VTFIX_MEMBERS(alternatives, counted, tool_or_not, words, when(kind, 1, as(state, point)));
VTFIX_MEMBERS(standard_members, short_text, long_text, wide_text, numbers, nested, several, unique,
              shared, some, none, choice, wrapped, wrapped_numbers);
VTFIX_MEMBERS(held_pointers, in_pair, in_tuple, in_optional, in_variant, text_view, number_view,
              wrapper);
VTFIX_MEMBERS(workshop, standard, held, inside, counted);
#endif
// 1.1 took these pointers for borrowed without being told.
VTFIX_MEMBERS(window, borrowed(first));
VTFIX_MEMBERS(cursors, borrowed(in_pair), borrowed(in_optional), borrowed(in_tuple),
              borrowed(in_vector), in_struct, in_structs);
VTFIX_MEMBERS(tagged_value, when(kind, 1, as.one), when(kind, 2, array(as.list, count)));
VTFIX_MEMBERS(lengths, array(cells, width, height), array(begin, end), exactly(fixed, 2),
              computed(one_more, self.width + 1), rows(table, height, width),
              rows(ragged, height, row_lengths), array(row_lengths, height), string(name),
              as(untyped, point), borrowed(cursor), link(self), function, origin, values,
              host_only(hosts_own), plain(handle));
VTFIX_MEMBERS(letters, array(numbers, count));
VTFIX_MEMBERS(undeclared, numbers, in_optional, in_variant, borrowed(in_pair));
VTFIX_CLASSES(tools, workshop, hammer, vtfix::functions<doubled>);

namespace
{

const char *const long_text = "a text too long to lie inside its string";

// Every pointer leads to something of its own, and the spare numbers keep those from abutting.
struct materials {
    hammer hammers[6] = {hammer(1), hammer(2), hammer(3), hammer(4), hammer(5), hammer(6)};
    point points[3] = {{0.5, 'a'}, {1.5, 'b'}, {2.5, 'c'}};
    int numbers[11][8] = {};
    int *table[3] = {numbers[4], numbers[5]};
    int *ragged[3] = {numbers[6], numbers[7]};
    int row_lengths[3] = {1, 3};
};

vtfix::mirror<workshop> build(const vtfix::registry &types)
{
    materials from;
    auto &[hammers, points, numbers, table, ragged, row_lengths] = from;
    for (int i = 0; i < 11 * 8; i++)
        numbers[i / 8][i % 8] = i / 8 * 10 + i % 8;
    workshop shop = {
        {"short",
         long_text,
         L"a wide text",
         {1, 2, 3},
         {{}, {{3.5, 'd'}}},
         {&hammers[0], nullptr},
         std::make_unique<point>(point{4.5, 'e'}),
         std::make_shared<hammer>(8),
         long_text,
         {},
         std::vector<int>{4, 5},
         vtfix::make_shared<hammer>(9),
         {6, 7}},
        {{&hammers[1], 0.25F},
         {11, &hammers[2]},
         &hammers[3],
         &hammers[4],
         "a view",
         {numbers[8], 2},
         points[0]},
        {{numbers[0] + 1, 2},
         numbers[0] + 2,
         {&hammers[0], numbers[0] + 3},
         {{numbers[0] + 4, 1}},
         {numbers[0] + 5, 1},
         {{numbers[1] + 1, 2}}},
        {3,
         2,
         numbers[0],
         numbers[1],
         numbers[1] + 4,
         numbers[2],
         numbers[3],
         table,
         ragged,
         row_lengths,
         "name",
         &points[1],
         numbers[0] + 6,
         &shop.counted,
         doubled,
         points[2],
         {{{0, {.number = -12}, 0}, {1, {.one = &hammers[5]}, 0}, {2, {.list = numbers[9]}, 2}}},
         &from,
         0}};
    return {types, &shop};
}

void check_standard(const standard_members &got)
{
    TEST_THAT(got.short_text == "short" && got.long_text == long_text &&
              got.wide_text == L"a wide text");
    TEST_THAT(got.numbers == std::vector{1, 2, 3} && got.nested[0].empty() &&
              got.nested[1][0].x == 3.5 && got.wrapped_numbers[1] == 7);
    TEST_THAT(got.several[0]->value() == 1 && !got.several[1] && got.unique->label == 'e' &&
              got.shared->value() == 8 && got.wrapped->value() == 9);
    TEST_THAT(got.some == long_text && !got.none && std::get<2>(got.choice) == std::vector{4, 5});
}

void check_held(const held_pointers &got)
{
    TEST_THAT(got.in_pair.first->value() == 2 && got.in_pair.second == 0.25F &&
              std::get<1>(got.in_tuple)->value() == 3);
    TEST_THAT(got.in_optional.value_or(nullptr)->value() == 4 &&
              std::get<1>(got.in_variant)->value() == 5);
    TEST_THAT(got.text_view == "a view" && got.number_view[1] == 81 && got.wrapper.get().x == 0.5);
}

// In the images of version 1, the tuple's pointer has a hammer of its own.
void check_cursors(const cursors &got, const lengths &counted, bool is_version_1)
{
    TEST_THAT(got.in_pair.first == counted.cells + 1 && got.in_optional == counted.cells + 2);
    TEST_THAT(std::get<0>(got.in_tuple)->value() == (is_version_1 ? 7 : 1) &&
              std::get<1>(got.in_tuple) == counted.cells + 3);
    TEST_THAT(got.in_vector[0].first == counted.cells + 4 &&
              got.in_struct.first == counted.cells + 5 &&
              got.in_structs[0].first == counted.begin + 1);
}

void check_lengths(const lengths &got)
{
    TEST_THAT(got.cells[5] == 5 && got.end[-1] == 13 && got.fixed[1] == 21 &&
              got.one_more[3] == 33);
    TEST_THAT(got.table[1][2] == 52 && got.ragged[0][0] == 60 && got.ragged[1][2] == 72);
    TEST_THAT(std::string_view(got.name) == "name" && static_cast<point *>(got.untyped)->x == 1.5);
    TEST_THAT(got.cursor == got.cells + 6 && got.self == &got && got.origin.label == 'c');
    TEST_THAT(got.values[0].as.number == -12 && got.values[1].as.one->value() == 6 &&
              got.values[2].as.list[1] == 91);
    TEST_THAT(got.function(4) == 8 && !got.hosts_own);
}

struct use_tools {
    const workshop *shop;
    VTFIX_FN int operator()() const
    {
        const lengths &counted = shop->counted;
        return counted.function(shop->held.in_pair.first->value()) + counted.ragged[1][2] +
               *shop->inside.in_pair.first + shop->standard.wrapped->value();
    }
};

// The host reads what the device holds through a second image.
void check_workshop(const vtfix::registry &types, const vtfix::loaded<workshop> &copy,
                    bool is_version_1)
{
    test_equal(run_on_device(types, use_tools{copy.get()}), 4 + 72 + 1 + 9, "the device uses it");
    if (is_version_1) {
        long *const handle = &copy.get()->counted.handle;
        test_equal(peek(types, handle), 13, "a plain member is as it was");
        test_throws([&] { vtfix::save(types, copy); }, VTFIX_ERROR_POINTER,
                    "workshop.counted.handle|0xd", "but is saved only if it is null");
        poke(types, handle, 0L);
    }
    const std::vector<char> image = vtfix::save(types, copy);
    const vtfix::loaded<workshop> read(vtfix::registry(tools, VTFIX_BACKEND_CPU), image.data(),
                                       image.size());
    check_standard(read.get()->standard);
    check_held(read.get()->held);
    check_cursors(read.get()->inside, read.get()->counted, is_version_1);
    check_lengths(read.get()->counted);
}

void declared_version_1(const vtfix::registry &types)
{
    check_workshop(types, {types, IMAGES "members-1.vtfix"}, true);
}

void scanned_version_1(const vtfix::registry &types)
{
    check_workshop(types, {types, IMAGES "members-scanned-1.vtfix"}, true);
}

void version_2(const vtfix::registry &types)
{
    check_workshop(types, {types, IMAGES "members-scanned-2.vtfix"}, false);
}

template <class T> vtfix::loaded<T> read_through(const vtfix::registry &types, const char *path)
{
    const std::vector<char> image = vtfix::save(types, vtfix::loaded<T>(types, path));
    return {vtfix::registry(tools, VTFIX_BACKEND_CPU), image.data(), image.size()};
}

void either_processor(const vtfix::registry &types)
{
    for (const char *path : {IMAGES "held-1.vtfix", IMAGES "held-1-arm64.vtfix"}) {
        const vtfix::loaded<alternatives> read = read_through<alternatives>(types, path);
        const alternatives &got = *read.get();
        TEST_THAT(got.counted.wide == L'w' && got.counted.numbers[2] == 3 &&
                  std::get<0>(got.tool_or_not[0]) == 4 &&
                  std::get<1>(got.tool_or_not[1]).value() == 5);
        TEST_THAT(got.words == std::vector<std::string>{"short", long_text} &&
                  static_cast<const point *>(got.state)->x == 2.5);
    }
}

void undeclared_in_alternatives(const vtfix::registry &types)
{
    const vtfix::loaded<undeclared> read =
        read_through<undeclared>(types, IMAGES "undeclared-1.vtfix");
    const undeclared &got = *read.get();
    const int *const numbers = got.numbers.data();
    TEST_THAT(got.in_optional.value_or(window{}).first == numbers + 1 &&
              std::get<1>(got.in_variant).first == numbers + 2);
    TEST_THAT(got.in_pair && got.in_pair->first->value() == 7 &&
              got.in_pair->second == numbers + 3);
}

void round_trip(const vtfix::registry &types)
{
    const std::vector<char> image = vtfix::save(types, build(types));
    check_workshop(types, {types, image.data(), image.size()}, false);
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only in writing the image, by hand
int main(int argc, char **argv)
{
    if (argc == 2) {
        const vtfix::registry types(tools, VTFIX_BACKEND_CPU);
        vtfix::save(types, build(types), argv[1]);
        return 0;
    }
    test_on_both(tools, {{"declared_version_1", declared_version_1},
                         {"scanned_version_1", scanned_version_1},
                         {"version_2", version_2},
                         {"either_processor", either_processor},
                         {"undeclared_in_alternatives", undeclared_in_alternatives},
#ifdef LEAVES_MEMBERS_TO_SCAN
                         {"no_leftovers", no_leftovers<tools>},
#endif
                         {"round_trip", round_trip}});
    return tap_done();
}
