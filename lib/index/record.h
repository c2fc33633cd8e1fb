/* The record: what the originals held when they last crossed, in either direction.
 *
 * An object has two checksums. `bytes` is of all but its host-only fields, and says whether the
 * host has changed it. `slots` is of what a download must not undo: its pointers, lengths and
 * opaque fields, or all of a guarded object. An array of plain data has one checksum for each page,
 * which can also be compared with the device's bytes. */
#ifndef VT_RECORD_H
#define VT_RECORD_H

#include "lib/index/index.h"

/* It matches nothing. */
#define VT_UNKNOWN_RECORD ((union vt_record){.page = ~(vt_sum)0})

static inline bool vt_is_paged(const struct vt_types *types, const struct vt_block *block)
{
    return !block->single && vt_is_data(types, block);
}

/* Objects and pages are numbered from address 0, so that a part of a block finds its records as the
 * whole does. `host` lies in the page, or starts the object. */
static inline uint64_t vt_record_number(const struct vt_types *types, const struct vt_block *block,
                                        uint64_t host)
{
    return block->single              ? 0
           : vt_is_data(types, block) ? host / VT_PAGE_BYTES
                                      : host / vt_type_by_id(types, block->type)->size;
}

static inline union vt_record *vt_record_at(const struct vt_index *index,
                                            const struct vt_block *block, uint64_t host)
{
    return &index->records
                .items[(uint32_t)(block->record + vt_record_number(index->types, block, host))];
}

static inline size_t vt_record_count(const struct vt_types *types, const struct vt_block *block)
{
    if (block->single)
        return 1;
    return vt_is_data(types, block)
               ? (vt_end(block) - 1) / VT_PAGE_BYTES - block->host / VT_PAGE_BYTES + 1
               : block->bytes / vt_type_by_id(types, block->type)->size;
}

static inline void vt_set_first_record(const struct vt_types *types, struct vt_block *block,
                                       size_t first)
{
    block->record = (uint32_t)(first - vt_record_number(types, block, block->host));
    block->has_record = true;
}

/* The bytes of a block that share a page with the one at `host`. */
static inline struct vt_block vt_page_of(const struct vt_block *block, uint64_t host)
{
    const uint64_t begin = host - host % VT_PAGE_BYTES;
    return vt_part_of(block, begin, begin + VT_PAGE_BYTES);
}

/* Makes room for so many more records. */
vtfix_status vt_reserve_records(struct vt_index *index, size_t count);

/* Gives a block records of its own: copies of those that it has in `source`, or unknown ones. */
vtfix_status vt_add_records(struct vt_index *index, struct vt_block *block,
                            const struct vt_index *source);

/* Gives records to the nested objects in these bytes that have none. */
vtfix_status vt_add_nested_records(struct vt_index *index, uint64_t begin, uint64_t end);

/* Of bytes of plain data, leaving out the objects that are nested in them. */
vt_sum vt_data_checksum(const struct vt_index *index, uint64_t host, const char *bytes,
                        size_t count);

/* For whole pages of a block in which nothing is nested. */
static inline void vt_record_pages(uint64_t host, uint64_t end, union vt_record *record)
{
    for (uint64_t next; host < end; host = next, record++) {
        next = VT_MIN((host | (VT_PAGE_BYTES - 1)) + 1, end);
        record->page = vt_checksum_of(host, (const char *)host, next - host);
    }
}

uint64_t vt_checksum_around_fields(const struct vt_type *type, const char *object);

/* A record's `bytes`, for a type with no callbacks. An object's bytes count from place 0. */
static inline uint64_t vt_object_checksum(const struct vt_type *type, const char *object)
{
    const uint64_t *key = vt_word_keys;
    vt_sum sum = 0;
    if (!type->summed_words)
        return vt_checksum_around_fields(type, object);
    if (!(type->flags & VT_TYPE_HOST_FIELDS))
        return vt_words_checksum(object, type->size);
    for (uint64_t left = type->summed_words; left; left >>= 1, object += VT_WORD, key++)
        if (left & 1)
            sum += (vt_sum)vt_load(object) * *key;
    return vt_fold(sum);
}

/* Whether a type's simple form is all that matters to the record. */
static inline bool vt_is_simple(const struct vt_type *type)
{
    return type->simple.exists && !(type->flags & VT_TYPE_OPAQUE_FIELDS);
}

/* vt_examine, for such a type. */
static inline union vt_record vt_examine_simple(const struct vt_type *type, uint64_t host,
                                                bool only_slots)
{
    const char *object = (const char *)host;
    const bool is_guarded = type->flags & VT_TYPE_GUARDED;
    const uint64_t bytes = only_slots && !is_guarded ? 0 : vt_object_checksum(type, object);
    vt_sum slots = (vt_sum)vt_load(object) * vt_word_keys[VT_SIMPLE_POINTERS];
    for (size_t i = 0; i < type->simple.pointer_count; i++)
        slots += (vt_sum)vt_load(object + type->simple.offsets[i]) * vt_word_keys[i];
    return (union vt_record){.bytes = bytes, .slots = vt_fold(slots) + (is_guarded ? bytes : 0)};
}

/* One thread's means to take checksums. */
struct vt_recorder {
    struct vt_visitor visitor;
    vt_sum hidden; /* the host-only fields that callbacks have named */
    uint64_t slots;
    bool watches;      /* the records that it replaces are set, so it can tell that */
    bool has_reshaped; /* an object had other slots, */
    bool has_relinked; /* and pointers among them */
};

struct vt_recorder vt_recorder_new(struct vt_resolver *resolver, const struct vt_index *parents);

/* The record that an object would have if it held the bytes at `object`; unknown if they are no
 * such object. With `only_slots`, `bytes` is not worked out. */
union vt_record vt_examine_copy(struct vt_recorder *recorder, const struct vt_item *item,
                                const char *object, bool only_slots);

static inline union vt_record vt_examine(struct vt_recorder *recorder, const struct vt_item *item,
                                         bool only_slots)
{
    return vt_is_simple(item->type)
               ? vt_examine_simple(item->type, item->host, only_slots)
               : vt_examine_copy(recorder, item, (const char *)item->host, only_slots);
}

static inline bool vt_is_unchanged(struct vt_recorder *recorder, const struct vt_item *item,
                                   const union vt_record *record)
{
    return record->page != VT_UNKNOWN_RECORD.page &&
           vt_examine(recorder, item, false).page == record->page;
}

/* Records the objects and pages that start from `begin` up to `end`, and lie wholly in `part`,
 * which is all or some of a block of the index. */
void vt_record(struct vt_recorder *recorder, const struct vt_index *index,
               const struct vt_block *part, uint64_t begin, uint64_t end, bool is_whole_block);

/* Drops the records that no block has. Without memory for that it does nothing. */
void vt_pack_records(struct vt_index *index);

#endif
