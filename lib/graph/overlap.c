/* Merges a survey's blocks that overlap. What lies inside another block is nested in the index only
 * if it brings slots of its own: a member that its holder describes may be gone by the next call.
 */
#include "lib/graph/survey.h"
#include "lib/graph/trace.h"

struct merging {
    struct vt_visitor visitor;
    struct vt_graph *graph;
    struct vt_index *index;
    VT_VECTOR(uint64_t)
    named; /* the words that callbacks and conditions give the visitor's item slots in */
};

static vtfix_status refuse_host_field(struct vt_graph *graph, const struct vt_block *block,
                                      const struct vt_block *inner)
{
    const struct vt_types *types = graph->resolver.types;
    const struct vt_item item = vt_item_at(types, block, inner->host);
    const size_t offset = inner->host - item.host;
    const struct vt_slot *slot = vt_slot_in(item.type, offset, 1);
    if (!slot || slot->kind != VTFIX_SLOT_HOST_FIELD || inner->bytes >= item.bytes ||
        offset + inner->bytes > slot->offset + slot->size ||
        vt_has_flags(types, inner, VT_TYPE_HOST_FIELDS))
        return VTFIX_OK;
    return vt_fail_at(graph, &item, offset,
                      VT_FAIL(VTFIX_ERROR_POINTER,
                              "a pointer leads into this host-only field, which is zero on the "
                              "device"));
}

static vtfix_status note_named(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    for (size_t at = 0; (visitor->yielded || slot->condition) && at < slot->size; at += VT_WORD)
        VT_TRY(
            VT_PUSH(&((struct merging *)visitor)->named, visitor->item.host + slot->offset + at));
    return VTFIX_OK;
}

static bool has_named(const struct merging *merging, uint64_t host, size_t bytes)
{
    return VT_COUNT_UP_TO(&merging->named, host + bytes - 1) >
           VT_COUNT_UP_TO(&merging->named, host - 1);
}

/* Whether the object of `block` that holds `member` has all of that one's slots. */
static vtfix_status describes(struct merging *merging, const struct vt_block *block,
                              const struct vt_item *member, bool *does)
{
    const struct vt_item item = vt_item_at(merging->index->types, block, member->host);
    const struct vt_item *visited = &merging->visitor.item;
    if (item.host != visited->host || item.type != visited->type) {
        merging->named.count = 0;
        VT_TRY(vt_visit(&merging->visitor, &item, (const void *)item.host));
        VT_SORT(&merging->named);
    }
    *does = member->host + member->bytes <= item.host + item.bytes;
    for (size_t i = 0; *does && i < member->type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(member->type)[i];
        const uint64_t host = member->host + slot->offset;
        const struct vt_slot *own = vt_slot_in(item.type, host - item.host, 1);
        if (!vt_has_slot(member->type, slot, (const char *)member->host)) {
            *does = slot->kind == VTFIX_SLOT_PLAIN || (item.type->flags & VT_TYPE_CALLBACKS) ||
                    vt_may_have(item.type, host - item.host, slot);
        } else if (slot->describe) {
            for (own = vt_slots(item.type); own != vt_slots_end(item.type) &&
                                            (own->describe != slot->describe ||
                                             item.host + own->base != member->host + slot->base);)
                own++;
            *does =
                own != vt_slots_end(item.type) || has_named(merging, member->host, member->bytes);
        } else if (slot->kind != VTFIX_SLOT_PLAIN) {
            *does = (own && own->kind == slot->kind) || has_named(merging, host, 1);
        }
    }
    return VTFIX_OK;
}

static vtfix_status nest_inside(struct merging *merging, const struct vt_block *block,
                                const struct vt_block *inner)
{
    const struct vt_types *types = merging->index->types;
    bool is_described = block->type && inner->type && vt_contains(block, inner);
    for (int side = 0; is_described && side < 2; side++) {
        const struct vt_item member =
            vt_item_at(types, inner, side ? vt_end(inner) - 1 : inner->host);
        VT_TRY(describes(merging, block, &member, &is_described));
    }
    return is_described ? VTFIX_OK : vt_nest(merging->index, *inner, NULL);
}

/* `other` starts inside `block`. */
static vtfix_status absorb(struct merging *merging, struct vt_block *block,
                           const struct vt_block *other)
{
    const struct vt_types *types = merging->index->types;
    const bool inside = vt_end(other) <= vt_end(block);
    const bool in_step = vt_in_step(types, block, other);
    if (!inside || other->type || !block->type)
        block->alignment = (uint32_t)VT_MAX(vt_alignment(types, block), vt_alignment(types, other));
    block->is_mixed |= !in_step;
    if (!in_step && block->type)
        VT_TRY(refuse_host_field(merging->graph, block, other));
    if (!in_step)
        VT_TRY(nest_inside(merging, block, other));
    if (inside)
        return VTFIX_OK;
    if (!in_step) {
        VT_TRY(vt_nest(merging->index, *block, NULL));
        block->type = VT_PLAIN_DATA;
    }
    block->single = block->is_vector = false;
    block->bytes = vt_end(other) - block->host;
    return VTFIX_OK;
}

vtfix_status vt_merge_overlaps(struct vt_graph *graph, struct vt_survey *survey, size_t last)
{
    struct merging merging = {.visitor =
                                  vt_visitor_in(&survey->index, &graph->resolver, note_named),
                              .graph = graph,
                              .index = &survey->index};
    struct vt_block *blocks = survey->blocks.items;
    vtfix_status status = VTFIX_OK;
    for (size_t i = last + 1; i < survey->blocks.count && !status; i++) {
        if (blocks[i].host < vt_end(&blocks[last]))
            status = absorb(&merging, &blocks[last], &blocks[i]);
        else
            blocks[++last] = blocks[i];
    }
    VT_RELEASE(&merging.named);
    survey->blocks.count = last + 1;
    return status ? status : VT_RESERVE(&survey->blocks, last + 1);
}
