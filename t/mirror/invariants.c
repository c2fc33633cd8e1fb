/* Checks the invariants that block.c, index.h and heap.c state. */
#include "t/mirror/invariants.h"

#include "lib/mirror/addresses.h"

#define REQUIRE(holds, invariant)                                                                  \
    if (!(holds))                                                                                  \
    return invariant

static const char *check_set(const struct vt_block_set *set)
{
    uint64_t end = 0;
    size_t count = 0;
    for (size_t i = 0; i < set->leaves.count; i++) {
        const struct vt_leaf *leaf = &set->leaves.items[i];
        REQUIRE(!i || set->keys.items[i - 1] <= set->keys.items[i], "a set's keys rise");
        for (const struct vt_block *block = leaf->blocks; block != leaf->blocks + leaf->count;
             block++) {
            REQUIRE((!i || block->host >= set->keys.items[i]) &&
                        (i + 1 == set->leaves.count || block->host < set->keys.items[i + 1]),
                    "a leaf's blocks lie between its keys");
            REQUIRE(!block->bytes || block->host >= end, "a set's blocks are disjoint");
            end = block->bytes ? vt_end(block) : end;
            count += block->bytes != 0;
        }
    }
    return count == set->count ? NULL : "a set counts its blocks";
}

vtfix_status each_free_room(const struct vt_heap *heap,
                            vtfix_status (*task)(void *context, const struct vt_block *room),
                            void *context)
{
    for (size_t bin = 0; heap->free && bin < VT_BINS; bin++) {
        for (size_t i = 0; i < heap->free->bins[bin].count; i++) {
            const struct vt_free_room room = heap->free->bins[bin].items[i];
            VT_TRY(task(context, &(const struct vt_block){.host = room.begin,
                                                          .bytes = room.end - room.begin}));
        }
    }
    return VTFIX_OK;
}

static vtfix_status add_room(void *context, const struct vt_block *room)
{
    return VT_PUSH((vt_blocks *)context, *room);
}

static const char *check_rooms(const vtfix_mirror *mirror, vt_blocks *rooms)
{
    const struct vt_holdings *held = &mirror->held;
    const struct vt_index *index = &held->index;
    struct vt_cursor cursor;
    size_t free_bytes = 0;
    REQUIRE(!each_free_room(&held->heap, add_room, rooms), "there is memory for the check");
    for (size_t i = 0; i < rooms->count; i++)
        free_bytes += rooms->items[i].bytes;
    REQUIRE(free_bytes == held->heap.free_bytes, "the heap counts its free room");
    VT_EACH_BLOCK (block, &cursor, &index->blocks, 0, UINT64_MAX) {
        REQUIRE(!block->type || block->single ||
                    block->bytes % vt_type_by_id(index->types, block->type)->size == 0,
                "an array has whole objects");
        REQUIRE(held->kind->holds_all ||
                    (block->has_record && vt_record_at(index, block, block->host) +
                                                  vt_record_count(index->types, block) <=
                                              index->records.items + index->records.count),
                "a block has its records");
        REQUIRE(vt_block_at_device(mirror, vt_device_at(block, vt_end(block) - 1)) == block,
                "a block is found by its device address");
        REQUIRE(!VT_PUSH(rooms, vt_reversed(block)), "there is memory for the check");
    }
    VT_EACH_BLOCK (nested, &cursor, &index->nested, 0, UINT64_MAX)
        REQUIRE(vt_has_bytes(&index->blocks, nested->host % (UINT64_C(1) << VT_ADDRESS_BITS),
                             nested->bytes),
                "a nested object lies in blocks");
    VT_EACH_BLOCK (orphan, &cursor, &held->orphans, 0, UINT64_MAX)
        REQUIRE(!add_room(rooms, orphan), "there is memory for the check");
    VT_SORT(rooms);
    for (const struct vt_block *room = rooms->items; room != rooms->items + rooms->count; room++) {
        const struct vt_segment *segment = vt_segment_at(&held->heap, room->host);
        REQUIRE(segment && vt_end(room) <= segment->device + segment->bytes,
                "all room lies in a segment");
        REQUIRE(room == rooms->items || vt_end(room - 1) <= room->host,
                "blocks, orphans and free room are disjoint on the device");
    }
    return NULL;
}

const char *broken_invariant(const vtfix_mirror *mirror)
{
    const char *broken = NULL;
    VT_LOCAL_VECTOR vt_blocks rooms = {0};
    for (size_t i = 0; i < VT_MIRROR_SETS && !broken; i++)
        broken = check_set(vt_set_of(mirror, i));
    return broken ? broken : check_rooms(mirror, &rooms);
}
