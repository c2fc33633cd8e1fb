/* The relocation and the check of an image's objects. The tables are those of
 * docs/image-format.md, with device addresses in place of offsets.
 *
 * Loading is two passes. The first turns each tagged word of a slot into an address, so a slot that
 * two objects share may be met twice. The second only reads, so what it finds sound stays so,
 * however objects overlap. Saving runs the second alone. */
#ifndef VT_KERNEL_IMAGE_H
#define VT_KERNEL_IMAGE_H

#include "kernels/relocate.h"

enum {
    VT_IMAGE_ADDRESSES = 1, /* it has a dispatch, function or pointer slot */
    VT_IMAGE_CALLBACKS = 2,
    VT_IMAGE_UNMATCHED = 4 /* not in a file: its slots' `expected` is not known yet */
};

struct vt_image_type {
    uint64_t size;
    uint64_t alignment;
    uint32_t name;
    uint32_t flags : 8;
    uint32_t digest : 24; /* of the members that have no slot; 0 if they are not known */
    uint32_t first_slot;
    uint32_t slot_count;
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
    uint32_t expected; /* as in a vt_slot; 0 in a file */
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
    VT_MISFIT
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
    uint64_t run_count;
    uint64_t object_count; /* the job's threads after these each take an extra slot */
    uint64_t span_count;
    uint64_t bound_count;
    uint64_t space_count;
    bool saves;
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

/* Whether `holder` declares the slot of an object that lies at `origin` in it. An abstract object
 * is whatever its table says, so the holder must accept only the tables of a type that it has. */
VT_SHARED bool vt_declares(const struct vt_image_job *image, const struct vt_image_type *holder,
                           uint64_t origin, const struct vt_image_slot *want, bool is_abstract)
{
    const struct vt_image_slot *slot = image->slots + holder->first_slot;
    const uint64_t offset = origin + want->offset;
    for (uint32_t count = holder->slot_count; count > 1; count -= count / 2)
        if (slot[count / 2].offset <= offset)
            slot += count / 2;
    return holder->slot_count &&
           (!is_abstract || slot->expected || (holder->flags & VT_IMAGE_UNMATCHED)) &&
           slot->offset <= offset && offset + want->size <= slot->offset + slot->size &&
           slot->kind == want->kind && slot->target == want->target &&
           slot->element_size == want->element_size && slot->inset == want->inset &&
           slot->length_kind == want->length_kind && slot->length_width == want->length_width &&
           slot->length == want->length + (vt_has_sibling(want) ? origin : 0);
}

/* Whether objects of `target` are the run's own, or members or bases of one of those. */
VT_SHARED bool vt_run_holds(const struct vt_image_job *image, const struct vt_image_run *run,
                            uint64_t within, uint32_t target, uint64_t address, uint64_t bytes)
{
    const struct vt_image_type *type = &image->types[target - 1];
    if (run->type == target && !within)
        return bytes <= type->size ||
               (run->stride == type->size && bytes <= vt_run_end(run) - address);
    if (!run->type || (type->flags & VT_IMAGE_CALLBACKS) || address % type->alignment ||
        (type->size ? bytes > run->size - within : bytes > VT_WORD))
        return false;
    const struct vt_image_slot *slots = image->slots + type->first_slot;
    for (uint64_t at = 0; at < bytes; at += type->size ? type->size : bytes)
        for (uint32_t i = 0; i < type->slot_count; i++)
            if (slots[i].kind <= VTFIX_SLOT_POINTER &&
                !vt_declares(image, &image->types[run->type - 1], within + at, &slots[i],
                             !type->size))
                return false;
    return true;
}

/* The room between a mirror's blocks is not saved. */
VT_SHARED bool vt_is_saved(const struct vt_image_job *image, uint64_t address, uint64_t bytes)
{
    for (const uint64_t end = address + bytes; address < end;) {
        uint64_t within = 0;
        const struct vt_image_run *run = vt_run_at(image, 0, address, &within);
        if (!run)
            return false;
        address = run->stride == run->size ? vt_run_end(run) : address - within + run->size;
    }
    return true;
}

/* What has slots must be among the objects that are checked, or its own pointers would not be. */
VT_SHARED unsigned vt_check_target(const struct vt_image_job *image, uint32_t target,
                                   uint64_t pointer, uint64_t inset, uint64_t bytes)
{
    const uint64_t address = pointer - inset;
    const bool typed = bytes && target && image->types[target - 1].flags;
    if (!vt_find_region(image->spans, image->span_count, address, typed ? 1 : bytes)) {
        const uint64_t rest = bytes > inset ? bytes - inset : bytes;
        return vt_find_region(image->bound, image->bound_count, pointer, rest) ? 0
                                                                               : VT_LEAVES_IMAGE;
    }
    if (!typed)
        return !image->saves || vt_is_saved(image, address, bytes) ? 0 : VT_LEAVES_IMAGE;
    unsigned reason = VT_LEAVES_IMAGE;
    for (uint32_t layer = 0, layers = vt_layer_count(image); layer < layers; layer++) {
        uint64_t within = 0;
        const struct vt_image_run *run = vt_run_at(image, layer, address, &within);
        if (run && vt_run_holds(image, run, within, target, address, bytes))
            return 0;
        if (run)
            reason = VT_MISFIT;
    }
    return reason;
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
    return made;
}

/* After a fault *value is the value at fault. */
VT_SHARED unsigned vt_check_image_word(const struct vt_job *job, const struct vt_image_slot *slot,
                                       const char *object, uint64_t *value)
{
    const struct vt_image_job *image = job->image;
    const struct vt_slot rule = vt_slot_from(slot);
    const uint64_t word = *value;
    uint64_t result = 0;
    if (slot->kind != VTFIX_SLOT_POINTER) {
        const enum vt_reason reason = vt_translate_code(job, &rule, word, &result);
        if (reason || !word)
            return reason;
        if (!image->saves)
            return result == word ? 0 : VT_BAD_WORD;
        uint64_t *used = &image->codes[vt_find(job->map, word)->entry];
        if (!*used)
            *used = 1;
        return 0;
    }
    if (!word)
        return !image->saves && vt_end_distance(&rule, object, slot->offset) ? VT_BAD_WORD : 0;
    /* A computed length comes as an extra slot. */
    const enum vt_reason reason = slot->length_kind == VTFIX_LENGTH_COMPUTED
                                      ? VT_SOUND
                                      : vt_target_bytes(&rule, object, word, &result);
    if (reason) {
        *value = result;
        return reason;
    }
    /* An empty array's pointer may be stale, and is then saved as NULL. */
    if (image->saves && !result && !slot->borrowed)
        return 0;
    return vt_check_target(image, slot->target, word, slot->inset, result);
}

/* False if the word is tagged, and stands for nothing. */
VT_SHARED bool vt_resolve_word(const struct vt_image_job *image, uint64_t *word)
{
    const uint64_t space = (*word >> VT_SPACE_SHIFT) % VT_SPACES;
    const uint64_t offset = *word % VT_MAX_BYTES;
    if (!(*word & VT_WORD_TAG))
        return true;
    if (space >= image->space_count || !image->spaces[space].device ||
        offset > image->spaces[space].bytes)
        return false;
    *word = space == VT_ENTRY_SPACE ? image->codes[offset] : image->spaces[space].device + offset;
    return true;
}

VT_SHARED unsigned vt_relocate_word(const struct vt_image_job *image, char *place, uint64_t *value)
{
    *value = vt_load(place);
    if (!(*value & VT_WORD_TAG))
        return 0;
    if (!vt_resolve_word(image, value))
        return VT_BAD_WORD;
    vt_store(place, *value);
    return 0;
}

VT_SHARED unsigned vt_image_slot_task(const struct vt_job *job, const struct vt_image_slot *slot,
                                      char *object, struct vt_fault *fault)
{
    const bool relocates = job->flags & VT_JOB_UPLOAD;
    if (relocates && slot->kind == VTFIX_SLOT_HOST_FIELD && slot->inset) {
        const struct vt_slot rule = vt_slot_from(slot);
        vt_hide_host_field(&rule, object);
    }
    if (slot->kind > VTFIX_SLOT_POINTER)
        return 0;
    for (uint64_t at = slot->offset; at < slot->offset + slot->size; at += VT_WORD) {
        fault->offset = at;
        fault->value = vt_load(object + at);
        const unsigned reason = relocates ? vt_relocate_word(job->image, object + at, &fault->value)
                                          : vt_check_image_word(job, slot, object, &fault->value);
        if (reason)
            return reason;
    }
    return relocates && slot->length_kind == VTFIX_LENGTH_END
               ? vt_relocate_word(job->image, object + slot->length, &fault->value)
               : 0;
}

/* One thread's share: an object, or an extra slot. VT_JOB_UPLOAD chooses the first pass. */
VT_SHARED void vt_image_task(const struct vt_job *job, uint64_t index)
{
    const struct vt_image_job *image = job->image;
    const struct vt_image_slot *slots = NULL;
    struct vt_fault fault = {0, 0, 0, VT_SOUND};
    uint64_t object = 0;
    uint32_t count = 1;
    if (index < image->object_count) {
        const uint64_t number = vt_run_of(image, index);
        const struct vt_image_run *run = &image->runs[number];
        object = run->start + (index - image->firsts[number]) * run->stride;
        slots = image->slots + image->types[run->type - 1].first_slot;
        count = image->types[run->type - 1].slot_count;
    } else {
        object = image->extras[index - image->object_count].origin;
        slots = &image->extras[index - image->object_count].slot;
    }
    for (uint32_t i = 0; i < count && !fault.reason; i++)
        fault.reason = vt_image_slot_task(job, &slots[i], (char *)object, &fault);
    if (fault.reason && vt_tally_fault(job->tally, index, &fault) && job->alarm)
        *job->alarm = 1;
}

#endif
