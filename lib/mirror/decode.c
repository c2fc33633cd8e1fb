/* A slot has changed if the device's value is not what the original's encodes to. Only then is it
 * looked up backwards. Most batches have no such slot, which is found out with lookups that
 * overlap, and then writing them needs no lookup at all. */
#include "lib/mirror/decoder.h"

enum {
    LOOK_AHEAD = 16,
    PAGE_BYTES = 4096
};

static void settle(struct decoder *decoder)
{
    struct vt_lookups *lookups = &decoder->lookups;
    vt_look_up(decoder->operation, lookups);
    decoder->is_changed |=
        memcmp(lookups->addresses, lookups->notes, lookups->count * sizeof *lookups->notes) != 0;
    lookups->count = 0;
}

/* A table may have several host addresses, and the object keeps the one that it has. */
static __attribute__((noinline)) vtfix_status
change_code(struct decoder *decoder, const struct vt_slot *slot, uint64_t original, uint64_t *host)
{
    const struct vt_visitor *visitor = &decoder->visitor;
    uint64_t unused = 0;
    if (vt_same_entry(&visitor->job, *host, original))
        *host = original;
    else if (!may_be_new(decoder, slot) &&
             vt_translate_code(&visitor->job, slot, original, &unused) == VT_WRONG_TYPE)
        return vt_visit_fail(visitor, VT_OTHER_LIVE_TYPE, original);
    decoder->is_changed |= *host != original;
    return VTFIX_OK;
}

static vtfix_status keep_field(struct decoder *decoder, const struct vt_slot *slot)
{
    const struct vt_region field = {(uint64_t)decoder->original + slot->offset, slot->size, 0};
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        return VT_PUSH(&decoder->cargo->batch->host_fields, field);
    if (!slot->flags ||
        !memcmp(decoder->device + slot->offset, (const void *)field.host, slot->size))
        return VTFIX_OK;
    decoder->visitor.offset = slot->offset;
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "these bytes say what the object owns, and they differ on the device; change "
                   "them on the host, and update the mirror");
}

static inline vtfix_status decode_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct decoder *decoder = (struct decoder *)visitor;
    const bool writes = decoder->download->writes;
    const size_t end = slot->offset + slot->size;
    if (!vt_holds_address(slot))
        return keep_field(decoder, slot);
    const bool assumes_unchanged = decoder->assumes_unchanged &&
                                   slot->length_kind == VTFIX_LENGTH_ONE &&
                                   !(slot->flags & VTFIX_POINTER_BORROWED) &&
                                   decoder->device == visitor->object && !may_be_new(decoder, slot);
    for (size_t offset = slot->offset; offset < end; offset += VT_WORD) {
        const uint64_t original = vt_load(decoder->original + offset);
        const uint64_t device = vt_load(decoder->device + offset);
        uint64_t host = original;
        if (assumes_unchanged && writes) {
            vt_store(decoder->result + offset, original);
            continue;
        }
        visitor->offset = offset;
        if (slot->kind != VTFIX_SLOT_POINTER) {
            VT_TRY(vt_visit_code(visitor, slot, device, &host));
            VT_TRY(host == original ? VTFIX_OK : change_code(decoder, slot, original, &host));
        } else if (!assumes_unchanged) {
            VT_TRY(vt_decode_pointer(decoder, slot, &host));
        } else if (!original || !device) {
            decoder->is_changed |= original != device;
        } else if (vt_look_up_later(&decoder->lookups, original, device)) {
            settle(decoder);
        }
        if (writes)
            vt_store_slot(slot, decoder->result, decoder->device, offset, host);
    }
    return VTFIX_OK;
}

/* Callbacks are written for host objects, but must see the device's tags and lengths. So they get
 * a copy in which the original's slots are translated, wherever the device's value allows it. */
static vtfix_status preview_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    const struct decoder *decoder = (const struct decoder *)visitor;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        memcpy(decoder->result + slot->offset, decoder->original + slot->offset, slot->size);
    for (size_t at = slot->offset; vt_holds_address(slot) && at < slot->offset + slot->size;
         at += VT_WORD) {
        const uint64_t device = vt_load(decoder->device + at);
        const uint64_t original = vt_load(decoder->original + at);
        uint64_t host = 0;
        if (slot->kind != VTFIX_SLOT_POINTER)
            (void)vt_translate_code(&visitor->job, slot, device, &host);
        else if (device)
            host = vt_pointer_to_host(decoder->operation, device, original, false, &(uint64_t){0});
        if (host)
            vt_store_slot(slot, decoder->result, decoder->device, at, host);
    }
    return VTFIX_OK;
}

static const void *parent_of(struct vt_visitor *visitor)
{
    const struct vt_download *download = ((const struct decoder *)visitor)->download;
    uint64_t parent = vt_parent_of(download->reached, visitor->item.host);
    if (!parent)
        parent = vt_held_parent_of(download->operation->index, visitor->item.host);
    const char *staged =
        visitor->on_slot == preview_slot ? NULL : vt_staged(&download->parents, parent);
    return staged ? staged : (const void *)parent;
}

