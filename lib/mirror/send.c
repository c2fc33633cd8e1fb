/* The calls on a graph's mirror. A send walks, finds places, and only then writes, so an error
 * changes nothing. */
#include "lib/mirror/private.h"

struct numbering {
    struct vt_operation *operation;
    atomic_size_t next;
};

/* A block with one record has the one of its rank, and the others' come after all of those. */
VT_FLATTEN static vtfix_status number_part(void *context, size_t part)
{
    struct numbering *numbering = context;
    const struct vt_operation *operation = numbering->operation;
    const struct vt_types *types = operation->index->types;
    const size_t end = vt_part_start(operation->ranked_count, part + 1);
    size_t extra = 0;
    for (size_t i = vt_part_start(operation->ranked_count, part); i < end; i++) {
        const size_t count = vt_record_count(types, &operation->ranked[i]);
        vt_set_first_record(types, &operation->ranked[i], i);
        extra += count > 1 ? count : 0;
    }
    size_t next = atomic_fetch_add(&numbering->next, extra);
    for (struct vt_block *block = operation->ranked + end; extra;) {
        const size_t count = vt_record_count(types, --block);
        if (count > 1) {
            vt_set_first_record(types, block, next);
            next += count;
            extra -= count;
        }
    }
    return VTFIX_OK;
}

static vtfix_status make_records(struct vt_operation *operation)
{
    struct numbering numbering = {operation, operation->ranked_count};
    VT_TRY(vt_workers_run(&operation->workers, vt_part_count(operation->ranked_count), number_part,
                          &numbering));
    VT_TRY(vt_reserve_records(operation->index, numbering.next));
    operation->index->records.count = numbering.next;
    return vt_add_nested_records(operation->index, 0, UINT64_MAX);
}

static vtfix_status send_graph(struct vt_operation *operation, bool is_new)
{
    vtfix_mirror *mirror = operation->mirror;
    struct vt_survey *survey = &operation->survey;
    VT_TRY(vt_survey_into(operation, &operation->graph, survey));
    operation->index = &survey->index;
    operation->ranked = survey->index.blocks.loaded.items;
    operation->ranked_count = survey->index.blocks.count;
    vt_note_met(mirror, survey->met);
    if (is_new)
        mirror->contents.peak_host_bytes = survey->peak_bytes;
    VT_TRY(is_new ? vt_lay_out(operation) : vt_place_all(operation));
    VT_TRY(make_records(operation));
    VT_TRY(vt_outdate_contents(mirror));
    VT_TRY(vt_encode(operation, operation->ranked, operation->ranked_count, is_new));
    vt_consider_route(operation);
    VT_SWAP(mirror->held.index, survey->index);
    vt_set_free(&mirror->cut_off);
    mirror->garbage.may_exist = mirror->held.orphans.count != 0;
    return VTFIX_OK;
}

bool vt_whole_send_releases(const vtfix_mirror *mirror, const struct vt_request *request)
{
    return !vt_is_base(mirror) && (request->is_sync || vt_is_collection_due(mirror));
}

static vtfix_status send_whole(struct vt_operation *operation, const struct vt_request *request)
{
    vtfix_mirror *mirror = operation->mirror;
    struct vt_holdings *held = &mirror->held;
    if (request->root_count && !request->roots)
        return VT_FAIL_NULL("the array of roots");
    if (request->roots) {
        VT_TRY(VT_RESERVE(&held->roots, VT_MAX(request->root_count, held->roots.count)));
        operation->graph.roots = request->roots;
        operation->graph.root_count = request->root_count;
    }
    operation->releases = vt_whole_send_releases(mirror, request);
    VT_TRY(send_graph(operation, !held->heap.bytes && !held->stretches.count));
    if (request->roots)
        memcpy(held->roots.items, request->roots,
               (held->roots.count = request->root_count) * sizeof *request->roots);
    if (vt_registry_audits(held->registry))
        vt_audit_hook(held->registry, NULL, mirror);
    return VTFIX_OK;
}

static vtfix_status send_request(struct vt_operation *operation, const void *context)
{
    const struct vt_request *request = context;
    _Atomic uint64_t compared[VT_COMPARED];
    if (operation->mirror->held.options.base)
        operation->graph.compared = memset((void *)compared, 0, sizeof compared);
    const vtfix_status status =
        request->is_whole ? send_whole(operation, request) : vt_send_chosen(operation, request);
    operation->graph.compared = NULL;
    return status;
}

static const struct vt_mirror_kind graph_kind = {
    .send = send_request, .download = vt_download, .remove = vt_remove};

vtfix_status vtfix_mirror_new_roots(vtfix_mirror **mirror, vtfix_registry *registry,
                                    const vtfix_root *roots, size_t root_count,
                                    const vtfix_mirror_options *options)
{
    return vt_mirror_make(mirror, registry, &graph_kind, options, send_request,
                          &(const struct vt_request){true, true, roots, root_count, NULL, 0});
}

vtfix_status vtfix_mirror_new(vtfix_mirror **mirror, vtfix_registry *registry, const void *objects,
                              vtfix_run run, const vtfix_mirror_options *options)
{
    return vtfix_mirror_new_roots(mirror, registry, &(const vtfix_root){objects, run}, 1, options);
}
