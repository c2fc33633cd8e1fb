// Members that own device memory cross as they are, and a download never replaces them.
#ifndef T_FOREIGN_HANDLES_HPP
#define T_FOREIGN_HANDLES_HPP

#include "foreign.hpp"

#include <optional>
#ifdef __CUDACC__
#include <thrust/device_vector.h>
#else
using cudaTextureObject_t = unsigned long long;
#endif

namespace gpu
{
inline namespace v2
{

// Counts its owners, as a Kokkos::View does.
template <class T> class cell
{
public:
    cell(const vtfix::registry &types, T first)
        : owner_(std::make_shared<vtfix::buffer<T>>(types)), data_(owner_->get())
    {
        owner_->copy_from(&first);
    }
    VTFIX_FN T operator*() const { return *data_; }
    VTFIX_FN void forget() { data_ = nullptr; }

private:
    std::shared_ptr<vtfix::buffer<T>> owner_;
    T *data_;
};

} // namespace v2

struct sampler final : cell<short> {
    using cell::cell;
};

} // namespace gpu

VTFIX_TEMPLATE_MEMBERS((class T), (gpu::cell<T>), plain(this));
VTFIX_MEMBERS(gpu::sampler, plain(this));

struct labelled_cell : gpu::cell<int> {
    using cell::cell;
    std::vector<int> label = {7};
};

struct with_cells {
    explicit with_cells(const vtfix::registry &types)
        : one(types, 1), many{{types, 20}, {types, 30}}, derived(types, 400), sealed(types, 5000)
    {
    }

    VTFIX_FN int value() const { return *one + *many[1] + *derived + derived.label[0] + *sealed; }
    VTFIX_FN void change()
    {
        if (++steps == 2)
            one.forget();
    }

    gpu::cell<int> one;
    std::vector<gpu::cell<char>> many;
    labelled_cell derived;
    gpu::sampler sealed;
    std::optional<gpu::cell<int>> absent;
    int steps = 0;
};

inline void owners_of_device_memory(const vtfix::registry &types)
{
    with_cells original(types);
    vtfix::mirror<with_cells> copy(types, &original);
    test_equal(value_of(types, copy), 5438, "plain(this) serves members, elements and bases");

    original.one = {types, 2};
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "with_cells.one",
                "a download does not bring back one that the host has replaced");
    original.many[1] = {types, 40};
    copy.update(&original);
    test_equal(value_of(types, copy), 5449, "an update sends it");

    change(types, copy);
    copy.download();
    test_equal(original.steps, 1, "the members beside it come back");
    change(types, copy);
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "with_cells.one|owns",
                "one that a kernel has changed does not");
    test_throws([&] { vtfix::save(types, copy); }, VTFIX_ERROR_POINTER, "plain",
                "an image refuses them");
}

struct uploaded_cell {
    VTFIX_FN virtual int value() const { return *number + steps; }
    VTFIX_FN void change() { steps++; }

    explicit uploaded_cell(const vtfix::registry &types) : number(types, 10) {}
    gpu::cell<int> number;
    int steps = 0;
};

inline void owners_without_a_mirror(const vtfix::registry &types)
{
    uploaded_cell original(types), other(types);
    const vtfix::buffer<uploaded_cell> copy(types);
    types.upload(copy.get(), &original);
    run_on_device(types, change_call<uploaded_cell>{copy.get()});
    test_equal(value_of(types, copy), 11, "it can be uploaded");
    types.download(&original, copy.get());
    test_equal(original.steps, 1, "and downloaded into its original");
    test_throws([&] { types.download(&other, copy.get()); }, VTFIX_ERROR_OBJECT, "number|owns",
                "but not over another, which would then be freed twice");
    test_equal(other.steps, 0, "that one is left whole");
}

template <class Handle> Handle handle_number(std::uintptr_t number)
{
    return reinterpret_cast<Handle>(number);
}

struct with_streams {
    VTFIX_FN int value() const
    {
        return static_cast<int>(
            reinterpret_cast<std::uintptr_t>(stream) + reinterpret_cast<std::uintptr_t>(events[1]) +
            reinterpret_cast<std::uintptr_t>(texels[0]) + reinterpret_cast<std::uintptr_t>(named));
    }

    CUstream_st *stream = handle_number<CUstream_st *>(1);
    std::vector<CUevent_st *> events = {nullptr, handle_number<CUevent_st *>(20)};
    const cudaArray *texels[2] = {handle_number<cudaArray *>(300)};
    CUstream_st *named = handle_number<CUstream_st *>(4000);
};
VTFIX_MEMBERS(with_streams, named);

struct with_textures {
    cudaTextureObject_t textures[2] = {1, 2};
};

inline void handles_of_cuda(const vtfix::registry &types)
{
    with_textures textured;
    vtfix::mirror<with_textures> copy(types, &textured);
    test_throws([&] { vtfix::save(types, copy); }, VTFIX_ERROR_POINTER, "with_textures.textures",
                "a texture is an integer, but no image takes it");
    textured.textures[1] = 3;
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "with_textures.textures",
                "nor does a download bring back an old one");

    const with_streams original;
    test_equal(value_of(types, vtfix::mirror<with_streams>(types, &original)), 4321,
               "streams, events and arrays keep their values");
}

#ifdef __CUDACC__
template <class Pointer> struct window {
    Pointer first;
};

struct with_thrust {
    __device__ int value() const
    {
        return part.first.get()[1] + static_cast<int>(tex1Dfetch<float>(texture, 2));
    }

    thrust::device_vector<int> numbers = thrust::device_vector<int>(3, 5);
    thrust::device_vector<float> texels = thrust::device_vector<float>(3, 60);
    window<thrust::device_ptr<int>> part = {numbers.data()};
    cudaTextureObject_t texture = 0;
};

struct thrust_call {
    const with_thrust *object;
    VTFIX_FN int operator()() const
    {
#ifdef __CUDA_ARCH__
        return object->value();
#else
        return 0;
#endif
    }
};

inline void thrust_and_textures(const vtfix::registry &types)
{
    if (types.backend() != VTFIX_BACKEND_CUDA)
        return;
    with_thrust original;
    cudaResourceDesc resource = {};
    const cudaTextureDesc sampling = {};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {original.texels.data().get(), cudaCreateChannelDesc<float>(),
                           original.texels.size() * sizeof(float)};
    TEST_THAT(cudaCreateTextureObject(&original.texture, &resource, &sampling, nullptr) ==
              cudaSuccess);
    vtfix::mirror<with_thrust> copy(types, &original);
    test_equal(run_on_device(types, thrust_call{copy.get()}), 65,
               "Thrust's members and a texture need no declaration");

    original.numbers.assign(1000, 7);
    original.part.first = original.numbers.data();
    copy.update();
    copy.download();
    test_equal(run_on_device(types, thrust_call{copy.get()}), 67, "nor after they have grown");
    test_equal(original.numbers[999], 7, "the host's vector is intact");
    cudaDestroyTextureObject(original.texture);
}
#else
struct with_thrust {
};

inline void thrust_and_textures(const vtfix::registry &)
{
    tap_skip("Thrust", "built without nvcc");
}
#endif

#endif
