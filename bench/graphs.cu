// New mirrors of graphs; and plain data and arenas, in both directions.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>
#include <numeric>

#include "flatten.hpp"

namespace bench
{
namespace
{

constexpr std::size_t bulk_bytes = gibibyte / 4;

// Both sides have `threads`, where 0 is vtfix's default.
void new_mirror(const char *name, int repeats, const std::function<void(graph &)> &grow,
                unsigned threads = 0)
{
    if (!wanted(name))
        return;
    const registry opened = open(parts, threads);
    graph source;
    grow(source);
    mirror made(nullptr, vtfix_mirror_free);
    const double ms = compare(name, mirroring(opened.get(), source, made), "flatten",
                              flattening(opened.get(), source, threads), repeats);
    const vtfix_contents *contents = vtfix_mirror_contents(made.get());
    const auto objects = static_cast<double>(contents->objects);
    std::printf("# %s: %.1f ns an object; bookkeeping %.1f bytes an object while walking, %.1f "
                "afterwards\n",
                name, ms * 1e6 / objects, static_cast<double>(contents->peak_host_bytes) / objects,
                static_cast<double>(contents->host_bytes) / objects);
}

side copying(void *destination, const void *source, std::size_t bytes)
{
    return {nullptr, [=] { require(cudaMemcpy(destination, source, bytes, cudaMemcpyDefault)); },
            nullptr};
}

// Sample i is `first` + i, so that every sample changes in each turn and a misplaced one shows.
void bulk(vtfix_registry *opened)
{
    if (!any_wanted({"update-bulk", "download-bulk"}))
        return;
    std::vector<std::uint32_t> samples(bulk_bytes / sizeof(std::uint32_t));
    std::vector<std::uint32_t> spare(samples.size());
    std::uint32_t first = 0;
    graph holder;
    part *texture = holder.add(kind::texture);
    texture->samples = samples.data();
    texture->sample_count = static_cast<std::uint32_t>(samples.size());
    const mirror made = mirror_of(opened, texture);
    void *mirrored = vtfix_mirror_device_address(made.get(), samples.data());
    const auto device = device_bytes(bulk_bytes);
    const action same = [&] { require(samples == spare, "the two sides' samples differ"); };

    side up = copying(device.get(), samples.data(), bulk_bytes);
    up.prepare = [&] { std::iota(samples.begin(), samples.end(), ++first); };
    const side update = {up.prepare, [&] { require(vtfix_mirror_update(made.get())); },
                         [&] {
                             copying(spare.data(), mirrored, bulk_bytes).work();
                             same();
                         }};
    if (wanted("update-bulk"))
        compare("update-bulk", update, "cudaMemcpy", up, 7);

    const side download = {[&] {
                               std::iota(spare.begin(), spare.end(), ++first);
                               require(vtfix_copy(opened, mirrored, spare.data(), bulk_bytes));
                           },
                           [&] { require(vtfix_mirror_download(made.get())); }, same};
    if (wanted("download-bulk"))
        compare("download-bulk", download, "cudaMemcpy",
                copying(samples.data(), mirrored, bulk_bytes), 7);
}

using arena = std::unique_ptr<vtfix_arena, decltype(&vtfix_arena_free)>;

arena new_arena(vtfix_registry *opened)
{
    vtfix_arena *made = nullptr;
    require(vtfix_arena_new(&made, opened));
    return {made, vtfix_arena_free};
}

// Both sides start with no memory, and build each object.
void arena_alloc(vtfix_registry *opened)
{
    if (!wanted("arena-alloc"))
        return;
    const part model = {table_of(kind::material), {}, 1, nullptr, 0, 0, {}};
    const vtfix_run one = vtfix_one(type_of(kind::material));
    std::vector<void *> made(million);
    const auto check = [&] {
        for (void *each : made)
            require(static_cast<part *>(each)->id++ == 1, "two objects were given the same room");
    };
    arena room(nullptr, vtfix_arena_free);
    const side subject = {[&] { room = new_arena(opened); },
                          [&] {
                              for (void *&each : made) {
                                  if (vtfix_arena_alloc(room.get(), &each, one))
                                      require(false, vtfix_last_error());
                                  new (each) part(model);
                              }
                          },
                          check};
    std::vector<void *> held(million);
    const action release = [&] {
        for (void *each : held)
            std::free(each);
        malloc_trim(0);
    };
    const side heap = {release,
                       [&] {
                           for (void *&each : held) {
                               if (!(each = std::malloc(sizeof(part))))
                                   require(false, "out of host memory");
                               new (each) part(model);
                           }
                       },
                       nullptr};
    compare("arena-alloc", subject, "malloc", heap, 7);
    release();
}

void largest_arena(vtfix_registry *opened)
{
    if (!any_wanted({"arena-10m", "arena-download-10m"}))
        return;
    const arena room = new_arena(opened);
    graph source(room.get());
    source.grow_tree(10 * million);
    vtfix_mirror *fresh = nullptr;
    require(vtfix_mirror_new_arena(&fresh, opened, room.get(), nullptr));
    const mirror made(fresh, vtfix_mirror_free);

    const std::size_t bytes = source.all.size() * sizeof(part);
    if (wanted("arena-10m"))
        compare("arena-10m", updating(source, fresh), "pinned copy",
                pinned_copy(bytes, cudaMemcpyHostToDevice), 7);
    if (wanted("arena-download-10m"))
        compare("arena-download-10m", downloading(source, fresh), "pinned copy",
                pinned_copy(bytes, cudaMemcpyDeviceToHost), 3);
}

} // namespace

void run_graphs()
{
    const auto tree_of = [](std::size_t about) { return [=](graph &g) { g.grow_tree(about); }; };
    new_mirror("graph-100", 501, tree_of(100));
    new_mirror("graph-10k", 101, tree_of(10000));
    new_mirror("graph-100k", 31, tree_of(100000));
    new_mirror("graph-1m", 11, tree_of(million));
    new_mirror("graph-1m-one-thread", 5, tree_of(million), 1);
    new_mirror("graph-10m", 5, tree_of(10 * million));
    new_mirror("chain-1m", 3, [](graph &g) { g.grow_chain(million); });
    new_mirror("vectors-1m", 7, [](graph &g) { g.grow_tree(million, kind::polygon); });
    const registry held = open(parts);
    vtfix_registry *opened = held.get();
    bulk(opened);
    arena_alloc(opened);
    largest_arena(opened);
}

} // namespace bench
