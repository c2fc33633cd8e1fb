#!/bin/sh
# Runs the cuda cases of the core's tests against the test driver, which needs no GPU.
# usage: t/simulated.sh [PROGRAM...]

[ $# -gt 0 ] || set -- drivers registry declarations addresses verbs layouts faulty refusals \
    large streams threads lifetimes faults
export LD_LIBRARY_PATH="$PWD/t/driver/.libs" VTFIX_TEST_DRIVER=1 VTFIX_REQUIRE_GPU=1

echo "1..$#"
failures=0
for program; do
    if output=$("t/$program" 2>&1); then
        echo "ok - $program: $(echo "$output" | grep -c '^ok') tests on the test driver"
    else
        echo "not ok - $program on the test driver, with status $?"
        failures=1
    fi
    echo "$output" | sed -n '/^ok /d; /^1\.\./d; s/^\(# \)*/# /p'
done
exit $failures
