// Reads a Wavefront OBJ file.
#include "model.hpp"
#include "mtl.hpp"
#include "statements.hpp"

#include <utility>

namespace
{

// The statements of OBJ that change nothing in the picture.
bool is_ignored(std::string_view keyword)
{
    return is_among(keyword,
                    {"vt",     "vp",         "vw",        "vc",       "g",        "o",    "s",
                     "t",      "mg",         "cstype",    "deg",      "bmat",     "step", "curv",
                     "curv2",  "surf",       "parm",      "trim",     "hole",     "scrv", "sp",
                     "end",    "con",        "bevel",     "c_interp", "d_interp", "lod",  "maplib",
                     "usemap", "shadow_obj", "trace_obj", "ctech",    "stech"});
}

// Reads v, v/t, v//n or v/t/n. An index that is left out stays 0.
bool parse_corner(std::string_view word, std::array<int, 3> &indices)
{
    for (std::size_t part = 0; part < indices.size(); part++) {
        const std::size_t slash = word.find('/');
        const std::string_view index = word.substr(0, slash);
        if ((part == 0 || !index.empty()) &&
            !(parse_integer(index, indices[part]) && indices[part] != 0))
            return false;
        if (slash == std::string_view::npos)
            return true;
        word.remove_prefix(slash + 1);
    }
    return false;
}

class Reader
{
public:
    explicit Reader(const std::string &path) : path_(path), statement_(path), libraries_(path) {}

    Model read()
    {
        while (statement_.next())
            read_statement();
        if (model_.points.empty())
            throw std::runtime_error(path_ + " is empty: it has no vertices and no faces");
        if (triangles_ == 0 && has_lines_or_points_)
            throw std::runtime_error(path_ + " has no faces: lines and points are not drawn");
        if (triangles_ == 0)
            throw std::runtime_error(
                path_ + " has vertices but no faces; is it a point cloud, or cut short?");
        if (model_.faces.empty())
            throw std::runtime_error(path_ + " has no face with an area");
        model_.finishes.resize(finishes_.size());
        for (const auto &[name, finish] : finishes_)
            if (!name.empty())
                model_.finishes[finish] = libraries_.find(name);
        return std::move(model_);
    }

private:
    void read_statement()
    {
        const std::string_view keyword = statement_.keyword();
        if (keyword == "v")
            add_point(model_.points);
        else if (keyword == "vn")
            add_point(model_.normals);
        else if (keyword == "f")
            add_face();
        else if (keyword == "usemtl")
            finish_ = finishes_.emplace(statement_.name(), finishes_.size()).first->second;
        else if (keyword == "mtllib")
            libraries_.read(statement_.text());
        else if (keyword == "l" || keyword == "p")
            has_lines_or_points_ = true;
        else if (!is_ignored(keyword))
            throw statement_.fault(quote(keyword) + " is not a statement of Wavefront OBJ");
    }

    void add_point(std::vector<Point> &points) const
    {
        if (points.size() == 3 * Model::max_triangles)
            throw statement_.fault("more vertices or normals than the limit of " +
                                   std::to_string(points.size()));
        points.push_back(statement_.point());
    }

    void add_face()
    {
        const std::size_t count = statement_.words().size();
        if (count < 3)
            throw statement_.fault("a face has fewer than 3 corners; is the file cut short?");
        if (count > Model::max_corners)
            throw statement_.fault("a face has more corners than the limit of " +
                                   std::to_string(Model::max_corners));
        triangles_ += count - 2;
        if (triangles_ > Model::max_triangles)
            throw statement_.fault("more triangles than the limit of " +
                                   std::to_string(Model::max_triangles));
        corners_.clear();
        for (const std::string_view word : statement_.words())
            corners_.push_back(read_corner(word));
        add_polygon(model_, corners_, finish_);
    }

    Model::Corner read_corner(std::string_view word)
    {
        std::array<int, 3> indices = {};
        if (!parse_corner(word, indices))
            throw statement_.fault(quote(word) + " is not a corner: write v, v/t, v//n or v/t/n, "
                                                 "with indices that count from 1 or back from -1");
        const Model::Corner corner = {resolve(indices[0], model_.points),
                                      resolve(indices[2], model_.normals)};
        if (corner.point < 0)
            throw statement_.fault(out_of_range("vertex", indices[0], model_.points));
        if (indices[2] != 0 && corner.normal < 0 && !std::exchange(lacks_a_normal_, true))
            warn(statement_.at_line(out_of_range("normal", indices[2], model_.normals) +
                                    "; faces that name a missing normal are drawn flat"));
        return corner;
    }

    // -1 if there is no such point.
    static std::int32_t resolve(int index, const std::vector<Point> &points)
    {
        const auto count = static_cast<std::int32_t>(points.size());
        if (index > count || index < -count)
            return -1;
        return index < 0 ? count + index : index - 1;
    }

    static std::string out_of_range(const char *noun, int index, const std::vector<Point> &points)
    {
        return std::string(noun) + " index " + std::to_string(index) +
               " is out of range: there are " + std::to_string(points.size()) + " before this line";
    }

    std::string path_;
    Statements statement_;
    MaterialLibraries libraries_;
    Model model_;
    std::size_t triangles_ = 0; // with an area or without
    std::vector<Model::Corner> corners_;
    std::map<std::string, std::uint32_t> finishes_ = {{"", 0}};
    std::uint32_t finish_ = 0;
    bool lacks_a_normal_ = false;
    bool has_lines_or_points_ = false;
};

} // namespace

Model read_obj(const std::string &path)
{
    return Reader(path).read();
}
