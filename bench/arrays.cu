// Fixing, uploading and downloading 1 GiB of C objects.
#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "placement.hpp"

struct thing;
struct thing_ops {
    uint32_t (*weigh)(const thing *);
};
struct thing {
    const thing_ops *ops;
    uint32_t tag;
    uint32_t value;
};

template <unsigned Kind> VTFIX_FN static uint32_t weigh(const thing *self)
{
    return self->value * (Kind + 1);
}

VTFIX_TABLE(thing_ops, ops0, {weigh<0>});
VTFIX_TABLE(thing_ops, ops1, {weigh<1>});
VTFIX_TABLE(thing_ops, ops2, {weigh<2>});
VTFIX_TABLE(thing_ops, ops3, {weigh<3>});
VTFIX_TABLE(thing_ops, ops4, {weigh<4>});
VTFIX_TABLE(thing_ops, ops5, {weigh<5>});
VTFIX_TABLE(thing_ops, ops6, {weigh<6>});
VTFIX_TABLE(thing_ops, ops7, {weigh<7>});
VTFIX_ABSTRACT_TYPE(any_thing, thing, ops);
VTFIX_MODULE(things, VTFIX_BARE_TABLE(ops0), VTFIX_BARE_TABLE(ops1), VTFIX_BARE_TABLE(ops2),
             VTFIX_BARE_TABLE(ops3), VTFIX_BARE_TABLE(ops4), VTFIX_BARE_TABLE(ops5),
             VTFIX_BARE_TABLE(ops6), VTFIX_BARE_TABLE(ops7));

namespace bench
{
namespace
{

constexpr int kernel_repeats = 51;
constexpr int copy_repeats = 9;
constexpr int small_repeats = 2001;

__global__ void weigh_things(const char *objects, std::size_t count, std::size_t size, counter *sum)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    const auto *object = reinterpret_cast<const thing *>(objects + i * size);
    if (i < count)
        atomicAdd(sum, object->ops->weigh(object));
}

__global__ void rebuild_known(Heavy<0> *items, std::size_t count)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i < count)
        new (items + i) Heavy<0>;
}

// Eight types of one size, and a gibibyte of objects of the first `kinds` of them, shuffled.
class population
{
public:
    population(char *host, std::size_t size, unsigned kinds)
        : size(size), count(gibibyte / size), types(type_count, any_thing),
          entries(things.entries, things.entries + type_count), module(things)
    {
        for (unsigned kind = 0; kind < type_count; kind++) {
            types[kind].size = size;
            entries[kind].type = &types[kind];
        }
        module.entries = entries.data();
        opened = open(module);
        for (std::size_t i = 0; i < count; i++) {
            const auto tag = static_cast<uint32_t>(scramble(i) % kinds);
            const thing *object =
                new (host + i * size) thing{static_cast<const thing_ops *>(entries[tag].host), tag,
                                            static_cast<uint32_t>(i + 1)};
            expected += object->ops->weigh(object);
        }
    }

    vtfix_run mixed() const { return vtfix_strided(&any_thing, count, size); }

    void check(const char *device, std::size_t objects, counter sum_on_host) const
    {
        vtfix_census census;
        require(vtfix_check_objects(opened.get(), device, vtfix_strided(&any_thing, objects, size),
                                    &census));
        require(census.ready.count == objects, "some objects were not fixed");
        require(device_sum([&](counter *sum) {
                    weigh_things<<<blocks_for(objects), block_threads>>>(device, objects, size,
                                                                         sum);
                }) == sum_on_host,
                "the device's calls gave another sum than the host's");
    }

    void check(const char *device) const { check(device, count, expected); }

    const std::size_t size;
    const std::size_t count;
    counter expected = 0;
    std::vector<vtfix_type> types;
    std::vector<vtfix_entry> entries;
    vtfix_module module;
    registry opened{nullptr, vtfix_close};
};

