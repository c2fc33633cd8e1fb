#!/bin/sh
# examples/trace, from its command line.
. t/env.sh
. "$top_srcdir/t/support/tap.sh"

if [ "$have_trace_headers" != yes ]; then
    tap_skip 'examples/trace' 'it needs stb'
    tap_done
fi

trace=$top_builddir/examples/trace/trace
faulty=$top_builddir/t/examples/trace-faulty
cd "$scratch" || exit

# gives STATUS PATTERN COMMAND...: the command exits so, and prints a line that matches.
gives() {
    expected=$1 pattern=$2
    shift 2
    "$@" >printed 2>&1
    status=$?
    cat printed
    [ $status = "$expected" ] && grep -q -e "$pattern" printed
}

small() {
    "$trace" --backend cpu --size 32x24 --samples 2 "$@"
}

# ---- The device against the host ----

# agrees NAME ARGUMENT...: on the best back end there is, at each of 6,144 pixels.
agrees() {
    name=$1
    shift
    tap_check "$name: the device agrees with the host" gives 0 'agrees exactly at all 6144 pixels' \
        "$trace" --size 96x64 --samples 4 --check 9999 -o any.png "$@" || return
    sed 's/^/# /' printed
    if grep -q '^back end: cuda' printed; then
        "$trace" --size 96x64 --samples 4 --check 1 -o cpu.png --backend cpu "$@" >/dev/null 2>&1
        tap_check "$name: the GPU and the cpu back end write the same file" cmp any.png cpu.png
    else
        tap_no_gpu "$name on a GPU" 'it did not run on cuda'
    fi
}

# A rippled sheet of 20,000 triangles, in stripes of each kind of material.
printf '%s\n' 'newmtl 0' 'Kd .8 .2 .2' 'newmtl 1' 'Kd .2 .8 .2' 'Ks .5' 'newmtl 2' 'illum 3' \
    'Ks .9 .9 .5' 'newmtl 3' 'd .5' 'Ni 1.5' 'newmtl 4' 'Ke 2 2 3' >sheet.mtl
LC_ALL=C awk 'BEGIN {
    print "mtllib sheet.mtl"
    for (i = 0; i <= 100; i++) for (j = 0; j <= 100; j++) print "v", i, 9 * sin(i / 9) * cos(j / 7), j
    for (i = 0; i < 100; i++) {
        print "usemtl", int(i / 20)
        for (j = 1; j <= 100; j++) { k = i * 101 + j; print "f", k, k + 1, k + 102, k + 101 }
    }
}' >sheet.obj

reports() {
    small -o report.png >printed 2>&1 || return
    for line in 'back end: cpu' 'build: .* ms' 'upload: .* ms' 'rendering: 100%' 'render: .* ms'; do
        grep "^$line" printed || return
    done
    # The signature, then the header with the width and height.
    od -An -tx1 -N24 report.png | tr -d ' \n' | grep '^89504e47.*494844520000002000000018$'
}

repeats() {
    small -o again.png && cmp report.png again.png
}

catches_one_bit() {
    gives 1 'differs from the host at 1 of 768 pixels' \
        env TRACE_FAULT=bit "$faulty" --backend cpu --size 32x24 -o faulty.png &&
        grep '^pixel (31, 23)' printed && [ ! -e faulty.png ]
}

agrees 'the built-in scene'
agrees 'a model' sheet.obj
tap_check 'it reports its back end, progress and times, and writes a PNG' reports
tap_check 'it renders the same way each time' repeats
tap_check 'paths that are added in several batches agree too' \
    gives 0 'agrees exactly' "$trace" --size 8x8 --samples 40 -o batches.png
tap_check 'the check fails if one bit is wrong' catches_one_bit

# ---- One model, written in many ways ----

points='v 0 0 0\nv 4 0 0\nv 0 4 0\nv 0 0 4\n'
faces='f 1 2 3\nf 1 3 4\n'
red='newmtl red paint\nKd 0.9 0.1 0.1\n'

# draws NAME TEXT: renders the text, with its escapes, as NAME.obj into NAME.png.
draws() {
    printf '%b' "$2" >"$1.obj" && gives 0 '^wrote' small "$1.obj" -o "$1.png"
}

