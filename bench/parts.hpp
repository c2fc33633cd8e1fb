// The graphs that are measured, of 64-byte objects.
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
constexpr unsigned kind_count = 5;
constexpr unsigned most_polygon_samples = 8;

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
    std::uint32_t frame; // in which it last changed
    float numbers[4];
};
static_assert(sizeof(part) == 64);

VTFIX_DECLARE_TYPE(any_part);
VTFIX_DECLARE_MODULE(parts);

namespace bench
{

const part_ops *table_of(kind is);
const vtfix_type *type_of(kind is);

// Any file's kernels may store these, but only those of parts.cu may call through them.
struct device_tables {
    explicit device_tables(const vtfix_registry *opened);
    const part_ops *of_kind[kind_count];
};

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
    // The same tree in a heap that has been long in use, where a part may lie anywhere.
    void grow_aged_tree(std::size_t about);
    // A linked list of triangles in shuffled order, which ends in a material.
    void grow_chain(std::size_t count);

    // Each starts a frame, and changes about one part in `one_in`: other parts in each frame.
    void change_on_host(unsigned one_in);
    void change_on_device(void *device_root, unsigned one_in); // of a tree
    // That the host has the changes of this frame.
    void check_changed(unsigned one_in) const;
    // That the device's graph equals the host's.
    void check_device(const void *device_root) const;

    std::vector<part *> all; // in a tree, each after those that it links to
    part *root = nullptr;
    std::size_t samples = 0;

private:
    void *allocate(kind is);

    vtfix_arena *arena;
    std::vector<owned<char>> scattered; // room for the next parts
    std::size_t paths = 0;              // 0 in a chain
    std::uint32_t frame = 0;
};

using mirror = std::unique_ptr<vtfix_mirror, decltype(&vtfix_mirror_free)>;
mirror mirror_of(vtfix_registry *opened, const part *root,
                 const vtfix_mirror_options *options = nullptr);

// Makes `made` anew in each turn. Freeing it is not timed.
side mirroring(vtfix_registry *opened, const graph &source, mirror &made,
               const vtfix_mirror_options *options = nullptr);

// Whole calls, before each of which one part in `one_in` is changed on the side that sends.
side updating(graph &source, vtfix_mirror *made, unsigned one_in = 1);
side downloading(graph &source, vtfix_mirror *made, unsigned one_in = 1);

} // namespace bench

#endif
