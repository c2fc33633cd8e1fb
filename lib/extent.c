/* A sample sort shares the extents out, and radix steps order each share. */
#include "lib/extent.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_SHARES = 512,
    SHARE_EXTENTS = 2048,
    SAMPLES_PER_SHARE = 8,
    RADIX_BITS = 11,
    FEW = 24
};

static inline bool comes_before(const struct vt_extent *a, const struct vt_extent *b)
{
    if (a->host != b->host)
        return a->host < b->host;
    /* A type's id is higher than those of the types that it embeds. */
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes;
    return a->layout != b->layout ? a->layout > b->layout : a->single > b->single;
}

int vt_compare_extents(const void *left, const void *right)
{
    return comes_before(right, left) - comes_before(left, right);
}

static void sort_few(struct vt_placed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct vt_extent moving = items[i].extent;
        size_t k = i;
        for (; k && comes_before(&moving, &items[k - 1].extent); k--)
            items[k].extent = items[k - 1].extent;
        items[k].extent = moving;
    }
}

static unsigned bit_width(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzll(value);
}

/* Each step spreads the range that is really used, since heaps lie far apart.
 * NOLINTNEXTLINE(misc-no-recursion): each level takes at least five bits off the range */
static void sort_share(struct vt_placed *items, size_t count, struct vt_extent *spare)
{
    if (count <= FEW) {
        sort_few(items, count);
        return;
    }
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        spare[i] = items[i].extent;
        low = VT_MIN(low, spare[i].host);
        high = VT_MAX(high, spare[i].host);
    }
    if (low == high) {
        qsort(items, count, sizeof *items, vt_compare_extents);
        return;
    }
    const unsigned width = bit_width(high - low);
    const unsigned bits = VT_MIN(width, VT_MIN(bit_width(count), (unsigned)RADIX_BITS));
    const size_t buckets = (size_t)1 << bits;
    uint32_t ends[(1 << RADIX_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[((spare[i].host - low) >> (width - bits)) + 1]++;
    for (size_t bucket = 1; bucket < buckets; bucket++)
        ends[bucket] += ends[bucket - 1];
    for (size_t i = 0; i < count; i++)
        items[ends[(spare[i].host - low) >> (width - bits)]++].extent = spare[i];
    for (size_t bucket = 0, start = 0; bucket < buckets; start = ends[bucket++])
        if (ends[bucket] - start > 1)
            sort_share(items + start, ends[bucket] - start, spare);
}

struct sorter {
    const vt_extents *const *parts;
    vt_placed_extents *sorted;
    size_t shares; /* a power of two */
    uint64_t lowest[MAX_SHARES];
    size_t starts[MAX_SHARES + 1];
    VT_VECTOR(size_t) places; /* for each part and share: first a count, then where to write */
};

static size_t share_of(const struct sorter *sorter, uint64_t host)
{
    size_t share = 0;
    for (size_t step = sorter->shares / 2; step; step /= 2)
        share += sorter->lowest[share + step] <= host ? step : 0;
    return share;
}

static vtfix_status count_part(void *context, size_t part)
{
    const struct sorter *sorter = context;
    const vt_extents *extents = sorter->parts[part];
    size_t *counts = sorter->places.items + part * sorter->shares;
    memset(counts, 0, sorter->shares * sizeof *counts);
    for (size_t i = 0; i < extents->count; i++)
        counts[share_of(sorter, extents->items[i].host)]++;
    return VTFIX_OK;
}

static vtfix_status deal_part(void *context, size_t part)
{
    const struct sorter *sorter = context;
    const vt_extents *extents = sorter->parts[part];
    size_t *places = sorter->places.items + part * sorter->shares;
    for (size_t i = 0; i < extents->count; i++)
        sorter->sorted->items[places[share_of(sorter, extents->items[i].host)]++] =
            (struct vt_placed){extents->items[i], 0};
    return VTFIX_OK;
}

static vtfix_status order_share(void *context, size_t share)
{
    const struct sorter *sorter = context;
    const size_t count = sorter->starts[share + 1] - sorter->starts[share];
    vt_extents spare = {.storage.meter = sorter->sorted->storage.meter};
    VT_TRY(VT_RESERVE(&spare, count));
    sort_share(sorter->sorted->items + sorter->starts[share], count, spare.items);
    VT_RELEASE(&spare);
    return VTFIX_OK;
}

/* The samples borrow the room that the result will take. */
static vtfix_status choose_shares(struct sorter *sorter, size_t part_count)
{
    struct vt_placed *samples = sorter->sorted->items;
    const size_t step = sorter->sorted->count / (sorter->shares * SAMPLES_PER_SHARE);
    size_t count = 0;
    for (size_t part = 0; part < part_count; part++)
        for (size_t i = 0; i < sorter->parts[part]->count; i += step)
            samples[count++].extent = sorter->parts[part]->items[i];
    sorter->starts[1] = count;
    VT_TRY(order_share(sorter, 0));
    for (size_t share = 1; share < sorter->shares; share++)
        sorter->lowest[share] = samples[share * count / sorter->shares].extent.host;
    return VTFIX_OK;
}

static vtfix_status sort(struct vt_crew *crew, struct sorter *sorter, size_t part_count)
{
    if (sorter->shares > 1)
        VT_TRY(choose_shares(sorter, part_count));
    VT_TRY(vt_crew_run(crew, part_count, count_part, sorter));
    size_t next = 0;
    for (size_t share = 0; share < sorter->shares; share++) {
        for (size_t part = 0; part < part_count; part++) {
            size_t *place = &sorter->places.items[part * sorter->shares + share];
            next += *place;
            *place = next - *place;
        }
        sorter->starts[share + 1] = next;
    }
    VT_TRY(vt_crew_run(crew, part_count, deal_part, sorter));
    return vt_crew_run(crew, sorter->shares, order_share, sorter);
}

vtfix_status vt_sort_extents(struct vt_crew *crew, const vt_extents *const *parts,
                             size_t part_count, vt_placed_extents *sorted)
{
    size_t total = 0;
    for (size_t part = 0; part < part_count; part++)
        total += parts[part]->count;
    struct sorter sorter = {.parts = parts, .sorted = sorted, .shares = 1};
    while (sorter.shares < MAX_SHARES && sorter.shares * SHARE_EXTENTS < total)
        sorter.shares *= 2;
    vt_crew_grow(crew, vt_part_count(total));
    VT_TRY(VT_RESERVE(sorted, total));
    sorted->count = total;
    VT_TRY(VT_RESERVE(&sorter.places, part_count * sorter.shares));
    const vtfix_status status = sort(crew, &sorter, part_count);
    VT_RELEASE(&sorter.places);
    return status;
}