like() {
    draws variant "$2" && cmp "$1.png" variant.png
}

unlike() {
    draws variant "$2" && ! cmp "$1.png" variant.png
}

warns() {
    like clean "$2" && grep "warning: .*$1" printed
}

# Each triangle is half as far from the origin as the last, which draws out a lopsided tree.
lopsided() {
    draws lopsided "$(LC_ALL=C awk 'BEGIN {
        print "v -1 -1 -1\nv -1 -0.9 -1\nv -0.9 -1 -1\nf 1 2 3"
        for (x = 1; x > 1e-8; x /= 2) for (k = 1; k <= 50; k++)
            print "v", x, 0, 0, "\nv 0", x * k / 50, 0, "\nv 0 0", x, "\nf -1 -2 -3"
    }')"
}

# An L, whose notch a fan from the first corner would cover.
concave() {
    ell='v 4 1 0\nv 1 1 0\nv 1 4 0\nv 0 4 0\nv 0 0 0\nv 4 0 0\n'
    draws ell "${ell}f 2 3 4\nf 4 5 2\nf 5 6 2\nf 6 1 2\n" && like ell "${ell}f 1 2 3 4 5 6\n" &&
        like ell "${ell}f 6 5 4 3 2 1\n"
}

has_spaces() {
    mkdir 'my models' && printf '%b' "\0357\0273\0277newmtl red paint \r\nKd .9 .1 .1" >'my models/a b.mtl' &&
        draws 'my models/a b' "mtllib a b.mtl\nusemtl red paint\n$points$faces" &&
        cmp red.png 'my models/a b.png'
}

lacks_normals() {
    warns 'variant.obj:5: normal index 1 .*flat' "${points}f 1//1 2//1 3//1\nf 1//-2 3//2 4//2\n" &&
        [ "$(grep -c warning printed)" = 1 ]
}

# misses LIBRARIES QUOTED: the model is red, and the warnings name just these files.
misses() {
    like red "mtllib $1\nusemtl red paint\n$points$faces" &&
        [ "$(grep warning printed | grep -o '".*"' | paste -s -d ' ')" = "$2" ]
}

# paints NAME STATEMENTS: draws the model in a material that has these statements.
paints() {
    printf '%b' "newmtl paint\n$2\n" >paint.mtl &&
        draws "$1" "mtllib paint.mtl\nusemtl paint\n$points$faces"
}

no_break_spaces() {
    paints spaced 'Kd\0302\02400.5' && grep 'warning: paint.mtl:2: .*not ASCII' printed
}

paints_like() {
    paints first "$1" && paints second "$2" && cmp first.png second.png &&
        paints black 'Kd 0' && ! cmp first.png black.png
}

printf '%b' "$red" | tee red.txt >red.mtl
tap_check 'a clean model is drawn' draws clean "$points$faces"
tap_check 'another model gives another picture' unlike clean "${points}f 1 2 3\n"
tap_check 'so do normals' unlike clean "${points}vn 0 1 1\nf 1//1 2//1 3//1\nf 1 3 4\n"
tap_check 'and a material' unlike clean "mtllib red.mtl\nusemtl red paint\n$points$faces"
cp variant.png red.png
tap_check 'names may hold spaces' has_spaces
tap_check 'CR LF, a byte order mark, tabs and no last newline change nothing' like clean \
    '\0357\0273\0277v 0 0 0\r\nv\t4\t0\t0 \r\n\r\n  v 0 4 0\rv 0 0 4\r\nf 1 2 3\r\nf 1 3 4'
tap_check 'nor do comments, groups and continued lines' like clean \
    "# C:\\\\\n${points}o thing\ng part\ns off\nf 1 2 3 # first\nf 1 \\\\\n3 4\n"
tap_check 'nor lines and points' like clean "${points}l 1 2\n${faces}p 3\n"
tap_check 'nor negative indices and texture indices' like clean \
    "${points}vt 0 0\nf -4/1 -3/1 -2/1\nf 1/-1 +3/-1 -1/-1\n"
