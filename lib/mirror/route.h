/* A route lets a whole call do without a walk. It lists the index's blocks, in pieces called stops,
 * each after its parent: a stop that points to all of that block. For each it keeps a checksum of
 * its outline, and what the encoder made of that outline.
 *
 * A call first goes along the route and changes nothing (inspect.c). While a parent's outline is as
 * it was, its children are alive, and may be read. Where an outline has changed, the walker, the
 * heap and the encoder do their usual work, from there alone (births.c). Then the stops cross that
 * either side has changed (cross.c).
 *
 * A route applies no rule of its own, and refuses nothing. Where it cannot tell, or anything fails,
 * it gives up: its edits are undone, and the call walks.
 *
 * Invariants: each block of the index has stops, which follow one another; a block with an owner
 * has that for its parent; and a block that any other stop points to is marked as shared. */
#ifndef VT_ROUTE_H
#define VT_ROUTE_H

#include "lib/mirror/private.h"
#include "lib/mirror/written.h"
#include "lib/type/outline.h"

/* It needs no message, since the walk will have the last word. */
#define VT_GIVE_UP VTFIX_ERROR_OBJECT

enum {
    VT_ROOTS = 0, /* the stop that stands for them */
    VT_STOP_BITS = 28,
    VT_STOP_TYPE_BITS = 16,
    VT_KEY_BITS = 11,
    VT_NO_KEY = (1 << VT_KEY_BITS) - 1,
    /* The most for a stop and for a leg. A leg that has VT_LEG_BYTES takes no more stops. */
    VT_STOP_BYTES = 512 << 10,
    VT_LEG_STOPS = 1000,
    VT_LEG_BYTES = 192 << 10
};

struct vt_stop {
    uint64_t host : VT_ADDRESS_BITS;
    /* The word with the table that tells its type. Nothing else is safe to read before that. */
    uint64_t key : VT_KEY_BITS;
    uint64_t single : 1;
    uint64_t is_string : 1; /* its length is where its zero is */
    uint64_t is_mixed : 1;  /* something points to a member of its block */
    uint64_t is_loose : 1;  /* it has a pointer whose meaning depends on what lies around that */
    uint64_t is_padded : 1; /* the rest of its last word on the device is no other block's */
    uint64_t parent : VT_STOP_BITS;
    uint64_t type : VT_STOP_TYPE_BITS;
    uint64_t bytes : 20;
};

/* What only a stop that may have changed needs. */
struct vt_stop_places {
    uint64_t device;
    uint32_t record;      /* its first */
    uint32_t first_value; /* it has one for each watch of each object */
};

/* What a call has found of a stop. Up to VT_RESHAPED it is alive, and the lowest two bits say that
 * it crosses. */
enum {
    VT_UNCHANGED,
    VT_CHANGED,       /* in its values, on either side */
    VT_RESHAPED,      /* in its outline, or it is new */
    VT_KEPT = 4,      /* by a parent that is reshaped; it is still to be looked at */
    VT_LOST = 8,      /* by its parent, and so dead unless something else reaches it */
    VT_REPLACED = 12, /* by something else at the same address */
    VT_GONE = 16      /* in an earlier call */
};

/* Stops that one thread takes together. */
struct vt_leg {
    uint64_t first;
    uint32_t last_parent; /* of those in earlier legs */
    uint32_t bytes;
    uint32_t changed_bytes; /* the most that they take of a chunk */
    uint32_t changed_count;
    atomic_bool is_inspected;
};

/* A block's note is the number of its first stop, or 0, with these. */
enum {
    VT_NOTE_CLAIMED = 1 << VT_STOP_BITS, /* by its parent */
    VT_NOTE_SHARED = VT_NOTE_CLAIMED << 1,
    VT_NOTE_STRING = VT_NOTE_CLAIMED << 2
};
#define VT_NOTE_MIXED (UINT32_C(1) << 31)

typedef VT_VECTOR(uint32_t) vt_numbers;

struct vt_route {
    /* These four have an item for each stop. */
    VT_VECTOR(struct vt_stop) stops;
    VT_VECTOR(struct vt_stop_places) places;
    VT_VECTOR(uint64_t) outline_sums;
    VT_VECTOR(uint8_t) states;
    VT_VECTOR(uint64_t) values;
    VT_VECTOR(struct vt_leg) legs;
    vt_numbers notes;                      /* by each block's first record */
    VT_VECTOR(struct vt_outline) outlines; /* by type id */
    bool refuses_downloads;
    bool has_guarded_types;
    bool is_outdated; /* a download has walked, and may have changed outlines and their records */
    struct vt_written written;
    size_t calls;
    /* Stops and records that are gone keep their room, so past these it is made anew. */
    size_t most_stops;
    size_t most_records;
};

static inline uint32_t *vt_note_of(const struct vt_route *route, const struct vt_index *index,
                                   const struct vt_block *block)
{
    return &route->notes.items[vt_record_at(index, block, block->host) - index->records.items];
}

static inline uint32_t vt_first_stop(const uint32_t *note)
{
    return __atomic_load_n(note, __ATOMIC_RELAXED) % VT_NOTE_CLAIMED;
}

