// Each kind of class crosses, is called there, and comes back. This is linked with each build of
// zoo.cu in turn.
#include "check.hpp"
#include "zoo.hpp"

using registry = vtfix::registry;

template <class T> static bool same_bytes(const T &a, const void *b, std::size_t size = sizeof(T))
{
    return std::memcmp(static_cast<const void *>(&a), b, size) == 0;
}

// Where a base of the host's object lies in its copy. A cast would read the copy's vptr.
template <class Base, class T> static Base *base_in(T *copy, const T &original)
{
    const auto offset = reinterpret_cast<const char *>(static_cast<const Base *>(&original)) -
                        reinterpret_cast<const char *>(&original);
    return reinterpret_cast<Base *>(reinterpret_cast<char *>(copy) + offset);
}

template <class T> static bool has_class_of(const T &original, T *copy)
{
    animal *const base = base_in<animal>(copy, original);
    if constexpr (std::is_convertible_v<T *, tagged *>)
        if (dynamic_cast<tagged *>(base) != base_in<tagged>(copy, original))
            return false;
    return typeid(*base) == typeid(T) && dynamic_cast<T *>(base) == copy &&
           dynamic_cast<void *>(base) == copy;
}

template <class T> static void check_calls(const registry &types, const T &object, const char *name)
{
    const vtfix::buffer<T> copy(types);
    types.upload(copy.get(), &object);
    test_equal(value_on_device(types, base_in<animal>(copy.get(), object)), object.value(), name);
    if (types.backend() == VTFIX_BACKEND_CPU)
        tap_ok(has_class_of(object, copy.get()), "and typeid and dynamic_cast know its class");
    if constexpr (std::is_convertible_v<T *, tagged *>)
        test_equal(label_on_device(types, base_in<tagged>(copy.get(), object)), object.label(),
                   "and so does its other base");
}

static void each_kind_is_called(const registry &types)
{
    check_calls(types, simple(1), "no default constructor");
    check_calls(types, lookalike(2), "the same methods as its base");
    check_calls(types, uncopyable(3), "a deleted copy constructor");
    check_calls(types, noisy(4), "a host-only destructor and method");
    check_calls(types, mortal(5), "a two-sided destructor");
    check_calls(types, puppy(6, "Rex"), "a std::string member");
    check_calls(types, scaled<4>(7), "a template");
    check_calls(types, scaled<-4>(7), "another instance of it");
    check_calls(types, aligned(8), "over-aligned");
    check_calls(types, sealed(9), "final");
    check_calls(types, second(10), "multiple inheritance");
    check_calls(types, covariant(11), "a covariant return");
    check_calls(types, diamond(12), "virtual bases");
    check_calls(types, sealed_diamond(13), "final, with virtual bases");
    check_calls(types, twice(14), "one base twice");
    check_calls(types, herd(15), "private polymorphic members");
    check_calls(types, foreign_diamond(), "made in another library");
}

static void unnamed_classes_are_called(const registry &types)
{
    for (const animal *object : {&hidden_animal(), &device_only_animal()}) {
        const vtfix::buffer<second> room(types);
        animal *const copy = reinterpret_cast<animal *>(room.get());
        types.upload(copy, object);
        test_equal(value_on_device(types, copy), object->value(), "through its abstract base");
    }
}

static void no_user_code_runs(const registry &types)
{
    const noisy object(1);
    const int before = side_effects;
    const vtfix::buffer<noisy> copy(types);
    types.upload(copy.get(), &object);
    test_equal(side_effects, before, "in an upload");
}

static void both_libraries_tables_are_known(const registry &types)
{
    const diamond local(31);
    tap_ok(!same_bytes(local, &foreign_diamond(), sizeof(void *)),
           "the other library has its own vtable");
    check_calls(types, local, "this library's object");
    check_calls(types, foreign_diamond(), "the other's");
}

static void device_destroys_fixed_object(const registry &types)
{
    const vtfix::buffer<int> outcome(types);
    mortal object(77);
    object.outcome = outcome.get();
    const vtfix::buffer<mortal> copy(types);
    types.upload(copy.get(), &object);
    change_on_device(types, copy.get());
    int last = 0;
    outcome.copy_to(&last);
    test_equal(last, 77, "its own destructor runs, and the thread goes on");
}

