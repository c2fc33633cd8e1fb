#!/bin/sh
# usage: check.sh LIBDIR INCLUDEDIR VTFIX_CC
# Builds and runs a C and a C++ program outside the tree, against the installed library.
# shellcheck disable=SC2046,SC2086 # flags are lists of words
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

libdir=$1
includedir=$2
launcher=$3
export PKG_CONFIG_PATH="$libdir/pkgconfig"
unset MAKEFLAGS MFLAGS MAKELEVEL

cd "$scratch" || exit
cp "$top_srcdir"/examples/shapes/main.c "$top_srcdir"/examples/shapes/shapes.cu \
    "$top_srcdir"/examples/shapes/shapes.h "$top_srcdir"/t/install/*.cu \
    "$top_srcdir"/t/install/scene.hpp "$top_srcdir"/t/install/CMakeLists.txt . || exit

run_nvcc() {
    $NVCC -ccbin "$CXX_PROGRAM" -arch="$CUDA_ARCH" "$@"
}

# runs PROGRAM DIRECTORY: it loads the library from there, and succeeds.
runs() {
    loaded=$(ldd "$1" | sed -n 's/.*libvtfix.* => \(.*\) (0x.*/\1/p')
    echo "$1 loads $loaded"
    [ "$(realpath "$loaded")" = "$(realpath "$2/libvtfix.so.2")" ] && "$1"
}

# The same for a program that nvcc compiled, which must use the GPU if one is required.
runs_from_nvcc() {
    runs "$1" "$libdir" >ran
    status=$?
    cat ran
    [ $status = 0 ] && { [ "${VTFIX_REQUIRE_GPU-}" != 1 ] || grep -q 'back end: cuda' ran; }
}

headers_are_installed() {
    (cd "$top_srcdir/include" && find . -name '*.h' -o -name '*.hpp' -o -name '*.cuh') >headers
    while read -r header; do
        cmp "$top_srcdir/include/$header" "$includedir/$header" || return
    done <headers
}

c_by_pkg_config() {
    $CC $CFLAGS -o c main.c -x c shapes.cu $(pkg-config --cflags --libs vtfix) -lm &&
        runs ./c "$libdir"
}

cxx_by_pkg_config() {
    $CXX $CXXFLAGS -std=c++17 -o cxx -x c++ classes.cu $(pkg-config --cflags --libs vtfix) &&
        runs ./cxx "$libdir"
}

beside_another_xlinker() {
    printf '%s\n' 'Name: other' 'Description: other' 'Version: 1' \
        'Libs: -Xlinker -rpath=/other -lm' >other.pc
    printf '%s\n' 'Name: both' 'Description: both' 'Version: 1' 'Requires: vtfix other' >both.pc
    $CC $CFLAGS -c main.c $(pkg-config --cflags vtfix) &&
        $CC $CFLAGS -c -x c shapes.cu $(pkg-config --cflags vtfix) || return
    for packages in 'vtfix other' both 'vtfix both'; do
        $CC $CFLAGS -o two main.o shapes.o \
            $(PKG_CONFIG_PATH=$PKG_CONFIG_PATH:. pkg-config --libs $packages) &&
            readelf --dynamic two | grep 'PATH.*/other' && runs ./two "$libdir" || return
    done
}

c_by_nvcc() {
    $CC -c main.c $(pkg-config --cflags vtfix) && run_nvcc -c shapes.cu $(pkg-config --cflags vtfix)
}

cxx_by_nvcc() {
    run_nvcc -std=c++17 -c classes.cu $(pkg-config --cflags vtfix)
}

compares_by_nvcc() {
    run_nvcc -std=c++17 --expt-relaxed-constexpr -o compare compare.cu \
        $(pkg-config --cflags --libs vtfix) && runs_from_nvcc ./compare
}

# links_with static|shared OBJECT...
links_with() {
    cudart=$1
    shift
    run_nvcc -cudart "$cudart" -o linked "$@" $(pkg-config --libs vtfix) \
        -Xlinker -rpath="$cuda_libdir" || return
    if readelf --dynamic linked | grep -q 'NEEDED.*libcudart'; then
        [ "$cudart" = shared ] || return
    else
        [ "$cudart" = static ] || return
    fi
    runs_from_nvcc ./linked
}

# cmake_build DIRECTORY LIBDIR OPTION...
cmake_build() {
    directory=$1
    prefix_path=$2/cmake
    shift 2
    CC=$CC CXX=$CXX cmake -S . -B "$directory" -DCMAKE_PREFIX_PATH="$prefix_path" \
        -DWITH_SCAN="$have_libdw" "$@" &&
        cmake --build "$directory" --parallel 2
}

