#include "lib/registry/fault.h"

#include "lib/registry/private.h"

#include <inttypes.h>
#include <stdio.h>

static vtfix_status fail_unknown_dispatch(const vtfix_registry *registry, const void *value)
{
    const vtfix_module *module = registry->module;
    char mend[VT_MESSAGE_SIZE] = "";
    if (module->identify &&
        module->identify(module, value, mend, sizeof mend) < module->entry_count)
        snprintf(mend, sizeof mend,
                 "no host object of its class has been seen, and bytes already on the device need "
                 "a static type or an example object");
    return VT_FAIL(VTFIX_ERROR_OBJECT,
                   "dispatch pointer %p belongs to no type of module \"%s\"; %s", value,
                   module->name,
                   *mend ? mend
                         : "add its type to VTFIX_MODULE, or see vtfix_set_host_address for a "
                           "prebuilt library's table");
}

/* For the reasons whose value is the address of a known table. */
static vtfix_status fail_table(const vtfix_registry *registry, const struct vt_fault *fault,
                               const char *type)
{
    const struct vt_cell *cell = vt_find_address(registry, fault->value);
    const vtfix_entry *entry = cell ? &registry->module->entries[cell->entry] : NULL;
    const char *table = entry ? entry->name : "its table";
    const char *other = entry && entry->type ? vt_type_name(entry->type) : "an unknown type";
    switch (fault->reason) {
    case VT_UNTYPED_TABLE:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "table %s stands for no type, so the object's size is unknown; list it "
                       "with VTFIX_TABLE_FOR",
                       table);
    case VT_WRONG_TYPE:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "table %s is for %s, not for the type declared here in %s; for objects of "
                       "mixed types, name an abstract type",
                       table, other, type);
    case VT_WRONG_PLACE:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "%s keeps table %s at another offset than %" PRIu64
                       "; pass such objects as a list",
                       other, table, fault->offset);
    case VT_NO_HOST_ADDRESS:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "the host address of %s is not known yet; give the registry an example "
                       "object that the host built",
                       table);
    default:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "the destination holds no live object of the same class, %s: its dispatch "
                       "pointer is %p, of %s",
                       type, (void *)fault->value, other);
    }
}

vtfix_status vt_fail_reason(const vtfix_registry *registry, const struct vt_fault *fault)
{
    const struct vt_type *faulty =
        fault->type ? vt_type_by_id(&registry->types, fault->type) : NULL;
    const char *type = faulty ? faulty->name : "the object";
    void *value = (void *)fault->value;
    switch (fault->reason) {
    case VT_NULL_DISPATCH:
        return VT_FAIL(VTFIX_ERROR_OBJECT, "dispatch pointer is NULL; the object was never built");
    case VT_UNKNOWN_DISPATCH:
        return fail_unknown_dispatch(registry, value);
    case VT_UNKNOWN_FUNCTION:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "function pointer %p is no function of module \"%s\"; add it to "
                       "VTFIX_MODULE with VTFIX_BARE_FUNCTION or, in C++, to VTFIX_CLASSES as "
                       "vtfix::functions<f>",
                       value, registry->module->name);
    case VT_LARGER_THAN_STRIDE:
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "%s, of %" PRIu64 " bytes, is larger than the stride of %" PRIu64, type,
                       faulty ? faulty->size : 0, fault->value);
    case VT_NULL_OBJECT:
        return VT_FAIL(VTFIX_ERROR_POINTER, "the pointer to the object is NULL");
    case VT_MISALIGNED:
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "address %p is misaligned: %s needs a multiple of %" PRIu64, value, type,
                       faulty ? faulty->alignment : VT_WORD);
    case VT_NEEDS_MIRROR:
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "%s has data pointers or a callback, which only a mirror follows; use "
                       "vtfix_mirror_new",
                       type);
    case VT_UNSAFE_DOWNLOAD:
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "%s may own resources that a download would overwrite with stale pointers; "
                       "declare its members, and mark those that are host-only",
                       type);
    case VT_NEGATIVE_LENGTH:
        return VT_FAIL(VTFIX_ERROR_SIZE, "its length, %" PRId64 ", is negative",
                       (int64_t)fault->value);
    case VT_RAGGED_LENGTH:
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "its length, %" PRIu64 " bytes, is no whole number of elements",
                       fault->value);
    case VT_HUGE_LENGTH:
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "its length, %" PRIu64 ", overflows or passes the limit of 1 TiB",
                       fault->value);
    case VT_LEAVES_ARENA:
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "pointer %p, or the end of its array, leaves the arena as it was mirrored, "
                       "or leads to what was dropped; allocate the target there and sync the "
                       "mirror, or bind it",
                       value);
    case VT_WRONG_TARGET:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "pointer %p, or a part of its array, leads to room that the arena gave out "
                       "for another type, or for none; allocate the target with its own type",
                       value);
    case VT_UNTYPED_POINTER:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "this member has no type while its tag is %" PRIu64
                       "; add when(tag, %" PRIu64
                       ", as(member, Type)) to its VTFIX_MEMBERS, or use plain() there if a union "
                       "then holds a number",
                       fault->value, fault->value);
    case VT_OVERLAPPING_SLOTS:
        return VT_FAIL(
            VTFIX_ERROR_DECLARATION,
            "two slots of %s overlap at offset %" PRIu64
            ", and the conditions of both hold; give each value of the tag one slot there",
            type, fault->value);
    case VT_LONG_STRING:
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "this string's letters lie outside it, as when it has been longer than 15 "
                       "bytes or was copied as bytes, and only a graph's mirror follows its "
                       "pointer; use one, or shrink_to_fit a string that is short again");
    case VT_OTHER_ALTERNATIVE:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "the destination holds another alternative than the device's object, and "
                       "the change would take a destructor; give it the same one first");
    case VT_OTHER_OWNER:
        return VT_FAIL(VTFIX_ERROR_OBJECT,
                       "this member owns something, and the destination's differs from the "
                       "device's; download into the object that was uploaded, before it changes");
    default:
        return fail_table(registry, fault, type);
    }
}

vtfix_status vt_fail_object(const vtfix_registry *registry, const struct vt_fault *fault,
                            const struct vt_type *named, const char *object)
{
    char field[VT_MESSAGE_SIZE] = "";
    vt_name_slot(field, sizeof field,
                 fault->type ? vt_type_by_id(&registry->types, fault->type) : named, fault->offset);
    const vtfix_status status = vt_fail_reason(registry, fault);
    return VT_FAIL(status, "%s: %s: %s", object, field, vtfix_last_error());
}

vtfix_status vt_judge_run(const vtfix_registry *registry, const struct vt_tally *tally,
                          const struct vt_type *named, size_t count)
{
    if (!tally->count[VT_FAULTY])
        return VTFIX_OK;
    const struct vt_fault fault = vt_tally_first_fault(tally);
    if (fault.reason == VT_ARENA_OUTGROWN)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "the arena's mirror has grown since this update was captured, so only a "
                       "part of it was sent; capture the update again");
    char object[128];
    snprintf(object, sizeof object, "%s %" PRIu64 " (%" PRIu64 " of %zu faulty)",
             named ? "object" : "the arena's object at device offset",
             ~tally->inverted_first[VT_FAULTY], tally->count[VT_FAULTY], count);
    return vt_fail_object(registry, &fault, named, object);
}
