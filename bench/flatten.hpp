// The baseline of a new mirror: what an expert writes by hand for one kind of object.
#ifndef BENCH_FLATTEN_HPP
#define BENCH_FLATTEN_HPP

#include "parts.hpp"

namespace bench
{

// It allows any sharing of parts. Unlike vtfix it is told the graph's size, checks nothing, and
// starts with its threads, its table's pages and a pinned buffer for the whole graph. Freeing the
// device's copy is not timed. `most_threads` is as a registry's `threads`.
side flattening(const vtfix_registry *opened, const graph &source, unsigned most_threads);

} // namespace bench

#endif
