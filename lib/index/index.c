#include "lib/index/index.h"

enum {
    MAX_LAYERS = 4096
};

#define LAYER (UINT64_C(1) << VT_ADDRESS_BITS)

void vt_index_free(struct vt_index *index)
{
    vt_set_free(&index->blocks);
    vt_set_free(&index->nested);
    vt_set_free(&index->parents);
    VT_RELEASE(&index->records);
    index->layers = 0;
}

/* Arrays that are in step become one, so that views of an array share a layer. */
vtfix_status vt_nest(struct vt_index *index, struct vt_block objects, vt_edits *edits)
{
    if (vt_is_data(index->types, &objects) ||
        !vt_type_by_id(index->types, objects.type)->slot_count)
        return VTFIX_OK;
    objects.has_record = false;
    for (uint64_t layer = 0; layer < MAX_LAYERS; layer++, objects.host += LAYER) {
        struct vt_cursor cursor;
        uint64_t begin = objects.host;
        uint64_t end = vt_end(&objects);
        bool clear = true;
        VT_EACH_BLOCK (other, &cursor, &index->nested, objects.host, vt_end(&objects)) {
            if (!(clear = vt_in_step(index->types, other, &objects)))
                break;
            if (other->host <= objects.host && vt_end(other) >= vt_end(&objects))
                return VTFIX_OK;
            begin = VT_MIN(begin, other->host);
            end = VT_MAX(end, vt_end(other));
        }
        if (!clear)
            continue;
        objects.single = objects.single && end - begin == objects.bytes;
        objects.host = begin;
        objects.bytes = end - begin;
        index->layers = VT_MAX(index->layers, layer + 1);
        VT_TRY(vt_set_carve(&index->nested, begin, end, NULL, edits));
        return vt_set_add(&index->nested, &objects, edits);
    }
    return VT_FAIL(VTFIX_ERROR_SIZE, "more than %d different objects overlap at %p", MAX_LAYERS,
                   (void *)(objects.host % LAYER));
}

vtfix_status vt_note_parent(struct vt_index *index, uint64_t object, uint64_t parent,
                            vt_edits *edits)
{
    struct vt_block note = {.host = object, .bytes = 1};
    vt_set_device(&note, parent);
    VT_TRY(vt_set_carve(&index->parents, object, object + 1, NULL, edits));
    return vt_set_add(&index->parents, &note, edits);
}

uint64_t vt_parent_of(const struct vt_index *index, uint64_t object)
{
    const struct vt_block *note = vt_set_find(&index->parents, object);
    return note ? vt_device(note) : 0;
}

uint64_t vt_held_parent_of(const struct vt_index *index, uint64_t object)
{
    const uint64_t parent = vt_parent_of(index, object);
    const struct vt_block *block = parent ? vt_set_find(&index->blocks, parent) : NULL;
    return block && block->type ? parent : 0;
}

static const void *noted_parent(struct vt_visitor *visitor)
{
    return (const void *)vt_parent_of(visitor->parents, visitor->item.host);
}

struct vt_visitor vt_visitor_in(const struct vt_index *index, struct vt_resolver *resolver,
                                vt_slot_task on_slot)
{
    struct vt_visitor visitor = vt_visitor_new(resolver, on_slot, noted_parent);
    visitor.parents = index;
    return visitor;
}

vtfix_status vt_forget_inside(struct vt_index *index, uint64_t begin, uint64_t end, vt_edits *edits)
{
    for (uint64_t above = 0; above < index->layers * LAYER; above += LAYER)
        VT_TRY(vt_set_carve(&index->nested, above + begin, above + end, index->types, edits));
    return index->parents.leaves.count ? vt_set_carve(&index->parents, begin, end, NULL, edits)
                                       : VTFIX_OK;
}

/* The whole objects of `block` that these bytes touch. */
static struct vt_block touched(const struct vt_types *types, const struct vt_block *block,
                               uint64_t begin, uint64_t end)
{
    if (block->single)
        return *block;
    const struct vt_block part = vt_part_of(block, begin, end);
    if (!block->type)
        return part;
    const struct vt_item last = vt_item_at(types, block, vt_end(&part) - 1);
    return vt_part_of(block, vt_item_at(types, block, part.host).host, last.host + last.bytes);
}

bool vt_next_nested(struct vt_nested *nested)
{
    const struct vt_index *index = nested->index;
    for (; nested->layer < index->layers; nested->layer++, nested->cursor.set = NULL) {
        const uint64_t begin = nested->layer * LAYER + nested->begin;
        const uint64_t end = nested->layer * LAYER + VT_MIN(nested->end, LAYER);
        const struct vt_block *block = nested->cursor.set
                                           ? vt_set_next(&nested->cursor)
                                           : vt_set_seek(&index->nested, begin, &nested->cursor);
        if (!block || block->host >= end)
            continue;
        nested->objects = touched(index->types, block, begin, end);
        nested->objects.host %= LAYER;
        return true;
    }
    return false;
}

struct vt_block vt_find_nested(const struct vt_index *index, const struct vt_item *item)
{
    for (uint64_t above = 0; above < index->layers * LAYER; above += LAYER) {
        const struct vt_block *nested = vt_set_find(&index->nested, above + item->host);
        struct vt_block objects = nested ? *nested : (struct vt_block){0};
        objects.host -= above;
        if (objects.type == item->type->id &&
            vt_item_at(index->types, &objects, item->host).host == item->host)
            return objects;
    }
    return (struct vt_block){0};
}

