/* The members whose type does not say enough, and what the user can write about each. */
#ifndef SCAN_DOUBT_H
#define SCAN_DOUBT_H

#include "index.h"

enum doubt {
    DOUBT_OBJECTS,      /* a raw pointer to a class with no vptr */
    DOUBT_HELD_OBJECTS, /* the same in a container, where it can take no length */
    DOUBT_LENGTH,       /* a pointer to numbers */
    DOUBT_OWNED,        /* a smart pointer to an array */
    DOUBT_TEXT,
    DOUBT_ROWS,
    DOUBT_VOID,
    DOUBT_UNION,
    DOUBT_ARM,          /* a member of a union */
    DOUBT_HELD_POINTER, /* in a container, a pointer that needs a length or a type */
    DOUBT_METHOD,
    DOUBT_LIBRARY,
    DOUBT_UNDEFINED,
    DOUBT_UNNAMED,
    DOUBT_FLEXIBLE
};

/* A member, and the way from a listed class to it. */
struct trail {
    struct scope *owner;
    const char *path;
    Dwarf_Die member;
    const struct trail *from;
};

/* `subject` is the class that the doubt is about, if any. */
void report_doubt(enum doubt doubt, const struct trail *trail, struct scope *subject);

#endif
