#!/bin/sh
# What cannot work is a compile error that says why. One run of the compiler finds them all.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

compile() {
    $CXX -std=c++17 -Wall -Wextra -Wpedantic -Werror -I"$top_srcdir/include" -fsyntax-only "$@" \
        "$top_srcdir/t/cxx/refused.cpp"
}

# said COUNT TEXT: so many errors hold TEXT.
said() {
    grep 'error' "$scratch/errors"
    [ "$(grep 'error' "$scratch/errors" | grep -c "vtfix: .*$2")" = "$1" ]
}

count_is_explained() {
    printf '%s\n' '#include <vtfix/members.hpp>' 'struct s { int *p, w, h; };' \
        "VTFIX_MEMBERS(s, array(p, $1));" |
        $CXX -std=c++17 -I"$top_srcdir/include" -fsyntax-only -x c++ - 2>&1 |
        grep -m 1 ' error: ' | grep 'computed(p, self'
}

case $($CXX --version) in
*clang*) compile -ferror-limit=0 ;;
*) compile ;;
esac 2>"$scratch/errors"

tap_check 'a std::map' said 1 'only vector, string and array cross'
tap_check 'a std::vector of bool' said 1 'use std::vector<char>'
tap_check 'a container that is taken for a pointer' said 2 '; for a .*, write just its name'
tap_check 'a std::function' said 1 'this standard type cannot cross.*recipes'
tap_check 'plain(this) for a class with a vptr' said 1 'plain(name) for each member'
tap_check 'vtfix::get of a pointer with no declaration' said 1 'whose declaration names its address'
tap_check 'a pointer to numbers or text, with no length, in a pair or not' said 3 'array(name, count)'
tap_check 'a length that is no integer' said 1 'the length of an array is an integer'
tap_check 'an owner that is borrowed' said 1 'only a raw pointer or a span'
tap_check 'a pointer to a method' said 1 'make it a virtual method'
tap_check 'a declared base that is held twice' said 1 'make that base virtual'
tap_check 'a final class that cannot be copied' said 1 'neither moved nor copied'
tap_check 'or not safely' said 3 'remove .final.. Or hold .* default its move constructor'
tap_check 'a vector of bool' said 1 'use vtfix::vector<char>'
tap_check 'const objects that would be written' said 1 'cannot be const'
tap_check 'a download into objects of another class' said 1 'must be to the same class'
tap_check 'room for an abstract class' said 1 'too small for its objects'
tap_check 'a pointer as an example' said 1 'not a pointer to it'
tap_check 'a static member' said 1 'leave it out'
tap_check 'rows that are no pointers' said 1 'a pointer to pointers'
tap_check 'a type for a pointer that has one' said 1 'takes a void \*'
tap_check 'a tag that is no integer' said 1 'an integer or an enum'
tap_check 'a declaration in a namespace' said 1 'move it to global scope'
tap_check 'a private destructor' said 1 'write .protected:.'
tap_check 'a private reference' said 1 'add the line VTFIX_FRIEND'
tap_check "a template's instance as a private base" said 1 'for each instance instead'
tap_check 'a final destructor' grep -q 'vtfix: remove .final. from the destructor' "$scratch/errors"
tap_check "that is the one error in the compiler's own words" \
    test "$(grep ' error: ' "$scratch/errors" | grep -vc 'vtfix: ')" = 1
tap_check 'an expression as a count' count_is_explained 'w * h'
tap_check 'a number as a second count' count_is_explained 'w, 3'
tap_check 'each compiles once it is mended as its message says' compile -DMENDED
tap_done
