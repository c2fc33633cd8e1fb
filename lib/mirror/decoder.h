/* One thread's part in a download. */
#ifndef VT_DECODER_H
#define VT_DECODER_H

#include "lib/mirror/addresses.h"
#include "lib/mirror/decode.h"

struct decoder {
    struct vt_visitor visitor;
    struct vt_download *download;
    const struct vt_operation *operation;
    const struct vt_cargo *cargo;
    struct vt_recorder recorder;
    const struct vt_block *block; /* of the piece */
    bool assumes_unchanged;       /* of its slots; when writing, that is known */
    bool is_changed;              /* so that was wrong */
    struct vt_piece piece;
    const char *piece_device; /* its bytes as they came, where results may be written over them */
    /* The object in hand. */
    const char *original;
    const char *device;
    char *result;
    struct vt_lookups lookups;
};

/* Whether the original may have something else where the device's object has this slot. */
static inline bool may_be_new(const struct decoder *decoder, const struct vt_slot *slot)
{
    const struct vt_visitor *visitor = &decoder->visitor;
    return visitor->yielded || !vt_has_slot(visitor->item.type, slot, decoder->original);
}

/* ---- decode_pointer.c ---- */

/* Gives the host's value for the pointer at the visitor's offset, or refuses it. */
vtfix_status vt_decode_pointer(struct decoder *decoder, const struct vt_slot *slot, uint64_t *host);

/* For a pointer that is not NULL; 0 if it leads nowhere. With no bytes, it may lie just past its
 * target. `other` is as for vt_edge_to, and starts as 0. */
uint64_t vt_pointer_to_host(const struct vt_operation *operation, uint64_t device,
                            uint64_t original, bool has_bytes, uint64_t *other);

#endif
