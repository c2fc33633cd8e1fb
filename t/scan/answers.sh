#!/bin/sh
# Each line that the scan suggests is applied. It must compile, settle the question, and do what it
# says. Round N takes the Nth line for each member, or its last.
# shellcheck disable=SC2086 # compilers are lists of words
. t/env.sh
. "$top_srcdir/t/scan/common.sh"

# ask COMPILER...: leaves "QUESTION SUGGESTION" lines in `suggested`.
ask() {
    ! vtfix_cc "$@" -I"$top_srcdir/include" -c 2>said || return
    cat said
    awk '/: error: / { n++ } match($0, /, (write|add) VTFIX_[A-Z_]*\(/) {
        line = substr($0, RSTART); sub(/^, [a-z]* /, "", line); print n, line }' said >suggested
}

# choose ROUND
choose() {
    awk -v round="$1" '++seen[$1] <= round { n = $1; sub(/^[0-9]* /, ""); chosen[n] = $0 }
        END { for (n in chosen) print chosen[n] }' suggested
}

count_rounds() {
    cut -d' ' -f1 suggested | uniq -c | sort -n | awk 'END { print $1 }'
}

# answers_hold COMPILER...
answers_hold() {
    vtfix_cc "$@" -DANSWERED -I. -I"$top_srcdir/include" $link_flags -o answered && ./answered
}

cxx_round() {
    choose "$1" | sed -E 's/COUNT|ROWS|COLUMNS/n/g; s/LENGTH/2/; s/TAG/tag/; s/VALUE/1/; s/TYPE/Spot/' >chosen
    { cat chosen && printf '#define ANSWERS' && sed 's/.*/ "&",/' chosen | tr -d '\n' && echo; } >answers.h
    answers_hold $CXX -std=c++17 "$sources/answers.cpp"
}

c_round() {
    choose "$1" | sed -E 's/TYPE/item_type/; s/ COUNT/ n/' |
        sed -E 's/^[A-Z_]*\(struct ([a-z_]*).*/#define ANSWER_\1 &\n#define TEXT_\1 "&"/' >answers.h
    answers_hold $CC "$sources/answers.c"
}

asks_once_for_a_template() {
    ask $CXX -std=c++17 "$sources/answers.cpp" && [ "$(grep -c 'error: Template<' said)" = 1 ] &&
        grep -F 'VTFIX_TEMPLATE_MEMBERS((class T, auto size), (Template<T, size>), array(p, COUNT));' said
}

tap_check 'C++: one question for all the instances of a template' asks_once_for_a_template
for round in $(seq "$(count_rounds)"); do
    tap_check "C++: suggestion $round of each question" cxx_round "$round"
done
tap_check 'C: the questions' ask $CC "$sources/answers.c"
for round in $(seq "$(count_rounds)"); do
    tap_check "C: suggestion $round of each question" c_round "$round"
done
tap_done
