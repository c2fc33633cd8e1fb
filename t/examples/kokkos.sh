#!/bin/sh
# examples/kokkos, built by CMake against an installed vtfix. Kokkos_ROOT chooses a Kokkos; with one
# that was built for CUDA, the example runs on the GPU.
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

example=$top_srcdir/examples/kokkos
export MAKEFLAGS=

# The CMake files of Debian's libtrilinos-kokkos-dev name a folder that does not exist. These also
# redirect the compiler, as those of a Kokkos for CUDA do: only a line that starts with it compiles.
if [ -z "${Kokkos_ROOT-}" ] && [ -f /usr/include/trilinos/Kokkos_Core.hpp ]; then
    export Kokkos_ROOT="$scratch"
    cat >KokkosConfig.cmake <<'END'
add_library(Kokkos::kokkos INTERFACE IMPORTED)
target_include_directories(Kokkos::kokkos INTERFACE /usr/include/trilinos)
target_link_libraries(Kokkos::kokkos INTERFACE trilinos_kokkoscore)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE
  "${CMAKE_CURRENT_LIST_DIR}/kokkos_launch_compiler ${CMAKE_CXX_COMPILER}")
END
    # shellcheck disable=SC2016 # for that script
    printf '#!/bin/sh\n[ "$1" = "$2" ] && shift && exec "$@"\n' >kokkos_launch_compiler
    chmod +x kokkos_launch_compiler
fi

has_kokkos() {
    mkdir probe && printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(probe CXX)' \
        'find_package(Kokkos REQUIRED)' >probe/CMakeLists.txt && cmake -S probe -B probe
}

if [ -z "${Kokkos_ROOT-}" ] && ! has_kokkos >/dev/null 2>&1 || ! command -v cmake >/dev/null; then
    tap_skip examples/kokkos 'it needs Kokkos and CMake'
    tap_done
fi

builds() {
    make -s -C "$top_builddir" install-exec install-data DESTDIR="$scratch/installed" &&
        CXX=$CXX_PROGRAM CXXFLAGS='-Wall -Wextra' cmake -S "$example" -B build \
            -Dvtfix_DIR="$(find "$scratch/installed" -path '*/cmake/vtfix')" &&
        cmake --build build >said 2>&1
    status=$?
    cat said
    [ $status = 0 ] && ! grep -i warning said
}

# gives STATUS MATCHES
gives() {
    build/materials >printed
    status=$?
    cat printed
    [ $status = "$1" ] && grep -q ", $2 of 180000 stresses match" printed
}

# without FUNCTION MATCHES: that function of the library does nothing.
without() {
    echo "int $1(void) { return 0; }" | $CC -shared -fPIC -x c -o idle.so - &&
        LD_PRELOAD=$scratch/idle.so gives 1 "$2"
}

# Only Debian's headers are at a known place.
scans_other_views() {
    cat >views.cpp <<'END'
#include <Kokkos_DynRankView.hpp>
#include <Kokkos_OffsetView.hpp>
#include <vtfix/classes.hpp>
struct views { Kokkos::DynRankView<double> any_rank; Kokkos::Experimental::OffsetView<double *> offset; };
VTFIX_CLASSES(module, views);
END
    vtfix_cc "$CXX_PROGRAM" -std=c++17 -I"$top_srcdir/include" -isystem /usr/include/trilinos -c views.cpp
}

[ "${Kokkos_ROOT-}" != "$scratch" ] || tap_check "a View's kin need no declaration" scans_other_views
tap_check 'it is under 150 lines' test "$(wc -l <"$example/materials.cpp")" -lt 150
tap_check 'it builds with no warning' builds || tap_done
tap_check "every stress matches the host's" gives 0 180000
sed 's/^/# /' printed
# Each 1,000 steps of the strain pass through 0 once, where any model gives no stress.
tap_check 'a lost update fails the check' without vtfix_mirror_update_ranges 80100
tap_check 'so does a lost sync' without vtfix_mirror_sync_ranges '1[0-7][0-9]*'
tap_done
