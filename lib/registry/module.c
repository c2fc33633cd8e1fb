/* Checks a module, and turns it into the entries and the map that the kernel reads. */
#include <stdlib.h>

#include "lib/registry/private.h"

enum {
    MAX_ENTRIES = 1 << 24
};

static vtfix_status check_entry(const vtfix_module *module, size_t index)
{
    const vtfix_entry *entry = &module->entries[index];
    const char *problem = NULL;
    VT_TRY(vt_check_struct("vtfix_entry", entry->struct_size, sizeof *entry));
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

/* `bytes` is what the entries and the types take on the device. */
static vtfix_status compile_types(vtfix_registry *registry, size_t *bytes)
{
    struct vt_types *types = &registry->types;
    for (size_t i = 0; i < types->tables.count; i++) {
        struct vt_type *type = NULL;
        VT_TRY(vt_type_of(types, types->tables.items[i].type, false, &type));
    }
    *bytes = (registry->module->entry_count + 1) * sizeof(struct vt_entry);
    for (size_t id = 1; id <= types->count; id++) {
        const struct vt_type *type = vt_type_by_id(types, id);
        *bytes += vt_type_bytes(type);
        types->module_alignment = VT_MAX(types->module_alignment, type->alignment);
        types->module_flags |= type->flags;
    }
    return VTFIX_OK;
}

/* `staged` becomes the device's bytes. */
static vtfix_status fill_entries(vtfix_registry *registry, const void *const *addresses,
                                 struct vt_entry *staged)
{
    const vtfix_module *module = registry->module;
    char *device = (char *)registry->entries[VTFIX_DEVICE];
    size_t offset = (module->entry_count + 1) * sizeof(struct vt_entry);
    for (size_t id = 1; id <= registry->types.count; id++) {
        struct vt_type *type = vt_type_by_id(&registry->types, id);
        memcpy((char *)staged + offset, type, vt_type_bytes(type));
        type->device_copy = (const struct vt_type *)(device + offset);
        offset += vt_type_bytes(type);
    }
    for (size_t i = 0; i < module->entry_count; i++) {
        const vtfix_entry *source = &module->entries[i];
        struct vt_type *type = NULL;
        if (!addresses[i])
            return VT_FAIL(VTFIX_ERROR_DECLARATION, "%s of module \"%s\" has no device address",
                           source->name, module->name);
        if (source->type)
            VT_TRY(vt_type_of(&registry->types, source->type, false, &type));
        staged[i] = registry->entries[VTFIX_HOST][i] = (struct vt_entry){
            (uint64_t)addresses[i], type ? vt_table_offset(source, type) : 0, type, source->kind};
        staged[i].type = type ? type->device_copy : NULL;
    }
    return vt_copy_now(registry->device, device, staged, offset, registry->outbox.stream);
}

static struct vt_cell make_cell(const struct vt_job *job, uint32_t index, const void *host)
{
    const struct vt_entry *entry = &job->entries[index];
    struct vt_cell cell = {.entry = index, .to = {(uint64_t)host, entry->device}};
    const struct vt_type *type = entry->type;
    if (type && type->slot_count == 1 && type->size <= UINT16_MAX &&
        entry->dispatch_offset <= UINT8_MAX && type->alignment - 1 <= UINT8_MAX) {
        cell.size = (uint16_t)type->size;
        cell.slot_offset = (uint8_t)entry->dispatch_offset;
        cell.alignment_mask = (uint8_t)(type->alignment - 1);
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
    const struct vt_entry *first = &job->entries[taken->entry];
    const struct vt_entry *second = &job->entries[cell.entry];
    if (taken->to[side] == cell.key && first->kind == second->kind && first->type == second->type &&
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
    VT_TRY(vt_map_init(&registry->map, &registry->outbox, 2 * module->entry_count));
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
    const size_t count = registry->module->entry_count + 1;
    size_t bytes = 0;
    void *device = NULL;
    VT_TRY(compile_types(registry, &bytes));
    VT_TRY(VT_CALL(registry->device, allocate, VTFIX_MEMORY_DEVICE, bytes, &device));
    registry->entries[VTFIX_DEVICE] = device;
    registry->entries[VTFIX_HOST] = calloc(count, sizeof(struct vt_entry));

    const void **addresses = calloc(count, sizeof *addresses);
    struct vt_entry *staged = calloc(1, bytes);
    vtfix_status status = registry->entries[VTFIX_HOST] && addresses && staged
                              ? VT_CALL(registry->device, resolve, registry->module, addresses)
                              : VT_FAIL_MEMORY();
    if (!status)
        status = fill_entries(registry, addresses, staged);
    free(addresses);
    free(staged);
    return status ? status : fill_map(registry);
}

static vtfix_status send_type(vtfix_registry *registry, struct vt_type *type)
{
    const size_t bytes = vt_type_bytes(type);
    void *copy = NULL;
    VT_TRY(VT_CALL(registry->device, allocate, VTFIX_MEMORY_DEVICE, bytes, &copy));
    const vtfix_status status = vt_outbox_write(&registry->outbox, copy, type, bytes);
    if (status) {
        (void)vt_outbox_wait(&registry->outbox);
        VT_CALL(registry->device, release, VTFIX_MEMORY_DEVICE, copy);
        return status;
    }
    type->owns_device_copy = true;
    __atomic_store_n(&type->device_copy, copy, __ATOMIC_RELEASE);
    return VTFIX_OK;
}

vtfix_status vt_device_type(vtfix_registry *registry, struct vt_type *type,
                            const struct vt_type **copy)
{
    vtfix_status status = VTFIX_OK;
    if (!__atomic_load_n(&type->device_copy, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&registry->lock);
        if (!type->device_copy)
            status = send_type(registry, type);
        pthread_mutex_unlock(&registry->lock);
    }
    *copy = status ? NULL : type->device_copy;
    return status;
}
