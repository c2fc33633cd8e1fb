// A user's C++ program, built outside the tree against the installed library.
#include <cstdio>
#include <vtfix.hpp>

struct Shape {
    virtual ~Shape() = default;
    VTFIX_FN virtual int area() const = 0;
};

struct Square : Shape {
    explicit Square(int length) : side(length) {}
    VTFIX_FN int area() const override { return side * side; }
    int side;
};

VTFIX_CLASSES(shapes, Square);

#ifdef __CUDACC__
__global__ void measure(int *area, const Shape *shape)
{
    *area = shape->area();
}
#endif

int main()
try {
    const vtfix::registry types(shapes, VTFIX_BACKEND_ANY);
    const bool on_gpu = types.backend() == VTFIX_BACKEND_CUDA;
    std::printf("back end: %s\n", on_gpu ? "cuda" : "cpu");

    const Square square(7);
    const vtfix::buffer<Square> uploaded(types);
    const vtfix::buffer<int> result(types);
    types.upload(uploaded.get(), &square);

    const Shape *const shape = uploaded.get();
    if (!on_gpu)
        *result.get() = shape->area();
#ifdef __CUDACC__
    else
        measure<<<1, 1>>>(result.get(), shape);
#endif

    int area = 0;
    result.copy_to(&area);
    std::printf("area %d, and %d on the host\n", area, square.area());
    return area == square.area() ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "classes: %s\n", error.what());
    return 1;
}
