#!/bin/sh
# What vtfix-cc makes of device code, and what a build without it is told.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"
. "$top_srcdir/t/cc/throws.sh"

if [ "$device_programs" = no ]; then
    tap_no_gpu 'device code' 'this build has no device programs'
    tap_done
fi
nvcc="$NVCC -ccbin $CXX_PROGRAM -Wno-deprecated-gpu-targets -I$top_srcdir/include"
relaxed="-std=c++20 --expt-relaxed-constexpr -I$top_srcdir/include/vtfix/prelude"
calls=$top_srcdir/t/cc/calls.cu

cat >shape.cu <<'END'
struct Shape { __device__ virtual int area() const = 0; };
__global__ void measure(const Shape *shape, int *area) { *area = shape->area(); }
END
cat >shape.c <<'END'
struct shape { const struct ops { int (*area)(const struct shape *); } *ops; };
__global__ void measure(const struct shape *shape, int *area) { *area = shape->ops->area(shape); }
END
cat >unrelated.cu <<'END'
#include "shape.cu"
#include <new>
struct Log { __device__ virtual void add(int) {} };
__global__ void build(Log *log) { new (log) Log; }
#ifdef SQUARE
struct Square : Shape { __device__ int area() const override { return 1; } };
__global__ void build(Square *square) { new (square) Square; }
#endif
END
cat >pointer.cu <<'END'
__global__ void apply(float (*function)(float), float *number) { *number = function(*number); }
END
cat >module.cu <<'END'
#include <vtfix.h>
static VTFIX_FN int same(int number) { return number; }
VTFIX_MODULE(module, VTFIX_BARE_FUNCTION(same));
END
cat >frees.cu <<'END'
#include <vector>
__global__ void take(std::vector<int> *lists) { lists[0] = std::move(lists[1]); }
END
cat >smaller.cu <<'END'
#include <algorithm>
__host__ __device__ int smaller(int a, int b) { return std::min(a, b); }
#ifdef CALLED
__global__ void choose(int *numbers) { numbers[0] = smaller(numbers[1], numbers[2]); }
#endif
END
cat >older.cu <<'END'
int host_function();
constexpr int choose(bool is_old) { return is_old ? host_function() : 0; }
#if __CUDA_ARCH__ == 800
__global__ void fill(int *number) { *number = choose(*number); }
#endif
END
cat >base.cu <<'END'
#include <vtfix/classes.hpp>
struct Base { virtual ~Base() = default; VTFIX_FN virtual int value() const = 0; };
struct Derived : Base { VTFIX_FN int value() const override { return 1; } };
VTFIX_CLASSES(module, Derived);
END
cat >sealed.cu <<'END'
#include <vtfix/classes.hpp>
struct Counted { Counted(const Counted &) noexcept; };
struct Copied final { virtual void print(); Counted member; };
struct Destroyed { virtual ~Destroyed() final; };
VTFIX_CLASSES(module, SEALED);
END

# stops_with TEXT ARGUMENT...
stops_with() {
    text=$1
    shift
    ! vtfix_cc $nvcc -c -o stopped.o "$@" >said 2>&1 || return
    cut -c 1-500 said
    grep -qF -- "$text" said && [ ! -e stopped.o ]
}

# As Kokkos's nvcc_wrapper, it gives what it does not know to the host's compiler.
make_wrapper() {
    cat >wrapper <<END
#!/bin/sh
while [ \$# -gt 0 ]; do
    case \$1 in
    -o | -gencode | -Xcompiler | -Xcudafe | -Werror) known="\$known \$1 \$2" && shift ;;
    -[IDEcwG]* | -std=* | -arch=* | --expt-* | --keep* | --dryrun | *.cu) known="\$known \$1" ;;
    *) host=\$host,\$1 ;;
    esac
    shift
