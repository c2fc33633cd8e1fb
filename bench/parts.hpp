// The graphs that are measured, of 64-byte objects, and their baseline.
#ifndef BENCH_PARTS_HPP
#define BENCH_PARTS_HPP

#include <vector>

#include "harness.hpp"

// A material has no link, a triangle one and a node two. A texture is a material, and a polygon a
// triangle, that has samples.
enum class kind : unsigned {
    material,
    triangle,
    node,
    texture,
    polygon
};

struct part;
struct part_ops {
    std::uint64_t (*value)(const part *);
    kind is;
    unsigned link_count;
};
struct part {
    const part_ops *ops;
    part *links[2];
    std::uint64_t id;
    std::uint32_t *samples;
    std::uint32_t sample_count;
    std::uint32_t frame; // changes in every object at once
    float numbers[4];
};
static_assert(sizeof(part) == 64);

VTFIX_DECLARE_TYPE(any_part);
VTFIX_DECLARE_MODULE(parts);

namespace bench
{

const part_ops *table_of(kind is);
const vtfix_type *type_of(kind is);

// Owns its parts, which come from `arena` or, without one, from malloc.
class graph
{
public:
    explicit graph(vtfix_arena *arena = nullptr) : arena(arena) {}
    graph(const graph &) = delete;
    graph &operator=(const graph &) = delete;
    ~graph();

    part *add(kind is, part *first = nullptr, part *second = nullptr);
    // A BVH whose leaves are shuffled, and share up to a hundred materials.
    void grow_tree(std::size_t about, kind leaf = kind::triangle, kind material = kind::material);
    // A linked list of triangles in shuffled order, which ends in a material.
    void grow_chain(std::size_t count);
    // Call it after changing the tree's shape or values.
    void weigh();

    void change_on_host();
    void change_on_device(void *device_root);
    void check_host() const;
    void check_device(const void *device_root) const;

    std::vector<part *> all;
    part *root = nullptr;
    std::size_t samples = 0;

private:
    vtfix_arena *arena;
    std::size_t paths = 0; // 0 in a chain
    std::uint32_t frame = 0;
    counter expected = 0;
};

// The best that one thread does by hand. It is told the graph's size, which vtfix is not, checks
// nothing, and has its pinned buffer ready.
class flattener
{
public:
    explicit flattener(const graph &source);
    // Freeing the device's copy is not timed.
    side as_side();

private:
    template <bool WithSamples> void send();

    const graph &source;
    owned<char> pinned;
    owned<char> device{nullptr, nullptr};
};

using mirror = std::unique_ptr<vtfix_mirror, decltype(&vtfix_mirror_free)>;
mirror mirror_of(vtfix_registry *opened, const part *root,
                 const vtfix_mirror_options *options = nullptr);

// Makes `made` anew in each turn. Freeing it is not timed.
side mirroring(vtfix_registry *opened, const graph &source, mirror &made,
               const vtfix_mirror_options *options = nullptr);

} // namespace bench

#endif
