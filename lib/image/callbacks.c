/* Asks callbacks about the device's objects. They are written for host objects, and may follow
 * pointers, while the originals may be gone. So they get the view: a host copy of all the data,
 * whose slots lead into itself.
 *
 * What version 1 left to callbacks, and is data now, is compared with its extra slots in the same
 * way.
 *
 * Parents are found by a walk of the view, if and when a callback first asks for one. */
#include <inttypes.h>

#include "lib/image/view.h"

struct asker {
    struct vt_visitor visitor;
    struct view *view;
    bool walks;
    uint64_t number;
    uint64_t device;
    bool lacks_parent;
};

bool vt_has_callbacks(const struct vt_image *image)
{
    for (size_t i = 0; i < image->tables.runs.count; i++) {
        const struct vt_image_run *run = &image->tables.runs.items[i];
        if ((vt_run_flags(&image->tables, run) & VT_IMAGE_CALLBACKS) &&
            image->locals.items[run->type - 1])
            return true;
    }
    return false;
}

/* ---- Extra slots ---- */

static int compare_places(const struct vt_image_extra *a, const struct vt_image_extra *b)
{
    return a->origin != b->origin ? (a->origin > b->origin) - (a->origin < b->origin)
                                  : vt_compare_records(&a->slot, &b->slot);
}

static int compare_extras(const void *left, const void *right)
{
    const struct vt_image_extra *a = left;
    const struct vt_image_extra *b = right;
    const int order = compare_places(a, b);
    return order ? order : (a->slot.target > b->slot.target) - (a->slot.target < b->slot.target);
}

/* Objects that overlap may name the same slot. */
static void sort_extras(struct vt_tables *tables)
{
    struct vt_image_extra *extras = tables->extras.items;
    const size_t count = tables->extras.count;
    if (!count)
        return;
    qsort(extras, count, sizeof *extras, compare_extras);
    tables->extras.count = 1;
    for (size_t i = 1; i < count; i++)
        if (compare_extras(&extras[i], &extras[tables->extras.count - 1]))
            extras[tables->extras.count++] = extras[i];
}

/* Version 1 may have followed a pointer that is borrowed now, or borrowed one that is plain. */
static bool confirm_pointer(struct view *view, uint64_t device, bool must_be_borrowed)
{
    const struct vt_tables *tables = &view->image->tables;
    bool is_found = false;
    for (size_t i = VT_COUNT_UP_TO(&tables->extras, device - 1);
         tables->header.version == 1 && i < tables->extras.count &&
         tables->extras.items[i].origin == device;
         i++) {
        const struct vt_image_slot *slot = &tables->extras.items[i].slot;
        if (slot->kind == VTFIX_SLOT_POINTER && !slot->offset &&
            (slot->borrowed || !must_be_borrowed))
            is_found = view->confirmed[i] = true;
    }
    return is_found;
}

static vtfix_status confirm(struct view *view, const struct vt_image_extra *named,
                            const struct vt_type *target)
{
    struct vt_image *image = view->image;
    struct vt_image_extra *extra = image->tables.extras.items;
    const struct vt_image_extra *const end = extra + image->tables.extras.count;
    for (size_t count = image->tables.extras.count; count; count /= 2)
        if (compare_places(&extra[count / 2], named) < 0)
            extra += (count + 1) / 2;
    struct vt_image_extra *found = NULL;
    for (; extra != end && !compare_places(extra, named); extra++) {
        const uint32_t number = extra->slot.target;
        const struct vt_type *known = number ? image->locals.items[number - 1] : NULL;
        if (!number == !target && (!found || known == target))
            found = extra;
    }
    if (!found && named->slot.borrowed && !named->slot.element_size &&
        confirm_pointer(view, named->origin, false))
        return VTFIX_OK;
    if (!found)
        return VT_FAIL(VTFIX_ERROR_IMAGE,
                       "its callback names a slot or a length that the image does not have; the "
                       "type has changed since the image was saved, or the image is malformed");
    view->confirmed[found - image->tables.extras.items] = true;
    found->slot.expected = named->slot.expected;
    return target ? vt_match_type(image, found->slot.target, target) : VTFIX_OK;
}

/* `record` is one word of a slot of the object in hand. Its origin is as near as can be. */
static vtfix_status note(const struct asker *asker, struct vt_image_slot record,
                         const struct vt_type *target)
{
    struct vt_image *image = asker->view->image;
    uint64_t lowest = record.offset - (record.kind == VTFIX_SLOT_HOST_FIELD ? record.inset : 0);
    if (vt_slot_reach(&record) > asker->visitor.item.bytes)
        return VT_FAIL(image->saves ? VTFIX_ERROR_SIZE : VTFIX_ERROR_IMAGE,
                       "a slot lies past the end of its object");
    if (vt_has_sibling(&record))
        lowest = VT_MIN(lowest, record.length);
    const uint64_t origin = (asker->device + lowest) / VT_WORD * VT_WORD;
    record.offset += asker->device - origin;
    record.length += vt_has_sibling(&record) ? asker->device - origin : 0;
    struct vt_image_extra extra = {origin, record};
    if (!image->saves)
        return confirm(asker->view, &extra, target);
    if (asker->walks)
        return VTFIX_OK;
    VT_TRY(vt_number_type(image, target, &extra.slot.target));
    return VT_PUSH(&image->tables.extras, extra);
}