by_cmake() {
    cmake_build host "$libdir" && runs host/shapes "$libdir" && runs host/classes "$libdir"
}

# manual_sample NUMBER: that cmake sample of the manual.
manual_sample() {
    awk -v wanted="$1" '/^```/ { shown = /cmake/ && ++count == wanted; next } shown' \
        "$top_srcdir/docs/building.md"
}

by_the_manuals_cmake() {
    mkdir documented && cp main.c shapes.cu shapes.h documented && cd documented || return
    { echo 'cmake_minimum_required(VERSION 3.21)' && manual_sample 1; } >CMakeLists.txt
    with_nvcc cmake_build build "$libdir" && runs_from_nvcc build/shapes
}

bundled_by_cmake() {
    cmake --install host --prefix bundle && export LD_LIBRARY_PATH="$PWD/bundle/lib" &&
        runs bundle/bin/shapes bundle/lib
}

# with_nvcc COMMAND...: adds CMake's options for it.
with_nvcc() {
    "$@" -DWITH_NVCC=ON -DCMAKE_CUDA_COMPILER="$NVCC" -DCMAKE_CUDA_HOST_COMPILER="$CXX_PROGRAM" \
        -DCMAKE_CUDA_ARCHITECTURES="${CUDA_ARCH##*_}"
}

by_cmake_with_nvcc() {
    with_nvcc cmake_build device "$libdir" &&
        runs_from_nvcc device/shapes && runs_from_nvcc device/classes &&
        runs_from_nvcc device/compare
}

by_cmake_after_a_move() {
    moved=$(pwd -P)/moved
    mkdir -p "$moved$libdir/cmake" "$moved$includedir" &&
        cp -R "$libdir"/libvtfix.so* "$moved$libdir" &&
        cp -R "$libdir/cmake/vtfix" "$moved$libdir/cmake" &&
        cp -R "$includedir"/vtfix* "$moved$includedir" &&
        { [ -z "$launcher" ] || { mkdir -p "$moved${launcher%/*}" && cp "$launcher" "$moved$launcher"; }; } &&
        cmake_build after "$moved$libdir" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON &&
        grep -F "$moved$includedir" after/compile_commands.json &&
        runs after/shapes "$moved$libdir"
}

# stops_after_edit COMMAND...: the build notices a new member that needs a declaration.
stops_after_edit() {
    cp -p scene.hpp unedited.hpp
    sed 's/int side;/& float *added;/' unedited.hpp >edited.hpp && mv edited.hpp scene.hpp
    "$@" >said 2>&1
    status=$?
    mv unedited.hpp scene.hpp
    cat said
    [ $status != 0 ] && grep -q 'scene.hpp:[0-9]*: error: Square::added points' said
}

