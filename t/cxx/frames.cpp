// C++ mirrors from frame to frame: what they keep alive, sync and remove, and users' exceptions.
#include "model.hpp"

#include <atomic>
#include <dirent.h>
#include <thread>

using registry = vtfix::registry;
using vtfix::make_shared;

void test_stale_copies();

namespace
{

struct users_own {
};

// Its count method throws on request: for this object, or on any thread but the test's.
struct touchy {
    int count() const
    {
        if (refuses || (refuse_elsewhere && std::this_thread::get_id() != test_thread))
            throw users_own();
        return 1;
    }

    static inline std::atomic<bool> refuse_elsewhere;
    static inline const std::thread::id test_thread = std::this_thread::get_id();
    int *numbers = nullptr;
    bool refuses = false;
};

// A device allocator that counts, and throws on request.
struct allocator {
    vtfix::mirror_options options()
    {
        vtfix::mirror_options made;
        made.context = this;
        made.allocate = [](void *context, std::size_t bytes, std::size_t) {
            auto &self = *static_cast<allocator *>(context);
            if (self.refuses)
                throw users_own();
            self.blocks++;
            return test_alloc(self.types.handle(), VTFIX_MEMORY_DEVICE, bytes);
        };
        made.deallocate = [](void *context, void *memory, std::size_t) {
            auto &self = *static_cast<allocator *>(context);
            self.blocks--;
            MUST(vtfix_free(self.types.handle(), memory));
        };
        return made;
    }

    const registry &types;
    bool refuses = false;
    int blocks = 0;
};

} // namespace

VTFIX_MEMBERS(touchy, array(numbers, count));

template <class Call> static bool throws_users_own(Call call)
{
    try {
        call();
    } catch (const users_own &) {
        return true;
    }
    return false;
}

// A thread that has been joined may still be listed for a moment.
static int count_threads(int expected = INT32_MAX)
{
    int count = 0;
    for (int tries = 0; tries < 1000 && (!count || count > expected); tries++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        DIR *const tasks = opendir("/proc/self/task");
        for (count = 0; tasks && readdir(tasks);)
            count++;
        if (tasks)
            closedir(tasks);
    }
    return count;
}

static vtfix::shared_ptr<group> group_of(std::initializer_list<int> numbers)
{
    auto made = make_shared<group>();
    for (const int number : numbers)
        made->items.push_back(make_shared<leaf>(number));
    return made;
}

static void seeded_frames(const registry &types)
{
    const bool is_quick = types.backend() == VTFIX_BACKEND_CPU && !test_is_light();
    const char *const asked = std::getenv("VTFIX_TEST_SEEDS");
    const unsigned long seeds = asked ? std::strtoul(asked, nullptr, 10) : is_quick ? 16 : 4;
    tally events;
    for (unsigned long seed = 0; seed < seeds; seed++) {
        const int frames = is_quick ? 300 : 60;
        int frame = 0;
        vt_routes_eagerly = seed % 4 == 3;
        try {
            for (scene_model model(types, seed, events); frame < frames; frame++)
                model.play_frame();
        } catch (const std::exception &failure) {
            tap_note("frame %d: %s", frame, failure.what());
        }
        tap_ok(frame == frames && guarded_heap::restart(), "seed %lu: %d frames", seed, frames);
    }
    vt_routes_eagerly = false;
    if (!is_quick || seeds < 16)
        return;
    tap_equal(events.size(), 22, "each kind of event is looked for");
    for (const auto &[name, count] : events)
        tap_ok(count > 0, "%d times, %s", count, name.c_str());
}

static void shared_roots_are_held(const registry &types)
{
    vtfix::shared_ptr<group> root = group_of({1, 2});
    const std::weak_ptr<group> first = root;
    std::optional<vtfix::mirror<node>> copy(std::in_place, types, root);
    node *const kept = copy->device_address(root->items[1].get());
    std::shared_ptr<group> rebuilt = group_of({30});
    rebuilt->items.push_back(root->items[1]);
    root.reset();
    copy->update();
    tap_ok(!first.expired(), "a mirror keeps its root alive");

    copy->sync_from(rebuilt);
    tap_ok(first.expired(), "until it has another");
    test_equal(value_on_device(types, copy->get()), rebuilt->value(), "which get() gives");
    TEST_THAT(copy->device_address(rebuilt->items[1].get()) == kept);

    poke(types, copy->device_address(rebuilt->items.data()), copy->get());
    copy->download();
    test_equal(rebuilt.use_count(), 3, "the device may give the root to a shared pointer");
    rebuilt->items[0].reset();
    const std::weak_ptr<group> second = std::exchange(rebuilt, nullptr);
    test_equal(second.use_count(), 1, "a std::shared_ptr is held too");
    copy.reset();
    tap_ok(second.expired(), "until the mirror goes");
}

