// A new mirror against the two usual ways to build a graph on the device, an object at a time.
// Neither pays for a walk: each is given a list of the parts, in which links lead only backwards.
#include <new>

#include "parts.hpp"

namespace bench
{
namespace
{

// The default of 8 MiB is too small for 100,000 parts.
constexpr std::size_t device_heap_bytes = std::size_t{64} << 20;

// The parts with the device's tables, and with ids for links: an id is a place in the list, from 1.
std::vector<part> list_parts(const vtfix_registry *opened, const graph &source)
{
    const device_tables tables(opened);
    std::vector<part> list;
    for (const part *each : source.all) {
        part &listed = list.emplace_back(*each);
        listed.ops = tables.of_kind[static_cast<unsigned>(each->ops->is)];
        for (part *&link : listed.links)
            link = reinterpret_cast<part *>(link ? link->id : 0);
    }
    return list;
}

__host__ __device__ void resolve_links(part &listed, part *const *built)
{
    for (part *&link : listed.links)
        if (link)
            link = built[reinterpret_cast<std::size_t>(link) - 1];
}

__global__ void new_parts(part **built, const part *list, std::size_t count)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i < count)
        built[i] = new part(list[i]);
}

__global__ void link_parts(part *const *built, std::size_t count)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i < count)
        resolve_links(*built[i], built);
}

__global__ void delete_parts(part *const *built, std::size_t count)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i < count)
        delete built[i];
}

__global__ void place_part(void *room, part value)
{
    new (room) part(value);
}

// All the parts are made by one kernel, and linked by a second.
class device_new
{
public:
    static constexpr const char *name = "device new";

    explicit device_new(std::size_t count)
        : count(count), sent(device_bytes(count * sizeof(part))),
          addresses(device_bytes(count * sizeof(void *)))
    {
    }

    void build(const std::vector<part> &list)
    {
        require(cudaMemcpy(sent.get(), list.data(), count * sizeof(part), cudaMemcpyHostToDevice));
        new_parts<<<blocks_for(count), block_threads>>>(
            built(), reinterpret_cast<part *>(sent.get()), count);
        link_parts<<<blocks_for(count), block_threads>>>(built(), count);
        require(cudaMemcpy(&root, built() + count - 1, sizeof root, cudaMemcpyDeviceToHost));
    }

    void release()
    {
        if (root)
            delete_parts<<<blocks_for(count), block_threads>>>(built(), count);
        root = nullptr;
        require(cudaStreamSynchronize(nullptr));
    }

    void *root = nullptr;

private:
    part **built() const { return reinterpret_cast<part **>(addresses.get()); }

    const std::size_t count;
    const owned<char> sent, addresses;
};

// Each part has an allocation and a launch of its own, and there is one wait at the end.
class malloc_each
{
public:
    static constexpr const char *name = "cudaMalloc and placement new for each";

    explicit malloc_each(std::size_t count) { built.reserve(count); }

    void build(const std::vector<part> &list)
    {
        for (part value : list) {
            resolve_links(value, built.data());
            require(cudaMalloc(&root, sizeof(part)));
            built.push_back(static_cast<part *>(root));
            place_part<<<1, 1>>>(root, value);
        }
        require(cudaStreamSynchronize(nullptr));
    }

    void release()
    {
        for (part *each : built)
            require(cudaFree(each));
        built.clear();
    }

    void *root = nullptr;

private:
    std::vector<part *> built;
};

// Neither side's freeing is timed.
template <class Builder> void against(const char *name, std::size_t about, int repeats)
{
    if (!wanted(name))
        return;
    const registry opened = open(parts);
    graph source;
    source.grow_tree(about);
    const std::vector<part> list = list_parts(opened.get(), source);
    Builder builder(list.size());
    const side baseline = {[&] { builder.release(); }, [&] { builder.build(list); },
                           [&] { source.check_device(builder.root); }};
    mirror made(nullptr, vtfix_mirror_free);
    compare(name, mirroring(opened.get(), source, made), Builder::name, baseline, repeats);
    builder.release();
}

} // namespace

void reserve_device_heap()
{
    if (any_wanted({"device-new-1k", "device-new-100k"}))
        require(cudaDeviceSetLimit(cudaLimitMallocHeapSize, device_heap_bytes));
}

void run_piecemeal()
{
    against<device_new>("device-new-1k", 1000, 31);
    against<device_new>("device-new-100k", 100000, 5);
    against<malloc_each>("malloc-each-1k", 1000, 11);
    against<malloc_each>("malloc-each-100k", 100000, 3);
}

} // namespace bench
