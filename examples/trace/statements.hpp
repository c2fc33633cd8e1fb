// Reads an OBJ or MTL file one statement at a time: a keyword, and the words after it.
#ifndef TRACE_STATEMENTS_HPP
#define TRACE_STATEMENTS_HPP

#include "model.hpp"

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

class Statements
{
public:
    explicit Statements(const std::string &path);

    // Moves to the next statement. False at the end of the file.
    bool next();

    std::string_view keyword() const { return keyword_; }
    const std::vector<std::string_view> &words() const { return words_; }

    // The words as they were written, for a file's name; and with one space between each two.
    std::string text() const;
    std::string name() const;

    // Takes the first word away, if it is `option`.
    bool take(std::string_view option);

    // The first number, or the first three. Both throw unless every word is a number.
    double number() const { return numbers(1)[0]; }
    Point point() const { return numbers(3); }

    // A message that names the file and the line of the statement.
    std::string at_line(const std::string &text) const;
    std::runtime_error fault(const std::string &cause) const;

private:
    bool read_line();
    void split_line();
    Point numbers(std::size_t least) const;

    std::string path_;
    std::unique_ptr<std::FILE, int (*)(std::FILE *)> file_;
    std::size_t line_number_ = 0;
    std::string line_;
    std::string_view keyword_;
    std::vector<std::string_view> words_;
};

// Whether the whole word is an integer.
bool parse_integer(std::string_view word, int &integer);

bool is_among(std::string_view word, std::initializer_list<std::string_view> choices);

// Text from a file, in quotes, cut short, and with bytes that are not printable ASCII spelled out.
std::string quote(std::string_view text);

void warn(const std::string &text);

#endif
