/* The members whose type does not say enough, and what the user can write about each. */
#ifndef SCAN_DOUBT_H
#define SCAN_DOUBT_H

#include "index.h"

/* Where a member raises several, the last of them is asked, since it has the fewest answers. */
enum doubt_kind {
    DOUBT_ARM,     /* only that it lies in a union */
    DOUBT_OBJECTS, /* a raw pointer to a class, which may be that of an array */
    DOUBT_SLICED,  /* a pointer to a base with no vptr */
    DOUBT_NUMBER,  /* a smart pointer to a number */
    DOUBT_TEXT,
    DOUBT_LIST,   /* a pointer to pointers to a class */
    DOUBT_ROWS,   /* or to other pointers */
    DOUBT_LENGTH, /* a pointer to numbers */
    DOUBT_OWNED,  /* a smart pointer to an array */
    DOUBT_VOID,
    DOUBT_UNION,
    DOUBT_METHOD,
    DOUBT_LONG_DOUBLE,
    DOUBT_LIBRARY,
    DOUBT_STORAGE,
    DOUBT_BYTES, /* the same in a class that is no template, so that nothing says what they hold */
    DOUBT_FOREIGN, /* any of these, inside a class that is not the user's */
    DOUBT_UNDEFINED,
    DOUBT_UNNAMED,
    DOUBT_FLEXIBLE
};

/* A member or a base, and the way from a listed class to it. */
struct trail {
    struct scope *owner;
    const char *path;
    Dwarf_Die member; /* for a base, the owner */
    const struct trail *from;
    bool in_union;
    struct scope *whole; /* the owner, or the subclass of it that is being judged */
};

/* What a declaration of the member can say of the pointer in doubt. */
enum {
    CAN_COUNT = 1,  /* it is the member itself, and lies in no container */
    CAN_BORROW = 2, /* it owns nothing, and lies behind no other pointer */
    CAN_STAY = 4    /* the member may be nothing but the device's addresses */
};

struct doubt {
    enum doubt_kind kind;
    const struct trail *trail;
    unsigned abilities;    /* CAN_... */
    struct scope *subject; /* the class that it is about, if any */
    struct scope *subclass;
    bool is_declared;             /* so an answer replaces what the declaration says */
    LIST(struct scope) instances; /* of the owner's template, that have the same member */
};

typedef LIST(struct doubt) doubt_list;

/* Keeps one for each member in the source. */
void add_doubt(doubt_list *doubts, struct doubt doubt);

/* Moves a doubt that lies inside a library's class to the user's members that lead there. */
void blame_holders(doubt_list *doubts, struct scope *class);

void report_doubts(const doubt_list *doubts);

#endif
