# Reads `gcov --stdout`, and prints the share of the lines of lib/ and kernels/ that ran.
# A header's lines come once for each object, so lines are merged by file and number.
BEGIN { FS = ":" }

$3 == "Source" && $2 + 0 == 0 {
    file = match($4, /(^|\/)(lib|kernels)\/([a-z]+\/)*[^\/]*$/) ? substr($4, RSTART) : ""
    sub(/^\//, "", file)
    next
}

file != "" && $1 ~ /^ *([0-9]+\*?|#####|=====)$/ {
    line = file ":" ($2 + 0)
    if (!(line in ran)) {
        ran[line] = 0
        lines[file]++
        all_lines++
    }
    if (!ran[line] && $1 ~ /[0-9]/) {
        ran[line] = 1
        lines_run[file]++
        all_run++
    }
}

END {
    for (file in lines)
        printf "%-28s %5d of %5d\n", file, lines_run[file], lines[file] | "sort"
    close("sort")
    percent = all_lines ? int(1000 * all_run / all_lines) / 10 : 0
    printf "Of the %d lines of lib/ and kernels/, at least %s%% must run without a GPU. These did:\n",
        all_lines, minimum
    printf "%.1f%%\n", percent
    exit percent < minimum
}
