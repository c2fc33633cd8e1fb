// Members cross as people write them. This is one file, and C++20, since nvcc is slow to start.
#include "alternatives.hpp"
#include "declared.hpp"
#include "held.hpp"
#include "standard.hpp"

#include "layouts.hpp"

VTFIX_CLASSES(members, shape, square, referring, containers, owners, composites, kindred, erased,
              sealed, counted_base, vtfix::functions<doubled, negated>);
VTFIX_CLASSES(with_longer_part, points_to_longer);

int main()
{
    test_on_both(members, {TEST_CASE(standard_containers),
                           TEST_CASE(standard_pointers),
                           TEST_CASE(standard_composites),
                           TEST_CASE(cuda_kin),
                           TEST_CASE(final_class),
                           TEST_CASE(references),
                           TEST_CASE(function_pointers),
                           TEST_CASE(lengths),
                           TEST_CASE(rows_of_a_matrix),
                           TEST_CASE(tags),
                           TEST_CASE(functors),
                           TEST_CASE(growth),
                           TEST_CASE(templates),
                           TEST_CASE(layouts),
                           TEST_CASE(shared_memory_is_copied),
                           TEST_CASE(device_memory_needs_plain),
                           TEST_CASE(borrowed_in_containers),
                           TEST_CASE(base_with_no_vptr),
                           TEST_CASE(uploaded_alternatives<doubled>),
                           TEST_CASE(fixed_alternatives<doubled>),
                           TEST_CASE(copied_alternatives),
                           TEST_CASE(alternatives_in_an_arena),
                           TEST_CASE(changed_alternatives),
                           TEST_CASE(swapped_rows),
                           TEST_CASE(many_modules)});
    return tap_done();
}
