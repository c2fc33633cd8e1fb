// What the tests of members share.
#ifndef T_MEMBERS_MEMBERS_HPP
#define T_MEMBERS_MEMBERS_HPP

#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

struct shape {
    int size = 1;
    VTFIX_FN virtual ~shape() {}
    VTFIX_FN virtual int value() const { return size; }
};
VTFIX_MEMBERS(shape);

struct square : shape {
    explicit square(int side = 1) { size = side; }
    VTFIX_FN int value() const override { return size * size; }
};
VTFIX_MEMBERS(square);

template <class T> struct step {
    T *object;
    int which;
    VTFIX_FN int operator()() const { return which ? object->change(which) : object->value(); }
};

template <class T> int value_of(const vtfix::registry &types, const vtfix::mirror<T> &copy)
{
    return run_on_device(types, step<T>{copy.get(), 0});
}

template <class T>
void change(const vtfix::registry &types, const vtfix::mirror<T> &copy, int which)
{
    run_on_device(types, step<T>{copy.get(), which});
}

// `edit` changes all that `object` points to, in place. The cpu back end could read that through a
// host pointer, so the copy must keep its old value until it is updated. Change 1 must come back.
template <class T, class Edit>
void test_crossing(const vtfix::registry &types, T &object, Edit edit)
{
    vtfix::mirror<T> copy(types, &object);
    const int first = object.value();
    edit();
    const int second = object.value();
    test_equal(value_of(types, copy), first, "the copy has all its own members");
    copy.update();
    tap_ok(second != first && value_of(types, copy) == second, "an update sends them again");
    change(types, copy, 1);
    const int third = value_of(types, copy);
    copy.download();
    tap_ok(third != second && object.value() == third, "a download brings them back");
}

// The device makes a change that the host must not take.
template <class T>
void test_kept(const vtfix::registry &types, T &object, int which, const char *name)
{
    vtfix::mirror<T> copy(types, &object);
    const int before = object.value();
    change(types, copy, which);
    bool is_refused = false;
    try {
        copy.download();
    } catch (const vtfix::error &) {
        is_refused = true;
    }
    tap_ok(is_refused && object.value() == before, "a download refuses %s", name);
}

// What device code has no method for.
template <class T> VTFIX_FN void swap_bytes(T &left, T &right)
{
    auto *const a = reinterpret_cast<unsigned char *>(&left);
    auto *const b = reinterpret_cast<unsigned char *>(&right);
    for (std::size_t i = 0; i < vtfix::detail::size_of<T>; i++) {
        const unsigned char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

#endif
