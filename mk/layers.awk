# Checks which folder's files include which. Give it paths from the top of the source tree.
BEGIN {
    below_registry = "base kernels type device"
    may_use["base"] = ""
    may_use["kernels"] = ""
    may_use["type"] = "base kernels"
    may_use["device"] = "base kernels"
    may_use["registry"] = below_registry
    may_use["run"] = below_registry " registry"
    may_use["index"] = "base kernels type"
    may_use["graph"] = "base kernels type index"
    may_use["mirror"] = below_registry " registry index graph"
    may_use["arena"] = may_use["image"] = may_use["mirror"] " mirror"
    may_use["diagnose"] = may_use["arena"] " run"
    may_use["tools"] = ""
}

function folder_of(path) {
    sub(/^lib\//, "", path)
    sub(/\/.*/, "", path)
    return path
}

function refuse(reason) {
    print FILENAME ":" FNR ": " reason
    failed = 1
}

FNR == 1 {
    own = folder_of(FILENAME)
    if (!(own in may_use))
        refuse(own " is not in the table of mk/layers.awk")
}

/^# *include *["<](lib\/|kernels\/|tools\/|\.\.)/ {
    split($0, parts, /["<>]/)
    used = folder_of(parts[2])
    if (used == own)
        next
    if (!index(" " may_use[own] " ", " " used " "))
        refuse(own " may not include " parts[2])
    else if (parts[2] ~ /\/private\.h$/ || (used == "mirror" && parts[2] !~ /\/mirror\.h$/))
        refuse(parts[2] " is private to its folder")
}

END {
    exit failed
}
