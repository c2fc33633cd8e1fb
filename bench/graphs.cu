// Moving a BVH of 64-byte objects, whose leaves are shuffled and share a hundred materials.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <unordered_map>
#include <vector>

#include "harness.hpp"

struct part;
struct part_ops {
    uint64_t (*value)(const part *);
    int pointer_count;
};
// A material has no pointer, a triangle one to its material, and a node two.
struct part {
    const part_ops *ops;
    const part *links[2];
    uint64_t id;
    float numbers[8];
};
static_assert(sizeof(part) == 64);

VTFIX_FN static uint64_t own_value(const part *self)
{
    return self->id;
}

VTFIX_FN static uint64_t triangle_value(const part *self)
{
    return self->id * self->links[0]->ops->value(self->links[0]);
}

VTFIX_TABLE(part_ops, material_ops, {own_value, 0});
VTFIX_TABLE(part_ops, triangle_ops, {triangle_value, 1});
VTFIX_TABLE(part_ops, node_ops, {own_value, 2});
VTFIX_ABSTRACT_TYPE(any_part, part, ops);
VTFIX_TYPE(material_type, part, VTFIX_DISPATCH(part, ops));
VTFIX_TYPE(triangle_type, part, VTFIX_DISPATCH(part, ops), VTFIX_POINTER(part, links[0], any_part));
VTFIX_TYPE(node_type, part, VTFIX_DISPATCH(part, ops), VTFIX_POINTER(part, links, any_part));
VTFIX_MODULE(parts, VTFIX_TABLE_FOR(material_ops, material_type),
             VTFIX_TABLE_FOR(triangle_ops, triangle_type), VTFIX_TABLE_FOR(node_ops, node_type));

namespace bench
{
namespace
{

constexpr std::size_t materials = 100;
const part_ops *const tables[] = {&material_ops, &triangle_ops, &node_ops};
const vtfix_type *const types[] = {&material_type, &triangle_type, &node_type};

// The bits of `path` lead to a leaf, whose value is weighed by the way there.
__global__ void follow_paths(const part *root, std::size_t paths, counter *sum)
{
    const std::size_t path = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    std::size_t left = path;
    for (; path < paths && root->ops->pointer_count == 2; left /= 2)
        root = root->links[left % 2];
    if (path < paths && !left)
        atomicAdd(sum, root->ops->value(root) * (path + 1));
}

counter follow_on_host(const part *root, std::size_t path, std::size_t bit)
{
    if (root->ops->pointer_count != 2)
        return root->ops->value(root) * (path + 1);
    return follow_on_host(root->links[0], path, 2 * bit) +
           follow_on_host(root->links[1], path + bit, 2 * bit);
}

struct tree {
    tree(std::size_t about, const std::function<void *(int kind)> &allocate)
    {
        const auto make = [&](int kind, const part *first, const part *second) {
            return new (allocate(kind)) part{tables[kind], {first, second}, ++objects, {}};
        };
        std::vector<const part *> shared;
        std::vector<const part *> level;
        while (shared.size() < materials)
            shared.push_back(make(0, nullptr, nullptr));
        while (level.size() < about / 2)
            level.push_back(make(1, shared[scramble(objects) % materials], nullptr));
        std::shuffle(level.begin(), level.end(), std::mt19937_64(about));
        for (std::size_t width = level.size(); width > 1; width = (width + 1) / 2, paths *= 2)
            for (std::size_t i = 0; i < width; i += 2)
                level[i / 2] = i + 1 < width ? make(2, level[i], level[i + 1]) : level[i];
        root = level[0];
        expected = follow_on_host(root, 0, 1);
    }

    void check(const void *device_root) const
    {
        require(device_sum([&](counter *sum) {
                    follow_paths<<<blocks_for(paths), block_threads>>>(
                        static_cast<const part *>(device_root), paths, sum);
                }) == expected,
                "the device's tree differs from the host's");
    }

    std::size_t objects = 0;
    std::size_t paths = 1;
    const part *root = nullptr;
    counter expected = 0;
};

__device__ const part_ops *device_table(int kind)
{
    return kind == 0   ? VTFIX_DEVICE_TABLE(material_ops)
           : kind == 1 ? VTFIX_DEVICE_TABLE(triangle_ops)
                       : VTFIX_DEVICE_TABLE(node_ops);
}

// In a flattened part, the table is a kind and the links are indices.
__global__ void fix_flattened(part *all, std::size_t count)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i >= count)
        return;
    const auto kind = static_cast<int>(reinterpret_cast<std::size_t>(all[i].ops));
    all[i].ops = device_table(kind);
    for (int link = 0; link < kind; link++)
        all[i].links[link] = all + reinterpret_cast<std::size_t>(all[i].links[link]);
}

// It is told the number of objects, which vtfix is not, so nothing is ever rehashed or moved.
class flattener
{
public:
    explicit flattener(std::size_t objects)
    {
        seen.reserve(objects);
        flat.reserve(objects);
    }

    owned<char> send(const part *root)
    {
        visit(root);
        auto device = device_bytes(flat.size() * sizeof(part));
        require(cudaMemcpy(device.get(), flat.data(), flat.size() * sizeof(part),
                           cudaMemcpyHostToDevice));
        fix_flattened<<<blocks_for(flat.size()), block_threads>>>(
            reinterpret_cast<part *>(device.get()), flat.size());
        require(cudaStreamSynchronize(nullptr));
        return device;
    }

private:
    std::size_t visit(const part *original)
    {
        const auto [place, fresh] = seen.try_emplace(original, flat.size());
        const std::size_t index = place->second;
        if (!fresh)
            return index;
        const std::size_t kind = original->ops->pointer_count;
        flat.push_back(*original);
        flat[index].ops = reinterpret_cast<const part_ops *>(kind);
        for (std::size_t link = 0; link < kind; link++)
            flat[index].links[link] = reinterpret_cast<const part *>(visit(original->links[link]));
        return index;
    }

