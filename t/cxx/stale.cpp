// Plain uses of a mirror that could leave one side stale, or write into freed memory. The guarded
// heap gives each new object the address of the last that died.
#include "check.hpp"
#include "graph.hpp"
#include "launch.hpp"

#include <thread>

using registry = vtfix::registry;

void test_stale_copies();

namespace
{

using owned_node = vtfix::unique_ptr<node, guarded_delete>;

struct holder {
    owned_node child;
    int visits = 0;
};

struct four_arrays {
    std::vector<int> vector{0, 0};
    std::unique_ptr<int[]> unique = std::make_unique<int[]>(2);
    std::shared_ptr<int[]> shared{new int[2]()};
    int *raw = nullptr;
    int length = 2;
};

struct traveller {
    std::optional<path> plan;
    const path *route = nullptr;
};

// As a view of device memory, which the host may resize.
struct with_handle {
    struct {
        void *memory;
        std::size_t bytes;
    } handle;
    int calls;
};

struct padded {
    std::vector<int> numbers;
    short level;
};

struct three_owners {
    vtfix::shared_ptr<leaf> viewer, left, right;
};

struct reader {
    const int *number;
    VTFIX_FN int operator()() const { return *number; }
};

struct reader_from_end {
    const int *end;
    VTFIX_FN int operator()() const { return end[-1]; }
};

} // namespace

VTFIX_MEMBERS(holder, child);
VTFIX_MEMBERS(four_arrays, vector, array(unique, length), array(shared, length),
              array(raw, length));
VTFIX_MEMBERS(traveller, plan, route);
VTFIX_MEMBERS(with_handle, plain(handle));
VTFIX_MEMBERS(padded, numbers);
VTFIX_MEMBERS(three_owners, viewer, left, right);
VTFIX_MEMBERS(reader, exactly(number, 1));
VTFIX_MEMBERS(reader_from_end, borrowed(end));

static owned_node new_leaf(int number)
{
    return owned_node(guarded_heap::make<leaf>(number));
}

// Where the device's copy of a pointer, raw or smart, leads.
template <class Target, class T>
static const Target *target_of(const registry &types, const vtfix::mirror<T> &copy,
                               const void *pointer)
{
    return peek(types, static_cast<const Target *const *>(copy.device_address(pointer)));
}

// ---- Sending ----

static void replaced_child(const registry &types)
{
    holder root{new_leaf(0)};
    vtfix::mirror<holder> copy(types, &root);
    int right = 0;
    for (int frame = 1; frame <= 10; frame++) {
        // Every other one has the address of the child before it.
        if (frame % 2)
            root.child.reset();
        root.child = new_leaf(frame);
        copy.sync(&root);
        right += value_on_device(types, target_of<node>(types, copy, &root.child)) == frame;
    }
    test_equal(right, 10, "is sent each time");
}

static void twin_of_a_dead_object(const registry &types)
{
    holder root;
    const auto make = [&](int number) {
        root.child.reset();
        crowd *const made = guarded_heap::make<crowd>(0);
        made->numbers.assign(3, number);
        root.child.reset(made);
        return made;
    };
    const crowd *const first = make(1);
    vtfix::mirror<holder> copy(types, &root);
    const crowd *const second = make(2);
    copy.sync(&root);
    tap_ok(first == second, "has its address");
    test_equal(peek(types, target_of<int>(types, copy, &second->numbers) + 2), 2,
               "but its own vector");
}

static void arrays_of_a_chosen_object(const registry &types)
{
    int numbers[2] = {};
    four_arrays root;
    root.raw = numbers;
    vtfix::mirror<four_arrays> copy(types, &root);
    int *const lasts[] = {&root.vector[1], &root.unique[1], &root.shared[1], &root.raw[1]};
    for (int *const last : lasts)
        *last = 5;
    copy.update(&root);
    int sum = 0;
    for (int *const last : lasts) {
        sum += peek(types, copy.device_address(last));
        poke(types, copy.device_address(last), 30);
    }
    test_equal(sum, 20, "are sent, however it holds them");
    copy.download(&root);
    test_equal(*lasts[0] + *lasts[1] + *lasts[2] + *lasts[3], 120, "and come back with it");
    copy.update(&root);
    test_equal(peek(types, copy.device_address(lasts[0])), 30, "so an update loses no result");
}

