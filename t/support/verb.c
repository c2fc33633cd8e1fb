#include "t/support/verb.h"

const char *verb_name(verb what, bool async)
{
    static const char *const names[][2] = {{"upload", "upload_async"},
                                           {"download", "download_async"},
                                           {"fix", "fix_async"},
                                           {"unfix", "unfix_async"}};
    return names[what][async];
}

vtfix_report *verb_report_new(vtfix_registry *registry)
{
    vtfix_report *report = NULL;
    MUST(vtfix_report_new(&report, registry));
    return report;
}

vtfix_status verb_start(vtfix_registry *registry, verb what, void *device, void *host,
                        vtfix_run run, vtfix_report *report, vtfix_stream stream)
{
    switch (what) {
    case VERB_UPLOAD:
        return vtfix_upload_async(registry, device, host, run, report, stream);
    case VERB_DOWNLOAD:
        return vtfix_download_async(registry, host, device, run, report, stream);
    case VERB_FIX:
        return vtfix_fix_async(registry, device, run, report, stream);
    default:
        return vtfix_unfix_async(registry, device, run, report, stream);
    }
}

static vtfix_status do_plain(vtfix_registry *registry, verb what, void *device, void *host,
                             vtfix_run run)
{
    switch (what) {
    case VERB_UPLOAD:
        return vtfix_upload(registry, device, host, run);
    case VERB_DOWNLOAD:
        return vtfix_download(registry, host, device, run);
    case VERB_FIX:
        return vtfix_fix(registry, device, run);
    default:
        return vtfix_unfix(registry, device, run);
    }
}

vtfix_status verb_do(vtfix_registry *registry, verb what, bool async, void *device, void *host,
                     vtfix_run run)
{
    if (!async)
        return do_plain(registry, what, device, host, run);
    vtfix_report *report = NULL;
    vtfix_status status = vtfix_report_new(&report, registry);
    if (status == VTFIX_OK)
        status = verb_start(registry, what, device, host, run, report, NULL);
    if (status == VTFIX_OK)
        status = vtfix_wait(registry, NULL);
    if (status == VTFIX_OK)
        status = vtfix_report_status(report);
    vtfix_report_free(report);
    return status;
}
