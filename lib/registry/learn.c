#include "lib/registry/learn.h"

#include "lib/device/transfer.h"
#include "lib/registry/private.h"

/* Asking is slow. After this many refusals the call is failing anyway. */
enum {
    MAX_REFUSALS = 64
};

static vtfix_status fail_unknown(const vtfix_registry *registry, uint64_t address)
{
    return VT_FAIL(VTFIX_ERROR_OBJECT, "%p is no table or function of module \"%s\"",
                   (void *)address, registry->module->name);
}

/* Called with the registry's lock held. */
static vtfix_status add_locked(vtfix_registry *registry, uint64_t known, vtfix_side side,
                               uint64_t address)
{
    const struct vt_cell *model = vt_find_address(registry, known);
    const struct vt_cell *taken = vt_find_address(registry, address);
    if (!model)
        return fail_unknown(registry, known);
    if (taken && taken->entry != model->entry)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "%p cannot be added to %s: it belongs to %s",
                       (void *)address, registry->module->entries[model->entry].name,
                       registry->module->entries[taken->entry].name);
    if (side == VTFIX_HOST && !model->to[VTFIX_HOST])
        VT_TRY(vt_map_set_host(&registry->map, model->entry, 0, address));
    if (taken)
        return VTFIX_OK;

    /* An address stays as it is on its own side, and crosses to the canonical one. */
    const struct vt_job job = vt_host_job(registry, side);
    struct vt_cell cell = *vt_find(job.map, job.entries[model->entry].device);
    cell.key = cell.to[side] = address;
    return vt_map_insert(&registry->map, &cell);
}

/* With `wait`, graphs that were captured earlier see the address in their next replay. */
static vtfix_status add(vtfix_registry *registry, uint64_t known, vtfix_side side, uint64_t address,
                        bool wait)
{
    struct vt_scope scope;
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    pthread_mutex_lock(&registry->lock);
    const vtfix_status status = add_locked(registry, known, side, address);
    pthread_mutex_unlock(&registry->lock);
    return vt_leave(registry, &scope, wait && !status ? vt_outbox_wait(&registry->outbox) : status);
}

static bool has_host_address(const vtfix_registry *registry, uint64_t table)
{
    const struct vt_cell *cell = vt_find_address(registry, table);
    return cell && vt_acquire(&cell->to[VTFIX_HOST]);
}

static vtfix_status learn(vtfix_registry *registry, uint64_t table, bool wait)
{
    const vtfix_module *module = registry->module;
    if (!module->identify || !table || has_host_address(registry, table))
        return VTFIX_OK;
    char reason[VT_MESSAGE_SIZE] = "";
    const size_t index = module->identify(module, (const void *)table, reason, sizeof reason);
    if (index >= module->entry_count)
        return VTFIX_OK;
    const struct vt_job job = vt_host_job(registry, VTFIX_HOST);
    return add(registry, job.entries[(uint32_t)index].device, VTFIX_HOST, table, wait);
}

vtfix_status vt_learn(vtfix_registry *registry, uint64_t table)
{
    return learn(registry, table, true);
}

struct lesson {
    vtfix_registry *registry;
    bool wait;
    uint64_t refused[MAX_REFUSALS];
    size_t refusals;
};

static vtfix_status study(struct lesson *lesson, uint64_t table)
{
    if (has_host_address(lesson->registry, table) || lesson->refusals == MAX_REFUSALS)
        return VTFIX_OK;
    for (size_t i = 0; i < lesson->refusals; i++)
        if (lesson->refused[i] == table)
            return VTFIX_OK;
    VT_TRY(learn(lesson->registry, table, lesson->wait));
    if (!has_host_address(lesson->registry, table))
        lesson->refused[lesson->refusals++] = table;
    return VTFIX_OK;
}

static vtfix_status learn_objects(vtfix_registry *registry, const struct vt_job *job,
                                  uint64_t count, bool wait)
{
    struct lesson lesson = {.registry = registry, .wait = wait};
    for (uint64_t i = 0; registry->module->identify && i < count; i++) {
        struct vt_object object = vt_object_at(job, i);
        struct vt_fault fault;
        if (!object.type && vt_check_place(&object, VT_WORD, &fault))
            VT_TRY(study(&lesson, vt_load(object.source + job->key_offset)));
        if (!vt_locate(job, &object, &fault))
            continue;
        const struct vt_slot *slots = vt_slots(object.type);
        for (size_t k = 0; k < object.type->slot_count; k++)
            if (slots[k].kind == VTFIX_SLOT_DISPATCH &&
                vt_has_slot(object.type, &slots[k], object.source))
                VT_TRY(study(&lesson, vt_load(object.source + slots[k].offset)));
    }
    return VTFIX_OK;
}

vtfix_status vt_learn_objects(vtfix_registry *registry, const struct vt_job *job, uint64_t count)
{
    return learn_objects(registry, job, count, true);
}

vtfix_status vt_learn_objects_async(vtfix_registry *registry, const struct vt_job *job,
                                    uint64_t count)
{
    return learn_objects(registry, job, count, false);
}

static vtfix_status check_side(vtfix_side side)
{
    return (unsigned)side <= VTFIX_DEVICE
               ? VTFIX_OK
               : VT_FAIL(VTFIX_ERROR_ARGUMENT, "unknown side %d", (int)side);
}

