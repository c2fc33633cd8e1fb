/* The encoder makes the device's bytes from the originals. Each object is in the cache as it is
 * copied, so its slots are relocated then, and no kernel need pass over it again. */
#include "lib/device/profile.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/batches.h"
#include "lib/mirror/links.h"

enum {
    LOOK_AHEAD = 16
};

struct encoder {
    struct vt_visitor visitor;
    struct vt_operation *operation;
    bool links;   /* some pointers own their targets, or some callbacks ask for parents */
    bool careful; /* no walk has vouched for every pointer */
    bool only_checks;
    struct vt_piece piece;
    char *image; /* of the object in hand */
    struct vt_lookups lookups;
};

static void settle(struct encoder *encoder)
{
    struct vt_lookups *lookups = &encoder->lookups;
    vt_look_up(encoder->operation, lookups);
    for (size_t i = 0, count = lookups->count; i < count; i++)
        vt_store((void *)lookups->notes[i], lookups->addresses[i]);
    lookups->count = 0;
}

/* Only a slot that has all of a block owns it. */
static void link_target(const struct encoder *encoder, const struct vt_slot *slot, uint64_t pointer,
                        uint64_t bytes)
{
    const struct vt_operation *operation = encoder->operation;
    const struct vt_index *index = operation->index;
    const struct vt_item *item = &encoder->visitor.item;
    const bool edited = index == &operation->mirror->index || index->blocks.owned_leaves;
    struct vt_block *block = edited ? NULL : vt_ranked_block(operation, pointer);
    if (!block && !(block = vt_set_find(&index->blocks, pointer)))
        return;
    enum vt_link_kind kind = slot->flags & VTFIX_POINTER_SHARED ? VT_LINK_SHARED : VT_LINK_RAW;
    const bool one = slot->length_kind == VTFIX_LENGTH_ONE;
    if ((slot->flags & VTFIX_POINTER_UNIQUE) &&
        (one ? block->single : block->host == pointer && block->bytes == bytes))
        kind = one ? VT_LINK_UNIQUE : VT_LINK_ARRAY;
    if (kind >= VT_LINK_UNIQUE || kind > vt_link_kind(block))
        vt_set_link(block, kind, item->host + encoder->visitor.offset);

    /* A live object that was not walked may have a new parent. */
    struct vt_block *note =
        encoder->careful && !item->type->list ? vt_set_find(&index->parents, block->host) : NULL;
    if (note && !vt_ranked_block(operation, pointer))
        vt_set_device(note, item->host + slot->base);
}

static __attribute__((noinline)) vtfix_status encode_pointer(struct encoder *encoder,
                                                             const struct vt_slot *slot,
                                                             uint64_t pointer, uint64_t *device)
{
    const struct vt_operation *operation = encoder->operation;
    const bool borrowed = slot->flags & VTFIX_POINTER_BORROWED;
    uint64_t bytes = slot->element_size;
    uint64_t other = 0;
    if (slot->length_kind != VTFIX_LENGTH_ONE)
        VT_TRY(vt_visit_length(&encoder->visitor, slot, pointer, &bytes));
    *device = bytes
                  ? vt_operation_to_device(operation, pointer)
                  : vt_edge_to(VTFIX_DEVICE, operation->mirror, operation->index, pointer, &other);
    if (borrowed && other)
        return vt_fail_ambiguous(pointer);
    if (borrowed && !*device)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "borrowed pointer %p leaves the mirror: it lands in nothing that is copied; "
                       "make its target reachable, or bind it",
                       (void *)pointer);
    /* An empty array's pointer may be stale, and is then NULL on the device. */
    if (bytes && !*device)
        return vt_fail_leaving(pointer, bytes, false);
    if (encoder->links && bytes && !borrowed && !encoder->only_checks)
        link_target(encoder, slot, pointer, bytes);
    return VTFIX_OK;
}

static inline vtfix_status encode_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct encoder *encoder = (struct encoder *)visitor;
    const size_t end = slot->offset + slot->size;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        vt_hide_host_field(slot, encoder->image);
    if (slot->kind > VTFIX_SLOT_POINTER)
        return VTFIX_OK;
    const bool can_wait = slot->length_kind == VTFIX_LENGTH_ONE &&
                          !(slot->flags & VTFIX_POINTER_BORROWED) && !encoder->links &&
                          !encoder->careful;
    for (size_t offset = slot->offset; offset < end; offset += VT_WORD) {
        const uint64_t value = vt_load(visitor->object + offset);
        uint64_t result = 0;
        if (slot->kind == VTFIX_SLOT_POINTER && can_wait) {
            if (vt_look_up_later(&encoder->lookups, value, (uint64_t)encoder->image + offset))
                settle(encoder);
            continue;
        }
        visitor->offset = offset;
        if (slot->kind != VTFIX_SLOT_POINTER)
            VT_TRY(vt_visit_code(visitor, slot, value, &result));
        else if (value)
            VT_TRY(encode_pointer(encoder, slot, value, &result));
        vt_store_slot(slot, encoder->image, visitor->object, offset, result);
    }
    return VTFIX_OK;
}

