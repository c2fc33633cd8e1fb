// What cannot work is refused when its module is built or opened.
#include "check.hpp"

namespace
{

struct base {
    VTFIX_FN virtual int value() const { return 1; }
};

struct other_base {
    VTFIX_FN virtual int other() const { return 2; }
};

struct both : base, other_base {
};

struct sealed final : base, other_base {
    int number;
};

struct holder : base {
    both member;
};

struct sealed_holder final : base {
    other_base member;
};

struct wide : base {
    long double number;
    int after;
};

struct grows : base {
#ifdef __CUDA_ARCH__
    double device_only;
#endif
    double number;
};

struct reordered : base {
#ifdef __CUDA_ARCH__
    int second, first;
#else
    int first, second;
#endif
};

} // namespace

// clang refuses this class when it compiles.
#ifndef VTFIX_CLANG_CUDA_
inline int copies;

VTFIX_QUIET_BEGIN
struct counted {
    counted(const counted &) noexcept { copies++; }
};

struct host_copied final : base {
    counted member;
};
VTFIX_QUIET_END

// Host code that moves the class makes nvcc's error a mere warning.
host_copied move_on_host(host_copied &object)
{
    return std::move(object);
}

VTFIX_CLASSES(with_host_copy, sealed, host_copied);
#endif

VTFIX_MEMBERS(holder, member);
VTFIX_MEMBERS(reordered, first);

VTFIX_CLASSES(listed_twice, base, both, base);
VTFIX_CLASSES(member_unlisted, holder);
VTFIX_CLASSES(member_undeclared, sealed_holder, other_base);
VTFIX_CLASSES(sound, base, sealed);
VTFIX_CLASSES(with_long_double, base, wide);
VTFIX_CLASSES(with_extra_member, grows);
VTFIX_CLASSES(with_reordered_members, reordered);

static void test_refused(vtfix::classes &(&module)(), vtfix_backend backend, const char *words,
                         const char *name)
{
    test_throws([&] { const vtfix::registry types(module, backend); }, VTFIX_ERROR_DECLARATION,
                words, name);
}

// The host stands in for the device here, so that `damage` can spoil what a probe gives back.
template <class T, class Damage> static void collect_from_host(Damage damage, const void **tables)
{
    using namespace vtfix::detail;
    module_contents all = {{"stand-in", false}};
    list_class<T>(all);
    listed_class &listed = all.classes[0];
    find_vptrs(listed);

    probe_scratch scratch(all.classes);
    scratch.prepare(scratch.data());
    const probe_task task = scratch.task(0);
    if (listed.is_copied)
        listed.probe(task.object, task.dummy);
    else
        run_until_stop(listed.probe, task.object);
    damage(static_cast<const void **>(task.object));
    scratch.collect(tables);
}

// The same for the measuring of a listed class.
template <class T, class Damage> static void measure_on_host(Damage damage)
{
    using namespace vtfix::detail;
    module_contents all = {{"stand-in", false}};
    list_class<T>(all);
    const layout_scratch<> scratch(all.parts);
    std::vector<char> bytes(scratch.size());
    layout found;
    all.parts.at(0).measure(found, scratch.prepare(bytes.data(), bytes.data()));
    damage(found);
    std::memcpy(bytes.data(), &found, sizeof found);
    scratch.check(bytes.data());
}

static void results_are_checked()
{
    struct padded : both {
        double number;
    };
    const void *tables[2] = {};
    const auto refused = [&](auto damage, const char *words, const char *name) {
        test_throws([&] { collect_from_host<padded>(damage, tables); }, VTFIX_ERROR_DECLARATION,
                    words, name);
    };
    refused([](const void **words) { words[0] = words[1] = nullptr; }, "padded|no vptr at offset 0",
            "a probe that did not run");
    refused([](const void **words) { words[1] = nullptr; }, "no vptr at offset 8",
            "a vptr that is missing");
    refused([](const void **words) { words[2] = words[0]; }, "a vptr at offset 16",
            "a vptr too many");
    test_throws(
        [&] { collect_from_host<sealed>([](const void **words) { words[1] = words[3]; }, tables); },
        VTFIX_ERROR_DECLARATION, "sealed|no vptr at offset 8", "a copy that wrote no vptr");

    collect_from_host<sealed>([](const void **) {}, tables);
    const sealed object{};
    tap_ok(std::memcmp(tables, static_cast<const void *>(&object), sizeof tables) == 0,
           "a sound probe gives the class's vptrs");
}

static void layouts_are_compared()
{
    using vtfix::detail::layout;
    struct padded : both {
        double number;
    };
    const auto refused = [](auto damage, const char *words, const char *name) {
        test_throws([&] { measure_on_host<padded>(damage); }, VTFIX_ERROR_DECLARATION, words, name);
    };
    measure_on_host<padded>([](layout &) {});
    refused([](layout &found) { found = {}; }, "padded|0 on the device",
            "a class that was not measured");
    refused([](layout &found) { found.stride = 16; }, "24 on the host|16 on the", "another size");
    refused([](layout &found) { found.alignment = 16; }, "alignment", "another alignment");
    refused([](layout &found) { found.member_offsets++; }, "other offsets", "other offsets");
}

int main() // NOLINT(bugprone-exception-escape): that fails the test, with its message
{
    test_refused(listed_twice, VTFIX_BACKEND_CPU, "base stands twice|listed_twice",
                 "a class that is listed twice");
    test_refused(member_unlisted, VTFIX_BACKEND_CPU,
                 "both is not registered|VTFIX_CLASSES(member_unlisted",
                 "a member whose class is not listed");
    test_refused(member_undeclared, VTFIX_BACKEND_CPU, "sealed_holder|offset 8|VTFIX_MEMBERS",
                 "a final class's polymorphic member that is not declared");
    results_are_checked();
    layouts_are_compared();

#ifndef VTFIX_CLANG_CUDA_
    with_host_copy();
    test_equal(copies, 1, "the host's probe of a final class copies once");
#endif

    if (test_has_gpu(sound)) {
        test_refused(with_long_double, VTFIX_BACKEND_CUDA, "wide|layout differs|long double",
                     "a long double");
        test_refused(with_extra_member, VTFIX_BACKEND_CUDA, "grows|16 on the host|24 on the device",
                     "a member that only the device has");
        test_refused(with_reordered_members, VTFIX_BACKEND_CUDA, "reordered|other offsets",
                     "members in another order");
#if !defined(__CUDACC_DEBUG__) && !defined(VTFIX_CLANG_CUDA_)
        test_refused(with_host_copy, VTFIX_BACKEND_CUDA, "calls host code|host_copied",
                     "a copy that calls host code, before any launch");
#endif
    }
    return tap_done();
}
