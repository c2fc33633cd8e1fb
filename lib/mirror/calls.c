/* The calls that every kind of mirror has. */
#include "lib/mirror/private.h"

enum verb {
    SEND,
    DOWNLOAD,
    REMOVE
};

static vtfix_status run_entered(vtfix_mirror *mirror, enum verb verb, struct vt_request *request)
{
    const struct vt_mirror_kind *kind = mirror->held.kind;
    if (verb == DOWNLOAD)
        return vt_follow_route(mirror, VTFIX_HOST, request)
                   ? VTFIX_OK
                   : vt_operate(mirror, kind->download, request);
    /* A whole send finds the garbage by itself, unless other mirrors may point to it. */
    if ((!request->is_whole || vt_is_base(mirror)) && vt_is_collection_due(mirror))
        VT_TRY(vt_operate(mirror, vt_collect, NULL));
    if (vt_follow_route(mirror, VTFIX_DEVICE, request))
        return VTFIX_OK;
    mirror->held.heap.ran_out = false;
    vtfix_status status = vt_operate(mirror, verb == SEND ? kind->send : kind->remove, request);
    /* An update may have to send, or have been given, what lies beyond an unchanged object. */
    if (status == VTFIX_ERROR_POINTER && verb == SEND && !request->is_whole && !request->is_sync &&
        !kind->holds_all) {
        request->is_sync = true;
        status = vt_operate(mirror, kind->send, request);
    }
    if (!status || !mirror->held.heap.ran_out || !mirror->garbage.may_exist)
        return status;
    VT_TRY(vt_operate(mirror, vt_collect, NULL));
    return vt_operate(mirror, kind->send, request);
}

static vtfix_status run(vtfix_mirror *mirror, enum verb verb, struct vt_request request)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_mirror_leave(mirror, &scope,
                           request.range_count && !request.ranges
                               ? VT_FAIL_NULL("the array of chosen ranges")
                               : run_entered(mirror, verb, &request));
}

vtfix_status vtfix_mirror_update(vtfix_mirror *mirror)
{
    return run(mirror, SEND, (struct vt_request){.is_whole = true});
}

vtfix_status vtfix_mirror_sync(vtfix_mirror *mirror, const vtfix_root *roots, size_t root_count)
{
    return run(mirror, SEND, (struct vt_request){true, true, roots, root_count, NULL, 0});
}

vtfix_status vtfix_mirror_download(vtfix_mirror *mirror)
{
    return run(mirror, DOWNLOAD, (struct vt_request){.is_whole = true});
}

vtfix_status vtfix_mirror_update_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                        size_t chosen_count)
{
    return run(mirror, SEND, (struct vt_request){.ranges = chosen, .range_count = chosen_count});
}

vtfix_status vtfix_mirror_sync_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                      size_t chosen_count)
{
    return run(mirror, SEND,
               (struct vt_request){.is_sync = true, .ranges = chosen, .range_count = chosen_count});
}

vtfix_status vtfix_mirror_download_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                          size_t chosen_count)
{
    return run(mirror, DOWNLOAD,
               (struct vt_request){.ranges = chosen, .range_count = chosen_count});
}

vtfix_status vtfix_mirror_remove(vtfix_mirror *mirror, const vtfix_range *chosen,
                                 size_t chosen_count)
{
    return run(mirror, REMOVE, (struct vt_request){.ranges = chosen, .range_count = chosen_count});
}
