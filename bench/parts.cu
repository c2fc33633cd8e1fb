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

// The bits of a path lead to a leaf, whose value is weighed by the way there. A path that passes
// an object of another frame adds nothing.
__global__ void follow_paths(const part *at, std::size_t paths, uint32_t frame, counter *sum)
{
    const std::size_t path = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (path >= paths)
        return;
    std::size_t left = path;
    for (; at->ops->link_count == 2 && at->frame == frame; left /= 2)
        at = at->links[left % 2];
    if (!left && at->frame == frame && at->links[0]->frame == frame)
        atomicAdd(sum, at->ops->value(at) * (path + 1));
}

counter follow_on_host(const part *at, std::size_t path, std::size_t bit)
{
    if (at->ops->link_count != 2)
        return at->ops->value(at) * (path + 1);
    return follow_on_host(at->links[0], path, 2 * bit) +
           follow_on_host(at->links[1], path + bit, 2 * bit);
}

__global__ void set_frames(part *at, std::size_t paths, uint32_t frame)
{
    std::size_t left = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (left >= paths)
        return;
    for (; at->ops->link_count; left /= 2) {
        at->frame = frame;
        at = at->links[left % at->ops->link_count];
    }
    at->frame = frame;
}

__host__ __device__ counter weigh_chain(const part *at)
{
    counter sum = 0;
    for (; at->ops->link_count; at = at->links[0])
        sum = 31 * sum + at->id;
    return sum + at->ops->value(at);
}

__global__ void follow_chain(const part *root, counter *sum)
{
    *sum = weigh_chain(root);
}

// In a flattened part the table is a kind, and the pointers are indices.
__global__ void fix_flattened(part *all, std::size_t count, uint32_t *samples)
{
    const part_ops *const tables[] = {VTFIX_DEVICE_TABLE(material_ops),
                                      VTFIX_DEVICE_TABLE(triangle_ops),
                                      VTFIX_DEVICE_TABLE(node_ops), VTFIX_DEVICE_TABLE(texture_ops),
                                      VTFIX_DEVICE_TABLE(polygon_ops)};
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i >= count)
        return;
    part &own = all[i];
    own.ops = tables[reinterpret_cast<std::size_t>(own.ops)];
    for (unsigned link = 0; link < own.ops->link_count; link++)
        own.links[link] = all + reinterpret_cast<std::size_t>(own.links[link]);
    if (own.sample_count)
        own.samples = samples + reinterpret_cast<std::size_t>(own.samples);
}

// Numbers parts in the order in which they are met, by open addressing.
class numbering
{
public:
    explicit numbering(std::size_t most)
        : bits(64 - __builtin_clzll(most * 3 / 2)),
          cells(static_cast<cell *>(std::calloc(std::size_t{1} << bits, sizeof(cell))), std::free),
          met(new const part *[most])
    {
        require(cells != nullptr, "out of host memory");
    }

    void prefetch(const part *key) const { __builtin_prefetch(&cells[home(key)]); }

    std::size_t number(const part *key)
    {
        std::size_t at = home(key);
        while (cells[at].key && cells[at].key != key)
            at = (at + 1) & ((std::size_t{1} << bits) - 1);
        if (!cells[at].key) {
            cells[at] = {key, count};
            met[count++] = key;
        }
        return cells[at].number;
    }

    const part *operator[](std::size_t number) const { return met[number]; }
    std::size_t size() const { return count; }

private:
    struct cell {
        const part *key;
        std::size_t number;
    };

    std::size_t home(const part *key) const
    {
        return reinterpret_cast<std::uintptr_t>(key) * 0x9E3779B97F4A7C15U >> (64 - bits);
    }

    const int bits;
    const owned<cell[]> cells;
    const std::unique_ptr<const part *[]> met;
    std::size_t count = 0;
};

