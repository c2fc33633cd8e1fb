/* Where a walk of a mirror's originals stops: at bindings, and at what a lower mirror has. */
#include <inttypes.h>

#include "lib/mirror/addresses.h"

static vtfix_status check_bound(const struct vt_region *binding, const struct vt_slot *slot,
                                uint64_t host, uint64_t bytes)
{
    if (!slot || slot->length_kind == VTFIX_LENGTH_ONE || vt_find_region(binding, 1, host, bytes))
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_SIZE,
                   "its %" PRIu64 " bytes at %p run past the binding of %" PRIu64 " bytes at %p",
                   bytes, (void *)host, binding->bytes, (void *)binding->host);
}

vtfix_status vt_check_held(const struct vt_index *index, const struct vt_target *target)
{
    const uint64_t least = vt_least_bytes(target);
    const uint64_t covered = vt_set_covers(&index->blocks, target->host, least);
    if (covered < least)
        return vt_fail_leaving(target->host, least, covered != 0);
    return !target->type || vt_fits(index, target->type, target->host)
               ? VTFIX_OK
               : vt_fail_misfit(target->type, target->host);
}

vtfix_status vt_clip_outside(const struct vt_graph *graph, const struct vt_slot *slot,
                             struct vt_target *target)
{
    const struct vt_target whole = *target;
    const uint64_t pointer = whole.host + (slot ? slot->inset : 0);
    const struct vt_region *binding = vt_find_binding(graph->mirror, pointer);
    const struct vt_index *index = NULL;
    const struct vt_block *below = binding ? NULL : vt_block_below(graph->mirror, pointer, &index);
    if (!binding && !below)
        return VTFIX_OK;
    target->bytes = 0;
    if (binding)
        return check_bound(binding, slot, pointer, whole.bytes);
    if (!whole.type && whole.host == below->host && vt_least_bytes(&whole) <= below->bytes)
        return VTFIX_OK;

    const vtfix_status status = vt_check_held(index, &whole);
    return status ? VT_FAIL(status, "in the lower mirror, %s", vtfix_last_error()) : VTFIX_OK;
}

/* One page tells whether the memory has been used again, and costs little beside a large array. */
static bool is_same_page(const struct vt_index *index, const struct vt_block *block, uint64_t host)
{
    const struct vt_block page = vt_page_of(block, host);
    const vt_sum recorded = vt_record_at(index, block, host)->page;
    return recorded == VT_UNKNOWN_RECORD.page ||
           recorded == vt_data_checksum(index, page.host, (const char *)page.host, page.bytes);
}

/* Only whole objects can be compared, and of those only such as need no parent. */
static bool are_same_objects(const struct vt_graph *graph, const struct vt_index *index,
                             const struct vt_block *block, struct vt_target target)
{
    bool is_same = target.type->size ||
                   (!vt_identify_host(graph, target.host + target.type->first_dispatch, &target) &&
                    vt_fits(index, target.type, target.host));
    struct vt_recorder recorder = vt_recorder_new((struct vt_resolver *)&graph->resolver, index);
    const uint64_t end = VT_MIN(target.host + vt_least_bytes(&target), vt_end(block));
    for (struct vt_item item = vt_item_at(index->types, block, VT_MAX(target.host, block->host));
         is_same && item.type == target.type && item.host >= target.host && item.host < end;
         item.host += item.bytes)
        is_same = vt_parent_of(index, item.host) ||
                  vt_is_unchanged(&recorder, &item, vt_record_at(index, block, item.host));
    return is_same;
}

/* The host may have freed plain data that it still points to, but not what a pointer owns. */
static vtfix_status compare_below(const struct vt_graph *graph, struct vt_target target,
                                  bool is_owned)
{
    const struct vt_index *index = NULL;
    const uint64_t key = vt_mix(target.host) + target.bytes;
    _Atomic uint64_t *compared = &graph->compared[key % VT_COMPARED];
    if (atomic_load_explicit(compared, memory_order_relaxed) == key)
        return VTFIX_OK;
    const uint64_t host =
        target.host + (target.type && !target.type->size ? target.type->first_dispatch : 0);
    const struct vt_block *block = vt_block_below(graph->mirror, host, &index);
    const bool is_data = block && vt_is_paged(index->types, block);
    if (!block || !block->has_record || (is_data ? !is_owned : !target.type))
        return VTFIX_OK;
    if (!(is_data ? is_same_page(index, block, host)
                  : are_same_objects(graph, index, block, target)))
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "the host has something else at %p than the lower mirror has: that object "
                       "has changed, or a new one lies in its place; sync the lower mirror first",
                       (void *)target.host);
    atomic_store_explicit(compared, key, memory_order_relaxed);
    return VTFIX_OK;
}

vtfix_status vt_clip_to_send(const struct vt_graph *graph, const struct vt_slot *slot,
                             struct vt_target *target)
{
    const struct vt_target whole = *target;
    const bool is_owned = slot && (slot->flags & VTFIX_POINTER_UNIQUE) && whole.bytes;
    VT_TRY(vt_clip_outside(graph, slot, target));
    return target->bytes || !graph->compared || (!whole.type && !is_owned) ||
                   vt_find_binding(graph->mirror, whole.host + (slot ? slot->inset : 0))
               ? VTFIX_OK
               : compare_below(graph, whole, is_owned);
}

/* A lower mirror may have gained an object since this one copied it. Kernels still use that copy.
 */
vtfix_status vt_clip_unless_own(const struct vt_graph *graph, const struct vt_slot *slot,
                                struct vt_target *target)
{
    const uint64_t pointer = target->host + (slot ? slot->inset : 0);
    return graph->mirror->held.options.base && vt_set_find(&graph->known->blocks, pointer) &&
                   !vt_find_binding(graph->mirror, pointer)
               ? VTFIX_OK
               : vt_clip_to_send(graph, slot, target);
}

vtfix_status vt_clip_held(const struct vt_graph *graph, const struct vt_slot *slot,
                          struct vt_target *target)
{
    VT_TRY(vt_clip_outside(graph, slot, target));
    VT_TRY(target->bytes ? vt_check_held(graph->known, target) : VTFIX_OK);
    target->bytes = 0;
    return VTFIX_OK;
}

bool vt_is_inside(const struct vt_graph *graph, uint64_t host, uint64_t bytes)
{
    for (const vtfix_mirror *mirror = graph->mirror; mirror; mirror = mirror->held.options.base) {
        struct vt_cursor cursor;
        const size_t after = VT_COUNT_UP_TO(&mirror->held.bindings, host + bytes - 1);
        const struct vt_region *binding = after ? &mirror->held.bindings.items[after - 1] : NULL;
        const struct vt_block *block =
            mirror == graph->mirror ? NULL : vt_set_seek(&mirror->held.index.blocks, host, &cursor);
        if ((binding && binding->host + binding->bytes >= host) ||
            (block && block->host < host + bytes))
            return false;
    }
    return true;
}
