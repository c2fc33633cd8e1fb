// Classes whose methods are defined in source files of their own.
#ifndef SHAPES_HPP
#define SHAPES_HPP

class Shape
{
public:
    __host__ __device__ virtual ~Shape() {}
    __host__ __device__ virtual int area() const = 0;
};

class Square final : public Shape
{
public:
    explicit Square(int side);
    __host__ __device__ int area() const override;

private:
    int side_;
};

class Triangle : public Shape
{
public:
    Triangle(int base, int height);
    __host__ __device__ int area() const override;

private:
    int base_, height_;
};

#endif