    std::unordered_map<const part *, std::size_t> seen;
    std::vector<part> flat;
};

// All that placement new does to a copied object.
__global__ void rebuild_one(part *object, int kind)
{
    object->ops = device_table(kind);
}

using copies = std::unordered_map<const part *, owned<char>>;

const part *send_each(const part *original, copies &sent)
{
    if (const auto found = sent.find(original); found != sent.end())
        return reinterpret_cast<const part *>(found->second.get());
    part copy = *original;
    for (int link = 0; link < original->ops->pointer_count; link++)
        copy.links[link] = send_each(original->links[link], sent);
    auto *device = reinterpret_cast<part *>(
        sent.emplace(original, device_bytes(sizeof copy)).first->second.get());
    require(cudaMemcpy(device, &copy, sizeof copy, cudaMemcpyHostToDevice));
    rebuild_one<<<1, 1>>>(device, original->ops->pointer_count);
    return device;
}

using mirror = std::unique_ptr<vtfix_mirror, decltype(&vtfix_mirror_free)>;

// Returns nanoseconds an object. Freeing the device's copy is timed on neither side.
double from_malloc(vtfix_registry *opened, const char *name, std::size_t about, int repeats)
{
    std::vector<owned<char>> heap;
    heap.reserve(about + materials);
    const tree graph(about,
                     [&](int) { return heap.emplace_back(malloc_bytes(sizeof(part))).get(); });
    mirror made(nullptr, vtfix_mirror_free);
    const side subject = {
        [&] { made.reset(); },
        [&] {
            vtfix_mirror *fresh = nullptr;
            require(vtfix_mirror_new(&fresh, opened, graph.root, vtfix_one(&any_part), nullptr));
            made.reset(fresh);
        },
        [&] { graph.check(vtfix_mirror_root(made.get())); }};

    owned<char> flat(nullptr, nullptr);
    const side flatten = {[&] { flat.reset(); },
                          [&] { flat = flattener(graph.objects).send(graph.root); },
                          [&] { graph.check(flat.get()); }};
    copies sent;
    const side one_by_one = {[&] { sent.clear(); },
                             [&] {
                                 send_each(graph.root, sent);
                                 require(cudaStreamSynchronize(nullptr));
                             },
                             [&] { graph.check(sent.at(graph.root).get()); }};
    const double ms =
        about > 100000
            ? compare(name, subject, "flatten with unordered_map, cudaMemcpy, fixup", flatten,
                      repeats)
            : compare(name, subject, "allocate, copy and launch per object", one_by_one, repeats);

    const vtfix_contents *contents = vtfix_mirror_contents(made.get());
    const auto objects = static_cast<double>(contents->objects);
    std::printf("# %s: %.1f ns an object; bookkeeping %.1f bytes an object while walking, %.1f "
                "afterwards\n",
                name, ms * 1e6 / objects, static_cast<double>(contents->peak_host_bytes) / objects,
                static_cast<double>(contents->host_bytes) / objects);
    return ms * 1e6 / objects;
}

void from_arena(vtfix_registry *opened)
{
    vtfix_arena *arena = nullptr;
    require(vtfix_arena_new(&arena, opened));
    const std::unique_ptr<vtfix_arena, decltype(&vtfix_arena_free)> held(arena, vtfix_arena_free);
    const tree graph(10000000, [&](int kind) {
        void *memory = nullptr;
        require(vtfix_arena_alloc(arena, &memory, vtfix_one(types[kind])));
        return memory;
    });
    vtfix_mirror *fresh = nullptr;
    require(vtfix_mirror_new_arena(&fresh, opened, arena, nullptr));
    const mirror made(fresh, vtfix_mirror_free);
    void *root = vtfix_mirror_device_address(fresh, graph.root);

    const std::size_t bytes = graph.objects * sizeof(part);
    const auto pinned = pinned_bytes(bytes);
    const auto device = device_bytes(bytes);
    std::memset(pinned.get(), 1, bytes);
    const side subject = {[&] { require(cudaMemset(root, 0, sizeof(part))); },
                          [&] { require(vtfix_mirror_update(fresh)); }, [&] { graph.check(root); }};
    const side bare = {
        nullptr,
        [&] { require(cudaMemcpy(device.get(), pinned.get(), bytes, cudaMemcpyHostToDevice)); },
        nullptr};
    compare("arena-10m", subject, "pinned copy", bare, 15);
}

} // namespace

void run_graphs()
{
    const registry opened = open(parts);
    if (wanted("graph-10k"))
        from_malloc(opened.get(), "graph-10k", 10000, 9);
    const double small = wanted("graph-1m") ? from_malloc(opened.get(), "graph-1m", 1000000, 5) : 0;
    const double large =
        wanted("graph-10m") ? from_malloc(opened.get(), "graph-10m", 10000000, 3) : 0;
    if (small > 0 && large > 0)
        std::printf("# time an object at 10 M / at 1 M: %.2f\n", large / small);
    if (wanted("arena-10m"))
        from_arena(opened.get());
}

} // namespace bench
