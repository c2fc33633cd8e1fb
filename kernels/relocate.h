/* The relocation of one object. nvcc compiles it into the kernel, and cc into the library. */
#ifndef VT_RELOCATE_H
#define VT_RELOCATE_H

#include "kernels/translate.h"

struct vt_object {
    const struct vt_type *type;
    const char *source;
    char *destination;
    /* Where its users know those two to lie, which a short string's pointer shows. */
    uint64_t source_home;
    uint64_t destination_home;
};

/* NULL for `source` writes zeros. The analyzer takes a source inside the destination for NULL.
 * NOLINTBEGIN(clang-analyzer-core.NullDereference,clang-analyzer-core.NonNullParamChecker) */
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
/* NOLINTEND(clang-analyzer-core.NullDereference,clang-analyzer-core.NonNullParamChecker) */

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
    object->type = entry->type;
    fault->type = object->type->id;
    if (job->flags & VT_JOB_ANY_BASE) {
        const int64_t shift = (int64_t)(job->key_offset - entry->dispatch_offset);
        object->source += shift;
        object->destination += shift;
        object->source_home += (uint64_t)shift;
        object->destination_home += (uint64_t)shift;
    } else if (entry->dispatch_offset != job->key_offset) {
        return vt_blame(fault, VT_WRONG_PLACE, key);
    } else if (object->type->size > job->stride) {
        return vt_blame(fault, VT_LARGER_THAN_STRIDE, job->stride);
    }
    return true;
}

VT_SHARED struct vt_object vt_object_at(const struct vt_job *job, uint64_t index)
{
    const uint64_t skipped = (job->first_index + index) * job->stride;
    struct vt_object object = {job->type, job->source + index * job->stride,
                               job->destination + index * job->stride, job->source_home + skipped,
                               job->destination_home + skipped};
    if (job->flags & VT_JOB_LIST) {
        object.source_home = vt_load(job->source + index * VT_WORD);
        object.destination_home = vt_load(job->destination + index * VT_WORD);
        object.source = (const char *)object.source_home;
        object.destination = (char *)object.destination_home;
    }
    return object;
}

VT_SHARED bool vt_locate(const struct vt_job *job, struct vt_object *object, struct vt_fault *fault)
{
    if (!object->type &&
        !(vt_check_place(object, VT_WORD, fault) &&
          vt_identify(job, vt_load(object->source + job->key_offset), object, fault)))
        return false;
    fault->type = object->type->id;
    return vt_check_place(object, object->type->alignment, fault);
}

/* A live object may be overwritten only through the table that it already has. */
VT_SHARED bool vt_same_entry(const struct vt_job *job, uint64_t first, uint64_t second)
{
    const struct vt_cell *first_cell = vt_find(job->map, first);
    const struct vt_cell *second_cell = vt_find(job->map, second);
    return first_cell && second_cell && first_cell->entry == second_cell->entry;
}

/* A live destination keeps its dispatch pointer, unless that goes with an alternative. */
VT_SHARED bool vt_keeps_table(const struct vt_job *job, const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_DISPATCH && (job->flags & VT_JOB_LIVE) && !slot->condition;
}

/* Outside an arena, the one data pointer that can cross is a short string's. */
VT_SHARED enum vt_reason vt_translate_pointer(const struct vt_job *job,
                                              const struct vt_object *object,
                                              const struct vt_slot *slot, uint64_t value,
                                              uint64_t *result)
{
    if (job->regions) {
        const enum vt_reason reason = vt_translate_data(job, slot, object->source, value, result);
        return reason == VT_LEAVES_ARENA && (slot->flags & VTFIX_POINTER_SHORT_) ? VT_LONG_STRING
                                                                                 : reason;
    }
    *result = object->destination_home + slot->offset + VT_SHORT_BYTES;
    if (!(slot->flags & VTFIX_POINTER_SHORT_))
        return VT_NEEDS_MIRROR;
    const bool frees_nothing =
        !(job->flags & VT_JOB_LIVE) || vt_load(object->destination + slot->offset) == *result;
    return frees_nothing && (value == *result || vt_is_short(slot, object->source_home, value))
               ? VT_SOUND
               : VT_LONG_STRING;
}

