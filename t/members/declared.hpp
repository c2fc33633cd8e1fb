// Classes whose members need a declaration to say what their types cannot.
#ifndef T_MEMBERS_DECLARED_HPP
#define T_MEMBERS_DECLARED_HPP

#include "members.hpp"

class referring : public virtual shape
{
    VTFIX_FRIEND;

public:
    referring(const shape &target, int (&pair)[2]) : target_(target), pair_(pair), self_(*this) {}

    VTFIX_FN int value() const override { return target_.value() + pair_[1] + self_.size; }

    VTFIX_FN int change(int which)
    {
        if (which == 1)
            return pair_[1] = 50;
        // No C++ can rebind a reference: this one follows the vptr.
        reinterpret_cast<const shape **>(this)[1] = this;
        return 0;
    }

private:
    const shape &target_;
    int (&pair_)[2];
    shape &self_;
};
VTFIX_MEMBERS(referring, target_, pair_, link(self_));

inline void references(const vtfix::registry &types)
{
    square target(3);
    int pair[2] = {1, 2};
    referring object(target, pair);
    test_crossing(types, object, [&] { target.size = pair[1] = object.size = 5; });
    test_kept(types, object, 2, "a reference that was rebound");
}

// A class that only its subclasses may destroy.
class counted_base
{
protected:
    VTFIX_FN virtual ~counted_base() {}
};

VTFIX_FN inline int doubled(int x)
{
    return 2 * x;
}

VTFIX_FN inline int negated(int x)
{
    return -x;
}

inline int unlisted(int x)
{
    return x + 1;
}

struct calling {
    int (*one)(int) = doubled;
    int (*several[2])(int) = {negated, nullptr};

    VTFIX_FN int value() const { return one(100) + several[0](1) + !several[1]; }

    VTFIX_FN int change(int)
    {
        one = doubled;
        return 0;
    }
};
VTFIX_MEMBERS(calling, one, several);

inline void function_pointers(const vtfix::registry &types)
{
    calling object;
    test_crossing(types, object, [&] { object.one = negated; });
    TEST_THAT(object.one == doubled);
    object.several[1] = unlisted;
    test_throws([&] { vtfix::mirror<calling>(types, &object); }, VTFIX_ERROR_OBJECT,
                "calling.several[1]|function", "one that is not listed is refused");
}

class image
{
public:
    image(int *pixels, int *palette, int *starts, int *line)
        : pixels_(pixels), palette_(palette), starts_(starts), line_(line)
    {
    }

    int width() const { return width_; }
    void resize(int width, int height) { width_ = width, height_ = height; }
    VTFIX_FN int value() const { return pixels_[5] + palette_[3] + starts_[2] + line_[1]; }
    VTFIX_FN int change(int) { return pixels_[5] = palette_[3] = starts_[2] = line_[1] = 30; }

    static inline int line_length = 2;

private:
    static const int colors = 4;
    int width_ = 2, height_ = 3;
    int *pixels_, *palette_, *starts_, *line_;
};
VTFIX_MEMBERS(image, array(pixels_, width_, height_), array(palette_, colors),
              computed(starts_, self.width() + 1), array(line_, line_length));

inline void lengths(const vtfix::registry &types)
{
    std::vector<int> pixels(6), palette(4), starts(3), line(2);
    image object(pixels.data(), palette.data(), starts.data(), line.data());
    test_crossing(types, object, [&] { pixels[5] = palette[3] = starts[2] = line[1] = 4; });
    const vtfix::mirror<image> copy(types, &object);
    TEST_THAT(!copy.device_address(pixels.data() + 7) && !copy.device_address(starts.data() + 4));
    object.resize(-2, -3);
    test_throws([&] { vtfix::mirror<image>(types, &object); }, VTFIX_ERROR_SIZE, "pixels_|negative",
                "two negative counts make no length");
}

struct matrix {
    int **cells;
    short height, width;
};
VTFIX_MEMBERS(matrix, rows(cells, height, width));

struct system_of_rows {
    long before;
    matrix held;
    square **ragged;
    unsigned char *lengths;
    int count;

    VTFIX_FN int value() const
    {
        return held.cells[0][2] + held.cells[1][2] + ragged[2][lengths[2] - 1].value();
    }

    VTFIX_FN int change(int)
    {
        swap_bytes(ragged[0], ragged[2]);
        swap_bytes(lengths[0], lengths[2]);
        return held.cells[1][2] = 40;
    }
};
VTFIX_MEMBERS(system_of_rows, held, rows(ragged, count, lengths), array(lengths, count));

inline void rows_of_a_matrix(const vtfix::registry &types)
{
    std::vector<int> first(3, 1), second(3, 2);
    int *cells[] = {first.data(), second.data()};
    std::vector<square> one(1), three(3);
    square *ragged[] = {one.data(), nullptr, three.data()};
    unsigned char lengths[] = {1, 0, 3};
    system_of_rows object = {0, {cells, 2, 3}, ragged, lengths, 3};
    test_crossing(types, object, [&] { first[2] = second[2] = three[2].size = 6; });
}

