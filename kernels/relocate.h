/* The relocation of one object. nvcc compiles it into the kernel, and cc into the library. */
#ifndef VT_RELOCATE_H
#define VT_RELOCATE_H

#include "kernels/translate.h"

struct vt_object {
    const struct vt_plan *plan;
    const char *source;
    char *destination;
};

/* NULL for `source` writes zeros. */
VT_SHARED void vt_copy_bytes(char *destination, const char *source, uint64_t bytes)
{
#ifdef __CUDACC__
    if (((uint64_t)destination | (uint64_t)source | bytes) % VT_WORD)
        for (uint64_t i = 0; i < bytes; i++)
            destination[i] = source ? source[i] : (char)0;
    else
        for (uint64_t i = 0; i < bytes; i += VT_WORD)
            vt_store(destination + i, source ? vt_load(source + i) : 0);
#else
    if (source)
        memcpy(destination, source, bytes);
    else
        memset(destination, 0, bytes);
#endif
}

VT_SHARED bool vt_blame(struct vt_fault *fault, enum vt_reason reason, uint64_t value)
{
    fault->reason = reason;
    fault->value = value;
    return false;
}

VT_SHARED bool vt_check_place(const struct vt_object *object, uint64_t alignment,
                              struct vt_fault *fault)
{
    const uint64_t source = (uint64_t)object->source;
    const uint64_t destination = (uint64_t)object->destination;
    if (!source || !destination)
        return vt_blame(fault, VT_NULL_OBJECT, 0);
    if ((source | destination) & (alignment - 1))
        return vt_blame(fault, VT_MISALIGNED, source & (alignment - 1) ? source : destination);
    return true;
}

/* Finds the type from the key, and moves both pointers back to the whole object. */
VT_SHARED bool vt_identify(const struct vt_job *job, uint64_t key, struct vt_object *object,
                           struct vt_fault *fault)
{
    const struct vt_entry *entry = NULL;
    const enum vt_reason reason = vt_classify(job, key, &entry);
    if (reason)
        return vt_blame(fault, reason, key);
    object->plan = vt_entry_plan(job, entry);
    fault->plan = object->plan->id;
    if (job->flags & VT_JOB_ANY_BASE) {
        const int64_t shift = (int64_t)(job->key_offset - entry->dispatch_offset);
        object->source += shift;
        object->destination += shift;
    } else if (entry->dispatch_offset != job->key_offset) {
        return vt_blame(fault, VT_WRONG_PLACE, key);
    } else if (object->plan->size > job->stride) {
        return vt_blame(fault, VT_LARGER_THAN_STRIDE, job->stride);
    }
    return true;
}

VT_SHARED struct vt_object vt_object_at(const struct vt_job *job, uint64_t index)
{
    struct vt_object object = {job->plan, job->source, job->destination};
    if (job->flags & VT_JOB_LIST) {
        object.source = (const char *)vt_load(job->source + index * VT_WORD);
        object.destination = (char *)vt_load(job->destination + index * VT_WORD);
    } else {
        object.source += index * job->stride;
        object.destination += index * job->stride;
    }
    return object;
}

VT_SHARED bool vt_locate(const struct vt_job *job, struct vt_object *object, struct vt_fault *fault)
{
    if (!object->plan &&
        !(vt_check_place(object, VT_WORD, fault) &&
          vt_identify(job, vt_load(object->source + job->key_offset), object, fault)))
        return false;
    fault->plan = object->plan->id;
    return vt_check_place(object, object->plan->alignment, fault);
}

/* A live object may be overwritten only through the table that it already has. */
VT_SHARED bool vt_same_entry(const struct vt_job *job, uint64_t first, uint64_t second)
{
    const struct vt_cell *first_cell = vt_find(job->map, first);
    const struct vt_cell *second_cell = vt_find(job->map, second);
    return first_cell && second_cell && first_cell->entry == second_cell->entry;
}

