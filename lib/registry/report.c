#include "lib/registry/report.h"

#include <stdlib.h>

#include "lib/registry/fault.h"
#include "lib/registry/launch.h"
#include "lib/registry/private.h"

vtfix_status vtfix_report_new(vtfix_report **report, vtfix_registry *registry)
{
    struct vt_scope scope;
    if (!report)
        return VT_FAIL_NULL("the place for the report");
    *report = NULL;
    VT_TRY(vt_enter(registry, &scope));
    vtfix_report *made = calloc(1, sizeof *made);
    if (!made)
        return vt_leave(registry, &scope, VT_FAIL_MEMORY());
    made->registry = vt_registry_hold(registry);
    const vtfix_status status =
        vt_leave(registry, &scope, vt_verdict_init(registry->device, &made->verdict));
    if (status)
        vtfix_report_free(made);
    else
        *report = made;
    return status;
}

void vtfix_report_free(vtfix_report *report)
{
    struct vt_scope scope;
    if (!report)
        return;
    if (vt_enter_to_free(report->registry, &scope)) {
        vt_verdict_free(report->registry->device, &report->verdict);
        vt_leave(report->registry, &scope, VTFIX_OK);
    }
    vtfix_close(report->registry);
    free(report);
}

vtfix_status vtfix_report_status(const vtfix_report *report)
{
    struct vt_scope scope;
    if (!report)
        return VT_FAIL_NULL("the report");
    /* A reset takes the pinned tally with it. */
    VT_TRY(vt_enter(report->registry, &scope));
    return vt_leave(
        report->registry, &scope,
        vt_judge_run(report->registry, report->verdict.host, report->named, report->count));
}

vtfix_status vt_check_report(const vtfix_report *report, const vtfix_registry *registry)
{
    if (!report)
        return VT_FAIL_NULL("the report");
    if (report->registry != registry)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the report belongs to another registry");
    return VTFIX_OK;
}

vtfix_status vt_launch_reported(vtfix_report *report, const struct vt_job *job,
                                struct vt_type *named, size_t count, vtfix_stream stream)
{
    report->named = named;
    report->count = count;
    return vt_launch(report->registry, job, named, &report->verdict, stream);
}
