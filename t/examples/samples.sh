#!/bin/sh
# Compiles each code sample of README.md and docs/tutorial.md, and runs those that are programs.
#
# How to write a sample:
# - Fence it as ```c or ```cpp, at the start of a line. It is one source file, and must compile
#   without a warning. Other fences are ignored, but for ```output.
# - If its first line is a comment that starts with a file name, as in /* shapes.h: ... */, later
#   samples of the page can include it. Programs are linked with the page's earlier samples.
# - To show only part of a file, put the rest on <!-- sample: CODE --> lines, just before the
#   opening fence and just after the closing one.
# - A sample with a kernel or a launch goes to nvcc, where there is one. If it hides them behind
#   __CUDACC__, it goes to cc or c++ too.
# - A sample that defines main is linked. If it names VTFIX_BACKEND_ANY or VTFIX_BACKEND_CPU it is
#   also run, and must succeed and print what the next ```output fence holds, if there is one.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

libdir=$top_builddir/lib/.libs
flags="-I$top_srcdir/include $CPPFLAGS"
export LD_LIBRARY_PATH="$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# Writes a page's samples into the current directory, and prints "line language file" for each.
extract() {
    awk '
        function hidden() { return substr($0, 14, length($0) - 17) }
        fenced && /^```/ { fenced = 0; after = source; next }
        fenced && source && !file {
            named = $1 ~ /^\/[*\/]$/ && $2 ~ /^[a-z_]+\.(h|hpp|c|cu|cpp):?$/
            file = named ? $2 : "line" NR "." language
            sub(/:$/, "", file)
            print NR, language == "c" ? "c" : "c++", file
            printf "%s", before >file
            before = ""
            last = file
        }
        fenced { if (file) print >file; next }
        /^```/ {
            language = substr($0, 4)
            sub(/^(c\+\+|cuda)$/, "cpp", language)
            fenced = 1
            source = language == "c" || language == "cpp"
            file = language == "output" ? last ".output" : ""
            next
        }
        /^<!-- sample: .* -->$/ { if (after) print hidden() >file; else before = before hidden() "\n"; next }
        { after = 0; before = "" }
    ' "$1"
}

# compile_for_host LANGUAGE FILE
compile_for_host() {
    $compiler -x "$1" -O0 -Wall -Wextra -Werror $flags -c "$2" -o "$2.host.o"
}

compile_for_gpu() {
    "$NVCC" -ccbin "$CXX_PROGRAM" -x cu -std=c++17 -arch="$CUDA_ARCH" -Wno-deprecated-gpu-targets \
        -Werror=all-warnings $flags -c "$1" -o "$1.gpu.o"
}

# link_and_run FILE OBJECT SIDE LINKER...
link_and_run() {
    file=$1 object=$2 side=$3
    shift 3
    "$@" "$object" "$side.a" -L"$libdir" -lvtfix -lpthread -ldl -lm -o program || return
    grep -Eq 'VTFIX_BACKEND_(ANY|CPU)' "$file" || return 0
    ./program >printed && { [ ! -f "$file.output" ] || diff "$file.output" printed; }
}

# check_sample LANGUAGE FILE. Each side has an archive of the page's samples so far.
check_sample() {
    host=$2.host.o gpu=$2.host.o compiler="$CC -std=c11 $CFLAGS"
    [ "$1" = c ] || compiler="$CXX -std=c++17 $CXXFLAGS"
    if grep -Eq '__global__|<<<' "$2"; then
        grep -q __CUDACC__ "$2" || host=
        gpu=$2.gpu.o
        [ "$device_programs" = no ] || compile_for_gpu "$2" || return
    fi
    [ "$device_programs" = yes ] || gpu=
    [ -z "$host" ] || compile_for_host "$1" "$2" || return
    if ! grep -q '^int main' "$2"; then
        [ -n "$host" ] || touch host-lacks-a-sample
        { [ -z "$host" ] || ar rc host.a "$host"; } && { [ -z "$gpu" ] || ar rc gpu.a "$gpu"; }
        return
    fi
    if [ -n "$host" ] && [ ! -f host-lacks-a-sample ]; then
        link_and_run "$2" "$host" host $compiler $LDFLAGS || return
    fi
    [ -z "$gpu" ] || link_and_run "$2" "$gpu" gpu "$NVCC" -ccbin "$CXX_PROGRAM" \
        -arch="$CUDA_ARCH" -Wno-deprecated-gpu-targets --no-device-link ${cuda_libdir:+"-L$cuda_libdir"}
}

check_page() {
    cd "$(mktemp -d "$scratch/XXXXXX")" && ar rc host.a && ar rc gpu.a || exit
    extract "$top_srcdir/$1" >index
    tap_check "$1 has samples" test -s index
    while read -r line language file; do
        if [ "$device_programs" = no ] && grep -Eq '__global__|<<<' "$file" &&
            ! grep -q __CUDACC__ "$file"; then
            tap_skip "$1:$line" 'it needs nvcc'
            grep -q '^int main' "$file" || touch host-lacks-a-sample
        else
            tap_check "$1:$line: $file" check_sample "$language" "$file" </dev/null
        fi
    done <index
}

reference_has_every_name() {
    cat "$top_srcdir"/include/vtfix/*.h | grep -Eow '(vtfix|VTFIX)_[A-Za-z0-9_]*[A-Za-z0-9]' |
        grep -v '_H$\|__' | sort -u >"$scratch/declared"
    for page in $references; do cat "$top_srcdir/docs/$page"; done |
        grep -Eow '(vtfix|VTFIX)_[A-Za-z0-9_]*[A-Za-z0-9]' | sort -u | diff "$scratch/declared" -
}

references='c.md mirrors.md arenas.md images.md'
tap_check "every public name is in $references, and no other" reference_has_every_name
for page in README.md docs/tutorial.md; do
    [ ! -f "$top_srcdir/$page" ] || check_page $page
done
tap_done