VT_SHARED bool vt_check_word(const struct vt_job *job, const struct vt_object *object,
                             const struct vt_slot *slot, struct vt_fault *fault, bool *changes)
{
    const uint64_t value = vt_load(object->source + fault->offset);
    uint64_t result = 0;
    if (slot->kind == VTFIX_SLOT_POINTER) {
        const enum vt_reason reason = vt_translate_data(job, slot, object->source, value, &result);
        return !reason || vt_blame(fault, reason, result);
    }
    const enum vt_reason reason = vt_translate_code(job, slot, value, &result);
    if (reason && !(reason == VT_NO_HOST_ADDRESS && (job->flags & VT_JOB_LIVE)))
        return vt_blame(fault, reason, value);
    *changes |= result != value;
    if (slot->kind != VTFIX_SLOT_DISPATCH || !(job->flags & VT_JOB_LIVE))
        return true;
    const uint64_t live = vt_load(object->destination + fault->offset);
    return (result && vt_same_entry(job, result, live)) ||
           vt_blame(fault, VT_OTHER_LIVE_TYPE, live);
}

VT_SHARED bool vt_holds_addresses(const struct vt_job *job, const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_DISPATCH || slot->kind == VTFIX_SLOT_FUNCTION ||
           (slot->kind == VTFIX_SLOT_POINTER && job->regions);
}

/* Every slot is checked before any is written, so that a faulty object is left whole. */
VT_SHARED bool vt_check_object(const struct vt_job *job, const struct vt_object *object,
                               struct vt_fault *fault, bool *changes)
{
    const struct vt_plan *plan = object->plan;
    if ((plan->flags & VT_PLAN_POINTERS) && !job->regions && !(job->flags & VT_JOB_CENSUS))
        return vt_blame(fault, VT_NEEDS_MIRROR, 0);
    if ((plan->flags & VT_PLAN_NO_DOWNLOAD) && (job->flags & VT_JOB_DOWNLOAD))
        return vt_blame(fault, VT_UNSAFE_DOWNLOAD, 0);
    const struct vt_slot *slot = vt_plan_slots(plan);
    for (const struct vt_slot *end = slot + plan->slot_count; slot != end; slot++) {
        if (!vt_holds_addresses(job, slot))
            continue;
        const uint64_t slot_end = slot->offset + slot->size;
        for (fault->offset = slot->offset; fault->offset < slot_end; fault->offset += VT_WORD)
            if (!vt_check_word(job, object, slot, fault, changes))
                return false;
    }
#ifndef __CUDACC__
    if (job->veto && job->veto(plan, object->source, object->destination, fault))
        return false;
#endif
    return true;
}

/* The slots that a copy passes over. */
VT_SHARED bool vt_is_kept(const struct vt_job *job, const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_HOST_FIELD ||
           (slot->kind == VTFIX_SLOT_DISPATCH && (job->flags & VT_JOB_LIVE));
}

VT_SHARED void vt_copy_object(const struct vt_job *job, const struct vt_object *object,
                              uint64_t bytes)
{
    uint64_t done = 0;
    const struct vt_slot *slot = vt_plan_slots(object->plan);
    for (const struct vt_slot *end = slot + object->plan->slot_count; slot != end; slot++) {
        if (!vt_is_kept(job, slot))
            continue;
        vt_copy_bytes(object->destination + done, object->source + done, slot->offset - done);
        done = slot->offset + slot->size;
    }
    vt_copy_bytes(object->destination + done, object->source + done, bytes - done);
}

VT_SHARED void vt_write_word(const struct vt_job *job, const struct vt_object *object,
                             const struct vt_slot *slot, uint64_t offset)
{
    const uint64_t value = vt_load(object->source + offset);
    uint64_t result = 0;
    if (slot->kind != VTFIX_SLOT_POINTER) {
        vt_translate_code(job, slot, value, &result);
    } else {
        vt_translate_data(job, slot, object->source, value, &result);
        if (slot->length_kind == VTFIX_LENGTH_END)
            vt_store(object->destination + slot->length,
                     result ? vt_load(object->source + slot->length) - value + result : 0);
    }
    vt_store(object->destination + offset, result);
}

