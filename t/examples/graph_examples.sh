#!/bin/sh
# examples/expr, from its command line, examples/stack and examples/flock.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

expr=examples/expr/expr

# gives STATUS PATTERN COMMAND...: the command exits so, and prints a line that matches.
gives() {
    expected=$1 pattern=$2
    shift 2
    "$@" >"$scratch/printed" 2>&1
    status=$?
    cat "$scratch/printed"
    [ $status = "$expected" ] && grep -q -e "$pattern" "$scratch/printed"
}

# Looks at the output of the test before.
ran_on_gpu() {
    if grep -q '^back end: cuda' "$scratch/printed"; then
        tap_check "$1 ran on the GPU" true
    else
        tap_no_gpu "$1 on a GPU" 'it did not run on cuda'
    fi
}

caret_marks_the_position() {
    gives 2 position $expr --backend cpu 'π × (x + * 2)' || return
    printf '%s\n' 'expr: position 10: expected a number, a name or "(", not "*"' \
        '  π × (x + * 2)' '           ^' | diff - "$scratch/printed"
}

long_formula_is_cut_short() {
    formula=$(awk 'BEGIN { for (i = 0; i < 5000; i++) printf "x+"; print "y" }')
    gives 0 '^and 4962 more nodes' $expr --backend cpu --grid 4 "$formula" &&
        gives 2 '^expr: position 10003' $expr "$formula ?" &&
        [ "$(wc -c <"$scratch/printed")" -lt 300 ]
}

tap_check "expr's defaults agree with the host" gives 0 'agrees at all 2250000 points' $expr
ran_on_gpu expr
tap_check 'it says when it runs on cpu' gives 0 '^back end: cpu' $expr --backend=cpu --grid 2 x
tap_check 'it prints the statistics of each node' \
    gives 0 '^ *16  *8  *0.5  *0.866025  *sqrt(x)$' $expr --backend cpu --grid 4 '1 + sqrt(x)'
tap_check 'it takes several formulas, and one may start with a minus sign' \
    gives 0 '-0.25  -x^2$' $expr --backend cpu y '-x^2' --grid 2
tap_check 'a syntax error gives its position' caret_marks_the_position
tap_check 'a long formula is cut short in print' long_formula_is_cut_short
tap_check 'an unquoted formula gets a hint' gives 2 'quote' $expr x + y
tap_check 'a grid past the limit is refused' gives 2 'from 1 to 8192' $expr --grid 99999999999 x
tap_check 'so is an option with no value' gives 2 'any, cuda or cpu' $expr x --backend
tap_check 'and an unknown one' gives 2 'unknown option --fast' $expr --fast
tap_check 'the help states the nesting limit' gives 0 'at most 32 deep' $expr --help
tap_check 'asked for cuda with no GPU, it names the cause' \
    gives 1 'driver\|GPU\|CUDA' env CUDA_VISIBLE_DEVICES=-1 $expr --backend cuda x

tap_check 'stack walks 1,000 deep' \
    gives 0 '1000 deep sums to 500500 on the device and 500500 on' examples/stack/stack
sed 's/^/# /' "$scratch/printed"
ran_on_gpu stack

tap_check 'flock is under 300 lines' test "$(wc -l <"$top_srcdir/examples/flock/flock.cu")" -lt 300
tap_check "flock ends as the host's does, after thousands of births and deaths" \
    gives 0 '[0-9]\{4\} births and deaths, \([1-9][0-9]*\) of \1 agents match' examples/flock/flock
ran_on_gpu flock
tap_done
