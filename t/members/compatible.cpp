// Declarations that 1.0 took, and ran right. This file also compiles with its headers.
#include "t/support/support.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <iterator>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>
#include <vtfix.hpp>

struct leaf {
    int number = 1;
    virtual ~leaf() = default;
};

namespace space
{

template <class T> class holder
{
    T *held_;

public:
    explicit holder(T *held) : held_(held) {}
    T *held() const { return held_; }
};

struct left {
    leaf *same = nullptr;
};

struct right {
    leaf *same = nullptr;
};

enum class amount {
    one = 1
};

struct qualified : left, virtual right, holder<leaf>, holder<int> {
    qualified(leaf *object, int *number) : holder<leaf>(object), holder<int>(number) {}
    amount count() const { return amount::one; }
};

struct sealed final : holder<leaf> {
    using holder::holder;
};

struct secretive : private holder<leaf> {
    explicit secretive(leaf *object) : holder(object) {}
    leaf *object() const { return held(); }
};

} // namespace space

VTFIX_MEMBERS(space::sealed, holder<leaf>::held_);
VTFIX_MEMBERS(space::secretive, holder::held_);
VTFIX_MEMBERS(space::qualified, left::same, right::same, holder<leaf>::held_,
              array(holder<int>::held_, count));

// None of these holds an address, whatever its constructors and arguments suggest.
struct point {
    double x, y;
    explicit point(const double *from) : x(from[0]), y(from[1]) {}
    point(const double *from, std::size_t count) : x(from[0]), y(from[count - 1]) {}
};

struct snapshot {
    long number;
    explicit snapshot(const leaf *from) : number(from->number) {}
};

template <class Tag> struct id {
    long number;
    explicit id(long from) : number(from) {}
};

struct counter {
    using iterator_category = std::input_iterator_tag;
    using reference = const long &;
    long number;
    explicit counter(long from) : number(from) {}
};

struct numbered {
    long number;
};

struct constant_point : numbered {
    const point at;
};

struct values {
    point at;
    snapshot taken;
    id<leaf *> named;
    counter next;
    constant_point fixed;
    vtfix::vector<id<leaf *>> ids;
};
VTFIX_MEMBERS(values, at, taken, named, next, fixed, ids);

struct device_view {
    float __attribute__((vector_size(16))) scale;
    int *numbers;
    int count;
};

struct views {
    device_view one;
    vtfix::vector<device_view> more;
};
VTFIX_MEMBERS(views, one, more);

struct opaque;

struct owner {
    std::vector<int> numbers;
};

// Each of these was copied as bytes.
struct standard_views {
    std::pair<int *, int> counted;
    std::pair<leaf *, float> weighted;
    std::tuple<void *, opaque *, owner *, int &> several;
    std::optional<leaf *> maybe;
    std::variant<int, const int *> either;
    std::reference_wrapper<leaf> wrapped;
    std::reference_wrapper<device_view> wrapped_view;
    std::string_view text;
};
VTFIX_MEMBERS(standard_views, counted, weighted, several, maybe, either, wrapped, wrapped_view,
              text);

struct link {
    link *next;
};
VTFIX_MEMBERS(link, next);

// Not all that a pointer holds is an object that could be copied.
struct loose_pointers {
    std::pair<numbered *, numbered *> range;
    std::pair<numbered *, numbered *> marks;
    std::pair<link *, leaf *> shared;
    std::string_view text;
    std::tuple<std::array<float *, 3> *, std::vector<bool> *, std::vector<device_view> *,
               vtfix::vector<float *> *>
        unused;
};
VTFIX_MEMBERS(loose_pointers, range, marks, shared, text, unused);

struct paired_view {
    bool is_ready;
    std::pair<int *, bool> counted;
    std::optional<int *> maybe;
};

struct referring_view {
    bool is_ready;
    int &first;
};

struct atomic_view {
    bool is_ready;
    std::atomic<int *> newest;
};

