#!/bin/sh
# The programs of examples/stuck, each of which compares the GPU's results with the host's.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

if [ "$device_programs" = no ]; then
    tap_no_gpu 'the examples' 'this build has no device programs'
    tap_done
fi

# check_example NAME PROGRAM LINE: it succeeds and prints LINE. Its status is 77 with no GPU.
check_example() {
    "$2" >"$scratch/printed" 2>&1
    status=$?
    if [ $status = 77 ]; then
        tap_no_gpu "$1" "$(cat "$scratch/printed")"
    else
        tap_check "$1" printed "$3"
    fi
}

printed() {
    cat "$scratch/printed"
    [ $status = 0 ] && grep -qx "$1" "$scratch/printed"
}

check_example memcpy examples/stuck/memcpy 'the area of a square that the GPU built: 64'
check_example triangles examples/stuck/triangles 'triangles that contain the point: 90'
check_example managed examples/stuck/managed 'savings: 1030'
check_example by_value examples/stuck/by_value 'the sum through .*: 22320'

separate=$scratch/separate
mkdir "$separate"
cp "$top_srcdir/examples/stuck/stuck.hpp" "$scratch"
for file in Makefile main.cu shapes.hpp square.cu triangle.cu; do
    cat "$top_srcdir/examples/stuck/separate/$file" >"$separate/$file"
done

build() {
    MAKEFLAGS='' make -C "$separate" NVCC="$NVCC -ccbin $CXX_PROGRAM" ARCH="$CUDA_ARCH" \
        VTFIX_CFLAGS="-I$top_srcdir/include" \
        VTFIX_LIBS="-L$top_builddir/lib/.libs -Wl,-rpath,$top_builddir/lib/.libs -lvtfix -ldl"
}

rebuild_one_file() {
    sed -i 's|/ 2;|/ 4;|' "$separate/triangle.cu" && build >"$scratch/rebuilt" || return
    cat "$scratch/rebuilt"
    [ "$(grep -e ' -dc ' "$scratch/rebuilt" | sed 's/.* //')" = triangle.cu ]
}

if tap_check 'separate builds with its own Makefile' build; then
    check_example separate "$separate/shapes" 'triangle: 10'
    tap_check 'after an edit to one method, only its file is compiled' rebuild_one_file
    check_example 'separate, rebuilt' "$separate/shapes" 'triangle: 5'
fi
tap_done
