#include "lib/registry/untranslated.h"

#include <sys/uio.h>
#include <unistd.h>

#include "lib/registry/private.h"

enum {
    GRANULE_BITS = 21
};

/* Device memory that has been freed may stay mapped, but it cannot be read. */
static bool is_readable(uint64_t address)
{
    char byte = 0;
    const struct iovec here = {&byte, 1};
    const struct iovec there = {(void *)address, 1};
    return process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 1;
}

static struct vt_span *ordinary_near(struct vt_visitor *visitor, uint64_t address)
{
    return &visitor->ordinary[(address >> GRANULE_BITS) %
                              (sizeof visitor->ordinary / sizeof *visitor->ordinary)];
}

static bool holds(const struct vt_span *span, uint64_t address)
{
    return address - span->begin < span->bytes;
}

static vtfix_status locate(struct vt_visitor *visitor, uint64_t address,
                           struct vt_allocation *allocation)
{
    vtfix_registry *registry = visitor->resolver->registry;
    struct vt_scope scope;
    *allocation = (struct vt_allocation){0};
    if (holds(&visitor->reachable, address)) {
        allocation->kind = visitor->reachable_kind;
        return VTFIX_OK;
    }
    VT_TRY(VT_CALL(registry->device, enter, true, &scope));
    VT_TRY(vt_leave(registry, &scope,
                    VT_CALL(registry->device, locate, (const void *)address, allocation)));
    if (allocation->kind != VT_MEMORY_ORDINARY) {
        visitor->reachable = (struct vt_span){allocation->start, allocation->bytes};
        visitor->reachable_kind = allocation->kind;
    }
    return VTFIX_OK;
}

/* Whether only the host can use `value` as an address. The end of an array of CUDA's is not such.
 */
static vtfix_status is_hosts(struct vt_visitor *visitor, uint64_t value, vtfix_memory *kind,
                             bool *answer)
{
    struct vt_allocation here;
    struct vt_allocation before = {0};
    VT_TRY(locate(visitor, value, &here));
    if (here.kind == VT_MEMORY_ORDINARY)
        VT_TRY(locate(visitor, value - 1, &before));
    *kind = here.kind;
    *answer = !here.kind && !before.kind && is_readable(value);
    if (*answer)
        *ordinary_near(visitor, value) = (struct vt_span){here.start, here.bytes};
    return VTFIX_OK;
}

/* For an object in pinned memory. What it points to is not read. */
static vtfix_status holds_hosts(struct vt_visitor *visitor, const struct vt_type *type,
                                uint64_t object, bool *answer)
{
    const struct vt_slot *const end = vt_slots(type) + type->slot_count;
    *answer = type->flags & VT_TYPE_NEEDS_WALK;
    for (const struct vt_slot *slot = vt_slots(type); slot != end; slot++) {
        for (size_t at = 0; slot->kind <= VTFIX_SLOT_POINTER && at < slot->size && !*answer;
             at += VT_WORD) {
            const uint64_t value = vt_load((const char *)object + slot->offset + at);
            const struct vt_cell *cell = value ? vt_find(visitor->job.map, value) : NULL;
            vtfix_memory kind = VT_MEMORY_ORDINARY;
            if (value && (!cell || cell->to[VTFIX_DEVICE] != value))
                VT_TRY(is_hosts(visitor, value, &kind, answer));
        }
    }
    return VTFIX_OK;
}

vtfix_status vt_is_usable(struct vt_visitor *visitor, const struct vt_slot *slot, uint64_t pointer,
                          bool *usable)
{
    const struct vt_resolver *resolver = visitor->resolver;
    vtfix_memory kind = VT_MEMORY_ORDINARY;
    struct vt_type *type = NULL;
    uint64_t bytes = 1;
    bool needs_translation = false;
    if (slot->kind == VTFIX_SLOT_POINTER && !(slot->flags & VTFIX_POINTER_BORROWED))
        VT_TRY(vt_visit_length(visitor, slot, pointer, &bytes));
    if (slot->target)
        VT_TRY(vt_type_of(resolver->types, slot->target, slot->flags & VTFIX_POINTER_LIST, &type));
    /* This spares most polymorphic objects the driver call. It takes registered pages for ordinary.
     */
    if (bytes && type && type->first_dispatch != SIZE_MAX &&
        holds(ordinary_near(visitor, pointer), pointer))
        needs_translation = true;
    else if (bytes)
        VT_TRY(is_hosts(visitor, pointer, &kind, &needs_translation));
    /* Programs fix pinned and managed objects in place, at any time; but not an arena's, which
     * may have been made since the last sync. */
    const uint64_t object = pointer - slot->inset;
    if (type && kind == VTFIX_MEMORY_PINNED && visitor->job.regions && object % VT_WORD == 0 &&
        holds(&visitor->reachable, object + VT_MAX(type->size, (uint64_t)VT_WORD) - 1))
        VT_TRY(holds_hosts(visitor, type, object, &needs_translation));
    *usable = !needs_translation;
    return VTFIX_OK;
}