VT_SHARED bool vt_check_word(const struct vt_job *job, const struct vt_object *object,
                             const struct vt_slot *slot, struct vt_fault *fault, bool *changes)
{
    const uint64_t value = vt_load(object->source + fault->offset);
    uint64_t result = 0;
    if (slot->kind == VTFIX_SLOT_POINTER) {
        const enum vt_reason reason = vt_translate_pointer(job, object, slot, value, &result);
        return !reason || vt_blame(fault, reason, result);
    }
    const enum vt_reason reason = vt_translate_code(job, slot, value, &result);
    if (reason && !(reason == VT_NO_HOST_ADDRESS && vt_keeps_table(job, slot)))
        return vt_blame(fault, reason, value);
    *changes |= result != value;
    if (!vt_keeps_table(job, slot))
        return true;
    const uint64_t live = vt_load(object->destination + fault->offset);
    return (result && vt_same_entry(job, result, live)) ||
           vt_blame(fault, VT_OTHER_LIVE_TYPE, live);
}

/* A live object keeps a member that owns device memory, or it would be freed twice. */
VT_SHARED bool vt_replaces_owner(const struct vt_job *job, const struct vt_object *object,
                                 const struct vt_slot *slot)
{
    if (!(job->flags & VT_JOB_LIVE) || !slot->is_opaque || !slot->flags)
        return false;
    for (uint64_t at = slot->offset; at < slot->offset + slot->size; at++)
        if (object->source[at] != object->destination[at])
            return true;
    return false;
}

/* Every slot is checked before any is written, so that a faulty object is left whole. */
VT_SHARED bool vt_check_object(const struct vt_job *job, const struct vt_object *object,
                               struct vt_fault *fault, bool *changes)
{
    const struct vt_type *type = object->type;
    const bool counts = job->flags & VT_JOB_CENSUS;
    uint64_t taken = 0;
    if ((type->flags & VT_TYPE_NEEDS_MIRROR) && !job->regions && !counts)
        return vt_blame(fault, VT_NEEDS_MIRROR, 0);
    if ((type->flags & VT_TYPE_NO_DOWNLOAD) && (job->flags & VT_JOB_DOWNLOAD))
        return vt_blame(fault, VT_UNSAFE_DOWNLOAD, 0);
    const struct vt_slot *owner = job->flags & VT_JOB_LIVE
                                      ? vt_changed_owner(type, object->source, object->destination)
                                      : NULL;
    if (owner) {
        fault->offset = owner->offset;
        return vt_blame(fault, VT_OTHER_ALTERNATIVE, 0);
    }
    for (const struct vt_slot *slot = vt_slots(type), *end = vt_slots_end(type); slot != end;
         slot++) {
        if (!vt_has_slot(type, slot, object->source))
            continue;
        fault->offset = slot->offset;
        if (vt_overlaps_earlier(slot, &taken))
            return vt_blame(fault, VT_OVERLAPPING_SLOTS, slot->offset);
        if (vt_replaces_owner(job, object, slot))
            return vt_blame(fault, VT_OTHER_OWNER, 0);
        if (!vt_holds_address(slot) || (counts && slot->kind == VTFIX_SLOT_POINTER))
            continue;
        for (; fault->offset < slot->offset + slot->size; fault->offset += VT_WORD)
            if (!vt_check_word(job, object, slot, fault, changes))
                return false;
    }
    return true;
}

/* The slots that a copy passes over. */
VT_SHARED bool vt_is_kept(const struct vt_job *job, const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_HOST_FIELD || vt_keeps_table(job, slot) ||
           ((job->flags & VT_JOB_MERGE) && vt_holds_address(slot));
}

