// Reads a model with tinyobjloader.
#include "model.hpp"
#include "statements.hpp"

#include <algorithm>
#include <istream>
#include <sstream>
#include <tiny_obj_loader.h>
#include <unistd.h>

namespace
{

void warn(const std::string &text)
{
    std::fprintf(stderr, "trace: warning: %s\n", text.c_str());
}

Model::Finish finish_of(const tinyobj::material_t &material)
{
    const auto colour = [](const double(&rgb)[3]) { return Point{rgb[0], rgb[1], rgb[2]}; };
    if (colour(material.emission) != Point{})
        return {Model::Finish::lamp, colour(material.emission)};
    if (material.dissolve < 1 || material.illum == 6 || material.illum == 7)
        return {Model::Finish::glass, {1, 1, 1}, material.ior};
    if (material.metallic > 0.5)
        return {Model::Finish::metal, colour(material.diffuse)};
    if (material.illum == 3 || material.illum == 5)
        return {Model::Finish::metal, colour(material.specular)};
    return {colour(material.specular) == Point{} ? Model::Finish::matte : Model::Finish::glossy,
            colour(material.diffuse)};
}

class Reader
{
public:
    explicit Reader(const std::string &path) : path_(path), statements_(path, Statements::obj) {}

    Model read()
    {
        tinyobj::callback_t callbacks;
        callbacks.vertex_cb = [](void *reader, double x, double y, double z, double) {
            self(reader).add_point(self(reader).model_.points, {x, y, z});
        };
        callbacks.normal_cb = [](void *reader, double x, double y, double z) {
            self(reader).add_point(self(reader).model_.normals, {x, y, z});
        };
        callbacks.index_cb = [](void *reader, tinyobj::index_t *indices, int count) {
            self(reader).add_face(indices, static_cast<std::size_t>(count));
        };
        callbacks.usemtl_cb = [](void *reader, const char *name, int) {
            auto &finishes = self(reader).finishes_;
            self(reader).finish_ = finishes.emplace(name, finishes.size()).first->second;
        };
        std::istream stream(&statements_);
        stream.exceptions(std::ios::badbit);
        std::string error;
        if (!tinyobj::LoadObjWithCallback(stream, callbacks, this, nullptr, nullptr, &error))
            throw statements_.fault(error);

        if (model_.points.empty())
            throw std::runtime_error(path_ + " is empty: it has no vertices and no faces");
        if (triangles_ == 0)
            throw std::runtime_error(path_ + " has vertices but no faces; is it cut short?");
        if (model_.faces.empty())
            throw std::runtime_error(path_ + " has no face with an area");
        read_finishes();
        return std::move(model_);
    }

private:
    static Reader &self(void *reader) { return *static_cast<Reader *>(reader); }

    void add_point(std::vector<Point> &points, const Point &point) const
    {
        if (points.size() == 3 * Model::max_triangles)
            throw statements_.fault("more vertices or normals than the limit of " +
                                    std::to_string(points.size()));
        points.push_back(point);
    }

    std::int32_t resolve(int index, const std::vector<Point> &points, const char *noun) const
    {
        const auto count = static_cast<std::int32_t>(points.size());
        if (index > count || index < -count)
            throw statements_.fault(std::string(noun) + " index " + std::to_string(index) +
                                    " is out of range: there are " + std::to_string(count) +
                                    " before this line");
        return index < 0 ? count + index : index - 1;
    }

    void add_face(const tinyobj::index_t *indices, std::size_t count)
    {
        if (count > Model::max_corners)
            throw statements_.fault("a face has more corners than the limit of " +
                                    std::to_string(Model::max_corners));
        triangles_ += count - 2;
        if (triangles_ > Model::max_triangles)
            throw statements_.fault("more triangles than the limit of " +
                                    std::to_string(Model::max_triangles));
        corners_.clear();
        for (std::size_t i = 0; i < count; i++)
            corners_.push_back({resolve(indices[i].vertex_index, model_.points, "vertex"),
                                resolve(indices[i].normal_index, model_.normals, "normal")});
        add_polygon(model_, corners_, finish_);
    }

    // Beside the OBJ file. The name may come from Windows.
    std::string locate(std::string name) const
    {
        std::replace(name.begin(), name.end(), '\\', '/');
        return name[0] == '/' ? name : path_.substr(0, path_.rfind('/') + 1) + name;
    }

    bool read_library(const std::string &name)
    {
        const std::string path = locate(name);
        if (access(path.c_str(), F_OK) != 0)
            return false;
        Statements statements(path, Statements::mtl);
        std::istream stream(&statements);
        stream.exceptions(std::ios::badbit);
        std::string warning, error;
        tinyobj::LoadMtl(&material_numbers_, &materials_, &stream, &warning, &error);
        return true;
    }

    void read_finishes()
    {
        // Spaces may be part of one name, or stand between several.
        bool has_all = true;
        for (const std::string &names : statements_.libraries) {
            if (read_library(names))
                continue;
            std::istringstream list(names);
            bool has_these = true;
            for (std::string name; list >> name;)
                has_these &= read_library(name);
            if (!has_these)
                warn("cannot find " + quote(names) + " beside " + path_ +
                     "; its materials are drawn plain");
            has_all &= has_these;
        }

        model_.finishes.resize(finishes_.size());
        for (const auto &[name, finish] : finishes_) {
            if (name.empty())
                continue;
            const auto found = material_numbers_.find(name);
            if (found != material_numbers_.end())
                model_.finishes[finish] = finish_of(materials_[found->second]);
            else if (has_all)
                warn("material " + quote(name) + " is not defined; it is drawn plain");
        }
    }

    std::string path_;
    Statements statements_;
    Model model_;
    std::size_t triangles_ = 0; // with an area or without
    std::vector<Model::Corner> corners_;
    std::map<std::string, std::uint32_t> finishes_ = {{"", 0}};
    std::uint32_t finish_ = 0;
    std::map<std::string, int> material_numbers_;
    std::vector<tinyobj::material_t> materials_;
};

} // namespace

Model read_obj(const std::string &path)
{
    return Reader(path).read();
}