/* `copy` holds the device's bytes. */
static vtfix_status preview(struct decoder *decoder, const struct vt_item *item, char *copy)
{
    decoder->original = (const char *)item->host;
    decoder->result = copy;
    decoder->visitor.on_slot = preview_slot;
    const vtfix_status status = vt_visit(&decoder->visitor, item, decoder->original);
    decoder->visitor.on_slot = decode_slot;
    return status;
}

/* A copy that is aligned like the original, as far as malloc goes. */
static char *copy_like(char *room, uint64_t host, const char *source, size_t bytes)
{
    return memcpy(room + host % _Alignof(max_align_t), source, bytes);
}

static vtfix_status fail_owner(const struct vt_type *type, const struct vt_slot *slot)
{
    char name[VT_MESSAGE_SIZE] = "";
    vt_name_in_type(name, sizeof name, type->declared, slot->offset, vt_conditions_of(type, slot));
    return vt_fail_owner(name + (*name == '.'));
}

static __attribute__((noinline)) vtfix_status
check_original(struct decoder *decoder, const struct vt_item *item, const char *preview)
{
    const struct vt_index *index = decoder->operation->index;
    struct vt_visitor *visitor = &decoder->visitor;
    visitor->item = *item;
    visitor->offset = VT_NO_OFFSET;
    if (item->type->flags & VT_TYPE_NO_DOWNLOAD)
        return vt_visit_fail(visitor, VT_UNSAFE_DOWNLOAD, 0);
    const struct vt_slot *owner = vt_changed_owner(item->type, decoder->device, decoder->original);
    if (owner)
        return fail_owner(item->type, owner);
    if (decoder->operation->mirror->held.kind->holds_all || item->type->is_data)
        return VTFIX_OK;
    const struct vt_block objects =
        decoder->block->type == item->type->id &&
                vt_item_at(index->types, decoder->block, item->host).host == item->host
            ? *decoder->block
            : vt_find_nested(index, item);
    if (decoder->download->has_tails &&
        !vt_has_bytes(&decoder->download->reached->blocks, item->host, 1))
        return VTFIX_OK;
    const vtfix_status status =
        vt_check_undoing(decoder->operation, &decoder->recorder, item,
                         objects.has_record ? vt_record_at(index, &objects, item->host) : NULL,
                         decoder->device, preview);
    visitor->offset = decoder->recorder.visitor.offset;
    return status;
}

static inline vtfix_status decode_item(void *context, const struct vt_item *item)
{
    struct decoder *decoder = context;
    const size_t skipped = item->host - decoder->piece.begin;
    const uint32_t flags = item->type->flags;
    const char *view = decoder->device = decoder->piece_device + skipped;
    struct vt_item live = *item;
    decoder->original = (const char *)item->host;
    if (flags & VT_TYPE_CALLBACKS) {
        char *const *spare = decoder->cargo->spare;
        /* A callback may name a slot twice, which must be read as it came both times. */
        if (decoder->piece_device == decoder->piece.bytes)
            decoder->device = copy_like(spare[0], item->host, view, item->bytes);
        char *copy = copy_like(spare[1], item->host, view, item->bytes);
        VT_TRY(preview(decoder, item, copy));
        view = copy;
        /* The original may have shrunk since it was sent, and the rest is then not the program's.
         */
        if (item->single)
            live.bytes = decoder->visitor.size;
        if (item->single && item->bytes == decoder->piece.end - decoder->piece.begin)
            decoder->piece.end = item->host + live.bytes;
    }
    if (!decoder->download->writes)
        VT_TRY(check_original(decoder, item, flags & VT_TYPE_CALLBACKS ? view : NULL));
    decoder->result = decoder->piece.bytes + skipped;
    return vt_visit_as(&decoder->visitor, &live, view, decode_slot);
}

void vt_write_changes(const struct vt_piece *piece)
{
    const char *from = piece->bytes;
    for (uint64_t at = piece->begin, bytes; at < piece->end; at += bytes, from += bytes) {
        bytes = VT_MIN(piece->end - at, PAGE_BYTES - at % PAGE_BYTES);
        if (memcmp((const void *)at, from, bytes) != 0)
            memcpy((void *)at, from, bytes);
    }
}

/* Another thread may be using a host-only field, so not even its own value is written back. */
static void write_around(const struct vt_piece *piece, vt_regions *host_fields)
{
    vt_join_regions(host_fields);
    for (uint64_t at = piece->begin, end; vt_next_gap(host_fields, &at, piece->end, &end); at = end)
        vt_write_changes(&(struct vt_piece){at, end, piece->bytes + (at - piece->begin)});
}

