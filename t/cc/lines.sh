#!/bin/sh
# vtfix-cc before the lines that people and build tools write.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

include=-I$top_srcdir/include
cxx="$CXX -std=c++17 $include"
mkdir 'a b'
export TMPDIR="$scratch/a b" CCACHE_DIR="$scratch/cache"

# The scan alone knows the members of these classes.
cat >scene.hpp <<'END'
#include <vtfix.hpp>
struct Mesh { virtual ~Mesh() {} std::vector<float> points{1, 2, 3}; };
struct Scene { Mesh &mesh; std::vector<int> numbers{4}; };
VTFIX_DECLARE_CLASSES(classes);
END
cat >scene.cpp <<'END'
#include "scene.hpp"
#warning of the module
VTFIX_CLASSES(classes, Scene, Mesh);
END
cat >main.cpp <<'END'
#include "scene.hpp"
int main() {
    Mesh mesh;
    const Scene scene = {mesh};
    const vtfix::mirror<Scene> copy(vtfix::registry(classes, VTFIX_BACKEND_CPU), &scene);
    return &copy.get()->mesh == &mesh || copy.get()->mesh.points.data() == mesh.points.data() ||
           copy.get()->numbers.data() == scene.numbers.data();
}
END
cat >label.c <<'END'
#include <vtfix.h>
struct label { int (*measure)(void); char *text; };
void describe(const void *object, vtfix_description *description);
VTFIX_TYPE(label_type, struct label, VTFIX_CALLBACK(describe));
END
echo 'int fine;' >fine.c
echo 'int wrong = ;' >wrong.c
$cxx -c main.cpp || exit

# ends_with STATUS COMMAND...
ends_with() {
    expected=$1
    shift
    "$@" >said 2>&1
    status=$?
    cat said
    [ $status = "$expected" ]
}

prints() {
    vtfix_cc "$1" | grep -F -- "$2"
}

# main.o was compiled without the scan, and comes first.
links_and_runs() {
    MAKEFLAGS='' TMPDIR=$scratch $CXX main.o "$1" $link_flags -o program && ./program
}

builds_in_one_line() {
    printf '"%s" -std=c++17\nscene.cpp\n' "$include" >flags
    ends_with 0 vtfix_cc $CXX @flags main.o -x c fine.c -x none -o whole $link_flags && ./whole &&
        [ "$(grep -c 'warning: #warning of the module\|warning: of the module' said)" = 1 ]
}

lists_a_declared_root() {
    sed 's/^VTFIX_CLASSES.*/VTFIX_MEMBERS(Scene, mesh); VTFIX_CLASSES(classes, Mesh);/' scene.cpp |
        cat - main.cpp | sed '2,${/#include/d}' >root.cpp &&
        vtfix_cc $cxx -w root.cpp -o root $link_flags && ./root
}

# The options would each spoil the scan's own compile.
keeps_dependencies() {
    $cxx -w -M -MP -MT scene.o scene.cpp | tr -s ' \\\n' '\n' >expected
    vtfix_cc $cxx -w -g1 -gsplit-dwarf -flto -MD -MP -MF scene.Tpo -c scene.cpp &&
        tr -s ' \\\n' '\n' <scene.Tpo | diff expected - && links_and_runs scene.o
}

finds_unnamed_dependencies() {
    mkdir out && vtfix_cc $cxx -w -MMD -c scene.cpp -oout/named.o && grep scene.hpp out/named.d &&
        printf 'include out/named.d\nout/named.o:\n\tfalse\n' | MAKEFLAGS='' make -q -f - out/named.o
}

takes_precompiled_header() {
    mkdir precompiled && vtfix_cc $cxx -g -x c++-header scene.hpp -o precompiled/scene.hpp.gch &&
        cp scene.hpp precompiled && sed 1d scene.cpp >precompiled/scene.cpp &&
        vtfix_cc $cxx -g -Werror=invalid-pch -include precompiled/scene.hpp -c precompiled/scene.cpp \
            -o precompiled/scene.o && links_and_runs precompiled/scene.o
}

passes_on_one_error() {
    ends_with 1 vtfix_cc $CC -c wrong.c && [ "$(grep -c 'error: expected' said)" = 1 ] &&
        [ ! -e wrong.o ]
}

