/* What the host has made or changed, among all that a call on chosen objects reaches. */
#ifndef VT_CHANGES_H
#define VT_CHANGES_H

#include "lib/mirror/private.h"

/* Lists of host bytes, of the survey's blocks, and of parts of those. All zero is an empty one. */
struct vt_findings {
    vt_regions unsent;
    vt_blocks unsettled; /* blocks that need a block of their own in the index */
    vt_blocks dead;      /* the object that the index has around them is gone */
    vt_blocks unnested;  /* and so are the objects that were nested there */
    vt_blocks members;   /* blocks that lie inside another object, unless that is dead */
    vt_blocks pages;     /* that have changed, or are only partly reached */
};

struct vt_changes {
    struct vt_operation *operation;
    vt_blocks *seeds;
    size_t chosen_count; /* of the seeds */
    vt_regions chosen;   /* in order: what is sent whatever the record says */
    struct vt_findings found;
    atomic_bool lock;
    bool has_new_seeds; /* so all must be done again */

    /* Made when they are first needed. */
    struct vt_survey whole; /* all that the host reaches */
    vt_regions new_links;   /* the targets of pointers that the device does not have yet */
};

/* The parts of the reached blocks that have pointers, and lie in joined regions or `outside` them.
 */
vtfix_status vt_parts_with_pointers(const struct vt_index *reached, const vt_regions *regions,
                                    bool outside, vt_blocks *parts);

void vt_findings_free(struct vt_findings *findings);

/* Compares the operation's survey with the record, which leaves `members` and `pages` open. */
vtfix_status vt_compare(struct vt_changes *changes);

/* Settles those, by asking the device or by walking the whole graph. */
vtfix_status vt_inquire(struct vt_changes *changes);

/* Makes `whole`, unless it is there. */
vtfix_status vt_survey_whole(struct vt_changes *changes);

/* Copies the arrays that have moved, and lists patches for the pointers into them. */
vtfix_status vt_follow_moves(struct vt_changes *changes);

#endif
