// The module of graph.hpp, and the kernels that call its objects.
#include "graph.hpp"
#include "launch.hpp"

// Where there is no cuda::std::span, this uses one of its shape, with the two words swapped.
#if defined(__CUDACC__) && __has_include(<cuda/std/span>)
#include <cuda/std/span>
using cuda::std::span;
#else
template <class T, std::size_t length = SIZE_MAX> class span
{
public:
    using element_type = T;
    static constexpr std::size_t extent = length;

    span(T *data, std::size_t size) : size_(size), data_(data) {}
    VTFIX_FN T *begin() const { return data_; }
    VTFIX_FN T *end() const { return data_ + size_; }
    std::size_t size_bytes() const { return size_ * sizeof(T); }

private:
    std::size_t size_;
    T *data_;
};
#endif

struct spans : node {
    explicit spans(const int *four) : all(four, 4), front(four, 2), view(four + 1, 2) {}

    VTFIX_FN int value() const override
    {
        int sum = 0;
        for (const int number : all)
            sum += number;
        for (const int number : front)
            sum += 10 * number;
        for (const int number : view)
            sum += 100 * number;
        return sum;
    }

    span<const int> all;
    span<const int, 2> front;
    span<const int> view;
};

VTFIX_MEMBERS(spans, all, front, borrowed(view));
VTFIX_CLASSES(graph, leaf, raw, heir, group, tree, crowd, forgetful, spans);

int value_on_device(const vtfix::registry &types, const node *object)
{
    return run_on_device(types, value_call<node>{object});
}

void change_on_device(const vtfix::registry &types, node *object)
{
    run_on_device(types, change_call<node>{object});
}

int sum_through_spans(const vtfix::registry &types, const int (&numbers)[4])
{
    const spans object(numbers);
    return value_on_device(types, vtfix::mirror<node>(types, &object).get());
}