struct buffers {
    owned<char> host = malloc_bytes(gibibyte);
    owned<char> device = device_bytes(gibibyte);
    owned<char> spare = device_bytes(gibibyte);
};

side bare_copy(void *destination, const void *source)
{
    return {nullptr,
            [=] {
                require(cudaMemcpyAsync(destination, source, gibibyte, cudaMemcpyDefault));
                require(cudaStreamSynchronize(nullptr));
            },
            nullptr};
}

side fix(const population &objects, const buffers &memory, vtfix_run run)
{
    char *device = memory.device.get();
    vtfix_registry *opened = objects.opened.get();
    require(vtfix_copy(opened, device, memory.host.get(), gibibyte));
    return {[=, &objects] { require(vtfix_unfix(opened, device, objects.mixed())); },
            [=] { require(vtfix_fix(opened, device, run)); },
            [=, &objects] { objects.check(device); }};
}

void fix_mixed(const buffers &memory, std::size_t size)
{
    const std::string name = "fix-mixed-" + std::to_string(size);
    if (!wanted(name))
        return;
    const population objects(memory.host.get(), size, type_count);
    compare(name, fix(objects, memory, objects.mixed()), "device-to-device copy",
            bare_copy(memory.spare.get(), memory.device.get()), kernel_repeats);
}

void fix_known(const buffers &memory)
{
    if (!wanted("fix-known-64"))
        return;
    const population objects(memory.host.get(), item_bytes, 1);
    char *spare = memory.spare.get();
    const side subject = fix(objects, memory, vtfix_vouched(objects.types.data(), objects.count));
    require(vtfix_copy(objects.opened.get(), spare, memory.host.get(), gibibyte));
    // The same preparation, so that both sides start with the same in the cache.
    const side placement = {subject.prepare,
                            [&] {
                                rebuild_known<<<blocks_for(objects.count), block_threads>>>(
                                    reinterpret_cast<Heavy<0> *>(spare), objects.count);
                                require(cudaStreamSynchronize(nullptr));
                            },
                            [&] { check_items(spare, objects.count, objects.expected); }};
    compare("fix-known-64", subject, "placement-new kernel", placement, kernel_repeats);
}

void fix_by_tag(const buffers &memory)
{
    if (!wanted("fix-by-tag-64"))
        return;
    const population objects(memory.host.get(), item_bytes, type_count);
    char *spare = memory.spare.get();
    const side subject = fix(objects, memory, objects.mixed());
    require(vtfix_copy(objects.opened.get(), spare, memory.host.get(), gibibyte));
    const side by_tag = {subject.prepare,
                         [&] {
                             rebuild_mixed<<<blocks_for(objects.count), block_threads>>>(
                                 spare, objects.count);
                             require(cudaStreamSynchronize(nullptr));
                         },
                         [&] { check_items(spare, objects.count, objects.expected); }};
    compare("fix-by-tag-64", subject, "placement-new kernel, by tag", by_tag, kernel_repeats);
}

side upload(const population &objects, char *device, const char *host)
{
    return {[=] { require(cudaMemset(device, 0, gibibyte)); },
            [=, &objects] {
                require(vtfix_upload(objects.opened.get(), device, host, objects.mixed()));
            },
            [=, &objects] { objects.check(device); }};
}

void download(const population &objects, const buffers &memory)
{
    char *device = memory.device.get();
    const auto back = malloc_bytes(gibibyte);
    require(vtfix_upload(objects.opened.get(), device, memory.host.get(), objects.mixed()));
    const action clear = [&] { std::memset(back.get(), 0xff, gibibyte); };
    const side subject = {
        clear,
        [&] { require(vtfix_download(objects.opened.get(), back.get(), device, objects.mixed())); },
        [&] {
            require(std::memcmp(back.get(), memory.host.get(), gibibyte) == 0,
                    "the round trip changed some bytes");
        }};
    const side bare = {
        clear, [&] { require(cudaMemcpy(back.get(), device, gibibyte, cudaMemcpyDeviceToHost)); },
        nullptr};
    compare("download-malloc", subject, "cudaMemcpy", bare, copy_repeats);
}

