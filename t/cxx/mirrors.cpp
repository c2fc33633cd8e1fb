// Mirrors and arenas of C++ objects.
#include "check.hpp"
#include "graph.hpp"

using registry = vtfix::registry;
using vtfix::make_shared;

namespace
{

struct raw_scene {
    leaf first{1}, second{20};
    int numbers[6] = {1, 2, 4, 8, 16, 32};
    point points[2] = {{1, 2}, {3, 400}};
    chain links[3] = {{5000, &links[1]}, {60000, &links[2]}, {0, &links[0]}};
    raw root{&first, &second, numbers, points, links};
};

struct repeats_its_base : chain {
};

struct careless {
    leaf member{1};
    vtfix::vector<int> numbers{1};
};

} // namespace

VTFIX_MEMBERS(repeats_its_base, next);
VTFIX_MEMBERS(careless);

static vtfix::shared_ptr<group> make_group()
{
    auto made = make_shared<group>();
    made->items = {make_shared<leaf>(1), make_shared<leaf>(20), make_shared<leaf>(300)};
    made->rows = {{1, 2}, {}, {3}};
    made->leaves.emplace_back(4000);
    made->owned = vtfix::make_unique<leaf>(50000);
    made->buffer = vtfix::make_unique<int[]>(3);
    made->buffer_length = 3;
    made->buffer[2] = 600000;
    made->favourites[1] = vtfix::static_pointer_cast<leaf>(made->items[1]);
    *made->name = "a name that is too long for the small buffer";
    return made;
}

static void raw_pointers(const registry &types)
{
    raw_scene scene;
    vtfix::mirror<node> copy(types, &scene.root);
    const int expected = scene.root.value();
    std::fill(std::begin(scene.numbers), std::end(scene.numbers), 0);
    scene.second.number = scene.points[1].y = scene.links[1].number = 0;
    test_equal(value_on_device(types, copy.get()), expected, "every kind is copied");
    TEST_THAT(copy.host_address(copy.device_address(&scene.points[1])) == &scene.points[1]);

    change_on_device(types, copy.get());
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "leaf|host has changed",
                "a download undoes nothing in an unscanned class that has a destructor");
    scene.second.number = 20;
    copy.download();
    TEST_THAT(scene.root.one() == &scene.second);
    test_equal(scene.numbers[5], 32, "a download brings the arrays back");
}

static void bad_graphs_are_refused(const registry &types)
{
    raw_scene scene;
    const vtfix::buffer<raw> room(types);
    test_throws([&] { types.upload(room.get(), &scene.root); }, VTFIX_ERROR_ARGUMENT, "raw|mirror",
                "upload names the remedy");
    scene.root.set_count(-1);
    test_throws([&] { const vtfix::mirror<node> copy(types, &scene.root); }, VTFIX_ERROR_SIZE,
                "numbers_|negative", "a negative length, by the member's name");

    const auto outer = make_group();
    outer->items[2] = make_shared<unlisted_leaf>(1);
    test_throws([&] { const vtfix::mirror<node> copy(types, outer); }, VTFIX_ERROR_OBJECT,
                "group.items[2]|class unlisted_leaf is not registered",
                "an unregistered subclass, by its path");

    const repeats_its_base repeated{};
    test_throws([&] { const vtfix::mirror<chain> copy(types, &repeated); }, VTFIX_ERROR_DECLARATION,
                "repeats_its_base|next is declared twice", "a member that its base has declared");
}

static void virtual_base_declaration(const registry &types)
{
    const leaf child(41);
    heir parent;
    parent.child = &child;
    const vtfix::mirror<node> copy(types, &parent);
    TEST_THAT(copy.device_address(&child) != nullptr);
    test_equal(value_on_device(types, copy.get()), 42, "is inherited");
}

static void wrappers(const registry &types)
{
    const auto root = make_group();
    const vtfix::mirror<node> copy(types, root);
    const int expected = root->value();
    root->rows[2][0] = root->buffer[2] = root->favourites[1]->number = root->leaves[0].number = 0;
    test_equal(value_on_device(types, copy.get()), expected, "every kind is copied");
    test_equal(root->items[0].use_count(), 1, "the device's copies count nothing");
    test_equal(root->items[1].use_count(), 2, "nor does the mirror");

    const group empty{};
    test_equal(value_on_device(types, vtfix::mirror<node>(types, &empty).get()), 0, "empty ones");

    tree top;
    top.children.emplace_back().weight = 9;
    top.spare = vtfix::make_unique<tree>();
    test_equal(value_on_device(types, vtfix::mirror<node>(types, &top).get()), 9,
               "in a final class that holds itself");
}

static void spans(const registry &types)
{
    test_equal(sum_through_spans(types, {1, 2, 3, 4}), 10 + 30 + 500, "of each kind");
}

