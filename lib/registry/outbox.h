/* Small writes to the device's side of a registry: new addresses, and copies of new types.
 *
 * An _async call may need one, and must not wait for it. Even an idle stream can be slow, since a
 * GPU has few queues and streams share them. So a write is staged in pinned memory and left in the
 * registry's own stream, and until it has arrived each launch makes its stream wait for that one.
 * The staged bytes are kept, since they are never more than the registry holds anyway. */
#ifndef VT_OUTBOX_H
#define VT_OUTBOX_H

#include <stdatomic.h>

#include "lib/device/backend.h"

struct vt_outbox {
    struct vt_device *device;
    vtfix_stream stream;
    vt_event sent;       /* after the last write */
    atomic_bool pending; /* some write may not have arrived */
    struct vt_outbox_page *page;
};

/* `outbox` starts out zeroed. */
vtfix_status vt_outbox_init(struct vt_outbox *outbox, struct vt_device *device);
void vt_outbox_free(struct vt_outbox *outbox);

/* These two need the registry's lock. */
vtfix_status vt_outbox_write(struct vt_outbox *outbox, void *destination, const void *source,
                             size_t bytes);

/* Later work in `stream` sees all that has been written. */
vtfix_status vt_outbox_precede(struct vt_outbox *outbox, vtfix_stream stream);

/* Waits until all work sees it. This must not hold the lock, which _async calls take. */
vtfix_status vt_outbox_wait(struct vt_outbox *outbox);

#endif
