#!/bin/sh
# Runs the cuda cases of the tests against the test driver, which needs no GPU.
# usage: t/simulated.sh [PROGRAM...]

[ $# -gt 0 ] || set -- \
    cxx/classes cxx/frames cxx/mirrors cxx/no_rtti \
    device/drivers device/ranges \
    diagnose/audit diagnose/graphviz \
    graph/aliasing graph/callbacks graph/errors graph/slots graph/views \
    image/images \
    arena/frames arena/sync mirror/costs mirror/frames mirror/reused_memory mirror/route mirror/sync \
    arena/arena mirror/update_and_download mirror/layout mirror/ownership mirror/random mirror/record \
    registry/addresses registry/lifetimes registry/neighbours registry/registry \
    robustness/budgets robustness/faults robustness/threads \
    run/faulty run/memories run/large run/refusals run/streams run/verbs \
    type/declarations type/layouts
export LD_LIBRARY_PATH="$PWD/t/driver/.libs" VTFIX_TEST_DRIVER=1 VTFIX_REQUIRE_GPU=1
logs=$(mktemp -d) || exit
trap 'rm -rf "$logs"' EXIT

for program; do
    mkdir -p "$logs/${program%/*}"
    {
        # Its largest graph shows nothing here that it does not on cpu.
        [ "$program" != mirror/layout ] || export VTFIX_TEST_LIGHT=1
        "t/$program" >"$logs/$program" 2>&1
        echo $? >"$logs/$program.status"
    } &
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
