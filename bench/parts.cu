#include "parts.hpp"

#include <algorithm>
#include <cstdlib>
#include <malloc.h>
#include <numeric>
#include <random>
#include <utility>

VTFIX_FN static uint64_t own_value(const part *self)
{
    return self->id;
}

VTFIX_FN static uint64_t triangle_value(const part *self)
{
    return self->id * self->links[0]->ops->value(self->links[0]);
}

// Reads all of a short array, and a spread of a long one.
VTFIX_FN static uint64_t sampled_value(const part *self)
{
    uint64_t sum = self->ops->link_count ? triangle_value(self) : self->id;
    for (uint32_t i = 0; i < self->sample_count; i += self->sample_count / 16 + 1)
        sum = 31 * sum + self->samples[i];
    return sum;
}

VTFIX_TABLE(part_ops, material_ops, {own_value, kind::material, 0});
VTFIX_TABLE(part_ops, triangle_ops, {triangle_value, kind::triangle, 1});
VTFIX_TABLE(part_ops, node_ops, {own_value, kind::node, 2});
VTFIX_TABLE(part_ops, texture_ops, {sampled_value, kind::texture, 0});
VTFIX_TABLE(part_ops, polygon_ops, {sampled_value, kind::polygon, 1});

// As the C++ layer declares a vector.
static constexpr vtfix_slot owned_alone(vtfix_slot slot)
{
    slot.flags |= VTFIX_POINTER_UNIQUE;
    return slot;
}

VTFIX_ABSTRACT_TYPE(any_part, part, ops);
VTFIX_TYPE(material_type, part, VTFIX_DISPATCH(part, ops));
VTFIX_TYPE(triangle_type, part, VTFIX_DISPATCH(part, ops), VTFIX_POINTER(part, links[0], any_part));
VTFIX_TYPE(node_type, part, VTFIX_DISPATCH(part, ops), VTFIX_POINTER(part, links, any_part));
VTFIX_TYPE(texture_type, part, VTFIX_DISPATCH(part, ops),
           VTFIX_DATA(part, samples, VTFIX_COUNT(part, sample_count)));
VTFIX_TYPE(polygon_type, part, VTFIX_DISPATCH(part, ops), VTFIX_POINTER(part, links[0], any_part),
           owned_alone(VTFIX_DATA(part, samples, VTFIX_COUNT(part, sample_count))));
VTFIX_MODULE(parts, VTFIX_TABLE_FOR(material_ops, material_type),
             VTFIX_TABLE_FOR(triangle_ops, triangle_type), VTFIX_TABLE_FOR(node_ops, node_type),
             VTFIX_TABLE_FOR(texture_ops, texture_type),
             VTFIX_TABLE_FOR(polygon_ops, polygon_type));

