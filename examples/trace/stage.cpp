// Makes a scene of a model: scales it, and sets it on a floor.
#include "model.hpp"
#include "scene.hpp"

#include <algorithm>

namespace
{

Vec narrow(const Point &point, double divisor)
{
    return {static_cast<float>(point[0] / divisor), static_cast<float>(point[1] / divisor),
            static_cast<float>(point[2] / divisor)};
}

double reach(const Point &point)
{
    return std::max({std::fabs(point[0]), std::fabs(point[1]), std::fabs(point[2])});
}

// Moved and scaled so that the faces just fit between -1 and 1, where floats serve well.
std::vector<Vec> fit_points(const Model &model)
{
    Point low = model.points[model.faces[0].corners[0].point], high = low, centre;
    for (const Model::Face &face : model.faces)
        for (const Model::Corner &corner : face.corners)
            for (int axis = 0; axis < 3; axis++) {
                low[axis] = std::min(low[axis], model.points[corner.point][axis]);
                high[axis] = std::max(high[axis], model.points[corner.point][axis]);
            }
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = (low[axis] + high[axis]) / 2;
    const double half_size = reach(high - low) / 2;
    std::vector<Vec> points;
    points.reserve(model.points.size());
    for (const Point &point : model.points)
        points.push_back(narrow(point - centre, half_size));
    return points;
}

shared_ptr<Material> make_material(const Model::Finish &finish)
{
    const auto limited = [&](double most) {
        const Point &c = finish.colour;
        return narrow(
            {std::clamp(c[0], 0., most), std::clamp(c[1], 0., most), std::clamp(c[2], 0., most)},
            1);
    };
    switch (finish.kind) {
    case Model::Finish::matte:
        return make_shared<Matte>(make_shared<Solid>(limited(1)));
    case Model::Finish::glossy:
        return make_shared<Varnished>(make_shared<Solid>(limited(1)));
    case Model::Finish::metal:
        return make_shared<Metal>(limited(1), 0.05F);
    case Model::Finish::glass:
        return make_shared<Glass>(limited(1),
                                  static_cast<float>(std::clamp(finish.refraction, 1., 4.)));
    case Model::Finish::lamp:
        return make_shared<Lamp>(limited(1000));
    default:
        return make_shared<Varnished>(make_shared<Solid>(Colour{0.62F, 0.24F, 0.12F}));
    }
}

// Leaves out faces that are too small for floats. Of those that coincide it keeps the first: no
// tree can part them, so a ray would try them all.
std::vector<bool> choose_faces(const Model &model, const std::vector<Vec> &points)
{
    struct Key {
        std::array<std::array<float, 3>, 3> corners;
        std::uint32_t face;
    };
    std::vector<Key> keys;
    keys.reserve(model.faces.size());
    for (std::uint32_t face = 0; face < model.faces.size(); face++) {
        const auto &corners = model.faces[face].corners;
        const Vec a = points[corners[0].point], b = points[corners[1].point],
                  c = points[corners[2].point];
        if (length(cross(b - a, c - a)) < 1e-18F)
            continue;
        Key key = {{{{a.x, a.y, a.z}, {b.x, b.y, b.z}, {c.x, c.y, c.z}}}, face};
        std::sort(key.corners.begin(), key.corners.end());
        keys.push_back(key);
    }
    std::stable_sort(keys.begin(), keys.end(),
                     [](const Key &a, const Key &b) { return a.corners < b.corners; });
    std::vector<bool> chosen(model.faces.size());
    for (std::size_t i = 0; i < keys.size(); i++)
        chosen[keys[i].face] = i == 0 || keys[i].corners != keys[i - 1].corners;
    return chosen;
}

Shapes make_triangles(const Model &model)
{
    std::vector<shared_ptr<Material>> materials(model.finishes.size());
    std::transform(model.finishes.begin(), model.finishes.end(), materials.begin(), make_material);
    const std::vector<Vec> points = fit_points(model);
    const std::vector<bool> chosen = choose_faces(model, points);

    Shapes triangles;
    triangles.reserve(model.faces.size());
    for (std::size_t i = 0; i < model.faces.size(); i++) {
        if (!chosen[i])
            continue;
        const Model::Face &face = model.faces[i];
        Vec corners[3], normals[3];
        bool is_smooth = true;
        for (int k = 0; k < 3; k++) {
            const Model::Corner corner = face.corners[k];
            const Point normal = corner.normal < 0 ? Point{} : model.normals[corner.normal];
            corners[k] = points[corner.point];
            is_smooth &= normal != Point{};
            if (is_smooth)
                normals[k] = unit(narrow(normal, reach(normal)));
        }
        if (is_smooth)
            triangles.push_back(
                make_shared<SmoothTriangle>(corners, normals, materials[face.finish]));
        else
            triangles.push_back(make_shared<Triangle>(corners, materials[face.finish]));
    }
    return triangles;
}

} // namespace

Scene stage_model(const Model &model)
{
    Shapes triangles = make_triangles(model);
    if (triangles.empty())
        throw std::runtime_error(
            "every face is too small to draw, beside the size of the whole model");
    const shared_ptr<Shape> subject = build_bvh(std::move(triangles));
    const Box box = subject->bounds();
    const auto grey = make_shared<Matte>(make_shared<Solid>(Colour{0.5F, 0.5F, 0.5F}));
    return {box, build_bvh({subject, make_shared<Floor>(box.low.y - 0.002F, grey)})};
}
