// A method says which member of a union is there.
#ifndef T_FOREIGN_METHODS_HPP
#define T_FOREIGN_METHODS_HPP

#include "foreign.hpp"

#include <stdexcept>

// A leaf has a number, and no second child.
struct branch {
    VTFIX_FN bool is_inner() const { return children[1] != nullptr; }
    VTFIX_FN int value() const
    {
        return static_cast<int>(is_inner() ? children[0]->number + children[1]->number : number);
    }
    VTFIX_FN void change()
    {
        const int sum = value();
        children[1] = nullptr;
        number = sum + 1;
    }

    union {
        branch *children[2];
        long number;
    };
};
VTFIX_MEMBERS(branch, when(is_inner, true, children));

inline void unions_by_method(const vtfix::registry &types)
{
    branch left = {}, right = {}, root = {{{&left, &right}}};
    left.number = 3, right.number = 40;
    vtfix::mirror<branch> copy(types, &root);
    TEST_THAT(peek(types, copy.get()).children[1] == copy.device_address(&right));
    test_equal(value_of(types, copy), 43, "each object has the member that its method says");
    test_equal(value_of_image(types, copy), 43, "in an image too");

    change(types, copy);
    copy.download();
    TEST_THAT(!root.is_inner() && root.number == 44);
    root = {{{&right, &right}}};
    copy.update(&root);
    test_equal(value_of(types, copy), 80, "the host switches it back");
}

class packet
{
public:
    enum class form {
        number,
        list,
        geometry,
        broken
    };

    packet() : number(0) {}
    packet(const packet &) = delete;
    packet &operator=(const packet &) = delete;
    ~packet()
    {
        if (bits >> 4 == 1)
            list.~vector();
    }

    VTFIX_FN int value() const
    {
        return bits >> 4 == 1 ? list[0] : static_cast<const square *>(geometry)->side;
    }
    VTFIX_FN void change() { bits = 0; }

    unsigned char bits = 0;
    void *geometry = nullptr;
    union {
        int number;
        std::vector<int> list;
    };

private:
    form kind() const
    {
        if (static_cast<form>(bits >> 4) == form::broken)
            throw std::domain_error("broken");
        return static_cast<form>(bits >> 4);
    }
};
VTFIX_MEMBERS(packet, when(kind, packet::form::list, list),
              when(kind, packet::form::geometry, as(geometry, square)));

inline void owners_by_method(const vtfix::registry &types)
{
    square target(6);
    packet original;
    original.geometry = &target;
    test_throws([&] { vtfix::mirror<packet>(types, &original); }, VTFIX_ERROR_OBJECT,
                "geometry has no type", "a void pointer that no value gives a type is refused");
    original.bits = 0x21;
    vtfix::mirror<packet> copy(types, &original);
    TEST_THAT(copy.device_address(&target) && value_of(types, copy) == 6);

    original.geometry = nullptr;
    original.bits = 0x30;
    bool has_thrown = false;
    try {
        copy.sync();
    } catch (const std::domain_error &) {
        has_thrown = true;
    }
    tap_ok(has_thrown, "the method's exception reaches the caller");

    new (&original.list) std::vector<int>{9};
    original.bits = 0x12;
    copy.sync();
    copy.download();
    test_equal(value_of(types, copy), 9, "an alternative may own something");
    change(types, copy);
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "only one side|list",
                "a kernel cannot switch away from that one");
}

#endif
