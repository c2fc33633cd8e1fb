/* What the kernels are given: flat data, laid out alike by cc and nvcc. */
#ifndef VT_JOB_H
#define VT_JOB_H

#include <stdbool.h>
#include <stdint.h>
#include <vtfix/registry.h>

#ifdef __CUDACC__
#define VT_SHARED static __device__ __forceinline__
#else
#define VT_SHARED static inline
#endif

enum {
    VT_WORD = 8,
    VT_BLOCK_THREADS = 128,
    VT_WARP_THREADS = 32,
    VT_MOVE_BYTES = 4096 /* the most in one vt_move that the kernel is given */
};

/* One address of a table or function. A cell is one 32-byte sector of the GPU's cache. */
struct __attribute__((aligned(16))) vt_cell {
    uint64_t key;
    uint32_t entry;
    /* Set where the table stands for a type with no other slot, so that most objects need no
     * more than this cell. */
    uint16_t size;
    uint8_t slot_offset;
    uint8_t alignment_mask;
    uint64_t to[2]; /* by vtfix_side; the host's is 0 until it is learned */
};

/* Open addressing in 2^bits cells. Captured graphs hold this address, so the cells never move:
 * the key of one more cell links to a table twice as large. */
struct vt_map {
    const struct vt_cell *cells;
    uint32_t bits;
};

/* A table or function of a module. Each side has an array of these. */
struct vt_entry {
    uint64_t device;
    uint64_t dispatch_offset;
    const struct vt_type *type; /* NULL if it stands for none */
    uint64_t kind;              /* vtfix_entry_kind */
};

#define VT_NO_ENTRY UINT32_MAX

/* One test of a tag. A slot's tests follow one another, the outermost first, so that no tag is read
 * unless its alternative is there. This and vt_factor are records of an image too. */
struct vt_condition {
    uint64_t offset;
    uint64_t mask;
    uint64_t value;
    uint8_t width;
    uint8_t is_negated;
    uint8_t has_next;
    uint8_t zero[5];
};

struct vt_factor {
    uint32_t value;
    uint16_t kind; /* vtfix_length_kind */
    uint16_t width;
};

/* A slot of a compiled type: never an embedded one. */
struct vt_slot {
    uint64_t offset;
    uint64_t size;
    uint64_t element_size;
    uint64_t inset;      /* of a host-only field: how far before it lies the word that it repeats */
    uint64_t length;     /* a constant, or the offset of a sibling */
    uint32_t expected;   /* dispatch: id of the type that its table must stand for, or 0 */
    uint32_t only_entry; /* dispatch: its one possible table, or VT_NO_ENTRY */
    uint8_t kind;        /* vtfix_slot_kind */
    uint8_t flags;       /* VTFIX_POINTER_... */
    uint8_t length_kind; /* vtfix_length_kind */
    uint8_t length_width;
    uint32_t condition; /* the number of its first, from 1; 0 if the slot is always there */
    struct vt_factor factors[2];
    uint64_t furthest; /* where this slot, or any before it, ends */
    uint16_t bias;
    bool is_opaque; /* plain: it may hold a handle or a device address */

    /* For the host alone. */
    bool is_union;
    const vtfix_type *target;
    int64_t (*compute)(const void *object);
    void (*describe)(const void *object, vtfix_description *description);
    uint64_t base; /* where the object that declared it lies, for the two callbacks */
};

enum {
    VT_TYPE_POINTERS = 1,  /* data pointers or callbacks */
    VT_TYPE_CALLBACKS = 2, /* callbacks or computed lengths */
    VT_TYPE_HOST_FIELDS = 4,
    VT_TYPE_NO_DOWNLOAD = 8,
    VT_TYPE_GUARDED = 16,
    VT_TYPE_OWNS = 32, /* by VTFIX_POINTER_UNIQUE slots */
    VT_TYPE_OPAQUE_FIELDS = 64,
    VT_TYPE_UNDESCRIBED = 128, /* it, or an object that it embeds, may hold an unknown address */
    VT_TYPE_CONDITIONS = 256,
    VT_TYPE_NEEDS_MIRROR = 512, /* whatever an object holds */
    VT_TYPE_ALTERNATIVES = 1024 /* two of its slots overlap, unless their conditions differ */
};

enum {
    VT_SIMPLE_POINTERS = 6
};

/* Most objects of most graphs have only a dispatch pointer at their start and a few pointers, each
 * to one object of an abstract type with the same. Those are listed here, for loops of their own.
 */
struct vt_simple_form {
    bool exists;
    uint8_t pointer_count;
    uint16_t offsets[VT_SIMPLE_POINTERS];
};

/* A compiled type: the slots of embedded objects are its own. They follow it in memory, in order of
 * offset, and then their conditions, so a kernel can read a plain copy of it. Only plain slots and
 * those with conditions may overlap others. */