static void array_that_moves(const registry &types)
{
    crowd owner(0), viewer(0);
    owner.numbers.reserve(60);
    viewer.view = &owner.numbers.emplace_back(1);
    vtfix::mirror<crowd> copy(types, {root(types, &owner), root(types, &viewer)}, &owner);
    owner.numbers.resize(60);
    copy.sync(&owner);
    owner.numbers[0] = 2;
    copy.update(owner.numbers.data());
    test_equal(peek(types, target_of<int>(types, copy, &viewer.view)), 2,
               "takes along a pointer that the call does not reach");
}

static void emptied_optional(const registry &types)
{
    traveller root;
    root.route = &root.plan.emplace(path{1, {2, 3}});
    vtfix::mirror<traveller> copy(types, &root);
    root.plan.reset();
    root.route = nullptr;
    copy.sync(&root);
    tap_ok(!target_of<path>(types, copy, &root.route), "is sent");
    tap_equal(copy.contents().objects, 1, "and its vector leaves");
}

static void switched_variant(const registry &types)
{
    crowd root(0);
    root.spot = &root.plan.emplace<point>(point{1, 2});
    vtfix::mirror<crowd> copy(types, &root);
    root.spot = nullptr;
    root.route = &root.plan.emplace<path>(path{3, {4, 5}});
    copy.sync(&root);
    test_equal(peek(types, target_of<int>(types, copy, &root.route->steps) + 1), 5,
               "gains a vector");
    root.route = nullptr;
    root.spot = &root.plan.emplace<point>(point{6, 7});
    copy.sync(&root);
    test_equal(peek(types, target_of<point>(types, copy, &root.spot)).y, 7, "and loses it");
}

static void removed_too_soon(const registry &types)
{
    chain prey = {2, nullptr}, hunter = {1, &prey}, newcomer = {3, nullptr}, head = {0, &prey};
    vtfix::mirror<chain> copy(types, {root(types, &head), root(types, &hunter)}, &head);
    head.next = nullptr;
    copy.sync(&head);
    copy.remove(&prey);
    head.next = &newcomer;
    copy.sync(&head);
    test_equal(peek(types, target_of<chain>(types, copy, &hunter.next)).number, 2,
               "keeps its room while the device points to it");
}

static void base_with_a_dead_object(const registry &types)
{
    holder below{new_leaf(1)};
    const vtfix::mirror<holder> base(types, &below);
    below.child.reset();
    const holder above{new_leaf(2)};
    vtfix::mirror_options options;
    options.base = base.handle();
    test_throws([&] { vtfix::mirror<holder>(types, &above, 1, options); }, VTFIX_ERROR_OBJECT,
                "child|lower mirror", "does not stand in for a new one");
}

// ---- Memory ----

static void never_removed(const registry &types)
{
    std::vector<chain> links(types.backend() == VTFIX_BACKEND_CPU ? 2000 : 100);
    chain head = {};
    vtfix::mirror<chain> copy(types, &head);
    for (chain &next : links) {
        head.next = &next;
        copy.sync(&head);
    }
    tap_equal(copy.contents().objects, 2, "the unlinked objects leave");
}

static void level_bookkeeping(const registry &types)
{
    if (types.backend() != VTFIX_BACKEND_CPU || test_is_light())
        return;
    std::uint64_t seed = 1;
    std::vector<std::vector<int>> rows(200, std::vector<int>(250));
    vtfix::mirror<std::vector<std::vector<int>>> copy(types, &rows);
    std::size_t early = 0;
    for (int frame = 0; frame < 1000; frame++) {
        for (int i = 0; i < 20; i++)
            rows[test_random_below(&seed, rows.size())] =
                std::vector<int>(1 + test_random_below(&seed, 500));
        copy.sync();
        if (frame == 64)
            early = copy.contents().host_bytes;
    }
    const std::size_t late = copy.contents().host_bytes;
    tap_ok(late <= early + early / 4, "while vectors come and go");
}