void upload_one(const population &objects, const buffers &memory)
{
    char *device = memory.device.get();
    const auto *first = reinterpret_cast<const thing *>(memory.host.get());
    const counter weight = first->ops->weigh(first);
    const vtfix_run run = vtfix_one(&objects.types[first->tag]);
    const side subject = {nullptr,
                          [&] { require(vtfix_upload(objects.opened.get(), device, first, run)); },
                          [&] { objects.check(device, 1, weight); }};
    compare("upload-one", subject, "cudaMemcpy, placement-new kernel, wait",
            copy_and_rebuild(device, memory.host.get(), 1, weight), small_repeats);
}

// A million objects from malloc, in shuffled order. The baseline knows that they go to an array.
void upload_list(const population &objects, const buffers &memory)
{
    constexpr std::size_t count = million;
    char *device = memory.device.get();
    std::vector<owned<char>> heap;
    std::vector<const thing *> from;
    std::vector<char *> to;
    counter expected = 0;
    for (std::size_t i = 0; i < count; i++) {
        from.push_back(
            static_cast<thing *>(std::memcpy(heap.emplace_back(malloc_bytes(item_bytes)).get(),
                                             memory.host.get() + i * item_bytes, item_bytes)));
        to.push_back(device + i * item_bytes);
        expected += from[i]->ops->weigh(from[i]);
    }
    std::shuffle(from.begin(), from.end(), std::mt19937_64(count));
    const side subject = {[&] { require(cudaMemset(device, 0, count * item_bytes)); },
                          [&] {
                              require(vtfix_upload(objects.opened.get(), to.data(), from.data(),
                                                   vtfix_list(&any_thing, count)));
                          },
                          [&] { objects.check(device, count, expected); }};
    const auto pinned = pinned_bytes(count * item_bytes);
    const side send = copy_and_rebuild(device, pinned.get(), count, expected);
    const side gather = {subject.prepare,
                         [&] {
                             for (std::size_t i = 0; i < count; i++) {
                                 const thing *soon = from[std::min(i + 16, count - 1)];
                                 __builtin_prefetch(soon);
                                 __builtin_prefetch(soon + item_bytes / sizeof *soon - 1);
                                 std::memcpy(pinned.get() + i * item_bytes, from[i], item_bytes);
                             }
                             send.work();
                         },
                         send.check};
    compare("upload-list-1m", subject, "gather, pinned copy, placement-new kernel", gather, 5);
}

void transfers(const buffers &memory)
{
    if (!any_wanted(
            {"upload-pinned", "upload-malloc", "download-malloc", "upload-one", "upload-list-1m"}))
        return;
    char *host = memory.host.get();
    char *device = memory.device.get();
    const population objects(host, item_bytes, type_count);
    if (wanted("upload-pinned")) {
        const auto source = pinned_bytes(gibibyte);
        std::memcpy(source.get(), host, gibibyte);
        compare("upload-pinned", upload(objects, device, source.get()), "pinned copy",
                bare_copy(device, source.get()), copy_repeats);
    }
    if (wanted("upload-malloc"))
        compare("upload-malloc", upload(objects, device, host), "cudaMemcpy, placement-new kernel",
                copy_and_rebuild(device, host, objects.count, objects.expected), copy_repeats);
    if (wanted("download-malloc"))
        download(objects, memory);
    if (wanted("upload-one"))
        upload_one(objects, memory);
    if (wanted("upload-list-1m"))
        upload_list(objects, memory);
}

} // namespace

void run_arrays()
{
    const buffers memory{};
    for (const std::size_t size : {16, 32, 64, 256})
        fix_mixed(memory, size);
    fix_known(memory);
    fix_by_tag(memory);
    transfers(memory);
}

} // namespace bench
