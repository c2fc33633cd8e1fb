#!/bin/sh
# clang as the CUDA compiler, with the toolkit that configure found. CLANG_CUDA names another clang.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"
. "$top_srcdir/t/cc/throws.sh"

clang=${CLANG_CUDA:-clang++-19}
PATH=$(dirname "$(command -v "$NVCC")"):$PATH

# clang includes this header of cuRAND's, and needs nothing from it.
mkdir spare && : >spare/curand_mtgp32_kernel.h
cuda="$clang --cuda-path=$cuda_libdir/.. -idirafter spare --offload-arch=sm_80 -Wno-unknown-cuda-version
    -Xcuda-ptxas -suppress-stack-size-warning -fno-crash-diagnostics -std=c++17 -D_GNU_SOURCE
    -I$top_srcdir -I$top_srcdir/include -I$top_srcdir/include/vtfix/prelude -Wall -Wextra -Werror"
libraries="$top_builddir/t/cxx/libcheck.a $link_flags -L$cuda_libdir -lcudart_static -lrt"

# CUDA's headers would take most of the time.
bare="$cuda -nocudainc -nocudalib --cuda-device-only -include bare.h"
printf '#define __%s__ __attribute__((%s))\n' host host device device global global >bare.h
cat >shape.cu <<'END'
int host_function();
struct Shape {
    __host__ __device__ virtual int area() const { return 0; }
    virtual int print() const { return 0; }
};
__host__ __device__ int area_of(const Shape *shape) { return shape->area(); }
#ifdef CALLED
__global__ void measure(const Shape *shape, int *area) { *area = area_of(shape); }
#endif
#ifdef AREA
struct Square : Shape {
    __host__ __device__ int area() const override { return AREA; }
};
__global__ void build(Shape **shape) { Square square; *shape = &square; }
#endif
END
cat >others.cu <<'END'
#include "shape.cu"
struct Log { __host__ __device__ virtual int count() const { return 0; } };
struct Hiding : Shape { __host__ __device__ int area(int scale) const { return scale; } };
__global__ void build(Log **log) { Log built; *log = &built; }
#ifdef UNMARKED
struct Unmarked : Shape { int area() const { return 1; } };
#endif
END
cat >frees.cu <<'END'
#include <vector>
__global__ void take(std::vector<int> *lists) { lists[0] = std::move(lists[1]); }
END
cat >sealed.cu <<'END'
#include <vtfix/classes.hpp>
struct Counted { Counted(const Counted &) noexcept; };
#ifdef DESTRUCTOR
struct Sealed { virtual ~Sealed() final; };
#else
struct Sealed final { virtual void print(); Counted member; };
#endif
VTFIX_CLASSES(module, Sealed);
END

# stops_with TEXT COMMAND...: it draws one error, which holds TEXT.
stops_with() {
    text=$1
    shift
    ! "$@" -c -o stopped.o >said 2>&1 || return
    cut -c 1-500 said
    grep -v 'command failed' said | grep 'error:\|fatal ' >errors
    [ "$(wc -l <errors)" = 1 ] && grep -qF -- "$text" errors
}

# passes SOURCE ARGUMENT...: that test builds without a word, and succeeds.
passes() {
    source=$top_srcdir/t/$1
    shift
    "$@" -O1 -std=c++20 -c "$source" -o test.o 2>said
    cat said
    [ ! -s said ] && $CXX test.o "$top_builddir/t/support/gpu.o" $libraries -o program && ./program
}

table_of_another_file() {
    echo 'struct ops { int (*get)(void); }; VTFIX_DECLARE_TABLE(struct ops, ops);' >ops.h
    echo 'static VTFIX_FN int get() { return 1; } VTFIX_TABLE(struct ops, ops, {get});' >table.cu
    echo 'VTFIX_MODULE(module, VTFIX_BARE_TABLE(ops));' >module.cu
    $cuda -fgpu-rdc -include vtfix.h -include ops.h -c table.cu module.cu &&
        $NVCC -ccbin "$CXX_PROGRAM" -arch=sm_80 -dlink table.o module.o -o linked.o
}

if ! command -v "$clang" >/dev/null; then
    tap_skip 'clang as the CUDA compiler' "no $clang"
    tap_done
fi
for header in vtfix.h vtfix.hpp; do
    echo "#include <$header>" >hip.cpp
    tap_check "$header refuses HIP" stops_with 'HIP is not supported' \
        $clang -x hip -nogpuinc -nogpulib --cuda-host-only -I"$top_srcdir/include" -E hip.cpp
done
if [ "$device_programs" = no ] || ! $cuda --cuda-device-only -c shape.cu 2>/dev/null; then
    tap_skip 'clang as the CUDA compiler' "$clang does not take this build's toolkit"
    tap_done
fi

tap_check 'destructors, containers, calls and casts, through vtfix-cc' passes cc/clang.cu vtfix_cc $cuda
# These are slow to compile, and prove little more without a GPU.
if [ "${VTFIX_REQUIRE_GPU-}" = 1 ]; then
    tap_check 'each kind of call and cast' passes calls/classes.cu $cuda
    tap_check 'layouts that differ' passes cxx/probes.cu $cuda
    tap_check "the standard's algorithms" passes members/algorithms.cu vtfix_cc $cuda
fi
tap_check "-fgpu-rdc finds a table in another file" table_of_another_file
tap_check 'ptxas stops at a direct call of host code in a method' \
    stops_with host_function vtfix_cc $bare '-DAREA=host_function()' shape.cu
tap_check 'vtfix-cc stops at a virtual one' stops_with 'shape.cu:12: error: Square::area calls a virtual' \
    vtfix_cc $bare '-DAREA=print()' shape.cu
tap_check 'a virtual call with no vtable, for several architectures' \
    stops_with 'shape.cu:6: error: area_of makes' vtfix_cc $bare --offload-arch=sm_70 \
    -Xarch_device -DCALLED shape.cu
tap_check 'or with only the vtable of another class' \
    stops_with 'shape.cu:6: error: area_of makes' vtfix_cc $bare -DCALLED others.cu
tap_check 'not if no kernel leads to it' vtfix_cc $bare -c shape.cu
tap_check 'nor with -fgpu-rdc' vtfix_cc $bare -fgpu-rdc -DCALLED -c shape.cu
tap_check 'an override that is marked otherwise, and no other method that hides one' \
    stops_with "others.cu:6:31: error: this does not override 'Shape::area'" vtfix_cc $bare -DUNMARKED others.cu
tap_check 'a vector cannot free its array' \
    stops_with 'frees.cu:2: error: take frees' vtfix_cc $cuda -std=c++20 --cuda-device-only frees.cu
check_throws $cuda -std=c++20
tap_check 'a final class whose copy needs the host' stops_with 'this one; remove' $cuda sealed.cu
tap_check 'a final destructor' stops_with 'sealed.cu:4:' vtfix_cc $cuda -DDESTRUCTOR sealed.cu
tap_done
