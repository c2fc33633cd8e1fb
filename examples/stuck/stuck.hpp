// What these examples share: each compares the GPU's results with the host's.
#ifndef STUCK_HPP
#define STUCK_HPP

#include <cstdio>
#include <vtfix.hpp>

inline void check(cudaError_t error)
{
    if (error != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(error));
}

// Waits for the kernel that was just launched, and returns what it left in `result`.
template <class T> T result_of(const vtfix::buffer<T> &result)
{
    T value;
    check(cudaGetLastError());
    result.copy_to(&value);
    return value;
}

inline void compare(const char *what, int found, int expected)
{
    std::printf("%s: %d\n", what, found);
    if (found != expected)
        throw std::runtime_error("the host has " + std::to_string(expected));
}

// Returns main's status: 0, 1 after a failure, or 77 where there is no GPU.
inline int run(void (*example)())
{
    try {
        example();
        return 0;
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        const auto *const known = dynamic_cast<const vtfix::error *>(&failure);
        const vtfix_status status = known ? known->status() : VTFIX_OK;
        return status == VTFIX_ERROR_NO_DRIVER || status == VTFIX_ERROR_OLD_DRIVER ||
                       status == VTFIX_ERROR_NO_DEVICE
                   ? 77
                   : 1;
    }
}

#endif