scanned_by_make() {
    sed -n '/^```make$/,/^```$/{ /^```/!p; }' "$top_srcdir/docs/scan.md" >scan.mk
    flags="-std=c++17 $(pkg-config --cflags vtfix)"
    if [ "$device_programs" = yes ]; then
        set -- NVCC="$NVCC -ccbin $CXX_PROGRAM" NVCCFLAGS="$flags -arch=$CUDA_ARCH"
        run=runs_from_nvcc
    else
        set -- NVCC="$CXX" NVCCFLAGS="$flags -x c++"
        run=runs
    fi
    mkdir by-make && cp ./*.cu scene.hpp by-make && cd by-make && make -j2 -f ../scan.mk "$@" &&
        $run ./render "$libdir" && ! ldd render | grep libdw && make -q -f ../scan.mk "$@" &&
        stops_after_edit make -f ../scan.mk "$@"
}

scanned_by_cmake() {
    cmake --build host --target render --parallel 2 && runs host/render "$libdir" &&
        stops_after_edit cmake --build host --target render
}

scanned_by_cmake_with_nvcc() {
    cmake --build device --target render --parallel 2 && runs_from_nvcc device/render
}

# From a tarball whose configure.ac is its newest file, as unpacking can leave it, and into a path
# with a space. The library's kernel is slow to compile, so it is left out unless a GPU will run it.
by_fetch_content() {
    make -s -C "$top_builddir" distdir distdir="$scratch/vtfix" && chmod -R u+w vtfix &&
        echo 'm4_fatal([a tarball needs no Autotools])' >>vtfix/configure.ac &&
        tar czf "vtfix-$VERSION.tar.gz" vtfix && manual_sample 2 >fetch.cmake || return
    options="CFLAGS=-O0;CPPFLAGS=$CPPFLAGS;LDFLAGS=$LDFLAGS;--with-libdw=$have_libdw"
    # The old policy keeps the archive's times.
    set -- cmake_build "$fetched" /nowhere -DFETCH=ON -DCMAKE_POLICY_DEFAULT_CMP0135=OLD
    if [ "$has_gpu" = yes ]; then
        with_nvcc "$@" -DVTFIX_CONFIGURE_FLAGS="$options;KERNEL_ARCH=$CUDA_ARCH"
    else
        "$@" -DVTFIX_CONFIGURE_FLAGS="$options;--without-cuda"
    fi || return
    runs "$fetched/shapes" "$fetched_copy/staged/usr/lib" >ran && cat ran &&
        { [ "$has_gpu" = no ] || grep -q 'back end: cuda' ran; }
}

fetched_once() {
    touch "$fetched_copy/kept" && cmake "$fetched" && [ -f "$fetched_copy/kept" ]
}

# The build stops early, which spares a second one.
fetched_again_after_edit() {
    sed -i '2i echo "the cause" >&2; exit 1' "$fetched/_deps/vtfix-src/configure" &&
        ! cmake --build "$fetched" >said 2>&1
    status=$?
    cat said
    [ $status = 0 ] && grep -q 'the cause' said
}

by_meson() {
    mkdir by-meson && cp main.c shapes.cu shapes.h by-meson && cd by-meson || return
    if [ "$device_programs" = yes ]; then
        printf '%s\n' '[binaries]' "cuda = [${launcher:+"'$launcher', "}'$NVCC']" >native.ini
        set -- "'c', 'cuda'" shapes.cu runs_from_nvcc --native-file native.ini \
            -Dcuda_args="-ccbin=$CXX_PROGRAM -arch=$CUDA_ARCH"
    else
        mv shapes.cu shapes.c
        set -- "'c'" shapes.c runs
    fi
    printf '%s\n' "project('user', $1)" "executable('shapes', 'main.c', '$2', link_args: '-lm'," \
        "           dependencies: dependency('vtfix', version: '>=2.0'))" >meson.build
    run=$3
    shift 3
    CC="$launcher $CC" meson setup build "$@" && meson compile -C build &&
        $run build/shapes "$libdir"
}

# with_scan NAME COMMAND
with_scan() {
    if [ "$have_libdw" = yes ]; then tap_check "$@"; else tap_skip "$1" 'built without libdw'; fi
}

tap_check 'every header is installed' headers_are_installed
tap_check "pkg-config finds version $VERSION" \
    pkg-config --print-errors --exact-version="$VERSION" vtfix
tap_check 'C, by pkg-config' c_by_pkg_config
tap_check 'C++, by pkg-config' cxx_by_pkg_config
tap_check "the flags survive another package's -Xlinker" beside_another_xlinker
with_scan "vtfix-cc, by the manual's make rule" scanned_by_make

if [ "$device_programs" = yes ]; then
    tap_check 'C compiles with nvcc' c_by_nvcc
    tap_check 'C++ compiles with nvcc' cxx_by_nvcc
    tap_check "the standard's comparisons, by pkg-config" compares_by_nvcc
    for kind in static shared; do
        tap_check "C, with $kind cudart" links_with $kind main.o shapes.o
        tap_check "C++, with $kind cudart" links_with $kind classes.o
    done
else
    tap_no_gpu 'programs that nvcc compiles' 'this build has no device programs'
fi

has_gpu=no
! grep -qs 'back end: cuda' ran || has_gpu=yes
fetched='fetched here'
fetched_copy=$fetched/_deps/vtfix-build/copy

if command -v cmake >/dev/null; then
    tap_check 'C and C++, by find_package' by_cmake
    with_scan 'vtfix_scan' scanned_by_cmake
    tap_check 'IMPORTED_RUNTIME_ARTIFACTS ships a library that loads' bundled_by_cmake
    tap_check 'find_package after the install is moved' by_cmake_after_a_move
    if [ "$device_programs" = yes ]; then
        tap_check 'the same with nvcc' by_cmake_with_nvcc
        with_scan 'vtfix_scan with nvcc' scanned_by_cmake_with_nvcc
        with_scan "the manual's CMakeLists.txt" by_the_manuals_cmake
    fi
    if tap_check "FetchContent (on a GPU: $has_gpu)" by_fetch_content; then
        with_scan 'its vtfix_scan' stops_after_edit cmake --build "$fetched" --target scene
        tap_check 'configuring again does not build it again' fetched_once
        tap_check 'a change of its sources does, and a failure shows the cause' \
            fetched_again_after_edit
    fi
else
    tap_skip 'find_package and FetchContent' 'no cmake'
fi

if command -v meson >/dev/null; then
    tap_check 'Meson' by_meson
else
    tap_skip 'Meson' 'no meson'
fi
tap_done
