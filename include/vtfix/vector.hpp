// A std::vector that mirrors follow, and that device code can index and iterate.
#ifndef VTFIX_VECTOR_HPP
#define VTFIX_VECTOR_HPP

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <vector>
#include <vtfix/detail/smart_pointer.hpp>

namespace vtfix
{

// Reading uses only the two pointers, which are all that a mirror keeps. Every change goes to the
// host's std::vector, and then sets them again.
template <class T, class Allocator = std::allocator<T>> class vector
{
    static_assert(!std::is_same_v<T, bool>,
                  "vtfix: std::vector<bool> holds no array of bool; use vtfix::vector<char>");

    using standard = std::vector<T, Allocator>;
    template <class It> using if_iterator = typename std::iterator_traits<It>::iterator_category;

public:
    using value_type = T;
    using allocator_type = Allocator;
    using size_type = std::size_t;
    using difference_type = std::ptrdiff_t;
    using reference = T &;
    using const_reference = const T &;
    using pointer = T *;
    using const_pointer = const T *;
    using iterator = T *;
    using const_iterator = const T *;
    using reverse_iterator = std::reverse_iterator<iterator>;
    using const_reverse_iterator = std::reverse_iterator<const_iterator>;

    // ---- For both sides ----

    VTFIX_FN vector() noexcept {}

    VTFIX_FN vector(vector &&other) noexcept
        : begin_(other.begin_), end_(other.end_), items_(detail::moved(other.items_))
    {
        other.begin_ = other.end_ = nullptr;
    }

    VTFIX_FN size_type size() const noexcept { return static_cast<size_type>(end_ - begin_); }
    VTFIX_FN bool empty() const noexcept { return begin_ == end_; }
    VTFIX_FN T *data() noexcept { return begin_; }
    VTFIX_FN const T *data() const noexcept { return begin_; }
    VTFIX_FN T &operator[](size_type index) noexcept { return begin_[index]; }
    VTFIX_FN const T &operator[](size_type index) const noexcept { return begin_[index]; }
    VTFIX_FN T &front() noexcept { return *begin_; }
    VTFIX_FN const T &front() const noexcept { return *begin_; }
    VTFIX_FN T &back() noexcept { return end_[-1]; }
    VTFIX_FN const T &back() const noexcept { return end_[-1]; }
    VTFIX_FN iterator begin() noexcept { return begin_; }
    VTFIX_FN const_iterator begin() const noexcept { return begin_; }
    VTFIX_FN const_iterator cbegin() const noexcept { return begin_; }
    VTFIX_FN iterator end() noexcept { return end_; }
    VTFIX_FN const_iterator end() const noexcept { return end_; }
    VTFIX_FN const_iterator cend() const noexcept { return end_; }

    // ---- For the host ----

    vector(standard items) noexcept : items_(std::move(items)) { point(); }
    vector(const vector &other) : vector(standard(*other.items_)) {}
    explicit vector(const Allocator &allocator) : vector(standard(allocator)) {}

    explicit vector(size_type count, const Allocator &allocator = Allocator())
        : vector(standard(count, allocator))
    {
    }

    vector(size_type count, const T &value, const Allocator &allocator = Allocator())
        : vector(standard(count, value, allocator))
    {
    }

    template <class It, class = if_iterator<It>>
    vector(It first, It last, const Allocator &allocator = Allocator())
        : vector(standard(first, last, allocator))
    {
    }

    vector(std::initializer_list<T> values, const Allocator &allocator = Allocator())
        : vector(standard(values, allocator))
    {
    }

    vector(const vector &other, const Allocator &allocator)
        : vector(standard(*other.items_, allocator))
    {
    }

    vector(vector &&other, const Allocator &allocator)
        : vector(standard(std::move(*other.change()), allocator))
    {
    }

    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): std::vector handles it
    vector &operator=(const vector &other)
    {
        *change() = *other.items_;
        return *this;
    }

    // Through a third, since `other` may be part of an element that dies here.
    vector &operator=(vector &&other) noexcept(std::is_nothrow_move_assignable_v<standard>)
    {
        vector taken(std::move(other));
        *change() = std::move(*taken.items_);
        return *this;
    }

    vector &operator=(std::initializer_list<T> values)
    {
        assign(values);
        return *this;
    }

    operator const standard &() const noexcept { return *items_; }

