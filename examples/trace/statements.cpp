#include "statements.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>

namespace
{

constexpr std::size_t max_line_bytes = 1 << 20;

// Products of four coordinates must fit in a double.
constexpr double max_number = 1e60;

bool is_among(std::string_view word, std::initializer_list<std::string_view> choices)
{
    return std::find(choices.begin(), choices.end(), word) != choices.end();
}

template <class Number> bool parse(std::string_view word, Number &number)
{
    if (word.size() > 1 && word[0] == '+' && word[1] != '-')
        word.remove_prefix(1);
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size();
}

// v, v/t, v//n or v/t/n.
bool is_corner(std::string_view word)
{
    for (int part = 0; part < 3; part++) {
        const std::size_t slash = word.find('/');
        int index = 0;
        if (!(part == 1 && slash == 0) && !(parse(word.substr(0, slash), index) && index != 0))
            return false;
        if (slash == std::string_view::npos)
            return true;
        word.remove_prefix(slash + 1);
    }
    return false;
}

} // namespace

std::string quote(std::string_view text)
{
    constexpr std::size_t most = 40;
    std::string quoted = "\"";
    for (const unsigned char byte : text.substr(0, most)) {
        char spelled[8];
        std::snprintf(spelled, sizeof spelled, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
        quoted += spelled;
    }
    return quoted + (text.size() > most ? "...\"" : "\"");
}

Statements::Statements(const std::string &path, Format format)
    : path_(path), format_(format), file_(std::fopen(path.c_str(), "rb"), std::fclose)
{
    if (!file_)
        throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
}

std::runtime_error Statements::fault(const std::string &cause) const
{
    return std::runtime_error(path_ + ":" + std::to_string(line_number_) + ": " + cause);
}

Statements::int_type Statements::underflow()
{
    while (read_line()) {
        split_line();
        if (words_.empty())
            continue;
        if (words_[0] == "mtllib") {
            if (words_.size() > 1)
                libraries.emplace(words_[1].data(), words_.back().data() + words_.back().size());
            continue;
        }
        if (format_ == obj)
            check_obj();
        else
            check_mtl();
        statement_.clear();
        for (const std::string_view word : words_)
            statement_.append(word).push_back(' ');
        statement_.back() = '\n';
        setg(statement_.data(), statement_.data(), statement_.data() + statement_.size());
        return traits_type::to_int_type(statement_[0]);
    }
    return traits_type::eof();
}

// A line ends in LF, CR LF or CR, and goes on after a backslash unless it is a comment.
bool Statements::read_line()
{
    line_.clear();
    line_number_++;
    for (int byte; (byte = getc_unlocked(file_.get())) != EOF;) {
        if (byte == '\r' && (byte = getc_unlocked(file_.get())) != '\n') {
            std::ungetc(byte, file_.get());
            byte = '\n';
        }
        if (byte == '\0')
            throw fault("a zero byte: the file is binary, or UTF-16 text; save it as OBJ in UTF-8");
        if (line_.size() == max_line_bytes)
            throw fault("the line is longer than the limit of 1 MiB");
        if (byte != '\n') {
            line_.push_back(static_cast<char>(byte));
        } else if (!line_.empty() && line_.back() == '\\' && line_.find('#') == std::string::npos) {
            line_.back() = ' ';
            line_number_++;
        } else {
            return true;
        }
    }
    if (std::ferror(file_.get()))
        throw std::runtime_error("cannot read " + path_ + ": " + std::strerror(errno));
    return !line_.empty();
}

void Statements::split_line()
{
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    const auto is_blank = [](char byte) { return static_cast<unsigned char>(byte) <= ' '; };
    const char *at = line_.data(), *const end = at + line_.size();
    if (line_.compare(0, byte_order_mark.size(), byte_order_mark) == 0)
        at += byte_order_mark.size();
    words_.clear();
    while ((at = std::find_if_not(at, end, is_blank)) != end) {
        // Names such as "Material #2" are common.
        const bool is_name = !words_.empty() && is_among(words_[0], {"usemtl", "newmtl"});
        if (*at == '#' && !is_name)
            break;
        const char *const start = at;
        at = std::find_if(at, end, is_blank);
        words_.emplace_back(start, at - start);
    }
}

void Statements::check_obj() const
{
    const std::string_view keyword = words_[0];
    if (keyword == "v" || keyword == "vn")
        check_numbers(3);
    else if (keyword == "f")
        check_face();
    else if (!is_among(keyword,
                       {"vt",     "vp",     "vw",         "vc",        "g",        "o",
                        "s",      "l",      "p",          "t",         "usemtl",   "mg",
                        "cstype", "deg",    "bmat",       "step",      "curv",     "curv2",
                        "surf",   "parm",   "trim",       "hole",      "scrv",     "sp",
                        "end",    "con",    "bevel",      "c_interp",  "d_interp", "lod",
                        "maplib", "usemap", "shadow_obj", "trace_obj", "ctech",    "stech"}))
        throw fault(quote(keyword) + " is not a statement of Wavefront OBJ");
}

// Programs add statements of their own to MTL, so any other passes.
void Statements::check_mtl()
{
    if (is_among(words_[0], {"Kd", "Ks", "Ke"})) {
        // One number stands for a grey.
        if (words_.size() == 2)
            words_.resize(4, std::string_view(words_[1]));
        check_numbers(3);
    } else if (is_among(words_[0], {"Ni", "d", "Tr", "Pm", "illum"})) {
        check_numbers(1);
    }
}

void Statements::check_numbers(std::size_t least) const
{
    for (std::size_t i = 1; i < words_.size(); i++) {
        const std::string_view word = words_[i];
        double number = 0;
        if (word.find(',') != std::string_view::npos)
            throw fault(
                quote(word) +
                " has a comma; write decimals with a point, and put spaces between numbers");
        if (!parse(word, number) || !(std::fabs(number) <= max_number))
            throw fault(quote(word) + " is not a number from -1e60 to 1e60");
    }
    if (words_.size() <= least)
        throw fault(quote(words_[0]) + " has " + std::to_string(words_.size() - 1) + " of its " +
                    std::to_string(least) + " numbers; is the file cut short?");
}

void Statements::check_face() const
{
    if (words_.size() <= 3)
        throw fault("a face has fewer than 3 corners; is the file cut short?");
    for (std::size_t i = 1; i < words_.size(); i++)
        if (!is_corner(words_[i]))
            throw fault(quote(words_[i]) + " is not a corner: write v, v/t, v//n or v/t/n, with "
                                           "indices that count from 1 or back from -1");
}