/* ---- The walk ---- */

static uint64_t next_unmet(struct node *nodes, uint64_t object)
{
    for (; nodes[object].skip; object += nodes[object].skip)
        nodes[object].skip += nodes[object + nodes[object].skip].skip;
    return object;
}

/* Queues the objects of this type in these device bytes. */
static void meet(struct view *view, const struct vt_type *type, uint64_t device, uint64_t bytes,
                 uint64_t parent)
{
    const struct vt_image_job job = vt_image_job_of(view->image);
    for (uint32_t layer = 0; layer < vt_layer_count(&job); layer++) {
        uint64_t within = 0;
        const struct vt_image_run *run = vt_run_at(&job, layer, device, &within);
        if (!run || !vt_run_flags(&view->image->tables, run) ||
            (type->size && view->image->locals.items[run->type - 1] != type))
            continue;
        const uint64_t first = job.firsts[run - job.runs];
        const uint64_t last =
            (VT_MIN(device + bytes, vt_run_end(run)) - 1 - run->start) / run->stride;
        for (uint64_t object = first + (device - run->start) / run->stride;
             (object = next_unmet(view->nodes, object)) <= first + last;) {
            view->nodes[object].parent = parent;
            view->nodes[object].skip = 1;
            view->nodes[view->queued++].queued = object;
        }
    }
}

static void follow(const struct asker *asker, const struct vt_slot *slot,
                   const struct vt_type *target, uint64_t pointer, uint64_t bytes)
{
    struct view *view = asker->view;
    const struct vt_item *item = &asker->visitor.item;
    const uint64_t host = pointer - slot->inset;
    const struct vt_region *span =
        vt_find_region(view->inverse.items, view->inverse.count, host, 1);
    if (span && bytes)
        meet(view, target, span->device + (host - span->host),
             slot->length_kind == VTFIX_LENGTH_ONE ? 1 : bytes,
             item->type->list ? view->nodes[asker->number].parent : item->host + slot->base);
}

static vtfix_status on_plain_slot(const struct asker *asker, const struct vt_slot *slot)
{
    const struct vt_visitor *visitor = &asker->visitor;
    const bool must_be_zero =
        asker->view->image->saves && visitor->yielded && vt_may_be_handle(visitor->item.type, slot);
    for (size_t at = slot->offset; slot->is_opaque && at + VT_WORD <= slot->offset + slot->size;
         at += VT_WORD) {
        const uint64_t value = vt_load_integer(visitor->object + at, VT_WORD);
        const vtfix_status status = must_be_zero && value ? vt_fail_handle(value) : VTFIX_OK;
        if (status)
            return VT_FAIL(status, "%s: %s", vt_slot_name(visitor->yielded), vtfix_last_error());
        (void)confirm_pointer(asker->view, asker->device + at, true);
    }
    return VTFIX_OK;
}

/* The tail of an array that has shrunk has no parent to give it a length, and nothing reads it. */
static vtfix_status measure(struct asker *asker, const struct vt_slot *slot, uint64_t pointer,
                            uint64_t *bytes)
{
    const vtfix_status status = vt_visit_length(&asker->visitor, slot, pointer, bytes);
    *bytes = status ? 0 : *bytes;
    return asker->lacks_parent && slot->compute ? VTFIX_OK : status;
}

static vtfix_status on_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    struct asker *asker = (struct asker *)visitor;
    const bool is_named = visitor->yielded || vt_was_callback(asker->view->image, slot);
    const bool is_untyped = slot->length_kind == VTFIX_LENGTH_UNTYPED_;
    const bool is_extra = (is_named || slot->compute) && !is_untyped;
    struct vt_image_slot record = vt_record_of(slot);
    const bool is_measured = slot->compute || vt_is_product(&record) || is_untyped;
    struct vt_type *target = NULL;
    if (slot->kind == VTFIX_SLOT_PLAIN)
        return on_plain_slot(asker, slot);
    if (!(is_named || slot->compute || asker->walks))
        return VTFIX_OK;
    VT_TRY(vt_target_of(asker->view->image, slot, &target));
    if (is_named)
        vt_slot_to_view(asker->view, slot, (char *)visitor->object);
    for (const uint64_t end = slot->offset + slot->size; record.offset < end;
         record.offset += VT_WORD) {
        const uint64_t pointer =
            slot->kind == VTFIX_SLOT_POINTER ? vt_load(visitor->object + record.offset) : 0;
        uint64_t bytes = 0;
        visitor->offset = record.offset;
        record.size = VT_MIN(end - record.offset, (uint64_t)VT_WORD);
        if (pointer && (is_measured || (asker->walks && target)))
            VT_TRY(measure(asker, slot, pointer, &bytes));
        if (is_measured) {
            vt_drop_length(&record, VTFIX_LENGTH_CONSTANT);
            record.length = bytes / slot->element_size;
        }
        if (is_extra)
            VT_TRY(note(asker, record, target));
        if (asker->walks && target && pointer)
            follow(asker, slot, target, pointer, bytes);
    }
    return VTFIX_OK;
}

