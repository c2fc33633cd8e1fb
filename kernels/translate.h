/* What one slot's value becomes on the other side, or why it cannot cross. */
#ifndef VT_TRANSLATE_H
#define VT_TRANSLATE_H

#include <string.h>

#include "kernels/slots.h"
#include "kernels/tally.h"

/* For words of the map, which another thread may be adding to. */
VT_SHARED uint64_t vt_acquire(const uint64_t *word)
{
#ifdef __CUDACC__
    return __ldg((const unsigned long long *)word);
#else
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

VT_SHARED uint64_t vt_hash(uint64_t key)
{
    return key * UINT64_C(0x9E3779B97F4A7C15);
}

/* Each bit of the result depends on each bit of the word. It is SplitMix64's last step. */
VT_SHARED uint64_t vt_mix(uint64_t word)
{
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

/* A sum of these is a checksum of words at different places. */
VT_SHARED uint64_t vt_word_checksum(uint64_t place, uint64_t value)
{
    return vt_mix(value + vt_hash(place + 1));
}

VT_SHARED uint32_t vt_home(uint64_t key, uint32_t bits)
{
    return (uint32_t)(vt_hash(key) >> 32) >> (32 - bits);
}

VT_SHARED const struct vt_cell *vt_find(struct vt_map map, uint64_t key)
{
    for (; map.cells; map.bits++) {
        const uint32_t capacity = UINT32_C(1) << map.bits;
        for (uint32_t i = vt_home(key, map.bits);; i = (i + 1) & (capacity - 1)) {
            const uint64_t found = vt_acquire(&map.cells[i].key);
            if (!found)
                break;
            if (found == key)
                return &map.cells[i];
        }
        map.cells = (const struct vt_cell *)vt_acquire(&map.cells[capacity].key);
    }
    return NULL;
}

/* The entry of the table at `key`, if that stands for a type. */
VT_SHARED enum vt_reason vt_classify(const struct vt_job *job, uint64_t key,
                                     const struct vt_entry **entry)
{
    const struct vt_cell *cell = vt_find(job->map, key);
    if (!cell)
        return key ? VT_UNKNOWN_DISPATCH : VT_NULL_DISPATCH;
    *entry = &job->entries[cell->entry];
    if ((*entry)->kind != VTFIX_ENTRY_TABLE)
        return VT_UNKNOWN_DISPATCH;
    return (*entry)->type ? VT_SOUND : VT_UNTYPED_TABLE;
}

/* For a dispatch or function slot. */
VT_SHARED enum vt_reason vt_translate_code(const struct vt_job *job, const struct vt_slot *slot,
                                           uint64_t value, uint64_t *result)
{
    const bool dispatch = slot->kind == VTFIX_SLOT_DISPATCH;
    if (dispatch && (job->flags & VT_JOB_VOUCHED))
        value = job->entries[slot->only_entry].device;
    *result = 0;
    if (!value)
        return dispatch ? VT_NULL_DISPATCH : VT_SOUND;

    const struct vt_cell *cell = vt_find(job->map, value);
    const struct vt_entry *entry = cell ? &job->entries[cell->entry] : NULL;
    if (!entry || (entry->kind == VTFIX_ENTRY_TABLE) != dispatch)
        return dispatch ? VT_UNKNOWN_DISPATCH : VT_UNKNOWN_FUNCTION;
    if (slot->expected && entry->type && entry->type->id != slot->expected)
        return VT_WRONG_TYPE;
    *result = vt_acquire(&cell->to[job->to]);
    return *result ? VT_SOUND : VT_NO_HOST_ADDRESS;
}

#define VT_MAX_BYTES (UINT64_C(1) << 40)

VT_SHARED enum vt_reason vt_count_bytes(uint64_t count, uint64_t element_size, uint64_t *bytes)
{
    /* Division is slow on a GPU, and small factors need none. */
    if ((count | element_size) >> 32 && element_size && count > VT_MAX_BYTES / element_size)
        return VT_HUGE_LENGTH;
    *bytes = count * element_size;
    return *bytes < VT_MAX_BYTES ? VT_SOUND : VT_HUGE_LENGTH;
}

/* A constant or an integer. False if it is negative. */
VT_SHARED bool vt_read_count(const char *object, unsigned kind, unsigned width, uint64_t value,
                             uint64_t *count)
{
    *count = width ? vt_load_integer(object + value, width) : value;
    if (kind != VTFIX_LENGTH_SIGNED)
        return true;
    const unsigned spare_bits = 64 - 8 * width;
    *count = (uint64_t)((int64_t)(*count << spare_bits) >> spare_bits);
    return (int64_t)*count >= 0;
}

/* The bytes that `pointer` leads to, as far as the object alone can say. After a fault *bytes is
 * the length as it was found. */
VT_SHARED enum vt_reason vt_target_bytes(const struct vt_slot *slot, const char *object,
                                         uint64_t pointer, uint64_t *bytes)
{
    if (slot->length_kind == VTFIX_LENGTH_END) {
        *bytes = vt_load(object + slot->length) - pointer;
        if ((int64_t)*bytes < 0)
            return VT_NEGATIVE_LENGTH;
        if (*bytes >= VT_MAX_BYTES)
            return VT_HUGE_LENGTH;
        /* Most sizes need no division. */
        const uint64_t size = slot->element_size;
        return (size & (size - 1) ? *bytes % size : *bytes & (size - 1)) ? VT_RAGGED_LENGTH
                                                                         : VT_SOUND;
    }
    *bytes = 1;
    if ((slot->length_kind == VTFIX_LENGTH_CONSTANT || slot->length_width) &&
        !vt_read_count(object, slot->length_kind, slot->length_width, slot->length, bytes))
        return VT_NEGATIVE_LENGTH;
    if (slot->length_kind == VTFIX_LENGTH_UNTYPED_)
        return VT_UNTYPED_POINTER;
    for (int i = 0; i < 2 && slot->factors[i].kind; i++) {
        const struct vt_factor factor = slot->factors[i];
        const uint64_t count = *bytes;
        if (!vt_read_count(object, factor.kind, factor.width, factor.value, bytes))
            return VT_NEGATIVE_LENGTH;
        if (vt_count_bytes(count, *bytes, bytes))
            *bytes = INT64_MAX;
    }
    const uint64_t count = *bytes < VT_MAX_BYTES ? *bytes + slot->bias : *bytes;
    const enum vt_reason reason = vt_count_bytes(count, slot->element_size, bytes);
    if (reason)
        *bytes = count;
    return reason;
}

/* From a pointer at `offset` to its end pointer; 0 if the slot has none. */
VT_SHARED uint64_t vt_end_distance(const struct vt_slot *slot, const char *object, uint64_t offset)
{
    return slot->length_kind == VTFIX_LENGTH_END
               ? vt_load(object + slot->length) - vt_load(object + offset)
               : 0;
}

/* Writes a slot's new value. Its end pointer stays as far from it as it is in `source`. */
VT_SHARED void vt_store_slot(const struct vt_slot *slot, char *destination, const char *source,
                             uint64_t offset, uint64_t value)
{
    if (slot->length_kind == VTFIX_LENGTH_END)
        vt_store(destination + slot->length,
                 value ? value + vt_end_distance(slot, source, offset) : 0);
    vt_store(destination + offset, value);
}

/* The region that holds these bytes. An empty range may lie just past its region. */
VT_SHARED const struct vt_region *vt_find_region(const struct vt_region *regions, uint64_t count,
                                                 uint64_t host, uint64_t bytes)
{
    if (!count)
        return NULL;
    while (count > 1) {
        const uint64_t half = count / 2;
        if (regions[half].host <= host)
            regions += half;
        count -= half;
    }
    const uint64_t skipped = host - regions->host;
    if (skipped > regions->bytes)
        return NULL;
    /* A binding of no bytes stands for whatever is at its address. */
    return bytes <= regions->bytes - skipped || !regions->bytes ? regions : NULL;
}

/* For a pointer slot in an arena. After a fault *result is the value at fault. */
VT_SHARED enum vt_reason vt_translate_data(const struct vt_job *job, const struct vt_slot *slot,
                                           const char *object, uint64_t value, uint64_t *result)
{
    *result = 0;
    if (!value)
        return VT_SOUND;
    const enum vt_reason reason = vt_target_bytes(slot, object, value, result);
    if (reason)
        return reason;
    const uint64_t bytes = *result;
    const struct vt_region *region =
        vt_find_region(job->regions, job->region_count, value - slot->inset, bytes);
    /* An empty array's pointer may be stale. */
    const bool empty = !bytes && !(slot->flags & VTFIX_POINTER_BORROWED);
    *result = region ? value - region->host + region->device : empty ? 0 : value;
    return region || empty ? VT_SOUND : VT_LEAVES_ARENA;
}

/* Whether an array of `holder` has, `offset` bytes into one of its objects, each slot that an
 * object of `type` would have there: of the same kind, and for no other type's tables. */
VT_SHARED bool vt_has_slots_of(const struct vt_type *holder, uint64_t offset,
                               const struct vt_type *type)
{
    const struct vt_slot *want = vt_slots(type);
    for (const struct vt_slot *end = want + type->slot_count; want != end; want++) {
        if (want->kind != VTFIX_SLOT_PLAIN &&
            !vt_may_have(holder, (offset + want->offset) % holder->size, want))
            return false;
    }
    return true;
}

/* Whether these bytes of an arena can be taken for objects of `type`. A binding's always can. */
VT_SHARED bool vt_arena_fits(const struct vt_tiling *tiling, const struct vt_type *type,
                             uint64_t host, uint64_t bytes)
{
    /* There is one at least, which holds the pointer. */
    const struct vt_typed_region *region = tiling->typed_regions;
    for (uint64_t count = tiling->typed_region_count; count > 1; count -= count / 2)
        if (region[count / 2].host <= host)
            region += count / 2;
    const struct vt_type *holder = region->type;
    const uint64_t skipped = host - region->host;
    if (!holder)
        return skipped < region->bytes || !skipped;
    if (skipped >= region->bytes || host & (type->alignment - 1) ||
        (type->size ? bytes : type->first_dispatch + VT_WORD) > region->bytes - skipped)
        return false;
    const uint64_t first = skipped % holder->size;
    if (type->size ? type == holder && !first
                   : first + type->first_dispatch == holder->first_dispatch)
        return true;
    /* Once an element lies in its holder as the first did, the rest repeat. */
    for (uint64_t offset = first; vt_has_slots_of(holder, offset, type); bytes -= type->size) {
        offset = (offset + type->size) % holder->size;
        if (offset == first || bytes <= type->size)
            return true;
    }
    return false;
}

#endif
