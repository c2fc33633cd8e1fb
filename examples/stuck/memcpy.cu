// A structure of objects is copied with cudaMemcpy, and the first virtual call crashes.
#include "stuck.hpp"

struct Shape {
    __host__ __device__ virtual int area() const = 0;
};

struct Square : Shape {
    __host__ __device__ explicit Square(int length) : side(length) {}
    __host__ __device__ int area() const override { return side * side; }
    int side;
};

struct Rectangle : Shape {
    Rectangle(int across, int up) : width(across), height(up) {}
    __host__ __device__ int area() const override { return width * height; }
    int width, height;
};

struct Scene {
    Square square;
    Rectangle rectangles[2];
};

VTFIX_MEMBERS(Scene, square, rectangles);
VTFIX_CLASSES(shapes, Square, Rectangle);

__global__ void measure(const Shape *shape, int *area)
{
    *area = shape->area();
}

__global__ void build(Square *room, int side)
{
    new (room) Square(side);
}

static void copy_and_fix(const vtfix::registry &types)
{
    const Scene scene = {Square(3), {Rectangle(4, 5), Rectangle(6, 7)}};
    Scene *on_device = nullptr;
    check(cudaMalloc(&on_device, sizeof scene));
    check(cudaMemcpy(on_device, &scene, sizeof scene, cudaMemcpyHostToDevice));

    types.fix(on_device); // the copies held the host's vptrs

    const vtfix::buffer<int> area(types);
    measure<<<1, 1>>>(&on_device->square, area.get());
    compare("the square's area", result_of(area), scene.square.area());
    measure<<<1, 1>>>(&on_device->rectangles[1], area.get());
    compare("a rectangle's, in a later kernel", result_of(area), scene.rectangles[1].area());
    check(cudaFree(on_device));
}

static void bring_back(const vtfix::registry &types)
{
    const vtfix::buffer<Square> built(types);
    check(cudaMemset(built.get(), 0, sizeof(Square))); // its padding comes back too
    build<<<1, 1>>>(built.get(), 8);
    check(cudaGetLastError());

    Square square(0);
    types.add_example(square);
    types.add_device_example(built.get());
    types.download(&square, built.get());

    const Shape &shape = square;
    compare("the area of a square that the GPU built", shape.area(), Square(8).area());
}

int main()
{
    return run([] {
        const vtfix::registry types(shapes);
        copy_and_fix(types);
        bring_back(types);
    });
}
