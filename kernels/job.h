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
    VT_WARP_THREADS = 32
};

/* One address of a table or function. A cell is one 32-byte sector of the GPU's cache. */
struct __attribute__((aligned(16))) vt_cell {
    uint64_t key;
    uint32_t entry;
    /* Set where the table stands for a type with no other slot, so that most objects need no
     * more than this cell. */
    uint16_t lone_size;
    uint8_t lone_offset;
    uint8_t lone_alignment_mask;
    uint64_t to[2]; /* by vtfix_side; the host's is 0 until it is learned */
};

/* Open addressing in 2^bits cells. Captured graphs hold this address, so the cells never move:
 * the key of one more cell links to a table twice as large. */
struct vt_map {
    const struct vt_cell *cells;
    uint32_t bits;
};

/* A module's image is its entries, then the plans of their types. */
struct vt_entry {
    uint64_t device;
    uint64_t dispatch_offset;
    uint64_t plan; /* offset in the image; 0 if the entry stands for no type */
    uint64_t kind; /* vtfix_entry_kind */
};

#define VT_NO_ENTRY UINT32_MAX

/* A slot of a flattened type: never an embedded one. */
struct vt_slot {
    uint64_t offset;
    uint64_t size;
    uint64_t element_size;
    uint64_t inset;
    uint64_t length;     /* a constant, or the offset of a sibling */
    uint32_t expected;   /* dispatch: id of the type that its table must stand for, or 0 */
    uint32_t only_entry; /* dispatch: its one possible table, or VT_NO_ENTRY */
    uint8_t kind;        /* vtfix_slot_kind */
    uint8_t flags;       /* VTFIX_POINTER_... */
    uint8_t length_kind; /* vtfix_length_kind */
    uint8_t length_width;
};

enum {
    VT_PLAN_POINTERS = 1,  /* data pointers or callbacks */
    VT_PLAN_CALLBACKS = 2, /* callbacks or computed lengths */
    VT_PLAN_HOST_FIELDS = 4,
    VT_PLAN_NO_DOWNLOAD = 8,
    VT_PLAN_GUARDED = 16
};

/* A flattened type. Its slots follow it in memory, in order of offset. */
struct vt_plan {
    uint64_t size;
    uint64_t alignment;
    uint32_t id;
    uint32_t flags;
    uint64_t slot_count;
};

/* Host bytes that have a device copy. */
struct vt_region {
    uint64_t host;
    uint64_t bytes;
    uint64_t device;
};

/* One block's share of a job of many runs. */
struct vt_tile {
    uint64_t offset;
    uint64_t count;
    const struct vt_plan *plan;
};

enum {
    VT_JOB_LIST = 1,     /* source and destination are arrays of pointers */
    VT_JOB_ANY_BASE = 2, /* a pointer may lead to any base of its object */
    VT_JOB_VOUCHED = 4,
    VT_JOB_COPY = 8,      /* the job moves each sound object's bytes too */
    VT_JOB_UPLOAD = 16,   /* host-only fields become zero */
    VT_JOB_DOWNLOAD = 32, /* host-only fields are kept */
    VT_JOB_LIVE = 64,
    VT_JOB_CENSUS = 128, /* count, and write nothing */
    VT_JOB_LONE = 256,   /* try the cell alone first */
    VT_JOB_BLIND = 512   /* store `blind` at key_offset, and that is all */
};

struct vt_fault;

struct vt_job {
    struct vt_map map;
    const char *image;
    const struct vt_plan *plan; /* NULL where each object's table says what it is */
    const char *source;
    char *destination; /* the source, for work in place */
    uint64_t count;
    uint64_t stride;
    uint64_t extent;      /* an array's bytes */
    uint64_t first_index; /* for reporting, where a run is done in parts */
    uint64_t key_offset;
    uint64_t blind;
    uint32_t only_entry; /* with LONE: the one table allowed, or VT_NO_ENTRY */
    uint32_t flags;
    uint32_t to;                 /* vtfix_side */
    uint32_t objects_per_thread; /* 1, or with LONE 2 */
    /* An arena: `count` tiles, and the regions that data pointers may lead into, in order. */
    const struct vt_tile *tiles;
    const struct vt_region *regions;
    uint64_t region_count;
    struct vt_tally *tally;
    uint64_t *alarm; /* if set, a word of the host's that any fault makes 1 */
    /* If set, the host's own check of an object, before it is written over. */
    bool (*veto)(const struct vt_plan *plan, const char *source, const char *destination,
                 struct vt_fault *fault);
};

static inline bool vt_job_is_lone(const struct vt_job *job)
{
    return job->flags & (VT_JOB_LONE | VT_JOB_BLIND);
}

/* A piece of a scatter or gather. */
struct vt_move {
    char *destination;
    const char *source;
    uint64_t bytes;
};

#endif
