/* What the other folders see of a mirror: a call on it, and what a kind of mirror supplies. */
#ifndef VT_MIRROR_H
#define VT_MIRROR_H

#include "lib/graph/survey.h"
#include "lib/mirror/heap.h"

typedef VT_VECTOR(struct vt_region) vt_regions;

/* The blocks of a new mirror from `device` up to the next stretch's have host addresses in here. */
struct vt_stretch {
    uint64_t device;
    uint64_t begin;
    uint64_t end;
};

/* What every kind of mirror has, and fills in itself. */
struct vt_holdings {
    vtfix_registry *registry;
    vtfix_mirror_options options;
    const struct vt_mirror_kind *kind;
    void *state; /* the kind's own */
    VT_VECTOR(vtfix_root) roots;
    vt_regions given_bindings; /* in the user's order */
    vt_regions bindings;       /* by host address */
    struct vt_index index;
    struct vt_heap heap;
    /* Where to look in the index for a device address. They may be out of date. */
    VT_VECTOR(struct vt_stretch) stretches;
    /* Room whose original is gone, and to which the device may still point. These blocks are
     * reversed. One that is mixed may have a pointer in any word. */
    struct vt_block_set orphans;
};

/* They are a mirror's first member. */
static inline struct vt_holdings *vt_holdings(const vtfix_mirror *mirror)
{
    return (struct vt_holdings *)mirror;
}

/* A word of the device's that is to change. */
struct vt_patch {
    uint64_t device;
    uint64_t value;
};

/* A page of a block that has been cut, as it was, and its checksum. */
struct vt_cut {
    struct vt_block page;
    vt_sum checksum;
};

/* A call that reads or writes originals. */
struct vt_operation {
    vtfix_mirror *mirror;
    struct vt_graph graph;
    struct vt_workers workers;
    struct vt_survey survey;
    vt_edits edits;

    /* The address map. `ranked` are the survey's blocks, which its marks lead to at once. */
    struct vt_index *index;
    struct vt_block *ranked;
    size_t ranked_count;

    bool releases;     /* room is released at once, and makes no orphans */
    bool packs;        /* the bookkeeping is made as small as it can be afterwards */
    bool keeps_route;  /* the mirror's, if it has one, knows what this call changes */
    vt_regions moves;  /* of arrays, from device to device */
    bool moves_viewed; /* more than their owners may point into them */
    VT_VECTOR(struct vt_patch) patches;
    VT_VECTOR(struct vt_cut) cuts;
};

/* What the user asks of a call. */
struct vt_request {
    bool is_whole;
    bool is_sync;
    const vtfix_root *roots; /* NULL keeps the mirror's */
    size_t root_count;
    const vtfix_range *ranges;
    size_t range_count;
};

typedef vtfix_status (*vt_operation_task)(struct vt_operation *operation, const void *context);

/* Counts objects of one type into a mirror's contents. */
struct vt_stock {
    uint64_t first; /* the device address of the first */
    size_t objects;
    size_t bytes;
    bool scattered; /* they form no array */
    const struct vt_type *type;
};

struct vt_mirror_kind {
    /* Each is given a vt_request. A kind without them has device addresses for roots. */
    vt_operation_task send;
    vt_operation_task download;
    vt_operation_task remove;
    /* Every block is an original, and no pointer may lead to anything else. */
    bool holds_all;
    /* These may be NULL. `count` adds what the index lacks, by type id, and gives its bookkeeping.
     * Unless `entered`, the device's memory is gone already. */
    size_t (*count)(const vtfix_mirror *mirror, struct vt_stock *stocks);
    void (*free)(vtfix_mirror *mirror, bool entered);
};

/* ---- mirror.c ---- */

/* `given` may be NULL. */
vtfix_status vt_read_mirror_options(vtfix_mirror_options *options,
                                    const vtfix_mirror_options *given);

/* Runs `build` on a new mirror, which is freed after a failure. */
vtfix_status vt_mirror_make(vtfix_mirror **mirror, vtfix_registry *registry,
                            const struct vt_mirror_kind *kind, const vtfix_mirror_options *options,
                            vt_operation_task build, const void *context);

/* A count or a save may collect while other threads read the mirror, so they hold it still, and
 * those below it. */
void vt_mirror_hold(const vtfix_mirror *mirror);
void vt_mirror_let_go(const vtfix_mirror *mirror);

/* Enters the registry and holds the mirror, for the calls that need originals. */
vtfix_status vt_mirror_enter(const vtfix_mirror *mirror, struct vt_scope *scope);
vtfix_status vt_mirror_leave(const vtfix_mirror *mirror, const struct vt_scope *scope,
                             vtfix_status status);

/* The graph of a mirror's originals. An arena's has each of its blocks for a seed. */
struct vt_graph vt_graph_of(const vtfix_mirror *mirror);

/* Whether another mirror lies on it. */
bool vt_is_base(const vtfix_mirror *mirror);

/* ---- regions.c ---- */

/* Sorts them, and joins those that touch. */
void vt_join_regions(vt_regions *regions);

/* The first stretch from `*begin` up to `end` that the joined regions lack; false if there is none.
 */
bool vt_next_gap(const vt_regions *regions, uint64_t *begin, uint64_t end, uint64_t *gap_end);

/* Refuses regions that overlap, which the message calls `what`. */
vtfix_status vt_sort_regions(vt_regions *regions, const char *what);

/* Sorts regions that may overlap, so that the one that reaches furthest answers for each byte. */
void vt_keep_furthest(vt_regions *regions);

/* ---- Elsewhere ---- */

/* The binding of the mirror, or of one below it, that holds the byte at `host`. */
const struct vt_region *vt_find_binding(const vtfix_mirror *mirror, uint64_t host);

/* Before a call that changes what the mirror holds can succeed. */
vtfix_status vt_outdate_contents(vtfix_mirror *mirror);

/* Collects now, if there may be anything to collect. The caller does not hold the mirror. */
vtfix_status vt_drop_garbage(const vtfix_mirror *mirror);

/* For tests: every whole walk tries to make a route; and how many calls the mirror's has served. */
extern bool vt_routes_eagerly;
size_t vt_route_calls(const vtfix_mirror *mirror);

/* For a mirror that holds all its originals: these take a vt_request, and need no record. */
vtfix_status vt_send_held(struct vt_operation *operation, const void *request);
vtfix_status vt_download(struct vt_operation *operation, const void *request);

vtfix_status vt_fail_ambiguous(uint64_t pointer);

#endif
