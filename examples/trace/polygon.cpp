// Cuts polygons into triangles by clipping ears. A fan from one corner would cover the notches of
// a concave face.
#include "model.hpp"

#include <algorithm>

namespace
{

class Polygon
{
public:
    Polygon(const std::vector<Point> &points, const std::vector<Model::Corner> &corners)
        : points_(points), corners_(corners)
    {
        for (std::size_t i = 2; i < corners.size(); i++)
            normal_ = normal_ - area_vector(at(0), at(i), at(i - 1));
    }

    const Point &at(std::size_t corner) const
    {
        return points_[corners_[corner % corners_.size()].point];
    }

    bool is_convex() const
    {
        for (std::size_t i = 0; i < corners_.size(); i++)
            if (turn(at(i), at(i + 1), at(i + 2)) < 0)
                return false;
        return true;
    }

    // Whether the triangle of three corners, from `first` on, lies within the polygon.
    bool has_ear(std::size_t first) const
    {
        const Point &a = at(first), &b = at(first + 1), &c = at(first + 2);
        if (turn(a, b, c) < 0)
            return false;
        for (std::size_t i = 3; i < corners_.size(); i++) {
            const Point &p = at(first + i);
            if (turn(c, a, p) >= 0 && turn(a, b, p) >= 0 && turn(b, c, p) >= 0 && p != a &&
                p != b && p != c)
                return false;
        }
        return true;
    }

private:
    // Positive if the way from a through b to c bends as the whole polygon does.
    double turn(const Point &a, const Point &b, const Point &c) const
    {
        const Point area = area_vector(a, b, c);
        return area[0] * normal_[0] + area[1] * normal_[1] + area[2] * normal_[2];
    }

    const std::vector<Point> &points_;
    const std::vector<Model::Corner> &corners_;
    Point normal_ = {};
};

} // namespace

void add_polygon(Model &model, std::vector<Model::Corner> &corners, std::uint32_t finish)
{
    const Polygon polygon(model.points, corners);
    // A polygon that crosses itself may run out of ears. Then any corner will do.
    bool takes_any = polygon.is_convex();
    std::size_t first = 0, misses = 0;
    while (corners.size() >= 3) {
        const std::size_t count = corners.size();
        const std::size_t tip = (first + 1) % count, last = (first + 2) % count;
        if (!takes_any && !polygon.has_ear(first)) {
            takes_any = ++misses == count;
            first = tip;
            continue;
        }
        if (area_vector(polygon.at(first), polygon.at(tip), polygon.at(last)) != Point{})
            model.faces.push_back({{corners[first], corners[tip], corners[last]}, finish});
        corners.erase(corners.begin() + static_cast<std::ptrdiff_t>(tip));
        // Going on round, and not fanning out from one corner, keeps most triangles short.
        first = tip % corners.size();
        misses = 0;
    }
}
