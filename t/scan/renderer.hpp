// Classes laid out as a physically based renderer's are. They count in integers, so that both sides
// agree exactly, and every value depends on all that its object reaches.
#ifndef T_SCAN_RENDERER_HPP
#define T_SCAN_RENDERER_HPP

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vtfix.hpp>

namespace render
{

using std::shared_ptr;
using std::unique_ptr;
using std::vector;

struct Rgb {
    union {
        struct {
            int r, g, b;
        };
        int channels[3];
    };
    VTFIX_FN int sum() const { return r + 2 * g + 3 * channels[2]; }
};

struct Point {
    int x, y, z;
};

struct Transform {
    std::array<int, 4> scale;
    const Transform *inverse;
    VTFIX_FN int apply(int value) const { return value * scale[1] + inverse->scale[2]; }
};

template <class T> struct Texture {
    virtual ~Texture() = default;
    VTFIX_FN virtual T at(int u) const = 0;
};

template <class T> class Constant : public Texture<T>
{
public:
    explicit Constant(T value) : value_(value) {}
    VTFIX_FN T at(int) const override { return value_; }

private:
    T value_;
};

template <class T> class Image : public Texture<T>
{
public:
    Image(std::string file, T first, T second) : file_(std::move(file))
    {
        levels_.push_back({std::make_unique<T[]>(2), 2});
        levels_[0].texels[0] = first;
        levels_[0].texels[1] = second;
    }

    VTFIX_FN T at(int u) const override
    {
        const Level &level = levels_.back();
        return vtfix::get(level.texels)[(u + file_[file_.size() - 1]) % level.width];
    }

    struct Level {
        unique_ptr<T[]> texels;
        int width;
    };

private:
    std::string file_;
    vector<Level> levels_;
};

class Material
{
public:
    explicit Material(shared_ptr<Texture<int>> bump) : bump_(std::move(bump)) {}
    virtual ~Material() = default;
    VTFIX_FN virtual int shade(int u) const { return vtfix::get(bump_)->at(u); }

private:
    shared_ptr<Texture<int>> bump_;
};

class Plastic : public Material
{
public:
    Plastic(shared_ptr<Texture<int>> bump, shared_ptr<Texture<Rgb>> diffuse, Rgb gloss)
        : Material(std::move(bump)), diffuse_(std::move(diffuse)), gloss_(gloss)
    {
    }

    VTFIX_FN int shade(int u) const override
    {
        const Texture<Rgb> &gloss = gloss_;
        return Material::shade(u) + vtfix::get(diffuse_)->at(u).sum() + gloss.at(u).sum();
    }

private:
    shared_ptr<Texture<Rgb>> diffuse_;
    Constant<Rgb> gloss_;
};

class Shape
{
public:
    explicit Shape(const Transform &to_world) : to_world_(to_world) {}
    virtual ~Shape() = default;
    VTFIX_FN virtual int hit(int ray) const = 0;

protected:
    const Transform &to_world_;
};

class Sphere : public Shape
{
public:
    Sphere(const Transform &to_world, int radius) : Shape(to_world), radius_(radius) {}
    VTFIX_FN int hit(int ray) const override { return to_world_.apply(ray + radius_); }

private:
    int radius_;
};

struct Mesh {
    vector<int> indices;
    vector<Point> points;
    std::optional<vector<Point>> normals;
};

class Triangle : public Shape
{
public:
    Triangle(const Transform &to_world, const shared_ptr<const Mesh> &mesh, std::size_t number)
        : Shape(to_world), mesh_(mesh), corners_(&mesh->indices[3 * number])
    {
    }

    VTFIX_FN int hit(int ray) const override
    {
        const Mesh &mesh = *vtfix::get(mesh_);
        const int corner = corners_[ray % 3];
        return to_world_.apply(mesh.points[corner].y + (*mesh.normals)[corner].z);
    }

private:
    shared_ptr<const Mesh> mesh_;
    const int *corners_;
};

struct Light {
    virtual ~Light() = default;
    VTFIX_FN virtual int power() const = 0;
};

struct AreaLight : Light {
    explicit AreaLight(const Shape *surface) : shape(surface) {}
    VTFIX_FN int power() const override { return 5 * shape->hit(1); }
    const Shape *shape;
};

struct Primitive {
    shared_ptr<Shape> shape;
    shared_ptr<Material> material;
    const Light *light;
};

class Scene
{
public:
    explicit Scene(int seed)
    {
        for (int i = 0; i < 2; i++)
            transforms_.push_back(std::make_unique<Transform>(Transform{{1, seed, seed + i}, {}}));
        transforms_[0]->inverse = transforms_[1].get();
        transforms_[1]->inverse = transforms_[0].get();

        const auto mesh = std::make_shared<const Mesh>(
            Mesh{{0, 1, 2, 2, 1, 0},
                 {{0, seed, 0}, {0, 2 * seed, 0}, {0, 3, 0}},
                 vector<Point>{{0, 0, 4}, {0, 0, seed}, {0, 0, 7 * seed}}});
        const auto bump = std::make_shared<Image<int>>("textures/a long name/bump.pfm", seed, 9);
        const auto wood = std::make_shared<Image<Rgb>>("w.exr", grey(seed), grey(3 * seed));
        materials_["plain"] = std::make_shared<Material>(std::make_shared<Constant<int>>(seed));
        materials_["wood"] = std::make_shared<Plastic>(bump, wood, grey(seed + 1));

        const auto sphere = std::make_shared<Sphere>(*transforms_[0], seed);
        lights_.push_back(std::make_unique<AreaLight>(sphere.get()));
        root_.primitives.push_back({sphere, materials_["plain"], lights_[0].get()});
        for (std::size_t i = 0; i < 2; i++) {
            root_.children[i] = std::make_unique<Node>();
            root_.children[i]->primitives.push_back(
                {std::make_shared<Triangle>(*transforms_[i], mesh, i), materials_["wood"], {}});
        }
    }

    VTFIX_FN int value() const
    {
        int sum = vtfix::get(lights_[0])->power();
        for (int ray = 0; ray < 6; ray++)
            sum = sum * 3 + trace(root_, ray) + trace(*vtfix::get(root_.children[ray / 3]), ray);
        return sum;
    }

private:
    struct Node {
        unique_ptr<Node> children[2];
        vector<Primitive> primitives;
    };

    static Rgb grey(int level)
    {
        Rgb colour;
        colour.r = colour.g = colour.b = level;
        return colour;
    }

    VTFIX_FN static int trace(const Node &node, int ray)
    {
        const Primitive &first = node.primitives[0];
        return vtfix::get(first.shape)->hit(ray) + vtfix::get(first.material)->shade(ray) +
               (first.light ? first.light->power() : 0);
    }

    vector<unique_ptr<Transform>> transforms_;
    vector<unique_ptr<Light>> lights_;
    Node root_;
    std::map<std::string, shared_ptr<Material>> materials_;
    std::function<void(int)> progress_;
};

} // namespace render

#endif
