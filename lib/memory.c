/* Device memory for programs that include no CUDA header. */
#include "lib/transfer.h"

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
                    bytes ? VT_CALL(registry->device, allocate, kind, bytes, memory) : VTFIX_OK);
}

static vtfix_status release(struct vt_device *device, void *memory)
{
    struct vt_allocation allocation;
    VT_TRY(VT_CALL(device, locate, memory, &allocation));
    if (!allocation.kind || allocation.start != (uintptr_t)memory)
        return VT_FAIL(VTFIX_ERROR_POINTER, "%p did not come from vtfix_alloc, or is already freed",
                       memory);
    VT_CALL(device, release, allocation.kind, memory);
    return VTFIX_OK;
}

vtfix_status vtfix_free(vtfix_registry *registry, void *memory)
{
    struct vt_scope scope;
    if (!memory)
        return VTFIX_OK;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope, release(registry->device, memory));
}

vtfix_status vtfix_copy(vtfix_registry *registry, void *destination, const void *source,
                        size_t bytes)
{
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope,
                    bytes ? vt_transfer_any(registry, destination, source, bytes) : VTFIX_OK);
}
