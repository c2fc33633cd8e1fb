/* The encoder makes the device's bytes from the originals. Each object is in the cache as it is
 * copied, so its slots are relocated then, and no kernel need pass over it again. */
#include "lib/device/profile.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/pages.h"

enum {
    LOOK_AHEAD = 16
};

struct encoder {
    struct vt_visitor visitor;
    struct vt_operation *operation;
    bool checks_pointers; /* no walk has vouched for every pointer */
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

/* `block` is the one that the pointer leads to, if that is known. */
static void note_owner(const struct encoder *encoder, const struct vt_slot *slot,
                       struct vt_block *block, uint64_t pointer, uint64_t bytes)
{
    if (!block)
        block = vt_set_find(&encoder->operation->index->blocks, pointer);
    if (block && vt_has_all_of(slot, block, pointer, bytes))
        vt_set_owner(block, encoder->visitor.item.host + encoder->visitor.offset);
}

/* An update may have to send an unchanged object that it has not looked past. What the index has
 * at its targets may be dead, and of another type. */
static bool is_unseen(const struct vt_operation *operation, uint64_t pointer, uint64_t bytes)
{
    return (operation->survey.met & VT_MET_PRUNED) &&
           !vt_has_bytes(&operation->survey.index.blocks, pointer, bytes) &&
           vt_set_find(&operation->index->blocks, pointer);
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
    struct vt_block *ranked = bytes ? vt_ranked_block(operation, pointer) : NULL;
    *device = ranked  ? vt_device_at(ranked, pointer)
              : bytes ? vt_to_device(operation->mirror, operation->index, pointer)
                      : vt_edge_to_device(operation, pointer, &other);
    if (borrowed && other)
        return vt_fail_ambiguous(pointer);
    if (borrowed && !*device)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "%s %p leaves the mirror: it lands in nothing that is copied; make its "
                       "target reachable, or bind it. Nothing of an empty array is copied",
                       slot->flags & VTFIX_POINTER_INSIDE ? "link" : "borrowed pointer",
                       (void *)pointer);
    /* An empty array's pointer may be stale, and is then NULL on the device. */
    if (bytes && !*device)
        return vt_fail_leaving(pointer, bytes, false);
    /* The call is then made again, as a sync. */
    if (bytes && !borrowed && encoder->only_checks &&
        is_unseen(operation, pointer, slot->length_kind == VTFIX_LENGTH_ONE ? 1 : bytes))
        return vt_fail_leaving(pointer, bytes, false);
    if ((slot->flags & VTFIX_POINTER_UNIQUE) && bytes && !encoder->only_checks)
        note_owner(encoder, slot, ranked, pointer, bytes);
    return VTFIX_OK;
}

static inline __attribute__((always_inline)) vtfix_status encode_slot(struct vt_visitor *visitor,
                                                                      const struct vt_slot *slot)
{
    struct encoder *encoder = (struct encoder *)visitor;
    const size_t end = slot->offset + slot->size;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        vt_hide_host_field(slot, encoder->image);
    if (!vt_holds_address(slot))
        return VTFIX_OK;
    const bool can_wait = slot->length_kind == VTFIX_LENGTH_ONE &&
                          !(slot->flags & (VTFIX_POINTER_BORROWED | VTFIX_POINTER_UNIQUE)) &&
                          !encoder->checks_pointers;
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
    const uint64_t parent = vt_parent_of(&encoder->operation->survey.index, visitor->item.host);
    return (const void *)(parent
                              ? parent
                              : vt_held_parent_of(encoder->operation->index, visitor->item.host));
}

static __attribute__((noinline, flatten)) vtfix_status encode_piece(struct encoder *encoder,
                                                                    const struct vt_index *index,
                                                                    const struct vt_cargo *cargo,
                                                                    size_t number)
{
    const struct vt_piece piece = encoder->piece = vt_piece_of(cargo, number);
    __builtin_prefetch(piece.bytes + 16 * (size_t)VT_CACHE_LINE, 1);
    vt_copy_object_bytes(piece.bytes, (const char *)piece.begin, piece.end - piece.begin);
    return vt_each_item(index, cargo, &cargo->batch->blocks[number], &piece, encode_item, encoder);
}

VT_PREFETCHER void prefetch_original(const struct vt_batch *batch, size_t index)
{
    if (index < batch->count) {
        const struct vt_block *block = &batch->blocks[index];
        __builtin_prefetch((const void *)block->host);
        __builtin_prefetch((const void *)(block->host + block->bytes / 2));
        __builtin_prefetch((const void *)(vt_end(block) - 1));
    }
}

/* Does the simple objects of one type from `index` on, which the walk has just checked, and
 * records them in `recorded` if that is set. It returns the index of the next block. */
VT_FLATTEN static size_t encode_simple(struct encoder *encoder, const struct vt_cargo *shared,
                                       const struct vt_type *type, size_t index,
                                       const struct vt_index *recorded)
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
        __builtin_prefetch(image + 16 * (size_t)VT_CACHE_LINE, 1);
        vt_copy_object_bytes(image, object, size);
        vt_store(image, tables[VTFIX_DEVICE]);
        if (recorded)
            recorded->records.items[block->record] = vt_examine_simple(type, block->host, false);
        if (full)
            settle(encoder);
    }
    return index;
}

static bool is_whole(const struct vt_operation *operation)
{
    return operation->index == &operation->survey.index;
}

/* Whether the walk has vouched for every pointer that it follows in what is sent. */
static bool is_vouched(const struct vt_operation *operation)
{
    return is_whole(operation) ||
           !(operation->index->layers || (operation->survey.met & VT_MET_PRUNED));
}

