/* Which bits of a struct hold values, and a digest of its fields. Images go by both. */
#ifndef SCAN_VALUES_H
#define SCAN_VALUES_H

#include "index.h"

#include <stdint.h>
#include <vtfix/type.h>

struct values {
    const struct index *index;
    /* Whether a slot, or the C++ layer, speaks for this member. */
    bool (*is_spoken_for)(const void *context, const char *path, Dwarf_Die type, Dwarf_Word offset);
    const void *context;
    bool digests_all; /* those members too */

    LIST(vtfix_values_) found;
    uint64_t digest;
    Dwarf_Word size;   /* of the class */
    size_t first_open; /* nothing is joined to a value before this one */
};

/* Goes through a class's own members, and not its bases. */
void values_find(struct values *values, Dwarf_Die *class);

#endif
