// A declaration may name a member with its base.
#include "t/support/support.h"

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

VTFIX_CLASSES(qualified, leaf, space::qualified);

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

int main()
try {
    const vtfix::registry types(qualified, VTFIX_BACKEND_CPU);
    qualified_names(types);
    return tap_done();
} catch (const std::exception &failure) {
    tap_ok(false, "%s", failure.what());
    return tap_done();
}