struct tagged_value {
    enum class sort : char {
        number,
        pointer,
        array
    } is;
    union {
        long number;
        shape *pointer;
        int *array;
    } u;
    int count;

    VTFIX_FN int value() const
    {
        return is == sort::number    ? static_cast<int>(u.number)
               : is == sort::pointer ? u.pointer->value()
                                     : u.array[count - 1];
    }
};
VTFIX_MEMBERS(tagged_value, when(is, tagged_value::sort::pointer, u.pointer),
              when(is, tagged_value::sort::array, array(u.array, count)));

struct erased {
    tagged_value values[3];
    int type = 1, count = 2;
    void *raw = nullptr;
    int owned_type = -1;
    std::shared_ptr<void> owned = std::make_shared<square>(3);

    VTFIX_FN int value() const
    {
        return values[0].value() + values[1].value() + values[2].value() +
               (type == 1 ? static_cast<shape *>(raw)->value() : static_cast<int *>(raw)[1]) +
               static_cast<shape *>(vtfix::get(owned))->value();
    }

    VTFIX_FN int change(int which)
    {
        if (which == 1)
            values[0] = values[1];
        else
            owned_type = 5;
        return 0;
    }
};
VTFIX_MEMBERS(erased, values, when(type, 1, as(raw, shape)), when(type, 2, as(raw, int, count)),
              when(owned_type, -1, as(owned, square)), when(owned_type, 5, as(owned, int)));

inline void tags(const vtfix::registry &types)
{
    using sort = tagged_value::sort;
    square a(2), b(4);
    int numbers[2] = {1, 2};
    erased object = {{{sort::number, {12345}, 0}, {sort::pointer, {}, 0}, {sort::array, {}, 2}}};
    object.values[1].u.pointer = &a;
    object.values[2].u.array = numbers;
    object.raw = static_cast<shape *>(&b);
    test_crossing(types, object, [&] {
        a.size = b.size = numbers[1] = static_cast<square *>(object.owned.get())->size = 9;
    });
    TEST_THAT(object.values[0].is == sort::pointer && object.values[0].u.pointer == &a);
    test_kept(types, object, 2, "another type for what a shared_ptr owns");

    int others[2] = {3, 4};
    object.type = 2;
    object.raw = others;
    const int expected = object.value();
    const vtfix::mirror<erased> copy(types, &object);
    others[1] = 0;
    test_equal(value_of(types, copy), expected, "a void pointer may lead to an array");
    object.type = 3;
    test_throws([&] { vtfix::mirror<erased>(types, &object); }, VTFIX_ERROR_OBJECT,
                "erased.raw|when(tag, 3, as(member, Type))", "but never to no type");
}

struct measuring {
    const shape *target;
    VTFIX_FN int operator()() const { return target->value(); }
};
VTFIX_MEMBERS(measuring, target);

inline void functors(const vtfix::registry &types)
{
    square inside(3), outside(4);
    const vtfix::mirror<shape> scene(types, &inside);
    const vtfix::bytes<measuring> functor(types, {&inside}, scene);
    inside.size = 0;
    test_equal(run_on_device(types, functor), 9, "a functor's bytes lead into a mirror");
    const measuring mirrored = {&outside};
    const vtfix::mirror<measuring> own(types, &mirrored);
    test_equal(run_on_device(types, vtfix::bytes<measuring>(types, mirrored, own)), 16,
               "also one that lies there");
    test_throws([&] { vtfix::bytes<measuring>(types, {&outside}, scene); }, VTFIX_ERROR_POINTER,
                "measuring|offset 0|not in the mirror", "and nowhere else");
}

template <class T, int count> class ring
{
    VTFIX_FRIEND;
    T *items_;

public:
    explicit ring(T *items) : items_(items) {}
    VTFIX_FN T &last() const { return items_[count - 1]; }
};
VTFIX_TEMPLATE_MEMBERS((class T, int count), (ring<T, count>), exactly(items_, count));

template <class A, class B> struct two {
    A *first;
    B second;
};
VTFIX_MEMBERS((two<square, int>), first);

struct instances : ring<int, 2>, two<square, int> {
    ring<square, 1> squares;

    VTFIX_FN int value() const { return last() + first->value() + squares.last().value(); }
    VTFIX_FN int change(int) { return last() = 70; }
};
VTFIX_MEMBERS(instances, squares);

inline void templates(const vtfix::registry &types)
{
    int numbers[2] = {1, 2};
    square a(2), b(3);
    instances object = {ring<int, 2>(numbers), {&a, 0}, ring<square, 1>(&b)};
    test_crossing(types, object, [&] { numbers[1] = a.size = b.size = 5; });
}

#endif
