/* The state of reach.c's walk, and its steps from a type to the classes that it leads to. */
#ifndef SCAN_WALK_H
#define SCAN_WALK_H

#include "doubt.h"
#include "reach.h"

struct queued {
    struct scope *class;
    const struct trail *from;
};

struct walk {
    const struct index *index;
    struct module *module;
    LIST(struct queued) queue;
    LIST(struct scope) hierarchy; /* of the class that is being judged */
    doubt_list *doubts;
    /* These stand only if the module turns out to have objects of exactly their subject. */
    doubt_list if_concrete;
};

/* How a type is come upon. */
struct approach {
    const struct trail *trail;
    bool is_declared;   /* so its pointers are no doubt */
    bool is_array;      /* the next pointer leads to one */
    unsigned abilities; /* CAN_... */
    unsigned depth;
};

struct class_entry *entry_of(struct walk *walk, struct scope *class);

/* The module has objects of exactly this class. `from` is NULL if it is listed. */
void enqueue(struct walk *walk, struct scope *class, const struct trail *from);

void follow(struct walk *walk, Dwarf_Die type, struct approach approach);

/* For what a reference or a smart pointer leads to, or a raw pointer that is no doubt. */
void follow_target(struct walk *walk, Dwarf_Die target, struct approach approach);

#endif
