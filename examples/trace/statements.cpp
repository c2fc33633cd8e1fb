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

template <class Number> bool parse(std::string_view word, Number &number)
{
    if (word.size() > 1 && word[0] == '+' && word[1] != '-')
        word.remove_prefix(1);
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size();
}

} // namespace

bool parse_integer(std::string_view word, int &integer)
{
    return parse(word, integer);
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> choices)
{
    return std::find(choices.begin(), choices.end(), word) != choices.end();
}

void warn(const std::string &text)
{
    std::fprintf(stderr, "trace: warning: %s\n", text.c_str());
}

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

Statements::Statements(const std::string &path)
    : path_(path), file_(std::fopen(path.c_str(), "rb"), std::fclose)
{
    if (!file_)
        throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
}

std::string Statements::at_line(const std::string &text) const
{
    return path_ + ":" + std::to_string(line_number_) + ": " + text;
}

std::runtime_error Statements::fault(const std::string &cause) const
{
    return std::runtime_error(at_line(cause));
}

bool Statements::next()
{
    while (read_line()) {
        split_line();
        if (!keyword_.empty())
            return true;
    }
    return false;
}

std::string Statements::text() const
{
    if (words_.empty())
        return "";
    return {words_.front().data(), words_.back().data() + words_.back().size()};
}

std::string Statements::name() const
{
    std::string name;
    for (const std::string_view word : words_)
        name.append(name.empty() ? "" : " ").append(word);
    return name;
}

bool Statements::take(std::string_view option)
{
    if (words_.empty() || words_.front() != option)
        return false;
    words_.erase(words_.begin());
    return true;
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
            throw fault("a zero byte: the file is binary, or UTF-16 text; save it as UTF-8 text");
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
    keyword_ = {};
    words_.clear();
    while ((at = std::find_if_not(at, end, is_blank)) != end) {
        // Names such as "Material #2" are common.
        if (*at == '#' && !is_among(keyword_, {"usemtl", "newmtl"}))
            break;
        const char *const start = at;
        at = std::find_if(at, end, is_blank);
        (keyword_.empty() ? keyword_ : words_.emplace_back()) = std::string_view(start, at - start);
    }
}

Point Statements::numbers(std::size_t least) const
{
    Point first = {};
    for (std::size_t i = 0; i < words_.size(); i++) {
        const std::string_view word = words_[i];
        double number = 0;
        if (word.find(',') != std::string_view::npos)
            throw fault(
                quote(word) +
                " has a comma; write decimals with a point, and put spaces between numbers");
        if (!parse(word, number) || !(std::fabs(number) <= max_number))
            throw fault(quote(word) + " is not a number from -1e60 to 1e60");
        if (i < first.size())
            first[i] = number;
    }
    if (words_.size() < least)
        throw fault(quote(keyword_) + " has " + std::to_string(words_.size()) + " of its " +
                    std::to_string(least) + " numbers; is the file cut short?");
    return first;
}
