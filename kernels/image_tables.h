/* An image's tables as its kernel has them: those of docs/image-format.md, with device addresses in
 * place of offsets. */
#ifndef VT_IMAGE_TABLES_H
#define VT_IMAGE_TABLES_H

#include "kernels/translate.h"

enum {
    VT_IMAGE_ADDRESSES = 1, /* it has a dispatch, function or pointer slot */
    VT_IMAGE_CALLBACKS = 2,
    VT_IMAGE_CONDITIONS = 4, /* one of those slots has */
    VT_IMAGE_FILE_FLAGS = 7,
    VT_IMAGE_GAPS = 32,      /* saving: some of its bytes are cleared */
    VT_IMAGE_UNMATCHED = 64, /* its slots' `expected` is not known yet */
    VT_IMAGE_HANDLES = 128   /* saving: it has plain slots that must be zero */
};

struct vt_image_type {
    uint64_t size;
    uint64_t alignment;
    uint32_t name;
    uint32_t flags : 8;
    uint32_t version_1_digest : 24;
    uint32_t first_slot;
    uint32_t slot_count;
    uint64_t digest; /* of its fields; 0 if they are not known */
};

struct vt_image_slot {
    uint64_t offset;
    uint64_t size;
    uint64_t element_size;
    uint64_t length;
    uint64_t inset;
    uint8_t kind;
    uint8_t borrowed;
    uint8_t length_kind;
    uint8_t length_width;
    uint32_t target; /* a type's number, from 1; 0 is plain data */
    uint32_t name;
    /* As in a vt_slot; for a plain one, whether it must be zero. It is 0 in a file. */
    uint32_t expected;
    struct vt_factor factors[2];
    uint16_t bias;
    uint16_t is_short;
    uint32_t condition;
};

/* A slot that a callback named. */
struct vt_image_extra {
    uint64_t origin;
    struct vt_image_slot slot;
};

/* Objects of one type, or pieces of plain data. Those of one layer are disjoint. */
struct vt_image_run {
    uint64_t start;
    uint64_t size;
    uint64_t stride;
    uint64_t count;
    uint32_t type;
    uint32_t layer;
};

/* Pieces of plain data that follow one another make one piece of a run, with a hole where each two
 * meet. A hole is a word: its start above its size, which may be 0. So holes sort by start. */
enum {
    VT_HOLE_SHIFT = 16
};

VT_SHARED uint64_t vt_hole(uint64_t start, uint64_t bytes)
{
    return start << VT_HOLE_SHIFT | bytes;
}

VT_SHARED uint64_t vt_hole_start(uint64_t hole)
{
    return hole >> VT_HOLE_SHIFT;
}

VT_SHARED uint64_t vt_hole_bytes(uint64_t hole)
{
    return hole % (1U << VT_HOLE_SHIFT);
}

VT_SHARED uint64_t vt_hole_end(uint64_t hole)
{
    return vt_hole_start(hole) + vt_hole_bytes(hole);
}

/* A slot's word in an image is 0, or a tag, a space and an offset in that. */
enum {
    VT_DATA_SPACE,
    VT_ENTRY_SPACE,
    VT_BINDING_SPACES,
    VT_SPACE_SHIFT = 40,
    VT_SPACES = 1 << 23
};
#define VT_WORD_TAG (UINT64_C(1) << 63)

/* Reasons beyond those of enum vt_reason. */
enum {
    VT_BAD_WORD = 128,
    VT_LEAVES_IMAGE,
    VT_MISFIT,
    VT_HANDLE
};

/* What a pointer leads to, where that is not the object that the runs have there. */
struct vt_image_member {
    uint64_t address;
    uint64_t bytes;
    uint32_t type;
    /* Only a callback or a tag gives its holder its slots, so it becomes a run, and the loader need
     * not ask either. Otherwise it only keeps its bytes from being taken for padding. */
    uint32_t needs_run;
};

struct vt_image_members {
    uint64_t count; /* may pass the capacity */
    uint64_t capacity;
};

