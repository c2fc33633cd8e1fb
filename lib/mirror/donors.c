/* The library counts no references. For each shared pointer that the device has changed it finds a
 * donor, a slot that owns the new target, and the user's callback takes a reference from that.
 *
 * The search widens until all have one, and reads only what is known to be alive: the slots that
 * change too, the user's own owners, what the chosen objects reach, what the roots reach, and last
 * what only the user's owners keep alive. */
#include "lib/graph/trace.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/decode.h"

/* A shared slot of the host's, by the start of the object that it points to. */
struct holder {
    uint64_t object;
    uint64_t slot;
};

struct search {
    struct vt_trace trace;
    struct vt_download *download;
    VT_VECTOR(struct holder) holders;
    size_t lacking; /* reassignments with no donor */
};

/* The object that the byte at `host` lies in. It has no bytes if it is not mirrored. */
static struct vt_region object_at(const vtfix_mirror *mirror, uint64_t host)
{
    const struct vt_index *index = NULL;
    const struct vt_block *block = vt_block_at(mirror, &mirror->held.index, host, &index);
    if (!block || !block->type)
        return block ? (struct vt_region){block->host, block->bytes, 0}
                     : (struct vt_region){host, vt_to_device(mirror, index, host) != 0, 0};
    const struct vt_item item = vt_item_at(index->types, block, host);
    return (struct vt_region){item.host, item.bytes, 0};
}

/* With no `slot`, it asks for an owner outside the mirror. */
static uint64_t ask_user(const vtfix_mirror *mirror, struct vt_region object, uint64_t slot)
{
    const vtfix_mirror_options *options = &mirror->held.options;
    return options->donor ? (uint64_t)options->donor(options->context, (const void *)object.host,
                                                     object.bytes, (const void *)slot)
                          : slot;
}

uint64_t vt_outside_owner(const vtfix_mirror *mirror, uint64_t host)
{
    return ask_user(mirror, object_at(mirror, host), 0);
}

static vtfix_status add_holder(struct search *search, uint64_t slot)
{
    const uint64_t pointer = vt_load((const void *)slot);
    const vtfix_mirror *mirror = search->download->operation->mirror;
    return pointer
               ? VT_PUSH(&search->holders, ((struct holder){object_at(mirror, pointer).host, slot}))
               : VTFIX_OK;
}

static vtfix_status note_holder(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    (void)step;
    return slot->flags & VTFIX_POINTER_SHARED
               ? add_holder((struct search *)trace,
                            trace->visitor.item.host + trace->visitor.offset)
               : VTFIX_OK;
}

static vtfix_status trace_holders(struct search *search, struct vt_graph graph)
{
    search->trace = (struct vt_trace){.graph = &graph, .on_pointer = note_holder};
    const vtfix_status status = vt_trace_all(&search->trace);
    search->trace.graph = NULL;
    return status;
}

/* The user hears of each holder once, since some may own less than others. The one that is taken
 * ends up last, and the object's others get no slot. */
static uint64_t best_holder(struct search *search, struct vt_region object, bool takes_any)
{
    struct holder *holders = search->holders.items;
    const size_t end = VT_COUNT_UP_TO(&search->holders, object.host);
    uint64_t best = 0;
    if (!end || holders[end - 1].object != object.host)
        return 0;
    const uint64_t last = holders[end - 1].slot;
    for (size_t i = end; i-- > 0 && holders[i].object == object.host && holders[i].slot;) {
        if (ask_user(search->download->operation->mirror, object, holders[i].slot))
            best = holders[i].slot;
        holders[i].slot = 0;
    }
    holders[end - 1].slot = best ? best : last;
    return best || !takes_any ? best : last;
}

/* Where no holder owns anything, `takes_any` lets the new pointer not own anything either. */
static void match_donors(struct search *search, bool takes_any)
{
    const vtfix_mirror *mirror = search->download->operation->mirror;
    VT_SORT(&search->holders);
    search->lacking = 0;
    for (size_t i = 0; i < search->download->reassignments.count; i++) {
        struct vt_reassignment *change = &search->download->reassignments.items[i];
        if (!change->target || change->donor)
            continue;
        const struct vt_region object = object_at(mirror, change->target);
        if (!(change->donor = best_holder(search, object, takes_any)))
            change->donor = ask_user(mirror, object, 0);
        search->lacking += !change->donor;
    }
    search->holders.count = 0;
}

static vtfix_status trace_outside_owned(struct search *search)
{
    const vtfix_mirror *mirror = search->download->operation->mirror;
    VT_LOCAL_VECTOR vt_blocks owned = {0};
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &mirror->held.index.blocks, 0, UINT64_MAX)
        if (block->single && ask_user(mirror, (struct vt_region){block->host, block->bytes, 0}, 0))
            VT_TRY(VT_PUSH(&owned, *block));
    return trace_holders(search, vt_graph_from(mirror, &owned));
}

static vtfix_status find_donors(struct search *search, const vt_blocks *chosen)
{
    struct vt_operation *operation = search->download->operation;
    const struct vt_reassignment *changes = search->download->reassignments.items;
    for (size_t i = 0; i < search->download->reassignments.count; i++)
        VT_TRY(add_holder(search, changes[i].slot));
    match_donors(search, false);
    if (search->lacking && chosen && !operation->mirror->held.kind->holds_all) {
        VT_TRY(trace_holders(search, vt_graph_from(operation->mirror, chosen)));
        match_donors(search, false);
    }
    if (!search->lacking)
        return VTFIX_OK;
    VT_TRY(trace_holders(search, operation->graph));
    for (const vtfix_mirror *base = operation->mirror->held.options.base; base;
         base = base->held.options.base)
        VT_TRY(trace_holders(search, vt_graph_of(base)));
    match_donors(search, true);
    VT_TRY(search->lacking ? trace_outside_owned(search) : VTFIX_OK);
    match_donors(search, true);
    while (search->lacking && (changes->donor || !changes->target))
        changes++;
    return !search->lacking
               ? VTFIX_OK
               : vt_fail_at(
                     &operation->graph, &changes->item, changes->slot - changes->item.host,
                     VT_FAIL(VTFIX_ERROR_POINTER,
                             "on the device this shared pointer leads to %p, which no shared "
                             "pointer in the mirror owns",
                             (void *)changes->target));
}

vtfix_status vt_reassign(struct vt_download *download, const vt_blocks *chosen)
{
    const vtfix_mirror_options *options = &download->operation->mirror->held.options;
    const struct vt_reassignment *changes = download->reassignments.items;
    struct search search = {.download = download};
    VT_LOCAL_VECTOR VT_VECTOR(vtfix_share) shares = {0};
    if (!download->reassignments.count)
        return VTFIX_OK;
    VT_SORT(&download->reassignments);
    vtfix_status status = find_donors(&search, chosen);
    VT_RELEASE(&search.holders);
    VT_TRY(status);
    VT_TRY(VT_RESERVE(&shares, download->reassignments.count));
    /* A slot is met twice if its batch is checked again, or something points to its member. */
    for (size_t i = 0; i < download->reassignments.count; i++)
        if (!i || changes[i].slot != changes[i - 1].slot)
            shares.items[shares.count++] = (vtfix_share){
                (void *)changes[i].slot, (void *)changes[i].target, (const void *)changes[i].donor};
    status = options->share(options->context, shares.items, shares.count);
    for (size_t i = 0; !status && i < shares.count; i++)
        vt_store(shares.items[i].slot, (uint64_t)shares.items[i].target);
    return status ? VT_FAIL(status, "the mirror's share callback refused the download") : VTFIX_OK;
}