namespace bench
{
namespace
{

constexpr std::size_t most_materials = 100;

__host__ __device__ counter with_frame(counter frames, const part *at)
{
    return 31 * frames + at->frame;
}

// `frames` sums up those of the nodes above the leaf.
__host__ __device__ counter weigh_leaf(const part *leaf, std::size_t path, counter frames)
{
    return (leaf->ops->value(leaf) + with_frame(with_frame(frames, leaf), leaf->links[0])) *
           (path + 1);
}

// The bits of a path lead to a leaf. One that has bits left over repeats a shorter path.
__global__ void follow_paths(const part *at, std::size_t paths, counter *sum)
{
    const std::size_t path = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (path >= paths)
        return;
    std::size_t left = path;
    counter frames = 0;
    for (; at->ops->link_count == 2; left /= 2) {
        frames = with_frame(frames, at);
        at = at->links[left % 2];
    }
    if (!left)
        atomicAdd(sum, weigh_leaf(at, path, frames));
}

counter follow_on_host(const part *at, std::size_t path, std::size_t bit, counter frames)
{
    if (at->ops->link_count != 2)
        return weigh_leaf(at, path, frames);
    frames = with_frame(frames, at);
    return follow_on_host(at->links[0], path, 2 * bit, frames) +
           follow_on_host(at->links[1], path + bit, 2 * bit, frames);
}

__host__ __device__ bool changes_in(const part *at, uint32_t frame, unsigned one_in)
{
    return one_in == 1 || scramble(at->id + (uint64_t{frame} << 32)) % one_in == 0;
}

__global__ void set_frames(part *at, std::size_t paths, uint32_t frame, unsigned one_in)
{
    std::size_t left = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (left >= paths)
        return;
    for (;; left /= 2) {
        if (changes_in(at, frame, one_in))
            at->frame = frame;
        if (!at->ops->link_count)
            return;
        at = at->links[left % at->ops->link_count];
    }
}

__host__ __device__ counter weigh_chain(const part *at)
{
    counter sum = 0;
    for (; at->ops->link_count; at = at->links[0])
        sum = with_frame(sum, at) + at->id;
    return with_frame(sum, at) + at->ops->value(at);
}

__global__ void follow_chain(const part *root, counter *sum)
{
    *sum = weigh_chain(root);
}

} // namespace

const part_ops *table_of(kind is)
{
    return static_cast<const part_ops *>(parts.entries[static_cast<unsigned>(is)].host);
}

const vtfix_type *type_of(kind is)
{
    return parts.entries[static_cast<unsigned>(is)].type;
}

device_tables::device_tables(const vtfix_registry *opened)
{
    for (unsigned i = 0; i < kind_count; i++) {
        of_kind[i] = static_cast<const part_ops *>(
            vtfix_lookup(opened, table_of(static_cast<kind>(i)), VTFIX_DEVICE));
        require(of_kind[i] != nullptr, "a table has no device address");
    }
}

// Trimming gives the next case the heap that it would have had alone.
graph::~graph()
{
    if (arena)
        return;
    for (part *each : all) {
        if (each->ops->is == kind::polygon)
            std::free(each->samples);
        std::free(each);
    }
    malloc_trim(0);
}

void *graph::allocate(kind is)
{
    void *memory = nullptr;
    if (arena) {
        require(vtfix_arena_alloc(arena, &memory, vtfix_one(type_of(is))));
    } else if (scattered.empty()) {
        memory = malloc_bytes(sizeof(part)).release();
    } else {
        memory = scattered.back().release();
        scattered.pop_back();
    }
    return memory;
}

part *graph::add(kind is, part *first, part *second)
{
    part *made = all.emplace_back(new (allocate(is)) part{
        table_of(is), {first, second}, all.size() + 1, nullptr, 0, frame, {}});
    if (is == kind::polygon) {
        made->sample_count = 1 + scramble(made->id) % most_polygon_samples;
        made->samples = reinterpret_cast<uint32_t *>(
            malloc_bytes(made->sample_count * sizeof(uint32_t)).release());
        std::iota(made->samples, made->samples + made->sample_count, made->id);
        samples += made->sample_count;
    }
    return made;
}

void graph::grow_tree(std::size_t about, kind leaf, kind material)
{
    const std::size_t materials = std::min(most_materials, about / 10);
    all.reserve(about + materials);
    while (all.size() < materials)
        add(material);
    std::vector<part *> level(about / 2);
    for (std::size_t i = 0; i < level.size(); i++)
        level[i] = add(leaf, all[i < materials ? i : scramble(i) % materials]);
    std::shuffle(level.begin(), level.end(), std::mt19937_64(about));
    paths = 1;
    for (std::size_t width = level.size(); width > 1; width = (width + 1) / 2, paths *= 2)
        for (std::size_t i = 0; i < width; i += 2)
            level[i / 2] = i + 1 < width ? add(kind::node, level[i], level[i + 1]) : level[i];
    root = level[0];
}

void graph::grow_aged_tree(std::size_t about)
{
    scattered.reserve(about + most_materials);
    while (scattered.size() < about + most_materials)
        scattered.push_back(malloc_bytes(sizeof(part)));
    std::shuffle(scattered.begin(), scattered.end(), std::mt19937_64(scattered.size()));
    grow_tree(about);
}

void graph::grow_chain(std::size_t count)
{
    root = add(kind::material);
    std::vector<part *> order(count - 1);
    for (part *&each : order)
        each = add(kind::triangle);
    std::shuffle(order.begin(), order.end(), std::mt19937_64(count));
    for (part *each : order)
        each->links[0] = std::exchange(root, each);
}

void graph::change_on_host(unsigned one_in)
{
    frame++;
    for (part *each : all)
        if (changes_in(each, frame, one_in))
            each->frame = frame;
}

void graph::change_on_device(void *device_root, unsigned one_in)
{
    frame++;
    set_frames<<<blocks_for(paths), block_threads>>>(static_cast<part *>(device_root), paths, frame,
                                                     one_in);
}

void graph::check_changed(unsigned one_in) const
{
    for (const part *each : all)
        require((each->frame == frame) == changes_in(each, frame, one_in),
                "the host lacks the device's changes");
}

void graph::check_device(const void *device_root) const
{
    const auto *top = static_cast<const part *>(device_root);
    const counter expected = paths ? follow_on_host(root, 0, 1, 0) : weigh_chain(root);
    require(device_sum([&](counter *sum) {
                if (paths)
                    follow_paths<<<blocks_for(paths), block_threads>>>(top, paths, sum);
                else
                    follow_chain<<<1, 1>>>(top, sum);
            }) == expected,
            "the device's graph differs from the host's");
}

mirror mirror_of(vtfix_registry *opened, const part *root, const vtfix_mirror_options *options)
{
    vtfix_mirror *made = nullptr;
    require(vtfix_mirror_new(&made, opened, root, vtfix_one(&any_part), options));
    return {made, vtfix_mirror_free};
}

side mirroring(vtfix_registry *opened, const graph &source, mirror &made,
               const vtfix_mirror_options *options)
{
    return {[&made] { made.reset(); },
            [=, &source, &made] { made = mirror_of(opened, source.root, options); },
            [&source, &made] { source.check_device(vtfix_mirror_root(made.get())); }};
}

side updating(graph &source, vtfix_mirror *made, unsigned one_in)
{
    const void *root = vtfix_mirror_device_address(made, source.root);
    return {[=, &source] { source.change_on_host(one_in); },
            [=] { require(vtfix_mirror_update(made)); },
            [=, &source] { source.check_device(root); }};
}

side downloading(graph &source, vtfix_mirror *made, unsigned one_in)
{
    void *root = vtfix_mirror_device_address(made, source.root);
    return {[=, &source] { source.change_on_device(root, one_in); },
            [=] { require(vtfix_mirror_download(made)); },
            [=, &source] {
                source.check_changed(one_in);
                source.check_device(root);
            }};
}

} // namespace bench
