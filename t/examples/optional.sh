#!/bin/sh
# What make builds and does not install. .ci/run configures both ways.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

# shellcheck disable=SC2016 # for make
MAKEFLAGS='' make -s -o Makefile --eval 'show: ; @echo $(noinst_PROGRAMS)' show \
    >"$scratch/programs" || exit

if ./config.status --config | grep -q -e --disable-examples -e --enable-examples=no; then
    tap_check 'with --disable-examples, make builds no program that it does not install' \
        test -z "$(cat "$scratch/programs")"
else
    tap_check 'make builds the examples' grep examples/shapes/shapes "$scratch/programs"
fi
tap_done