// ---- Downloading ----

static void freed_before_a_download(const registry &types)
{
    holder root{new_leaf(1)};
    vtfix::mirror<holder> copy(types, &root);
    poke(types, copy.device_address(&root.visits), 1);
    change_on_device(types, copy.device_address(root.child.get()));
    root.child.reset();
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "holder|host has changed",
                "is refused");
    tap_ok(!root.child && root.visits == 0 && guarded_heap::is_intact(), "with nothing written");
}

static vtfix::shared_ptr<crowd> new_crowd(std::initializer_list<vtfix::shared_ptr<node>> items)
{
    std::shared_ptr<crowd> made(guarded_heap::make<crowd>(0), guarded_delete());
    made->items.assign(items);
    return made;
}

// The element is as it once was, but the mirror has an array at its target's address by now.
static void element_that_returns(const registry &types)
{
    const auto inner = new_crowd({nullptr, new_crowd({})});
    const auto root = new_crowd({inner});
    const void *const place = inner->items[1].get();
    vtfix::mirror<crowd> copy(types, root);
    inner->items.pop_back();
    root->numbers.assign(2, 0);
    copy.update(root);
    TEST_THAT(root->numbers.data() == place);
    decltype(root->numbers)().swap(root->numbers);
    inner->items.push_back(new_crowd({}));
    copy.update(root);
    const node *const sent = target_of<node>(types, copy, &inner->items[1]);
    tap_ok(inner->items[1].get() == place &&
               peek(types, reinterpret_cast<const void *const *>(sent)) ==
                   peek(types, reinterpret_cast<const void *const *>(copy.get())),
           "leads to a crowd");
}

// A kernel moves the root's first item to the second place, and the first place comes back.
static void move_and_cut_off(const registry &types, vtfix::mirror<crowd> &copy, crowd &root)
{
    poke(types, copy.device_address(&root.items[1]), copy.device_address(root.items[0].get()));
    poke(types, copy.device_address(&root.items[0]), nullptr);
    copy.download(&root.items[0]);
}

static void freed_by_an_outside_owner(const registry &types)
{
    for (const bool is_whole : {true, false}) {
        vtfix::shared_ptr<node> outside = new_crowd({});
        const auto root = new_crowd({outside, nullptr});
        vtfix::mirror<crowd> copy(types, root);
        move_and_cut_off(types, copy, *root);
        outside.reset();
        test_throws([&] { is_whole ? copy.download() : copy.download(&root->items[1]); },
                    VTFIX_ERROR_POINTER, "items[1]|unlinked", "does not come back");
    }
}

// The download sees no clash, since both sides have cleared the same pointer.
static void freed_after_a_piece(const registry &types)
{
    const auto root = new_crowd({new_crowd({}), nullptr, new_crowd({})});
    vtfix::mirror<crowd> copy(types, root);
    poke(types, copy.device_address(&root->items[2]), nullptr);
    copy.download(root);
    poke(types, copy.device_address(&root->items[1]), copy.device_address(root->items[0].get()));
    poke(types, copy.device_address(&root->items[0]), nullptr);
    root->items[0].reset();
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "items[1]|unlinked", "is not read");
}

// A pointer into the dead one lets anything pass for its member.
static void array_in_a_dead_objects_place(const registry &types)
{
    const auto root = new_crowd({new_crowd({}), new_crowd({}), nullptr});
    crowd *const dead = static_cast<crowd *>(root->items[0].get());
    auto &numbers = static_cast<crowd &>(*root->items[1]).numbers;
    dead->spot = std::get_if<point>(&dead->plan);
    vtfix::mirror<crowd> copy(types, root);
    poke(types, copy.device_address(&root->items[2]), copy.device_address<node>(dead));
    poke(types, copy.device_address(&root->items[1]), nullptr);
    root->items[0].reset();
    copy.update(&root->items[0]);
    numbers.assign(2, 0);
    TEST_THAT(static_cast<void *>(numbers.data()) == dead);
    copy.download(&root->items[1]);
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "items[2]|unlinked",
                "is not taken for it");
}

