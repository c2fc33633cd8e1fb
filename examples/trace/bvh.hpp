// A bounding volume hierarchy: many shapes as one.
#ifndef TRACE_BVH_HPP
#define TRACE_BVH_HPP

#include "shapes.hpp"

using Shapes = std::vector<shared_ptr<Shape>>;

class BvhNode : public Shape
{
public:
    static constexpr int max_depth = 40;

    // `left` lies lower along `axis`. A child is "inner" if it is a node of this same tree.
    BvhNode(shared_ptr<Shape> left, bool left_is_inner, shared_ptr<Shape> right,
            bool right_is_inner, int axis)
        : box_(left->bounds()),
          axis_(axis), is_inner_{left_is_inner, right_is_inner}, children_{std::move(left),
                                                                           std::move(right)}
    {
        box_.add(children_[1]->bounds());
    }

    // A loop, since recursion would need a far larger stack for each of a GPU's threads.
    BOTH bool intersect(const Ray &ray, Hit &hit) const override
    {
        const Vec pace = {1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
        const BvhNode *waiting[max_depth + 1];
        int count = 0;
        bool found = false;
        waiting[count++] = this;
        while (count > 0) {
            const BvhNode &node = *waiting[--count];
            if (!node.box_.is_crossed(ray.origin, pace, hit.distance))
                continue;
            // The nearer child goes on top.
            int side = ray.direction[node.axis_] > 0 ? 1 : 0;
            for (int turn = 0; turn < 2; turn++, side ^= 1) {
                const Shape *const child = node.children_[side].get();
                if (node.is_inner_[side])
                    waiting[count++] = static_cast<const BvhNode *>(child);
                else if (child->intersect(ray, hit))
                    found = true;
            }
        }
        return found;
    }

    Box bounds() const override { return box_; }

private:
    Box box_;
    int axis_;
    bool is_inner_[2];
    shared_ptr<Shape> children_[2];
};

// Of one shape or more. The tree is never deeper than BvhNode::max_depth.
shared_ptr<Shape> build_bvh(Shapes shapes);

#endif
