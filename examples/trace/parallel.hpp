// A loop on all of the host's processors.
#ifndef TRACE_PARALLEL_HPP
#define TRACE_PARALLEL_HPP

#include <cstdint>
#include <functional>

void parallel_for(std::uint32_t count, const std::function<void(std::uint32_t)> &body);

#endif
