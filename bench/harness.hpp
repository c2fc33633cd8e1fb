// What the cases share: checking, timing both sides by turns, and the line that each prints.
#ifndef BENCH_HARNESS_HPP
#define BENCH_HARNESS_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <cuda_runtime.h>
#include <vtfix.h>

namespace bench
{

constexpr std::size_t gibibyte = std::size_t{1} << 30;
constexpr std::size_t million = 1000000;
constexpr unsigned type_count = 8;
constexpr unsigned block_threads = 256;

void require(bool holds, const char *what);
void require(cudaError_t error);
void require(vtfix_status status);

inline unsigned blocks_for(std::size_t threads)
{
    return static_cast<unsigned>((threads + block_threads - 1) / block_threads);
}

using action = std::function<void()>;

// Only `work` is timed, and it must wait for the device.
struct side {
    action prepare;
    action work;
    action check;
    double later_ms = 0; // the share of work that it puts off
};

// Whether the command line names the case, or names none.
bool wanted(const std::string &name);
bool any_wanted(std::initializer_list<const char *> names);

// Prints the case's line, and returns its time in milliseconds.
double compare(const std::string &name, const side &subject, const char *baseline_name,
               const side &baseline, int repeats);

template <class T> using owned = std::unique_ptr<T, void (*)(void *)>;
owned<char> device_bytes(std::size_t bytes);
owned<char> pinned_bytes(std::size_t bytes);
owned<char> malloc_bytes(std::size_t bytes);

using registry = std::unique_ptr<vtfix_registry, decltype(&vtfix_close)>;
registry open(const vtfix_module &module);

// Runs a kernel that adds to one counter, and returns the sum.
using counter = unsigned long long;
counter device_sum(const std::function<void(counter *)> &launch);

// The same on every run, and with no pattern.
inline std::uint64_t scramble(std::uint64_t value)
{
    value = (value + 1) * 0x9E3779B97F4A7C15U;
    return (value ^ value >> 29) * 0xD1B54A32D192ED03U >> 32;
}

void run_arrays();
void run_graphs();
void run_frames();
void run_classes();
void run_calls();
void run_images();

} // namespace bench

#endif
