// Named members whose classes hold an address, and have no declaration.
#ifndef T_MEMBERS_UNTRANSLATED_HPP
#define T_MEMBERS_UNTRANSLATED_HPP

#include "members.hpp"

#include <atomic>
#include <optional>
#include <string_view>
#include <variant>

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

struct referring_samples {
    bool is_ready;
    int &first;
};

struct atomic_samples {
    bool is_ready;
    std::atomic<int *> newest;
};

struct viewed_samples {
    std::string_view text;
    std::optional<shape *> maybe;
    std::variant<long, int *> either;
};

struct chosen_samples {
    std::variant<int, int *> either;
};

struct late_samples {
    float matrix[4][4];
#ifdef __cpp_lib_atomic_ref
    std::atomic_ref<int> count;
#else
    std::reference_wrapper<int> count;
#endif
};

struct hidden_samples {
    chosen_samples chosen;
    late_samples late;
};
VTFIX_MEMBERS(hidden_samples, chosen, late);

struct optionally_pointing {
    std::optional<int *> number;
    ~optionally_pointing() { number.reset(); }
};
VTFIX_MEMBERS(optionally_pointing, number);

struct indirectly_sampled {
    referring_samples referring;
    atomic_samples atomic;
    viewed_samples viewed;
};
VTFIX_MEMBERS(indirectly_sampled, referring, atomic, viewed);

inline int not_listed(int number)
{
    return number;
}

// Each of these may lead to either side's memory.
struct either_side {
    std::pair<shape *, int> weighted;
    std::optional<shape *> maybe;
    std::string_view text;
    std::pair<int *, int> counted;
    std::pair<int (*)(int), int> called;

    VTFIX_FN int value() const
    {
        return weighted.first->value() + (maybe ? (*maybe)->value() : 0) +
               (text.empty() ? 0 : text[0]);
    }
    VTFIX_FN int change(int) { return ++weighted.first->size; }
};
VTFIX_MEMBERS(either_side, weighted, maybe, text, counted, called);

struct scaled {
    int scale;
};

struct sampling_itself {
    int numbers[3];
    scaled scales[2];
    samples view;
    std::pair<scaled *, int> counted;
    std::optional<scaled *> maybe;

    VTFIX_FN int value() const { return *view.first + counted.first[1].scale; }
    VTFIX_FN int change(int) { return ++*++view.first + ++counted.first[1].scale; }
};
VTFIX_MEMBERS(sampling_itself, view, counted, maybe);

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

inline void host_addresses_beside_others(const vtfix::registry &types)
{
    int number = 5;
    square one(3);
    const vtfix::buffer<int> device(types);
    indirectly_sampled bound = {{true, number}, {}, {{}, nullptr, {}}};
    indirectly_sampled object = {{true, *device.get()}, {}, bound.viewed};
    const auto make = [&] { return vtfix::mirror<indirectly_sampled>(types, &object); };
    test_hosts_refused([&] { vtfix::mirror<indirectly_sampled>(types, &bound); },
                       "indirectly_sampled.referring", "a struct's reference is checked");
    object.atomic.newest = &number;
    test_hosts_refused(make, "indirectly_sampled.atomic", "and its atomic");
    object.atomic.newest = nullptr;
    object.viewed.text = "text";
    test_hosts_refused(make, "indirectly_sampled.viewed", "and its view");
    object.viewed = {{}, &one, {}};
    test_hosts_refused(make, "indirectly_sampled.viewed", "and its optional");
    object.viewed = {{}, nullptr, &number};
    test_hosts_refused(make, "indirectly_sampled.viewed", "and its variant");
    object.viewed.either = device.get();
    tap_ok(make().get(), "where the device's addresses pass");

    using counter = decltype(late_samples::count);
    const hidden_samples chosen = {{&number}, {{}, counter(*device.get())}};
    const hidden_samples late = {{}, {{}, counter(number)}};
    test_hosts_refused([&] { vtfix::mirror<hidden_samples>(types, &chosen); },
                       "hidden_samples.chosen", "a variant may be the only member");
    test_hosts_refused([&] { vtfix::mirror<hidden_samples>(types, &late); }, "hidden_samples.late",
                       "and one with no default may follow many");
    test_throws([&] { vtfix::save(types, make()); }, VTFIX_ERROR_POINTER, "referring|leaves",
                "an image takes no such pointer");

    optionally_pointing pointing;
    vtfix::mirror<optionally_pointing> copy(types, &pointing);
    const auto stale = reinterpret_cast<std::uintptr_t>(&number) & ~std::uintptr_t{0xff};
    std::memcpy(reinterpret_cast<char *>(&pointing) + sizeof stale, &stale, sizeof stale);
    copy.download();
    tap_ok(!pointing.number, "a download takes no optional's padding for a pointer");
    pointing.number = device.get();
    copy.update();
    test_throws([&] { vtfix::save(types, copy); }, VTFIX_ERROR_POINTER, "leaves",
                "and an image no pointer that it holds");
}

