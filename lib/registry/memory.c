/* Device memory for programs that include no CUDA header. */
#include "lib/device/ledger.h"
#include "lib/device/transfer.h"
#include "lib/registry/private.h"

/* The process's, since the memory outlives its registry. CUDA may free it unseen, as in a reset. */
static struct vt_ledger handed_out;

static vtfix_status allocate(struct vt_device *device, vtfix_memory kind, size_t bytes,
                             void **memory)
{
    struct vt_allocation allocation;
    void *made = NULL;
    VT_TRY(VT_CALL(device, allocate, kind, bytes, &made));
    vtfix_status status = VT_CALL(device, locate, made, &allocation);
    if (!status)
        status = vt_ledger_add(&handed_out, (struct vt_allocation){.kind = kind,
                                                                   .start = (uintptr_t)made,
                                                                   .bytes = bytes,
                                                                   .id = allocation.id});
    if (status)
        VT_CALL(device, release, kind, made);
    else
        *memory = made;
    return status;
}

vtfix_status vtfix_alloc(vtfix_registry *registry, void **memory, vtfix_memory kind, size_t bytes)
{
    struct vt_scope scope;
    if (!memory)
        return VT_FAIL_NULL("the place for the memory");
    *memory = NULL;
    if (kind < VTFIX_MEMORY_DEVICE || kind > VTFIX_MEMORY_MANAGED)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "unknown kind of memory %d", (int)kind);
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope,
                    bytes ? allocate(registry->device, kind, bytes, memory) : VTFIX_OK);
}

static vtfix_status release(struct vt_device *device, void *memory)
{
    struct vt_allocation allocation = {0};
    const struct vt_allocation known = vt_ledger_find(&handed_out, memory, 1);
    if (known.start == (uintptr_t)memory)
        VT_TRY(VT_CALL(device, locate, memory, &allocation));
    if (!allocation.kind || allocation.id != known.id ||
        !vt_ledger_take(&handed_out, memory, 1).kind)
        return VT_FAIL(VTFIX_ERROR_POINTER, "%p did not come from vtfix_alloc, or is already freed",
                       memory);
    VT_CALL(device, release, known.kind, memory);
    return VTFIX_OK;
}

vtfix_status vtfix_free(vtfix_registry *registry, void *memory)
{
    struct vt_scope scope;
    if (!memory)
        return VTFIX_OK;
    VT_TRY(vt_check_registry(registry));
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    return vt_leave(registry, &scope, release(registry->device, memory));
}

vtfix_status vtfix_copy(vtfix_registry *registry, void *destination, const void *source,
                        size_t bytes)
{
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope,
                    bytes ? vt_transfer_any(&registry->pool, destination, source, bytes)
                          : VTFIX_OK);
}
