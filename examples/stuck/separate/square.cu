#include "shapes.hpp"

Square::Square(int side) : side_(side) {}

__host__ __device__ int Square::area() const
{
    return side_ * side_;
}
