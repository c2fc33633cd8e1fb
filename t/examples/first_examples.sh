#!/bin/sh
# examples/shapes and examples/minimal.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

# prints TEXT COMMAND...: the command succeeds, and a line of its output starts with TEXT.
prints() {
    text=$1
    shift
    "$@" >"$scratch/printed" && grep -q "^$text" "$scratch/printed"
    status=$?
    cat "$scratch/printed"
    return $status
}

without_gpu() {
    CUDA_VISIBLE_DEVICES=-1 "$@"
}

minimal_gives_the_areas() {
    examples/minimal/minimal >"$scratch/areas" || return
    printf 'a square of side %s has area %s\n' 3 9 4 16 >"$scratch/expected"
    sort "$scratch/areas" | diff "$scratch/expected" -
}

minimal_names_the_cause() {
    without_gpu examples/minimal/minimal 2>"$scratch/error"
    status=$?
    cat "$scratch/error"
    [ $status = 1 ] && grep -Eq '^minimal: .*(driver|GPU|device)' "$scratch/error"
}

tap_check 'minimal is under 60 lines' \
    test "$(wc -l <"$top_srcdir/examples/minimal/minimal.cu")" -lt 60
tap_check 'with no GPU, shapes runs on cpu and says so' \
    prints 'back end: cpu' without_gpu examples/shapes/shapes
if [ "$device_programs" = yes ]; then
    tap_check 'with no GPU, minimal names the cause' minimal_names_the_cause
fi

tap_check "shapes gets the host's results" \
    prints '1000000 of 1000000 areas match' examples/shapes/shapes
if grep -q '^back end: cuda' "$scratch/output"; then
    tap_check 'minimal calls its objects on the GPU' minimal_gives_the_areas
else
    tap_no_gpu 'shapes and minimal on a GPU' 'shapes did not run on cuda'
fi
tap_done
