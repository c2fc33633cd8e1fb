/* The library counts no references. For each shared pointer that the device has changed it finds a
 * donor, a slot that owns the new target, and the user's callback takes a reference from that.
 *
 * The target's link names a likely donor, but the host may have freed that since. So the links are
 * followed up to a root, and then checked from there down, reading only what is known to be alive.
 * If that fails, all the originals are searched, once, and the links are mended. */
#include "lib/graph/trace.h"
#include "lib/mirror/addresses.h"
#include "lib/mirror/decode.h"
#include "lib/mirror/links.h"

/* The object that the byte at `host` lies in. It has no bytes if it is not mirrored. */
static struct vt_region object_at(const vtfix_mirror *mirror, uint64_t host)
{
    const struct vt_index *index = NULL;
    const struct vt_block *block = vt_block_at(mirror, &mirror->index, host, &index);
    if (!block || !block->type)
        return block ? (struct vt_region){block->host, block->bytes, 0}
                     : (struct vt_region){host, vt_to_device(mirror, index, host) != 0, 0};
    const struct vt_item item = vt_item_at(index->types, block, host);
    return (struct vt_region){item.host, item.bytes, 0};
}

/* With no `slot`, it asks for an owner outside the mirror. */
static uint64_t ask_user(const vtfix_mirror *mirror, struct vt_region object, uint64_t slot)
{
    const vtfix_mirror_options *options = &mirror->options;
    return options->donor ? (uint64_t)options->donor(options->context, (const void *)object.host,
                                                     object.bytes, (const void *)slot)
                          : slot;
}

/* Checks that a live original has a slot at `slot` whose target holds the byte at `wanted`. */
struct hop {
    struct vt_visitor visitor;
    const vtfix_mirror *mirror;
    uint64_t slot;
    uint64_t wanted;
    bool leads_there;
    bool is_shared;
};

static vtfix_status check_hop(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct hop *hop = (struct hop *)visitor;
    const size_t offset = hop->slot - visitor->item.host;
    uint64_t unused = 0;
    if (slot->kind == VTFIX_SLOT_DISPATCH)
        return vt_visit_code(visitor, slot, vt_load(visitor->object + slot->offset), &unused);
    if (slot->kind != VTFIX_SLOT_POINTER || offset - slot->offset >= slot->size ||
        (slot->flags & VTFIX_POINTER_BORROWED))
        return VTFIX_OK;
    const uint64_t pointer = vt_load(visitor->object + offset);
    struct vt_region target = object_at(hop->mirror, pointer);
    if (slot->length_kind != VTFIX_LENGTH_ONE)
        VT_TRY(vt_visit_length(visitor, slot, target.host = pointer, &target.bytes));
    hop->leads_there = pointer && hop->wanted - target.host < target.bytes;
    hop->is_shared = slot->flags & VTFIX_POINTER_SHARED;
    return VTFIX_OK;
}

static const void *hop_parent(struct vt_visitor *visitor)
{
    return (const void *)vt_parent_of(&((const struct hop *)visitor)->mirror->index,
                                      visitor->item.host);
}

static bool is_anchored(const vtfix_mirror *mirror, uint64_t slot)
{
    const struct vt_region object = object_at(mirror, slot);
    for (size_t i = 0; i < mirror->roots.count; i++) {
        const vtfix_run run = mirror->roots.items[i].run;
        const uint64_t root = (uint64_t)mirror->roots.items[i].objects;
        const size_t stride = !run.count                   ? 0
                              : run.flags & VTFIX_RUN_LIST ? VT_WORD
                              : run.stride                 ? run.stride
                                                           : run.type->size;
        if (run.count && (root - object.host < object.bytes || slot - root < run.count * stride))
            return true;
    }
    return ask_user(mirror, object, 0) != 0;
}

typedef VT_VECTOR(uint64_t) chain;

/* Fills `slots` with the target and the links from there up. It is left empty if they reach no
 * root. */
static vtfix_status follow_links(const vtfix_mirror *mirror, uint64_t target, chain *slots)
{
    slots->count = 0;
    VT_TRY(VT_PUSH(slots, target));
    do {
        const struct vt_block *block =
            vt_set_find(&mirror->index.blocks, slots->items[slots->count - 1]);
        /* A link that has gone round a cycle meets the one from half as far before. */
        if (!block || !vt_link_kind(block) || vt_link(block) == slots->items[slots->count / 2]) {
            slots->count = 0;
            break;
        }
        VT_TRY(VT_PUSH(slots, vt_link(block)));
    } while (!is_anchored(mirror, slots->items[slots->count - 1]));
    return VTFIX_OK;
}

