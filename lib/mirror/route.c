/* A route's life, and the calls that follow one. Making one costs several walks, so a mirror waits
 * for its second whole call, and longer each time that one has not repaid that. */
#include "lib/mirror/route.h"

#include "lib/device/profile.h"

enum {
    LEAST_RECORDS = 8192, /* below this, a walk costs little more than a launch */
    REPAYING_CALLS = 8,
    LONGEST_WAIT = 255,
    STOPS_PER_THREAD = 512
};

bool vt_routes_eagerly;

size_t vt_route_calls(const vtfix_mirror *mirror)
{
    return mirror->route ? mirror->route->calls : 0;
}

size_t vt_route_bytes(const struct vt_route *route)
{
    return route ? VT_BYTES(&route->stops) + VT_BYTES(&route->places) +
                       VT_BYTES(&route->outline_sums) + VT_BYTES(&route->states) +
                       VT_BYTES(&route->values) + VT_BYTES(&route->legs) + VT_BYTES(&route->notes) +
                       VT_BYTES(&route->written.pages)
                 : 0;
}

void vt_route_free(vtfix_mirror *mirror, bool entered)
{
    struct vt_route *route = mirror->route;
    if (!route)
        return;
    vt_written_free(&route->written, &mirror->held.heap, entered);
    for (size_t i = 0; i < route->outlines.count; i++)
        VT_RELEASE(&route->outlines.items[i].watches);
    VT_RELEASE(&route->outlines);
    VT_RELEASE(&route->stops);
    VT_RELEASE(&route->places);
    VT_RELEASE(&route->outline_sums);
    VT_RELEASE(&route->states);
    VT_RELEASE(&route->values);
    VT_RELEASE(&route->legs);
    VT_RELEASE(&route->notes);
    free(route);
    mirror->route = NULL;
}

void vt_drop_route(vtfix_mirror *mirror)
{
    if (!mirror->route)
        return;
    mirror->route_patience = mirror->route->calls >= REPAYING_CALLS
                                 ? 0
                                 : VT_MIN(4 * mirror->route_patience + 3, (unsigned)LONGEST_WAIT);
    mirror->walks_to_route = mirror->route_patience;
    mirror->is_counted = false;
    vt_route_free(mirror, true);
}

/* One thread fills the route, and would spend most of its time in page faults. */
static vtfix_status clear_part(void *context, size_t part)
{
    const struct vt_route *route = context;
    const struct {
        void *items;
        size_t bytes;
    } lists[] = {{route->stops.items, VT_BYTES(&route->stops)},
                 {route->places.items, VT_BYTES(&route->places)},
                 {route->outline_sums.items, VT_BYTES(&route->outline_sums)},
                 {route->states.items, VT_BYTES(&route->states)},
                 {route->values.items, VT_BYTES(&route->values)},
                 {route->notes.items, VT_BYTES(&route->notes)}};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        const size_t begin = lists[i].bytes * part / VT_MOST_PARTS;
        memset((char *)lists[i].items + begin, 0,
               lists[i].bytes * (part + 1) / VT_MOST_PARTS - begin);
    }
    return VTFIX_OK;
}

static vtfix_status build(struct vt_operation *operation)
{
    const struct vt_index *index = operation->index;
    struct vt_route *route = operation->mirror->route = calloc(1, sizeof *route);
    const size_t stops = index->blocks.count + index->blocks.count / 16 + 1;
    if (!route || VT_RESERVE(&route->stops, stops) || VT_RESERVE(&route->places, stops) ||
        VT_RESERVE(&route->outline_sums, stops) || VT_RESERVE(&route->states, stops) ||
        VT_RESERVE(&route->values, 5 * stops / 2) ||
        VT_RESERVE(&route->notes, index->records.count))
        return VT_GIVE_UP;
    route->stops.count = route->places.count = route->outline_sums.count = route->states.count = 1;
    route->notes.count = index->records.count;
    VT_TRY(vt_workers_run(&operation->workers, VT_MOST_PARTS, clear_part, route));
    VT_TRY(vt_extend_route(operation, NULL, index->blocks.count));
    route->most_stops = route->stops.count + route->stops.count / 2 + VT_LEG_STOPS;
    route->most_records = index->records.count + index->records.count / 2 + VT_LEG_STOPS;
    return VTFIX_OK;
}

void vt_consider_route(struct vt_operation *operation)
{
    vtfix_mirror *mirror = operation->mirror;
    const struct vt_index *index = operation->index;
    /* A lower mirror, a callback and the audit may each answer otherwise for the same bytes. */
    if (mirror->route || mirror->held.options.base || (operation->survey.met & VT_MET_CALLBACKS) ||
        vt_registry_audits(mirror->held.registry) || index->layers ||
        operation->survey.index.layers || !index->blocks.count ||
        index->blocks.count != operation->ranked_count)
        return;
    if (!vt_routes_eagerly && (index->records.count < LEAST_RECORDS || mirror->walks_to_route)) {
        mirror->walks_to_route -= mirror->walks_to_route != 0;
        return;
    }
    mirror->is_counted = false;
    operation->keeps_route = true;
    vt_range_begin("vtfix route");
    if (build(operation))
        vt_drop_route(mirror);
    vt_range_end();
}

