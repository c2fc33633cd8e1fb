#!/bin/sh
# vtfix-scan finds each field of a C struct that lacks a slot, whatever compiled it, and tells
# images which bytes hold values.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

finds_fields() {
    for_scan bad.o "$@" "$sources/structs.c" && reports_as_marked "$sources/structs.c" bad.o &&
        for_scan good.o "$@" -Wall -Wextra -Werror -DMENDED "$sources/structs.c" &&
        scan -o good.h good.o 2>said && [ ! -s said ] && [ -s good.h ]
}

# compiles_with LENGTH COMPILER...
compiles_with() {
    printf '#include <vtfix.h>\nstruct row { float *cells; };\n%s\n' \
        "VTFIX_TYPE(row_type, struct row, VTFIX_DATA(struct row, cells, $1));" >length.c
    shift
    "$@" -w -I"$top_srcdir/include" -fsyntax-only length.c
}

refuses_bare_length() {
    compiles_with 'VTFIX_CONSTANT(1)' "$@" && ! compiles_with 1 "$@"
}

# layouts COMPILER...
layouts() {
    vtfix_cc "$@" -Wall -Wextra -Werror -I"$top_srcdir/include" -o layouts "$sources/layouts.c" $link_flags
}

saves_only_values() {
    layouts "$@" && ./layouts one A && ./layouts other '~' && cmp one other &&
        ./layouts one | grep -x whole
}

agrees() {
    mv one first && saves_only_values "$@" && ./layouts first | grep -x whole
}

loads_with() {
    layouts $CC "$@" && ./layouts one | grep -x whole
}

refuses_fields() {
    layouts $CC "-DFIELDS=$1" && ./layouts one | grep 'ball has changed.*plain member'
}

tap_check 'an image has no padding' saves_only_values $CC -gdwarf-4
tap_check 'it loads whatever the sign of char' loads_with -funsigned-char
tap_check 'but not once two fields have traded places' refuses_fields 'float radius, mass;'
tap_check 'nor with another kind of number' refuses_fields 'int mass; float radius;'
tap_check 'a bare number is no length' refuses_bare_length $CC
tap_check 'nor in C++' refuses_bare_length $CXX -x c++
tap_check 'cc, DWARF 5' finds_fields $CC -gdwarf-5
tap_check 'cc, DWARF 4, optimized' finds_fields $CC -gdwarf-4 -O2
tap_check 'as C++' finds_fields $CXX -x c++
if [ -n "$CLANGXX" ]; then
    tap_check 'clang finds the same fields' agrees $CLANGXX -x c
    tap_check 'clang, DWARF 5' finds_fields $CLANGXX -x c -gdwarf-5
    tap_check 'clang, DWARF 4, optimized' finds_fields $CLANGXX -x c -gdwarf-4 -O2
else
    tap_skip clang 'no clang'
fi
tap_done