// Its other owner has left the mirror, which may let go of that in any later call.
static void owned_by_what_is_let_go(const registry &types)
{
    const auto root = new_crowd({new_crowd({}), nullptr, nullptr});
    const std::weak_ptr<node> moved = root->items[0];
    root->items[2] = new_crowd({root->items[0]});
    const std::weak_ptr<node> other_owner = root->items[2];
    vtfix::mirror<crowd> copy(types, root);
    poke(types, copy.device_address(&root->items[2]), nullptr);
    copy.download(&root->items[2]);
    copy.contents();
    move_and_cut_off(types, copy, *root);
    for (int i = 0; i < 4; i++)
        copy.download(&root->items[0]);
    tap_ok(other_owner.expired() && !moved.expired(), "outlives that");
    copy.download();
    test_equal(root->items[1].use_count(), 1, "and comes back");
}

static void resized_handle(const registry &types)
{
    char small[1], large[2];
    with_handle root = {{small, sizeof small}, 0};
    vtfix::mirror<with_handle> copy(types, &root);
    root.handle = {large, sizeof large};
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "with_handle|host has changed",
                "is not put back");
    TEST_THAT(root.handle.memory == large && root.handle.bytes == sizeof large);
}

// With the padding after it, the number looks like an address, before and after.
static void address_in_padding(const registry &types)
{
    const auto heap = std::make_unique<long[]>(4);
    const long *const address = heap.get();
    padded root{};
    void *const word = &root.level;
    std::memcpy(word, &address, sizeof address);
    vtfix::mirror<padded> copy(types, &root);
    const auto level = static_cast<short>(root.level ^ 8);
    poke(types, copy.device_address(&root.level), level);
    copy.download();
    test_equal(root.level, level, "does not stop a download");
}

static void owner_beside_a_viewer(const registry &types)
{
    three_owners root;
    root.left = vtfix::make_shared<leaf>(1);
    root.viewer = vtfix::shared_ptr<leaf>(root.left.get(), [](leaf *) {});
    const std::weak_ptr<leaf> watch = root.left;
    {
        vtfix::mirror<three_owners> copy(types, &root);
        poke(types, copy.device_address(&root.right), copy.device_address(root.left.get()));
        poke(types, copy.device_address(&root.left), nullptr);
        copy.download();
    }
    tap_ok(!root.left && watch.use_count() == 1 && root.right == watch.lock(),
           "gives its reference to the slot that a kernel moved it to");
}

static void copy_beside_a_viewer(const registry &types)
{
    for (const bool is_real_first : {false, true}) {
        three_owners root;
        const auto real = vtfix::make_shared<leaf>(1);
        vtfix::shared_ptr<leaf> &viewer = is_real_first ? root.left : root.viewer;
        root.viewer = root.left = real;
        viewer = vtfix::shared_ptr<leaf>(real.get(), [](leaf *) {});
        vtfix::mirror<three_owners> copy(types, &root);
        poke(types, copy.device_address(&root.right), copy.device_address(real.get()));
        test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "two separate counts",
                    "is refused, since either may have been copied");
        viewer = {vtfix::shared_ptr<leaf>(), real.get()};
        copy.download();
        tap_ok(root.right == real && real.use_count() == 3, "unless the viewer has no count");
    }
}

// ---- Bytes ----

static int read_through(const registry &types, const void *bytes, int index = 0)
{
    return peek(types, *static_cast<const int *const *>(bytes) + index);
}

