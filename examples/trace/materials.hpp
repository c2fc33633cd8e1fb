// What a surface does with the light that reaches it.
#ifndef TRACE_MATERIALS_HPP
#define TRACE_MATERIALS_HPP

#include "sampler.hpp"
#include "textures.hpp"

// A point of a surface, as an arriving ray sees it.
struct Contact {
    Vec arrival;       // the ray's direction
    Vec normal;        // on the ray's side
    Vec texture_point; // in the shape's own space
    bool is_outside;
};

struct Bounce {
    enum Kind {
        diffuse,
        sharp,
        glow
    };

    Kind kind;
    Colour colour; // the share of light that is passed on; for a glow, the light itself
    Vec direction;
};

class Material
{
public:
    BOTH virtual ~Material() {}
    BOTH virtual Bounce scatter(const Contact &contact, Sampler &sampler) const = 0;

protected:
    // Schlick's estimate of the share of light that a clear surface reflects.
    BOTH static float reflectance(float cos_angle, float index)
    {
        const float head_on = (index - 1) / (index + 1), grazing = 1 - cos_angle;
        const float least = head_on * head_on, squared = grazing * grazing;
        return least + (1 - least) * squared * squared * grazing;
    }
};

class Matte : public Material
{
public:
    explicit Matte(shared_ptr<Texture> texture) : texture_(std::move(texture)) {}

    BOTH Bounce scatter(const Contact &contact, Sampler &sampler) const override
    {
        return {Bounce::diffuse, texture_->at(contact.texture_point),
                sampler.above(contact.normal)};
    }

private:
    shared_ptr<Texture> texture_;
};

// Matte under a clear coat.
class Varnished : public Matte
{
public:
    using Matte::Matte;

    BOTH Bounce scatter(const Contact &contact, Sampler &sampler) const override
    {
        if (sampler.happens(reflectance(-dot(contact.arrival, contact.normal), 1.5F)))
            return {Bounce::sharp, {1, 1, 1}, reflect(contact.arrival, contact.normal)};
        return Matte::scatter(contact, sampler);
    }
};

class Metal : public Material
{
public:
    Metal(Colour tint, float roughness) : tint_(tint), roughness_(roughness) {}

    BOTH Bounce scatter(const Contact &contact, Sampler &sampler) const override
    {
        return {Bounce::sharp, tint_,
                sampler.near(reflect(contact.arrival, contact.normal), roughness_)};
    }

private:
    Colour tint_;
    float roughness_;
};

class Glass : public Material
{
public:
    Glass(Colour tint, float index) : tint_(tint), index_(index) {}

    BOTH Bounce scatter(const Contact &contact, Sampler &sampler) const override
    {
        const float ratio = contact.is_outside ? 1 / index_ : index_;
        const float cos_in = -dot(contact.arrival, contact.normal);
        const float cos_out_squared = 1 - ratio * ratio * (1 - cos_in * cos_in);
        const float cos_out = sqrtf(greater(cos_out_squared, 0));
        if (cos_out == 0 ||
            sampler.happens(reflectance(contact.is_outside ? cos_in : cos_out, index_)))
            return {Bounce::sharp, {1, 1, 1}, reflect(contact.arrival, contact.normal)};
        return {Bounce::sharp, tint_,
                unit(contact.arrival * ratio + contact.normal * (ratio * cos_in - cos_out))};
    }

private:
    Colour tint_;
    float index_;
};

class Lamp : public Material
{
public:
    explicit Lamp(Colour light) : light_(light) {}

    BOTH Bounce scatter(const Contact &, Sampler &) const override
    {
        return {Bounce::glow, light_, {}};
    }

private:
    Colour light_;
};

#endif
