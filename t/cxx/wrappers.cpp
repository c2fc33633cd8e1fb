// On the host the wrappers behave as the standard's do: one text runs with each family.
#include "check.hpp"

#include <set>
#include <sstream>
#include <unordered_set>

namespace
{

int alive;

struct first_base {
    virtual ~first_base() = default;
};

struct base {
    explicit base(int start) : number(start) { alive++; }
    base(const base &) = delete;
    virtual ~base() { alive--; }
    int number;
};

struct derived : first_base, base, std::enable_shared_from_this<derived> {
    explicit derived(const std::string &digits) : base(std::stoi(digits)) {}
};

struct counting_deleter {
    int *calls;
    void operator()(const int *number) const
    {
        ++*calls;
        delete number;
    }
};

// Its copy fails when it is negative.
struct touchy {
    explicit touchy(int start) : number(start) {}
    touchy(const touchy &other) : number(other.number >= 0 ? other.number : throw other.number) {}
    touchy &operator=(const touchy &) = default;
    int number;
};

} // namespace

namespace standard
{
using std::const_pointer_cast, std::dynamic_pointer_cast, std::static_pointer_cast;
using std::get_deleter, std::make_shared, std::make_unique;
using std::shared_ptr, std::unique_ptr, std::vector;
#include "wrappers.hpp"
} // namespace standard

namespace wrapped
{
using vtfix::const_pointer_cast, vtfix::dynamic_pointer_cast, vtfix::static_pointer_cast;
using vtfix::get_deleter, vtfix::make_shared, vtfix::make_unique;
using vtfix::shared_ptr, vtfix::unique_ptr, vtfix::vector;
#include "wrappers.hpp" // NOLINT(readability-duplicate-include): once for each family
} // namespace wrapped

static void the_families_mix()
{
    const std::shared_ptr<derived> standard = std::make_shared<derived>("1");
    const vtfix::shared_ptr<base> wrapped = standard;
    const std::shared_ptr<base> back = wrapped;
    TEST_THAT(back == wrapped && wrapped == standard && standard.use_count() == 3);

    vtfix::unique_ptr<base> unique = std::make_unique<derived>("2");
    const std::unique_ptr<base> taken = std::move(unique);
    TEST_THAT(taken->number == 2);

    const vtfix::vector<int> numbers = std::vector<int>{1, 2};
    const std::vector<int> &view = numbers;
    TEST_THAT(view.data() == numbers.data() && view.size() == 2);

    vtfix::host_only<std::string> name = "a name that is too long for the small buffer";
    const vtfix::host_only<std::string> copy = name;
    name->clear();
    name = copy;
    TEST_THAT(*name == *copy && !name->empty());
    TEST_THAT(vtfix::host_only<const std::string>()->empty());
}

int main() // NOLINT(bugprone-exception-escape): that fails the test, with its message
{
    tap_prefix("std: ");
    standard::run_all();
    tap_prefix("vtfix: ");
    wrapped::run_all();
    the_families_mix();
    TEST_THAT(alive == 0);
    return tap_done();
}
