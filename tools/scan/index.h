/* The classes of one object file, and the marks that <vtfix/detail/scan.h> left in it. */
#ifndef SCAN_INDEX_H
#define SCAN_INDEX_H

#include "object.h"
#include "pool.h"

/* A class, a namespace or a function. DWARF has no way from an entry to its parent. */
struct scope {
    Dwarf_Die die;
    const struct index *index;
    struct scope *parent;       /* NULL at global scope */
    LIST(struct alias) aliases; /* its typedefs */
    LIST(struct scope) subclasses;

    /* What the other files have found out about a class. */
    const char *spelling;
    bool has_own_name;
    signed char holds_address, has_vptr; /* 0 until known, then 1 or -1 */
    struct mark *declaration;            /* its VTFIX_MEMBERS or VTFIX_TEMPLATE_MEMBERS, if any */
    bool is_declared_plain;              /* by plain(this) */
    LIST(struct declared) declared;
    LIST(const char) siblings; /* the counts and tags that the declaration names */
    struct class_entry *entry;
    bool is_foreign;
    unsigned inner_doubt;       /* of a foreign class: the kind that its holders are asked, or 0 */
    LIST(struct doubt) holders; /* for each member that leads to it, what would be asked there */
};

struct alias {
    const char *name;
    struct scope *parent;
};

struct mark {
    const char *kind; /* "classes", "members", "template" or "type" */
    unsigned long order;
    Dwarf_Die variable;
    Dwarf_Die type;
    const char *text;
};

struct index {
    const struct object *object;
    LIST(struct scope) classes; /* in the order of the file */
    LIST(struct mark) marks;    /* in the order of the source */
    die_list slot_arrays;
};

struct index *index_build(const struct object *object);

struct scope *index_class(const struct index *index, Dwarf_Die type);

#endif
