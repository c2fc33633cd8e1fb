#!/bin/sh
# What cannot work is a compile error that says why. One run of the compiler finds them all.
. t/env.sh
. "$top_srcdir/t/tap.sh"

compile() {
    $CXX -std=c++17 -Wall -Wextra -Wpedantic -Werror -I"$top_srcdir/include" -fsyntax-only "$@" \
        "$top_srcdir/t/cxx/refused.cpp"
}

# said COUNT TEXT: so many errors hold TEXT.
said() {
    grep 'error' "$scratch/errors"
    [ "$(grep 'error' "$scratch/errors" | grep -c "vtfix: .*$2")" = "$1" ]
}

case $($CXX --version) in
*clang*) compile -ferror-limit=0 ;;
*) compile ;;
esac 2>"$scratch/errors"

tap_check 'std::vector, string and map' said 3 'make it a vtfix::vector'
tap_check 'std::shared_ptr and unique_ptr' said 2 'make it a vtfix::shared_ptr or vtfix::unique_ptr'
tap_check 'a pointer to numbers or text, with no length' said 2 'array(name, count)'
tap_check 'a length that is no integer' said 1 'the length of an array is an integer'
tap_check 'an owner that is borrowed' said 1 'only a raw pointer or a span'
tap_check 'a function pointer' said 1 'make it a virtual method'
tap_check 'a part whose own members are not declared' said 2 'name its members in VTFIX_MEMBERS'
tap_check 'a declared base that is held twice' said 1 'make that base virtual'
tap_check 'a final class that cannot be copied' said 1 'neither moved nor copied'
tap_check 'or not safely' said 2 'default its move constructor'
tap_check 'a vector of bool' said 1 'use vtfix::vector<char>'
tap_check 'const objects that would be written' said 1 'cannot be const'
tap_check 'a download into objects of another class' said 1 'must be to the same class'
tap_check 'room for an abstract class' said 1 'too small for its objects'
tap_check 'a pointer as an example' said 1 'not a pointer to it'
tap_check 'each compiles once it is mended as its message says' compile -DMENDED
tap_done
