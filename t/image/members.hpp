// One of each kind of member. The committed images members-*.vtfix are
// of these classes, so their names and layouts must stay as they are.
#ifndef T_IMAGE_MEMBERS_HPP
#define T_IMAGE_MEMBERS_HPP

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vtfix.hpp>

VTFIX_FN inline int doubled(int number)
{
    return 2 * number;
}

struct tool {
    VTFIX_FN virtual int value() const = 0;
};

struct hammer : tool {
    explicit hammer(int grams) : weight(grams) {}
    VTFIX_FN int value() const override { return weight; }
    int weight;
};

struct point {
    double x;
    char label;
};

struct window {
    const int *first;
    int count;
};

struct standard_members {
    std::string short_text, long_text;
    std::wstring wide_text;
    std::vector<int> numbers;
    std::vector<std::vector<point>> nested;
    std::array<tool *, 2> several;
    std::unique_ptr<point> unique;
    std::shared_ptr<hammer> shared;
    std::optional<std::string> some, none;
    std::variant<int, std::string, std::vector<int>> choice;
    vtfix::shared_ptr<hammer> wrapped;
    vtfix::vector<int> wrapped_numbers;
};

struct held_pointers {
    std::pair<tool *, float> in_pair;
    std::tuple<int, tool *> in_tuple;
    std::optional<tool *> in_optional;
    std::variant<int, tool *> in_variant;
    std::string_view text_view;
    std::span<const int> number_view;
    std::reference_wrapper<const point> wrapper;
};

// Each leads into what is copied anyway.
struct cursors {
    std::pair<const int *, int> in_pair;
    std::optional<const int *> in_optional;
    std::tuple<tool *, const int *> in_tuple;
    std::vector<std::pair<const int *, int>> in_vector;
    window in_struct;
    vtfix::vector<window> in_structs;
};

struct tagged_value {
    int kind;
    union {
        long number;
        tool *one;
        int *list;
    } as;
    int count;
};

struct lengths {
    int width, height;
    int *cells, *begin, *end, *fixed, *one_more;
    int **table, **ragged, *row_lengths;
    const char *name;
    void *untyped;
    const int *cursor;
    const lengths *self;
    int (*function)(int);
    const point &origin;
    std::array<tagged_value, 3> values;
    void *hosts_own;
    long handle;
};

struct workshop {
    standard_members standard;
    held_pointers held;
    cursors inside;
    lengths counted;
};

#endif
