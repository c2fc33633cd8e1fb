/* Blocks of host memory, and ordered sets of them. */
#ifndef VT_BLOCK_H
#define VT_BLOCK_H

#include "lib/type/visit.h"

enum {
    VT_ADDRESS_BITS = 48,
    VT_BYTES_BITS = 40,
    VT_STREAM_AHEAD = 64 /* blocks that a pass over many prefetches */
};

/* One object, an array of them, or plain data. It is packed because a mirror keeps little else. */
struct vt_block {
    uint64_t host;
    __extension__ union {
        struct {
            uint64_t bytes : VT_BYTES_BITS;
            uint64_t type : VT_TYPE_ID_BITS; /* VT_PLAIN_DATA, or an id */
            uint64_t single : 1;             /* one object, whose callback may say its size */
            uint64_t is_vector : 1;          /* an array that one pointer owns alone */
            uint64_t is_mixed : 1;           /* something of another type was reached inside it */
            uint64_t alone : 1;              /* no other block has a byte in its device words */
        };
        uint64_t bits;
    };
    __extension__ union {
        /* Once it has a place. */
        struct {
            uint32_t device_low;
            uint16_t device_high;
            uint8_t owner_high; /* the unique pointer to it that was sent last; see vt_is_owner */
            bool has_record;
            uint32_t owner_low;
            uint32_t record; /* see vt_record_at */
        };
        /* Until then. */
        struct {
            uint32_t alignment; /* that things inside it need, or 0 */
            uint32_t unused[2];
            uint16_t is_glued;         /* a new mirror keeps it right behind its neighbour */
            uint16_t overlaps_nothing; /* in the mirror's index, if that is known */
        };
        /* In an arena. */
        struct {
            uint64_t no_device;
            uint64_t dropped_at; /* the arena's `dropped` of that time; 0 while it is in use */
        };
    };
};

/* Busy loops write `bits` whole: a load that follows narrower stores waits for them. */
#define VT_SINGLE_BIT (UINT64_C(1) << (VT_BYTES_BITS + VT_TYPE_ID_BITS))
#define VT_VECTOR_BIT (VT_SINGLE_BIT << 1)
#define VT_ALONE_BIT (VT_SINGLE_BIT << 3)

typedef VT_VECTOR(struct vt_block) vt_blocks;

static inline uint64_t vt_end(const struct vt_block *block)
{
    return block->host + block->bytes;
}

/* Where the block's byte at `host` lies on the device. */
static inline uint64_t vt_device_at(const struct vt_block *block, uint64_t host)
{
    return ((uint64_t)block->device_high << 32 | block->device_low) + (host - block->host);
}

static inline uint64_t vt_device(const struct vt_block *block)
{
    return vt_device_at(block, block->host);
}

static inline void vt_set_device(struct vt_block *block, uint64_t device)
{
    block->device_low = (uint32_t)device;
    block->device_high = (uint16_t)(device >> 32);
}

/* The block with its two addresses exchanged, for a set that is ordered by the device's. */
static inline struct vt_block vt_reversed(const struct vt_block *block)
{
    struct vt_block reversed = {.host = vt_device(block), .bits = block->bits};
    vt_set_device(&reversed, block->host);
    return reversed;
}

/* The slot's address is cut to 43 bits. Threads race only if a declaration is false. */
static inline void vt_set_owner(struct vt_block *block, uint64_t slot)
{
    __atomic_store_n(&block->owner_low, (uint32_t)(slot / VT_WORD), __ATOMIC_RELAXED);
    __atomic_store_n(&block->owner_high, (uint8_t)(slot / VT_WORD >> 32), __ATOMIC_RELAXED);
}

static inline bool vt_is_owner(const struct vt_block *block, uint64_t slot)
{
    return block->owner_low == (uint32_t)(slot / VT_WORD) &&
           block->owner_high == (uint8_t)(slot / VT_WORD >> 32);
}

static inline bool vt_contains(const struct vt_block *outer, const struct vt_block *inner)
{
    return outer->host <= inner->host && vt_end(inner) <= vt_end(outer);
}

/* NULL for plain data. */
static inline struct vt_type *vt_block_type(const struct vt_types *types,
                                            const struct vt_block *block)
{
    return block->type ? vt_type_by_id(types, block->type) : NULL;
}

/* Whether it holds values alone. */
static inline bool vt_is_data(const struct vt_types *types, const struct vt_block *block)
{
    return !block->type || vt_type_by_id(types, block->type)->is_data;
}

static inline bool vt_has_flags(const struct vt_types *types, const struct vt_block *block,
                                uint32_t flags)
{
    return block->type && (vt_type_by_id(types, block->type)->flags & flags);
}

/* What programs count on of plain data: malloc's alignment, or that of AVX-512 as Eigen does. */
static inline size_t vt_data_alignment(const struct vt_types *types, size_t bytes)
{
    return types->has_wide_loads && bytes >= 32 ? 64 : _Alignof(max_align_t);
}

/* A place on the device keeps the host address's remainder by this. An element's alignment divides
 * both the address and the length of plain data. */
static inline size_t vt_alignment(const struct vt_types *types, const struct vt_block *unplaced)
{
    const uint64_t bits = unplaced->host | unplaced->bytes | 256;
    const size_t own = unplaced->type
                           ? vt_type_by_id(types, unplaced->type)->alignment
                           : VT_MAX(bits & -bits, vt_data_alignment(types, unplaced->bytes));
    return VT_MAX(own, unplaced->alignment);
}

