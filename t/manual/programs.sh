#!/bin/sh
# Builds each whole program of the manual with the command that follows it, and runs it on a GPU.
# Such a sample names its file in its first line; an sh fence and an output fence come next.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

libdir=$top_builddir/lib/.libs
export LD_LIBRARY_PATH="$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PATH="$top_builddir/tools/cc:$PATH"
cd "$scratch" || exit

# Writes NAME.cu, NAME.sh and NAME.output for each.
awk '
    /^```/ { fenced = !fenced; kind = substr($0, 4); file = ""; next }
    fenced && /^\/[*\/] [a-z]+\.cu/ { file = $2; name = $2; sub(/\.cu/, "", name) }
    fenced && name && (kind == "sh" || kind == "output") { file = name "." kind }
    !fenced && /./ { name = "" }
    file { print >file }
' "$top_srcdir/README.md" "$top_srcdir/docs/tutorial.md"

# The command, for this build's compilers and the library that is not installed yet.
builds() {
    # shellcheck disable=SC2016,SC2034 # for the eval
    command=$(sed -e 's| && \./.*||' -e 's|-arch=native|-arch="$CUDA_ARCH"|' \
        -e 's| nvcc | "$NVCC" -ccbin "$CXX_PROGRAM" -Werror=all-warnings -Wno-deprecated-gpu-targets |' \
        -e 's|$(pkg-config --cflags --libs vtfix)|"$@"|' "$1.sh")
    set -- -I"$top_srcdir/include" -I"$top_srcdir/include/vtfix/prelude" -L"$libdir" -lvtfix \
        ${cuda_libdir:+"-L$cuda_libdir"}
    eval "$command"
}

tap_check 'the README and the tutorial have three programs' test "$(echo ./*.output | wc -w)" = 3
for source in *.cu; do
    name=${source%.cu}
    if [ "$device_programs$have_libdw" != yesyes ]; then
        tap_skip "$source" 'it needs nvcc and vtfix-cc'
        continue
    fi
    tap_check "$source builds" builds "$name" || continue
    "./$name" >printed 2>said
    if reason=$(grep 'without a GPU' said); then
        tap_no_gpu "$source prints what the manual says" "$reason"
    else
        cat said >>printed
        tap_check "$source prints what the manual says" diff "$name.output" printed
    fi
done
tap_done