explains_final_destructor() {
    printf '%s\n' '#include <vtfix/classes.hpp>' 'struct Sealed { virtual ~Sealed() final; };' \
        'VTFIX_CLASSES(classes, Sealed);' >sealed.cpp
    ends_with 1 vtfix_cc $cxx -c sealed.cpp && [ "$(wc -l <said)" = 1 ] &&
        grep '^sealed.cpp:2:.*remove .final' said
}

passes_on_status() {
    printf '#!/bin/sh\ncase "$*" in *real.o*) exit 42 ;; esac\nexec "$@"\n' >picky && chmod +x picky &&
        ends_with 42 vtfix_cc ./picky $CC -c fine.c -o real.o
}

scans_each_source_alone() {
    cat >describe.c <<'END'
#include <vtfix.h>
struct label { int (*measure)(void); char *text; };
void describe(const void *object, vtfix_description *description) {
    VTFIX_YIELD(description, VTFIX_FUNCTION(struct label, measure));
    VTFIX_YIELD(description, VTFIX_STRING(struct label, text));
}
END
    ends_with 1 vtfix_cc $CC $include -c describe.c label.c && [ ! -e describe.o ] &&
        grep 'only in the file that defines label_type' said &&
        { cat describe.c && tail -n 1 label.c; } >both.c && vtfix_cc $CC $include -c both.c
}

is_terminated() {
    # shellcheck disable=SC2016 # for that script
    printf '#!/bin/sh\nkill -TERM $PPID\nexec sleep 20\n' >killing && chmod +x killing &&
        ends_with 143 vtfix_cc ./killing -c fine.c
}

# is_cached COMMAND...
is_cached() {
    "$@" -w -MD -c scene.cpp -o cached.o && rm cached.o && ccache --zero-stats &&
        "$@" -w -MD -c scene.cpp -o cached.o && ccache --print-stats | grep -E '_cache_hit.1$' &&
        ! grep scan.h cached.d | grep -v detail/scan.h && links_and_runs cached.o
}

builds_with_meson() {
    cat >meson.build <<END
project('user', 'cpp', default_options: ['cpp_std=c++17'])
executable('program', 'scene.cpp', objects: 'main.o', cpp_args: '$include',
           link_args: '$link_flags'.split())
END
    CXX="$top_builddir/tools/cc/vtfix-cc $CXX" meson setup by-meson && ninja -C by-meson &&
        by-meson/program && ninja -C by-meson -n | grep 'no work to do'
}

# with TOOL NAME COMMAND...
with() {
    tool=$1
    shift
    if command -v "$tool" >/dev/null; then tap_check "$@"; else tap_skip "$1" "no $tool"; fi
}

tap_check '--help' prints --help 'vtfix-cc nvcc'
tap_check '--version' prints --version "vtfix-cc $VERSION"
tap_check 'no compiler' ends_with 2 vtfix_cc -c fine.c
tap_check 'a compiler that is not there' ends_with 127 vtfix_cc no-such-compiler -c fine.c
tap_check 'a line that only preprocesses is left alone' ends_with 0 vtfix_cc $CC $include -E label.c
tap_check 'C and C++, a response file and a link in one line; one warning' builds_in_one_line
tap_check 'a root that is declared need not be listed' lists_a_declared_root
tap_check "the dependency file is the compiler's own" keeps_dependencies
tap_check 'also one that the line does not name' finds_unnamed_dependencies
tap_check 'a precompiled vtfix.hpp' takes_precompiled_header
tap_check "a compiler's error comes once" passes_on_one_error
tap_check 'a final destructor draws one error, at its line' explains_final_destructor
tap_check "a compiler's exit status" passes_on_status
tap_check "a callback's slots count in the file of its type" scans_each_source_alone
tap_check 'a signal ends it' is_terminated
with ccache 'before ccache' is_cached vtfix_cc ccache $cxx
with ccache 'after ccache' is_cached ccache "$top_builddir/tools/cc/vtfix-cc" $cxx
with meson 'Meson and Ninja' builds_with_meson
tap_check 'nothing is left behind' rmdir "$TMPDIR"
tap_done
