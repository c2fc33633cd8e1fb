/* A mirror: the device copy of everything that some roots reach. Sharing, overlap and cycles are
 * kept. A new one is one allocation, grouped by type; a send may add more. */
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
     * is not called after a device reset, nor in a forked child. On the cpu back end any memory
     * will do, such as aligned_alloc's. */
    void *(*allocate)(void *context, size_t bytes, size_t alignment);
    void (*deallocate)(void *context, void *memory, size_t bytes);
    /* Moves reference counts, once a download has passed its checks and before it writes. It must
     * leave every mirrored object alive. Any status but VTFIX_OK ends the download. Without it,
     * a changed shared slot is an error. */
    vtfix_status (*share)(void *context, const vtfix_share *changes, size_t count);
    void *context;
    /* The mirror's calls come after earlier work in this stream, and wait for no other. Its memory
     * is allocated and freed in it. NULL is the default stream, and then freeing waits for all. */
    vtfix_stream stream;
    /* A mirror of the same registry to lie on. Pointers into it are not followed, and lead to its
     * device copy. It lasts until this one is freed, and keeps the room that this one points to. */
    const vtfix_mirror *base;
    /* Helps to find donors for `share`. Given a shared slot, it returns that if it really owns
     * something. Given NULL, it returns a shared slot outside the mirror whose pointer lies in
     * these bytes. Else it returns NULL. */
    const void *(*donor)(void *context, const void *object, size_t bytes, const void *slot);
} vtfix_mirror_options;

/* clang-format off */
#define VTFIX_MIRROR_OPTIONS_INIT \
    {sizeof(vtfix_mirror_options), 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL}
/* clang-format on */

/* Mirrors all that `objects` reach, and waits. The host objects are only read, and must not change
 * during the call. Later calls that walk from the roots read `objects` again, so a list must
 * outlive those. `options` may be NULL, and is copied. On failure *mirror is NULL. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_new(vtfix_mirror **mirror, vtfix_registry *registry,
                                             const void *objects, vtfix_run run,
                                             const vtfix_mirror_options *options);

/* The same from many roots. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_new_roots(vtfix_mirror **mirror, vtfix_registry *registry,
                                                   const vtfix_root *roots, size_t root_count,
                                                   const vtfix_mirror_options *options);

/* Accepts NULL. Reads no host object. While the mirror's stream is being captured, it waits for the
 * whole device, and adds nothing to the graph. */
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

/* A mirror knows what the host has changed since objects last crossed, and the host may free an
 * object as soon as it has unlinked it. A call that fails leaves both sides as they were. */

/* Makes the device equal to all that the roots reach now, and releases the rest. An object keeps
 * its device address unless it outgrows its room. `roots` replace the mirror's, unless they are
 * NULL. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_sync(vtfix_mirror *mirror, const vtfix_root *roots,
                                              size_t root_count);

/* The same, but the rest is released only when the mirror collects. An arena's update makes no
 * room, and is checked as it arrives: after an error it must be sent again before use. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_update(vtfix_mirror *mirror);

/* Sends the chosen objects and their vectors, and whatever they reach that the host has made or
 * changed. An update looks no further than an object that is unchanged. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_sync_ranges(vtfix_mirror *mirror,
                                                     const vtfix_range *chosen,
                                                     size_t chosen_count);
VTFIX_CHECKED_ vtfix_status vtfix_mirror_update_ranges(vtfix_mirror *mirror,
                                                       const vtfix_range *chosen,
                                                       size_t chosen_count);

/* Writes the device's values over all that the roots reach on the host. It refuses to undo the
 * host's change to a pointer, a length or a plain field, or to link to what the host has unlinked.
 * Originals that the device did not change are not written, and may be read-only. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_download(vtfix_mirror *mirror);

/* The same for the chosen objects, and the arrays, strings and unique objects that they hold. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_download_ranges(vtfix_mirror *mirror,
                                                         const vtfix_range *chosen,
                                                         size_t chosen_count);

/* Says that the chosen objects, and all that they own alone, are dead, which saves memory sooner.
 * It reads no original, and passes over what is not in the mirror. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_remove(vtfix_mirror *mirror, const vtfix_range *chosen,
                                                size_t chosen_count);

/* The most objects on a chain of followed pointers from a root, which bounds how deep calls along
 * them recurse. A cycle is gone round once. It reads the originals. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_depth(const vtfix_mirror *mirror, size_t *depth);

/* A mirror's objects of one type. One that lies inside another counts as part of that. */
typedef struct vtfix_group {
    const vtfix_type *type; /* NULL for plain data and for arrays of pointers */
    const char *name;
    size_t objects; /* of plain data: separate pieces */
    size_t bytes;
    /* The first, if they form one array; else NULL. Where a borrowed pointer could mean the end of
     * one object or the start of the next, they lie apart. */
    void *device;
} vtfix_group;

/* The mirror owns this, and any call that changes the mirror outdates it. Later versions may add
 * members at its end. */
typedef struct vtfix_contents {
    size_t objects;
    size_t device_bytes;
    size_t host_bytes;      /* bookkeeping that the mirror keeps */
    size_t peak_host_bytes; /* the most bookkeeping while it was made */
    const vtfix_group *groups;
    size_t group_count;
} vtfix_contents;

/* It first releases what the host has unlinked, and so may wait for the mirror's stream. */
VTFIX_API const vtfix_contents *vtfix_mirror_contents(const vtfix_mirror *mirror);

#endif