done
exec $nvcc \$known \${host:+-Xcompiler \${host#,}}
END
    chmod +x wrapper
}

builds_in_silence() {
    make_wrapper &&
        vtfix_cc ./wrapper $relaxed -arch="$CUDA_ARCH" -Werror all-warnings,cross-execution-space-call \
            -Xcudafe --diag_error=20011 -c "$calls" -o calls.o >said 2>&1
    status=$?
    cat said
    [ $status = 0 ] && [ ! -s said ]
}

gives_the_answer() {
    $CXX calls.o $link_flags -L"$cuda_libdir" -lcudart_static -lrt -o calls && ./calls >printed
    status=$?
    cat printed
    [ $status = 0 ] && { [ "${VTFIX_REQUIRE_GPU-}" != 1 ] || ! grep -q 'on cpu' printed; }
}

reports_each_call() {
    stops_with 'vtfix::get' $relaxed -arch="$CUDA_ARCH" --diag-error=20011,20013,20014,20015 -O2 \
        -lineinfo -Xptxas -O3 -DFAULTY "$calls" && said_as_marked "$calls"
}

reports_each_variable() {
    variables=$top_srcdir/t/cc/variables.cu
    stops_with 'make the variable __device__' $relaxed "$variables" && said_as_marked "$variables"
}

# The kernel's file has -rdc, and the module's at first has not.
links_only_with_the_module() {
    vtfix_cc $nvcc -include vtfix.h -dc shape.cu && $nvcc -c module.cu &&
        ! $nvcc -dlink shape.o module.o -o linked.o 2>said && grep vtfix_compile_the_file said &&
        vtfix_cc $nvcc -dc module.cu && vtfix_cc $nvcc -dc -DSQUARE unrelated.cu &&
        $nvcc -dlink shape.o module.o -o linked.o && $nvcc -dlink module.o unrelated.o -o linked.o
}

error_in_module_is_short() {
    {
        echo '#include <vtfix/classes.hpp>'
        seq 100 | awk '{ printf "struct Part%d { int first, second, third; };\n", $1 }'
        echo "struct Whole { $(seq -f 'Part%g part' 100 | awk '{ printf "%s%d; ", $0, NR }') };"
        echo 'struct Sealed final { virtual ~Sealed(); std::shared_ptr<Whole> whole; };'
        echo 'void many_vtfix_launch(); int many_vtfix_measure;'
        echo 'VTFIX_CLASSES(many, Sealed);'
    } >many.cu
    stops_with error -std=c++17 many.cu && [ "$(wc -L <said)" -lt 6000 ]
}

# asks_to_remove_final CLASS LINE
asks_to_remove_final() {
    stops_with "sealed.cu:$2: error" -std=c++17 -DSEALED="$1" sealed.cu &&
        [ "$(grep -c error said)" = 1 ] && grep 'error.*remove .final' said
}

asks_for_builtins() {
    echo '#include <vtfix.h>' >relaxed.cu
    flag='-Xcompiler -include,vtfix/builtins.h'
    ! $nvcc --expt-relaxed-constexpr -include vtfix/builtins.h -E relaxed.cu 2>said >/dev/null &&
        grep -F -- "add $flag" said && $nvcc --expt-relaxed-constexpr $flag -c relaxed.cu
}

# slow_check NAME COMMAND...
slow_check() {
    if [ "${VTFIX_TEST_LIGHT-}" = 1 ]; then tap_skip "$1" VTFIX_TEST_LIGHT; else tap_check "$@"; fi
}

slow_check 'destructors, throws and host code draw no word, through a wrapper' builds_in_silence
slow_check 'and the program gives the right answer' gives_the_answer
tap_check "nor does an abstract base's destructor" vtfix_cc $nvcc -std=c++17 -Werror all-warnings -c base.cu
tap_check 'each call of host code is reported' reports_each_call
slow_check 'also in a class that is only held' \
    stops_with 'part::value leads' $relaxed -DFAULTY_PART "$calls"
tap_check 'and for each architecture' stops_with 'fill -> choose' --expt-relaxed-constexpr \
    -gencode arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=sm_80 older.cu
tap_check "so is each address of the host's that nvcc takes for 0" reports_each_variable
tap_check "a constexpr function needs nvcc's flag" \
    stops_with --expt-relaxed-constexpr -DCALLED smaller.cu
tap_check 'a function that no kernel calls does not' vtfix_cc $nvcc -c smaller.cu
tap_check "unless another file's can" stops_with 'smaller leads' -dc smaller.cu
tap_check 'a virtual call with no vtable' stops_with 'shape.cu:2: error: measure makes' shape.cu
tap_check 'the same in C' stops_with 'the device-link rule' -x cu shape.c
tap_check 'or with only the vtable of another class' stops_with 'shape.cu:2: error' unrelated.cu
tap_check 'but not if one could serve it' vtfix_cc $nvcc -DSQUARE -c unrelated.cu
tap_check 'a call through a pointer, with no function' stops_with 'apply makes' pointer.cu
tap_check 'with -rdc it builds' vtfix_cc $nvcc -dc shape.cu
slow_check 'and links only with the module' links_only_with_the_module
tap_check 'and with -dlto' vtfix_cc $nvcc -dc -dlto shape.cu
slow_check "an error in a module shows no line of all its entries" error_in_module_is_short
tap_check 'a final class whose copy needs the host draws one error' asks_to_remove_final Copied 3
tap_check 'so does a final destructor' asks_to_remove_final Destroyed 4
tap_check 'a vector cannot free its array' stops_with 'take leads' $relaxed frees.cu
check_throws $nvcc $relaxed -arch="$CUDA_ARCH"
tap_check 'a build without the builtins is given the flag' asks_for_builtins
tap_done
