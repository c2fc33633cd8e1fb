#include "lib/registry/untranslated.h"

#include <sys/uio.h>
#include <unistd.h>

#include "lib/registry/private.h"

/* Device memory that has been freed may stay mapped, but it cannot be read. */
static bool is_readable(uint64_t address)
{
    char byte = 0;
    const struct iovec here = {&byte, 1};
    const struct iovec there = {(void *)address, 1};
    return process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 1;
}

vtfix_status vt_check_untranslated(vtfix_registry *registry, uint64_t pointer,
                                   struct vt_region *usable)
{
    struct vt_allocation allocation = {0};
    struct vt_scope scope;
    if (!pointer || pointer - usable->host <= usable->bytes)
        return VTFIX_OK;
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    vtfix_status status = VT_CALL(registry->device, locate, (const void *)pointer, &allocation);
    /* It may be the end of an array. */
    if (!status && allocation.kind == VT_MEMORY_ORDINARY)
        status = VT_CALL(registry->device, locate, (const void *)(pointer - 1), &allocation);
    VT_TRY(vt_leave(registry, &scope, status));
    if (allocation.kind != VT_MEMORY_ORDINARY)
        *usable = (struct vt_region){.host = allocation.start, .bytes = allocation.bytes};
    else if (is_readable(pointer))
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "it holds the host address %p, and its class has no declaration; write "
                       "VTFIX_MEMBERS(Class, name) for that pointer, or plain(name) if the device "
                       "never follows it",
                       (void *)pointer);
    return VTFIX_OK;
}

vtfix_status vt_check_untranslated_objects(vtfix_registry *registry, const struct vt_job *job)
{
    struct vt_region usable = {0};
    for (uint64_t i = 0; i < job->count; i++) {
        struct vt_object object = vt_object_at(job, i);
        struct vt_fault fault;
        if (!vt_locate(job, &object, &fault))
            continue;
        const struct vt_slot *slot = vt_slots(object.type);
        for (const struct vt_slot *end = slot + object.type->slot_count; slot != end; slot++) {
            const uint64_t pointer = slot->untranslated ? vt_load(object.source + slot->offset) : 0;
            const vtfix_status status = vt_check_untranslated(registry, pointer, &usable);
            if (!status)
                continue;
            char name[VT_MESSAGE_SIZE] = "";
            vt_name_slot(name, sizeof name, object.type, slot->offset);
            return VT_FAIL(status, "%s of the object at %p: %s", name, (const void *)object.source,
                           vtfix_last_error());
        }
    }
    return VTFIX_OK;
}
