// Classes with each kind of member that a mirror follows.
#ifndef T_CXX_GRAPH_HPP
#define T_CXX_GRAPH_HPP

#include "guarded_heap.hpp"

#include <any>
#include <array>
#include <string>
#include <variant>
#include <vtfix.hpp>

struct node {
    VTFIX_FN virtual ~node() {}
    VTFIX_FN virtual int value() const = 0;
    VTFIX_FN virtual void change() {}
};

struct padding {
    int unused = 0;
    VTFIX_FN virtual int other() const { return unused; }
};

// Its node is not its first base.
struct leaf : padding, node {
    explicit leaf(int start) : number(start) {}
    VTFIX_FN int value() const override { return number; }
    VTFIX_FN void change() override { number += 7; }
    int number;
};

struct unlisted_leaf : leaf {
    using leaf::leaf;
};

struct point {
    int x, y;
};

// Not polymorphic, and not in the module.
struct chain {
    int number;
    chain *next;
};

class raw : public node
{
public:
    raw(leaf *first, leaf *second, int *six_numbers, const point *two_points, chain *links)
        : one_(first), pair_{first, second}, list_(pair_), numbers_(six_numbers),
          from_(six_numbers + 1), until_(six_numbers + 4), computed_(six_numbers),
          points_(two_points), cursor_(six_numbers + 2), links_(links)
    {
    }

    VTFIX_FN int value() const override
    {
        int sum = one_->value() + pair_[1]->value() * 2 + list_[1]->value() * 3;
        sum += numbers_[count_ - 1] + computed_[5] + points_[1].y + *cursor_ + title_[2];
        for (const int *number = from_; number != until_; number++)
            sum += *number;
        for (const chain *link = links_; link && link->number; link = link->next)
            sum += link->number;
        return sum + (self_ == this);
    }

    VTFIX_FN void change() override { one_ = pair_[1]; }
    const node *one() const { return one_; }
    void set_count(short count) { count_ = count; }

private:
    int half() const { return 3 * pair_count_; }

    const node *one_;
    node *pair_[2];
    node *const *list_;
    unsigned char pair_count_ = 2;
    int *numbers_;
    short count_ = 5;
    const int *from_, *until_;
    int *computed_;
    const point *points_;
    const int *cursor_;
    const char *title_ = "title";
    const node *self_ = this;
    chain *links_;
};

struct base_with_child {
    const node *child = nullptr;
};

// Its declared base is private and virtual.
struct heir : node, private virtual base_with_child {
    using base_with_child::child;
    VTFIX_FN int value() const override { return child->value() + 1; }
};

// As a ray tracer's hit record: device code makes, copies and assigns it.
struct record {
    vtfix::shared_ptr<const node> found;
};

struct group : node {
    VTFIX_FN int value() const override
    {
        record last;
        int sum = 0;
        for (const vtfix::shared_ptr<node> &item : items) {
            record now;
            now.found = item;
            last = now;
            sum = sum * 3 + last.found->value();
        }
        for (const vtfix::vector<int> &row : rows)
            for (std::size_t i = 0; i < row.size(); i++)
                sum += row[i];
        for (const leaf &each : leaves) {
            const node *volatile base = &each;
            sum += base->value();
        }
        sum += owned ? (*owned).value() : 0;
        sum += buffer != nullptr ? buffer[buffer_length - 1] : 0;
        return sum + (favourites[1] ? favourites[1]->value() : 0);
    }

    // Swaps the first two items, and drops the third for the first.
    VTFIX_FN void change() override
    {
        swap(items[0], items[1]);
        items[2] = items[0];
    }

    vtfix::vector<vtfix::shared_ptr<node>> items;
    vtfix::vector<vtfix::vector<int>> rows;
    vtfix::vector<leaf> leaves;
    vtfix::unique_ptr<node> owned;
    vtfix::unique_ptr<int[]> buffer;
    int buffer_length = 0;
    vtfix::shared_ptr<leaf> favourites[2];
    vtfix::host_only<std::string> name;
};

// Probed by a move, with members that cannot be copied.
struct tree final : node {
    VTFIX_FN int value() const override { return children.empty() ? 1 : children[0].weight; }
    vtfix::vector<tree> children;
    vtfix::unique_ptr<tree> spare;
    int weight = 0;
    vtfix::host_only<std::any> note; // moving a false one would call a false function
};

struct path {
    int mark = 0;
    vtfix::vector<int, guarded<int>> steps;
};

// For the model. The last three pointers lead into any crowd.
VTFIX_QUIET_BEGIN
struct crowd : node {
    explicit crowd(int start) : number(start) {}
    VTFIX_FN int value() const override { return number; }

    int number, age = 0;
    vtfix::vector<vtfix::shared_ptr<node>, guarded<vtfix::shared_ptr<node>>> items;
    vtfix::vector<int, guarded<int>> numbers;
    const int *cursor = nullptr;
    vtfix::unique_ptr<node, guarded_delete> owned;
    std::basic_string<char, std::char_traits<char>, guarded<char>> name;
    std::variant<point, path> plan;
    vtfix::host_only<long> scribble;
    const int *view = nullptr;
    const point *spot = nullptr;
    const path *route = nullptr;
};
VTFIX_QUIET_END

// Its declaration leaves its pointer out.
struct forgetful : leaf {
    using leaf::leaf;
    const int *forgotten = nullptr;
};

VTFIX_MEMBERS(leaf);
VTFIX_MEMBERS(forgetful);
VTFIX_MEMBERS(chain, next);
VTFIX_MEMBERS(raw, one_, pair_, array(list_, pair_count_), array(numbers_, count_),
              array(from_, until_), array(computed_, half), exactly(points_, 2), borrowed(cursor_),
              string(title_), link(self_), links_);
VTFIX_MEMBERS(base_with_child, child);
VTFIX_MEMBERS(group, items, rows, leaves, owned, array(buffer, buffer_length), favourites, name);
VTFIX_MEMBERS(path, steps);
VTFIX_MEMBERS(crowd, items, numbers, borrowed(cursor), owned, name, plan, scribble,
              exactly(view, 1), spot, route);
VTFIX_MEMBERS(tree, children, spare, note);

VTFIX_DECLARE_CLASSES(graph);

int value_on_device(const vtfix::registry &types, const node *object);
void change_on_device(const vtfix::registry &types, node *object);

// Mirrors a class with spans over these numbers, and returns the sum that the device finds.
int sum_through_spans(const vtfix::registry &types, const int (&numbers)[4]);

#endif
