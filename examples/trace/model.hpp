// Triangles as a file gives them.
#ifndef TRACE_MODEL_HPP
#define TRACE_MODEL_HPP

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// Doubles, since a model may be tiny, huge, or far from the origin.
using Point = std::array<double, 3>;

inline Point operator-(const Point &a, const Point &b)
{
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

// Along the triangle's normal, and twice as long as its area.
inline Point area_vector(const Point &a, const Point &b, const Point &c)
{
    const Point u = b - a, v = c - a;
    return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

struct Model {
    static constexpr std::size_t max_triangles = 10'000'000;
    static constexpr std::size_t max_corners = 4096; // of one face

    struct Corner {
        std::int32_t point;
        std::int32_t normal; // or -1
    };

    struct Face {
        Corner corners[3];
        std::uint32_t finish;
    };

    struct Finish {
        enum Kind {
            plain,
            matte,
            glossy,
            metal,
            glass,
            lamp
        };

        Kind kind = plain; // the file gives none
        Point colour = {};
        double refraction = 1;
    };

    std::vector<Point> points, normals;
    std::vector<Face> faces; // each with an area
    std::vector<Finish> finishes;
};

// Reads a Wavefront OBJ file and its MTL files. Warns on stderr; throws if they are broken.
Model read_obj(const std::string &path);

// Adds a polygon, convex or not, to the model's faces. Uses up `corners`.
void add_polygon(Model &model, std::vector<Model::Corner> &corners, std::uint32_t finish);

#endif
