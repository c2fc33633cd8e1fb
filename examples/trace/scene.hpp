// A camera, shapes and daylight, and the paths of light between them.
#ifndef TRACE_SCENE_HPP
#define TRACE_SCENE_HPP

#include "bvh.hpp"

#include <vtfix/call.hpp>

struct Camera {
    Vec eye;
    Frame frame;       // z points back, away from the subject
    float half_height; // of the picture, at a distance of 1
    float focus;       // the distance that is sharp
    float aperture;    // the radius of the lens

    // (x, y) is (0, 1) at the middle of the picture's top edge.
    BOTH Ray ray(float x, float y, Sampler &sampler) const
    {
        const Vec lens = sampler.in_disc() * aperture;
        const Vec target = Vec{x * half_height, y * half_height, -1} * focus;
        return {eye + frame.to_world(lens), unit(frame.to_world(target - lens))};
    }
};

// From the front, the right and above, and just far enough to see the whole box in a picture of
// that width / height.
BOTH inline Camera aim_at(const Box &box, float aspect)
{
    const Frame frame = Frame::facing(unit({0.5F, 0.45F, 1}));
    const float half_height = 0.3F / greater(aspect, 1), room = 0.95F * half_height;
    float distance = 0;
    for (int i = 0; i < 8; i++) {
        const Vec corner = frame.to_local(box.corner(i) - box.centre());
        distance =
            greater(distance, corner.z + greater(fabsf(corner.x) / aspect, fabsf(corner.y)) / room);
    }
    return {box.centre() + frame.z * distance, frame, half_height, distance, 0};
}

// A batch of work: for each pixel of a run, the paths from `first_path` up to `end_path`.
struct Batch {
    std::uint32_t width, height; // of the whole picture
    std::uint32_t first_pixel, pixels;
    std::uint32_t first_path, end_path;
};

class Scene
{
public:
    Scene(const Camera &camera, shared_ptr<Shape> world) : camera_(camera), world_(std::move(world))
    {
    }

    // The camera is aimed when the picture's shape is known, so that a saved scene serves any.
    Scene(const Box &subject, shared_ptr<Shape> world)
        : subject_(subject), has_subject_(true), world_(std::move(world))
    {
    }

    // One path at a time, so that the sum is the same however the work is cut into batches.
    BOTH Colour add_paths(Colour sum, const Batch &batch, std::uint32_t pixel) const
    {
        const std::uint32_t column = pixel % batch.width, row = pixel / batch.width;
        const auto width = static_cast<float>(batch.width),
                   height = static_cast<float>(batch.height);
        const Camera camera = has_subject_ ? aim_at(subject_, width / height) : camera_;
        for (std::uint32_t path = batch.first_path; path < batch.end_path; path++) {
            Sampler sampler(pixel, path);
            const Vec within = sampler.in_square();
            const float x = (2 * (static_cast<float>(column) + within.x) - width) / height;
            const float y = 1 - 2 * (static_cast<float>(row) + within.y) / height;
            const Colour light = follow(camera.ray(x, y, sampler), sampler);
            sum = sum + Colour{tame(light.x), tame(light.y), tame(light.z)};
        }
        return sum;
    }

private:
    static constexpr int max_bounces = 8;
    static constexpr float sun_radius = 0.12F;

    // One very bright path would leave a speck.
    BOTH static float tame(float light) { return lesser(greater(light, 0), 6); }

    // Just off the surface, or the ray would hit it again.
    BOTH static Ray leave(Vec point, Vec normal, Vec direction)
    {
        const float gap = 2e-5F * (1 + length(point));
        return {point + normal * (dot(normal, direction) > 0 ? gap : -gap), direction};
    }

    // The world is nearly always a tree, whose loop runs faster where it is inlined.
    BOTH bool intersect(const Ray &ray, Hit &hit) const
    {
        return VTFIX_CALL((BvhNode), world_, intersect(ray, hit));
    }

    BOTH Colour follow(Ray ray, Sampler &sampler) const
    {
        Colour light = {0, 0, 0}, share = {1, 1, 1};
        bool has_sampled_sun = false;
        for (int bounces = 0; bounces < max_bounces; bounces++) {
            Hit hit;
            if (!intersect(ray, hit))
                return light + share * sky(ray.direction, !has_sampled_sun);

            const bool is_outside = dot(hit.normal, ray.direction) < 0;
            const Vec point = ray.at(hit.distance), side = is_outside ? hit.normal : -hit.normal;
            Vec normal = dot(hit.smooth_normal, side) > 0 ? hit.smooth_normal : -hit.smooth_normal;
            if (dot(normal, ray.direction) >= 0)
                normal = side;
            const Bounce bounce = hit.material->scatter(
                {ray.direction, normal, hit.texture_point, is_outside}, sampler);
            share = share * bounce.colour;
            if (bounce.kind == Bounce::glow)
                return light + share;
            if (bounce.kind == Bounce::diffuse) {
                light = light + share * sunlight(point, side, normal, sampler);
                has_sampled_sun = true;
            }
            ray = leave(point, side, bounce.direction);
        }
        return light;
    }

    BOTH Colour sunlight(Vec point, Vec side, Vec normal, Sampler &sampler) const
    {
        const Vec towards = sampler.near(sun_, sun_radius);
        const float slant = dot(towards, normal);
        Hit blocker;
        if (!(slant > 0) || intersect(leave(point, side, towards), blocker))
            return {0, 0, 0};
        return sun_colour_ * slant;
    }

    BOTH Colour sky(Vec direction, bool shows_sun) const
    {
        if (shows_sun && length(direction - sun_) < sun_radius)
            return sun_colour_ * (1 / (sun_radius * sun_radius));
        return mix(horizon_, zenith_, sqrtf(greater(direction.y, 0)));
    }

    Camera camera_ = {};
    Box subject_;
    bool has_subject_ = false;
    shared_ptr<Shape> world_;
    Vec sun_ = unit({-0.65F, 0.62F, 0.44F});
    Colour sun_colour_ = {1.35F, 1.12F, 0.82F};
    Colour horizon_ = {0.85F, 0.8F, 0.75F}, zenith_ = {0.16F, 0.28F, 0.55F};
};

// The built-in scene.
Scene make_still_life();

// A model on a floor, all in view.
struct Model;
Scene stage_model(const Model &model);

#endif
