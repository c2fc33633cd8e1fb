#!/bin/sh
# vtfix-scan finds each field of a C struct that lacks a slot, whatever compiled it.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

finds_fields() {
    for_scan bad.o "$@" "$sources/structs.c" && reports_as_marked "$sources/structs.c" bad.o &&
        for_scan good.o "$@" -Wall -Wextra -Werror -DMENDED "$sources/structs.c" &&
        scan -o good.h good.o 2>said && [ ! -s said ] && [ -s good.h ]
}

tap_check 'cc, DWARF 5' finds_fields $CC -gdwarf-5
tap_check 'cc, DWARF 4, optimized' finds_fields $CC -gdwarf-4 -O2
tap_check 'as C++' finds_fields $CXX -x c++
if [ -n "$CLANGXX" ]; then
    tap_check 'clang, DWARF 5' finds_fields $CLANGXX -x c -gdwarf-5
    tap_check 'clang, DWARF 4, optimized' finds_fields $CLANGXX -x c -gdwarf-4 -O2
else
    tap_skip clang 'no clang'
fi
tap_done