tap_check 'nor slashes with no index after them' like clean "${points}f 1// 2// 3//\nf 1/ 3/1/ 4\n"
tap_check 'nor faces with no area, faces that coincide and unused vertices' like clean \
    "$points${faces}v 1e50 0 0\nf 1 1 2\nf 1 2 5\nf 3 2 1\n$faces"
tap_check 'nor a huge size' like clean "v 0 0 0\nv 4e50 0 0\nv 0 4e50 0\nv 0 0 4e50\n$faces"
tap_check 'nor a tiny one' like clean "v 0 0 0\nv 4e-50 0 0\nv 0 4e-50 0\nv 0 0 4e-50\n$faces"
tap_check 'nor a place far from the origin' like clean \
    "v 10000000000 0 0\nv 10000000004 0 0\nv 10000000000 4 0\nv 10000000000 0 4\n$faces"
tap_check 'a missing MTL file draws a warning' warns gone.mtl "mtllib gone.mtl\nusemtl a\n$points$faces"
tap_check 'so does a missing material' warns blue "mtllib red.mtl\nusemtl blue\n$points$faces"
tap_check 'faces that name missing normals are drawn flat, with one warning' lacks_normals
tap_check 'so is one that names a normal past the last' warns 'normal index 2' \
    "${points}vn 0 1 1\nf 1//1 2//1 3//2\nf 1 3 4\n"
tap_check 'of a list of MTL files, only the missing draw a warning' \
    misses 'gone.mtl red.mtl  also gone.MTL' '"gone.mtl" "also gone.MTL"'
tap_check 'whatever their suffix' misses 'gone.txt red.txt' '"gone.txt"'
tap_check 'and each only once' misses 'red.mtl gone.mtl\nmtllib gone.mtl red.mtl' '"gone.mtl"'
tap_check 'a list that is whole draws none' misses 'sheet.mtl\tred.mtl' ''
cp red.mtl 'red paint.txt'
tap_check 'a name may stand in quotes' misses '"red paint.txt"' ''
tap_check 'also in a list' misses 'gone.mtl "red paint.txt"  "not here" sheet.mtl' '"gone.mtl" "not here"'
mkdir parts 'my parts'
for name in 'my red file.mtl' parts/red.mtl 'parts/ first.mtl' 'my parts/a b.mtl'; do
    cp red.mtl "$name"
done
tap_check 'its spaces may be escaped' misses 'my\\ red\\ file.mtl' ''
tap_check 'also in a list' misses 'sheet.mtl my\\ red\\ file.mtl gone.mtl' '"gone.mtl"'
tap_check 'whatever its suffix' misses 'gone.txt red\\ paint.txt' '"gone.txt"'
tap_check 'other backslashes are slashes' misses 'parts\\red.mtl' ''
tap_check 'also beside escaped spaces' misses '.\\my\\ parts\\a\\ b.mtl' ''
tap_check 'and before a name that starts with a space' misses 'parts\\ first.mtl' ''
tap_check 'a list may go on in the next line' misses 'sheet.mtl\\\nmy\\ red\\ file.mtl' ''
tap_check 'Kd xyz is converted to RGB' paints_like 'Kd xyz 0.1805 0.0722 0.9505' 'Kd 0 0 1'
tap_check 'one number stands for all three' paints_like 'Kd xyz .5' 'Kd xyz .5 .5 .5'
tap_check 'd -halo is glass' paints_like 'd -halo 0.5\nNi 1.5' 'illum 7\nNi 1.5'
tap_check 'and so is Tr' paints_like 'Tr 0.5' 'd 0.5'
tap_check 'unless d says otherwise' paints_like 'd 1\nTr 1' 'd 1'
tap_check 'a material with only a texture is grey' paints_like 'map_Kd wood.png' 'Kd 0.6'
tap_check 'so is one with a texture and a black Kd' paints_like 'Kd 0 0 0\nmap_Kd wood.png' 'Kd 0.6'
tap_check 'but not one with another Kd' paints_like 'map_Kd wood.png\nKd 0 0 1' 'Kd 0 0 1'
tap_check 'a spectral colour is grey' paints_like 'Kd spectral wood.rfl' 'Kd 0.6'
tap_check 'no-break spaces in MTL draw a warning' no_break_spaces
tap_check 'a mirror with no Ks has its Kd' paints_like 'illum 3\nKd 1 1 0' 'illum 3\nKs 1 1 0'
tap_check 'a concave face keeps its notch' concave
tap_check 'a lopsided model is drawn' lopsided

