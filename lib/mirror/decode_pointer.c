/* What a data pointer of the device's becomes on the host, and whether it may come back. */
#include "lib/mirror/decoder.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `list` is a name */
#define NOTE(download, list, item)                                                                 \
    (vt_lock(&(download)->lock), unlock((download), VT_PUSH(&(download)->list, item)))

static vtfix_status unlock(struct vt_download *download, vtfix_status status)
{
    vt_unlock(&download->lock);
    return status;
}

uint64_t vt_pointer_to_host(const struct vt_operation *operation, uint64_t device,
                            uint64_t original, bool has_bytes, uint64_t *other)
{
    const vtfix_mirror *mirror = operation->mirror;
    const uint64_t sent = !original   ? 0
                          : has_bytes ? vt_operation_to_device(operation, original)
                                      : vt_edge_to_device(operation, original, other);
    const bool is_unchanged = sent == device || *other == device;
    *other = 0;
    if (is_unchanged)
        return original;
    return has_bytes ? vt_to_host(mirror, device)
                     : vt_edge_to(VTFIX_HOST, mirror, operation->index, device, other);
}

static vtfix_status device_length(struct decoder *decoder, const struct vt_slot *slot,
                                  uint64_t pointer, uint64_t *bytes)
{
    if (slot->length_kind != VTFIX_LENGTH_END)
        return vt_visit_length(&decoder->visitor, slot, pointer, bytes);
    const enum vt_reason reason = vt_target_bytes(slot, decoder->device, pointer, bytes);
    return reason ? vt_visit_fail(&decoder->visitor, reason, *bytes) : VTFIX_OK;
}

vtfix_status vt_fail_unlinked(uint64_t host)
{
    return VT_FAIL(
        VTFIX_ERROR_POINTER,
        "on the device this leads to what was at %p, which the host has unlinked and may "
        "have freed; download before you unlink, or send this object first",
        (void *)host);
}

static vtfix_status fail_leaving(const vtfix_mirror *mirror, uint64_t device, uint64_t bytes)
{
    const struct vt_block *orphan = vt_set_find(&mirror->held.orphans, device);
    return orphan ? vt_fail_unlinked(vt_device_at(orphan, device))
                  : vt_fail_leaving(device, bytes, false);
}

/* The host's own pointers lead to what is alive, unless they lie in what it does not reach, or are
 * only now pointers. */
static vtfix_status check_alive(const struct decoder *decoder, const struct vt_slot *slot,
                                const struct vt_target *target, bool is_changed)
{
    struct vt_download *download = decoder->download;
    const struct vt_visitor *visitor = &decoder->visitor;
    const struct vt_block_set *reached = &download->reached->blocks;
    const bool is_array = slot->length_kind != VTFIX_LENGTH_ONE;
    const uint64_t least = vt_least_bytes(target);
    if (download->reached == decoder->operation->index ||
        vt_has_bytes(reached, target->host, least))
        return VTFIX_OK;
    is_changed |= (may_be_new(decoder, slot) && !is_array) ||
                  (download->has_tails && !vt_has_bytes(reached, visitor->item.host, 1));
    if (!is_changed && !is_array)
        return VTFIX_OK;
    download->relinks = true;
    if (is_changed || vt_end(vt_set_find(&decoder->operation->index->blocks, target->host)) <
                          target->host + least)
        return NOTE(download, doubts, ((struct vt_doubt){*target, visitor->item, visitor->offset}));
    return NOTE(download, tails, ((struct vt_region){target->host, least, 0}));
}

static vtfix_status check_target(const struct decoder *decoder, const struct vt_slot *slot,
                                 uint64_t host, uint64_t bytes, bool is_changed)
{
    const struct vt_operation *operation = decoder->operation;
    const bool one = slot->length_kind == VTFIX_LENGTH_ONE;
    const bool string = slot->length_kind == VTFIX_LENGTH_STRING;
    const struct vt_block *ranked = vt_ranked_block(operation, host);
    if (ranked && !is_changed && !string && (one || host + bytes <= vt_end(ranked)))
        return VTFIX_OK;
    struct vt_type *type = NULL;
    if (slot->target)
        VT_TRY(vt_type_of(operation->graph.resolver.types, slot->target,
                          slot->flags & VTFIX_POINTER_LIST, &type));
    struct vt_target target = {host - slot->inset, bytes, type, type && one, false};
    VT_TRY(vt_clip_unless_own(&operation->graph, slot, &target));
    if (!target.bytes)
        return VTFIX_OK;
    const struct vt_target untyped = {target.host, vt_least_bytes(&target), NULL, false, false};
    VT_TRY(vt_check_held(operation->index, is_changed ? &target : &untyped));
    VT_TRY(string ? NOTE(decoder->download, strings, host) : VTFIX_OK);
    return check_alive(decoder, slot, &target, is_changed);
}

/* A unique or fixed pointer to nothing stays the host's: it may lie in something that has been
 * mirrored since, or be stale, which became NULL on the way there. */
