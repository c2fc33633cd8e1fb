#!/bin/sh
# What vtfix-scan says of C++ classes, and what compilers make of its header.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

finds_doubts() {
    for_scan doubts.o "$@" -std=c++17 "$sources/doubts.cpp" &&
        reports_as_marked "$sources/doubts.cpp" doubts.o &&
        grep 'note: reached through Mesh::deep' said && grep 'reached through Mesh::boxed' said &&
        ! grep -E 'vendor.hpp|::storage|plain\((bins|by_id|notify)\)' said
}

compile_names() {
    "$@" -std=c++17 -Wall -Wextra -I"$top_srcdir/include" -include names.h names.cpp
}

finds_names() {
    cp "$sources/names.cpp" . &&
        for_scan names.o "$@" -std=c++17 -ffile-prefix-map="$PWD"=/elsewhere names.cpp &&
        scan -o names.h names.o 2>said && [ ! -s said ] &&
        compile_names "$@" -Werror -o names -L"$top_builddir/lib/.libs" -Wl,--no-as-needed -lvtfix \
            -pthread -ldl &&
        LD_LIBRARY_PATH=$top_builddir/lib/.libs ./names
}

notices_changes() {
    ! compile_names $CXX -fsyntax-only -DCHANGED 2>said || return
    cat said
    for member in Retyped::handle Refilled::points Undeclared::points; do
        grep -q "is_settled.*&$member" said || return
    done
    grep -q 'second_vtfix_entry<Squeezed' said && grep -q 'second_vtfix_entry<Rebased' said &&
        grep -q "type or declaration has changed since it was scanned" said &&
        grep -q 'this class is not as it was scanned' said &&
        grep -qF 'VTFIX_CLASSES(names, ...) is not as it' said &&
        grep -qF 'VTFIX_CLASSES(third, ...) was not scanned' said
}

# The new pointer fits in padding, so nothing that the compiler can ask of the class has changed.
refuses_stale_header() {
    cat >padded.cpp <<'END'
#include <vtfix/classes.hpp>
struct Padded { virtual ~Padded(); /* new */ alignas(16) float numbers[4]; };
VTFIX_CLASSES(padded, Padded);
END
    touch -d '2 hours ago' padded.cpp
    for_scan padded.o "$@" -std=c++17 padded.cpp && scan -o padded.h padded.o || return
    sed -i 's|/\* new \*/|Padded *next;|' padded.cpp && touch -d '1 hour ago' padded.h padded.o &&
        ! "$@" -std=c++17 -I"$top_srcdir/include" -w -include padded.h -c padded.cpp -o new.o 2>said &&
        grep -E 'run.vtfix.scan.again' said && fails_with 'padded.cpp is newer' -o padded.h padded.o
}

# A chain, with the marks' headers alone: the test is of the scan, and not of the compiler.
scans_many() {
    {
        echo '#include <vtfix/classes.hpp>'
        echo 'struct Base { virtual int value(); }; struct Part0 { Base &next; };'
        seq 1000 | awk '{ printf "struct Part%d { Part%d &inner; };\n", $1, $1 - 1 }'
        seq 1000 | awk '{ printf "struct Class%d : Base { Part%d part; };\n", $1, $1 }'
        echo "VTFIX_SCAN_AND_DEFINE_(many, Base, $(seq -s, -f 'Class%g' 1000));"
    } >many.cpp
    for_scan many.o $CXX -std=c++17 many.cpp && scan -o many.h many.o &&
        [ "$(grep -c 'template struct' many.h)" = 2002 ]
}

needs_full_classes() {
    cat >brief.cpp <<'END'
#include <vtfix/classes.hpp>
struct Base { virtual ~Base(); Base *next; };
struct Derived : Base {};
VTFIX_SCAN_AND_DEFINE_(brief, Derived);
END
    $CXX -std=c++17 -I"$top_srcdir/include" -DVTFIX_SCANNING -g -c brief.cpp &&
        fails_with '-femit-class-debug-always (g++, nvcc) or -fstandalone-debug (clang)' brief.o
}

tap_check 'each doubt is reported: c++, DWARF 4' finds_doubts $CXX -gdwarf-4
if [ -n "$CLANGXX" ]; then
    tap_check 'each doubt is reported: clang, DWARF 5' finds_doubts $CLANGXX -gdwarf-5
    tap_check 'classes that are hard to name: clang, DWARF 4' finds_names $CLANGXX -gdwarf-4
    tap_check 'a stale header is an error: clang' refuses_stale_header $CLANGXX
else
    tap_skip clang 'no clang'
fi
tap_check 'classes that are hard to name: c++, DWARF 5' finds_names $CXX -gdwarf-5
tap_check 'a header that was made with other flags is noticed' notices_changes
tap_check 'a stale header is an error: c++' refuses_stale_header $CXX
tap_check 'two thousand classes' scans_many
tap_check 'a class that is only named' needs_full_classes
tap_done
