// The random numbers of one path, which depend on its pixel and its number alone.
#ifndef TRACE_SAMPLER_HPP
#define TRACE_SAMPLER_HPP

#include "geometry.hpp"

#include <cstdint>

BOTH inline std::uint32_t scramble(std::uint32_t bits)
{
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

// From 0 up to, but not including, 1.
BOTH inline float fraction(std::uint32_t bits)
{
    return static_cast<float>(bits >> 8) * 0x1p-24F;
}

// Each draw of a pixel's paths covers the unit square evenly, by the R2 sequence. Laine and
// Karras's permutation puts each draw's points in an order of its own, so draws are independent.
class Sampler
{
public:
    BOTH Sampler(std::uint32_t pixel, std::uint32_t path)
        : seed_(scramble(pixel)), path_(reverse(path))
    {
    }

    // In x and y.
    BOTH Vec in_square()
    {
        seed_ += 0x9e3779b9U;
        std::uint32_t order = path_ + scramble(seed_);
        order ^= order * 0x6c50b47cU;
        order ^= order * 0xb82f1e52U;
        order ^= order * 0xc7afe638U;
        order ^= order * 0x8d22f6e6U;
        const std::uint32_t index = reverse(order);
        return {fraction(index * 0xc13fa9a9U), fraction(index * 0x91e10da5U), 0};
    }

    BOTH Vec in_disc()
    {
        const Vec point = in_square();
        return Vec{cosine(point.x), sine(point.x), 0} * sqrtf(point.y);
    }

    // A direction within a cone about `axis`.
    BOTH Vec near(Vec axis, float spread)
    {
        return unit(axis + Frame::facing(axis).to_world(in_disc() * spread));
    }

    // A direction that is as likely as its cosine with `normal`.
    BOTH Vec above(Vec normal)
    {
        Vec point = in_disc();
        point.z = sqrtf(greater(1 - dot(point, point), 0));
        return unit(Frame::facing(normal).to_world(point));
    }

    BOTH bool happens(float chance) { return in_square().x < chance; }

private:
    BOTH static std::uint32_t reverse(std::uint32_t bits)
    {
        bits = bits << 16 | bits >> 16;
        bits = (bits & 0x00ff00ffU) << 8 | (bits >> 8 & 0x00ff00ffU);
        bits = (bits & 0x0f0f0f0fU) << 4 | (bits >> 4 & 0x0f0f0f0fU);
        bits = (bits & 0x33333333U) << 2 | (bits >> 2 & 0x33333333U);
        return (bits & 0x55555555U) << 1 | (bits >> 1 & 0x55555555U);
    }

    std::uint32_t seed_, path_;
};

#endif