static void download_moves_counts(const registry &types)
{
    const auto root = make_group();
    const std::weak_ptr<node> first = root->items[0], second = root->items[1];
    const std::weak_ptr<node> dropped = root->items[2];
    {
        vtfix::mirror<node> copy(types, root);
        change_on_device(types, copy.get());
        const int expected = value_on_device(types, copy.get());
        copy.download();
        test_equal(root->value(), expected, "the host has the device's pointers");
        TEST_THAT(root->items[0] == second.lock() && root->items[1] == first.lock());
        test_equal(first.use_count(), 1, "a pointer that only moved keeps its count");
        test_equal(second.use_count(), 3, "one that was copied gains one");
        test_equal(root->items[2].use_count(), 3, "and its new slot shares that count");
        tap_ok(!dropped.expired(), "an object that lost its last owner lives on with the mirror");
        tap_contains(root->name->c_str(), "too long", "a host-only member is untouched");
    }
    tap_ok(dropped.expired(), "and dies with it");
}

static void update_and_download_of_chosen(const registry &types)
{
    const auto root = make_group();
    vtfix::mirror<group> copy(types, root);
    const int before = root->value();
    root->favourites[1]->number++;
    const int after_one = root->value();
    root->rows[0][1]++;
    copy.update(root->items[1].get());
    TEST_THAT(before != after_one);
    test_equal(value_on_device(types, copy.get()), after_one, "one object, by a base pointer");
    copy.update();
    test_equal(value_on_device(types, copy.get()), root->value(), "all");

    change_on_device(types, copy.device_address(root->items[0].get()));
    change_on_device(types, copy.device_address(root->items[2].get()));
    copy.download(root->items[0].get());
    TEST_THAT(root->items[0]->value() == 8 && root->items[2]->value() == 300);

    root->rows[0].resize(1000);
    root->rows[0].back() = 7000000;
    copy.update();
    test_equal(value_on_device(types, copy.get()), root->value(), "a vector that has grown");
}

static void several_roots(const registry &types)
{
    const leaf first(1), second(2);
    const node *const list[] = {&first, &second, &first};
    const vtfix::mirror<const node *> listed(types, list, 3);
    const node *copies[3];
    vtfix::check(vtfix_copy(types.handle(), copies, listed.get(), sizeof copies));
    TEST_THAT(copies[0] == copies[2] && copies[1] == listed.device_address(list[1]));
    test_equal(value_on_device(types, copies[1]), 2, "a list");

    const vtfix::mirror<node> both(types, {root(types, &first), root(types, list[1])}, &first);
    test_equal(value_on_device(types, both.get()), 1, "the first of two roots, by a later base");
    test_equal(value_on_device(types, both.device_address(list[1])), 2, "and the second");
    tap_equal(both.contents().objects, 2, "are its contents");
    const std::vector<vtfix_root> roots = {root(types, &first)};
    test_throws([&] { const vtfix::mirror<node> other(types, roots, &second); },
                VTFIX_ERROR_POINTER, "no root reaches",
                "an object that they do not reach is refused");

    const leaf array[] = {leaf(4), leaf(5)};
    const vtfix::mirror<node> by_base(types, array, 2);
    test_equal(value_on_device(types, by_base.get()), 4, "an array of a subclass");
    test_equal(value_on_device(types, by_base.device_address<const node>(&array[1])), 5,
               "is copied whole");

    const vtfix::vector<vtfix::shared_ptr<node>> world = {make_shared<leaf>(3)};
    const vtfix::mirror<vtfix::vector<vtfix::shared_ptr<node>>> copy(types, &world);
    test_equal(value_on_device(types, copy.device_address(world[0].get())), 3, "a vector");
}

static void own_allocator(const registry &types)
{
    struct pool {
        vtfix::buffer<char> memory;
        int live;
    } own = {vtfix::buffer<char>(types, 4096), 0};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.context = &own;
    options.allocate = [](void *context, std::size_t, std::size_t) -> void * {
        static_cast<pool *>(context)->live++;
        return static_cast<pool *>(context)->memory.get();
    };
    options.deallocate = [](void *context, void *, std::size_t) {
        static_cast<pool *>(context)->live--;
    };
    const leaf object(5);
    {
        vtfix::mirror<node> first(types, &object, 1, options);
        const vtfix::mirror<node> moved = std::move(first);
        test_equal(own.live, 1, "is called with its own context");
        test_equal(value_on_device(types, moved.get()), 5, "and the mirror can be moved");
    }
    test_equal(own.live, 0, "gets its memory back once");
}

static void diagnosis(const registry &types)
{
    const auto number = std::make_unique<int>(1);
    forgetful object(1);
    object.forgotten = number.get();
    const auto offset = static_cast<std::size_t>(reinterpret_cast<char *>(&object.forgotten) -
                                                 reinterpret_cast<char *>(&object));
    const auto names_it = [&](const std::vector<vtfix::finding> &findings) {
        return std::any_of(findings.begin(), findings.end(), [&](const vtfix::finding &found) {
            return found.type == "forgetful" && found.offset == offset;
        });
    };
    const vtfix::mirror<node> copy(types, &object);
    tap_ok(names_it(types.audit(&object)), "the audit finds a forgotten pointer");
    tap_ok(names_it(copy.audit()), "also in a mirror");

    const careless holder;
    const std::vector<vtfix::finding> findings = types.audit(&holder);
    for (const std::size_t member : {std::size_t{0}, sizeof(leaf)})
        tap_ok(std::any_of(findings.begin(), findings.end(),
                           [=](const vtfix::finding &found) { return found.offset == member; }),
               "and a forgotten %s", member ? "wrapper" : "polymorphic member");

    char picture[4096] = "";
    std::FILE *const file = fmemopen(picture, sizeof picture, "w");
    copy.write_graphviz(file, 10);
    std::fclose(file);
    tap_contains(picture, "digraph|forgetful", "the picture names the class");
}

