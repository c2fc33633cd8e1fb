// C++ classes: uploading them, and one call on each mirrored object, which is bound by memory.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include <vtfix.hpp>

#include "placement.hpp"

namespace bench
{
namespace
{

struct Curve {
    __host__ __device__ virtual float at(float x) const = 0;
    unsigned tag = 0;
    float slope = 0;
    float rest[4] = {};
};

template <unsigned Kind> struct Polynomial : Curve {
    __host__ __device__ float at(float x) const override
    {
        for (unsigned i = 0; i < 16; i++)
            x = fmaf(x, slope, static_cast<float>(Kind + i));
        return x;
    }
};

} // namespace
} // namespace bench

VTFIX_MEMBERS(bench::Curve);

namespace bench
{
namespace
{

VTFIX_CLASSES(items, Heavy<0>, Heavy<1>, Heavy<2>, Heavy<3>, Heavy<4>, Heavy<5>, Heavy<6>, Heavy<7>,
              Polynomial<0>, Polynomial<1>, Polynomial<2>, Polynomial<3>, Polynomial<4>,
              Polynomial<5>, Polynomial<6>, Polynomial<7>);

void upload(const vtfix::registry &types)
{
    const std::size_t count = gibibyte / item_bytes;
    const auto host = malloc_bytes(gibibyte);
    const auto device = device_bytes(gibibyte);
    counter expected = 0;
    for (std::size_t i = 0; i < count; i++) {
        const auto tag = static_cast<unsigned>(scramble(i) % type_count);
        Item *item = build_item(host.get() + i * item_bytes, tag);
        item->tag = tag;
        item->value = static_cast<std::uint32_t>(i);
        expected += item->weigh();
    }
    const side subject = {[&] { require(cudaMemset(device.get(), 0, gibibyte)); },
                          [&] {
                              types.upload(reinterpret_cast<Item *>(device.get()),
                                           reinterpret_cast<const Item *>(host.get()),
                                           vtfix::strided(count, item_bytes));
                          },
                          [&] { check_items(device.get(), count, expected); }};
    compare("cxx-upload-malloc", subject, "cudaMemcpy, placement-new kernel",
            copy_and_rebuild(device.get(), host.get(), count, expected), 9);
}

template <unsigned Kind = 0> Curve *new_curve(unsigned tag)
{
    if constexpr (Kind + 1 < type_count)
        if (tag != Kind)
            return new_curve<Kind + 1>(tag);
    return new (std::malloc(sizeof(Curve))) Polynomial<Kind>;
}

template <unsigned Kind> __device__ float call_as(const Curve &curve, float x)
{
    return static_cast<const Polynomial<Kind> &>(curve).Polynomial<Kind>::at(x);
}

__device__ float call_by_tag(const Curve &curve, float x)
{
    switch (curve.tag) {
    case 0:
        return call_as<0>(curve, x);
    case 1:
        return call_as<1>(curve, x);
    case 2:
        return call_as<2>(curve, x);
    case 3:
        return call_as<3>(curve, x);
    case 4:
        return call_as<4>(curve, x);
    case 5:
        return call_as<5>(curve, x);
    case 6:
        return call_as<6>(curve, x);
    default:
        return call_as<7>(curve, x);
    }
}

constexpr float argument = 0.5F;

struct groups {
    const Curve *first[type_count];
    unsigned count[type_count];
    unsigned start[type_count];
};

template <bool Virtual> __global__ void call_all(const __grid_constant__ groups all, float *results)
{
    const unsigned i = blockIdx.x * block_threads + threadIdx.x;
    if (i >= all.count[blockIdx.y])
        return;
    const Curve &curve = all.first[blockIdx.y][i];
    results[all.start[blockIdx.y] + i] =
        Virtual ? curve.at(argument) : call_by_tag(curve, argument);
}

void call(const vtfix::registry &types)
{
    constexpr unsigned count = 1 << 24;
    std::vector<Curve *> curves(count);
    for (unsigned i = 0; i < count; i++) {
        const auto tag = static_cast<unsigned>(scramble(i) % type_count);
        curves[i] = new_curve(tag);
        curves[i]->tag = tag;
        curves[i]->slope = 0.25F + static_cast<float>(i % 101) / 400;
    }
    const vtfix::mirror<Curve *> mirrored(types, curves.data(), count);

    groups all = {};
    unsigned found = 0;
    unsigned longest = 0;
    std::vector<float> expected;
    for (std::size_t i = 0; i < mirrored.contents().group_count; i++) {
        const vtfix_group &group = mirrored.contents().groups[i];
        if (!group.type)
            continue;
        require(group.device && found < type_count, "the mirror has not one array for each class");
        all.first[found] = static_cast<const Curve *>(group.device);
        all.count[found] = static_cast<unsigned>(group.objects);
        all.start[found] = static_cast<unsigned>(expected.size());
        for (std::size_t k = 0; k < group.objects; k++)
            expected.push_back(mirrored.host_address(all.first[found] + k)->at(argument));
        longest = std::max(longest, all.count[found++]);
    }
    require(expected.size() == count, "the mirror lacks some objects");

    const auto device = device_bytes(count * sizeof(float));
    const auto calls = [&](void (*kernel)(groups, float *)) {
        return side{[&] { require(cudaMemset(device.get(), 0, count * sizeof(float))); },
                    [&, kernel] {
                        kernel<<<dim3(blocks_for(longest), type_count), block_threads>>>(
                            all, reinterpret_cast<float *>(device.get()));
                        require(cudaStreamSynchronize(nullptr));
                    },
                    [&] {
                        std::vector<float> results(count);
                        require(cudaMemcpy(results.data(), device.get(), count * sizeof(float),
                                           cudaMemcpyDeviceToHost));
                        require(results == expected, "the device's calls differ from the host's");
                    }};
    };
    compare("call-mirrored", calls(call_all<true>), "switch on a tag", calls(call_all<false>), 51);
    for (Curve *curve : curves)
        std::free(curve);
}

} // namespace

void run_classes()
{
    const vtfix::registry types(items);
    if (wanted("cxx-upload-malloc"))
        upload(types);
    if (wanted("call-mirrored"))
        call(types);
}

} // namespace bench
