/* What the files of this folder share: an image on its way from or to the device. */
#ifndef VT_IMAGE_H
#define VT_IMAGE_H

#include "kernels/image.h"
#include "lib/image/format.h"
#include "lib/image/padding.h"
#include "lib/mirror/mirror.h"

/* Where a mirror's objects lie on the device. Types are ids. */
struct vt_placement {
    vt_image_runs runs;
    vt_image_holes holes;
};

/* A loaded mirror has this in place of an index. NULL for any other. */
static inline const struct vt_placement *vt_loaded_placement(const vtfix_mirror *mirror)
{
    return vt_holdings(mirror)->kind->send ? NULL : vt_holdings(mirror)->state;
}

/* An image's type, and the program's that it must equal. */
struct vt_pairing {
    uint32_t number;
    const struct vt_type *type;
};

/* Objects or bytes that a pointer leads to, inside a run of another type. */
struct vt_alias {
    uint64_t furthest; /* where this one, or any before it, ends */
    struct vt_image_run run;
};

/* The tables hold device addresses in place of offsets, and the roots in place of words. */
struct vt_image {
    const vtfix_mirror *mirror;
    vtfix_registry *registry;
    struct vt_types *types;
    struct vt_workers *workers;
    bool saves;
    bool takes_members; /* that need a run; otherwise they are refused */
    bool has_gaps;
    struct vt_tables tables;

    /* For each of the image's types, the program's; NULL until they are known to be equal. */
    VT_VECTOR(const struct vt_type *) locals;
    VT_VECTOR(uint32_t) numbers;       /* saving: by a type's id */
    VT_VECTOR(struct vt_usage) usages; /* saving: for each of the image's types */
    VT_VECTOR(struct vt_alias) aliases;
    /* Loading: those from `matched` on are still to be compared. */
    VT_VECTOR(struct vt_pairing) pairings;
    size_t matched;
    VT_VECTOR(const struct vt_type *) paired; /* each type's first, which spares a search */

    /* As in a vt_image_job. */
    VT_VECTOR(uint64_t) firsts;
    VT_VECTOR(uint64_t) codes;
    VT_VECTOR(char) members; /* a vt_image_members, and room for those */
    vt_regions mixed;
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
    return run->type ? tables->types.items[run->type - 1].flags & ~(unsigned)VT_IMAGE_GAPS : 0;
}

static inline struct vt_image_members *vt_members_of(const struct vt_image *image)
{
    return (struct vt_image_members *)image->members.items;
}

/* Version 1 has callbacks and extra slots for what is data now: conditions, products and strings.
 */
static inline bool vt_was_callback(const struct vt_image *image, const struct vt_slot *slot)
{
    return image->tables.header.version == 1 &&
           (slot->condition || slot->factors->kind || slot->bias);
}

/* ---- job.c ---- */

struct vt_image vt_image_new(const vtfix_mirror *mirror, struct vt_workers *workers, bool saves);
void vt_image_free(struct vt_image *image);

/* Refuses an image in memory that the host cannot touch. */
vtfix_status vt_check_host_memory(const struct vt_image *image, const void *memory, size_t bytes);

/* Makes `bound` of `spaces`, `firsts` of the runs, and room for so many members. */
vtfix_status vt_index_image(struct vt_image *image, size_t members);

/* The job's tables, where the host can read them. */
struct vt_image_job vt_image_job_of(const struct vt_image *image);

/* Checks the device's objects, once it has relocated them if it is asked to. */
vtfix_status vt_run_image(struct vt_image *image, bool relocates);

vtfix_status vt_check_roots(const struct vt_image *image);

vtfix_status vt_fail_handle(uint64_t value);

/* ---- runs.c ---- */

/* Makes the runs, with ids for types, the holes, the spans and the size of the data. Orphans
 * are left out unless `all` is set. */
vtfix_status vt_gather_runs(struct vt_image *image, bool all);

/* ---- members.c ---- */

/* Of the members that a check has noted: whether any may need a run. */
bool vt_lacks_runs(const struct vt_image *image);

/* Adds runs for those, in new layers. */
vtfix_status vt_nest_members(struct vt_image *image);

/* Makes the aliases of the others. */
vtfix_status vt_list_aliases(struct vt_image *image);

/* ---- types.c ---- */

/* Text as an image holds it. */
void vt_escape_name(char name[VT_NAME_SIZE], const char *text);
vtfix_status vt_add_name(struct vt_tables *tables, const char *text, uint32_t *name);

/* All of a slot's record but its target, its name and its conditions. */
struct vt_image_slot vt_record_of(const struct vt_slot *slot);

/* Whether a type's record has the slot. */
bool vt_is_recorded(const struct vt_slot *slot);

/* Whether a slot may hold a handle or a device address, which no other process could use. */
bool vt_may_be_handle(const struct vt_type *type, const struct vt_slot *slot);

/* False only if both the record and the type know their fields, and those differ. */
bool vt_has_same_fields(const struct vt_image_type *record, const struct vt_type *type);

/* Orders records by all but those, and `expected`. */
int vt_compare_records(const struct vt_image_slot *a, const struct vt_image_slot *b);

/* NULL for plain data. */
vtfix_status vt_target_of(const struct vt_image *image, const struct vt_slot *slot,
                          struct vt_type **target);

/* Adds a type to an image that is being saved, with all that it leads to. NULL has number 0. */
vtfix_status vt_number_type(struct vt_image *image, const struct vt_type *type, uint32_t *number);

/* ---- compare.c ---- */

bool vt_has_name(const struct vt_tables *tables, uint32_t name, const char *text);

/* Refuses a type that differs from the image's, or that leads to one that does. */
vtfix_status vt_match_type(struct vt_image *image, uint32_t number, const struct vt_type *type);

/* ---- match.c ---- */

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