VT_SHARED void vt_write_slots(const struct vt_job *job, const struct vt_object *object)
{
    const struct vt_slot *slot = vt_plan_slots(object->plan);
    for (const struct vt_slot *end = slot + object->plan->slot_count; slot != end; slot++) {
        if (slot->kind == VTFIX_SLOT_HOST_FIELD && (job->flags & VT_JOB_UPLOAD))
            vt_copy_bytes(object->destination + slot->offset, NULL, slot->size);
        else if (vt_holds_addresses(job, slot) && !vt_is_kept(job, slot))
            for (uint64_t at = slot->offset; at < slot->offset + slot->size; at += VT_WORD)
                vt_write_word(job, object, slot, at);
    }
}

/* What is copied of an array's object: up to the next, or to the array's end. */
VT_SHARED uint64_t vt_room(const struct vt_job *job, uint64_t index)
{
    const uint64_t left = job->extent - index * job->stride;
    return left < job->stride ? left : job->stride;
}

VT_SHARED uint64_t vt_copied_bytes(const struct vt_job *job, const struct vt_plan *plan,
                                   uint64_t index)
{
    return !job->extent || (job->flags & VT_JOB_LIVE) ? plan->size : vt_room(job, index);
}

/* A faulty object goes into the tally under `index`. */
VT_SHARED void vt_relocate(const struct vt_job *job, struct vt_object object, uint64_t index)
{
    struct vt_fault fault = {0, job->key_offset, 0, VT_SOUND};
    bool changes = false;
    if (!vt_locate(job, &object, &fault) || !vt_check_object(job, &object, &fault, &changes)) {
        if (vt_tally_fault(job->tally, job->first_index + index, &fault) && job->alarm)
            *job->alarm = 1;
        return;
    }
    if (job->flags & VT_JOB_CENSUS) {
        /* Two calls, since nvcc merges a warp's atomics only where the address is a constant. */
        if (changes)
            vt_tally_count(job->tally, VT_UNFIXED, job->first_index + index);
        else
            vt_tally_count(job->tally, VT_READY, job->first_index + index);
        return;
    }
    if (job->flags & VT_JOB_COPY)
        vt_copy_object(job, &object, vt_copied_bytes(job, object.plan, index));
    vt_write_slots(job, &object);
}

/* The new key of an array's object that has no other slot; 0 where vt_relocate must decide. */
VT_SHARED uint64_t vt_translate_lone(const struct vt_job *job, uint64_t key)
{
    const struct vt_cell *cell = vt_find(job->map, key);
    if (!cell)
        return 0;
    const uint64_t result = vt_acquire(&cell->to[job->to]);
    const uint64_t places = (uint64_t)job->source | (uint64_t)job->destination | job->stride;
    const bool fits = cell->lone_size && cell->lone_size <= job->stride &&
                      cell->lone_offset == job->key_offset && !(places & cell->lone_alignment_mask);
    return fits && (job->only_entry == VT_NO_ENTRY || job->only_entry == cell->entry) ? result : 0;
}

/* An arena's objects are known by their offsets. */
VT_SHARED struct vt_object vt_tile_object(const struct vt_job *job, const struct vt_tile *tile,
                                          uint64_t index, uint64_t *offset)
{
    *offset = tile->offset + index * tile->plan->size;
    const struct vt_object object = {tile->plan, job->source + *offset, job->destination + *offset};
    return object;
}

#ifndef __CUDACC__
/* The kernel's work, on one host thread. */
static inline void vt_run_job(const struct vt_job *job)
{
    for (uint64_t i = 0; i < job->count; i++) {
        if (job->tiles) {
            for (uint64_t k = 0, offset = 0; k < job->tiles[i].count; k++) {
                const struct vt_object object = vt_tile_object(job, &job->tiles[i], k, &offset);
                vt_relocate(job, object, offset);
            }
            continue;
        }
        const struct vt_object object = vt_object_at(job, i);
        uint64_t key = job->flags & VT_JOB_BLIND ? job->blind : 0;
        if (job->flags & VT_JOB_LONE)
            key = vt_translate_lone(job, vt_load(object.source + job->key_offset));
        if (!key) {
            vt_relocate(job, object, i);
            continue;
        }
        if (job->flags & VT_JOB_COPY)
            memcpy(object.destination, object.source, vt_room(job, i));
        vt_store(object.destination + job->key_offset, key);
    }
}
#endif

#endif
