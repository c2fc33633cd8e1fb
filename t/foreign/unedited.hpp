// A library's containers and pointers are declared from outside, private members and all.
#ifndef T_FOREIGN_UNEDITED_HPP
#define T_FOREIGN_UNEDITED_HPP

#include "foreign.hpp"

namespace lib
{

template <class T> class storage
{
protected:
    T *items_ = nullptr;
};

// Its count is a private method's.
template <class T> class list : storage<T>
{
public:
    explicit list(std::vector<T> &items) : thirds_(items.size() * 3)
    {
        this->items_ = items.data();
    }
    VTFIX_FN T &last() const { return this->items_[count() - 1]; }

private:
    VTFIX_FN std::size_t count() const { return thirds_ / 3; }
    std::size_t thirds_;
};

template <class T, int width> class grid
{
public:
    grid(T *cells, int height, const shape &corner)
        : cells_(cells), edge_(cells), height_(height), corner_(corner)
    {
    }
    VTFIX_FN int value() const { return cells_[width * height_ - 1] + *edge_ + corner_.value(); }

private:
    static constexpr int width_ = width;
    T *cells_, *edge_;
    int height_;
    const shape &corner_;
};

template <class T> class either
{
public:
    explicit either(T *target) : has_target_(true), held_{target} {}
    VTFIX_FN int value() const { return has_target_ ? held_.target->value() : held_.number; }

private:
    bool has_target_;
    union {
        T *target;
        int number;
    } held_;
};

// As with most smart pointers, its methods are the host's.
template <class T> class counted
{
public:
    explicit counted(std::shared_ptr<T> owner) : address_(owner.get()), count_(std::move(owner)) {}
    T *operator->() const { return address_; }

private:
    T *address_;
    std::shared_ptr<void> count_;
};

template <class T> class count_first
{
public:
    explicit count_first(T *address) : address_(address) {}
    T *operator->() const { return address_; }

private:
    long *count_ = nullptr;
    T *address_;
};

// One element lies in itself, and more elsewhere.
template <class T> class small
{
public:
    small(T *many, int count) : is_large_(true), count_(count), many_(many) {}
    VTFIX_FN T last() const { return is_large_ ? many_[count_ - 1] : one_; }

private:
    bool is_large_;
    int count_;
    union {
        T one_;
        T *many_;
    };
};

// Its target holds the count.
template <class T> class intrusive
{
public:
    explicit intrusive(T *target) : target_(target) { ++target_->owners; }
    intrusive(const intrusive &other) : intrusive(other.target_) {}
    intrusive &operator=(const intrusive &) = delete;
    ~intrusive() { --target_->owners; }
    T *operator->() const { return target_; }

private:
    T *target_;
};

class table
{
public:
    explicit table(std::vector<int> &cells) : rows_{{cells.data(), static_cast<int>(cells.size())}}
    {
    }
    VTFIX_FN int last() const { return rows_[0].cells[rows_[0].count - 1]; }

private:
    struct row {
        int *cells;
        int count;
    };
    std::vector<row> rows_;
};

} // namespace lib

struct with_containers {
    VTFIX_FN int value() const
    {
        return numbers.last() + shapes.last()->value() + cells.value() + choice.value() +
               rows.last() + vtfix::get(shared)->value() + vtfix::get(late)->value() + few.last();
    }
    VTFIX_FN void change()
    {
        if (++numbers.last() == 5)
            *reinterpret_cast<shape **>(&shared) = shapes.last();
    }

    lib::list<int> numbers;
    lib::list<shape *> shapes;
    lib::grid<int, 2> cells;
    lib::either<shape> choice;
    lib::table rows;
    lib::counted<shape> shared;
    lib::count_first<shape> late;
    lib::small<int> few;
};

VTFIX_TEMPLATE_MEMBERS((class T), (lib::list<T>), array(items_, count));
VTFIX_TEMPLATE_MEMBERS((class T, int width), (lib::grid<T, width>), array(cells_, width_, height_),
                       exactly(edge_, width), corner_);
VTFIX_TEMPLATE_MEMBERS((class T), (lib::either<T>), when(has_target_, true, held_.target));
VTFIX_TEMPLATE_MEMBERS((class T), (lib::counted<T>), address_, host_only(count_));
VTFIX_MEMBERS(lib::count_first<shape>, host_only(count_), address_);
VTFIX_TEMPLATE_MEMBERS((class T), (lib::small<T>), when(is_large_, true, array(many_, count_)));
VTFIX_MEMBERS(lib::table::row, array(cells, count));

inline void private_members(const vtfix::registry &types)
{
    std::vector<int> numbers = {1, 2, 3}, cells = {10, 20, 30, 40}, row = {100, 200};
    square small(2), large(100);
    std::vector<shape *> shapes = {&large, &small};
    with_containers original = {lib::list<int>(numbers),
                                lib::list<shape *>(shapes),
                                {cells.data(), 2, small},
                                lib::either<shape>(&large),
                                lib::table(row),
                                lib::counted<shape>(std::make_shared<square>(30)),
                                lib::count_first<shape>(&small),
                                {row.data(), 1}};
    const int expected = 3 + 4 + 54 + 10000 + 200 + 900 + 4 + 100;
    vtfix::mirror<with_containers> copy(types, &original);
    test_equal(original.value(), expected, "vtfix::get reads a declared pointer on the host");
    test_equal(value_of(types, copy), expected, "private members cross");
    TEST_THAT(copy.device_address(&numbers[2]) && copy.device_address(&cells[3]) &&
              copy.device_address(&row[1]) && copy.device_address(&large));
    test_equal(value_of_image(types, copy), expected, "and are saved");

    change(types, copy);
    copy.download();
    test_equal(numbers[2], 4, "what they lead to comes back");
    change(types, copy);
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "shared.address_",
                "a smart pointer that has parted from its count does not");
}

struct counted_number {
    int owners = 0;
};

struct counted_square : square {
    using square::square;
    int owners = 0;
};

struct with_counts {
    lib::intrusive<counted_number> number;
    lib::intrusive<counted_square> figure;
};
VTFIX_TEMPLATE_MEMBERS((class T), (lib::intrusive<T>), target_);

template <class Pointer>
void keeps_count(vtfix::mirror<with_counts> &copy, const Pointer &pointer, const char *name)
{
    const Pointer other = pointer; // NOLINT(performance-unnecessary-copy-initialization): it counts
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "the host has changed", name);
    copy.update();
    copy.download();
    test_equal(other->owners, 2, "after an update it comes back as it is");
}

inline void counts_in_targets(const vtfix::registry &types)
{
    counted_number number;
    counted_square figure(1);
    const with_counts original = {lib::intrusive(&number), lib::intrusive(&figure)};
    vtfix::mirror<with_counts> copy(types, &original);
    keeps_count(copy, original.number, "a download does not bring back an old count of owners");
    copy.update();
    keeps_count(copy, original.figure, "nor that of a polymorphic target");
}

#endif