# ---- What is refused ----

# keeps STATUS PATTERN ARGUMENT...: the run fails so, and leaves the old picture and no draft.
keeps() {
    wanted=$1 cause=$2
    shift 2
    echo old >old.png
    gives "$wanted" "^trace: .*$cause" small -o old.png "$@" && [ "$(cat old.png)" = old ] &&
        [ -z "$(find . -name '.trace-*')" ]
}

broken() {
    printf '%b' "$3" >bad.obj
    tap_check "$1 is refused" keeps 1 "$2" bad.obj
}

is_the_input() {
    ln -s clean.obj link.png && cp clean.obj before.obj &&
        keeps 1 'it is the input' clean.obj -o link.png && cmp clean.obj before.obj
}

cannot_finish() {
    trace=$faulty
    export TRACE_FAULT=disk
    keeps 1 'cannot write old.png: No space'
}

joined() {
    small -oone.png clean.obj && small -o=two.png clean.obj && small clean.obj --output=three.png &&
        cmp one.png two.png && cmp two.png three.png
}

after_dashes() {
    cp clean.obj ./-dash.obj && small -o dash.png -- -dash.obj && cmp clean.png dash.png
}

echo 'Kd 0,5 0,5 0,5' >comma.mtl
broken 'an empty file' 'bad.obj is empty' ''
broken 'a file with no faces' 'no faces' "$points"
broken 'a file of lines' 'bad.obj has no faces: lines and points are not drawn$' "${points}l 1 2 3\n"
broken 'a file of points' 'bad.obj has no faces: lines and points are not drawn$' "${points}p 1 2\n"
broken 'a file with no area' 'no face with an area' "${points}f 1 2 2\n"
broken 'a cut vertex' 'bad.obj:5: .*2 of its 3 numbers' "${points}v 1 2"
broken 'a cut face' 'bad.obj:7: .*fewer than 3 corners' "$points${faces}f 1 2"
broken 'an index past the end' 'bad.obj:5: vertex index 5 is out of range' "${points}f 1 2 3 5\n"
broken 'an index before the start' 'vertex index -5 is out' "${points}f 1 2 -5\n"
broken 'index 0' '"0" is not a corner' "${points}f 0 1 2\n"
broken 'a corner with no vertex' '"//1" is not a corner' "${points}f //1 2 3\n"
broken 'an index that overflows' '"4294967299" is not a corner' "${points}f 1 2 4294967299\n"
broken 'NaN' 'bad.obj:1: "nan" is not a number' "v 0 nan 0\n$points$faces"
broken 'a number past the limit' '"1e999" is not a number' "v 0 1e999 0\n$points$faces"
broken 'a decimal comma' '"0,5" has a comma' "v 0,5 0 0\n$points$faces"
broken 'a broken MTL file' 'comma.mtl:1: .*comma' "mtllib comma.mtl\n$points$faces"
broken 'UTF-16' 'UTF-16' '\0377\0376v\0000 \0000'
broken 'another format' '"solid" is not a statement' 'solid cube\n'
broken 'a face past the limit' 'limit of 4096' "${points}f $(yes 1 | head -n 4097 | tr '\n' ' ')"
mkdir folder.png
tap_check 'so is a missing file' keeps 1 'cannot read gone.obj: No such file' gone.obj
tap_check 'and a directory' keeps 1 'cannot read .: Is a directory' .
tap_check 'an output in no directory is refused' keeps 1 'cannot write no/a.png: No such' -o no/a.png
tap_check 'so is one that is a directory' keeps 1 'not an ordinary file' -o folder.png
tap_check 'and one that is the input' is_the_input
tap_check 'and one that is no PNG' keeps 2 'must end in .png' -o clean.obj
tap_check 'a write that fails leaves the old picture' cannot_finish
tap_check 'a bad size is refused' keeps 2 'height .* from 1 to 8192, not "0"' --size 4x0
tap_check 'so is a bad count' keeps 2 'from 1 to 65536, not "-1"' --samples=-1
tap_check 'and a bad back end' keeps 2 'any, cuda or cpu' --backend gpu
tap_check 'and an option with no value' keeps 2 'size needs a value' --size
tap_check 'and an unknown option' keeps 2 'unknown option --fast' --fast
tap_check 'and two inputs' keeps 2 'two inputs' a.obj b.obj
tap_check 'and no output' gives 2 'with -o OUT.png' "$trace"
tap_check 'asked for cuda with no GPU, it names the cause' gives 1 'driver\|GPU\|CUDA\|device code' \
    env CUDA_VISIBLE_DEVICES=-1 "$trace" --backend cuda -o none.png
