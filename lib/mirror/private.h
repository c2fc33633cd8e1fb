/* What the files of this folder share. */
#ifndef VT_MIRROR_PRIVATE_H
#define VT_MIRROR_PRIVATE_H

#include "lib/index/record.h"
#include "lib/mirror/mirror.h"

/* What decides when a mirror collects. */
struct vt_garbage {
    bool may_exist;
    size_t kept_bytes; /* by the last collection or whole sync */
    size_t kept_count;
    size_t new_bytes; /* placed or orphaned since */
};

struct vtfix_mirror {
    struct vt_holdings held;
    atomic_size_t references;    /* its user's, and those of the mirrors that lie on it */
    vt_regions inverse_bindings; /* with the two sides exchanged */
    unsigned met;                /* by all its walks */
    /* The blocks that are not where the stretches say, reversed. The index has the last word. */
    struct vt_block_set moved;
    struct vt_garbage garbage;
    /* What chosen downloads may have cut off since the host last changed a pointer. The host has
     * unlinked none of it, so it is still there. A `single` block counts only while the `donor`
     * option knows an owner of it. */
    struct vt_block_set cut_off;
    struct vt_route *route;  /* or NULL */
    unsigned walks_to_route; /* whole ones that are still to come before one is made */
    unsigned route_patience; /* how many that was at first */

    pthread_rwlock_t lock; /* see vt_mirror_hold */
    pthread_mutex_t uppers_lock;
    vtfix_mirror *first_upper;
    vtfix_mirror *next_upper; /* on the same base */

    /* Counted when they are first asked for, in room that is made before. */
    bool is_counted;
    vtfix_contents contents;
    VT_VECTOR(struct vt_stock) stocks;
    VT_VECTOR(vtfix_group) groups;
};

enum {
    VT_MIRROR_SETS = 6
};

static inline struct vt_block_set *vt_set_of(const vtfix_mirror *mirror, size_t number)
{
    const struct vt_index *index = &mirror->held.index;
    const struct vt_block_set *const sets[VT_MIRROR_SETS] = {&index->blocks,  &index->nested,
                                                             &index->parents, &mirror->held.orphans,
                                                             &mirror->moved,  &mirror->cut_off};
    return (struct vt_block_set *)sets[number];
}

/* Adds these bytes, if there are any: to the last region if they continue it. */
static inline vtfix_status vt_add_region(vt_regions *regions, uint64_t begin, uint64_t end)
{
    const size_t count = regions->count;
    if (begin >= end)
        return VTFIX_OK;
    if (!count || regions->items[count - 1].host + regions->items[count - 1].bytes != begin)
        return VT_PUSH(regions, ((struct vt_region){begin, end - begin, 0}));
    regions->items[count - 1].bytes += end - begin;
    return VTFIX_OK;
}

/* ---- mirror.c ---- */

/* For a mirror that has been entered: waits for its stream and runs `task`. If that fails, the
 * edits to the index and the heap are taken back. */
vtfix_status vt_operate(const vtfix_mirror *mirror, vt_operation_task task, const void *context);

/* The graph of some seeds alone. */
struct vt_graph vt_graph_from(const vtfix_mirror *mirror, const vt_blocks *seeds);

/* Surveys anew, and puts the blocks into the survey's index. */
vtfix_status vt_survey_into(struct vt_operation *operation, struct vt_graph *graph,
                            struct vt_survey *survey);

/* Takes in what a walk has met, before anything that it found is placed. */
void vt_note_met(vtfix_mirror *mirror, unsigned met);

/* ---- send.c ---- */

bool vt_whole_send_releases(const vtfix_mirror *mirror, const struct vt_request *request);

/* ---- route.c ---- */

/* Does the call, if it is whole and the mirror has a route that serves. Otherwise nothing changes.
 */
bool vt_follow_route(vtfix_mirror *mirror, vtfix_side to, const struct vt_request *request);

/* After a whole walk has reached just the blocks of the operation's index, and those have crossed.
 */
void vt_consider_route(struct vt_operation *operation);

/* When anything else has changed the index or an outline. */
void vt_drop_route(vtfix_mirror *mirror);

void vt_route_free(vtfix_mirror *mirror, bool entered);
size_t vt_route_bytes(const struct vt_route *route);

/* ---- send_chosen.c ---- */

vtfix_status vt_send_chosen(struct vt_operation *operation, const struct vt_request *request);

/* ---- choose.c ---- */

/* The parts of the index's blocks that the ranges choose, in order. Those that `are_dead` are not
 * read, and need not be in the mirror. */
vtfix_status vt_choose(struct vt_operation *operation, const struct vt_request *request,
                       vt_blocks *chosen, bool are_dead);