static const void *parent_of(struct vt_visitor *visitor);

static vtfix_status ask(struct asker *asker, struct view *view, uint64_t number, bool walks)
{
    const struct vt_image_job job = vt_image_job_of(view->image);
    const uint64_t index = vt_run_of(&job, number);
    const struct vt_image_run *run = &job.runs[index];
    *asker = (struct asker){
        vt_visitor_new(&view->graph.resolver, on_slot, parent_of), view, walks, number,
        run->start + (number - job.firsts[index]) * run->stride,   false};
    const char *object = in_view(view, asker->device);
    const struct vt_item item = {view->image->locals.items[run->type - 1], (uint64_t)object,
                                 run->size, true};
    return item.type ? vt_visit(&asker->visitor, &item, object) : VTFIX_ERROR_IMAGE;
}

/* A failure is passed over here, since asking that object in its turn will meet it again. What no
 * root reaches is tried too, but may yet get a parent if it wants one. */
static void walk(struct view *view)
{
    const struct vt_image *image = view->image;
    const struct vt_image_job job = vt_image_job_of(image);
    struct asker asker;
    view->has_walked = true;
    for (size_t i = 0; i < image->tables.roots.count; i++) {
        const struct vt_image_root *root = &image->tables.roots.items[i];
        const struct vt_type *type = image->locals.items[root->type - 1];
        if (type && root->count)
            meet(view, type, root->objects, (root->count - 1) * root->stride + 1, 0);
    }
    for (uint64_t object = 0;; object++) {
        while (view->dequeued < view->queued)
            (void)ask(&asker, view, view->nodes[view->dequeued++].queued, true);
        if (object == job.object_count ||
            (object = next_unmet(view->nodes, object)) == job.object_count)
            return;
        if (!ask(&asker, view, object, true) && !asker.lacks_parent && !view->nodes[object].skip)
            view->nodes[object].skip = !asker.visitor.item.type->list;
    }
}

static const void *parent_of(struct vt_visitor *visitor)
{
    struct asker *asker = (struct asker *)visitor;
    if (!asker->view->has_walked)
        walk(asker->view);
    asker->lacks_parent = !asker->view->nodes[asker->number].parent;
    return (const void *)asker->view->nodes[asker->number].parent;
}

/* ---- The call ---- */

static vtfix_status ask_run(struct view *view, size_t index)
{
    const struct vt_image *image = view->image;
    struct asker asker;
    view->asked[index] = true;
    for (uint64_t i = image->firsts.items[index]; i < image->firsts.items[index + 1]; i++) {
        const vtfix_status status = ask(&asker, view, i, false);
        if (status)
            return VT_FAIL(image->saves || status == VTFIX_ERROR_MEMORY ? status
                                                                        : VTFIX_ERROR_IMAGE,
                           "%s at device address %p: %s",
                           vt_image_type_name(&image->tables, image->tables.runs.items[index].type),
                           (void *)asker.device, vtfix_last_error());
    }
    return VTFIX_OK;
}

/* On loading, some types become known only when a callback names them. */
static vtfix_status ask_all(struct view *view)
{
    struct vt_image *image = view->image;
    const struct vt_tables *tables = &image->tables;
    for (size_t known = SIZE_MAX; known != image->matched;) {
        known = image->matched;
        for (size_t i = 0; i < tables->runs.count; i++) {
            const struct vt_image_run *run = &tables->runs.items[i];
            if ((vt_run_flags(tables, run) & VT_IMAGE_CALLBACKS) && !view->asked[i] &&
                image->locals.items[run->type - 1])
                VT_TRY(ask_run(view, i));
        }
        if (!image->saves && known == image->matched)
            VT_TRY(vt_match_by_name(image));
    }
    if (image->saves)
        return VTFIX_OK;
    VT_TRY(vt_check_matched(image));
    /* A stale pointer was saved as NULL, and a callback need not name that. */
    for (size_t i = 0; i < tables->extras.count; i++) {
        const struct vt_image_extra *extra = &tables->extras.items[i];
        if (!view->confirmed[i] && (extra->slot.kind != VTFIX_SLOT_POINTER ||
                                    vt_load(in_view(view, extra->origin + extra->slot.offset))))
            return VT_FAIL(VTFIX_ERROR_IMAGE,
                           "the image has a slot at offset %" PRIu64
                           " that no callback names; a type has changed since it was saved, or it "
                           "is malformed",
                           vt_offset_of(image, extra->origin + extra->slot.offset));
    }
    return VTFIX_OK;
}

vtfix_status vt_run_callbacks(struct vt_image *image)
{
    struct view view = {.image = image, .graph = vt_graph_of(image->mirror)};
    sort_extras(&image->tables);
    vtfix_status status = vt_make_view(&view);
    if (!status)
        status = ask_all(&view);
    if (image->saves)
        sort_extras(&image->tables);
    free(view.memory);
    free(view.asked);
    free(view.confirmed);
    free(view.nodes);
    VT_RELEASE(&view.inverse);
    return status;
}