struct vt_type {
    uint64_t size;
    uint64_t alignment;
    uint32_t id;
    uint32_t flags;
    uint64_t slot_count;
    uint64_t first_dispatch;

    /* For the host alone. */
    size_t condition_count;
    uintptr_t key;
    struct vt_type *next; /* whose key has the same hash */
    const vtfix_type *declared;
    char *name;
    const struct vt_type *device_copy; /* NULL until a kernel needs it */
    struct vt_simple_form simple;
    /* A bit for each word that is no host-only field; 0 if its words cannot be listed so. */
    uint64_t summed_words;
    bool owns_device_copy;
    bool is_data; /* all of it is values, so its arrays are plain data */
    bool list;    /* it is a pointer to `declared`, as an element of an array */
};

/* Host bytes that have a device copy. */
struct vt_region {
    uint64_t host;
    uint64_t bytes;
    uint64_t device;
};

/* An arena's objects of one type that has slots; or, with no type, a binding. */
struct vt_typed_region {
    uint64_t host;
    uint64_t bytes;
    const struct vt_type *type;
};

/* Objects of an arena that one block of threads works on. They are reported by their offsets. */
struct vt_tile {
    char *objects;
    uint64_t offset;
    uint32_t count;
    uint32_t first_target; /* where its type's slots begin in the tiling's `targets` */
    const struct vt_type *type;
};

/* What an arena's mirror holds. It stays at one address, so a captured job finds the latest. */
struct vt_tiling {
    const struct vt_tile *tiles;
    uint64_t tile_count;
    const struct vt_region *regions;
    uint64_t region_count;
    const struct vt_typed_region *typed_regions;
    uint64_t typed_region_count;
    /* For each slot of the tiles' types, the type that it points to; NULL if any room will do. */
    const struct vt_type *const *targets;
    uint64_t extent; /* the bytes that must be copied before the job */
};

enum {
    VT_JOB_LIST = 1,     /* source and destination are arrays of pointers */
    VT_JOB_ANY_BASE = 2, /* a pointer may lead to any base of its object */
    VT_JOB_VOUCHED = 4,
    VT_JOB_COPY = 8,      /* the job moves each sound object's bytes too */
    VT_JOB_UPLOAD = 16,   /* host-only fields become zero */
    VT_JOB_DOWNLOAD = 32, /* host-only fields are kept */
    VT_JOB_LIVE = 64,
    VT_JOB_CENSUS = 128,      /* count, and write nothing */
    VT_JOB_SINGLE_SLOT = 256, /* try the cell alone first */
    VT_JOB_UNCHECKED = 512,   /* store `only_table` at key_offset, and that is all */
    VT_JOB_MERGE = 1024       /* of an arena, into copies of its originals at `destination` */
};

struct vt_fault;
struct vt_image_job;

struct vt_job {
    struct vt_map map;
    const struct vt_entry *entries;
    const struct vt_type *type; /* NULL where each object's table says what it is */
    const char *source;
    char *destination; /* the source, for work in place */
    /* Where an array's users know its source and its destination to lie, however it is staged. */
    uint64_t source_home;
    uint64_t destination_home;
    uint64_t count;
    uint64_t stride;
    uint64_t extent;      /* an array's bytes */
    uint64_t first_index; /* for reporting, where a run is done in parts */
    uint64_t key_offset;
    uint64_t only_table;
    uint32_t only_entry; /* with SINGLE_SLOT: the one table allowed, or VT_NO_ENTRY */
    uint32_t flags;
    uint32_t to;                 /* vtfix_side */
    uint32_t objects_per_thread; /* 1, or with SINGLE_SLOT 2 */
    /* An arena's tiles, for `count` blocks of threads, once `extent` bytes have been copied. */
    const struct vt_tiling *tiling;
    /* What data pointers may lead into, in order. */
    const struct vt_region *regions;
    uint64_t region_count;
    const struct vt_image_job *image; /* if set, the job is that of kernels/image.h */
    struct vt_tally *tally;
    uint64_t *alarm; /* if set, a word of the host's that any fault makes 1 */
};

static inline bool vt_job_is_single_slot(const struct vt_job *job)
{
    return job->flags & (VT_JOB_SINGLE_SLOT | VT_JOB_UNCHECKED);
}

/* A piece of a scatter or gather. */
struct vt_move {
    char *destination;
    const char *source;
    uint64_t bytes;
};

/* How many threads share each of so many moves. Where there are many they are small, and a warp
 * takes several, which mostly lie together on the far side of the bus. */
static inline unsigned vt_threads_per_move(uint64_t count)
{
    return count > 1024 ? VT_WARP_THREADS / 4 : VT_WARP_THREADS;
}

/* The pages of some device memory, whose checksums are to be compared and renewed. */
struct vt_page_job {
    const char *memory;
    uint64_t bytes;
    uint64_t page_bytes;
    uint64_t *sums;
    uint8_t *has_changed;
};

#endif
