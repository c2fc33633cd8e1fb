#!/bin/sh
# examples/mpi, with three ranks on this machine.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

if [ "$have_mpi" != yes ] || [ -z "$MPIEXEC" ]; then
    tap_skip 'examples/mpi' 'it needs MPI and its mpiexec'
    tap_done
fi

series=examples/mpi/series
faulty=t/examples/mpi-faulty

# MPICH is to use loopback and shared memory, even in a batch job or with a name that does not
# resolve, and hwloc is to leave X displays alone.
export HYDRA_LAUNCHER=fork HYDRA_RMK=user HYDRA_IFACE=lo UCX_TLS=self,sm HWLOC_COMPONENTS=-gl
unset HYDRA_HOST_FILE
# UCX hooks madvise, which a thread calls after ThreadSanitizer has let go of it.
export UCX_MEM_EVENTS=no

# A rank that waits for a dead one would hang the test.
launch() {
    : >"$scratch/printed"
    timeout 120 "$MPIEXEC" "$@" </dev/null >>"$scratch/printed" 2>&1
    status=$?
    cat "$scratch/printed"
    return $status
}

printed() {
    grep -c -e "$1" "$scratch/printed"
}

# sums RANKS SUM [TERMS]. The sums here were worked out apart from the program.
sums() {
    launch -n "$1" $series ${3+"$3"} && [ "$(printed '^rank [0-9]*: ')" = "$1" ] &&
        printed "^the shares add up to $2, and match"
}

without_gpu() {
    CUDA_VISIBLE_DEVICES=-1 sums "$@" && [ "$(printed '^rank .* on cpu')" = "$1" ]
}

# fails PATTERN ARGUMENT...: the whole job ends by itself, and says why.
fails() {
    pattern=$1
    shift
    ! launch "$@" && [ $status != 124 ] && printed "$pattern" && ! printed 'and match'
}

# Runs a rank whose errors go straight to the file: on a busy machine an abort can overtake them.
# shellcheck disable=SC2016 # for that shell
direct='exec "$@" 2>>"$0"'

# last_rank_has FAULT PATTERN
last_rank_has() {
    fails "$2" -n 2 $faulty 300 : \
        -n 1 sh -c "$direct" "$scratch/printed" env SERIES_FAULT="$1" $faulty 300
}

# The image is of more than one piece.
if tap_check 'three ranks load the image, and their shares add up' sums 3 5002454649981042328; then
    sed 's/^/# /' "$scratch/printed"
    if [ "$(printed '^rank .* on GPU')" = 3 ]; then
        tap_check 'and so they do with no GPU' without_gpu 3 5002454649981042328
    else
        tap_no_gpu 'examples/mpi on a GPU' 'it did not run on cuda'
    fi
fi
tap_check 'there may be more ranks than terms' sums 3 5239020833450668813 2
tap_check 'a rank that gets a damaged image ends the job' \
    last_rank_has image '^series: rank 2: .*damaged'
tap_check 'a lost share fails the check' last_rank_has share 'but differ from'
tap_check 'a bad count is refused' \
    fails 'usage: .*TERMS' -n 1 sh -c "$direct" "$scratch/printed" $series -5
tap_done
