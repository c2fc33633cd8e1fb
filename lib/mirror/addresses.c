#include "lib/mirror/addresses.h"

#include <inttypes.h>

static vtfix_status check_bound(const struct vt_region *binding, const struct vt_slot *slot,
                                uint64_t host, uint64_t bytes)
{
    if (!slot || slot->length_kind == VTFIX_LENGTH_ONE || vt_find_region(binding, 1, host, bytes))
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_SIZE,
                   "its %" PRIu64 " bytes at %p run past the binding of %" PRIu64 " bytes at %p",
                   bytes, (void *)host, binding->bytes, (void *)binding->host);
}

static struct vt_block *block_below(const vtfix_mirror *mirror, uint64_t host,
                                    const struct vt_index **index)
{
    for (const vtfix_mirror *base = mirror->options.base; base; base = base->options.base) {
        struct vt_block *block = vt_set_find(&base->index.blocks, host);
        if (block && block->state == VT_LIVE) {
            *index = &base->index;
            return block;
        }
    }
    return NULL;
}

struct vt_block *vt_block_at(const vtfix_mirror *mirror, const struct vt_index *own, uint64_t host,
                             const struct vt_index **index)
{
    struct vt_block *block = vt_set_find(&own->blocks, host);
    *index = own;
    if (block && block->state == VT_LIVE)
        return block;
    struct vt_block *below = block_below(mirror, host, index);
    return below ? below : block;
}

const struct vt_region *vt_find_binding(const vtfix_mirror *mirror, uint64_t host)
{
    const struct vt_region *binding = NULL;
    for (; mirror && !binding; mirror = mirror->options.base)
        binding = vt_find_region(mirror->bindings.items, mirror->bindings.count, host, 1);
    return binding;
}

uint64_t vt_to_device(const vtfix_mirror *mirror, const struct vt_index *own, uint64_t host)
{
    const struct vt_region *binding = vt_find_binding(mirror, host);
    if (binding)
        return binding->device + (host - binding->host);
    const struct vt_block *block = vt_block_at(mirror, own, host, &own);
    return block ? vt_device_at(block, host) : 0;
}

/* Many objects share a few, such as the textures of a lower mirror. */
static uint64_t recall(const struct vt_operation *operation, struct vt_lookups *lookups,
                       uint64_t host)
{
    uint64_t *recent = lookups->recent[vt_home(host, VT_RECENT_LOOKUP_BITS)];
    if (!lookups->remembers)
        memset(lookups->recent, 0, sizeof lookups->recent);
    lookups->remembers = true;
    if (recent[VTFIX_HOST] != host) {
        recent[VTFIX_HOST] = host;
        recent[VTFIX_DEVICE] = vt_to_device(operation->mirror, operation->index, host);
    }
    return recent[VTFIX_DEVICE];
}

void vt_look_up(const struct vt_operation *operation, struct vt_lookups *lookups)
{
    static const uint64_t no_mark[2] = {0, 0};
    const uint64_t *marks[VT_LOOKUPS + VT_SIMPLE_POINTERS];
    const struct vt_block *guesses[VT_LOOKUPS + VT_SIMPLE_POINTERS];
    const struct vt_block *ranked = operation->ranked;
    uint64_t *addresses = lookups->addresses;
    const size_t count = lookups->count;
    const vt_regions *bindings = &operation->mirror->bindings;
    const size_t guessed = operation->ranked_count ? count : 0;
    for (size_t i = 0; i < guessed; i++) {
        const uint64_t *mark = vt_find_mark(&operation->survey.marks, VT_STARTS, addresses[i]);
        __builtin_prefetch(marks[i] = mark ? mark : no_mark);
    }
    for (size_t i = 0; i < guessed; i++) {
        const size_t rank = vt_rank(marks[i], addresses[i]);
        guesses[i] = ranked + (rank - (rank != 0));
        __builtin_prefetch(guesses[i]);
        __builtin_prefetch(&guesses[i]->device_high);
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t host = addresses[i];
        /* A binding may lie inside a block, and then comes first. */
        const bool is_ranked = i < guessed && host - guesses[i]->host < guesses[i]->bytes &&
                               !vt_find_region(bindings->items, bindings->count, host, 1);
        addresses[i] =
            is_ranked ? vt_device_at(guesses[i], host) : recall(operation, lookups, host);
    }
}

static struct vt_block *confirm(const vtfix_mirror *mirror, uint64_t host, uint64_t device)
{
    struct vt_block *block = vt_set_find(&mirror->index.blocks, host);
    return block && vt_device_at(block, host) == device ? block : NULL;
}