tap_check 'a value may be joined to its option' joined
tap_check 'an input may follow --' after_dashes
tap_check 'it has help' gives 0 '^usage: trace' "$trace" --help

# ---- Saved scenes ----

# renders_again ARGUMENT...: saved on one back end and loaded on another, if there is a GPU.
renders_again() {
    small --size 24x40 -o built.png "$@" && gives 0 '^wrote a.vtfix' "$trace" --save a.vtfix "$@" &&
        ! grep '^render' printed || return
    for backend in cpu any; do
        gives 0 '^load: .* ms' small --size 24x40 --backend $backend a.vtfix -o loaded.png &&
            ! grep '^build' printed && cmp built.png loaded.png || return
    done
}

stands_alone() {
    cp clean.obj brief.obj && small brief.obj --save 'my scene.VTFIX' -o both.png && rm brief.obj &&
        "$trace" 'my scene.VTFIX' --save clean.vtfix && small clean.vtfix --save clean.vtfix &&
        small clean.vtfix -o loaded.png && cmp clean.png both.png && cmp clean.png loaded.png
}

keeps_the_scene() {
    cp clean.vtfix old.vtfix && keeps 1 'cannot read gone.obj' gone.obj --save old.vtfix &&
        (trap '' XFSZ && ulimit -f 8 && keeps 1 'old.vtfix.*too large' sheet.obj --save old.vtfix) &&
        cmp clean.vtfix old.vtfix
}

saves_over_the_input() {
    ln -s clean.obj link.vtfix && keeps 1 'it is the input' clean.obj --save link.vtfix &&
        cmp clean.obj before.obj
}

tap_check 'a saved model gives the same picture, at any size' renders_again sheet.obj
tap_check 'so does the built-in scene' renders_again
tap_check 'a scene needs no model, and can be saved again' stands_alone
tap_check 'a loaded scene is checked too' gives 1 'differs from the host at 1 of 64 pixels' \
    env TRACE_FAULT=bit "$faulty" --backend cpu --size 8x8 clean.vtfix -o faulty.png
: >empty.vtfix
head -c 1000 a.vtfix >cut.vtfix
tr '\077' '\076' <a.vtfix >damaged.vtfix
cp sheet.obj model.vtfix
tap_check 'a missing scene is refused' keeps 1 'gone.vtfix.*No such file' gone.vtfix
tap_check 'so is an empty one' keeps 1 'empty.vtfix.* empty' empty.vtfix
tap_check 'and a cut one' keeps 1 'cut.vtfix.*cut short' cut.vtfix
tap_check 'and a damaged one' keeps 1 'damaged.vtfix.* damaged' damaged.vtfix
tap_check 'and another kind of file' keeps 1 'model.vtfix.*no vtfix image' model.vtfix
tap_check 'a save that fails leaves the old scene' keeps_the_scene
tap_check 'a scene is not saved over its model' saves_over_the_input
tap_check 'nor under another suffix' keeps 2 'must end in .vtfix' --save clean.obj
tap_check '--sa is still short for --samples' gives 0 ' 3 paths each' small --sa 3 -o short.png

# ---- The manual ----

counts_its_lines() {
    cd "$top_srcdir" || return
    count=$(eval "$(grep '^cat examples/trace' docs/trace.md)")
    echo "the command gives $count"
    grep -q "^\*\*$count lines\*\*" docs/trace.md
}

tap_check 'the manual has the right count of lines that exist because of vtfix' counts_its_lines
tap_done
