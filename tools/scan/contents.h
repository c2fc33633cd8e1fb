/* What a type holds. */
#ifndef SCAN_CONTENTS_H
#define SCAN_CONTENTS_H

#include "index.h"

/* A vptr counts. */
bool holds_address(const struct index *index, Dwarf_Die type);

bool has_vptr(const struct index *index, struct scope *class);

/* Itself, or among its members. */
bool holds_long_double(Dwarf_Die type);

/* A subclass of the user's that adds a member to `class`, or NULL. */
struct scope *subclass_with_data(struct scope *class);

/* Whether the file has more of the class than its name. */
bool is_defined(struct scope *class);

/* For a class that the source must have defined. Ends the program, with the flag to add. */
void require_defined(struct scope *class);

#endif