struct vt_block *vt_block_at_device(const vtfix_mirror *mirror, uint64_t device)
{
    if (!vt_segment_at(&mirror->heap, device))
        return NULL;
    const struct vt_block *moved = vt_set_find(&mirror->moved, device);
    if (moved)
        return confirm(mirror, vt_device_at(moved, device), device);
    const size_t after = VT_COUNT_UP_TO(&mirror->stretches, device);
    if (!after)
        return NULL;
    const struct vt_stretch *stretch = &mirror->stretches.items[after - 1];
    const uint64_t least = stretch->begin + (device - stretch->device);
    struct vt_block *found = confirm(mirror, least, device);
    struct vt_cursor cursor;
    if (found)
        return found;
    VT_EACH_BLOCK (block, &cursor, &mirror->index.blocks, stretch->begin, stretch->end)
        if (device - vt_device(block) < block->bytes)
            return block;
    return NULL;
}

uint64_t vt_to_host(const vtfix_mirror *mirror, uint64_t device)
{
    for (; mirror; mirror = mirror->options.base) {
        const struct vt_block *block = vt_block_at_device(mirror, device);
        if (block)
            return block->host + (device - vt_device(block));
        const vt_regions *inverse = &mirror->inverse_bindings;
        const struct vt_region *binding = vt_find_region(inverse->items, inverse->count, device, 1);
        if (binding)
            return binding->device + (device - binding->host);
    }
    return 0;
}

uint64_t vt_edge_to(vtfix_side to, const vtfix_mirror *mirror, const struct vt_index *own,
                    uint64_t pointer, uint64_t *other)
{
    const bool up = to == VTFIX_DEVICE;
    const uint64_t start = up ? vt_to_device(mirror, own, pointer) : vt_to_host(mirror, pointer);
    const uint64_t last =
        up ? vt_to_device(mirror, own, pointer - 1) : vt_to_host(mirror, pointer - 1);
    /* A binding says itself where the pointers into it lead. */
    const bool settled =
        up && (vt_find_binding(mirror, pointer) || vt_find_binding(mirror, pointer - 1));
    *other = start && last && start != last + 1 && !settled ? last + 1 : 0;
    return start || !last ? start : last + 1;
}

vtfix_status vt_fail_ambiguous(uint64_t pointer)
{
    return VT_FAIL(
        VTFIX_ERROR_POINTER,
        "borrowed pointer %p is both the end of one thing and the start of another, which "
        "lie apart on the other side; declare it a link if it is never an end, or make "
        "a new mirror",
        (void *)pointer);
}

vtfix_status vt_check_held(const struct vt_index *index, const struct vt_target *target,
                           enum vt_block_state worst)
{
    const uint64_t least = vt_least_bytes(target);
    const uint64_t covered = vt_set_covers(&index->blocks, target->host, least, worst);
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
    const struct vt_block *below = binding ? NULL : block_below(graph->mirror, pointer, &index);
    if (!binding && !below)
        return VTFIX_OK;
    target->bytes = 0;
    if (binding)
        return check_bound(binding, slot, pointer, whole.bytes);
    if (!whole.type && whole.host == below->host && vt_least_bytes(&whole) <= below->bytes)
        return VTFIX_OK;

    const vtfix_status status = vt_check_held(index, &whole, VT_LIVE);
    return status ? VT_FAIL(status, "in the lower mirror, %s", vtfix_last_error()) : VTFIX_OK;
}

bool vt_is_inside(const struct vt_graph *graph, uint64_t host, uint64_t bytes)
{
    for (const vtfix_mirror *mirror = graph->mirror; mirror; mirror = mirror->options.base) {
        struct vt_cursor cursor;
        const size_t after = VT_COUNT_UP_TO(&mirror->bindings, host + bytes - 1);
        const struct vt_region *binding = after ? &mirror->bindings.items[after - 1] : NULL;
        const struct vt_block *block =
            mirror == graph->mirror ? NULL : vt_set_seek(&mirror->index.blocks, host, &cursor);
        if ((binding && binding->host + binding->bytes >= host) ||
            (block && block->host < host + bytes))
            return false;
    }
    return true;
}

void *vtfix_mirror_device_address(const vtfix_mirror *mirror, const void *host)
{
    return mirror ? (void *)vt_to_device(mirror, &mirror->index, (uint64_t)host) : NULL;
}

void *vtfix_mirror_host_address(const vtfix_mirror *mirror, const void *device)
{
    return (void *)vt_to_host(mirror, (uint64_t)device);
}

void *vtfix_mirror_root(const vtfix_mirror *mirror)
{
    if (!mirror || !mirror->roots.count || !mirror->roots.items->run.count)
        return NULL;
    void *root = (void *)mirror->roots.items->objects;
    return mirror->is_loaded ? root : vtfix_mirror_device_address(mirror, root);
}
