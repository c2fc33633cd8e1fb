/* A set's leaves start as slices of one sorted array. A leaf gets memory of its own when it first
 * outgrows its slice, and is split when it outgrows that. No leaf ever loses capacity or gains
 * addresses while edits can be undone, which is why undoing needs no memory.
 *
 * Invariants: the keys rise; a leaf's blocks start from its key up to the next; and those that have
 * bytes are disjoint, and are `count` in all. */
#include "lib/index/block.h"

#include "lib/base/scratch.h"

enum {
    LOADED_LEAF = 64,
    OWNED_LEAF = 96,
    GUESSED_LEAVES = 128,
    NEAR_GUESS = 5
};

bool vt_in_step(const struct vt_types *types, const struct vt_block *a, const struct vt_block *b)
{
    if (a->type != b->type)
        return false;
    if (!a->type || (a->host == b->host && a->bytes == b->bytes))
        return true;
    const size_t size = vt_type_by_id(types, a->type)->size;
    return a->host % size == b->host % size && (!a->single || a->bytes == size) &&
           (!b->single || b->bytes == size);
}

struct vt_block vt_part_of(const struct vt_block *block, uint64_t begin, uint64_t end)
{
    struct vt_block part = *block;
    if (begin <= block->host && end >= vt_end(block))
        return *block;
    part.host = VT_MAX(begin, block->host);
    part.bytes = VT_MIN(end, vt_end(block)) - part.host;
    part.alone = false;
    vt_set_owner(&part, 0);
    vt_set_device(&part, vt_device_at(block, part.host));
    return part;
}

void vt_sort_parts(vt_blocks *parts)
{
    VT_SORT(parts);
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++) {
        struct vt_block *last = kept ? &parts->items[kept - 1] : NULL;
        if (last && parts->items[i].host < vt_end(last))
            last->bytes = VT_MAX(vt_end(last), vt_end(&parts->items[i])) - last->host;
        else
            parts->items[kept++] = parts->items[i];
    }
    parts->count = kept;
}

vtfix_status vt_set_load(struct vt_block_set *set, vt_blocks *sorted)
{
    const size_t leaves = (sorted->count + LOADED_LEAF - 1) / LOADED_LEAF;
    VT_TRY(VT_RESERVE(&set->keys, leaves));
    VT_TRY(VT_RESERVE(&set->leaves, leaves));
    for (size_t first = 0; first < sorted->count; first += LOADED_LEAF) {
        const uint16_t count = (uint16_t)VT_MIN(sorted->count - first, (size_t)LOADED_LEAF);
        __builtin_prefetch(sorted->items + first + 16 * (size_t)LOADED_LEAF);
        set->keys.items[set->keys.count++] = sorted->items[first].host;
        set->leaves.items[set->leaves.count++] =
            (struct vt_leaf){sorted->items + first, count, 0, count, false};
    }
    set->loaded = *sorted;
    set->count = sorted->count;
    *sorted = (vt_blocks){0};
    return VTFIX_OK;
}

void vt_set_free(struct vt_block_set *set)
{
    for (size_t i = 0; set->owned_leaves && i < set->leaves.count; i++)
        if (set->leaves.items[i].owned)
            free(set->leaves.items[i].blocks);
    VT_RELEASE(&set->keys);
    VT_RELEASE(&set->leaves);
    VT_RELEASE(&set->loaded);
    *set = (struct vt_block_set){0};
}

size_t vt_set_bytes(const struct vt_block_set *set)
{
    return VT_BYTES(&set->keys) + VT_BYTES(&set->leaves) + VT_BYTES(&set->loaded) +
           set->owned_leaves * OWNED_LEAF * sizeof(struct vt_block);
}

/* A heap is dense, so an address's share of the way between two others is a good guess. */
static inline size_t share_of(size_t count, uint64_t host, uint64_t low, uint64_t high)
{
    return (size_t)(int)((float)(int)count * (float)(int64_t)(host - low) /
                         (float)(int64_t)(high - low));
}

/* vt_count_up_to, for an answer that is likely near `guess`. */
static inline size_t count_from(size_t guess, const void *items, size_t count, size_t size,
                                uint64_t key)
{
    for (int step = 0; step < NEAR_GUESS; step++) {
        if (guess < count && vt_key_at(items, guess, size) <= key)
            guess++;
        else if (guess && vt_key_at(items, guess - 1, size) > key)
            guess--;
        else
            return guess;
    }
    return vt_count_up_to(items, count, size, key);
}

/* The leaf is right, and the place in it a guess. */
static inline struct vt_cursor guess(const struct vt_block_set *set, uint64_t host)
{
    const uint64_t *keys = set->keys.items;
    size_t count = set->keys.count - 1;
    if (host < keys[0])
        return (struct vt_cursor){set, 0, 0};
    if (host >= keys[count])
        return (struct vt_cursor){set, count, set->leaves.items[count].count};

    for (; count > GUESSED_LEAVES; count -= count / 2)
        keys += keys[count / 2] <= host ? count / 2 : 0;
    keys += count_from(share_of(count, host, keys[0], keys[count]), keys + 1, count, sizeof *keys,
                       host);
    const size_t leaf = (size_t)(keys - set->keys.items);
    return (struct vt_cursor){set, leaf,
                              share_of(set->leaves.items[leaf].count, host, keys[0], keys[1])};
}