struct vt_image_job {
    const struct vt_image_type *types;
    const struct vt_image_slot *slots;
    const struct vt_image_run *runs; /* by layer and start */
    const uint64_t *firsts;          /* for each run, the objects with addresses before it */
    const struct vt_image_extra *extras;
    /* By `host`, which is a device address. `device` is the word for that address. */
    const struct vt_region *spans;
    const struct vt_region *bound;
    const struct vt_region *spaces; /* by number; `device` is 0 for one that is not there */
    uint64_t *codes; /* loading: each entry's address; saving: whether the module's is used */
    const struct vt_condition *conditions;
    struct vt_image_members *members; /* followed by them */
    const struct vt_region *mixed;    /* saving: orphans that may hold objects of any type */
    const uint64_t *holes;            /* saving */
    uint64_t mixed_count;
    uint64_t hole_count;
    uint64_t run_count;
    uint64_t object_count; /* the job's threads after these each take an extra slot */
    uint64_t span_count;
    uint64_t bound_count;
    uint64_t space_count;
    bool saves;
    bool takes_members;
    bool has_gaps; /* some type has */
    bool can_read_objects;
};

VT_SHARED uint64_t vt_run_end(const struct vt_image_run *run)
{
    return run->start + (run->count - 1) * run->stride + run->size;
}

/* The last run that starts at this address of this layer, or before it; else the first. */
VT_SHARED const struct vt_image_run *vt_seek_run(const struct vt_image_job *image, uint32_t layer,
                                                 uint64_t address)
{
    const struct vt_image_run *run = image->runs;
    for (uint64_t count = image->run_count; count > 1; count -= count / 2) {
        const struct vt_image_run *middle = run + count / 2;
        if (middle->layer < layer || (middle->layer == layer && middle->start <= address))
            run = middle;
    }
    return run;
}

/* The run with an object at `address`, or NULL; and how far into the object that is. */
VT_SHARED const struct vt_image_run *vt_run_at(const struct vt_image_job *image, uint32_t layer,
                                               uint64_t address, uint64_t *within)
{
    const struct vt_image_run *run = vt_seek_run(image, layer, address);
    if (!image->run_count || run->layer != layer || address < run->start ||
        address >= vt_run_end(run))
        return NULL;
    *within = (address - run->start) % run->stride;
    return *within < run->size ? run : NULL;
}

/* The number of the first hole that ends after `address`; else their count. */
VT_SHARED uint64_t vt_seek_hole(const struct vt_image_job *image, uint64_t address)
{
    uint64_t hole = 0;
    for (uint64_t count = image->hole_count + 1; count > 1; count -= count / 2)
        if (vt_hole_end(image->holes[hole + count / 2 - 1]) <= address)
            hole += count / 2;
    return hole;
}

VT_SHARED uint32_t vt_layer_count(const struct vt_image_job *image)
{
    return image->run_count ? image->runs[image->run_count - 1].layer + 1 : 0;
}

/* The run of the object that has this number. */
VT_SHARED uint64_t vt_run_of(const struct vt_image_job *image, uint64_t object)
{
    uint64_t run = 0;
    for (uint64_t count = image->run_count; count > 1; count -= count / 2)
        if (image->firsts[run + count / 2] <= object)
            run += count / 2;
    return run;
}

VT_SHARED bool vt_has_sibling(const struct vt_image_slot *slot)
{
    return slot->length_width || slot->length_kind == VTFIX_LENGTH_END;
}

/* The last slot that starts at `offset`, or before it; else the first. */
VT_SHARED const struct vt_image_slot *vt_seek_image_slot(const struct vt_image_job *image,
                                                         const struct vt_image_type *type,
                                                         uint64_t offset)
{
    const struct vt_image_slot *slot = image->slots + type->first_slot;
    for (uint32_t count = type->slot_count; count > 1; count -= count / 2)
        if (slot[count / 2].offset <= offset)
            slot += count / 2;
    return slot;
}

VT_SHARED bool vt_is_there(const struct vt_image_job *image, const struct vt_image_slot *slot,
                           const char *object)
{
    return !slot->condition || vt_all_hold(image->conditions + slot->condition - 1, object);
}

/* As much of a compiled slot as the shared rules read. */
VT_SHARED struct vt_slot vt_slot_from(const struct vt_image_slot *slot)
{
    struct vt_slot made;
    memset(&made, 0, sizeof made);
    made.offset = slot->offset;
    made.size = slot->size;
    made.element_size = slot->element_size;
    made.inset = slot->inset;
    made.length = slot->length;
    made.expected = slot->expected;
    made.kind = slot->kind;
    made.length_kind = slot->length_kind;
    made.length_width = slot->length_width;
    made.factors[0] = slot->factors[0];
    made.factors[1] = slot->factors[1];
    made.bias = slot->bias;
    return made;
}

#endif