static void round_trip(const registry &types)
{
    diamond objects[3] = {diamond(1), diamond(2), diamond(3)};
    const vtfix::buffer<diamond> copies(types, 3);
    types.upload(copies.get(), objects, 3);
    alignas(diamond) unsigned char raw[sizeof objects];
    types.download(static_cast<void *>(raw), copies.get(), 3);
    tap_ok(same_bytes(objects, raw), "gives the same bytes");

    diamond expected(2);
    expected.change();
    change_on_device(types, base_in<animal>(copies.get() + 1, objects[1]));
    types.download(objects, copies.get(), 3);
    const animal *volatile changed = &objects[1];
    test_equal(changed->value(), expected.value(), "a live object gets the device's change");
    tap_ok(typeid(*changed) == typeid(diamond), "and keeps its class");
}

static void download_spares_host_members(const registry &types)
{
    kitten object(1, "a name that is too long for the small buffer");
    const vtfix::buffer<kitten> copy(types);
    types.upload(copy.get(), &object);
    object.name() = "another name, given since, that needs a new and larger allocation";
    change_on_device(types, base_in<animal>(copy.get(), object));
    types.download(&object, copy.get());
    test_equal(object.number, 8, "the data comes back");
    tap_contains(object.name().c_str(), "given since", "the base's private string is untouched");
}

static void download_refuses_what_may_be_unsafe(const registry &types)
{
    puppy object(1, "Rex");
    const vtfix::buffer<puppy> copy(types);
    types.upload(copy.get(), &object);
    object.number = 2;
    test_throws([&] { types.download(&object, copy.get()); }, VTFIX_ERROR_ARGUMENT,
                "puppy|stale pointers", "a base's declaration does not vouch for a subclass");
    test_equal(object.number, 2, "and nothing is written");

    const simple original(1);
    lookalike other(5);
    const vtfix::buffer<simple> plain(types);
    types.upload(plain.get(), &original);
    test_throws([&] { types.download<simple>(&other, plain.get()); }, VTFIX_ERROR_OBJECT,
                "lookalike", "a live object of another class is refused");
}

struct careless {
    long number;
    std::string forgotten;
};
VTFIX_MEMBERS(careless);

static void download_trusts_a_declaration(const registry &types)
{
    careless object{1, std::string(100, 'a')};
    const vtfix::buffer<careless> copy(types);
    types.upload(copy.get(), &object);
    object.number = 2;
    types.download(&object, copy.get());
    test_equal(object.number, 1, "a declared class with a destructor is overwritten");
}

static void subclasses_are_refused(const registry &types)
{
    const vtfix::buffer<simple> copy(types);
    const stray unlisted(1);
    test_throws([&] { types.upload(copy.get(), &unlisted); }, VTFIX_ERROR_OBJECT,
                "class stray is not registered|VTFIX_CLASSES(zoo", "an unregistered one");
    const vtfix::buffer<stray> own(types);
    test_throws([&] { types.upload(own.get(), &unlisted); }, VTFIX_ERROR_DECLARATION,
                "class stray is not registered", "also by its own type");
    test_throws([&] { types.add_example<simple>(unlisted); }, VTFIX_ERROR_OBJECT, "simple|stray",
                "also as an example of its base");
    const lookalike listed(1);
    test_throws([&] { types.upload(copy.get(), &listed); }, VTFIX_ERROR_OBJECT, "lookalike|simple",
                "a registered one, in room for its base");

    copy.copy_from(&unlisted);
    test_throws([&] { types.fix(copy.get()); }, VTFIX_ERROR_OBJECT, "class stray is not registered",
                "an unregistered one that is on the device already");
}

static void garbage_is_refused(const registry &types)
{
    static const char text[64] = "no vtable, though it lies in the program's image, as they do";
    const vtfix::buffer<simple> copy(types);
    const std::string on_heap(100, 'x');
    const void *const values[] = {reinterpret_cast<const void *>(8),
                                  reinterpret_cast<const void *>(~std::uintptr_t{7}),
                                  text + 32,
                                  text + 33,
                                  on_heap.data() + 32,
                                  copy.get()};
    for (const void *value : values) {
        const void *const fake[2] = {value, nullptr};
        test_throws([&] { types.upload(copy.get(), reinterpret_cast<const simple *>(fake)); },
                    VTFIX_ERROR_OBJECT, "no vtable", "a word that is no vptr");
    }
}

