/* A mirror in memory that the test supplies, and a host image of that memory to read and edit. */
#ifndef T_GRAPH_WATCH_H
#define T_GRAPH_WATCH_H

#include "t/support/shapes.h"
#include "t/support/support.h"

struct watch {
    vtfix_registry *registry;
    vtfix_mirror_options options; /* a test may add to these before watch_mirror */
    vtfix_mirror *mirror;
    void *allocation;
    char *device, *image;
    size_t bytes;
    unsigned allocations;
};

/* Sets the options up, and mirrors nothing yet. */
void watch_prepare(struct watch *watch, vtfix_registry *registry);
void watch_mirror(struct watch *watch, const void *objects, vtfix_run run);

/* Both of the above, for one object. */
void watch_one(struct watch *watch, vtfix_registry *registry, const void *object,
               const vtfix_type *type);

void watch_free(struct watch *watch);

/* Device to image; and image to device, as if a kernel had made the image's changes. */
void watch_fetch(struct watch *watch);
void watch_store(struct watch *watch);

/* Whether the device still holds what the image does. */
bool watch_is_unchanged(const struct watch *watch);

/* Where the image has these device bytes. It ends the program if they are outside the mirror. */
void *watch_image(const struct watch *watch, const void *device, size_t bytes);

/* The device address of a host byte, which must be mirrored. */
void *watch_device(const struct watch *watch, const void *host);

/* The image of what a device pointer, or a host pointer, leads to. Both keep its type. */
/* NOLINTBEGIN(bugprone-sizeof-expression): they serve arrays of pointers too */
#define AT(watch, device) ((__typeof__(&*(device)))watch_image(watch, device, sizeof *(device)))
#define COPY_OF(watch, host)                                                                       \
    ((__typeof__(&*(host)))watch_image(watch, watch_device(watch, host), sizeof *(host)))
/* NOLINTEND(bugprone-sizeof-expression) */

/* Whether the device holds the same bytes at `device` as the host does at `host`. */
bool watch_holds(const struct watch *watch, const void *device, const void *host, size_t bytes);

/* Whether `device` is the device's address for the table or function `host`. */
#define IS_FIXED(watch, device, host)                                                              \
    watch_is_fixed(watch, (const void *)(device), (const void *)(host))
bool watch_is_fixed(const struct watch *watch, const void *device, const void *host);

/* One test: vtfix_mirror_new refuses one object as test_fails expects, and gives no mirror. */
void check_refused(vtfix_registry *registry, const void *object, const vtfix_type *type,
                   vtfix_status expected, const char *words, const char *name);

/* A page that can be written, between two that end the program at any touch. */
enum {
    PAGE_BYTES = 65536
};
char *guarded_page_new(void);
void guarded_page_free(char *page);

/* An address that ends the program when it is read. */
void *unreadable(void);

#endif
