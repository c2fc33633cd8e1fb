#!/bin/sh
# vtfix-scan's command line, and files that it cannot use.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

compile() {
    $CC -I"$top_srcdir/include" -DMENDED -c "$sources/structs.c" "$@"
}
compile -DVTFIX_SCANNING -g -o good.o || exit

# refuses TEXT FLAG...
refuses() {
    text=$1
    shift
    compile "$@" -o input.o && fails_with "$text" input.o
}

is_misuse() {
    scan "$@" 2>said
    [ $? = 2 ] && grep '^usage:' said
}

prints() {
    scan "$1" | grep -F -- "$2"
}

passes_over_others() {
    : >empty.c
    echo 'void nothing(void) {}' >untyped.c
    $CC -g -c empty.c untyped.c && scan empty.o good.o untyped.o
}

keeps_its_input() {
    cp good.o copy.o && fails_with 'written over it' -o copy.o copy.o && cmp good.o copy.o
}

keeps_old_header() {
    echo old >kept.h && fails_with missing.o -o kept.h good.o missing.o && grep -x old kept.h
}

writes_through_link() {
    : >target.h && ln -s target.h link.h && scan -o link.h good.o && [ -L link.h ] && [ -s target.h ]
}

# Through a link of its own, so that no fault can harm the device.
finds_disk_full() {
    ln -s /dev/full full.h && fails_with 'No space left' -o full.h good.o
}

is_cut() {
    head -c 3000 good.o >cut.o && fails_with 'cut.o: it is damaged (it is cut short)' cut.o
}

# Some damage leaves sound information, so only part of it can be reported. None may crash.
survives_damage() {
    reported=0
    for section in .debug_info .debug_abbrev .debug_line .rela.debug_info; do
        place=$(readelf -SW good.o | sed 's/.*\] //' |
            awk -v name=$section '$1 == name { print "start=$((0x" $4 ")) size=$((0x" $5 "))" }')
        start=0 size=0
        eval "$place"
        for step in 0 1 2 3 4 5 6 7 8 9 10 11; do
            cp good.o damaged.o
            printf '\377\001\377\177\000\000\377\377' |
                dd of=damaged.o bs=1 seek=$((start + size * step / 12)) conv=notrunc 2>/dev/null
            scan damaged.o 2>said
            status=$?
            cat said
            [ $status -le 1 ] && ! grep -q 'Sanitizer\|runtime error' said || return
            ! grep -q 'damaged.o: it is damaged (.*); compile it again, with -g' said ||
                reported=$((reported + 1))
        done
    done
    [ $reported -ge 12 ]
}

tap_check '--help' prints --help '-DVTFIX_SCANNING'
tap_check '--version' prints --version "vtfix-scan $VERSION"
tap_check 'no file' is_misuse -o out.h
tap_check 'an unknown option' is_misuse --frobnicate good.o

tap_check 'no debug information' refuses 'no debug information; compile it with -g' -DVTFIX_SCANNING
tap_check 'no types in it' refuses 'with -g, and not -g1' -DVTFIX_SCANNING -g1
tap_check 'not compiled for the scan' refuses 'with -DVTFIX_SCANNING' -g
tap_check 'split off' refuses -gno-split-dwarf -DVTFIX_SCANNING -g -gsplit-dwarf
tap_check 'link-time optimization' refuses -fno-lto -DVTFIX_SCANNING -g -flto
tap_check 'files with nothing to find are passed over' passes_over_others

tap_check 'a missing file' fails_with 'missing.o: No such file' missing.o
tap_check 'a directory' fails_with 'Is a directory' .
tap_check 'source text' fails_with 'no 64-bit ELF object file' "$sources/structs.c"
tap_check 'a file that is cut short' is_cut
tap_check 'damaged debug information' survives_damage

tap_check 'an output that cannot be opened' fails_with 'none/out.h: No such' -o none/out.h good.o
tap_check 'a full disk' finds_disk_full
tap_check 'a link is written through' writes_through_link
tap_check 'an input is not written over' keeps_its_input
tap_check 'a failure leaves the old header' keeps_old_header
tap_done
