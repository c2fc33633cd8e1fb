// Colours that vary through space.
#ifndef TRACE_TEXTURES_HPP
#define TRACE_TEXTURES_HPP

#include "geometry.hpp"
#include "pointers.hpp"

class Texture
{
public:
    BOTH virtual ~Texture() {}
    BOTH virtual Colour at(Vec point) const = 0;
};

class Solid : public Texture
{
public:
    explicit Solid(Colour colour) : colour_(colour) {}

    BOTH Colour at(Vec) const override { return colour_; }

private:
    Colour colour_;
};

// Squares of two textures, as seen from above.
class Tiles : public Texture
{
public:
    Tiles(shared_ptr<Texture> even, shared_ptr<Texture> odd, float width)
        : even_(std::move(even)), odd_(std::move(odd)), width_(width)
    {
    }

    BOTH Colour at(Vec point) const override
    {
        const float half = (floorf(point.x / width_) + floorf(point.z / width_)) / 2;
        return (half == floorf(half) ? even_ : odd_)->at(point);
    }

private:
    shared_ptr<Texture> even_, odd_;
    float width_;
};

// Wavy layers, which run through a list of colours again and again.
class Agate : public Texture
{
public:
    Agate(vector<Colour> layers, float period) : layers_(std::move(layers)), period_(period) {}

    BOTH Colour at(Vec point) const override
    {
        const Vec p = point * (1 / period_);
        const float height = p.y + 0.5F * p.x + 0.2F * sine(0.6F * p.x + 0.3F * sine(0.5F * p.z)) +
                             0.05F * sine(1.7F * p.z + p.x);
        const float depth = (height - floorf(height)) * static_cast<float>(layers_.size());
        const auto layer = static_cast<std::size_t>(depth);
        const float share = depth - floorf(depth);
        return mix(layers_[layer % layers_.size()], layers_[(layer + 1) % layers_.size()],
                   share * share * (3 - 2 * share));
    }

private:
    vector<Colour> layers_;
    float period_;
};

#endif
