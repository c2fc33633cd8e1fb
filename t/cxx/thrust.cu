// Fixed objects in a Thrust device_vector.
#include "check.hpp"

#include <thrust/device_vector.h>
#include <thrust/tabulate.h>

struct shape {
    VTFIX_FN virtual int area() const = 0;
};

struct square : shape {
    VTFIX_FN explicit square(int length = 0) : side(length) {}
    VTFIX_FN int area() const override { return side * side; }
    int side;
};

struct scaled {
    square factor = square(3);
    __device__ int operator()(int index) const
    {
        const shape *volatile base = &factor;
        return index * base->area();
    }
};
VTFIX_MEMBERS(scaled, factor);

VTFIX_CLASSES(shapes, square);

// By pointer, since Thrust may copy an element that it passes, and a copy has a fresh vptr.
struct area_at {
    const square *objects;
    __device__ int operator()(int index) const
    {
        const shape *volatile base = objects + index;
        return base->area();
    }
};

static void check_areas(const square *objects, const std::vector<square> &originals,
                        const char *name)
{
    thrust::device_vector<int> areas(originals.size());
    thrust::tabulate(areas.begin(), areas.end(), area_at{objects});
    std::vector<int> found(areas.size());
    thrust::copy(areas.begin(), areas.end(), found.begin());
    tap_ok(std::equal(found.begin(), found.end(), originals.begin(), originals.end(),
                      [](int area, const square &original) { return area == original.area(); }),
           "%s", name);
}

int main()
{
    if (!test_has_gpu(shapes))
        return tap_done();
    const vtfix::registry types(shapes);
    types.check_kernel();
    std::vector<square> squares(1000);
    for (int side = 0; side < 1000; side++)
        squares[side].side = side;

    thrust::device_vector<square> objects(squares.size());
    square *const first = thrust::raw_pointer_cast(objects.data());
    types.upload(first, squares.data(), squares.size());
    check_areas(first, squares, "objects that were uploaded into it are called by Thrust");

    squares[7].side = 70;
    MUST(vtfix_copy(types.handle(), first, squares.data(), squares.size() * sizeof(square)));
    types.fix(first, squares.size());
    check_areas(first, squares, "and so are objects that were fixed in place");

    std::vector<square> back(squares.size());
    types.download(back.data(), first, back.size());
    test_equal(back[7].area(), 4900, "they come back");

    thrust::device_vector<int> numbers(3);
    thrust::tabulate(numbers.begin(), numbers.end(), vtfix::bytes<scaled>(types, scaled()));
    test_equal(numbers[2], 18, "the bytes of a functor are a functor");
    return tap_done();
}