static void bytes_pin_their_targets(const registry &types)
{
    crowd root(0);
    root.numbers.reserve(60);
    const reader first = {&root.numbers.emplace_back(1)};
    vtfix::mirror<crowd> copy(types, &root);
    vtfix::bytes<reader> pinning(types, first, copy);
    root.numbers.assign(60, 2);
    test_throws([&] { copy.sync(); }, VTFIX_ERROR_ARGUMENT, "forget_bytes",
                "an array that they point into does not move");
    test_equal(read_through(types, &pinning), 1, "so they stay good");
    copy.forget_bytes();
    copy.sync();
    new (&pinning) vtfix::bytes<reader>(types, first, copy);
    test_equal(read_through(types, &pinning), 2, "until they are forgotten");

    const auto unlinked = std::move(root.numbers);
    root.numbers = {};
    copy.sync();
    root.numbers.assign(60, 3);
    copy.sync();
    test_equal(read_through(types, &pinning, 59), 2, "nor is its room reused");
}

static void bytes_at_an_end(const registry &types)
{
    crowd root(0);
    root.numbers.reserve(60);
    root.numbers.assign(4, 1);
    vtfix::mirror<crowd> copy(types, &root);
    const vtfix::bytes<reader_from_end> pinning(types, {root.numbers.end()}, copy);
    root.numbers.resize(60);
    test_throws([&] { copy.update(&root); }, VTFIX_ERROR_ARGUMENT, "forget_bytes",
                "pin the array before it");
    test_equal(read_through(types, &pinning, -1), 1, "and stay good");
}

static void bytes_made_again(const registry &types)
{
    crowd owner(0), other(0);
    owner.numbers.reserve(60);
    owner.numbers = other.numbers = {1};
    vtfix::mirror<crowd> copy(types, {root(types, &owner), root(types, &other)}, &owner);
    vtfix::bytes<reader> pinning;
    reader functor = {};
    for (const crowd *const target : {&owner, &owner, &other}) {
        functor.number = target->numbers.data();
        new (&pinning) vtfix::bytes<reader>(types, functor, copy);
    }
    owner.numbers.assign(60, 2);
    test_throws([&] { copy.sync(); }, VTFIX_ERROR_ARGUMENT, "forget_bytes",
                "in one frame, all stay pinned");
    new (&pinning) vtfix::bytes<reader>(types, functor, copy);
    copy.sync();
    test_equal(peek(types, copy.device_address(&owner.numbers.back())), 2,
               "in the next, they let the old target go");

    int sums[2] = {};
    const auto make_some = [&](int &sum) {
        for (int i = 0; i < 8; i++) {
            const vtfix::bytes<reader> made(types, {&owner.numbers[i]}, std::as_const(copy));
            sum += read_through(types, &made);
        }
    };
    std::thread second(make_some, std::ref(sums[1]));
    make_some(sums[0]);
    second.join();
    tap_ok(sums[0] == 16 && sums[1] == 16, "also on two threads");
}

void test_stale_copies()
{
    test_on_both(graph, {
                            TEST_CASE(replaced_child),
                            TEST_CASE(twin_of_a_dead_object),
                            TEST_CASE(arrays_of_a_chosen_object),
                            TEST_CASE(array_that_moves),
                            TEST_CASE(emptied_optional),
                            TEST_CASE(switched_variant),
                            TEST_CASE(removed_too_soon),
                            TEST_CASE(base_with_a_dead_object),
                            TEST_CASE(never_removed),
                            TEST_CASE(level_bookkeeping),
                            TEST_CASE(freed_before_a_download),
                            TEST_CASE(element_that_returns),
                            TEST_CASE(freed_by_an_outside_owner),
                            TEST_CASE(freed_after_a_piece),
                            TEST_CASE(array_in_a_dead_objects_place),
                            TEST_CASE(owned_by_what_is_let_go),
                            TEST_CASE(resized_handle),
                            TEST_CASE(address_in_padding),
                            TEST_CASE(owner_beside_a_viewer),
                            TEST_CASE(copy_beside_a_viewer),
                            TEST_CASE(bytes_pin_their_targets),
                            TEST_CASE(bytes_at_an_end),
                            TEST_CASE(bytes_made_again),
                        });
}
