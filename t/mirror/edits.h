/* Random changes to a model, each within what the next call allows. */
#ifndef T_MIRROR_EDITS_H
#define T_MIRROR_EDITS_H

#include "t/mirror/model.h"

struct editor {
    struct model model;
    size_t population; /* that births keep up */
    enum kind branch;  /* with a cursor, or without */
    struct thing *foreign_leaf, *foreign_arrays[2];
    bool may_grow; /* the next call is a sync */
    bool is_whole; /* it walks from the root */
};

/* Links, cursors, births, and arrays that shrink, grow or change their owner or their place. */
void edit_host(struct editor *editor, size_t count);

/* Values alone, which need not be sent. */
void edit_values(struct editor *editor, vtfix_side side, size_t count);

/* Values, links and cursors. What has changed is marked must_be_sent. */
void edit_device(struct editor *editor, size_t count);

/* Makes a NULL link of that side lead to something that the host does not reach, if it can. */
void link_garbage(struct editor *editor, vtfix_side side);

/* Frees all that the host does not reach. */
void free_garbage(struct editor *editor);

#endif
