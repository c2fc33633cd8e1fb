/* The check for C: each field of a described struct that holds an address has a slot. */
#ifndef SCAN_STRUCTS_H
#define SCAN_STRUCTS_H

#include "header.h"

struct struct_check {
    LIST(struct open_field) open_fields; /* with no slot, unless a callback yields one */
    LIST(const char) named_fields;       /* "struct field", for each use of a slot's macro */
};

/* Gives the header their layouts too. */
void structs_add(struct struct_check *check, const struct index *index, struct header *header);

/* After the last file, since a callback may lie in any. */
void structs_report(const struct struct_check *check);

#endif
