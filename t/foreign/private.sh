#!/bin/sh
# What is said of a template's private members where they cannot serve.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

cat >private.cpp <<'END'
#include <vtfix.hpp>
template <class T> class pointer {
    long *count = nullptr;
    T *address = nullptr;
public:
    T *operator->() const { return address; }
};
struct point { float x; };
struct holder { pointer<point> held; };
VTFIX_TEMPLATE_MEMBERS((class T), (pointer<T>), host_only(count), address MORE);
VTFIX_MEMBERS(holder, held);
VTFIX_CLASSES(module, holder);
int main() { vtfix::registry(module, VTFIX_BACKEND_CPU); }
END

# is_refused TEXT COMPILER...: by the compiler, or when the registry opens.
is_refused() {
    text=$1
    shift
    { ! { "$@" -std=c++17 -I"$top_srcdir/include" private.cpp $link_flags -o private && ./private; }; } \
        >said 2>&1 && cat said && grep -qF "$text" said
}

tap_check 'without the scan' is_refused 'names a member that is private' $CXX -DMORE=
tap_check 'a smart pointer whose address does not come first' \
    is_refused 'declare each instance by itself' vtfix_cc $CXX -DMORE=
tap_check 'a misspelt name' is_refused 'a data member that this class lacks' vtfix_cc $CXX -DMORE=,size
tap_done
