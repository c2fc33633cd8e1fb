#!/bin/sh
# vtfix hides none of nvcc's warnings about the user's code, and its own can be quieted.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

if [ "$device_programs" = no ]; then
    tap_skip "nvcc's warnings" 'this build has no device programs'
    tap_done
fi

source=$top_srcdir/t/cxx/warnings.cu

compile() {
    $NVCC -ccbin "$CXX_PROGRAM" -std=c++17 -arch="$CUDA_ARCH" -Wno-deprecated-gpu-targets \
        -I"$top_srcdir/include" -ptx -o "$scratch/ptx" "$@" "$source" >"$scratch/said" 2>&1
    status=$?
    cat "$scratch/said"
    return $status
}

warns_where_marked() {
    compile || return
    grep -n '// warning$' "$source" | sed 's/:.*//; s/.*/warnings.cu(&)/' >"$scratch/marked"
    sed -n 's|.*/\([^/]*([0-9]*)\): warning.*|\1|p' "$scratch/said" | sort -u |
        diff "$scratch/marked" -
}

host_copy_is_an_error() {
    ! compile -DFINAL_WITH_HOST_COPY && grep -q 'error.*final_with_host_copy' "$scratch/said"
}

# The flag is the manual's.
host_calls_are_errors() {
    flag=$(grep -o -m 1 -e '--diag-error=[0-9,]*' "$top_srcdir/docs/members.md") || return
    ! compile "$flag" -DCONSTEXPR_CALL && ! grep -q 'warning #' "$scratch/said" &&
        [ "$(grep -c 'warnings.cu([0-9]*): error' "$scratch/said")" = 1 ]
}

tap_check "nvcc warns of the user's host calls, and of nothing else" warns_where_marked
tap_check "the manual's build line makes such calls errors" host_calls_are_errors
tap_check 'a final class whose copy calls the host does not compile' host_copy_is_an_error
tap_done
