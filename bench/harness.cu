// Usage: bench [CASE...]
#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <stdexcept>
#include <vector>

namespace bench
{
namespace
{

std::set<std::string> chosen;
std::set<std::string> known;

double time_once(const side &side, bool checked)
{
    if (side.prepare)
        side.prepare();
    require(cudaDeviceSynchronize());
    const double ms = milliseconds_of(side.work);
    require(cudaGetLastError());
    if (checked && side.check)
        side.check();
    return ms;
}

} // namespace

void require(bool holds, const char *what)
{
    if (!holds)
        throw std::runtime_error(what);
}

void require(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

void require(vtfix_status status)
{
    require(status == VTFIX_OK, vtfix_last_error());
}

bool wanted(const std::string &name)
{
    known.insert(name);
    return chosen.empty() || chosen.count(name);
}

bool any_wanted(std::initializer_list<const char *> names)
{
    return std::count_if(names.begin(), names.end(), wanted) > 0;
}

double milliseconds_of(const action &work)
{
    const auto start = std::chrono::steady_clock::now();
    work();
    const auto end = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(end - start).count();
}

double median(std::vector<double> times)
{
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

std::vector<double> time_turns(const side &subject, int count)
{
    std::vector<double> times;
    for (int i = 1; i <= count; i++)
        times.push_back(time_once(subject, i == count));
    return times;
}

void print_case(const std::string &name, double ms, const char *baseline_name, double baseline_ms)
{
    std::printf("%s\t%.4f\t%s\t%.4f\t%.3f\n", name.c_str(), ms, baseline_name, baseline_ms,
                ms / baseline_ms);
    std::fflush(stdout);
}

double compare(const std::string &name, const side &subject, const char *baseline_name,
               const side &baseline, int repeats)
{
    std::vector<double> ours;
    std::vector<double> theirs;
    time_once(subject, true);
    time_once(baseline, true);
    for (int i = 1; i <= repeats; i++) {
        ours.push_back(time_once(subject, i == repeats) + subject.later_ms);
        theirs.push_back(time_once(baseline, i == repeats) + baseline.later_ms);
    }
    print_case(name, median(ours), baseline_name, median(theirs));
    return median(ours);
}

owned<char> device_bytes(std::size_t bytes)
{
    char *memory = nullptr;
    require(cudaMalloc(&memory, bytes));
    return {memory, [](void *held) { cudaFree(held); }};
}

owned<char> pinned_bytes(std::size_t bytes)
{
    char *memory = nullptr;
    require(cudaMallocHost(&memory, bytes));
    return {memory, [](void *held) { cudaFreeHost(held); }};
}

owned<char> malloc_bytes(std::size_t bytes)
{
    owned<char> memory(static_cast<char *>(std::malloc(bytes)), std::free);
    require(memory != nullptr, "out of host memory");
    return memory;
}

side pinned_copy(std::size_t bytes, cudaMemcpyKind direction)
{
    std::shared_ptr<char> from = pinned_bytes(bytes), to = device_bytes(bytes);
    std::memset(from.get(), 1, bytes);
    if (direction == cudaMemcpyDeviceToHost)
        from.swap(to);
    return {nullptr, [=] { require(cudaMemcpy(to.get(), from.get(), bytes, direction)); }, nullptr};
}

registry open(const vtfix_module &module, unsigned threads)
{
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.threads = threads;
    vtfix_registry *opened = nullptr;
    require(vtfix_open(&opened, &module, &options));
    return {opened, vtfix_close};
}

counter device_sum(const std::function<void(counter *)> &launch)
{
    const auto total = device_bytes(sizeof(counter));
    counter sum = 0;
    require(cudaMemset(total.get(), 0, sizeof sum));
    launch(reinterpret_cast<counter *>(total.get()));
    require(cudaMemcpy(&sum, total.get(), sizeof sum, cudaMemcpyDeviceToHost));
    return sum;
}

} // namespace bench

int main(int argc, char **argv)
{
    using namespace bench;
    try {
        if (argc == 2 && !std::strcmp(argv[1], first_mirror_option)) {
            time_first_mirror();
            return EXIT_SUCCESS;
        }
        chosen.insert(argv + 1, argv + argc);
        cudaDeviceProp gpu;
        require(cudaGetDeviceProperties(&gpu, 0));
        std::printf("%s\n", gpu.name);
        run_first_mirror(); // before this process has a context, which may exclude another's
        reserve_device_heap();
        run_arrays();
        run_graphs();
        run_updates();
        run_frames();
        run_members();
        run_piecemeal();
        run_classes();
        run_calls();
        run_calls_rdc();
        run_calls_rdc_fast_math();
        run_images();
        for (const std::string &name : chosen)
            require(known.count(name) != 0, ("there is no case " + name).c_str());
    } catch (const std::exception &error) {
        std::fprintf(stderr, "bench: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
