/* The decoder makes the originals' bytes from the device's, and what a download keeps meanwhile. */
#ifndef VT_DECODE_H
#define VT_DECODE_H

#include "lib/mirror/batches.h"

/* A shared pointer that the device has changed. */
struct vt_reassignment {
    uint64_t slot;
    uint64_t target;
    uint64_t donor;
    uint64_t displaced; /* the host's old target */
    struct vt_item item;
};

/* A pointer of the device's to something in the mirror that the download has not reached. */
struct vt_doubt {
    struct vt_target target;
    struct vt_item item;
    size_t offset;
};

struct vt_download {
    struct vt_operation *operation;
    const struct vt_index *reached; /* on the host, with the objects' parents */
    struct vt_staging parents;      /* as callbacks see them */
    bool has_tails;                 /* so not all that is checked has been reached */
    bool writes;

    /* What checking finds. */
    atomic_bool lock;
    atomic_bool relinks;         /* a pointer or a length is to change */
    VT_VECTOR(uint64_t) strings; /* their starts on the host */
    VT_VECTOR(struct vt_reassignment) reassignments;
    VT_VECTOR(struct vt_doubt) doubts;
    vt_regions tails; /* arrays that are longer on the device */
};

/* A vt_shipment's task, with the download for its context. It checks the batch or, once all has
 * been checked, writes it. */
vtfix_status vt_decode_batch(struct vt_shipment *shipment, const struct vt_cargo *cargo);

/* Writes no page that has not changed, since it may be read-only. */
void vt_write_changes(const struct vt_piece *piece);

/* Puts the host's addresses into the staged parents. */
vtfix_status vt_preview_parents(struct vt_download *download);

/* For `host`, which the device links to. */
vtfix_status vt_fail_unlinked(uint64_t host);

/* Refuses to undo what the host has changed of an object's pointers, lengths and opaque fields.
 * `record` may be NULL, and so may `preview`, which is what callbacks see of the device's bytes.
 * After a failure the recorder's visitor has the place. */
vtfix_status vt_check_undoing(const struct vt_operation *operation, struct vt_recorder *recorder,
                              const struct vt_item *item, const union vt_record *record,
                              const char *device, const char *preview);

/* Refuses a noted string that comes back with these blocks, and does not end in what is reached. */
vtfix_status vt_check_strings(struct vt_download *download, const struct vt_block *blocks,
                              size_t count);

/* A shared slot outside the mirror that owns the object at `host`, or 0. */
uint64_t vt_outside_owner(const vtfix_mirror *mirror, uint64_t host);

/* Finds a donor for each reassignment, first among what is `chosen` if that is set, and has the
 * user move the reference counts. Once this succeeds, the slots hold their new pointers. */
vtfix_status vt_reassign(struct vt_download *download, const vt_blocks *chosen);

#endif
