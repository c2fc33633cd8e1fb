/* Turns a module into the image and the map that the kernel reads. */
#include <stdlib.h>

#include "lib/registry.h"

enum {
    MAX_ENTRIES = 1 << 24
};

static vtfix_status check_entry(const vtfix_module *module, size_t index)
{
    const vtfix_entry *entry = &module->entries[index];
    VT_TRY(vt_check_struct("vtfix_entry", entry->struct_size, sizeof *entry));
    const char *problem = NULL;
    if (!entry->name)
        problem = "has no name";
    else if (entry->kind != VTFIX_ENTRY_TABLE && entry->kind != VTFIX_ENTRY_FUNCTION)
        problem = "is neither a table nor a function";
    else if (entry->kind == VTFIX_ENTRY_FUNCTION && entry->type)
        problem = "is a function, and only a table can stand for a type";
    if (!problem)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_DECLARATION, "entry %zu of module \"%s\" %s", index, module->name,
                   problem);
}

vtfix_status vt_check_module(const vtfix_module *module)
{
    if (!module)
        return VT_FAIL_NULL("the module");
    VT_TRY(vt_check_struct("vtfix_module", module->struct_size, sizeof *module));
    if (!module->name)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "the module has no name");
    if (module->entry_count > MAX_ENTRIES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "module \"%s\" passes the limit of %d entries",
                       module->name, MAX_ENTRIES);
    if (module->entry_count && !module->entries)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "the entries of module \"%s\" are NULL",
                       module->name);
    for (size_t i = 0; i < module->entry_count; i++)
        VT_TRY(check_entry(module, i));
    return VTFIX_OK;
}

static vtfix_status flatten_types(vtfix_registry *registry, size_t *image_bytes)
{
    struct vt_layouts *layouts = &registry->layouts;
    for (size_t i = 0; i < layouts->tables.count; i++) {
        struct vt_layout *layout = NULL;
        VT_TRY(vt_layout_of(layouts, layouts->tables.items[i]->type, false, &layout));
    }
    *image_bytes = (registry->module->entry_count + 1) * sizeof(struct vt_entry);
    for (size_t id = 1; id <= layouts->count; id++) {
        const struct vt_plan *plan = vt_layout_by_id(layouts, id)->plan;
        *image_bytes += vt_plan_bytes(plan);
        registry->largest_alignment = VT_MAX(registry->largest_alignment, plan->alignment);
        registry->plan_flags |= plan->flags;
    }
    return VTFIX_OK;
}

static vtfix_status fill_image(vtfix_registry *registry, const void *const *addresses)
{
    const vtfix_module *module = registry->module;
    char *const *image = registry->image;
    size_t offset = (module->entry_count + 1) * sizeof(struct vt_entry);
    for (size_t id = 1; id <= registry->layouts.count; id++) {
        struct vt_layout *layout = vt_layout_by_id(&registry->layouts, id);
        memcpy(image[VTFIX_HOST] + offset, layout->plan, vt_plan_bytes(layout->plan));
        layout->device_plan = (const struct vt_plan *)(image[VTFIX_DEVICE] + offset);
        offset += vt_plan_bytes(layout->plan);
    }
    for (size_t i = 0; i < module->entry_count; i++) {
        const vtfix_entry *source = &module->entries[i];
        struct vt_entry *entry = (struct vt_entry *)image[VTFIX_HOST] + i;
        *entry = (struct vt_entry){.device = (uint64_t)addresses[i], .kind = source->kind};
        if (!entry->device)
            return VT_FAIL(VTFIX_ERROR_DECLARATION, "%s of module \"%s\" has no device address",
                           source->name, module->name);
        if (!source->type)
            continue;
        struct vt_layout *layout = NULL;
        VT_TRY(vt_layout_of(&registry->layouts, source->type, false, &layout));
        entry->dispatch_offset = vt_table_offset(source, layout);
        entry->plan = (uint64_t)((const char *)layout->device_plan - image[VTFIX_DEVICE]);
    }
    return vt_copy_now(registry->device, image[VTFIX_DEVICE], image[VTFIX_HOST], offset,
                       registry->stream);
}

static struct vt_cell make_cell(const struct vt_job *job, uint32_t index, const void *host)
{
    const struct vt_entry *entry = vt_entry_at(job, index);
    struct vt_cell cell = {.entry = index, .to = {(uint64_t)host, entry->device}};
    const struct vt_plan *plan = entry->plan ? vt_entry_plan(job, entry) : NULL;
    if (plan && plan->slot_count == 1 && plan->size <= UINT16_MAX &&
        entry->dispatch_offset <= UINT8_MAX && plan->alignment - 1 <= UINT8_MAX) {
        cell.lone_size = (uint16_t)plan->size;
        cell.lone_offset = (uint8_t)entry->dispatch_offset;
        cell.lone_alignment_mask = (uint8_t)(plan->alignment - 1);
    }
    return cell;
}