    T &at(size_type index) { return items_->at(index); }
    const T &at(size_type index) const { return items_->at(index); }
    reverse_iterator rbegin() noexcept { return reverse_iterator(end_); }
    const_reverse_iterator rbegin() const noexcept { return crbegin(); }
    const_reverse_iterator crbegin() const noexcept { return const_reverse_iterator(end_); }
    reverse_iterator rend() noexcept { return reverse_iterator(begin_); }
    const_reverse_iterator rend() const noexcept { return crend(); }
    const_reverse_iterator crend() const noexcept { return const_reverse_iterator(begin_); }
    size_type capacity() const noexcept { return items_->capacity(); }
    size_type max_size() const noexcept { return items_->max_size(); }
    Allocator get_allocator() const noexcept { return items_->get_allocator(); }

    void assign(size_type count, const T &value) { change()->assign(count, value); }
    void assign(std::initializer_list<T> values) { change()->assign(values); }
    template <class It, class = if_iterator<It>> void assign(It first, It last)
    {
        change()->assign(first, last);
    }

    void reserve(size_type count) { change()->reserve(count); }
    void shrink_to_fit() { change()->shrink_to_fit(); }
    void resize(size_type count) { change()->resize(count); }
    void resize(size_type count, const T &value) { change()->resize(count, value); }
    void clear() noexcept { change()->clear(); }
    void push_back(const T &value) { change()->push_back(value); }
    void push_back(T &&value) { change()->push_back(std::move(value)); }
    void pop_back() { change()->pop_back(); }
    void swap(vector &other) noexcept { change()->swap(*other.change()); }

    template <class... Arguments> T &emplace_back(Arguments &&...arguments)
    {
        return change()->emplace_back(std::forward<Arguments>(arguments)...);
    }

    template <class... Arguments> iterator emplace(const_iterator at, Arguments &&...arguments)
    {
        return outer(change()->emplace(inner(at), std::forward<Arguments>(arguments)...));
    }

    iterator insert(const_iterator at, const T &value) { return emplace(at, value); }
    iterator insert(const_iterator at, T &&value) { return emplace(at, std::move(value)); }

    iterator insert(const_iterator at, size_type count, const T &value)
    {
        return outer(change()->insert(inner(at), count, value));
    }

    iterator insert(const_iterator at, std::initializer_list<T> values)
    {
        return insert(at, values.begin(), values.end());
    }

    template <class It, class = if_iterator<It>>
    iterator insert(const_iterator at, It first, It last)
    {
        return outer(change()->insert(inner(at), first, last));
    }

    iterator erase(const_iterator at) { return erase(at, at + 1); }

    iterator erase(const_iterator first, const_iterator last)
    {
        return outer(change()->erase(inner(first), inner(last)));
    }

    friend void swap(vector &left, vector &right) noexcept { left.swap(right); }
    friend bool operator==(const vector &a, const vector &b) { return *a.items_ == *b.items_; }
    friend bool operator!=(const vector &a, const vector &b) { return *a.items_ != *b.items_; }
    friend bool operator<(const vector &a, const vector &b) { return *a.items_ < *b.items_; }
    friend bool operator>(const vector &a, const vector &b) { return *a.items_ > *b.items_; }
    friend bool operator<=(const vector &a, const vector &b) { return *a.items_ <= *b.items_; }
    friend bool operator>=(const vector &a, const vector &b) { return *a.items_ >= *b.items_; }

private:
    // Sets the pointers again at the end of the expression, also if that throws.
    struct changing {
        vector &changed;
        standard &operator*() const noexcept { return *changed.items_; }
        standard *operator->() const noexcept { return &*changed.items_; }
        ~changing() { changed.point(); }
    };

    changing change() noexcept { return {*this}; }

    void point() noexcept
    {
        begin_ = items_->data();
        end_ = begin_ + items_->size();
    }

    auto inner(const_iterator at) const noexcept { return items_->cbegin() + (at - begin_); }

    template <class It> iterator outer(It at) noexcept
    {
        return items_->data() + (at - items_->begin());
    }

    T *begin_ = nullptr;
    T *end_ = nullptr;
    host_only<standard> items_;
};

template <class It, class = typename std::iterator_traits<It>::iterator_category>
vector(It, It) -> vector<typename std::iterator_traits<It>::value_type>;

} // namespace vtfix

#endif
