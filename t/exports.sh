#!/bin/sh
# The shared library exports what the headers declare, and needs libc alone.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"
export LC_ALL=C

library=lib/.libs/libvtfix.so

exports_match_headers() {
    echo '#include <vtfix.h>' | $CC -E -P -I"$top_srcdir/include" -x c - | tr '\n;' ' \n' |
        sed 's/__attribute__((warn_unused_result))//' |
        sed -n 's/.*visibility("default")))[^(]*\(vtfix_[a-z0-9_]*\) *(.*/\1/p' |
        sort >"$scratch/declared"
    nm --dynamic --defined-only $library | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' |
        sort >"$scratch/exported"
    grep -qx vtfix_open "$scratch/declared" && diff "$scratch/declared" "$scratch/exported"
}

exports_are_versioned() {
    readelf --dyn-syms --wide $library |
        awk '$5 ~ /GLOBAL|WEAK/ && $7 != "UND" && $7 != "ABS" { print $8 }' >"$scratch/versions"
    [ -s "$scratch/versions" ] && ! grep -v '^vtfix_[a-z0-9_]*@@VTFIX_[0-9.]*$' "$scratch/versions"
}

# The loader, libpthread and libdl are parts of the C library.
needs_libc_alone() {
    readelf --dynamic $library | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' >"$scratch/needed"
    grep -q '^libc\.so' "$scratch/needed" &&
        ! grep -Ev '^(libc|libdl|libpthread|ld-linux[^.]*|ld64)\.so' "$scratch/needed"
}

headers_are_c99() {
    for header in "$top_srcdir"/include/vtfix.h "$top_srcdir"/include/vtfix/*.h; do
        echo 'extern int unit_is_not_empty;' |
            $CC -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$top_srcdir/include" \
                -include "$header" -x c - || return
    done
}

headers_have_the_version() {
    printf '#include <vtfix.h>\nVTFIX_VERSION_MAJOR VTFIX_VERSION_MINOR VTFIX_VERSION_PATCH\n' |
        $CC -E -P -I"$top_srcdir/include" -x c - | tail -n 1 | tr ' ' . | grep -Fx "$VERSION"
}

tap_check 'the exported symbols are the declared ones' exports_match_headers
tap_check 'each is a versioned vtfix_ symbol' exports_are_versioned
tap_check 'the library needs libc alone' needs_libc_alone
tap_check 'each header compiles by itself as C99, with no CUDA header' headers_are_c99
tap_check "the headers say version $VERSION" headers_have_the_version
tap_done
