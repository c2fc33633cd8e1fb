#!/bin/sh
# Prints the CPU seconds that nvcc takes over 100 classes: with no vtfix, with its header, with one
# of them in VTFIX_CLASSES, with all, and through vtfix-cc. Run it in the build directory; it is no test.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

{
    echo 'struct base { __host__ __device__ virtual int value() const = 0; };'
    for i in $(seq 100); do
        echo "struct c$i : base { int n; __host__ __device__ int value() const override;};"
        echo "inline __host__ __device__ int c$i::value() const { return n + $i; }"
    done
    echo '__global__ void call(const base *object, int *result) { *result = object->value(); }'
} >"$scratch/classes.h"

# measure NAME LINE...
measure() {
    name=$1
    shift
    printf '%s\n' '#include "classes.h"' "$@" >"$scratch/case.cu"
    (
        $launcher $NVCC -ccbin "$CXX_PROGRAM" -std=c++17 -O2 -arch="$CUDA_ARCH" -I"$top_srcdir/include" \
            -c -o "$scratch/case.o" "$scratch/case.cu" && times >"$scratch/times"
    ) || exit
    awk -v name="$name" -F '[ms ]' 'NR == 2 { printf "%s\t%.1f\n", name, 60 * ($1 + $4) + $2 + $5 }' \
        "$scratch/times"
}

launcher=''
measure 'no vtfix'
measure 'header' '#include <vtfix.hpp>'
measure '1 class' '#include <vtfix.hpp>' 'VTFIX_CLASSES(module, c1);'
all="VTFIX_CLASSES(module$(seq -f ', c%g' 100 | tr -d '\n'));"
measure '100 classes' '#include <vtfix.hpp>' "$all"
launcher=tools/cc/vtfix-cc
measure '100 classes, vtfix-cc' '#include <vtfix.hpp>' "$all"