template <class Unique> static void holds_temporary_roots(const registry &types)
{
    const auto make = [](std::weak_ptr<node> &watch, int number) {
        Unique root = std::make_unique<group>();
        watch = root->items.emplace_back(make_shared<leaf>(number));
        return root;
    };
    std::weak_ptr<node> first, second, third;
    std::optional<vtfix::mirror<node>> copy(std::in_place, types, make(first, 1));
    change_on_device(types, copy->device_address(first.lock().get()));
    copy->download();
    test_equal(first.expired() ? 0 : first.lock()->value(), 8, "a temporary root lives on");

    Unique next = make(second, 2);
    next->owned = vtfix::make_unique<unlisted_leaf>(0);
    test_throws([&] { vtfix::mirror<node>(types, std::move(next)); }, VTFIX_ERROR_OBJECT, "owned",
                "a constructor that throws");
    test_throws([&] { copy->sync_from(std::move(next)); }, VTFIX_ERROR_OBJECT, "owned",
                "or such a sync_from");
    tap_ok(next && !first.expired(), "takes no root, and drops none");
    next->owned.reset();
    copy->sync_from(next);
    tap_ok(next && first.expired(), "a root that is only lent replaces it");

    group *const inner = next.get();
    copy->sync_from(std::move(next));
    Unique outer = make(third, 30);
    outer->items.emplace_back(std::shared_ptr<node>(), inner);
    copy->sync_from(std::move(outer));
    test_equal(value_on_device(types, copy->get()), 92, "the next root may point to the last");
    tap_ok(!second.expired(), "which then stays");
    copy.reset();
    tap_ok(second.expired() && third.expired(), "until the mirror goes");
}

static void unique_roots_are_held(const registry &types)
{
    holds_temporary_roots<std::unique_ptr<group>>(types);
    holds_temporary_roots<vtfix::unique_ptr<group>>(types);
}

// A kernel drops each leaf, so the mirror becomes its last owner.
static void last_owners_let_go(const registry &types)
{
    const auto root = group_of({0});
    vtfix::mirror<group> copy(types, root);
    std::vector<std::weak_ptr<node>> dropped;
    const auto count_alive = [&] {
        return std::count_if(dropped.begin(), dropped.end(),
                             [](const auto &each) { return !each.expired(); });
    };
    const int frames = types.backend() == VTFIX_BACKEND_CPU ? 4000 : 0;
    for (int frame = 0; frame <= frames; frame++) {
        dropped.push_back(root->items[0]);
        poke(types, copy.device_address(&root->items[0]), nullptr);
        copy.download(root);
        root->items[0] = make_shared<leaf>(frame);
        copy.update(root);
    }
    tap_ok(count_alive() <= 1 + frames / 4, "with chosen calls alone, few are alive");
    copy.update();
    test_equal(count_alive(), 0, "and none after a whole update");
}

static void get_follows_its_array(const registry &types)
{
    const auto root = group_of({});
    root->leaves.reserve(100);
    const leaf &first = root->leaves.emplace_back(1);
    vtfix::mirror<leaf> copy(types, {vtfix::root(types, root.get())}, &first);
    const leaf *const before = copy.get();
    root->leaves.resize(100, leaf(0));
    root->leaves[0].number = 2;
    copy.update(root);
    TEST_THAT(copy.get() != before && value_on_device(types, copy.get()) == 2);
    root->leaves = {};
    copy.update();
    tap_ok(!copy.get(), "and is null once that has left");
}

static void pieces_with_another_owner(const registry &types)
{
    const auto root = group_of({1, 2});
    const vtfix::shared_ptr<node> outside = root->items[0];
    vtfix::mirror<group> copy(types, root);
    poke(types, copy.device_address(&root->items[0]), copy.device_address(root->items[1].get()));
    poke(types, copy.device_address(&root->items[1]), copy.device_address(outside.get()));
    copy.download(&root->items[0]);
    test_equal(outside.use_count(), 1, "after the first piece, no slot owns the object");
    copy.download(&root->items[1]);
    TEST_THAT(root->items[0]->value() == 2 && root->items[1] == outside);
    TEST_THAT(root->items[0].use_count() == 1 && outside.use_count() == 2);
}

