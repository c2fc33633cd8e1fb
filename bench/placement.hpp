// The usual way: C++ objects are copied, and a kernel builds each again over its own bytes.
#ifndef BENCH_PLACEMENT_HPP
#define BENCH_PLACEMENT_HPP

#include <new>
#include <utility>

#include "harness.hpp"

namespace bench
{

struct Item {
    std::uint32_t tag;
    std::uint32_t value;
    __host__ __device__ virtual std::uint32_t weigh() const = 0;
};

template <unsigned Kind> struct Heavy : Item {
    char rest[48];
    __host__ __device__ std::uint32_t weigh() const override { return value * (Kind + 1); }
};

constexpr std::size_t item_bytes = sizeof(Heavy<0>);
static_assert(item_bytes == 64);

// Default initialization writes the vptr and nothing else, which is the least work possible.
template <unsigned Kind = 0> __host__ __device__ Item *build_item(void *place, unsigned tag)
{
    if constexpr (Kind + 1 < type_count)
        if (tag != Kind)
            return build_item<Kind + 1>(place, tag);
    return new (place) Heavy<Kind>;
}

// Each file is a device link of its own, and so needs its own kernels.
static __global__ void rebuild_mixed(char *items, std::size_t count)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i < count)
        build_item(items + i * item_bytes, reinterpret_cast<Item *>(items + i * item_bytes)->tag);
}

static __global__ void weigh_items(const char *items, std::size_t count, counter *sum)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i < count)
        atomicAdd(sum, reinterpret_cast<const Item *>(items + i * item_bytes)->weigh());
}

static inline void check_items(const char *device, std::size_t count, counter expected)
{
    require(device_sum([&](counter *sum) {
                weigh_items<<<blocks_for(count), block_threads>>>(device, count, sum);
            }) == expected,
            "the device's virtual calls gave another sum than the host's");
}

// `host` holds objects that are laid out as Item is, and weigh `expected` together.
static inline side copy_and_rebuild(char *device, const char *host, std::size_t count,
                                    counter expected)
{
    return {nullptr,
            [=] {
                require(cudaMemcpy(device, host, count * item_bytes, cudaMemcpyHostToDevice));
                rebuild_mixed<<<blocks_for(count), block_threads>>>(device, count);
                require(cudaStreamSynchronize(nullptr));
            },
            [=] { check_items(device, count, expected); }};
}

} // namespace bench

#endif
