#!/bin/sh
# Ignoring a status or a verdict warns, and the way to mean it does not.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"
export LC_ALL=C

include=-I$top_srcdir/include
warning='warning.*unused-result'

# Prints "NAME(PARAMETERS)" for each function of the C interface that returns a status.
declarations() {
    echo '#include <vtfix.h>' | $CC -E -P "$include" -x c - | tr -s '\n' ' ' | tr ';{' '\n' |
        sed -n 's/.*vtfix_status \(vtfix_[a-z0-9_]*\) *(/\1(/p'
}

# For each, a function with the same parameters, which passes them on.
write_callers() {
    echo '#include <vtfix.h>'
    declarations | while read -r declaration; do
        arguments=$(echo "${declaration#*(}" |
            sed 's/)([^)]*)//g; s/)$//; s/[^,]*[ *]\([a-z_]*\)/\1/g')
        echo "void call_$declaration { IGNORE ${declaration%%(*}($arguments); }"
    done
    cat <<'END'
#ifdef __cplusplus
void kernel_handle(vtfix_registry *r, CUkern_st *kernel) { IGNORE vtfix_check_kernel(r, kernel); }
#endif
#ifdef __CUDACC__
__global__ void kernel() {}
void kernel_by_name(vtfix_registry *r) { IGNORE vtfix_check_kernel(r, kernel); }
void kernels_of_file(vtfix_registry *r) { IGNORE vtfix_check_kernel(r); }
#endif
END
}

# warns COUNT COMPILER...: gcc warns only once it generates code, and nvcc warns for each side.
warns() {
    count=$1
    shift
    set -- "$@" "$include" -Wall -Wextra -c -o "$scratch/o" "$scratch/callers"
    "$@" -DIGNORE= >"$scratch/said" 2>&1 && "$@" '-DIGNORE=(void)!' >"$scratch/meant" 2>&1
    status=$?
    cat "$scratch/said" "$scratch/meant"
    [ $status = 0 ] && [ "$(grep "$warning" "$scratch/said" | sort -u | wc -l)" = "$count" ] &&
        [ ! -s "$scratch/meant" ]
}

with_nvcc() {
    $NVCC -ccbin "$CXX_PROGRAM" -forward-unknown-to-host-compiler -arch="$CUDA_ARCH" \
        -Wno-deprecated-gpu-targets -x cu "$@"
}

verdicts_warn() {
    $CXX -std=c++17 "$include" -fsyntax-only -x c++ - 2>"$scratch/said" <<'END'
#include <vtfix/mirror.hpp>
struct Thing {};
void ignore(const vtfix::registry &types, const vtfix::mirror<Thing> &copy, const Thing *thing)
{
    types.check_objects(thing);
    types.audit(thing);
    copy.audit();
}
END
    cat "$scratch/said"
    [ "$(grep -c "$warning" "$scratch/said")" = 3 ]
}

write_callers >"$scratch/callers"
calls=$(declarations | wc -l)
overloads=$(cat "$top_srcdir"/include/vtfix/*.h | grep -c 'inline vtfix_status')

tap_check 'the calls are found in the headers' grep -q 'IGNORE vtfix_open(' "$scratch/callers"
# shellcheck disable=SC2086 # a compiler may come with flags
{
    tap_check "each of $calls calls warns in C99" warns "$calls" $CC -x c -std=c99 -pedantic
    tap_check 'and in code for per-thread streams' \
        warns "$calls" $CC -x c -DCUDA_API_PER_THREAD_DEFAULT_STREAM
    tap_check 'and in C++' warns $((calls + 1)) $CXX -x c++
    if [ -n "$CLANGXX" ]; then
        tap_check 'and under clang, in C99' warns "$calls" $CLANGXX -x c -std=c99 -pedantic
        tap_check 'and in C++' warns $((calls + 1)) $CLANGXX -x c++
    else
        tap_skip 'and under clang' 'there is none'
    fi
}
tap_check "C++'s checks and audits warn" verdicts_warn
if [ "$device_programs" = yes ]; then
    warning='warning #1650'
    tap_check 'each call and overload warns under nvcc' warns $((calls + overloads)) with_nvcc
else
    tap_skip 'nvcc warns' 'this build has no device programs'
fi
tap_done
