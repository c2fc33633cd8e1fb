// What the cases share: checking, timing both sides by turns, and the line that each prints.
#ifndef BENCH_HARNESS_HPP
#define BENCH_HARNESS_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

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

double milliseconds_of(const action &work);
double median(std::vector<double> times);

// The times of `count` turns in a row, with no warm-up. The last is checked.
std::vector<double> time_turns(const side &subject, int count);

void print_case(const std::string &name, double ms, const char *baseline_name, double baseline_ms);

// Prints the case's line, and returns its time in milliseconds.
double compare(const std::string &name, const side &subject, const char *baseline_name,
               const side &baseline, int repeats);

template <class T> using owned = std::unique_ptr<T, void (*)(void *)>;
owned<char> device_bytes(std::size_t bytes);
owned<char> pinned_bytes(std::size_t bytes);
owned<char> malloc_bytes(std::size_t bytes);

// What the bus alone takes. The side owns its two buffers.
side pinned_copy(std::size_t bytes, cudaMemcpyKind direction);

using registry = std::unique_ptr<vtfix_registry, decltype(&vtfix_close)>;
registry open(const vtfix_module &module, unsigned threads = 0);

// Runs a kernel that adds to one counter, and returns the sum.
using counter = unsigned long long;
counter device_sum(const std::function<void(counter *)> &launch);

// The same on every run, and with no pattern.
__host__ __device__ inline std::uint64_t scramble(std::uint64_t value)
{
    value = (value + 1) * 0x9E3779B97F4A7C15U;
    return (value ^ value >> 29) * 0xD1B54A32D192ED03U >> 32;
}

// The argument with which the program runs itself, to call time_first_mirror.
constexpr const char *first_mirror_option = "--time-first-mirror";
void time_first_mirror();

// The heap's size is fixed once a kernel that may use it has run.
void reserve_device_heap();

void run_first_mirror();
void run_arrays();
void run_graphs();
void run_updates();
void run_frames();
void run_members();
void run_piecemeal();
void run_classes();
void run_calls();
void run_calls_rdc();
void run_calls_rdc_fast_math();
void run_images();

} // namespace bench

#endif