static inline vtfix_status encode_item(void *context, const struct vt_item *item)
{
    struct encoder *encoder = context;
    encoder->image = encoder->piece.bytes + (item->host - encoder->piece.begin);
    return vt_visit_as(&encoder->visitor, item, (const void *)item->host, encode_slot);
}

static const void *parent_of(struct vt_visitor *visitor)
{
    const struct encoder *encoder = (const struct encoder *)visitor;
    return (const void *)vt_parent_of(encoder->operation->index, visitor->item.host);
}

static __attribute__((noinline, flatten)) vtfix_status
encode_piece(struct encoder *encoder, const struct vt_shipment *shipment,
             const struct vt_cargo *cargo, size_t index)
{
    const struct vt_piece piece = encoder->piece = vt_piece_of(cargo, index);
    memcpy(piece.bytes, (const void *)piece.begin, piece.end - piece.begin);
    return vt_each_item(shipment->index, cargo, &cargo->batch->blocks[index], &piece, encode_item,
                        encoder);
}

static inline void prefetch_original(const struct vt_batch *batch, size_t index)
{
    if (index < batch->count) {
        __builtin_prefetch((const void *)batch->blocks[index].host);
        __builtin_prefetch((const void *)(vt_end(&batch->blocks[index]) - 1));
    }
}

/* Does the simple objects of one type from `index` on, which the walk has just checked. It returns
 * the index of the next block. */
static size_t encode_simple(struct encoder *encoder, const struct vt_cargo *shared,
                            const struct vt_type *type, size_t index)
{
    const struct vt_cargo cargo = *shared;
    const struct vt_batch batch = *cargo.batch;
    const struct vt_simple_form form = type->simple;
    const uint64_t shape = batch.blocks[index].bits;
    const size_t size = type->size;
    uint64_t tables[2] = {0, 0}; /* the last one, by vtfix_side */
    for (; index < batch.count && batch.blocks[index].bits == shape; index++) {
        const struct vt_block *block = &batch.blocks[index];
        const char *object = (const char *)block->host;
        char *image = cargo.payload + (block->device_low + cargo.shifts[cargo.runs[index]]);
        prefetch_original(&batch, index + LOOK_AHEAD);
        if (vt_load(object) != tables[VTFIX_HOST]) {
            const struct vt_cell *cell =
                vt_find(encoder->visitor.job.map, tables[VTFIX_HOST] = vt_load(object));
            tables[VTFIX_DEVICE] = cell ? cell->to[VTFIX_DEVICE] : 0;
        }
        bool full = false;
        for (size_t i = 0; i < form.pointer_count; i++)
            full = vt_look_up_later(&encoder->lookups, vt_load(object + form.offsets[i]),
                                    (uint64_t)image + form.offsets[i]);
        memcpy(image, object, size);
        vt_store(image, tables[VTFIX_DEVICE]);
        if (full)
            settle(encoder);
    }
    return index;
}

static vtfix_status encode_batch(struct vt_shipment *shipment, const struct vt_cargo *cargo)
{
    struct vt_operation *operation = shipment->operation;
    const struct vt_batch *batch = cargo->batch;
    const bool in_part = operation->index == &operation->mirror->index;
    struct encoder encoder;
    encoder.visitor = vt_visitor_new(&operation->graph.resolver, encode_slot, parent_of);
    encoder.operation = operation;
    encoder.only_checks = shipment->is_dry;
    encoder.careful = in_part && (cargo->has_nested || operation->index->parents.leaves.count);
    encoder.links = encoder.careful || (operation->mirror->met & (VT_MET_UNIQUE | VT_MET_SHARED));
    encoder.lookups.count = 0;
    encoder.lookups.remembers = false;
    vtfix_status status = VTFIX_OK;
    vt_range_begin("vtfix fixup");
    for (size_t i = 0; i < batch->count && !status;) {
        const struct vt_type *type =
            encoder.links ? NULL : vt_simple_type(shipment->index->types, cargo, &batch->blocks[i]);
        if (type) {
            i = encode_simple(&encoder, cargo, type, i);
            continue;
        }
        prefetch_original(batch, i + LOOK_AHEAD);
        status = encode_piece(&encoder, shipment, cargo, i++);
    }
    settle(&encoder);
    vt_range_end();
    return vt_note_failure(shipment, &encoder.visitor, status);
}

vtfix_status vt_encode(struct vt_operation *operation, bool is_new)
{
    struct vt_shipment shipment = {.operation = operation,
                                   .index = operation->index,
                                   .blocks = operation->ranked,
                                   .count = operation->ranked_count,
                                   .to = VTFIX_DEVICE,
                                   .owns_gaps = is_new,
                                   .task = encode_batch};
    /* The walk has checked all but what it does not follow, and an error must change nothing. */
    const bool unchecked =
        (operation->survey.met & VT_MET_UNFOLLOWED) ||
        (operation->index == &operation->mirror->index && operation->index->layers);
    operation->mirror->met |= operation->survey.met;
    vtfix_status status = vt_plan(&shipment);
    if (!status && unchecked && !is_new)
        status = vt_ship(&shipment, true);
    if (!status)
        status = vt_ship(&shipment, false);
    vt_shipment_free(&shipment);
    return status;
}