/* 0 if the links do not prove a donor. */
static uint64_t linked_donor(struct vt_operation *operation, uint64_t target, const chain *slots)
{
    const vtfix_mirror *mirror = operation->mirror;
    const struct vt_index *index = &mirror->index;
    struct hop hop = {.visitor = vt_visitor_new(&operation->graph.resolver, check_hop, hop_parent),
                      .mirror = mirror};
    for (size_t i = slots->count; i-- > 1;) {
        const struct vt_block *block = vt_set_find(&index->blocks, hop.slot = slots->items[i]);
        if (!block || !block->type)
            return 0;
        const struct vt_item item = vt_item_at(index->types, block, hop.slot);
        hop.wanted = slots->items[i - 1];
        hop.leads_there = false;
        if (vt_visit(&hop.visitor, &item, (const void *)item.host) || !hop.leads_there)
            return 0;
    }
    return hop.is_shared ? ask_user(mirror, object_at(mirror, target), hop.slot) : 0;
}

struct search {
    struct vt_trace trace;
    struct vt_download *download;
};

static vtfix_status note_holder(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    struct vt_download *download = ((struct search *)trace)->download;
    vtfix_mirror *mirror = download->operation->mirror;
    const uint64_t host = trace->visitor.item.host + trace->visitor.offset;
    const uint64_t pointer = vt_load((const void *)host);
    struct vt_block *block =
        step == VT_NO_STEP ? NULL : vt_set_find(&mirror->index.blocks, pointer);
    if (!(slot->flags & VTFIX_POINTER_SHARED))
        return VTFIX_OK;
    const struct vt_region object = object_at(mirror, pointer);
    if (block && ask_user(mirror, object, host))
        vt_set_link(block, VT_LINK_SHARED, host);
    return VT_PUSH(&download->holders, ((struct vt_holder){object.host, host}));
}

static vtfix_status search_holders(struct vt_download *download)
{
    vtfix_status status = VTFIX_OK;
    download->has_holders = true;
    for (const vtfix_mirror *mirror = download->operation->mirror; mirror && !status;
         mirror = mirror->options.base) {
        struct vt_graph graph = vt_graph_of(mirror, true);
        struct search search = {{.graph = &graph, .on_pointer = note_holder}, download};
        status = vt_trace(&search.trace, SIZE_MAX);
        vt_trace_free(&search.trace);
        if (status)
            status = vt_retrace(&graph, status);
    }
    VT_SORT(&download->holders);
    return status;
}

/* Adds those that only the user's own owners keep alive. These may point to what has left the
 * mirror, which just ends the search. */
static vtfix_status search_parked(struct vt_download *download)
{
    const vtfix_mirror *mirror = download->operation->mirror;
    vtfix_status status = VTFIX_OK;
    vt_blocks parked = {0};
    struct vt_cursor cursor;
    download->has_parked_holders = true;
    VT_EACH_BLOCK (block, &cursor, &mirror->index.blocks, 0, UINT64_MAX)
        if (!status && block->state == VT_LIVE && block->single &&
            ask_user(mirror, (struct vt_region){block->host, block->bytes, 0}, 0))
            status = VT_PUSH(&parked, *block);
    struct vt_graph graph = vt_graph_of(mirror, true);
    struct search search = {{.graph = &graph, .on_pointer = note_holder}, download};
    graph.root_count = 0;
    graph.seeds = parked.items;
    graph.seed_count = parked.count;
    if (!status)
        status = vt_trace(&search.trace, SIZE_MAX);
    vt_trace_free(&search.trace);
    VT_RELEASE(&parked);
    VT_SORT(&download->holders);
    return status == VTFIX_ERROR_MEMORY ? status : VTFIX_OK;
}

/* Where no holder owns anything, the new pointer will not either. */
static uint64_t best_holder(const struct vt_download *download, struct vt_region object)
{
    struct vt_holder *holders = download->holders.items;
    const size_t end = VT_COUNT_UP_TO(&download->holders, object.host);
    if (!end || holders[end - 1].object != object.host)
        return 0;
    for (size_t i = end; i-- > 0 && holders[i].object == object.host;)
        if (ask_user(download->operation->mirror, object, holders[i].slot))
            return holders[end - 1].slot = holders[i].slot;
    return holders[end - 1].slot;
}

