/* Carries blocks across the bus in batches, each of which fits a pinned chunk and holds only whole
 * objects. A batch is a window of host addresses, so originals are read in order. */
#ifndef VT_BATCHES_H
#define VT_BATCHES_H

#include "lib/mirror/private.h"

#define VT_NOT_CARRIED UINT16_MAX

struct vt_batch {
    const struct vt_block *blocks; /* the first and last may reach out of the window */
    size_t count;
    uint64_t begin;
    uint64_t end;
    bool is_plain;   /* it is the rest of a large object, past its last slot */
    bool is_changed; /* for the task's own use */
    /* Of the piece that a download has in hand. Checking makes the room, so writing cannot fail. */
    vt_regions host_fields;
};

/* A batch in the hands of one thread. */
struct vt_cargo {
    struct vt_batch *batch;
    bool has_nested;
    char *payload;
    const uint16_t *runs;   /* the run that each block is in */
    const uint32_t *shifts; /* for each run: from a device address to its offset in the payload */
    char *spare[2];         /* room for any of those, if it has nested objects or callbacks */
};

/* The bytes of one block that lie in a batch. */
struct vt_piece {
    uint64_t begin;
    uint64_t end;
    char *bytes;
};

static inline struct vt_piece vt_piece_of(const struct vt_cargo *cargo, size_t index)
{
    const struct vt_block *block = &cargo->batch->blocks[index];
    const uint64_t begin = VT_MAX(block->host, cargo->batch->begin);
    const uint32_t offset =
        block->device_low + (uint32_t)(begin - block->host) + cargo->shifts[cargo->runs[index]];
    return (struct vt_piece){begin, VT_MIN(vt_end(block), cargo->batch->end),
                             cargo->payload + offset};
}

/* Most objects are too short to be worth a call. */
static inline void vt_copy_object_bytes(char *to, const char *from, size_t bytes)
{
    enum {
        STEP = 2 * VT_WORD
    };
    if (bytes < STEP || bytes > 4 * (size_t)VT_CACHE_LINE) {
        memcpy(to, from, bytes);
        return;
    }
    size_t at = 0;
    for (; at + VT_CACHE_LINE <= bytes; at += VT_CACHE_LINE) {
        memcpy(to + at, from + at, VT_CACHE_LINE);
        __asm__(""); /* or the loop becomes that call again */
    }
    for (; at < bytes; at += STEP)
        memcpy(to + VT_MIN(at, bytes - STEP), from + VT_MIN(at, bytes - STEP), STEP);
}

/* A batch of one piece, whose bytes are at `payload`. `shift` must last as long as the result. */
static inline struct vt_cargo vt_lone_cargo(struct vt_batch *batch, char *payload, uint32_t *shift)
{
    static const uint16_t first_run = 0;
    *shift = -(uint32_t)vt_device_at(batch->blocks, batch->begin);
    return (struct vt_cargo){
        .batch = batch, .payload = payload, .runs = &first_run, .shifts = shift};
}

/* The block's type if it is one whole simple object, with nothing nested in it; else NULL. */
static inline const struct vt_type *vt_simple_type(const struct vt_types *types,
                                                   const struct vt_cargo *cargo,
                                                   const struct vt_block *block)
{
    const struct vt_type *type = block->single && !cargo->has_nested && cargo->batch->count > 1
                                     ? vt_type_by_id(types, block->type)
                                     : NULL;
    return type && vt_is_simple(type) ? type : NULL;
}

/* Runs `task` for each object of a piece. */
static inline vtfix_status vt_each_item(const struct vt_index *index, const struct vt_cargo *cargo,
                                        const struct vt_block *block, const struct vt_piece *piece,
                                        vt_item_task task, void *context)
{
    if (!cargo->batch->is_plain)
        VT_EACH_ITEM (item, index->types, block, piece->begin, piece->end)
            VT_TRY(task(context, &item));
    return cargo->has_nested ? vt_each_nested_item(index, piece->begin, piece->end, task, context)
                             : VTFIX_OK;
}

/* Its user sets the members up to `task`, and the rest are zero. */
struct vt_shipment {
    struct vt_operation *operation;
    const struct vt_index *index;  /* of the nested objects */
    const struct vt_block *blocks; /* placed, and in order of address */
    size_t count;
    vtfix_side to;
    bool owns_gaps;  /* the device's bytes between blocks may be written */
    bool only_slots; /* blocks with no slots need not be carried */
    bool is_plain;   /* only bytes are carried, so objects may be cut */
    void *context;
    /* Fills a batch on its way to the device, or takes one that has come back. */
    vtfix_status (*task)(struct vt_shipment *shipment, const struct vt_cargo *cargo);

    bool is_dry;
    VT_VECTOR(struct vt_batch) batches;
    size_t payload_bytes;
    size_t batch_bytes;
    size_t threads;
    size_t large_bytes;
    char *large; /* for objects that no chunk holds, one at a time */

    /* The first object that a task found fault with. */
    atomic_bool failed;
    vtfix_status status;
    struct vt_item item;
    size_t offset;
    char message[VT_MESSAGE_SIZE];
};

/* Makes the batches, and all that carrying them needs. The shipment must then be freed. */
vtfix_status vt_plan(struct vt_shipment *shipment);
void vt_shipment_free(struct vt_shipment *shipment);

/* A task's error gets its object's path. A `dry` run only lets the task see each batch. */
vtfix_status vt_ship(struct vt_shipment *shipment, bool dry);

/* Runs `task` for each batch of a plan, on the threads that carrying them would have. Its context
 * is the shipment. */
vtfix_status vt_each_batch(struct vt_shipment *shipment, vt_task task);

/* Carries the bytes of blocks, which the host has at the `staged` ones' device addresses. */
vtfix_status vt_ship_plain(struct vt_operation *operation, vtfix_side to,
                           const struct vt_block *blocks, struct vt_block *staged, size_t count);

/* For a task, when its visitor has failed. It returns `status`. */
vtfix_status vt_note_failure(struct vt_shipment *shipment, const struct vt_visitor *visitor,
                             vtfix_status status);

/* The device's bytes of some blocks, in host memory. */
struct vt_staging {
    vt_blocks blocks; /* `device` is where each one's bytes are now, aligned as its original is */
    char *memory;
};

/* `blocks` are in order of address. `staging` starts out zeroed, and must be freed. */
vtfix_status vt_fetch(struct vt_operation *operation, const vt_blocks *blocks,
                      struct vt_staging *staging);
void vt_staging_free(struct vt_staging *staging);

/* Where the byte at `host` was fetched to, or NULL. */
char *vt_staged(const struct vt_staging *staging, uint64_t host);

#endif