static __attribute__((noinline, flatten)) vtfix_status
decode_piece(struct decoder *decoder, const struct vt_index *index, size_t number)
{
    const struct vt_cargo *cargo = decoder->cargo;
    const struct vt_piece piece = decoder->piece = vt_piece_of(cargo, number);
    decoder->piece_device = piece.bytes;
    decoder->block = &cargo->batch->blocks[number];
    cargo->batch->host_fields.count = 0;
    /* Objects may overlap, and each must read the device's bytes, not another's result. */
    if (cargo->has_nested)
        decoder->piece_device =
            copy_like(cargo->spare[0], piece.begin, piece.bytes, piece.end - piece.begin);
    VT_TRY(vt_each_item(index, cargo, &cargo->batch->blocks[number], &decoder->piece, decode_item,
                        decoder));
    if (decoder->download->writes)
        write_around(&decoder->piece, &cargo->batch->host_fields);
    return VTFIX_OK;
}

/* While none is known to have changed, a simple object's slots need only be compared, and later
 * kept. */
static inline void decode_simple(struct decoder *decoder, const struct vt_type *type,
                                 const struct vt_piece *piece)
{
    const char *original = (const char *)piece->begin;
    if (decoder->download->writes) {
        vt_store(piece->bytes, vt_load(original));
        for (size_t i = 0; i < type->simple.pointer_count; i++)
            vt_store(piece->bytes + type->simple.offsets[i],
                     vt_load(original + type->simple.offsets[i]));
        vt_write_changes(piece);
        return;
    }
    const struct vt_cell *cell = vt_find(decoder->visitor.job.map, vt_load(original));
    bool changed = !cell || cell->to[VTFIX_DEVICE] != vt_load(piece->bytes) ||
                   decoder->visitor.job.entries[cell->entry].type != type;
    bool full = false;
    for (size_t i = 0; i < type->simple.pointer_count; i++) {
        const uint64_t host = vt_load(original + type->simple.offsets[i]);
        const uint64_t device = vt_load(piece->bytes + type->simple.offsets[i]);
        changed |= !host != !device;
        full = vt_look_up_later(&decoder->lookups, host, device);
    }
    decoder->is_changed |= changed;
    if (full)
        settle(decoder);
}

static vtfix_status decode_pieces(struct decoder *decoder, const struct vt_index *index)
{
    const struct vt_cargo *cargo = decoder->cargo;
    const struct vt_batch *batch = cargo->batch;
    const bool assumes_unchanged = decoder->assumes_unchanged;
    const bool gives_up = assumes_unchanged && !decoder->download->writes;
    for (size_t i = 0, count = batch->count; i < count && !(gives_up && decoder->is_changed); i++) {
        if (i + LOOK_AHEAD < count && cargo->runs[i + LOOK_AHEAD] != VT_NOT_CARRIED) {
            const struct vt_piece ahead = vt_piece_of(cargo, i + LOOK_AHEAD);
            __builtin_prefetch((const void *)ahead.begin);
            __builtin_prefetch((const void *)(ahead.end - 1));
            __builtin_prefetch(ahead.bytes);
        }
        if (cargo->runs[i] == VT_NOT_CARRIED)
            continue;
        const struct vt_type *type =
            assumes_unchanged ? vt_simple_type(index->types, cargo, &batch->blocks[i]) : NULL;
        const struct vt_piece piece = vt_piece_of(cargo, i);
        if (type && !(type->flags & (VT_TYPE_NO_DOWNLOAD | VT_TYPE_GUARDED)))
            decode_simple(decoder, type, &piece);
        else
            VT_TRY(decode_piece(decoder, index, i));
    }
    settle(decoder);
    return VTFIX_OK;
}

static void decoder_init(struct decoder *decoder, struct vt_download *download)
{
    memset(decoder, 0, offsetof(struct decoder, lookups.notes));
    decoder->visitor = vt_visitor_new(&download->operation->graph.resolver, decode_slot, parent_of);
    decoder->visitor.job.to = VTFIX_HOST;
    decoder->recorder = vt_recorder_new(decoder->visitor.resolver, download->reached);
    decoder->download = download;
    decoder->operation = download->operation;
}

vtfix_status vt_decode_batch(struct vt_shipment *shipment, const struct vt_cargo *cargo)
{
    struct vt_download *download = shipment->context;
    struct vt_batch *batch = cargo->batch;
    struct decoder decoder;
    decoder_init(&decoder, download);
    decoder.cargo = cargo;
    batch->is_changed |= download->has_tails;
    for (;;) {
        decoder.assumes_unchanged = !batch->is_changed;
        const vtfix_status status = decode_pieces(&decoder, shipment->index);
        if (status || !decoder.assumes_unchanged || !decoder.is_changed || download->writes)
            return vt_note_failure(shipment, &decoder.visitor, status);
        batch->is_changed = true;
    }
}

vtfix_status vt_preview_parents(struct vt_download *download)
{
    struct decoder decoder;
    decoder_init(&decoder, download);
    for (size_t i = 0; i < download->parents.blocks.count; i++) {
        const struct vt_block *block = &download->parents.blocks.items[i];
        VT_EACH_ITEM (item, download->operation->index->types, block, block->host, vt_end(block)) {
            char *staged = (char *)vt_device_at(block, item.host);
            decoder.device = staged;
            VT_TRY(preview(&decoder, &item, staged));
        }
    }
    return VTFIX_OK;
}