struct inner_views {
    paired_view paired;
    referring_view referring;
    atomic_view atomic;
};
VTFIX_MEMBERS(inner_views, paired, referring, atomic);

VTFIX_CLASSES(compatible, leaf, space::qualified, standard_views);

static void qualified_names(const vtfix::registry &types)
{
    leaf first, second, third;
    int number = 4;
    space::qualified object(&third, &number);
    object.left::same = &first;
    object.right::same = &second;
    const vtfix::mirror<space::qualified> copy(types, &object);
    const space::left &as_left = *copy.get();
    const space::holder<leaf> &of_leaf = *copy.get();
    const space::holder<int> &of_int = *copy.get();
    tap_ok(as_left.same != &first && as_left.same == copy.device_address(&first) &&
               copy.device_address(&second) && of_leaf.held() == copy.device_address(&third) &&
               of_int.held() == copy.device_address(&number),
           "members may be named with their bases");

    const space::sealed sealed(&first);
    const space::secretive secretive(&first);
    const vtfix::mirror<space::sealed> of_sealed(types, &sealed);
    const vtfix::mirror<space::secretive> of_secretive(types, &secretive);
    tap_ok(of_sealed.get()->held() == of_sealed.device_address(&first) &&
               of_secretive.get()->object() == of_secretive.device_address(&first),
           "also in a final class, and with a private base");
}

static void no_addresses(const vtfix::registry &types)
{
    const double numbers[] = {2, 3};
    const leaf one = {};
    const values object = {point(numbers, 2), snapshot(&one),        id<leaf *>(4),
                           counter(5),        {{6}, point(numbers)}, {id<leaf *>(7)}};
    const vtfix::mirror<values> copy(types, &object);
    const values &sent = *copy.get();
    tap_ok(sent.at.y == 3 && sent.taken.number == 1 && sent.named.number == 4 &&
               sent.next.number == 5 && sent.fixed.at.x == 2 && sent.ids[0].number == 7,
           "a class that holds no address crosses, whatever it is built from");
}

static void device_addresses(const vtfix::registry &types)
{
    const vtfix::buffer<int> numbers(types, 3);
    views object = {};
    object.more.resize(1);
    object.one.numbers = numbers.get();
    object.more[0].numbers = numbers.get() + 1;
    const vtfix::mirror<views> copy(types, &object);
    tap_ok(copy.get()->one.numbers == numbers.get() &&
               copy.get()->more[0].numbers == numbers.get() + 1,
           "a struct with no declaration may hold a device address");
}

static standard_views views_of(char *memory)
{
    auto *const number = reinterpret_cast<int *>(memory);
    auto *const object = reinterpret_cast<leaf *>(memory);
    return {
        {number, 1},
        {object, 2},
        {memory, reinterpret_cast<opaque *>(memory), reinterpret_cast<owner *>(memory), *number},
        object,
        number,
        *object,
        *reinterpret_cast<device_view *>(memory),
        {memory, 3}};
}

static bool leads_to(const standard_views &views, const void *memory)
{
    const auto &[untyped, unknown, owning, number] = views.several;
    const std::initializer_list<const void *> all = {views.counted.first,
                                                     views.weighted.first,
                                                     untyped,
                                                     unknown,
                                                     owning,
                                                     &number,
                                                     views.maybe.value_or(nullptr),
                                                     std::get<1>(views.either),
                                                     &views.wrapped.get(),
                                                     &views.wrapped_view.get(),
                                                     views.text.data()};
    return std::all_of(all.begin(), all.end(), [=](const void *each) { return each == memory; });
}