static void describe_entry(char *text, size_t size, const vtfix_entry *entry)
{
    vt_append(text, size, "%s", entry->name);
    if (entry->type)
        vt_append(text, size, " (for %s)", vt_type_name(entry->type));
}

/* An address may come twice if it means the same both times: linkers fold equal functions. */
static vtfix_status insert_key(vtfix_registry *registry, const struct vt_job *job,
                               struct vt_cell cell, vtfix_side side)
{
    cell.key = cell.to[side];
    if (!cell.key)
        return VTFIX_OK;
    const struct vt_cell *taken = vt_find(job->map, cell.key);
    if (!taken)
        return vt_map_insert(&registry->map, &cell);
    const struct vt_entry *first = vt_entry_at(job, taken->entry);
    const struct vt_entry *second = vt_entry_at(job, cell.entry);
    if (taken->to[side] == cell.key && first->kind == second->kind && first->plan == second->plan &&
        first->dispatch_offset == second->dispatch_offset)
        return VTFIX_OK;

    char names[VT_MESSAGE_SIZE] = "";
    describe_entry(names, sizeof names, &registry->module->entries[taken->entry]);
    vt_append(names, sizeof names, " and ");
    describe_entry(names, sizeof names, &registry->module->entries[cell.entry]);
    return VT_FAIL(VTFIX_ERROR_DECLARATION,
                   "module \"%s\": %s have the same address, %p, so their objects cannot be told "
                   "apart; give each type its own table",
                   registry->module->name, names, (void *)cell.key);
}

static vtfix_status fill_map(vtfix_registry *registry)
{
    const vtfix_module *module = registry->module;
    VT_TRY(
        vt_map_init(&registry->map, registry->device, registry->stream, 2 * module->entry_count));
    const struct vt_job job = vt_host_job(registry, VTFIX_DEVICE);
    for (uint32_t i = 0; i < module->entry_count; i++) {
        const struct vt_cell cell = make_cell(&job, i, module->entries[i].host);
        VT_TRY(insert_key(registry, &job, cell, VTFIX_HOST));
        VT_TRY(insert_key(registry, &job, cell, VTFIX_DEVICE));
    }
    return vt_map_publish(&registry->map);
}

vtfix_status vt_load_module(vtfix_registry *registry)
{
    size_t bytes = 0;
    void *device_image = NULL;
    VT_TRY(flatten_types(registry, &bytes));
    registry->image[VTFIX_HOST] = calloc(1, bytes);
    if (!registry->image[VTFIX_HOST])
        return VT_FAIL_MEMORY();
    VT_TRY(VT_CALL(registry->device, allocate, VTFIX_MEMORY_DEVICE, bytes, &device_image));
    registry->image[VTFIX_DEVICE] = device_image;

    const void **addresses = calloc(registry->module->entry_count + 1, sizeof *addresses);
    if (!addresses)
        return VT_FAIL_MEMORY();
    vtfix_status status = VT_CALL(registry->device, resolve, registry->module, addresses);
    if (!status)
        status = fill_image(registry, addresses);
    free(addresses);
    return status ? status : fill_map(registry);
}

static vtfix_status send_plan(vtfix_registry *registry, struct vt_layout *layout)
{
    const size_t bytes = vt_plan_bytes(layout->plan);
    void *copy = NULL;
    VT_TRY(VT_CALL(registry->device, allocate, VTFIX_MEMORY_DEVICE, bytes, &copy));
    const vtfix_status status =
        vt_copy_now(registry->device, copy, layout->plan, bytes, registry->stream);
    if (status) {
        VT_CALL(registry->device, release, VTFIX_MEMORY_DEVICE, copy);
        return status;
    }
    layout->owns_device_plan = true;
    layout->device_plan = copy;
    return VTFIX_OK;
}

vtfix_status vt_device_plan(vtfix_registry *registry, struct vt_layout *layout,
                            const struct vt_plan **plan)
{
    vtfix_status status = VTFIX_OK;
    if (!layout->device_plan) {
        pthread_mutex_lock(&registry->lock);
        if (!layout->device_plan)
            status = send_plan(registry, layout);
        pthread_mutex_unlock(&registry->lock);
    }
    *plan = layout->device_plan;
    return status;
}
