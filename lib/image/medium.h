/* Where an image's bytes lie: in memory, or in a file. Any threads may read or write them. */
#ifndef VT_MEDIUM_H
#define VT_MEDIUM_H

#include <limits.h>
#include <stdint.h>

#include "lib/base/error.h"

struct vt_medium {
    const char *path; /* NULL for memory */
    char *memory;
    uint64_t bytes;
    int file;
    /* Empty unless a file is being replaced. */
    char target[PATH_MAX];
    char temporary[PATH_MAX + NAME_MAX];
};

/* Each must be followed by vt_medium_close, even if it fails. `path` is set already. */
vtfix_status vt_medium_open(struct vt_medium *medium);
vtfix_status vt_medium_create(struct vt_medium *medium);

/* Puts a created file in its place if `status` is VTFIX_OK, and else removes it. A failure's
 * message gets the path. */
vtfix_status vt_medium_close(struct vt_medium *medium, vtfix_status status);

vtfix_status vt_medium_read(const struct vt_medium *medium, uint64_t offset, void *bytes,
                            size_t count);
vtfix_status vt_medium_write(const struct vt_medium *medium, uint64_t offset, const void *bytes,
                             size_t count);

#endif
