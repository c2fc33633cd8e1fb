/* The way from a root to a slot, in words. Walks keep no parents, so it is found by tracing the
 * graph again, and only when it is needed. */
#ifndef VT_PATH_H
#define VT_PATH_H

#include "lib/walk.h"

enum {
    VT_PATH_SIZE = 1024
};

/* Appends the path to a slot, or with VT_NO_OFFSET to its object. */
void vt_write_path(char *text, const struct vt_graph *graph, const struct vt_trace *trace,
                   const struct vt_place *place);

/* Puts the path to `place` before the last message. */
vtfix_status vt_fail_at(const struct vt_graph *graph, const struct vt_place *place,
                        vtfix_status status);

/* Walks and merges, into a new placement. An error starts with its path. */
vtfix_status vt_survey_graph(const struct vt_graph *graph, struct vt_crew *crew,
                             struct vt_placement *placement);

/* Where the first of several threads failed. */
struct vt_mishap {
    atomic_bool happened;
    vtfix_status status;
    struct vt_place place;
    char message[VT_MESSAGE_SIZE];
};

/* Both return `status` if it is VTFIX_OK. The second gives the mishap, with its path, if any. */
vtfix_status vt_note_mishap(struct vt_mishap *mishap, const struct vt_visitor *visitor,
                            vtfix_status status);
vtfix_status vt_tell_mishap(const struct vt_mishap *mishap, const struct vt_graph *graph,
                            vtfix_status status);

#endif