static void arena_objects(const registry &types)
{
    vtfix::arena arena(types);
    leaf *const leaves = arena.make_array<leaf>(2, 20);
    heir *const parent = arena.make<heir>();
    parent->child = &leaves[1];
    const node **const list = arena.make_array<const node *>(2, parent);
    int *const numbers = arena.make_array<int>(3, 7);
    chain *const link = arena.make<chain>(1, nullptr);
    TEST_THAT(list[1] == parent && numbers[2] == 7 && link->number == 1);

    vtfix::mirror<node> copy(types, arena, parent);
    test_equal(value_on_device(types, copy.get()), 21, "are mirrored");
    const node *listed = nullptr;
    vtfix::check(vtfix_copy(types.handle(), &listed, copy.device_address(list), sizeof(void *)));
    TEST_THAT(listed == copy.get());

    leaves[1].number = 30;
    vtfix::report verdict(types);
    copy.update_async(verdict, nullptr);
    types.wait();
    verdict.check();
    test_equal(value_on_device(types, copy.get()), 31, "and sent again");

    const leaf outside(1);
    test_throws([&] { const vtfix::mirror<node> other(types, arena, &outside); },
                VTFIX_ERROR_POINTER, "outside the arena", "the root must lie there");
    parent->child = &outside;
    test_throws([&] { const vtfix::mirror<node> other(types, arena, parent); }, VTFIX_ERROR_POINTER,
                "child|leaves the arena", "and so must what it points to");
}

namespace
{

struct fragile {
    fragile(int *counter, int limit) : alive(counter), inner(1)
    {
        if (*alive == limit)
            throw std::domain_error("one too many");
        ++*alive;
    }
    ~fragile() { --*alive; }
    int *alive;
    leaf inner;
};

} // namespace

VTFIX_MEMBERS(fragile, host_only(alive), inner);

static void arena_lifetimes(const registry &types)
{
    int alive = 0;
    {
        std::optional<vtfix::arena> arena(types);
        const fragile *const kept = arena->make<fragile>(&alive, 3);
        bool thrown = false;
        try {
            arena->make_array<fragile>(5, &alive, 3);
        } catch (const std::domain_error &) {
            thrown = true;
        }
        tap_ok(thrown && alive == 1, "a constructor that throws undoes its array");
        const vtfix::mirror<node> copy(types, *arena, &kept->inner);
        test_equal(value_on_device(types, copy.get()), 1, "which the mirror leaves out");
        arena.reset();
        test_equal(alive, 1, "objects live as long as a mirror");
    }
    test_equal(alive, 0, "and are then destroyed");
}

static void arena_destroys_early(const registry &types)
{
    int alive = 0;
    {
        vtfix::arena arena(types);
        const fragile *const made = arena.make_array<fragile>(5, &alive, 9);
        vtfix::mirror<node> copy(types, arena, &made->inner);
        arena.destroy(made + 1, 2);
        arena.destroy(made + 4);
        arena.destroy(arena.make_array<int>(3), 3);
        test_equal(alive, 2, "destructors run at once");
        test_throws([&] { arena.destroy(made + 2); }, VTFIX_ERROR_POINTER, "already destroyed",
                    "but not twice");
        test_throws([&] { arena.destroy(made, 2); }, VTFIX_ERROR_POINTER, "already destroyed",
                    "nor for too many");
        const leaf *const born = arena.make<leaf>(8);
        copy.sync();
        TEST_THAT(!copy.device_address(made + 1) && copy.device_address(made + 3));
        test_equal(value_on_device(types, copy.device_address(born)), 8, "a sync follows");
    }
    test_equal(alive, 0, "the rest are destroyed at the end, once");
}

int main()
{
    test_on_both(graph, {
                            TEST_CASE(raw_pointers),
                            TEST_CASE(bad_graphs_are_refused),
                            TEST_CASE(virtual_base_declaration),
                            TEST_CASE(wrappers),
                            TEST_CASE(spans),
                            TEST_CASE(download_moves_counts),
                            TEST_CASE(update_and_download_of_chosen),
                            TEST_CASE(several_roots),
                            TEST_CASE(own_allocator),
                            TEST_CASE(diagnosis),
                            TEST_CASE(arena_objects),
                            TEST_CASE(arena_lifetimes),
                            TEST_CASE(arena_destroys_early),
                        });
    return tap_done();
}
