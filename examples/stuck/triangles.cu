// Triangles are built on the host, derive from an abstract base, and have no device constructor.
#include "stuck.hpp"

struct Point {
    int x, y;
};

class Primitive
{
public:
    __host__ __device__ virtual bool contains(Point point) const = 0;
};

class Triangle : public Primitive
{
public:
    // Counterclockwise. The device has no std::vector, so it cannot run this.
    explicit Triangle(const std::vector<Point> &corners)
        : a_(corners.at(0)), b_(corners.at(1)), c_(corners.at(2))
    {
    }

    __host__ __device__ bool contains(Point point) const override
    {
        return is_left(a_, b_, point) && is_left(b_, c_, point) && is_left(c_, a_, point);
    }

private:
    __host__ __device__ static bool is_left(Point from, Point to, Point point)
    {
        return (to.x - from.x) * (point.y - from.y) >= (to.y - from.y) * (point.x - from.x);
    }

    Point a_, b_, c_;
};

VTFIX_CLASSES(primitives, Triangle);

__global__ void count_hits(const Triangle *triangles, Point point, int *hits)
{
    const Primitive &primitive = triangles[blockIdx.x * blockDim.x + threadIdx.x];
    if (primitive.contains(point))
        atomicAdd(hits, 1);
}

static void example()
{
    constexpr int blocks = 40, threads = 250;
    constexpr Point point = {5000, 10};
    std::vector<Triangle> triangles;
    int expected = 0;
    for (int i = 0; i < blocks * threads; i++)
        expected += triangles.emplace_back(std::vector<Point>{{i, 0}, {i + 99, 0}, {i, 99}})
                        .contains(point);

    const vtfix::registry types(primitives);
    const vtfix::buffer<Triangle> on_device(types, triangles.size());
    types.upload(on_device.get(), triangles.data(), triangles.size());

    const vtfix::buffer<int> hits(types);
    check(cudaMemset(hits.get(), 0, sizeof(int)));
    count_hits<<<blocks, threads>>>(on_device.get(), point, hits.get());
    compare("triangles that contain the point", result_of(hits), expected);
}

int main()
{
    return run(example);
}
