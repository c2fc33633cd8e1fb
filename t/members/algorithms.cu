// The standard's algorithms and comparisons give the host's answers on the device. vtfix-cc builds
// this, so a call that nvcc drops stops the build even where there is no GPU.
#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#define ALL(range) (range).begin(), (range).end()
#define AT(range, ...) ((__VA_ARGS__) - (range).begin())

// `scratch` starts as a copy of `mixed`, and `letters` as zeros.
/* clang-format off */
#define QUESTIONS(X) \
    X(AT(ids, std::lower_bound(ALL(ids), 11))) \
    X(AT(ids, std::upper_bound(ALL(ids), 11))) \
    X(AT(ids, std::equal_range(ALL(ids), 7).second)) \
    X(std::binary_search(ALL(ids), 7) + 2 * std::binary_search(ALL(ids), 8)) \
    X(AT(grid, std::lower_bound(ALL(grid), 2.25))) \
    X(AT(window, std::upper_bound(ALL(window), 5))) \
    X(AT(ids, std::partition_point(ALL(ids), [](int id) { return id < 12; }))) \
    X(*std::next(ids.begin(), ids[1]) + *std::prev(ids.end(), ids[0])) \
    X(std::distance(ALL(window)) + *ids.rbegin()) \
    X(AT(ids, std::find(ALL(ids), 13))) \
    X(AT(name, std::find(ALL(name), 'e'))) \
    X(AT(bytes, std::find(ALL(bytes), 200))) \
    X(AT(ids, std::find_if(ALL(ids), [](int id) { return id > 4; }))) \
    X(AT(more, std::search(ALL(more), ALL(window)))) \
    X(AT(ids, std::mismatch(ALL(ids), more.begin()).first)) \
    X(AT(mixed, std::adjacent_find(ALL(mixed)))) \
    X(std::count(ALL(mixed), 4) + std::count_if(ALL(ids), [](int id) { return id > 6; })) \
    X(std::all_of(ALL(ids), [](int id) { return id > 1; }) + std::is_sorted(ALL(mixed))) \
    X(*std::min_element(ALL(mixed)) + *std::minmax_element(ALL(mixed)).second) \
    X(std::min({ids[3], ids[1], ids[2]}) + std::max(ids[0], ids[4]) + std::clamp(ids[7], 1, 9)) \
    X(std::accumulate(ALL(ids), 0) + std::inner_product(ALL(ids), more.begin(), 0)) \
    X(std::gcd(ids[1] * 8, 36) + 100 * std::popcount(bytes[2]) + 1000 * std::bit_width(title.size())) \
    X(std::equal(ALL(ids), ALL(more)) + 2 * std::equal(ALL(window), ids.begin() + 1)) \
    X(std::lexicographical_compare(ALL(name), ALL(other)) + std::includes(ALL(ids), ALL(window))) \
    X((ids == more) + 2 * (ids != more) + 4 * (ids < more) + 8 * (grid == grid)) \
    X((bytes == high_bytes) + 2 * (bytes < high_bytes) + 4 * (bytes >= high_bytes)) \
    X((mixed == scratch) + 2 * (mixed < scratch)) \
    X((scratch[5]++, (mixed == scratch) + 2 * (mixed < scratch))) \
    X((name == other) + 2 * (name != other) + 4 * (name > other) + 8 * (name == "fuel")) \
    X((name.compare(other) > 0) + 2 * (title.compare(0, 4, name) < 0) + 4 * (title == title)) \
    X((wide == wider) + 2 * (wide < wider) + 4 * (wide == L"wide") + 8 * wide.find(L'd')) \
    X(name.find('u') + 10 * title.find("fuel") + 1000 * title.rfind('e')) \
    X(title.find(name) + 100 * title.find_first_of("xyr") + title.find_last_not_of("ds")) \
    X(title.starts_with("the") + 2 * title.ends_with(other) + 4 * title.ends_with("rods")) \
    X(std::string_view(title).substr(4, 5) == "spent") \
    X(std::string_view(title.c_str()).size() + std::is_gt(name <=> other)) \
    X(ids.at(2) + name.at(1) + mixed.at(3) + maybe.value() + std::get<1>(either)) \
    X(window.subspan(1, 2).back() + window.first(2).back() + std::span<const int>(mixed).last(3)[0]) \
    X(std::visit([](auto held) { return static_cast<int>(held); }, either)) \
    X(title.copy(letters, 3, 4) + letters[2]) \
    X((std::copy(ALL(name), letters), letters[3])) \
    X((std::copy(ALL(window), scratch.begin()), digest(scratch))) \
    X((std::copy(ids.begin() + 4, ids.begin() + ids[0] + 3, scratch.begin()), digest(scratch))) \
    X((std::copy_n(ids.data(), 3, scratch.begin() + 1), digest(scratch))) \
    X((std::copy(scratch.begin() + 2, scratch.end(), scratch.begin()), digest(scratch))) \
    X((std::copy_backward(scratch.begin(), scratch.end() - 2, scratch.end()), digest(scratch))) \
    X((std::move(ALL(window), scratch.begin() + 2), digest(scratch))) \
    X((std::fill(scratch.begin() + 3, scratch.end(), 6), digest(scratch))) \
    X((std::fill_n(letters, ids[1], 'x'), letters[2] + letters[3])) \
    X((std::iota(ALL(scratch), ids[2]), digest(scratch))) \
    X((std::transform(ALL(window), scratch.begin(), [](int id) { return -id; }), digest(scratch))) \
    X((std::partial_sum(ALL(mixed), scratch.begin()), digest(scratch))) \
    X((std::reverse(ALL(scratch)), digest(scratch))) \
    X((std::rotate(scratch.begin(), scratch.begin() + 1, scratch.end()), digest(scratch))) \
    X(AT(scratch, std::unique(ALL(scratch))) + AT(scratch, std::remove(ALL(scratch), 9))) \
    X((std::sort(ALL(scratch)), digest(scratch))) \
    X((std::nth_element(scratch.begin(), scratch.begin() + 2, scratch.end()), scratch[2])) \
    X((std::make_heap(ALL(scratch)), std::pop_heap(ALL(scratch)), digest(scratch))) \
    X((std::merge(ALL(window), ALL(window), scratch.begin()), digest(scratch)))
