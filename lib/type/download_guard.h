/* The last guard of a download into a live object whose type may own more than it declares. */
#ifndef VT_DOWNLOAD_GUARD_H
#define VT_DOWNLOAD_GUARD_H

#include "kernels/tally.h"

/* True, with the fault filled in, if `device` and `live` hold different host addresses in a word
 * that no slot of the type describes. It only ever refuses, so it may go by the look of bytes. */
bool vt_guard_refuses(const struct vt_type *type, const char *device, const char *live,
                      struct vt_fault *fault);

#endif
