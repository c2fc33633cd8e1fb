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

size_t vt_index_bytes(const struct vt_index *index)
{
    return vt_set_bytes(&index->blocks) + vt_set_bytes(&index->nested) +
           vt_set_bytes(&index->parents) + VT_BYTES(&index->records);
}

void vt_index_tidy(struct vt_index *index)
{
    vt_set_tidy(&index->blocks);
    vt_set_tidy(&index->nested);
    vt_set_tidy(&index->parents);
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

vtfix_status vt_each_nested(const struct vt_index *index, uint64_t begin, uint64_t end,
                            vt_block_task task, void *context)
{
    struct vt_cursor cursor;
    end = VT_MIN(end, LAYER);
    for (uint64_t above = 0; above < index->layers * LAYER; above += LAYER) {
        VT_EACH_BLOCK (nested, &cursor, &index->nested, above + begin, above + end) {
            struct vt_block objects = touched(index->types, nested, above + begin, above + end);
            objects.host -= above;
            VT_TRY(task(context, &objects));
        }
    }
    return VTFIX_OK;
}

static vtfix_status stop_at_any(void *context, const struct vt_block *objects)
{
    (void)context, (void)objects;
    return VTFIX_ERROR_OBJECT;
}

bool vt_has_nested(const struct vt_index *index, uint64_t begin, uint64_t end)
{
    return vt_each_nested(index, begin, end, stop_at_any, NULL) != VTFIX_OK;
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

struct copying {
    struct vt_index *index;
    vt_edits *edits;
};

static vtfix_status copy_nested(void *context, const struct vt_block *objects)
{
    const struct copying *copying = context;
    return vt_nest(copying->index, *objects, copying->edits);
}

vtfix_status vt_copy_inside(struct vt_index *index, const struct vt_index *source, uint64_t begin,
                            uint64_t end, vt_edits *edits)
{
    struct vt_cursor cursor;
    VT_EACH_BLOCK (note, &cursor, &source->parents, begin, end)
        VT_TRY(vt_note_parent(index, note->host, vt_device(note), edits));
    return vt_each_nested(source, begin, end, copy_nested, &(struct copying){index, edits});
}

struct iteration {
    const struct vt_types *types;
    uint64_t begin;
    uint64_t end;
    vt_item_task task;
    void *context;
};

static vtfix_status iterate(void *context, const struct vt_block *objects)
{
    const struct iteration *iteration = context;
    const size_t size = vt_item_at(iteration->types, objects, objects->host).bytes;
    const uint64_t begin = objects->host + (objects->host < iteration->begin ? size : 0);
    const uint64_t end = vt_end(objects) - (vt_end(objects) > iteration->end ? size : 0);
    return begin < end ? vt_each_own_item(iteration->types, objects, begin, end, iteration->task,
                                          iteration->context)
                       : VTFIX_OK;
}

vtfix_status vt_each_nested_item(const struct vt_index *index, uint64_t begin, uint64_t end,
                                 vt_item_task task, void *context)
{
    return vt_each_nested(index, begin, end, iterate,
                          &(struct iteration){index->types, begin, end, task, context});
}

/* Widens a part of a block by objects that do not stick out of that. */
struct widening {
    const struct vt_block *block;
    uint64_t begin;
    uint64_t end;
};

static vtfix_status include(void *context, const struct vt_block *objects)
{
    struct widening *part = context;
    if (vt_contains(part->block, objects)) {
        part->begin = VT_MIN(part->begin, objects->host);
        part->end = VT_MAX(part->end, vt_end(objects));
    }
    return VTFIX_OK;
}

struct vt_block vt_whole_objects(const struct vt_index *index, const struct vt_block *block,
                                 uint64_t begin, uint64_t end)
{
    const struct vt_block own = touched(index->types, block, begin, end);
    struct widening part = {block, own.host, vt_end(&own)};
    for (uint64_t bytes = 0; index->layers && bytes != part.end - part.begin;) {
        bytes = part.end - part.begin;
        for (int side = 0; side < 2; side++) {
            const uint64_t at = side ? part.end - 1 : part.begin;
            const struct vt_block edge = touched(index->types, block, at, at + 1);
            (void)include(&part, &edge);
            (void)vt_each_nested(index, at, at + 1, include, &part);
        }
    }
    return index->layers ? vt_part_of(block, part.begin, part.end) : own;
}

struct wanted {
    const struct vt_types *types;
    const struct vt_slot *slot;
    uint64_t host;
    bool found;
};

/* The original may be gone, so its callback is not asked, and may name any slot. */
static vtfix_status look_in(void *context, const struct vt_block *objects)
{
    struct wanted *wanted = context;
    const struct vt_slot *want = wanted->slot;
    const struct vt_item item = vt_item_at(wanted->types, objects, wanted->host);
    const struct vt_slot *slot = vt_slot_in(item.type, wanted->host - item.host, 1);
    if (!slot || slot->kind == VTFIX_SLOT_PLAIN || want->kind == VTFIX_SLOT_CALLBACK)
        wanted->found |= (item.type->flags & VT_TYPE_CALLBACKS) != 0;
    wanted->found |= vt_may_have(item.type, wanted->host - item.host, want);
    return VTFIX_OK;
}

bool vt_fits(const struct vt_index *index, const struct vt_type *type, uint64_t host)
{
    const struct vt_block *block = NULL;
    bool fits = (host & (type->alignment - 1)) == 0;
    for (size_t i = 0; fits && i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        struct wanted wanted = {index->types, slot, host + slot->offset, false};
        if (slot->kind == VTFIX_SLOT_PLAIN)
            continue;
        if (!block || wanted.host >= vt_end(block))
            block = vt_set_find(&index->blocks, wanted.host);
        if (block && block->type)
            (void)look_in(&wanted, block);
        if (!wanted.found)
            (void)vt_each_nested(index, wanted.host, wanted.host + 1, look_in, &wanted);
        fits = wanted.found;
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
    const struct vt_type *type = inner->type ? vt_type_by_id(types, inner->type) : NULL;
    for (size_t at = inner->host - item.host; vt_is_data(types, inner) && at < end;) {
        const struct vt_slot *slot = vt_slot_in(item.type, at, end - at);
        if (slot && slot->kind != VTFIX_SLOT_PLAIN)
            return false;
        at = slot ? slot->offset + slot->size : end;
    }
    for (size_t i = 0; type && i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        struct wanted wanted = {types, slot, inner->host + slot->offset, false};
        (void)look_in(&wanted, outer);
        if (!wanted.found && slot->kind != VTFIX_SLOT_PLAIN)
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
