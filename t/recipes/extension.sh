#!/bin/sh
# Builds the Python extension as docs/recipes.md does, and runs it. PYTHON names the interpreter.
# shellcheck disable=SC2086 # flags are lists of words
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

python=${PYTHON:-python3}
libdir=$top_builddir/lib/.libs
cd "$scratch" || exit

has() {
    "$python" -c "import $1" 2>/dev/null
}

# nvcc takes much longer, and only PyTorch or CuPy would run its kernel.
build() {
    if [ "$device_programs" = yes ] && { has cupy || has torch; }; then
        set -- $NVCC -ccbin "$CXX_PROGRAM" -arch="$CUDA_ARCH" -Xcompiler -fPIC -L"$cuda_libdir"
    else
        set -- $CXX -fPIC -x c++
    fi
    "$top_builddir/tools/cc/vtfix-cc" "$@" -std=c++17 -shared -o extension.so \
        "$top_srcdir/t/recipes/extension.cu" -I"$top_srcdir/include" \
        -I"$top_srcdir/include/vtfix/prelude" -L"$libdir" -Xlinker -rpath="$libdir" -lvtfix
}

# beside PACKAGE GPU_COUNT, which is a Python expression.
beside() {
    if ! has "$1"; then
        tap_skip "beside $1" "$python cannot import it"
    elif [ "$device_programs" = no ] || ! has "$1; assert $2"; then
        tap_no_gpu "beside $1" 'it finds no GPU, or this build has no device programs'
    else
        tap_check "beside $1: its memory, context and streams" \
            "$python" "$top_srcdir/t/recipes/extension.py" "$1"
    fi
}

if [ "$have_libdw" = no ]; then
    tap_skip 'a Python extension' 'built without libdw'
elif ! has ctypes; then
    tap_skip 'a Python extension' "no $python with ctypes"
elif tap_check 'the extension builds' build; then
    tap_check 'on the cpu back end' "$python" "$top_srcdir/t/recipes/extension.py" array
    beside torch 'torch.cuda.device_count()'
    beside cupy 'cupy.cuda.runtime.getDeviceCount()'
fi
tap_done