// The slot that was sent last for the object is gone, and its other one lies in a dropped group.
static void donor_in_a_dropped_object(const registry &types)
{
    const auto root = group_of({0, 0});
    root->items[0] = group_of({});
    auto &inner = static_cast<group &>(*root->items[0]).items;
    inner.push_back(root->items[1]);
    vtfix::mirror<group> copy(types, root);
    node *const dropped = copy.device_address(inner[0].get());
    for (int turn = 0; turn < 2; turn++) {
        poke(types, copy.device_address(&root->items[0]), turn ? dropped : nullptr);
        root->items[1].reset();
        copy.update(&root->items[1]);
        copy.download(&root->items[0]);
    }
    tap_ok(root->items[0] == inner[0] && inner[0].use_count() == 2, "is found");
}

// A kernel moves a leaf out of its group, and drops the group, which is the leaf's only owner.
static void collection_between_pieces(const registry &types)
{
    const auto root = group_of({0, 0});
    root->items[0] = group_of({7});
    const std::weak_ptr<node> moved = static_cast<group &>(*root->items[0]).items[0];
    vtfix::mirror<group> copy(types, root);
    poke(types, copy.device_address(&root->items[1]), copy.device_address(moved.lock().get()));
    poke(types, copy.device_address(&root->items[0]), nullptr);
    copy.download(&root->items[0]);
    copy.contents();
    for (int i = 0; i < 4; i++)
        copy.update(&root->items[0]);
    tap_ok(moved.expired(), "lets go of what was cut off");
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "items[1]|unlinked",
                "so a pointer to that does not come back");
}

static void pointers_that_own_nothing(const registry &types)
{
    const auto root = group_of({0, 1, 0, 0, 0});
    leaf unowned(5);
    for (const std::size_t i : {0, 2})
        root->items[i] = {std::shared_ptr<node>(), root->items[1].get()};
    root->items[4] = {std::shared_ptr<node>(), &unowned};
    vtfix::mirror<group> copy(types, root);
    poke(types, copy.device_address(&root->items[3]), copy.device_address(root->items[1].get()));
    copy.download();
    test_equal(root->items[3].use_count(), 2, "are passed over for the real owner");
    poke(types, copy.device_address(&root->items[3]), copy.device_address<node>(&unowned));
    copy.download();
    tap_ok(root->items[3].get() == &unowned && root->items[3].use_count() == 0,
           "and are copied where there is none");
}

static void many_in_one_call(const registry &types)
{
    const auto root = group_of({1, 2, 3});
    root->leaves.assign(2, leaf(4));
    root->rows = {{1, 10, 100}};
    vtfix::mirror<group> copy(types, root);
    for (const auto &item : root->items)
        item->change();
    copy.update(root->items);
    test_equal(value_on_device(types, copy.get()), root->value(), "a container of smart pointers");
    root->items[0]->change();
    root->leaves[1].change();
    root->rows[0].erase(root->rows[0].begin());
    copy.update({root->items[0], {root->leaves.data(), 2}, root->rows.data()});
    test_equal(value_on_device(types, copy.get()), root->value(), "a braced list of any kinds");
    root->rows[0].erase(root->rows[0].begin());
    copy.update(root.get());
    test_equal(value_on_device(types, copy.get()), root->value(), "an owner sends its vectors");

    for (const auto &item : root->items)
        change_on_device(types, copy.device_address(item.get()));
    copy.download(std::array<node *, 2>{root->items[0].get(), root->items[2].get()});
    TEST_THAT(root->items[0]->value() == 22 && root->items[1]->value() == 9 &&
              root->items[2]->value() == 17);
}

static void births_and_deaths(const registry &types)
{
    const auto root = group_of({1, 2});
    vtfix::mirror<node> copy(types, root);
    const auto family = group_of({30, 40});
    family->rows = {{500}};
    family->owned = vtfix::make_unique<leaf>(6000);
    root->items.push_back(family);
    copy.sync(root);
    test_equal(value_on_device(types, copy.get()), root->value(), "a parent sends what is new");
    test_equal(static_cast<long long>(copy.depth()), 5,
               "the depth follows; a vector's elements are a level");

    root->items.pop_back();
    copy.sync(root);
    copy.remove({family, family->items[0], family->items[1]});
    TEST_THAT(!copy.device_address(family->owned.get()) &&
              !copy.device_address(family->rows[0].data()));
    test_equal(static_cast<long long>(copy.contents().objects), 5, "the rest stays");
    copy.remove(family);
    test_equal(value_on_device(types, copy.get()), root->value(), "also if they are removed again");

    const leaf array[] = {leaf(7), leaf(8)};
    copy.sync_from(array, 2);
    test_equal(value_on_device(types, copy.device_address<const node>(&array[1])), 8, "new roots");
    copy.sync_from({vtfix::root(types, array), vtfix::root(types, family.get())}, family.get());
    test_equal(value_on_device(types, copy.get()), family->value(), "and several");
}

