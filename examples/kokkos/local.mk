## CMake builds this one, against an installed vtfix. Its test does just that.

EXTRA_DIST += examples/kokkos/CMakeLists.txt examples/kokkos/materials.cpp
no_tidy_sources += examples/kokkos/materials.cpp
script_tests += t/examples/kokkos.sh
compiler_tests += t/examples/kokkos.sh