/* Each link is compared with every root, and a search costs some links for each leaf of blocks. */
static bool is_search_cheaper(const struct vt_download *download)
{
    enum {
        MANY = 4096,
        ROOTS_PER_LINK = 64,
        LINKS_PER_LEAF = 32
    };
    const vtfix_mirror *mirror = download->operation->mirror;
    return download->reassignments.count >= MANY ||
           download->followed_links * (1 + mirror->roots.count / ROOTS_PER_LINK) >
               MANY + LINKS_PER_LEAF * mirror->index.blocks.leaves.count;
}

static vtfix_status find_donor(struct vt_download *download, struct vt_reassignment *change,
                               chain *slots)
{
    struct vt_operation *operation = download->operation;
    const struct vt_region object = object_at(operation->mirror, change->target);
    change->donor = ask_user(operation->mirror, object, 0);
    if (!change->donor && !download->has_holders && !is_search_cheaper(download)) {
        VT_TRY(follow_links(operation->mirror, change->target, slots));
        download->followed_links += slots->count;
        change->donor = linked_donor(operation, change->target, slots);
    }
    if (!change->donor && !download->has_holders)
        VT_TRY(search_holders(download));
    if (!change->donor)
        change->donor = best_holder(download, object);
    /* What a parked owner keeps alive is not among the roots' holders. */
    if (!change->donor)
        VT_TRY(follow_links(operation->mirror, change->target, slots));
    if (change->donor || (change->donor = linked_donor(operation, change->target, slots)))
        return VTFIX_OK;
    if (!download->has_parked_holders)
        VT_TRY(search_parked(download));
    if ((change->donor = best_holder(download, object)))
        return VTFIX_OK;
    return vt_fail_at(&operation->graph, &change->item, change->slot - change->item.host,
                      VT_FAIL(VTFIX_ERROR_POINTER,
                              "on the device this shared pointer leads to %p, which no shared "
                              "pointer in the mirror owns",
                              (void *)change->target));
}

vtfix_status vt_find_donors(struct vt_download *download)
{
    chain slots = {0};
    vtfix_status status = VTFIX_OK;
    for (; download->with_donors < download->reassignments.count && !status;
         download->with_donors++)
        if (download->reassignments.items[download->with_donors].target)
            status =
                find_donor(download, &download->reassignments.items[download->with_donors], &slots);
    VT_RELEASE(&slots);
    return status;
}

vtfix_status vt_reassign(struct vt_download *download)
{
    vtfix_mirror *mirror = download->operation->mirror;
    const struct vt_reassignment *changes = download->reassignments.items;
    VT_VECTOR(vtfix_share) shares = {0};
    if (!download->reassignments.count)
        return VTFIX_OK;
    VT_TRY(VT_RESERVE(&shares, download->reassignments.count));
    VT_SORT(&download->reassignments);
    /* A slot is met twice if its batch is checked again, or something points to its member. */
    for (size_t i = 0; i < download->reassignments.count; i++)
        if (!i || changes[i].slot != changes[i - 1].slot)
            shares.items[shares.count++] = (vtfix_share){
                (void *)changes[i].slot, (void *)changes[i].target, (const void *)changes[i].donor};
    const vtfix_status status =
        mirror->options.share(mirror->options.context, shares.items, shares.count);
    for (size_t i = 0; !status && i < shares.count; i++)
        vt_store(shares.items[i].slot, (uint64_t)shares.items[i].target);
    for (size_t i = 0; !status && i < shares.count; i++) {
        struct vt_block *block =
            vt_set_find(&mirror->index.blocks, (uint64_t)shares.items[i].target);
        /* A link that proved good stays, unless its slot is one of these. */
        const uint64_t link = block ? vt_link(block) : 0;
        const size_t after = vt_count_up_to(shares.items, shares.count, sizeof *shares.items, link);
        if (block && (link != (uint64_t)shares.items[i].donor ||
                      (after && (uint64_t)shares.items[after - 1].slot == link)))
            vt_set_link(block, VT_LINK_SHARED, (uint64_t)shares.items[i].slot);
    }
    VT_RELEASE(&shares);
    return status ? VT_FAIL(status, "the mirror's share callback refused the download") : VTFIX_OK;
}