inline void addresses_of_what_is_copied(const vtfix::registry &types)
{
    vtfix::arena arena(types);
    for (const bool is_of_arena : {false, true}) {
        sampling_itself &object = *arena.make<sampling_itself>();
        object = {{1, 2, 3}, {{10}, {20}}, {true, object.numbers}, {object.scales, 2}, {}};
        auto copy = is_of_arena ? vtfix::mirror<sampling_itself>(types, arena, &object)
                                : vtfix::mirror<sampling_itself>(types, &object);
        change(types, copy, 1);
        const int before = object.value();
        copy.download();
        tap_ok(before == 21 && object.value() == 24 && object.view.first == &object.numbers[1],
               "an undeclared pointer into the %s is translated, both ways",
               is_of_arena ? "arena" : "graph");
        const std::vector<char> image = vtfix::save(types, copy);
        const vtfix::loaded<sampling_itself> loaded(types, image.data(), image.size());
        change(types, copy, 1);
        test_equal(run_on_device(types, step<sampling_itself>{loaded.get(), 0}), 24,
                   "and in an image");
        object.maybe = object.scales;
        if (is_of_arena)
            test_throws([&] { copy.update(); }, VTFIX_ERROR_DECLARATION, "maybe|vtfix_mirror_new",
                        "but an arena refuses its own plain data in an optional");
        object.maybe.reset();
    }
    struct {
        sampling_itself object;
        scaled after[2];
    } both = {};
    both.object.counted = {both.after, 2};
    test_hosts_refused([&] { vtfix::mirror<sampling_itself>(types, &both.object); },
                       "counted.first",
                       "a pointer and a count are taken neither for one object nor for an end");
}

inline void either_side_in_mirrors(const vtfix::registry &types)
{
    square first(2), second(3);
    const vtfix::buffer<square> uploaded(types);
    const vtfix::buffer<char> letter(types, 1, VTFIX_MEMORY_PINNED);
    types.upload(uploaded.get(), &first);
    *letter.get() = 10;
    either_side object = {{uploaded.get(), 0}, &second, {letter.get(), 1}, {}, {}};
    vtfix::mirror<either_side> copy(types, &object);
    *letter.get() = 20;
    test_equal(value_of(types, copy), 4 + 9 + 20, "what the device can use is not copied");

    std::swap(object.weighted.first, *object.maybe);
    copy.update(&object);
    change(types, copy, 1);
    copy.download();
    tap_ok(second.size == 4 && object.weighted.first == &second && object.maybe == uploaded.get(),
           "a pointer may change sides");
    const std::pair<shape *, int> alone = {uploaded.get(), 0};
    const vtfix::mirror<std::pair<shape *, int>> of_pair(types, &alone);
    test_throws([&] { vtfix::save(types, of_pair); }, VTFIX_ERROR_POINTER, "first|leaves",
                "an image refuses the device's address");

    const vtfix::buffer<square> pinned(types, 1, VTFIX_MEMORY_PINNED);
    object.weighted.first = new (pinned.get()) square(5);
    copy.update();
    types.fix(pinned.get());
    tap_ok(!copy.device_address(pinned.get()) && value_of(types, copy) == 25 + 4 + 20,
           "a pinned object is left where it is, and may be fixed later");

    object.counted.first = &second.size;
    test_hosts_refused([&] { copy.sync(); }, "either_side.counted.first",
                       "a host address with no length is refused");
    object.counted.first = nullptr;
    object.called.first = not_listed;
    test_throws([&] { copy.sync(); }, VTFIX_ERROR_OBJECT, "called.first|vtfix::functions",
                "and so is a host function that is not listed");
    object.called.first = doubled;
    copy.sync();
    object.called.first = nullptr;
    copy.download();
    tap_ok(object.called.first == doubled, "one that is listed crosses");
}

inline void either_side_elsewhere(const vtfix::registry &types)
{
    square one(2);
    const vtfix::buffer<square> device(types);
    const vtfix::buffer<either_side> uploaded(types);
    types.upload(device.get(), &one);
    either_side object = {{device.get(), 0}, device.get(), "", {}, {}};
    const auto upload = [&] { types.upload(uploaded.get(), &object); };
    upload();
    test_equal(run_on_device(types, step<either_side>{uploaded.get(), 0}), 8,
               "an upload takes the device's addresses");
    object.maybe = &one;
    test_throws(upload, VTFIX_ERROR_DECLARATION, "either_side.maybe|host address|vtfix_mirror_new",
                "but not the host's, in an optional");
    object = {{&one, 0}, {}, {}, {}, {}};
    test_throws(upload, VTFIX_ERROR_ARGUMENT, "weighted.first|vtfix_mirror_new", "or in a pair");

    vtfix::arena arena(types);
    square *const inside = arena.make<square>(3);
    auto *const made = arena.make<either_side>(either_side{{inside, 0}, device.get(), {}, {}, {}});
    vtfix::mirror<either_side> copy(types, arena, made,
                                    vtfix::mirror_options().bind(&one, device.get()));
    change(types, copy, 1);
    copy.download();
    tap_ok(value_of(types, copy) == 16 + 4 && inside->size == 4 && made->maybe == device.get(),
           "an arena translates its own addresses, and leaves the device's");
    made->weighted.first = &one;
    copy.update();
    test_equal(value_of(types, copy), 8, "it translates bound ones too");
    made->weighted.first = arena.make<square>(5);
    test_throws([&] { copy.update(); }, VTFIX_ERROR_POINTER, "weighted.first|leaves the arena",
                "and refuses others");
    made->maybe = inside;
    test_throws([&] { copy.sync(); }, VTFIX_ERROR_DECLARATION, "either_side.maybe|vtfix_mirror_new",
                "and its own in an optional");
}

#endif
