#include "mtl.hpp"
#include "statements.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <sstream>
#include <strings.h>

namespace
{

// CIE XYZ as linear sRGB, by the matrix of IEC 61966-2-1.
Point rgb_of(const Point &xyz)
{
    const auto [x, y, z] = xyz;
    return {3.2406 * x - 1.5372 * y - 0.4986 * z, -0.9689 * x + 1.8758 * y + 0.0415 * z,
            0.0557 * x - 0.2040 * y + 1.0570 * z};
}

// `r g b` or `xyz x y z`, where one number stands for all three; or `spectral FILE`.
std::optional<Point> read_colour(Statements &statement)
{
    if (statement.take("spectral")) {
        warn(statement.at_line("a spectral colour is not read; write it as r g b"));
        return std::nullopt;
    }
    const bool is_xyz = statement.take("xyz");
    Point colour;
    if (statement.words().size() == 1)
        colour.fill(statement.number());
    else
        colour = statement.point();
    return is_xyz ? rgb_of(colour) : colour;
}

// What the tracer uses of one material.
struct Material {
    std::optional<Point> diffuse;
    bool has_texture = false;
    Point specular = {}, emission = {};
    std::optional<double> opacity;
    double transparency = 0, refraction = 1, metalness = 0, illumination = 0;

    // Programs add statements of their own to MTL, so any other passes.
    void read(Statements &statement)
    {
        const std::string_view keyword = statement.keyword();
        if (keyword == "Kd") {
            diffuse = read_colour(statement);
        } else if (keyword == "map_Kd") {
            has_texture = true;
        } else if (keyword == "Ks") {
            specular = read_colour(statement).value_or(Point{});
        } else if (keyword == "Ke") {
            emission = read_colour(statement).value_or(Point{});
        } else if (keyword == "d") {
            // A halo is more opaque towards the edges, as glass looks anyway.
            statement.take("-halo");
            opacity = statement.number();
        } else if (keyword == "Tr") {
            transparency = statement.number();
        } else if (keyword == "Ni") {
            refraction = statement.number();
        } else if (keyword == "Pm") {
            metalness = statement.number();
        } else if (keyword == "illum") {
            illumination = statement.number();
        } else if (std::any_of(keyword.begin(), keyword.end(),
                               [](unsigned char byte) { return byte > '~'; })) {
            // Such as Kd, and its numbers after no-break spaces.
            warn(statement.at_line(quote(keyword) + " is not ASCII; the line is ignored"));
        }
    }

    Model::Finish finish() const
    {
        // Textures are not read. Where one holds the colour, Kd is left out or black.
        const bool has_colour = diffuse && !(has_texture && *diffuse == Point{});
        const Point colour = has_colour ? *diffuse : Point{0.6, 0.6, 0.6};
        if (emission != Point{})
            return {Model::Finish::lamp, emission};
        if (opacity.value_or(1 - transparency) < 1 || illumination == 6 || illumination == 7)
            return {Model::Finish::glass, {1, 1, 1}, refraction};
        if (metalness > 0.5)
            return {Model::Finish::metal, colour};
        if (illumination == 3 || illumination == 5)
            return {Model::Finish::metal, specular == Point{} ? colour : specular};
        return {specular == Point{} ? Model::Finish::matte : Model::Finish::glossy, colour};
    }
};

// Spaces may stand inside a name or between names, so a name runs up to the next ".mtl".
std::vector<std::string> split_at_suffixes(const std::string &names)
{
    std::vector<std::string> list;
    std::size_t start = 0, end = 0;
    while ((start = names.find_first_not_of(" \t", end)) != std::string::npos) {
        do
            end = std::min(names.find_first_of(" \t", end + 1), names.size());
        while (end < names.size() &&
               (end < start + 4 || strncasecmp(&names[end - 4], ".mtl", 4) != 0));
        list.push_back(names.substr(start, end - start));
    }
    return list;
}

bool is_file(const std::string &path)
{
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

// Some exporters write a space as "\ ".
std::string unescape(const std::string &name)
{
    std::string plain;
    for (std::size_t i = 0; i < name.size(); i++)
        if (name.compare(i, 2, "\\ ") != 0)
            plain += name[i];
    return plain;
}

} // namespace

void MaterialLibraries::read(const std::string &names)
{
    if (exists(names)) {
        read_one(names);
        return;
    }
    std::istringstream stream(names);
    bool is_quoted = false;
    for (std::string part; std::getline(stream, part, '"'); is_quoted = !is_quoted)
        if (is_quoted && !part.empty())
            read_one(part);
        else
            read_unquoted(part);
}

void MaterialLibraries::read_unquoted(const std::string &names)
{
    for (const std::string &name : split_at_suffixes(names)) {
        // Names with other suffixes still run together, and show themselves by existing.
        std::istringstream stream(name);
        std::vector<std::string> words;
        for (std::string word; stream >> word;)
            if (!words.empty() && words.back().back() == '\\')
                words.back() += " " + word;
            else
                words.push_back(word);
        if (exists(name) || std::none_of(words.begin(), words.end(),
                                         [&](const std::string &word) { return exists(word); }))
            words = {name};
        for (const std::string &word : words)
            read_one(word);
    }
}

Model::Finish MaterialLibraries::find(const std::string &name) const
{
    const auto found = finishes_.find(name);
    if (found != finishes_.end())
        return found->second;
    if (!lacks_a_file_)
        warn("material " + quote(name) + " is not defined; it is drawn plain");
    return {};
}

// Beside the model. The name may come from Windows, so a backslash is first taken for a slash.
std::string MaterialLibraries::locate(const std::string &name) const
{
    const auto path_of = [&](std::string path) {
        std::replace(path.begin(), path.end(), '\\', '/');
        return path[0] == '/' ? path : model_path_.substr(0, model_path_.rfind('/') + 1) + path;
    };
    return path_of(is_file(path_of(name)) ? name : unescape(name));
}

bool MaterialLibraries::exists(const std::string &name) const
{
    return is_file(locate(name));
}

void MaterialLibraries::read_one(const std::string &name)
{
    if (!paths_.insert(locate(name)).second)
        return;
    if (!exists(name)) {
        warn("cannot find " + quote(name) + " beside " + model_path_ +
             "; its materials are drawn plain");
        lacks_a_file_ = true;
        return;
    }
    std::vector<std::pair<std::string, Material>> materials(1); // the first has no name
    for (Statements statement(locate(name)); statement.next();)
        if (statement.keyword() == "newmtl")
            materials.emplace_back(statement.name(), Material{});
        else
            materials.back().second.read(statement);
    for (const auto &[material_name, material] : materials)
        finishes_.emplace(material_name, material.finish());
}