static void encoder_init(struct encoder *encoder, struct vt_operation *operation, bool only_checks)
{
    encoder->visitor = vt_visitor_new(&operation->graph.resolver, encode_slot, parent_of);
    encoder->operation = operation;
    encoder->only_checks = only_checks;
    encoder->checks_pointers = !is_vouched(operation);
    encoder->lookups.count = 0;
    encoder->lookups.remembers = false;
}

static vtfix_status encode_batch(struct vt_shipment *shipment, const struct vt_cargo *cargo)
{
    struct vt_operation *operation = shipment->operation;
    const struct vt_batch *batch = cargo->batch;
    const struct vt_index *index = shipment->index;
    const bool records = is_whole(operation) && !shipment->is_dry;
    struct encoder encoder;
    encoder_init(&encoder, operation, shipment->is_dry);
    struct vt_recorder recorder = vt_recorder_new(&operation->graph.resolver, index);
    vtfix_status status = VTFIX_OK;
    vt_range_begin("vtfix fixup");
    for (size_t i = 0; i < batch->count && !status;) {
        const struct vt_type *type =
            encoder.checks_pointers ? NULL : vt_simple_type(index->types, cargo, &batch->blocks[i]);
        if (type) {
            i = encode_simple(&encoder, cargo, type, i, records ? index : NULL);
            continue;
        }
        prefetch_original(batch, i + LOOK_AHEAD);
        const struct vt_block *block = &batch->blocks[i];
        status = encode_piece(&encoder, index, cargo, i++);
        if (!records)
            continue;
        if (cargo->has_nested || batch->count == 1 || !(block->single || !block->type))
            vt_record(&recorder, index, block, batch->begin, batch->end, true);
        else if (block->single)
            *vt_record_at(index, block, block->host) =
                vt_examine(&recorder,
                           &(struct vt_item){vt_type_by_id(index->types, block->type), block->host,
                                             block->bytes, true},
                           false);
        else
            vt_record_pages(block->host, vt_end(block), vt_record_at(index, block, block->host));
    }
    settle(&encoder);
    vt_range_end();
    return vt_note_failure(shipment, &encoder.visitor, status);
}

vtfix_status vt_encode_part(struct vt_operation *operation, const struct vt_block *part, char *room,
                            const char **image)
{
    struct vt_batch batch = {part, 1, part->host, vt_end(part), false, false, {0}};
    struct encoder encoder;
    uint32_t shift = 0;
    struct vt_cargo cargo =
        vt_lone_cargo(&batch, room + part->host % _Alignof(max_align_t), &shift);
    cargo.has_nested = vt_has_nested(operation->index, batch.begin, batch.end);
    encoder_init(&encoder, operation, true);
    encoder.checks_pointers = true;
    *image = cargo.payload;
    return encode_piece(&encoder, operation->index, &cargo, 0);
}

static vtfix_status apply_patches(struct vt_operation *operation)
{
    const struct vt_patch *patches = operation->patches.items;
    VT_LOCAL_VECTOR vt_blocks words = {0};
    VT_LOCAL_VECTOR vt_blocks values = {0};
    VT_SORT(&operation->patches);
    for (size_t i = 0; i < operation->patches.count; i++) {
        struct vt_block word = {.host = patches[i].device, .bytes = VT_WORD};
        if (i && patches[i - 1].device == patches[i].device)
            continue;
        vt_set_device(&word, patches[i].device);
        VT_TRY(VT_PUSH(&words, word));
        vt_set_device(&word, (uint64_t)&patches[i].value);
        VT_TRY(VT_PUSH(&values, word));
    }
    return words.count
               ? vt_ship_plain(operation, VTFIX_DEVICE, words.items, values.items, words.count)
               : VTFIX_OK;
}

/* The records are the mirror's own, so they change only once all has arrived. */
static vtfix_status ship_parts(struct vt_shipment *shipment)
{
    struct vt_operation *operation = shipment->operation;
    VT_FREED_BY(vt_staging_free) struct vt_staging cut_pages = {0};
    VT_FREED_BY(vt_staging_free) struct vt_staging old_ends = {0};
    VT_LOCAL_VECTOR vt_blocks ends = {0};
    VT_TRY(vt_list_ragged_ends(shipment->index, shipment->blocks, shipment->count, &ends));
    VT_TRY(vt_fetch(operation, &ends, &old_ends));
    VT_TRY(vt_fetch_cuts(operation, &cut_pages));
    VT_TRY(apply_patches(operation));
    VT_TRY(vt_ship(shipment, false));
    vt_record_cuts(operation, &cut_pages);
    vt_add_to_pages(shipment->index, &ends, &old_ends, -1);
    vt_add_to_pages(shipment->index, &ends, NULL, 1);
    if (vt_record_shipment(shipment, shipment->index, false))
        vt_note_relinking(operation->mirror);
    return VTFIX_OK;
}

vtfix_status vt_encode(struct vt_operation *operation, const struct vt_block *blocks, size_t count,
                       bool is_new)
{
    VT_FREED_BY(vt_shipment_free)
    struct vt_shipment shipment = {.operation = operation,
                                   .index = operation->index,
                                   .blocks = blocks,
                                   .count = count,
                                   .to = VTFIX_DEVICE,
                                   .owns_gaps = is_new,
                                   .task = encode_batch};
    VT_TRY(vt_plan(&shipment));
    /* The walk has checked all but what it does not follow, and an error must change nothing. */
    if (!is_new && ((operation->survey.met & VT_MET_UNFOLLOWED) || !is_vouched(operation)))
        VT_TRY(vt_ship(&shipment, true));
    return is_whole(operation) ? vt_ship(&shipment, false) : ship_parts(&shipment);
}
