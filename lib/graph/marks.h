/* Bitmaps over the address space, one bit for each 8 bytes, which any number of threads may set.
 * Each is called a plane. Its leaves appear where the graph lies, and a hash table finds them. */
#ifndef VT_MARKS_H
#define VT_MARKS_H

#include "lib/base/scratch.h"
#include "lib/index/block.h"

enum {
    VT_LEAF_BITS = 15,
    VT_WORD_BITS = 9,
    VT_LEAF_WORDS = 1 << (VT_LEAF_BITS - VT_WORD_BITS),
    /* The plane of objects' starts. After each of its words comes a companion. */
    VT_STARTS = 0
};

struct vt_mark_cell {
    uint64_t key;
    uint64_t *leaf;
};

struct vt_mark_table {
    size_t mask;   /* one less than the number of cells */
    size_t unused; /* keeps each cell within a cache line */
    struct vt_mark_cell cells[];
};

/* All zero is an empty one. A full table is replaced, and stays readable. */
struct vt_marks {
    struct vt_mark_table *_Atomic table;
    char apart[VT_CACHE_LINE];
    atomic_bool locked;
    atomic_size_t used;
};

/* A plane of a type's own. `kind` is under 128. */
static inline uint64_t vt_plane(const struct vt_type *type, uint64_t kind)
{
    return (uint64_t)type->id << 7 | kind;
}

static inline uint64_t vt_mark_key(uint64_t plane, uint64_t host)
{
    return UINT64_C(1) << 63 | plane << (VT_ADDRESS_BITS - VT_LEAF_BITS) | host >> VT_LEAF_BITS;
}

static inline uint64_t vt_mark_bit(uint64_t host)
{
    return UINT64_C(1) << (host / VT_WORD % 64);
}

static inline size_t vt_word_index(uint64_t plane, uint64_t host)
{
    return (host >> VT_WORD_BITS) % VT_LEAF_WORDS * (plane == VT_STARTS ? 2 : 1);
}

static inline size_t vt_first_cell(uint64_t key)
{
    return key + (vt_hash(key >> (VT_ADDRESS_BITS - VT_LEAF_BITS)) >> 32);
}

/* The cell that has this key, or the empty one where it belongs. Neighbours get neighbouring cells,
 * so that a heap's leaves never collide; where others do, each goes on by a step of its own. */
static inline struct vt_mark_cell *vt_mark_cell(struct vt_mark_table *table, uint64_t key,
                                                uint64_t *found)
{
    for (size_t i = vt_first_cell(key);; i += vt_hash(key) >> 32 | 1) {
        struct vt_mark_cell *cell = &table->cells[i & table->mask];
        *found = vt_acquire(&cell->key);
        if (__builtin_expect(*found == key, true) || !*found)
            return cell;
    }
}

/* The word that has the mark for `host`, or NULL if it has no leaf yet. */
static inline uint64_t *vt_find_mark(const struct vt_marks *marks, uint64_t plane, uint64_t host)
{
    struct vt_mark_table *table = atomic_load_explicit(&marks->table, memory_order_acquire);
    uint64_t found = 0;
    if (!table || host >> VT_ADDRESS_BITS)
        return NULL;
    const struct vt_mark_cell *cell = vt_mark_cell(table, vt_mark_key(plane, host), &found);
    return found ? cell->leaf + vt_word_index(plane, host) : NULL;
}

/* The table as it is now, for a loop that looks up many starts. */
struct vt_starts {
    const struct vt_mark_cell *cells;
    size_t mask;
};

static inline struct vt_starts vt_starts_of(const struct vt_marks *marks)
{
    static const struct vt_mark_cell none;
    const struct vt_mark_table *table = atomic_load_explicit(&marks->table, memory_order_acquire);
    return table ? (struct vt_starts){table->cells, table->mask} : (struct vt_starts){&none, 0};
}

/* vt_find_mark for an address of at most 48 bits, but NULL unless the first cell has the leaf. */
static inline uint64_t *vt_peek_start(struct vt_starts starts, uint64_t host)
{
    const uint64_t key = vt_mark_key(VT_STARTS, host);
    const struct vt_mark_cell *cell =
        &starts.cells[((host >> VT_LEAF_BITS) + vt_first_cell(vt_mark_key(VT_STARTS, 0))) &
                      starts.mask];
    return vt_acquire(&cell->key) == key ? cell->leaf + vt_word_index(VT_STARTS, host) : NULL;
}

vtfix_status vt_add_leaf(struct vt_marks *marks, struct vt_scratch *scratch, uint64_t plane,
                         uint64_t host, uint64_t **word);

static inline vtfix_status vt_make_mark(struct vt_marks *marks, struct vt_scratch *scratch,
                                        uint64_t plane, uint64_t host, uint64_t **word)
{
    *word = vt_find_mark(marks, plane, host);
    return *word ? VTFIX_OK : vt_add_leaf(marks, scratch, plane, host, word);
}

/* True for the one caller that sets the mark. A thread that is `alone` needs no atomics. */
static inline bool vt_claim(uint64_t *word, uint64_t host, bool alone)
{
    const uint64_t bit = vt_mark_bit(host);
    const uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    if (seen & bit)
        return false;
    if (!alone)
        return !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit);
    *word = seen | bit;
    return true;
}

/* Once the companions are running counts: how many marks lie at or before `host`. */
static inline size_t vt_rank(const uint64_t *word, uint64_t host)
{
    return word[1] + (size_t)__builtin_popcountll(word[0] & (2 * vt_mark_bit(host) - 1));
}

enum {
    VT_PIECE_OBJECTS = 64
};

typedef vtfix_status (*vt_piece_task)(void *context, uint64_t host, size_t count);

/* Cuts an array of a type with slots into pieces of at most VT_PIECE_OBJECTS, and runs `task` for
 * those that are new. However many views of an array there are, the work stays linear. */
vtfix_status vt_claim_array(struct vt_marks *marks, struct vt_scratch *scratch,
                            const struct vt_type *type, uint64_t host, size_t count,
                            vt_piece_task task, void *context);

#endif
