// VTFIX_CALL gives what the virtual call gives.
#ifndef T_CALLS_CALLS_HPP
#define T_CALLS_CALLS_HPP

#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

// Can be neither copied nor moved.
struct pinned {
    VTFIX_FN explicit pinned(int value) : value(value) {}
    pinned(const pinned &) = delete;
    int value;
};

// Says when it is gone.
struct witness {
    VTFIX_FN ~witness() { *is_alive = false; }
    bool *is_alive;
};

struct pair {
    int first, second;
};

// As a span does, it points to what it was made from.
class glimpse
{
public:
    VTFIX_FN explicit glimpse(const witness &seen) : seen_(&seen) {}
    VTFIX_FN bool is_alive() const { return *seen_->is_alive; }

private:
    const witness *seen_;
};

// Is 1 until it is gone.
struct spark {
    VTFIX_FN ~spark() { glow = 0; }
    volatile int glow = 1;
};

// Neither an aggregate nor a literal, as most vectors are not.
struct place {
    VTFIX_FN explicit place(double x) : x(x) {}
    double x, y = 0;
};

#ifdef VTFIX_HAS_MARKS_
#ifdef __NVCC__
static_assert(!vtfix::detail::may_hold_address<place>(), "such calls must be direct");
#endif
static_assert(!vtfix::detail::may_hold_address<const double>());
static_assert(!vtfix::detail::may_hold_address<float4>());
static_assert(!vtfix::detail::may_hold_address<pinned>());
static_assert(vtfix::detail::may_hold_address<glimpse>());
static_assert(vtfix::detail::may_hold_address<witness>());
static_assert(vtfix::detail::may_hold_address<const char *>());
#endif

struct animal {
    VTFIX_FN virtual int legs() const = 0;
    VTFIX_FN virtual int eat(int food = 1) const { return food; }
    VTFIX_FN virtual int eat(pair meal) const { return meal.first - meal.second; }
    VTFIX_FN int hidden() const { return age; }
    VTFIX_FN virtual void grow(int years) { age += years; }
    VTFIX_FN virtual int &own_age() { return age; }
    VTFIX_FN virtual const animal *self() const { return this; }
    VTFIX_FN virtual pinned weight() const { return pinned(age); }
    VTFIX_FN virtual int take(pinned gift) const { return gift.value; }
    VTFIX_FN virtual const witness &pass(const witness &given) const { return given; }
    VTFIX_FN virtual glimpse watch(const witness &given) const { return glimpse(given); }
    VTFIX_FN virtual const spark &keep(const spark &given = spark()) const { return given; }
    virtual const char *name() const { return "animal"; }
    int age = 5;
};

struct swimmer {
    VTFIX_FN virtual int depth() const { return fathoms; }
    int fathoms = 7;
};

// In each way that it can, a call by name would differ here from one through `animal`.
class dog : public animal
{
public:
    VTFIX_FN int eat(int food = 1000) const override { return 10 * food; }
    VTFIX_FN int eat(pair meal) const override { return meal.first + meal.second; }
    VTFIX_FN int eat(double) const { return -1; }
    VTFIX_FN int hidden() const { return -1; }
    const char *name() const override { return "dog"; }
    VTFIX_FN void grow(int years) override { age += 7 * years; }
    VTFIX_FN pinned weight() const override { return pinned(3 * age); }

private:
    VTFIX_FN int legs() const override { return 4; }
};

struct lame_dog : dog {
    VTFIX_FN int legs() const override { return 3; }
};

// `animal` is not its first base.
struct duck final : swimmer, animal {
    VTFIX_FN int legs() const override { return 2 * fathoms; }
    VTFIX_FN int depth() const override { return age + 100; }
    VTFIX_FN int &own_age() override { return fathoms; }
    VTFIX_FN const duck *self() const override { return this; }
};

struct eel : virtual animal {
    VTFIX_FN int legs() const override { return length; }
    int length = 60;
};

template <class, int count> struct insect : animal {
    VTFIX_FN int legs() const override { return count; }
};

// In no module: only device code builds it.
struct stray_dog : dog {
    VTFIX_FN int legs() const override { return 5; }
};

VTFIX_MEMBERS(animal);
VTFIX_MEMBERS(duck);
VTFIX_MEMBERS(eel);

#define CENTIPEDES                                                                                 \
    insect<int, 30>, insect<int, 32>, insect<int, 34>, insect<int, 36>, insect<int, 38>,           \
        insect<int, 40>
#define ANIMALS dog, lame_dog, duck, eel, insect<char, 6>, CENTIPEDES
#define NAMED_CALL(pointer, ...) VTFIX_CALL((dog, duck, eel, insect<char, 6>), pointer, __VA_ARGS__)

