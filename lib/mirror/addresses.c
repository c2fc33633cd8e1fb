#include "lib/mirror/addresses.h"

struct vt_block *vt_block_below(const vtfix_mirror *mirror, uint64_t host,
                                const struct vt_index **index)
{
    for (const vtfix_mirror *base = mirror->held.options.base; base;
         base = base->held.options.base) {
        struct vt_block *block = vt_set_find(&base->held.index.blocks, host);
        if (block) {
            *index = &base->held.index;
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
    return block ? block : vt_block_below(mirror, host, index);
}

const struct vt_region *vt_find_binding(const vtfix_mirror *mirror, uint64_t host)
{
    const struct vt_region *binding = NULL;
    for (; mirror && !binding; mirror = mirror->held.options.base)
        binding = vt_find_region(mirror->held.bindings.items, mirror->held.bindings.count, host, 1);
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
    const vt_regions *bindings = &operation->mirror->held.bindings;
    const size_t guessed = operation->ranked_count ? count : 0;
    for (size_t i = guessed; i < count && count > 1; i++)
        vt_set_prefetch(&operation->index->blocks, addresses[i]);
    const struct vt_starts starts = vt_starts_of(&operation->survey.marks);
    for (size_t i = 0; i < guessed; i++) {
        const uint64_t host = addresses[i] % (UINT64_C(1) << VT_ADDRESS_BITS);
        const uint64_t *mark = vt_peek_start(starts, host);
        if (__builtin_expect(!mark, false))
            mark = vt_find_mark(&operation->survey.marks, VT_STARTS, host);
        __builtin_prefetch(marks[i] = mark ? mark : no_mark);
    }
    for (size_t i = 0; i < guessed; i++) {
        const size_t rank = vt_rank(marks[i], addresses[i]);
        guesses[i] = ranked + (rank - (rank != 0));
        __builtin_prefetch(guesses[i]);
        __builtin_prefetch(&guesses[i]->device_high);
    }
    /* A binding may lie inside a block, and then comes first. */
    const struct vt_region *const bound = bindings->items;
    const size_t bound_count = bindings->count;
    for (size_t i = 0; i < guessed; i++) {
        const uint64_t host = addresses[i];
        addresses[i] = __builtin_expect(host - guesses[i]->host < guesses[i]->bytes &&
                                            !vt_find_region(bound, bound_count, host, 1),
                                        true)
                           ? vt_device_at(guesses[i], host)
                           : recall(operation, lookups, host);
    }
    for (size_t i = guessed; i < count; i++)
        addresses[i] = recall(operation, lookups, addresses[i]);
}

static struct vt_block *confirm(const vtfix_mirror *mirror, uint64_t host, uint64_t device)
{
    struct vt_block *block = vt_set_find(&mirror->held.index.blocks, host);
    return block && vt_device_at(block, host) == device ? block : NULL;
}

struct vt_block *vt_block_at_device(const vtfix_mirror *mirror, uint64_t device)
{
    if (!vt_segment_at(&mirror->held.heap, device))
        return NULL;
    const struct vt_block *moved = vt_set_find(&mirror->moved, device);
    if (moved)
        return confirm(mirror, vt_device_at(moved, device), device);
    const size_t after = VT_COUNT_UP_TO(&mirror->held.stretches, device);
    if (!after)
        return NULL;
    const struct vt_stretch *stretch = &mirror->held.stretches.items[after - 1];
    const uint64_t least = stretch->begin + (device - stretch->device);
    struct vt_block *found = confirm(mirror, least, device);
    struct vt_cursor cursor;
    if (found)
        return found;
    VT_EACH_BLOCK (block, &cursor, &mirror->held.index.blocks, stretch->begin, stretch->end)
        if (device - vt_device(block) < block->bytes)
            return block;
    return NULL;
}

uint64_t vt_to_host(const vtfix_mirror *mirror, uint64_t device)
{
    for (; mirror; mirror = mirror->held.options.base) {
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

uint64_t vt_edge_to_device(const struct vt_operation *operation, uint64_t pointer, uint64_t *other)
{
    const struct vt_block_set *reached = &operation->survey.index.blocks;
    const uint64_t start =
        vt_edge_to(VTFIX_DEVICE, operation->mirror, operation->index, pointer, other);
    const uint64_t end = *other;
    if (!end || !vt_set_find(reached, pointer) == !vt_set_find(reached, pointer - 1))
        return start;
    *other = 0;
    return vt_set_find(reached, pointer) ? start : end;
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

void *vtfix_mirror_device_address(const vtfix_mirror *mirror, const void *host)
{
    vt_mirror_hold(mirror);
    const uint64_t device = mirror ? vt_to_device(mirror, &mirror->held.index, (uint64_t)host) : 0;
    vt_mirror_let_go(mirror);
    return (void *)device;
}

void *vtfix_mirror_host_address(const vtfix_mirror *mirror, const void *device)
{
    vt_mirror_hold(mirror);
    const uint64_t host = vt_to_host(mirror, (uint64_t)device);
    vt_mirror_let_go(mirror);
    return (void *)host;
}

void *vtfix_mirror_root(const vtfix_mirror *mirror)
{
    if (!mirror || !mirror->held.roots.count || !mirror->held.roots.items->run.count)
        return NULL;
    void *root = (void *)mirror->held.roots.items->objects;
    return mirror->held.kind->send ? vtfix_mirror_device_address(mirror, root) : root;
}
