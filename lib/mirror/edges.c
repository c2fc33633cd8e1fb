/* Finds the blocks of the index that an object points to, by the walk's own rules. */
#include "lib/mirror/addresses.h"
#include "lib/mirror/route.h"

static struct vt_block *find_block(const struct vt_operation *operation, uint64_t host)
{
    struct vt_block *block = vt_ranked_block(operation, host);
    return block ? block : vt_set_find(&operation->index->blocks, host);
}

static vtfix_status locate(const struct vt_operation *operation, struct vt_edge *edge)
{
    const struct vt_type *type = edge->target.type;
    const bool is_abstract = type && !type->size;
    const uint64_t first_read = edge->target.host + (is_abstract ? type->first_dispatch : 0);
    edge->block = find_block(operation, first_read);
    edge->key = VT_NO_KEY;
    if (!is_abstract || !edge->block)
        return VTFIX_OK;
    VT_TRY(vt_identify_host(&operation->graph, first_read, &edge->target));
    const uint64_t key = (first_read - edge->target.host) / VT_WORD;
    edge->key = (uint32_t)key;
    return key < VT_NO_KEY ? VTFIX_OK : VT_GIVE_UP;
}

static vtfix_status follow(struct vt_visitor *visitor, const struct vt_slot *slot, uint64_t pointer)
{
    struct vt_edge_finder *finder = (struct vt_edge_finder *)visitor;
    struct vt_operation *operation = finder->operation;
    struct vt_edge edge = {.is_followed = !(slot->flags & VTFIX_POINTER_BORROWED),
                           .is_string = slot->length_kind == VTFIX_LENGTH_STRING};
    if (edge.is_followed) {
        VT_TRY(
            vt_reach(&operation->graph, &finder->readable, visitor, slot, pointer, &edge.target));
    } else {
        edge.target.host = pointer;
        VT_TRY(vt_visit_length(visitor, slot, pointer, &edge.target.bytes));
    }
    if (!edge.target.host)
        return VTFIX_OK;
    /* What an empty vector's pointer leads to is never used, but must not be released under it. */
    if (!edge.target.bytes) {
        finder->is_loose |= !(slot->flags & VTFIX_POINTER_UNIQUE) ||
                            vt_edge_to_device(operation, pointer, &(uint64_t){0});
        return VTFIX_OK;
    }
    VT_TRY(locate(operation, &edge));
    if (edge.block && (slot->flags & VTFIX_POINTER_UNIQUE) &&
        vt_has_all_of(slot, edge.block, pointer, edge.target.bytes))
        edge.owner = visitor->item.host + visitor->offset;
    return finder->on_edge(finder, &edge);
}

static vtfix_status scan_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    return vt_scan_slot(visitor, slot, follow);
}

void vt_edge_finder_init(struct vt_edge_finder *finder, struct vt_operation *operation,
                         vtfix_status (*on_edge)(struct vt_edge_finder *, const struct vt_edge *))
{
    *finder = (struct vt_edge_finder){
        .visitor = vt_visitor_new(&operation->graph.resolver, scan_slot, NULL),
        .operation = operation,
        .on_edge = on_edge};
}

VT_FLATTEN vtfix_status vt_each_edge(struct vt_edge_finder *finder, const struct vt_block *objects)
{
    finder->is_loose = false;
    VT_EACH_ITEM (item, finder->operation->index->types, objects, objects->host, vt_end(objects))
        VT_TRY(vt_visit_as(&finder->visitor, &item, (const void *)item.host, scan_slot));
    return VTFIX_OK;
}

static vtfix_status follow_root(void *context, const struct vt_target *target)
{
    struct vt_edge_finder *finder = context;
    struct vt_edge edge = {.target = *target, .is_followed = true};
    VT_TRY(locate(finder->operation, &edge));
    return finder->on_edge(finder, &edge);
}

vtfix_status vt_each_root_edge(struct vt_edge_finder *finder)
{
    struct vt_graph *graph = &finder->operation->graph;
    for (size_t i = 0; i < graph->root_count; i++)
        VT_TRY(vt_each_root_target(graph, i, follow_root, finder));
    return VTFIX_OK;
}

bool vt_is_exact(const struct vt_edge *edge)
{
    const struct vt_target *target = &edge->target;
    const struct vt_block *block = edge->block;
    return block && edge->is_followed && block->host == target->host &&
           block->bytes == target->bytes && block->single == target->single &&
           block->is_vector == target->is_vector &&
           block->type == (target->type ? target->type->id : VT_PLAIN_DATA);
}

bool vt_can_claim(const struct vt_edge *edge)
{
    return vt_is_exact(edge) && vt_is_owner(edge->block, edge->owner);
}
