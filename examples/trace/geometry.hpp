// Vectors, rays and boxes.
//
// Code for both sides keeps to + - * /, square roots, floors and comparisons. IEEE 754 fixes every
// bit of those, so the host and a GPU follow the same paths and make the same picture.
#ifndef TRACE_GEOMETRY_HPP
#define TRACE_GEOMETRY_HPP

#include <cmath>

#ifdef __CUDACC__
#define BOTH __host__ __device__
#else
#define BOTH
#endif

constexpr float far_away = 1e30F;

// Both give their second argument if the first is NaN.
BOTH inline float lesser(float a, float b)
{
    return a < b ? a : b;
}
BOTH inline float greater(float a, float b)
{
    return a > b ? a : b;
}

struct Vec {
    float x, y, z;

    BOTH float operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
};

using Colour = Vec;

BOTH inline Vec operator+(Vec a, Vec b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}
BOTH inline Vec operator-(Vec a, Vec b)
{
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}
BOTH inline Vec operator-(Vec a)
{
    return {-a.x, -a.y, -a.z};
}
BOTH inline Vec operator*(Vec a, Vec b)
{
    return {a.x * b.x, a.y * b.y, a.z * b.z};
}
BOTH inline Vec operator*(Vec a, float k)
{
    return {a.x * k, a.y * k, a.z * k};
}
BOTH inline float dot(Vec a, Vec b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

BOTH inline Vec cross(Vec a, Vec b)
{
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

BOTH inline float length(Vec a)
{
    return sqrtf(dot(a, a));
}
BOTH inline Vec unit(Vec a)
{
    return a * (1 / length(a));
}
BOTH inline Vec mix(Vec a, Vec b, float share)
{
    return a + (b - a) * share;
}
BOTH inline Vec reflect(Vec in, Vec normal)
{
    return in - normal * (2 * dot(in, normal));
}

// By its series, since each maths library rounds sinf in its own way.
BOTH inline float sine(float turns)
{
    float folded = turns - floorf(turns + 0.25F);
    if (folded > 0.25F)
        folded = 0.5F - folded;
    const float x = folded * 6.2831853F, xx = x * x;
    return x * (1 - xx * (1.F / 6 - xx * (1.F / 120 - xx * (1.F / 5040 - xx * (1.F / 362880)))));
}

BOTH inline float cosine(float turns)
{
    return sine(turns + 0.25F);
}

// Three axes at right angles, each of unit length.
struct Frame {
    Vec x, y, z;

    BOTH static Frame facing(Vec z)
    {
        const Vec x = unit(cross(fabsf(z.y) < 0.99F ? Vec{0, 1, 0} : Vec{1, 0, 0}, z));
        return {x, cross(z, x), z};
    }

    BOTH Vec to_world(Vec a) const { return x * a.x + y * a.y + z * a.z; }
    BOTH Vec to_local(Vec a) const { return {dot(a, x), dot(a, y), dot(a, z)}; }
};

struct Ray {
    Vec origin, direction;

    BOTH Vec at(float distance) const { return origin + direction * distance; }
};

struct Box {
    Vec low = {far_away, far_away, far_away};
    Vec high = {-far_away, -far_away, -far_away};

    void add(const Box &other)
    {
        low = {lesser(low.x, other.low.x), lesser(low.y, other.low.y), lesser(low.z, other.low.z)};
        high = {greater(high.x, other.high.x), greater(high.y, other.high.y),
                greater(high.z, other.high.z)};
    }

    void add(Vec point) { add(Box{point, point}); }
    BOTH Vec centre() const { return (low + high) * 0.5F; }

    BOTH Vec corner(int which) const
    {
        return {which & 1 ? high.x : low.x, which & 2 ? high.y : low.y, which & 4 ? high.z : low.z};
    }

    // `pace` holds the reciprocals of the ray's direction.
    BOTH bool is_crossed(Vec origin, Vec pace, float limit) const
    {
        const Vec a = (low - origin) * pace, b = (high - origin) * pace;
        const float enter =
            greater(lesser(a.x, b.x), greater(lesser(a.y, b.y), greater(lesser(a.z, b.z), 0)));
        const float leave =
            lesser(greater(a.x, b.x), lesser(greater(a.y, b.y), lesser(greater(a.z, b.z), limit)));
        // With room for rounding, or rays would slip between flat boxes.
        return enter <= leave * 1.000001F;
    }
};

#endif