static void addresses_in_standard_types(const vtfix::registry &types)
{
    const vtfix::buffer<char> memory(types, 128);
    char *const first = memory.get(), *const second = first + 64;
    standard_views object = views_of(first);
    vtfix::mirror<standard_views> copy(types, &object);
    copy.update();
    tap_ok(leads_to(*copy.get(), first), "standard types may hold device addresses in a mirror");
    new (copy.get()) standard_views(views_of(second));
    copy.download();
    tap_ok(leads_to(object, second), "and the device may change them");

    const standard_views original = views_of(first);
    const vtfix::buffer<standard_views> uploaded(types);
    types.upload(uploaded.get(), &original);
    types.download(&object, uploaded.get());
    tap_ok(leads_to(*uploaded.get(), first) && leads_to(object, first), "in an upload and back");

    vtfix::arena arena(types);
    auto *const made = arena.make<standard_views>(original);
    vtfix::mirror<standard_views> of_arena(types, arena, made);
    of_arena.download();
    tap_ok(leads_to(*of_arena.get(), first) && leads_to(*made, first), "and in an arena");
}

static void other_values(const vtfix::registry &types)
{
    const vtfix::buffer<numbered> numbers(types, 32);
    const vtfix::buffer<link> links(types, 2, VTFIX_MEMORY_MANAGED);
    const vtfix::buffer<leaf> room(types, 1, VTFIX_MEMORY_PINNED);
    links.get()[0].next = &links.get()[1];
    links.get()[1].next = nullptr;
    std::memset(static_cast<void *>(room.get()), 0, sizeof(leaf));
    loose_pointers object = {{numbers.get(), numbers.get() + 32},
                             {reinterpret_cast<numbered *>(-1), reinterpret_cast<numbered *>(4096)},
                             {links.get(), room.get()},
                             {reinterpret_cast<const char *>(numbers.get()), 1},
                             {}};
    vtfix::mirror<loose_pointers> copy(types, &object);
    const vtfix::buffer<loose_pointers> uploaded(types);
    types.upload(uploaded.get(), &object);
    for (const loose_pointers *sent : {copy.get(), uploaded.get()})
        tap_ok(sent->range == object.range && sent->marks == object.marks &&
                   sent->shared == object.shared,
               "ends, numbers, and memory that both sides share are left as they are");
    const vtfix::buffer<leaf> unfixed(types, 1, VTFIX_MEMORY_MANAGED);
    object.shared.second = new (unfixed.get()) leaf;
    copy.update();
    tap_ok(copy.get()->shared.second == unfixed.get(), "a managed object may be fixed later");
    copy.get()->text = {};
    copy.download();
    tap_ok(!object.text.data(), "a view that the device has cleared comes back so");
}

static void addresses_in_structs(const vtfix::registry &types)
{
    const vtfix::buffer<int> number(types);
    const vtfix::buffer<inner_views> uploaded(types);
    int *const device = number.get();
    inner_views object = {{true, {device, true}, device}, {true, *device}, {true, {device}}};
    // Padding may hold what looks like a host address.
    const void *const stale = &object;
    for (void *place : std::initializer_list<void *>{&object.paired, &object.paired.counted.second,
                                                     &object.referring, &object.atomic})
        std::memcpy(static_cast<char *>(place) + 1, reinterpret_cast<const char *>(&stale) + 1,
                    sizeof stale - 1);
    const vtfix::mirror<inner_views> copy(types, &object);
    types.upload(uploaded.get(), &object);
    for (const inner_views *sent : {copy.get(), uploaded.get()})
        tap_ok(sent->paired.counted.first == device && sent->paired.maybe == device &&
                   &sent->referring.first == device && sent->atomic.newest == device,
               "a struct with no declaration may hold one in a pair, a reference or an atomic");
}

int main()
try {
    const vtfix::registry types(compatible, VTFIX_BACKEND_CPU);
    qualified_names(types);
    no_addresses(types);
    device_addresses(types);
    addresses_in_standard_types(types);
    other_values(types);
    addresses_in_structs(types);
    return tap_done();
} catch (const std::exception &failure) {
    tap_ok(false, "%s", failure.what());
    return tap_done();
}
