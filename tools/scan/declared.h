/* What the user has said in VTFIX_MEMBERS and VTFIX_TEMPLATE_MEMBERS. */
#ifndef SCAN_DECLARED_H
#define SCAN_DECLARED_H

#include "index.h"

enum following {
    FOLLOW_NOT,
    FOLLOW_ONE,  /* as its type says, where a pointer means one object */
    FOLLOW_ARRAY /* the same, but the outermost pointer leads to an array */
};

struct declared {
    struct scope *owner; /* the class or base that has the member */
    const char *text;    /* as it was written, which may be with its base */
    const char *path;    /* "name", or "name.inner" */
    enum following following;
    bool is_tagged;       /* it stands in a when() */
    struct scope *target; /* the class that an as() names, or NULL */

    /* The walk's. Where C++ has no pointer to the member, its offset in its owner is found. */
    bool is_met, is_by_offset;
    Dwarf_Word offset;
};

/* Fills in each class's `declared`. */
void read_declarations(const struct index *index);

bool is_of_template(const struct mark *declaration);

/* The declaration as it was written, but for its last parenthesis. */
const char *declaration_start(const struct mark *declaration);

#endif
