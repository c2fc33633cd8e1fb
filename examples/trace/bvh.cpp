// Builds a tree from the top, by the surface area heuristic.
#include "bvh.hpp"

#include <algorithm>

namespace
{

struct Item {
    Box box;
    std::uint32_t shape;
};

struct Bin {
    Box box;
    std::size_t count = 0;

    void add(const Bin &other)
    {
        box.add(other.box);
        count += other.count;
    }

    float cost() const
    {
        const Vec size = box.high - box.low;
        return count ? static_cast<float>(count) * dot(size, {size.y, size.z, size.x}) : 0;
    }
};

// Returns the start of the upper part; or `first`, if the centres cannot be told apart.
Item *split_by_area(Item *first, Item *last, const Box &centres, int axis)
{
    constexpr int bin_count = 16;
    const float low = centres.low[axis], width = centres.high[axis] - low;
    if (!(width > 0))
        return first;
    const auto bin_of = [=](const Item &item) {
        const float share = (item.box.centre()[axis] - low) / width;
        return std::min(static_cast<int>(share * bin_count), bin_count - 1);
    };
    Bin bins[bin_count], lower, upper;
    for (const Item *item = first; item != last; item++)
        bins[bin_of(*item)].add({item->box, 1});

    float costs[bin_count] = {};
    for (int cut = 1; cut < bin_count; cut++) {
        lower.add(bins[cut - 1]);
        upper.add(bins[bin_count - cut]);
        costs[cut] += lower.cost();
        costs[bin_count - cut] += upper.cost();
    }
    const auto best = std::min_element(costs + 1, costs + bin_count) - costs;
    return std::partition(first, last, [&](const Item &item) { return bin_of(item) < best; });
}

shared_ptr<Shape> build(Shapes &shapes, Item *first, Item *last, int levels_left)
{
    const std::ptrdiff_t count = last - first;
    if (count == 1)
        return std::move(shapes[first->shape]);

    Box centres;
    for (const Item *item = first; item != last; item++)
        centres.add(item->box.centre());
    const Vec size = centres.high - centres.low;
    const int axis = size.x > size.y && size.x > size.z ? 0 : size.y > size.z ? 1 : 2;

    // Halves always fit in the levels that are left. An uneven split needs one to spare.
    const bool has_spare_level = count <= std::ptrdiff_t{1} << (levels_left - 1);
    Item *middle = has_spare_level && count > 4 ? split_by_area(first, last, centres, axis) : first;
    if (middle == first) {
        middle = first + count / 2;
        std::nth_element(first, middle, last, [axis](const Item &a, const Item &b) {
            return a.box.centre()[axis] < b.box.centre()[axis];
        });
    }
    shared_ptr<Shape> left = build(shapes, first, middle, levels_left - 1);
    shared_ptr<Shape> right = build(shapes, middle, last, levels_left - 1);
    return make_shared<BvhNode>(std::move(left), middle - first > 1, std::move(right),
                                last - middle > 1, axis);
}

} // namespace

shared_ptr<Shape> build_bvh(Shapes shapes)
{
    std::vector<Item> items(shapes.size());
    for (std::uint32_t i = 0; i < items.size(); i++)
        items[i] = {shapes[i]->bounds(), i};
    return build(shapes, items.data(), items.data() + items.size(), BvhNode::max_depth);
}
