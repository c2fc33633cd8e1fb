#include "lib/registry/outbox.h"

#include <string.h>

#include "lib/base/vector.h"

enum {
    PAGE_BYTES = 60 << 10
};

struct vt_outbox_page {
    struct vt_outbox_page *previous;
    size_t room;
    char bytes[];
};

vtfix_status vt_outbox_init(struct vt_outbox *outbox, struct vt_device *device)
{
    outbox->device = device;
    VT_TRY(VT_CALL(device, stream_new, &outbox->stream));
    return VT_CALL(device, event_new, &outbox->sent);
}

void vt_outbox_free(struct vt_outbox *outbox)
{
    (void)vt_outbox_wait(outbox);
    while (outbox->page) {
        struct vt_outbox_page *page = outbox->page;
        outbox->page = page->previous;
        VT_CALL(outbox->device, release, VTFIX_MEMORY_PINNED, page);
    }
    if (outbox->stream) {
        VT_CALL(outbox->device, event_free, outbox->sent);
        VT_CALL(outbox->device, stream_free, outbox->stream);
    }
}

static vtfix_status add_page(struct vt_outbox *outbox, size_t room)
{
    void *memory = NULL;
    VT_TRY(VT_CALL(outbox->device, allocate, VTFIX_MEMORY_PINNED, sizeof *outbox->page + room,
                   &memory));
    *(struct vt_outbox_page *)memory = (struct vt_outbox_page){outbox->page, room};
    outbox->page = memory;
    return VTFIX_OK;
}

vtfix_status vt_outbox_write(struct vt_outbox *outbox, void *destination, const void *source,
                             size_t bytes)
{
    /* Whole words, so that a kernel that is running never sees half an address. */
    const size_t room = vt_round_up(bytes, VT_WORD);
    if (!outbox->page || outbox->page->room < room)
        VT_TRY(add_page(outbox, VT_MAX(room, (size_t)PAGE_BYTES)));
    outbox->page->room -= room;
    const void *staged = memcpy(outbox->page->bytes + outbox->page->room, source, bytes);
    outbox->pending = true;
    VT_TRY(VT_CALL(outbox->device, copy, destination, staged, bytes, outbox->stream));
    return VT_CALL(outbox->device, record, outbox->sent, outbox->stream);
}

vtfix_status vt_outbox_precede(struct vt_outbox *outbox, vtfix_stream stream)
{
    bool arrived = false;
    VT_TRY(VT_CALL(outbox->device, follow, stream, outbox->sent, &arrived));
    outbox->pending = !arrived;
    return VTFIX_OK;
}

vtfix_status vt_outbox_wait(struct vt_outbox *outbox)
{
    return outbox->pending ? VT_CALL(outbox->device, wait, outbox->stream) : VTFIX_OK;
}
