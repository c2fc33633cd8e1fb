// The built-in scene: one knot, shown many times, among marbles.
#include "scene.hpp"

namespace
{

constexpr float tube_radius = 0.17F;

// A trefoil that faces along z, about 1 in radius.
Vec knot_centre(float turns)
{
    const float radius = 0.66F + 0.33F * cosine(3 * turns);
    return {radius * sine(2 * turns), radius * cosine(2 * turns), 0.33F * sine(3 * turns)};
}

shared_ptr<Shape> make_knot()
{
    constexpr int rings = 240, sides = 24;
    std::vector<Vec> points, normals;
    for (int ring = 0; ring < rings; ring++) {
        const float turns = static_cast<float>(ring) / rings;
        const Vec along = unit(knot_centre(turns + 0.002F) - knot_centre(turns - 0.002F));
        const Vec out = unit(cross(along, {0, 0, 1})), up = cross(along, out);
        for (int side = 0; side < sides; side++) {
            const float round = static_cast<float>(side) / sides;
            normals.push_back(out * cosine(round) + up * sine(round));
            points.push_back(knot_centre(turns) + normals.back() * tube_radius);
        }
    }

    // Each instance brings the material.
    Shapes triangles;
    const auto add = [&](int a, int b, int c) {
        const Vec corners[] = {points[a], points[b], points[c]};
        const Vec smooth[] = {normals[a], normals[b], normals[c]};
        triangles.push_back(make_shared<SmoothTriangle>(corners, smooth, nullptr));
    };
    for (int ring = 0; ring < rings; ring++) {
        const int here = ring * sides, ahead = (ring + 1) % rings * sides;
        for (int side = 0; side < sides; side++) {
            const int next = (side + 1) % sides;
            add(here + side, here + next, ahead + next);
            add(here + side, ahead + next, ahead + side);
        }
    }
    return build_bvh(std::move(triangles));
}

// Things on the floor, none of which touches another.
class Table
{
public:
    void add_sphere(float x, float z, float radius, const shared_ptr<Material> &material)
    {
        if (claim(x, z, radius))
            shapes.push_back(make_shared<Sphere>(Vec{x, radius, z}, radius, material));
    }

    void add_knot(float x, float z, float scale, const Frame &frame,
                  const shared_ptr<Material> &material)
    {
        const float lowest = Instance(knot_, frame, scale, {}, material).bounds().low.y;
        if (claim(x, z, scale * 1.1F))
            shapes.push_back(
                make_shared<Instance>(knot_, frame, scale, Vec{x, -lowest, z}, material));
    }

    Shapes shapes;

private:
    struct Spot {
        Vec centre;
        float radius;
    };

    bool claim(float x, float z, float radius)
    {
        const Vec centre = {x, 0, z};
        for (const Spot &taken : spots_)
            if (length(taken.centre - centre) < taken.radius + radius)
                return false;
        spots_.push_back({centre, radius});
        return true;
    }

    shared_ptr<Shape> knot_ = make_knot();
    std::vector<Spot> spots_;
};

Frame upright(float turns)
{
    return Frame::facing({sine(turns), 0, cosine(turns)});
}

Frame lying(float turns)
{
    const Frame turned = upright(turns);
    return {turned.x, -turned.z, turned.y};
}

shared_ptr<Material> enamel(Colour colour)
{
    return make_shared<Varnished>(make_shared<Solid>(colour));
}

} // namespace

Scene make_still_life()
{
    const Colour cream = {0.85F, 0.8F, 0.68F}, navy = {0.01F, 0.04F, 0.16F};
    const Colour teal = {0.01F, 0.32F, 0.36F}, red = {0.7F, 0.04F, 0.02F};
    const shared_ptr<Material> gold = make_shared<Metal>(Colour{0.95F, 0.62F, 0.2F}, 0.06F);
    const shared_ptr<Material> steel = make_shared<Metal>(Colour{0.8F, 0.82F, 0.85F}, 0.F);
    const shared_ptr<Material> glass = make_shared<Glass>(Colour{0.93F, 0.98F, 0.97F}, 1.5F);
    const shared_ptr<Material> agate = make_shared<Varnished>(
        make_shared<Agate>(vector<Colour>{navy, teal, cream, teal, navy, navy}, 0.6F));
    const shared_ptr<Material> paints[] = {
        enamel(red),  enamel(teal),  enamel({0.85F, 0.42F, 0.02F}),
        enamel(navy), enamel(cream), steel};

    Table table;
    table.add_knot(0, 0, 1.15F, upright(0.03F), gold);
    table.add_sphere(-2.35F, -0.4F, 0.85F, agate);
    table.add_sphere(2.15F, 0.7F, 0.7F, glass);
    table.add_sphere(3.4F, -2.6F, 0.95F, steel);
    table.add_knot(-1.55F, 1.9F, 0.45F, lying(0.1F), paints[0]);
    table.add_knot(0.95F, 2.3F, 0.33F, lying(0.3F), paints[1]);
    table.add_knot(-4.6F, -3.4F, 0.7F, upright(0.1F), paints[0]);

    // The rest lie along a sunflower's spiral.
    for (std::uint32_t i = 9; i < 60; i++) {
        const float turns = static_cast<float>(i) * 0.381966F;
        const float distance = 0.75F * sqrtf(static_cast<float>(i));
        table.add_sphere(distance * cosine(turns), distance * sine(turns) - 1,
                         0.09F + 0.13F * fraction(scramble(i)), paints[i % 6]);
    }

    const auto tiles = make_shared<Tiles>(make_shared<Solid>(Colour{0.56F, 0.53F, 0.48F}),
                                          make_shared<Solid>(Colour{0.3F, 0.3F, 0.3F}), 1.3F);
    table.shapes.push_back(make_shared<Floor>(0.F, make_shared<Matte>(tiles)));

    const Vec eye = {1.2F, 3.3F, 9.5F}, back = eye - Vec{0, 0.8F, 0};
    return {{eye, Frame::facing(unit(back)), 0.195F, length(back) - 0.4F, 0.07F},
            build_bvh(std::move(table.shapes))};
}