std::size_t flat_bytes(const graph &source)
{
    return source.all.size() * sizeof(part) + source.samples * sizeof(uint32_t);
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

part *graph::add(kind is, part *first, part *second)
{
    void *memory = nullptr;
    if (arena)
        require(vtfix_arena_alloc(arena, &memory, vtfix_one(type_of(is))));
    else
        memory = malloc_bytes(sizeof(part)).release();
    part *made = all.emplace_back(
        new (memory) part{table_of(is), {first, second}, all.size() + 1, nullptr, 0, frame, {}});
    if (is == kind::polygon) {
        made->sample_count = 1 + scramble(made->id) % 8;
        made->samples = reinterpret_cast<uint32_t *>(
            malloc_bytes(made->sample_count * sizeof(uint32_t)).release());
        std::iota(made->samples, made->samples + made->sample_count, made->id);
        samples += made->sample_count;
    }
    return made;
}

void graph::grow_tree(std::size_t about, kind leaf, kind material)
{
    const std::size_t materials = std::min<std::size_t>(100, about / 10);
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
    weigh();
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
    weigh();
}

void graph::weigh()
{
    expected = paths ? follow_on_host(root, 0, 1) : weigh_chain(root);
}

void graph::change_on_host()
{
    frame++;
    for (part *each : all)
        each->frame = frame;
}

void graph::change_on_device(void *device_root)
{
    set_frames<<<blocks_for(paths), block_threads>>>(static_cast<part *>(device_root), paths,
                                                     ++frame);
}

void graph::check_host() const
{
    require(std::all_of(all.begin(), all.end(), [&](part *each) { return each->frame == frame; }) &&
                follow_on_host(root, 0, 1) == expected,
            "the host's graph differs from the device's");
}

void graph::check_device(const void *device_root) const
{
    const auto *top = static_cast<const part *>(device_root);
    require(device_sum([&](counter *sum) {
                if (paths)
                    follow_paths<<<blocks_for(paths), block_threads>>>(top, paths, frame, sum);
                else
                    follow_chain<<<1, 1>>>(top, sum);
            }) == expected,
            "the device's graph differs from the host's");
}

flattener::flattener(const graph &source) : source(source), pinned(pinned_bytes(flat_bytes(source)))
{
}

side flattener::as_side()
{
    return {[this] { device.reset(); }, [this] { source.samples ? send<true>() : send<false>(); },
            [this] { source.check_device(device.get()); }};
}

// Breadth first, so that the parts and the cells that come next are known, and can be prefetched.
template <bool WithSamples> void flattener::send()
{
    const std::size_t most = source.all.size();
    part *const flat = reinterpret_cast<part *>(pinned.get());
    uint32_t *const samples = reinterpret_cast<uint32_t *>(flat + most);
    std::size_t sample_count = 0;
    {
        numbering met(most);
        met.number(source.root);
        for (std::size_t i = 0; i < met.size(); i++) {
            if (i + 32 < met.size()) {
                __builtin_prefetch(met[i + 32]);
                __builtin_prefetch(&met[i + 32]->numbers[3]);
            }
            if (i + 16 < met.size()) {
                const part *soon = met[i + 16];
                for (unsigned link = 0; link < soon->ops->link_count; link++)
                    met.prefetch(soon->links[link]);
                if (WithSamples && soon->sample_count)
                    __builtin_prefetch(soon->samples);
            }
            part &copy = flat[i] = *met[i];
            const part_ops ops = *copy.ops;
            copy.ops = reinterpret_cast<const part_ops *>(static_cast<std::size_t>(ops.is));
            for (unsigned link = 0; link < ops.link_count; link++)
                copy.links[link] = reinterpret_cast<part *>(met.number(copy.links[link]));
            if (WithSamples && copy.sample_count) {
                std::copy_n(copy.samples, copy.sample_count, samples + sample_count);
                copy.samples = reinterpret_cast<uint32_t *>(sample_count);
                sample_count += copy.sample_count;
            }
        }
        device = device_bytes(flat_bytes(source));
        part *const sent = reinterpret_cast<part *>(device.get());
        require(cudaMemcpyAsync(sent, flat, flat_bytes(source), cudaMemcpyHostToDevice));
        fix_flattened<<<blocks_for(met.size()), block_threads>>>(
            sent, met.size(), reinterpret_cast<uint32_t *>(sent + most));
    } // The table is freed while the device works.
    require(cudaStreamSynchronize(nullptr));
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

} // namespace bench
