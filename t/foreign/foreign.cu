// Other people's types cross, in a build by vtfix-cc. This is one file since nvcc is slow to start.
#include "handles.hpp"
#include "links.hpp"
#include "methods.hpp"
#include "packages.hpp"
#include "unedited.hpp"

VTFIX_CLASSES(foreign, square, counted_square, with_counts, with_cells, uploaded_cell, with_streams,
              with_textures, with_thrust, with_containers, with_cursors, with_watchers, branch,
              packet, with_wide_arrays, with_matrices, with_boost);

int main()
{
    test_on_both(foreign, {TEST_CASE(owners_of_device_memory), TEST_CASE(owners_without_a_mirror),
                           TEST_CASE(handles_of_cuda), TEST_CASE(thrust_and_textures),
                           TEST_CASE(private_members), TEST_CASE(counts_in_targets),
                           TEST_CASE(iterators), TEST_CASE(weak_pointers),
                           TEST_CASE(unions_by_method), TEST_CASE(owners_by_method),
                           TEST_CASE(wide_loads), TEST_CASE(eigen), TEST_CASE(boost_pointers)});
    return tap_done();
}
