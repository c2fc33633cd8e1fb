#!/bin/sh
# Runs the cuda cases of the core's tests against the test driver, which needs no GPU.
# usage: t/simulated.sh [PROGRAM...]

[ $# -gt 0 ] || set -- drivers registry declarations addresses verbs layouts faulty refusals \
    large streams threads lifetimes budgets faults ranges
export LD_LIBRARY_PATH="$PWD/t/driver/.libs" VTFIX_TEST_DRIVER=1 VTFIX_REQUIRE_GPU=1
logs=$(mktemp -d) || exit
trap 'rm -rf "$logs"' EXIT

for program; do
    { "t/$program" >"$logs/$program" 2>&1; echo $? >"$logs/$program.status"; } &
done
wait

echo "1..$#"
failures=0
for program; do
    status=$(cat "$logs/$program.status")
    if [ "$status" = 0 ]; then
        echo "ok - $program: $(grep -c '^ok' "$logs/$program") tests on the test driver"
    else
        echo "not ok - $program on the test driver, with status $status"
        failures=1
    fi
    sed -n '/^ok /d; /^1\.\./d; s/^\(# \)*/# /p' "$logs/$program"
done
exit $failures
