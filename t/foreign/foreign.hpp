// What the tests of other people's types share.
#ifndef T_FOREIGN_FOREIGN_HPP
#define T_FOREIGN_FOREIGN_HPP

#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

struct shape {
    virtual ~shape() = default;
    VTFIX_FN virtual int value() const = 0;
};

struct square : shape {
    explicit square(int length) : side(length) {}
    VTFIX_FN int value() const override { return side * side; }
    int side;
};

// What the root's value() gives on the device.
template <class Copy> int value_of(const vtfix::registry &types, const Copy &copy)
{
    return run_on_device(types,
                         value_call<std::remove_pointer_t<decltype(copy.get())>>{copy.get()});
}

template <class T> void change(const vtfix::registry &types, const vtfix::mirror<T> &copy)
{
    run_on_device(types, change_call<T>{copy.get()});
}

template <class T> int value_of_image(const vtfix::registry &types, const vtfix::mirror<T> &copy)
{
    const std::vector<char> image = vtfix::save(types, copy);
    return value_of(types, vtfix::loaded<T>(types, image.data(), image.size()));
}

#endif