/* The object of a typed block that holds the byte at `host`. */
static inline struct vt_item vt_item_at(const struct vt_types *types, const struct vt_block *block,
                                        uint64_t host)
{
    const struct vt_type *type = vt_type_by_id(types, block->type);
    if (block->single)
        return (struct vt_item){type, block->host, block->bytes, true};
    const size_t skipped = host == block->host ? 0 : (host - block->host) % type->size;
    return (struct vt_item){type, host - skipped, type->size, false};
}

/* Whether both could be parts of one array. */
bool vt_in_step(const struct vt_types *types, const struct vt_block *a, const struct vt_block *b);

/* The part of a placed block that lies between two host addresses. */
struct vt_block vt_part_of(const struct vt_block *block, uint64_t begin, uint64_t end);

/* Sorts parts of blocks, and joins those that overlap. */
void vt_sort_parts(vt_blocks *parts);

struct vt_leaf {
    struct vt_block *blocks;
    uint16_t count;
    uint16_t removed; /* of those: they have no bytes, and keep their places for the next */
    uint16_t capacity;
    bool owned; /* else the blocks are in the set's `loaded` */
};

/* Disjoint blocks in order of address: a B-tree of two levels. All zero is an empty one. */
struct vt_block_set {
    VT_VECTOR(uint64_t) keys; /* the least address that belongs in each leaf, but for the first */
    VT_VECTOR(struct vt_leaf) leaves;
    vt_blocks loaded;
    size_t count;
    size_t owned_leaves;
    size_t emptied_leaves;
};

/* Makes an empty set of sorted blocks without copying them. It takes the vector if it succeeds. */
vtfix_status vt_set_load(struct vt_block_set *set, vt_blocks *sorted);
void vt_set_free(struct vt_block_set *set);
size_t vt_set_bytes(const struct vt_block_set *set);

/* Cursors and pointers to blocks are good until the set is edited. */
struct vt_cursor {
    const struct vt_block_set *set;
    size_t leaf;
    size_t at;
};

/* The first block that ends after `host`, or NULL. */
struct vt_block *vt_set_seek(const struct vt_block_set *set, uint64_t host,
                             struct vt_cursor *cursor);

/* Says that vt_set_seek will soon be asked. */
void vt_set_prefetch(const struct vt_block_set *set, uint64_t host);

static inline struct vt_block *vt_cursor_block(struct vt_cursor *cursor)
{
    for (; cursor->leaf < cursor->set->leaves.count; cursor->leaf++, cursor->at = 0) {
        const struct vt_leaf *leaf = &cursor->set->leaves.items[cursor->leaf];
        for (; cursor->at < leaf->count; cursor->at++)
            if (leaf->blocks[cursor->at].bytes)
                return &leaf->blocks[cursor->at];
    }
    return NULL;
}

static inline struct vt_block *vt_set_next(struct vt_cursor *cursor)
{
    cursor->at++;
    return vt_cursor_block(cursor);
}

/* A loop over the blocks that have a byte from `begin` up to `end`.
 * NOLINTBEGIN(bugprone-macro-parentheses): `block` is a name */
#define VT_EACH_BLOCK(block, cursor, set, begin, end)                                              \
    for (struct vt_block *block = vt_set_seek(set, begin, cursor); block && block->host < (end);   \
         block = vt_set_next(cursor))
/* NOLINTEND(bugprone-macro-parentheses) */

/* As vt_set_seek, and quick if that block is at or right after the cursor. */
static inline struct vt_block *vt_set_advance(struct vt_cursor *cursor, uint64_t host)
{
    struct vt_block *block = vt_cursor_block(cursor);
    if (block && vt_end(block) <= host)
        block = vt_set_next(cursor);
    return block && host - block->host < block->bytes ? block
                                                      : vt_set_seek(cursor->set, host, cursor);
}

/* The block that holds the byte at `host`, or NULL. */
static inline struct vt_block *vt_set_find(const struct vt_block_set *set, uint64_t host)
{
    struct vt_cursor cursor;
    struct vt_block *block = vt_set_seek(set, host, &cursor);
    return block && block->host <= host ? block : NULL;
}

/* How many of these bytes, from the first on, lie in blocks that follow one another on both sides.
 */
uint64_t vt_set_covers(const struct vt_block_set *set, uint64_t host, uint64_t bytes);

/* Whether blocks hold all these bytes, wherever they lie on the device. */
bool vt_has_bytes(const struct vt_block_set *set, uint64_t host, uint64_t bytes);

/* Edits that can be taken back, with no need of memory. */
struct vt_edit {
    struct vt_block_set *set;
    struct vt_block block;
    bool added;
};

typedef VT_VECTOR(struct vt_edit) vt_edits;

/* `edits` may be NULL. A block that is added must overlap no other. */
vtfix_status vt_set_add(struct vt_block_set *set, const struct vt_block *block, vt_edits *edits);
vtfix_status vt_set_remove(const struct vt_cursor *cursor, vt_edits *edits);

/* Takes these bytes out. With `types`, a block that would keep part of an object goes whole. */
vtfix_status vt_set_carve(struct vt_block_set *set, uint64_t begin, uint64_t end,
                          const struct vt_types *types, vt_edits *edits);

void vt_undo(vt_edits *edits);

/* Frees empty leaves, once there are many. Earlier edits can no longer be taken back. */
void vt_set_tidy(struct vt_block_set *set);

/* The same, and makes every leaf full. Without memory for that it does nothing. */
void vt_set_pack(struct vt_block_set *set);

#endif
