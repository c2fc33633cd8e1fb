#!/bin/sh
# The samples in C, C++ and Python of docs/recipes.md are lines of the tests, less the checking of
# results.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"
cd "$top_srcdir" || exit

samples_are_tested() {
    cat t/recipes/*.c t/recipes/*.cu t/recipes/*.h t/recipes/*.py |
        sed -E 's/^ *//; s/^(DRIVER_)?MUST\((.*)\);$/\2;/' >"$scratch/tested"
    sed -En '/^```(c|cpp|python)$/,/^```$/{ /^```/!s/^ *//p; }' docs/recipes.md >"$scratch/samples"
    [ -s "$scratch/samples" ] && ! grep -Fvx -f "$scratch/tested" "$scratch/samples"
}

tap_check 'each line of a recipe is in a test' samples_are_tested
tap_done
