// The materials of a model's MTL files.
#ifndef TRACE_MTL_HPP
#define TRACE_MTL_HPP

#include "model.hpp"

#include <map>
#include <set>

class MaterialLibraries
{
public:
    explicit MaterialLibraries(const std::string &model_path) : model_path_(model_path) {}

    // Reads the files that an `mtllib` statement names, and warns of each that is missing.
    void read(const std::string &names);

    // The first material of that name; or a plain one, with a warning.
    Model::Finish find(const std::string &name) const;

private:
    std::string locate(const std::string &name) const;
    bool exists(const std::string &name) const;
    void read_unquoted(const std::string &names);
    void read_one(const std::string &name);

    std::string model_path_;
    std::set<std::string> paths_; // read, or found missing
    std::map<std::string, Model::Finish> finishes_;
    bool lacks_a_file_ = false;
};

#endif
