/* Sends originals to their mirror again. */
#include "lib/arena.h"
#include "lib/audit.h"
#include "lib/gather.h"
#include "lib/selection.h"
#include "lib/transfer.h"

static vtfix_status gather_spans(void *context, size_t first, size_t end)
{
    struct vt_selection *selection = context;
    const bool walked = selection->objects == &selection->reachable;
    struct vt_gatherer gatherer =
        vt_gatherer_new(selection->mirror, selection->objects, walked, &selection->mishap);
    for (size_t i = first; i < end; i++)
        VT_TRY(vt_gather(&gatherer, &selection->spans.items[i], vt_span_image(selection, i)));
    return VTFIX_OK;
}

static vtfix_status update(const vtfix_mirror *mirror, const vtfix_range *chosen,
                           size_t chosen_count)
{
    struct vt_selection selection;
    vtfix_status status = vt_select(&selection, mirror, VTFIX_DEVICE, chosen, chosen_count);
    if (!status)
        status = vt_each_span(&selection, gather_spans, &selection);
    if (!status)
        status = vt_transfer_pieces(mirror->graph.registry, VTFIX_DEVICE, selection.pieces.items,
                                    selection.pieces.count);
    vt_selection_free(&selection);
    return status;
}

vtfix_status vtfix_mirror_update(vtfix_mirror *mirror)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    const vtfix_status status = mirror->arena ? vt_send_arena(mirror) : update(mirror, NULL, 0);
    if (!status && mirror->graph.registry->audits)
        vt_print_audit(&mirror->graph);
    return vt_leave(mirror->graph.registry, &scope, status);
}

/* No audit, since that reads every original. */
vtfix_status vtfix_mirror_update_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                        size_t chosen_count)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_leave(mirror->graph.registry, &scope,
                    chosen_count ? update(mirror, chosen, chosen_count) : VTFIX_OK);
}
