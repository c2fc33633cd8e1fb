#include "lib/device/locate.h"

static bool holds(const struct vt_allocation *allocation, const void *address)
{
    return (uintptr_t)address - allocation->start < allocation->bytes;
}

/* Joins the mappings that follow, as far as `end`. */
static vtfix_status extend(struct vt_device *device, struct vt_allocation *allocation,
                           uintptr_t end)
{
    while (allocation->is_mapping && allocation->start + allocation->bytes < end) {
        struct vt_allocation next;
        const vtfix_status status =
            VT_CALL(device, locate, (const void *)(allocation->start + allocation->bytes), &next);
        if (status == VTFIX_ERROR_CONTEXT || status == VTFIX_ERROR_POINTER)
            break;
        VT_TRY(status);
        /* A graph's allocation may end part of the way through its last mapping. */
        const bool continues = next.is_mapping || holds(&next, (const void *)allocation->start);
        if (!continues || next.kind != allocation->kind)
            break;
        allocation->is_mapping = next.is_mapping;
        allocation->bytes = next.start + next.bytes - allocation->start;
        allocation->read_only |= next.read_only;
    }
    return VTFIX_OK;
}

vtfix_status vt_locate_bytes(struct vt_pool *pool, const char *role, const void *address,
                             size_t bytes, struct vt_allocation *allocation)
{
    const uintptr_t start = (uintptr_t)address;
    if (!address)
        return VT_FAIL_NULL(role);
    if (bytes > UINTPTR_MAX - start)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%s: %zu bytes from %p overflow the address space", role,
                       bytes, address);
    if (!allocation->kind || !holds(allocation, address))
        VT_TRY(VT_CALL(pool->device, locate, address, allocation));
    VT_TRY(extend(pool->device, allocation, start + bytes));
    const size_t room = allocation->start + allocation->bytes - start;
    if (allocation->kind && allocation->bytes && bytes > room)
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "%s: %zu bytes from %p run past the end of that %s %s, which has "
                       "%zu left",
                       role, bytes, address, vt_memory_name(allocation->kind),
                       allocation->is_mapping ? "mapping" : "allocation", room);
    return VTFIX_OK;
}

vtfix_status vt_locate_next(struct vt_pool *pool, struct vt_locator *locator, const void *object,
                            size_t bytes, const struct vt_allocation **allocation)
{
    const size_t count = sizeof locator->answers / sizeof *locator->answers;
    struct vt_allocation *answer = &locator->answers[(uintptr_t)object / VT_DEVICE_PAGE % count];
    *allocation = answer;
    if (!answer->kind && holds(answer, object))
        return VTFIX_OK;
    return vt_locate_bytes(pool, "the object", object, bytes, answer);
}