/* clang-format on */

class table
{
public:
    table() : window(ids.data() + 1, 3) {}

    VTFIX_FN virtual int answer(int which) const
    {
        std::array<int, 6> scratch = mixed;
        char letters[8] = {};
#define ANSWER(...)                                                                                \
    if (which-- == 0)                                                                              \
        return static_cast<int>(__VA_ARGS__);
        QUESTIONS(ANSWER)
        return 0;
    }

private:
    VTFIX_FN static int digest(const std::array<int, 6> &numbers)
    {
        int sum = 0;
        for (const int number : numbers)
            sum = sum * 11 + number;
        return sum;
    }

    std::vector<int> ids = {2, 3, 5, 7, 11, 13, 17, 19}, more = {2, 3, 5, 7, 11, 13, 17, 23};
    std::vector<double> grid = {0.5, 1, 2, 4, 8};
    std::vector<unsigned char> bytes = {1, 100, 200}, high_bytes = {1, 200, 100};
    std::span<const int> window;
    std::array<int, 6> mixed = {9, 4, 4, 1, 8, 2};
    std::string name = "fuel", other = "clad", title = "the spent fuel of many rods";
    std::wstring wide = L"wide", wider = L"wider";
    std::optional<int> maybe = 3;
    std::variant<char, int> either = 40;
};

VTFIX_CLASSES(tables, table);

namespace
{

// Constant expressions must still compile with the device's builtins.
static_assert(std::string_view("abc").find('c') == 2 && std::string_view("abc") < "abd");

struct ask {
    const table *asked;
    int which;
    VTFIX_FN int operator()() const { return asked->answer(which); }
};

void answers(const vtfix::registry &types)
{
#define TEXT(...) #__VA_ARGS__,
    static const char *const questions[] = {QUESTIONS(TEXT)};
    const table original;
    const vtfix::mirror<table> copy(types, &original);
#ifdef __CUDACC__
    // A sort recurses.
    if (types.backend() == VTFIX_BACKEND_CUDA)
        cudaDeviceSetLimit(cudaLimitStackSize, 4096);
#endif
    for (int i = 0; i < static_cast<int>(LENGTH_OF(questions)); i++)
        test_equal(run_on_device(types, ask{copy.get(), i}), original.answer(i), questions[i]);
}

} // namespace

int main()
{
    test_on_both(tables, {TEST_CASE(answers)});
    return tap_done();
}
