/* An image's header and tables, as docs/image-format.md specifies them. */
#ifndef VT_FORMAT_H
#define VT_FORMAT_H

#include "kernels/image.h"
#include "lib/base/vector.h"
#include "lib/device/transfer.h"
#include "lib/image/medium.h"
#include "lib/type/slot.h"

#define VT_IMAGE_MAGIC "\x89VTFIX\r\n"

enum {
    VT_IMAGE_VERSION = 2,
    VT_TABLE_COUNT = 10,
    VT_NAME_SIZE = 2048,
    VT_MOST_LAYERS = 4097,
    VT_MOST_ALIGNMENT = 1 << 16,
    /* What is worked on at a time, so that it stays in the cache for its checksum. */
    VT_WINDOW_BYTES = 48 << 10
};

struct vt_image_header {
    char magic[8];
    uint32_t version;
    uint32_t alignment;
    uint64_t data_bytes;
    uint64_t counts[8]; /* of the first tables; see record_count for the rest */
    uint32_t tables_checksum;
    uint32_t data_checksum;
    uint32_t condition_count;
    uint32_t header_checksum;
};

struct vt_image_entry {
    uint32_t name;
    uint32_t kind;
    uint32_t type;
    uint32_t zero;
    uint64_t dispatch_offset;
};

struct vt_image_root {
    uint64_t objects; /* a word, as in a slot */
    uint64_t count;
    uint64_t stride;
    uint32_t type;
    uint32_t list;
};

typedef VT_VECTOR(struct vt_image_run) vt_image_runs;
typedef VT_VECTOR(uint64_t) vt_image_holes;

/* All zero is empty. */
struct vt_tables {
    struct vt_image_header header;
    union {
        struct {
            VT_VECTOR(struct vt_image_type) types;
            VT_VECTOR(struct vt_image_slot) slots;
            VT_VECTOR(struct vt_image_entry) entries;
            vt_image_runs runs;
            VT_VECTOR(struct vt_image_extra) extras;
            VT_VECTOR(struct vt_image_root) roots;
            VT_VECTOR(uint64_t) bindings;
            VT_VECTOR(char) names;
            VT_VECTOR(struct vt_condition) conditions;
            vt_image_holes holes;
        };
        VT_VECTOR(char) all[VT_TABLE_COUNT];
    };
};

static inline const char *vt_image_name(const struct vt_tables *tables, uint32_t name)
{
    return tables->names.items + name;
}

static inline const char *vt_image_type_name(const struct vt_tables *tables, uint32_t number)
{
    return number ? vt_image_name(tables, tables->types.items[number - 1].name) : "data";
}

/* The first of a slot's conditions, or NULL. */
static inline const struct vt_condition *vt_image_conditions(const struct vt_tables *tables,
                                                             const struct vt_image_slot *slot)
{
    return slot->condition ? &tables->conditions.items[slot->condition - 1] : NULL;
}

static inline bool vt_is_product(const struct vt_image_slot *slot)
{
    return slot->factors->kind || slot->bias || slot->is_short;
}

/* Leaves a slot a length of this kind, and nothing more of the one that it had. */
static inline void vt_drop_length(struct vt_image_slot *slot, vtfix_length_kind kind)
{
    memset(slot->factors, 0, sizeof slot->factors);
    slot->length = slot->bias = slot->is_short = slot->length_width = 0;
    slot->length_kind = (uint8_t)kind;
}

/* Those that a slot gives its type. */
static inline unsigned vt_flags_for(const struct vt_image_slot *slot)
{
    return slot->kind > VTFIX_SLOT_POINTER ? 0
           : slot->condition               ? VT_IMAGE_ADDRESSES | VT_IMAGE_CONDITIONS
                                           : VT_IMAGE_ADDRESSES;
}

/* Where the bytes that a slot reads or writes end, but for its tags. */
static inline uint64_t vt_slot_reach(const struct vt_image_slot *slot)
{
    struct vt_slot rule = vt_slot_from(slot);
    rule.flags = slot->is_short ? VTFIX_POINTER_SHORT_ : 0;
    return vt_slot_end(&rule);
}

static inline uint64_t vt_bytes_in_holes(const vt_image_holes *holes)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < holes->count; i++)
        bytes += vt_hole_bytes(holes->items[i]);
    return bytes;
}

/* Where the data begin, by the header's counts. */
uint64_t vt_data_offset(const struct vt_image_header *header);

/* Makes the header's counts those of the tables. */
void vt_count_tables(struct vt_tables *tables);

/* The header has all but its own checksum and that of the tables. */
vtfix_status vt_write_tables(struct vt_tables *tables, const struct vt_medium *medium);

/* Checks all but the data. */
vtfix_status vt_read_tables(struct vt_tables *tables, const struct vt_medium *medium);

/* Reads all the data for their checksum alone. */
vtfix_status vt_check_data(const struct vt_image_header *header, const struct vt_medium *medium,
                           struct vt_workers *workers);

/* Copies them to the device, and checks them on the way. */
vtfix_status vt_copy_data(const struct vt_image_header *header, const struct vt_medium *medium,
                          struct vt_pool *pool, struct vt_workers *workers, uint64_t device);

/* ---- rules.c ---- */

/* After this, nothing in the tables leads out of them, or out of the data. */
vtfix_status vt_check_tables(const struct vt_tables *tables);

void vt_tables_free(struct vt_tables *tables);

#endif
