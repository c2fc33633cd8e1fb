#!/bin/sh
# A direct call or a test for a table that could never match is a compile error.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

# compile EXPRESSION [FLAG]
compile() {
    $CXX -std=c++17 -Wall -Wextra -Wpedantic -Werror -I"$top_srcdir/include" -fsyntax-only \
        ${2:+"$2"} -x c++ - <<EOF
#include <vtfix/call.hpp>
struct base { virtual int value() const = 0; };
struct derived : base { int value() const override; };
struct plain { const int *table; int value() const; };
VTFIX_TABLE(int, table, 0);
int use([[maybe_unused]] base *object, [[maybe_unused]] plain *other) { return $1; }
EOF
}

# refused EXPRESSION TEXT
refused() {
    compile "$1" 2>&1 | grep "error.*$2"
}

tap_check 'a subclass' compile 'VTFIX_CALL((derived), object, value())'
tap_check 'an unrelated class' refused 'VTFIX_CALL((plain), object, value())' 'or a subclass of it'
tap_check 'an abstract class' refused 'VTFIX_CALL((base), object, value())' 'name its subclasses'
tap_check 'no virtual method' refused 'VTFIX_CALL((plain), other, value())' 'has virtual methods'
tap_check 'with -G it is the plain call, with no lambda' \
    compile 'sizeof VTFIX_CALL((derived), object, value())' -D__CUDACC_DEBUG__
tap_check 'a dispatch pointer' compile 'VTFIX_IS_TABLE(other->table, table)'
tap_check 'the object in its place' refused 'VTFIX_IS_TABLE(other, table)' 'distinct pointer types'
tap_done
