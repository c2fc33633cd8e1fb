/* A mirror: the device copy of everything that some roots reach, in one allocation, grouped by
 * type. Sharing, overlap and cycles are kept. */
#ifndef VTFIX_MIRROR_H
#define VTFIX_MIRROR_H

#include <vtfix/objects.h>

typedef struct vtfix_mirror vtfix_mirror;

/* Where a walk starts. A list is mirrored together with its objects. */
typedef struct vtfix_root {
    const void *objects;
    vtfix_run run;
} vtfix_root;

/* Pointers into these host bytes are not followed: they lead into the user's own device bytes. */
typedef struct vtfix_binding {
    const void *host;
    void *device;
    size_t bytes; /* 0 binds the one address */
} vtfix_binding;

/* A VTFIX_POINTER_SHARED slot that the device has changed. All three are host addresses. */
typedef struct vtfix_share {
    void *slot;        /* still holds the old pointer */
    void *target;      /* the new pointer */
    const void *donor; /* a shared slot that owns the same object; NULL with a NULL target */
} vtfix_share;

typedef struct vtfix_mirror_options {
    size_t struct_size;
    size_t byte_limit; /* 0 is the device's free memory or, with `allocate`, all its memory */
    const vtfix_binding *bindings;
    size_t binding_count;
    /* The device allocator: both or neither. `allocate` returns NULL when it cannot. `deallocate`
     * is not called after a device reset, nor in a forked child. */
    void *(*allocate)(void *context, size_t bytes, size_t alignment);
    void (*deallocate)(void *context, void *memory, size_t bytes);
    /* Moves reference counts, once a download has passed its checks and before it writes. It must
     * leave every mirrored object alive. Any status but VTFIX_OK ends the download. Without it,
     * a changed shared slot is an error. */
    vtfix_status (*share)(void *context, const vtfix_share *changes, size_t count);
    void *context;
} vtfix_mirror_options;

/* clang-format off */
#define VTFIX_MIRROR_OPTIONS_INIT {sizeof(vtfix_mirror_options), 0, NULL, 0, NULL, NULL, NULL, NULL}
/* clang-format on */

/* Mirrors all that `objects` reach, and waits. The host objects are only read, and must not change
 * during the call. Later calls that walk from the roots read `objects` again, so a list must
 * outlive those. `options` may be NULL, and is copied. On failure *mirror is NULL. */
VTFIX_API vtfix_status vtfix_mirror_new(vtfix_mirror **mirror, vtfix_registry *registry,
                                        const void *objects, vtfix_run run,
                                        const vtfix_mirror_options *options);

/* The same from many roots. */
VTFIX_API vtfix_status vtfix_mirror_new_roots(vtfix_mirror **mirror, vtfix_registry *registry,
                                              const vtfix_root *roots, size_t root_count,
                                              const vtfix_mirror_options *options);

/* Accepts NULL. Reads no host object. */
VTFIX_API void vtfix_mirror_free(vtfix_mirror *mirror);

/* The device address of the first root; NULL if that is empty, and for an arena. */
VTFIX_API void *vtfix_mirror_root(const vtfix_mirror *mirror);

/* The other side's address for any byte that is mirrored or bound; else NULL. */
VTFIX_API void *vtfix_mirror_device_address(const vtfix_mirror *mirror, const void *host);
VTFIX_API void *vtfix_mirror_host_address(const vtfix_mirror *mirror, const void *device);

/* Chooses the objects that these host bytes touch, whole; of plain data, just these bytes. */
typedef struct vtfix_range {
    const void *host;
    size_t bytes;
} vtfix_range;

/* Sends again all that the roots reach now, or the whole arena. A pointer that leaves the mirror or
 * leads to another type, or an array that has outgrown it, is an error, and then nothing has
 * changed; but a whole arena is checked as it arrives, and after an error must be sent again before
 * it is used. */
VTFIX_API vtfix_status vtfix_mirror_update(vtfix_mirror *mirror);

/* Brings back into the originals all that the roots reach, on either side, checked in the same way.
 * Only bytes that differ are written, so originals that the device did not change may be
 * read-only. */
VTFIX_API vtfix_status vtfix_mirror_download(vtfix_mirror *mirror);

/* The same for the chosen objects alone. */
VTFIX_API vtfix_status vtfix_mirror_update_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                                  size_t chosen_count);
VTFIX_API vtfix_status vtfix_mirror_download_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                                    size_t chosen_count);

/* A mirror's objects of one type. One that lies inside another counts as part of that. */
typedef struct vtfix_group {
    const vtfix_type *type; /* NULL for plain data and for arrays of pointers */
    const char *name;
    size_t objects; /* of plain data: separate pieces */
    size_t bytes;
    void *device; /* the first, if they form one array; else NULL */
} vtfix_group;

/* The mirror owns this, and later versions may add members at its end. */
typedef struct vtfix_contents {
    size_t objects;
    size_t device_bytes;
    size_t host_bytes;      /* bookkeeping that the mirror keeps */
    size_t peak_host_bytes; /* the most bookkeeping while it was made */
    const vtfix_group *groups;
    size_t group_count;
} vtfix_contents;

VTFIX_API const vtfix_contents *vtfix_mirror_contents(const vtfix_mirror *mirror);

#endif
