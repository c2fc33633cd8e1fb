/* Asks callbacks about the device's objects. They are written for host objects, and may follow
 * pointers, while the originals may be gone. So they get the view: a host copy of all the data,
 * whose slots lead into itself.
 *
 * Parents are found by a walk of the view, if and when a callback first asks for one. */
#include <inttypes.h>

#include "lib/device/transfer.h"
#include "lib/image/image.h"

enum {
    /* The device's address of a function may be a small number, as a tag is. */
    LEAST_ADDRESS = 1 << 20
};

/* The walk's note on an object. */
struct node {
    uint64_t parent;
    uint64_t skip;   /* 0 until it is met; then all so many from here on have been */
    uint64_t queued; /* the object in this place of the queue */
};

struct view {
    struct vt_image *image;
    struct vt_graph graph;
    char *memory;
    char *data;
    vt_regions inverse; /* of the spans, from the view's addresses */
    bool *asked;        /* for each run */
    bool *confirmed;    /* for each extra slot */
    struct node *nodes;
    size_t queued;
    size_t dequeued;
    bool has_walked;
};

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

/* ---- Making the view. A word that has been translated is left as it is. ---- */

static char *in_view(const struct view *view, uint64_t device)
{
    return view->data + vt_offset_of(view->image, device);
}

static uint64_t pointer_to_view(const struct view *view, uint64_t pointer)
{
    const uint64_t word = vt_word_for(view->image, pointer);
    const uint64_t space = (word >> VT_SPACE_SHIFT) % VT_SPACES;
    const uint64_t start =
        space == VT_DATA_SPACE ? (uint64_t)view->data : view->image->spaces.items[space].host;
    return word && start ? start + word % VT_MAX_BYTES : pointer;
}

/* A process that has built no object of a class knows no host address for its table. */
static uint64_t code_to_view(const struct view *view, uint64_t code)
{
    const struct vt_cell *cell = code ? vt_find(view->graph.resolver.job.map, code) : NULL;
    if (!cell)
        return code;
    const uint64_t host = vt_acquire(&cell->to[VTFIX_HOST]);
    const vtfix_module *module = vt_registry_module(vt_holdings(view->image->mirror)->registry);
    return host ? host : (uint64_t)module->entries[cell->entry].twin;
}

__attribute__((nonnull)) static void slot_to_view(const struct view *view,
                                                  const struct vt_slot *slot, char *object)
{
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        vt_hide_host_field(slot, object);
    for (uint64_t at = slot->offset;
         slot->kind <= VTFIX_SLOT_POINTER && at < slot->offset + slot->size; at += VT_WORD) {
        const uint64_t value = vt_load(object + at);
        vt_store_slot(slot, object, object, at,
                      slot->kind == VTFIX_SLOT_POINTER ? pointer_to_view(view, value)
                                                       : code_to_view(view, value));
    }
}

/* A callback may use a pointer before it names it. So any word of its object that is the address
 * of a table, or lies in the data, is taken for one. That changes the view alone. */
static void guess_slots(const struct view *view, char *object, uint64_t bytes)
{
    const vt_regions *spans = &view->image->spans;
    for (uint64_t at = 0; at + VT_WORD <= bytes; at += VT_WORD) {
        const uint64_t value = vt_load(object + at);
        if (value >= LEAST_ADDRESS)
            vt_store(object + at, vt_find_region(spans->items, spans->count, value, 0)
                                      ? (uint64_t)in_view(view, value)
                                      : code_to_view(view, value));
    }
}

static void run_to_view(const struct view *view, const struct vt_image_run *run)
{
    const struct vt_tables *tables = &view->image->tables;
    const struct vt_image_type *type = &tables->types.items[run->type - 1];
    char *first = in_view(view, run->start);
    for (uint64_t i = 0; i < run->count; i++) {
        char *object = first + i * run->stride;
        for (uint32_t k = 0; k < type->slot_count; k++) {
            const struct vt_slot slot = vt_slot_from(&tables->slots.items[type->first_slot + k]);
            slot_to_view(view, &slot, object);
        }
        if ((type->flags & VT_IMAGE_CALLBACKS) && type->alignment >= VT_WORD)
            guess_slots(view, object, run->size);
    }
}

static vtfix_status make_view(struct view *view)
{
    const struct vt_image *image = view->image;
    const struct vt_tables *tables = &image->tables;
    view->memory = calloc(tables->header.data_bytes + tables->header.alignment, 1);
    view->asked = calloc(tables->runs.count, sizeof *view->asked);
    view->confirmed = calloc(tables->extras.count + 1, sizeof *view->confirmed);
    view->nodes = calloc(vt_image_job_of(image).object_count + 1, sizeof *view->nodes);
    if (!view->memory || !view->asked || !view->confirmed || !view->nodes)
        return VT_FAIL_MEMORY();
    view->data = (char *)vt_round_up((size_t)view->memory, tables->header.alignment);
    for (size_t i = 0; i < image->spans.count; i++) {
        const struct vt_region *span = &image->spans.items[i];
        char *copy = in_view(view, span->host);
        VT_TRY(
            VT_PUSH(&view->inverse, ((struct vt_region){(uint64_t)copy, span->bytes, span->host})));
        VT_TRY(vt_transfer_bytes(vt_registry_pool(vt_holdings(image->mirror)->registry), VTFIX_HOST,
                                 copy, (const void *)span->host, span->bytes));
    }
    for (size_t i = 0; i < tables->runs.count; i++)
        if (vt_run_flags(tables, &tables->runs.items[i]))
            run_to_view(view, &tables->runs.items[i]);
    return VTFIX_OK;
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

static vtfix_status on_slot(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    const struct asker *asker = (const struct asker *)visitor;
    const bool is_extra = visitor->yielded || slot->compute;
    struct vt_image_slot record = vt_record_of(slot);
    struct vt_type *target = NULL;
    if (slot->kind == VTFIX_SLOT_PLAIN || !(is_extra || asker->walks))
        return VTFIX_OK;
    VT_TRY(vt_target_of(asker->view->image, slot, &target));
    if (visitor->yielded)
        slot_to_view(asker->view, slot, (char *)visitor->object);
    for (const uint64_t end = slot->offset + slot->size; record.offset < end;
         record.offset += VT_WORD) {
        const uint64_t pointer =
            slot->kind == VTFIX_SLOT_POINTER ? vt_load(visitor->object + record.offset) : 0;
        uint64_t bytes = 0;
        visitor->offset = record.offset;
        record.size = VT_MIN(end - record.offset, (uint64_t)VT_WORD);
        if (pointer && (slot->compute || (asker->walks && target)))
            VT_TRY(vt_visit_length(visitor, slot, pointer, &bytes));
        if (slot->compute) {
            record.length_kind = VTFIX_LENGTH_CONSTANT;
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
    vtfix_status status = make_view(&view);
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
