/* Moving and fixing objects that point to no other data.
 *
 * To fix an object is to replace its dispatch and function pointers with the device's. Doing so
 * twice changes nothing. Plain calls, those without _async, come after earlier work in the default
 * stream, and wait. If an object is faulty, as with an unknown table, the call fails and translates
 * none of that object, but it does all the others. */
#ifndef VTFIX_OBJECTS_H
#define VTFIX_OBJECTS_H

#include <vtfix/registry.h>

/* Options of a run. */
enum {
    /* The call's pointers lead to arrays of `count` pointers, one to each object. */
    VTFIX_RUN_LIST = 1,
    /* The caller vouches that each object is of `type`, so dispatch pointers are written unread.
     * The type must have just one table for each. */
    VTFIX_RUN_VOUCHED = 2,
    /* Download only: the destination holds live objects. They keep their dispatch pointers, the
     * bytes between them are left alone, and one with another table is a fault. */
    VTFIX_RUN_LIVE = 4
};

/* Which objects a call works on. Make one with the functions below. */
typedef struct vtfix_run {
    const vtfix_type *type;
    size_t count;
    size_t stride;  /* 0 is the type's size */
    unsigned flags; /* VTFIX_RUN_... */
} vtfix_run;

/* `count` objects, `stride` bytes apart. With an abstract type they may be of mixed types.
 * The bytes between them are copied too, in both directions; a list copies the objects alone. */
VTFIX_INLINE_ vtfix_run vtfix_strided(const vtfix_type *type, size_t count, size_t stride)
{
    const vtfix_run run = {type, count, stride, 0};
    return run;
}

/* An array of one type. */
VTFIX_INLINE_ vtfix_run vtfix_array(const vtfix_type *type, size_t count)
{
    return vtfix_strided(type, count, 0);
}

/* One object. With an abstract type, the pointer may be to any base inside it. */
VTFIX_INLINE_ vtfix_run vtfix_one(const vtfix_type *type)
{
    return vtfix_array(type, 1);
}

/* An array of pointers, each as for vtfix_one. */
VTFIX_INLINE_ vtfix_run vtfix_list(const vtfix_type *type, size_t count)
{
    const vtfix_run run = {type, count, 0, VTFIX_RUN_LIST};
    return run;
}

/* An array that the caller promises is all of `type`, so its dispatch pointers are not checked. */
VTFIX_INLINE_ vtfix_run vtfix_vouched(const vtfix_type *type, size_t count)
{
    const vtfix_run run = {type, count, 0, VTFIX_RUN_VOUCHED};
    return run;
}

/* Copies host objects to device, pinned or managed memory, ready for the device.
 * For a list, object i goes from host[i] to device[i]. A faulty object of an array arrives as it
 * is, unfixed; one of a list is not written. */
VTFIX_CHECKED_ vtfix_status vtfix_upload(vtfix_registry *registry, void *device, const void *host,
                                         vtfix_run run);

/* Copies device objects back, ready for the host. The source is not changed, and neither are the
 * destination's host-only fields. A faulty object is not written. */
VTFIX_CHECKED_ vtfix_status vtfix_download(vtfix_registry *registry, void *host, const void *device,
                                           vtfix_run run);

/* Makes objects that lie in device, pinned or managed memory ready for the device, in place.
 * Only dispatch and function pointers are written. */
VTFIX_CHECKED_ vtfix_status vtfix_fix(vtfix_registry *registry, void *objects, vtfix_run run);

/* Makes them ready for the host again. */
VTFIX_CHECKED_ vtfix_status vtfix_unfix(vtfix_registry *registry, void *objects, vtfix_run run);

/* Holds the verdict of the last _async call that it was given to. */
typedef struct vtfix_report vtfix_report;

VTFIX_CHECKED_ vtfix_status vtfix_report_new(vtfix_report **report, vtfix_registry *registry);

/* Accepts NULL. Work in flight and captured graphs must be done with the report. */
VTFIX_API void vtfix_report_free(vtfix_report *report);

/* The verdict, with vtfix_last_error set as by a plain call. Good after any wait on the call's
 * stream, and after each replay of a graph that captured the call. */
VTFIX_CHECKED_ vtfix_status vtfix_report_status(const vtfix_report *report);

/* As above, but ordered in `stream`, with no wait, and fit for capture in a CUDA graph. They return
 * what can be known at once, and leave the verdict on the objects in `report`.
 *
 * Host objects must be pinned or managed, lists must be where the device can read them, and both
 * must stay untouched until the work is done. The pointers in a list must be the device's, and
 * are checked for NULL and alignment only. A faulty object may reach the destination, whole and
 * unchanged. */
VTFIX_CHECKED_ vtfix_status vtfix_upload_async(vtfix_registry *registry, void *device,
                                               const void *host, vtfix_run run,
                                               vtfix_report *report, vtfix_stream stream);
VTFIX_CHECKED_ vtfix_status vtfix_download_async(vtfix_registry *registry, void *host,
                                                 const void *device, vtfix_run run,
                                                 vtfix_report *report, vtfix_stream stream);
VTFIX_CHECKED_ vtfix_status vtfix_fix_async(vtfix_registry *registry, void *objects, vtfix_run run,
                                            vtfix_report *report, vtfix_stream stream);
VTFIX_CHECKED_ vtfix_status vtfix_unfix_async(vtfix_registry *registry, void *objects,
                                              vtfix_run run, vtfix_report *report,
                                              vtfix_stream stream);

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define vtfix_upload_async(registry, device, host, run, report, stream)                            \
    vtfix_upload_async(registry, device, host, run, report, vtfix_own_stream_(stream))
#define vtfix_download_async(registry, host, device, run, report, stream)                          \
    vtfix_download_async(registry, host, device, run, report, vtfix_own_stream_(stream))
#define vtfix_fix_async(registry, objects, run, report, stream)                                    \
    vtfix_fix_async(registry, objects, run, report, vtfix_own_stream_(stream))
#define vtfix_unfix_async(registry, objects, run, report, stream)                                  \
    vtfix_unfix_async(registry, objects, run, report, vtfix_own_stream_(stream))
#endif

#endif
