/* What the files of this folder share: a mirror, and a call on it. */
#ifndef VT_MIRROR_H
#define VT_MIRROR_H

#include "kernels/image.h"
#include "lib/graph/survey.h"
#include "lib/mirror/heap.h"

typedef VT_VECTOR(struct vt_region) vt_regions;

/* The blocks of a new mirror from `device` up to the next stretch's have host addresses in here. */
struct vt_stretch {
    uint64_t device;
    uint64_t begin;
    uint64_t end;
};

struct vt_arena_mirror;
struct vt_stock;

struct vtfix_mirror {
    vtfix_registry *registry;
    atomic_size_t references; /* its user's, and those of the mirrors that lie on it */
    vtfix_mirror_options options;
    VT_VECTOR(vtfix_root) roots;
    vt_regions given_bindings;   /* in the user's order */
    vt_regions bindings;         /* by host address */
    vt_regions inverse_bindings; /* with the two sides exchanged */

    struct vt_index index;
    struct vt_heap heap;
    unsigned met; /* by all its walks */
    /* Where to look in the index for a device address. `moved` has the blocks that got their places
     * later, with the two sides exchanged. Both may be out of date, so the index has the say. */
    VT_VECTOR(struct vt_stretch) stretches;
    struct vt_block_set moved;

    /* Counted when they are first asked for, in room that is made before. */
    pthread_mutex_t contents_lock;
    bool is_counted;
    vtfix_contents contents;
    VT_VECTOR(struct vt_stock) stocks;
    VT_VECTOR(vtfix_group) groups;

    struct vt_arena_mirror *arena; /* NULL for a graph's */

    /* One that comes from an image has runs in place of an index, and device addresses for roots.
     */
    bool is_loaded;
    VT_VECTOR(struct vt_image_run) loaded_runs;
};

/* A call that reads or writes originals. */
struct vt_operation {
    vtfix_mirror *mirror;
    struct vt_graph graph;
    struct vt_workers workers;
    struct vt_survey survey;
    bool grows; /* it may make room, and releases what it finds unused */
    vt_edits edits;

    /* The address map. `ranked` are the survey's blocks, which its marks lead to at once. */
    struct vt_index *index;
    struct vt_block *ranked;
    size_t ranked_count;
};

typedef vtfix_status (*vt_operation_task)(struct vt_operation *operation, const void *context);

/* `given` may be NULL. */
vtfix_status vt_read_mirror_options(vtfix_mirror_options *options,
                                    const vtfix_mirror_options *given);

/* For the calls that need originals. */
vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope);

/* Enters the mirror's context, waits for its stream and runs `task`. If that fails, the edits to
 * the index and the heap are taken back. */
vtfix_status vt_operate(const vtfix_mirror *mirror, vt_operation_task task, const void *context);

/* The same on a new mirror, which is freed after a failure. */
vtfix_status vt_mirror_make(vtfix_mirror **mirror, vtfix_registry *registry,
                            const vtfix_mirror_options *options, vt_operation_task build,
                            const void *context);

/* The graph of a mirror's originals. An arena's has each of its blocks for a seed. */
struct vt_graph vt_graph_of(const vtfix_mirror *mirror, bool fenced);

vtfix_status vt_operation_survey(struct vt_operation *operation);

/* Refuses regions that overlap, which the message calls `what`. */
vtfix_status vt_sort_regions(vt_regions *regions, const char *what);

/* Sorts regions that may overlap, so that the one that reaches furthest answers for each byte. */
void vt_keep_furthest(vt_regions *regions);

/* ---- contents.c ---- */

/* Before a call that changes what the mirror holds can succeed. */
vtfix_status vt_outdate_contents(vtfix_mirror *mirror);

/* ---- choose.c ---- */

struct vt_choice {
    const vtfix_range *ranges;
    size_t count;
};

/* The parts of the index's blocks that the user's ranges choose, in their order. A range that
 * chooses nothing is refused or, with `missed`, sets that. */
vtfix_status vt_choose(const vtfix_mirror *mirror, const struct vt_choice *choice,
                       vt_blocks *chosen, bool *missed);

/* Sorts parts of blocks, and joins those that overlap. */
void vt_sort_parts(vt_blocks *parts);

/* Adds to `blocks` all that they own on the device, or only the arrays, and makes that dormant. */
vtfix_status vt_add_owned(struct vt_operation *operation, vt_blocks *blocks, bool only_arrays);

/* ---- layout.c and place.c ---- */

/* Give each block of the survey a place: in a new mirror; where it lies already, changing nothing;
 * in the survey's index, which is to replace the mirror's; and in the mirror's own index. */
vtfix_status vt_lay_out(struct vt_operation *operation);
vtfix_status vt_find_places(struct vt_operation *operation);
vtfix_status vt_place_all(struct vt_operation *operation);
vtfix_status vt_place_some(struct vt_operation *operation);

/* Takes the blocks in these host bytes out of the index, and releases their room. */
vtfix_status vt_release_bytes(struct vt_operation *operation, uint64_t begin, uint64_t end,
                              enum vt_block_state best);

/* ---- encode.c ---- */

/* Sends the ranked blocks. With `is_new`, the room between them is the call's to write too. */
vtfix_status vt_encode(struct vt_operation *operation, bool is_new);

/* ---- arena_mirror.c ---- */

vtfix_status vt_send_arena(struct vt_operation *operation, const void *unused);
vtfix_status vt_sync_arena(struct vt_operation *operation);
void vt_arena_mirror_free(vtfix_mirror *mirror, bool entered);

/* ---- arena_download.c ---- */

/* `decode` is the download of any mirror. */
vtfix_status vt_download_arena(struct vt_operation *operation, vt_operation_task decode,
                               const void *choice);

#endif