static bool keeps_empty(const struct decoder *decoder, const struct vt_slot *slot, uint64_t device,
                        uint64_t original, uint64_t host)
{
    uint64_t bytes = 0;
    if (slot->flags & (VTFIX_POINTER_UNIQUE | VTFIX_POINTER_FIXED))
        return true;
    if (!slot->compute && !vt_target_bytes(slot, decoder->original, original, &bytes) && bytes &&
        !device)
        return false;
    return device ? !host : !vt_edge_to_device(decoder->operation, original, &(uint64_t){0});
}

static vtfix_status translate_borrowed(struct decoder *decoder, const struct vt_slot *slot,
                                       uint64_t device, uint64_t original, uint64_t *host)
{
    const vtfix_mirror *mirror = decoder->operation->mirror;
    uint64_t other = 0;
    *host = vt_pointer_to_host(decoder->operation, device, original, slot->element_size, &other);
    if (other)
        return vt_fail_ambiguous(device);
    if (!*host)
        return fail_leaving(mirror, device, slot->element_size);
    if (*host == original || decoder->download->writes)
        return VTFIX_OK;
    const bool is_end = !slot->element_size && vt_to_host(mirror, device - 1) == *host - 1 &&
                        (!vt_to_host(mirror, device) ||
                         vt_has_bytes(&decoder->download->reached->blocks, *host - 1, 1));
    return check_target(decoder, slot, *host - is_end, 1, true);
}

static vtfix_status translate_pointer(struct decoder *decoder, const struct vt_slot *slot,
                                      uint64_t device, uint64_t original, uint64_t *host)
{
    uint64_t bytes = 0;
    *host = 0;
    if (slot->flags & VTFIX_POINTER_BORROWED)
        return device ? translate_borrowed(decoder, slot, device, original, host) : VTFIX_OK;
    if (!device && !original)
        return VTFIX_OK;
    /* A computed length may read what is being written, and has been checked. */
    if (device && slot->compute && decoder->download->writes) {
        const bool is_fixed = slot->flags & (VTFIX_POINTER_UNIQUE | VTFIX_POINTER_FIXED);
        *host = is_fixed ? 0
                         : vt_pointer_to_host(decoder->operation, device, original, false,
                                              &(uint64_t){0});
        *host = *host ? *host : original;
        return VTFIX_OK;
    }
    const vtfix_status measured = device_length(decoder, slot, device, &bytes);
    if (!device && (measured || bytes))
        return VTFIX_OK;
    VT_TRY(measured);
    if (device)
        *host = vt_pointer_to_host(decoder->operation, device, original, bytes, &(uint64_t){0});
    if (!bytes) {
        *host = keeps_empty(decoder, slot, device, original, *host) ? original : *host;
        return VTFIX_OK;
    }
    if (!*host)
        return fail_leaving(decoder->operation->mirror, device, bytes);
    return decoder->download->writes ? VTFIX_OK
                                     : check_target(decoder, slot, *host, bytes, *host != original);
}

vtfix_status vt_decode_pointer(struct decoder *decoder, const struct vt_slot *slot, uint64_t *host)
{
    struct vt_download *download = decoder->download;
    const struct vt_visitor *visitor = &decoder->visitor;
    const size_t offset = visitor->offset;
    const uint64_t original = vt_load(decoder->original + offset);
    VT_TRY(translate_pointer(decoder, slot, vt_load(decoder->device + offset), original, host));
    const bool has_same_end = vt_end_distance(slot, decoder->device, offset) ==
                              vt_end_distance(slot, decoder->original, offset);
    const bool has_same_counts = vt_same_counts(slot, decoder->device, decoder->original);
    if ((slot->flags & (VTFIX_POINTER_UNIQUE | VTFIX_POINTER_FIXED)) &&
        (*host != original || (*host && !has_same_end) || (slot->bias && !has_same_counts)))
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "this pointer %s, and it or its length differs on the device; change such a "
                       "pointer on the host, and update the mirror",
                       slot->flags & VTFIX_POINTER_UNIQUE ? "owns its target alone"
                                                          : "is the host's to change");
    /* A long string's capacity is the host's. */
    if (download->writes && (slot->flags & VTFIX_POINTER_SHORT_) &&
        !vt_is_short(slot, visitor->item.host, original))
        vt_store(decoder->result + offset + VT_SHORT_BYTES,
                 vt_load(decoder->original + offset + VT_SHORT_BYTES));
    if (!download->relinks && (*host != original || !has_same_end || !has_same_counts))
        download->relinks = true;
    if (!(slot->flags & VTFIX_POINTER_SHARED) || *host == original || download->writes)
        return VTFIX_OK;
    if (!decoder->operation->mirror->held.options.share)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "this shared pointer differs on the device, and the mirror has no share "
                       "callback to move its reference count");
    return NOTE(
        download, reassignments,
        ((struct vt_reassignment){visitor->item.host + offset, *host, 0, original, visitor->item}));
}
