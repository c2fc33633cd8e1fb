/* What the work on a graph asks of a registry. */
#include "lib/device/transfer.h"
#include "lib/registry/fault.h"
#include "lib/registry/learn.h"
#include "lib/registry/private.h"

static vtfix_status check_host(vtfix_registry *registry, uint64_t address, size_t root_bytes)
{
    struct vt_allocation allocation = {0};
    struct vt_scope scope;
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    VT_TRY(vt_leave(registry, &scope,
                    vt_locate_bytes(&registry->pool, "the root", (const void *)address, root_bytes,
                                    &allocation)));
    if (allocation.kind != VTFIX_MEMORY_DEVICE)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_POINTER, "%p is a device pointer, %s", (void *)address,
                   root_bytes ? "passed as a host pointer"
                              : "which the host cannot follow; declare the field plain, to copy it "
                                "as it is");
}

struct vt_resolver vt_registry_resolver(vtfix_registry *registry)
{
    return (struct vt_resolver){.registry = registry,
                                .types = &registry->types,
                                .job = vt_host_job(registry, VTFIX_DEVICE),
                                .learn = vt_learn,
                                .explain = vt_fail_reason,
                                .check_host = check_host,
                                .byte_limit = VT_MAX_BYTES - 1};
}

struct vt_scratch_pool *vt_registry_scratch(vtfix_registry *registry)
{
    return &registry->scratch;
}
