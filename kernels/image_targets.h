/* What a pointer in an image may lead to. */
#ifndef VT_IMAGE_TARGETS_H
#define VT_IMAGE_TARGETS_H

#include "kernels/image_tables.h"

VT_SHARED bool vt_is_factor_at(struct vt_factor factor, struct vt_factor want, uint64_t origin)
{
    return factor.kind == want.kind && factor.width == want.width &&
           factor.value == want.value + (want.width ? origin : 0);
}

/* Whether `holder` always has the slot of an object that lies at `origin` in it. An abstract object
 * is whatever its table says, so the holder must accept only the tables of a type that it has. */
VT_SHARED bool vt_declares(const struct vt_image_job *image, const struct vt_image_type *holder,
                           uint64_t origin, const struct vt_image_slot *want, bool is_abstract)
{
    const uint64_t offset = origin + want->offset;
    const struct vt_image_slot *slot = vt_seek_image_slot(image, holder, offset);
    return holder->slot_count && !slot->condition &&
           (!is_abstract || slot->expected || (holder->flags & VT_IMAGE_UNMATCHED)) &&
           slot->offset <= offset && offset + want->size <= slot->offset + slot->size &&
           slot->kind == want->kind && slot->target == want->target &&
           slot->element_size == want->element_size && slot->inset == want->inset &&
           slot->length_kind == want->length_kind && slot->length_width == want->length_width &&
           slot->length == want->length + (vt_has_sibling(want) ? origin : 0) &&
           slot->bias == want->bias &&
           vt_is_factor_at(slot->factors[0], want->factors[0], origin) &&
           vt_is_factor_at(slot->factors[1], want->factors[1], origin);
}

/* Whether objects of `target` are the run's own, or members or bases of one of those. */
VT_SHARED bool vt_run_holds(const struct vt_image_job *image, const struct vt_image_run *run,
                            uint64_t within, uint32_t target, uint64_t address, uint64_t bytes)
{
    const struct vt_image_type *type = &image->types[target - 1];
    if (run->type == target && !within)
        return bytes <= type->size ||
               (run->stride == type->size && bytes <= vt_run_end(run) - address);
    if (!run->type || (type->flags & (VT_IMAGE_CALLBACKS | VT_IMAGE_CONDITIONS)) ||
        address % type->alignment || (type->size ? bytes > run->size - within : bytes > VT_WORD))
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
    const uint64_t end = address + bytes;
    for (uint64_t i = vt_seek_hole(image, address);
         bytes && i < image->hole_count && vt_hole_start(image->holes[i]) < end; i++)
        if (vt_hole_bytes(image->holes[i]))
            return false;
    while (address < end) {
        uint64_t within = 0;
        const struct vt_image_run *run = vt_run_at(image, 0, address, &within);
        if (!run)
            return false;
        address = run->stride == run->size ? vt_run_end(run) : address - within + run->size;
    }
    return true;
}

/* Whether a run's object, as it is now, may have a member of `target` so far into it. */
VT_SHARED bool vt_may_hold(const struct vt_image_job *image, const struct vt_image_run *run,
                           uint64_t within, uint32_t target, uint64_t address)
{
    const struct vt_image_type *holder = &image->types[run->type - 1];
    const struct vt_image_type *type = &image->types[target - 1];
    if (holder->flags & VT_IMAGE_CALLBACKS)
        return true;
    if (!(holder->flags & VT_IMAGE_CONDITIONS))
        return false;
    const struct vt_image_slot *const first = image->slots + holder->first_slot;
    for (uint32_t i = 0; image->can_read_objects && i < type->slot_count; i++) {
        const struct vt_image_slot *want = &image->slots[type->first_slot + i];
        if (want->kind > VTFIX_SLOT_POINTER || !vt_is_there(image, want, (const char *)address))
            continue;
        const struct vt_image_slot *slot = vt_seek_image_slot(image, holder, within + want->offset);
        while (slot != first && (slot->kind > VTFIX_SLOT_POINTER ||
                                 !vt_is_there(image, slot, (const char *)address - within)))
            slot--;
        if (slot->kind != want->kind || within + want->offset - slot->offset >= slot->size ||
            !vt_is_there(image, slot, (const char *)address - within))
            return false;
    }
    return true;
}

VT_SHARED void vt_note_member(const struct vt_image_job *image, struct vt_image_member member)
{
    const uint64_t index = vt_increment(&image->members->count);
    if (index < image->members->capacity)
        ((struct vt_image_member *)(image->members + 1))[index] = member;
}

/* The mirror may know these bytes by another type, which overlaps this one or is gone. */
VT_SHARED void vt_note_alias(const struct vt_image_job *image, struct vt_image_member alias,
                             bool is_string)
{
    for (uint64_t address = alias.address; address < alias.address + alias.bytes;) {
        uint64_t within = 0;
        const struct vt_image_run *run = vt_run_at(image, 0, address, &within);
        if (!run)
            return;
        if (run->type && (image->types[run->type - 1].flags & VT_IMAGE_GAPS) &&
            (run->type != alias.type || within || address != alias.address)) {
            while (is_string && alias.address + alias.bytes < vt_run_end(run) &&
                   ((const char *)alias.address)[alias.bytes - 1])
                alias.bytes++;
            vt_note_member(image, alias);
            return;
        }
        address = vt_run_end(run);
    }
}

/* What has slots must be among the objects that are checked, or its own pointers would not be. */
VT_SHARED unsigned vt_check_target(const struct vt_image_job *image, uint32_t target,
                                   uint64_t pointer, uint64_t inset, uint64_t bytes)
{
    const uint64_t address = pointer - inset;
    const bool typed = bytes && target && (image->types[target - 1].flags & VT_IMAGE_FILE_FLAGS);
    if (!vt_find_region(image->spans, image->span_count, address, typed ? 1 : bytes)) {
        const uint64_t rest = bytes > inset ? bytes - inset : bytes;
        return vt_find_region(image->bound, image->bound_count, pointer, rest) ? 0
                                                                               : VT_LEAVES_IMAGE;
    }
    if (!typed)
        return !image->saves || vt_is_saved(image, address, bytes) ? 0 : VT_LEAVES_IMAGE;
    unsigned reason = VT_LEAVES_IMAGE;
    const bool takes_members =
        image->takes_members && address % image->types[target - 1].alignment == 0;
    bool may_be_member =
        takes_members && vt_find_region(image->mixed, image->mixed_count, address, bytes);
    for (uint32_t layer = 0, layers = vt_layer_count(image); layer < layers; layer++) {
        uint64_t within = 0;
        const struct vt_image_run *run = vt_run_at(image, layer, address, &within);
        if (run && vt_run_holds(image, run, within, target, address, bytes))
            return 0;
        if (run)
            reason = VT_MISFIT;
        may_be_member |= takes_members && run && run->type && bytes <= run->size - within &&
                         vt_may_hold(image, run, within, target, address);
    }
    const struct vt_image_member member = {address, bytes, target, true};
    if (may_be_member)
        vt_note_member(image, member);
    return may_be_member ? 0 : reason;
}

#endif
