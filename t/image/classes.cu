// Images of C++ classes. With a path as its argument, it writes the library there. The committed
// image of version 1 is of these classes, so their layouts must stay as they are.
#include <cerrno>
#include <optional>
#include <stdexcept>
#include <sys/mman.h>
#include <variant>

#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

struct item {
    VTFIX_FN virtual ~item() {}
    VTFIX_FN virtual long worth() const = 0;
};

struct aged {
    VTFIX_FN virtual ~aged() {}
    VTFIX_FN virtual long years() const = 0;
};

struct coin : item {
    long value = 0;
    VTFIX_FN long worth() const override { return value; }
};

// Only a callback leads to this class.
struct remark {
    std::string text;
};

inline bool length_throws = false;

VTFIX_QUIET_BEGIN
struct book : item, aged {
    long age = 0;
    std::string title;
    std::optional<std::vector<remark>> remarks;
    std::variant<long, std::string> shelf;
    int *pages = nullptr;
    VTFIX_FN long worth() const override { return 100 * years() + pages[1]; }
    VTFIX_FN long years() const override { return age; }
    long page_count() const
    {
        return length_throws ? throw std::domain_error("pages") : years() / 3;
    }
};
VTFIX_QUIET_END

struct library {
    vtfix::vector<item *> items;
    aged *oldest = nullptr;
};

VTFIX_MEMBERS(coin);
VTFIX_MEMBERS(remark, text);
VTFIX_MEMBERS(book, title, remarks, shelf, computed(pages, self.page_count()));
VTFIX_MEMBERS(library, items, oldest);
VTFIX_CLASSES(holdings, coin, book);

struct medal : coin {
};

// The first module has done the work for coin, so only medal can fail.
VTFIX_CLASSES(prizes, medal, coin);

static bool protection_is_fixed;
static int last_protection;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
extern "C" int __real_mprotect(void *start, std::size_t size, int protection);
extern "C" int __wrap_mprotect(void *start, std::size_t size, int protection)
{
    last_protection = protection;
    errno = EACCES;
    return protection_is_fixed ? -1 : __real_mprotect(start, size, protection);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace
{

constexpr long whole_worth = 5 + 702 + 7;
const char *const long_text = "a text too long to lie inside its string";

struct appraise {
    const library *all;
    VTFIX_FN int operator()() const
    {
        long worth = all->oldest->years();
        for (const item *each : all->items)
            worth += each->worth();
        return static_cast<int>(worth);
    }
};

// The originals are gone when this returns.
vtfix::mirror<library> build(const vtfix::registry &types)
{
    int pages[] = {1, 2};
    coin penny;
    book tome;
    library all;
    penny.value = 5;
    tome.age = 7;
    tome.title = "short";
    tome.remarks = {{long_text}, {"brief"}};
    tome.shelf = long_text;
    tome.pages = pages;
    all.items = {&penny, &tome};
    all.oldest = &tome;
    return {types, &all};
}

void check_library(const vtfix::registry &types, const vtfix::loaded<library> &copy)
{
    test_equal(run_on_device(types, appraise{copy.get()}), whole_worth, "virtual calls work");
    const std::vector<char> image = vtfix::save(types, copy);
    const vtfix::registry host(holdings, VTFIX_BACKEND_CPU);
    const vtfix::loaded<library> read(host, image.data(), image.size());
    const auto *tome = static_cast<const book *>(read.get()->oldest);
    TEST_THAT(tome->title == "short" && (*tome->remarks)[0].text == long_text &&
              (*tome->remarks)[1].text == "brief" && std::get<1>(tome->shelf) == long_text);

    const item *const first = read.get()->items[0], *const second = read.get()->items[1];
    const aged *const oldest = read.get()->oldest;
    TEST_THAT(typeid(*first) == typeid(coin) && typeid(*oldest) == typeid(book));
    TEST_THAT(std::string(typeid(*second).name()) == "4book");
    TEST_THAT(dynamic_cast<const book *>(oldest) == tome && !dynamic_cast<const book *>(first));
    TEST_THAT(dynamic_cast<const item *>(oldest) == second);
    TEST_THAT(dynamic_cast<const void *>(oldest) == tome);

    // Or host objects would come back from the device with its vptrs.
    test_throws([&] { host.add_example(*tome); }, VTFIX_ERROR_OBJECT, "book|cpu back end's copy",
                "a loaded object is no example");
    const vtfix_module *const module = holdings().module();
    char reason[100];
    tap_equal(module->identify(module, module->entries[0].twin, reason, sizeof reason), SIZE_MAX,
              "and its vtable is not learned as the host's");
}

void vtable_pages()
{
    const vtfix::registry first(holdings, VTFIX_BACKEND_CPU);
    if (!last_protection)
        return tap_skip("vtable pages", "they are writable in this build");
    tap_ok(!(last_protection & PROT_WRITE), "vtables are read-only again");
    protection_is_fixed = true;
    test_throws([] { vtfix::registry(prizes, VTFIX_BACKEND_CPU); }, VTFIX_ERROR_DECLARATION,
                "class medal|vtable|denied", "a vtable that cannot be written");
    protection_is_fixed = false;
}

// It runs first, so no object of these classes has been built.
void version_1(const vtfix::registry &types)
{
#ifdef _LIBCPP_VERSION
    (void)types;
    tap_skip("the committed image", "it is of libstdc++'s containers");
#else
    check_library(types, {types, IMAGES "classes-1.vtfix"});
#endif
}

void round_trip(const vtfix::registry &types)
{
    const vtfix::mirror<library> built = build(types);
    const std::vector<char> image = vtfix::save(types, built);
    check_library(types, {types, image.data(), image.size()});
    test_throws([&] { vtfix::loaded<item>(types, image.data(), image.size()); }, VTFIX_ERROR_IMAGE,
                "library|not item", "another root class is refused");
    int thrown = 0;
    length_throws = true;
    try {
        vtfix::save(types, built);
    } catch (const std::domain_error &) {
        thrown++;
    }
    try {
        vtfix::loaded<library>(types, image.data(), image.size());
    } catch (const std::domain_error &) {
        thrown++;
    }
    length_throws = false;
    test_equal(thrown, 2, "a length's exception comes out of both calls");
}

void array(const vtfix::registry &types)
{
    const std::vector<coin> coins(3);
    const std::vector<char> image =
        vtfix::save(types, vtfix::mirror<coin>(types, coins.data(), 3), 3);
    test_equal(
        static_cast<long long>(vtfix::loaded<coin>(types, image.data(), image.size()).count()), 3,
        "an array keeps its count");
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only in writing the image, by hand
int main(int argc, char **argv)
{
    if (argc == 2) {
        const vtfix::registry types(holdings, VTFIX_BACKEND_CPU);
        vtfix::save(types, build(types), argv[1]);
        return 0;
    }
    vtable_pages();
    test_on_both(holdings,
                 {{"version_1", version_1}, {"round_trip", round_trip}, {"array", array}});
    return tap_done();
}
