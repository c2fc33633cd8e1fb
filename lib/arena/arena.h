/* What the arena's files share: the arena, and what a mirror keeps of it. */
#ifndef VT_ARENA_H
#define VT_ARENA_H

#include "lib/mirror/mirror.h"

enum {
    VT_DATA_ALIGNMENT = 16
};

/* Pinned memory. Its first byte stays unused, or vtfix_free would take an object for memory of
 * vtfix_alloc. So does its last, so that a pointer just past it is never the next slab's. */
struct vt_slab {
    uint64_t host;
    size_t bytes;
    uint64_t used;    /* nothing from this address on has ever been handed out */
    size_t alignment; /* the most that its objects need, and so its device copies have */
    vtfix_registry *pinned_by;
};

/* Where a type's next objects go: the rest of one of its blocks. */
struct vt_open_run {
    uint64_t next;
    uint64_t end;
    size_t capacity;
};

/* What the allocator must know of a mirror. */
struct vt_reader {
    struct vt_reader *next;
    uint64_t seen; /* the arena's `dropped` at its last sync */
    /* For each slab, where the mirror's first copy of it ends. No block may have that byte. */
    VT_VECTOR(uint64_t) fences;
};

struct vt_rover {
    size_t slab;
    uint64_t host;
};

struct vtfix_arena {
    atomic_size_t references;
    vtfix_registry *registry;
    struct vt_types *types; /* the registry's */
    unsigned forks;         /* that the process had been through when it was made */
    atomic_bool lock;
    VT_VECTOR(struct vt_open_run) open; /* by type id */
    VT_VECTOR(struct vt_slab) slabs;
    struct vt_block_set blocks; /* with those that were dropped */
    vt_edits edits;
    struct vt_reader *readers;
    uint64_t dropped;           /* bytes, over its whole life */
    uint64_t rewound;           /* how many of those were free when the rovers last started over */
    struct vt_rover rovers[64]; /* by the logarithm of the size that they look for */
    bool has_cursors;           /* a type has a pointer that may lie just past its target */
};

/* ---- room.c: all but the last two are called with the lock held ---- */

/* Adds a block of zeroes to the arena. `block` has the type and the most bytes that are wanted, and
 * gets a place and at least `least` bytes. */
vtfix_status vt_arena_take(vtfix_arena *arena, struct vt_block *block, size_t least,
                           size_t alignment);

/* The bytes must lie in live blocks of the type. */
vtfix_status vt_arena_give_back(vtfix_arena *arena, struct vt_block dropped);

vtfix_status vt_arena_close_run(vtfix_arena *arena, struct vt_open_run *open);

/* Pins again, through a registry that has been entered, what a reset has unpinned. */
vtfix_status vt_arena_keep_pinned(vtfix_arena *arena, vtfix_registry *registry);

void vt_slab_free(const struct vt_slab *slab);

/* The end of a block's objects. */
static inline uint64_t vt_objects_end(const vtfix_arena *arena, const struct vt_block *block)
{
    const struct vt_open_run *open = block->type ? &arena->open.items[block->type] : NULL;
    return open && open->end == vt_end(block) ? open->next : vt_end(block);
}

/* Nothing is put in the padding after plain data, so that a region can span it. */
static inline uint64_t vt_padded_end(const struct vt_block *block)
{
    return block->type ? vt_end(block) : vt_round_up(vt_end(block), VT_DATA_ALIGNMENT);
}

/* ---- layout.c ---- */

/* A slab, or its part on one side of a fence, with a device copy that is laid out alike. */
struct vt_window {
    uint64_t host;
    uint64_t device;
    uint64_t offset; /* if all of a mirror's windows lay in a row */
    size_t bytes;
    size_t copied; /* by an update; it never falls */
    size_t alignment;
};

typedef VT_VECTOR(struct vt_window) vt_windows;

struct vt_arena_mirror {
    vtfix_arena *source;
    struct vt_reader reader;
    vt_windows windows; /* by host address */
    vt_regions regions;
    size_t objects;
    struct vt_job job;
    void *tables; /* the arrays that the job's tiling leads to */
    size_t table_bytes;
    bool is_torn; /* the device failed while they were being replaced */
};

static inline struct vt_arena_mirror *vt_arena_part(const vtfix_mirror *mirror)
{
    return vt_holdings(mirror)->state;
}

/* What a mirror is to hold. All zero is an empty one. */
struct vt_arena_layout {
    vt_blocks blocks;
    vt_windows windows;
    vt_regions regions;
    VT_VECTOR(struct vt_tile) tiles;
    VT_VECTOR(struct vt_typed_region) typed_regions;
    VT_VECTOR(const struct vt_type *) targets;
    uint64_t dropped;
    uint64_t segment; /* that it added to the mirror's heap, or 0 */
    size_t objects;
};

/* Lays out what the arena holds now, but for the arrays that name types. vt_tile_arena makes
 * those, with the types that `side` can read. */
vtfix_status vt_lay_out_arena(vtfix_mirror *mirror, struct vt_arena_layout *layout);
vtfix_status vt_tile_arena(const vtfix_mirror *mirror, struct vt_arena_layout *layout,
                           vtfix_side side);
void vt_arena_layout_free(struct vt_arena_layout *layout);

static inline const struct vt_window *vt_window_at(const vt_windows *windows, uint64_t host)
{
    return &windows->items[VT_COUNT_UP_TO(windows, host) - 1];
}

/* Whether the arena has dropped any of a mirror's bytes since; and the parts that it has not. */
bool vt_holds_dropped(const vtfix_mirror *mirror);
vtfix_status vt_find_undropped(const vtfix_mirror *mirror, vt_blocks *kept);

/* ---- mirror.c ---- */

/* Sends the originals, to the job's destination if it has one, runs the job, and waits. */
vtfix_status vt_run_arena_job(const vtfix_mirror *mirror, const struct vt_job *job,
                              struct vt_tally *tally);

/* ---- download.c ---- */

vtfix_status vt_download_arena(struct vt_operation *operation, const void *request);

#endif
