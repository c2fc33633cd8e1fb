#include "lib/type/download_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include "kernels/translate.h"

static bool is_mapped(uint64_t value)
{
    return value && msync((void *)(value - value % (uint64_t)getpagesize()), 1, MS_ASYNC) == 0;
}

static bool are_different_addresses(uint64_t a, uint64_t b)
{
    return vt_may_be_different_addresses(a, b) && (is_mapped(a) || is_mapped(b));
}

/* An end pointer; or the tag of an optional or a variant, which with its padding can look like an
 * address. */
static bool is_known(const struct vt_type *type, uint64_t offset)
{
    const struct vt_slot *slot = vt_slots(type);
    for (const struct vt_slot *end = slot + type->slot_count; slot != end; slot++)
        if ((slot->length_kind == VTFIX_LENGTH_END && slot->length == offset) ||
            (slot->describe && slot->inset && slot->base + slot->inset == offset))
            return true;
    return false;
}

bool vt_guard_refuses(const struct vt_type *type, const char *device, const char *live,
                      struct vt_fault *fault)
{
    const struct vt_slot *slot = vt_slots(type);
    const struct vt_slot *const end = slot + type->slot_count;
    if (!(type->flags & VT_TYPE_GUARDED) || type->alignment < VT_WORD)
        return false;
    for (uint64_t offset = 0; offset < type->size; offset += VT_WORD) {
        while (slot != end && slot->offset + slot->size <= offset)
            slot++;
        if ((slot == end || slot->offset >= offset + VT_WORD) &&
            are_different_addresses(vt_load(device + offset), vt_load(live + offset)) &&
            !is_known(type, offset)) {
            *fault =
                (struct vt_fault){vt_load(device + offset), offset, type->id, VT_STALE_POINTER};
            return true;
        }
    }
    return false;
}
