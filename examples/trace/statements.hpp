// The statements of an OBJ or MTL file, as a stream for tinyobjloader.
//
// That library takes a bad number for 0 and skips what it does not know. So each line is checked
// here first, and handed on in one plain form.
#ifndef TRACE_STATEMENTS_HPP
#define TRACE_STATEMENTS_HPP

#include <cstdio>
#include <memory>
#include <set>
#include <stdexcept>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

class Statements : public std::streambuf
{
public:
    enum Format {
        obj,
        mtl
    };

    Statements(const std::string &path, Format format);

    // An error that names the file and the line of the latest statement.
    std::runtime_error fault(const std::string &cause) const;

    // What follows each `mtllib`. These are not handed on, since a name may hold spaces.
    std::set<std::string> libraries;

private:
    int_type underflow() override;
    bool read_line();
    void split_line();
    void check_obj() const;
    void check_mtl();
    void check_numbers(std::size_t least) const;
    void check_face() const;

    std::string path_;
    Format format_;
    std::unique_ptr<std::FILE, int (*)(std::FILE *)> file_;
    std::size_t line_number_ = 0;
    std::string line_, statement_;
    std::vector<std::string_view> words_;
};

// Text from a file, in quotes, cut short, and with bytes that are not printable ASCII spelled out.
std::string quote(std::string_view text);

#endif