static void bindings_and_bases(const registry &types)
{
    const auto root = group_of({});
    root->rows = {{1, 2}};
    const int others[] = {30, 400};
    vtfix::buffer<int> bound(types, 2);
    bound.copy_from(others);
    const vtfix::mirror<node> with_binding(
        types, root, vtfix::mirror_options().bind(root->rows[0].data(), bound.get(), 2));
    test_equal(value_on_device(types, with_binding.get()), 430, "a binding");

    allocator counting = {types};
    auto assets = group_of({7});
    const std::weak_ptr<group> watch = assets;
    root->items.push_back(assets->items[0]);
    std::optional<vtfix::mirror<node>> base(std::in_place, types, std::exchange(assets, nullptr),
                                            counting.options());
    vtfix::mirror_options options;
    options.base = base->handle();
    std::optional<vtfix::mirror<node>> top(std::in_place, types, root, options);
    vtfix_mirror *from_c = nullptr;
    MUST(vtfix_mirror_new(&from_c, types.handle(), root.get(), types.run<group>(), &options));
    base.reset();
    test_equal(value_on_device(types, top->get()), 10, "a base outlives its C++ object");
    tap_ok(!watch.expired(), "and so does its root");
    top.reset();
    tap_ok(watch.expired() && counting.blocks == 1, "a C mirror keeps just its device memory");
    vtfix_mirror_free(from_c);
    test_equal(counting.blocks, 0, "which goes back to its allocator last");
}

// Enough objects for several threads.
static void exceptions_come_out(const registry &like)
{
    const registry types(graph, like.backend(), 4);
    std::vector<int> numbers(200000);
    std::vector<touchy> objects(numbers.size() / 2);
    std::vector<touchy *> list;
    for (touchy &each : objects) {
        each.numbers = &numbers[2 * list.size()];
        list.push_back(&each);
    }
    allocator counting = {types};
    const auto make = [&](std::size_t count) {
        return vtfix::mirror<touchy *>(types, list.data(), count, counting.options());
    };
    vtfix::mirror<touchy *> copy = make(2);
    std::thread([] {}).join(); // ThreadSanitizer starts a thread of its own with the first
    const std::size_t all = list.size();
    const int threads = count_threads() + 3; // which the registry may keep

    counting.refuses = true;
    tap_ok(throws_users_own([&] { make(all); }), "from an allocator");
    tap_ok(throws_users_own([&] { copy.sync_from(list.data(), all); }), "in a sync too");
    counting.refuses = false;
    objects.back().refuses = touchy::refuse_elsewhere = true;
    tap_ok(throws_users_own([&] { make(all); }), "from a count method, on any thread");
    touchy::refuse_elsewhere = false;
    objects[1].refuses = true;
    TEST_THAT(throws_users_own([&] { copy.update(); }));
    TEST_THAT(throws_users_own([&] { copy.update(list[1]); }));
    TEST_THAT(throws_users_own([&] { copy.sync(); }));
    TEST_THAT(throws_users_own([&] { copy.download(); }));
    TEST_THAT(throws_users_own([&] { copy.depth(); }));
    TEST_THAT(throws_users_own([&] { (void)types.audit(list[1]); }));
    tap_ok(count_threads(threads) <= threads && counting.blocks == 1, "and leave nothing behind");
    objects[1].refuses = false;
    numbers[2] = 9;
    copy.update();
    test_equal(peek(types, copy.device_address(&numbers[2])), 9, "the mirror still works");
}

int main()
{
    test_on_both(graph, {
                            TEST_CASE(seeded_frames),
                            TEST_CASE(shared_roots_are_held),
                            TEST_CASE(unique_roots_are_held),
                            TEST_CASE(last_owners_let_go),
                            TEST_CASE(get_follows_its_array),
                            TEST_CASE(pieces_with_another_owner),
                            TEST_CASE(donor_in_a_dropped_object),
                            TEST_CASE(collection_between_pieces),
                            TEST_CASE(pointers_that_own_nothing),
                            TEST_CASE(many_in_one_call),
                            TEST_CASE(births_and_deaths),
                            TEST_CASE(bindings_and_bases),
                            TEST_CASE(exceptions_come_out),
                        });
    test_stale_copies();
    return tap_done();
}
