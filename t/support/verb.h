/* The four verbs, plain and async, behind one call. */
#ifndef T_VERB_H
#define T_VERB_H

#include "t/support/support.h"

typedef enum verb {
    VERB_UPLOAD,
    VERB_DOWNLOAD,
    VERB_FIX,
    VERB_UNFIX,
    VERB_COUNT
} verb;

const char *verb_name(verb what, bool async);

/* With `async`, it makes a report, waits in the default stream, and returns the verdict.
 * Fix and unfix take `device` alone. */
vtfix_status verb_do(vtfix_registry *registry, verb what, bool async, void *device, void *host,
                     vtfix_run run);

/* Only starts the work. */
vtfix_status verb_start(vtfix_registry *registry, verb what, void *device, void *host,
                        vtfix_run run, vtfix_report *report, vtfix_stream stream);

vtfix_report *verb_report_new(vtfix_registry *registry);

#endif