/* Only a walk, which has no regions, translates what a callback names. */
static bool is_translated(const struct vt_visitor *visitor, const struct vt_slot *slot,
                          uint64_t value)
{
    const struct vt_job *job = &visitor->job;
    uint64_t result = value;
    if (visitor->yielded && !visitor->resolver->check_untranslated)
        return false;
    if (slot->kind == VTFIX_SLOT_FUNCTION)
        return vt_find(job->map, value);
    if (slot->kind == VTFIX_SLOT_POINTER && job->regions)
        (void)vt_translate_data(job, slot, visitor->object, value, &result);
    return result != value;
}

vtfix_status vt_fail_undeclared(uint64_t pointer)
{
    return VT_FAIL(VTFIX_ERROR_DECLARATION,
                   "it holds the host address %p, which no declaration describes; write "
                   "VTFIX_MEMBERS(Class, name) for that pointer, in a struct of its own if it "
                   "lies in a standard type, or plain(name) if the device never follows it",
                   (void *)pointer);
}

static vtfix_status refuse(const struct vt_visitor *visitor, const struct vt_slot *slot,
                           uint64_t value)
{
    if (visitor->yielded && !visitor->resolver->check_untranslated)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "it holds the host address %p in an optional, a variant or a union, which "
                       "only a mirror of a graph translates; use vtfix_mirror_new",
                       (void *)value);
    if (slot->undeclared)
        return vt_fail_undeclared(value);
    if (slot->kind == VTFIX_SLOT_FUNCTION)
        return vt_visit_fail(visitor, VT_UNKNOWN_FUNCTION, value);
    return vt_visit_fail(visitor, visitor->job.regions ? VT_LEAVES_ARENA : VT_NEEDS_MIRROR, value);
}

vtfix_status vt_check_untranslated(struct vt_visitor *visitor, const struct vt_slot *slot)
{
    if (visitor->yielded && slot->kind == VTFIX_SLOT_HOST_FIELD)
        return vt_visit_fail(visitor, VT_NEEDS_MIRROR, 0);
    for (size_t at = 0; slot->untranslated && at < slot->size; at += VT_WORD) {
        const uint64_t value = vt_load(visitor->object + slot->offset + at);
        bool usable = !value || is_translated(visitor, slot, value);
        visitor->offset = slot->offset + at;
        /* An arena is pinned, but the device must work on its copy. */
        if (!usable && !vt_find_region(visitor->job.regions, visitor->job.region_count, value, 1))
            VT_TRY(vt_is_usable(visitor, slot, value, &usable));
        if (!usable)
            return refuse(visitor, slot, value);
    }
    return VTFIX_OK;
}

vtfix_status vt_check_untranslated_objects(vtfix_registry *registry, const struct vt_job *job)
{
    struct vt_resolver resolver = vt_registry_resolver(registry);
    struct vt_visitor visitor = vt_visitor_new(&resolver, vt_check_untranslated, NULL);
    visitor.job = *job;
    for (uint64_t i = 0; i < job->count; i++) {
        struct vt_object object = vt_object_at(job, i);
        struct vt_fault fault;
        /* The kernel reports these. */
        if (!vt_locate(job, &object, &fault) ||
            ((object.type->flags & VT_TYPE_POINTERS) && !job->regions))
            continue;
        const struct vt_item item = {object.type, (uint64_t)object.source, object.type->size,
                                     false};
        const vtfix_status status = vt_visit(&visitor, &item, object.source);
        if (!status)
            continue;
        char name[VT_MESSAGE_SIZE] = "";
        vt_name_slot(name, sizeof name, object.type, visitor.offset);
        return VT_FAIL(status, "%s of the object at %p: %s", name, (const void *)object.source,
                       vtfix_last_error());
    }
    return VTFIX_OK;
}
