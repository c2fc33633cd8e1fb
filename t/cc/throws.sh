# shellcheck shell=sh disable=SC2086,SC2154 # variables come from t/env.sh, and are lists of words
# The tests of throws.cu, which device.sh and clang.sh share.

build_throws() {
    vtfix_cc "$@" -O1 -c "$top_srcdir/t/cc/throws.cu" -o throws.o &&
        $CXX throws.o -L"$cuda_libdir" -lcudart_static -lrt -ldl -pthread -o throws
}

# would_throw CASE EXCEPTION
would_throw() {
    ! ./throws "$1" >printed 2>&1 && grep "vtfix: the host would throw $2" printed
}

# check_throws COMPILER...
check_throws() {
    tap_check 'at, value, get and substr build' build_throws "$@"
    ./throws 0
    if [ $? = 77 ]; then
        tap_no_gpu 'where the host would throw' 'no GPU'
        return
    fi
    tap_check 'and pass where the host would not throw' ./throws 0
    tap_check 'at fails an assertion' would_throw 1 out_of_range
    tap_check 'so does value' would_throw 2 bad_optional_access
    tap_check 'and get' would_throw 3 bad_variant_access
    tap_check 'and substr' would_throw 4 out_of_range
}