struct recording {
    struct vt_operation *operation;
    const vt_numbers *reshaped;
    size_t first_new;
    size_t count; /* of both */
    size_t parts;
};

static vtfix_status record_part(void *context, size_t part)
{
    const struct recording *recording = context;
    struct vt_operation *operation = recording->operation;
    const struct vt_route *route = operation->mirror->route;
    const size_t listed = recording->reshaped->count;
    struct vt_recorder recorder = vt_recorder_new(&operation->graph.resolver, operation->index);
    const size_t end = recording->count * (part + 1) / recording->parts;
    for (size_t i = recording->count * part / recording->parts; i < end; i++) {
        const size_t stop =
            i < listed ? recording->reshaped->items[i] : recording->first_new + (i - listed);
        struct vt_block objects = vt_stop_objects(route->stops.items[stop]);
        vt_set_first_record(operation->index->types, &objects, route->places.items[stop].record);
        if (objects.type && route->states.items[stop] != VT_GONE)
            vt_record(&recorder, operation->index, &objects, objects.host, vt_end(&objects), true);
    }
    return VTFIX_OK;
}

static vtfix_status send_along(struct vt_operation *operation, const struct vt_request *request,
                               struct vt_inspection *found)
{
    vtfix_mirror *mirror = operation->mirror;
    const struct vt_route *route = mirror->route;
    struct recording recording = {operation, &found->reshaped, route->stops.count, 0, 0};
    operation->releases = vt_whole_send_releases(mirror, request);
    VT_TRY(vt_inspect(operation, VTFIX_DEVICE, found));
    VT_TRY(vt_follow_births(operation, found));
    VT_TRY(vt_cross(operation, VTFIX_DEVICE));
    /* Crossing records only values. */
    if (route->is_outdated) {
        found->reshaped.count = 0;
        recording.first_new = VT_ROOTS + 1;
    }
    recording.count = found->reshaped.count + (route->stops.count - recording.first_new);
    recording.parts = VT_MIN(recording.count / STOPS_PER_THREAD + 1, operation->workers.working);
    mirror->garbage.may_exist = mirror->held.orphans.count != 0;
    return vt_workers_run(&operation->workers, recording.parts, record_part, &recording);
}

static vtfix_status follow(struct vt_operation *operation, const void *request)
{
    vtfix_mirror *mirror = operation->mirror;
    VT_FREED_BY(vt_inspection_free) struct vt_inspection found = {0};
    operation->keeps_route = true;
    if (mirror->route->written.has_sums || !request)
        vt_sum_heap(&mirror->route->written, &mirror->held.heap, true);
    else
        mirror->route->written.verdict = VT_ALL_WRITTEN;
    if (request)
        return send_along(operation, request, &found);
    VT_TRY(vt_inspect(operation, VTFIX_HOST, &found));
    return vt_cross(operation, VTFIX_HOST);
}

static bool has_same_roots(const struct vt_holdings *held, const struct vt_request *request)
{
    if (!request->roots)
        return !request->root_count;
    for (size_t i = 0; request->root_count == held->roots.count && i < held->roots.count; i++) {
        const vtfix_root *a = &held->roots.items[i];
        const vtfix_root *b = &request->roots[i];
        if (a->objects != b->objects || a->run.type != b->run.type ||
            a->run.count != b->run.count || a->run.stride != b->run.stride ||
            a->run.flags != b->run.flags)
            return false;
    }
    return request->root_count == held->roots.count;
}

bool vt_follow_route(vtfix_mirror *mirror, vtfix_side to, const struct vt_request *request)
{
    struct vt_route *route = mirror->route;
    if (!route)
        return false;
    if (!request->is_whole) {
        route->written.has_sums = false;
        return false;
    }
    const bool serves = route->stops.count <= route->most_stops &&
                        mirror->held.index.records.count <= route->most_records &&
                        has_same_roots(&mirror->held, request) &&
                        (to == VTFIX_DEVICE || !(route->refuses_downloads || route->is_outdated));
    if (!serves || vt_operate(mirror, follow, to == VTFIX_DEVICE ? request : NULL)) {
        /* The next send takes what a download changes for the host's own changes. */
        route->is_outdated = true;
        route->written.has_sums = false;
        if (!serves || to == VTFIX_DEVICE)
            vt_drop_route(mirror);
        return false;
    }
    route->is_outdated = false;
    route->calls++;
    vt_set_free(&mirror->cut_off);
    return true;
}
