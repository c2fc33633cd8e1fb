#include "parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

void parallel_for(std::uint32_t count, const std::function<void(std::uint32_t)> &body)
{
    constexpr std::uint32_t chunk = 64;
    std::atomic<std::uint32_t> next{0};
    const auto work = [&] {
        for (std::uint32_t first; (first = next.fetch_add(chunk)) < count;)
            for (std::uint32_t i = first; i < std::min(first + chunk, count); i++)
                body(i);
    };
    std::vector<std::future<void>> others;
    for (unsigned i = 1; i < std::thread::hardware_concurrency() && i * chunk < count; i++)
        others.push_back(std::async(work));
    work();
    for (std::future<void> &other : others)
        other.get();
}