/* The same for a send, where new objects may lie in the place of dead ones. `survey` fills in the
 * operation's from the seeds, each time that there are more. */
vtfix_status vt_choose_and_survey(struct vt_operation *operation, const struct vt_request *request,
                                  vt_blocks *seeds, vt_operation_task survey, const void *context);

/* ---- layout.c and place.c ---- */

/* Give each ranked block a place: in a new mirror; and in the survey's index, which is to replace
 * the mirror's. */
vtfix_status vt_lay_out(struct vt_operation *operation);
vtfix_status vt_place_all(struct vt_operation *operation);

typedef VT_VECTOR(struct vt_block *) vt_block_list;

/* The latter's two steps: for the survey's blocks that the mirror lacks, and then for the mirror's
 * that the survey lacks. If the call releases, the second does not read the mirror's index. */
vtfix_status vt_place_born(struct vt_operation *operation, const vt_block_list *born);
vtfix_status vt_settle_rooms(struct vt_operation *operation, const vt_blocks *dead);

/* ---- room.c ---- */

/* What a block that has just been reached is to one of the index's that it overlaps. */
enum vt_kinship {
    VT_SAME,    /* the same objects or data, though either may have more of them */
    VT_MEMBER,  /* it may lie inside the old one, unless that is dead */
    VT_HOLDER,  /* the old one may lie inside it */
    VT_FOREIGN, /* the old one is dead */
};

enum vt_kinship vt_kinship(const struct vt_index *index, const struct vt_block *reached,
                           const struct vt_block *old);

/* Whether a block's alignment allows it to lie there. */
bool vt_suits(const struct vt_types *types, const struct vt_block *unplaced, uint64_t device);

/* Where the block can stay, in the room that its host bytes have and the spare room after it, which
 * it then takes; else 0. Unless `is_unseen`, the device may still take that for what it was. */
vtfix_status vt_find_old_room(struct vt_operation *operation, const struct vt_block *block,
                              bool is_unseen, uint64_t *device);

/* Gives up the room of a part of a block: it is released, or becomes an orphan. */
vtfix_status vt_give_up(struct vt_operation *operation, struct vt_block part);

/* For room that nothing leads to. */
vtfix_status vt_release(struct vt_operation *operation, const struct vt_block *block);

/* Lets the blocks that got new room be found by their device addresses. */
vtfix_status vt_note_new_room(struct vt_operation *operation);

/* ---- splice.c ---- */

/* Takes these bytes out of the mirror's index, with the rest of any object that they cut. */
vtfix_status vt_evict(struct vt_operation *operation, uint64_t begin, uint64_t end);

/* Whether the index has a reached block as it should. `old` is the first that ends after its start.
 */
bool vt_is_settled(const struct vt_index *index, const struct vt_block *reached,
                   const struct vt_block *old);

/* Gives a reached block a block and records of its own in the mirror's index, and adds to `unsent`
 * what the device has nothing of. */
vtfix_status vt_splice(struct vt_operation *operation, struct vt_block block, vt_regions *unsent);

/* ---- encode.c ---- */

/* Applies the patches, then sends placed blocks and records them. With `is_new`, the room between
 * them is the call's to write too. */
vtfix_status vt_encode(struct vt_operation *operation, const struct vt_block *blocks, size_t count,
                       bool is_new);

/* What a placed part would be sent as. `room` is for its bytes and for malloc's alignment. */
vtfix_status vt_encode_part(struct vt_operation *operation, const struct vt_block *part, char *room,
                            const char **image);

/* Whether a unique pointer to so many bytes owns the block that it leads to. */
static inline bool vt_has_all_of(const struct vt_slot *slot, const struct vt_block *block,
                                 uint64_t pointer, uint64_t bytes)
{
    return slot->length_kind == VTFIX_LENGTH_ONE ? block->single
                                                 : block->host == pointer && block->bytes == bytes;
}

/* ---- move.c ---- */

/* Refuses moves that an upper mirror would not follow. */
vtfix_status vt_check_moves(struct vt_operation *operation);

/* Makes patches where these placed parts lead to an orphan that has been replaced. */
vtfix_status vt_follow_replacements(struct vt_operation *operation, const vt_blocks *parts);

/* ---- collect.c ---- */

bool vt_is_collection_due(const vtfix_mirror *mirror);
vtfix_status vt_collect(struct vt_operation *operation, const void *unused);

/* Notes that the host has changed a pointer, and so may have unlinked something. */
void vt_note_relinking(vtfix_mirror *mirror);

/* ---- remove.c ---- */

vtfix_status vt_remove(struct vt_operation *operation, const void *request);

#endif
