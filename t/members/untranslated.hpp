// Named members whose classes hold an address, and have no declaration.
#ifndef T_MEMBERS_UNTRANSLATED_HPP
#define T_MEMBERS_UNTRANSLATED_HPP

#include "members.hpp"

#include <atomic>

struct samples {
    bool is_ready;
    int *first;
};

struct nested_samples {
    double before[100];
    samples inner[2];
};

struct sampled {
    samples direct;
    nested_samples nested;
    std::pair<int, samples> paired;

    VTFIX_FN int value() const { return *direct.first + *nested.inner[1].first; }
    VTFIX_FN int change(int) { return *++direct.first; }
};
VTFIX_MEMBERS(sampled, direct, nested, paired);

struct sampled_lists {
    vtfix::vector<samples> all;
    samples *chosen = nullptr;
    std::optional<samples> maybe;
    std::atomic<int *> newest{nullptr};
};
VTFIX_MEMBERS(sampled_lists, all, chosen, maybe, newest);

struct assigned {
    explicit assigned(float from = 0) : number(from) {}
    assigned &operator=(const assigned &) = default;
    float number;
};

// None of its other members can simply be copied.
struct awkward_samples {
    std::atomic<bool> is_ready;
    assigned scale;
    union {
        float real;
        int whole;
    };
    int *first;
};

struct awkwardly_sampled {
    awkward_samples awkward;
};
VTFIX_MEMBERS(awkwardly_sampled, awkward);

template <class Call> void test_hosts_refused(Call call, const char *place, const char *name)
{
    test_throws(call, VTFIX_ERROR_DECLARATION,
                (std::string(place) + "|host address|VTFIX_MEMBERS|plain(name)").c_str(), name);
}

inline void device_addresses_stay(const vtfix::registry &types)
{
    const int numbers[] = {3, 4};
    const vtfix::buffer<int> device(types, 2);
    device.copy_from(numbers);
    sampled object = {};
    const void *const stale = numbers;
    std::memcpy(&object.direct, &stale, sizeof stale);
    object.direct.is_ready = true;
    object.direct.first = device.get();
    object.nested.inner[1].first = device.get() + 1;
    object.paired.second.first = device.get() + 2;

    vtfix::mirror<sampled> copy(types, &object);
    test_equal(value_of(types, copy), 7, "device addresses cross, whatever the padding holds");
    change(types, copy, 1);
    copy.download();
    tap_ok(object.direct.first == device.get() + 1, "and come back as the device left them");
    const vtfix::buffer<sampled> uploaded(types);
    types.upload(uploaded.get(), &object);
    test_equal(run_on_device(types, step<sampled>{uploaded.get(), 0}), 8, "in an upload too");

    sampled_lists lists;
    lists.all = {{true, device.get()}, {false, nullptr}};
    lists.chosen = &lists.all[1];
    lists.maybe = lists.all[0];
    lists.newest = device.get();
    vtfix::mirror<sampled_lists> second(types, &lists);
    second.update(&lists);
    second.download();
    tap_ok(second.device_address(lists.chosen) == second.device_address(lists.all.data()) + 1 &&
               lists.all[0].first == device.get() && lists.maybe->first == device.get(),
           "and in containers");
}

inline void host_addresses_in_mirrors(const vtfix::registry &types)
{
    int number = 5;
    const vtfix::buffer<int> device(types);
    device.copy_from(&number);
    sampled object = {};
    object.direct.first = object.nested.inner[1].first = device.get();
    vtfix::mirror<sampled> copy(types, &object);
    object.nested.inner[1].first = &number;
    test_hosts_refused([&] { vtfix::mirror<sampled>(types, &object); }, "sampled.nested",
                       "a new mirror refuses a host address");
    test_hosts_refused([&] { copy.update(); }, "sampled.nested", "so does an update");
    test_hosts_refused([&] { copy.sync(&object); }, "sampled.nested", "and a chosen sync");
    number = 0;
    test_equal(value_of(types, copy), 10, "and they send nothing");
    tap_ok(copy.audit().size() == 1, "the audit finds it");

    sampled_lists lists;
    const auto make = [&] { vtfix::mirror<sampled_lists>(types, &lists); };
    lists.newest = &number;
    test_hosts_refused(make, "sampled_lists.newest", "in an atomic");
    lists.newest = nullptr;
    lists.maybe = samples{true, &number};
    test_hosts_refused(make, "sampled_lists.maybe", "in an optional");
    lists.maybe.reset();
    lists.all = {{true, nullptr}, {true, &number}};
    test_hosts_refused(make, "sampled_lists.all[1]", "in a vector");

    awkwardly_sampled last = {{{}, assigned(), {}, nullptr}};
    const auto make_last = [&] { return vtfix::mirror<awkwardly_sampled>(types, &last); };
    const void *const stale = &number;
    std::memcpy(static_cast<void *>(&last), &stale, sizeof stale);
    tap_ok(make_last().get(), "bytes that are no pointer are passed over, beside any member");
    last.awkward.first = &number;
    test_hosts_refused(make_last, "awkwardly_sampled.awkward", "and the pointer there is not");
}

inline void host_addresses_elsewhere(const vtfix::registry &types)
{
    int number = 5;
    vtfix::arena arena(types);
    sampled *const objects = arena.make_array<sampled>(2);
    vtfix::mirror<sampled> copy(types, arena, objects);
    objects[1].paired.second.first = &number;
    const vtfix::buffer<sampled> device(types, 2);
    vtfix::report verdict(types);
    const char *const place = "sampled.paired.second";
    test_hosts_refused([&] { copy.update(); }, place, "an arena's update refuses a host address");
    test_hosts_refused([&] { copy.sync(); }, place, "so does its sync");
    test_hosts_refused([&] { copy.update_async(verdict, nullptr); }, place, "and in a stream");
    test_hosts_refused([&] { types.upload(device.get(), objects, 2); }, place, "and an upload");
    test_hosts_refused([&] { types.upload_async(device.get(), objects, 2, verdict, nullptr); },
                       place, "and one in a stream");
}

#endif
