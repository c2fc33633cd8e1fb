#include "lib/image/view.h"

enum {
    /* The device's address of a function may be a small number, as a tag is. */
    LEAST_ADDRESS = 1 << 20
};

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
    const vtfix_module *module = vt_registry_module(view->image->registry);
    return host ? host : (uint64_t)module->entries[cell->entry].twin;
}

void vt_slot_to_view(const struct view *view, const struct vt_slot *slot, char *object)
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
            const struct vt_image_slot *record = &tables->slots.items[type->first_slot + k];
            const struct vt_slot slot = vt_slot_from(record);
            if (!record->condition || vt_all_hold(vt_image_conditions(tables, record), object))
                vt_slot_to_view(view, &slot, object);
        }
        if ((type->flags & VT_IMAGE_CALLBACKS) && type->alignment >= VT_WORD)
            guess_slots(view, object, run->size);
    }
}

vtfix_status vt_make_view(struct view *view)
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
        VT_TRY(vt_transfer_bytes(vt_registry_pool(image->registry), VTFIX_HOST, copy,
                                 (const void *)span->host, span->bytes));
    }
    for (size_t i = 0; i < tables->runs.count; i++)
        if (vt_run_flags(tables, &tables->runs.items[i]))
            run_to_view(view, &tables->runs.items[i]);
    return VTFIX_OK;
}