static void device_bytes_need_a_type_or_example(const registry &types)
{
    const uncopyable object(21);
    const vtfix::buffer<uncopyable> copy(types);
    copy.copy_from(&object);
    animal *const base = copy.get();
    test_throws([&] { types.fix(base); }, VTFIX_ERROR_OBJECT, "static type|example",
                "with neither, the error says so");
    types.add_example(object);
    tap_equal(types.check_objects(base).host.count, 1, "the census finds it still the host's");
    types.fix(base);
    tap_equal(types.check_objects(base).ready.count, 1, "and then ready");
    test_equal(value_on_device(types, base), 42, "an example serves");

    const pen objects = {simple(1), {second(2), second(3)}};
    const vtfix::buffer<pen> holder(types);
    holder.copy_from(&objects);
    types.fix(holder.get());
    test_equal(label_on_device(types, &holder.get()->others[1]), objects.others[1].label(),
               "so does a static type");

    const lookalike subclass(6);
    const vtfix::buffer<lookalike> whole(types);
    whole.copy_from(&subclass);
    types.fix<simple>(whole.get());
    test_equal(value_on_device(types, whole.get()), subclass.value(),
               "also that of a base with objects of its own");

    const scaled<4> array[2] = {scaled<4>(1), scaled<4>(2)};
    const vtfix::buffer<scaled<4>> vouched(types, 2);
    vouched.copy_from(array);
    types.fix(vouched.get(), vtfix::vouched(2));
    test_equal(value_on_device(types, vouched.get() + 1), 8, "and the caller's word");
    test_throws([&] { types.fix(base, vtfix::vouched()); }, VTFIX_ERROR_ARGUMENT, "abstract|animal",
                "but not for an abstract class");
    test_throws([&] { types.add_example<animal>(object); }, VTFIX_ERROR_ARGUMENT, "abstract|animal",
                "which has no example either");
}

static void device_built_objects_come_back(const registry &types)
{
    if (gpu_is_simulated())
        return tap_skip("on the test driver", "its kernels build objects with the host's vptrs");
    const diamond original(5);
    const vtfix::buffer<diamond> copies(types, 2);
    types.upload(copies.get(), &original);
    types.upload(copies.get() + 1, &original); // so that the padding has a value
    copy_on_device(types, copies.get() + 1, copies.get());
    diamond back(0);
    if (types.backend() == VTFIX_BACKEND_CUDA)
        test_throws([&] { types.download(&back, copies.get() + 1); }, VTFIX_ERROR_OBJECT,
                    "add_device_example", "the error asks for an example");
    types.add_device_example(copies.get() + 1);
    types.download(&back, copies.get() + 1);
    const animal *volatile called = &back;
    test_equal(called->value(), original.value(), "callable");
}

static void mixed_objects_at_a_stride(const registry &types)
{
    struct cell {
        alignas(simple) char bytes[32];
    } cells[3];
    const animal *const objects[] = {new (&cells[0]) simple(1), new (&cells[1]) scaled<4>(2),
                                     new (&cells[2]) uncopyable(3)};
    const vtfix::buffer<cell> copies(types, 3);
    types.upload(reinterpret_cast<animal *>(copies.get()), objects[0],
                 vtfix::strided(3, sizeof(cell)));
    test_throws([&] { types.fix(reinterpret_cast<animal *>(copies.get()), 3); },
                VTFIX_ERROR_ARGUMENT, "animal is abstract|vtfix::strided",
                "a count alone is refused");
    for (int i = 0; i < 3; i++)
        test_equal(value_on_device(types, reinterpret_cast<animal *>(copies.get() + i)),
                   objects[i]->value(), "each has its own class");
}

static void lists_of_any_base(const registry &types)
{
    const second first(1);
    const diamond other(2);
    const vtfix::buffer<second> first_copy(types);
    const vtfix::buffer<diamond> other_copy(types);
    const animal *const hosts[] = {&first, &other};
    const animal *copies[] = {base_in<animal>(first_copy.get(), first),
                              base_in<animal>(other_copy.get(), other)};
    types.upload(copies, hosts, 2);
    for (int i = 0; i < 2; i++)
        test_equal(value_on_device(types, copies[i]), hosts[i]->value(), "the whole object goes");
}

