/* The relocation and the check of an image's objects.
 *
 * Loading is two passes. The first turns each tagged word of a slot into an address, so a slot that
 * two objects share may be met twice. The second only reads, so what it finds sound stays so,
 * however objects overlap. Saving runs the second alone. */
#ifndef VT_KERNEL_IMAGE_H
#define VT_KERNEL_IMAGE_H

#include "kernels/image_targets.h"
#include "kernels/relocate.h"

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
    const struct vt_image_member alias = {word - slot->inset, result, slot->target, false};
    /* The writer keeps a short string's letters anyway. */
    const bool is_short = slot->is_short && result <= VT_SHORT_BYTES &&
                          word == (uint64_t)object + slot->offset + VT_SHORT_BYTES;
    if (image->has_gaps && !slot->borrowed && !is_short &&
        (!slot->target || image->types[slot->target - 1].size))
        vt_note_alias(image, alias, slot->length_kind == VTFIX_LENGTH_STRING);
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
    if (!vt_is_there(job->image, slot, object))
        return 0;
    for (uint64_t at = slot->offset; slot->kind == VTFIX_SLOT_PLAIN && slot->expected &&
                                     at + VT_WORD <= slot->offset + slot->size;
         at += VT_WORD) {
        fault->offset = at;
        fault->value = vt_load_integer(object + at, VT_WORD);
        if (fault->value)
            return VT_HANDLE;
    }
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
    for (uint32_t i = 0; i < count && !fault.reason; i++) {
        fault.type = i; /* the slot, here */
        fault.reason = vt_image_slot_task(job, &slots[i], (char *)object, &fault);
    }
    if (fault.reason && vt_tally_fault(job->tally, index, &fault) && job->alarm)
        *job->alarm = 1;
}

#endif