void vt_set_prefetch(const struct vt_block_set *set, uint64_t host)
{
    if (!set->leaves.count)
        return;
    const struct vt_cursor near = guess(set, host);
    const char *block = (const char *)(set->leaves.items[near.leaf].blocks + near.at);
    __builtin_prefetch(block - VT_CACHE_LINE / 2);
    __builtin_prefetch(block + VT_CACHE_LINE / 2);
    __builtin_prefetch(block + 3 * VT_CACHE_LINE / 2);
}

/* Where a block that starts at `host` belongs: after all that start at or before it. */
static inline struct vt_cursor place_of(const struct vt_block_set *set, uint64_t host)
{
    struct vt_cursor place = guess(set, host);
    const struct vt_leaf *leaf = &set->leaves.items[place.leaf];
    place.at = count_from(place.at, leaf->blocks, leaf->count, sizeof *leaf->blocks, host);
    return place;
}

VT_FLATTEN struct vt_block *vt_set_seek(const struct vt_block_set *set, uint64_t host,
                                        struct vt_cursor *cursor)
{
    *cursor = (struct vt_cursor){set, 0, 0};
    if (!set->leaves.count)
        return NULL;
    struct vt_cursor before = *cursor = place_of(set, host);
    for (;;) {
        while (!before.at && before.leaf)
            before.at = set->leaves.items[--before.leaf].count;
        if (!before.at)
            return vt_cursor_block(cursor);
        struct vt_block *block = &set->leaves.items[before.leaf].blocks[--before.at];
        if (!block->bytes)
            continue;
        if (vt_end(block) <= host)
            return vt_cursor_block(cursor);
        *cursor = before;
        return block;
    }
}

uint64_t vt_set_covers(const struct vt_block_set *set, uint64_t host, uint64_t bytes)
{
    struct vt_cursor cursor;
    uint64_t end = host;
    uint64_t device = 0;
    for (const struct vt_block *block = vt_set_seek(set, host, &cursor);
         block && block->host <= end; block = vt_set_next(&cursor)) {
        if (end != host && vt_device(block) != device)
            break;
        end = vt_end(block);
        device = vt_device_at(block, end);
        if (end - host >= bytes)
            return bytes;
    }
    return end - host;
}

bool vt_has_bytes(const struct vt_block_set *set, uint64_t host, uint64_t bytes)
{
    struct vt_cursor cursor;
    uint64_t end = host;
    for (const struct vt_block *block = vt_set_seek(set, host, &cursor);
         block && block->host <= end && end - host < bytes; block = vt_set_next(&cursor))
        end = vt_end(block);
    return end - host >= bytes;
}

/* Gives the blocks from `from` on to a new leaf, which replaces that one or comes after it. */
static vtfix_status copy_leaf(struct vt_block_set *set, size_t index, uint16_t from, uint64_t key)
{
    const size_t added = from || !set->leaves.count;
    VT_TRY(VT_MAKE_ROOM(&set->keys, added));
    VT_TRY(VT_MAKE_ROOM(&set->leaves, added));
    struct vt_leaf copy = {malloc(OWNED_LEAF * sizeof(struct vt_block)), 0, 0, OWNED_LEAF, true};
    if (!copy.blocks)
        return VT_FAIL_MEMORY();
    struct vt_leaf *leaves = set->leaves.items;
    if (set->leaves.count) {
        copy.count = leaves[index].count - from;
        memcpy(copy.blocks, leaves[index].blocks + from, copy.count * sizeof *copy.blocks);
        leaves[index].count = from;
        index += added;
    }
    if (added) {
        const size_t later = set->leaves.count++ - index;
        memmove(leaves + index + 1, leaves + index, later * sizeof *leaves);
        memmove(set->keys.items + index + 1, set->keys.items + index, later * sizeof key);
        set->keys.items[index] = key;
        set->keys.count++;
        /* The first leaf takes any lower address, and the keys must stay in order. */
        set->keys.items[0] = VT_MIN(set->keys.items[0], key);
    }
    leaves[index] = copy;
    set->owned_leaves++;
    return VTFIX_OK;
}

static void close_up(struct vt_leaf *leaf)
{
    const uint16_t count = leaf->count;
    leaf->count = leaf->removed = 0;
    for (uint16_t i = 0; i < count; i++)
        if (leaf->blocks[i].bytes)
            leaf->blocks[leaf->count++] = leaf->blocks[i];
}

