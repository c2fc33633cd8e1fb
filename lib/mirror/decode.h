/* The decoder makes the originals' bytes from the device's, and what a download keeps meanwhile. */
#ifndef VT_DECODE_H
#define VT_DECODE_H

#include "lib/mirror/batches.h"

/* A shared pointer that the device has changed. */
struct vt_reassignment {
    uint64_t slot;
    uint64_t target;
    uint64_t donor;
    struct vt_item item;
};

/* A shared slot of the host's, by the start of the object that it points to. */
struct vt_holder {
    uint64_t object;
    uint64_t slot;
};

struct vt_download {
    struct vt_operation *operation;
    /* What is to be written. NULL if that is only what the user chose. */
    struct vt_block_set *selected;
    struct vt_index *parent_index;
    struct vt_staging parents; /* as callbacks see them */
    bool has_strays;
    bool writes;

    /* What checking finds. */
    atomic_bool lock;
    /* Mirrored bytes that only the device's objects reach. `device` is 0 for plain data. */
    vt_regions strays;
    VT_VECTOR(uint64_t) strings; /* their starts on the host */
    VT_VECTOR(struct vt_reassignment) reassignments;
    size_t with_donors;
    size_t followed_links;
    VT_VECTOR(struct vt_holder) holders; /* all of them, if they had to be searched for */
    bool has_holders;
    bool has_parked_holders;
};

/* A vt_shipment's task, with the download for its context. It checks the batch or, once all has
 * been checked, writes it. */
vtfix_status vt_decode_batch(struct vt_shipment *shipment, const struct vt_cargo *cargo);

/* Puts the host's addresses into the staged parents. */
vtfix_status vt_preview_parents(struct vt_download *download);

/* Refuses a noted string that has no end in the mirror, and notes what is stray of the others. With
 * nothing selected, only strings among the `chosen` come back, and so need checking. */
vtfix_status vt_check_strings(struct vt_download *download, const vt_blocks *chosen);

/* Finds a donor for each reassignment that has none yet. */
vtfix_status vt_find_donors(struct vt_download *download);

/* Has the user move the reference counts. Once this succeeds, the slots hold their new pointers. */
vtfix_status vt_reassign(struct vt_download *download);

#endif