vtfix_status vt_copy_inside(struct vt_index *index, const struct vt_index *source, vt_edits *edits)
{
    struct vt_cursor cursor;
    VT_EACH_BLOCK (note, &cursor, &source->parents, 0, UINT64_MAX)
        VT_TRY(vt_note_parent(index, note->host, vt_device(note), edits));
    VT_EACH_NESTED (nested, source, 0, UINT64_MAX)
        VT_TRY(vt_nest(index, nested.objects, edits));
    return VTFIX_OK;
}

vtfix_status vt_each_nested_item(const struct vt_index *index, uint64_t begin, uint64_t end,
                                 vt_item_task task, void *context)
{
    VT_EACH_NESTED (nested, index, begin, end)
        VT_EACH_ITEM (item, index->types, &nested.objects, nested.objects.host,
                      vt_end(&nested.objects))
            if (item.host >= begin && item.host + item.bytes <= end)
                VT_TRY(task(context, &item));
    return VTFIX_OK;
}

/* Each object that is taken in may lie across another, so the part widens until none does. */
struct vt_block vt_whole_objects(const struct vt_index *index, const struct vt_block *block,
                                 uint64_t begin, uint64_t end)
{
    struct vt_block part = touched(index->types, block, begin, end);
    for (uint64_t bytes = 0; index->layers && bytes != part.bytes;) {
        const uint64_t edges[] = {part.host, vt_end(&part) - 1};
        bytes = part.bytes;
        for (size_t i = 0; i < 2; i++)
            VT_EACH_NESTED (nested, index, edges[i], edges[i] + 1)
                if (vt_contains(block, &nested.objects))
                    part = touched(index->types, block, VT_MIN(part.host, nested.objects.host),
                                   VT_MAX(vt_end(&part), vt_end(&nested.objects)));
    }
    return part;
}

/* Whether the object at `host` may have a slot like `want` there. The original may be gone, so its
 * callback is not asked, and may name any slot. */
static bool may_have(const struct vt_types *types, const struct vt_block *objects, uint64_t host,
                     const struct vt_slot *want)
{
    const struct vt_item item = vt_item_at(types, objects, host);
    const struct vt_slot *slot = vt_slot_in(item.type, host - item.host, 1);
    const bool is_open =
        !slot || slot->kind == VTFIX_SLOT_PLAIN || want->kind == VTFIX_SLOT_CALLBACK;
    return (is_open && (item.type->flags & VT_TYPE_CALLBACKS)) ||
           vt_may_have(item.type, host - item.host, want);
}

bool vt_fits(const struct vt_index *index, const struct vt_type *type, uint64_t host)
{
    const struct vt_block *block = NULL;
    bool fits = (host & (type->alignment - 1)) == 0;
    for (size_t i = 0; fits && i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        const uint64_t at = host + slot->offset;
        if (slot->kind == VTFIX_SLOT_PLAIN)
            continue;
        if (!block || at >= vt_end(block))
            block = vt_set_find(&index->blocks, at);
        fits = block && block->type && may_have(index->types, block, at, slot);
        if (fits)
            continue;
        VT_EACH_NESTED (nested, index, at, at + 1)
            fits |= may_have(index->types, &nested.objects, at, slot);
    }
    return fits;
}

bool vt_may_be_member(const struct vt_types *types, const struct vt_block *outer,
                      const struct vt_block *inner)
{
    if (vt_is_data(types, outer))
        return vt_is_data(types, inner);
    const struct vt_item item = vt_item_at(types, outer, inner->host);
    const size_t end = vt_end(inner) - item.host;
    if (end > item.bytes)
        return false;
    const struct vt_type *type = vt_block_type(types, inner);
    for (size_t at = inner->host - item.host; vt_is_data(types, inner) && at < end;) {
        const struct vt_slot *slot = vt_slot_in(item.type, at, end - at);
        if (slot && slot->kind != VTFIX_SLOT_PLAIN)
            return false;
        at = slot ? slot->offset + slot->size : end;
    }
    for (size_t i = 0; type && i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        if (slot->kind != VTFIX_SLOT_PLAIN &&
            !may_have(types, outer, inner->host + slot->offset, slot))
            return false;
    }
    return true;
}

bool vt_looks_like_member(const struct vt_types *types, const struct vt_block *outer,
                          const struct vt_block *inner)
{
    if (!vt_may_be_member(types, outer, inner))
        return false;
    if (vt_is_data(types, inner))
        return outer->is_mixed &&
               !vt_has_flags(types, outer, VT_TYPE_CALLBACKS | VT_TYPE_CONDITIONS);
    const struct vt_item holder = vt_item_at(types, outer, inner->host);
    const struct vt_item member = vt_item_at(types, inner, inner->host);
    /* A member has the lengths of its own pointers alone. */
    for (size_t i = 0, start = member.host - holder.host; i < holder.type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(holder.type)[i];
        if (!slot->condition && slot->length_kind >= VTFIX_LENGTH_UNSIGNED &&
            slot->length_kind <= VTFIX_LENGTH_END && slot->length - start < member.bytes &&
            slot->offset - start >= member.bytes)
            return false;
    }
    for (size_t at = 0; at < VT_MIN(member.bytes, member.type->size); at += VT_WORD) {
        const struct vt_slot *a = vt_slot_in(holder.type, member.host - holder.host + at, 1);
        const struct vt_slot *b = vt_slot_in(member.type, at, 1);
        if (a && b
                ? a->kind != b->kind || a->target != b->target || a->length_kind != b->length_kind
                : a != b)
            return false;
    }
    return true;
}

vtfix_status vt_fail_misfit(const struct vt_type *type, uint64_t host)
{
    return VT_FAIL(VTFIX_ERROR_OBJECT,
                   "the mirror holds no %s at %p: those bytes were mirrored as something else; "
                   "mend the pointer, or sync the whole mirror",
                   type->name, (void *)host);
}
