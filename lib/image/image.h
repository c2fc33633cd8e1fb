/* What the files of this folder share: an image on its way from or to the device. */
#ifndef VT_IMAGE_H
#define VT_IMAGE_H

#include "kernels/image.h"
#include "lib/image/format.h"
#include "lib/mirror/mirror.h"

typedef VT_VECTOR(struct vt_image_run) vt_image_runs;

/* A loaded mirror has these in place of an index. NULL for any other. */
static inline const vt_image_runs *vt_loaded_runs(const vtfix_mirror *mirror)
{
    return vt_holdings(mirror)->kind->send ? NULL : vt_holdings(mirror)->state;
}

/* An image's type, and the program's that it must equal. */
struct vt_pairing {
    uint32_t number;
    const struct vt_type *type;
};

/* The tables hold device addresses in place of offsets, and the roots in place of words. */
struct vt_image {
    const vtfix_mirror *mirror;
    struct vt_workers *workers;
    bool saves;
    struct vt_tables tables;

    /* For each of the image's types, the program's; NULL until they are known to be equal. */
    VT_VECTOR(const struct vt_type *) locals;
    VT_VECTOR(uint32_t) numbers; /* saving: by a type's id */
    /* Loading: those from `matched` on are still to be compared. */
    VT_VECTOR(struct vt_pairing) pairings;
    size_t matched;
    VT_VECTOR(const struct vt_type *) paired; /* for each of the image's types, the first */

    /* As in a vt_image_job. */
    VT_VECTOR(uint64_t) firsts;
    VT_VECTOR(uint64_t) codes;
    vt_regions spans;
    vt_regions bound;
    vt_regions spaces; /* `host` is a binding's */
};

static inline uint64_t vt_word_in(uint64_t space, uint64_t offset)
{
    return VT_WORD_TAG | space << VT_SPACE_SHIFT | offset;
}

/* Where a device address lies in the image's data. */
static inline uint64_t vt_offset_of(const struct vt_image *image, uint64_t address)
{
    const struct vt_region *span =
        vt_find_region(image->spans.items, image->spans.count, address, 0);
    return span->device % VT_MAX_BYTES + (address - span->host);
}

static inline uint32_t vt_run_flags(const struct vt_tables *tables, const struct vt_image_run *run)
{
    return run->type ? tables->types.items[run->type - 1].flags : 0;
}

/* ---- job.c ---- */

void vt_image_free(struct vt_image *image);

/* Refuses an image in memory that the host cannot touch. */
vtfix_status vt_check_host_memory(vtfix_registry *registry, const void *memory, size_t bytes);

/* Makes `bound` of `spaces`, and `firsts` of the runs. */
vtfix_status vt_index_image(struct vt_image *image);

/* The job's tables, where the host can read them. */
struct vt_image_job vt_image_job_of(const struct vt_image *image);

/* Checks the device's objects, once it has relocated them if it is asked to. */
vtfix_status vt_run_image(struct vt_image *image, bool relocates);

vtfix_status vt_check_roots(const struct vt_image *image);

/* ---- runs.c ---- */

/* Makes the runs, with ids for types, the spans and the size of the data. Orphans
 * are left out unless `all` is set, and `skipped` says whether there are any. */
vtfix_status vt_gather_runs(struct vt_image *image, bool all, bool *skipped);

/* ---- types.c ---- */

/* Text as an image holds it. */
void vt_escape_name(char name[VT_NAME_SIZE], const char *text);
vtfix_status vt_add_name(struct vt_tables *tables, const char *text, uint32_t *name);

/* All of a slot's record but its target and name. */
struct vt_image_slot vt_record_of(const struct vt_slot *slot);

/* That of a type's scanned members, and of its embedded objects'. */
uint32_t vt_digest(const vtfix_type *type);

/* Orders records by all but those, and `expected`. */
int vt_compare_records(const struct vt_image_slot *a, const struct vt_image_slot *b);

/* NULL for plain data. */
vtfix_status vt_target_of(const struct vt_image *image, const struct vt_slot *slot,
                          struct vt_type **target);

/* Adds a type to an image that is being saved, with all that it leads to. NULL has number 0. */
vtfix_status vt_number_type(struct vt_image *image, const struct vt_type *type, uint32_t *number);

/* ---- match.c ---- */

/* Refuses a type that differs from the image's, or that leads to one that does. */
vtfix_status vt_match_type(struct vt_image *image, uint32_t number, const struct vt_type *type);

/* Finds the module's entry for each of the image's. Loading, that fills in `codes`. */
vtfix_status vt_match_entries(struct vt_image *image);

/* Looks among all the types that the registry can know for those that nothing has led to. */
vtfix_status vt_match_by_name(struct vt_image *image);

/* Refuses objects and roots whose types are still not matched. */
vtfix_status vt_check_matched(const struct vt_image *image);

/* ---- callbacks.c ---- */

bool vt_has_callbacks(const struct vt_image *image);

/* Saving, this makes the extra slots; loading, it refuses any but the right ones. */
vtfix_status vt_run_callbacks(struct vt_image *image);

/* ---- write.c ---- */

/* The word for a data pointer; 0 if it leads nowhere. */
uint64_t vt_word_for(const struct vt_image *image, uint64_t pointer);

/* Writes the data, and gives the header their checksum. `codes` has each entry's word. */
vtfix_status vt_write_data(struct vt_image *image, const struct vt_medium *medium);

#endif
