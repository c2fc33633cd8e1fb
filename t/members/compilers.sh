#!/bin/sh
# Classes and members under another standard library, and under flags that change their names.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

here=$top_srcdir/t/members
libraries="-pthread -L$top_builddir/lib/.libs -Wl,-rpath,$top_builddir/lib/.libs -lvtfix -ldl"

# identify COMPILER...: leaves what identity.cpp prints in $scratch/said.
identify() {
    "$@" -std=c++17 -shared -fPIC -fvisibility=hidden "$here/identity-library.cpp" \
        -o "$scratch/libforeign.so" &&
        "$@" -std=c++17 -I"$top_srcdir/include" "$here/identity.cpp" "$scratch/libforeign.so" \
            $libraries -o "$scratch/identity" &&
        "$scratch/identity" | tee "$scratch/said"
}

tells_apart() {
    identify "$@" && [ "$(head -n 1 "$scratch/said")" = 'taken for same_methods' ] &&
        [ "$(grep -c "is another file's" "$scratch/said")" = 2 ]
}

refuses_merged() {
    identify "$@" && grep -q 'base and same_methods share one vtable.*-fno-rtti' "$scratch/said"
}

members_cross() {
    "$@" -std=c++20 -I"$top_builddir" -I"$top_srcdir" -I"$top_srcdir/include" -include config.h \
        -x c++ "$here/members.cu" "$top_srcdir/t/cxx/check.cpp" -x none t/cxx/libcheck.a \
        $libraries -o "$scratch/members" &&
        CUDA_VISIBLE_DEVICES='' VTFIX_REQUIRE_GPU='' "$scratch/members"
}

if $CXX --version | grep -q 'Free Software'; then
    tap_check 'classes are told apart with -fno-pretty-templates' \
        tells_apart $CXX -fno-pretty-templates
    tap_check 'vtables that LTO has merged are refused' refuses_merged $CXX -O2 -fno-rtti -flto
else
    tap_skip "g++'s flags" 'the compiler is not g++'
fi

if [ -n "$CLANGXX" ] && echo '#include <span>' | $CLANGXX -stdlib=libc++ -E -x c++ - >/dev/null 2>&1; then
    tap_check 'classes are told apart with clang and libc++' tells_apart $CLANGXX -stdlib=libc++
    tap_check "libc++'s members cross" members_cross $CLANGXX -stdlib=libc++
else
    tap_skip 'libc++' 'there is no clang++ with libc++'
fi
tap_done
