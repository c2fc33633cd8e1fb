#include "lib/stale.h"

#include <sys/mman.h>
#include <unistd.h>

#include "kernels/translate.h"

/* Smaller values are more often counters, and larger ones floats or random bits. */
static bool may_be_address(uint64_t value)
{
    return value >> 36 && !(value >> 48) && value % VT_WORD == 0;
}

static bool is_mapped(uint64_t value)
{
    return value && msync((void *)(value - value % (uint64_t)getpagesize()), 1, MS_ASYNC) == 0;
}

static bool are_different_addresses(uint64_t a, uint64_t b)
{
    return a != b && (!a || may_be_address(a)) && (!b || may_be_address(b)) &&
           (is_mapped(a) || is_mapped(b));
}

static bool is_end_pointer(const struct vt_plan *plan, uint64_t offset)
{
    const struct vt_slot *slot = vt_plan_slots(plan);
    for (const struct vt_slot *end = slot + plan->slot_count; slot != end; slot++)
        if (slot->length_kind == VTFIX_LENGTH_END && slot->length == offset)
            return true;
    return false;
}

bool vt_finds_stale_pointer(const struct vt_plan *plan, const char *device, const char *live,
                            struct vt_fault *fault)
{
    const struct vt_slot *slot = vt_plan_slots(plan);
    const struct vt_slot *const end = slot + plan->slot_count;
    if (!(plan->flags & VT_PLAN_GUARDED) || plan->alignment < VT_WORD)
        return false;
    for (uint64_t offset = 0; offset < plan->size; offset += VT_WORD) {
        while (slot != end && slot->offset + slot->size <= offset)
            slot++;
        if ((slot == end || slot->offset >= offset + VT_WORD) &&
            are_different_addresses(vt_load(device + offset), vt_load(live + offset)) &&
            !is_end_pointer(plan, offset)) {
            *fault =
                (struct vt_fault){vt_load(device + offset), offset, plan->id, VT_STALE_POINTER};
            return true;
        }
    }
    return false;
}
