// What a ray can hit.
#ifndef TRACE_SHAPES_HPP
#define TRACE_SHAPES_HPP

#include "materials.hpp"

struct Hit {
    float distance = far_away;
    Vec normal = {};        // of the true surface, outwards
    Vec smooth_normal = {}; // for shading
    Vec texture_point = {};
    const Material *material = nullptr;
};

class Shape
{
public:
    BOTH virtual ~Shape() {}

    // Replaces `hit`, and says so, if the ray meets this shape at a shorter distance.
    BOTH virtual bool intersect(const Ray &ray, Hit &hit) const = 0;

    // Only the host builds trees.
    virtual Box bounds() const = 0;
};

class Sphere : public Shape
{
public:
    Sphere(Vec centre, float radius, shared_ptr<Material> material)
        : centre_(centre), radius_(radius), material_(std::move(material))
    {
    }

    BOTH bool intersect(const Ray &ray, Hit &hit) const override
    {
        const float nearest = dot(centre_ - ray.origin, ray.direction);
        const Vec miss = ray.at(nearest) - centre_;
        const float room = radius_ * radius_ - dot(miss, miss);
        if (!(room > 0))
            return false;
        const float half_chord = sqrtf(room);
        const float distance = nearest > half_chord ? nearest - half_chord : nearest + half_chord;
        if (!(distance > 0 && distance < hit.distance))
            return false;
        const Vec offset = ray.at(distance) - centre_, normal = unit(offset);
        hit = {distance, normal, normal, offset, material_.get()};
        return true;
    }

    Box bounds() const override
    {
        const Vec reach = {radius_, radius_, radius_};
        return {centre_ - reach, centre_ + reach};
    }

private:
    Vec centre_;
    float radius_;
    shared_ptr<Material> material_;
};

// A level square about the y axis.
class Floor : public Shape
{
public:
    Floor(float height, shared_ptr<Material> material)
        : height_(height), material_(std::move(material))
    {
    }

    BOTH bool intersect(const Ray &ray, Hit &hit) const override
    {
        const float distance = (height_ - ray.origin.y) / ray.direction.y;
        const Vec point = ray.at(distance), up = {0, 1, 0};
        if (!(distance > 0 && distance < hit.distance && fabsf(point.x) < reach &&
              fabsf(point.z) < reach))
            return false;
        hit = {distance, up, up, point, material_.get()};
        return true;
    }

    Box bounds() const override { return {{-reach, height_, -reach}, {reach, height_, reach}}; }

private:
    static constexpr float reach = 500;

    float height_;
    shared_ptr<Material> material_;
};

class Triangle : public Shape
{
public:
    Triangle(const Vec (&corners)[3], shared_ptr<Material> material)
        : a_(corners[0]), b_(corners[1]), c_(corners[2]), material_(std::move(material))
    {
    }

    // By Möller and Trumbore's method. A ray in the triangle's plane fails a test by NaN.
    BOTH bool intersect(const Ray &ray, Hit &hit) const override
    {
        const Vec ab = b_ - a_, ac = c_ - a_, from_a = ray.origin - a_;
        const Vec across = cross(ray.direction, ac);
        const float scale = 1 / dot(ab, across), u = dot(from_a, across) * scale;
        if (!(u >= 0 && u <= 1))
            return false;
        const Vec along = cross(from_a, ab);
        const float v = dot(ray.direction, along) * scale, distance = dot(ac, along) * scale;
        if (!(v >= 0 && u + v <= 1 && distance > 0 && distance < hit.distance))
            return false;
        const Vec normal = unit(cross(ab, ac));
        hit = {distance, normal, smooth_normal(normal, u, v), ray.at(distance), material_.get()};
        return true;
    }

    Box bounds() const override
    {
        Box box = {a_, a_};
        box.add(b_);
        box.add(c_);
        return box;
    }

private:
    BOTH virtual Vec smooth_normal(Vec flat, float, float) const { return flat; }

    Vec a_, b_, c_;
    shared_ptr<Material> material_;
};

// Shaded as if curved, from a normal at each corner.
class SmoothTriangle : public Triangle
{
public:
    SmoothTriangle(const Vec (&corners)[3], const Vec (&normals)[3], shared_ptr<Material> material)
        : Triangle(corners, std::move(material)), normals_{normals[0], normals[1], normals[2]}
    {
    }

private:
    BOTH Vec smooth_normal(Vec flat, float u, float v) const override
    {
        const Vec blend = normals_[0] * (1 - u - v) + normals_[1] * u + normals_[2] * v;
        return dot(blend, blend) > 1e-6F ? unit(blend) : flat;
    }

    Vec normals_[3];
};

// A shape that others share, turned, scaled and moved, and with a material of its own.
class Instance : public Shape
{
public:
    Instance(shared_ptr<Shape> shape, const Frame &frame, float scale, Vec place,
             shared_ptr<Material> material)
        : shape_(std::move(shape)), material_(std::move(material)), frame_(frame), scale_(scale),
          place_(place)
    {
    }

    BOTH bool intersect(const Ray &ray, Hit &hit) const override
    {
        const Ray local = {frame_.to_local(ray.origin - place_) * (1 / scale_),
                           frame_.to_local(ray.direction)};
        Hit inner;
        inner.distance = hit.distance / scale_;
        if (!shape_->intersect(local, inner))
            return false;
        hit = {inner.distance * scale_, frame_.to_world(inner.normal),
               frame_.to_world(inner.smooth_normal), inner.texture_point, material_.get()};
        return true;
    }

    Box bounds() const override
    {
        const Box inner = shape_->bounds();
        Box box;
        for (int corner = 0; corner < 8; corner++)
            box.add(place_ + frame_.to_world(inner.corner(corner)) * scale_);
        return box;
    }

private:
    shared_ptr<Shape> shape_;
    shared_ptr<Material> material_;
    Frame frame_;
    float scale_;
    Vec place_;
};

#endif
