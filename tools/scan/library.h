/* Which classes are libraries', and how those cross that the headers know by name. */
#ifndef SCAN_LIBRARY_H
#define SCAN_LIBRARY_H

#include "index.h"

/* The classes of std, cuda::std and vtfix get no entry, nor do the others that the headers know,
 * nor those with plain(this). This says where they lead. */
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

/* Whether a pointer to it is one of CUDA's handles. */
bool is_behind_cuda_handle(struct scope *class);

/* Whether a member is a texture or a surface, or an array of those. Only a typedef says so. */
bool is_integer_handle(Dwarf_Die member);

/* Whether it is a header of the system, the compiler, CUDA or vtfix. */
bool is_library_file(const char *file);

/* Whether a class seems to be someone else's than `users`, which decides only how it is spoken of.
 * A declaration makes it the user's. */
bool is_foreign(struct scope *class, struct scope *const *users, size_t user_count);

#endif
