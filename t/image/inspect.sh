#!/bin/sh
# vtfix-inspect, as a user runs it.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

inspect=tools/inspect/vtfix-inspect
image=$top_srcdir/t/image/world-1.vtfix

reports() {
    $inspect "$image" >"$scratch/report" && grep -q 'version 1, 4440 bytes' "$scratch/report" &&
        grep -Eq '^ +2 +32 +16 +sphere$' "$scratch/report"
}

# fails STATUS WORDS ARGUMENT...
fails() {
    status=$1 words=$2
    shift 2
    $inspect "$@" 2>"$scratch/message"
    [ $? = "$status" ] && grep "$words" "$scratch/message"
}

head -c 4000 "$image" >"$scratch/cut"
mkfifo "$scratch/pipe"
tap_check 'it prints the version, types, counts and bytes' reports
tap_check 'it refuses a file that is cut short' fails 1 'cut: .*cut short' "$scratch/cut"
tap_check 'it does not wait for a pipe' fails 1 'no regular file' "$scratch/pipe"
tap_check 'it needs a file' fails 2 usage
tap_done
