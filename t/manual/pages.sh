#!/bin/sh
# Checks the manual's text: its samples, its links, and its list of public names.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"
cd "$top_srcdir" || exit

# A sample that is no whole program stands in a file that a test compiles, apart from its spaces.
# The tests' MUST is the manual's check.
samples_are_tested() {
    cat t/manual/*.cu t/recipes/*.c t/recipes/*.cu t/recipes/*.py examples/stuck/*.cu |
        sed -E '/clang-format o/d; s/(DRIVER_)?MUST\(/check(/' | tr -d ' \n' >"$scratch/tested"
    awk '
        NR == FNR { tested = $0; next }
        /^```(c|cpp|python)$/ { start = FILENAME ":" FNR; text = ""; next }
        start && /^```/ {
            if (text !~ /^\/[*\/][a-z]+\.cu/ && !index(tested, text)) {
                print start ": this sample is in no test"
                failed = 1
            }
            samples++
            start = ""
        }
        start { gsub(/ /, ""); text = text $0 }
        END { exit failed || !samples }
    ' "$scratch/tested" README.md docs/*.md
}

anchors_of() {
    sed -n 's/^#\{1,\} //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

links_lead_somewhere() {
    for page in README.md docs/*.md; do
        grep -o '\]([^): ]*)' "$page" | tr -d '])(' | while IFS='#' read -r file anchor; do
            target=$(dirname "$page")/${file:-${page##*/}}
            [ -e "$target" ] && { [ -z "$anchor" ] || anchors_of "$target" | grep -Fqx "$anchor"; } ||
                echo "$page: $file#$anchor"
        done
    done | { ! grep .; }
}

names_in() {
    cat "$@" | grep -Eow '(vtfix|VTFIX)_[A-Za-z0-9_]*[A-Za-z0-9]' | grep -v '_H$\|__' | sort -u
}

reference_has_every_name() {
    names_in include/vtfix/*.h >"$scratch/declared"
    names_in docs/c.md docs/mirrors.md docs/arenas.md docs/images.md | diff "$scratch/declared" -
}

tap_check 'each sample is in a test' samples_are_tested
tap_check 'each link leads to a page and a heading' links_lead_somewhere
tap_check 'the reference has every public name of C, and no other' reference_has_every_name
tap_done
