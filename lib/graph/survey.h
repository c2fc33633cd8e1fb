/* All that a graph reaches, as disjoint blocks in order of address. */
#ifndef VT_SURVEY_H
#define VT_SURVEY_H

#include "lib/graph/walk.h"

/* An error starts with its path. `survey` starts out zeroed, and must be freed whatever comes of
 * it. Afterwards the marks' ranks lead to the blocks. */
vtfix_status vt_survey(struct vt_graph *graph, struct vt_workers *workers,
                       struct vt_survey *survey);
/* It is left zeroed. */
void vt_survey_free(struct vt_survey *survey);

/* ---- Its own steps, in overlap.c and parents.c ---- */

/* The blocks are in order, and those before the one at `last` overlap nothing. */
vtfix_status vt_merge_overlaps(struct vt_graph *graph, struct vt_survey *survey, size_t last);

vtfix_status vt_check_parents(struct vt_graph *graph, const struct vt_index *index);

#endif
