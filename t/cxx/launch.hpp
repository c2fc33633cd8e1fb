// Runs a function object on a registry's device, in one thread, or stands in for one.
#ifndef T_CXX_LAUNCH_HPP
#define T_CXX_LAUNCH_HPP

#include "t/support/support.h"

#include <vtfix.hpp>

#ifdef __CUDACC__
template <class Work> __global__ void work_kernel(Work work, int *result)
{
    *result = work();
}
#endif

template <class Work> int run_on_device(const vtfix::registry &types, const Work &work)
{
    int result = 0;
    auto on_host = [&] { result = work(); };
    const auto run = [](void *call) { (*static_cast<decltype(on_host) *>(call))(); };
    if (test_run_as_device(types.handle(), run, &on_host))
        return result;
#ifdef __CUDACC__
    const vtfix::buffer<int> out(types);
    types.check_kernel(work_kernel<Work>);
    work_kernel<<<1, 1>>>(work, out.get());
    if (const cudaError_t error = cudaGetLastError())
        throw vtfix::error(VTFIX_ERROR_CUDA, cudaGetErrorString(error));
    out.copy_to(&result);
#endif
    return result;
}

template <class T> T peek(const vtfix::registry &types, const T *device)
{
    T value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it may be a pointer
    vtfix::check(vtfix_copy(types.handle(), &value, device, sizeof value));
    return value;
}

// Writes over the first bytes of a device object, as a kernel would.
template <class T> void poke(const vtfix::registry &types, void *device, T value)
{
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it may be a pointer
    vtfix::check(vtfix_copy(types.handle(), device, &value, sizeof value));
}

// The work of calling one method of one object.
template <class Class> struct value_call {
    const Class *object;
    VTFIX_FN int operator()() const { return object->value(); }
};

template <class Class> struct change_call {
    Class *object;
    VTFIX_FN int operator()() const
    {
        object->change();
        return 0;
    }
};

#endif