// Returns the first line at which VTFIX_CALL differs from the virtual call, or 0.
VTFIX_FN __attribute__((noinline)) inline int first_difference(animal *pet)
{
#define EXPECT(...)                                                                                \
    if (!(__VA_ARGS__))                                                                            \
    return __LINE__
#define SAME(...) EXPECT(NAMED_CALL(pet, __VA_ARGS__) == pet->__VA_ARGS__)
    SAME(legs());
    SAME(eat());
    SAME(eat(2.0));
    SAME(eat({8, 3}));
    SAME(hidden());
    SAME(animal::eat(2));
    SAME(take(pinned(9)));
    const auto self = NAMED_CALL(pet, self());
    static_assert(std::is_same_v<decltype(self), const animal *const>);
    EXPECT(self == pet->self());
    const pinned weight = NAMED_CALL(pet, weight());
    EXPECT(weight.value == pet->weight().value);
    EXPECT(&NAMED_CALL(pet, own_age()) == &pet->own_age());
    EXPECT(VTFIX_CALL((dog), VTFIX_CALL((duck), pet, self()), legs()) == pet->legs());
    EXPECT(VTFIX_CALL((dog), pet, eat(VTFIX_CALL((dog), pet, legs()))) == pet->eat(pet->legs()));

    bool is_alive = true;
    EXPECT((NAMED_CALL(pet, pass(witness{&is_alive})), is_alive));
    EXPECT(!is_alive);
    is_alive = true;
    EXPECT(NAMED_CALL(pet, watch(witness{&is_alive})).is_alive());
    EXPECT(NAMED_CALL(pet, keep()).glow == 1);

    animal *const pets[] = {pet, nullptr};
    int index = 0, years = 2;
    const int start = pet->age;
    NAMED_CALL(pets[index++], grow(years++));
    EXPECT(index == 1 && years == 3 && pet->age != start);
    pet->grow(-2);
    EXPECT(pet->age == start);
    return 0;
#undef SAME
#undef EXPECT
}

struct compare_calls {
    animal *pet;
    VTFIX_FN int operator()() const { return first_difference(pet); }
};

template <class T> struct compare_copy {
    const T *original;
    VTFIX_FN int operator()() const
    {
        T copy = *original;
        return first_difference(&copy);
    }
};

struct compare_stray {
    VTFIX_FN int operator()() const
    {
        stray_dog built;
        return first_difference(&built);
    }
};

struct count_legs {
    const animal *pet;
    VTFIX_FN int operator()() const
    {
        return VTFIX_CALL((dog, eel, duck, CENTIPEDES), pet, legs());
    }
};

struct dive {
    vtfix::shared_ptr<const swimmer> *diver;
    VTFIX_FN int operator()() const { return VTFIX_CALL((swimmer, duck), *diver, depth()); }
};

template <class T> void calls_of(const vtfix::registry &types)
{
    T host;
    animal *const pet = &host;
    test_equal(first_difference(pet), 0, "on the host");
    tap_ok(NAMED_CALL(pet, name()) == pet->name(), "of a method that only the host has");
    const vtfix::mirror<animal> fixed(types, pet);
    test_equal(run_on_device(types, compare_calls{fixed.get()}), 0, "on a fixed object");
    test_equal(run_on_device(types, count_legs{fixed.get()}), pet->legs(), "as the host's object");
    test_equal(run_on_device(types, compare_copy<T>{fixed.device_address(&host)}), 0,
               "on a copy that device code made");
}

inline void unlisted_subclass(const vtfix::registry &types)
{
    test_equal(run_on_device(types, compare_stray()), 0, "it gets its own methods");
}

inline void smart_pointer_to_other_base(const vtfix::registry &types)
{
    vtfix::shared_ptr<const swimmer> diver = vtfix::make_shared<duck>();
    const vtfix::mirror<vtfix::shared_ptr<const swimmer>> fixed(types, &diver);
    test_equal(run_on_device(types, dive{fixed.get()}), 105, "the call reaches the duck");
}

#ifdef __CUDACC__
// Gives `pet` a vtable that has its mark and another class's `legs`.
struct forge_vtable {
    animal *pet;
    const animal *other;
    std::size_t *table;
    VTFIX_FN int operator()() const
    {
        const std::size_t *const own = *reinterpret_cast<std::size_t *const *>(pet);
        table[0] = own[-1];
        table[1] = **reinterpret_cast<std::size_t *const *>(other);
        *reinterpret_cast<std::size_t **>(pet) = table + 1;
        return 0;
    }
};

// What a named class's `legs` gives, if the vtable holds that of an insect.
template <class T> int legs_past_vtable(const vtfix::registry &types)
{
    T host;
    const insect<char, 6> ant{};
    const vtfix::mirror<animal> pet(types, &host);
    const vtfix::mirror<const animal> other(types, &ant);
    const vtfix::buffer<std::size_t> table(types, 2);
    run_on_device(types, forge_vtable{pet.get(), other.get(), table.get()});
    return run_on_device(types, count_legs{pet.get()});
}

template <class... Classes> bool all_are_direct(const vtfix::registry &types)
{
    return ((legs_past_vtable<Classes>(types) == Classes().legs()) && ...);
}
#endif

inline void calls_are_direct([[maybe_unused]] const vtfix::registry &types)
{
#if defined(__CUDACC__) && !defined(__CUDACC_DEBUG__)
    if (types.backend() == VTFIX_BACKEND_CUDA) {
        test_equal(legs_past_vtable<dog>(types), 4, "a named class's method is not looked up");
        test_equal(legs_past_vtable<duck>(types), 14, "nor through its second base");
        tap_ok(all_are_direct<CENTIPEDES>(types), "nor at any place in a long list");
        test_equal(legs_past_vtable<lame_dog>(types), 6, "an unnamed subclass's is");
    }
#endif
}

#endif
