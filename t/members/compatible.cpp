// Declarations that 1.0 took, and ran right. This file also compiles with its headers.
#include "t/support/support.h"

#include <iterator>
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

} // namespace space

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

VTFIX_CLASSES(compatible, leaf, space::qualified);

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

int main()
try {
    const vtfix::registry types(compatible, VTFIX_BACKEND_CPU);
    qualified_names(types);
    no_addresses(types);
    device_addresses(types);
    return tap_done();
} catch (const std::exception &failure) {
    tap_ok(false, "%s", failure.what());
    return tap_done();
}