static void guard_hands_over_and_back(const registry &types)
{
    const vtfix::buffer<kitten> cat_room(types, 1, VTFIX_MEMORY_MANAGED);
    const vtfix::buffer<stray> stray_room(types, 1, VTFIX_MEMORY_MANAGED);
    auto *const cat =
        new (cat_room.get()) kitten(1, "a name that is too long for the small buffer");
    animal *const list[] = {cat, cat, new (stray_room.get()) stray(2)};
    {
        const vtfix::on_device guard(types, list, 2);
        change_on_device(types, list[0]);
    }
    test_equal(list[0]->value(), 8 - 1000, "the host calls it again, and sees the change");
    tap_contains(cat->name().c_str(), "too long", "its string is untouched");
    test_throws([&] { const vtfix::on_device guard(types, list, 3); }, VTFIX_ERROR_OBJECT,
                "object 2|stray", "a faulty object is named");
    tap_ok(typeid(*cat) == typeid(kitten), "and the others are the host's again");
    cat->~kitten();
}

static void passed_by_value(const registry &types)
{
    const second object(5);
    test_equal(value_by_value(types, vtfix::bytes<second>(types, object)),
               object.number + 7 + object.label(), "as an argument, and in local memory");
}

static void async_calls(const registry &types)
{
    const vtfix::buffer<simple> pinned(types, 2, VTFIX_MEMORY_PINNED), copies(types, 2);
    simple *const objects = pinned.get();
    new (objects) simple(1);
    new (objects + 1) simple(2);
    vtfix::report verdict(types);
    const auto finish = [&] {
        types.wait();
        verdict.check();
    };
    types.upload_async(copies.get(), objects, 2, verdict, nullptr);
    finish();
    change_on_device(types, copies.get() + 1);
    types.download_async(objects, copies.get(), 2, verdict, nullptr);
    finish();
    test_equal(static_cast<animal &>(objects[1]).value(), 9, "upload and download");

    types.unfix_async(copies.get(), 2, verdict, nullptr);
    finish();
    tap_equal(types.check_objects(copies.get(), 2).host.count, 2, "unfix");
    types.fix_async(copies.get(), 2, verdict, nullptr);
    finish();
    test_equal(value_on_device(types, copies.get()), 1, "fix");

    new (objects + 1) stray(2);
    types.upload_async(copies.get(), objects, 2, verdict, nullptr);
    test_throws(finish, VTFIX_ERROR_OBJECT, "object 1|stray", "the report throws the verdict");
}

static void buffers(const registry &types)
{
    test_throws([&] { const vtfix::buffer<simple> huge(types, SIZE_MAX / 2); }, VTFIX_ERROR_SIZE,
                "simple|overflow", "a size that overflows is refused");
    const vtfix::buffer<aligned> none(types, 0);
    tap_ok(!none.get() && none.size() == 0, "an empty one is null");
    const vtfix::buffer<int> orphan(registry(zoo, types.backend()));
    const int sent = 5;
    int back = 0;
    orphan.copy_from(&sent);
    orphan.copy_to(&back);
    test_equal(back, sent, "one keeps its registry open");
}

int main()
{
    zoo();
    test_equal(side_effects, 0, "the probes run no constructor or destructor");
    test_on_both(zoo, {
                          TEST_CASE(each_kind_is_called),
                          TEST_CASE(no_user_code_runs),
                          TEST_CASE(unnamed_classes_are_called),
                          TEST_CASE(both_libraries_tables_are_known),
                          TEST_CASE(device_destroys_fixed_object),
                          TEST_CASE(round_trip),
                          TEST_CASE(download_spares_host_members),
                          TEST_CASE(download_refuses_what_may_be_unsafe),
                          TEST_CASE(download_trusts_a_declaration),
                          TEST_CASE(subclasses_are_refused),
                          TEST_CASE(garbage_is_refused),
                          TEST_CASE(device_bytes_need_a_type_or_example),
                          TEST_CASE(device_built_objects_come_back),
                          TEST_CASE(mixed_objects_at_a_stride),
                          TEST_CASE(lists_of_any_base),
                          TEST_CASE(guard_hands_over_and_back),
                          TEST_CASE(passed_by_value),
                          TEST_CASE(async_calls),
                          TEST_CASE(buffers),
                      });
    return tap_done();
}
