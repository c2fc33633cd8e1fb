/* Random changes to a model. They keep the host's graph sound, and take no notice of its mirror. */
#ifndef T_MIRROR_EDITS_H
#define T_MIRROR_EDITS_H

#include "t/mirror/model.h"

struct editor {
    struct model model;
    size_t population; /* that births keep up */
    enum kind branch;  /* with a cursor, or without */
    bool avoids_callbacks;
    struct thing *foreign_leaf, *foreign_arrays[2];
};

/* Births, deaths, links, cursors and tags, and arrays that change their length, owner or place. */
void edit_host(struct editor *editor, size_t count);

/* Values alone. Like edit_host, it first clears the pointers that a download has left dangling. */
void edit_values(struct editor *editor, size_t count);

/* What a kernel could do to all that the device reaches, whether or not the host still has it. */
void edit_device(struct editor *editor, size_t count, bool may_link);

#endif
