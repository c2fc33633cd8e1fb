// Methods are defined in their own files, compiled separately with -rdc, and linked as one.
#include "../stuck.hpp"
#include "shapes.hpp"

VTFIX_CLASSES(shapes, Square, Triangle);

__global__ void measure(const Shape *shape, int *area)
{
    *area = shape->area();
}

template <class T> static void show(const vtfix::registry &types, const char *what, const T &shape)
{
    const vtfix::buffer<T> on_device(types);
    const vtfix::buffer<int> area(types);
    types.upload(on_device.get(), &shape);
    measure<<<1, 1>>>(on_device.get(), area.get());
    compare(what, result_of(area), shape.area());
}

int main()
{
    return run([] {
        const vtfix::registry types(shapes);
        types.check_kernel(measure); // says so if the kernel is in another device link
        show(types, "square", Square(3));
        show(types, "triangle", Triangle(4, 5));
    });
}