static inline size_t vt_leg_end(const struct vt_route *route, size_t leg)
{
    return leg + 1 < route->legs.count ? route->legs.items[leg + 1].first : route->stops.count;
}

static inline struct vt_block vt_stop_objects(struct vt_stop stop)
{
    return (struct vt_block){
        .host = stop.host, .bytes = stop.bytes, .type = stop.type, .single = stop.single};
}

static inline size_t vt_value_count(const struct vt_outline *outline, struct vt_stop stop)
{
    const size_t count = outline->watches.count;
    return stop.single || !count ? count : stop.bytes / outline->type->size * count;
}

static inline uint64_t vt_sum_outlines(const struct vt_outline *outline, struct vt_stop stop)
{
    const char *object = (const char *)(uint64_t)stop.host;
    uint64_t sum = vt_outline_sum(outline, object);
    for (size_t at = stop.single || !outline->watches.count ? stop.bytes : outline->type->size;
         at < stop.bytes; at += outline->type->size)
        sum = vt_mix(sum) + vt_outline_sum(outline, object + at);
    return sum;
}

/* Whether the stop is one object that has only a simple form. Most are, and get loops of their own.
 */
static inline bool vt_is_simple_stop(const struct vt_outline *outline, struct vt_stop stop)
{
    return stop.single && outline->type->summed_words && vt_is_simple(outline->type);
}

/* With ?: here, clang makes invalid code, and version 14 crashes on it. */
VT_PREFETCHER void vt_prefetch(const void *address, bool writes)
{
    if (writes)
        __builtin_prefetch(address, 1);
    else
        __builtin_prefetch(address);
}

VT_PREFETCHER void vt_prefetch_stop(struct vt_stop stop, bool writes)
{
    const char *host = (const char *)(uint64_t)stop.host;
    const size_t last = VT_MIN((size_t)stop.bytes, 3 * (size_t)VT_CACHE_LINE) - 1;
    for (size_t at = 0; at < last; at += VT_CACHE_LINE)
        vt_prefetch(host + at, writes);
    vt_prefetch(host + last, writes);
}

static inline bool vt_crosses(uint8_t state)
{
    return state & (VT_CHANGED | VT_RESHAPED);
}

static inline void vt_count_changes(struct vt_leg *leg, struct vt_stop like, size_t count)
{
    const size_t padding = like.key == VT_NO_KEY ? 2 * (size_t)VT_WORD : 0;
    leg->changed_bytes += (uint32_t)(count * (like.bytes + padding + sizeof(struct vt_move)));
    leg->changed_count += (uint32_t)count;
}

/* How many changes a call follows. With more, a walk is quicker. */
static inline size_t vt_most_changes(const struct vt_route *route)
{
    return route->stops.count / 8 + 256;
}

/* ---- edges.c ---- */

/* A pointer, and the block that it leads to. */
struct vt_edge {
    struct vt_block *block; /* NULL if the index has none there */
    struct vt_target target;
    uint64_t owner; /* the slot's address, if it owns the block */
    uint32_t key;   /* as a stop's */
    bool is_followed;
    bool is_string;
};

/* Its users make it the first member of their own state. */
struct vt_edge_finder {
    struct vt_visitor visitor;
    struct vt_operation *operation;
    vtfix_status (*on_edge)(struct vt_edge_finder *finder, const struct vt_edge *edge);
    bool is_loose; /* as a stop's */
    struct vt_readable readable;
};

void vt_edge_finder_init(struct vt_edge_finder *finder, struct vt_operation *operation,
                         vtfix_status (*on_edge)(struct vt_edge_finder *, const struct vt_edge *));

/* For objects that are alive. */
vtfix_status vt_each_edge(struct vt_edge_finder *finder, const struct vt_block *objects);
vtfix_status vt_each_root_edge(struct vt_edge_finder *finder);

/* Whether it leads to all of its block, as just what the index has. */
bool vt_is_exact(const struct vt_edge *edge);

/* Whether it may be the block's parent. */
bool vt_can_claim(const struct vt_edge *edge);

/* ---- route_build.c ---- */

/* Reads the reshaped stops anew or, with NULL, the roots. It adds stops for the blocks without any
 * that they reach, which must be `block_count` in all. */
vtfix_status vt_extend_route(struct vt_operation *operation, const vt_numbers *reshaped,
                             size_t block_count);

/* ---- inspect.c ---- */

/* A block that is lost or replaced. */
struct vt_loss {
    struct vt_block block;
    struct vt_cursor cursor;
    uint32_t note;
};

/* Lists of stops, in no order. All zero is an empty one. */
struct vt_inspection {
    vt_numbers reshaped;
    vt_numbers loose;
    VT_VECTOR(struct vt_loss) losses;
};

/* Gives each stop its state. For a download, it gives up at any change of an outline. */
vtfix_status vt_inspect(struct vt_operation *operation, vtfix_side to, struct vt_inspection *found);
void vt_inspection_free(struct vt_inspection *found);

/* ---- births.c ---- */

/* Edits the index, the heap and the route to hold just what the host now reaches. */
vtfix_status vt_follow_births(struct vt_operation *operation, struct vt_inspection *found);

/* ---- cross.c ---- */

/* Carries the stops that have changed, and records them. */
vtfix_status vt_cross(struct vt_operation *operation, vtfix_side to);

#endif
