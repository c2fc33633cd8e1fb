#include "lib/index/record.h"

#define HOST_BITS ((UINT64_C(1) << VT_ADDRESS_BITS) - 1)

vtfix_status vt_reserve_records(struct vt_index *index, size_t count)
{
    if (index->records.count + count > UINT32_MAX)
        return VT_FAIL(VTFIX_ERROR_SIZE, "a mirror holds fewer than 2^32 objects and KiB of data");
    return index->records.capacity ? VT_MAKE_ROOM(&index->records, count)
                                   : VT_RESERVE(&index->records, count);
}

vtfix_status vt_add_records(struct vt_index *index, struct vt_block *block,
                            const struct vt_index *source)
{
    /* A nested block has its layer in its address. */
    struct vt_block plain = *block;
    plain.host &= HOST_BITS;
    const size_t count = vt_record_count(index->types, &plain);
    VT_TRY(vt_reserve_records(index, count));
    const union vt_record *old = source ? vt_record_at(source, &plain, plain.host) : NULL;
    vt_set_first_record(index->types, &plain, index->records.count);
    for (size_t i = 0; i < count; i++)
        index->records.items[index->records.count++] = old ? old[i] : VT_UNKNOWN_RECORD;
    block->record = plain.record;
    block->has_record = true;
    return VTFIX_OK;
}

vtfix_status vt_add_nested_records(struct vt_index *index, uint64_t begin, uint64_t end)
{
    struct vt_cursor cursor;
    for (uint64_t layer = 0; layer < index->layers; layer++) {
        const uint64_t above = layer << VT_ADDRESS_BITS;
        VT_EACH_BLOCK (nested, &cursor, &index->nested, above + begin,
                       above + VT_MIN(end, HOST_BITS))
            VT_TRY(nested->has_record ? VTFIX_OK : vt_add_records(index, nested, NULL));
    }
    return VTFIX_OK;
}

void vt_pack_records(struct vt_index *index)
{
    struct vt_block_set *const sets[] = {&index->blocks, &index->nested};
    struct vt_index packed = {.types = index->types};
    struct vt_cursor cursor;
    size_t count = 0;
    for (size_t i = 0; i < 2; i++)
        VT_EACH_BLOCK (block, &cursor, sets[i], 0, UINT64_MAX)
            count += vt_record_count(index->types, block);
    if (vt_reserve_records(&packed, count))
        return;
    for (size_t i = 0; i < 2; i++)
        VT_EACH_BLOCK (block, &cursor, sets[i], 0, UINT64_MAX)
            (void)vt_add_records(&packed, block, index);
    VT_SWAP(packed.records, index->records);
    VT_RELEASE(&packed.records);
}

vt_sum vt_data_checksum(const struct vt_index *index, uint64_t host, const char *bytes,
                        size_t count)
{
    vt_sum sum = vt_checksum_of(host, bytes, count);
    VT_EACH_NESTED (nested, index, host, host + count) {
        const struct vt_block part = vt_part_of(&nested.objects, host, host + count);
        sum -= vt_checksum_of(part.host, bytes + (part.host - host), part.bytes);
    }
    return sum;
}

static vtfix_status examine_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct vt_recorder *recorder = (struct vt_recorder *)visitor;
    const char *bytes = visitor->object + slot->offset;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD && visitor->yielded)
        recorder->hidden += vt_checksum_of(slot->offset, bytes, slot->size);
    if (slot->kind == VTFIX_SLOT_PLAIN && !vt_is_mere_data(slot))
        recorder->slots += vt_fold(vt_checksum_of(slot->offset, bytes, slot->size));
    for (size_t at = 0; vt_holds_address(slot) && at < slot->size; at += VT_WORD) {
        uint64_t value = vt_load(bytes + at);
        uint64_t length = 0;
        /* No callback may see another type's bytes. */
        if (slot->kind == VTFIX_SLOT_DISPATCH && (visitor->item.type->flags & VT_TYPE_CALLBACKS))
            VT_TRY(vt_visit_code(visitor, slot, value, &(uint64_t){0}));
        if (value && slot->length_kind != VTFIX_LENGTH_ONE) {
            VT_TRY(vt_visit_length(visitor, slot, value, &length));
            /* A download keeps an empty vector's pointer. */
            value = !length && (slot->flags & VTFIX_POINTER_UNIQUE) ? 0 : value;
        } else if (slot->length_width) {
            length = vt_load_integer(visitor->object + slot->length, slot->length_width);
        }
        length += (uint64_t)slot->condition << VT_BYTES_BITS;
        recorder->slots +=
            vt_word_checksum(slot->offset + at, value + (length ? vt_mix(length) : 0));
    }
    return VTFIX_OK;
}

