/* The size of a run of objects. */
#include "lib/type/type.h"

enum {
    KNOWN_RUN_FLAGS = VTFIX_RUN_LIST | VTFIX_RUN_VOUCHED | VTFIX_RUN_LIVE
};

vtfix_status vt_measure_run(struct vt_types *types, vtfix_run run, struct vt_type **type,
                            size_t *stride, size_t *extent)
{
    if (!run.type)
        return VT_FAIL_NULL("the run's type");
    if (run.flags & ~(unsigned)KNOWN_RUN_FLAGS)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the run has unknown flags %#x", run.flags);
    VT_TRY(vt_type_of(types, run.type, false, type));
    const char *name = (*type)->name;
    const bool list = run.flags & VTFIX_RUN_LIST;
    if (list && run.stride)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "a list has no stride");
    if (!list && !(*type)->size && !run.stride && run.count > 1)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "%s is abstract, so an array of it needs a stride; use vtfix_strided", name);

    *stride = list ? 0 : run.stride ? run.stride : (*type)->size;
    const size_t least = (*type)->size ? (*type)->size : (*type)->first_dispatch + VT_WORD;
    if (*stride && *stride < least)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%s, of %zu bytes, is larger than the stride of %zu", name,
                       least, *stride);
    if (*stride % (*type)->alignment)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "a stride of %zu leaves objects misaligned: %s needs a multiple of %zu",
                       *stride, name, (size_t)(*type)->alignment);
    if (run.count > VT_MAX_COUNT ||
        __builtin_mul_overflow(run.count, list ? VT_WORD : *stride, extent))
        return VT_FAIL(VTFIX_ERROR_SIZE,
                       "the size of %zu objects of %s overflows, or they pass the limit of 2^38",
                       run.count, name);
    /* Nothing need follow the last object of a known type. */
    if (*stride && run.count && (*type)->size)
        *extent -= *stride - (*type)->size;
    return VTFIX_OK;
}
