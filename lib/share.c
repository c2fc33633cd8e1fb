#include "lib/share.h"

#include <stdlib.h>

/* 0 if `host` is not mirrored. */
static uint64_t object_start(const vtfix_mirror *mirror, uint64_t host)
{
    const struct vt_placed *block = vt_find_block(&mirror->placement, host, 1);
    if (!block)
        return vt_find_binding(&mirror->graph, host, false) ? host : 0;
    return block->extent.layout ? vt_item_at(mirror->placement.layouts, &block->extent, host).host
                                : block->extent.host;
}

vtfix_status vt_note_reassignment(struct vt_reassignments *reassignments,
                                  const vtfix_mirror *mirror, const struct vt_visitor *visitor,
                                  uint64_t target)
{
    if (!mirror->options.share)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "this shared pointer differs on the device, and the mirror has no share "
                       "callback to move its reference count");
    const struct vt_reassignment reassignment = {
        .share = {(void *)(visitor->item.host + visitor->offset), (void *)target, NULL},
        .place = {visitor->item, visitor->offset},
        .target_object = object_start(mirror, target)};
    pthread_mutex_lock(&reassignments->lock);
    const vtfix_status status = VT_PUSH(&reassignments->list, reassignment);
    pthread_mutex_unlock(&reassignments->lock);
    return status;
}

static int compare_targets(const void *left, const void *right)
{
    const struct vt_reassignment *a = left;
    const struct vt_reassignment *b = right;
    return (a->target_object > b->target_object) - (a->target_object < b->target_object);
}

static int compare_reassignments(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)((const struct vt_reassignment *)left)->share.slot;
    const uintptr_t b = (uintptr_t)((const struct vt_reassignment *)right)->share.slot;
    const int by_target = compare_targets(left, right);
    return by_target ? by_target : (a > b) - (a < b);
}

struct search {
    struct vt_visitor visitor;
    const vtfix_mirror *mirror;
    struct vt_reassignment *first;
    size_t count;
};

static void offer(const struct search *search, const char *donor)
{
    const struct vt_reassignment key = {.target_object =
                                            object_start(search->mirror, vt_load(donor))};
    struct vt_reassignment *found =
        bsearch(&key, search->first, search->count, sizeof key, compare_targets);
    if (!key.target_object || !found || found->share.donor)
        return;
    while (found != search->first && !compare_targets(found - 1, &key))
        found--;
    for (; found != search->first + search->count && !compare_targets(found, &key); found++)
        found->share.donor = donor;
}

static vtfix_status search_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    const struct vt_slot *slot = &field->slot;
    for (size_t at = 0; (slot->flags & VTFIX_POINTER_SHARED) && at < slot->size; at += VT_WORD)
        offer((const struct search *)visitor, visitor->object + slot->offset + at);
    return VTFIX_OK;
}

static vtfix_status search_item(void *context, const struct vt_item *item)
{
    return vt_visit(context, item, (const void *)item->host);
}

static vtfix_status find_donors(struct vt_reassignment *first, size_t count,
                                struct vt_selection *selection)
{
    const struct vt_graph *graph = &selection->mirror->graph;
    struct search search = {
        vt_visitor_new(graph->registry, VTFIX_HOST, graph->byte_limit, search_field),
        selection->mirror, first, count};
    const struct vt_placement *living = NULL;
    VT_TRY(vt_living_objects(selection, &living));
    for (size_t i = 0; i < living->blocks.count; i++) {
        const struct vt_span span = vt_whole_block(&living->blocks.items[i]);
        VT_TRY(vt_each_item(living, &span, search_item, &search));
    }
    for (size_t i = 0; i < count; i++)
        if (first[i].share.target && !first[i].share.donor)
            return vt_fail_at(graph, &first[i].place,
                              VT_FAIL(VTFIX_ERROR_POINTER,
                                      "on the device this shared pointer leads to %p, which no "
                                      "shared pointer in the mirror owns",
                                      first[i].share.target));
    return VTFIX_OK;
}

vtfix_status vt_reassign(struct vt_reassignments *reassignments, struct vt_selection *selection)
{
    struct vt_reassignment *first = reassignments->list.items;
    const size_t count = reassignments->list.count;
    const vtfix_mirror_options *options = &selection->mirror->options;
    VT_VECTOR(vtfix_share) shares = {0};
    if (!count)
        return VTFIX_OK;
    qsort(first, count, sizeof *first, compare_reassignments);
    VT_TRY(find_donors(first, count, selection));
    VT_TRY(VT_RESERVE(&shares, count));
    /* A member is met twice if something points to it as well as to its object. */
    for (size_t i = 0; i < count; i++)
        if (!i || first[i].share.slot != first[i - 1].share.slot)
            shares.items[shares.count++] = first[i].share;

    const vtfix_status status = options->share(options->context, shares.items, shares.count);
    for (size_t i = 0; !status && i < shares.count; i++)
        vt_store(shares.items[i].slot, (uint64_t)shares.items[i].target);
    VT_RELEASE(&shares);
    return status ? VT_FAIL(status, "the mirror's share callback refused the download") : VTFIX_OK;
}
