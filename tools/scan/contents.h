/* What a type holds, and which of the libraries' classes can cross. */
#ifndef SCAN_CONTENTS_H
#define SCAN_CONTENTS_H

#include "index.h"

/* A vptr counts. */
bool holds_address(const struct index *index, Dwarf_Die type);

bool has_vptr(const struct index *index, struct scope *class);

/* Itself, or among its members. */
bool holds_long_double(Dwarf_Die type);

/* Among the class's own members: one that could be a length. */
bool has_integer(Dwarf_Die *class);

/* A subclass of the user's that adds a member to `class`, or NULL. */
struct scope *subclass_with_data(struct scope *class);

/* Whether the file has more of the class than its name. */
bool is_defined(struct scope *class);

/* For a class that the source must have defined. Ends the program, with the flag to add. */
void require_defined(struct scope *class);

/* The classes of std, cuda::std and vtfix get no entry. This says where they lead. */
enum library_kind {
    NOT_LIBRARY,
    LIBRARY_OTHER,     /* it crosses only if it holds no address */
    LIBRARY_CLOSED,    /* to no class of the user's */
    LIBRARY_ELEMENTS,  /* to objects that are exactly of its first argument */
    LIBRARY_SPAN,      /* the same, but they are not its own */
    LIBRARY_POINTER,   /* to one of its first argument, or of a subclass */
    LIBRARY_REFERENCE, /* the same, but never to an array */
    LIBRARY_ARGUMENTS, /* to each argument */
    LIBRARY_PARTS      /* to its members and bases: g++ leaves a tuple's arguments out */
};

enum library_kind library_kind_of(struct scope *class);

/* Whether a library's class is or holds a container or a smart pointer. */
bool owns_something(struct scope *class);

/* Entries whose types are a library class's arguments, or at least the first of them. */
die_list type_arguments_of(Dwarf_Die *class);

#endif