VT_SHARED void vt_copy_object(const struct vt_job *job, const struct vt_object *object,
                              uint64_t bytes)
{
    uint64_t done = 0;
    const struct vt_slot *slot = vt_slots(object->type);
    for (const struct vt_slot *end = slot + object->type->slot_count; slot != end; slot++) {
        if (!vt_is_kept(job, slot) || !vt_has_slot(object->type, slot, object->source))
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
    if (slot->kind != VTFIX_SLOT_POINTER)
        vt_translate_code(job, slot, value, &result);
    else
        vt_translate_pointer(job, object, slot, value, &result);
    vt_store_slot(slot, object->destination, object->source, offset, result);
}

/* Slots are written in order, so the word that it may repeat is the device's by now. */
VT_SHARED void vt_hide_host_field(const struct vt_slot *slot, char *destination)
{
    char *field = destination + slot->offset;
    vt_copy_bytes(field, slot->inset ? field - slot->inset : NULL, slot->size);
}

VT_SHARED void vt_write_slots(const struct vt_job *job, const struct vt_object *object)
{
    const struct vt_slot *slot = vt_slots(object->type);
    for (const struct vt_slot *end = slot + object->type->slot_count; slot != end; slot++) {
        if (!vt_has_slot(object->type, slot, object->source))
            continue;
        if (slot->kind == VTFIX_SLOT_HOST_FIELD && (job->flags & VT_JOB_UPLOAD))
            vt_hide_host_field(slot, object->destination);
        else if (vt_holds_address(slot) && !vt_is_kept(job, slot))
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

VT_SHARED uint64_t vt_copied_bytes(const struct vt_job *job, const struct vt_type *type,
                                   uint64_t index)
{
    return !job->extent || (job->flags & VT_JOB_LIVE) ? type->size : vt_room(job, index);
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
        vt_copy_object(job, &object, vt_copied_bytes(job, object.type, index));
    vt_write_slots(job, &object);
}

/* The new key of an array's object that has no other slot; 0 where vt_relocate must decide. */
VT_SHARED uint64_t vt_translate_single_slot(const struct vt_job *job, uint64_t key)
{
    const struct vt_cell *cell = vt_find(job->map, key);
    if (!cell)
        return 0;
    const uint64_t result = vt_acquire(&cell->to[job->to]);
    const uint64_t places = (uint64_t)job->source | (uint64_t)job->destination | job->stride;
    const bool fits = cell->size && cell->size <= job->stride &&
                      cell->slot_offset == job->key_offset && !(places & cell->alignment_mask);
    return fits && (job->only_entry == VT_NO_ENTRY || job->only_entry == cell->entry) ? result : 0;
}

/* Whether a slot's word on the device, and its length there, are what the original's encode to. */
VT_SHARED bool vt_is_as_sent(const struct vt_job *job, const struct vt_object *object,
                             const struct vt_slot *slot, uint64_t offset)
{
    const uint64_t value = vt_load(object->destination + offset);
    const uint64_t found = vt_load(object->source + offset);
    uint64_t sent = 0;
    uint64_t bytes[2] = {0, 0};
    if (slot->kind != VTFIX_SLOT_POINTER)
        return !vt_translate_code(job, slot, value, &sent) && sent == found;
    return !vt_translate_data(job, slot, object->destination, value, &sent) && sent == found &&
           !vt_target_bytes(slot, object->destination, value, &bytes[0]) &&
           !vt_target_bytes(slot, object->source, found, &bytes[1]) && bytes[0] == bytes[1];
}

/* The destination is a copy of the original, and takes the device's bytes around its slots. False
 * if a slot has changed, which is the host's to judge. */
VT_SHARED bool vt_merge_object(const struct vt_job *job, const struct vt_object *object)
{
    const struct vt_slot *const first = vt_slots(object->type);
    const struct vt_slot *const end = first + object->type->slot_count;
    for (const struct vt_slot *slot = first; slot != end; slot++) {
        const bool is_there = vt_has_slot(object->type, slot, object->source);
        if (is_there != vt_has_slot(object->type, slot, object->destination))
            return false;
        if (!is_there || !vt_holds_address(slot))
            continue;
        for (uint64_t at = slot->offset; at < slot->offset + slot->size; at += VT_WORD)
            if (!vt_is_as_sent(job, object, slot, at))
                return false;
    }
    vt_copy_object(job, object, object->type->size);
    for (const struct vt_slot *slot = first; slot != end; slot++)
        if (slot->length_kind == VTFIX_LENGTH_END &&
            vt_has_slot(object->type, slot, object->source))
            vt_store_slot(slot, object->destination, object->source, slot->offset,
                          vt_load(object->destination + slot->offset));
    return true;
}

/* Checks what lies where the pointers of a tile's object lead, and leaves their other faults to
 * vt_check_object. It is a pass of its own so that only the arena's kernel spends registers on it.
 */
VT_SHARED bool vt_check_targets(const struct vt_job *job, const struct vt_tile *tile,
                                const char *object, struct vt_fault *fault)
{
    for (uint32_t i = 0; i < tile->type->slot_count; i++) {
        const struct vt_type *target = job->tiling->targets[tile->first_target + i];
        const struct vt_slot *slot = &vt_slots(tile->type)[i];
        if (!target || !vt_has_slot(tile->type, slot, object))
            continue;
        for (uint64_t at = slot->offset; at < slot->offset + slot->size; at += VT_WORD) {
            const uint64_t value = vt_load(object + at);
            uint64_t bytes = 0;
            uint64_t device = 0;
            if (!value || vt_target_bytes(slot, object, value, &bytes) || !bytes ||
                vt_arena_fits(job->tiling, target, value - slot->inset, bytes) ||
                vt_translate_data(job, slot, object, value, &device))
                continue;
            *fault = (struct vt_fault){value, at, tile->type->id, VT_WRONG_TARGET};
            return false;
        }
    }
    return true;
}

/* One thread's share of a job on an arena, which has `threads` for each tile. The tiling and the
 * tile are read where they are used, since copies would cost the kernel registers. */
VT_SHARED void vt_run_tiles(struct vt_job job, uint32_t block, uint32_t thread, uint32_t threads)
{
    const struct vt_fault outgrown = {0, 0, 0, VT_ARENA_OUTGROWN};
    job.regions = job.tiling->regions;
    job.region_count = job.tiling->region_count;
    if (!block && !thread && job.extent != job.tiling->extent)
        vt_tally_fault(job.tally, 0, &outgrown);
    for (uint64_t index = block; index < job.tiling->tile_count; index += job.count) {
        const struct vt_tile *tile = &job.tiling->tiles[index];
        for (uint32_t i = thread; i < tile->count; i += threads) {
            const uint64_t skipped = i * tile->type->size;
            struct vt_object object = {tile->type, tile->objects + skipped, tile->objects + skipped,
                                       0, 0};
            struct vt_fault fault;
            if (job.flags & VT_JOB_MERGE) {
                object.destination = job.destination + tile->offset + skipped;
                if (!vt_merge_object(&job, &object))
                    vt_increment(&job.tally->count[VT_FAULTY]);
            } else if (vt_check_targets(&job, tile, object.source, &fault)) {
                vt_relocate(&job, object, tile->offset + skipped);
            } else {
                vt_tally_fault(job.tally, tile->offset + skipped, &fault);
            }
        }
    }
}

#ifndef __CUDACC__
/* The kernel's work, on one host thread. */
static inline void vt_run_job(const struct vt_job *job)
{
    for (uint64_t i = 0; i < job->count; i++) {
        if (job->tiling) {
            vt_run_tiles(*job, (uint32_t)i, 0, 1);
            continue;
        }
        const struct vt_object object = vt_object_at(job, i);
        uint64_t key = job->flags & VT_JOB_UNCHECKED ? job->only_table : 0;
        if (job->flags & VT_JOB_SINGLE_SLOT)
            key = vt_translate_single_slot(job, vt_load(object.source + job->key_offset));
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