/* Finds a removed block's place for one at `host`, or makes such a place. */
static vtfix_status make_room(struct vt_block_set *set, uint64_t host, struct vt_cursor *place)
{
    if (!set->leaves.count)
        VT_TRY(copy_leaf(set, 0, 0, host));
    *place = place_of(set, host);
    struct vt_leaf *leaf = &set->leaves.items[place->leaf];
    if (place->at && !leaf->blocks[place->at - 1].bytes)
        place->at--;
    if (place->at < leaf->count && !leaf->blocks[place->at].bytes)
        return VTFIX_OK;
    if (leaf->count == leaf->capacity) {
        /* Blocks that come in order leave full leaves behind them. */
        const uint16_t half = place->at == leaf->count ? leaf->count - 1 : leaf->count / 2;
        if (leaf->removed)
            close_up(leaf);
        else
            VT_TRY(copy_leaf(set, place->leaf, leaf->owned ? half : 0, leaf->blocks[half].host));
        *place = place_of(set, host);
        leaf = &set->leaves.items[place->leaf];
    }
    struct vt_block *at = leaf->blocks + place->at;
    memmove(at + 1, at, (leaf->count++ - place->at) * sizeof *at);
    *at = (struct vt_block){.host = host};
    leaf->removed++;
    return VTFIX_OK;
}

vtfix_status vt_set_add(struct vt_block_set *set, const struct vt_block *block, vt_edits *edits)
{
    struct vt_cursor place;
    VT_TRY(make_room(set, block->host, &place));
    if (edits)
        VT_TRY(VT_PUSH(edits, ((struct vt_edit){set, *block, true})));
    struct vt_leaf *leaf = &set->leaves.items[place.leaf];
    leaf->blocks[place.at] = *block;
    leaf->removed--;
    set->count++;
    return VTFIX_OK;
}

vtfix_status vt_set_remove(const struct vt_cursor *cursor, vt_edits *edits)
{
    struct vt_block_set *set = (struct vt_block_set *)cursor->set;
    struct vt_leaf *leaf = &set->leaves.items[cursor->leaf];
    if (edits)
        VT_TRY(VT_PUSH(edits, ((struct vt_edit){set, leaf->blocks[cursor->at], false})));
    leaf->blocks[cursor->at].bits = 0;
    set->count--;
    if (++leaf->removed == leaf->count) {
        leaf->count = leaf->removed = 0;
        set->emptied_leaves++;
    }
    return VTFIX_OK;
}

static bool cuts_object(const struct vt_types *types, const struct vt_block *block, uint64_t at)
{
    return types && block->type && vt_item_at(types, block, at).host != at;
}

vtfix_status vt_set_carve(struct vt_block_set *set, uint64_t begin, uint64_t end,
                          const struct vt_types *types, vt_edits *edits)
{
    struct vt_cursor cursor;
    for (const struct vt_block *found;
         (found = vt_set_seek(set, begin, &cursor)) && found->host < end;) {
        const struct vt_block old = *found;
        const struct vt_block head = vt_part_of(&old, 0, VT_MAX(begin, old.host));
        const struct vt_block tail = vt_part_of(&old, VT_MIN(end, vt_end(&old)), UINT64_MAX);
        VT_TRY(vt_set_remove(&cursor, edits));
        if (head.bytes && !cuts_object(types, &old, begin))
            VT_TRY(vt_set_add(set, &head, edits));
        if (tail.bytes && !cuts_object(types, &old, end))
            VT_TRY(vt_set_add(set, &tail, edits));
    }
    return VTFIX_OK;
}

void vt_undo(vt_edits *edits)
{
    while (edits->count) {
        const struct vt_edit *edit = &edits->items[--edits->count];
        struct vt_cursor cursor;
        if (!edit->added)
            (void)vt_set_add(edit->set, &edit->block, NULL);
        else if (vt_set_seek(edit->set, edit->block.host, &cursor))
            (void)vt_set_remove(&cursor, NULL);
    }
}

void vt_set_tidy(struct vt_block_set *set)
{
    if (set->emptied_leaves <= set->leaves.count / 64)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < set->leaves.count; i++) {
        const struct vt_leaf leaf = set->leaves.items[i];
        if (leaf.count) {
            set->keys.items[kept] = set->keys.items[i];
            set->leaves.items[kept++] = leaf;
        } else if (leaf.owned) {
            free(leaf.blocks);
            set->owned_leaves--;
        }
    }
    set->keys.count = set->leaves.count = kept;
    set->emptied_leaves = 0;
}

void vt_set_pack(struct vt_block_set *set)
{
    struct vt_block_set packed = {0};
    vt_blocks blocks = {0};
    struct vt_cursor cursor;
    if (VT_RESERVE(&blocks, set->count))
        return;
    VT_EACH_BLOCK (block, &cursor, set, 0, UINT64_MAX)
        blocks.items[blocks.count++] = *block;
    if (!vt_set_load(&packed, &blocks))
        VT_SWAP(packed, *set);
    vt_set_free(&packed);
    VT_RELEASE(&blocks);
}