struct vt_recorder vt_recorder_new(struct vt_resolver *resolver, const struct vt_index *parents)
{
    return (struct vt_recorder){.visitor = vt_visitor_in(parents, resolver, examine_slot)};
}

/* Another thread may be writing a host-only field, so those of the type are not read. */
static vt_sum sum_around_host_fields(const struct vt_type *type, const char *object, size_t size)
{
    vt_sum sum = 0;
    size_t at = 0;
    for (const struct vt_slot *slot = vt_slots(type); slot != vt_slots_end(type); slot++) {
        if (slot->kind != VTFIX_SLOT_HOST_FIELD || !vt_has_slot(type, slot, object))
            continue;
        sum += vt_checksum_of(at, object + at, slot->offset - at);
        at = slot->offset + slot->size;
    }
    return sum + vt_checksum_of(at, object + at, size - at);
}

uint64_t vt_checksum_around_fields(const struct vt_type *type, const char *object)
{
    return vt_fold(sum_around_host_fields(type, object, type->size));
}

VT_FLATTEN union vt_record vt_examine_copy(struct vt_recorder *recorder, const struct vt_item *item,
                                           const char *object, bool only_slots)
{
    const struct vt_type *type = item->type;
    union vt_record record = {0};
    recorder->hidden = recorder->slots = 0;
    if (vt_visit_as(&recorder->visitor, item, object, examine_slot))
        return VT_UNKNOWN_RECORD;
    const size_t size = recorder->visitor.size;
    if (!only_slots || (type->flags & VT_TYPE_GUARDED))
        record.bytes = type->flags & VT_TYPE_CALLBACKS
                           ? vt_fold(sum_around_host_fields(type, object, size) - recorder->hidden)
                           : vt_object_checksum(type, object);
    record.slots = recorder->slots + size + (type->flags & VT_TYPE_GUARDED ? record.bytes : 0);
    return record;
}

/* Those that start from `begin` up to `end`, and end by `limit`. */
static inline void record_objects(struct vt_recorder *recorder, const struct vt_index *index,
                                  const struct vt_block *objects, uint64_t begin, uint64_t end,
                                  uint64_t limit)
{
    struct vt_item item = vt_item_at(index->types, objects, VT_MAX(begin, objects->host));
    item.host += item.host < begin ? item.bytes : 0;
    end = VT_MIN(end, vt_end(objects));
    if (item.host >= end)
        return;
    for (union vt_record *record = vt_record_at(index, objects, item.host);
         item.host < end && item.host + item.bytes <= limit; item.host += item.bytes, record++) {
        const union vt_record now = vt_examine(recorder, &item, false);
        if (recorder->watches && now.slots != record->slots) {
            recorder->has_reshaped = true;
            recorder->has_relinked |= (item.type->flags & VT_TYPE_POINTERS) != 0;
        }
        *record = now;
    }
}

VT_FLATTEN void vt_record(struct vt_recorder *recorder, const struct vt_index *index,
                          const struct vt_block *part, uint64_t begin, uint64_t end,
                          bool is_whole_block)
{
    begin = VT_MAX(begin, part->host);
    end = VT_MIN(end, vt_end(part));
    if (!part->has_record)
        return;
    if (index->layers)
        VT_EACH_NESTED (nested, index, begin, end)
            record_objects(recorder, index, &nested.objects, begin, end, vt_end(part));
    if (!vt_is_paged(index->types, part)) {
        record_objects(recorder, index, part, begin, end, vt_end(part));
        return;
    }
    const struct vt_block *block = is_whole_block ? part : vt_set_find(&index->blocks, part->host);
    for (uint64_t at = begin, next; at < end; at = next) {
        const uint64_t first = VT_MAX(at - at % VT_PAGE_BYTES, block->host);
        next = VT_MIN(at - at % VT_PAGE_BYTES + VT_PAGE_BYTES, vt_end(block));
        if (first == at && next <= vt_end(part))
            vt_record_at(index, part, at)->page =
                vt_data_checksum(index, at, (const char *)at, next - at);
    }
}
