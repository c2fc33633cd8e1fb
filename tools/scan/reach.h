/* All that the classes of a VTFIX_CLASSES reach, and the members of each. */
#ifndef SCAN_REACH_H
#define SCAN_REACH_H

#include "index.h"

struct member {
    const char *path;
    bool is_by_offset; /* C++ has no pointer to it */
    Dwarf_Word offset;
    Dwarf_Word size; /* 0 if unknown */
    bool is_handle;  /* although it is an integer */
};

/* What the header says of one class. */
struct class_entry {
    struct scope *class;
    LIST(struct scope) bases;
    LIST(struct member) members;
    LIST(const char) tagged; /* the paths of those that have a when() in every object */

    /* The walk's own. */
    const struct module *queued_by;
    const struct class_entry *gathered_for;
    bool is_listed_abstract;
};

struct module {
    const char *name;
    struct mark *mark;
    LIST(struct class_entry) entries; /* less those of an earlier module in the file */
    LIST(struct scope) listed;
    LIST(struct scope) held;     /* not listed, although there are objects of exactly these */
    size_t first_root, root_end; /* of those: no listed class reaches them, so they get listed */
    LIST(struct scope) pointees; /* with a vptr, and pointed to */
    bool has_unprobed;           /* a class whose vtable nvcc emits only with the header */
};

typedef LIST(struct module) module_list;

/* Reports each member that needs a declaration. */
module_list reach_modules(const struct index *index);

#endif
