/* Lists of ranges of addresses. */
#include "lib/mirror/private.h"

vtfix_status vt_sort_regions(vt_regions *regions, const char *what)
{
    VT_SORT(regions);
    for (size_t i = 1; i < regions->count; i++) {
        const struct vt_region *before = &regions->items[i - 1];
        if (regions->items[i].host - before->host < VT_MAX(before->bytes, 1))
            return VT_FAIL(VTFIX_ERROR_ARGUMENT, "%s overlap at %p", what,
                           (void *)regions->items[i].host);
    }
    return VTFIX_OK;
}

void vt_keep_furthest(vt_regions *regions)
{
    const size_t count = regions->count;
    VT_SORT(regions);
    regions->count = 0;
    for (uint64_t i = 0, end = 0; i < count; i++) {
        const struct vt_region region = regions->items[i];
        if (region.host + VT_MAX(region.bytes, 1) > end)
            regions->items[regions->count++] = region;
        end = VT_MAX(end, region.host + VT_MAX(region.bytes, 1));
    }
}

void vt_join_regions(vt_regions *regions)
{
    const size_t count = regions->count;
    VT_SORT(regions);
    regions->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct vt_region *last = regions->count ? &regions->items[regions->count - 1] : NULL;
        const struct vt_region next = regions->items[i];
        if (last && next.host <= last->host + last->bytes)
            last->bytes = VT_MAX(last->bytes, next.host + next.bytes - last->host);
        else
            regions->items[regions->count++] = next;
    }
}

bool vt_next_gap(const vt_regions *regions, uint64_t *begin, uint64_t end, uint64_t *gap_end)
{
    const size_t after = VT_COUNT_UP_TO(regions, *begin);
    if (after)
        *begin = VT_MAX(*begin, regions->items[after - 1].host + regions->items[after - 1].bytes);
    *gap_end = after < regions->count ? VT_MIN(regions->items[after].host, end) : end;
    return *begin < end;
}
