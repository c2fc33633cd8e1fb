#include "shapes.hpp"

Triangle::Triangle(int base, int height) : base_(base), height_(height) {}

__host__ __device__ int Triangle::area() const
{
    return base_ * height_ / 2;
}
