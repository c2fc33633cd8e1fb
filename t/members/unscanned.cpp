// Without the scan, a mirror, an arena and an image take a class only if it has a declaration of
// its own, or cannot hold an address.
#include "t/cxx/check.hpp"

#include <array>
#include <optional>

struct shape {
    virtual ~shape() = default;
    virtual int value() const { return 1; }
};

struct small : shape {
    int side = 2;
};

struct roomy : shape {
    int numbers[2] = {3, 4};
};

struct declared : shape {
    std::vector<int> numbers = {5};
    int count = 1;
};
VTFIX_MEMBERS(declared, numbers);

struct adds_nothing : declared {
    int value() const override { return 6; }
};

struct adds_a_number : declared {
    int number = 7;
};

struct adds_a_string : declared {
    std::string text = "short";
};

struct alignas(32) aligned_base : shape {
};
VTFIX_MEMBERS(aligned_base);

struct fills_padding : aligned_base {
    int *number = nullptr;
};

struct shared_base {
    long number = 0;
};

struct virtually_based : virtual shared_base {
};
VTFIX_MEMBERS(virtually_based);

struct before_virtual_base : virtually_based {
    int *pointer = nullptr;
};

class private_numbers
{
    double numbers_[3] = {};

public:
    double first() const { return numbers_[0]; }
};

struct floats {
    floats() : numbers{} {} // not constexpr
    float numbers[3];
};

struct view {
    const int *first = nullptr;
};

struct __attribute__((packed)) packed_view {
    char tag = 0;
    const int *first = nullptr;
};

struct owner {
    std::vector<int> numbers;
};

struct holder {
    view *behind = nullptr;
    std::vector<view> elements;
    shape *any = nullptr;
};
VTFIX_MEMBERS(holder, behind, elements, any);

struct embeds {
    std::array<view, 2> inner;
};
VTFIX_MEMBERS(embeds, inner);

VTFIX_CLASSES(unscanned, shape, small, roomy, declared, adds_nothing, adds_a_number, adds_a_string,
              fills_padding, before_virtual_base);

namespace
{

template <class Call> void test_unknown(Call call, const std::string &words, const char *name)
{
    test_throws(call, VTFIX_ERROR_DECLARATION, (words + "|vtfix-cc|VTFIX_MEMBERS").c_str(), name);
}

template <class T> void test_taken(const vtfix::registry &types, const char *name)
{
    const T object = {};
    test_equal(static_cast<long long>(vtfix::mirror<T>(types, &object).contents().objects != 0), 1,
               name);
}

template <class T> void test_refused(const vtfix::registry &types, const char *name)
{
    const T object = {};
    test_unknown([&] { vtfix::mirror<T>(types, &object); }, name, name);
}

void free_of_addresses(const vtfix::registry &types)
{
    test_taken<small>(types, "a class with no room for one, but for its padding");
    test_taken<adds_nothing>(types, "a subclass with no member");
    test_taken<adds_a_number>(types, "or with one in its base's padding");
    test_taken<private_numbers>(types, "private numbers");
    test_taken<floats>(types, "a class that is not aligned for one");
}

void roots(const vtfix::registry &types)
{
    test_refused<roomy>(types, "roomy");
    test_refused<adds_a_string>(types, "adds_a_string");
    test_refused<fills_padding>(types, "fills_padding");
    test_refused<before_virtual_base>(types, "before_virtual_base");
    test_refused<view>(types, "view");
    test_refused<packed_view>(types, "packed_view");
    test_refused<owner>(types, "owner");
    const embeds outer = {};
    const std::optional<std::pair<shape *, view>> empty;
    test_unknown([&] { vtfix::mirror<std::optional<std::pair<shape *, view>>>(types, &empty); },
                 "class view", "in an alternative");
    test_unknown([&] { vtfix::mirror<embeds>(types, &outer); }, "class view", "in a named member");
}

void targets(const vtfix::registry &types)
{
    view target;
    roomy many[2];
    holder object;
    vtfix::mirror<holder> copy(types, &object);
    const auto test_each_call = [&](const char *words) {
        test_unknown([&] { vtfix::mirror<holder>(types, &object); }, words, words);
        test_unknown([&] { copy.sync(); }, words, "also in a sync");
        test_unknown([&] { copy.sync(&object); }, words, "and a chosen one");
        object = {};
    };
    object.behind = &target;
    test_each_call("holder.behind|class view");
    object.elements.resize(2);
    test_each_call("holder.elements|class view");
    object.any = many;
    test_each_call("holder.any|class roomy");
    test_unknown([&] { vtfix::mirror<roomy>(types, many, 2); }, "class roomy", "an array");
}

void other_calls(const vtfix::registry &types)
{
    vtfix::arena arena(types);
    test_unknown([&] { arena.make<roomy>(); }, "class roomy", "an arena refuses it");
    const roomy object;
    const vtfix::buffer<roomy> room(types);
    types.upload(room.get(), &object);
    TEST_THAT(room.get()->value() == 1 && room.get()->numbers[1] == 4);
    TEST_THAT(types.audit(&object).empty());
}

// The same class as another program saw it, which had a declaration.
void images(const vtfix::registry &types)
{
    const view object;
    vtfix_type vouched = *types.run<view>().type;
    vouched.flags = 0;
    const vtfix::registry saving(unscanned, VTFIX_BACKEND_CPU);
    const vtfix_root root = {&object, vtfix_one(&vouched)};
    const vtfix::mirror<view> copy(saving, {root}, &object);
    std::size_t bytes = 0;
    MUST(vtfix_mirror_save(copy.handle(), nullptr, 0, nullptr, 0, &bytes));
    std::vector<char> image(bytes);
    MUST(vtfix_mirror_save(copy.handle(), nullptr, 0, image.data(), bytes, &bytes));
    test_unknown([&] { vtfix::loaded<view>(types, image.data(), bytes); }, "class view",
                 "loading refuses it");
}

} // namespace

int main()
try {
    const vtfix::registry types(unscanned, VTFIX_BACKEND_CPU);
    for (const auto test : {free_of_addresses, roots, targets, other_calls, images})
        test(types);
    return tap_done();
} catch (const std::exception &failure) {
    tap_ok(false, "%s", failure.what());
    return tap_done();
}
