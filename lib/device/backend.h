/* The operations that a device offers, and its two implementations. */
#ifndef VT_BACKEND_H
#define VT_BACKEND_H

#include "kernels/job.h"
#include "lib/base/error.h"

/* Memory that the back end does not know: malloc's, the stack, the program's own data. */
#define VT_MEMORY_ORDINARY ((vtfix_memory)0)

enum {
    VT_DEVICE_ALIGNMENT = 256,
    VT_DEVICE_PAGE = 2 << 20 /* CUDA reserves addresses for device memory in whole ones */
};

/* The kind says who can touch the bytes: host memory that only the GPU may touch is device memory.
 * For ordinary memory, the range is one around the address that holds no device memory. */
struct vt_allocation {
    vtfix_memory kind;
    bool is_mapping; /* of reserved addresses, so that the next one may continue it */
    bool read_only;  /* to the device */
    uintptr_t start;
    size_t bytes;
    uintptr_t shift; /* what a kernel must add to an address in it; 0 but for some pinned memory */
    uint64_t id;     /* tells it from an earlier allocation at its address */
};

/* What `enter` changed in the calling thread, for `leave` to undo. */
struct vt_scope {
    bool pushed;
    int capture_mode;
};

typedef struct CUevent_st *vt_event;

struct vt_device {
    const struct vt_backend *backend;
    char name[256];
    bool locks_managed; /* the host may not touch managed memory while any kernel runs */
};

/* All but `enter` and `close` are called between `enter` and `leave`. Those that return nothing
 * leave the last message alone, so that cleaning up does not hide a failure's cause; and they take
 * NULL for memory, a stream or an event that was never made.
 *
 * To work in the NULL stream is to work in that of plain calls: the legacy default stream, or the
 * calling thread's own. So a worker thread must not use it to order its work. */
struct vt_backend {
    vtfix_backend kind;
    /* `inherited`: in a forked child, where the driver must not be called. */
    void (*close)(struct vt_device *device, bool inherited);
    /* `insist`: go in even if the thread has another context current. */
    vtfix_status (*enter)(struct vt_device *device, bool insist, struct vt_scope *scope);
    void (*leave)(struct vt_device *device, const struct vt_scope *scope);

    /* Fills in each entry's device address. */
    vtfix_status (*resolve)(struct vt_device *device, const vtfix_module *module,
                            const void **addresses);
    vtfix_status (*check_kernel)(struct vt_device *device, const vtfix_module *module,
                                 vtfix_kernel kernel);

    vtfix_status (*allocate)(struct vt_device *device, vtfix_memory kind, size_t bytes,
                             void **memory);
    void (*release)(struct vt_device *device, vtfix_memory kind, void *memory);
    /* Device memory that comes and goes in the order of `stream`, so that neither call waits for
     * other streams. `release_in` does wait on a device without memory pools, and during a capture
     * of `stream`. */
    vtfix_status (*allocate_in)(struct vt_device *device, size_t bytes, vtfix_stream stream,
                                void **memory);
    void (*release_in)(struct vt_device *device, void *memory, vtfix_stream stream);
    vtfix_status (*pin)(struct vt_device *device, void *memory, size_t bytes);
    /* Called even if `enter` failed. */
    void (*unpin)(struct vt_device *device, void *memory, bool entered);
    vtfix_status (*locate)(struct vt_device *device, const void *address,
                           struct vt_allocation *allocation);
    /* Memory that a graph allocates does not exist yet while `stream` is being captured. This
     * leaves `allocation` alone unless `address` is such. Its size is 0 if it cannot be known. */
    vtfix_status (*locate_captured)(struct vt_device *device, const void *address,
                                    vtfix_stream stream, struct vt_allocation *allocation);
    vtfix_status (*measure)(struct vt_device *device, size_t *free_bytes, size_t *total_bytes);

    /* The new stream does not wait for the default one. */
    vtfix_status (*stream_new)(struct vt_device *device, vtfix_stream *stream);
    void (*stream_free)(struct vt_device *device, vtfix_stream stream);
    /* During a capture of `stream` it fails, once the work from before the capture is done. */
    vtfix_status (*wait)(struct vt_device *device, vtfix_stream stream);
    vtfix_status (*event_new)(struct vt_device *device, vt_event *event);
    void (*event_free)(struct vt_device *device, vt_event event);
    vtfix_status (*record)(struct vt_device *device, vt_event event, vtfix_stream stream);
    vtfix_status (*wait_event)(struct vt_device *device, vt_event event);
    /* Makes `stream`, and not the caller, wait for `event`; or finds that it has `happened`. */
    vtfix_status (*follow)(struct vt_device *device, vtfix_stream stream, vt_event event,
                           bool *happened);

    vtfix_status (*copy)(struct vt_device *device, void *destination, const void *source,
                         size_t bytes, vtfix_stream stream);
    vtfix_status (*clear)(struct vt_device *device, void *memory, size_t bytes,
                          vtfix_stream stream);
    vtfix_status (*fixup)(struct vt_device *device, const struct vt_job *job, vtfix_stream stream);
    vtfix_status (*move)(struct vt_device *device, const struct vt_move *moves, size_t count,
                         vtfix_stream stream);
    vtfix_status (*sum_pages)(struct vt_device *device, const struct vt_page_job *job,
                              vtfix_stream stream);
};

#define VT_CALL(device, operation, ...) ((device)->backend->operation(device, __VA_ARGS__))

/* The back end's name for a stream that the program gave. There NULL is always the legacy stream,
 * since the headers rename it in code that is built for per-thread streams. */
static inline vtfix_stream vt_named_stream(vtfix_stream stream)
{
    return stream ? stream : (vtfix_stream)1;
}

vtfix_status vt_cpu_open(struct vt_device **device);

/* On the cpu back end, a user's ordinary memory is device memory from the first call to the second.
 * Both leave any other memory alone. */
vtfix_status vt_cpu_adopt(const struct vt_device *device, const void *memory, size_t bytes);
void vt_cpu_disown(const void *memory);

/* A `number` of -1 means the current context. */
vtfix_status vt_cuda_open(struct vt_device **device, int number, bool per_thread);

static inline const char *vt_memory_name(vtfix_memory kind)
{
    static const char *const names[] = {"ordinary host", "device", "pinned", "managed"};
    return names[kind];
}

/* For cleaning up: false if the context is gone, and with it all that was in it. */
static inline bool vt_enter_quietly(struct vt_device *device, struct vt_scope *scope)
{
    char message[VT_MESSAGE_SIZE] = "";
    vt_append(message, sizeof message, "%s", vtfix_last_error());
    if (VT_CALL(device, enter, true, scope) == VTFIX_OK)
        return true;
    vt_set_message("%s", message);
    return false;
}

/* Copies and waits. It waits after a failure too, so that nothing is left in flight. */
static inline vtfix_status vt_copy_now(struct vt_device *device, void *destination,
                                       const void *source, size_t bytes, vtfix_stream stream)
{
    const vtfix_status copied = VT_CALL(device, copy, destination, source, bytes, stream);
    const vtfix_status waited = VT_CALL(device, wait, stream);
    return waited ? waited : copied;
}

#endif
