# shellcheck shell=sh disable=SC2034,SC2086,SC2154 # variables come from t/env.sh, and go to tests
# What the tests of vtfix-scan and vtfix-cc share. They run in the scratch directory.
. "$top_srcdir/t/support/tap.sh"

if [ "$have_libdw" != yes ]; then
    tap_skip vtfix-scan 'built without libdw'
    tap_done
fi
sources=$top_srcdir/t/scan
link_flags="-L$top_builddir/lib/.libs -Wl,-rpath,$top_builddir/lib/.libs -lvtfix -pthread -ldl"
cd "$scratch" || exit

vtfix_cc() {
    "$top_builddir/tools/cc/vtfix-cc" "$@"
}

scan() {
    "$top_builddir/tools/scan/vtfix-scan" "$@"
}

# for_scan OBJECT COMPILER ARGUMENT...
for_scan() {
    object=$1
    shift
    case $($1 --version) in
    *clang*) ;;
    *) set -- "$@" -femit-class-debug-always ;;
    esac
    "$@" -I"$top_srcdir/include" -DVTFIX_SCANNING -g -fno-eliminate-unused-debug-types -c \
        -o "$object"
}

# fails_with TEXT ARGUMENT...
fails_with() {
    text=$1
    shift
    scan "$@" 2>said
    status=$?
    cat said
    [ $status = 1 ] && grep -qF -- "$text" said
}

# said_as_marked SOURCE: in `said`, the lines that draw an error or a warning are those with a
# comment `says: TEXT`, and each draws its text.
said_as_marked() {
    source=$1
    grep -n 'says: ' "$source" | sed 's/:.*says: / /; s| \*/$||' >marked
    while read -r line text; do
        grep -F "${source##*/}:$line: " said | grep -qF -- "$text" ||
            { echo "missing at line $line: $text" && return 1; }
    done <marked
    cut -d' ' -f1 marked >expected
    grep -E ': (error|warning): ' said | cut -d: -f2 | sort -n | diff expected -
}

# reports_as_marked SOURCE OBJECT...: the same for a scan, which writes no header.
reports_as_marked() {
    source=$1
    shift
    fails_with error: -o refused.h "$@" && [ ! -e refused.h ] && said_as_marked "$source"
}
