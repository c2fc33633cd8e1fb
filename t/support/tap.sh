# shellcheck shell=sh
# The Test Anything Protocol for shell tests, which start with:
#     . t/env.sh
#     . "$top_srcdir/t/support/tap.sh"

tap_count=0
tap_failures=0

# A directory that goes when the test ends.
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT

# tap_check NAME COMMAND...: one test. The command's output is left in $scratch/output, and is
# shown if it fails.
tap_check() {
    tap_name=$1
    shift
    tap_count=$((tap_count + 1))
    if ("$@") >"$scratch/output" 2>&1; then
        echo "ok $tap_count - $tap_name"
    else
        echo "not ok $tap_count - $tap_name"
        sed 's/^/# /' "$scratch/output"
        tap_failures=$((tap_failures + 1))
        return 1
    fi
}

# tap_skip NAME REASON
tap_skip() {
    tap_count=$((tap_count + 1))
    echo "ok $tap_count - $1 # SKIP $2"
}

# tap_no_gpu NAME REASON: a skip, or a failure under VTFIX_REQUIRE_GPU=1.
tap_no_gpu() {
    if [ "${VTFIX_REQUIRE_GPU-}" = 1 ]; then
        tap_check "$1: VTFIX_REQUIRE_GPU is set, but: $2" false
    else
        tap_skip "$1" "$2"
    fi
}

# Prints the plan, and ends the test.
tap_done() {
    echo "1..$tap_count"
    exit $((tap_failures > 0))
}