vtfix_status vtfix_add_address(vtfix_registry *registry, const void *known, vtfix_side side,
                               const void *address)
{
    struct vt_scope scope;
    VT_TRY(check_side(side));
    if (!address)
        return VT_FAIL_NULL("the address");
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope,
                    add(registry, (uint64_t)known, side, (uint64_t)address, true));
}

/* Called with the registry's lock held. */
static vtfix_status set_host_locked(vtfix_registry *registry, uint64_t stand_in, uint64_t address)
{
    const struct vt_cell *model = vt_find_address(registry, stand_in);
    if (!model)
        return fail_unknown(registry, stand_in);
    const vtfix_entry *entry = &registry->module->entries[model->entry];
    const uint64_t declared = (uint64_t)entry->host;
    const uint64_t current = (uint64_t)vtfix_lookup(registry, (const void *)stand_in, VTFIX_HOST);
    if (current != declared && current != address)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s already stands for %p, and only one address can come back from the "
                       "device; give %p a stand-in of its own",
                       entry->name, (void *)current, (void *)address);
    const struct vt_cell *taken = vt_find_address(registry, address);
    if (taken && taken->entry == model->entry && taken->to[VTFIX_HOST] != address)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "%p is a device address of %s; take the address from an object that the "
                       "library made, and that is not fixed",
                       (void *)address, entry->name);
    VT_TRY(add_locked(registry, stand_in, VTFIX_HOST, address));
    return vt_map_set_host(&registry->map, model->entry, declared, address);
}

vtfix_status vtfix_set_host_address(vtfix_registry *registry, const void *stand_in,
                                    const void *address)
{
    struct vt_scope scope;
    if (!address)
        return VT_FAIL_NULL("the address");
    VT_TRY(vt_enter(registry, &scope));
    pthread_mutex_lock(&registry->lock);
    const vtfix_status status = set_host_locked(registry, (uint64_t)stand_in, (uint64_t)address);
    pthread_mutex_unlock(&registry->lock);
    return vt_leave(registry, &scope, status);
}

/* With `commit` false it only checks, so that a refused example teaches nothing. */
static vtfix_status take_example(vtfix_registry *registry, const struct vt_type *type,
                                 vtfix_side side, const char *object, bool commit)
{
    const struct vt_job job = vt_host_job(registry, side);
    for (size_t i = 0; i < type->slot_count; i++) {
        const struct vt_slot *slot = &vt_slots(type)[i];
        uint64_t table = 0;
        if (slot->kind != VTFIX_SLOT_DISPATCH || slot->condition)
            continue;
        VT_TRY(vt_transfer_any(&registry->pool, &table, object + slot->offset, sizeof table));
        const struct vt_cell *taken = vt_find(job.map, table);
        char field[VT_MESSAGE_SIZE] = "";
        vt_name_slot(field, sizeof field, type, slot->offset);
        if (slot->only_entry == VT_NO_ENTRY)
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "%s has no table in module \"%s\", or several, so an example cannot say "
                           "which it is; use vtfix_add_address",
                           field, registry->module->name);
        if (!table)
            return VT_FAIL(VTFIX_ERROR_OBJECT, "%s: the example's dispatch pointer is NULL", field);
        if (taken && taken->entry != slot->only_entry)
            return VT_FAIL(VTFIX_ERROR_OBJECT, "%s: the example is of another type: it holds %s",
                           field, registry->module->entries[taken->entry].name);
        /* On a GPU the two sides share no address, so this would be an example of the other. */
        if (taken && vt_acquire(&taken->to[side]) != table &&
            vtfix_registry_backend(registry) != VTFIX_BACKEND_CPU)
            return VT_FAIL(VTFIX_ERROR_OBJECT, "%s: the example is from the other side", field);
        if (commit)
            VT_TRY(add(registry, job.entries[slot->only_entry].device, side, table, true));
    }
    return VTFIX_OK;
}

static vtfix_status add_example(vtfix_registry *registry, const vtfix_type *declared,
                                vtfix_side side, const void *object)
{
    struct vt_type *type = NULL;
    VT_TRY(vt_type_of(&registry->types, declared, false, &type));
    VT_TRY(take_example(registry, type, side, object, false));
    return take_example(registry, type, side, object, true);
}

vtfix_status vtfix_add_example(vtfix_registry *registry, const vtfix_type *type, vtfix_side side,
                               const void *object)
{
    struct vt_scope scope;
    VT_TRY(check_side(side));
    if (!type || !object)
        return VT_FAIL_NULL(type ? "the example" : "the type");
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope, add_example(registry, type, side, object));
}

const void *vtfix_lookup(const vtfix_registry *registry, const void *address, vtfix_side side)
{
    if (!registry || (unsigned)side > VTFIX_DEVICE)
        return NULL;
    const struct vt_job job = vt_host_job(registry, side);
    const struct vt_cell *cell = vt_find(job.map, (uint64_t)address);
    if (!cell)
        return NULL;
    cell = vt_find(job.map, job.entries[cell->entry].device);
    return (const void *)vt_acquire(&cell->to[side]);
}
